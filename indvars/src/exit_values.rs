//! Computes before a loop that stays what is used after it, where that is cheap and frees the loop
//! of work.
//!
//! ```text
//! for (i = 0, end = 5; i != n; i++, end += 2) a[i] = 0;    return end;        return 5 + 2 * n;
//! ```
//!
//! A recurrence at the loop's count is the value that leaves the loop. Once its uses there have that
//! expression, `end` feeds nothing but itself, and goes.

use chrec_expander::Request;
use chrec_ir::{Edge, Function, Inst, Opcode, Use, Value};
use chrec_loops::{Loop, LoopForest, is_removable};
use chrec_scev::{ScalarEvolution, Variable};
use smallvec::{SmallVec, smallvec};

use crate::batch::Batch;
use crate::limits;
use crate::report::Action;
use crate::variables::Moving;

pub(crate) fn plan(batch: &mut Batch, moving: &Moving, lp: Loop, entry: Inst) {
    let (func, forest) = (batch.func(), batch.loops());
    let insts = forest.own_blocks(lp).iter().flat_map(|&block| func.insts(block));
    let leaving: SmallVec<[Value; 8]> = (insts.filter(|&inst| is_removable(func, inst)))
        .filter(|&inst| !matches!(func.opcode(inst), Opcode::Load | Opcode::Call | Opcode::Opaque))
        .flat_map(|inst| func.results(inst))
        .filter(|&value| uses_after(func, forest, lp, value).next().is_some())
        .collect();
    for value in leaving {
        let is_needed = is_needed_inside(batch.func(), batch.loops(), lp, value);
        if !moving.contains(value) && (is_needed || !may_be_cheap(batch.scev(), value, lp)) {
            continue;
        }
        // Parallel edges share their exit value, as some hosts demand.
        let (func, forest) = (batch.func(), batch.loops());
        let by_ends = |operand| {
            let exit = exit_towards(func, forest, lp, operand);
            (exit.map(|exit| (exit.from, func.target(exit))), exit, operand)
        };
        let mut uses: SmallVec<[_; 4]> = uses_after(func, forest, lp, value).map(by_ends).collect();
        uses.sort_unstable();
        for uses in uses.chunk_by(|a, b| a.0 == b.0).take(limits::EXITS_TO_USE) {
            let form = match uses[0].1 {
                Some(exit) if leaves_too_many(batch.func(), batch.loops(), exit) => continue,
                Some(exit) => batch.scev().exit_value(value, exit),
                None => batch.scev().last_value(value, lp),
            };
            let new = form.ok().and_then(|form| match is_needed {
                true => batch.expand_within(0, &Request::new(form, entry).replacing(value)),
                false => batch.expand_cheaply(form, value, entry),
            });
            if let Some(new) = new {
                uses.iter().for_each(|&(.., operand)| batch.set_operand(operand, new));
                if let Some(exit) = uses[0].1 {
                    batch.describe_after(exit, &[[value, new]]);
                }
                batch.count(lp, Action::ExitValue);
            }
        }
    }
}

/// The closed forms of the other kinds of variable are dear both to find and to compute.
fn may_be_cheap(scev: &ScalarEvolution, value: Value, lp: Loop) -> bool {
    let is_plain = |&leaf: &Value| match scev.loops().loop_of_phi(scev.func(), leaf) == Some(lp) {
        true => !matches!(scev.classify(leaf), Ok(Variable::Sum | Variable::Irregular)),
        false => true,
    };
    let leaves = scev.local_value(value).and_then(|expr| scev.leaves(expr));
    leaves.is_ok_and(|leaves| leaves.iter().all(is_plain))
}

/// The uses of a value outside the loop, the phis on its exits among them.
pub(crate) fn uses_after<'a>(
    func: &'a Function,
    forest: &'a LoopForest,
    lp: Loop,
    value: Value,
) -> impl Iterator<Item = Use> + 'a {
    func.uses(value).filter(move |operand| !forest.contains(lp, func.block_of(operand.inst)))
}

/// The exit by which control has last left the loop when it comes to a use.
fn exit_towards(func: &Function, forest: &LoopForest, lp: Loop, operand: Use) -> Option<Edge> {
    func.use_edge(operand).filter(|edge| forest.contains(lp, edge.from)).or_else(|| {
        let mut exits = forest.exit_edges(lp).iter().copied().take(limits::EXITS_TO_USE);
        exits.find(|&exit| forest.dominators().edge_dominates(func, exit, func.use_block(operand)))
    })
}

fn leaves_too_many(func: &Function, forest: &LoopForest, exit: Edge) -> bool {
    let far = forest.loop_of(exit.from).and_then(|lp| forest.ancestors(lp).nth(limits::LEFT_LOOPS));
    far.is_some_and(|far| !forest.contains(far, func.target(exit)))
}

/// Whether the loop would go on computing the value if nothing used it afterwards.
fn is_needed_inside(func: &Function, forest: &LoopForest, lp: Loop, value: Value) -> bool {
    let (mut seen, mut done): (SmallVec<[Value; 8]>, _) = (smallvec![value], 0);
    let mut fuel = limits::USES_OF_VALUE;
    while let Some(&value) = seen.get(done) {
        done += 1;
        for user in func.users(value).filter(|&user| forest.contains(lp, func.block_of(user))) {
            if fuel == 0 || !is_removable(func, user) {
                return true;
            }
            fuel -= 1;
            for result in func.results(user) {
                if !seen.contains(&result) {
                    seen.push(result);
                }
            }
        }
    }
    false
}
