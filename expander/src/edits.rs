//! The edits that the analysis must not see, and the end of an analysis.
//!
//! ```text
//! for (i = 0; i < n; i++) sum += 3;    return sum;    // the pass plans: return 3 * n
//! ```
//!
//! Were `sum` replaced at once, the loop would die under an analysis that still knows its count. So
//! the replacement waits in a queue, while the pass goes on to plan for other loops. When the queue is
//! applied, the analysis is thrown away whole. Nothing ever has to be forgotten piece by piece.

use chrec_ir::{Dominators, Flags, Function, Inst, Use, Value};
use chrec_loops::{Form, Loop, LoopForest, Watermark, remove_dead};
use chrec_scev::Error;
use rustc_hash::FxHashMap;

use crate::{ExpandError, Expander};

/// A change since the analysis began: one to undo on a rollback, or one to make at the end.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Edit {
    Moved { inst: Inst, was_before: Inst },
    Replace { old: Value, new: Value },
    SetOperand(Use, Value),
    KeepFlags(Inst, Flags),
}

impl Expander<'_> {
    /// Makes every use of `old` a use of `new` when the edits are [applied](Self::apply).
    ///
    /// # Errors
    ///
    /// If the types differ, or `new` does not dominate each of those uses.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_expander::Expander, chrec_llvm as llvm}; }
    /// # let mut func = chrec::llvm::parse_function(include_str!("../tests/sum.ll"))?;
    /// // for (i = 0; i != n; i++) sum += 3; return sum;
    /// let (sum, result) = (func.value_named("sum").unwrap(), func.value_named("result").unwrap());
    /// let mut expander = chrec::Expander::new(&mut func);
    /// let lp = expander.loops().loops().next().unwrap();
    /// let last = expander.scev().last_value(sum, lp)?;
    /// let product = expander.expand_code_for(last, last.ty(), expander.before_loop(lp)?)?;
    /// expander.replace_later(result, product)?;
    /// expander.finish();
    /// assert!(!func.has_value(sum));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "replaceAllUsesWith")]
    pub fn replace_later(&mut self, old: Value, new: Value) -> Result<(), ExpandError> {
        self.check_stand_in(old, new)?;
        self.func().uses(old).try_for_each(|operand| self.check_reaches(new, operand))?;
        self.queue_replacement(old, new);
        Ok(())
    }

    /// Sets one operand when the edits are [applied](Self::apply).
    ///
    /// # Errors
    ///
    /// If the types differ, or `new` does not dominate the operand.
    pub fn set_operand_later(&mut self, operand: Use, new: Value) -> Result<(), ExpandError> {
        let func = self.func();
        let old =
            func.has_inst(operand.inst).then(|| func.operands(operand.inst).get(operand.index));
        self.check_stand_in(*old.flatten().ok_or(Error::Foreign)?, new)?;
        self.check_reaches(new, operand)?;
        self.edits.push(Edit::SetOperand(operand, new));
        Ok(())
    }

    /// [`replace_later`](Self::replace_later), for an edit that is known to be valid.
    pub(crate) fn queue_replacement(&mut self, old: Value, new: Value) {
        self.edits.push(Edit::Replace { old, new });
    }

    pub(crate) fn check_stand_in(&self, old: Value, new: Value) -> Result<(), ExpandError> {
        self.check_value(old).and(self.check_value(new))?;
        let (have, want) = (self.func().ty(new), self.func().ty(old));
        if have == want { Ok(()) } else { Err(ExpandError::WrongType { have, want }) }
    }

    fn check_reaches(&self, value: Value, operand: Use) -> Result<(), ExpandError> {
        if reaches(self.func(), self.loops().dominators(), value, operand) {
            Ok(())
        } else {
            Err(ExpandError::NotAvailable(value))
        }
    }

    /// Applies the queued edits, and removes the code that they leave dead.
    ///
    /// If there were any, the analysis starts afresh, and expressions from before are foreign to it.
    /// The loops stay as they are.
    pub fn apply(&mut self) {
        if self.edits.iter().any(|edit| !matches!(edit, Edit::Moved { .. })) {
            self.edit(|_, _| ());
        }
    }

    /// [Applies](Self::apply) the queued edits, and ends the expander. Dropping it applies none.
    pub fn finish(mut self) {
        self.apply();
    }

    /// [Applies](Self::apply) the queued edits, and lets `edit` change the function in any way.
    ///
    /// The analysis then starts afresh. The loops are found anew only if `edit` has changed the
    /// control flow behind the forest's back.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_expander::Expander, chrec_scev as scev, chrec_llvm as llvm}; }
    /// # let mut func = chrec::llvm::parse_function(include_str!("../tests/sum.ll"))?;
    /// let mut expander = chrec::Expander::new(&mut func);
    /// let lp = expander.loops().loops().next().unwrap();
    /// let count = expander.scev().exact_count(lp)?;
    /// expander.edit(|func, loops| func.split_edge(loops.back_edges(lp)[0]));
    /// assert_eq!(expander.scev().range(count), Err(chrec::scev::Error::Foreign));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn edit<R>(&mut self, edit: impl FnOnce(&mut Function, &mut LoopForest) -> R) -> R {
        let edits = std::mem::take(&mut self.edits);
        self.restart(|func, loops| {
            let loops = loops.get_or_insert_with(|| LoopForest::new(func));
            apply(func, loops.dominators(), edits);
            edit(func, loops)
        })
    }

    /// Gives these loops a form, as far as the host allows. If one lacks it, that is an
    /// [`edit`](Self::edit) under which all loops keep their ids; if none does, nothing happens.
    ///
    /// # Errors
    ///
    /// If a loop is not one of [`loops`](Self::loops).
    pub fn establish(&mut self, form: Form, loops: &[Loop]) -> Result<(), ExpandError> {
        loops.iter().try_for_each(|&lp| self.check_loop(lp))?;
        if !loops.iter().all(|&lp| self.loops().has_form(self.func(), lp, form)) {
            self.edit(|func, forest| forest.establish_for(func, form, loops));
        }
        Ok(())
    }

    /// [Applies](Self::apply) the queued edits. Then, of all that has been added since the expander
    /// was made or last tidied, removes the instructions that nothing uses, and the blocks that only
    /// pass control on.
    pub fn tidy(&mut self) {
        self.apply();
        let watermark = self.watermark;
        if watermark != Watermark::new(self.func()) {
            self.restart(|func, _| watermark.tidy(func));
            self.watermark = Watermark::new(self.func());
        }
    }

    /// [Tidies](Self::tidy), and lends the function to code that cleans up after itself. All that it
    /// adds is kept.
    pub fn hand_over<R>(&mut self, work: impl FnOnce(&mut Function) -> R) -> R {
        self.tidy();
        let result = self.restart(|func, _| work(func));
        self.watermark = Watermark::new(self.func());
        result
    }
}

