//! Total code for the operators of expressions.

use chrec_ir::{BinaryOp, CastOp, Inst, Opcode, Predicate, Type, UnaryOp};
use chrec_loops::is_well_defined;
use chrec_scev::Signedness::{self, Signed, Unsigned};
use chrec_scev::{Expr, Operator};
use smallvec::SmallVec;

use super::{Id, Planned, Planner};
use crate::ExpandError;

impl Planner<'_, '_> {
    pub(super) fn operator(&mut self, operator: Operator, exprs: &[Expr], at: Inst) -> Planned {
        use BinaryOp::{And, Or, SMax, SMin, UMax, UMin, Xor};
        let ids = exprs
            .iter()
            .map(|&expr| self.expr(expr, at))
            .collect::<Result<SmallVec<[Id; 3]>, _>>()?;
        let (a, ty) = (ids[0], self.ty(ids[0]));
        let mut chain =
            |op| ids[1..].iter().try_fold(a, |so_far, &next| self.binary(op, so_far, next, at));
        match operator {
            Operator::And => chain(And),
            Operator::Or => chain(Or),
            Operator::Xor => chain(Xor),
            Operator::Min(sign) => chain(if sign == Signed { SMin } else { UMin }),
            Operator::Max(sign) => chain(if sign == Signed { SMax } else { UMax }),
            // The minimum of zero and anything but poison is zero.
            Operator::ShortCircuitMin => ids[1..].iter().try_fold(a, |so_far, &next| {
                let next = self.frozen(next, at)?;
                self.binary(UMin, so_far, next, at)
            }),
            Operator::Div(sign) => self.division(sign, false, a, ids[1], exprs[1], at),
            Operator::Rem(sign) => self.division(sign, true, a, ids[1], exprs[1], at),
            Operator::PowerOfTwo => {
                let one = self.int(a, 1);
                self.shift(BinaryOp::Shl, one, a, exprs[0], at)
            }
            Operator::ShiftRight(sign) => self.shift(
                if sign == Signed { BinaryOp::AShr } else { BinaryOp::LShr },
                a,
                ids[1],
                exprs[1],
                at,
            ),
            Operator::LeadingZeros => {
                self.plain(Opcode::Unary(UnaryOp::LeadingZeros), &ids, ty, at)
            }
            Operator::TrailingZeros => {
                self.plain(Opcode::Unary(UnaryOp::TrailingZeros), &ids, ty, at)
            }
            Operator::PopCount => self.plain(Opcode::Unary(UnaryOp::PopCount), &ids, ty, at),
            Operator::GeometricSum => {
                self.geometric_sum(a, ids[1], self.significant_bits(exprs[1]), at)
            }
            Operator::OddInverse => self.odd_inverse(a, at),
            Operator::SquareRoot => self.square_root(a, self.significant_bits(exprs[0]), at),
            Operator::Compare(predicate) if self.scev.as_constant(exprs[0]).is_some() => {
                self.compare(predicate.swapped(), ids[1], a, at)
            }
            Operator::Compare(predicate) => self.compare(predicate, a, ids[1], at),
            Operator::Select => self.select(a, ids[1], ids[2], at),
            _ => Err(ExpandError::Unsupported(ty)),
        }
    }

    fn compare(&mut self, predicate: Predicate, a: Id, b: Id, at: Inst) -> Planned {
        self.plain(Opcode::Compare(predicate), &[a, b], Type::BOOL, at)
    }

    fn compare_int(&mut self, predicate: Predicate, a: Id, value: i128, at: Inst) -> Planned {
        let b = self.int(a, value);
        self.compare(predicate, a, b, at)
    }

    fn select(&mut self, condition: Id, yes: Id, no: Id, at: Inst) -> Planned {
        self.plain(Opcode::Select, &[condition, yes, no], self.ty(yes), at)
    }

    fn significant_bits(&self, expr: Expr) -> u32 {
        self.scev.range(expr).map_or(128, |range| 128 - range.unsigned.end().leading_zeros())
    }

