//! Writes debug records back. A variable may lose its value, but never shows a wrong one.

use chrec_ir::{Block, Inst, Value, ValueDef};
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Writer;
use crate::module::metadata::Node;
use crate::source::{DebugRecord, Fill, Record};
use crate::text::Text;

/// Chains of replacements are short, but a pass may have closed one into a cycle.
const MOST_REPLACEMENTS: usize = 64;

#[derive(Default)]
pub(super) struct Placement<'w> {
    /// The records before each instruction, and whether they only end the variable's last value.
    before: FxHashMap<Inst, SmallVec<[(&'w DebugRecord, bool); 2]>>,
    /// Variables that lost a record with its block, so that an earlier value could seem to last.
    lost: FxHashSet<Node>,
}

impl<'w> Writer<'w> {
    pub(super) fn place_debug_records(&self) -> Placement<'w> {
        let mut placement = Placement::default();
        let (mut rest, mut first) = (&self.tables.debug_records[..], 0);
        let mut by_block = FxHashMap::default();
        for block in self.tables.records.chunk_by(|a, b| a.block == b.block) {
            if rest.is_empty() {
                break;
            }
            let end = first + block.len() as u32;
            let own = rest.split_off(..rest.partition_point(|record| record.next.as_u32() < end));
            if let Some(own @ [_, ..]) = own {
                self.place_in_block(&mut placement, own, block, first);
                by_block.insert(block[0].block, own);
            }
            first = end;
        }
        if !by_block.is_empty() {
            self.end_values_in_copies(&mut placement, &by_block);
        }
        placement
    }

    /// Places the records of one block of the text, whose instructions are numbered from `first`,
    /// among those instructions that have not left it.
    fn place_in_block(
        &self,
        placement: &mut Placement<'w>,
        own: &'w [DebugRecord],
        block: &[Record],
        first: u32,
    ) {
        let (func, home) = (self.func, block[0].block);
        let insts = (first..first + block.len() as u32).map(|number| func.id(number));
        let place = |inst: Inst| func.has_inst(inst).then(|| func.block_of(inst));
        let tail = insts.clone().next_back().and_then(place);
        let has_stayed = |&inst: &Inst| {
            place(inst).is_some_and(|now| now == home || Some(now) == tail)
                && func.can_insert_before(inst)
        };
        let stayed: Vec<Inst> = insts.filter(has_stayed).collect();
        let after_all = match stayed.last() {
            Some(&last) => func.next_inst(last),
            None => func.has_block(home).then(|| func.first_insertion_point(home)).flatten(),
        };
        for record in own {
            let next = stayed.get(stayed.partition_point(|&inst| inst < record.next));
            match next.copied().or(after_all) {
                Some(point) => placement.before.entry(point).or_default().push((record, false)),
                None => placement.lost.extend(record.variable),
            }
        }
    }

    /// A copy of a block changes the same variables, but with values that are not known here.
    fn end_values_in_copies(
        &self,
        placement: &mut Placement<'w>,
        by_block: &FxHashMap<Block, &'w [DebugRecord]>,
    ) {
        let func = self.func;
        for block in func.blocks() {
            let terminator = func.terminator(block);
            let is_copy = func
                .origin(terminator)
                .is_some_and(|origin| origin.as_u32() != terminator.as_u32());
            let record = self.tables.record(func, terminator).filter(|_| is_copy);
            let Some(records) = record.and_then(|record| by_block.get(&record.block)) else {
                continue;
            };
            let is_new = block.as_u32() as usize >= self.tables.labels.len();
            let point = func.first_insertion_point(block).filter(|_| is_new).unwrap_or(terminator);
            let assigns = |record: &&DebugRecord| {
                let head = self.text[record.span.range()].split(|&byte| byte == b'(').next();
                record.variable.is_some()
                    && head.is_some_and(|head| memmem::find(head, b"declare").is_none())
            };
            let endings = records.iter().filter(assigns).map(|record| (record, true));
            placement.before.entry(point).or_default().extend(endings);
        }
    }

    /// Writes the records that stand before an instruction.
    #[inline]
    pub(super) fn debug_records(&mut self, placement: &Placement<'_>, point: Inst) {
        for &(record, is_ending) in placement.before.get(&point).into_iter().flatten() {
            let is_lost =
                is_ending || record.variable.is_some_and(|node| placement.lost.contains(&node));
            let mut copied = record.span.start as usize;
            self.line.clear();
            for hole in self.tables.holes(record.holes) {
                let Fill::Mention { value, ty } = hole.fill else { continue };
                if value.is_none() && !is_lost {
                    continue;
                }
                self.line.put(&self.text[copied..hole.span.start as usize]);
                copied = hole.span.end as usize;
                let length = self.line.len();
                let value = value.filter(|_| !is_lost).and_then(|value| self.survivor(value));
                let value = value.filter(|&value| self.is_visible(value, point));
                if value.is_none_or(|value| self.put_typed(point, value).is_err()) {
                    self.line.truncate(length);
                    self.source.types.print(&mut self.line, ty);
                    self.line.put(" poison");
                }
            }
            let indent = if self.text[record.span.start as usize] == b'#' { "    " } else { "  " };
            self.out.put((
                indent,
                &self.line[..],
                &self.text[copied..record.span.end as usize],
                "\n",
            ));
        }
    }

    /// The value itself, or what took its place once it was removed.
    pub(super) fn survivor(&self, value: Value) -> Option<Value> {
        let func = self.func;
        let chain = std::iter::successors(Some(value), |&value| func.replacement(value));
        let survives =
            |&value: &Value| func.has_value(value) && func.def(value) != ValueDef::Poison;
        chain.take(MOST_REPLACEMENTS).find(survives)
    }

    fn is_visible(&self, value: Value, point: Inst) -> bool {
        let dominators = self.dominators();
        !dominators.is_reachable(self.func.block_of(point))
            || dominators.is_available(self.func, value, point)
    }

    /// In a function with debug information, a call needs a location even if it has no line.
    pub(super) fn put_no_line(&mut self) {
        if let Some(subprogram) = self.tables.subprogram.clone() {
            self.line.put((", !dbg !DILocation(line: 0, scope: ", &self.text[subprogram], ")"));
        }
    }
}
