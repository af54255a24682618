//! Prints formulas in C's notation.

use std::fmt::{self, Formatter};

use chrec_ir::{Names, Predicate};
use rustc_hash::FxHashMap;

use super::Formula;
use crate::analysis::print::{LARGE, WORTH_A_NAME};
use crate::analysis::{Operator, ScalarEvolution};
use crate::number::Signed;

/// How tightly an operator binds. Few remember where C puts those on bits, so they always get parentheses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Choice,
    Bits,
    Or,
    And,
    Comparison,
    Sum,
    Quotient,
    Product,
    Atom,
}

impl ScalarEvolution<'_> {
    /// The formula as text, such as `max(0, n - 1)` or `ceil((end - p) / 4)`.
    ///
    /// `/` rounds towards zero, but not directly under `ceil`. A wrap is written as a call of its
    /// type: `u32(n - 1)`. A large formula names the parts that it shares, as [`show`](Self::show) does.
    pub fn show_formula<'s>(
        &'s self,
        formula: &'s Formula,
        names: &'s dyn Names,
    ) -> impl fmt::Display + 's {
        fmt::from_fn(move |f| {
            let mut printer = Printer { scev: self, names, shared: Vec::new() };
            if size(formula) > LARGE {
                printer.name_shared_parts(formula, &mut FxHashMap::default());
            }
            printer.write_top(f, formula)?;
            for (number, part) in (1..).zip(&printer.shared) {
                write!(f, "{} ${number} = ", if number == 1 { " where" } else { "," })?;
                printer.write_top(f, part)?;
            }
            Ok(())
        })
    }
}

fn size(formula: &Formula) -> usize {
    1 + formula.operands().map(size).sum::<usize>()
}

/// An operation with the operator between its operands.
struct Infix<'f> {
    level: Level,
    operator: &'static str,
    operands: Vec<&'f Formula>,
}

fn as_infix(formula: &Formula) -> Option<Infix<'_>> {
    use Formula::{Apply, Constant, Product};
    let all = || formula.operands().collect();
    let (level, operator, operands) = match formula {
        Product(_) => (Level::Product, "*", all()),
        Apply(operator, bits, operands) => match (operator, bits, &operands[..]) {
            (Operator::Div(_), ..) => (Level::Quotient, "/", all()),
            (Operator::Rem(_), ..) => (Level::Quotient, "%", all()),
            (Operator::And, 1, _) => (Level::And, "&&", all()),
            (Operator::Or, 1, _) => (Level::Or, "||", all()),
            (Operator::Select, 1, [a, b, Constant(0)]) => (Level::And, "&&", vec![a, b]),
            (Operator::Select, 1, [a, Constant(1), b]) => (Level::Or, "||", vec![a, b]),
            (Operator::And, ..) => (Level::Bits, "&", all()),
            (Operator::Or, ..) => (Level::Bits, "|", all()),
            (Operator::Xor, ..) => (Level::Bits, "^", all()),
            (Operator::ShiftRight(_), ..) => (Level::Bits, ">>", all()),
            (Operator::PowerOfTwo, _, [n]) => (Level::Bits, "<<", vec![&Constant(1), n]),
            (Operator::Compare(predicate), _, [a @ Constant(_), b]) => {
                (Level::Comparison, comparison(predicate.swapped()), vec![b, a])
            }
            (Operator::Compare(predicate), ..) => {
                (Level::Comparison, comparison(*predicate), all())
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Infix { level, operator, operands })
}

fn comparison(predicate: Predicate) -> &'static str {
    use Predicate::*;
    match predicate {
        Eq => "==",
        Ne => "!=",
        Ult | Slt => "<",
        Ule | Sle => "<=",
        Ugt | Sgt => ">",
        Uge | Sge => ">=",
    }
}

fn level(formula: &Formula) -> Level {
    match (as_infix(formula), formula) {
        (Some(infix), _) => infix.level,
        (_, Formula::Sum(..)) => Level::Sum,
        (_, Formula::Apply(Operator::Select, ..)) => Level::Choice,
        _ => Level::Atom,
    }
}

struct Printer<'s, 'f> {
    scev: &'s ScalarEvolution<'f>,
    names: &'s dyn Names,
    shared: Vec<&'s Formula>,
}

