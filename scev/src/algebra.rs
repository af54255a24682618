//! Immutable, interned terms, folded as they are built.
//!
//! ```text
//! %a = add i32 %x, 3        3 + x
//! %b = shl i32 %a, 1        6 + 2·x
//! %c = sub i32 %b, %x       6 + x
//! ```
//!
//! A sum is kept as a constant plus multiples of *atoms*, which are all the other terms: leaves,
//! products, divisions, minima and so on. Each term has one canonical form and is stored once, so to
//! compare two terms is to compare two addresses.
//!
//! Nothing here looks at a function, so a fold holds wherever the term's leaves are not poison.
//! Terms compute modulo 2^n, and carry no no-wrap flags. That something does not wrap is said with
//! an *exact* term, of width [`EXACT`]: a polynomial over the integers whose variables are extensions
//! of ordinary terms. `add nsw %x, 3` has the term `3 + x`, and the exact term `3 + sext(x)`.

mod bitwise;
mod bounds;
mod casts;
mod choices;
mod division;
mod fold;
mod implications;
mod linear;
mod op;
mod polynomial;
mod products;
mod store;
mod walk;

use std::cell::Cell;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use smallvec::SmallVec;

pub(crate) use implications::allowed_values;
pub(crate) use linear::Linear;
pub(crate) use op::{Extremum, Op};
pub(crate) use polynomial::{Affine, COUNTER_BITS};
pub(crate) use store::{Algebra, Leaf};

use crate::interval::Interval;
use crate::limits;
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z};

pub(crate) type Terms<'a> = SmallVec<[Term<'a>; 4]>;

/// An expression. Equal terms are the same node.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a>(&'a Node<'a>);

pub(crate) struct Node<'a> {
    pub(crate) algebra: &'a Algebra<'a>,
    pub(crate) op: Op,
    pub(crate) bits: u32,
    /// How many low bits are known to be zero.
    pub(crate) zeros: u32,
    pub(crate) operands: &'a [Term<'a>],
    /// In a sum, each operand with its coefficient.
    addends: &'a [(Term<'a>, Z)],
    /// The value of a constant, or the constant part of a sum; signed.
    pub(crate) constant: Z,
    /// The values that the term's structure allows.
    pub(crate) range: Interval,
    pub(crate) summary: Summary,
    /// Depends on the structure alone, never on the order in which terms were made.
    hash: u64,
    /// The unsigned and the signed lift, once they are known.
    lifts: [Cell<Option<Term<'a>>>; 2],
    /// The [congruent readings](Term::congruent_readings) of a lift, once they are known.
    readings: Cell<Option<&'a &'a [Term<'a>]>>,
    /// Twice the number of the loop that the term was last seen from, plus 1 if it is invariant there.
    pub(crate) invariance: Cell<u32>,
    /// The term's position among those handed out to the user.
    pub(crate) public_id: Cell<u32>,
}

/// In a node's cell of 32 bits: not known yet.
pub(crate) const UNSET: u32 = u32::MAX;

/// What can be said of a term without walking it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    /// A bit for each leaf, by its id modulo 64.
    pub(crate) leaves: u64,
    /// Orders terms by where their latest leaf is defined.
    pub(crate) age: u64,
    /// A bit for the innermost loop of each leaf, by its id modulo 32.
    pub(crate) loops: u32,
    /// The number of nodes when written out as a tree.
    pub(crate) size: u32,
    pub(crate) height: u16,
    /// In an exact term, the number of bits in the largest coefficient.
    pub(crate) magnitude: u16,
    /// Some leaf is a phi in a loop's header.
    pub(crate) has_header_phi: bool,
    /// Some leaf is an iteration number.
    pub(crate) has_iteration: bool,
    /// Some node is more than a leaf, a sum or a product, so that facts may simplify it.
    pub(crate) has_operator: bool,
    /// Some sum has several atoms, so that how they relate may matter beside their ranges.
    pub(crate) relates: bool,
}

impl<'a> Term<'a> {
    /// The constant of this term's width.
    #[inline]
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
            && (self.constant == value
                || (value != 0 && self.constant == Signed.read(value.into(), self.bits)))
    }

    /// The values that the term can have when read in the given way.
    #[inline]
    pub(crate) fn interval(self, sign: Signedness) -> Interval {
        self.range.read(sign, self.bits)
    }

    #[inline]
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
    #[inline]
    pub(crate) fn is_modest(self) -> bool {
        self.fits(limits::VALUE_TERM)
            && self.operands.len() <= limits::ADDENDS
            && u32::from(self.summary.magnitude) <= limits::VALUE_MAGNITUDE
    }

    /// Whether the term is small enough to be the result of a query.
    #[inline]
    pub(crate) fn is_manageable(self) -> bool {
        self.fits(limits::RESULT_TERM)
    }

    #[inline]
    pub(crate) fn fits(self, limit: limits::TermSize) -> bool {
        self.summary.size <= limit.nodes && self.summary.height <= limit.height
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

/// The term as a nested list, for whoever debugs the analysis.
impl fmt::Debug for Term<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.op {
            Op::Const => self.constant.fmt(f),
            Op::Value(value) => write!(f, "{value}"),
            Op::Extend(sign) => {
                write!(f, "{}{:?}", if sign == Signed { 's' } else { 'z' }, self.operands[0])
            }
            Op::Sum => write!(f, "({:?} + {:?})", self.constant, self.addends),
            op => write!(f, "{op:?}{:?}", self.operands),
        }
    }
}
