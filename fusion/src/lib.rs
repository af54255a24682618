//! Loop fusion: adjacent loops that run equally often become one.
//!
//! ```text
//! for (i = 0; i < n; i++) a[i] = i;          for (i = 0; i < n; i++) {
//! for (j = 0; j < n; j++) b[j] = a[j];           a[i] = i; b[i] = a[i];
//!                                            }
//! ```
//!
//! Iteration `k` of the second loop now runs before the iterations of the first that follow `k`. That is
//! right if it needs nothing of theirs, and disturbs nothing of theirs (Kennedy and McKinley's
//! *fusion-preventing dependence*). `shape.rs` finds neighbours, `chain.rs` and `work.rs` check them,
//! `peel.rs` evens out their counts, and `splice.rs` joins them.

mod chain;
mod dependence;
mod limits;
mod peel;
mod refusal;
mod shape;
mod splice;
mod work;

use chrec_ir::Function;
use chrec_loops::{Form, LoopForest, Remarks, Watermark, promote_slots};
use chrec_scev::ScalarEvolution;

use crate::limits::{PEELING_TRIALS, ROUNDS};
use crate::refusal::Refusal;
use crate::shape::Shapes;

const PASS: &str = "fuse";

/// Fuses chains of adjacent loops that run under equal conditions with equal counts, where their
/// dependences allow. Code between them moves above or below the fused loop. If two counts differ by
/// a small constant, the longer loop is peeled first.
///
/// Returns whether it fused any.
///
/// ```
/// let mut func = chrec_llvm::parse_function(
///     "define void @f(ptr noalias %a, ptr noalias %b, i64 %n) {
///      entry:
///        br label %fill
///      fill:
///        %i = phi i64 [ 0, %entry ], [ %i.next, %fill ]
///        %a.i = getelementptr i64, ptr %a, i64 %i
///        store i64 %i, ptr %a.i
///        %i.next = add i64 %i, 1
///        %filling = icmp ult i64 %i.next, %n
///        br i1 %filling, label %fill, label %copy
///      copy:
///        %j = phi i64 [ 0, %fill ], [ %j.next, %copy ]
///        %a.j = getelementptr i64, ptr %a, i64 %j
///        %b.j = getelementptr i64, ptr %b, i64 %j
///        %value = load i64, ptr %a.j
///        store i64 %value, ptr %b.j
///        %j.next = add i64 %j, 1
///        %copying = icmp ult i64 %j.next, %n
///        br i1 %copying, label %copy, label %exit
///      exit:
///        ret void
///      }",
/// )?;
/// assert!(chrec_fusion::run(&mut func, &mut chrec_loops::Remarks::default()));
/// assert_eq!(chrec_loops::LoopForest::new(&func).len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "LoopFuse", alias = "loop-fusion")]
pub fn run(func: &mut Function, remarks: &mut Remarks) -> bool {
    promote_slots(func);
    let watermark = Watermark::new(func);
    let changed = run_with(func, &mut LoopForest::new(func), remarks);
    watermark.tidy(func);
    changed
}

/// [`run`], for a caller that has the function's loops, and will remove the blocks that were added in
/// vain. The loops are still right if nothing was fused.
pub fn run_with(func: &mut Function, forest: &mut LoopForest, remarks: &mut Remarks) -> bool {
    let is_structured = func.dialect().structured;
    if is_structured || forest.len() < 2 {
        let refusal = if is_structured { Refusal::Structured } else { Refusal::Alone };
        forest.loops().for_each(|lp| refusal.note(func, forest.header(lp), None, remarks));
        return false;
    }
    forest.establish(func, Form::SIMPLE);
    let (mut rounds, mut trials) = (0, PEELING_TRIALS);
    while rounds < ROUNDS && fuse_chains(func, &mut trials, remarks) {
        rounds += 1;
    }
    rounds > 0
}

/// One round. The last, which fuses nothing, says why.
fn fuse_chains(func: &mut Function, trials: &mut usize, remarks: &mut Remarks) -> bool {
    let mut forest = LoopForest::new(func);
    forest.establish(func, Form::SIMPLE);
    let shapes = Shapes::new(func, &forest);
    shapes.remove_idle_phis(func);

    let scev = ScalarEvolution::with_loops(func, forest);
    let (chains, refusals) = chain::plan(&scev, &shapes);
    drop(scev);
    if chains.is_empty() {
        if peel::even_out(func, &shapes, &refusals, trials, remarks) {
            return fuse_chains(func, trials, remarks);
        }
        for (header, next, refusal) in refusals {
            refusal.note(func, header, next, remarks);
        }
        return false;
    }
    for chain in &chains {
        let first = chain.members[0].header;
        for member in &chain.members[1..] {
            let message = || format!("fused into {}", func.show_block(first));
            remarks.note(PASS, func, member.header, message);
        }
    }
    splice::apply(func, &chains);
    true
}
