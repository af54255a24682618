//! Gives a float counter whose arithmetic is exact an integer twin, and tests that instead.
//!
//! ```text
//! for (float x = 0; x < n; x += 0.5f)        for (j = 0; j < 2 * n; j += 1)
//! ```
//!
//! A float holds every multiple of `2^-k` up to `2^(24-k)`, so a sum of two of them that is no larger
//! does not round. Each iteration makes the test, which keeps `x` between its start and one step past
//! the limit. If all of that lies in the exact range, then `x = j / 2^k` throughout, by induction.
//! `x += 0.1f` rounds, since 0.1f is a multiple only of `2^-27`, and stays as it is.

use std::cmp::Ordering;

use chrec_ir::{BinaryOp, CastOp, Edge, FloatOp, FloatType, Function, Inst, Opcode, Predicate};
use chrec_ir::{Type, Value};
use chrec_loops::{Loop, LoopForest, derived_name, remove_dead};
use chrec_scev::{Effort, ScalarEvolution};

use crate::limits;

/// A test of a float counter. Numbers are in units of `2^-shift`.
struct Twin {
    lp: Loop,
    phi: Value,
    increment: Inst,
    test: Inst,
    /// What the branch is on: the test, or in some hosts that it is not zero.
    condition: Inst,
    /// The test is of the next value.
    is_advanced: bool,
    /// With the counter on its left.
    predicate: Predicate,
    /// The same, as it is when the loop goes on.
    stays: Predicate,
    start: i128,
    step: i128,
    shift: u32,
    limit: Limit,
}

#[derive(Clone, Copy)]
enum Limit {
    Constant(i128),
    Converted { int: Value, is_signed: bool },
}

/// Lets the exits of `loops` that test an exact float counter test an integer one. Returns the loops of those.
///
/// The control flow stays as it is. The float goes if nothing else needs it; unless `even_if_needed`,
/// only such counters get a twin.
pub fn count_in_integers(
    func: &mut Function,
    forest: &LoopForest,
    loops: impl Iterator<Item = Loop>,
    even_if_needed: bool,
) -> Vec<Loop> {
    let has_float =
        |&lp: &Loop| func.phis(forest.header(lp)).any(|phi| func.ty(phi).bits().is_none());
    let exits = |lp| forest.exit_edges(lp).iter().take(limits::EXITS).map(move |&exit| (lp, exit));
    let mut twins: Vec<Twin> = (loops.filter(has_float).flat_map(exits))
        .filter_map(|(lp, exit)| Twin::find(func, forest, lp, exit))
        .filter(|twin| even_if_needed || twin.is_idle(func))
        .collect();
    twins.sort_by_key(|twin| twin.condition);
    twins.dedup_by_key(|twin| twin.condition);
    if twins.is_empty() {
        return Vec::new();
    }
    let scev = ScalarEvolution::new(func);
    let exact: Vec<(Type, Twin)> =
        twins.into_iter().filter_map(|twin| Some((twin.exact_type(&scev)?, twin))).collect();
    drop(scev);
    exact.iter().for_each(|(ty, twin)| twin.emit(func, forest, *ty));
    remove_dead(func, exact.iter().map(|(_, twin)| twin.condition));
    exact.iter().map(|(_, twin)| twin.lp).collect()
}

impl Twin {
    fn find(func: &Function, forest: &LoopForest, lp: Loop, exit: Edge) -> Option<Self> {
        let branch = func.terminator(exit.from);
        if func.opcode(branch) != Opcode::Branch || !forest.dominates_latches(lp, exit.from) {
            return None;
        }
        let condition = func.def_inst(func.operands(branch)[0])?;
        let test = match (func.opcode(condition), func.operands(condition)) {
            (Opcode::Compare(Predicate::Ne), &[flag, zero]) if func.as_const(zero)?.is_zero() => {
                func.def_inst(flag)?
            }
            _ => condition,
        };
        let (FloatOp::Compare(written), &[a, b]) = (func.float_op(test)?, func.operands(test))
        else {
            return None;
        };
        let oriented = |(tested, limit, predicate): (Value, Value, Predicate)| {
            let phis = func.phis(forest.header(lp)).take(limits::HEIRS);
            let (phi, (increment, step)) = (phis
                .filter_map(|phi| Some((phi, step(func, forest, phi)?))))
            .find(|&(phi, (increment, _))| [phi, func.result(increment)].contains(&tested))?;
            let start = func.as_float(forest.start_value(func, phi)?)?;
            let is_whole =
                |shift| [start, step].iter().all(|it| (it * 2f64.powi(shift)).fract() == 0.0);
            let shift = (0..=limits::FRACTION_BITS).find(|&shift| is_whole(shift))?;
            let scaled = |number: f64| Some(number * 2f64.powi(shift)).filter(|it| it.abs() < 1e18);
            let limit = match (func.as_float(limit), func.def_inst(limit)) {
                // Some modes read a denormal as zero.
                (Some(limit), _) if limit != 0.0 && limit.abs() < f32::MIN_POSITIVE.into() => {
                    return None;
                }
                (Some(limit), _) => Limit::Constant(whole_limit(predicate, scaled(limit)?)?),
                (None, conversion) => {
                    match (func.float_op(conversion?)?, func.operands(conversion?)) {
                        (FloatOp::FromInt { is_signed }, &[int]) => {
                            Limit::Converted { int, is_signed }
                        }
                        _ => return None,
                    }
                }
            };
            Some(Self {
                lp,
                phi,
                increment,
                test,
                condition,
                is_advanced: tested != phi,
                predicate,
                stays: if exit.index == 0 { predicate.negated() } else { predicate },
                start: scaled(start)? as i128,
                step: scaled(step)? as i128,
                shift: shift as u32,
                limit,
            })
        };
        [(a, b, written), (b, a, written.swapped())].into_iter().find_map(oriented)
    }