    /// A division may be hoisted past any guard, so its divisor is made harmless.
    fn division(
        &mut self,
        sign: Signedness,
        wants_remainder: bool,
        a: Id,
        b: Id,
        divisor: Expr,
        at: Inst,
    ) -> Planned {
        use BinaryOp::{And, LShr, SDiv, SRem, Sub, UDiv, UMax, URem};
        let op =
            [[UDiv, URem], [SDiv, SRem]][usize::from(sign == Signed)][usize::from(wants_remainder)];
        let range = self.scev.range(divisor)?;
        if let Some(power) = self
            .scev
            .as_constant(divisor)
            .and_then(|int| int.to_u128())
            .filter(|power| sign == Unsigned && power.is_power_of_two())
        {
            let (op, operand) = if wants_remainder {
                (And, (power - 1) as i128)
            } else {
                (LShr, power.trailing_zeros().into())
            };
            return self.binary_int(op, a, operand, at);
        }
        let defined = self.frozen(b, at)?;
        let is_harmless = if sign == Signed {
            *range.signed.start() > 0 || *range.signed.end() < -1
        } else {
            *range.unsigned.start() > 0
        };
        // A range says nothing of what a freeze made of poison, here or anywhere in the divisor.
        let is_defined = |leaf| is_well_defined(self.func, leaf);
        if is_harmless && defined == b && self.scev.leaves(divisor)?.into_iter().all(is_defined) {
            return self.binary(op, a, b, at);
        }
        if sign == Unsigned {
            let safe = self.binary_int(UMax, defined, 1, at)?;
            return self.binary(op, a, safe, at);
        }
        if self.bits(a) == 1 {
            return Ok(if wants_remainder { self.int(a, 0) } else { a });
        }
        // Divide by 1 in place of 0 and of -1, and negate for the latter.
        let raised = self.binary_int(BinaryOp::Add, defined, 1, at)?;
        let (is_special, one) = (self.compare_int(Predicate::Ule, raised, 1, at)?, self.int(a, 1));
        let safe = self.select(is_special, one, defined, at)?;
        let result = self.binary(op, a, safe, at)?;
        if wants_remainder {
            return Ok(result);
        }
        let (negates, zero) = (self.compare_int(Predicate::Eq, defined, -1, at)?, self.int(a, 0));
        let negated = self.binary(Sub, zero, a, at)?;
        self.select(negates, negated, result, at)
    }

    fn shift(&mut self, op: BinaryOp, a: Id, amount: Id, amount_expr: Expr, at: Inst) -> Planned {
        let last = self.bits(a) - 1;
        if *self.scev.range(amount_expr)?.unsigned.end() <= u128::from(last) {
            return self.binary(op, a, amount, at);
        }
        if op == BinaryOp::AShr {
            let amount = self.binary_int(BinaryOp::UMin, amount, last.into(), at)?;
            return self.binary(op, a, amount, at);
        }
        let (fits, zero) =
            (self.compare_int(Predicate::Ule, amount, last.into(), at)?, self.int(a, 0));
        let shifted = self.binary(op, a, amount, at)?;
        self.select(fits, shifted, zero, at)
    }

    /// With G(n) the sum of n powers of r: G(2n) = G(n)·(rⁿ + 1), and G(n + 1) = r·G(n) + 1.
    fn geometric_sum(&mut self, ratio: Id, n: Id, bits: u32, at: Inst) -> Planned {
        use BinaryOp::{Add, And, Mul};
        let less_one = self.binary_int(Add, ratio, -1, at)?;
        let mut sum = self.int(ratio, 0);
        for bit in (0..bits).rev() {
            // rⁿ = (r − 1)·G(n) + 1
            let grown = self.binary(Mul, sum, less_one, at)?;
            let factor = self.binary_int(Add, grown, 2, at)?;
            let doubled = self.binary(Mul, sum, factor, at)?;
            let scaled = self.binary(Mul, doubled, ratio, at)?;
            let stepped = self.binary_int(Add, scaled, 1, at)?;
            let masked = self.binary_int(And, n, 1 << bit, at)?;
            let is_set = self.compare_int(Predicate::Ne, masked, 0, at)?;
            sum = self.select(is_set, stepped, doubled, at)?;
        }
        Ok(sum)
    }

    /// An odd number is its own inverse modulo 8, and Newton's step doubles the right bits.
    fn odd_inverse(&mut self, a: Id, at: Inst) -> Planned {
        let odd = self.binary_int(BinaryOp::Or, a, 1, at)?;
        let (mut inverse, mut right_bits, two) = (odd, 3, self.int(a, 2));
        while right_bits < self.bits(a) {
            let product = self.binary(BinaryOp::Mul, odd, inverse, at)?;
            let correction = self.binary(BinaryOp::Sub, two, product, at)?;
            (inverse, right_bits) =
                (self.binary(BinaryOp::Mul, inverse, correction, at)?, 2 * right_bits);
        }
        Ok(inverse)
    }

    /// Sets each bit of the root, from the top, whose square still fits.
    fn square_root(&mut self, a: Id, bits: u32, at: Inst) -> Planned {
        let wide = Type::Int(self.bits(a).next_multiple_of(2));
        let square = self.converted(CastOp::ZExt, a, wide, at)?;
        let mut root = self.int(square, 0);
        for bit in (0..bits.div_ceil(2)).rev() {
            let guess = self.binary_int(BinaryOp::Or, root, 1 << bit, at)?;
            let product = self.binary(BinaryOp::Mul, guess, guess, at)?;
            let fits = self.compare(Predicate::Ule, product, square, at)?;
            root = self.select(fits, guess, root, at)?;
        }
        self.converted(CastOp::Trunc, root, self.ty(a), at)
    }
}
