//! Records the bytes that each iteration touches, and holds every claim against them.

use chrec_dependence::{CallExtents, Callees, Dependence, Dependences, Kind, Verdict};
use chrec_expander::Expander;
use chrec_ir::interpreter::{Datum, Frame, Interpreter, Observer};
use chrec_ir::{Block, Call, Edge, Function, Inst, Opcode, Type, Value};
use chrec_llvm::{Module, Program};
use chrec_loops::{Form, Loop, LoopForest, Remarks, establish, promote_slots, rotate};
use chrec_scev::ScalarEvolution;
use rustc_hash::FxHashMap;

use crate::language::{Style, compile};

/// The accesses of a run beyond these are not compared.
const TOUCHES: usize = 400;

/// What the runs showed of one loop.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) verdict: Verdict,
    /// The expanded condition.
    pub(crate) test: Option<Value>,
    /// The least distance of a conflict.
    pub(crate) closest: Option<u64>,
    /// The runs of the loop that took a back edge: those whose test failed, and all others.
    pub(crate) runs: [usize; 2],
}

/// Adds the run-time test of each loop to a function, which [`Oracle`] can then judge.
pub(crate) fn add_tests(func: &mut Function, calls: &CallExtents) -> Vec<Option<Value>> {
    let mut expander = Expander::new(func);
    let dependences = Dependences::new(expander.scev()).with_calls(calls.clone());
    let condition = |lp| {
        let is_doubted = !dependences.verdict(lp).unwrap().is_independent();
        (lp, dependences.condition(lp).unwrap().filter(|_| is_doubted))
    };
    let conditions: Vec<_> = expander.loops().loops().map(condition).collect();
    let expand = |(lp, condition): (Loop, Option<_>)| {
        let point = expander.before_loop(lp).ok()?;
        expander.expand_code_for(condition?, Type::BOOL, point).ok()
    };
    let tests = conditions.into_iter().map(expand).collect();
    expander.finish();
    tests
}

pub(crate) struct Oracle<'s, 'f> {
    forest: &'s LoopForest,
    dependences: Dependences<'s, 'f>,
    pub(crate) findings: Vec<Finding>,
    vectors: FxHashMap<[Inst; 2], Vec<Dependence>>,
    /// The greatest lead at which a pair of adjacent loops has been seen to meet.
    leads: FxHashMap<[Inst; 2], u64>,
}

/// One run of a loop, and its iteration.
#[derive(Clone, Copy)]
struct Position {
    lp: Loop,
    /// Tells it from other runs.
    run: usize,
    iteration: u64,
    test: Option<bool>,
}

struct Touch {
    inst: Inst,
    writes: bool,
    bytes: std::ops::Range<u128>,
    /// From the outermost loop in.
    positions: Vec<Position>,
}

/// Watches one run.
pub(crate) struct Recorder<'o> {
    forest: &'o LoopForest,
    tests: Vec<Option<Value>>,
    positions: Vec<Position>,
    /// The latest instruction of the function itself, which stands for those of its callees.
    current: Option<Inst>,
    touches: Vec<Touch>,
    /// The pairs of touches that share a byte.
    conflicts: Vec<[usize; 2]>,
    /// Each run of a loop that has taken a back edge.
    repeated: Vec<Position>,
    has_undefined_test: bool,
}

impl<'s, 'f> Oracle<'s, 'f> {
    pub(crate) fn new(
        scev: &'s ScalarEvolution<'f>,
        calls: CallExtents,
        tests: Vec<Option<Value>>,
    ) -> Self {
        let (forest, dependences) = (scev.loops(), Dependences::new(scev).with_calls(calls));
        let finding = |(lp, test)| Finding {
            verdict: dependences.verdict(lp).unwrap(),
            test,
            closest: None,
            runs: [0; 2],
        };
        let (findings, (vectors, leads)) =
            (forest.loops().zip(tests).map(finding).collect(), Default::default());
        Self { forest, dependences, findings, vectors, leads }
    }

