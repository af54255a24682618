//! Prints expressions in LLVM's notation.

use std::fmt::{self, Formatter};

use chrec_ir::{Int, Names};
use rustc_hash::FxHashMap;

use super::{Expr, Kind, Operator, ScalarEvolution};
use crate::number::{Signed, Unsigned};

/// In an expression above this size, parts that occur twice get names.
pub(super) const LARGE: usize = 48;
/// A part below this size is written out each time.
pub(super) const WORTH_A_NAME: usize = 6;

impl ScalarEvolution<'_> {
    /// The expression as text, such as `{%p,+,4}<%loop>` or `((1 smax %n) - 1)`. Constants are
    /// signed. A large one names the parts that it shares: `($1 * $1) where $1 = …`.
    pub fn show(&self, expr: Expr) -> impl fmt::Display + '_ {
        self.show_with(expr, self.func())
    }

    /// The same in other names.
    pub fn show_with<'s>(&'s self, expr: Expr, names: &'s dyn Names) -> impl fmt::Display + 's {
        fmt::from_fn(move |f| {
            if self.check(expr).is_err() {
                return f.write_str("<an expression of another analysis>");
            }
            let mut printer = Printer { scev: self, names, shared: Vec::new() };
            if self.size(expr) > LARGE {
                printer.name_shared_parts(expr, &mut FxHashMap::default());
            }
            printer.write_top(f, expr)?;
            for (number, &part) in (1..).zip(&printer.shared) {
                write!(f, "{} ${number} = ", if number == 1 { " where" } else { "," })?;
                printer.write_top(f, part)?;
            }
            Ok(())
        })
    }
}

struct Printer<'s, 'f> {
    scev: &'s ScalarEvolution<'f>,
    names: &'s dyn Names,
    shared: Vec<Expr>,
}

impl Printer<'_, '_> {
    fn kind(&self, expr: Expr) -> Kind {
        self.scev.kind(expr).expect("the whole was checked")
    }

    fn name_shared_parts(&mut self, expr: Expr, visits: &mut FxHashMap<Expr, u32>) {
        if self.scev.size(expr) < WORTH_A_NAME {
            return;
        }
        match *visits.entry(expr).and_modify(|count| *count += 1).or_insert(1) {
            1 => self
                .kind(expr)
                .operands()
                .into_iter()
                .for_each(|operand| self.name_shared_parts(operand, visits)),
            2 => self.shared.push(expr),
            _ => {}
        }
    }

    fn write(&self, f: &mut Formatter<'_>, expr: Expr) -> fmt::Result {
        match self.shared.iter().position(|&named| named == expr) {
            Some(position) => write!(f, "${}", position + 1),
            None => self.write_top(f, expr),
        }
    }

    fn write_top(&self, f: &mut Formatter<'_>, expr: Expr) -> fmt::Result {
        let func = self.scev.func();
        match self.kind(expr) {
            Kind::Constant(_) if expr.ty().is_ptr() => f.write_str("null"),
            Kind::Constant(int) => write!(f, "{int}"),
            Kind::Value(value) => f.write_str(&self.names.value(value)),
            Kind::Symbol(symbol) => f.write_str(&self.names.symbol(symbol)),
            Kind::Frozen(leaf) => self.write_list(f, "freeze(", &[leaf], "", ")"),
            Kind::Pointer { base, offset } => self.write_list(f, "(", &[base, offset], " + ", ")"),
            Kind::Sum { constant, addends } => self.write_sum(f, &constant, addends),
            Kind::Product(factors) => self.write_list(f, "(", &factors, " * ", ")"),
            Kind::Recurrence(lp, operands) => {
                self.write_list(f, "{", &operands, ",+,", "}")?;
                write!(f, "<{}>", func.show_block(self.scev.loops().header(lp)))
            }
            Kind::Cast(op, operand) => {
                write!(f, "({op} {} ", operand.ty())?;
                self.write(f, operand)?;
                write!(f, " to {})", expr.ty())
            }
            Kind::Apply(operator, operands) => self.write_operation(f, operator, &operands),
        }
    }

    fn write_sum(
        &self,
        f: &mut Formatter<'_>,
        constant: &Int,
        mut addends: Vec<(Int, Expr)>,
    ) -> fmt::Result {
        let signed = |int: &Int| {
            if int.bits() == 1 {
                i128::from(!int.is_zero())
            } else {
                int.to_i128().unwrap_or_default()
            }
        };
        addends.sort_by_key(|(scale, _)| signed(scale) < 0);
        let mut parts: Vec<_> =
            addends.iter().map(|(scale, atom)| (signed(scale), Some(*atom))).collect();
        // Start with something positive, if there is anything.
        let leads = parts[0].0 < 0 && signed(constant) > 0;
        if !constant.is_zero() {
            parts.insert(if leads { 0 } else { parts.len() }, (signed(constant), None));
        }
        for (position, (scale, atom)) in parts.into_iter().enumerate() {
            f.write_str(
                [["(", "(-"], [" + ", " - "]][usize::from(position > 0)][usize::from(scale < 0)],
            )?;
            match (scale.unsigned_abs(), atom) {
                (size, None) => write!(f, "{size}")?,
                (1, Some(atom)) => self.write(f, atom)?,
                (size, Some(atom)) => write!(f, "{size} * ").and_then(|()| self.write(f, atom))?,
            }
        }
        f.write_str(")")
    }

    fn write_operation(
        &self,
        f: &mut Formatter<'_>,
        operator: Operator,
        operands: &[Expr],
    ) -> fmt::Result {
        let mut write = |open, separator: &str| self.write_list(f, open, operands, separator, ")");
        match operator {
            Operator::Div(Unsigned) => write("(", " /u "),
            Operator::Div(Signed) => write("(", " /s "),
            Operator::Rem(Unsigned) => write("(", " urem "),
            Operator::Rem(Signed) => write("(", " srem "),
            Operator::Min(Unsigned) => write("(", " umin "),
            Operator::Min(Signed) => write("(", " smin "),
            Operator::Max(Unsigned) => write("(", " umax "),
            Operator::Max(Signed) => write("(", " smax "),
            Operator::ShortCircuitMin => write("(", " umin_seq "),
            Operator::And => write("(", " & "),
            Operator::Or => write("(", " | "),
            Operator::Xor => write("(", " ^ "),
            Operator::PowerOfTwo => write("(1 << ", ""),
            Operator::ShiftRight(Unsigned) => write("(", " >>u "),
            Operator::ShiftRight(Signed) => write("(", " >>s "),
            Operator::Compare(predicate) => write("(", &format!(" {predicate} ")),
            Operator::LeadingZeros => write("ctlz(", ""),
            Operator::TrailingZeros => write("cttz(", ""),
            Operator::PopCount => write("ctpop(", ""),
            Operator::GeometricSum => write("geometric_sum(", ", "),
            Operator::OddInverse => write("inverse(", ""),
            Operator::SquareRoot => write("sqrt(", ""),
            Operator::Select => write("select(", ", "),
        }
    }

    fn write_list(
        &self,
        f: &mut Formatter<'_>,
        open: &str,
        items: &[Expr],
        separator: &str,
        close: &str,
    ) -> fmt::Result {
        f.write_str(open)?;
        for (position, &item) in items.iter().enumerate() {
            f.write_str(if position > 0 { separator } else { "" })?;
            self.write(f, item)?;
        }
        f.write_str(close)
    }
}
