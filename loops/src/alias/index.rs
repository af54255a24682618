//! The accesses of one loop, sorted so that a query looks only at those that it may meet.

use chrec_ir::{AliasScope, Function, Inst};

use super::location::Location;
use super::tags_differ;

/// How many classes and accesses one query may look at in vain.
const WORK_LIMIT: usize = 512;

/// The accesses with one provenance and one tag.
#[derive(Clone, Debug)]
struct Class {
    /// Its part of `Index::entries`.
    entries: std::ops::Range<usize>,
    /// The size of its largest access.
    largest: i64,
}

#[derive(Clone, Debug)]
pub(super) struct Index {
    /// By provenance, tag, base and offset.
    entries: Vec<(Location, Inst)>,
    classes: Vec<Class>,
    /// The scopes that the loop declares, which say nothing across its iterations.
    renewed: Vec<AliasScope>,
}

impl Index {
    pub(super) fn new(mut entries: Vec<(Location, Inst)>, renewed: Vec<AliasScope>) -> Self {
        let class = |(location, _): &(Location, Inst)| (location.provenance, location.tag);
        entries.sort_unstable_by_key(|entry| (class(entry), entry.0.exact, entry.1));
        let (mut classes, mut start) = (Vec::new(), 0);
        for members in entries.chunk_by(|a, b| class(a) == class(b)) {
            let sizes = members.iter().map(|(at, _)| at.exact.end.saturating_sub(at.exact.start));
            classes.push(Class {
                entries: start..start + members.len(),
                largest: sizes.max().unwrap_or(0),
            });
            start += members.len();
        }
        Self { entries, classes, renewed }
    }

    /// The first access that may overlap a location with an invariant address and that `accept`
    /// takes; `None` if finding out is too much work.
    pub(super) fn find(
        &self,
        func: &Function,
        query: &Location,
        mut accept: impl FnMut(Inst, &Location) -> bool,
    ) -> Option<Option<Inst>> {
        let mut budget = WORK_LIMIT;
        for class in self.classes_for(query) {
            budget = budget.checked_sub(1)?;
            let entries = &self.entries[class.entries.clone()];
            let sample = &entries[0].0;
            if !query.provenance.may_meet(query.time, sample.provenance, sample.time)
                || tags_differ(func, query.tag, sample.tag, &self.renewed)
            {
                continue;
            }
            // Of those with the query's base, only a window can overlap it.
            let base = query.exact.base;
            let before = |start: i64| {
                entries.partition_point(|(at, _)| (at.exact.base, at.exact.start) < (base, start))
            };
            let window =
                before(query.exact.start.saturating_sub(class.largest))..before(query.exact.end);
            let (lower, higher) = (&entries[..before(i64::MIN)], &entries[before(i64::MAX)..]);
            for (location, inst) in entries[window].iter().chain(lower).chain(higher) {
                if query.exact.is_apart_from(location.exact)
                    || query.wide.is_apart_from(location.wide)
                {
                    budget = budget.checked_sub(1)?;
                } else if accept(*inst, location) {
                    return Some(Some(*inst));
                }
            }
        }
        Some(None)
    }

    /// All classes but those of a single object other than the query's.
    fn classes_for(&self, query: &Location) -> impl Iterator<Item = &Class> {
        let provenance = |class: &Class| self.entries[class.entries.start].0.provenance;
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