    pub(crate) fn recorder(&self) -> Recorder<'s> {
        let (positions, current, touches, conflicts, repeated, has_undefined_test) =
            Default::default();
        let (forest, tests) = (self.forest, self.findings.iter().map(|it| it.test).collect());
        Recorder {
            forest,
            tests,
            positions,
            current,
            touches,
            conflicts,
            repeated,
            has_undefined_test,
        }
    }

    /// Judges a run that was free of undefined behaviour.
    pub(crate) fn check(&mut self, func: &Function, run: &Recorder<'_>) -> Result<(), String> {
        if run.has_undefined_test {
            return Err("a run-time test is poison".into());
        }
        for position in &run.repeated {
            self.findings[position.lp.as_u32() as usize].runs
                [usize::from(position.test != Some(false))] += 1;
        }
        run.conflicts.iter().try_for_each(|pair| {
            let [a, b] = pair.map(|position| &run.touches[position]);
            // The types are right only if another store came between, whose conflicts are checked.
            let tags = func.access(b.inst).tag.zip(func.access(a.inst).tag).zip(func.alias_rules());
            let is_overwritten =
                !b.writes && tags.is_some_and(|((load, store), it)| it.never_reads(load, store));
            self.check_conflict(a, b, is_overwritten).map_err(|claim| {
                let at = |it: &Touch| {
                    let iterations: Vec<_> = it.positions.iter().map(|it| it.iteration).collect();
                    format!("`{}` in {iterations:?}", func.show_inst(it.inst))
                };
                format!("{} meets {}, against {claim}", at(a), at(b))
            })
        })
    }

    fn check_conflict(&mut self, a: &Touch, b: &Touch, is_overwritten: bool) -> Result<(), String> {
        let common = a.positions.iter().zip(&b.positions).take_while(|(a, b)| a.lp == b.lp);
        let leads: Vec<i64> =
            common.map(|(a, b)| b.iteration as i64 - a.iteration as i64).collect();
        let depth = leads.iter().position(|&lead| lead != 0);
        let kind = match (a.writes, b.writes) {
            (true, true) => Kind::Output,
            (true, false) => Kind::Flow,
            _ => Kind::Anti,
        };
        let (insts, dependences) = ([a.inst, b.inst], &self.dependences);
        let vectors = self
            .vectors
            .entry(insts)
            .or_insert_with(|| dependences.between(a.inst, b.inst).unwrap());
        let is_tangled = !self.forest.irreducible_entries().is_empty();
        let carrier = depth.filter(|_| !is_tangled).map(|depth| a.positions[depth].lp);
        let admits = |it: &Dependence| {
            (it.kind, it.carrier) == (kind, carrier)
                && it.levels.len() == leads.len()
                && it.levels.iter().zip(&leads).all(|(level, &lead)| {
                    [level.greater, level.equal, level.less][(lead.signum() + 1) as usize]
                        && level.distance.is_none_or(|distance| distance == lead)
                })
        };
        if !is_overwritten && !vectors.iter().any(admits) {
            return Err(format!(
                "{:?}",
                vectors.iter().map(ToString::to_string).collect::<Vec<_>>()
            ));
        }

        let is_one_run = |&depth: &usize| a.positions[depth].run == b.positions[depth].run;
        let Some(depth) = depth.filter(is_one_run) else {
            let [first, second] = [a, b].map(|it| it.positions.get(leads.len()));
            let lead =
                first.zip(second).map_or(Some(0), |(a, b)| a.iteration.checked_sub(b.iteration));
            if let Some(lead) = lead.filter(|&lead| {
                !is_overwritten && !is_tangled && self.leads.get(&insts) < Some(&lead)
            }) {
                self.leads.insert(insts, lead);
                let [first, second] = [first, second].map(|it| it.map(|it| it.lp));
                if !dependences.across((a.inst, first), (b.inst, second), lead).unwrap() {
                    return Err(format!("no dependence across loops with a lead of {lead}"));
                }
            }
            return Ok(());
        };
        let (Position { lp, test, .. }, distance) = (a.positions[depth], leads[depth] as u64);
        let finding = &mut self.findings[lp.as_u32() as usize];
        finding.closest = Some(finding.closest.map_or(distance, |it| it.min(distance)));
        match finding.verdict {
            Verdict::Independent => Err("independence".into()),
            Verdict::Conflict(it) if it.min_distance > distance => Err(format!("{it:?}")),
            _ if test == Some(true) => Err("a test that holds".into()),
            _ => Ok(()),
        }
    }
}

fn number(frame: &Frame<'_>, value: Value) -> Option<u128> {
    let datum = frame.get(value)?;
    datum.as_pointer().map(|it| it.address().into()).or_else(|| datum.as_int()?.to_u128())
}

