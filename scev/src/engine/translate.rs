//! From values to local terms.
//!
//! A value equals its term whenever the value is not poison. Header phis stay leaves, so the values
//! form no cycle, and nothing here depends on a count or a guard.

mod arithmetic;
mod lifts;
mod merges;

use std::cell::RefCell;

use chrec_ir::{Value, ValueDef};
use smallvec::SmallVec;

use crate::algebra::{Leaf, Op, Term};
use crate::engine::Engine;
use crate::interval::Interval;
use crate::number::{Signed, Signedness, Unsigned, from_int};

/// A value's bits, or the integer that they stand for.
pub(crate) type View = Option<Signedness>;

#[derive(Default)]
pub(crate) struct Translations<'a>(RefCell<Vec<[Option<Term<'a>>; 3]>>);

impl<'a> Translations<'a> {
    #[inline]
    fn get(&self, value: Value, view: View) -> Option<Term<'a>> {
        self.0.borrow().get(value.as_u32() as usize)?[Self::column(view)]
    }

    fn set(&self, value: Value, view: View, term: Term<'a>, capacity: usize) {
        let mut rows = self.0.borrow_mut();
        if rows.len() < capacity {
            rows.resize(capacity, [None; 3]);
        }
        rows[value.as_u32() as usize][Self::column(view)] = Some(term);
    }

    #[inline]
    fn column(view: View) -> usize {
        match view {
            None => 0,
            Some(Unsigned) => 1,
            Some(Signed) => 2,
        }
    }
}

impl<'a> Engine<'a, '_> {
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

    #[inline]
    pub(crate) fn view(&self, value: Value, view: View) -> Term<'a> {
        self.translations.get(value, view).unwrap_or_else(|| self.translate(value, view))
    }

    fn translate(&self, value: Value, view: View) -> Term<'a> {
        let mut translator = Translator { engine: *self, pending: SmallVec::new() };
        translator.pending.push((value, view));
        loop {
            let &(value, view) = translator.pending.last().expect("the root is pending");
            let Some(term) =
                self.translations.get(value, view).or_else(|| translator.attempt(value, view))
            else {
                continue;
            };
            self.translations.set(value, view, term, self.func.value_capacity());
            translator.pending.pop();
            if translator.pending.is_empty() {
                return term;
            }
        }
    }
}

/// Translates with a stack of its own. A method returns `None` when it has pushed an operand that
/// it needs, and is run again once that is done.
struct Translator<'a, 'e> {
    engine: Engine<'a, 'e>,
    pending: SmallVec<[(Value, View); 16]>,
}

impl<'a> Translator<'a, '_> {
    #[inline]
    fn need(&mut self, value: Value, view: View) -> Option<Term<'a>> {
        let known = self.engine.translations.get(value, view);
        if known.is_none() {
            self.pending.push((value, view));
        }
        known
    }

    /// Asks for both before it gives up.
    #[inline]
    fn need_both(&mut self, a: Value, b: Value, view: View) -> Option<(Term<'a>, Term<'a>)> {
        let (a, b) = (self.need(a, view), self.need(b, view));
        a.zip(b)
    }

    fn attempt(&mut self, value: Value, view: View) -> Option<Term<'a>> {
        let Some(sign) = view else {
            let term = self.plain(value)?;
            return Some(if term.is_modest() { term } else { self.engine.opaque(value) });
        };
        let plain = self.need(value, None)?;
        let lifted = match self.engine.func.def_inst(value) {
            Some(inst) if !plain.is_const() && plain.op != Op::Value(value) => {
                self.lift(inst, plain, sign)?
            }
            _ => plain.lift(sign),
        };
        Some(if lifted.is_modest() { lifted } else { plain.lift(sign) })
    }

    fn plain(&mut self, value: Value) -> Option<Term<'a>> {
        let Engine { func, loops, cache } = self.engine;
        let bits = self.engine.width(value).expect("the value is tracked");
        Some(match func.def(value) {
            ValueDef::Const(int) => {
                cache.algebra.constant(from_int(int).expect("the width is tracked"), bits)
            }
            ValueDef::Symbol(symbol, offset) if !func.symbol(symbol).may_be_undefined => {
                let align = func.symbol(symbol).object.as_ref().map_or(0, |object| object.align);
                let describe = || Leaf {
                    range: Interval::ANY,
                    zeros: align.max(1).trailing_zeros(),
                    id: symbol.as_u32(),
                    ..self.engine.place_of(value)
                };
                cache.algebra.leaf(Op::Symbol(symbol, func.ty(value)), bits, describe).plus(offset)
            }
            // Code that is never reached may use its own result.
            ValueDef::Result(inst, position)
                if loops.dominators().is_reachable(func.block_of(inst)) =>
            {
                self.result(value, inst, position, bits)?
            }
            _ => self.engine.opaque(value),
        })
    }
}