impl<'s> Printer<'s, '_> {
    fn name_shared_parts(
        &mut self,
        formula: &'s Formula,
        visits: &mut FxHashMap<&'s Formula, u32>,
    ) {
        if size(formula) < WORTH_A_NAME {
            return;
        }
        match *visits.entry(formula).and_modify(|count| *count += 1).or_insert(1) {
            1 => formula.operands().for_each(|operand| self.name_shared_parts(operand, visits)),
            2 => self.shared.push(formula),
            _ => {}
        }
    }

    /// Writes an operand, in parentheses unless it binds at least this tightly.
    fn write(&self, f: &mut Formatter<'_>, formula: &Formula, least: Level) -> fmt::Result {
        match self.shared.iter().position(|&shared| shared == formula) {
            Some(position) => write!(f, "${}", position + 1),
            None if level(formula) >= least => self.write_top(f, formula),
            None => write!(f, "({})", fmt::from_fn(|f| self.write_top(f, formula))),
        }
    }

    fn write_top(&self, f: &mut Formatter<'_>, formula: &Formula) -> fmt::Result {
        if let Some(infix) = as_infix(formula) {
            return self.write_infix(f, &infix);
        }
        match formula {
            Formula::Constant(number) => write!(f, "{number}"),
            &Formula::Read(expr, _) => write!(f, "{}", self.scev.show_with(expr, self.names)),
            Formula::Sum(added, subtracted) => {
                let mut parts: Vec<_> = added.iter().map(|part| (["", " + "], part)).collect();
                parts.extend(subtracted.iter().map(|part| (["-", " - "], part)));
                // A constant comes last, unless nothing else is added.
                if let Some(rest) = parts.get_mut(1..) {
                    rest.sort_by_key(|(_, part)| matches!(part, Formula::Constant(_)));
                }
                for (position, (sign, part)) in parts.into_iter().enumerate() {
                    f.write_str(sign[position.min(1)])?;
                    self.write(f, part, Level::Quotient)?;
                }
                Ok(())
            }
            Formula::DivideUp(operands) => {
                let operands = operands.iter().collect();
                let quotient = Infix { level: Level::Quotient, operator: "/", operands };
                write!(f, "ceil({})", fmt::from_fn(|f| self.write_infix(f, &quotient)))
            }
            Formula::Apply(Operator::Select, _, operands) => {
                for (mark, operand) in ["", " ? ", " : "].into_iter().zip(operands) {
                    f.write_str(mark)?;
                    self.write(f, operand, Level::Or)?;
                }
                Ok(())
            }
            _ => self.write_call(f, formula),
        }
    }

    fn write_infix(&self, f: &mut Formatter<'_>, infix: &Infix<'_>) -> fmt::Result {
        for (position, operand) in infix.operands.iter().enumerate() {
            let least = match infix.level {
                Level::Or | Level::And if level(operand) == infix.level => infix.level,
                Level::Or | Level::And => Level::Comparison,
                Level::Comparison => Level::Sum,
                Level::Quotient if position == 0 => Level::Product,
                _ => Level::Atom,
            };
            if position > 0 {
                write!(f, " {} ", infix.operator)?;
            }
            self.write(f, operand, least)?;
        }
        Ok(())
    }

    fn write_call(&self, f: &mut Formatter<'_>, formula: &Formula) -> fmt::Result {
        match *formula {
            Formula::Wrap(sign, bits, _) => {
                write!(f, "{}{bits}", if sign == Signed { 'i' } else { 'u' })?;
            }
            Formula::Apply(operator, bits, _) => match operator {
                Operator::Min(_) | Operator::ShortCircuitMin => f.write_str("min")?,
                Operator::Max(_) => f.write_str("max")?,
                Operator::PopCount => f.write_str("ctpop")?,
                Operator::SquareRoot => f.write_str("sqrt")?,
                Operator::LeadingZeros => write!(f, "ctlz{bits}")?,
                Operator::TrailingZeros => write!(f, "cttz{bits}")?,
                Operator::GeometricSum => write!(f, "geometric_sum{bits}")?,
                Operator::OddInverse => write!(f, "inverse{bits}")?,
                // Only a user's own formula can have too few operands for its operator.
                _ => write!(f, "{operator:?}")?,
            },
            _ => {}
        }
        f.write_str("(")?;
        for (position, operand) in formula.operands().enumerate() {
            f.write_str(if position > 0 { ", " } else { "" })?;
            self.write(f, operand, Level::Choice)?;
        }
        f.write_str(")")
    }
}
