//! Collects all that the analysis says of a function, and checks it while the function runs.

use chrec_ir::interpreter::{Cause, Frame, Observer};
use chrec_ir::{BinaryOp, BlockFlags, Edge, Function, Inst, Opcode, OverflowOp, Type, Value};
use chrec_loops::{Loop, LoopForest};
use chrec_scev::{Count, Expr, Range, ScalarEvolution, Signedness, Variable};
use chrec_testing::{Input, Sandbox};

use crate::formulas::Printed;
use crate::oracle::{Iterations, Tree, Undefined, read, signed, wrap};

/// What is said of a value wherever it is defined.
enum ValueClaim {
    Equals(Tree),
    /// Its extension to 32 bits equals this.
    Extends(Signedness, Tree),
    Within(Range),
    NeverWraps(OverflowOp, Value, Value),
}

struct CountClaim {
    exact: Option<Tree>,
    max: Option<Tree>,
    constant_max: Option<u128>,
    /// The count and its assumption.
    predicated: Option<(Tree, Tree)>,
    /// All of these as people are shown them.
    formulas: Vec<Printed>,
}

struct LoopClaim {
    count: CountClaim,
    trip_multiple: u64,
    steps: Vec<(Value, StepClaim)>,
    exits: Vec<(Edge, CountClaim, ExitValues)>,
}

/// What the kind of a header phi says of its next value.
enum StepClaim {
    /// It is `ratio * x + offset`.
    Linear(Box<[Tree; 2]>),
    Monotone {
        sign: Signedness,
        rises: bool,
        is_strict: bool,
    },
}

type ExitValues = Vec<(Value, Tree)>;

pub(crate) struct Claims<'f> {
    func: &'f Function,
    loops: LoopForest,
    /// By the value's number.
    values: Vec<Vec<ValueClaim>>,
    counts: Vec<LoopClaim>,
    /// A load or a store, and the start and span of its footprint in a loop around it.
    footprints: Vec<(Inst, Tree, Tree)>,
}

/// How much a passed check showed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Coverage {
    /// The runs that could be judged.
    pub(crate) judged: usize,
    /// How often they left a loop that had a count, exact or under an assumption that held.
    pub(crate) counted: usize,
}

fn results(func: &Function) -> impl Iterator<Item = Value> + '_ {
    func.blocks().flat_map(|block| func.insts(block)).flat_map(|inst| func.results(inst))
}

impl<'f> Claims<'f> {
    pub(crate) fn new(func: &'f Function) -> Self {
        Self::about(func, results(func))
    }

    /// The counts and bounds alone, which are much quicker to check.
    pub(crate) fn of_counts(func: &'f Function) -> Self {
        Self::about(func, std::iter::empty())
    }

    fn about(func: &'f Function, values: impl Iterator<Item = Value>) -> Self {
        let scev = ScalarEvolution::new(func);
        let is_reachable =
            |value| scev.loops().dominators().is_reachable(func.def_block(value).unwrap());
        let wanted: Vec<_> = values.filter(|&value| is_reachable(value)).collect();
        let mut values: Vec<_> = (0..func.value_capacity()).map(|_| Vec::new()).collect();
        for &value in &wanted {
            values[value.as_u32() as usize] = value_claims(&scev, value);
        }
        let counts = scev.loops().loops().map(|lp| loop_claim(&scev, lp, &wanted)).collect();
        let footprints = footprint_claims(&scev);
        Self { func, values, counts, footprints, loops: scev.into_loops() }
    }

    /// Whether anything is said of any count.
    pub(crate) fn has_counts(&self) -> bool {
        let is_known = |count: &CountClaim| count.max.is_some() || count.predicated.is_some();
        let any =
            |lp: &LoopClaim| is_known(&lp.count) || lp.exits.iter().any(|exit| is_known(&exit.1));
        self.counts.iter().any(any)
    }

