//! Answers that are worked out once.

use std::cell::{Cell, RefCell};
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A table of answers. Working one out may ask for others.
pub(crate) struct Remembered<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Remembered<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq, V: Copy> Remembered<K, V> {
    #[inline]
    pub(crate) fn get_or(&self, key: K, work: impl FnOnce() -> V) -> V {
        if let Some(&known) = self.0.borrow().get(&key) {
            return known;
        }
        let answer = work();
        let mut table = self.0.borrow_mut();
        if table.capacity() == 0 {
            // Growing from nothing would take three steps in most functions.
            table.reserve(14);
        }
        table.insert(key, answer);
        answer
    }
}

/// The same, for one answer.
#[inline]
pub(crate) fn once<V: Copy>(known: &Cell<Option<V>>, work: impl FnOnce() -> V) -> V {
    known.get().unwrap_or_else(|| {
        let answer = work();
        known.set(Some(answer));
        answer
    })
}
