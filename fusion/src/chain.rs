//! Grows chains of loops that can be fused, and finds a place for the code between them.
//!
//! ```c
//! for (i = 0; i < n; i++) sum += a[i];
//! k = x * y;                              // goes above the fused loop, which needs it
//! mean = sum / n;                         // goes below it, since it needs the first
//! for (j = 0; j < n; j++) b[j] = k;
//! ```
//!
//! The fused code runs in [`Stage`]s. Each loop and each instruction, in the original order, takes
//! the earliest stage that is open to it. It thereby overtakes what stands in later stages so far,
//! and must neither use that nor clash with it.

use chrec_ir::{Block, Edge, Inst, Predicate, Value};
use chrec_loops::{Loop, is_worth_work};
use chrec_scev::{Expr, ScalarEvolution};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::peel::Surplus;
use crate::refusal::Refusal;
use crate::shape::{Guard, Link, Member, Shapes};
use crate::work::Work;

/// The parts of the fused code, in order. A chain with no guards has only the middle three.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    BeforeGuard,
    Preheader,
    Loop,
    Exit,
    /// The phis where the guard's ways meet.
    Join,
    AfterJoin,
}

/// Two or more loops to fuse.
pub(crate) struct Chain<'s> {
    pub(crate) members: Vec<&'s Member>,
    /// Whether each member has a guard of its own, and those are fused too.
    pub(crate) is_guarded: bool,
    /// The instructions between the loops, in order, and where they go.
    pub(crate) moves: Vec<(Inst, Stage)>,
}

/// A loop's header, that of the next, and why they stay apart.
pub(crate) type Refused = (Block, Option<Block>, Refusal);

/// Finds chains, none of which lies in a member of another.
pub(crate) fn plan<'s>(
    scev: &ScalarEvolution<'_>,
    shapes: &'s Shapes,
) -> (Vec<Chain<'s>>, Vec<Refused>) {
    let forest = scev.loops();
    let (mut chains, mut refusals, mut is_taken) =
        (Vec::new(), Vec::new(), vec![false; forest.len()]);
    for lp in forest.loops() {
        is_taken[lp.index()] |= forest.parent(lp).is_some_and(|parent| is_taken[parent.index()]);
        if is_taken[lp.index()] {
            continue;
        }
        let Some((first, (link, next))) = shapes.member(lp).zip(shapes.link(lp)) else {
            let refusal = if shapes.member(lp).is_some() { Refusal::Alone } else { Refusal::Shape };
            refusals.push((forest.header(lp), None, refusal));
            continue;
        };
        match Planner::pair(scev, first, link, next) {
            Ok(planner) => {
                let chain = planner.grow(shapes);
                chain.members.iter().for_each(|member| is_taken[member.lp.index()] = true);
                chains.push(chain);
            }
            Err(refusal) => refusals.push((first.header, Some(next.header), refusal)),
        }
    }
    (chains, refusals)
}

/// Whether the loop can be fused with the next, and that has this header.
pub(crate) fn is_pair(scev: &ScalarEvolution<'_>, shapes: &Shapes, lp: Loop, next: Block) -> bool {
    shapes.member(lp).zip(shapes.link(lp)).is_some_and(|(first, (link, second))| {
        second.header == next && Planner::pair(scev, first, link, second).is_ok()
    })
}

struct Planner<'p, 'f, 's> {
    scev: &'p ScalarEvolution<'f>,
    chain: Chain<'s>,
    /// How many of the chain's moves lie before its last member. What follows that stays in place.
    needed_moves: usize,
    stages: FxHashMap<Inst, Stage>,
    work: [Work; 6],
}

impl<'p, 'f, 's> Planner<'p, 'f, 's> {
    fn pair(
        scev: &'p ScalarEvolution<'f>,
        first: &'s Member,
        link: &Link,
        second: &'s Member,
    ) -> Result<Self, Refusal> {
        let is_guarded = link.between_guards.is_some();
        starts_afresh(scev, first, second)?;
        run_alike(scev, first, second, is_guarded)?;
        let mut planner = Self {
            scev,
            chain: Chain { members: Vec::new(), is_guarded, moves: Vec::new() },
            needed_moves: 0,
            stages: FxHashMap::default(),
            work: Default::default(),
        };
        planner.add_member(first)?;
        planner.add_link(first, link, second)?;
        Ok(planner)
    }

