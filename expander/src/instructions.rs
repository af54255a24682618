//! Single instructions, for what a pass must not leave to the algebra.
//!
//! An expansion is whatever computes the value best: `i + 1 != n` may come back as `i != n - 1`, and
//! a test that is known to hold, as `true`. A pass that has chosen the operands of an exit test asks
//! for just that instruction.

use chrec_ir::{BinaryOp, Inst, Int, Predicate, Value};

use chrec_loops::derived_name;

use crate::{ExpandError, Expander};

impl Expander<'_> {
    /// The value that stands for a constant.
    pub fn constant(&mut self, int: impl Into<Int>) -> Value {
        self.scev.func_mut().constant(int.into())
    }

    /// Gives a value the name under which it is printed and written.
    ///
    /// # Errors
    ///
    /// If the value is not the function's.
    pub fn set_value_name(&mut self, value: Value, name: &str) -> Result<(), ExpandError> {
        self.check_value(value)?;
        self.scev.func_mut().set_value_name(value, name);
        Ok(())
    }

    /// Adds `a predicate b` before `point`.
    ///
    /// # Errors
    ///
    /// If the operands are not two integers or pointers of one type, or not available there.
    pub fn compare(
        &mut self,
        predicate: Predicate,
        [a, b]: [Value; 2],
        point: Inst,
    ) -> Result<Value, ExpandError> {
        self.check_pair([a, b], point)?;
        Ok(self.scev.func_mut().before(point).compare(predicate, a, b))
    }

    /// Adds `a op b`, without flags, before `point`. Unlike an expansion it is not total: whether a
    /// divisor may be zero there is for the caller to know.
    ///
    /// # Errors
    ///
    /// If the operands are not two integers of one type, or not available there.
    pub fn binary(
        &mut self,
        op: BinaryOp,
        [a, b]: [Value; 2],
        point: Inst,
    ) -> Result<Value, ExpandError> {
        self.check_pair([a, b], point)?;
        let have = self.func().ty(a);
        if !have.is_int() {
            return Err(ExpandError::WrongType { have, want: have.offset_type() });
        }
        Ok(self.scev.func_mut().before(point).binary(op, a, b))
    }

    /// Adds `freeze value` before `point`: the same value, and one fixed number where that is poison
    /// or `undef`.
    ///
    /// # Errors
    ///
    /// If the value is not available there.
    pub fn freeze(&mut self, value: Value, point: Inst) -> Result<Value, ExpandError> {
        self.check_available(value, point)?;
        let func = self.scev.func_mut();
        let frozen = func.before(point).freeze(value);
        if let Some(name) = derived_name(func.value_name(value), "frozen") {
            func.set_value_name(frozen, &name);
        }
        Ok(frozen)
    }

    fn check_pair(&self, [a, b]: [Value; 2], point: Inst) -> Result<(), ExpandError> {
        self.check_stand_in(a, b)?;
        let ty = self.func().ty(a);
        ty.bits().ok_or(chrec_scev::Error::Untracked(ty))?;
        self.check_available(a, point).and(self.check_available(b, point))
    }

    pub(crate) fn check_available(&self, value: Value, point: Inst) -> Result<(), ExpandError> {
        self.check_value(value)?;
        self.check_point(point)?;
        let is_available = self.loops().dominators().is_available(self.func(), value, point);
        if is_available { Ok(()) } else { Err(ExpandError::NotAvailable(value)) }
    }
}
