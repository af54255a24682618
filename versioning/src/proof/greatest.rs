//! Bounds, known before the nest, on indices that are not affine.
//!
//! ```text
//! for (r = 0, w = 0; r < n; r++) if (keep[a[r]]) out[w++] = ring[r & mask];
//! ```
//!
//! A byte is at most 255, `r & mask` is at most `mask`, and the analysis proves `w < n`. Unsigned sums,
//! products and quotients grow with their operands, so they are bounded by the same operation on
//! bounds, under the condition that this does not wrap. An index that returns to zero at its limit needs
//! no bound at all: it passes always if it passes at first.

use chrec_ir::{Block, CastOp, Opcode, Predicate, Value};
use chrec_loops::{PoisonCheck, passing_edge};
use chrec_scev::{Expr, Kind, Operator, Signedness};
use smallvec::SmallVec;

use super::{Gap, Proof};
use crate::limits;

impl Proof<'_, '_> {
    /// Adds conditions under which `index predicate limit` holds whenever `block` runs. The predicate
    /// is `Ult` or `Ule`, and the limit is available.
    pub(super) fn stays_below(
        &mut self,
        predicate: Predicate,
        [index, limit]: [Expr; 2],
        block: Block,
    ) -> Result<(), Gap> {
        let index = self.start_if_inductive(predicate, [index, limit], block).unwrap_or(index);
        let (most, limit) = (self.greatest(index, block)?, self.fixed(limit)?);
        self.require_that(predicate, most, limit)
    }

    /// The start of a phi, if each back edge is known to bring a value that passes the check.
    fn start_if_inductive(
        &self,
        predicate: Predicate,
        [index, limit]: [Expr; 2],
        block: Block,
    ) -> Option<Expr> {
        let (scev, func, loops) = (self.scev(), self.scev().func(), self.scev().loops());
        let phi = match scev.kind(index).ok()? {
            Kind::Value(phi) => phi,
            _ => return None,
        };
        let lp = loops.loop_of_phi(func, phi).filter(|&lp| self.is_around(lp, block))?;
        let passes = |&edge| {
            let next = scev.local_value(func.incoming(phi, edge));
            next.and_then(|next| scev.is_known(predicate, next, limit, func.terminator(edge.from)))
                == Ok(true)
        };
        let start = loops.start_value(func, phi)?;
        loops.back_edges(lp).iter().all(passes).then(|| scev.local_value(start).ok())?
    }

    /// What an unsigned integer does not exceed whenever `block` runs, given the conditions that this adds.
    fn greatest(&mut self, expr: Expr, block: Block) -> Result<Expr, Gap> {
        let affine = self.tentatively(|it| {
            let form = it.affine(expr, block)?;
            Ok(it.bounds(&form, Signedness::Unsigned, block)?[1])
        });
        let Err(gap) = affine else { return affine };
        // Two values that are known to be equal would bound each other without end.
        self.spend()?;
        // A guard on a sum says more than the bounds of its parts, and one on a quotient less.
        let mut ways = [Self::greatest_by_guards, Self::greatest_by_operands];
        if let Kind::Apply(..) | Kind::Cast(..) = self.scev().kind(expr)? {
            ways.reverse();
        }
        (self.tentatively(|it| ways[0](it, expr, block)))
            .or_else(|_| self.tentatively(|it| ways[1](it, expr, block)))
            .or_else(|_| {
                // A table that a wider value indexes is seldom as long as its type allows.
                let most = *self.scev().range(expr)?.unsigned.end();
                if most >= limits::TABLE_LENGTH
                    || most >= u128::MAX >> (128 - expr.ty().bits().unwrap_or(128))
                {
                    return Err(gap);
                }
                Ok(self.scev().int(expr.ty(), most as i128)?)
            })
    }

    fn greatest_by_operands(&mut self, expr: Expr, block: Block) -> Result<Expr, Gap> {
        use Signedness::Unsigned;
        match self.scev().kind(expr)? {
            Kind::Cast(CastOp::ZExt, narrow) => {
                let most = self.greatest(narrow, block)?;
                Ok(self.scev().zext_or_trunc(most, expr.ty())?)
            }
            Kind::Apply(Operator::And | Operator::Min(Unsigned), operands) => {
                let fixed = operands.into_iter().find(|&it| self.is_available(it));
                self.fixed(fixed.ok_or(Gap::NotAffine)?)
            }
            Kind::Apply(Operator::Rem(Unsigned), operands) if self.is_available(operands[1]) => {
                // A divisor of zero gives the greatest number of all, which is a bound too.
                let divisor = self.fixed(operands[1])?;
                Ok(self.scev().add_constant(divisor, -1)?)
            }
            Kind::Apply(
                op @ (Operator::Div(Unsigned) | Operator::ShiftRight(Unsigned)),
                operands,
            ) if self.is_available(operands[1]) => {
                let operands = [self.greatest(operands[0], block)?, self.fixed(operands[1])?];
                Ok(self.scev().apply(op, &operands)?)
            }
            Kind::Sum { constant, addends } => {
                let start = self.scev().constant(&constant)?;
                addends.into_iter().try_fold(start, |sum, (scale, addend)| {
                    let (most, scale) =
                        (self.greatest(addend, block)?, self.scev().constant(&scale)?);
                    let product = self.product_without_wrapping(scale, most)?;
                    self.sum_without_wrapping(sum, product)
                })
            }
            Kind::Product(factors) => {
                let one = self.scev().int(expr.ty(), 1)?;
                factors.into_iter().try_fold(one, |product, factor| {
                    let most = self.greatest(factor, block)?;
                    self.product_without_wrapping(product, most)
                })
            }
            Kind::Recurrence(lp, operands)
                if let [start, step] = operands[..]
                    && self.is_around(lp, block) =>
            {
                let (start, step) = (self.greatest(start, block)?, self.greatest(step, block)?);
                let last = self.last_iteration(lp, block)?;
                if last.ty().bits() > expr.ty().bits() {
                    return Err(Gap::NotAffine);
                }
                let travel = self
                    .product_without_wrapping(step, self.scev().zext_or_trunc(last, expr.ty())?)?;
                self.sum_without_wrapping(start, travel)
            }
            _ => Err(Gap::NotAffine),
        }
    }