fn apply(func: &mut Function, dominators: &Dominators, edits: Vec<Edit>) {
    if edits.is_empty() {
        return;
    }
    let mut replaced = FxHashMap::default();
    let mut suspects = Vec::new();
    // A value that an earlier edit has replaced must not come back through a later one.
    let current = |replaced: &FxHashMap<Value, Value>, value| {
        std::iter::successors(Some(value), |value| replaced.get(value).copied())
            .last()
            .unwrap_or(value)
    };
    for edit in edits {
        match edit {
            Edit::Moved { .. } => {}
            Edit::KeepFlags(inst, flags) => func.set_flags(inst, func.flags(inst) & flags),
            Edit::SetOperand(operand @ Use { inst, index }, new) => {
                suspects.extend(func.def_inst(func.operands(inst)[index]));
                let latest = current(&replaced, new);
                let is_there = reaches(func, dominators, latest, operand);
                func.set_operand(inst, index, if is_there { latest } else { new });
            }
            Edit::Replace { old, new } => {
                let new = current(&replaced, new);
                suspects.extend(func.def_inst(old).into_iter().chain(func.def_inst(new)));
                if new == old || replaced.contains_key(&old) {
                    continue;
                }
                // A use that has been added since may lie above `new`, and then keeps `old`.
                let is_reached = |&operand: &Use| reaches(func, dominators, new, operand);
                if func.uses(old).all(|operand| is_reached(&operand)) {
                    func.replace_all_uses(old, new);
                } else {
                    for Use { inst, index } in func.uses(old).filter(is_reached).collect::<Vec<_>>()
                    {
                        func.set_operand(inst, index, new);
                    }
                }
                replaced.insert(old, new);
            }
        }
    }
    remove_dead(func, suspects);
}

fn reaches(func: &Function, dominators: &Dominators, value: Value, operand: Use) -> bool {
    dominators.dominates_use(func, value, operand)
        || !dominators.is_reachable(func.use_block(operand))
}
