//! The last layer: terms evolved through all loops, with proofs that may draw on their counts.
//!
//! ```text
//! for (i = 0; i < 10; i++)
//!     for (j = i; j < 20; j++) a[j] = 0;
//! ```
//!
//! The inner loop sees `j` as `{i,+,1}`, with the outer phi as a leaf. Evolving that in turn gives
//! `{{0,+,1}<outer>,+,1}<inner>`. A loop's start and step are made of what earlier loops define, so it
//! is enough to take the loops from the latest to the first, each once.

mod variables;

use chrec_loops::Loop;

use crate::algebra::{Op, Term};
use crate::exit_values::ExitValues;
use crate::guards::Scope;
use crate::limits;
use crate::prover::Prover;
use crate::translation::above_translator;

/// Evolves terms through all the loops around them.
#[derive(Clone, Copy)]
pub(crate) struct Evolution<'a, 'e> {
    pub(crate) exit_values: ExitValues<'a, 'e>,
    /// One that has the lemmas of loops.
    pub(crate) prover: Prover<'a, 'e>,
}
above_translator!(Evolution, exit_values);

/// Which solutions may take the place of phis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Forms {
    Polynomial,
    Any,
}

impl<'a> Evolution<'a, '_> {
    /// A local term as of a scope: the phis of the loops around it become recurrences, and those of
    /// loops that have been left become their exit values.
    pub(crate) fn resolve(&self, mut term: Term<'a>, scope: Scope<'a>, forms: Forms) -> Term<'a> {
        let (mut below, mut left) = (u32::MAX, 0);
        for _ in 0..limits::LOOPS_OF_TERM {
            let Some(lp) = self.latest_loop(term, |lp| self.rank_of(lp) < below) else { break };
            below = self.rank_of(lp);
            let next = if self.loops.contains(lp, scope.block) {
                Some(self.evolve_in(term, lp, || scope, forms))
            } else {
                left += 1;
                (left <= limits::LEFT_LOOPS)
                    .then(|| self.exit_values.value_after(term, lp, scope.block))
                    .flatten()
            };
            term = next
                .filter(|next| next.is_modest() || next.summary.size <= term.summary.size)
                .unwrap_or(term);
        }
        term
    }

    /// Evolves a term, and opens those of its extensions that cannot wrap in the scope.
    pub(crate) fn evolve_in(
        &self,
        term: Term<'a>,
        lp: Loop,
        scope: impl FnOnce() -> Scope<'a>,
        forms: Forms,
    ) -> Term<'a> {
        let evolve = |term| match forms {
            Forms::Polynomial => self.exit_values.forms.recurrences().evolve(term, lp),
            Forms::Any => self.exit_values.forms.evolve(term, lp),
        };
        let is_stuck = &mut |term: Term<'a>| {
            term.as_extension().is_some_and(|(narrow, _)| {
                matches!(narrow.op, Op::Sum | Op::Iteration(..) | Op::Product)
            })
        };
        let evolved = evolve(term);
        if evolved
            .find(&|term| term.summary.has_operator && term.summary.has_iteration, is_stuck)
            .is_none()
        {
            return evolved;
        }
        // Guards speak of phis, and counts of iteration numbers, so both forms get their turn.
        let scope = scope();
        self.open_extensions(evolve(self.open_extensions(term, lp, scope)), lp, scope)
    }

    fn open_extensions(&self, term: Term<'a>, lp: Loop, scope: Scope<'a>) -> Term<'a> {
        let may_touch = self.may_touch(lp);
        let skip =
            &mut |term: Term<'a>| (!term.summary.has_operator || !may_touch(term)).then_some(term);
        term.rewrite_with(skip, &mut |term| match term.as_extension() {
            Some((narrow, sign)) => self.prover.unwrapped(narrow, sign, scope).trunc(term.bits),
            None => term,
        })
    }
}
