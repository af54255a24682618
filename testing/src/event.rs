//! What the outside world sees of a run.

use std::fmt;

use chrec_ir::interpreter::{Contents, Datum, Memory};
use chrec_ir::{Effects, Regions};

use crate::sharing::{Sharing, Snapshot};

/// Something that the outside world sees: a call with effects, a volatile or atomic access, or an
/// instruction that synchronises.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The callee, or the kind of instruction.
    pub name: String,
    /// The operands.
    pub operands: Vec<Datum>,
    /// The registers that it reads, and the byte at each pointer that it reads through.
    pub seen: Vec<Datum>,
    /// The shared objects that it could see, in the order in which they became shared.
    memory: Vec<Option<Contents>>,
}

pub(crate) fn all_refine(new: &[Datum], original: &[Datum]) -> bool {
    new.len() == original.len() && new.iter().zip(original).all(|(new, old)| new.refines(old))
}

impl Event {
    pub(crate) fn new(name: String, operands: Vec<Datum>, seen: Vec<Datum>) -> Self {
        Self { name, operands, seen, memory: Vec::new() }
    }

    /// If this does not refine `original`: what that is, and what this is instead.
    pub(crate) fn difference(&self, original: &Self) -> Option<[String; 2]> {
        if self.name != original.name
            || !all_refine(&self.operands, &original.operands)
            || !all_refine(&self.seen, &original.seen)
        {
            return Some([original, self].map(Self::to_string));
        }
        self.memory.iter().zip(&original.memory).enumerate().find_map(|(object, (new, old))| {
            let (offset, [new, old]) = new.as_ref()?.first_difference(old.as_ref()?)?;
            let place = format!("at byte {offset} of shared object {object}");
            Some([
                format!("{original}, and shows it {old} {place}"),
                format!("one with {new} there"),
            ])
        })
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with {:?}", self.name, self.operands)?;
        if self.seen.is_empty() { Ok(()) } else { write!(f, ", which sees {:?}", self.seen) }
    }
}

/// The events of a run that has yet to end.
#[derive(Debug, Default)]
pub(crate) struct Log {
    /// Each with the memory that it may turn out to have seen.
    events: Vec<(Event, Option<Snapshot>)>,
    pub(crate) sharing: Sharing,
}

impl Log {
    pub(crate) fn new(sharing: Sharing) -> Self {
        Self { events: Vec::new(), sharing }
    }

    pub(crate) fn len(&self) -> usize {
        self.events.len()
    }

    /// Adds an event, with the memory that its effects let it see.
    pub(crate) fn record(&mut self, event: Event, effects: Effects, memory: &Memory) {
        let looks = effects.synchronizes() || effects.reads.contains(Regions::OTHER);
        let snapshot = looks.then(|| {
            let mut snapshot = Snapshot::of(memory);
            self.sharing.follow_pointers(&snapshot);
            if !effects.synchronizes() {
                snapshot.restrict(self.sharing.shared());
            }
            snapshot
        });
        self.events.push((event, snapshot));
    }

    /// The events, now that the run has ended with these results and this memory.
    pub(crate) fn finish(self, results: &[Datum], memory: &Memory) -> Vec<Event> {
        let Self { events, mut sharing } = self;
        if events.iter().any(|(_, snapshot)| snapshot.is_some()) {
            sharing.finish(results, memory);
        }
        let complete = |(event, snapshot): (Event, Option<Snapshot>)| Event {
            memory: snapshot.map(|it| it.into_contents(sharing.shared())).unwrap_or_default(),
            ..event
        };
        events.into_iter().map(complete).collect()
    }
}
