//! Searching and rewriting terms.
//!
//! To put `{0,+,1}` in the place of `%i` in `4·i + p` is to rebuild each node above that leaf, which
//! folds it anew. A term's summary tells which parts cannot hold the leaf, so those are not entered.

use std::ops::Mul;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Linear, Op, Term, Terms};
use crate::number::EXACT;

/// Below this size, visiting a shared node twice is cheaper than remembering it.
const WORTH_REMEMBERING: u32 = 40;

impl<'a> Term<'a> {
    /// The first node, parents before operands, that `wanted` accepts. Only nodes that `enter`
    /// accepts are looked at, or into.
    #[inline]
    pub(crate) fn find(
        self,
        enter: &impl Fn(Self) -> bool,
        wanted: &mut impl FnMut(Self) -> bool,
    ) -> Option<Self> {
        match self.operands {
            [] => (enter(self) && wanted(self)).then_some(self),
            _ => self.find_unseen(enter, wanted, &mut FxHashSet::default()),
        }
    }

    fn find_unseen(
        self,
        enter: &impl Fn(Self) -> bool,
        wanted: &mut impl FnMut(Self) -> bool,
        seen: &mut FxHashSet<Self>,
    ) -> Option<Self> {
        if !enter(self) || (self.summary.size >= WORTH_REMEMBERING && !seen.insert(self)) {
            return None;
        }
        if wanted(self) {
            return Some(self);
        }
        self.operands.iter().find_map(|operand| operand.find_unseen(enter, wanted, seen))
    }

    pub(crate) fn is_leaf(self) -> bool {
        self.operands.is_empty() && !self.is_const()
    }

    /// Calls `visit` on each leaf below the nodes that `enter` accepts, at least once.
    pub(crate) fn for_each_leaf(self, enter: impl Fn(Self) -> bool, mut visit: impl FnMut(Self)) {
        self.find(&enter, &mut |term| {
            if term.is_leaf() {
                visit(term);
            }
            false
        });
    }

    /// Whether `part` occurs in the term.
    pub(crate) fn mentions(self, part: Self) -> bool {
        let leaves = part.summary.leaves;
        self.find(&|term| term.summary.leaves & leaves == leaves, &mut |term| term == part)
            .is_some()
    }

    /// Rewrites from the top: a node for which `replace` has an answer becomes that answer, and any
    /// other is rebuilt from its rewritten operands.
    pub(crate) fn rewrite(self, replace: &mut impl FnMut(Self) -> Option<Self>) -> Self {
        self.rewrite_with(replace, &mut |term| term)
    }

    /// Like [`rewrite`](Self::rewrite), and passes each rebuilt node through `finish`.
    pub(crate) fn rewrite_with(
        self,
        replace: &mut impl FnMut(Self) -> Option<Self>,
        finish: &mut impl FnMut(Self) -> Self,
    ) -> Self {
        self.rewrite_unseen(replace, finish, &mut FxHashMap::default(), true)
    }

    fn rewrite_unseen(
        self,
        replace: &mut impl FnMut(Self) -> Option<Self>,
        finish: &mut impl FnMut(Self) -> Self,
        done: &mut FxHashMap<Self, Self>,
        is_root: bool,
    ) -> Self {
        let remember = !is_root && self.summary.size >= WORTH_REMEMBERING;
        if self.is_const() {
            return self;
        }
        if remember && let Some(&known) = done.get(&self) {
            return known;
        }
        let result = replace(self).unwrap_or_else(|| {
            let mut operands = Terms::new();
            for operand in self.operands {
                operands.push(operand.rewrite_unseen(replace, finish, done, false));
            }
            finish(self.with_operands(&operands))
        });
        if remember {
            done.insert(self, result);
        }
        result
    }

    /// The term with `old` replaced by `new`.
    pub(crate) fn substitute(self, old: Self, new: Self) -> Self {
        let leaves = old.summary.leaves;
        self.rewrite(&mut |term| match term == old {
            true => Some(new),
            false => (term.summary.leaves & leaves != leaves).then_some(term),
        })
    }

    /// The same operation on other operands, folded.
    pub(crate) fn with_operands(self, operands: &[Self]) -> Self {
        if operands == self.operands {
            return self;
        }
        if self.op != Op::Sum {
            return Self::apply(self.op, self.bits, operands);
        }
        let mut sum = Linear::new(self.constant, self.bits);
        for (&operand, (_, scale)) in operands.iter().zip(self.addends()) {
            sum.add_product(operand, scale);
        }
        sum.finish(self.algebra)
    }

    /// Any operation but a leaf or a sum, folded.
    pub(crate) fn apply(op: Op, bits: u32, operands: &[Self]) -> Self {
        debug_assert!(bits < EXACT || matches!(op, Op::Product | Op::Extend(_)));
        match (op, operands) {
            (Op::Product, _) => {
                operands.iter().copied().reduce(Mul::mul).expect("a product has factors")
            }
            (Op::Extremum(kind), _) => kind.of(operands),
            (Op::SequentialMin, _) => Self::sequential_min(operands),
            (Op::Trunc, &[a]) => a.trunc(bits),
            (Op::Extend(sign), &[a]) => a.resize(sign, bits),
            (Op::Div(sign), &[a, b]) => a.div(sign, b),
            (Op::Rem(sign), &[a, b]) => a.rem(sign, b),
            (Op::And, &[a, b]) => a.and(b),
            (Op::Or, &[a, b]) => a.or(b),
            (Op::Xor, &[a, b]) => a.xor(b),
            (Op::ShiftRight(sign), &[a, b]) => a.shift_right(sign, b),
            (Op::GeometricSum, &[ratio, n]) => ratio.geometric_sum(n),
            (Op::Compare(predicate), &[a, b]) => a.compare(predicate, b),
            (Op::Select, &[condition, yes, no]) => condition.select(yes, no),
            _ => operands[0].unary(op),
        }
    }

    /// Calls `visit` on the leaves and selects that make the term poison whenever they are. A select
    /// needs only one of its arms, and a recurrence does not need its step in the first iteration.
    pub(crate) fn for_each_needed(self, visit: &mut impl FnMut(Self)) {
        let mut pending = Terms::from_slice(&[self]);
        let mut seen = FxHashSet::default();
        while let Some(term) = pending.pop() {
            match term.op {
                _ if term.summary.size >= WORTH_REMEMBERING && !seen.insert(term) => {}
                Op::Value(_) | Op::Symbol(..) => visit(term),
                Op::Select | Op::SequentialMin => {
                    visit(term);
                    pending.push(term.operands[0]);
                }
                Op::Product
                    if term
                        .operands
                        .iter()
                        .any(|factor| matches!(factor.op, Op::Iteration(..))) => {}
                _ => pending.extend_from_slice(term.operands),
            }
        }
    }
}
