//! Immutable, interned terms, folded as they are built.
//!
//! Nothing here looks at a function, so a fold holds wherever the term's leaves are not poison.
//! Terms carry no no-wrap flags. A term of width [`EXACT`] is a polynomial over the integers whose
//! variables are extensions of ordinary terms; that is how the absence of wrapping is written down.

mod bitwise;
mod bounds;
mod casts;
mod choices;
mod division;
mod fold;
mod linear;
mod op;
mod polynomial;
mod products;
mod walk;

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use bumpalo::Bump;
use chrec_loops::Loop;
use hashbrown::HashTable;
use rustc_hash::FxHasher;
use smallvec::SmallVec;

pub(crate) use linear::Linear;
pub(crate) use op::{Extremum, Op};
pub(crate) use polynomial::{Affine, COUNTER_BITS};

use crate::interval::Interval;
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z, magnitude};

pub(crate) type Terms<'a> = SmallVec<[Term<'a>; 4]>;

/// The owner of all terms of one analysis.
pub(crate) struct Algebra<'a> {
    pub(crate) arena: &'a Bump,
    interned: RefCell<HashTable<Term<'a>, &'a Bump>>,
}

/// An expression. Equal terms are the same node.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a>(&'a Node<'a>);

pub(crate) struct Node<'a> {
    pub(crate) algebra: &'a Algebra<'a>,
    pub(crate) op: Op,
    pub(crate) bits: u32,
    pub(crate) operands: &'a [Term<'a>],
    /// In a sum, each operand with its coefficient.
    addends: &'a [(Term<'a>, Z)],
    /// The value of a constant, or the constant part of a sum; signed.
    pub(crate) constant: Z,
    pub(crate) range: Interval,
    /// How many low bits are known to be zero.
    pub(crate) zeros: u32,
    pub(crate) summary: Summary,
    /// Depends on the structure alone, never on the order in which terms were made.
    hash: u64,
    /// The unsigned and the signed lift, and for such a lift its other readings, once they are known.
    lifts: [Cell<Option<Term<'a>>>; 2],
    readings: Cell<Option<&'a [Term<'a>]>>,
    /// The loop in which the term was last found to be invariant, or to vary.
    pub(crate) is_invariant_in: Cell<Option<(Loop, bool)>>,
    /// The term's position among those handed out to the user.
    pub(crate) public_id: Cell<Option<u32>>,
}

/// What can be said of a term without walking it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    /// The number of nodes when written out as a tree.
    pub(crate) size: u32,
    pub(crate) height: u16,
    /// The number of bits in the largest coefficient.
    pub(crate) magnitude: u16,
    /// A bit for each leaf, by its id modulo 64.
    pub(crate) leaves: u64,
    /// A bit for the innermost loop of each leaf, by its id modulo 64.
    pub(crate) loops: u64,
    /// Orders terms by where their latest leaf is defined.
    pub(crate) age: u64,
    /// Some leaf is a phi in a loop's header.
    pub(crate) has_header_phi: bool,
    /// Some leaf is an iteration number.
    pub(crate) has_iteration: bool,
    /// Some node is more than a leaf, a sum or a product, so that facts may simplify it.
    pub(crate) has_operator: bool,
    /// Some sum has several atoms, so that how they relate may matter beside their ranges.
    pub(crate) relates: bool,
}

/// What the function says about a leaf.
pub(crate) struct Leaf {
    pub(crate) range: Interval,
    pub(crate) zeros: u32,
    pub(crate) id: u32,
    /// 0 outside all blocks, else one more than the block's position in reverse postorder.
    pub(crate) rank: u32,
    pub(crate) in_loop: Option<Loop>,
    pub(crate) is_header_phi: bool,
}

/// What identifies a node.
#[derive(Clone, Copy)]
struct Key<'k, 'a> {
    op: Op,
    bits: u32,
    operands: &'k [Term<'a>],
    /// For a sum, these stand for the operands until the node is made.
    addends: &'k [(Term<'a>, Z)],
    constant: Z,
}

