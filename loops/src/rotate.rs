//! Turns top-tested loops into guarded, bottom-tested ones.
//!
//! ```text
//! while (test) body;        if (test) do body; while (test);
//! ```
//!
//! Tests and bodies alternate as before: the guard is the first test, and the original is each later
//! one. So every value of the test now has two definitions, and gets phis where they meet.

mod plan;

use chrec_ir::{
    Block, DebugExpr, DebugPoints, Dominators, Edge, Function, Inst, Opcode, Use, Value,
};
use smallvec::SmallVec;

use self::plan::{Refusal, top_test};
use crate::{Form, Loop, LoopCopy, LoopForest, Remarks, SsaUpdater};
use crate::{loops_worth_work, remove_dead, remove_trivial_phis};

const PASS: &str = "rotate";

/// Rotates every top-tested loop, and returns whether there was any.
///
/// The blocks from the header to the exit test are copied before the loop, as its guard, and the
/// originals move to the end of the iteration. A second run changes nothing.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_ir as ir; }
/// # use chrec::ir::{Function, Type};
/// # use chrec::loops::{LoopForest, Remarks, rotate};
/// # let mut func = Function::new("wait");
/// # let p = func.add_param(Type::PTR);
/// # let (entry, test, body, exit) = (func.entry(), func.add_block(), func.add_block(), func.add_block());
/// func.at_end(entry).jump(test);
/// let busy = func.at_end(test).load(Type::BOOL, p, chrec::ir::Access::of_size(1));
/// func.at_end(test).branch(busy, body, exit);
/// func.at_end(body).opaque(&[], &[], chrec::ir::Effects::UNKNOWN);
/// func.at_end(body).jump(test);
/// func.at_end(exit).ret(&[]);
///
/// assert!(rotate(&mut func, &mut Remarks::default()));
/// assert!(LoopForest::new(&func).headed_by(body).is_some());
/// assert!(!rotate(&mut func, &mut Remarks::default()));
/// ```
#[doc(alias = "LoopRotate")]
pub fn rotate(func: &mut Function, remarks: &mut Remarks) -> bool {
    rotate_with(func, &mut LoopForest::new(func), remarks)
}

/// [`rotate`], for a caller that has the function's loops. They are kept up to date.
pub fn rotate_with(func: &mut Function, forest: &mut LoopForest, remarks: &mut Remarks) -> bool {
    let mut is_first_round = true;
    // The guard of an inner loop may become the top test of the loop around it.
    loop {
        let loops = loops_worth_work(func, forest);
        if !rotate_batch(func, forest, &loops, remarks, is_first_round) {
            return !is_first_round;
        }
        is_first_round = false;
    }
}

fn rotate_batch(
    func: &mut Function,
    forest: &mut LoopForest,
    loops: &[Loop],
    remarks: &mut Remarks,
    explain: bool,
) -> bool {
    let mut chosen = loops.to_vec();
    chosen.sort_unstable();
    chosen.dedup();
    chosen.retain(|&lp| {
        let refusal = top_test(func, forest, lp).err();
        if explain || refusal.is_none() {
            remarks.note(PASS, func, forest.header(lp), || {
                refusal.map_or("rotated", Refusal::message).into()
            });
        }
        refusal.is_none()
    });
    if chosen.is_empty() {
        return false;
    }
    forest.establish_for(func, Form::PREHEADER, &chosen);
    let plan =
        |&lp: &Loop| Some(Rotation::new(forest.preheader(lp)?, top_test(func, forest, lp).ok()?));
    let mut rotations: Vec<Rotation> = chosen.iter().filter_map(plan).collect();
    // Once the test has moved, a value from later in the iteration would be that of the one before.
    func.settle_debug_records(forest.dominators());
    rotations.iter_mut().for_each(|rotation| rotation.copy_test(func));

    // A guard may use values of the loops before and around it, so those are mended later.
    let dominators = Dominators::new(func);
    let (mut updater, mut phis) = (SsaUpdater::new(func, &dominators), Vec::new());
    let watchers = func.debug_points();
    for rotation in rotations.iter().rev() {
        rotation.mend_uses(func, &mut updater, &watchers, &mut phis);
    }
    let copies = rotations.iter().flat_map(|rotation| &rotation.copies);
    let suspects: Vec<Inst> = copies
        .flat_map(|copy| [copy.original, copy.value])
        .filter_map(|v| func.def_inst(v))
        .collect();
    remove_trivial_phis(func, phis);
    remove_dead(func, suspects);
    rotations.iter().for_each(|rotation| rotation.move_test_down(func));
    *forest = LoopForest::new(func);
    true
}

/// What a value of the test is in the guard.
struct Copied {
    original: Value,
    value: Value,
    block: Block,
}

struct Rotation {
    preheader: Block,
    /// The edge by which each block of the test stays in the loop, the header's first.
    test: SmallVec<[Edge; 2]>,
    copies: Vec<Copied>,
    guard: LoopCopy,
}

