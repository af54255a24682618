//! A stretch of a loop's iterations, seen as a loop of its own.
//!
//! ```text
//! for (i = 0; ; i++) x += i < m ? 1 : i;
//! ```
//!
//! `x` is no polynomial. But in the iterations from `m` on it is that of `x += i`, with other starts. So
//! a phase has starts of its own, and conditions that it takes as known, and all else in this layer
//! and in the counts works on it unchanged. Its iterations are real ones, so guards and flags hold.

use std::cell::Cell;

use chrec_ir::Value;
use chrec_loops::Loop;
use smallvec::SmallVec;

use super::Recurrences;
use crate::algebra::{Term, Terms};
use crate::guards::Scope;
use crate::translation::View;

/// In a phase, the iteration number counts from its beginning.
#[derive(Clone)]
pub(crate) struct Phase<'a> {
    /// What those phis start as that are known; `None` if it begins with the loop.
    pub(crate) starts: Option<SmallVec<[(Value, Term<'a>); 4]>>,
    /// Conditions that hold in each of its iterations.
    pub(crate) known: Terms<'a>,
    pub(crate) scope: Scope<'a>,
    /// How many splits have led to it.
    pub(crate) depth: u32,
    /// How many more phases the question may look at.
    pub(crate) fuel: &'a Cell<u32>,
}

impl<'a> Recurrences<'a, '_> {
    /// What a phi starts as.
    pub(crate) fn start(&self, phi: Value, view: View) -> Option<Term<'a>> {
        let Some(Phase { starts: Some(starts), scope, .. }) = self.phase else {
            return Some(self.view(self.start_value(phi)?, view));
        };
        let &(_, start) = starts.iter().find(|&&(other, _)| other == phi)?;
        Some(view.map_or(start, |sign| self.prover.unwrapped(start, sign, *scope)))
    }

    /// What is known throughout the loop.
    pub(crate) fn throughout(&self, lp: Loop) -> Scope<'a> {
        self.phase
            .map_or_else(|| self.guards().at_start(self.loops.header(lp)), |phase| phase.scope)
    }

    /// A local term, without the choices that are known.
    #[inline]
    pub(crate) fn in_phase(&self, term: Term<'a>) -> Term<'a> {
        let known = self.phase.iter().flat_map(|phase| &phase.known);
        known.fold(term, |term, &condition| term.given(condition, true))
    }
}
