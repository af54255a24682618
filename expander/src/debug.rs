//! Lets a debugger see the exit values of a loop's variables.
//!
//! Often a variable's last record is in the loop, and names a value that is about to go. So the
//! records before an exit are repeated behind it, where they can name the exit value instead.

use chrec_ir::{DebugExpr, DebugPoints, DebugRecord, Edge, Inst, Opcode, Value};
use chrec_scev::Error;
use rustc_hash::FxHashSet;

use crate::{ExpandError, Expander};

/// The analysis cannot see records, so they are edited at once.
#[derive(Debug, Default)]
pub(crate) struct Records {
    points: Option<DebugPoints>,
    repeated: FxHashSet<Edge>,
}

impl Expander<'_> {
    /// Keeps the variables that a debugger sees at an exit visible behind it, also if the loop goes.
    /// There, each `[old, new]` says that what was `old` in the loop is now `new`.
    ///
    /// [`replace_later`](Self::replace_later) needs no such pair, since it moves all records.
    ///
    /// # Errors
    ///
    /// If the edge or a value is not the function's, or the types of a pair differ.
    pub fn describe_after(&mut self, exit: Edge, pairs: &[[Value; 2]]) -> Result<(), ExpandError> {
        if !self.func().has_block(exit.from) || exit.index >= self.func().succs(exit.from).len() {
            return Err(Error::Foreign.into());
        }
        pairs.iter().try_for_each(|&[old, new]| self.check_stand_in(old, new))?;
        if self.func().has_debug_records() {
            self.repeat_records(exit);
            pairs.iter().for_each(|&pair| self.rename_in_records(exit, pair));
        }
        Ok(())
    }

    /// Says again, behind an exit, what its block says of variables.
    fn repeat_records(&mut self, exit: Edge) {
        let func = self.scev.func_mut();
        let target = func.target(exit);
        let is_own = func.preds(target).len() == 1;
        let Some(point) = func.first_insertion_point(target).filter(|_| is_own) else { return };
        // An empty block that a pass has added will go again, and end its variables.
        let is_passing = func.block_origin(target).is_none() && func.opcode(point) == Opcode::Jump;
        if !is_passing && self.records.repeated.insert(exit) {
            let points = self.records.points.get_or_insert_with(|| func.debug_points());
            func.repeat_debug_records(&[exit.from], target);
            for value in func.debug_records(point).flat_map(DebugRecord::values) {
                points.entry(value).or_default().push(point);
            }
        }
    }

    /// Puts `new` in the place of `old` in all records that only this exit leads to.
    fn rename_in_records(&mut self, exit: Edge, [old, new]: [Value; 2]) {
        let (func, dominators) = (self.scev.func(), self.scev.loops().dominators());
        let points = self.records.points.get_or_insert_with(|| func.debug_points()).get(&old);
        let is_after = |&it: &Inst| dominators.edge_dominates(func, exit, func.block_of(it));
        let after: Vec<Inst> = points.into_iter().flatten().copied().filter(is_after).collect();
        for point in after {
            let rename = |it| DebugExpr::Value(if it == old { new } else { it });
            self.scev.func_mut().rewrite_debug_records(point, |_, it| rename(it));
        }
    }
}
