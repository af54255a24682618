//! Peels and unrolls, by stringing copies of one iteration along an edge.
//!
//! ```text
//! loop { A(i); if (done) break; i++; }
//!
//! peeled:    A(0); if (!done) loop { A(i); if (done) break; i++; }      with i from 1
//! unrolled:  loop { A(i); if (done) break; A(i + 1); if (done) break; i += 2; }
//! ```
//!
//! An edge into the header starts an iteration. A copy that is put on such an edge does what that
//! iteration would have done, and its back edge starts the next. Every copy keeps all exit tests, so
//! no count is needed, and `indvars` removes the tests that it can decide.

use chrec_ir::{Block, CastOp, Edge, Function, Hint, Opcode, Predicate, Type, Value};

use super::{DedicatedExits, carried, check_entry_value, close, dedicate_exits, set_carried};
use crate::forms::add_phi_like;
use crate::{Declined, Form, Loop, LoopCopy, LoopForest, is_well_defined, limits};

/// Runs the first `iterations` of a loop in straight code before it, and returns their copies.
///
/// The loop keeps its header and hints, and has [`Form::SIMPLE`] and [`Form::LCSSA`] as far as the
/// host allows. Every [`Loop`] goes stale.
///
/// # Errors
///
/// As for [`LoopForest::check_copy`]; if the loop declares an alias scope; or if `iterations` is 0
/// or too large.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_llvm as llvm; }
/// use chrec::loops::{LoopForest, peel_first};
///
/// # let mut func = chrec::llvm::parse_function(include_str!("../../tests/nest.ll"))?;
/// let outer = LoopForest::new(&func).loops().next().unwrap();
/// let i = func.value_named("i").unwrap();
/// let copies = peel_first(&mut func, outer, 1)?;
/// assert!(func.as_const(copies[0].value(i)).unwrap().is_zero());
/// assert_eq!(LoopForest::new(&func).len(), 3); // The inner loop was copied too.
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "peelLoop")]
pub fn peel_first(
    func: &mut Function,
    lp: Loop,
    iterations: u32,
) -> Result<Vec<LoopCopy>, Declined> {
    let simple = Simple::new(func, checked(func, lp, iterations)?, lp);
    let start = carried(func, simple.entry);
    let row = simple.copy(func, start, iterations, (simple.header, "peel"));
    let entry = row.put_on(func, simple.entry);
    row.lead_to(func, entry, simple.header);
    if func.opcode(func.terminator(entry.from)) != Opcode::Jump {
        func.split_edge(entry);
    }
    Ok(simple.finish(func, row))
}

/// Makes each iteration of a loop do the work of `factor`, and returns the `factor - 1` copies of
/// its body, which run after the original.
///
/// Otherwise it is like [`peel_first`]. A hint that asked for unrolling now forbids it.
///
/// # Errors
///
/// As for [`peel_first`].
#[doc(alias = "UnrollLoop")]
pub fn unroll(func: &mut Function, lp: Loop, factor: u32) -> Result<Vec<LoopCopy>, Declined> {
    let simple = Simple::new(func, checked(func, lp, factor)?, lp);
    let (next, end) = (carried(func, simple.back), simple.add_block_after(func));
    let row = simple.copy(func, next, factor - 1, (end, "unroll"));
    func.remove_blocks(&[end]);
    let back = row.put_on(func, simple.back);
    row.lead_to(func, back, simple.header);
    let mut hints = func.loop_hints(simple.header);
    if hints.unroll != Hint::Unset {
        hints.unroll = Hint::Never;
        func.set_loop_hints(simple.header, hints);
    }
    Ok(simple.finish(func, row))
}

