//! Plans each nest that could be versioned, and chooses the outermost that give up nothing.
//!
//! ```text
//! for (i = 0; i < n; i++) for (j = 0; j < m; j++) check(i * m + j < len);
//! ```
//!
//! One test before the outer loop covers this check as well as `n` tests before the inner one would. Were
//! the inner limit loaded in each row, only the inner loop's test could, and that loop would be chosen.

use chrec_expander::Expander;
use chrec_ir::{Block, Edge, Function, Heat, Inst, Opcode, Predicate, Type, Value};
use chrec_loops::{Loop, LoopCost, LoopForest, Remarks, can_copy, is_worth_work, show_inst};
use chrec_scev::{Expr, ScalarEvolution, Signedness, Strided};
use cranelift_entity::EntityRef;

use crate::PASS;
use crate::families::{self, Family};
use crate::limits;
use crate::profit::{self, Verdict};
use crate::proof::{Gap, Proof};
use crate::sites::{self, Extension, Site, Sites};

/// The test of a nest, and what it allows.
pub(crate) struct Plan {
    pub(crate) root: Loop,
    /// Where the test goes.
    pub(crate) point: Inst,
    pub(crate) conditions: Vec<Expr>,
    /// What is asked first, since a short run would not repay the conditions.
    pub(crate) gate: Option<Expr>,
    pub(crate) frozen: Vec<(Value, Value)>,
    /// The edges that the checks then always take.
    pub(crate) checks: Vec<Edge>,
    /// What the extensions then are.
    pub(crate) extensions: Vec<(Extension, Strided)>,
    pub(crate) families: Vec<Family>,
}

/// How many sites go: those in innermost loops, which decide; all; and those whose test fails only if
/// it must.
type Score = [usize; 3];

#[derive(Clone, Copy)]
enum Refusal {
    Cold,
    NoSite,
    Site(Inst, Gap),
    Uncopyable,
    TooLarge(usize),
    TooDear { set_up: i64, trips: u64 },
    TooDeep,
    OverBudget,
    Fallback,
    Vectorized,
}

/// What is known of a loop together with those in it.
struct Nest {
    size: usize,
    height: u32,
    has_sites: bool,
    can_copy: bool,
    is_hot: bool,
    /// A vectoriser has been at it, and has left the checks only to the last few iterations.
    is_vectorized: bool,
    /// The best that this loop's plan, or those of inner loops together, can do.
    score: Score,
    /// `None` if inner loops do better alone.
    plan: Option<Result<Plan, Refusal>>,
}

impl Nest {
    /// What a copy takes of the budget.
    fn growth(&self) -> usize {
        if self.is_hot { 0 } else { self.size }
    }
}

/// The plans to carry out. Their nests are disjoint.
pub(crate) fn choose(
    expander: &mut Expander<'_>,
    mut growth: usize,
    remarks: &mut Remarks,
) -> Vec<Plan> {
    let sites = sites::find(expander.func(), expander.loops());
    let mut nests = measure(expander.func(), expander.loops(), &sites);
    for lp in expander.loops().loops().rev() {
        let inner = expander.loops().children(Some(lp)).map(|child| nests[child.index()].score);
        let inner = inner.fold([0; 3], plus);
        let nest = &mut nests[lp.index()];
        let planned = if nest.growth() > growth {
            Err(Refusal::OverBudget)
        } else {
            plan(expander, lp, nest, &sites)
        };
        (nest.plan, nest.score) = match planned {
            Ok((plan, score)) if score >= inner => (Some(Ok(plan)), score),
            Ok(_) => (None, inner),
            Err(refusal) => (Some(Err(refusal)), inner),
        };
    }

    let (func, forest) = (expander.func(), expander.loops());
    let (mut plans, mut settled) = (Vec::new(), None);
    for lp in forest.loops() {
        if settled.is_some_and(|outer| forest.encloses(outer, lp)) {
            continue;
        }
        let is_fallback = nests[lp.index()].score != [0; 3]
            && twin(func, forest, lp).is_some_and(|twin| nests[twin.index()].score == [0; 3]);
        let nest = &mut nests[lp.index()];
        let plan = match nest.plan.take() {
            _ if is_fallback => Some(Err(Refusal::Fallback)),
            Some(Ok(plan)) if plan.conditions.is_empty() => Some(Ok(plan)),
            Some(Ok(plan)) => Some(match growth.checked_sub(nest.growth()) {
                Some(left) => {
                    growth = left;
                    Ok(plan)
                }
                None => Err(Refusal::OverBudget),
            }),
            other => other,
        };
        if is_fallback || matches!(plan, Some(Ok(_))) {
            settled = Some(lp);
        }
        match plan {
            Some(Ok(plan)) => plans.push(plan),
            Some(Err(refusal)) => remarks.note(PASS, func, forest.header(lp), || {
                format!("not versioned: {}", refusal.explain(func, forest))
            }),
            None => remarks.note(PASS, func, forest.header(lp), || {
                "not versioned: tests before its inner loops cover more".into()
            }),
        }
    }
    plans
}

