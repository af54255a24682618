//! Sums in the shape of an address mode.
//!
//! ```text
//! for (i = 0; i < m; i++) a[n + i + 2] = 0;        // row + 4·i + 8, with row = a + 4·n
//! ```
//!
//! As an expression that is `a + 4·n + 4·i + 8`, which an expansion would group as it sees fit. A
//! pass that has priced one grouping against a machine's address modes expands the parts, and then
//! asks for just that sum of them.

use chrec_ir::{BinaryOp, CastOp, Inst, Opcode, Type, Value};
use chrec_scev::Error;
use smallvec::SmallVec;

use crate::operation::Operation;
use crate::{ExpandError, Expander};

/// `base + scale · index + offset`, for [`Expander::indexed`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Indexed {
    /// A value of the type of the sum. A pointer must have one, and gets its provenance.
    pub base: Option<Value>,
    /// An integer or a pointer that is at least as wide as the sum, and its scale.
    pub index: Option<(Value, i64)>,
    /// A constant.
    pub offset: i64,
}

impl Expander<'_> {
    /// Adds the sum before `point`, without flags. Sums that differ only in their offsets share the
    /// rest, and each keeps its offset next to its point, where an access can absorb it.
    ///
    /// # Errors
    ///
    /// If a part is not available there or does not fit `ty`, or the host cannot compute with it.
    ///
    /// ```
    /// # mod chrec { pub extern crate chrec_expander as expander; pub use chrec_llvm as llvm; }
    /// use chrec::expander::{Expander, Indexed};
    ///
    /// # let mut func = chrec::llvm::parse_function(include_str!("../tests/sum.ll"))?;
    /// let (n, point) = (func.params()[0], func.terminator(func.entry()));
    /// let (ty, mut expander) = (func.ty(n), Expander::new(&mut func));
    /// let quadruple = Indexed { index: Some((n, 4)), ..Indexed::default() };
    /// let shared = expander.indexed(quadruple, ty, point)?;
    /// let next = expander.indexed(Indexed { offset: 1, ..quadruple }, ty, point)?;
    /// assert_eq!(expander.func().operation(next).unwrap().1[0], shared);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn indexed(&mut self, sum: Indexed, ty: Type, point: Inst) -> Result<Value, ExpandError> {
        self.check_indexed(sum, ty, point)?;
        let index = sum.index.map(|(index, scale)| (self.narrowed(index, ty, point), scale));
        let value = match (sum.base, index) {
            (None, None) => return Ok(self.scev.func_mut().int(ty, sum.offset.into())),
            (Some(base), None) => base,
            (None, Some((index, scale))) => self.scaled(index, scale, point),
            (Some(base), Some((index, scale))) if ty.is_ptr() => {
                self.shared(Operation::PtrAdd { offset: 0, scale }, &[base, index], point)
            }
            (Some(base), Some((index, scale))) => {
                let op = if scale < 0 { BinaryOp::Sub } else { BinaryOp::Add };
                let scaled = self.scaled(index, scale.wrapping_abs(), point);
                self.shared(Operation::Plain(Opcode::Binary(op), ty), &[base, scaled], point)
            }
        };
        let func = self.scev.func_mut();
        Ok(match sum.offset {
            0 => value,
            offset if ty.is_ptr() => func.before(point).ptr_add(value, offset, &[]),
            offset => {
                let offset = func.int(ty, offset.into());
                func.before(point).add(value, offset)
            }
        })
    }

    fn check_indexed(&self, sum: Indexed, ty: Type, point: Inst) -> Result<(), ExpandError> {
        let func = self.func();
        self.check_point(point)?;
        let bits = ty.bits().ok_or(Error::Untracked(ty))?;
        match sum.base {
            Some(base) => {
                self.check_available(base, point)?;
                if func.ty(base) != ty {
                    return Err(ExpandError::WrongType { have: func.ty(base), want: ty });
                }
            }
            None if ty.is_ptr() => return Err(Error::Mismatch.into()),
            None => {}
        }
        if let Some((index, _)) = sum.index {
            self.check_available(index, point)?;
            let have = func.ty(index);
            if have.bits() < Some(bits) {
                return Err(ExpandError::WrongType { have, want: ty.offset_type() });
            }
            self.check_writable(have, true)?;
        }
        self.check_writable(ty, false)
    }

    /// Whether the host computes with a type, and for a pointer, lets its address be read.
    pub(crate) fn check_writable(&self, ty: Type, reads_address: bool) -> Result<(), ExpandError> {
        let dialect = self.func().dialect();
        let is_writable = match ty {
            Type::Int(bits) => dialect.has_width(bits),
            Type::Ptr { .. } if reads_address => !dialect.hides_address(ty),
            _ => dialect.pointer_arithmetic,
        };
        if is_writable { Ok(()) } else { Err(ExpandError::Unsupported(ty)) }
    }

    /// The low bits of an integer or an address, as an offset for `ty`.
    fn narrowed(&mut self, value: Value, ty: Type, point: Inst) -> Value {
        let (have, want) = (self.func().ty(value), ty.offset_type());
        if have == want {
            return value;
        }
        let op = if have.is_ptr() { CastOp::PtrToInt } else { CastOp::Trunc };
        self.shared(Operation::Plain(Opcode::Cast(op), want), &[value], point)
    }

    fn scaled(&mut self, value: Value, scale: i64, point: Inst) -> Value {
        let ty = self.func().ty(value);
        let can_shift = scale.count_ones() == 1 && Some(scale.trailing_zeros()) < ty.bits();
        let (op, operand) = match scale {
            1 => return value,
            2.. if can_shift => (BinaryOp::Shl, scale.trailing_zeros().into()),
            _ => (BinaryOp::Mul, scale),
        };
        let operand = self.scev.func_mut().int(ty, operand.into());
        self.shared(Operation::Plain(Opcode::Binary(op), ty), &[value, operand], point)
    }

    /// An equal instruction that has been emitted above `point`, or else a new one.
    fn shared(&mut self, operation: Operation, operands: &[Value], point: Inst) -> Value {
        let key = (operation, SmallVec::from_slice(operands));
        self.emitted_above(&key, point).unwrap_or_else(|| self.emit(key, point))
    }
}
