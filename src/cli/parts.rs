//! Tells the loops that an optimiser has split one loop of the source into.
//!
//! ```text
//! for (i = 0; i + 8 <= n; i += 8)  a[i..i + 8] = 0;       the vector body
//! for (; i < n; i++)               a[i] = 0;              its remainder
//! ```
//!
//! LLVM marks both as vectorised, and a remainder of unrolling only as not to be unrolled. The rest is
//! told from their code.

use chrec::ir::Hint;
use chrec::scev::{Kind, Operator, Variable};
use chrec::{Expr, Loop, ScalarEvolution, Value};

use crate::hosts::Source;

#[derive(Clone, Copy)]
pub(crate) enum Part {
    VectorBody,
    VectorRemainder,
    UnrollRemainder,
}

impl Part {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::VectorBody => "vector_body",
            Self::VectorRemainder => "vector_remainder",
            Self::UnrollRemainder => "unroll_remainder",
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::VectorBody => "a vector body: each trip makes several of the source's",
            Self::VectorRemainder => "a remainder: it does what the vector body leaves",
            Self::UnrollRemainder => "a remainder: it does what the unrolled loop leaves",
        }
    }
}

/// By the number of each loop.
pub(crate) fn parts(scev: &ScalarEvolution<'_>, source: &dyn Source) -> Vec<Option<Part>> {
    let (func, forest) = (scev.func(), scev.loops());
    let hints = |lp| func.loop_hints(forest.header(lp));
    // Both transformations leave innermost loops side by side.
    let mut loops: Vec<Loop> = forest.loops().filter(|&lp| forest.is_innermost(lp)).collect();
    loops.sort_by_key(|&lp| forest.dominators().rank(forest.header(lp)));
    let has_vectors = |lp| {
        let mut values = forest.insts(func, lp).flat_map(|inst| func.operands(inst));
        values.any(|&value| source.is_vector(func.ty(value)))
    };
    let mut parts = vec![None; forest.len()];
    for (position, &lp) in loops.iter().enumerate() {
        let [before, after] = [position.wrapping_sub(1), position + 1].map(|position| {
            loops.get(position).copied().filter(|&it| forest.parent(it) == forest.parent(lp))
        });
        // A body that is only interleaved has no vectors, but it too starts at 0 and has a remainder.
        let is_interleaved = || {
            after.is_some_and(|it| hints(it).is_vectorized && !has_vectors(it))
                && starts_afresh(scev, lp)
        };
        let is_left_by =
            |factor| before.into_iter().chain(after).any(|it| steps_by(scev, it, factor));
        parts[lp.as_u32() as usize] = match hints(lp) {
            it if it.is_vectorized && (has_vectors(lp) || is_interleaved()) => {
                Some(Part::VectorBody)
            }
            it if it.is_vectorized => Some(Part::VectorRemainder),
            it if it.unroll == Hint::Never && modulus(scev, lp).is_some_and(is_left_by) => {
                Some(Part::UnrollRemainder)
            }
            _ => None,
        };
    }
    parts
}

fn step(scev: &ScalarEvolution<'_>, phi: Value) -> Option<u128> {
    let Variable::Affine { step } = scev.classify(phi).ok()? else { return None };
    Some(scev.as_constant(step)?.to_i128()?.unsigned_abs())
}

/// Whether all its counters start at 0, and take several steps at once.
fn starts_afresh(scev: &ScalarEvolution<'_>, lp: Loop) -> bool {
    let (func, forest) = (scev.func(), scev.loops());
    let mut counters = func.phis(forest.header(lp)).filter(|&phi| step(scev, phi).is_some());
    counters.all(|phi| {
        let start = forest.start_value(func, phi).and_then(|start| func.as_const(start));
        start.is_some_and(|start| start.is_zero()) && step(scev, phi) > Some(1)
    })
}

/// Whether some counter's step is a multiple of `factor`.
fn steps_by(scev: &ScalarEvolution<'_>, lp: Loop, factor: u128) -> bool {
    let mut phis = scev.func().phis(scev.loops().header(lp));
    phis.any(|phi| step(scev, phi).is_some_and(|step| step.is_multiple_of(factor)))
}

/// `c`, if the loop makes `x % c` trips.
fn modulus(scev: &ScalarEvolution<'_>, lp: Loop) -> Option<u128> {
    let mut trips: Expr = scev.add_constant(scev.exact_count(lp).ok()?, 1).ok()?;
    loop {
        match scev.kind(trips).ok()? {
            Kind::Cast(_, narrow) => trips = narrow,
            Kind::Apply(Operator::Rem(_), operands) => {
                return scev.as_constant(operands[1])?.to_u128();
            }
            _ => return None,
        }
    }
}