fn plus(a: Score, b: Score) -> Score {
    std::array::from_fn(|position| a[position] + b[position])
}

fn measure(func: &Function, forest: &LoopForest, sites: &[Sites]) -> Vec<Nest> {
    let own = |lp: Loop| Nest {
        size: forest.own_blocks(lp).iter().map(|&block| func.insts(block).count()).sum(),
        height: 1,
        has_sites: !sites[lp.index()].is_empty(),
        can_copy: !func.loop_hints(forest.header(lp)).keep_shape
            && forest.own_blocks(lp).iter().all(|&block| can_copy(func, block)),
        is_hot: func.loop_hints(forest.header(lp)).heat == Heat::Hot,
        is_vectorized: func.loop_hints(forest.header(lp)).is_vectorized,
        score: [0; 3],
        plan: None,
    };
    let mut nests: Vec<Nest> = forest.loops().map(own).collect();
    for lp in forest.loops().rev() {
        let Nest { size, height, has_sites, can_copy, is_vectorized, .. } = nests[lp.index()];
        if let Some(parent) = forest.parent(lp).map(|parent| &mut nests[parent.index()]) {
            parent.size += size;
            parent.height = parent.height.max(height + 1);
            parent.has_sites |= has_sites;
            parent.can_copy &= can_copy;
            parent.is_vectorized |= is_vectorized;
        }
    }
    nests
}

