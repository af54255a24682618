//! Stores each term once, and works out its range and summary when it does.
//!
//! `x /u 4` is looked up by its operation and operands, and built only if it is new. So two terms are
//! equal just if they are one node, and the range of that node is found once, however often it is used.

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};

use bumpalo::Bump;
use chrec_loops::Loop;
use hashbrown::HashTable;
use rustc_hash::FxHasher;

use super::{Node, Op, Summary, Term, UNSET, bounds, fold};
use crate::interval::Interval;
use crate::number::{EXACT, Signed, Z};

/// The owner of all terms of one analysis.
pub(crate) struct Algebra<'a> {
    pub(crate) arena: &'a Bump,
    interned: RefCell<HashTable<Term<'a>, &'a Bump>>,
    /// False and true, which every count needs.
    truths: [Cell<Option<Term<'a>>>; 2],
}

/// What the function says about a leaf.
pub(crate) struct Leaf {
    /// `None` if it can be anything.
    pub(crate) range: Option<Interval>,
    pub(crate) zeros: u32,
    pub(crate) id: u32,
    /// 0 outside all blocks, else one more than the block's position in reverse postorder.
    pub(crate) rank: u32,
    pub(crate) in_loop: Option<Loop>,
    pub(crate) is_header_phi: bool,
}

