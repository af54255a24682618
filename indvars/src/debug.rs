//! Lets a debugger see the exit values of a loop's variables.
//!
//! Often a variable's last record is in the loop, and names a value that is about to go. So the
//! records before an exit are repeated behind it, where they can name the exit value instead.

use chrec_expander::Expander;
use chrec_ir::{DebugExpr, DebugPoints, DebugRecord, Edge, Inst, Opcode, Value};
use rustc_hash::FxHashSet;

/// The records of one batch. The analysis cannot see them, so they are edited at once.
#[derive(Default)]
pub(crate) struct Records {
    points: Option<DebugPoints>,
    repeated: FxHashSet<Edge>,
}

impl Records {
    /// Says again, behind an exit, what its block says of variables.
    pub(crate) fn repeat(&mut self, expander: &mut Expander, exit: Edge) {
        let (func, target) = (expander.func(), expander.func().target(exit));
        let is_own = func.has_debug_records() && func.preds(target).len() == 1;
        let Some(point) = func.first_insertion_point(target).filter(|_| is_own) else { return };
        // An empty block that a pass has added will go again, and end its variables.
        let is_passing = func.block_origin(target).is_none() && func.opcode(point) == Opcode::Jump;
        if !is_passing && self.repeated.insert(exit) {
            let points = self.points.get_or_insert_with(|| func.debug_points());
            expander.builder(point).func().repeat_debug_records(&[exit.from], target);
            for value in expander.func().debug_records(point).flat_map(DebugRecord::values) {
                points.entry(value).or_default().push(point);
            }
        }
    }

    /// Puts `new` in the place of `old` in all records that only this exit leads to.
    pub(crate) fn replace_after(
        &mut self,
        expander: &mut Expander,
        exit: Edge,
        [old, new]: [Value; 2],
    ) {
        self.repeat(expander, exit);
        let (func, dominators) = (expander.func(), expander.loops().dominators());
        let points = self.points.get_or_insert_with(|| func.debug_points()).get(&old);
        let is_after = |&it: &Inst| dominators.edge_dominates(func, exit, func.block_of(it));
        let after: Vec<Inst> = points.into_iter().flatten().copied().filter(is_after).collect();
        for point in after {
            let rename = |it| DebugExpr::Value(if it == old { new } else { it });
            expander.builder(point).func().rewrite_debug_records(point, |_, it| rename(it));
        }
    }
}
