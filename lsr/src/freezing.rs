//! Decides which invariants must be frozen before the new code may use them.
//!
//! The new code has no flags, so it is poison or undef only where an invariant is. That is harmless
//! if the invariant goes into one value only, once, as it did before. But a variable serves needs
//! that did not depend on its start, and its start cancels against their invariant parts. So all that
//! a variable, a limit or a product is made of must be well defined, or is frozen.

use chrec_ir::Value;
use chrec_loops::{PoisonCheck, is_never_undef, is_well_defined};
use rustc_hash::FxHashSet;

use crate::atoms::AtomData;
use crate::body::Body;
use crate::plan::Plan;
use crate::price::Formula;
use crate::sum::{Atom, Sum};
use crate::uses::Kind;

/// The values to freeze, in order.
pub(crate) fn doubtful_leaves(body: &Body<'_>, plan: &Plan) -> Vec<Value> {
    let atoms = &plan.derived.atoms;
    let mut shared = Vec::<Atom>::new();
    let atoms_of = |sum: &Sum| sum.terms.clone().into_iter().map(|term| term.0).chain(sum.base);
    for variable in plan.rebuilt_variables() {
        let candidate = &plan.candidates[variable];
        let sums = candidate
            .form
            .sums()
            .into_iter()
            .chain(candidate.increments.iter().map(|(_, start)| start));
        shared.extend(sums.flat_map(atoms_of));
    }
    for (_, formula) in plan.choices() {
        match formula {
            Formula::Existing => {}
            Formula::Linear { rest, .. } => {
                let is_plain = |atom| {
                    atoms[atom].leaf.is_some()
                        && rest
                            .base
                            .is_none_or(|base| base != atom || rest.terms.contains(&(base, 1)))
                };
                shared.extend(atoms_of(rest).filter(|&atom| !is_plain(atom)))
            }
            Formula::Compare { limit: sum, .. } | Formula::Invariant(sum) => {
                shared.extend(atoms_of(sum))
            }
        }
    }
    shared.sort_unstable();
    shared.dedup();
    let mut leaves: Vec<Value> = shared
        .into_iter()
        .flat_map(|atom| body.scev.leaves(atoms[atom].expr).expect("the atom is ours"))
        .collect();
    leaves.sort_unstable();
    leaves.dedup();
    leaves.retain(|&leaf| !is_well_defined(body.func, leaf));
    if !leaves.is_empty() {
        let witnessed = witnessed(body, plan);
        let is_clean = |leaf| {
            is_never_undef(body.func, leaf)
                && PoisonCheck::default().allows(body.func, body.forest, leaf, body.entry)
        };
        leaves.retain(|&leaf| !witnessed.contains(&leaf) && !is_clean(leaf));
    }
    leaves
}

/// The values that would make the first iteration undefined if they were poison or undef: those
/// that it is sure to access memory by, or to branch on.
fn witnessed(body: &Body<'_>, plan: &Plan) -> FxHashSet<Value> {
    let is_sure = |inst| {
        body.scev.with_invariance(|cache, func, forest| {
            cache.sure_to_execute(func, forest, inst, body.lp).is_ok()
        })
    };
    let mut witnessed = FxHashSet::default();
    for need in &plan.needs {
        // A comparison may have one outcome for all that an undef value can be.
        let shows_undef = match &need.kind {
            Kind::Address => true,
            Kind::Test(test) if test.count.is_some() => false,
            _ => continue,
        };
        if is_sure(need.sites[0].place) {
            for &(atom, coefficient) in &need.form.start.terms {
                // An even coefficient hides the upper bits.
                let is_shown = |&leaf: &Value| {
                    (shows_undef && coefficient % 2 != 0) || is_never_undef(body.func, leaf)
                };
                match plan.derived.atoms[atom] {
                    AtomData { leaf: Some(leaf), .. } => {
                        witnessed.extend(Some(leaf).filter(is_shown))
                    }
                    AtomData { expr, .. } => witnessed.extend(
                        body.scev
                            .needed_leaves(expr)
                            .into_iter()
                            .filter(|&leaf| is_never_undef(body.func, leaf)),
                    ),
                }
            }
        }
    }
    witnessed
}
