//! The state of one analysis, and the questions that every layer of it asks.
//!
//! The layers, each of which builds on those before it:
//!
//! 1. `translate` gives each value a *local* term, in which header phis are leaves.
//! 2. `facts`, `ranges` and `prover` bound local terms under the conditions that dominate a block.
//! 3. `recurrence` puts one loop's phis in terms of its iteration number.
//! 4. `count` solves that loop's exit tests.
//! 5. `resolve` evolves a term through all loops, and sharpens it with their counts.
//!
//! Ranges and proofs draw on counts only if their scope's `Reach` allows, as that of a solver does
//! not. The solution of an outer loop's phi looks at those of inner loops, a few levels deep.
//! So no answer depends on another that is under way, nor on the order of queries.

pub(crate) mod condition;
pub(crate) mod count;
pub(crate) mod facts;
mod prover;
mod ranges;
pub(crate) mod recurrence;
mod resolve;
mod translate;

use std::cell::RefCell;
use std::ops::Deref;

use bumpalo::Bump;
use chrec_ir::{Block, Function, Opcode, Value, ValueDef};
use chrec_loops::{InvarianceCache, Loop, LoopEffects, LoopForest};

use self::count::Counts;
use self::facts::Guards;
use self::ranges::PhiRanges;
use self::recurrence::Recurrences;
use self::translate::Translations;
use crate::algebra::{Algebra, Leaf, Op, Term, Terms};
use crate::interval::Interval;
use crate::number::{MAX_BITS, Unsigned, from_int, pow2};

/// Everything that an analysis remembers. It borrows neither the function nor its loops.
pub(crate) struct Cache<'a> {
    pub(crate) algebra: &'a Algebra<'a>,
    pub(crate) invariance: RefCell<InvarianceCache>,
    pub(crate) translations: Translations<'a>,
    pub(crate) guards: Guards<'a>,
    pub(crate) phi_ranges: PhiRanges,
    pub(crate) recurrences: Recurrences<'a>,
    pub(crate) counts: Counts<'a>,
    pub(crate) published: RefCell<Terms<'a>>,
}

impl<'a> Cache<'a> {
    pub(crate) fn new(arena: &'a Bump) -> Self {
        Self {
            algebra: Algebra::new(arena),
            invariance: RefCell::default(),
            translations: Translations::default(),
            guards: Guards::default(),
            phi_ranges: PhiRanges::default(),
            recurrences: Recurrences::default(),
            counts: Counts::default(),
            published: RefCell::default(),
        }
    }
}

/// An analysis at work. Each layer adds its methods.
#[derive(Clone, Copy)]
pub(crate) struct Engine<'a, 'e> {
    pub(crate) func: &'e Function,
    pub(crate) loops: &'e LoopForest,
    pub(crate) cache: &'e Cache<'a>,
}

impl<'a> Deref for Engine<'a, '_> {
    type Target = Cache<'a>;

    fn deref(&self) -> &Cache<'a> {
        self.cache
    }
}

