//! The bytes that a load or a store touches during one run of a loop.

use chrec_ir::{Block, Inst, Int, Opcode, Predicate};
use chrec_loops::Loop;

use super::{Error, Expr, Operator, ScalarEvolution, tracked_bits};
use crate::number::{Signed, Unsigned};

/// A stretch of memory: the bytes at `start + k` for `k` from 0 to `span`, modulo 2^n.
///
/// Both are invariant in the loop. They may be poison in a run that never comes to the access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Footprint {
    /// The first address, of the type of the access's own.
    pub start: Expr,
    /// One less than the number of bytes, so that all of memory is a footprint too.
    pub span: Expr,
}

impl ScalarEvolution<'_> {
    /// A stretch that holds each byte which a load or a store touches during one run of a loop
    /// around it. It allows for an access in every trip that may come to it, and for at least one.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] for any other instruction. [`Error::NoClosedForm`] unless the address
    /// stands still, or moves by equal steps in a loop that has an exact count.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_llvm as llvm}; }
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/copy.ll"))?;
    /// // for (i = 0; i != 100; i++) to[i] = from[i];
    /// let scev = chrec::ScalarEvolution::new(&func);
    /// let lp = scev.loops().loops().next().unwrap();
    /// let load = func.def_inst(func.value_named("word").unwrap()).unwrap();
    /// let read = scev.footprint(load, lp)?;
    /// assert_eq!(format!("{}, {}", scev.show(read.start), scev.show(read.span)), "%from, 399");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "getStartAndEndForAccess")]
    pub fn footprint(&self, access: Inst, lp: Loop) -> Result<Footprint, Error> {
        self.check_inst(access).and(self.check_loop(lp))?;
        let func = self.func();
        if !matches!(func.opcode(access), Opcode::Load | Opcode::Store)
            || !self.loops().contains(lp, func.block_of(access))
        {
            return Err(Error::Mismatch);
        }
        let address = self.value_in(func.operands(access)[0], lp)?;
        let (ty, bits) = (address.ty().offset_type(), tracked_bits(address.ty())?);
        let size = func.access(access).size.ok_or(Error::NoClosedForm)?;
        let all = u128::MAX >> (128 - bits);
        let last_byte = all.min(size.saturating_sub(1).into());
        let unsigned = |number| self.constant(&Int::new(bits, number));
        let (first, step) = match self.as_recurrence(address, lp).as_deref() {
            Some(&[start]) => return Ok(Footprint { start, span: unsigned(last_byte)? }),
            Some(&[first, step]) => (first, step),
            _ => return Err(Error::NoClosedForm),
        };

        // A run may need neither the step nor the count, and then any values of them will do.
        let frozen = |expr| {
            self.with(|session| {
                let (term, basis) = (session.own(expr).term, [session.own(first).term]);
                session.publish(session.freeze_leaves(term, &basis, lp).0)
            })
        };
        let step = frozen(step);
        let mut steps = frozen(self.exact_count(lp).or(Err(Error::NoClosedForm))?);
        if self.is_past_the_exit(func.block_of(access), lp) {
            let one = self.int(steps.ty(), 1)?;
            steps = self.sub(self.apply(Operator::Max(Unsigned), &[steps, one])?, one)?;
        }
        let count_bits = tracked_bits(steps.ty())?;
        if count_bits > bits {
            // After 2^n steps the addresses repeat.
            let period = self.constant(&Int::new(count_bits, all))?;
            steps = self.apply(Operator::Min(Unsigned), &[steps, period])?;
        }
        let steps = self.zext_or_trunc(steps, ty)?;
        let descent = self.apply(Operator::Min(Signed), &[step, unsigned(0)?])?;
        let stride = self.sub(step, self.scale(descent, 2)?)?;
        let room = self.udiv(unsigned(all - last_byte)?, stride)?;
        let fits = self.compare(Predicate::Ule, steps, room)?;
        let exact = self.add(self.mul(stride, steps)?, unsigned(last_byte)?)?;
        Ok(Footprint {
            start: self.add(first, self.mul(descent, steps)?)?,
            span: self.apply(Operator::Select, &[fits, exact, unsigned(all)?])?,
        })
    }

    /// Whether the last trip of a counted loop leaves before it comes to the block.
    fn is_past_the_exit(&self, block: Block, lp: Loop) -> bool {
        let (loops, mut exiting) = (self.loops(), self.loops().exiting_blocks(lp));
        let (Some(exit), None) = (exiting.next(), exiting.next()) else { return false };
        // In an inner cycle, the test could be passed before it fails in the same trip.
        exit != block
            && loops.loop_of(exit) == Some(lp)
            && !loops.has_irreducible_cycle(lp)
            && loops.dominators().dominates(exit, block)
            && self.leaves_at_count(lp, exit)
    }

    /// An `i1` that says whether two footprints share a byte. Expand it to test at run time.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] if their addresses differ in type.
    #[doc(alias = "addRuntimeChecks")]
    pub fn overlap(&self, a: Footprint, b: Footprint) -> Result<Expr, Error> {
        if a.start.ty() != b.start.ty() {
            return Err(Error::Mismatch);
        }
        // Two arcs of a circle meet just when one starts in the other.
        let starts_in = |a: Footprint, b: Footprint| {
            self.compare(Predicate::Ule, self.sub(a.start, b.start)?, b.span)
        };
        self.apply(Operator::Or, &[starts_in(a, b)?, starts_in(b, a)?])
    }
}
