//! What each unknown is, in terms of others.
//!
//! ```text
//! for (unsigned i = 0; i < n / 2; i++) a[n - 1 - i] = 0;
//! ```
//!
//! The half `h` has `2·h <= n <= 2·h + 1`. The index is `n - 1 - i - 2^32·q`, for the one `q` that puts it
//! within its type; the guards will show that to be 0. A minimum is at most each operand, and equals one.
//! An operation that has no rule here is known by its range alone.

use chrec_ir::{CastOp, Predicate};
use chrec_loops::Loop;
use chrec_scev::{Expr, Factor, Kind, Operator, Signedness};

use super::{Model, Unknown, non_zero};
use crate::interval::Interval;
use crate::limits;
use crate::polynomial::{Poly, Var};
use crate::rows::Row;
use crate::system::{Choice, System, Wrap};

/// A rule, with its operands. They get their variables first, so that variables are in order of use.
enum Rule {
    None,
    /// It is this, modulo its width.
    Wrapped(Poly),
    /// It is the first divided by the second, rounded down.
    Floor(Poly, i128),
    /// The same, rounded towards zero.
    Truncated(Poly, i128),
    /// It is what that division leaves.
    Remainder(Poly, i128),
    Least(Vec<Poly>),
    Greatest(Vec<Poly>),
    /// It is one of these, each with rows that then hold.
    Cases(Vec<(Poly, Vec<Row>)>),
}

impl Model<'_, '_> {
    /// The factor as a polynomial: mostly, a new variable. `None` if there are too many.
    pub(super) fn define(&mut self, factor: Factor) -> Option<Poly> {
        match factor {
            Factor::Iteration(lp) => self.define_iteration(lp),
            Factor::Integer(expr, sign) => self.define_integer(expr, sign),
        }
    }

    pub(super) fn integer(&mut self, expr: Expr, sign: Signedness) -> Poly {
        self.factor(Factor::Integer(expr, sign))
    }

    /// A polynomial that equals the expression modulo its width.
    pub(super) fn congruent(&mut self, expr: Expr) -> Poly {
        self.scev.congruent_polynomial(expr).map_or_else(|_| Poly::lost(), |it| self.poly(&it))
    }

    /// A count of the loop, in terms of the iteration numbers of those around it.
    pub(super) fn count(&mut self, count: Expr, lp: Loop) -> Poly {
        let count = self.scev.at_scope(count, self.scev.loops().header(lp)).unwrap_or(count);
        self.integer(count, Signedness::Unsigned)
    }

    pub(super) fn fresh(&mut self, factor: Option<Factor>, is_private: bool) -> Option<Var> {
        let var =
            Var::try_from(2 * self.unknowns.len() + 2).ok().filter(|&it| it < Var::MAX - 3)?;
        self.unknowns.push(Unknown { factor, is_private, definition: System::default() });
        Some(var)
    }

    pub(super) fn set_definition(&mut self, var: Var, mut definition: System) -> Poly {
        let Unknown { factor, is_private, .. } = *self.unknown(var);
        if is_private || matches!(factor, Some(Factor::Iteration(_))) {
            definition.add_moving(var);
        }
        self.unknowns[usize::from(var / 2 - 1)].definition = definition;
        Poly::var(var)
    }

    fn define_iteration(&mut self, lp: Loop) -> Option<Poly> {
        let last = (self.depth < limits::DEFINITION_DEPTH).then(|| self.scev.symbolic_max(lp));
        let last = last.flatten().map(|last| self.count(last, lp));
        let is_private = self.over.iter().any(|&outer| self.scev.loops().encloses(outer, lp));
        let var = self.fresh(Some(Factor::Iteration(lp)), is_private)?;
        let mut definition = System::default();
        definition.add(Row::at_least(Poly::var(var), 0));
        if let Some(last) = last {
            definition.add(Row::at_most(&Poly::var(var) - &last, 0));
        }
        Some(self.set_definition(var, definition))
    }

