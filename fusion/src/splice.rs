//! Turns a chain into one loop.
//!
//! ```text
//! loop { A; if (done) break; B; }
//! loop { C; if (done) break; D; }        loop { A; C; if (done) break; B; D; }
//! ```
//!
//! An iteration of it runs the heads of all members, the last member's exit test, and then all tails.
//! So top-tested and rotated loops are fused alike, and no code is copied.

use chrec_ir::{Block, BlockFlags, Edge, Function, Inst, Value};
use chrec_loops::{funnel, remove_dead, remove_unreachable_blocks};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::chain::{Chain, Stage};
use crate::shape::{Guard, Member};

pub(crate) fn apply(func: &mut Function, chains: &[Chain<'_>]) {
    let mut conditions = Vec::new();
    for chain in chains {
        let guards: Vec<&Guard> = (chain.members.iter())
            .filter_map(|member| member.guard.as_ref().filter(|_| chain.is_guarded))
            .collect();
        let tests = chain.members.iter().map(|member| member.exit);
        for branch in tests.chain(guards.iter().map(|guard| guard.skip)) {
            conditions.extend(func.def_inst(func.operands(func.terminator(branch.from))[0]));
        }
        move_around_loop(func, chain);
        if chain.is_guarded {
            merge_guards(func, chain, &guards);
        }
        merge_loops(func, &chain.members);
    }
    remove_unreachable_blocks(func);
    for member in chains.iter().flat_map(|chain| &chain.members[1..]) {
        func.merge_into_pred(member.header);
    }
    remove_dead(func, conditions);
}

fn moves_to<'c>(chain: &'c Chain<'_>, stage: Stage) -> impl Iterator<Item = Inst> + 'c {
    chain.moves.iter().filter(move |&&(_, to)| to == stage).map(|&(inst, _)| inst)
}

/// Moves instructions, in order, to the end of a block.
fn append(func: &mut Function, insts: impl Iterator<Item = Inst>, block: Block) {
    for inst in insts {
        func.move_before(inst, func.terminator(block));
    }
}

fn move_around_loop(func: &mut Function, chain: &Chain<'_>) {
    let (first, last) = (chain.members[0], chain.members[chain.members.len() - 1]);
    let moved: FxHashSet<Inst> = chain.moves.iter().map(|&(inst, _)| inst).collect();
    let exit = func.split_edge(last.exit);
    let (phis, others): (Vec<Inst>, Vec<Inst>) =
        moves_to(chain, Stage::Exit).partition(|&inst| func.is_phi(inst));
    for phi in phis {
        // A phi cannot follow its operand in one block.
        if func.def_inst(func.operands(phi)[0]).is_some_and(|source| moved.contains(&source)) {
            dissolve(func, phi);
        } else {
            func.move_before(phi, func.terminator(exit));
        }
    }
    append(func, others.into_iter(), exit);
    append(func, moves_to(chain, Stage::Preheader), first.preheader);
}

fn dissolve(func: &mut Function, phi: Inst) {
    func.replace_all_uses(func.result(phi), func.operands(phi)[0]);
    func.remove_inst(phi);
}

/// Lets the first guard skip the whole chain, and gathers the phis of all guards where it leads.
fn merge_guards(func: &mut Function, chain: &Chain<'_>, guards: &[&Guard]) {
    let (first, last) = (guards[0], guards[guards.len() - 1]);
    let (phis, others): (Vec<Inst>, Vec<Inst>) =
        moves_to(chain, Stage::AfterJoin).partition(|&inst| func.is_phi(inst));
    phis.into_iter().for_each(|phi| dissolve(func, phi));
    let join = funnel(func, &[last.skip, last.arrival], "join");

    // What each phi is if the chain is skipped, and if it runs. One may be an operand of the next.
    let (mut sides, mut phis) = (FxHashMap::<Value, [Value; 2]>::default(), Vec::new());
    for guard in guards {
        for phi in func.phis(func.target(guard.skip)) {
            let [skipped, run] = [guard.skip, guard.arrival].map(|edge| func.incoming(phi, edge));
            let on = |side: usize, value| sides.get(&value).map_or(value, |both| both[side]);
            sides.insert(phi, [on(0, skipped), on(1, run)]);
            phis.push(phi);
        }
    }
    func.redirect(first.skip, join);
    for phi in phis {
        let merged =
            if func.def_block(phi) == Some(join) { phi } else { move_phi(func, phi, join) };
        func.set_incoming(merged, first.skip, sides[&phi][0]);
        func.set_incoming(merged, last.arrival, sides[&phi][1]);
    }
    append(func, moves_to(chain, Stage::BeforeGuard), first.skip.from);
    append(func, others.into_iter(), join);
}

/// Replaces a phi by one in another block, whose operands are yet to be set.
fn move_phi(func: &mut Function, phi: Value, block: Block) -> Value {
    let moved = func.add_phi(block, func.ty(phi));
    if let Some(name) = func.value_name(phi).map(str::to_owned) {
        func.set_value_name(moved, &name);
    }
    func.replace_all_uses(phi, moved);
    func.remove_inst(func.def_inst(phi).expect("a phi is an instruction"));
    moved
}

fn merge_loops(func: &mut Function, members: &[&Member]) {
    let (first, last) = (members[0], members[members.len() - 1]);
    let mut carried = Vec::new();
    for member in members {
        let edges = [Edge::new(member.preheader, 0), member.back];
        carried.extend(
            func.phis(member.header).map(|phi| (phi, edges.map(|e| func.incoming(phi, e)))),
        );
    }
    // A promise to end must not spread to an inner loop that made none.
    let promises = |it: &&&Member| func.block_flags(it.header).contains(BlockFlags::MUST_PROGRESS);
    let weakest = members.iter().find(|member| !promises(member)).unwrap_or(&first);
    func.move_loop_annotations(weakest.header, first.header);

    let mut tails: Vec<(Block, Edge)> = Vec::new();
    for member in members.iter().filter(|member| member.stay != member.back) {
        // Other members will run between a head and its tail, and may use the same variables.
        let body = func.target(member.stay);
        if func.preds(body).len() == 1 {
            func.repeat_debug_records(&[member.exit.from], body);
        }
        tails.push((func.split_edge(member.stay), member.back));
    }
    for pair in members.windows(2) {
        func.remove_inst(func.terminator(pair[0].exit.from));
        func.at_end(pair[0].exit.from).jump(pair[1].header);
    }
    let mut back = last.stay;
    for (start, end) in tails {
        func.redirect(std::mem::replace(&mut back, end), start);
    }
    func.redirect(back, first.header);

    let mut moved = FxHashMap::default();
    for &(phi, _) in &carried {
        if func.def_block(phi) != Some(first.header) {
            moved.insert(phi, move_phi(func, phi, first.header));
        }
    }
    let current = |value| moved.get(&value).copied().unwrap_or(value);
    for (phi, [start, next]) in carried {
        func.set_incoming(current(phi), Edge::new(first.preheader, 0), start);
        func.set_incoming(current(phi), back, current(next));
    }
}
