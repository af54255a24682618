//! What each loop does besides computing values.

use chrec_ir::{BlockFlags, Function, Inst, Opcode, Resources};
use cranelift_entity::EntityRef;

use crate::{Loop, LoopForest};

/// The effects of a loop and of those in it. Each `Inst` is one example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoopEffects {
    /// An instruction that must run even if nothing uses its results.
    pub observable: Option<Inst>,
    /// An instruction that may trap, unwind or never return.
    pub stops: Option<Inst>,
    /// An instruction by which an endless loop would still make progress: a volatile or atomic
    /// access, or a call that may have effects.
    pub progress: Option<Inst>,
    /// The resources that the loop may read.
    pub reads_resources: Resources,
    /// The resources that the loop may change.
    pub writes_resources: Resources,
    /// The language promises that the loop, and every cycle in it, is left sooner or later.
    pub promised_to_end: bool,
}

impl LoopEffects {
    fn add_inst(&mut self, func: &Function, inst: Inst) {
        let effects = func.effects(inst);
        self.reads_resources |= effects.reads_resources;
        self.writes_resources |= effects.writes_resources;
        if effects.is_observable() {
            let is_call = matches!(
                func.opcode(inst),
                Opcode::Call | Opcode::Opaque | Opcode::OpaqueTerminator
            );
            let is_progress = is_call || effects.is_ordered();
            self.observable = self.observable.or(Some(inst));
            self.stops = self.stops.or((!effects.always_continues()).then_some(inst));
            self.progress = self.progress.or(is_progress.then_some(inst));
        }
    }

    fn add_loop(&mut self, inner: Self) {
        self.observable = self.observable.or(inner.observable);
        self.stops = self.stops.or(inner.stops);
        self.progress = self.progress.or(inner.progress);
        self.reads_resources |= inner.reads_resources;
        self.writes_resources |= inner.writes_resources;
        self.promised_to_end &= inner.promised_to_end;
    }
}

/// The effects of the loops that have been asked about.
#[derive(Clone, Debug, Default)]
pub(crate) struct Summaries(Vec<Option<LoopEffects>>);

impl Summaries {
    pub(crate) fn of(&mut self, func: &Function, forest: &LoopForest, lp: Loop) -> LoopEffects {
        self.0.resize(forest.len(), None);
        if self.0[lp.index()].is_none() {
            for inner in forest.nest(lp).rev() {
                self.0[inner.index()] =
                    self.0[inner.index()].or_else(|| Some(self.summarize(func, forest, inner)));
            }
        }
        self.0[lp.index()].unwrap_or_default()
    }

    fn summarize(&self, func: &Function, forest: &LoopForest, lp: Loop) -> LoopEffects {
        let must_progress = func.dialect().must_progress
            || func.block_flags(forest.header(lp)).contains(BlockFlags::MUST_PROGRESS);
        let mut effects = LoopEffects { promised_to_end: must_progress, ..LoopEffects::default() };
        for &block in forest.own_blocks(lp) {
            func.insts(block).for_each(|inst| effects.add_inst(func, inst));
        }
        let inner = forest.children(Some(lp)).filter_map(|child| self.0[child.index()]);
        inner.for_each(|inner| effects.add_loop(inner));
        effects.promised_to_end &= effects.progress.is_none() && !forest.has_irreducible_cycle(lp);
        effects.promised_to_end |= func.dialect().will_return;
        effects
    }
}