    /// Whether nothing but the test needs the float.
    fn is_idle(&self, func: &Function) -> bool {
        let own = [Some(self.test), Some(self.increment), func.def_inst(self.phi)];
        let mut users = func.users(self.phi).chain(func.users(func.result(self.increment)));
        users.all(|user| own.contains(&Some(user)))
    }

    /// A type for the twin, if no value of the counter or of the limit rounds.
    fn exact_type(&self, scev: &ScalarEvolution) -> Option<Type> {
        let func = scev.func();
        let (digits, bits) = match func.float_type(func.ty(self.phi))? {
            FloatType::Single => (f32::MANTISSA_DIGITS, 32),
            FloatType::Double => (f64::MANTISSA_DIGITS, 64),
            _ => return None,
        };
        let farthest = match self.limit {
            Limit::Constant(limit) => limit.abs(),
            Limit::Converted { int, is_signed } => {
                let range = scev.value_range(int, Effort::Quick.at(self.test)).ok()?;
                let most = match is_signed {
                    true => {
                        range.signed.start().unsigned_abs().max(range.signed.end().unsigned_abs())
                    }
                    false => *range.unsigned.end(),
                };
                i128::from(u64::try_from(most).ok()?) << self.shift
            }
        };
        let past_limit = if self.step > 0 { Ordering::Greater } else { Ordering::Less };
        let is_stopped = match (self.stays, self.limit) {
            (Predicate::Ne, Limit::Constant(limit)) => {
                let distance = limit - self.start - self.step * i128::from(self.is_advanced);
                distance % self.step == 0 && distance / self.step >= 0
            }
            (stays, _) => !stays.holds_for(past_limit),
        };
        let is_exact = self.start.abs().max(farthest) + 2 * self.step.abs() <= 1 << digits;
        (is_stopped && is_exact && func.dialect().has_width(bits)).then_some(Type::Int(bits))
    }

    fn emit(&self, func: &mut Function, forest: &LoopForest, ty: Type) {
        let (start, step) = (func.int(ty, self.start), func.int(ty, self.step));
        let phi = func.add_phi(forest.header(self.lp), ty);
        if let Some(name) = derived_name(func.value_name(self.phi), "int") {
            func.set_value_name(phi, &name);
        }
        let next = func.before(self.increment).add(phi, step);
        forest.entry_edges(self.lp).iter().for_each(|&edge| func.set_incoming(phi, edge, start));
        forest.back_edges(self.lp).iter().for_each(|&edge| func.set_incoming(phi, edge, next));
        let limit = match self.limit {
            Limit::Constant(limit) => func.int(ty, limit),
            Limit::Converted { int, is_signed } => {
                let (have, unit) = (func.ty(int), func.int(ty, 1 << self.shift));
                let mut code = func.before(self.test);
                let int = match have.cmp(&ty) {
                    Ordering::Equal => int,
                    Ordering::Greater => code.cast(CastOp::Trunc, int, ty),
                    Ordering::Less if is_signed => code.cast(CastOp::SExt, int, ty),
                    Ordering::Less => code.cast(CastOp::ZExt, int, ty),
                };
                if self.shift == 0 { int } else { code.binary(BinaryOp::Mul, int, unit) }
            }
        };
        let tested = if self.is_advanced { next } else { phi };
        let holds = func.before(self.test).compare(self.predicate, tested, limit);
        func.replace_all_uses(func.result(self.condition), holds);
    }
}

/// The instruction that adds a constant to the phi along every back edge, and that constant.
fn step(func: &Function, forest: &LoopForest, phi: Value) -> Option<(Inst, f64)> {
    let increment = func.def_inst(forest.next_value(func, phi)?)?;
    let step = match (func.float_op(increment)?, func.operands(increment)) {
        (FloatOp::Add, &[a, b]) if a == phi => func.as_float(b)?,
        (FloatOp::Add, &[a, b]) if b == phi => func.as_float(a)?,
        (FloatOp::Sub, &[a, b]) if a == phi => -func.as_float(b)?,
        _ => return None,
    };
    (step != 0.0).then_some((increment, step))
}

/// The integer that any integer compares with as it does with `limit`.
fn whole_limit(predicate: Predicate, limit: f64) -> Option<i128> {
    let whole = match predicate {
        Predicate::Slt | Predicate::Sge => limit.ceil(),
        Predicate::Sle | Predicate::Sgt => limit.floor(),
        _ => Some(limit).filter(|limit| limit.fract() == 0.0)?,
    };
    Some(whole as i128)
}
