//! Removes the loops that need not loop.
//!
//! ```text
//! for (i = 0, sum = 0; i != n; i++) sum += 3;    return sum;        return 3 * n;
//! ```
//!
//! A finite loop without effects leaves no trace but its values. It is skipped if all that leaves it
//! has a closed form that costs less than the loop. Failing that, it starts in its last iteration, and
//! its own tests choose the exit.

use chrec_expander::Request;
use chrec_ir::{Behavior, Block, Edge, Function, Inst, Opcode, Value};
use chrec_loops::{Loop, LoopCost, LoopEffects, LoopForest, Trips, show_inst};
use chrec_scev::{Count, Effort, Expr, ScalarEvolution};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::batch::{Batch, Edit};
use crate::exit_values::uses_after;
use crate::limits;
use crate::variables::{Counter, start_and_next};

pub(crate) enum Fate {
    /// The loop goes, with those in it.
    Deleted,
    /// The back edge goes.
    RunsOnce,
    Stays,
}

enum Obstacle {
    Effect(Inst),
    Convergent(Inst),
    MayNotEnd(Loop),
    NoExit,
    NoClosedForm(Value),
    /// The closed forms take so many instructions.
    TooDear(usize),
    BackEdge,
}

/// For each loop that has been asked about, a loop of its nest that may not end.
pub(crate) struct Finiteness(Vec<Option<Result<(), Loop>>>);

impl Finiteness {
    pub(crate) fn new(forest: &LoopForest) -> Self {
        Self(vec![None; forest.len()])
    }

    fn of(&mut self, scev: &ScalarEvolution, lp: Loop) -> Result<(), Loop> {
        let forest = scev.loops();
        if self.0[lp.index()].is_none() {
            for lp in forest.nest(lp).rev() {
                let is_bounded = || scev.symbolic_max(lp).is_some();
                let mut inner = forest.children(Some(lp)).filter_map(|child| self.0[child.index()]);
                self.0[lp.index()] = Some(match effects(scev, lp).promised_to_end {
                    true => Ok(()),
                    false if forest.has_irreducible_cycle(lp) || !is_bounded() => Err(lp),
                    false => inner.try_for_each(|verdict| verdict),
                });
            }
        }
        self.0[lp.index()].unwrap_or(Err(lp))
    }
}

fn effects(scev: &ScalarEvolution, lp: Loop) -> LoopEffects {
    scev.loop_effects(lp).expect("the loop is the analysis's own")
}

pub(crate) fn plan(batch: &mut Batch, finiteness: &mut Finiteness, lp: Loop, entry: Inst) -> Fate {
    let header = batch.loops().header(lp);
    let obstacle = match remove_idle(batch, finiteness, lp, entry) {
        Ok(fate) => return fate,
        Err(obstacle) => obstacle,
    };
    // A count is the dearest thing to ask for, and a loop with effects seldom needs one.
    let is_counted = !matches!(obstacle, Obstacle::Effect(_));
    if (is_left_at_once(batch.scev(), lp)
        || (is_counted && batch.scev().count(lp).constant_max == Some(0)))
        && let Some(edit) = without_back_edge(batch.func(), batch.loops(), lp)
    {
        batch.edit(edit);
        batch.report.gone(header, "removed the back edge, which is never taken");
        return Fate::RunsOnce;
    }
    let scev = batch.expander.scev();
    batch.report.kept(header, || obstacle.show(scev, lp));
    Fate::Stays
}

fn remove_idle(
    batch: &mut Batch,
    finiteness: &mut Finiteness,
    lp: Loop,
    entry: Inst,
) -> Result<Fate, Obstacle> {
    let (func, forest) = (batch.func(), batch.loops());
    if let Some(inst) = effects(batch.scev(), lp).observable {
        return Err(Obstacle::Effect(inst));
    }
    let mut exits = forest.exit_edges(lp).to_vec();
    exits.retain(|&edge| !func.is_dead_end(func.target(edge)));
    if exits.is_empty() {
        return Err(Obstacle::NoExit);
    }
    // Structured code may run on from a break before the threads meet again, and only those that
    // left in one iteration run it together.
    if func.dialect().structured {
        keep_convergence(func, forest.dominators().subtree(forest.header(lp)))?;
    }
    finiteness.of(batch.scev(), lp).map_err(Obstacle::MayNotEnd)?;
    let skipped = are_alike(func, &exits).then(|| skip(batch, lp, &exits, entry));
    match skipped {
        Some(Ok(())) => Ok(Fate::Deleted),
        Some(Err(why)) => start_at_end(batch, lp, entry).map_err(|_| why),
        None => start_at_end(batch, lp, entry),
    }
}