    fn grow(mut self, shapes: &'s Shapes) -> Chain<'s> {
        let (first, mut last) = (self.chain.members[0], self.chain.members[1]);
        while let Some((link, next)) = shapes.link(last.lp)
            && link.between_guards.is_some() == self.chain.is_guarded
            && run_alike(self.scev, first, next, self.chain.is_guarded).is_ok()
            && self.add_link(last, link, next).is_ok()
        {
            last = next;
        }
        self.chain.moves.truncate(self.needed_moves);
        self.chain
    }

    fn add_link(&mut self, last: &Member, link: &Link, next: &'s Member) -> Result<(), Refusal> {
        match &link.between_guards {
            Some(path) => self.add_path(path, [Stage::BeforeGuard, Stage::AfterJoin])?,
            None => self.add_path(&last.after, [Stage::Preheader, Stage::Exit])?,
        }
        self.add_member(next)
    }

    /// Adds a loop, and in a guarded chain all that is under its guard.
    fn add_member(&mut self, member: &'s Member) -> Result<(), Refusal> {
        let guard = member.guard.as_ref().filter(|_| self.chain.is_guarded);
        match guard {
            Some(guard) if self.chain.members.is_empty() => {
                self.add_path(&guard.before, [Stage::Preheader; 2])?;
                // This code is in its stage already.
                self.chain.moves.clear();
            }
            Some(guard) => self.add_path(&guard.before, [Stage::Preheader, Stage::Exit])?,
            None => {}
        }
        self.add_loop(member)?;
        let needed_moves = self.chain.moves.len();
        if let Some(guard) = guard {
            self.add_path(&member.after, [Stage::Preheader, Stage::Exit])?;
            self.add_join(guard)?;
        }
        self.needed_moves = needed_moves;
        self.chain.members.push(member);
        Ok(())
    }

    fn add_loop(&mut self, member: &Member) -> Result<(), Refusal> {
        let (scev, func) = (self.scev, self.scev.func());
        let insts = || scev.loops().insts(func, member.lp);
        insts().try_for_each(|inst| {
            self.check_operands(inst, func.operands(inst), Stage::Preheader)
        })?;
        let work = Work::of_loop(scev, member)?;
        self.check_order(&work, Stage::Loop as usize)?;
        self.stages.extend(insts().map(|inst| (inst, Stage::Loop)));
        self.work[Stage::Loop as usize].absorb(scev, work)
    }

    fn add_join(&mut self, guard: &Guard) -> Result<(), Refusal> {
        let func = self.scev.func();
        for phi in func.insts(func.target(guard.skip)).take_while(|&inst| func.is_phi(inst)) {
            let sides =
                [guard.skip, guard.arrival].map(|edge| func.incoming(func.result(phi), edge));
            self.check_operands(phi, &sides, Stage::Join)?;
            self.stages.insert(phi, Stage::Join);
            self.chain.moves.push((phi, Stage::Join));
        }
        Ok(())
    }

    /// Hoists each instruction to the first stage given, or else sinks it to the second.
    fn add_path(&mut self, path: &[Block], [early, late]: [Stage; 2]) -> Result<(), Refusal> {
        let func = self.scev.func();
        for inst in path.iter().flat_map(|&block| func.insts(block)) {
            if func.opcode(inst).is_terminator() || self.stages.contains_key(&inst) {
                continue;
            }
            let work = Work::of_inst(self.scev, inst)?;
            let fits = |stage: Stage| {
                self.check_operands(inst, func.operands(inst), stage)?;
                self.check_order(&work, stage as usize + 1).map(|()| stage)
            };
            let stage = match func.is_phi(inst) {
                true => fits(late)?,
                false => fits(early).or_else(|_| fits(late))?,
            };
            self.stages.insert(inst, stage);
            self.chain.moves.push((inst, stage));
            if stage != Stage::BeforeGuard {
                self.work[stage as usize].absorb(self.scev, work)?;
            }
        }
        Ok(())
    }

    /// Whether the operands are all computed by the end of this stage.
    fn check_operands(&self, user: Inst, operands: &[Value], stage: Stage) -> Result<(), Refusal> {
        let stage_of = |value| self.stages.get(&self.scev.func().def_inst(value)?);
        match operands.iter().find(|&&value| stage_of(value).is_some_and(|&it| it > stage)) {
            Some(&value) => Err(Refusal::Uses(user, value)),
            None => Ok(()),
        }
    }

    /// Whether `work` may overtake the stages from this one on.
    fn check_order(&self, work: &Work, from: usize) -> Result<(), Refusal> {
        self.work[from..].iter().try_for_each(|earlier| earlier.admits(self.scev, work))
    }
}

/// Refuses a loop that takes up where the one before left off. Planning would find that too, but only
/// after counting both, which is dearest for just such loops.
fn starts_afresh(
    scev: &ScalarEvolution<'_>,
    first: &Member,
    second: &Member,
) -> Result<(), Refusal> {
    let func = scev.func();
    let is_result = |source: Inst| {
        let block = func.block_of(source);
        scev.loops().contains(first.lp, block) || (func.is_phi(source) && block == first.after[0])
    };
    for phi in func.insts(second.header).take_while(|&inst| func.is_phi(inst)) {
        let start = func.incoming(func.result(phi), Edge::new(second.preheader, 0));
        if func.def_inst(start).is_some_and(is_result) {
            return Err(Refusal::Uses(phi, start));
        }
    }
    Ok(())
}

/// Whether the loops have equal hints, are entered under equal conditions, and then take equally many
/// back edges.
fn run_alike(
    scev: &ScalarEvolution<'_>,
    first: &Member,
    second: &Member,
    is_guarded: bool,
) -> Result<(), Refusal> {
    let [hints, others] = [first, second].map(|it| scev.func().loop_hints(it.header));
    if !hints.agree_with(others) {
        return Err(Refusal::HintsDiffer);
    }
    if hints.keep_shape {
        return Err(Refusal::HintsForbid);
    }
    if ![first, second].iter().all(|it| is_worth_work(scev.func(), scev.loops(), it.lp)) {
        return Err(Refusal::Cold);
    }
    if is_guarded && !(implies(scev, first, second) && implies(scev, second, first)) {
        return Err(Refusal::GuardsDiffer);
    }
    let count = |it: &Member| {
        let count = scev.count(it.lp).exact.ok();
        count
            .filter(|_| scev.leaves_at_count(it.lp, it.exit.from))
            .ok_or(Refusal::Uncounted(it.header))
    };
    let (a, b) = (count(first)?, count(second)?);
    if !are_equal(scev, a, b, scev.func().terminator(second.preheader)) {
        let surplus = Surplus::of(scev, [(first, a), (second, b)]);
        return Err(surplus.map_or(Refusal::CountsDiffer, Refusal::Surplus));
    }
    Ok(())
}

fn are_equal(scev: &ScalarEvolution<'_>, a: Expr, b: Expr, point: Inst) -> bool {
    let ty = a.ty().max(b.ty());
    let prove = || {
        let wide = |count| scev.zext_or_trunc(count, ty).and_then(|it| scev.simplify_at(it, point));
        scev.is_known(Predicate::Eq, wide(a)?, wide(b)?, point)
    };
    a == b || prove() == Ok(true)
}

/// Whether the guard of `other` lets control in whenever that of `member` does.
fn implies(scev: &ScalarEvolution<'_>, member: &Member, other: &Member) -> bool {
    let func = scev.func();
    let entry_condition = |it: &Member| {
        let skip = it.guard.as_ref()?.skip;
        Some((func.operands(func.terminator(skip.from))[0], skip.index == 1))
    };
    // Further on, more may be known because a call has ended the other runs.
    let past_guard = member.guard.as_ref().and_then(|guard| func.first_non_phi(guard.before[0]));
    entry_condition(member).zip(entry_condition(other)).is_some_and(|(known, wanted)| {
        (known.1 == wanted.1 && scev.local_value(known.0) == scev.local_value(wanted.0))
            || past_guard.is_some_and(|point| scev.decide(wanted.0, point) == Ok(Some(wanted.1)))
    })
}
