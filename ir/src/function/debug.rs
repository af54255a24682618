//! Keeps [`DebugRecord`]s in their places, and true, through every edit.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Function;
use super::salvage::Salvage;
use crate::limits::DEBUG_OPERAND_NODES;
use crate::{Block, DebugExpr, DebugKind, DebugPoints, DebugRecord, Dominators, Inst, Value};

/// Where records stand: before an instruction, or at the end of a block without a terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Place {
    Before(Inst),
    End(Block),
}

#[derive(Clone, Debug, Default)]
pub(super) struct DebugInfo {
    records: Vec<DebugRecord>,
    /// Positions in `records`, in the order in which they take effect.
    places: FxHashMap<Place, VecDeque<usize>>,
    /// The records that may name each value.
    mentions: FxHashMap<Value, Vec<usize>>,
    dominators: Option<Arc<Dominators>>,
}

impl DebugInfo {
    fn add(&mut self, record: DebugRecord) -> usize {
        self.records.push(record);
        self.index(self.records.len() - 1);
        self.records.len() - 1
    }

    fn index(&mut self, id: usize) {
        for value in self.records[id].values() {
            let ids = self.mentions.entry(value).or_default();
            if ids.last() != Some(&id) {
                ids.push(id);
            }
        }
    }

    fn substitute(&mut self, id: usize, mut replace: impl FnMut(Value) -> DebugExpr) {
        let old = self.records[id].values();
        for operand in &mut self.records[id].operands {
            let new = operand.substituted(&mut replace);
            *operand = if new.size() <= DEBUG_OPERAND_NODES { new } else { DebugExpr::Unknown };
        }
        for value in self.records[id].values().into_iter().filter(|value| !old.contains(value)) {
            self.mentions.entry(value).or_default().push(id);
        }
    }

    /// Puts the records of one place ahead of those of another. The shorter list is the one copied.
    fn shift(&mut self, from: Place, to: Place) {
        let Some(mut first) = self.places.remove(&from) else { return };
        let second = self.places.entry(to).or_default();
        if first.len() > second.len() {
            first.append(second);
            *second = first;
        } else {
            first.into_iter().rev().for_each(|id| second.push_front(id));
        }
    }
}

impl Function {
    /// False if the function never had a [`DebugRecord`].
    #[inline]
    pub fn has_debug_records(&self) -> bool {
        self.debug.is_some()
    }

    /// Puts a record just before `point`, which is no phi, and after those that stand there.
    ///
    /// It stays at that place in the block if `point` moves or goes.
    pub fn add_debug_record(&mut self, point: Inst, record: DebugRecord) {
        let debug = self.debug.get_or_insert_default();
        let id = debug.add(record);
        debug.places.entry(Place::Before(point)).or_default().push_back(id);
    }

    /// Puts a record at the start of a block, ahead of all others, if the block has room.
    pub fn prepend_debug_record(&mut self, block: Block, record: DebugRecord) {
        let place = match self.first_insertion_point(block) {
            Some(point) => Place::Before(point),
            None if self.last_inst(block).is_some_and(|it| self.opcode(it).is_terminator()) => {
                return;
            }
            None => Place::End(block),
        };
        let debug = self.debug.get_or_insert_default();
        let id = debug.add(record);
        debug.places.entry(place).or_default().push_front(id);
    }

    /// Says again, at the start of `to`, what these blocks say of the values of variables. Control
    /// must have just run through them, or through their copies, in this order.
    pub fn repeat_debug_records(&mut self, from: &[Block], to: Block) {
        let blocks = from.iter().take_while(|_| self.has_debug_records());
        let insts = blocks.flat_map(|&block| self.insts(block));
        let records: Vec<_> = insts.flat_map(|inst| self.debug_records(inst)).cloned().collect();
        let mut back_home = FxHashSet::default();
        for record in records.into_iter().rev() {
            if record.kind == DebugKind::Home {
                back_home.insert(record.origin);
            } else if record.kind != DebugKind::Marker && !back_home.contains(&record.origin) {
                self.prepend_debug_record(to, record);
            }
        }
    }