/// Whether the exits lead to one block with the same values, so that any may stand for all.
fn are_alike(func: &Function, exits: &[Edge]) -> bool {
    let (first, target) = (exits[0], func.target(exits[0]));
    func.can_redirect(first)
        && exits[1..].iter().all(|&edge| {
            func.target(edge) == target
                && func
                    .phis(target)
                    .all(|phi| func.incoming(phi, edge) == func.incoming(phi, first))
        })
}

fn skip(batch: &mut Batch, lp: Loop, exits: &[Edge], entry: Inst) -> Result<(), Obstacle> {
    let (scev, func, forest) = (batch.scev(), batch.func(), batch.loops());
    let values = forest.insts(func, lp).flat_map(|inst| func.results(inst));
    let leaves = |&value: &Value| {
        batch.will_use(value) || uses_after(func, forest, lp, value).next().is_some()
    };
    let form = |value| {
        let form = match *exits {
            [exit] => scev.exit_value(value, exit).or_else(|_| scev.last_value(value, lp)),
            _ => scev.last_value(value, lp),
        };
        Ok((value, form.map_err(|_| Obstacle::NoClosedForm(value))?))
    };
    let forms: Vec<(Value, Expr)> = values.filter(leaves).map(form).collect::<Result<_, _>>()?;
    let headers: Vec<Block> = forest.nest(lp).map(|lp| forest.header(lp)).collect();
    let preheader = func.block_of(entry);
    replace_all(batch, lp, &forms, entry)?;
    batch.describe_after(exits[0], &[]);
    batch.edit(Edit::Bypass { preheader, exit: exits[0] });
    headers.into_iter().for_each(|header| batch.report.gone(header, "deleted the loop"));
    Ok(())
}

/// Gives the phis their last values on entry. The iterations before leave no other trace.
fn start_at_end(batch: &mut Batch, lp: Loop, entry: Inst) -> Result<Fate, Obstacle> {
    let (scev, func, forest) = (batch.scev(), batch.func(), batch.loops());
    let header = forest.header(lp);
    let form = |phi| Ok((phi, scev.last_value(phi, lp).map_err(|_| Obstacle::NoClosedForm(phi))?));
    let forms: Vec<(Value, Expr)> = func.phis(header).map(form).collect::<Result<_, _>>()?;
    // Without a count, the tests could see something else each time.
    let edit = without_back_edge(func, forest, lp).filter(|_| scev.exact_count(lp).is_ok());
    let edit = edit.ok_or(Obstacle::BackEdge)?;
    // Threads with different counts would come to run their last iterations together.
    keep_convergence(func, forest.blocks(lp))?;
    replace_all(batch, lp, &forms, entry)?;
    batch.edit(edit);
    batch.report.gone(header, "replaced the loop by its last iteration");
    Ok(Fate::RunsOnce)
}

fn keep_convergence(func: &Function, blocks: &[Block]) -> Result<(), Obstacle> {
    let is_convergent = |&inst: &Inst| func.effects(inst).behavior.contains(Behavior::CONVERGENT);
    let found = blocks.iter().flat_map(|&block| func.insts(block)).find(is_convergent);
    found.map_or(Ok(()), |inst| Err(Obstacle::Convergent(inst)))
}

/// Replaces all of the values by code for their closed forms, or none.
fn replace_all(
    batch: &mut Batch,
    lp: Loop,
    forms: &[(Value, Expr)],
    entry: Inst,
) -> Result<(), Obstacle> {
    let (checkpoint, before) = (batch.expander.checkpoint(), batch.func().inst_capacity());
    for &(value, form) in forms {
        let Ok(new) = batch.expander.expand(&Request::new(form, entry).replacing(value)) else {
            batch.rollback(checkpoint);
            return Err(Obstacle::NoClosedForm(value));
        };
        batch.replace(value, new);
    }
    let added = batch.func().inst_capacity() - before;
    if added as u128 > limits::SMALL_FORM && added as u128 > expected_work(batch.scev(), lp, entry)
    {
        batch.rollback(checkpoint);
        return Err(Obstacle::TooDear(added));
    }
    Ok(())
}

/// The bound on a count, as the cost model takes it.
pub(crate) fn most_trips(count: &Count) -> u64 {
    let most = count.constant_max.and_then(|most| u64::try_from(most).ok());
    most.map_or(u64::MAX, |most| most.saturating_add(1))
}

