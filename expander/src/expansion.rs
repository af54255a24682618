//! The ways to ask for code.

use chrec_ir::{Inst, Type, Value};
use chrec_loops::Loop;
use chrec_scev::Expr;

use crate::plan::Plan;
use crate::{Cost, ExpandError, Expander, Request};

impl Expander<'_> {
    /// A value of type `ty` that equals the expression just before `point`. The type is the
    /// expression's own or, for a pointer, that of its address.
    ///
    /// The point is a lower bound: nothing is inserted below it but the increment of a new phi, and
    /// the value, with all that it needs, strictly dominates it. Invariant parts go to the outermost
    /// preheader that their operands allow, up to 64 loops out. A recurrence reuses a phi, or else
    /// gets one.
    ///
    /// The value is poison where a leaf that it needs is. Freeze it before you branch on it, unless
    /// the program was sure to branch on those leaves.
    ///
    /// # Errors
    ///
    /// If a leaf of the expression does not dominate the point, and for the other reasons that
    /// [`ExpandError`] lists.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_expander::Expander, chrec_llvm as llvm}; }
    /// # let mut func = chrec::llvm::parse_function(include_str!("../tests/sum.ll"))?;
    /// // for (i = 0; i != n; i++)
    /// let mut expander = chrec::Expander::new(&mut func);
    /// let lp = expander.loops().loops().next().unwrap();
    /// let trips = expander.scev().add_constant(expander.scev().count(lp).exact?, 1)?;
    /// let value = expander.expand_code_for(trips, trips.ty(), expander.before_loop(lp)?)?;
    /// expander.finish();
    /// assert_eq!(func.value_name(value), Some("n"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "expandCodeFor")]
    pub fn expand_code_for(
        &mut self,
        expr: Expr,
        ty: Type,
        point: Inst,
    ) -> Result<Value, ExpandError> {
        let expr = match expr.ty() {
            have if have == ty => expr,
            have if have.offset_type() == ty => self.scev.zext_or_trunc(expr, ty)?,
            have => return Err(ExpandError::WrongType { have, want: ty }),
        };
        self.expand(&Request::new(expr, point))
    }

    /// [`expand_code_for`](Self::expand_code_for), told how the value will be used.
    pub fn expand(&mut self, request: &Request) -> Result<Value, ExpandError> {
        if let Some(value) = self.available_leaf(request).or_else(|| self.fresh_increment(request))
        {
            return Ok(value);
        }
        let plan = Plan::new(self, request)?;
        Ok(self.commit(&plan))
    }

    /// A recurrence that is the increment of a phi made afresh needs no plan.
    fn fresh_increment(&self, request: &Request) -> Option<Value> {
        let (&[lp], true) = (&request.post_increment[..], request.is_afresh) else { return None };
        let earlier = self.scev.pre_increment(request.expr, lp).ok()?;
        let phi = self.phis.borrow().fresh.get(&earlier).copied()?;
        let next = self.increment_of(phi).filter(|_| earlier != request.expr)?;
        self.check_available(next, request.point).ok()?;
        // Going back by a number brings no leaf into the start, where it could be poison.
        let step = self.func().operation(next)?.1.get(1);
        let is_plain = step.is_none_or(|&step| self.func().as_const(step).is_some());
        let is_own = self.loops().loop_of_phi(self.func(), phi) == Some(lp);
        (is_plain && is_own && request.replaced.is_empty()).then_some(next)
    }

    /// The commonest request needs no plan.
    fn available_leaf(&self, request: &Request) -> Option<Value> {
        let value = self.scev.as_leaf(request.expr)?;
        let is_plain = request.replaced.is_empty() && request.post_increment.is_empty();
        let is_at_hand = self.check_available(value, request.point).is_ok();
        (is_plain && is_at_hand && self.func().ty(value) == request.expr.ty()).then_some(value)
    }

    /// What [`expand`](Self::expand) would add, or why it would refuse. It changes nothing.
    ///
    /// ```
    /// # mod chrec { pub extern crate chrec_expander as expander; pub use chrec_llvm as llvm; }
    /// use chrec::expander::{Expander, Request};
    ///
    /// # let mut func = chrec::llvm::parse_function(include_str!("../tests/sum.ll"))?;
    /// // for (i = 0; i != n; i++)
    /// let mut expander = Expander::new(&mut func);
    /// let lp = expander.loops().loops().next().unwrap();
    /// let request = Request::new(expander.scev().count(lp).exact?, expander.before_loop(lp)?);
    /// assert_eq!(expander.cost(&request)?.instructions, 1); // n - 1
    /// expander.expand(&request)?;
    /// assert_eq!(expander.cost(&request)?.instructions, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cost(&self, request: &Request) -> Result<Cost, ExpandError> {
        Ok(Plan::new(self, request)?.cost(self, request.point))
    }

    /// Whether the expression can be expanded before `point`.
    #[doc(alias = "isSafeToExpandAt")]
    pub fn is_safe_to_expand(&self, expr: Expr, point: Inst) -> bool {
        Plan::new(self, &Request::new(expr, point)).is_ok()
    }

    /// The phi of type `ty` that counts the loop's iterations from zero.
    #[doc(alias = "getOrInsertCanonicalInductionVariable")]
    pub fn canonical_iv(&mut self, lp: Loop, ty: Type) -> Result<Value, ExpandError> {
        let counter = self.scev.recurrence(lp, &[self.scev.int(ty, 0)?, self.scev.int(ty, 1)?])?;
        let header = self.loops().header(lp);
        let point =
            self.func().first_insertion_point(header).ok_or(ExpandError::NoRecurrence(header))?;
        let plan = Plan::for_phi(self, &Request::new(counter, point))?;
        Ok(self.commit(&plan))
    }
}