    /// The records that stand just before an instruction, in order. Their operands may name values
    /// that have moved since, so a host writes what [`debug_operand`](Self::debug_operand) gives.
    pub fn debug_records(&self, point: Inst) -> impl Iterator<Item = &DebugRecord> {
        self.debug.iter().flat_map(move |debug| {
            let ids = debug.places.get(&Place::Before(point)).into_iter().flatten();
            ids.map(|&id| &debug.records[id])
        })
    }

    /// Finds where each value is named, in one walk over the function.
    #[doc(hidden)]
    pub fn debug_points(&self) -> DebugPoints {
        let mut points = DebugPoints::default();
        let blocks = self.blocks().take_while(|_| self.has_debug_records());
        for inst in blocks.flat_map(|block| self.insts(block)) {
            for value in self.debug_records(inst).flat_map(DebugRecord::values) {
                points.entry(value).or_default().push(inst);
            }
        }
        points
    }

    /// The operand of a record before `point`, in terms of values that are available there.
    pub fn debug_operand(
        &self,
        operand: &DebugExpr,
        point: Inst,
        dominators: &Dominators,
    ) -> DebugExpr {
        let is_reachable = dominators.is_reachable(self.block_of(point));
        let is_gone = |value| {
            !self.has_value(value) || (is_reachable && !dominators.is_available(self, value, point))
        };
        operand.substituted(&mut |value| Salvage::new(self, &is_gone, None).describe(value))
    }

    /// Lets each record name only values that are available where it stands.
    ///
    /// Call it after moving instructions down. Until then, the records above them rest on their
    /// operands, which may be replaced by values that are equal only in the new place.
    pub fn settle_debug_records(&mut self, dominators: &Dominators) {
        let mut points: Vec<Inst> = self.debug_points().into_values().flatten().collect();
        points.sort_unstable();
        points.dedup();
        for point in points {
            self.rewrite_debug_records(point, |func, it| {
                func.debug_operand(&DebugExpr::Value(it), point, dominators)
            });
        }
    }

    /// For each variable that lives at this address, a record which says so.
    pub fn debug_homes(&self, address: Value) -> Vec<DebugRecord> {
        let Some(debug) = &self.debug else { return Vec::new() };
        let records =
            debug.mentions.get(&address).into_iter().flatten().map(|&id| &debug.records[id]);
        let is_home = |record: &&DebugRecord| {
            record.kind == DebugKind::Home && record.operands[..] == [DebugExpr::Value(address)]
        };
        let mut origins = FxHashSet::default();
        records.filter(is_home).filter(|it| origins.insert(it.origin)).cloned().collect()
    }

    /// The records which say that a variable has just this value.
    pub(super) fn debug_holders(&self, value: Value) -> impl Iterator<Item = &DebugRecord> {
        let records = self.debug.iter().flat_map(move |debug| {
            debug.mentions.get(&value).into_iter().flatten().map(|&id| &debug.records[id])
        });
        records.filter(move |record| {
            record.kind == DebugKind::Value && record.operands[..] == [DebugExpr::Value(value)]
        })
    }

    /// Tells a debugger that `old` equals `new`, so that it can do without `old`.
    ///
    /// [`replace_all_uses`](Self::replace_all_uses) does that too. So does removing an instruction,
    /// if it is arithmetic, or a counter beside another that has a constant step.
    #[doc(alias = "replaceAllDbgUsesWith", alias = "salvageDebugInfo")]
    pub fn replace_debug_uses(&mut self, old: Value, new: &DebugExpr) {
        let Some(debug) = &mut self.debug else { return };
        for id in debug.mentions.remove(&old).unwrap_or_default() {
            debug.substitute(id, |it| if it == old { new.clone() } else { DebugExpr::Value(it) });
        }
    }

    /// Replaces the values in the records that stand before `point`.
    pub fn rewrite_debug_records(
        &mut self,
        point: Inst,
        rewrite: impl Fn(&Self, Value) -> DebugExpr,
    ) {
        let Some(mut debug) = self.debug.take() else { return };
        for id in debug.places.get(&Place::Before(point)).cloned().unwrap_or_default() {
            debug.substitute(id, |value| rewrite(self, value));
        }
        self.debug = Some(debug);
    }

