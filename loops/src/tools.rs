//! Whole-loop rewrites for any pass: copy under a condition, peel, unroll, delete.
//!
//! Each first checks all that could go wrong, and only then edits. Those that copy close the loop,
//! so that its values leave it through phis alone, and afterwards give the loop and its copies the
//! forms that the loop had. Each finds the loops anew, which takes time linear in the function.

mod declined;
mod delete;
mod repeat;
mod version;

use chrec_ir::{Block, DebugExpr, Edge, Function, Inst, Value};
use rustc_hash::FxHashSet;

pub use self::declined::Declined;
pub use self::delete::delete_loop;
pub use self::repeat::{peel_first, peel_last, unroll};
pub use self::version::{copy_loop_if, copy_loops_if};
use crate::copy::check_block;
use crate::{Form, Loop, LoopCopy, LoopForest, can_merge, lcssa, only_operand};

impl LoopForest {
    /// Whether [`copy_loop_if`] would accept the loop. Ask before computing a condition for it.
    ///
    /// # Errors
    ///
    /// What keeps it from being copied.
    pub fn check_copy(&self, func: &Function, lp: Loop) -> Result<(), Declined> {
        if !self.is_current(func) || !self.has_loop(lp) {
            return Err(Declined::Foreign);
        }
        self.blocks(lp).iter().try_for_each(|&block| check_block(func, block))?;
        let mut values = self.insts(func, lp).flat_map(|inst| func.results(inst));
        let leaves = |value| lcssa::uses_outside(func, self, lp, value).next().is_some();
        let stuck = values.find(|&value| !can_merge(func, value) && leaves(value));
        stuck.map_or(Ok(()), |value| Err(Declined::Unmergeable(value)))
    }
}

/// Whether a value of the function can be used on every way into the loop.
fn check_entry_value(
    func: &Function,
    forest: &LoopForest,
    lp: Loop,
    value: Value,
) -> Result<(), Declined> {
    if !func.has_value(value) {
        return Err(Declined::Foreign);
    }
    let is_there =
        |edge: &Edge| forest.dominators().is_available(func, value, func.terminator(edge.from));
    match forest.entry_edges(lp).iter().all(is_there) {
        true => Ok(()),
        false => Err(Declined::Unavailable(value)),
    }
}

/// Gives the loops these forms and closes them, for a debugger too.
fn close(func: &mut Function, forest: &mut LoopForest, loops: &[Loop], form: Form) {
    forest.establish_for(func, form | Form::LCSSA, loops);
    if !func.has_debug_records() {
        return;
    }
    func.settle_debug_records(forest.dominators());
    let mut points: Vec<Inst> = func.debug_points().into_values().flatten().collect();
    points.sort_unstable();
    points.dedup();
    for point in points {
        func.rewrite_debug_records(point, |func, value| {
            let home = func.def_block(value).and_then(|block| forest.loop_of(block));
            let around = home.into_iter().flat_map(|lp| forest.ancestors(lp));
            let mut left = around.take_while(|&lp| !forest.contains(lp, func.block_of(point)));
            let Some(lp) = left.find(|lp| loops.contains(lp)) else {
                return DebugExpr::Value(value);
            };
            // The original may go on to dominate the point, and yet be an iteration behind.
            let carriers = func.users(value).filter(|&user| {
                func.is_phi(user)
                    && !forest.contains(lp, func.block_of(user))
                    && only_operand(func, user) == Some(value)
                    && forest.dominators().is_available(func, func.result(user), point)
            });
            carriers.min().map_or(DebugExpr::Unknown, |phi| DebugExpr::Value(func.result(phi)))
        });
    }
}

/// The headers of the loops in a nest that have exits of their own, which copies come to share.
struct DedicatedExits(Vec<Block>);

impl DedicatedExits {
    fn of(func: &Function, forest: &LoopForest, lp: Loop) -> Self {
        let have_them =
            forest.nest(lp).filter(|&it| forest.has_form(func, it, Form::DEDICATED_EXITS));
        Self(have_them.map(|it| forest.header(it)).collect())
    }

    /// The headers, and what they are in each copy.
    fn with_copies(&self, copies: &[LoopCopy]) -> Vec<Block> {
        let copied = copies.iter().flat_map(|copy| self.0.iter().map(|&it| copy.block(it)));
        self.0.iter().copied().chain(copied).collect()
    }
}

/// Gives the loops with these headers exits of their own again.
fn dedicate_exits(func: &mut Function, headers: &[Block]) {
    if headers.is_empty() {
        return;
    }
    let mut forest = LoopForest::new(func);
    // A new exit block may lie outside the loops around them too, and so concerns those.
    let mut loops = FxHashSet::default();
    for lp in headers.iter().filter_map(|&header| forest.headed_by(header)) {
        forest.ancestors(lp).find(|&around| !loops.insert(around));
    }
    forest.establish_for(func, Form::DEDICATED_EXITS | Form::LCSSA, &Vec::from_iter(loops));
}

/// What the phis of the edge's target take along it.
fn carried(func: &Function, edge: Edge) -> Vec<Value> {
    func.phis(func.target(edge)).map(|phi| func.incoming(phi, edge)).collect()
}

/// Lets the phis of the edge's target take these values along it.
fn set_carried(func: &mut Function, edge: Edge, values: &[Value]) {
    let phis: Vec<Value> = func.phis(func.target(edge)).collect();
    phis.into_iter().zip(values).for_each(|(phi, &value)| func.set_incoming(phi, edge, value));
}
