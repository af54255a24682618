//! Sums, products and pointer offsets.

use chrec_ir::{BinaryOp, CastOp, Inst, Type};
use chrec_scev::{Expr, Kind, Operator};
use smallvec::SmallVec;

use super::{Id, Operation, Planned, Planner};
use crate::formula::{Formula, Monomial};

impl Planner<'_, '_> {
    pub(super) fn polynomial(&mut self, expr: Expr, at: Inst) -> Planned {
        let factors = |atom| {
            if let Ok(Kind::Product(factors)) = self.scev.kind(atom) { factors } else { vec![atom] }
        };
        let signed = |int: chrec_ir::Int| int.to_i128().expect("expressions have at most 128 bits");
        let monomials = match self.scev.kind(expr)? {
            Kind::Sum { constant, addends } => {
                let addends = addends
                    .into_iter()
                    .map(|(scale, atom)| Monomial { scale: signed(scale), factors: factors(atom) });
                addends.chain([Monomial { scale: signed(constant), factors: Vec::new() }]).collect()
            }
            _ => vec![Monomial { scale: 1, factors: factors(expr) }],
        };
        self.formula(&Formula::of(monomials), expr.ty(), at)
    }

    fn formula(&mut self, formula: &Formula, ty: Type, at: Inst) -> Planned {
        match formula {
            Formula::Constant(value) => self.expr(self.scev.int(ty, *value)?, at),
            Formula::Atom(expr) => self.expr(*expr, at),
            Formula::Sum(parts) => self.sum(parts, ty, at),
            Formula::Product(factors) => self.product(factors, ty, at),
        }
    }

    /// Adds what can be hoisted furthest first, so that the invariant part is summed outside.
    fn sum(&mut self, parts: &[(bool, Formula)], ty: Type, at: Inst) -> Planned {
        let mut planned = SmallVec::<[_; 4]>::new();
        for (is_negative, part) in parts {
            let id = self.formula(part, ty, at)?;
            planned.push((
                self.depth(id, at),
                matches!(part, Formula::Constant(_)),
                *is_negative,
                id,
            ));
        }
        // A constant goes last among the outermost, unless all of those are subtracted.
        let outermost = planned.iter().filter(|part| !part.1).map(|part| part.0).min().unwrap_or(0);
        let starts_negative = !planned.iter().any(|&(depth, is_constant, is_negative, _)| {
            depth == outermost && !is_constant && !is_negative
        });
        planned.sort_by_key(|&(depth, is_constant, is_negative, _)| {
            (depth.max(outermost), is_constant != starts_negative, is_negative)
        });
        let first = planned.iter().position(|part| !part.2).filter(|&position| position <= 1);
        let mut sum = first.map_or_else(
            || self.expr(self.scev.int(ty, 0)?, at),
            |position| Ok(planned.remove(position).3),
        )?;
        for (.., is_negative, id) in planned {
            sum =
                self.binary(if is_negative { BinaryOp::Sub } else { BinaryOp::Add }, sum, id, at)?;
        }
        Ok(sum)
    }

    fn product(&mut self, factors: &[Formula], ty: Type, at: Inst) -> Planned {
        let mut planned = SmallVec::<[_; 4]>::new();
        for factor in factors {
            let (op, id) = match self.as_shift(factor, ty)? {
                Some(amount) => (BinaryOp::Shl, self.expr(amount, at)?),
                None => (BinaryOp::Mul, self.formula(factor, ty, at)?),
            };
            planned.push((self.depth(id, at), matches!(factor, Formula::Constant(_)), op, id));
        }
        let outermost =
            planned.iter().filter(|factor| !factor.1).map(|factor| factor.0).min().unwrap_or(0);
        planned.sort_by_key(|&(depth, is_constant, op, _)| (depth.max(outermost), is_constant, op));
        let first = planned.iter().position(|factor| factor.2 == BinaryOp::Mul);
        let start = first.map_or_else(
            || self.expr(self.scev.int(ty, 1)?, at),
            |position| Ok(planned.remove(position).3),
        )?;
        planned
            .into_iter()
            .try_fold(start, |product, (.., op, id)| self.binary(op, product, id, at))
    }

