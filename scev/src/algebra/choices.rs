//! Minima, maxima, comparisons and selects.
//!
//! `a < b ? a : b` and `min(a, b)` must be one term, or `for (i = 0; i < min(a, b); i++)` would have
//! two counts that nothing shows to be equal. So a select that picks by order becomes an extremum,
//! and an operand that ranges show can never win is dropped.

use chrec_ir::Predicate;
use rustc_hash::FxHashSet;

use super::{Extremum, Op, Term, Terms};
use crate::interval::Interval;
use crate::number::{Signed, Signedness, Unsigned, Z};

impl Extremum {
    /// The least or greatest of one or more terms of one width.
    pub(crate) fn of<'a>(mut self, terms: &[Term<'a>]) -> Term<'a> {
        if terms.iter().all(|term| term.is_non_negative()) {
            self.sign = Unsigned;
        }
        let mut operands = self.contenders(terms, Op::Extremum(self));
        operands.sort_unstable_by_key(|term| (!term.is_const(), term.order()));
        operands.dedup();
        let first = operands[0];
        if operands.len() == 1 {
            return first;
        }
        match narrowed(&operands, self.sign) {
            Some((narrow, sign)) => Self { sign, ..self }.of(&narrow).resize(sign, first.bits),
            None => first.algebra.node(Op::Extremum(self), first.bits, &operands),
        }
    }

    /// The operands of nested `op`s, without those whose range shows that another is as good.
    fn contenders<'a>(self, terms: &[Term<'a>], op: Op) -> Terms<'a> {
        let mut flat = Terms::new();
        for term in terms {
            flat.extend_from_slice(if term.op == op {
                term.operands
            } else {
                std::slice::from_ref(term)
            });
        }
        let merit = |term: Term<'a>| {
            if self.is_max { term.interval(self.sign) } else { -term.interval(self.sign) }
        };
        let rank = |term: &Term<'a>| (merit(*term).lo, merit(*term).hi, term.order());
        let best = flat.iter().copied().max_by_key(rank).expect("an extremum has operands");
        flat.retain(|term| *term == best || merit(*term).hi > merit(best).lo);
        flat
    }
}

/// The operands of extensions from one width, where an order on them decides the order `sign` on
/// the extended terms. Constants that fit count as extensions.
fn narrowed<'a>(terms: &[Term<'a>], sign: Signedness) -> Option<(Terms<'a>, Signedness)> {
    let (sample, extension) = terms.iter().find_map(|term| term.as_extension())?;
    let narrow = |term: &Term<'a>| match term.as_extension() {
        Some((inner, how)) => (how == extension && inner.bits == sample.bits).then_some(inner),
        None => {
            let fits = |&value: &Z| Interval::of_type(extension, sample.bits).contains(value);
            term.as_signed().filter(fits).map(|value| sample.like(value))
        }
    };
    let narrow = terms.iter().map(narrow).collect::<Option<_>>()?;
    (extension == Unsigned || sign == Signed).then_some((narrow, extension))
}

impl<'a> Term<'a> {
    pub(crate) fn umin(self, other: Self) -> Self {
        Extremum::UMIN.of(&[self, other])
    }

    pub(crate) fn umax(self, other: Self) -> Self {
        Extremum::UMAX.of(&[self, other])
    }

    /// `self - other`, or zero if that would be negative.
    pub(crate) fn saturating_sub(self, other: Self) -> Self {
        self - self.umin(other)
    }

    /// The unsigned minimum of one or more terms, where those after a zero may be poison.
    pub(crate) fn sequential_min(terms: &[Self]) -> Self {
        let mut operands = Extremum::UMIN.contenders(terms, Op::SequentialMin);
        if operands.len() > 1 {
            let mut seen = FxHashSet::default();
            operands.retain(|term| seen.insert(*term));
        }
        let mut may_stop =
            operands.iter().skip_while(|term| term.interval(Unsigned).lo > 0).skip(1);
        if may_stop.all(|term| term.is_const()) {
            return Extremum::UMIN.of(&operands);
        }
        operands[0].algebra.node(Op::SequentialMin, operands[0].bits, &operands)
    }

    pub(crate) fn equals(self, other: Self) -> Self {
        self.compare(Predicate::Eq, other)
    }

    pub(crate) fn is_zero(self) -> Self {
        self.equals(self.like(0))
    }

    pub(crate) fn compare(self, predicate: Predicate, other: Self) -> Self {
        use Predicate::*;
        if matches!(predicate, Ugt | Uge | Sgt | Sge) {
            return other.compare(predicate.swapped(), self);
        }
        if let Some(truth) = self.decide(predicate, other) {
            return self.algebra.truth(truth);
        }
        let sign = if predicate.is_equality() { Signed } else { Signedness::of(predicate) };
        if let Some((narrow, sign)) = narrowed(&[self, other], sign) {
            return narrow[0].compare(predicate.with_signedness(sign == Signed), narrow[1]);
        }
        if !predicate.is_equality() {
            return self.algebra.node(Op::Compare(predicate), 1, &[self, other]);
        }
        let (first, second) = self.in_order(other);
        match first.as_truth() {
            Some(truth) if self.bits == 1 && truth == (predicate == Eq) => second,
            Some(_) if self.bits == 1 => !second,
            _ => self.algebra.node(Op::Compare(predicate), 1, &[second, first]),
        }
    }