fn plan(
    expander: &mut Expander<'_>,
    root: Loop,
    nest: &Nest,
    sites: &[Sites],
) -> Result<(Plan, Score), Refusal> {
    let (func, forest) = (expander.func(), expander.loops());
    let point = forest.preheader(root).map(|preheader| func.terminator(preheader));
    let point = match point.filter(|&point| func.can_insert_before(point) && nest.can_copy) {
        _ if !is_worth_work(func, forest, root) => return Err(Refusal::Cold),
        _ if !nest.has_sites => return Err(Refusal::NoSite),
        _ if nest.is_vectorized => return Err(Refusal::Vectorized),
        _ if nest.height > limits::HEIGHT => return Err(Refusal::TooDeep),
        _ if nest.size > limits::SIZE => return Err(Refusal::TooLarge(nest.size)),
        point => point.ok_or(Refusal::Uncopyable)?,
    };
    // Inner loops come first, in case the test grows too long for all.
    let loops: Vec<Loop> = forest.nest(root).rev().collect();
    let weights: Vec<(Loop, Site, i64)> = (loops.iter().copied())
        .flat_map(|lp| {
            let cost = LoopCost::new(func, forest, lp);
            let weigh = move |&site: &Site| (lp, site, cost.weight(func.block_of(site.inst(func))));
            sites[lp.index()].single.iter().map(weigh)
        })
        .collect();
    let (mut families, mut savings) = (Vec::new(), Vec::new());
    let (mut checks, mut extensions, mut needless) = (Vec::new(), Vec::new(), Vec::new());
    let (mut score, mut refusal) = ([0; 3], Refusal::NoSite);
    let mut proof = Proof::new(expander, root, point);
    let mut record = |proof: &Proof<'_, '_>, lp, inst, outcome: Result<i64, Gap>| match outcome {
        Ok(saving) => {
            let is_innermost = proof.scev().loops().is_innermost(lp);
            score = plus(score, [is_innermost, true, !proof.is_loose].map(usize::from));
            savings.push((lp, saving));
        }
        Err(gap) if matches!(refusal, Refusal::NoSite) => refusal = Refusal::Site(inst, gap),
        Err(_) => {}
    };
    for (lp, site, weight) in weights {
        let outcome = match site {
            Site::Check(edge) => {
                proof.check(lp, edge).map(|()| checks.push(edge)).map(|()| limits::CHECK)
            }
            Site::Extension(extension) if is_affine(proof.scev(), lp, extension) => {
                needless.push((lp, extension));
                continue;
            }
            Site::Extension(extension) => (proof.attempt(|it| it.extension(lp, extension)))
                .map(|form| extensions.push((extension, form)))
                .map(|()| limits::EXTENSION),
        };
        record(&proof, lp, site.inst(proof.scev().func()), outcome.map(|saving| saving * weight));
    }
    for lp in loops {
        for family in families::group(proof.scev(), lp, &sites[lp.index()].members) {
            let outcome = proof.attempt(|it| it.family(lp, &family));
            record(
                &proof,
                lp,
                family.first().access,
                outcome.map(|()| family.saving() * LoopCost::ONCE),
            );
            families.extend(outcome.is_ok().then_some(family));
        }
    }
    if score[1] == 0 {
        return Err(refusal);
    }
    if !proof.conditions.is_empty() && nest.size > limits::SIZE_PER_GAIN * score[1] {
        return Err(Refusal::TooLarge(nest.size));
    }
    // What the analysis knows of these may rest on the checks that go.
    for (lp, extension) in needless.into_iter().filter(|_| !checks.is_empty()) {
        let form = proof.attempt(|it| it.extension(lp, extension));
        extensions.extend(form.map(|form| (extension, form)));
    }
    let gate = match profit::weigh(&mut proof, &savings) {
        Verdict::Pays => None,
        Verdict::PaysIf(gate) => Some(gate),
        Verdict::TooDear { set_up, trips } => return Err(Refusal::TooDear { set_up, trips }),
    };
    let Proof { conditions, frozen, .. } = proof;
    Ok((Plan { root, point, conditions, gate, frozen, checks, extensions, families }, score))
}

impl Proof<'_, '_> {
    /// Adds conditions under which a check always takes this edge.
    fn check(&mut self, lp: Loop, edge: Edge) -> Result<(), Gap> {
        let (scev, func) = (self.scev(), self.scev().func());
        if skips_an_end(scev, self.root(), edge.from) {
            return Err(Gap::Fails);
        }
        let condition = func.operands(func.terminator(edge.from))[0];
        let (evolved, local) = (scev.value_in(condition, lp)?, scev.local_value(condition)?);
        let mut always = |expr| self.attempt(|it| it.always(expr, edge.index == 0, edge.from));
        // A guard on the next value bounds a phi by induction, which its recurrence would hide.
        always(evolved).or_else(|gap| match gap {
            Gap::NotAffine | Gap::Uncounted(_) if local != evolved => always(local).or(Err(gap)),
            _ => Err(gap),
        })
    }