impl<'a> Algebra<'a> {
    pub(crate) fn new(arena: &'a Bump) -> &'a Self {
        let interned = RefCell::new(HashTable::with_capacity_in(112, arena));
        arena.alloc(Self { arena, interned })
    }

    pub(crate) fn constant(&'a self, value: impl Into<Z>, bits: u32) -> Term<'a> {
        let constant = Signed.read(value.into(), bits);
        self.intern(Key { op: Op::Const, bits, operands: &[], addends: &[], constant }, |_| {
            let summary =
                Summary { size: 1, magnitude: magnitude(constant) as u16, ..Summary::default() };
            (Interval::point(constant), constant.trailing_zeros(), summary)
        })
    }

    pub(crate) fn truth(&'a self, truth: bool) -> Term<'a> {
        self.constant(truth, 1)
    }

    /// A leaf. `describe` must give the same answer whenever it is called for the same leaf.
    pub(crate) fn leaf(&'a self, op: Op, bits: u32, describe: impl FnOnce() -> Leaf) -> Term<'a> {
        self.intern(Key { op, bits, operands: &[], addends: &[], constant: Z::ZERO }, |_| {
            let leaf = describe();
            let summary = Summary {
                size: 1,
                leaves: 1 << (leaf.id % 64),
                loops: leaf.in_loop.map_or(0, |lp| 1 << (lp.as_u32() % 64)),
                age: u64::from(leaf.rank) << 32 | u64::from(leaf.id),
                has_header_phi: leaf.is_header_phi,
                has_iteration: matches!(op, Op::Iteration(..)),
                ..Summary::default()
            };
            (leaf.range.wrapped(bits), leaf.zeros, summary)
        })
    }

    /// A node other than a sum, exactly as given, unless it can have only one value.
    pub(crate) fn node(&'a self, op: Op, bits: u32, operands: &[Term<'a>]) -> Term<'a> {
        if let Some(value) = fold::constants(op, bits, operands) {
            return self.constant(value, bits);
        }
        let term =
            self.intern(Key { op, bits, operands, addends: &[], constant: Z::ZERO }, Key::describe);
        match term.range.as_point() {
            Some(value) => self.constant(value, bits),
            None => term,
        }
    }

    #[inline(always)]
    fn intern<'k>(
        &'a self,
        key: Key<'k, 'a>,
        describe: impl FnOnce(&Key<'a, 'a>) -> (Interval, u32, Summary),
    ) -> Term<'a> {
        let hash = key.hash();
        let found = self.interned.borrow().find(hash, |term| key.matches(hash, *term)).copied();
        found.unwrap_or_else(|| {
            let addends = &*self.arena.alloc_slice_copy(key.addends);
            let operands = match addends {
                [] => &*self.arena.alloc_slice_copy(key.operands),
                _ => {
                    self.arena.alloc_slice_fill_with(addends.len(), |position| addends[position].0)
                }
            };
            let Key { op, bits, constant, .. } = key;
            let (range, zeros, summary) = describe(&Key { op, bits, operands, addends, constant });
            let term = Term(self.arena.alloc_with(|| Node {
                algebra: self,
                op,
                bits,
                operands,
                addends,
                constant,
                range,
                zeros: zeros.min(bits),
                summary,
                hash,
                lifts: Default::default(),
                readings: Cell::new(None),
                is_invariant_in: Cell::new(None),
                public_id: Cell::new(None),
            }));
            self.interned.borrow_mut().insert_unique(hash, term, |term| term.hash);
            term
        })
    }
}

