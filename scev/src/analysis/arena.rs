//! The memory that an analysis keeps its terms in. A thread uses it again for its next function.

use std::cell::Cell;

use bumpalo::Bump;

use crate::limits;
use crate::number::Lease;

thread_local! {
    static SPARE: Cell<Option<Bump>> = const { Cell::new(None) };
}

pub(super) struct Arena {
    pub(super) bump: Bump,
    _wide_numbers: Lease,
}

impl Arena {
    pub(super) fn new() -> Self {
        let bump = SPARE.take().unwrap_or_else(|| Bump::with_capacity(32 << 10));
        Self { bump, _wide_numbers: Lease::new() }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        self.bump.reset();
        if self.bump.allocated_bytes() <= limits::SPARE_BYTES {
            // A thread that is ending has no use for it.
            _ = SPARE.try_with(|spare| spare.set(Some(std::mem::take(&mut self.bump))));
        }
    }
}
