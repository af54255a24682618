//! The loops of a function: their structure, their canonical forms, and what does not change in
//! them.

mod alias;
mod checks;
mod cleanup;
mod copy;
mod cost;
mod definedness;
mod execution;
mod forest;
mod forms;
mod frontiers;
mod invariance;
mod lcssa;
mod limits;
mod names;
mod obstacle;
mod poison;
mod remarks;
mod rotate;
mod slots;
mod speculation;
mod ssa;
mod summary;
mod tools;

pub use alias::{
    AliasCache, CellAccesses, Pointee, drop_offset_flags, merged_values, split_offset,
};
pub use checks::{is_trap, passing_edge};
pub use cleanup::{Watermark, is_removable, only_operand, remove_dead};
pub use cleanup::{reachable_blocks, remove_trivial_phis, remove_unreachable_blocks};
pub use copy::{LoopCopy, can_copy};
pub use cost::{LoopCost, Pressure, Registers, Trips, is_call, unboxed};
pub use cost::{is_worth_work, loops_worth_work};
pub use definedness::{is_as_definite, must_freeze, uses_undef_once};
pub use definedness::{is_never_poison, is_never_undef, is_well_defined};
pub use forest::{ForeignLoop, Loop, LoopForest};
pub use forms::{Form, establish, establish_for, funnel, get_or_create_preheader};
pub use invariance::{Invariance, InvarianceCache, MergeRegion, Query};
pub use names::derived_name;
pub use obstacle::{Obstacle, show_inst, show_inst_with};
pub use poison::{PoisonCheck, stays_poison};
pub use remarks::{Remark, Remarks, counted};
pub use rotate::{rotate, rotate_with};
pub use slots::{accessed_type, forward_stores, program_order, promote_slots};
pub use speculation::is_sandboxed;
pub use ssa::{SsaUpdater, can_merge};
pub use summary::LoopEffects;
pub use tools::{Declined, copy_loop_if, copy_loops_if, delete_loop};
pub use tools::{peel_first, peel_last, unroll};
