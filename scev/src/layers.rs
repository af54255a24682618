//! Stacks the layers of one analysis.
//!
//! Each layer is a small value that holds the layer below it, and a reference to what it remembers.
//! It cannot name those above it, so the compiler keeps the order. Twice a layer takes help from
//! above, through a trait of its own that is implemented here; each trait says why that is no circle.

use bumpalo::Bump;
use chrec_ir::{Block, Function, Value};
use chrec_loops::{Loop, LoopForest};

use crate::algebra::{Algebra, Term};
use crate::closed_forms::{self, ClosedForms};
use crate::counts::{self, Counts};
use crate::evolution::{Evolution, Forms};
use crate::exit_values::ExitValues;
use crate::guards::{self, Guards, Scope};
use crate::interval::Interval;
use crate::limits::{self, Budget};
use crate::number::{Signedness, Z};
use crate::prover::{LoopLemmas, Prover};
use crate::ranges::{self, LoopBounds, Ranges};
use crate::recurrences::{self, InnerLoops, Recurrences};
use crate::relations::{self, Relations};
use crate::translation::{self, Translator, above_translator};

/// Everything that an analysis remembers. It borrows neither the function nor its loops.
pub(crate) struct Memos<'a> {
    algebra: &'a Algebra<'a>,
    pub(crate) translation: translation::Memo<'a>,
    guards: guards::Memo<'a>,
    ranges: ranges::Memo,
    relations: relations::Memo<'a>,
    recurrences: recurrences::Memo<'a>,
    counts: counts::Memo<'a>,
    closed_forms: closed_forms::Memo<'a>,
}

impl<'a> Memos<'a> {
    pub(crate) fn new(arena: &'a Bump) -> Self {
        let (translation, guards, ranges, relations, recurrences, counts, closed_forms) =
            Default::default();
        Self {
            algebra: Algebra::new(arena),
            translation,
            guards,
            ranges,
            relations,
            recurrences,
            counts,
            closed_forms,
        }
    }
}

/// An analysis at work.
#[derive(Clone, Copy)]
pub(crate) struct Layers<'a, 'e> {
    terms: Translator<'a, 'e>,
    memos: &'e Memos<'a>,
}
above_translator!(Layers, terms);

impl<'a, 'e> Layers<'a, 'e> {
    #[inline]
    pub(crate) fn new(func: &'e Function, loops: &'e LoopForest, memos: &'e Memos<'a>) -> Self {
        Self {
            terms: Translator { func, loops, algebra: memos.algebra, memo: &memos.translation },
            memos,
        }
    }

    #[inline]
    pub(crate) fn guards(&self) -> Guards<'a, 'e> {
        Guards { terms: self.terms, memo: &self.memos.guards }
    }

    #[inline]
    fn local_prover(&self, budget: &'static Budget) -> Prover<'a, 'e> {
        Prover::new(Ranges {
            guards: self.guards(),
            memo: &self.memos.ranges,
            budget,
            loop_bounds: None,
        })
    }

    #[inline]
    pub(crate) fn relations(&self) -> Relations<'a, 'e> {
        Relations { prover: self.local_prover(limits::THOROUGH), memo: &self.memos.relations }
    }

    #[inline]
    pub(crate) fn recurrences(&self) -> Recurrences<'a, '_> {
        Recurrences {
            prover: self.local_prover(limits::COUNTS),
            inner_loops: self,
            phase: None,
            memo: &self.memos.recurrences,
        }
    }

    #[inline]
    pub(crate) fn counts(&self) -> Counts<'a, '_> {
        Counts { recurrences: self.recurrences(), memo: &self.memos.counts }
    }

    #[inline]
    pub(crate) fn exit_values(&self) -> ExitValues<'a, '_> {
        ExitValues {
            forms: ClosedForms {
                counts: self.counts(),
                memo: &self.memos.closed_forms,
                whole: (&self.memos.recurrences, &self.memos.counts),
            },
        }
    }

    /// A prover that may draw on all layers.
    #[inline]
    pub(crate) fn prover(&self, budget: &'static Budget) -> Prover<'a, '_> {
        self.local_prover(budget).with_lemmas(self)
    }

    #[inline]
    pub(crate) fn evolution(&self, budget: &'static Budget) -> Evolution<'a, '_> {
        Evolution { exit_values: self.exit_values(), prover: self.prover(budget) }
    }
}

impl<'a> InnerLoops<'a> for Layers<'a, '_> {
    fn value_after(&self, term: Term<'a>, lp: Loop, block: Block) -> Option<Term<'a>> {
        self.exit_values().value_after(term, lp, block)
    }
}

impl LoopBounds for Layers<'_, '_> {
    fn last_iteration(&self, lp: Loop) -> Option<Z> {
        self.counts().constant_bound(lp)
    }

    fn range_of_variable(
        &self,
        phi: Value,
        first: Interval,
        sign: Signedness,
        may_prove: bool,
    ) -> Option<Interval> {
        self.evolution(limits::THOROUGH).range_of_variable(phi, first, sign, may_prove)
    }
}

impl<'a> LoopLemmas<'a> for Layers<'a, '_> {
    fn symbolic_last_iteration(&self, lp: Loop) -> Option<Term<'a>> {
        Some(self.counts().bound(lp)?.count)
    }

    fn evolved(&self, term: Term<'a>, lp: Loop) -> Term<'a> {
        Some(self.exit_values().forms.evolve(term, lp))
            .filter(|evolved| evolved.is_modest())
            .unwrap_or(term)
    }

    fn resolved(&self, term: Term<'a>, scope: Scope<'a>) -> Term<'a> {
        self.evolution(limits::THOROUGH).resolve(term, scope, Forms::Polynomial)
    }
}