    /// Runs the function on each input.
    pub(crate) fn check(
        &self,
        inputs: impl IntoIterator<Item = Input>,
        step_limit: u64,
    ) -> Result<Coverage, String> {
        let (func, mut coverage) = (self.func, Coverage::default());
        let must_end = func.dialect().must_progress
            || func.dialect().will_return
            || func
                .blocks()
                .any(|block| func.block_flags(block).contains(BlockFlags::MUST_PROGRESS));
        let mut sandbox = Sandbox::new(func);
        sandbox.set_step_limit(step_limit);
        for input in inputs {
            let mut judge = Judge {
                claims: self,
                iterations: Iterations::new(&self.loops),
                counted: 0,
                verdict: Ok(()),
            };
            let run = sandbox.run_observed(&input, &mut judge);
            // A narrow counter comes to any undefined behaviour that awaits it well within the limit.
            let is_narrow = || {
                func.phis(self.loops.header(self.loops.loops().next().unwrap()))
                    .all(|phi| func.ty(phi).bits() <= Some(4))
            };
            if run.is_defined()
                || (run.outcome == Err(Cause::StepLimit)
                    && !must_end
                    && self.loops.len() == 1
                    && is_narrow())
            {
                judge.verdict.map_err(|why| format!("{why}\non {input:?}\n{func}"))?;
                coverage.judged += 1;
                coverage.counted += judge.counted;
            }
        }
        Ok(coverage)
    }
}

fn value_claims(scev: &ScalarEvolution<'_>, value: Value) -> Vec<ValueClaim> {
    let (func, inst) = (scev.func(), scev.func().def_inst(value).unwrap());
    let (Ok(plain), Some(after)) = (scev.value(value), func.next_inst(inst)) else {
        return Vec::new();
    };
    let point =
        if func.is_phi(after) { func.first_non_phi(func.block_of(inst)).unwrap() } else { after };
    let lp = scev.loops().loop_of(func.block_of(inst));
    let mut forms =
        vec![plain, scev.closed_form(value).unwrap(), scev.simplify_at(plain, point).unwrap()];
    forms.extend(lp.map(|lp| scev.value_in(value, lp).unwrap()));
    forms.dedup();
    let mut claims: Vec<_> =
        forms.iter().map(|&form| ValueClaim::Equals(Tree::new(scev, form))).collect();
    claims.extend(
        [
            scev.range(forms[forms.len() - 1]).unwrap(),
            scev.range_at(plain, point).unwrap(),
            scev.interval_at(forms[1.min(forms.len() - 1)], point).unwrap(),
            scev.value_range(value, point).unwrap(),
        ]
        .map(ValueClaim::Within),
    );
    if let Ok(Some(truth)) = scev.decide(value, point) {
        claims
            .push(ValueClaim::Equals(Tree::new(scev, scev.int(Type::BOOL, truth.into()).unwrap())));
    }
    for sign in [Signedness::Signed, Signedness::Unsigned]
        .into_iter()
        .filter(|_| func.ty(value).bits() < Some(32))
    {
        claims.extend(lp.map(|lp| {
            ValueClaim::Extends(
                sign,
                Tree::new(scev, scev.extended_in(value, sign, Type::I32, lp).unwrap()),
            )
        }));
    }
    if let (Opcode::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)), &[a, b]) =
        (func.opcode(inst), func.operands(inst))
    {
        let proved = OverflowOp::ALL.iter().filter(|check| {
            check.wrapping() == op && scev.never_wraps(**check, a, b, inst) == Ok(true)
        });
        claims.extend(proved.map(|&check| ValueClaim::NeverWraps(check, a, b)));
    }
    claims
}

fn footprint_claims(scev: &ScalarEvolution<'_>) -> Vec<(Inst, Tree, Tree)> {
    let claim = |inst, lp| {
        let footprint = scev.footprint(inst, lp).ok()?;
        Some((inst, Tree::new(scev, footprint.start), Tree::new(scev, footprint.span)))
    };
    let of_loop = |lp| scev.loops().insts(scev.func(), lp).filter_map(move |inst| claim(inst, lp));
    scev.loops().loops().flat_map(of_loop).collect()
}

