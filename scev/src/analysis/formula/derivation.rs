//! Turns a term, which computes modulo 2^n, into a formula over the integers.
//!
//! ```text
//! if (i <= m)  for (long j = i; j != m + 1; j++)       zext(m + 1) - i - 1   becomes   m - i
//! ```
//!
//! Do a term's sums and products without wrapping, and drop its truncations: the result is *congruent*
//! to the term. If the prover shows that it lies within the type, the two are equal, and the term is
//! *opened*. Like addends then cancel, even if a cast stood between them. What cannot be opened keeps
//! its wrap, in writing.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Formula;
use crate::algebra::{Op, Term};
use crate::analysis::expr::{Session, Typed};
use crate::analysis::{Expr, Operator};
use crate::guards::Scope;
use crate::interval::Interval;
use crate::limits;
use crate::number::{EXACT, Signed, Signedness, Unsigned, Z, pow2};
use crate::prover::Prover;
use crate::translation::Condition;

/// How the leaves are read. All parts of a formula must agree on that.
struct Readings<'a, 'd> {
    declared: &'d dyn Fn(Expr) -> Option<Signedness>,
    chosen: RefCell<FxHashMap<Term<'a>, Signedness>>,
}

/// The work in one scope. Each arm of a select has its own.
pub(super) struct Derivation<'a, 'e, 'd> {
    session: Session<'a, 'e>,
    readings: &'d Readings<'a, 'd>,
    scope: Scope<'a>,
    /// The leaves of what the scope holds beside its guards. Only a search finds that.
    supposed: u64,
    opened: RefCell<FxHashMap<(Term<'a>, Signedness), Option<Term<'a>>>>,
}

