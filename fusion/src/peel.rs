//! Evens out the counts of two loops that differ by a small constant.
//!
//! ```text
//! for (i = 0; i < 100; i++) a[i] = ...;          a[0] = ...;
//! for (j = 1; j < 100; j++) b[j] = a[j - 1];     for (i = 1; i < 100; i++) a[i] = ...;
//!                                                for (j = 1; j < 100; j++) b[j] = a[j - 1];
//! ```
//!
//! The first loop loses its first iterations, or the second its last, so the two stay neighbours. The
//! count shows which way each exit test of those iterations goes, so they become straight code.
//!
//! Peeling shifts the iterations against each other, and so changes the dependences. It is tried on a
//! copy of the function, which is kept only if the loops then fuse.

use chrec_ir::{Edge, Function, Inst, Predicate, Type};
use chrec_loops::{Form, Loop, LoopCopy, LoopForest, Remarks, counted, peel_first, peel_last};
use chrec_loops::{remove_dead, remove_unreachable_blocks};
use chrec_scev::{Expr, ScalarEvolution};

use crate::PASS;
use crate::chain::{Refused, is_pair};
use crate::limits::{PEELED_INSTS, PEELED_ITERATIONS};
use crate::refusal::Refusal;
use crate::shape::{Member, Shapes};

/// The iterations that one loop of a pair has more than the other.
#[derive(Clone, Copy)]
pub(crate) struct Surplus {
    pub(crate) iterations: u32,
    longer: Loop,
    /// The count of the longer loop, if it is the second.
    second_count: Option<u32>,
}

impl Surplus {
    /// Given each loop and its exact count; `None` if peeling cannot even them out, or would not pay.
    pub(crate) fn of(
        scev: &ScalarEvolution<'_>,
        [(first, a), (second, b)]: [(&Member, Expr); 2],
    ) -> Option<Self> {
        let (func, ty) = (scev.func(), a.ty().max(b.ty()));
        let point = func.terminator(first.preheader);
        let wide = |count| scev.simplify_at(scev.zext_or_trunc(count, ty).ok()?, point).ok();
        let (a, b) = (wide(a)?, wide(b)?);
        let difference = scev.as_constant(scev.sub(a, b).ok()?)?.to_i128()?;
        let iterations = u32::try_from(difference.unsigned_abs()).ok()?;
        if !(1..=PEELED_ITERATIONS).contains(&iterations) {
            return None;
        }
        let (longer, shorter) = if difference > 0 { (first, second) } else { (second, first) };
        if scev.loops().insts(func, longer.lp).count() * iterations as usize > PEELED_INSTS {
            return None;
        }
        // More must be fused than is peeled.
        if scev.constant_max(shorter.lp).is_some_and(|most| most <= u128::from(iterations)) {
            return None;
        }
        if difference < 0 {
            let count = u32::try_from(scev.as_constant(b)?.to_u128()?).ok()?;
            let surplus = Self { iterations, longer: second.lp, second_count: Some(count) };
            return (count >= iterations).then_some(surplus);
        }
        // The difference is one modulo 2^n, so the first loop may yet be the shorter.
        let is_long =
            scev.is_known(Predicate::Uge, a, scev.int(ty, difference).ok()?, point).ok()?;
        is_long.then_some(Self { iterations, longer: first.lp, second_count: None })
    }

    fn peel(self, func: &mut Function, member: &Member) -> Option<()> {
        let (test, mut conditions) = (func.terminator(member.exit.from), Vec::new());
        let mut decide = |func: &mut Function, test: Inst, way: Edge| {
            conditions.extend(func.def_inst(func.operands(test)[0]));
            func.keep_only_edge(Edge { from: func.block_of(test), ..way });
        };
        let tests = |copies: Vec<LoopCopy>| {
            copies.iter().map(|it| it.inst(test)).collect::<Option<Vec<_>>>()
        };
        match self.second_count {
            None => {
                let copies = peel_first(func, member.lp, self.iterations).ok()?;
                tests(copies)?.into_iter().for_each(|copy| decide(func, copy, member.stay));
            }
            Some(count) => {
                // Unless the test is at the bottom, the last iteration is only a part of one.
                let iterations = self.iterations + u32::from(member.stay != member.back);
                let count = func.int(Type::I32, count.into());
                let mut copies = tests(peel_last(func, member.lp, iterations, count).ok()?)?;
                decide(func, copies.pop()?, member.exit);
                copies.into_iter().chain([test]).for_each(|it| decide(func, it, member.stay));
            }
        }
        remove_unreachable_blocks(func);
        remove_dead(func, conditions);
        Some(())
    }
}

/// Peels a loop of the first refused pair that then fuses, and returns whether there was one.
pub(crate) fn even_out(
    func: &mut Function,
    shapes: &Shapes,
    refusals: &[Refused],
    trials: &mut usize,
    remarks: &mut Remarks,
) -> bool {
    for &(first, second, refusal) in refusals {
        let (Some(second), Refusal::Surplus(surplus)) = (second, refusal) else { continue };
        let Some(member) = shapes.member(surplus.longer).filter(|_| *trials > 0) else { continue };
        *trials -= 1;
        let mut trial = func.clone();
        if surplus.peel(&mut trial, member).is_none() {
            continue;
        }
        let mut forest = LoopForest::new(&trial);
        forest.establish(&mut trial, Form::SIMPLE);
        let (shapes, lp) = (Shapes::new(&trial, &forest), forest.headed_by(first));
        shapes.remove_idle_phis(&mut trial);
        if lp.is_some_and(|lp| {
            is_pair(&ScalarEvolution::with_loops(&trial, forest), &shapes, lp, second)
        }) {
            *func = trial;
            let message =
                || format!("peeled {}", counted(surplus.iterations as usize, "iteration"));
            remarks.note(PASS, func, member.header, message);
            return true;
        }
    }
    false
}
