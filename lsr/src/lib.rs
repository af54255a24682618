//! Loop strength reduction: chooses the induction variables that serve a loop best on a target.
//!
//! ```text
//! for (i = 0; i != n; i++) a[i * w] = 0;        // for (p = a, k = n; k != 0; p += w, k--) *p = 0;
//! ```
//!
//! For each loop, the pass finds the values that are recurrences (`derived`) and the places that
//! need them (`uses`), proposes variables (`candidates`), prices each choice for each use (`price`),
//! picks a cheap combination (`search`), and emits it if it beats the loop as it is (`rewrite`).
//!
//! It is an ordinary client of the toolkit: its arithmetic is that of the analysis, and all its code
//! comes from the expander.

mod body;
mod candidates;
mod derived;
mod limits;
mod machine;
mod plan;
mod price;
mod recurrence;
mod rewrite;
mod search;
mod uses;

use std::cmp::Reverse;
use std::iter::successors;

use chrec_expander::Expander;
use chrec_ir::{Function, Inst, Opcode, Target, Value};
use chrec_loops::{Form, Loop, LoopForest, Registers, Remarks};
use chrec_loops::{is_sandboxed, is_worth_work, promote_slots, remove_dead};
use rustc_hash::FxHashSet;

use crate::body::Body;
use crate::derived::is_arithmetic;
use crate::plan::Plan;
use crate::rewrite::{ExitCode, Survey, rewrite};

const PASS: &str = "lsr";

/// Rewrites the addresses, exit tests and other recurrences of each loop in terms of the induction
/// variables that cost the least on `target`, and returns whether it changed any.
///
/// It should run last: its code has no no-wrap flags, which other passes and analyses draw on.
///
/// ```
/// use chrec_ir::Target;
/// use chrec_loops::Remarks;
///
/// let mut func = chrec_llvm::parse_function(
///     "define void @clear_column(ptr %a, i64 noundef %width) {
///      entry:
///        br label %loop
///      loop:
///        %i = phi i64 [ 0, %entry ], [ %next, %loop ]
///        %row = mul i64 %i, %width
///        %cell = getelementptr i8, ptr %a, i64 %row
///        store i8 0, ptr %cell
///        %next = add i64 %i, 1
///        %done = icmp eq i64 %next, 100
///        br i1 %done, label %exit, label %loop
///      exit:
///        ret void
///      }",
/// )?;
/// assert!(chrec_lsr::run(&mut func, &Target::x86_64(), &mut Remarks::default()));
/// assert!(!func.to_string().contains("mul"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "LoopStrengthReduce", alias = "loop-reduce", alias = "ivopts")]
pub fn run(func: &mut Function, target: &Target, remarks: &mut Remarks) -> bool {
    promote_slots(func);
    let mut expander = Expander::new(func);
    let changed = run_with(&mut expander, target, remarks);
    expander.tidy();
    changed
}

/// [`run`], for a caller that has an expander, and will [tidy](Expander::tidy) it.
pub fn run_with(expander: &mut Expander, target: &Target, remarks: &mut Remarks) -> bool {
    let (func, forest) = (expander.func(), expander.loops());
    // Around a sandbox's loops, a new variable moves more spills than it saves instructions.
    let is_crowded = target.rematerializes && is_sandboxed(func);
    let refusal = |lp| match () {
        () if !is_worth_work(func, forest, lp) => Some("left a cold loop alone"),
        () if is_crowded && !forest.is_innermost(lp) => Some("left an outer loop alone"),
        () => likely_variables(func, forest, lp).next().is_none().then_some(NO_VARIABLE),
    };
    let mut loops = Vec::new();
    for lp in forest.loops() {
        match refusal(lp) {
            Some(message) => remarks.note(PASS, func, forest.header(lp), || message.into()),
            None => loops.push(lp),
        }
    }
    if loops.is_empty() {
        return false;
    }
    expander.establish(Form::PREHEADER | Form::SINGLE_LATCH, &loops).expect("its own loops");
    let (func, forest) = (expander.func(), expander.loops());

    // A loop's new invariants are new uses in the loops around it and before it, so those come later.
    let rounds = rounds(forest);
    let round = |lp: &Loop| rounds[lp.as_u32() as usize];
    for lp in loops.extract_if(.., |lp| round(lp).is_none()) {
        remarks
            .note(PASS, func, forest.header(lp), || "left the middle of a deep nest alone".into());
    }
    loops.sort_unstable_by_key(|lp| (round(lp), Reverse(*lp)));
    let registers = vec![Registers::USUAL; forest.len()];
    let mut pass = Pass {
        target,
        remarks,
        registers,
        suspects: Vec::new(),
        exit_code: Vec::new(),
        chained: Vec::new(),
        changed: false,
    };
    // Merging first spares the search its work.
    let doubtful: Vec<Loop> =
        loops.iter().copied().filter(|&lp| may_have_congruent_phis(func, forest, lp)).collect();
    pass.merge_congruent(expander, &doubtful);
    for batch in loops.chunk_by(|a, b| round(a) == round(b)) {
        batch.iter().for_each(|&lp| pass.reduce(expander, lp));
        expander.apply();
        if !pass.suspects.is_empty() {
            pass.changed |= expander.edit(|func, _| remove_dead(func, pass.suspects.drain(..)));
        }
    }
    // A chain may equal a phi that is no variable to this pass. It is marked, and so is the one to stay.
    let chained = std::mem::take(&mut pass.chained);
    pass.merge_congruent(expander, &chained);
    if !pass.exit_code.is_empty() {
        expander.edit(|func, _| ExitCode::sink(&pass.exit_code, func));
    }
    pass.changed
}

