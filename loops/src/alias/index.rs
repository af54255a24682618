//! The accesses of a nest of loops, arranged so that a query looks only at those that it may meet.
//!
//! They stand in one list, in which each loop is a range. A query tries the first few of its loop one
//! by one, and looks the others up in sorted [`Table`]s.
//!
//! A table for each loop would hold an access once for each loop around it, which is quadratic in a
//! deep nest. So only the outer loops get their own. Deeper ones are covered, as in a segment tree, by
//! aligned ranges whose lengths are powers of two, and share the tables of those.

use std::ops::Range;

use chrec_ir::{AliasScope, Function, Inst};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::location::Location;
use super::table::{Entry, Exhausted, Probe, Table};
use super::{Question, declared_scope};
use crate::limits::{ALIAS_WORK, OWN_TABLE_DEPTH, UNSORTED_ACCESSES};
use crate::{Loop, LoopForest};

/// The outermost loops, each with its index once a loop of its nest has been asked about.
#[derive(Clone, Debug, Default)]
pub(super) struct Indices(Vec<(Loop, Option<Box<Index>>)>);

impl Indices {
    /// The index of the nest that holds the loop.
    pub(super) fn of(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        lp: Loop,
        is_access: impl Fn(Inst) -> bool,
    ) -> &mut Index {
        if self.0.is_empty() {
            self.0.extend(forest.children(None).map(|root| (root, None)));
        }
        let position = self.0.partition_point(|&(root, _)| root <= lp) - 1;
        let (root, index) = &mut self.0[position];
        index.get_or_insert_with(|| Box::new(Index::new(func, forest, *root, is_access)))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    /// The number of the outermost loop.
    root: usize,
    /// In the order of the loops, so that those of a nest are contiguous.
    insts: Vec<Inst>,
    /// The scopes that the loops declare, in that order too.
    scopes: Vec<AliasScope>,
    /// For each loop, and for the end, where it starts in `insts` and in `scopes`.
    starts: Vec<[usize; 2]>,
    /// For each of `insts` that has been tried singly, its part of `singles`.
    located: Vec<Option<Range<usize>>>,
    singles: Vec<Entry>,
    /// By their range of `insts`.
    tables: FxHashMap<Range<usize>, Table>,
}

impl Index {
    fn new(
        func: &Function,
        forest: &LoopForest,
        root: Loop,
        is_access: impl Fn(Inst) -> bool,
    ) -> Self {
        let mut index = Self { root: root.index(), ..Self::default() };
        for lp in forest.nest(root) {
            index.starts.push([index.insts.len(), index.scopes.len()]);
            for inst in forest.own_blocks(lp).iter().flat_map(|&block| func.insts(block)) {
                if is_access(inst) {
                    index.insts.push(inst);
                } else {
                    index.scopes.extend(declared_scope(func, inst));
                }
            }
        }
        index.starts.push([index.insts.len(), index.scopes.len()]);
        index.located = vec![None; index.insts.len()];
        index
    }

    /// The first access of the loop that may overlap a location with an invariant address, and that
    /// `accept` takes. `locate` appends an instruction's entries, when they are first needed.
    pub(super) fn find(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        lp: Loop,
        (location, question): (&Location, Question),
        mut locate: impl FnMut(Inst, &mut Vec<Entry>),
        mut accept: impl FnMut(Inst, &Location) -> bool,
    ) -> Result<Option<Inst>, Exhausted> {
        let [start, first_scope] = self.starts[lp.index() - self.root];
        let [end, end_of_scopes] = self.starts[lp.index() - self.root + forest.nest(lp).len()];
        let renewed = &self.scopes[first_scope..end_of_scopes];
        let probe = Probe { func, location, question, renewed };
        let mut next = end.min(start + UNSORTED_ACCESSES);
        for position in start..next {
            let entries = self.located[position].get_or_insert_with(|| {
                let first = self.singles.len();
                locate(self.insts[position], &mut self.singles);
                first..self.singles.len()
            });
            for (location, inst) in &self.singles[entries.clone()] {
                if probe.may_overlap(location) && accept(*inst, location) {
                    return Ok(Some(*inst));
                }
            }
        }
        let mut budget = ALIAS_WORK;
        while next < end {
            let length = match forest.depth(lp) <= OWN_TABLE_DEPTH {
                true => end - next,
                false => 1 << next.trailing_zeros().min((end - next).ilog2()),
            };
            let table = self.tables.entry(next..next + length).or_insert_with_key(|range| {
                let mut entries = Vec::with_capacity(length);
                self.insts[range.clone()].iter().for_each(|&inst| locate(inst, &mut entries));
                Table::new(entries)
            });
            if let Some(inst) = table.find(probe, &mut budget, &mut accept)? {
                return Ok(Some(inst));
            }
            next += length;
        }
        Ok(None)
    }
}
