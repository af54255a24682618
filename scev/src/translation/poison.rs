//! Keeps a closed form from being poison where the loop was not.
//!
//! ```text
//! for (i = start; i < n; i += step)
//! ```
//!
//! If the first test fails, the loop never adds `step`, which may then be poison at no harm. The
//! count `(n - start + step - 1) / step` is 0 for any value of the step, but as code it would be
//! poison. So such a leaf is *frozen*: it stands for the same value, or for any fixed one where that
//! is poison.

use chrec_ir::Value;
use chrec_loops::{Loop, PoisonCheck};
use smallvec::SmallVec;

use super::Translator;
use crate::algebra::{Leaf, Op, Term};
use crate::number::Unsigned;

impl<'a> Translator<'a, '_> {
    /// Freezes the leaves of a term that may be poison in the loop's first iteration though none of
    /// `basis` is.
    ///
    /// The error is such a leaf that is promised a range, or is a phi. The term may rest on what is
    /// known of it, and that is not true of its frozen value.
    pub(crate) fn freeze_beyond(
        &self,
        term: Term<'a>,
        basis: &[Term<'a>],
        lp: Loop,
    ) -> Result<Term<'a>, Value> {
        let (frozen, narrowed) = self.freeze_leaves(term, basis, lp);
        narrowed.map_or(Ok(frozen), Err)
    }

    /// The same, for a term that may be anything in a run where such a leaf is poison.
    pub(crate) fn freeze_leaves(
        &self,
        term: Term<'a>,
        basis: &[Term<'a>],
        lp: Loop,
    ) -> (Term<'a>, Option<Value>) {
        if term.summary.leaves == 0 {
            return (term, None);
        }
        let mut needed = SmallVec::<[Term<'a>; 8]>::new();
        for term in basis {
            term.for_each_needed(&mut |leaf| match self
                .own_phi(leaf, lp)
                .and_then(|phi| self.start_value(phi))
            {
                Some(start) => self.term(start).for_each_needed(&mut |leaf| needed.push(leaf)),
                None => needed.push(leaf),
            });
        }
        let header = self.loops.header(lp);
        let mut narrowed = None;
        let frozen = term.rewrite(&mut |leaf| {
            if needed.contains(&leaf) {
                return Some(leaf);
            }
            let Op::Value(value) = leaf.op else { return None };
            let entry = self.func.first_non_phi(header).expect("the header has a terminator");
            if PoisonCheck::default().allows(self.func, self.loops, value, entry) {
                return Some(leaf);
            }
            let is_any = leaf.zeros == 0 && leaf.range.span() == Unsigned.max(leaf.bits);
            if !is_any || self.phi_block(value).is_some() {
                narrowed = Some(value);
            }
            let describe = || Leaf { is_header_phi: false, ..self.place_of(value) };
            Some(self.algebra.leaf(Op::Frozen(value), leaf.bits, describe))
        });
        (frozen, narrowed)
    }
}
