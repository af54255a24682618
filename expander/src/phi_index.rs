//! Finds a loop's phis by their recurrences.

use chrec_ir::{Type, Value};
use chrec_loops::Loop;
use chrec_scev::{Expr, ScalarEvolution};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::limits;

/// The phis of the loops that have been asked about, by their recurrences.
#[derive(Debug, Default)]
pub(crate) struct PhiIndex {
    phis: FxHashMap<Expr, SmallVec<[Value; 1]>>,
    /// For each loop, the types under which its phis are listed.
    listed: FxHashMap<Loop, SmallVec<[Type; 2]>>,
    /// Those made [afresh](crate::Request::afresh). They rest on their leaves alone.
    pub(crate) fresh: FxHashMap<Expr, Value>,
}

pub(crate) type Twins = SmallVec<[Value; limits::TWINS]>;

impl PhiIndex {
    pub(crate) fn add(&mut self, recurrence: Expr, phi: Value) {
        let twins = self.phis.entry(recurrence).or_default();
        if !twins.contains(&phi) {
            twins.push(phi);
        }
    }

    /// The phis that equal the recurrence, or do once truncated; those of its own type first.
    pub(crate) fn find(&mut self, scev: &ScalarEvolution<'_>, lp: Loop, recurrence: Expr) -> Twins {
        let (func, ty) = (scev.func(), recurrence.ty());
        let listed = self.listed.entry(lp).or_default();
        if !listed.contains(&ty) {
            listed.push(ty);
            let is_wider = |phi: &Value| {
                ty.is_int() && func.ty(*phi).is_int() && func.ty(*phi).bits() > ty.bits()
            };
            let phis = || func.phis(scev.loops().header(lp));
            for phi in phis().filter(|&phi| func.ty(phi) == ty).chain(phis().filter(is_wider)) {
                let own = scev.value_in(phi, lp).ok().filter(|&own| scev.has_recurrence(own));
                for form in own.into_iter().chain(own.and_then(|_| scev.value(phi).ok())) {
                    self.add(
                        if form.ty() == ty {
                            form
                        } else {
                            scev.zext_or_trunc(form, ty).unwrap_or(form)
                        },
                        phi,
                    );
                }
            }
        }
        self.phis
            .get(&recurrence)
            .into_iter()
            .flatten()
            .copied()
            .filter(|&phi| func.has_value(phi))
            .take(limits::TWINS)
            .collect()
    }
}
