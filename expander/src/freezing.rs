//! Makes the invariants of a loop's new code well defined.
//!
//! ```text
//! for (i = 0, j = x; ...; i++, j++) use(i);        // the pass plans: use(j - x)
//! ```
//!
//! `x` goes into two expansions, the start of `j` and the difference, and must cancel between them.
//! An expansion freezes only what it uses twice itself. So a pass names all the expressions that
//! belong together, and each doubtful leaf is frozen once for all of them.

use chrec_ir::Value;
use chrec_loops::{Loop, must_freeze};
use chrec_scev::Expr;

use crate::{ExpandError, Expander};

impl Expander<'_> {
    /// Freezes, before the loop, those leaves of the expressions that [may be](must_freeze) poison or
    /// undef when it is entered. Returns each with its frozen copy, for
    /// [`substitute`](chrec_scev::ScalarEvolution::substitute).
    ///
    /// # Errors
    ///
    /// If a leaf is not available before the loop, or no code can be put there.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_expander::Expander, chrec_llvm as llvm}; }
    /// let mut func = chrec::llvm::parse_function(
    ///     "define void @f(i8 %x, i8 noundef %y) {
    ///      entry:
    ///        %sum = add i8 %x, %y
    ///        br label %loop
    ///      loop:
    ///        br label %loop
    ///      }",
    /// )?;
    /// let sum = func.value_named("sum").unwrap();
    /// let mut expander = chrec::Expander::new(&mut func);
    /// let (lp, sum) = (expander.loops().loops().next().unwrap(), expander.scev().value(sum)?);
    /// let frozen = expander.freeze_leaves(&[sum], lp)?;
    /// let sum = expander.scev().substitute(sum, &frozen)?;
    /// assert_eq!(expander.scev().show(sum).to_string(), "(%y + %x.frozen)");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn freeze_leaves(
        &mut self,
        exprs: &[Expr],
        lp: Loop,
    ) -> Result<Vec<(Value, Expr)>, ExpandError> {
        let entry = self.before_loop(lp)?;
        let mut leaves = Vec::new();
        for &expr in exprs {
            match self.scev.as_leaf(expr) {
                Some(leaf) => leaves.push(leaf),
                None => leaves.extend(self.scev.leaves(expr)?),
            }
        }
        leaves.sort_unstable();
        leaves.dedup();
        leaves.iter().try_for_each(|&leaf| self.check_available(leaf, entry))?;
        let doubtful = must_freeze(self.func(), self.loops(), lp, leaves);
        let freeze = |leaf| {
            let frozen = self.freeze(leaf, entry)?;
            Ok((leaf, self.scev.leaf(frozen)?))
        };
        doubtful.into_iter().map(freeze).collect()
    }
}
