//! Computes narrow variables in the type that they are extended to.
//!
//! An extension commutes with a phi, a select, and arithmetic that does not wrap. So it is pushed
//! from its place in a loop up through the *web* of such values, until it meets invariants and
//! leaves the loop. The web need not be a recurrence: a counter that only some paths advance is
//! widened like any other. What still needs a narrow value gets a truncation.

mod emit;
mod proofs;
mod web;

use std::cmp::Reverse;

use chrec_expander::Expander;
use chrec_ir::{Block, CastOp, Flags, Function, Inst, Opcode, Type, Value};
use chrec_loops::LoopForest;
use chrec_loops::is_worth_work;
use chrec_scev::Signedness;

use crate::report::Report;
use crate::variables::Moving;
use web::Web;

/// The extension that one round removes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Goal {
    ty: Type,
    sign: Signedness,
}

impl Goal {
    fn is_signed(self) -> bool {
        self.sign == Signedness::Signed
    }

    /// The flag by which an instruction promises to commute with the extension.
    fn flag(self) -> Flags {
        if self.is_signed() { Flags::NSW } else { Flags::NUW }
    }
}

pub(crate) fn run(expander: &mut Expander, moving: &Moving, report: &mut Report) {
    let mut roots = extensions(expander.func(), expander.loops());
    // The widest come first, since a wide value serves narrower extensions too.
    roots.sort_by_key(|&(goal, ..)| (Reverse(goal.ty), !goal.is_signed()));
    for roots in roots.chunk_by(|a, b| a.0 == b.0) {
        let (scev, func) = (expander.scev(), expander.func());
        let left = roots.iter().filter(|&&(_, user, _)| func.has_inst(user));
        let narrow = left.map(|&(_, user, index)| func.operands(user)[index]);
        let mut web = Web::new(func, scev.loops(), roots[0].0, narrow);
        if web.is_empty() {
            continue;
        }
        proofs::check(scev, moving, &mut web);
        if web.is_empty() {
            continue;
        }
        let consumers = proofs::consumers(scev, moving, &web);
        expander.edit(|func, forest| emit::apply(func, forest, &web, &consumers, report));
    }
}

/// The operands in loops that are extended to the width of a register, and how.
fn extensions(func: &Function, forest: &LoopForest) -> Vec<(Goal, Inst, usize)> {
    let dialect = func.dialect();
    let mut roots = Vec::new();
    let is_warm = |&block: &Block| {
        !func.is_cold(block)
            && forest.loop_of(block).is_some_and(|lp| is_worth_work(func, forest, lp))
    };
    let blocks = forest.children(None).flat_map(|lp| forest.blocks(lp)).copied();
    for inst in blocks.filter(is_warm).flat_map(|block| func.insts(block)) {
        let (signs, first): (&[_], _) = match func.opcode(inst) {
            Opcode::Cast(CastOp::ZExt) if func.flags(inst).contains(Flags::NON_NEGATIVE) => {
                (&[Signedness::Signed, Signedness::Unsigned], 0)
            }
            Opcode::Cast(CastOp::ZExt) => (&[Signedness::Unsigned], 0),
            Opcode::Cast(CastOp::SExt) => (&[Signedness::Signed], 0),
            Opcode::PtrAdd if dialect.pointer_arithmetic => (&[Signedness::Signed], 1),
            _ => continue,
        };
        let ty = func.ty(func.result(inst)).offset_type();
        let is_native =
            |bits| bits <= 64 && dialect.native_widths.contains(&bits) && dialect.has_width(bits);
        for (index, &narrow) in func.operands(inst).iter().enumerate().skip(first) {
            if is_narrower(func, narrow, ty) && ty.bits().is_some_and(is_native) {
                roots.extend(signs.iter().map(|&sign| (Goal { ty, sign }, inst, index)));
            }
        }
    }
    roots
}

/// Whether the value is an integer, and no condition, with fewer bits than `ty`.
fn is_narrower(func: &Function, value: Value, ty: Type) -> bool {
    matches!((func.ty(value), ty), (Type::Int(narrow), Type::Int(wide)) if 1 < narrow && narrow < wide)
}
