//! Bounds for loops that walk through an object of a known size.
//!
//! ```text
//! char name[16];    for (i = 0; name[i] != 0; i++)
//! ```
//!
//! No test speaks of `i`. But each iteration that takes the back edge has read another byte of
//! `name`, and a read outside it is undefined behaviour. So there are at most 16 of them. Only the
//! size of a whole variable counts, never that of a field. And this is the last resort: where the
//! program has a test that bounds the loop, that test is believed, and stays.

use chrec_ir::{Behavior, Inst, Opcode, Value, ValueDef};
use chrec_loops::Loop;

use super::{Bound, Counts};
use crate::algebra::Term;
use crate::limits;
use crate::number::{Signed, Z, pow2};

impl<'a> Counts<'a, '_> {
    pub(super) fn bound_by_objects(&self, lp: Loop) -> Option<Bound<'a>> {
        let (func, loops) = (self.func, self.loops);
        if !func.dialect().pointer_arithmetic {
            return None;
        }
        let blocks = loops.own_blocks(lp).iter().take(limits::WALKING_INSTS);
        let sure = blocks.filter(|&&block| loops.dominates_latches(lp, block));
        let insts = sure.flat_map(|&block| func.insts(block)).take(limits::WALKING_INSTS);
        let most = insts.filter_map(|inst| self.steps_inside(inst, lp)).min()?;
        Bound::constant(most, self.algebra.constant(0, 64))
    }

    /// How often an access can run, once in each iteration, before it leaves its object.
    fn steps_inside(&self, access: Inst, lp: Loop) -> Option<Z> {
        let func = self.func;
        let (Opcode::Load | Opcode::Store, &[address, ..]) =
            (func.opcode(access), func.operands(access))
        else {
            return None;
        };
        // A volatile access may be to a device, and one that traps is well defined.
        if func.effects(access).behavior != Behavior::MAY_BE_UNDEFINED {
            return None;
        }
        let (base, size) = self.object_of(address, lp)?;
        let room = Z::from(size) - Z::from(func.access(access).size.filter(|&size| size > 0)?);
        let walk = self.recurrences.affine(self.term(address), lp)?;
        let constant = |term: Term<'a>| term.is_const().then(|| term.lift(Signed).constant);
        let step = constant(walk.step).filter(|&step| step != 0)?;
        // Two addresses within so small an object differ by the step itself, and not by a wrap.
        if room >= pow2(walk.step.bits - 1) {
            return None;
        }
        let ahead = match constant(walk.start - base).filter(|&first| first >= 0 && first <= room) {
            Some(first) if step > 0 => room - first,
            Some(first) => first,
            None => room,
        };
        Some(ahead.floor_div(step.abs()) + 1)
    }

    /// The address and size of the variable that a pointer is derived from in every iteration.
    fn object_of(&self, mut pointer: Value, lp: Loop) -> Option<(Term<'a>, u64)> {
        let func = self.func;
        let base = |&pointer: &Value| match func.operation(pointer)? {
            (Opcode::PtrAdd, operands) => Some(operands[0]),
            _ => None,
        };
        let root =
            |from| std::iter::successors(Some(from), base).take(limits::STEPS_TO_OBJECT).last();
        if !func.ty(pointer).is_ptr() || self.width(pointer).is_none() {
            return None;
        }
        pointer = root(pointer)?;
        if self.loops.loop_of_phi(func, pointer) == Some(lp) {
            let steps_itself = |&edge| root(func.incoming(pointer, edge)) == Some(pointer);
            let is_walker = self.loops.back_edges(lp).iter().all(steps_itself);
            pointer = root(self.start_value(pointer).filter(|_| is_walker)?)?;
        }
        match func.def(pointer) {
            ValueDef::Symbol(symbol, offset) => {
                let object =
                    func.symbol(symbol).object.as_ref().filter(|object| object.is_sized)?;
                Some((self.term(pointer).plus(-Z::from(offset)), object.size))
            }
            ValueDef::Result(slot, _)
                if func.opcode(slot) == Opcode::StackSlot
                    && !self.loops.defines(func, lp, pointer) =>
            {
                Some((self.term(pointer), func.access(slot).size?))
            }
            _ => None,
        }
    }
}
