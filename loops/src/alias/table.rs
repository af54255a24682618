//! Some accesses, sorted by object, tag and offset, so that a search skips those that it cannot meet.

use chrec_ir::{AliasScope, Function, Inst};

use super::location::{Base, Location};
use super::{Question, tags_differ};

pub(super) type Entry = (Location, Inst);

/// The search took too much work.
pub(super) struct Exhausted;

/// What is sought: the accesses that meet a location.
#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    pub(super) func: &'a Function,
    pub(super) location: &'a Location,
    pub(super) question: Question,
    /// The scopes that the loop declares, which say nothing across its iterations.
    pub(super) renewed: &'a [AliasScope],
}

impl Probe<'_> {
    pub(super) fn may_overlap(self, other: &Location) -> bool {
        !self.location.is_apart_from(other)
            && (self.location.plainly_overlaps(other) || self.may_meet(other))
    }

    /// Whether objects and tags allow it, whatever the offsets.
    fn may_meet(self, other: &Location) -> bool {
        self.location.may_share_object(other, self.question)
            && !tags_differ(self.func, self.location.tag, other.tag, self.question, self.renewed)
    }
}

/// The accesses with one provenance and one tag, all in private spaces or none.
#[derive(Clone, Debug)]
struct Class {
    /// Its part of `Table::sorted`.
    entries: std::ops::Range<usize>,
    /// The size of its largest access.
    largest: i64,
}

#[derive(Clone, Debug)]
pub(super) struct Table {
    /// By provenance, tag, base and offset.
    sorted: Vec<Entry>,
    classes: Vec<Class>,
}

impl Table {
    pub(super) fn new(mut sorted: Vec<Entry>) -> Self {
        let class =
            |(location, _): &Entry| (location.provenance, location.tag, location.is_private);
        sorted.sort_unstable_by(|a, b| {
            class(a).cmp(&class(b)).then_with(|| (a.0.exact, a.1).cmp(&(b.0.exact, b.1)))
        });
        let (mut classes, mut start) = (Vec::new(), 0);
        for members in sorted.chunk_by(|a, b| class(a) == class(b)) {
            let sizes = members.iter().map(|(at, _)| at.exact.end.saturating_sub(at.exact.start));
            let largest = sizes.max().unwrap_or(0);
            classes.push(Class { entries: start..start + members.len(), largest });
            start += members.len();
        }
        Self { sorted, classes }
    }

    /// The first access that the probe may overlap, and that `accept` takes. Each class and each
    /// access that is looked at in vain takes one from the budget.
    pub(super) fn find(
        &self,
        probe: Probe<'_>,
        budget: &mut usize,
        mut accept: impl FnMut(Inst, &Location) -> bool,
    ) -> Result<Option<Inst>, Exhausted> {
        let query = probe.location;
        for class in self.classes_for(query) {
            *budget = budget.checked_sub(1).ok_or(Exhausted)?;
            let entries = &self.sorted[class.entries.clone()];
            // Of those with the query's base, only a window can overlap it.
            let base = query.exact.base;
            let place = |(at, _): &Entry| (at.exact.base, at.exact.start);
            let (first, last) = (place(&entries[0]), place(&entries[entries.len() - 1]));
            // Most classes lie wholly to one side, and need no search.
            let before = |start: i64| match (base, start) {
                sought if sought <= first => 0,
                sought if sought > last => entries.len(),
                sought => entries.partition_point(|entry| place(entry) < sought),
            };
            let window =
                before(query.exact.start.saturating_sub(class.largest))..before(query.exact.end);
            let (lower, higher) = (&entries[..before(i64::MIN)], &entries[before(i64::MAX)..]);
            let may_meet = probe.may_meet(&entries[0].0);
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
                    *budget = budget.checked_sub(1).ok_or(Exhausted)?;
                }
            }
        }
        Ok(None)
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