impl<'a> Derivation<'a, '_, '_> {
    /// The term read as unsigned, where `facts` are not negative. `None` if that needs a constant of more than 128 bits.
    pub(super) fn run(
        session: Session<'a, '_>,
        term: Term<'a>,
        scope: Scope<'a>,
        facts: &[Term<'a>],
        declared: &dyn Fn(Expr) -> Option<Signedness>,
    ) -> Option<Formula> {
        let readings = Readings { declared, chosen: RefCell::default() };
        let scope =
            facts.iter().fold(scope, |all, &it| session.guards().supposing_non_negative(all, it));
        let supposed = facts.iter().fold(0, |leaves, fact| leaves | fact.summary.leaves);
        let derivation = Derivation {
            session,
            readings: &readings,
            scope,
            supposed,
            opened: RefCell::default(),
        };
        derivation.simplified(term, Unsigned)
    }

    fn prover(&self) -> Prover<'a, '_> {
        self.session.prover(limits::QUICK)
    }

    fn is_within(&self, exact: Term<'a>, interval: Interval) -> bool {
        let searching = || self.prover().relating().with_budget(limits::COUNTS);
        self.prover().is_within(exact, interval, self.scope)
            || (exact.summary.leaves & self.supposed != 0
                && searching().is_within(exact, interval, self.scope))
    }

    fn supposing(&self, condition: Condition<'a>) -> Self {
        let scope = self.session.guards().supposing(self.scope, condition);
        Self { scope, opened: RefCell::default(), ..*self }
    }

    fn simplified(&self, term: Term<'a>, sign: Signedness) -> Option<Formula> {
        self.read(self.prover().simplify(term, self.scope), sign)
    }

    fn read(&self, term: Term<'a>, sign: Signedness) -> Option<Formula> {
        self.write(self.exact(term, sign))
    }

    /// The integer that a term stands for, opened if it can be.
    fn exact(&self, term: Term<'a>, sign: Signedness) -> Term<'a> {
        self.open(term, sign).unwrap_or_else(|| term.lift(sign))
    }

    fn open(&self, term: Term<'a>, sign: Signedness) -> Option<Term<'a>> {
        if let Some(&known) = self.opened.borrow().get(&(term, sign)) {
            return known;
        }
        let mut candidates = vec![self.congruent(term, sign), self.congruent(term, sign.other())];
        candidates.dedup();
        // Constants are stored as signed, so `255 - x` has become `-1 - x`.
        if term.constant != 0 {
            candidates.push(candidates[0].plus(pow2(term.bits)));
        }
        let limits = Interval::of_type(sign, term.bits);
        // A quotient that is rounded up is no larger than its dividend.
        let is_quotient = |exact| {
            split_rounded_quotient(exact).is_some_and(|(rest, scale, [dividend, _])| {
                rest.is(0) && scale == 1 && dividend.interval(Unsigned).within(limits)
            })
        };
        let fits = |&it: &Term<'a>| is_quotient(it) || self.is_within(it, limits);
        let found = candidates.into_iter().find(fits);
        self.opened.borrow_mut().insert((term, sign), found);
        found
    }

    /// An exact term with the same low bits. Atoms that could be read either way follow `hint`.
    fn congruent(&self, term: Term<'a>, hint: Signedness) -> Term<'a> {
        let number = |number: Z| self.session.algebra.constant(number, EXACT);
        match (term.op, term.operands) {
            (Op::Const | Op::Sum, _) => {
                let add = |sum, (atom, scale)| sum + self.congruent(atom, hint).times(scale);
                term.addends().fold(number(term.constant), add)
            }
            (Op::Product, factors) => {
                factors.iter().fold(number(Z::ONE), |all, &it| all * self.congruent(it, hint))
            }
            (Op::Trunc, &[wide]) => self.congruent(wide, hint),
            (Op::Extend(sign), &[narrow]) => self.exact(narrow, sign),
            _ if term.is_leaf() => term.lift(self.declared(term).unwrap_or(hint)),
            (op, _) => self
                .without_division(term)
                .unwrap_or_else(|| term.lift(op.reading().unwrap_or(hint))),
        }
    }

    /// `(4·n - 4) / 4` is `n - 1`, and a remainder by a power of two is a truncation.
    fn without_division(&self, term: Term<'a>) -> Option<Term<'a>> {
        if let Some((dividend, divisor)) = term.as_quotient() {
            return self.open(dividend, Unsigned)?.floor_quotient(divisor);
        }
        let (dividend, divisor) = term.as_remainder()?;
        self.open(dividend.trunc(divisor.log2()?), Unsigned)
    }

    /// Writes an exact term.
    fn write(&self, exact: Term<'a>) -> Option<Formula> {
        match (exact.op, exact.operands) {
            (Op::Extend(sign), &[narrow]) => self.write_atom(narrow, sign),
            (Op::Product, factors) => factors
                .iter()
                .map(|&it| self.write(it))
                .collect::<Option<_>>()
                .map(Formula::Product),
            (Op::Const | Op::Sum, _) => self.write_excess(exact).or_else(|| self.write_sum(exact)),
            _ => None,
        }
    }

    fn write_sum(&self, mut exact: Term<'a>) -> Option<Formula> {
        let mut parts = Vec::new();
        while let Some((rest, scale, operands)) = split_rounded_quotient(exact) {
            let [a, b] = operands.map(|it| self.read(it, Unsigned));
            parts.push((Some(Formula::DivideUp(Box::new([a?, b?]))), scale));
            exact = rest;
        }
        for (atom, scale) in exact.addends() {
            parts.push((Some(self.write(atom)?), scale));
        }
        if exact.constant != 0 || parts.is_empty() {
            parts.push((None, exact.constant));
        }
        let (mut added, mut subtracted) = (Vec::new(), Vec::new());
        for (part, scale) in parts {
            let size = Formula::Constant(scale.abs().to_u128()?);
            let scaled = match part {
                None => size,
                Some(part) if scale.abs() == 1 => part,
                Some(Formula::Product(factors)) => Formula::Product([vec![size], factors].concat()),
                Some(part) => Formula::Product(vec![size, part]),
            };
            if scale < 0 { subtracted.push(scaled) } else { added.push(scaled) }
        }
        match (added.len(), subtracted.len()) {
            (1, 0) => added.pop(),
            _ => Some(Formula::Sum(added, subtracted)),
        }
    }

    /// `max(a, b) - a` is `max(0, b - a)`, and so is `b - min(a, b)`.
    fn write_excess(&self, sum: Term<'a>) -> Option<Formula> {
        sum.addends().filter(|(_, scale)| scale.abs() == 1).find_map(|(atom, scale)| {
            let (narrow, sign) = atom.as_extension()?;
            let Op::Extremum(kind) = narrow.op else { return None };
            if !self.reads_alike(narrow, sign, kind.sign) {
                return None;
            }
            let rest = sum - atom.times(scale);
            let moved = |&operand| rest + self.exact(operand, kind.sign).times(scale);
            let mut operands: Vec<_> = narrow.operands.iter().map(moved).collect();
            let zero = operands.iter().position(|operand| operand.is(0))?;
            operands.swap(0, zero);
            let extremum = if kind.is_max == (scale == 1) { Operator::Max } else { Operator::Min };
            let operands = operands.into_iter().map(|it| self.write(it)).collect::<Option<_>>()?;
            Some(Formula::Apply(extremum(Signed), narrow.bits, operands))
        })
    }

    /// Writes the lift of a term that has not been opened.
    fn write_atom(&self, term: Term<'a>, sign: Signedness) -> Option<Formula> {
        let wrapped = |formula| Formula::Wrap(sign, term.bits, Box::new(formula));
        let (formula, natural) = match (term.op, term.operands) {
            (Op::Sum | Op::Product | Op::Trunc | Op::Extend(_), _) => {
                return self.write(self.congruent(term, sign)).map(wrapped);
            }
            // Freezing matters only where the value is poison.
            (Op::Frozen(value), _) => return self.write_atom(self.session.opaque(value), sign),
            _ if term.is_leaf() => {
                let natural = self.reading_of_leaf(term, sign);
                (Formula::Read(self.leaf(term), natural), natural)
            }
            (Op::Select, &[condition, yes, no]) => {
                let holds = Condition::Term(condition);
                let operands = vec![
                    self.read(condition, Unsigned)?,
                    self.supposing(holds).simplified(yes, sign)?,
                    self.supposing(holds.negated()).simplified(no, sign)?,
                ];
                (Formula::Apply(Operator::Select, term.bits, operands), sign)
            }
            (op, operands) => {
                let reading = self.reading_of_operands(term);
                let read = |(position, &operand)| match (op, position) {
                    (Op::ShiftRight(_), 1) => self.read(operand, Unsigned),
                    _ => self.read(operand, reading),
                };
                let operands = operands.iter().enumerate().map(read).collect::<Option<_>>()?;
                let formula = Formula::Apply(Operator::from_op(op)?, term.bits, operands);
                if self.may_overflow(term) {
                    return Some(wrapped(formula));
                }
                (formula, op.reading()?)
            }
        };
        Some(if self.reads_alike(term, sign, natural) { formula } else { wrapped(formula) })
    }

    fn reading_of_operands(&self, term: Term<'a>) -> Signedness {
        match term.op {
            // Either will do, so take one that needs no wrap.
            Op::Compare(predicate) if predicate.is_equality() => {
                let is_plain = |&side: &Term<'a>| self.open(side, Unsigned).is_some();
                if term.operands.iter().all(is_plain) { Unsigned } else { Signed }
            }
            Op::Compare(predicate) => Signedness::of(predicate),
            op => op.reading().unwrap_or(Unsigned),
        }
    }

    /// Whether an operation on integers may give more than the term's type holds.
    fn may_overflow(&self, term: Term<'a>) -> bool {
        let (prover, scope) = (self.prover(), self.scope);
        match (term.op, term.operands) {
            (Op::Pow2, &[n]) => !prover.is_at_most(n.lift(Unsigned), term.bits - 1, scope),
            // The least integer, divided by -1.
            (Op::Div(Signed), &[a, b]) => {
                b.as_signed().is_none_or(|divisor| divisor == -1)
                    && !prover.is_at_least(b.lift(Signed), 0, scope)
                    && !prover.is_at_least(a.lift(Signed), Signed.min(term.bits) + 1, scope)
            }
            _ => false,
        }
    }

    fn reads_alike(&self, term: Term<'a>, a: Signedness, b: Signedness) -> bool {
        a == b || self.prover().is_at_least(term.lift(Signed), 0, self.scope)
    }

    fn reading_of_leaf(&self, leaf: Term<'a>, wanted: Signedness) -> Signedness {
        let chosen = || *self.readings.chosen.borrow_mut().entry(leaf).or_insert(wanted);
        self.declared(leaf).unwrap_or_else(chosen)
    }

    fn declared(&self, leaf: Term<'a>) -> Option<Signedness> {
        let leaf = self.leaf(leaf);
        if leaf.ty().is_ptr() { Some(Unsigned) } else { (self.readings.declared)(leaf) }
    }

    /// A pointer stands for its address.
    fn leaf(&self, term: Term<'a>) -> Expr {
        let ty = match term.op {
            Op::Value(value) => Some(self.session.func.ty(value)),
            Op::Symbol(_, ty) => Some(ty),
            _ => None,
        };
        match ty.filter(|ty| ty.is_ptr()) {
            Some(ty) => self.session.publish(Typed { term, base: Some(term), ty }),
            None => self.session.publish(term),
        }
    }
}

/// Finds a multiple of what [`Term::udiv_up`] makes of `x` and `d`: `(x - min(x, 1)) / d + min(x, 1)`.
/// Gives the rest of the sum, the multiple, and `[x, d]`.
fn split_rounded_quotient(sum: Term<'_>) -> Option<(Term<'_>, Z, [Term<'_>; 2])> {
    sum.addends().find_map(|(quotient, scale)| {
        let (narrow, Unsigned) = quotient.as_extension()? else { return None };
        let [lessened, divisor] = narrow.operands_of(Op::Div(Unsigned))?;
        sum.addends().filter(|&(_, other)| other == scale).find_map(|(any, _)| {
            let (bit, Unsigned) = any.as_extension()? else { return None };
            if bit.bits > narrow.bits {
                return None;
            }
            let dividend = lessened + bit.zext(narrow.bits);
            let is_rounding = dividend.umin(dividend.like(1)) == bit.zext(narrow.bits);
            is_rounding.then(|| (sum - (quotient + any).times(scale), scale, [dividend, divisor]))
        })
    })
}
