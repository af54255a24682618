//! What an address points into, for an analysis that sorts accesses before it compares them.
//!
//! ```text
//! void f(int *restrict a, int *b, int *c)
//! ```
//!
//! All that is derived from `a` points into one object, which nothing else reaches. `b` and `c` have one
//! pointee between them: any object of the caller's.

use chrec_ir::{Function, Inst, Value};

use super::AliasCache;
use super::location::Location;
use super::provenance::{Provenance, Time};
use crate::LoopForest;

/// The objects that an address may point into when it is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "getUnderlyingObject")]
pub struct Pointee {
    provenance: Provenance,
    is_private: Option<bool>,
    time: Time,
}

impl Pointee {
    /// Whether the two may have an object in common.
    pub fn may_meet(self, other: Self) -> bool {
        self.is_private.zip(other.is_private).is_none_or(|(a, b)| a == b)
            && self.provenance.may_meet(self.time, other.provenance, other.time)
    }

    /// Whether it is a single, known object. Two such of one loop meet only if they are equal.
    pub fn is_one_object(self) -> bool {
        self.provenance.is_one_object()
    }

    /// The stack slot, fresh allocation or `no_alias` parameter that it is.
    pub fn local(self) -> Option<Value> {
        if let Provenance::Local { object, .. } = self.provenance { Some(object) } else { None }
    }

    /// Whether it is a global that nothing writes.
    pub fn is_constant_global(self, func: &Function) -> bool {
        self.local().is_none() && self.provenance.is_constant(func)
    }
}

impl AliasCache {
    /// What an address points into at an instruction that accesses it.
    pub fn pointee(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        address: Value,
        access: Inst,
    ) -> Pointee {
        let provenance = self.provenances.of(func, forest, address);
        let Location { is_private, time, .. } =
            Location::anywhere(func, forest, &mut self.provenances, access, provenance)
                .in_space_of(func, address);
        Pointee { provenance, is_private: is_private.filter(|_| !provenance.is_one_object()), time }
    }
}
