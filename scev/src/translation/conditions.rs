//! Conditions, taken apart into tests joined by "and" and "or".
//!
//! `i < n && a[i] != 0` may come as an `and`, as a `select`, or as two branches and a phi. All have
//! the same *shape* here. It follows the instructions as far as possible, and not their terms, so
//! that the operands of a test keep their flags.

use std::cmp::Ordering;

use chrec_ir::{BinaryOp, CastOp, Edge, Flags, Opcode, Predicate, Value};
use chrec_loops::is_well_defined;
use smallvec::SmallVec;

use super::Translator;
use crate::algebra::{Linear, Op, Term};
use crate::limits::NESTING;
use crate::number::{Signedness, Z};

/// A term, and the value that it came from.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub(crate) term: Term<'a>,
    pub(crate) value: Option<Value>,
}

impl<'a> From<Term<'a>> for Operand<'a> {
    fn from(term: Term<'a>) -> Self {
        Self { term, value: None }
    }
}

/// `lhs predicate rhs`.
#[derive(Clone, Copy)]
pub(crate) struct Test<'a> {
    pub(crate) predicate: Predicate,
    pub(crate) lhs: Operand<'a>,
    pub(crate) rhs: Operand<'a>,
    /// The operands have the same sign bit, so either signedness gives the same answer.
    pub(crate) same_sign: bool,
}

impl<'a> Test<'a> {
    pub(crate) fn new(
        predicate: Predicate,
        lhs: impl Into<Operand<'a>>,
        rhs: impl Into<Operand<'a>>,
    ) -> Self {
        Self { predicate, lhs: lhs.into(), rhs: rhs.into(), same_sign: false }
    }

    pub(crate) fn negated(self) -> Self {
        Self { predicate: self.predicate.negated(), ..self }
    }

    pub(crate) fn swapped(self) -> Self {
        Self { predicate: self.predicate.swapped(), lhs: self.rhs, rhs: self.lhs, ..self }
    }

    /// The test under one of its [`readings`](Self::readings).
    pub(crate) fn read_as(self, sign: Signedness) -> Self {
        Self { predicate: self.predicate.with_signedness(sign == Signedness::Signed), ..self }
    }

    /// The same test without `>` and `>=`.
    pub(crate) fn ascending(self) -> Self {
        use Predicate::{Sge, Sgt, Uge, Ugt};
        if matches!(self.predicate, Ugt | Uge | Sgt | Sge) { self.swapped() } else { self }
    }

    /// The same, unless it is an equality.
    pub(crate) fn as_ascending(self) -> Option<Self> {
        (!self.predicate.is_equality()).then(|| self.ascending())
    }

    /// Whether equal operands fail the test.
    pub(crate) fn is_strict(self) -> bool {
        !self.predicate.holds_for(Ordering::Equal)
    }

    /// The signednesses under which the test may be read.
    pub(crate) fn readings(self) -> impl Iterator<Item = Signedness> {
        let sign = Signedness::of(self.predicate);
        std::iter::once(sign)
            .chain((self.same_sign || self.predicate.is_equality()).then_some(sign.other()))
    }

    /// The test with a constant on its right, if it has just one.
    pub(crate) fn against_constant(self) -> Option<Self> {
        match (self.lhs.term.is_const(), self.rhs.term.is_const()) {
            (false, true) => Some(self),
            (true, false) => Some(self.swapped()),
            _ => None,
        }
    }

    /// Whether the test is about how several terms relate, rather than about the range of one.
    #[inline]
    pub(crate) fn relates(self) -> bool {
        let (lhs, rhs) = (self.lhs.term, self.rhs.term);
        lhs.summary.relates || rhs.summary.relates || !(lhs.is_const() || rhs.is_const())
    }

    #[inline]
    pub(crate) fn leaves(self) -> u64 {
        self.lhs.term.summary.leaves | self.rhs.term.summary.leaves
    }

    pub(crate) fn to_term(self) -> Term<'a> {
        self.lhs.term.compare(self.predicate, self.rhs.term)
    }
}

/// Something that is true or false.
#[derive(Clone, Copy)]
pub(crate) enum Condition<'a> {
    /// The `i1` value is this.
    Value(Value, bool),
    /// The one-bit term is true.
    Term(Term<'a>),
    Test(Test<'a>),
}

impl Condition<'_> {
    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Value(value, truth) => Self::Value(value, !truth),
            Self::Term(term) => Self::Term(!term),
            Self::Test(test) => Self::Test(test.negated()),
        }
    }
}