    /// The amount of a left shift that multiplies by the factor.
    fn as_shift(&self, factor: &Formula, ty: Type) -> Result<Option<Expr>, chrec_scev::Error> {
        let is_in_range = |amount: u128| ty.bits().is_some_and(|bits| amount < u128::from(bits));
        Ok(match *factor {
            Formula::Constant(value)
                if value.count_ones() == 1 && is_in_range(value.trailing_zeros().into()) =>
            {
                Some(self.scev.int(ty, value.trailing_zeros().into())?)
            }
            Formula::Atom(atom)
                if let Kind::Apply(Operator::PowerOfTwo, amount) = self.scev.kind(atom)? =>
            {
                is_in_range(*self.scev.range(amount[0])?.unsigned.end()).then_some(amount[0])
            }
            _ => None,
        })
    }

    /// The depth of the loop that an operation on this value alone would stay in.
    fn depth(&self, id: Id, at: Inst) -> u32 {
        let loops = self.expander.loops();
        loops.loop_of(self.func.block_of(self.hoisted(&[id], at))).map_or(0, |lp| loops.depth(lp))
    }

    /// Adds an offset to a pointer, leaving a constant and a scale to the addressing mode.
    pub(super) fn offset_pointer(&mut self, base: Id, offset: Expr, at: Inst) -> Planned {
        let (variable, constant) = self.scev.split_constant(offset)?;
        let (variable, constant) =
            i64::try_from(constant).map_or((offset, 0), |constant| (variable, constant));
        let (index, scale) = match self.scev.kind(variable)? {
            Kind::Constant(int) if int.is_zero() => return self.indexed(base, None, constant, at),
            Kind::Sum { ref addends, ref constant }
                if constant.is_zero()
                    && let [(scale, index)] = &addends[..]
                    && let Some(scale @ 2..=0xffff) = scale.to_i128() =>
            {
                (*index, scale as i64)
            }
            _ => (variable, 1),
        };
        let index = self.expr(index, at)?;
        // The constant goes with whichever part can be hoisted further.
        if constant != 0 && self.depth(base, at) < self.depth(index, at) {
            let base = self.indexed(base, None, constant, at)?;
            return self.indexed(base, Some((index, scale)), 0, at);
        }
        let indexed = self.indexed(base, Some((index, scale)), 0, at)?;
        self.indexed(indexed, None, constant, at)
    }

    pub(super) fn indexed(
        &mut self,
        base: Id,
        index: Option<(Id, i64)>,
        offset: i64,
        at: Inst,
    ) -> Planned {
        match index {
            None if offset == 0 => Ok(base),
            None => {
                self.operation(Operation::PtrAdd { offset, scale: 0 }, &[base], self.ty(base), at)
            }
            Some((index, scale)) => self.operation(
                Operation::PtrAdd { offset, scale },
                &[base, index],
                self.ty(base),
                at,
            ),
        }
    }

    pub(super) fn cast(&mut self, op: CastOp, operand: Expr, ty: Type, at: Inst) -> Planned {
        let (from, to) = (operand.ty().bits().unwrap_or(0), ty.bits().unwrap_or(0));
        // An extension of a truncation stays in the wide type, which the host is sure to have.
        if let (CastOp::ZExt | CastOp::SExt, Kind::Cast(CastOp::Trunc, wide)) =
            (op, self.scev.kind(operand)?)
            && wide.ty() == ty
            && (op == CastOp::ZExt || !self.func.dialect().native_widths.contains(&from))
        {
            let wide = self.expr(wide, at)?;
            if op == CastOp::ZExt {
                return self.binary_int(
                    BinaryOp::And,
                    wide,
                    (u128::MAX >> (128 - from)) as i128,
                    at,
                );
            }
            let raised = self.binary_int(BinaryOp::Shl, wide, (to - from).into(), at)?;
            return self.binary_int(BinaryOp::AShr, raised, (to - from).into(), at);
        }
        let operand = self.expr(operand, at)?;
        self.converted(op, operand, ty, at)
    }
}
