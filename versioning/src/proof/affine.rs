//! Expressions as affine functions of the iteration numbers of a nest.

use chrec_ir::{Block, CastOp, Value};
use chrec_loops::Loop;
use chrec_scev::{Expr, Kind, Signedness, Strided};

use super::{Gap, Proof};

impl Proof<'_, '_> {
    /// What an integer expression is whenever `block` runs, given the conditions that this adds. Its
    /// start and strides are [fixed](Proof::fixed) before the nest.
    pub(crate) fn affine(&mut self, expr: Expr, block: Block) -> Result<Strided, Gap> {
        let evolved = self.evolved(expr, block)?;
        self.scev().as_strided(evolved, self.root()).ok_or(Gap::NotAffine)
    }

    /// The same, as a polynomial in the iteration numbers.
    fn evolved(&mut self, expr: Expr, block: Block) -> Result<Expr, Gap> {
        self.spend()?;
        if self.is_available(expr) {
            return self.fixed(expr);
        }
        match self.scev().kind(expr)? {
            Kind::Value(value) => self.leaf(value, block),
            Kind::Recurrence(lp, operands) => match operands[..] {
                [start, step] if self.is_around(lp, block) => {
                    let operands = [self.evolved(start, block)?, self.evolved(step, block)?];
                    Ok(self.scev().recurrence(lp, &operands)?)
                }
                _ => Err(Gap::NotAffine),
            },
            Kind::Sum { constant, addends } => {
                let mut sum = self.scev().constant(&constant)?;
                for (scale, addend) in addends {
                    let (addend, scev) = (self.evolved(addend, block)?, self.scev());
                    sum = scev.add(sum, scev.mul(addend, scev.constant(&scale)?)?)?;
                }
                Ok(sum)
            }
            Kind::Product(factors) => {
                let one = self.scev().int(expr.ty(), 1)?;
                factors.into_iter().try_fold(one, |product, factor| {
                    let factor = self.evolved(factor, block)?;
                    Ok(self.scev().mul(product, factor)?)
                })
            }
            Kind::Cast(op, operand) => self.cast(op, operand, expr, block),
            _ => Err(Gap::NotAffine),
        }
    }

    /// A leaf that is defined in the nest is of use only as the counter of a loop around `block`.
    fn leaf(&mut self, value: Value, block: Block) -> Result<Expr, Gap> {
        let scev = self.scev();
        let home = scev.func().def_block(value).and_then(|home| scev.loops().headed_by(home));
        let lp = home.filter(|&lp| self.is_around(lp, block)).ok_or(Gap::Varies(value))?;
        let evolution = scev.value_in(value, lp)?;
        let evolution = scev.zext_or_trunc(evolution, evolution.ty().offset_type())?;
        if scev.leaves(evolution)?.contains(&value) {
            return Err(Gap::Varies(value));
        }
        self.evolved(evolution, block)
    }

    fn cast(&mut self, op: CastOp, from: Expr, to: Expr, block: Block) -> Result<Expr, Gap> {
        let (operand, ty) = (self.evolved_address(from, block)?, to.ty());
        let sign = match op {
            CastOp::SExt => Signedness::Signed,
            CastOp::ZExt => Signedness::Unsigned,
            _ => return Ok(self.scev().zext_or_trunc(operand, ty)?),
        };
        let form = self.scev().as_strided(operand, self.root()).ok_or(Gap::NotAffine)?;
        if self.is_meant_to_wrap(&form, block) {
            return Err(Gap::Fails);
        }
        // With its steps read as signed, what stays between bounds is computed without wrapping.
        self.bounds(&form, sign, block)?;
        let scev = self.scev();
        let start = match sign {
            Signedness::Signed => scev.sext_or_trunc(form.start(), ty)?,
            Signedness::Unsigned => scev.zext_or_trunc(form.start(), ty)?,
        };
        form.strides().iter().try_fold(start, |start, &(lp, stride)| {
            Ok(scev.recurrence(lp, &[start, scev.sext_or_trunc(stride, ty)?])?)
        })
    }

    fn evolved_address(&mut self, expr: Expr, block: Block) -> Result<Expr, Gap> {
        match self.scev().kind(expr)? {
            Kind::Value(pointer) if expr.ty().is_ptr() => self.leaf(pointer, block),
            _ if expr.ty().is_ptr() => Err(Gap::NotAffine),
            _ => self.evolved(expr, block),
        }
    }

    pub(super) fn is_around(&self, lp: Loop, block: Block) -> bool {
        let loops = self.scev().loops();
        loops.encloses(self.root(), lp) && loops.contains(lp, block)
    }

    /// A short index in a loop with a longer count, such as `i & 255`, is most likely that of a ring
    /// buffer. A test for it would fail, and take the other gains with it.
    fn is_meant_to_wrap(&mut self, form: &Strided, block: Block) -> bool {
        let bits = form.start().ty().bits();
        bits < Some(32)
            && form.strides().iter().any(|&(lp, _)| {
                self.last_iteration(lp, block).is_ok_and(|last| last.ty().bits() > bits)
            })
    }
}