impl Recorder<'_> {
    fn touch(&mut self, writes: bool, start: Option<u128>, length: Option<u128>) {
        let (Some(start), Some(length), Some(inst)) = (start, length, self.current) else { return };
        if self.touches.len() == TOUCHES {
            return;
        }
        let (bytes, own) = (start..start + length, self.touches.len());
        for (position, earlier) in self.touches.iter().enumerate() {
            let is_one_run = earlier.inst == inst
                && earlier
                    .positions
                    .iter()
                    .zip(&self.positions)
                    .all(|(a, b)| a.iteration == b.iteration);
            let meets = earlier.bytes.start.max(bytes.start) < earlier.bytes.end.min(bytes.end);
            if meets && (writes || earlier.writes) && !is_one_run {
                self.conflicts.push([position, own]);
            }
        }
        self.touches.push(Touch { inst, writes, bytes, positions: self.positions.clone() });
    }

    /// What comes to live at these bytes is other memory.
    fn forget(&mut self, start: u128, length: u128) {
        let inside =
            self.touches.iter_mut().filter(|it| (start..start + length).contains(&it.bytes.start));
        inside.for_each(|touch| touch.bytes = 0..0);
    }

    fn enter(&mut self, frame: &Frame<'_>, block: Block) {
        self.positions.retain(|position| self.forest.contains(position.lp, block));
        let Some(lp) = self.forest.headed_by(block) else { return };
        if let Some(position) = self.positions.last_mut().filter(|position| position.lp == lp) {
            position.iteration += 1;
            self.repeated.extend((position.iteration == 1).then_some(*position));
        } else {
            let test = self.tests[lp.as_u32() as usize].map(|test| number(frame, test));
            self.has_undefined_test |= test == Some(None);
            self.positions.push(Position {
                lp,
                run: self.touches.len(),
                iteration: 0,
                test: test.map(|it| it == Some(1)),
            });
        }
    }
}

impl Observer for Recorder<'_> {
    fn edge(&mut self, frame: &Frame<'_>, edge: Edge) {
        if frame.depth() == 0 {
            self.enter(frame, frame.func().target(edge));
        }
    }

    fn inst(&mut self, frame: &Frame<'_>, inst: Inst) {
        let (func, number) = (frame.func(), |value| number(frame, value));
        if frame.depth() == 0 {
            self.current = Some(inst);
        }
        let size = |inst| func.access(inst).size.map(u128::from);
        match (func.opcode(inst), func.operands(inst), func.as_call(inst)) {
            (Opcode::Load, &[address], _) => self.touch(false, number(address), size(inst)),
            (Opcode::Store, &[address, _], _) => self.touch(true, number(address), size(inst)),
            (Opcode::Lifetime, &[slot], _) => {
                let length = func.def_inst(slot).and_then(size);
                self.forget(number(slot).unwrap_or(0), length.unwrap_or(0));
            }
            (.., Some(Call::Fill { destination, length, .. })) => {
                self.touch(true, number(destination), number(length));
            }
            (.., Some(Call::Copy { destination, source, length, .. })) => {
                self.touch(false, number(source), number(length));
                self.touch(true, number(destination), number(length));
            }
            _ => {}
        }
    }
}

/// Compiles a nest, and gives it to `ask` with what is known of its calls.
pub(crate) fn with_nest<T>(
    source: &str,
    style: Style,
    ask: impl FnOnce(&Module<'_>, Function, CallExtents) -> T,
) -> T {
    let text = compile(source, style);
    let module = Module::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let (mut func, _) = module.import(module.definitions().last().unwrap()).unwrap();
    promote_slots(&mut func);
    if style.is_rotated {
        rotate(&mut func, &mut Remarks::default());
    }
    establish(&mut func, Form::PREHEADER);
    let calls = Callees::default().narrow(&mut func, |name| module.import_callee(name));
    ask(&module, func, calls)
}

/// Runs a nest for each `[n, m, s]`. Without `restrict`, `b` is `a + s`.
///
/// # Panics
///
/// If a run contradicts a claim.
pub(crate) fn findings(source: &str, style: Style, inputs: &[[i128; 3]]) -> Vec<Finding> {
    with_nest(source, style, |module, mut func, calls| {
        let tests = add_tests(&mut func, &calls);
        let (scev, program) = (ScalarEvolution::new(&func), Program::new(module));
        let (mut oracle, mut interpreter) =
            (Oracle::new(&scev, calls, tests), Interpreter::new(&program));
        interpreter.set_step_limit(20_000);
        for &input in inputs {
            let memory = interpreter.memory_mut();
            memory.reset();
            let [a, b, c] =
                [(); 3].map(|()| memory.allocate_zeroed(Type::PTR, 8192, 4).unwrap().offset(2048));
            let b = if style.restrict { b } else { a.offset((input[2] as i64).wrapping_mul(4)) };
            let arguments =
                [[a, b, c].map(Datum::Ptr), input.map(|it| Datum::int(style.bits, it))].concat();
            let mut recorder = oracle.recorder();
            if interpreter.run_observed(&func, &arguments, &mut recorder).is_ok()
                && let Err(error) = oracle.check(&func, &recorder)
            {
                panic!("{source}\nin {style:?}, for {input:?}:\n{error}\n{func}");
            }
        }
        oracle.findings
    })
}