impl<'a> Algebra<'a> {
    pub(crate) fn new(arena: &'a Bump) -> &'a Self {
        let interned = RefCell::new(HashTable::with_capacity_in(112, arena));
        arena.alloc(Self { arena, interned, truths: Default::default() })
    }

    #[inline]
    pub(crate) fn constant(&'a self, value: impl Into<Z>, bits: u32) -> Term<'a> {
        self.signed_constant(Signed.read(value.into(), bits), bits)
    }

    /// A constant that is in the signed range already.
    pub(super) fn signed_constant(&'a self, constant: Z, bits: u32) -> Term<'a> {
        let hash = start(Op::Const, bits, constant).finish();
        let is_same = |term: Term<'a>| term.is_const() && term.constant == constant;
        self.find(hash, bits, is_same).unwrap_or_else(|| {
            let magnitude = if bits == EXACT { constant.magnitude() as u16 } else { 0 };
            self.insert(Node {
                constant,
                zeros: constant.trailing_zeros().min(bits),
                summary: Summary { size: 1, magnitude, ..Summary::default() },
                ..self.blank(Op::Const, bits, hash, Interval::point(constant))
            })
        })
    }

    #[inline]
    pub(crate) fn truth(&'a self, truth: bool) -> Term<'a> {
        let known = &self.truths[usize::from(truth)];
        known.get().unwrap_or_else(|| {
            let term = self.constant(truth, 1);
            known.set(Some(term));
            term
        })
    }

    /// A leaf. `describe` must give the same answer whenever it is called for the same leaf.
    #[inline]
    pub(crate) fn leaf(&'a self, op: Op, bits: u32, describe: impl FnOnce() -> Leaf) -> Term<'a> {
        let hash = start(op, bits, Z::ZERO).finish();
        self.find(hash, bits, |term| term.op == op).unwrap_or_else(|| {
            let leaf = describe();
            let summary = Summary {
                size: 1,
                leaves: 1 << (leaf.id % 64),
                loops: leaf.in_loop.map_or(0, |lp| 1 << (lp.as_u32() % 32)),
                age: u64::from(leaf.rank) << 32 | u64::from(leaf.id),
                has_header_phi: leaf.is_header_phi,
                has_iteration: matches!(op, Op::Iteration(..)),
                ..Summary::default()
            };
            let range = match leaf.range {
                Some(range) => range.wrapped(bits),
                None => Interval::of_type(Signed, bits),
            };
            let zeros = leaf.zeros.min(bits);
            self.insert(Node { zeros, summary, ..self.blank(op, bits, hash, range) })
        })
    }

    /// A node other than a sum, exactly as given, unless it can have only one value.
    pub(crate) fn node(&'a self, op: Op, bits: u32, operands: &[Term<'a>]) -> Term<'a> {
        if operands.iter().all(|operand| operand.is_const())
            && let Some(value) = fold::constants(op, bits, operands)
        {
            return self.constant(value, bits);
        }
        let mut hasher = start(op, bits, Z::ZERO);
        operands.iter().for_each(|operand| hasher.write_u64(operand.hash));
        let hash = hasher.finish();
        let is_same = |term: Term<'a>| term.op == op && term.operands == operands;
        let term = self.find(hash, bits, is_same).unwrap_or_else(|| {
            let operands = &*self.arena.alloc_slice_fill_with(operands.len(), |i| operands[i]);
            let mut summary =
                Summary { size: 1, has_operator: op != Op::Product, ..Summary::default() };
            operands.iter().for_each(|operand| summary.include(&operand.summary));
            let range = bounds::range(op, bits, operands, |i| operands[i].range).wrapped(bits);
            let zeros = bounds::zeros(op, operands).min(bits);
            self.insert(Node { operands, zeros, summary, ..self.blank(op, bits, hash, range) })
        });
        term.range.as_point().map_or(term, |value| self.constant(value, bits))
    }

    /// A sum, exactly as given: its addends are in order, and its numbers in the signed range.
    pub(super) fn sum_node(
        &'a self,
        addends: &[(Term<'a>, Z)],
        constant: Z,
        bits: u32,
    ) -> Term<'a> {
        let mut hasher = start(Op::Sum, bits, constant);
        for (atom, scale) in addends {
            hasher.write_u64(atom.hash);
            hasher.write_u64(scale.as_u128() as u64);
        }
        let hash = hasher.finish();
        let is_same = |term: Term<'a>| term.constant == constant && term.addends == addends;
        if let Some(known) = self.find(hash, bits, is_same) {
            return known;
        }
        let mut summary = Summary { size: 1, relates: addends.len() > 1, ..Summary::default() };
        let (mut range, mut zeros) =
            (Interval::point(constant), constant.trailing_zeros().min(bits));
        for &(atom, scale) in addends {
            summary.include(&atom.summary);
            range = range + atom.range.scaled(scale);
            if zeros > 0 {
                zeros = zeros.min(atom.zeros + scale.trailing_zeros());
            }
        }
        if bits == EXACT {
            let scales = addends.iter().map(|(_, scale)| scale.magnitude());
            summary.magnitude = scales.fold(constant.magnitude(), u32::max) as u16;
        }
        self.insert(Node {
            operands: self.arena.alloc_slice_fill_with(addends.len(), |i| addends[i].0),
            addends: self.arena.alloc_slice_fill_with(addends.len(), |i| addends[i]),
            constant,
            zeros,
            summary,
            ..self.blank(Op::Sum, bits, hash, range.wrapped(bits))
        })
    }

    #[inline(always)]
    fn find(&self, hash: u64, bits: u32, is_same: impl Fn(Term<'a>) -> bool) -> Option<Term<'a>> {
        let matches = |term: &Term<'a>| term.hash == hash && term.bits == bits && is_same(*term);
        self.interned.borrow().find(hash, matches).copied()
    }

    #[inline(always)]
    fn insert(&self, node: Node<'a>) -> Term<'a> {
        let term = Term(self.arena.alloc_with(|| node));
        self.remember(term);
        term
    }

    #[inline(never)]
    fn remember(&self, term: Term<'a>) {
        self.interned.borrow_mut().insert_unique(term.hash, term, |term| term.hash);
    }

    #[inline(always)]
    fn blank(&'a self, op: Op, bits: u32, hash: u64, range: Interval) -> Node<'a> {
        Node {
            algebra: self,
            op,
            bits,
            zeros: 0,
            operands: &[],
            addends: &[],
            constant: Z::ZERO,
            range,
            summary: Summary::default(),
            hash,
            lifts: Default::default(),
            readings: Cell::new(None),
            invariance: Cell::new(UNSET),
            public_id: Cell::new(UNSET),
        }
    }
}

#[inline(always)]
fn start(op: Op, bits: u32, constant: Z) -> FxHasher {
    let mut hasher = FxHasher::default();
    (op, bits, constant.as_u128()).hash(&mut hasher);
    hasher
}

impl Summary {
    #[inline(always)]
    fn include(&mut self, operand: &Self) {
        self.size = self.size.saturating_add(operand.size);
        self.height = self.height.max(operand.height.saturating_add(1));
        self.leaves |= operand.leaves;
        self.loops |= operand.loops;
        self.age = self.age.max(operand.age);
        self.has_header_phi |= operand.has_header_phi;
        self.has_iteration |= operand.has_iteration;
        self.has_operator |= operand.has_operator;
        self.relates |= operand.relates;
    }
}