    /// Adds conditions under which a family's highest index does not wrap, and passes its guard.
    fn family(&mut self, lp: Loop, family: &Family) -> Result<(), Gap> {
        let (scev, (first, distance)) = (self.scev(), family.members[0]);
        let block = scev.func().block_of(first.access);
        let lowest = scev.add_constant(scev.value_in(first.index, lp)?, (-distance).into())?;
        let form = self.affine(lowest, block)?;
        let [_, most] = self.bounds(&form, Signedness::Unsigned, block)?;
        let last = self.scev().int(most.ty(), (-1 - family.span).into())?;
        self.require_that(Predicate::Ule, most, last)?;
        let Some(guard) = first.guard else { return Ok(()) };
        let limit = self.scev().leaf(guard.limit)?;
        if !self.is_available(limit) {
            return Err(Gap::Varies(guard.limit));
        }
        let (limit, scev) = (self.fixed(limit)?, self.scev());
        let highest =
            scev.add_constant(scev.zext_or_trunc(most, limit.ty())?, family.span.into())?;
        self.require_that(guard.fails.negated(), highest, limit)
    }

    /// Adds conditions under which an extension is affine.
    fn extension(&mut self, lp: Loop, extension: Extension) -> Result<Strided, Gap> {
        let (scev, block) = (self.scev(), self.scev().func().block_of(extension.inst));
        if extension.sign == Signedness::Unsigned && skips_an_end(scev, self.root(), block) {
            return Err(Gap::Fails);
        }
        self.affine(extended(scev, lp, extension)?, block)
    }
}

fn extended(scev: &ScalarEvolution<'_>, lp: Loop, extension: Extension) -> Result<Expr, Gap> {
    let (func, Extension { inst, operand, sign, ty }) = (scev.func(), extension);
    if let Some(index) = unpromising_index(scev, lp, func.operands(inst)[operand]) {
        return Ok(match sign {
            Signedness::Signed => scev.sext_or_trunc(index, ty)?,
            Signedness::Unsigned => scev.zext_or_trunc(index, ty)?,
        });
    }
    Ok(match func.opcode(inst) {
        Opcode::PtrAdd => scev.extended_in(func.operands(inst)[operand], sign, ty, lp)?,
        _ => scev.value_in(func.result(inst), lp)?,
    })
}

/// An index like `i * n + j`, without flags. A proof that it does not wrap is dear and seldom found,
/// while the test of its bounds comes to nothing if they are known.
fn unpromising_index(scev: &ScalarEvolution<'_>, lp: Loop, index: Value) -> Option<Expr> {
    let func = scev.func();
    let is_flagged = func.def_inst(index).is_some_and(|inst| !func.flags(inst).is_empty());
    if is_flagged {
        return None;
    }
    let expr = scev.value_in(index, lp).ok()?;
    let (start, step) = scev.as_affine(expr, lp)?;
    (scev.as_constant(step).is_none() || scev.leaves(start).ok()?.len() > 1).then_some(expr)
}

/// Whether the other passes can widen the extension with no test.
fn is_affine(scev: &ScalarEvolution<'_>, lp: Loop, extension: Extension) -> bool {
    extended(scev, lp, extension).is_ok_and(|expr| scev.as_recurrence(expr, lp).is_some())
}

/// Whether the block is under a condition like `i > 0` or `i + 1 < n`. That is most likely there
/// because an index is out of range in the first or last iterations, so a test would fail.
fn skips_an_end(scev: &ScalarEvolution<'_>, root: Loop, block: Block) -> bool {
    let (func, forest) = (scev.func(), scev.loops());
    let guard = |block: Block| {
        let &[Edge { from, .. }] = func.preds(block) else { return None };
        let (lp, end) = (forest.loop_of(from)?, func.terminator(from));
        let is_fork = func.opcode(end) == Opcode::Branch
            && func.succs(from).iter().all(|&to| forest.contains(lp, to));
        Some((lp, func.operation(func.operands(is_fork.then_some(end)?)[0])?))
    };
    let inside = forest.dominators().ancestors(block).take_while(|&b| b != forest.header(root));
    inside.filter_map(guard).any(|(lp, (opcode, sides))| {
        let counts = |&side| scev.value_in(side, lp).is_ok_and(|e| scev.as_affine(e, lp).is_some());
        let has_constant = sides.iter().any(|&side| func.as_const(side).is_some());
        matches!(opcode, Opcode::Compare(predicate) if !predicate.is_equality() || has_constant)
            && sides.iter().any(counts)
    })
}