const NO_VARIABLE: &str = "found no induction variable";

/// For each loop, in which round it is reduced: deeper ones first.
///
/// Each round analyses the function anew, so their number must not grow with the depth of a nest.
/// Below the outer levels, loops therefore go by their height instead, and the high ones not at all.
fn rounds(forest: &LoopForest) -> Vec<Option<u32>> {
    let mut heights = vec![0; forest.len()];
    for (lp, parent) in forest.loops().rev().filter_map(|lp| Some((lp, forest.parent(lp)?))) {
        let [lp, parent] = [lp, parent].map(|it| it.as_u32() as usize);
        heights[parent] = heights[parent].max(heights[lp] + 1);
    }
    let round = |(lp, height)| match forest.depth(lp) {
        depth @ ..=limits::LEVELS => Some(2 * limits::LEVELS - depth),
        _ => (height < limits::LEVELS).then_some(height),
    };
    forest.loops().zip(heights).map(round).collect()
}

/// The phis that may be variables. This spares most other loops their preheaders and the analysis.
fn likely_variables(func: &Function, forest: &LoopForest, lp: Loop) -> impl Iterator<Item = Value> {
    func.phis(forest.header(lp)).filter(move |&phi| {
        let next = func.operation(func.incoming(phi, forest.back_edges(lp)[0]));
        next.is_some_and(|(opcode, _)| is_arithmetic(opcode))
    })
}

/// Whether two of those phis start and step alike, as far as a glance at their operands shows.
fn may_have_congruent_phis(func: &Function, forest: &LoopForest, lp: Loop) -> bool {
    // The low bits, since a narrow variable may be the truncation of a wide one.
    let number = |value| Some(func.as_const(value)?.to_i128()? as u8);
    let step = |phi| {
        let next = func.def_inst(func.incoming(phi, forest.back_edges(lp)[0]))?;
        match (func.opcode(next), func.operands(next)) {
            (Opcode::PtrAdd, [_]) => Some(func.addressing(next).offset() as u8),
            (_, operands) => operands.iter().find_map(|&operand| number(operand)),
        }
    };
    let source = |&pointer: &Value| match func.operation(pointer) {
        Some((Opcode::PtrAdd, operands)) => Some(operands[0]),
        _ => None,
    };
    let start = |phi| {
        let start = forest.start_value(func, phi)?;
        let sources = successors(Some(start), source).take(limits::INCREMENTS);
        Some((number(start), sources.last().filter(|_| func.ty(phi).is_ptr())))
    };
    let mut seen = FxHashSet::default();
    likely_variables(func, forest, lp).nth(1).is_some()
        && likely_variables(func, forest, lp).any(|phi| !seen.insert((start(phi), step(phi))))
}

struct Pass<'a> {
    target: &'a Target,
    remarks: &'a mut Remarks,
    registers: Vec<Registers>,
    /// What may have been dead from the start.
    suspects: Vec<Inst>,
    exit_code: Vec<ExitCode>,
    /// The loops that have been given a chain.
    chained: Vec<Loop>,
    changed: bool,
}

impl Pass<'_> {
    fn merge_congruent(&mut self, expander: &mut Expander, loops: &[Loop]) {
        for &lp in loops {
            let (merged, header) =
                (expander.replace_congruent_ivs(lp).unwrap_or(0), expander.loops().header(lp));
            if merged > 0 {
                self.remarks.note(PASS, expander.func(), header, || {
                    format!("removed {merged} of the variables as congruent")
                });
                self.changed = true;
            }
        }
        expander.apply();
    }

    fn reduce(&mut self, expander: &mut Expander<'_>, lp: Loop) {
        let header = expander.loops().header(lp);
        let mut note = |func: &Function, message: &dyn Fn() -> String| {
            self.remarks.note(PASS, func, header, message)
        };
        let Some(body) = Body::new(expander, lp) else {
            return note(expander.func(), &|| {
                "found no place for a preheader or an increment".into()
            });
        };
        let inner =
            body.forest.children(Some(lp)).map(|child| self.registers[child.as_u32() as usize]);
        let Some(plan) = Plan::new(&body, Registers::widest(inner), self.target) else {
            return note(body.func, &|| NO_VARIABLE.into());
        };
        note(body.func, &|| plan.describe(&body));
        self.registers[lp.as_u32() as usize] = plan.registers();
        if plan.gains() || plan.has_dead_variable() {
            self.suspects.extend(plan.dead_code(&body));
        }
        if plan.gains() {
            let survey = Survey::new(&body, &plan);
            match rewrite(expander, &plan, &survey) {
                Ok(exit_code) => {
                    self.exit_code.extend(exit_code);
                    self.chained.extend(plan.has_chain().then_some(lp));
                    self.changed = true;
                }
                Err(error) => note(expander.func(), &|| {
                    format!("took that back: {}", error.show(expander.func()))
                }),
            }
        }
    }
}
