//! Writes the decorations that are still true, as [`Fate`] has it.

use chrec_ir::{Function, Inst, Opcode, Use, Value};
use rspirv::spirv::{Decoration, Op};
use rustc_hash::FxHashSet;

use super::body::Emitter;
use super::tidy::all_insts;
use crate::annotations::{Fate, decoration_fate};
use crate::binary::{Instruction, push};
use crate::edits::is_new_phi;
use crate::import::Record;
use crate::{Id, Source, WriteError};

impl Emitter<'_> {
    /// Gives an instruction those decorations of its original that are still true.
    pub(super) fn decorate(&mut self, inst: Inst) -> Result<(), WriteError> {
        let (func, module) = (self.func, self.module);
        let Some(result) = func.results(inst).next() else { return Ok(()) };
        let Some(record) = self.source.record(func, inst) else {
            if self.relaxed_phis.contains(&inst) {
                self.add_decoration(self.values[result].id, Decoration::RelaxedPrecision);
            }
            return Ok(());
        };
        let id = self.source.original(record).word(2);
        if module.has_restricted_uses(id) && !func.users(result).all(|user| self.used(user, id)) {
            return Err(WriteError::inexpressible(format!("a new use of %{id}, which is rounded")));
        }
        let is_at_home = func.block_of(inst) == record.home && !func.is_speculated(inst);
        for decoration in module.decorations(id) {
            let holds = match decoration_fate(decoration) {
                Fate::Promise => is_at_home,
                Fate::NoWrap(flag) if record.is_modelled => {
                    is_at_home
                        && func.flags(inst).contains(flag)
                        && self.computes_as_before(inst, record)
                }
                Fate::NoWrap(_) => !func.is_speculated(inst),
                Fate::Relaxed if func.opcode(inst) == Opcode::Load => !func.is_speculated(inst),
                Fate::Relaxed => !record.is_modelled,
                _ => true,
            };
            if holds {
                self.copy_decoration(decoration, self.values[result].id);
            }
        }
        Ok(())
    }

    pub(super) fn copy_decoration(&mut self, decoration: Instruction, target: Id) {
        self.body.decorations.extend([decoration.word(0), target]);
        self.body.decorations.extend_from_slice(decoration.rest(2));
    }

    fn add_decoration(&mut self, target: Id, decoration: Decoration) {
        push(&mut self.body.decorations, Op::Decorate, &[target, decoration as u32]);
    }

    /// The id to write for a value that stands where `old` did. Drivers look for `NonUniform` on
    /// the operand itself, so a copy gets it.
    pub(super) fn keep_non_uniform(&mut self, old: Id, value: Value, id: Id, ty: Id) -> Id {
        if id == old
            || !self.func.ty(value).is_int()
            || self.func.as_const(value).is_some()
            || !self.module.has_fate(old, Fate::FollowsUse)
        {
            return id;
        }
        let copy = self.compute(Op::CopyObject, ty, &[id]);
        self.add_decoration(copy, Decoration::NonUniform);
        copy
    }

    /// Whether the instruction's original had the id as an operand.
    fn used(&self, inst: Inst, id: Id) -> bool {
        let record = self.source.record(self.func, inst);
        record.is_some_and(|record| self.source.operand_ids(record).any(|old| old == id))
    }

    /// Whether each operand is the original's, or has taken the place of it.
    pub(super) fn computes_as_before(&self, inst: Inst, record: &Record) -> bool {
        // A negation has its one operand last.
        let skipped = usize::from(self.source.original(record).is(Op::SNegate));
        let mut pairs = self.source.operand_ids(record).zip(&self.func.operands(inst)[skipped..]);
        pairs.all(|(id, &operand)| self.source.value(self.func, id) == Some(operand))
    }
}

/// The new phis of floats, vectors and the like that need no more than relaxed precision: wherever
/// their values end up, the input had a relaxed one, such as a load of a `mediump` variable.
pub(super) fn relaxed_phis(func: &Function, source: &Source) -> FxHashSet<Inst> {
    let was_relaxed = |Use { inst, index }| {
        let record = source.record(func, inst).filter(|_| !func.is_speculated(inst));
        let old = record.and_then(|record| source.operand_ids(record).nth(index));
        old.is_some_and(|old| source.module.has_fate(old, Fate::Relaxed))
    };
    let mut phis = all_insts(func);
    phis.retain(|&inst| is_new_phi(func, inst) && !func.ty(func.result(inst)).is_int());
    let [relaxed, precise] = [true, false].map(|wanted| {
        let is_wanted = |it: Use| !is_new_phi(func, it.inst) && was_relaxed(it) == wanted;
        let mut pending = phis.clone();
        pending.retain(|&phi| func.uses(func.result(phi)).any(is_wanted));
        let mut feeding = FxHashSet::default();
        while let Some(phi) = pending.pop() {
            if feeding.insert(phi) {
                let sources = func.operands(phi).iter().filter_map(|&value| func.def_inst(value));
                pending.extend(sources.filter(|&source| is_new_phi(func, source)));
            }
        }
        feeding
    });
    &relaxed - &precise
}