/// A loop that does the same work as this one, and runs in its stead if a test succeeds. It is
/// told by its shape, since no mark would survive the way through a host.
fn twin(func: &Function, forest: &LoopForest, lp: Loop) -> Option<Loop> {
    let is_jump = |block: Block| func.opcode(func.terminator(block)) == Opcode::Jump;
    let earlier = |edge: &Edge| match *func.preds(edge.from) {
        [earlier] if is_jump(edge.from) => Some(earlier),
        _ => None,
    };
    let last = std::iter::successors(forest.entry_edges(lp).first().copied(), earlier)
        .take(limits::JUMPS)
        .last()?;
    // A gate and its test both lead to the fallback.
    let merged = func.preds(last.from).iter().take(2).filter(|_| is_jump(last.from));
    let later = |&block: &Block| is_jump(block).then(|| func.succs(block)[0]);
    let entries = forest.entry_edges(lp).iter().take(2);
    [&last].into_iter().chain(merged).chain(entries).filter(|fork| fork.index == 1).find_map(
        |fork| {
            let way = std::iter::successors(Some(func.succs(fork.from)[0]), later);
            let twin = way.take(limits::JUMPS).find_map(|block| forest.headed_by(block))?;
            (!forest.contains(twin, fork.from)
                && twin != lp
                && work(func, forest, twin).eq(work(func, forest, lp)))
            .then_some(twin)
        },
    )
}

/// What a loop does to memory, by the kind of each access and the type of its last operand.
fn work<'a>(
    func: &'a Function,
    forest: &'a LoopForest,
    lp: Loop,
) -> impl Iterator<Item = (Opcode, Option<Type>)> + 'a {
    let touches_memory =
        |&inst: &Inst| !(func.effects(inst).reads | func.effects(inst).writes).is_empty();
    let describe = |inst| (func.opcode(inst), func.operands(inst).last().map(|&v| func.ty(v)));
    forest.insts(func, lp).take(4 * limits::SIZE).filter(touches_memory).map(describe)
}

impl Refusal {
    fn explain(self, func: &Function, forest: &LoopForest) -> String {
        let (inst, gap) = match self {
            Self::Site(inst, gap) => (inst, gap),
            Self::Cold => return "it is cold, or is to be left alone".into(),
            Self::NoSite => return "it has no range check, and no index that may wrap".into(),
            Self::Uncopyable => return "it holds something that cannot be copied".into(),
            Self::TooLarge(size) => return format!("the gain is small for {size} instructions"),
            Self::TooDear { set_up, trips } => {
                return format!(
                    "a test of about {set_up} instructions would not pay in {trips} trips"
                );
            }
            Self::OverBudget => return "a copy would exceed the budget for growth".into(),
            Self::TooDeep => return format!("it is more than {} loops deep", limits::HEIGHT),
            Self::Vectorized => return "it has been vectorised".into(),
            Self::Fallback => return "it is the fallback of a fast copy".into(),
        };
        let problem = match gap {
            Gap::NotAffine => "is not affine in the counters, and has no other bound".into(),
            Gap::Varies(value) => format!("depends on {}, which is no counter", func.show(value)),
            Gap::Uncounted(lp) => {
                let header = func.show_block(forest.header(lp));
                format!("needs a count of {header}, which is not known before the loop")
            }
            Gap::Fails => "is likely to leave its range".into(),
            Gap::TooLarge => "needs too large a test".into(),
        };
        format!("the index of {} {problem}", show_inst(func, inst))
    }
}
