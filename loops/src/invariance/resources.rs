//! Registers and flags that instructions use without naming them.
//!
//! In `for (...) { set_register(x); a[i] = get_register(); }` the read is invariant although the loop
//! writes the register: one write always reaches it, and that write's operand is invariant.

use chrec_ir::{Function, Inst, Resource, Resources};
use rustc_hash::FxHashMap;

use crate::limits::RESOURCE_WRITES;
use crate::{Loop, LoopForest, Obstacle, program_order};

/// The instructions of a loop that use one resource, in program order.
#[derive(Clone, Debug)]
struct Lists {
    readers: Vec<Inst>,
    writers: Vec<Inst>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Users(FxHashMap<(Loop, Resource), Lists>);

impl Users {
    /// The one write in the loop whose value `reader` always sees.
    pub(super) fn reaching_write(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        reader: Inst,
        resource: Resource,
        lp: Loop,
    ) -> Result<Inst, Obstacle> {
        let (writers, dominators) =
            (&self.lists(func, forest, resource, lp).writers, forest.dominators());
        let shared = |other| Obstacle::Resource { resource, inst: reader, other };
        let earlier =
            writers.partition_point(|&w| program_order(func, dominators, w, reader).is_lt());
        let last = writers[earlier.saturating_sub(1)];
        let dominates = |a, b| dominators.inst_strictly_dominates(func, a, b);
        if !dominates(last, reader) {
            return Err(shared(last));
        }
        if func.block_of(last) == func.block_of(reader) {
            return Ok(last);
        }
        if writers.len() > RESOURCE_WRITES {
            return Err(Obstacle::WorkLimit(reader));
        }
        // A write that dominates `last` cannot come between it and the read. Nor can one that the
        // read dominates, if every cycle through the read passes `last`.
        let is_on_cycle = !forest.has_irreducible_cycle(lp)
            && forest
                .loop_of(func.block_of(reader))
                .is_some_and(|inner| forest.contains(inner, func.block_of(last)));
        let is_hidden =
            |w| w == last || dominates(w, last) || (is_on_cycle && dominates(reader, w));
        writers.iter().find(|&&w| !is_hidden(w)).map_or(Ok(last), |&w| Err(shared(w)))
    }

    /// Whether nothing in the loop writes what `inst` reads, and nothing else uses what it writes.
    /// If it `may_lead`, the readers that it dominates do not count.
    pub(super) fn unshared(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        changing: Resources,
        inst: Inst,
        lp: Loop,
        may_lead: bool,
    ) -> Result<(), Obstacle> {
        let effects = func.effects(inst);
        let (read, written) = (effects.reads_resources & changing, effects.writes_resources);
        for resource in (read | written).iter() {
            let Lists { readers, writers } = self.lists(func, forest, resource, lp);
            let other = match read.contains(resource.into()) {
                true => writers.first(),
                false => {
                    let dominators = forest.dominators();
                    let follows =
                        |&it: &Inst| may_lead && dominators.inst_strictly_dominates(func, inst, it);
                    readers.iter().filter(|it| !follows(it)).chain(writers).find(|&&it| it != inst)
                }
            };
            if let Some(&other) = other {
                return Err(Obstacle::Resource { resource, inst, other });
            }
        }
        Ok(())
    }

    fn lists(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        resource: Resource,
        lp: Loop,
    ) -> &Lists {
        self.0.entry((lp, resource)).or_insert_with(|| {
            let mut lists = Lists { readers: Vec::new(), writers: Vec::new() };
            for inst in forest.insts(func, lp) {
                let effects = func.effects(inst);
                lists
                    .readers
                    .extend(effects.reads_resources.contains(resource.into()).then_some(inst));
                lists
                    .writers
                    .extend(effects.writes_resources.contains(resource.into()).then_some(inst));
            }
            lists.writers.sort_by(|&a, &b| program_order(func, forest.dominators(), a, b));
            lists
        })
    }
}
