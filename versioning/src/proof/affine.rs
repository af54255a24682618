//! Expressions as affine functions of the iteration numbers of a nest.

use chrec_ir::{Block, CastOp, Value};
use chrec_loops::Loop;
use chrec_scev::{Error, Expr, Kind, ScalarEvolution, Signedness};
use smallvec::SmallVec;

use super::{Gap, Proof};

/// `start + Σ step · iteration`, modulo the size of the type. The start and the steps are
/// [fixed](Proof::fixed) before the nest.
#[derive(Clone)]
pub(crate) struct Affine {
    pub(crate) start: Expr,
    pub(crate) steps: SmallVec<[(Loop, Expr); 2]>,
}

impl Affine {
    fn invariant(start: Expr) -> Self {
        Self { start, steps: SmallVec::new() }
    }

    /// Applies a function that distributes over sums to the start and to each step.
    fn map(self, change: impl Fn(Expr) -> Result<Expr, Error>) -> Result<Self, Gap> {
        let steps = self.steps.iter().map(|&(lp, step)| Ok((lp, change(step)?)));
        Ok(Self { start: change(self.start)?, steps: steps.collect::<Result<_, Error>>()? })
    }

    fn plus(mut self, scev: &ScalarEvolution<'_>, other: Self) -> Result<Self, Gap> {
        self.start = scev.add(self.start, other.start)?;
        for (lp, step) in other.steps {
            match self.steps.binary_search_by_key(&lp, |&(lp, _)| lp) {
                Ok(at) => self.steps[at].1 = scev.add(self.steps[at].1, step)?,
                Err(at) => self.steps.insert(at, (lp, step)),
            }
        }
        Ok(self)
    }

    fn times(self, scev: &ScalarEvolution<'_>, other: Self) -> Result<Self, Gap> {
        match (self.steps.is_empty(), other.steps.is_empty()) {
            (true, _) => other.map(|part| scev.mul(part, self.start)),
            (_, true) => self.map(|part| scev.mul(part, other.start)),
            _ => Err(Gap::NotAffine),
        }
    }
}

impl Proof<'_, '_> {
    /// What an integer expression is whenever `block` runs, given the conditions that this adds.
    pub(crate) fn affine(&mut self, expr: Expr, block: Block) -> Result<Affine, Gap> {
        self.spend()?;
        if self.is_available(expr) {
            return self.fixed(expr).map(Affine::invariant);
        }
        match self.scev().kind(expr)? {
            Kind::Value(value) => self.leaf(value, block),
            Kind::Recurrence(lp, operands) => match operands[..] {
                [start, step] if self.is_around(lp, block) => {
                    let (start, step) = (self.affine(start, block)?, self.affine(step, block)?);
                    let (zero, one) =
                        (self.scev().int(expr.ty(), 0)?, self.scev().int(expr.ty(), 1)?);
                    let iteration = Affine { start: zero, steps: [(lp, one)][..].into() };
                    start.plus(self.scev(), iteration.times(self.scev(), step)?)
                }
                _ => Err(Gap::NotAffine),
            },
            Kind::Sum { constant, addends } => {
                let mut sum = Affine::invariant(self.scev().constant(&constant)?);
                for (scale, addend) in addends {
                    let (addend, scev) = (self.affine(addend, block)?, self.scev());
                    let scale = Affine::invariant(scev.constant(&scale)?);
                    sum = sum.plus(scev, addend.times(scev, scale)?)?;
                }
                Ok(sum)
            }
            Kind::Product(factors) => {
                let one = Affine::invariant(self.scev().int(expr.ty(), 1)?);
                factors.into_iter().try_fold(one, |product, factor| {
                    self.affine(factor, block)?.times(self.scev(), product)
                })
            }
            Kind::Cast(op, operand) => self.cast(op, operand, expr, block),
            _ => Err(Gap::NotAffine),
        }
    }

    /// A leaf that is defined in the nest is of use only as the counter of a loop around `block`.
    fn leaf(&mut self, value: Value, block: Block) -> Result<Affine, Gap> {
        let scev = self.scev();
        let home = scev.func().def_block(value).and_then(|home| scev.loops().headed_by(home));
        let lp = home.filter(|&lp| self.is_around(lp, block)).ok_or(Gap::Varies(value))?;
        let evolution = scev.value_in(value, lp)?;
        let evolution = scev.zext_or_trunc(evolution, evolution.ty().offset_type())?;
        if scev.leaves(evolution)?.contains(&value) {
            return Err(Gap::Varies(value));
        }
        self.affine(evolution, block)
    }

    fn cast(&mut self, op: CastOp, from: Expr, to: Expr, block: Block) -> Result<Affine, Gap> {
        let (form, ty) = (self.affine_address(from, block)?, to.ty());
        let sign = match op {
            CastOp::SExt => Signedness::Signed,
            CastOp::ZExt => Signedness::Unsigned,
            _ => return form.map(|part| self.scev().zext_or_trunc(part, ty)),
        };
        if self.is_meant_to_wrap(&form, block) {
            return Err(Gap::Fails);
        }
        // With its steps read as signed, what stays between bounds is computed without wrapping.
        self.bounds(&form, sign, block)?;
        let start = match sign {
            Signedness::Signed => self.scev().sext_or_trunc(form.start, ty)?,
            Signedness::Unsigned => self.scev().zext_or_trunc(form.start, ty)?,
        };
        Ok(Affine { start, ..form.map(|step| self.scev().sext_or_trunc(step, ty))? })
    }

    fn affine_address(&mut self, expr: Expr, block: Block) -> Result<Affine, Gap> {
        match self.scev().kind(expr)? {
            Kind::Value(pointer) if expr.ty().is_ptr() => self.leaf(pointer, block),
            _ if expr.ty().is_ptr() => Err(Gap::NotAffine),
            _ => self.affine(expr, block),
        }
    }

    pub(super) fn is_around(&self, lp: Loop, block: Block) -> bool {
        let loops = self.scev().loops();
        loops.encloses(self.root(), lp) && loops.contains(lp, block)
    }

    /// A short index in a loop with a longer count, such as `i & 255`, is most likely that of a ring
    /// buffer. A test for it would fail, and take the other gains with it.
    fn is_meant_to_wrap(&mut self, form: &Affine, block: Block) -> bool {
        let bits = form.start.ty().bits();
        bits < Some(32)
            && form.steps.iter().any(|&(lp, _)| {
                self.last_iteration(lp, block).is_ok_and(|last| last.ty().bits() > bits)
            })
    }
}