fn loop_claim(scev: &ScalarEvolution<'_>, lp: Loop, values: &[Value]) -> LoopClaim {
    let (func, loops) = (scev.func(), scev.loops());
    let tree = |expr: Expr| Tree::new(scev, expr);
    let count_claim = |count: Count| CountClaim {
        exact: count.exact.ok().map(tree),
        max: count.symbolic_max.map(tree),
        constant_max: count.constant_max,
        formulas: (count.predicated.iter().flat_map(|it| [it.count, it.assumption]))
            .chain(count.symbolic_max)
            .filter_map(|expr| Printed::new(scev, expr, lp))
            .collect(),
        predicated: count
            .predicated
            .map(|predicated| (tree(predicated.count), tree(predicated.assumption))),
    };
    let exit = |&edge: &Edge| {
        let is_live = |value: &Value| {
            loops.defines(func, lp, *value)
                && loops.dominators().is_available(func, *value, func.terminator(edge.from))
        };
        let values = values
            .iter()
            .copied()
            .filter(is_live)
            .filter_map(|value| Some((value, tree(scev.exit_value(value, edge).ok()?))));
        (edge, count_claim(scev.exit_count(lp, edge.from).unwrap()), values.collect())
    };
    let step = |phi| {
        let int = |value| tree(scev.int(func.ty(phi), value).unwrap());
        let claim = match scev.classify(phi).ok()? {
            Variable::Invariant => StepClaim::Linear(Box::new([int(1), int(0)])),
            Variable::Affine { step } => StepClaim::Linear(Box::new([int(1), tree(step)])),
            Variable::Geometric { ratio, offset } => {
                StepClaim::Linear(Box::new([tree(ratio), tree(offset)]))
            }
            Variable::Monotone { sign, rises, is_strict } => {
                StepClaim::Monotone { sign, rises, is_strict }
            }
            _ => return None,
        };
        Some((phi, claim))
    };
    // Counts use few of the operators, so formulas are also made of what is computed before the loop.
    let is_earlier = |value: &&Value| {
        let block = func.def_block(**value).unwrap();
        func.ty(**value).is_int() && loops.dominators().strictly_dominates(block, loops.header(lp))
    };
    let earlier = values.iter().rev().filter(is_earlier).take(8);
    let mut count = count_claim(scev.count(lp));
    count.formulas.extend(earlier.filter_map(|&it| Printed::new(scev, scev.value(it).ok()?, lp)));
    LoopClaim {
        steps: func
            .phis(loops.header(lp))
            .filter(|phi| values.contains(phi))
            .filter_map(step)
            .collect(),
        count,
        trip_multiple: scev.trip_multiple(lp).unwrap(),
        exits: loops.exit_edges(lp).iter().map(exit).collect(),
    }
}

struct Judge<'c, 'f> {
    claims: &'c Claims<'f>,
    iterations: Iterations,
    counted: usize,
    verdict: Result<(), String>,
}

impl Judge<'_, '_> {
    /// Checks an expression's value, which must not be poison.
    fn expect(
        &self,
        frame: &Frame<'_>,
        tree: &Tree,
        what: impl Fn() -> String,
        accepts: impl Fn(u128) -> bool,
    ) -> Result<(), String> {
        match tree.evaluate(frame, &self.iterations) {
            Ok(value) if accepts(value) => Ok(()),
            Err(Undefined::Unknown) => Ok(()),
            outcome => Err(format!("{}, but {} is {outcome:?}", what(), tree.text)),
        }
    }