    fn define_integer(&mut self, expr: Expr, sign: Signedness) -> Option<Poly> {
        let (scev, range) = (self.scev, self.scev.range(expr).ok()?);
        let range = match sign {
            Signedness::Signed if *range.signed.start() >= 0 => {
                return Some(self.integer(expr, Signedness::Unsigned));
            }
            Signedness::Signed => Interval::new(*range.signed.start(), *range.signed.end()),
            Signedness::Unsigned => Interval::new(
                i128::try_from(*range.unsigned.start()).map_or(0, |lo| lo.min(i128::MAX - 1)),
                i128::try_from(*range.unsigned.end()).unwrap_or(i128::MAX),
            ),
        };
        if let Some(constant) = range.as_point() {
            return Some(Poly::constant(constant));
        }
        let rule = match self.depth < limits::DEFINITION_DEPTH {
            true => self.rule(expr, sign, range.lo >= 0),
            false => Rule::None,
        };
        let is_private = self.over.iter().any(|&lp| scev.is_invariant(expr, lp) != Ok(true));
        let var = self.fresh(Some(Factor::Integer(expr, sign)), is_private)?;
        let (own, mut definition) = (Poly::var(var), System::default());
        definition.add(Row::new(own.clone(), range));
        let left = |dividend: &Poly, divisor: i128, quotient: &Poly, rest| {
            Row::new(dividend.combined(1, quotient, -divisor), rest)
        };
        match rule {
            Rule::None => {}
            Rule::Wrapped(exact) => {
                if let Some(bits) = expr.ty().bits().filter(|&bits| bits <= 64) {
                    let laps = self.fresh(None, is_private)?;
                    definition.add_wrap(Wrap { var, exact, modulus: 1 << bits, laps });
                }
            }
            Rule::Floor(whole, by) => {
                definition.add(left(&whole, by, &own, Interval::new(0, by - 1)))
            }
            Rule::Truncated(whole, by) => {
                let case = |signs, rest| {
                    vec![Row::new(whole.clone(), signs), left(&whole, by, &own, rest)]
                };
                definition.add(left(&whole, by, &own, Interval::around_zero(by - 1)));
                definition.add_choice(vec![
                    case(Interval::at_least(0), Interval::at_least(0)),
                    case(Interval::at_most(-1), Interval::at_most(0)),
                ]);
            }
            Rule::Remainder(whole, by) => {
                let quotient = Poly::var(self.fresh(None, is_private)?);
                definition.add(left(&(&whole - &own), by, &quotient, Interval::ZERO));
            }
            Rule::Least(operands) => {
                extremum(&own, &operands, Interval::at_most(0), &mut definition)
            }
            Rule::Greatest(operands) => {
                extremum(&own, &operands, Interval::at_least(0), &mut definition)
            }
            Rule::Cases(cases) => {
                let case = |(value, mut rows): (Poly, Vec<Row>)| {
                    rows.push(Row::zero(&own - &value));
                    rows
                };
                definition.add_choice(cases.into_iter().map(case).collect());
            }
        }
        Some(self.set_definition(var, definition))
    }

    fn rule(&mut self, expr: Expr, sign: Signedness, is_non_negative: bool) -> Rule {
        let scev = self.scev;
        let Ok(opened) = scev.congruent_polynomial(expr) else { return Rule::None };
        let itself = [(1, vec![Factor::Integer(expr, sign)])];
        if opened.constant != 0 || opened.addends != itself {
            return Rule::Wrapped(self.poly(&opened));
        }
        let (operator, operands) = match scev.kind(expr) {
            Ok(Kind::Cast(CastOp::Trunc, wide)) => return Rule::Wrapped(self.congruent(wide)),
            Ok(Kind::Apply(operator, operands)) => (operator, operands),
            _ => return Rule::None,
        };
        // A result is the same under the operation's reading if it has no sign bit.
        let has_no_sign =
            is_non_negative && scev.range(expr).is_ok_and(|it| *it.signed.start() >= 0);
        let reads = |how| how == sign || has_no_sign;
        let constant = operands.get(1).and_then(|&it| scev.as_constant(it)?.to_i128());
        let constant = constant.filter(|constant| (1..1 << 64).contains(constant));
        let mut all = |how| operands.iter().map(|&it| self.integer(it, how)).collect();
        match (operator, constant) {
            (Operator::Min(how), _) if reads(how) => Rule::Least(all(how)),
            (Operator::Max(how), _) if reads(how) => Rule::Greatest(all(how)),
            (Operator::ShortCircuitMin, _) if reads(Signedness::Unsigned) => {
                Rule::Least(all(Signedness::Unsigned))
            }
            (Operator::Div(how), Some(by)) if reads(how) => match self.integer(operands[0], how) {
                whole if how == Signedness::Signed => Rule::Truncated(whole, by),
                whole => Rule::Floor(whole, by),
            },
            (Operator::Rem(how), Some(by)) if reads(how) => {
                Rule::Remainder(self.integer(operands[0], how), by)
            }
            (Operator::ShiftRight(how), Some(by @ ..64)) if reads(how) => {
                Rule::Floor(self.integer(operands[0], how), 1 << by)
            }
            (Operator::Select, _) => {
                let mut cases = Vec::new();
                for (arm, truth) in [(operands[1], true), (operands[2], false)] {
                    let value = self.integer(arm, sign);
                    let ways = self.ways_to(operands[0], truth);
                    cases.extend(ways.into_iter().map(|rows| (value.clone(), rows)));
                }
                Rule::Cases(cases)
            }
            _ => Rule::None,
        }
    }

    /// What holds if an `i1` has this truth.
    fn ways_to(&mut self, condition: Expr, truth: bool) -> Choice {
        use Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        let Ok(Kind::Apply(Operator::Compare(predicate), sides)) = self.scev.kind(condition) else {
            let bit = self.integer(condition, Signedness::Unsigned);
            return vec![vec![Row::new(bit, Interval::point(truth.into()))]];
        };
        let predicate = if truth { predicate } else { predicate.negated() };
        let sign = Signedness::of(predicate);
        let gap = &self.integer(sides[0], sign) - &self.integer(sides[1], sign);
        let range = match predicate {
            Ne => return non_zero(gap),
            Eq => Interval::ZERO,
            Ult | Slt => Interval::at_most(-1),
            Ule | Sle => Interval::at_most(0),
            Ugt | Sgt => Interval::at_least(1),
            Uge | Sge => Interval::at_least(0),
        };
        vec![vec![Row::new(gap, range)]]
    }
}

fn extremum(own: &Poly, operands: &[Poly], side: Interval, definition: &mut System) {
    operands.iter().for_each(|operand| definition.add(Row::new(own - operand, side)));
    definition.add_choice(operands.iter().map(|operand| vec![Row::zero(own - operand)]).collect());
}
