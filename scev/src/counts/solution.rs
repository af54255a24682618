//! What is known of the iteration in which a condition first holds.
//!
//! ```text
//! for (i = 0; i != n; i += 2)
//! ```
//!
//! The test fails in iteration `n / 2`, but only if `n` is even. So a solution is a record, as in GCC:
//! a count, the conditions under which it holds, and a bound that may hold without them.

use std::cell::Cell;

use crate::algebra::Term;
use crate::guards::Scope;
use crate::limits;
use crate::number::{MAX_BITS, Unsigned, Z};
use crate::prover::Prover;
use crate::reason::Reason;
use crate::translation::Translator;

/// All that is known about a condition.
#[derive(Clone, Copy)]
pub(crate) struct Solution<'a> {
    pub(crate) exit: Result<ExitCount<'a>, Reason>,
    pub(crate) bound: Option<Bound<'a>>,
}

/// The first iteration in which a condition holds.
#[derive(Clone, Copy)]
pub(crate) struct ExitCount<'a> {
    pub(crate) count: Term<'a>,
    /// What the count does not exceed, if the condition holds at all.
    pub(crate) most: Cap<'a>,
    /// If this is false, the condition never holds.
    pub(crate) taken_if: Term<'a>,
    /// If this is false, nothing is known.
    pub(crate) assuming: Term<'a>,
    /// Why the last two are not simply true.
    pub(super) doubt: Reason,
    /// The condition goes on holding in all later iterations.
    pub(crate) persists: bool,
}

/// An iteration by which a condition has held, or the behaviour has become undefined.
#[derive(Clone, Copy)]
pub(crate) struct Bound<'a> {
    pub(crate) count: Term<'a>,
    pub(crate) most: Cap<'a>,
}

/// A constant bound. The best one takes ranges, which most callers have no use for, so it is kept
/// as a recipe until it is asked for.
#[derive(Clone, Copy)]
pub(crate) struct Cap<'a> {
    known: Z,
    better: Option<&'a Recipe<'a>>,
}

enum Recipe<'a> {
    /// `(distance + padding) / stride`, rounded down, for the greatest exact distance in the scope.
    Quotient {
        distance: Term<'a>,
        padding: Z,
        stride: Z,
        scope: Scope<'a>,
        value: Cell<Option<Z>>,
    },
    Least(&'a [Cap<'a>]),
    Greatest(&'a [Cap<'a>]),
}

impl<'a> Cap<'a> {
    pub(super) fn constant(most: Z) -> Self {
        Self { known: most.max(Z::ZERO), better: None }
    }

    /// The least of one or more caps, for terms like `like`.
    pub(super) fn least(caps: &[Self], like: Term<'a>) -> Self {
        let (arena, known) = (like.algebra.arena, caps.iter().map(|cap| cap.known).min());
        let mut recipes = caps.iter().filter_map(|cap| cap.better);
        let better = match recipes.next() {
            Some(first) if recipes.any(|other| !std::ptr::eq(first, other)) => {
                Some(&*arena.alloc(Recipe::Least(arena.alloc_slice_copy(caps))))
            }
            only => only,
        };
        Self { known: known.expect("there is a cap"), better }
    }

    pub(super) fn greatest(caps: &[Self], like: Term<'a>) -> Self {
        let (arena, known) = (like.algebra.arena, caps.iter().map(|cap| cap.known).max());
        let better = arena.alloc(Recipe::Greatest(arena.alloc_slice_copy(caps)));
        Self { known: known.expect("there is a cap"), better: Some(better) }
    }

    pub(crate) fn value(self, prover: &Prover<'a, '_>) -> Z {
        let values = |caps: &'a [Self]| caps.iter().map(|cap| cap.value(prover));
        let better = match self.better {
            None => None,
            Some(Recipe::Least(caps)) => values(caps).min(),
            Some(Recipe::Greatest(caps)) => values(caps).max(),
            Some(&Recipe::Quotient { distance, padding, stride, scope, ref value }) => {
                Some(crate::remembered::once(value, || {
                    (farthest(distance, prover, scope) + padding).floor_div(stride).max(Z::ZERO)
                }))
            }
        };
        better.map_or(self.known, |better| better.min(self.known))
    }
}