impl<'a> Key<'_, 'a> {
    #[inline(always)]
    fn hash(&self) -> u64 {
        let mut hasher = FxHasher::default();
        (self.op, self.bits, self.constant.as_u128()).hash(&mut hasher);
        self.operands.iter().for_each(|operand| hasher.write_u64(operand.hash));
        self.addends
            .iter()
            .for_each(|(atom, scale)| (atom.hash, scale.as_u128()).hash(&mut hasher));
        hasher.finish()
    }

    #[inline(always)]
    fn matches(&self, hash: u64, term: Term<'a>) -> bool {
        hash == term.hash
            && self.op == term.op
            && self.bits == term.bits
            && self.constant == term.constant
            && if self.op == Op::Sum {
                self.addends == term.addends
            } else {
                self.operands == term.operands
            }
    }

    fn describe(&self) -> (Interval, u32, Summary) {
        let largest =
            self.addends.iter().fold(magnitude(self.constant), |m, &(_, c)| m.max(magnitude(c)));
        let mut summary = Summary {
            size: 1,
            magnitude: largest as u16,
            has_operator: !matches!(self.op, Op::Const | Op::Sum | Op::Product),
            relates: self.addends.len() > 1,
            ..Summary::default()
        };
        for operand in self.operands.iter().map(|operand| &operand.summary) {
            summary.size = summary.size.saturating_add(operand.size);
            summary.height = summary.height.max(operand.height.saturating_add(1));
            summary.leaves |= operand.leaves;
            summary.loops |= operand.loops;
            summary.age = summary.age.max(operand.age);
            summary.has_header_phi |= operand.has_header_phi;
            summary.has_iteration |= operand.has_iteration;
            summary.has_operator |= operand.has_operator;
            summary.relates |= operand.relates;
        }
        (
            bounds::range(self, |position| self.operands[position].range).wrapped(self.bits),
            bounds::zeros(self),
            summary,
        )
    }
}

impl<'a> Term<'a> {
    /// The constant of this term's width.
    pub(crate) fn like(self, value: impl Into<Z>) -> Self {
        self.algebra.constant(value, self.bits)
    }

    /// The value of a constant, read as signed.
    #[inline]
    pub(crate) fn as_signed(self) -> Option<Z> {
        self.is_const().then_some(self.constant)
    }

    /// The value of a constant, read as unsigned.
    #[inline]
    pub(crate) fn as_unsigned(self) -> Option<Z> {
        self.as_signed().map(|value| Unsigned.read(value, self.bits))
    }

    /// The value of a constant condition.
    pub(crate) fn as_truth(self) -> Option<bool> {
        self.as_signed().map(|value| value != 0)
    }

    #[inline]
    pub(crate) fn is_const(self) -> bool {
        matches!(self.op, Op::Const)
    }

    /// Whether this is the constant `value`, modulo the width.
    #[inline]
    pub(crate) fn is(self, value: i32) -> bool {
        self.is_const()
            && if value == 0 {
                self.constant == 0
            } else {
                self.constant == Signed.read(value.into(), self.bits)
            }
    }

    /// The values that the term can have when read in the given way.
    #[inline]
    pub(crate) fn interval(self, sign: Signedness) -> Interval {
        self.range.read(sign, self.bits)
    }

    pub(crate) fn is_non_negative(self) -> bool {
        self.range.lo >= 0 && (self.bits == EXACT || self.range.hi <= Signed.max(self.bits))
    }

    /// The operands, if the term is this operation on `N` of them.
    #[inline]
    pub(crate) fn operands_of<const N: usize>(self, op: Op) -> Option<[Self; N]> {
        if self.op == op { self.operands.try_into().ok() } else { None }
    }

    /// Whether the term is small enough to stand for a value. Everything derived from such terms
    /// is a bounded number of steps away, so no walk and no recursion grows with the input.
    pub(crate) fn is_modest(self) -> bool {
        let Summary { size, height, magnitude, .. } = self.summary;
        size <= 200
            && height <= 16
            && self.operands.len() <= 24
            && (self.bits < EXACT || magnitude <= 140)
    }

    /// Whether the term is small enough to be the result of a query.
    pub(crate) fn is_manageable(self) -> bool {
        self.summary.size <= 2000 && self.summary.height <= 40
    }

    /// 0 if no leaf is defined in a block, else one more than the latest such block's position in
    /// reverse postorder.
    #[inline]
    pub(crate) fn rank(self) -> u32 {
        (self.summary.age >> 32) as u32
    }

    /// The canonical order of operands: by structure, earlier definitions first.
    #[inline]
    pub(crate) fn order(&self) -> (u64, u16, u64) {
        (self.summary.age, self.summary.height, self.hash)
    }
}

impl<'a> Deref for Term<'a> {
    type Target = Node<'a>;

    #[inline]
    fn deref(&self) -> &Node<'a> {
        self.0
    }
}

impl PartialEq for Term<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Term<'_> {}

impl Hash for Term<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
