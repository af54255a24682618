//! The leaves of terms: where each is defined, and in which loops it changes.
//!
//! ```text
//! for (i = 0; i < s->n; i++) out[i] = 0;
//! ```
//!
//! The exit test has two leaves, the phi `i` and the load of `s->n`. The phi varies. The load is in
//! the loop too, but it is *invariant* if nothing there can write to `s->n`, which the invariance
//! service of `chrec-loops` decides. A term is invariant if all of its leaves are.

use chrec_ir::{Block, Opcode, Value, ValueDef};
use chrec_loops::{Loop, LoopEffects, Obstacle};
use smallvec::SmallVec;

use super::Translator;
use crate::algebra::{Leaf, Op, Term};
use crate::interval::Interval;
use crate::limits;
use crate::number::{MAX_BITS, Unsigned, from_int, pow2};

pub(crate) type Phis = SmallVec<[Value; limits::DEPENDENCIES]>;

impl<'a> Translator<'a, '_> {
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
    #[inline]
    pub(crate) fn place_of(&self, value: Value) -> Leaf {
        let (range, zeros, id) = (None, 0, value.as_u32());
        let Some(inst) = self.func.def_inst(value) else {
            return Leaf { range, zeros, id, rank: 0, in_loop: None, is_header_phi: false };
        };
        let block = self.func.block_of(inst);
        let (rank, in_loop) = (self.loops.dominators().rank(block), self.loops.loop_of(block));
        let is_header_phi =
            self.func.is_phi(inst) && in_loop.is_some_and(|lp| self.loops.header(lp) == block);
        Leaf { range, zeros, id, rank: rank.saturating_add(1), in_loop, is_header_phi }
    }

    /// The range and low zeros that the host promises.
    #[inline]
    fn promised(&self, value: Value, bits: u32) -> (Option<Interval>, u32) {
        let (mut range, mut align) = (None, 0);
        if let Some(promises) = self.func.promises(value) {
            align = promises.align;
            if promises.non_null {
                range = Some(Interval::new(1, Unsigned.max(bits)));
            }
            if let Some((start, end)) = &promises.range
                && let (Some(start), Some(end)) = (from_int(start), from_int(end))
            {
                let end = if end > start { end } else { end + pow2(bits) };
                range = Some(Interval::new(start, end - 1));
            }
        }
        if let ValueDef::Result(inst, _) = self.func.def(value)
            && matches!(self.func.opcode(inst), Opcode::StackSlot)
        {
            align = align.max(self.func.access(inst).align);
        }
        (range, align.max(1).trailing_zeros())
    }

    /// The number of back edges that the loop has taken since it was entered.
    pub(crate) fn iteration(&self, lp: Loop, bits: u32) -> Term<'a> {
        self.algebra.iteration(lp, self.rank_of(lp) + 1, 1, bits)
    }

    /// Orders loops so that a phi starts from, and steps by, what only earlier loops define.
    #[inline]
    pub(crate) fn rank_of(&self, lp: Loop) -> u32 {
        self.loops.dominators().rank(self.loops.header(lp))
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
                Some((phi, self.loops.loop_of(self.func.def_block(phi)?)?))
            }
            _ => None,
        }
    }

    /// The phi that a leaf is, if it is one of this loop's header.
    #[inline]
    pub(crate) fn own_phi(&self, leaf: Term<'a>, lp: Loop) -> Option<Value> {
        self.as_header_phi(leaf).filter(|&(_, of)| of == lp).map(|(phi, _)| phi)
    }

    /// The phis of the loop's header that are in the term.
    pub(crate) fn own_phis(&self, term: Term<'a>, lp: Loop) -> Phis {
        let mut phis = Phis::new();
        term.for_each_leaf(
            |term| term.summary.has_header_phi,
            |leaf| phis.extend(self.own_phi(leaf, lp).filter(|phi| !phis.contains(phi))),
        );
        phis
    }

    /// The loop of the latest header phi in the term, among the loops that `accept` takes.
    pub(crate) fn latest_loop(
        &self,
        term: Term<'a>,
        accept: impl Fn(Loop) -> bool,
    ) -> Option<Loop> {
        let mut latest = None;
        term.for_each_leaf(
            |term| term.summary.has_header_phi,
            |leaf| {
                let lp = self.as_header_phi(leaf).map(|(_, lp)| lp).filter(|&lp| accept(lp));
                latest = latest.max(lp.map(|lp| (self.rank_of(lp), lp)));
            },
        );
        latest.map(|(_, lp)| lp)
    }

    /// A test that is false for most terms that have no leaf in the loop, and true for all others.
    #[inline]
    pub(crate) fn may_touch(&self, lp: Loop) -> impl Fn(Term<'a>) -> bool + Copy + use<'a> {
        let count = self.loops.nest(lp).len() as u32;
        let mask = (!u32::MAX.unbounded_shl(count)).rotate_left(lp.as_u32() % 32);
        move |term| term.summary.loops & mask != 0
    }

    /// Whether the term is the same throughout each run of the loop.
    #[inline]
    pub(crate) fn is_invariant(&self, term: Term<'a>, lp: Loop) -> bool {
        term.summary.loops == 0 || self.find_invariance(term, lp)
    }

    fn find_invariance(&self, term: Term<'a>, lp: Loop) -> bool {
        if term.invariance.get() >> 1 == lp.as_u32() {
            return term.invariance.get() & 1 == 1;
        }
        let is_invariant = match term.op {
            _ if !self.may_touch(lp)(term) => true,
            Op::Iteration(of, _) => !self.loops.encloses(lp, of),
            Op::Value(value) | Op::Frozen(value) => {
                !self.loops.defines(self.func, lp, value)
                    || (!term.summary.has_header_phi && self.obstacle(value, lp).is_none())
            }
            _ => self.varying_leaf(term, lp, |_| false).is_none(),
        };
        term.invariance.set(lp.as_u32() << 1 | u32::from(is_invariant));
        is_invariant
    }

    /// The load or call of the loop that a value is, but for a cast or an operation with a constant.
    pub(crate) fn as_read(&self, mut value: Value, lp: Loop) -> Option<Value> {
        for _ in 0..limits::LOOK_AT_EXIT {
            let inst = self.func.def_inst(value)?;
            value = match (self.func.opcode(inst), self.func.operands(inst)) {
                (Opcode::Load | Opcode::Call | Opcode::Opaque, _) => {
                    return self.loops.contains(lp, self.func.block_of(inst)).then_some(value);
                }
                (Opcode::Cast(_), &[source]) => source,
                (Opcode::Binary(_), &[source, other]) if self.func.as_const(other).is_some() => {
                    source
                }
                _ => return None,
            };
        }
        None
    }

    /// Why a value may change while the loop runs.
    pub(crate) fn obstacle(&self, value: Value, lp: Loop) -> Option<Obstacle> {
        self.memo.invariance.borrow_mut().invariant(self.func, self.loops, value, lp).err()
    }

    pub(crate) fn effects(&self, lp: Loop) -> LoopEffects {
        self.memo.invariance.borrow_mut().effects(self.func, self.loops, lp)
    }

    /// Whether every iteration that starts comes to an exit or a back edge.
    pub(crate) fn runs_through(&self, lp: Loop) -> bool {
        let effects = self.effects(lp);
        let is_flat = self.loops.is_innermost(lp) && !self.loops.has_irreducible_cycle(lp);
        effects.stops.is_none() && (is_flat || effects.promised_to_end)
    }

    /// A leaf that varies in the loop and is none of its phis, so that no recurrence describes it.
    pub(crate) fn foreign_leaf(&self, term: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        self.varying_leaf(term, lp, |leaf| self.own_phi(leaf, lp).is_some())
    }

    /// Whether the term varies in the loop with nothing but its iteration number.
    pub(crate) fn is_closed(&self, term: Term<'a>, lp: Loop) -> bool {
        let is_iteration = |leaf: Term<'a>| matches!(leaf.op, Op::Iteration(of, _) if of == lp);
        self.varying_leaf(term, lp, is_iteration).is_none()
    }

    /// A leaf that may change while the loop runs, other than those that `except` accepts.
    fn varying_leaf(
        &self,
        term: Term<'a>,
        lp: Loop,
        except: impl Fn(Term<'a>) -> bool,
    ) -> Option<Term<'a>> {
        let varies =
            &mut |leaf: Term<'a>| leaf.is_leaf() && !except(leaf) && !self.is_invariant(leaf, lp);
        term.find(&self.may_touch(lp), varies)
    }
}
