//! Loops that fill, copy, search, compare or add up memory, and loops that only look like them.
//!
//! ```c
//! for (i = 0; i < n; i++) p[i] = 0;                    // memset
//! for (i = n; i != 0; i--) p[i] = p[i - 1];            // memmove
//! for (i = 0; i < n; i++) p[i + 1] = p[i];             // neither: it spreads p[0]
//! ```
//!
//! Each has at most one flaw, so that a pass which forgets one condition meets a loop that shows it.

use chrec_ir::{Access, Behavior, BinaryOp, CastOp, Flags, Predicate, Type, Value};

use super::counters::{Counting, Step};
use super::expressions::width;
use super::{Lowering, Role};
use crate::Idiom;
use crate::dice::Dice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flaw {
    None,
    /// Every other element is skipped.
    Gap,
    /// One iteration does nothing.
    Condition,
    Break,
    Volatile,
    /// The loop also writes an element that may be one of its own.
    SecondStore,
    /// The loop also reads one.
    SecondLoad,
    /// What is stored depends on the counter.
    Varying,
    /// The second array is walked the other way.
    Reversed,
}

/// Where an access of the loop starts, and how far it moves when the counter does.
#[derive(Clone, Copy, Debug)]
struct Stream {
    base: Value,
    offset: i64,
    scale: i64,
    flags: Flags,
}

impl<'p> Lowering<'p> {
    /// Whether a statement that could be a kernel is an idiom instead.
    pub(super) fn is_idiom(&self, dice: &Dice<'_>) -> bool {
        let (shape, mut last) = (self.shape, dice.clone());
        last.split(size_of::<crate::shape::Statement>() - 2);
        let has_room = self.loops.len() < shape.depth && !shape.only_kernels;
        !shape.idioms.is_empty() && (shape.only_idioms || (has_room && last.percent(25)))
    }

    pub(super) fn idiom(&mut self, mut dice: Dice<'p>) {
        use Flaw::*;
        let (form, idiom) = (dice.split(10), dice.pick(&self.shape.idioms));
        let flaw = dice.weighted(&[
            (10, None),
            (1, Gap),
            (1, Condition),
            (1, Break),
            (self.shape.calls.into(), Volatile),
            (1, SecondStore),
            (1, SecondLoad),
            (1, Varying),
            (1, Reversed),
        ]);
        let ty = dice.pick(&[Type::I8, Type::I8, Type::I16, Type::I32]);
        let counting = self.idiom_counting(&mut dice.split(4));
        let streams = self.streams(ty, flaw, &mut dice.split(12));
        let constant = dice.pick(&[0, 0, -1, 0x0707_0707, 0x0107]);
        let wanted = match dice.percent(25) {
            true => self.convert(self.inputs[self.inputs.len() - 1], ty, &mut Dice::new(&[])),
            false => self.func.int(ty, constant),
        };
        let zero = self.func.int(ty, 0);
        let sum = self.declare(zero, Role::Mutable);
        self.one_loop(counting, form, Dice::new(&[]), |this| {
            this.idiom_body(idiom, flaw, streams, (wanted, sum), &mut dice);
            Option::None
        });
        self.variables[sum].role = Role::Constant;
    }

    /// Up from zero or down to it, in the width of the parameters or in that of an address.
    fn idiom_counting(&mut self, dice: &mut Dice<'_>) -> Counting {
        let is_wide = !dice.percent(30) || width(self.main_type()) > 4;
        let ty = if is_wide { Type::I64 } else { self.main_type() };
        let far = match dice.percent(25) {
            true => self.func.int(ty, 3),
            false if is_wide => {
                let small = self.index(self.inputs[0], CastOp::ZExt);
                self.convert(small, ty, &mut Dice::new(&[]))
            }
            false => self.inputs[0],
        };
        let (zero, one, is_exact) = (self.func.int(ty, 0), self.func.int(ty, 1), dice.percent(30));
        let (start, op, order, bound) = match dice.percent(40) {
            false => (zero, BinaryOp::Add, Predicate::Ult, far),
            true => (far, BinaryOp::Sub, Predicate::Ugt, zero),
        };
        let predicate = if is_exact { Predicate::Ne } else { order };
        Counting {
            start,
            step: Step::Binary(op, Flags::NONE, one),
            predicate,
            bound,
            bound_cell: None,
        }
    }