    /// The outcome of `==`, `!=`, `<` or `<=`, if ranges decide it.
    fn decide(self, predicate: Predicate, other: Self) -> Option<bool> {
        use std::cmp::Ordering::*;
        if self == other {
            return Some(predicate.holds_for(Equal));
        }
        let apart = |sign| {
            let (a, b) = (self.interval(sign), other.interval(sign));
            a.hi < b.lo || b.hi < a.lo
        };
        if predicate.is_equality() {
            let differ =
                apart(Signed) || apart(Unsigned) || self.constant_distance(other).is_some();
            return differ.then_some(predicate == Predicate::Ne);
        }
        let sign = Signedness::of(predicate);
        let (a, b) = (self.interval(sign), other.interval(sign));
        let (at_worst, at_best) =
            (predicate.holds_for(a.hi.cmp(&b.lo)), predicate.holds_for(a.lo.cmp(&b.hi)));
        (at_worst == at_best).then_some(at_worst)
    }

    /// `self && other`, which does not look at `other` if `self` is false.
    pub(crate) fn and_then(self, other: Self) -> Self {
        self.select(other, self.like(0))
    }

    /// `self || other`, which does not look at `other` if `self` is true.
    pub(crate) fn or_else(self, other: Self) -> Self {
        self.select(self.like(1), other)
    }

    /// `if self { yes } else { no }`.
    pub(crate) fn select(self, yes: Self, no: Self) -> Self {
        if let Some(truth) = self.as_truth() {
            return if truth { yes } else { no };
        }
        if self.op == Op::Sum && self.constant != 0 {
            return (!self).select(no, yes);
        }
        if let Some(distance) = yes.constant_distance(no) {
            return no.plus_multiple(self.zext(no.bits), distance);
        }
        if let Some(extremum) = self.select_as_extremum(yes, no) {
            return extremum;
        }
        // What both arms add is needed either way, so it may move out.
        let common = yes.filter_addends(|atom, scale| no.scale_of(atom) == scale);
        common + self.algebra.node(Op::Select, yes.bits, &[self, yes - common, no - common])
    }

    /// What the term chooses by, if it is a select, an extended condition or the extremum of two.
    pub(crate) fn as_choice(self) -> Option<Self> {
        match (self.op, self.operands) {
            (Op::Select | Op::Extend(_), &[condition, ..]) if condition.bits == 1 => {
                Some(condition)
            }
            (Op::Extremum(kind), &[a, b]) => {
                Some(a.compare(kind.sign.at_most(), b)).filter(|order| !order.is_const())
            }
            _ => None,
        }
    }

    /// The term, where a condition is known.
    pub(crate) fn given(self, condition: Self, truth: bool) -> Self {
        let (negation, leaves) = (!condition, condition.summary.leaves);
        let truth_of = |other: Self| {
            (other == condition || other == negation).then_some(truth == (other == condition))
        };
        self.rewrite(&mut |term| match (truth_of(term), term.op) {
            (Some(truth), _) => Some(self.algebra.truth(truth)),
            _ if term.summary.leaves & leaves != leaves => Some(term),
            (_, Op::Extremum(kind)) => {
                let is_in_order = truth_of(term.as_choice()?)?;
                Some(term.operands[usize::from(is_in_order == kind.is_max)].given(condition, truth))
            }
            _ => None,
        })
    }

    /// Recognises `a < b ? a + d : b + d` and its kin.
    fn select_as_extremum(self, yes: Self, no: Self) -> Option<Self> {
        let (Op::Compare(predicate), &[a, b]) = (self.op, self.operands) else { return None };
        let (predicate, a, b) = match predicate {
            _ if a.bits > yes.bits || yes.bits == 1 => return None,
            Predicate::Eq if b.is(0) => (Predicate::Ule, a, b),
            Predicate::Ne if b.is(0) => (Predicate::Ult, b, a),
            Predicate::Eq | Predicate::Ne => return None,
            _ => (predicate, a, b),
        };
        let sign = Signedness::of(predicate);
        // Against a constant, `<` and `<=` are two ways to write one test.
        let gap = if predicate == sign.less() { 1 } else { -1 };
        let other_way = match (a.is_const(), b.is_const()) {
            (true, _) => Some((a.plus(gap), b)),
            (_, true) => Some((a, b.plus(-gap))),
            _ => None,
        };
        std::iter::once((a, b)).chain(other_way).find_map(|(a, b)| {
            let widen = |term: Self| term.resize(sign, yes.bits);
            let (kind, offset) = match (yes - widen(a), yes - widen(b)) {
                (offset, _) if offset == no - widen(b) => (Extremum::min(sign), offset),
                (_, offset) if offset == no - widen(a) => (Extremum::max(sign), offset),
                _ => return None,
            };
            Some(widen(kind.of(&[a, b])) + offset)
        })
    }
}
