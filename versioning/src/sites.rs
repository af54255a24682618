//! Finds what a fast copy could do without: range checks, and extensions of indices.
//!
//! ```text
//! if (i >= len) trap();        // a check
//! base[(uint64_t)i] = 0;       // an extension, on its way to an address
//! ```
//!
//! Blocks are walked from last to first, so that it is known of each value whether an address needs it.

use chrec_ir::{BinaryOp, Block, CastOp, Edge, Function, Inst, Opcode, Type, Value};
use chrec_loops::{Loop, LoopForest, is_worth_work, passing_edge};
use chrec_scev::Signedness;
use cranelift_entity::{EntityRef, EntitySet};

use crate::families::{self, Member};

/// Something in a loop that a run-time test may make needless.
#[derive(Clone, Copy)]
pub(crate) enum Site {
    /// A branch that takes this edge, or else traps.
    Check(Edge),
    Extension(Extension),
}

/// An operand that is extended on its way to an address: by a cast, or as an index of a pointer add.
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    pub(crate) inst: Inst,
    pub(crate) operand: usize,
    pub(crate) sign: Signedness,
    pub(crate) ty: Type,
}

impl Site {
    pub(crate) fn inst(self, func: &Function) -> Inst {
        match self {
            Self::Check(edge) => func.terminator(edge.from),
            Self::Extension(extension) => extension.inst,
        }
    }
}

/// What is in a loop and in no inner one.
#[derive(Default)]
pub(crate) struct Sites {
    pub(crate) single: Vec<Site>,
    pub(crate) members: Vec<Member>,
}

impl Sites {
    pub(crate) fn is_empty(&self) -> bool {
        self.single.is_empty() && self.members.len() < 2
    }
}

/// The sites of each loop. One that is not worth the work has none.
pub(crate) fn find(func: &Function, forest: &LoopForest) -> Vec<Sites> {
    let is_worthy = |&lp: &Loop| is_worth_work(func, forest, lp);
    let of_loop = |lp| match is_worthy(&lp) {
        true => Sites { single: Vec::new(), members: families::members(func, forest, lp) },
        false => Sites::default(),
    };
    let mut sites: Vec<Sites> = forest.loops().map(of_loop).collect();
    let mut in_address = EntitySet::with_capacity(func.value_capacity());
    for &block in forest.dominators().reverse_postorder().iter().rev() {
        let Some(lp) = forest.loop_of(block).filter(is_worthy) else { continue };
        let sites = &mut sites[lp.index()].single;
        sites.extend(passing_edge(func, block).map(Site::Check));
        for inst in func.insts_rev(block) {
            let is_wanted = func.results(inst).any(|value| in_address.contains(value));
            address_parts(func, inst, is_wanted).iter().for_each(|&part| {
                in_address.insert(part);
            });
            if is_wanted || func.opcode(inst) == Opcode::PtrAdd {
                let varies = |e: &Extension| {
                    let narrow = func.operands(inst)[e.operand];
                    let is_sealed = matches!(func.operation(narrow), Some((Opcode::BlackBox, _)));
                    !is_sealed && forest.defines(func, lp, narrow)
                };
                sites.extend(extensions(func, inst).filter(varies).map(Site::Extension));
            }
        }
    }
    sites.iter_mut().for_each(|sites| sites.single.reverse());
    sites
}

/// The operands that are addresses or parts of one. `is_wanted` says that the result is.
fn address_parts(func: &Function, inst: Inst, is_wanted: bool) -> &[Value] {
    use BinaryOp::{Add, Mul, Or, Shl, Sub};
    let operands = func.operands(inst);
    match func.opcode(inst) {
        Opcode::Load | Opcode::Store => &operands[..1],
        Opcode::PtrAdd => operands,
        Opcode::Binary(Add | Sub | Mul | Shl | Or) | Opcode::Overflow(_) if is_wanted => operands,
        // Where addresses are integers, the host's own accesses take them too.
        Opcode::Opaque if !(func.effects(inst).reads | func.effects(inst).writes).is_empty() => {
            operands
        }
        _ => &[],
    }
}

fn extensions(func: &Function, inst: Inst) -> impl Iterator<Item = Extension> {
    let (operands, sign) = match func.opcode(inst) {
        Opcode::Cast(CastOp::ZExt) => (0..1, Signedness::Unsigned),
        Opcode::Cast(CastOp::SExt) => (0..1, Signedness::Signed),
        Opcode::PtrAdd => (1..func.operands(inst).len(), Signedness::Signed),
        _ => (0..0, Signedness::Signed),
    };
    operands.filter_map(move |operand| {
        let ty = func.ty(func.result(inst)).offset_type();
        let is_narrow = func.ty(func.operands(inst)[operand]).bits() < ty.bits();
        is_narrow.then_some(Extension { inst, operand, sign, ty })
    })
}