    /// Two streams: in one array a few bytes apart, or in two that may be the same.
    fn streams(&mut self, ty: Type, flaw: Flaw, dice: &mut Dice<'_>) -> [Stream; 2] {
        let size = i64::from(width(ty) / 8);
        let (base, scale) = (self.array(dice), if flaw == Flaw::Gap { 2 * size } else { size });
        let first = Stream { base, offset: 0, scale, flags: self.pointer_flags(dice) };
        let (near, other) = (dice.pick(&[size, -size, 0, 1, -1, 2 * size]), dice.percent(60));
        let mut second = match other {
            true => Stream { base: self.array(dice), ..first },
            false => Stream { offset: near, flags: first.flags - Flags::NUW, ..first },
        };
        if flaw == Flaw::Reversed {
            (second.offset, second.scale, second.flags) = (16 * size, -scale, Flags::NONE);
        }
        [first, second]
    }

    fn idiom_body(
        &mut self,
        idiom: Idiom,
        flaw: Flaw,
        [first, second]: [Stream; 2],
        (wanted, sum): (Value, usize),
        dice: &mut Dice<'_>,
    ) {
        let (ty, counter) = (self.func.ty(wanted), self.loops[self.loops.len() - 1].counter);
        let (counter, access) =
            (self.variables[counter].value, Access::of_size((width(ty) / 8).into()));
        let index = match self.func.ty(counter) {
            Type::I64 => counter,
            _ => self.build().cast(CastOp::ZExt, counter, Type::I64),
        };
        let address = |this: &mut Self, it: Stream| {
            this.build().flags(it.flags).ptr_add(it.base, it.offset, &[(index, it.scale)])
        };
        let load = |this: &mut Self, address| {
            let loaded = this.build().load(ty, address, access);
            let inst = this.func.def_inst(loaded).expect("it was just built");
            this.add_behavior(inst, Behavior::ORDERED.when(flaw == Flaw::Volatile));
            loaded
        };
        let accumulate = |this: &mut Self, loaded| {
            let old = this.variables[sum].value;
            this.variables[sum].value = this.build().add(old, loaded);
        };

        let mut skip = None;
        if matches!(flaw, Flaw::Condition | Flaw::Break) {
            let special = self.func.int(Type::I64, dice.pick(&[1, 2]));
            let is_special = self.build().compare(Predicate::Eq, index, special);
            let elsewhere = match flaw {
                Flaw::Break => self.exit_edge(0),
                _ => skip.insert(self.new_join("join")).arrive(self.block, &self.variables),
            };
            self.leave_if(is_special, true, elsewhere);
        }
        let here = address(self, first);
        let mut other = match idiom {
            Idiom::Copy | Idiom::Compare => {
                let there = address(self, second);
                load(self, there)
            }
            _ => wanted,
        };
        if flaw == Flaw::Varying {
            let addend = self.convert(index, ty, &mut Dice::new(&[]));
            other = self.build().add(other, addend);
        }
        match idiom {
            Idiom::Fill | Idiom::Copy => {
                let store = self.build().store(here, other, access);
                let is_volatile = flaw == Flaw::Volatile && idiom == Idiom::Fill;
                self.add_behavior(store, Behavior::ORDERED.when(is_volatile));
            }
            Idiom::Search | Idiom::Compare => {
                let (loaded, when) = (load(self, here), idiom == Idiom::Search);
                let is_equal = self.build().compare(Predicate::Eq, loaded, other);
                let exit = self.exit_edge(0);
                self.leave_if(is_equal, when, exit);
            }
            Idiom::Sum => {
                let loaded = load(self, here);
                accumulate(self, loaded);
            }
        }
        if matches!(flaw, Flaw::SecondStore | Flaw::SecondLoad) {
            let cell = self.build().ptr_add(first.base, 2 * first.scale, &[]);
            if flaw == Flaw::SecondStore {
                let mark = self.func.int(ty, 77);
                self.build().store(cell, mark, access);
            } else {
                let loaded = load(self, cell);
                accumulate(self, loaded);
            }
        }
        if let Some(mut join) = skip {
            self.jump_to(&mut join);
            self.enter(join);
        }
    }
}