    /// Appends to a block that has no terminator yet copies of the records that stand before
    /// `original`, with their values renamed. Whoever copies a block calls it for each instruction.
    pub fn copy_debug_records(
        &mut self,
        original: Inst,
        to: Block,
        rename: impl Fn(Value) -> Value,
    ) {
        let Some(debug) = &mut self.debug else { return };
        for id in debug.places.get(&Place::Before(original)).cloned().unwrap_or_default() {
            let mut copy = debug.records[id].clone();
            for operand in &mut copy.operands {
                *operand = operand.substituted(&mut |value| DebugExpr::Value(rename(value)));
            }
            let id = debug.add(copy);
            debug.places.entry(Place::End(to)).or_default().push_back(id);
        }
    }

    /// Leaves the records of an instruction that is about to move or go to the next one.
    #[inline]
    pub(super) fn leave_debug_records(&mut self, inst: Inst) {
        if self.debug.is_some() {
            let to = self.next_inst(inst).map_or(Place::End(self.block_of(inst)), Place::Before);
            self.debug.iter_mut().for_each(|debug| debug.shift(Place::Before(inst), to));
        }
    }

    /// Gives an instruction that has been appended to a block the records at that block's end.
    #[inline]
    pub(super) fn adopt_debug_records(&mut self, inst: Inst, block: Block) {
        if self.debug.is_some() && !self.is_phi(inst) {
            self.debug.iter_mut().for_each(|it| it.shift(Place::End(block), Place::Before(inst)));
        }
    }

    /// Describes the results of instructions that are about to go by the values that stay.
    pub(super) fn salvage_debug_uses(&mut self, dying: &[Inst]) {
        let Some(debug) = &self.debug else { return };
        let results = dying.iter().flat_map(|&inst| self.results(inst));
        let named: Vec<Value> = results.filter(|it| debug.mentions.contains_key(it)).collect();
        if named.is_empty() {
            return;
        }
        let dying: FxHashSet<Inst> = dying.iter().copied().collect();
        let is_gone = |value| self.def_inst(value).is_some_and(|inst| dying.contains(&inst));
        let cached = debug.dominators.clone().filter(|known| known.is_current(self));
        let dominators = cached.map_or_else(Default::default, Into::into);
        let describe = |&value| Salvage::new(self, &is_gone, Some(&dominators)).describe(value);
        let described: Vec<DebugExpr> = named.iter().map(describe).collect();
        self.debug.iter_mut().for_each(|debug| debug.dominators = dominators.get().cloned());
        named.iter().zip(&described).for_each(|(&old, new)| self.replace_debug_uses(old, new));
    }

    /// Ends the variables that these blocks set, wherever control came out of them. The code that
    /// takes their place skips the assignments, so an earlier value would seem to last.
    pub(super) fn end_debug_records(&mut self, blocks: &[Block]) {
        if self.debug.is_none() {
            return;
        }
        let doomed: FxHashSet<Block> = blocks.iter().copied().collect();
        let mut seen = FxHashSet::default();
        for &first in blocks {
            // One connected part at a time, so that unrelated loops end only their own variables.
            let (mut part, mut exits, mut done) = (Vec::new(), Vec::new(), 0);
            part.extend(seen.insert(first).then_some(first));
            while let Some(&block) = part.get(done) {
                done += 1;
                let sources = self.preds(block).iter().map(|edge| edge.from);
                let neighbours = self.succs(block).iter().copied().chain(sources);
                part.extend(neighbours.filter(|next| doomed.contains(next) && seen.insert(*next)));
                exits.extend(self.succs(block).iter().filter(|next| !doomed.contains(next)));
            }
            exits.sort_unstable();
            exits.dedup();
            for record in self.last_words(&part).iter().rev() {
                exits.iter().for_each(|&exit| self.prepend_debug_record(exit, record.clone()));
            }
        }
    }

    /// What remains true of the variables that these blocks speak of, once the blocks are gone.
    fn last_words(&self, blocks: &[Block]) -> Vec<DebugRecord> {
        let insts = blocks.iter().flat_map(|&block| self.insts(block));
        let mut origins = FxHashSet::default();
        let remains = |record: &DebugRecord| match record.kind {
            DebugKind::Home => Some(record.clone()),
            DebugKind::Marker => None,
            DebugKind::Value | DebugKind::End => (origins.insert(record.origin))
                .then(|| DebugRecord::new(record.origin, DebugKind::End, [])),
        };
        insts.flat_map(|inst| self.debug_records(inst)).filter_map(remains).collect()
    }
}
