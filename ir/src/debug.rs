//! What a debugger is told about the variables of the source program.
//!
//! A record stands before an instruction, and says what a variable holds from there on. It is no
//! instruction and no use, so no pass can see it, and the code comes out the same without it. When
//! `%i` goes from
//!
//! ```text
//! %i = phi [0, %entry], [%i.next, %loop]       %i.next = %i + 1
//! %p = phi [%a, %entry], [%p.next, %loop]      %p.next = %p + 4
//! ```
//!
//! the records that name it get the expression `(%p - %a) >> 2` in its place.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{BinaryOp, CastOp, Inst, Int, Origin, Predicate, Value};

/// For each value, the instructions before which a [`DebugRecord`] names it.
#[doc(hidden)]
pub type DebugPoints = FxHashMap<Value, Vec<Inst>>;

/// A statement about a variable of the source program, which holds from where it stands.
///
/// Edits of a [`Function`](crate::Function) keep its records true. One that cannot be kept says
/// that the variable is unknown, so that a debugger never shows an old value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "DbgRecord", alias = "dbg_value", alias = "DebugValue")]
pub struct DebugRecord {
    /// The host's id for the rest of the statement: the variable, its scope, its line.
    pub origin: Origin,
    /// What the operands are to the variable.
    pub kind: DebugKind,
    /// The values that the host's record names.
    pub operands: SmallVec<[DebugExpr; 1]>,
}

impl DebugRecord {
    /// A record about these values.
    pub fn new(origin: Origin, kind: DebugKind, values: impl IntoIterator<Item = Value>) -> Self {
        Self { origin, kind, operands: values.into_iter().map(DebugExpr::Value).collect() }
    }

    /// The values in its operands, with repeats.
    pub fn values(&self) -> SmallVec<[Value; 4]> {
        let mut values = SmallVec::new();
        self.operands.iter().for_each(|operand| operand.visit(&mut |value| values.push(value)));
        values
    }
}

/// What a [`DebugRecord`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugKind {
    /// The variable has this value, until its next record.
    Value,
    /// The variable lives at this address. If that is a stack slot and is promoted, each store
    /// and phi gets a [`Value`](Self::Value) record of the same origin, and this one goes. Such
    /// records also stand where a loop keeps the variable in a register, and this one after it.
    Home,
    /// The variable's value is unknown, until its next record.
    End,
    /// It marks a place, such as a label, and names no variable.
    Marker,
}

/// How a debugger computes a value that the function may no longer compute itself.
///
/// Arithmetic is modulo 2^`bits`, and a pointer counts as its address.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugExpr {
    /// There is no way.
    Unknown,
    /// A value of the function.
    Value(Value),
    /// An integer.
    Const(Int),
    /// Arithmetic on two operands of this width.
    Binary(BinaryOp, u32, Box<[DebugExpr; 2]>),
    /// A comparison of two operands of this width.
    Compare(Predicate, u32, Box<[DebugExpr; 2]>),
    /// A conversion from the first width to the second.
    Cast(CastOp, [u32; 2], Box<DebugExpr>),
}

impl DebugExpr {
    /// `a op b`, without the steps that change nothing.
    pub fn binary(op: BinaryOp, bits: u32, a: Self, b: Self) -> Self {
        use BinaryOp::{Add, LShr, Mul, Sub};
        let is = |expr: &Self, n| matches!(expr, Self::Const(int) if int.to_u128() == Some(n));
        match op {
            _ if a == Self::Unknown || b == Self::Unknown => Self::Unknown,
            Add | Sub | LShr if is(&b, 0) => a,
            Add if is(&a, 0) => b,
            Mul if is(&b, 1) => a,
            _ => Self::Binary(op, bits, Box::new([a, b])),
        }
    }

    /// The value, of `from` bits, truncated to `to` bits or extended by `extension`.
    pub fn resized(self, extension: CastOp, from: u32, to: u32) -> Self {
        if from == to || self == Self::Unknown {
            return self;
        }
        Self::Cast(if to < from { CastOp::Trunc } else { extension }, [from, to], Box::new(self))
    }

    fn parts(&self) -> &[Self] {
        match self {
            Self::Binary(_, _, parts) | Self::Compare(_, _, parts) => &parts[..],
            Self::Cast(_, _, part) => std::slice::from_ref(part),
            Self::Unknown | Self::Value(_) | Self::Const(_) => &[],
        }
    }

    pub(crate) fn size(&self) -> usize {
        1 + self.parts().iter().map(Self::size).sum::<usize>()
    }

    fn visit(&self, see: &mut impl FnMut(Value)) {
        match *self {
            Self::Value(value) => see(value),
            _ => self.parts().iter().for_each(|part| part.visit(see)),
        }
    }

    /// The expression with each value replaced. It is unknown if any part is.
    pub(crate) fn substituted(&self, replace: &mut impl FnMut(Value) -> Self) -> Self {
        let mut both = |[a, b]: &[Self; 2]| Box::new([a, b].map(|it| it.substituted(replace)));
        let result = match self {
            Self::Value(value) => return replace(*value),
            Self::Unknown | Self::Const(_) => return self.clone(),
            Self::Binary(op, bits, parts) => Self::Binary(*op, *bits, both(parts)),
            Self::Compare(predicate, bits, parts) => Self::Compare(*predicate, *bits, both(parts)),
            Self::Cast(op, bits, part) => Self::Cast(*op, *bits, part.substituted(replace).into()),
        };
        if result.parts().contains(&Self::Unknown) { Self::Unknown } else { result }
    }
}