    fn check_value(&self, frame: &Frame<'_>, value: Value) -> Result<(), String> {
        let (func, claims) = (self.claims.func, &self.claims.values[value.as_u32() as usize]);
        if claims.is_empty() {
            return Ok(());
        }
        let (Ok(actual), Some(bits)) = (read(frame, value), func.ty(value).bits()) else {
            return Ok(());
        };
        let what = || format!("{} is {actual}", func.show(value));
        claims.iter().try_for_each(|claim| match claim {
            ValueClaim::Equals(tree) => self.expect(frame, tree, what, |claimed| claimed == actual),
            ValueClaim::Extends(Signedness::Unsigned, tree) => {
                self.expect(frame, tree, || what() + " (unsigned)", |claimed| claimed == actual)
            }
            ValueClaim::Extends(Signedness::Signed, tree) => self.expect(
                frame,
                tree,
                || what() + " (signed)",
                |claimed| claimed == wrap(signed(actual, bits) as u128, 32),
            ),
            ValueClaim::Within(range)
                if range.unsigned.contains(&actual)
                    && range.signed.contains(&signed(actual, bits)) =>
            {
                Ok(())
            }
            ValueClaim::Within(range) => Err(format!("{}, outside {range:?}", what())),
            &ValueClaim::NeverWraps(op, a, b) => {
                let operands =
                    [a, b].map(|operand| frame.get(operand).and_then(|datum| datum.as_int()));
                let wraps = operands[0].zip(operands[1]).is_some_and(|(a, b)| op.evaluate(a, b).1);
                if wraps { Err(format!("{op} wraps in {}", func.show(value))) } else { Ok(()) }
            }
        })
    }

    fn check_footprints(&self, frame: &Frame<'_>, access: Inst) -> Result<(), String> {
        let func = self.claims.func;
        for (_, start, span) in self.claims.footprints.iter().filter(|claim| claim.0 == access) {
            let (address, size) = (func.operands(access)[0], func.access(access).size.unwrap());
            let Ok(actual) = read(frame, address) else { continue };
            let what = || format!("`{}` is at {actual}", func.show_inst(access));
            self.expect(frame, start, what, |_| true)?;
            let Ok(start) = start.evaluate(frame, &self.iterations) else { continue };
            let bits = func.ty(address).bits().unwrap();
            let offset = |byte: u64| wrap((actual + u128::from(byte)).wrapping_sub(start), bits);
            self.expect(frame, span, what, |span| (0..size).all(|byte| offset(byte) <= span))?;
        }
        Ok(())
    }

    fn exact_count<'t>(&self, frame: &Frame<'_>, claim: &'t CountClaim) -> Option<&'t Tree> {
        let is_assumed =
            |(_, assumption): &&(Tree, Tree)| assumption.evaluate(frame, &self.iterations) == Ok(1);
        claim.exact.as_ref().or_else(|| Some(&claim.predicated.as_ref().filter(is_assumed)?.0))
    }

    fn check_count(
        &self,
        frame: &Frame<'_>,
        lp: Loop,
        claim: &CountClaim,
        taken: u128,
        is_final: bool,
    ) -> Result<(), String> {
        let what = || {
            format!(
                "{} took {taken} back edges",
                self.claims.func.show_block(self.claims.loops.header(lp))
            )
        };
        // They do not change while the loop runs.
        if is_final || taken == 1 {
            claim.formulas.iter().try_for_each(|it| it.check(frame, &self.iterations))?;
        }
        self.exact_count(frame, claim).into_iter().try_for_each(|exact| {
            self.expect(frame, exact, what, |claimed| {
                claimed == taken || (claimed > taken && !is_final)
            })
        })?;
        claim
            .max
            .iter()
            .filter(|_| taken > 0)
            .try_for_each(|max| self.expect(frame, max, what, |claimed| claimed >= taken))?;
        if claim.constant_max.is_some_and(|max| max < taken) {
            Err(format!("{}, above {:?}", what(), claim.constant_max))
        } else {
            Ok(())
        }
    }

