//! Which objects other threads can reach, and what they see of them and do to them.
//!
//! ```c
//! int *table = calloc(4, 4);
//! table[0] = 1;
//! release(&flag);
//! mailbox = table;
//! ```
//!
//! At the release, no other thread knows of `table`, so none can change it. But one that acquires
//! `flag` and then reads `mailbox` must find the 1. So an instruction that synchronises *changes*
//! the objects that are shared by then, and *sees* those that are shared at any time. Which those
//! are is known only when the run ends, so until then it keeps a copy of every object.

use chrec_ir::interpreter::{Cause, Contents, Datum, Memory, ObjectId, Pointer};
use chrec_ir::{Function, Value};

use crate::dice::{hash, random_bytes};

/// How much of each object is seen or changed.
const REACH: u64 = 1024;

/// Some objects, as they were at one time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Snapshot(Vec<(ObjectId, Contents)>);

impl Snapshot {
    pub(crate) fn of(memory: &Memory) -> Self {
        let copy = |(start, size): (Pointer, u64)| {
            Some((start.object()?, memory.contents(start, size.min(REACH))?))
        };
        Self(memory.objects().filter_map(copy).collect())
    }

    /// Forgets the objects that are not listed.
    pub(crate) fn restrict(&mut self, objects: &[ObjectId]) {
        self.0.retain(|(object, _)| objects.contains(object));
    }

    /// The contents of each object in turn; `None` for one that did not exist.
    pub(crate) fn into_contents(mut self, objects: &[ObjectId]) -> Vec<Option<Contents>> {
        let take = |object: &ObjectId| {
            let position = self.0.iter().position(|(known, _)| known == object)?;
            Some(self.0.swap_remove(position).1)
        };
        objects.iter().map(take).collect()
    }

    fn pointees(&self, object: ObjectId) -> &[ObjectId] {
        self.0.iter().find(|(known, _)| *known == object).map_or(&[], |(_, it)| it.pointees())
    }
}

/// What other threads, and callees, can reach in one run.
#[derive(Debug, Default)]
pub(crate) struct Sharing {
    /// In the order in which they became known. Unlike the ids of stack slots, that order is the
    /// same for a function and its rewrite.
    shared: Vec<ObjectId>,
    /// The objects of `no_alias` parameters, which are the function's own until it returns.
    lent: Vec<ObjectId>,
    /// Those of them that are `read_only` too, and so are written by nobody.
    frozen: Vec<ObjectId>,
}

fn object_of(datum: &Datum) -> Option<ObjectId> {
    datum.as_pointer()?.object()
}

impl Sharing {
    /// Shares the global variables, and what the arguments point to.
    pub(crate) fn new(func: &Function, arguments: &[Datum], memory: &Memory) -> Self {
        let mut sharing = Self::default();
        sharing.shared.extend(memory.variables().filter_map(|(start, _)| start.object()));
        let promises = |param: Value| func.promises(param).cloned().unwrap_or_default();
        for (promises, argument) in func.params().iter().copied().map(promises).zip(arguments) {
            if promises.no_alias {
                sharing.lent.extend(object_of(argument));
                sharing.frozen.extend(object_of(argument).filter(|_| promises.read_only));
            } else {
                sharing.publish(argument);
            }
        }
        sharing
    }

    pub(crate) fn shared(&self) -> &[ObjectId] {
        &self.shared
    }

    /// Shares the object that the datum points into, if it is a pointer.
    pub(crate) fn publish(&mut self, datum: &Datum) {
        object_of(datum).into_iter().for_each(|object| self.share(object));
    }

    /// Shares all that the pointers in shared objects lead to.
    pub(crate) fn follow_pointers(&mut self, snapshot: &Snapshot) {
        let mut done = 0;
        while let Some(&object) = self.shared.get(done) {
            done += 1;
            snapshot.pointees(object).iter().for_each(|&pointee| self.share(pointee));
        }
    }

    /// Shares what the caller has in hand after the run.
    pub(crate) fn finish(&mut self, results: &[Datum], memory: &Memory) {
        std::mem::take(&mut self.lent).into_iter().for_each(|object| self.share(object));
        results.iter().for_each(|result| self.publish(result));
        self.follow_pointers(&Snapshot::of(memory));
    }

    /// Fills the shared objects with bytes that depend on the seed.
    pub(crate) fn overwrite(&self, memory: &mut Memory, seed: u64) -> Result<(), Cause> {
        for (start, size) in memory.objects().collect::<Vec<_>>() {
            let object = start.object().filter(|object| !self.frozen.contains(object));
            if let Some(rank) = self.shared.iter().position(|&shared| Some(shared) == object) {
                memory
                    .store_bytes(start, &random_bytes(hash(seed, rank as u64), size.min(REACH)))?;
            }
        }
        Ok(())
    }

    fn share(&mut self, object: ObjectId) {
        if !self.shared.contains(&object) {
            self.shared.push(object);
        }
    }
}
