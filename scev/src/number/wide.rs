//! The integers that are too large for a [`Z`](super::Z) to hold in itself.
//!
//! Each is stored once, and a `Z` holds its position. Equal numbers get equal positions, so nothing
//! computed from them depends on what else the table has.

use std::cell::RefCell;
use std::marker::PhantomData;

use ethnum::I256;
use rustc_hash::FxHashMap;

#[derive(Default)]
struct Table {
    values: Vec<I256>,
    positions: FxHashMap<I256, u64>,
    leases: usize,
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
}

pub(super) fn store(value: I256) -> u64 {
    TABLE.with_borrow_mut(|Table { values, positions, .. }| {
        *positions.entry(value).or_insert_with(|| {
            values.push(value);
            values.len() as u64 - 1
        })
    })
}

pub(super) fn load(position: u64) -> I256 {
    TABLE.with_borrow(|table| table.values[position as usize])
}

/// Keeps this thread's wide numbers alive. They are freed when the last analysis ends.
pub(crate) struct Lease(PhantomData<*const ()>);

impl Lease {
    pub(crate) fn new() -> Self {
        TABLE.with_borrow_mut(|table| table.leases += 1);
        Self(PhantomData)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A thread that is ending may have freed the table already.
        _ = TABLE.try_with(|table| {
            let mut table = table.borrow_mut();
            table.leases -= 1;
            if table.leases == 0 && !table.values.is_empty() {
                *table = Table::default();
            }
        });
    }
}
