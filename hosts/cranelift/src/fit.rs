//! Fits loops to what Cranelift will do with them.
//!
//! Cranelift ignores where arithmetic stands, and places each operation before its first use. That
//! undoes some of the work of other passes, and of whoever made the function:
//!
//! | Cranelift | In a loop | Remedy, in `fit/` |
//! |---|---|---|
//! | computes `x op constant` anew in each block that uses it | `n & -4` costs two instructions a trip | `invariants.rs` |
//! | hoists nothing from behind a loop's first exit | whole expressions come back | `invariants.rs` |
//! | turns `i + 1 == 100` into `i == 99` | the old `i` outlives the new, for a copy and a jump | `counters.rs` |
//! | folds no addition into an access through a guard | `base + index` takes an instruction | `guards.rs` |
//!
//! Every rewrite here but one is an identity, which holds on mispredicted paths too. The exception uses
//! the outcome of a test, and so stops at black boxes like any pass.

mod counters;
mod guards;
mod invariants;

use chrec_ir::{BinaryOp, Function, Inst, Opcode, Target, Value};
use chrec_loops::{Form, Loop, LoopCost, LoopForest, Remarks, counted, is_call};
use chrec_loops::{loops_worth_work, unboxed};

const PASS: &str = "fit";

/// Keeps Cranelift from putting work back into loops, and folds additions through Spectre guards.
/// Returns whether it changed any loop. The forest may be stale then.
///
/// It must run last, since other passes would take its work for waste. It does nothing unless the
/// target [`rematerializes`](Target::rematerializes).
pub fn fit(
    func: &mut Function,
    forest: &mut LoopForest,
    target: &Target,
    remarks: &mut Remarks,
) -> bool {
    if !target.rematerializes {
        return false;
    }
    let loops = loops_worth_work(func, forest);
    forest.establish_for(func, Form::PREHEADER, &loops);
    let (mut changed, mut exits) = (false, Vec::new());
    for lp in loops.into_iter().rev() {
        let Some(preheader) = forest.preheader(lp) else { continue };
        let (entry, free) =
            (func.terminator(preheader), LoopCost::new(func, forest, lp).free_registers(target));
        let calls =
            forest.own_blocks(lp).iter().any(|&it| func.insts(it).any(|inst| is_call(func, inst)));
        let free = if calls { free.min(-1) } else { free };
        let mut fitter = Fitter { func, forest, lp, entry, target, free, calls };
        let (guards, counters) = (fitter.narrow_guards(), fitter.protect_counters());
        let held = fitter.hold_invariants();
        let late: Vec<_> = fitter.exit_invariants().collect();
        let done = [
            (guards, "moved", "guard", " to the index"),
            (counters, "spared", "counter", " a copy"),
            (held, "held", "invariant", " in registers"),
            (late.len(), "put off", "argument", " until an exit"),
        ];
        exits.extend(late);
        for (count, verb, noun, rest) in done.into_iter().filter(|it| it.0 > 0) {
            let message = || format!("{verb} {}{rest}", counted(count, noun));
            remarks.note(PASS, func, forest.header(lp), message);
            changed = true;
        }
    }
    exits.into_iter().for_each(|(edge, phi)| invariants::put_off(func, edge, phi));
    changed
}

struct Fitter<'a> {
    func: &'a mut Function,
    forest: &'a LoopForest,
    lp: Loop,
    /// The end of the preheader.
    entry: Inst,
    target: &'a Target,
    /// The registers that are left if every invariant has one. A call leaves none.
    free: i64,
    calls: bool,
}

impl Fitter<'_> {
    fn own_insts(&self) -> impl Iterator<Item = Inst> {
        self.forest.own_blocks(self.lp).iter().flat_map(|&block| self.func.insts(block))
    }

    fn varies(&self, value: Value) -> bool {
        self.forest.defines(self.func, self.lp, value)
    }

    /// An invariant, as a phi of the loop that costs no instruction and that Cranelift cannot see through.
    ///
    /// Cranelift removes a phi that passes itself on, but only before it folds `x | x` into `x`.
    fn hold(&mut self, value: Value) -> Value {
        let (func, header) = (&mut *self.func, self.forest.header(self.lp));
        let phi = func.add_phi(header, func.ty(value));
        let start = func.first_insertion_point(header).expect("a header has a terminator");
        let same = func.before(start).or(phi, phi);
        for &edge in self.forest.entry_edges(self.lp) {
            func.set_incoming(phi, edge, value);
        }
        for &edge in self.forest.back_edges(self.lp) {
            func.set_incoming(phi, edge, same);
        }
        phi
    }

    /// The operation and the `x` of `x op constant`, if Cranelift computes that wherever it is used.
    fn rematerialized(&self, value: Value) -> Option<(BinaryOp, Value)> {
        use BinaryOp::{Add, And, Or, Sub, Xor};
        let (Opcode::Binary(op @ (Add | Sub | And | Or | Xor)), &[a, b]) =
            self.func.operation(value)?
        else {
            return None;
        };
        match [a, b].map(|it| self.func.as_const(it).is_some()) {
            [false, true] => Some((op, unboxed(self.func, a))),
            [true, false] if op != Sub => Some((op, unboxed(self.func, b))),
            _ => None,
        }
    }
}
