//! Tells apart, in print, the values or blocks that share a name.
//!
//! Names repeat whenever a stack slot becomes several phis or a block is copied. Most functions are
//! never printed, so the repeats are counted only when one is, and then only for what is new.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Function;
use crate::{Block, Value};

#[derive(Debug, Default)]
pub(super) struct Spellings {
    values: Mutex<Ordinals>,
    blocks: Mutex<Ordinals>,
}

#[derive(Debug, Default)]
struct Ordinals {
    /// For each id so far, how many up to it have its name.
    by_id: Vec<u32>,
    /// How many have a name with each hash. A collision only costs a needless number.
    counts: FxHashMap<u64, u32>,
}

impl Clone for Spellings {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Spellings {
    #[inline]
    pub(super) fn rename_value(&mut self, value: Value) {
        forget(&mut self.values, value.as_u32());
    }

    #[inline]
    pub(super) fn rename_block(&mut self, block: Block) {
        forget(&mut self.blocks, block.as_u32());
    }
}

#[inline]
fn forget(ordinals: &mut Mutex<Ordinals>, id: u32) {
    let ordinals = ordinals.get_mut().unwrap_or_else(PoisonError::into_inner);
    if (id as usize) < ordinals.by_id.len() {
        *ordinals = Ordinals::default();
    }
}

/// `name_of` gives `None` for what is unnamed, which prints as `prefix` and its id; `is_there` is
/// false for what was removed, which leaves its name to the next.
fn ordinal<'f>(
    ordinals: &Mutex<Ordinals>,
    id: u32,
    (prefix, capacity): (&str, usize),
    name_of: impl Fn(u32) -> Option<&'f str>,
    is_there: impl Fn(u32) -> bool,
) -> u32 {
    let Ordinals { by_id, counts } = &mut *ordinals.lock().unwrap_or_else(PoisonError::into_inner);
    for next in by_id.len() as u32..=id {
        let count = name_of(next).filter(|_| is_there(next)).map_or(1, |name| {
            let number = name.strip_prefix(prefix).and_then(|digits| digits.parse::<u32>().ok());
            let is_taken =
                number.is_some_and(|it| (it as usize) < capacity && name_of(it).is_none());
            let count = counts.entry(FxBuildHasher.hash_one(name)).or_insert(is_taken.into());
            *count += 1;
            *count
        });
        by_id.push(count);
    }
    by_id[id as usize]
}

impl Function {
    pub(super) fn value_ordinal(&self, value: Value) -> u32 {
        let name_of = |id| self.value_name(self.id(id));
        let is_there = |id| self.has_value(self.id(id));
        ordinal(
            &self.spellings.values,
            value.as_u32(),
            ("v", self.value_capacity()),
            name_of,
            is_there,
        )
    }

    pub(super) fn block_ordinal(&self, block: Block) -> u32 {
        let name_of = |id| self.block_name(self.id(id));
        let is_there = |id| self.has_block(self.id(id));
        ordinal(
            &self.spellings.blocks,
            block.as_u32(),
            ("block", self.block_capacity()),
            name_of,
            is_there,
        )
    }
}