/// The top of a condition.
pub(crate) enum Shape<'a> {
    Constant(bool),
    Test(Test<'a>),
    Junction(Junction<'a>),
}

pub(crate) struct Junction<'a> {
    /// "And", rather than "or".
    pub(crate) needs_all: bool,
    /// A part is looked at only if those before it have not decided, and may be poison otherwise.
    pub(crate) short_circuits: bool,
    pub(crate) parts: SmallVec<[Condition<'a>; 2]>,
}

impl<'a> Shape<'a> {
    fn junction(
        needs_all: bool,
        short_circuits: bool,
        parts: impl IntoIterator<Item = Condition<'a>>,
    ) -> Self {
        Self::Junction(Junction { needs_all, short_circuits, parts: parts.into_iter().collect() })
    }

    fn negated_unless(self, truth: bool) -> Self {
        match self {
            _ if truth => self,
            Self::Constant(value) => Self::Constant(!value),
            Self::Test(test) => Self::Test(test.negated()),
            Self::Junction(Junction { needs_all, short_circuits, parts }) => Self::junction(
                !needs_all,
                short_circuits,
                parts.into_iter().map(Condition::negated),
            ),
        }
    }
}

impl<'a> Translator<'a, '_> {
    pub(crate) fn operand(&self, value: Value) -> Operand<'a> {
        Operand { term: self.term(value), value: Some(value) }
    }

    pub(crate) fn lift_operand(&self, operand: Operand<'a>, sign: Signedness) -> Term<'a> {
        operand.value.map_or_else(|| operand.term.lift(sign), |value| self.lifted(value, sign))
    }

    /// The lift of an operand, if flags may say more of it than its term does.
    #[inline]
    pub(crate) fn lift_by_flags(&self, operand: Operand<'a>, sign: Signedness) -> Option<Term<'a>> {
        let value = operand
            .value
            .filter(|_| matches!(operand.term.op, Op::Sum | Op::Product | Op::Trunc))?;
        Some(self.lifted(value, sign)).filter(|exact| exact.operands != [operand.term])
    }

    /// An exact term that is non-negative just when an inequality holds, read in the given way.
    pub(crate) fn slack(&self, test: Test<'a>, sign: Signedness) -> Term<'a> {
        let Test { lhs, rhs, .. } = test.ascending();
        let mut slack = Linear::from(self.lift_operand(rhs, sign));
        slack.add(self.lift_operand(lhs, sign), (-1).into());
        slack.constant -= Z::from(test.is_strict());
        slack.finish(self.algebra)
    }

    pub(crate) fn condition_term(&self, condition: Condition<'a>) -> Term<'a> {
        match condition {
            Condition::Value(value, true) => self.term(value),
            Condition::Value(value, false) => !self.term(value),
            Condition::Term(term) => term,
            Condition::Test(test) => test.to_term(),
        }
    }

    /// What is known along an edge of a branch, or a case of a switch.
    pub(crate) fn edge_condition(&self, edge: Edge) -> Option<Condition<'a>> {
        let terminator = self.func.terminator(edge.from);
        match (self.func.opcode(terminator), self.func.operands(terminator)) {
            (Opcode::Branch, &[condition]) => Some(Condition::Value(condition, edge.index == 0)),
            (Opcode::Switch, operands) if edge.index > 0 => {
                self.case_test(operands[0], operands[edge.index]).map(Condition::Test)
            }
            _ => None,
        }
    }

    pub(crate) fn case_test(&self, key: Value, case: Value) -> Option<Test<'a>> {
        let plain = || Test::new(Predicate::Eq, self.operand(key), self.operand(case));
        self.width(key).map(|_| self.three_way(Predicate::Eq, key, case).unwrap_or_else(plain))
    }

    /// `(a < b ? -1 : a > b) predicate constant`, as one comparison of `a` and `b`: the one that holds
    /// in the same of their three orders.
    fn three_way(&self, predicate: Predicate, key: Value, constant: Value) -> Option<Test<'a>> {
        let func = self.func;
        let (Opcode::Select, &[first, ..]) = func.operation(key)? else { return None };
        let (Opcode::Compare(order), &[a, b]) = func.operation(first)? else { return None };
        let (limit, sign) =
            (self.term(func.as_const(constant).and(Some(constant))?), Signedness::of(order));
        let truth = |condition, ordering| match func.operation(condition)? {
            (Opcode::Compare(it), sides)
                if sides == [a, b] && (it.is_equality() || Signedness::of(it) == sign) =>
            {
                Some(it.holds_for(ordering))
            }
            _ => None,
        };
        let outcome = |ordering: Ordering| {
            let mut value = key;
            for _ in 0..2 {
                if let Some((Opcode::Select, &[choice, yes, no])) = func.operation(value) {
                    value = if truth(choice, ordering)? { yes } else { no };
                }
            }
            let number = match func.operation(value) {
                Some((Opcode::Cast(CastOp::ZExt), &[flag])) => {
                    limit.like(Z::from(truth(flag, ordering)?))
                }
                _ => self.term(func.as_const(value).and(Some(value))?),
            };
            number.compare(predicate, limit).as_truth()
        };
        let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
        let outcomes = [outcome(orders[0])?, outcome(orders[1])?, outcome(orders[2])?];
        let same = Predicate::ALL.iter().find(|it| {
            (it.is_equality() || Signedness::of(**it) == sign)
                && orders.map(|order| it.holds_for(order)) == outcomes
        });
        self.width(a).and(same).map(|&same| Test::new(same, self.operand(a), self.operand(b)))
    }

    pub(crate) fn shape(&self, condition: Condition<'a>) -> Shape<'a> {
        match condition {
            Condition::Value(value, truth) => self.value_shape(value, truth),
            Condition::Term(term) => term_shape(term),
            Condition::Test(test) => Shape::Test(test),
        }
    }

    fn value_shape(&self, mut value: Value, mut truth: bool) -> Shape<'a> {
        let func = self.func;
        let constant = |value| func.as_const(value).map(|int| !int.is_zero());
        let holds = |value| Condition::Value(value, true);
        for _ in 0..NESTING {
            let shape = match func.operation(value) {
                Some((Opcode::Binary(BinaryOp::Xor), &[a, b])) if constant(b) == Some(true) => {
                    (value, truth) = (a, !truth);
                    continue;
                }
                Some((Opcode::Freeze, &[a])) if is_well_defined(func, a) => {
                    value = a;
                    continue;
                }
                Some((Opcode::Compare(predicate), &[a, b]))
                    if self.width(a).is_some()
                        && let Some(test) = self.three_way(predicate, a, b) =>
                {
                    Shape::Test(test)
                }
                Some((Opcode::Compare(predicate), &[a, b])) if self.width(a).is_some() => {
                    let flags = func.def_inst(value).map_or(Flags::NONE, |inst| func.flags(inst));
                    let test = Test::new(predicate, self.operand(a), self.operand(b));
                    // A condition that was widened to an integer and is tested again.
                    if predicate.is_equality()
                        && test.rhs.term.is(0)
                        && let Some((Opcode::Cast(_), &[inner])) = func.operation(a)
                        && self.width(inner) == Some(1)
                    {
                        (value, truth) = (inner, truth == (predicate == Predicate::Ne));
                        continue;
                    }
                    Shape::Test(Test { same_sign: flags.contains(Flags::SAME_SIGN), ..test })
                }
                Some((Opcode::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[a, b])) => {
                    Shape::junction(op == BinaryOp::And, false, [holds(a), holds(b)])
                }
                Some((Opcode::Select, &[choice, yes, no])) => match (constant(yes), constant(no)) {
                    (None, Some(fixed)) => Shape::junction(
                        !fixed,
                        true,
                        [Condition::Value(choice, !fixed), holds(yes)],
                    ),
                    (Some(fixed), None) => {
                        Shape::junction(!fixed, true, [Condition::Value(choice, fixed), holds(no)])
                    }
                    _ => break,
                },
                Some((Opcode::Phi, _)) => match self.branching_junction(value) {
                    Some(shape) => shape,
                    None => break,
                },
                _ => break,
            };
            return shape.negated_unless(truth);
        }
        term_shape(self.term(value)).negated_unless(truth)
    }

    /// `a && b` or `a || b` as a front end writes it: a phi that has the same constant on all edges
    /// but one, which a chain of branches leads to.
    fn branching_junction(&self, phi: Value) -> Option<Shape<'a>> {
        let func = self.func;
        let block = self.phi_block(phi).filter(|&block| self.is_forward_merge(block))?;
        let (fixed, others): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) = func
            .incomings(phi)
            .take(2 * NESTING as usize)
            .partition(|&(_, value)| func.as_const(value).is_some());
        let (&[(mut edge, last)], &[(_, constant), ..]) = (&others[..], &fixed[..]) else {
            return None;
        };
        if fixed.len() + 1 != func.preds(block).len()
            || fixed.iter().any(|&(_, value)| value != constant)
        {
            return None;
        }
        let needs_all = func.as_const(constant)?.is_zero();
        let fork = self.loops.dominators().idom(block)?;
        let mut parts = SmallVec::<[_; 4]>::from_slice(&[Condition::Value(last, true)]);
        for _ in 0..2 * NESTING {
            if func.succs(edge.from).len() > 1 {
                let taken = self.edge_condition(edge)?;
                parts.push(if needs_all { taken } else { taken.negated() });
            }
            if edge.from == fork {
                return Some(Shape::junction(needs_all, true, parts.into_iter().rev()));
            }
            edge = *func.preds(edge.from).first().filter(|_| func.preds(edge.from).len() == 1)?;
        }
        None
    }
}

fn term_shape(term: Term<'_>) -> Shape<'_> {
    let holds = Condition::Term;
    match (term.op, term.operands) {
        (Op::Const, _) => Shape::Constant(term.constant != 0),
        (Op::Compare(predicate), &[a, b]) => Shape::Test(Test::new(predicate, a, b)),
        (Op::And | Op::Or, &[a, b]) => {
            Shape::junction(term.op == Op::And, false, [holds(a), holds(b)])
        }
        (Op::Select, &[choice, yes, no]) if let Some(fixed) = no.as_truth() => {
            Shape::junction(!fixed, true, [holds(if fixed { !choice } else { choice }), holds(yes)])
        }
        (Op::Select, &[choice, yes, no]) if let Some(fixed) = yes.as_truth() => {
            Shape::junction(!fixed, true, [holds(if fixed { choice } else { !choice }), holds(no)])
        }
        (Op::Sum, &[atom]) => term_shape(atom).negated_unless(false),
        _ => Shape::Test(Test::new(Predicate::Ne, term, term.like(0))),
    }
}