impl Rotation {
    fn new(preheader: Block, test: SmallVec<[Edge; 2]>) -> Self {
        Self { preheader, test, copies: Vec::new(), guard: LoopCopy::default() }
    }

    fn copy_test(&mut self, func: &mut Function) {
        let (header, last) = (self.test[0].from, self.test[self.test.len() - 1]);
        // The header of an inner loop cannot head this one too.
        let new_header = match func.target(last) {
            body if func.preds(body).len() > 1 => func.split_edge(last),
            body => body,
        };
        func.move_loop_annotations(header, new_header);
        // Said again where the test's two copies meet, its records come to name the new phis.
        let blocks: SmallVec<[Block; 4]> = self.test.iter().map(|edge| edge.from).collect();
        func.repeat_debug_records(&blocks, new_header);

        let (mut guard, mut entering) = (self.preheader, Edge::new(self.preheader, 0));
        for onward in self.test.clone() {
            let inputs: Vec<_> = func
                .phis(onward.from)
                .map(|phi| (phi, self.guard.value(func.incoming(phi, entering))))
                .collect();
            inputs.into_iter().for_each(|(phi, value)| self.guard.define(phi, value));
            if onward.from == header {
                func.remove_inst(func.terminator(guard));
            }
            self.guard.copy_body(func, onward.from, guard);
            for original in func.insts(onward.from).flat_map(|inst| func.results(inst)) {
                let value = self.guard.value(original);
                self.copies.push(Copied { original, value, block: guard });
            }
            guard = self.copy_branch(func, onward, guard, (onward == last).then_some(new_header));
            entering = onward;
        }
    }

    /// Copies the terminator that `onward` leaves, and returns the block in which the guard goes on.
    fn copy_branch(
        &mut self,
        func: &mut Function,
        onward: Edge,
        guard: Block,
        new_header: Option<Block>,
    ) -> Block {
        let end = func.terminator(onward.from);
        let stays = func.succs(onward.from).len() == 1
            || (func.opcode(end) == Opcode::Branch
                && func
                    .as_const(self.guard.value(func.operands(end)[0]))
                    .is_some_and(|truth| truth.is_zero() == (onward.index == 1)));
        if stays {
            if let Some(new_header) = new_header {
                func.at_end(guard).jump(new_header);
                self.guard.carry(func, onward, Edge::new(guard, 0));
            }
            return guard;
        }
        let next = new_header.unwrap_or_else(|| func.add_block_after(guard));
        let mut targets = func.succs(onward.from).to_vec();
        targets[onward.index] = next;
        self.guard.copy_terminator(func, onward.from, guard, &targets);
        for edge in
            func.out_edges(onward.from).filter(|&edge| edge != onward || new_header.is_some())
        {
            self.guard.carry(func, edge, Edge { from: guard, ..edge });
        }
        next
    }

    /// Beyond the test, each of its values is either the guard's or that of the iteration before.
    fn mend_uses(
        &self,
        func: &mut Function,
        updater: &mut SsaUpdater,
        watchers: &DebugPoints,
        phis: &mut Vec<Value>,
    ) {
        let is_in_test = |block| self.test.iter().any(|edge| edge.from == block);
        for &Copied { original, value, block } in &self.copies {
            let mut uses: Vec<Use> =
                func.uses(original).filter(|&at| !is_in_test(func.use_block(at))).collect();
            let points = watchers.get(&original).map_or(&[][..], Vec::as_slice);
            if let Some(home) = func.def_block(original).filter(|_| uses.len() + points.len() > 0) {
                uses.sort_unstable();
                updater.start_below(
                    block,
                    func.ty(original),
                    func.value_name(original),
                    &[(home, original), (block, value)],
                );
                uses.into_iter().for_each(|operand| updater.rewrite_use(func, operand));
                phis.extend(updater.added_phis());
                for &point in
                    points.iter().filter(|&&it| !is_in_test(func.block_of(it))).collect::<Vec<_>>()
                {
                    let known = updater.known_at_entry(func.block_of(point));
                    let new = known.map_or(DebugExpr::Unknown, DebugExpr::Value);
                    func.rewrite_debug_records(point, |_, it| {
                        if it == original { new.clone() } else { DebugExpr::Value(it) }
                    });
                }
            }
        }
        phis.extend(func.phis(self.test[0].from));
    }

    /// Puts the test after the old latch in the text, and joins the two if nothing lies between.
    fn move_test_down(&self, func: &mut Function) {
        let header = self.test[0].from;
        let Some(latch) = func.preds(header).iter().map(|edge| edge.from).max() else { return };
        for edge in self.test.iter().rev() {
            func.move_block_after(edge.from, latch);
        }
        if func.preds(header).len() == 1 && func.opcode(func.terminator(latch)) == Opcode::Jump {
            func.merge_into_pred(header);
        }
    }
}