    fn sum_without_wrapping(&mut self, a: Expr, b: Expr) -> Result<Expr, Gap> {
        self.refuse_negative([a, b])?;
        self.is_loose |= [a, b].iter().all(|&it| self.scev().as_constant(it).is_none());
        let sum = self.scev().add(a, b)?;
        self.require_that(Predicate::Ule, a, sum).map(|()| sum)
    }

    fn product_without_wrapping(&mut self, a: Expr, b: Expr) -> Result<Expr, Gap> {
        self.refuse_negative([a, b])?;
        let (scev, all_ones) = (self.scev(), self.scev().int(a.ty(), -1)?);
        let (product, room) = (scev.mul(a, b)?, scev.udiv(all_ones, a)?);
        self.require_that(Predicate::Ule, b, room).map(|()| product)
    }

    /// A negative constant is there to subtract, so the test that nothing wraps would fail.
    fn refuse_negative(&self, operands: [Expr; 2]) -> Result<(), Gap> {
        let is_negative =
            |&it: &Expr| self.scev().range(it).is_ok_and(|range| *range.signed.end() < 0);
        if operands.iter().any(is_negative) { Err(Gap::Fails) } else { Ok(()) }
    }

    /// Asks the analysis whether one of the values at hand is a bound.
    fn greatest_by_guards(&mut self, expr: Expr, block: Block) -> Result<Expr, Gap> {
        let (scev, func, loops) = (self.scev(), self.scev().func(), self.scev().loops());
        let (point, leaves) = (func.terminator(block), scev.leaves(expr)?);
        let is_variable = |&leaf: &Value| {
            loops.defines(func, self.root(), leaf)
                && func.def_inst(leaf).is_some_and(|it| func.is_phi(it))
        };
        let variables: SmallVec<[Value; 4]> = leaves.into_iter().filter(is_variable).collect();
        if variables.is_empty() && !scev.has_recurrence(expr) {
            return Err(Gap::NotAffine);
        }
        let starts = variables.iter().filter_map(|&phi| loops.start_value(func, phi));
        let candidates = self.loop_limits(block).into_iter().chain(starts);
        // What is proved of a bound holds only where that is not poison.
        let is_usable = |&it: &Value| {
            func.ty(it) == expr.ty() && PoisonCheck::default().allows(func, loops, it, point)
        };
        let proved =
            candidates.filter(is_usable).take(limits::GUESSED_BOUNDS).find_map(|candidate| {
                let bound = scev.local_value(candidate).ok().filter(|&bound| bound != expr)?;
                let holds = |predicate| scev.is_known(predicate, expr, bound, point) == Ok(true);
                holds(Predicate::Ule).then(|| (bound, holds(Predicate::Ult)))
            });
        let (bound, is_strict) = proved.ok_or(Gap::NotAffine)?;
        let most = self.greatest(bound, block)?;
        Ok(self.scev().add_constant(most, -i128::from(is_strict))?)
    }

    /// The invariants that the ordinary exits of the loops around `block` compare with, inner loops first.
    /// The lengths in other checks are left out: one may be far longer than what the loop needs.
    fn loop_limits(&self, block: Block) -> SmallVec<[Value; 4]> {
        let (func, loops) = (self.scev().func(), self.scev().loops());
        let around = loops.loop_of(block).into_iter().flat_map(|lp| loops.ancestors(lp));
        let mut found = SmallVec::new();
        for lp in around.take_while(|&lp| loops.encloses(self.root(), lp)) {
            let ordinary = loops.exiting_blocks(lp).filter(|&it| passing_edge(func, it).is_none());
            for exiting in ordinary.take(limits::EXITS) {
                let condition = func.operands(func.terminator(exiting)).first();
                if let Some((Opcode::Compare(_), sides)) =
                    condition.and_then(|&it| func.operation(it))
                {
                    found.extend(sides.iter().copied().filter(|&it| !loops.defines(func, lp, it)));
                }
            }
        }
        found
    }
}