    fn check_step(
        &self,
        frame: &Frame<'_>,
        phi: Value,
        claim: &StepClaim,
        back: Edge,
    ) -> Result<(), String> {
        let func = self.claims.func;
        let (Ok(now), Ok(next)) = (read(frame, phi), read(frame, func.incoming(phi, back))) else {
            return Ok(());
        };
        let bits = func.ty(phi).bits().unwrap();
        let holds = match claim {
            StepClaim::Linear(parts) => {
                match parts.each_ref().map(|tree| tree.evaluate(frame, &self.iterations)) {
                    [Ok(ratio), Ok(offset)] => {
                        next == wrap(ratio.wrapping_mul(now).wrapping_add(offset), bits)
                    }
                    _ => true,
                }
            }
            &StepClaim::Monotone { sign, rises, is_strict } => {
                let order = match sign {
                    Signedness::Signed => signed(next, bits).cmp(&signed(now, bits)),
                    Signedness::Unsigned => next.cmp(&now),
                };
                if order.is_eq() { !is_strict } else { order.is_gt() == rises }
            }
        };
        if holds {
            Ok(())
        } else {
            Err(format!("{} goes from {now} to {next}, against its kind", func.show(phi)))
        }
    }

    fn check_edge(&mut self, frame: &Frame<'_>, edge: Edge) -> Result<(), String> {
        let Claims { func, loops, counts, .. } = self.claims;
        for lp in loops.loop_of(edge.from).into_iter().flat_map(|lp| loops.ancestors(lp)) {
            let (claim, taken) = (&counts[lp.as_u32() as usize], self.iterations.of(lp));
            if func.target(edge) == loops.header(lp) {
                self.check_count(frame, lp, &claim.count, taken + 1, false)?;
                claim
                    .steps
                    .iter()
                    .try_for_each(|(phi, step)| self.check_step(frame, *phi, step, edge))?;
            }
            let Some((_, own_count, values)) = claim.exits.iter().find(|exit| exit.0 == edge)
            else {
                continue;
            };
            [&claim.count, own_count]
                .into_iter()
                .try_for_each(|count| self.check_count(frame, lp, count, taken, true))?;
            self.counted += usize::from(self.exact_count(frame, &claim.count).is_some());
            if (taken + 1) % u128::from(claim.trip_multiple) != 0 {
                return Err(format!(
                    "{} trips are no multiple of {}",
                    taken + 1,
                    claim.trip_multiple
                ));
            }
            for (value, tree) in values {
                let Ok(actual) = read(frame, *value) else { continue };
                self.expect(
                    frame,
                    tree,
                    || format!("{} leaves as {actual}", func.show(*value)),
                    |claimed| claimed == actual,
                )?;
            }
        }
        Ok(())
    }
}

impl Observer for Judge<'_, '_> {
    fn edge(&mut self, frame: &Frame<'_>, edge: Edge) {
        if self.verdict.is_ok() {
            self.verdict = self.check_edge(frame, edge);
        }
        self.iterations.follow(self.claims.func, &self.claims.loops, edge);
    }

    fn inst(&mut self, frame: &Frame<'_>, inst: Inst) {
        let func = self.claims.func;
        if self.verdict.is_ok() {
            self.verdict = self.check_footprints(frame, inst);
        }
        // Late iterations of an endless loop repeat the early ones.
        let is_late = self
            .claims
            .loops
            .loop_of(func.block_of(inst))
            .is_some_and(|lp| self.iterations.of(lp) > 18);
        if let (Some(previous), true) = (func.prev_inst(inst), self.verdict.is_ok() && !is_late) {
            self.verdict = match func.is_phi(previous) {
                true => {
                    func.phis(func.block_of(inst)).try_for_each(|phi| self.check_value(frame, phi))
                }
                false => {
                    func.results(previous).try_for_each(|value| self.check_value(frame, value))
                }
            };
        }
    }
}