/// Runs the last `iterations` of a loop in straight code after it, and returns their copies. An
/// iteration is a run of the header, so the last one ends at an exit.
///
/// `count` is an unsigned integer that is available before the loop: the number of back edges that
/// the loop takes, as the analysis gives it. If it is larger, the loop ends early and skips some
/// copies. **If it is smaller, the behaviour is undefined**, since the last copy has no back edge.
///
/// The loop gains a counter and an exit, which it tests at the bottom if its latch was an exit and
/// at the top otherwise. For the rest it is like [`peel_first`].
///
/// # Errors
///
/// If the count does not fit, or as for [`peel_first`].
pub fn peel_last(
    func: &mut Function,
    lp: Loop,
    iterations: u32,
    count: Value,
) -> Result<Vec<LoopCopy>, Declined> {
    let forest = checked(func, lp, iterations)?;
    check_entry_value(func, &forest, lp, count)?;
    if !func.ty(count).is_int() {
        return Err(Declined::WrongType(count));
    }
    let simple = Simple::new(func, forest, lp);
    let Simple { header, entry, back, .. } = simple;
    let phis: Vec<Value> = func.phis(header).collect();

    let end = simple.add_block_after(func);
    let rest = func.add_block_before(end);
    let state = phis.iter().map(|&phi| add_phi_like(func, rest, phi, "rest")).collect();
    let row = simple.copy(func, state, iterations, (end, "peel"));
    func.at_end(rest).jump(end);
    let last = row.put_on(func, Edge::new(rest, 0));
    func.redirect(last, end);

    let count = usable_count(func, entry.from, count, iterations);
    if func.succs(back.from).len() > 1 {
        leave_at_bottom(func, &simple, count, iterations, rest);
    } else {
        leave_at_top(func, &simple, count, iterations - 1, rest);
    }
    Ok(simple.finish(func, row))
}

/// The count, frozen, and wide enough to be compared with `iterations`.
fn usable_count(func: &mut Function, preheader: Block, mut count: Value, iterations: u32) -> Value {
    if !is_well_defined(func, count) {
        count = func.at_end(preheader).freeze(count);
    }
    match func.ty(count) {
        Type::Int(bits @ ..32) if iterations >> bits != 0 => {
            func.at_end(preheader).cast(CastOp::ZExt, count, Type::I32)
        }
        _ => count,
    }
}

/// `count - less`, and whether that does not wrap; `None` if it is known not to.
fn subtract(func: &mut Function, block: Block, count: Value, less: u32) -> (Value, Option<Value>) {
    let ty = func.ty(count);
    let known = func.as_const(count).and_then(|int| int.to_u128()?.checked_sub(less.into()));
    if let Some(difference) = known.and_then(|it| i128::try_from(it).ok()) {
        return (func.int(ty, difference), None);
    }
    if less == 0 {
        return (count, None);
    }
    let less = func.int(ty, less.into());
    let mut code = func.at_end(block);
    (code.sub(count, less), Some(code.compare(Predicate::Uge, count, less)))
}

/// `if (count >= iterations) do { ... } while (k++ != count - iterations);`
fn leave_at_bottom(func: &mut Function, simple: &Simple, count: Value, iterations: u32, to: Block) {
    let (start, next) = (carried(func, simple.entry), carried(func, simple.back));
    let (limit, is_long) = subtract(func, simple.entry.from, count, iterations);
    let latch = func.split_edge(simple.back);
    func.move_block_after(latch, simple.back.from);
    let counter = add_counter(func, simple.entry, Edge::new(latch, 0), func.ty(count));
    let goes_on = func.at_end(latch).compare(Predicate::Ne, counter, limit);
    leave_unless(func, latch, goes_on, to, &next);
    if let Some(is_long) = is_long {
        func.split_edge(simple.entry);
        leave_unless(func, simple.entry.from, is_long, to, &start);
    }
}

/// `while (k++ != max(count - spared, 0)) { ... }`
fn leave_at_top(func: &mut Function, simple: &Simple, count: Value, spared: u32, to: Block) {
    let (header, preheader, ty) = (simple.header, simple.entry.from, func.ty(count));
    let state: Vec<Value> = func.phis(header).collect();
    let limit = match subtract(func, preheader, count, spared) {
        (limit, None) => limit,
        (limit, Some(is_long)) => {
            let zero = func.int(ty, 0);
            func.at_end(preheader).select(is_long, limit, zero)
        }
    };
    let counter = add_counter(func, simple.entry, simple.back, ty);
    func.split_block(func.first_non_phi(header).expect("the header is finished"));
    let goes_on = func.at_end(header).compare(Predicate::Ne, counter, limit);
    leave_unless(func, header, goes_on, to, &state);
}

