//! The first layer: from values to *local* terms.
//!
//! ```text
//! loop:
//!   %i = phi i32 [ 0, %entry ], [ %next, %loop ]      i
//!   %twice = shl i32 %i, 1                            2·i
//!   %next = add nsw i32 %i, 1                         1 + i
//! ```
//!
//! A value equals its term whenever the value is not poison. What the algebra cannot express, such
//! as a load, is a leaf. So is each phi of a loop's header: that cuts every cycle of the program, so
//! a term speaks of one iteration only, and nothing here depends on a count or a guard.
//!
//! `Translator::term` is the way in. This file remembers terms and walks down operands; the rule for
//! an `add` or a `shl` is in `translation/arithmetic.rs`. A value is *tracked* if its type has terms.

mod arithmetic;
mod conditions;
mod leaves;
mod lifts;
mod merges;
mod phis;
mod poison;

use std::cell::RefCell;

use chrec_ir::{Function, Value, ValueDef};
use chrec_loops::{InvarianceCache, LoopForest};

pub(crate) use conditions::{Condition, Junction, Operand, Shape, Test};
pub(crate) use leaves::Phis;

use crate::algebra::{Algebra, Leaf, Op, Term};
use crate::limits;
use crate::number::{Signed, Signedness, Unsigned, from_int};

/// The function, seen as terms. Every later layer dereferences to this one.
#[derive(Clone, Copy)]
pub(crate) struct Translator<'a, 'e> {
    pub(crate) func: &'e Function,
    pub(crate) loops: &'e LoopForest,
    pub(crate) algebra: &'a Algebra<'a>,
    pub(crate) memo: &'e Memo<'a>,
}

/// Lets a layer use the translator that it holds as if the methods were its own.
macro_rules! above_translator {
    ($layer:ident, $below:ident) => {
        impl<'a, 'e> std::ops::Deref for $layer<'a, 'e> {
            type Target = crate::translation::Translator<'a, 'e>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &self.$below
            }
        }
    };
}
pub(crate) use above_translator;

/// `None` for a value's bits; or the reading for its *lift*, the integer that they stand for.
pub(crate) type View = Option<Signedness>;

#[derive(Default)]
pub(crate) struct Memo<'a> {
    known: RefCell<Known<'a>>,
    pub(crate) invariance: RefCell<InvarianceCache>,
}

/// Few of a function's values are ever translated, so only those get a row.
#[derive(Default)]
struct Known<'a> {
    /// For each value, one more than the position of its row.
    positions: Vec<u32>,
    /// A term for each view, in the order of `column`.
    rows: Vec<[Option<Term<'a>>; 3]>,
}

impl<'a> Translator<'a, '_> {
    /// The local term of a tracked value; for a pointer, of its address.
    #[inline]
    pub(crate) fn term(&self, value: Value) -> Term<'a> {
        self.view(value, None)
    }

    /// The integer that a tracked value stands for. Unlike the lift of its term, this draws on the
    /// flags of the instructions that compute it, which is sound because they make *this* value
    /// poison if they fail.
    #[inline]
    pub(crate) fn lifted(&self, value: Value, sign: Signedness) -> Term<'a> {
        self.view(value, Some(sign))
    }

    pub(crate) fn view(&self, value: Value, view: View) -> Term<'a> {
        self.known(value, view).unwrap_or_else(|| self.translate(value, view))
    }

    #[inline(never)]
    fn translate(&self, value: Value, view: View) -> Term<'a> {
        let mut descent = Descent { terms: self, depth: 0, postponed: Vec::new() };
        loop {
            descent.depth = 0;
            let waiting = descent.postponed.len();
            let &(next, next_view) = descent.postponed.last().unwrap_or(&(value, view));
            match descent.need(next, next_view) {
                Some(term) if waiting == 0 => return term,
                Some(_) => descent.postponed.truncate(waiting - 1),
                None => {}
            }
        }
    }

    #[inline]
    fn known(&self, value: Value, view: View) -> Option<Term<'a>> {
        let known = self.memo.known.borrow();
        let position = *known.positions.get(value.as_u32() as usize)?;
        known.rows.get((position as usize).wrapping_sub(1))?[column(view)]
    }

    fn remember(&self, value: Value, view: View, term: Term<'a>) {
        let Known { positions, rows } = &mut *self.memo.known.borrow_mut();
        let index = value.as_u32() as usize;
        if positions.len() <= index {
            positions.resize(self.func.value_capacity(), 0);
            rows.reserve(32);
        }
        if positions[index] == 0 {
            rows.push([None; 3]);
            positions[index] = rows.len() as u32;
        }
        rows[positions[index] as usize - 1][column(view)] = Some(term);
    }
}

