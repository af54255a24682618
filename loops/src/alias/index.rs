//! The accesses of one loop, sorted so that a query looks only at those that it may meet.

use chrec_ir::{AliasScope, Function, Inst};

use super::location::{Base, Location};
use super::{Question, tags_differ};

/// How many classes and accesses one query may look at in vain.
const WORK_LIMIT: usize = 512;
/// How many instructions are tried one by one. Most queries end among them, and need no sorting.
const HEAD_SIZE: usize = 24;

pub(super) type Entry = (Location, Inst);

/// The search took too much work.
pub(super) struct Exhausted;

/// The accesses with one provenance and one tag, all in private spaces or none.
#[derive(Clone, Debug)]
struct Class {
    /// Its part of `Index::sorted`.
    entries: std::ops::Range<usize>,
    /// The size of its largest access.
    largest: i64,
}

#[derive(Clone, Debug)]
pub(super) struct Index {
    insts: Vec<Inst>,
    /// How many of `insts` have their locations in `head` or `sorted`.
    located: usize,
    head: Vec<Entry>,
    /// All others, by provenance, tag, base and offset.
    sorted: Vec<Entry>,
    classes: Vec<Class>,
    /// The scopes that the loop declares, which say nothing across its iterations.
    renewed: Vec<AliasScope>,
}

impl Index {
    pub(super) fn new(insts: Vec<Inst>, renewed: Vec<AliasScope>) -> Self {
        Self {
            insts,
            located: 0,
            head: Vec::new(),
            sorted: Vec::new(),
            classes: Vec::new(),
            renewed,
        }
    }

    /// The first access that may overlap a location with an invariant address, and that `accept`
    /// takes. `locate` appends an instruction's entries, when they are first needed.
    pub(super) fn find(
        &mut self,
        func: &Function,
        (query, question): (&Location, Question),
        mut locate: impl FnMut(Inst, &mut Vec<Entry>),
        mut accept: impl FnMut(Inst, &Location) -> bool,
    ) -> Result<Option<Inst>, Exhausted> {
        let mut next = 0;
        while next < self.head.len() || self.located < self.insts.len().min(HEAD_SIZE) {
            let Some((location, inst)) = self.head.get(next) else {
                locate(self.insts[self.located], &mut self.head);
                self.located += 1;
                continue;
            };
            if !query.is_apart_from(location)
                && (query.plainly_overlaps(location)
                    || self.may_meet(func, query, location, question))
                && accept(*inst, location)
            {
                return Ok(Some(*inst));
            }
            next += 1;
        }
        if self.located < self.insts.len() {
            self.insts[self.located..].iter().for_each(|&inst| locate(inst, &mut self.sorted));
            self.located = self.insts.len();
            self.sort();
        }
        self.find_sorted(func, query, question, accept)
    }

    fn sort(&mut self) {
        let class =
            |(location, _): &Entry| (location.provenance, location.tag, location.is_private);
        self.sorted.sort_unstable_by(|a, b| {
            class(a).cmp(&class(b)).then_with(|| (a.0.exact, a.1).cmp(&(b.0.exact, b.1)))
        });
        let mut start = 0;
        for members in self.sorted.chunk_by(|a, b| class(a) == class(b)) {
            let sizes = members.iter().map(|(at, _)| at.exact.end.saturating_sub(at.exact.start));
            self.classes.push(Class {
                entries: start..start + members.len(),
                largest: sizes.max().unwrap_or(0),
            });
            start += members.len();
        }
    }

    fn find_sorted(
        &self,
        func: &Function,
        query: &Location,
        question: Question,
        mut accept: impl FnMut(Inst, &Location) -> bool,
    ) -> Result<Option<Inst>, Exhausted> {
        let mut budget = WORK_LIMIT;
        for class in self.classes_for(query) {
            budget = budget.checked_sub(1).ok_or(Exhausted)?;
            let entries = &self.sorted[class.entries.clone()];
            // Of those with the query's base, only a window can overlap it.
            let base = query.exact.base;
            let before = |start: i64| {
                entries.partition_point(|(at, _)| (at.exact.base, at.exact.start) < (base, start))
            };
            let window =
                before(query.exact.start.saturating_sub(class.largest))..before(query.exact.end);
            let (lower, higher) = (&entries[..before(i64::MIN)], &entries[before(i64::MAX)..]);
            let may_meet = self.may_meet(func, query, &entries[0].0, question);
            if !may_meet && base == Base::Unknown {
                continue;
            }
            // An overlap in the window is plain, and overrules the tags.
            let others = lower.iter().chain(higher).take_while(|_| may_meet);
            for (location, inst) in entries[window].iter().chain(others) {
                if !query.is_apart_from(location) && accept(*inst, location) {
                    return Ok(Some(*inst));
                }
                if location.exact != query.exact {
                    budget = budget.checked_sub(1).ok_or(Exhausted)?;
                }
            }
        }
        Ok(None)
    }

    fn may_meet(&self, func: &Function, a: &Location, b: &Location, question: Question) -> bool {
        a.may_share_object(b, question) && !tags_differ(func, a.tag, b.tag, question, &self.renewed)
    }

    /// All classes but those of a single object other than the query's.
    fn classes_for(&self, query: &Location) -> impl Iterator<Item = &Class> {
        let provenance = |class: &Class| self.sorted[class.entries.start].0.provenance;
        let vague = self.classes.partition_point(|class| !provenance(class).is_one_object());
        let (vague, mut single) = self.classes.split_at(vague);
        if query.provenance.is_one_object() {
            single =
                &single[single.partition_point(|class| provenance(class) < query.provenance)..];
            single =
                &single[..single.partition_point(|class| provenance(class) == query.provenance)];
        }
        single.iter().chain(vague)
    }
}
