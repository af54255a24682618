//! Says what a debug record computes in the terms of a `DebugExpression`, where that can be done.
//!
//! An expression starts from one id, and can add, subtract and take the low bits. It can neither
//! multiply nor name a second id. So it can tell a counter from another that steps by as much, up or
//! down, and at a constant distance. If `j` has taken the place of `i` in
//!
//! ```text
//! for (i = 0, j = 5; j < n; i++, j++)
//! ```
//!
//! the record says `0 + (j − 5) · 1`. Collecting terms gives `j − 5`: `Constu 5, Minus`.

use chrec_ir::{BinaryOp, CastOp, DebugExpr, Function, Int, Value};
use smallvec::{SmallVec, smallvec};

use crate::debug::Operation;

/// An operation and its operands.
pub(super) type Step = (Operation, SmallVec<[u32; 2]>);

/// What a variable holds.
pub(super) enum Description {
    Constant(Int),
    /// What the steps make of the value.
    Derived(Value, Vec<Step>),
}

pub(super) fn describe(func: &Function, expr: &DebugExpr) -> Option<Description> {
    let bits = match *expr {
        DebugExpr::Value(value) => return Some(Description::Derived(value, Vec::new())),
        DebugExpr::Const(ref int) => int.bits(),
        DebugExpr::Binary(_, bits, _) | DebugExpr::Cast(_, [_, bits], _) => bits,
        _ => return None,
    };
    // A debugger does no arithmetic on Booleans.
    if !(2..=64).contains(&bits) {
        return None;
    }
    let signed = |number| Int::signed(bits, number).to_i128();
    let Sum { constant, mut terms } = Sum::of(func, expr, bits)?;
    terms.retain(|&mut (_, factor)| signed(factor) != Some(0));
    let (value, factor) = match terms[..] {
        [] => return Some(Description::Constant(Int::signed(bits, constant))),
        [(value, factor)] => (value, signed(factor)?),
        _ => return None,
    };

    let mut steps: Vec<Step> = Vec::new();
    let mut add = |operation, operands: &[u32]| steps.push((operation, operands.into()));
    match factor {
        1 => {}
        -1 => {
            add(Operation::Constu, &[0]);
            add(Operation::Swap, &[]);
            add(Operation::Minus, &[]);
        }
        _ => return None,
    }
    let constant = signed(constant)?;
    let distance = u32::try_from(constant.unsigned_abs()).ok()?;
    if constant > 0 {
        add(Operation::PlusUconst, &[distance]);
    } else if constant < 0 {
        add(Operation::Constu, &[distance]);
        add(Operation::Minus, &[]);
    }
    if func.ty(value).bits()? > bits {
        add(Operation::BitPiece, &[0, bits]);
    }
    Some(Description::Derived(value, steps))
}

/// A constant, plus each of some distinct values times its factor.
struct Sum {
    constant: i128,
    terms: SmallVec<[(Value, i128); 2]>,
}

impl Sum {
    /// A sum that has the same low `bits` as the expression, which has at least so many.
    fn of(func: &Function, expr: &DebugExpr, bits: u32) -> Option<Self> {
        let constant = |int: &Int| Some(Self { constant: int.to_i128()?, terms: smallvec![] });
        match expr {
            DebugExpr::Const(int) => constant(int),
            &DebugExpr::Value(value) => match func.as_const(value) {
                Some(int) => constant(int),
                None => Some(Self { constant: 0, terms: smallvec![(value, 1)] }),
            },
            DebugExpr::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt, [from, _], part) => {
                Self::of(func, part, bits).filter(|_| *from >= bits)
            }
            DebugExpr::Binary(op, _, parts) => {
                let (a, b) = (Self::of(func, &parts[0], bits)?, Self::of(func, &parts[1], bits)?);
                match op {
                    BinaryOp::Add => Some(a.plus(b)),
                    BinaryOp::Sub => Some(a.plus(b.times(-1))),
                    BinaryOp::Mul if b.terms.is_empty() => Some(a.times(b.constant)),
                    BinaryOp::Mul if a.terms.is_empty() => Some(b.times(a.constant)),
                    BinaryOp::Xor if b.terms.is_empty() && b.constant == -1 => {
                        Some(b.plus(a.times(-1)))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn plus(mut self, other: Self) -> Self {
        self.constant = self.constant.wrapping_add(other.constant);
        for (value, factor) in other.terms {
            match self.terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 = term.1.wrapping_add(factor),
                None => self.terms.push((value, factor)),
            }
        }
        self
    }

    fn times(mut self, factor: i128) -> Self {
        self.constant = self.constant.wrapping_mul(factor);
        self.terms.iter_mut().for_each(|term| term.1 = term.1.wrapping_mul(factor));
        self
    }
}