#[inline]
fn column(view: View) -> usize {
    match view {
        Some(Unsigned) => 0,
        Some(Signed) => 1,
        None => 2,
    }
}

/// A walk down the operands of a value. A chain of them may be longer than the stack is deep, so a
/// method returns `None` once an operand has been postponed, and is run again when that is done.
struct Descent<'a, 'e> {
    terms: &'e Translator<'a, 'e>,
    depth: u32,
    postponed: Vec<(Value, View)>,
}

impl<'a> Descent<'a, '_> {
    fn need(&mut self, value: Value, view: View) -> Option<Term<'a>> {
        if let Some(known) = self.terms.known(value, view) {
            return Some(known);
        }
        if self.depth >= limits::RECURSION {
            self.postponed.push((value, view));
            return None;
        }
        // A failure leaves the depth at its limit, so that nothing else is begun in vain.
        self.depth += 1;
        let term = match view {
            None => self.plain(value)?,
            Some(sign) => self.lifted(value, sign)?,
        };
        self.depth -= 1;
        self.terms.remember(value, view, term);
        Some(term)
    }

    #[inline]
    fn need_both(&mut self, a: Value, b: Value, view: View) -> Option<(Term<'a>, Term<'a>)> {
        Some((self.need(a, view)?, self.need(b, view)?))
    }

    fn lifted(&mut self, value: Value, sign: Signedness) -> Option<Term<'a>> {
        let plain = self.need(value, None)?;
        let is_computed =
            !plain.is_const() && !matches!(plain.op, Op::Value(leaf) if leaf == value);
        let Some(inst) = self.terms.func.def_inst(value).filter(|_| is_computed) else {
            return Some(plain.lift(sign));
        };
        let lifted = self.lift(inst, plain, sign)?;
        Some(if lifted.is_modest() { lifted } else { plain.lift(sign) })
    }

    /// The term for a value's bits.
    fn plain(&mut self, value: Value) -> Option<Term<'a>> {
        let terms @ &Translator { func, loops, algebra, .. } = self.terms;
        let bits = terms.width(value).expect("the value is tracked");
        Some(match func.def(value) {
            ValueDef::Const(int) => {
                algebra.constant(from_int(int).expect("the width is tracked"), bits)
            }
            ValueDef::Symbol(symbol, offset) if !func.symbol(symbol).may_be_undefined => {
                let align = func.symbol(symbol).object.as_ref().map_or(0, |object| object.align);
                let describe = || Leaf {
                    zeros: align.max(1).trailing_zeros(),
                    id: symbol.as_u32(),
                    ..terms.place_of(value)
                };
                algebra.leaf(Op::Symbol(symbol, func.ty(value)), bits, describe).plus(offset)
            }
            // Code that is never reached may use its own result.
            ValueDef::Result(inst, position)
                if loops.dominators().is_reachable(func.block_of(inst)) =>
            {
                let term = self.result(value, inst, position, bits)?;
                if term.is_modest() { term } else { terms.opaque(value) }
            }
            _ => terms.opaque(value),
        })
    }
}