/// The most that an exact distance can be in a scope.
fn farthest<'a>(distance: Term<'a>, prover: &Prover<'a, '_>, scope: Scope<'a>) -> Z {
    let quick = prover.with_budget(limits::QUICK);
    let most = quick.upper_bound(distance, scope).min(distance.range.hi);
    // A small sum like `8·(n / 8) - 8` is huge only by wrapping below zero. A proof that it does not
    // gains enough to be worth a search.
    let Some((sum, Unsigned)) = distance.as_extension() else { return most };
    let exact = sum.unwrapped(Unsigned);
    let is_small = exact.range.hi < most.floor_div(Z::from(2))
        && prover.with_budget(limits::THOROUGH).is_at_least(exact, 0, scope);
    if is_small { quick.upper_bound(exact, scope).min(exact.range.hi) } else { most }
}

impl<'a> ExitCount<'a> {
    pub(super) fn new(count: Term<'a>) -> Self {
        let sure = count.algebra.truth(true);
        let most = Cap::constant(count.interval(Unsigned).hi);
        let doubt = Reason::InvariantTest;
        Self { count, most, taken_if: sure, assuming: sure, doubt, persists: false }
    }

    /// For a condition that does not hold in any iteration.
    pub(super) fn never(terms: &Translator<'a, '_>) -> Self {
        let no = terms.algebra.truth(false);
        Self { taken_if: no, persists: true, ..Self::new(no) }
    }

    pub(super) fn at_most(mut self, most: Z) -> Self {
        self.most.known = self.most.known.min(most.max(Z::ZERO));
        self
    }

    /// The count is at most `(distance + padding) / stride`, whatever the scope allows of the distance.
    pub(super) fn at_most_quotient(
        mut self,
        distance: Term<'a>,
        padding: Z,
        stride: Z,
        scope: Scope<'a>,
    ) -> Self {
        let recipe = Recipe::Quotient { distance, padding, stride, scope, value: Cell::new(None) };
        if distance.is_const() {
            return self.at_most((distance.constant + padding).floor_div(stride));
        }
        self.most.better = Some(distance.algebra.arena.alloc(recipe));
        self
    }

    pub(super) fn only_if(self, condition: Term<'a>, doubt: Reason) -> Self {
        match condition.is(1) {
            true => self,
            false => Self { taken_if: self.taken_if.and_then(condition), doubt, ..self },
        }
    }

    pub(super) fn provided(self, condition: Term<'a>, doubt: Reason) -> Self {
        match condition.is(1) {
            true => self,
            false => Self { assuming: self.assuming.and_then(condition), doubt, ..self },
        }
    }

    pub(super) fn persisting(self, persists: bool) -> Self {
        Self { persists, ..self }
    }

    pub(crate) fn is_certain(&self) -> bool {
        self.taken_if.is(1) && self.assuming.is(1)
    }

    pub(crate) fn is_never(&self) -> bool {
        self.taken_if.is(0) && self.assuming.is(1)
    }

    /// Whether the count is right, but it is known only at run time whether the exit is taken.
    pub(super) fn is_conditional(&self) -> bool {
        self.assuming.is(1) && !self.taken_if.is_const()
    }

    /// The count, and the condition under which the exit is taken then.
    pub(crate) fn predicated(&self) -> Option<(Term<'a>, Term<'a>)> {
        let assumption = self.assuming.and_then(self.taken_if);
        (!assumption.is(0)).then_some((self.count, assumption))
    }

    /// Why there is no exact count. Passes act on `NeverExits`, so nothing else says it.
    pub(crate) fn reason(&self) -> Reason {
        if self.is_never() { Reason::NeverExits } else { self.doubt }
    }
}

impl<'a> Bound<'a> {
    /// A constant bound, at least as wide as `like`.
    pub(super) fn constant(most: Z, like: Term<'a>) -> Option<Self> {
        let most = most.max(Z::ZERO);
        let bits = if most.magnitude() > like.bits {
            most.magnitude().next_power_of_two()
        } else {
            like.bits
        };
        (bits <= MAX_BITS)
            .then(|| Self { count: like.algebra.constant(most, bits), most: Cap::constant(most) })
    }
}

impl<'a> From<ExitCount<'a>> for Solution<'a> {
    fn from(exit: ExitCount<'a>) -> Self {
        let bound = exit.is_certain().then_some(Bound { count: exit.count, most: exit.most });
        Self { exit: if exit.assuming.is(0) { Err(exit.doubt) } else { Ok(exit) }, bound }
    }
}

impl From<Reason> for Solution<'_> {
    fn from(reason: Reason) -> Self {
        Self { exit: Err(reason), bound: None }
    }
}

impl<'a> Solution<'a> {
    pub(super) fn or_bounded_by(self, bound: Option<Bound<'a>>) -> Self {
        Self { bound: self.bound.or(bound), ..self }
    }
}