/// A header phi that counts from 0.
fn add_counter(func: &mut Function, entry: Edge, back: Edge, ty: Type) -> Value {
    let (counter, zero, one) =
        (func.add_phi(func.target(entry), ty), func.int(ty, 0), func.int(ty, 1));
    let next = func.at_end(back.from).add(counter, one);
    func.set_incoming(counter, entry, zero);
    func.set_incoming(counter, back, next);
    counter
}

/// Makes a block's jump depend on a condition. Otherwise it goes to `to`, with these values.
fn leave_unless(func: &mut Function, block: Block, condition: Value, to: Block, state: &[Value]) {
    let onward = Edge::new(block, 0);
    let (target, values) = (func.target(onward), carried(func, onward));
    func.remove_inst(func.terminator(block));
    func.at_end(block).branch(condition, target, to);
    set_carried(func, onward, &values);
    set_carried(func, Edge::new(block, 1), state);
}

/// The function's loops, if this many iterations of one may be copied.
fn checked(func: &Function, lp: Loop, copies: u32) -> Result<LoopForest, Declined> {
    let forest = LoopForest::new(func);
    forest.check_copy(func, lp)?;
    if copies == 0 {
        return Err(Declined::Zero);
    }
    if forest.insts(func, lp).count().saturating_mul(copies as usize) > limits::COPIED_INSTS {
        return Err(Declined::TooLarge);
    }
    // Only a back edge is taken to start a new instance of a scope.
    let declares = |&inst: &_| matches!(func.opcode(inst), Opcode::DeclareScope(_));
    if let Some(inst) = forest.insts(func, lp).find(declares) {
        return Err(Declined::Scope(inst));
    }
    Ok(forest)
}

/// A closed loop with one way in and one way round.
struct Simple {
    forest: LoopForest,
    lp: Loop,
    header: Block,
    entry: Edge,
    back: Edge,
    exits: DedicatedExits,
}

impl Simple {
    fn new(func: &mut Function, mut forest: LoopForest, lp: Loop) -> Self {
        close(func, &mut forest, &[lp], Form::SIMPLE);
        let (entry, back) = (forest.entry_edges(lp)[0], forest.back_edges(lp)[0]);
        let exits = DedicatedExits::of(func, &forest, lp);
        Self { header: forest.header(lp), forest, lp, entry, back, exits }
    }

    /// A block that is never reached, after the latch in the text.
    fn add_block_after(&self, func: &mut Function) -> Block {
        let block = func.add_block_after(self.back.from);
        func.at_end(block).unreachable();
        block
    }

    /// Copies of successive iterations, of which the first starts with the phis in this state.
    fn copy(&self, func: &mut Function, state: Vec<Value>, count: u32, at: (Block, &str)) -> Row {
        let next = carried(func, self.back);
        let mut row = Row { copies: Vec::new(), header: self.header, back: self.back, state };
        for _ in 0..count {
            let copy = LoopCopy::of_iteration(func, &self.forest, self.lp, &row.state, at);
            row.state = next.iter().map(|&value| copy.value(value)).collect();
            row.copies.push(copy);
        }
        row
    }

    fn finish(self, func: &mut Function, row: Row) -> Vec<LoopCopy> {
        dedicate_exits(func, &self.exits.with_copies(&row.copies));
        row.copies
    }
}

/// Copies of successive iterations.
struct Row {
    copies: Vec<LoopCopy>,
    header: Block,
    back: Edge,
    /// What the header's phis are after the last.
    state: Vec<Value>,
}

impl Row {
    /// Leads the edge through all copies, and returns the edge that goes on from there.
    fn put_on(&self, func: &mut Function, edge: Edge) -> Edge {
        self.copies.iter().fold(edge, |edge, copy| {
            func.redirect(edge, copy.block(self.header));
            copy.edge(self.back)
        })
    }

    fn lead_to(&self, func: &mut Function, edge: Edge, header: Block) {
        func.redirect(edge, header);
        set_carried(func, edge, &self.state);
    }
}
