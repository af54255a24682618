//! How hard a question is tried.

use chrec_ir::Inst;

use crate::limits::{self, Budget};

/// How much a proof may cost. More effort only ever turns "unknown" into an answer, or tightens a
/// range; it does not change what later questions get.
///
/// A proof that fails costs the most, and in a pass nearly all fail. Ask with less effort where a
/// "yes" would gain little.
///
/// ```
/// # mod chrec { pub extern crate chrec_scev as scev; pub use chrec_llvm as llvm; }
/// use chrec::scev::{Effort, ScalarEvolution};
///
/// # let func = chrec::llvm::parse_function(include_str!("../../tests/stride.ll"))?;
/// // for (i = 0; i != 2 * n; i += 2), entered if 0 < n < 100
/// let scev = ScalarEvolution::new(&func);
/// let i = func.value_named("i").unwrap();
/// let in_loop = func.terminator(func.def_block(i).unwrap());
/// assert_eq!(scev.value_range(i, Effort::Quick.at(in_loop))?.unsigned, 0..=196);
/// assert_eq!(scev.value_range(i, Effort::Glance.at(in_loop))?.unsigned, 0..=u32::MAX.into());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Effort {
    /// The few closest guards, and a step or two of proof.
    Glance,
    /// All that intervals tell, from guards, phis and counts, and a few steps of proof.
    Quick,
    /// A search, case by case over merges and by induction over loops.
    #[default]
    Thorough,
}

/// The place just before an instruction, and the effort for a question about it. An [`Inst`] by
/// itself is the point with [`Effort::Thorough`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub(super) inst: Inst,
    pub(super) effort: Effort,
}

impl Effort {
    /// The point before `inst`, for a question with this effort.
    pub fn at(self, inst: Inst) -> Point {
        Point { inst, effort: self }
    }

    pub(super) fn budget(self) -> &'static Budget {
        match self {
            Self::Glance => limits::GLANCE,
            Self::Quick => limits::QUICK,
            Self::Thorough => limits::THOROUGH,
        }
    }
}

impl From<Inst> for Point {
    fn from(inst: Inst) -> Self {
        Effort::default().at(inst)
    }
}