impl<'a> Engine<'a, '_> {
    /// The width of a value that the analysis can follow.
    #[inline]
    pub(crate) fn width(&self, value: Value) -> Option<u32> {
        self.func.ty(value).bits().filter(|bits| (1..=MAX_BITS).contains(bits))
    }

    /// The leaf that stands for a value, whatever else is known about it.
    pub(crate) fn opaque(&self, value: Value) -> Term<'a> {
        let bits = self.width(value).expect("the value is tracked");
        self.algebra.leaf(Op::Value(value), bits, || {
            let (range, zeros) = self.promised(value, bits);
            Leaf { range, zeros, ..self.place_of(value) }
        })
    }

    /// A leaf that is defined where the value is, and about which nothing else is known.
    pub(crate) fn place_of(&self, value: Value) -> Leaf {
        let block = self.func.def_block(value);
        Leaf {
            range: Interval::ANY,
            zeros: 0,
            id: value.as_u32(),
            rank: block.map_or(0, |block| self.loops.dominators().rank(block).saturating_add(1)),
            in_loop: block.and_then(|block| self.loops.loop_of(block)),
            is_header_phi: self.loops.loop_of_phi(self.func, value).is_some(),
        }
    }

    /// The range and low zeros that the host promises.
    fn promised(&self, value: Value, bits: u32) -> (Interval, u32) {
        let (mut range, mut align) = (Interval::ANY, 0);
        if let Some(promises) = self.func.promises(value) {
            align = promises.align;
            if promises.non_null {
                range = Interval::new(1, Unsigned.max(bits));
            }
            if let Some((start, end)) = &promises.range
                && let (Some(start), Some(end)) = (from_int(start), from_int(end))
            {
                range = Interval::new(start, if end > start { end } else { end + pow2(bits) } - 1);
            }
        }
        if let ValueDef::Result(inst, _) = self.func.def(value)
            && self.func.opcode(inst) == Opcode::StackSlot
        {
            align = align.max(self.func.access(inst).align);
        }
        (range, align.max(1).trailing_zeros())
    }

    /// The block of a value that is a phi.
    #[inline]
    pub(crate) fn phi_block(&self, value: Value) -> Option<Block> {
        let inst = self.func.def_inst(value).filter(|&inst| self.func.is_phi(inst))?;
        Some(self.func.block_of(inst))
    }

    /// The phi and loop of a leaf that is a header phi.
    #[inline]
    pub(crate) fn as_header_phi(&self, term: Term<'a>) -> Option<(Value, Loop)> {
        match term.op {
            Op::Value(phi) if term.summary.has_header_phi => {
                Some((phi, self.loops.loop_of_phi(self.func, phi)?))
            }
            _ => None,
        }
    }

    /// The number of back edges that the loop has taken since it was entered.
    pub(crate) fn iteration(&self, lp: Loop, bits: u32) -> Term<'a> {
        self.algebra.iteration(lp, self.loops.dominators().rank(self.loops.header(lp)) + 1, 1, bits)
    }

    /// A test that is false for most terms that have no leaf in the loop, and true for all others.
    #[inline]
    pub(crate) fn may_touch(&self, lp: Loop) -> impl Fn(Term<'a>) -> bool + Copy + use<'a> {
        let count = self.loops.nest(lp).len() as u32;
        let mask = (!u64::MAX.unbounded_shl(count)).rotate_left(lp.as_u32() % 64);
        move |term| term.summary.loops & mask != 0
    }

    /// Whether a leaf may change while the loop runs.
    pub(crate) fn leaf_varies(&self, leaf: Term<'a>, lp: Loop) -> bool {
        match leaf.op {
            Op::Iteration(of, _) => self.loops.encloses(lp, of),
            Op::Value(value) | Op::Frozen(value) if self.loops.defines(self.func, lp, value) => {
                leaf.summary.has_header_phi
                    || self
                        .invariance
                        .borrow_mut()
                        .invariant(self.func, self.loops, value, lp)
                        .is_err()
            }
            _ => false,
        }
    }

    /// A leaf that may change while the loop runs, other than those that `except` accepts.
    pub(crate) fn varying_leaf(
        &self,
        term: Term<'a>,
        lp: Loop,
        except: impl Fn(Term<'a>) -> bool,
    ) -> Option<Term<'a>> {
        term.find(&self.may_touch(lp), &mut |leaf| {
            leaf.is_leaf() && !except(leaf) && !self.is_invariant(leaf, lp)
        })
    }

    #[inline]
    pub(crate) fn is_invariant(&self, term: Term<'a>, lp: Loop) -> bool {
        !self.may_touch(lp)(term)
            || match term.is_invariant_in.get() {
                Some((known, is_invariant)) if known == lp => is_invariant,
                _ => self.find_invariance(term, lp),
            }
    }

    fn find_invariance(&self, term: Term<'a>, lp: Loop) -> bool {
        let is_invariant = match term.is_leaf() {
            true => !self.leaf_varies(term, lp),
            false => self.varying_leaf(term, lp, |_| false).is_none(),
        };
        term.is_invariant_in.set(Some((lp, is_invariant)));
        is_invariant
    }

    /// Whether the term varies in the loop with nothing but its iteration number.
    pub(crate) fn is_closed(&self, term: Term<'a>, lp: Loop) -> bool {
        self.varying_leaf(term, lp, |leaf| matches!(leaf.op, Op::Iteration(of, _) if of == lp))
            .is_none()
    }

    pub(crate) fn effects(&self, lp: Loop) -> LoopEffects {
        self.invariance.borrow_mut().effects(self.func, self.loops, lp)
    }
}
