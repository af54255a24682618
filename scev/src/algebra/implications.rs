//! From the values of a term to those of its operands: `bounds`, run backwards.
//!
//! Behind `if (n / 8 < 4)`, the quotient lies in `0..=3`, and so `n` in `0..=31`. Each rule gives an
//! interval that holds every operand which could lead to such a result.

use chrec_ir::Predicate;

use super::{Op, Term};
use crate::interval::Interval;
use crate::number::{EXACT, Signedness, Unsigned, Z, pow2};

/// The left operands that pass a test against some right operand in `other`, modulo 2^`bits`.
pub(crate) fn allowed_values(predicate: Predicate, other: Interval, bits: u32) -> Interval {
    use Predicate::*;
    let sign = Signedness::of(predicate);
    let gap = Z::from(!predicate.holds_for(std::cmp::Ordering::Equal));
    match predicate {
        Eq => other,
        Ne if other.lo == other.hi => Interval::new(other.lo + 1, other.lo + Unsigned.max(bits)),
        Ne => Interval::of_type(sign, bits),
        Ult | Ule | Slt | Sle => Interval::new(sign.min(bits), other.read(sign, bits).hi - gap),
        Ugt | Uge | Sgt | Sge => Interval::new(other.read(sign, bits).lo + gap, sign.max(bits)),
    }
}

impl<'a> Term<'a> {
    /// Given that the term lies in `values`, modulo its width, tells `pass` where operands lie.
    pub(crate) fn implications(self, values: Interval, mut pass: impl FnMut(Self, Interval)) {
        let bits = self.bits;
        let unsigned = || values.read(Unsigned, bits);
        let at_least = |lo| Interval::new(lo, Unsigned.max(bits));
        match (self.op, self.operands) {
            _ if values.is_empty() => {}
            (Op::Sum, &[atom]) => {
                let (rest, scale) = (values.shifted(-self.constant), self.scale_of(atom));
                if scale.abs() == 1 {
                    pass(atom, rest.scaled(scale));
                } else if bits == EXACT {
                    let rest = rest.meet(atom.range.scaled(scale));
                    let Interval { lo, hi } = rest.scaled(scale.signum());
                    if rest.is_finite() {
                        pass(
                            atom,
                            Interval::new(lo.ceil_div(scale.abs()), hi.floor_div(scale.abs())),
                        );
                    }
                } else if rest.read(Unsigned, bits).lo > 0 {
                    pass(atom, at_least(Z::ONE));
                }
            }
            (Op::Sum, &[_, _]) if bits == EXACT => {
                for (atom, scale) in self.addends().filter(|(_, scale)| scale.abs() == 1) {
                    let others = self.addends().filter(|&(other, _)| other != atom);
                    let rest = others
                        .fold(Interval::point(self.constant), |rest, (other, scale)| {
                            rest + other.range.scaled(scale)
                        });
                    pass(atom, (values + -rest).scaled(scale));
                }
            }
            (Op::Extend(sign), &[narrow]) => pass(
                narrow,
                values
                    .meet_wrapped(self.range, sign, bits)
                    .read(sign, bits)
                    .meet(Interval::of_type(sign, narrow.bits)),
            ),
            (Op::Trunc, &[wide]) if unsigned().lo > 0 => {
                pass(wide, Interval::new(unsigned().lo, Unsigned.max(wide.bits)))
            }
            (Op::Div(Unsigned), _) if let Some((dividend, divisor)) = self.as_quotient() => {
                let Interval { lo, hi } = unsigned().meet(self.interval(Unsigned));
                let most = (((hi + 1) * divisor) - 1).min(Unsigned.max(bits));
                pass(dividend, Interval::new(lo * divisor, most));
            }
            (Op::ShiftRight(sign), _) if let Some((value, amount)) = self.as_signed_shift() => {
                let Interval { lo, hi } = values.read(sign, bits).meet(self.interval(sign));
                pass(value, Interval::new(lo << amount, (hi << amount) + pow2(amount) - 1));
            }
            (Op::Rem(Unsigned), &[dividend, _]) => pass(dividend, at_least(unsigned().lo)),
            (Op::And, &[a, b]) => {
                [a, b].into_iter().for_each(|operand| pass(operand, at_least(unsigned().lo)))
            }
            (Op::Or, &[a, b]) => [a, b]
                .into_iter()
                .for_each(|operand| pass(operand, Interval::new(0, unsigned().hi))),
            (Op::Extremum(kind), operands) => {
                let (sign, values) = (kind.sign, values.meet_wrapped(self.range, kind.sign, bits));
                let Interval { lo, hi } = values.read(sign, bits);
                let each = match kind.is_max {
                    true => Interval::new(sign.min(bits), hi),
                    false => Interval::new(lo, sign.max(bits)),
                };
                operands.iter().for_each(|&operand| pass(operand, each));
            }
            _ => {}
        }
    }
}
