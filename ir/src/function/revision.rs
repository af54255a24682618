//! Names each state of a function's control flow, so that a stale analysis is known as such.

use std::fmt;

use super::Function;
use crate::Owner;

pub(super) struct Revision {
    /// A serial number, above a count of edits.
    number: u64,
    /// The number is that of the function which this one is a clone of.
    is_borrowed: bool,
    /// Whose ids the loops have kept through the edits that led here.
    loop_owner: Option<Owner>,
}

impl Revision {
    pub(super) fn first(owner: Owner) -> Self {
        Self { number: owner.bits(), is_borrowed: false, loop_owner: None }
    }

    #[inline]
    pub(super) fn advance(&mut self) {
        if self.is_borrowed {
            self.number = Owner::fresh().bits() | u64::from(self.number as u32);
        }
        *self = Self { number: self.number + 1, is_borrowed: false, loop_owner: None };
    }
}

impl Clone for Revision {
    fn clone(&self) -> Self {
        Self { is_borrowed: true, ..*self }
    }
}

impl fmt::Debug for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.number as u32).fmt(f)
    }
}

impl Function {
    /// A number that changes whenever a block or an edge is added, removed or redirected, and that
    /// only a clone can share. An analysis of the control flow is good while it stays the same.
    #[doc(hidden)]
    #[inline]
    pub fn cfg_revision(&self) -> u64 {
        self.revision.number
    }

    /// The owner of the ids of loops. All forests of one revision agree on it.
    #[doc(hidden)]
    pub fn loop_owner(&self) -> Owner {
        self.revision.loop_owner.unwrap_or_else(|| Owner::derived_from(self.revision.number))
    }

    /// Says that the edits since `owner` was the [owner of the loops](Self::loop_owner) have kept
    /// each of them in its place.
    #[doc(hidden)]
    pub fn keep_loop_owner(&mut self, owner: Owner) {
        self.revision.loop_owner = Some(owner);
    }
}