/// How many instructions a run of the loop is likely to take.
fn expected_work(scev: &ScalarEvolution, lp: Loop, entry: Inst) -> u128 {
    let (func, forest, count) = (scev.func(), scev.loops(), scev.count(lp));
    let range =
        count.exact.ok().and_then(|exact| scev.range_at(exact, Effort::Quick.at(entry)).ok());
    let least = range.map_or(0, |range| *range.unsigned.start());
    let expected = |lp, most| LoopCost::new(func, forest, lp).expected_trips(Trips::Exactly(most));
    let trips = u128::from(expected(lp, most_trips(&count))).max(least.saturating_add(1));
    let weight = |inst| match forest.loop_of(func.block_of(inst)) {
        Some(inner) if inner != lp => expected(inner, u64::MAX).into(),
        _ => 1,
    };
    trips
        .saturating_mul(forest.insts(func, lp).filter(|&inst| !func.is_phi(inst)).map(weight).sum())
}

/// Whether some exit test that guards the back edge fails on the phis' start values.
fn is_left_at_once(scev: &ScalarEvolution, lp: Loop) -> bool {
    let (func, forest) = (scev.func(), scev.loops());
    let start = |leaf| {
        let (start, _) = start_and_next(func, forest, leaf)?;
        (func.def_block(leaf) == Some(forest.header(lp)))
            .then_some((leaf, scev.local_value(start).ok()?))
    };
    let first_choice = |block| {
        let branch =
            Some(func.terminator(block)).filter(|&end| func.opcode(end) == Opcode::Branch)?;
        let condition = func.operands(branch)[0];
        let is_read = |&value: &Value| {
            matches!(func.operation(value), Some((Opcode::Load | Opcode::Call, _)))
                && forest.defines(func, lp, value)
        };
        let compared =
            func.operation(condition).filter(|(opcode, _)| matches!(opcode, Opcode::Compare(_)));
        if compared.is_some_and(|(_, operands)| operands.iter().any(is_read)) {
            return None;
        }
        // `i < n` from a constant start is the commonest test of all, and is never decided so.
        let is_open = |side, limit| {
            Counter::around(func, forest, side).is_some_and(|it| func.as_const(it.start).is_some())
                && func.as_const(limit).is_none()
                && !forest.defines(func, lp, limit)
        };
        if let Some((_, &[a, b])) = compared
            && (is_open(a, b) || is_open(b, a))
        {
            return None;
        }
        let test = scev.local_value(condition).ok()?;
        let starts: SmallVec<[_; 2]> =
            scev.leaves(test).ok()?.into_iter().filter_map(start).collect();
        let truth = scev.as_constant(scev.substitute(test, &starts).ok()?)?;
        Some(Edge::new(block, truth.is_zero().into()))
    };
    let sure = forest.exit_edges(lp).iter().filter(|exit| forest.dominates_latches(lp, exit.from));
    sure.take(limits::FIRST_TESTS).any(|&exit| first_choice(exit.from) == Some(exit))
}

/// The edit that removes a back edge which is never taken, with the code that is sure to lead to it.
fn without_back_edge(func: &Function, forest: &LoopForest, lp: Loop) -> Option<Edit> {
    let &[back] = forest.back_edges(lp) else { return None };
    let mut edge = back;
    for _ in 0..limits::BLOCKS_TO_BACK_EDGE {
        let continues = || func.insts(edge.from).all(|inst| func.effects(inst).always_continues());
        match (func.opcode(func.terminator(edge.from)), func.preds(edge.from)) {
            (Opcode::Branch, _) if forest.loop_of(edge.from) == Some(lp) => {
                return Some(Edit::Keep(Edge { index: 1 - edge.index, ..edge }));
            }
            (Opcode::Jump, &[above]) if continues() => edge = above,
            _ => break,
        }
    }
    (!func.dialect().structured && func.can_redirect(back)).then_some(Edit::Cut(back))
}

impl Obstacle {
    fn show(&self, scev: &ScalarEvolution, lp: Loop) -> String {
        let (func, forest) = (scev.func(), scev.loops());
        let no_count = |lp| match scev.count(lp).exact {
            Err(reason) => format!(" ({})", reason.show(func)),
            Ok(_) => String::new(),
        };
        match *self {
            Self::Effect(inst) => format!("{} has an effect", show_inst(func, inst)),
            Self::Convergent(inst) => format!("{} depends on other threads", show_inst(func, inst)),
            Self::MayNotEnd(lp) if forest.has_irreducible_cycle(lp) => {
                "it holds a cycle with several entries, which may not end".into()
            }
            Self::MayNotEnd(endless) if endless == lp => format!("it may not end{}", no_count(lp)),
            Self::MayNotEnd(inner) => {
                format!("{} may not end{}", func.show_block(forest.header(inner)), no_count(inner))
            }
            Self::NoExit => "it has no exit".into(),
            Self::NoClosedForm(value) => {
                format!("{} has no closed form before the loop{}", func.show(value), no_count(lp))
            }
            Self::TooDear(count) => format!("its closed form would take {count} instructions"),
            Self::BackEdge => format!("its exit cannot be chosen beforehand{}", no_count(lp)),
        }
    }
}
