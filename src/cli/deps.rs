//! `chrec deps`.

mod records;
mod tree;

use chrec::dependence::{Cause, Dependence, Role, Verdict};
use chrec::{Dependences, Expr, Loop, ScalarEvolution, Value};

use crate::args::{Common, DepsArgs};
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::files;
use crate::hosts::Source;
use crate::jobs::Report;
use crate::outline::cycles;
use crate::summary::{Finding, Summary};
use crate::trips::IRREDUCIBLE;

const INDEPENDENT: &str = "independent";
const TESTABLE: &str = "independent under a test";
const CONFLICTING: &str = "may conflict";
const UNKNOWN: &str = "unknown";

/// What there is to print of one function.
struct Subject<'a> {
    scev: &'a ScalarEvolution<'a>,
    source: &'a dyn Source,
    loops: &'a [Judged],
}

/// All that is said of one loop.
struct Judged {
    lp: Loop,
    verdict: Verdict,
    /// Only the verdict was asked for, so the rest is empty.
    is_brief: bool,
    /// How the conflict's accesses relate, if their addresses are understood.
    dependence: Option<Dependence>,
    condition: Option<Expr>,
    phis: Vec<(Value, Role)>,
    private_slots: Vec<Value>,
}

pub(crate) fn execute(
    DepsArgs { report: args, brief }: &DepsArgs,
    common: &Common,
    clock: &mut Clock,
) -> Result<(), Failure> {
    let summary = match brief {
        true => Summary::new(&[INDEPENDENT, CONFLICTING, UNKNOWN]),
        false => Summary::new(&[INDEPENDENT, TESTABLE, CONFLICTING, UNKNOWN]),
    };
    files::report(args, common, clock, summary, |jobs, func, source, clock| {
        let calls = jobs.callees.narrow(func, |name| {
            clock.lap(Stage::Engine);
            let callee = jobs.host.callee(name);
            clock.lap(Stage::Read);
            callee
        });
        let scev = chrec::analyze(func);
        let dependences = Dependences::new(&scev).with_calls(calls);
        let loops = scev.loops().loops().map(|lp| judge(&scev, &dependences, lp, *brief));
        let loops: Vec<Judged> = loops.collect::<Result<_, _>>().expect("the loops are its own");
        clock.lap(Stage::Engine);

        let subject = Subject { scev: &scev, source, loops: &loops };
        let findings = subject.findings();
        let stdout = match args.json {
            true => subject.records(&jobs.input.name),
            false if !findings.is_empty() || jobs.are_named => subject.tree().to_string(),
            false => String::new(),
        };
        clock.lap(Stage::Write);

        drop(scev);
        clock.lap(Stage::Engine);
        Report { stdout, findings, ..Report::default() }
    })
}

fn judge(
    scev: &ScalarEvolution<'_>,
    dependences: &Dependences<'_, '_>,
    lp: Loop,
    is_brief: bool,
) -> Result<Judged, chrec::scev::Error> {
    let (verdict, phis, private_slots) = (dependences.verdict(lp)?, Vec::new(), Vec::new());
    let mut judged =
        Judged { lp, verdict, is_brief, dependence: None, condition: None, phis, private_slots };
    if is_brief {
        return Ok(judged);
    }
    if let Verdict::Conflict(conflict) = verdict {
        if conflict.cause == Cause::Overlap {
            judged.dependence = dependences.vector(lp, conflict)?;
        }
        if matches!(conflict.cause, Cause::Overlap | Cause::MayAlias | Cause::MayWrap)
            && scev.exact_count(lp).is_ok()
        {
            judged.condition = dependences.condition(lp)?;
        }
    }
    if verdict.is_independent() || judged.condition.is_some() {
        judged.private_slots = dependences.private_slots(lp)?;
    }
    judged.phis = dependences.phis(lp)?;
    Ok(judged)
}

impl Subject<'_> {
    fn findings(&self) -> Vec<Finding> {
        let of_loop = |judged: &Judged| {
            let answer = match judged.verdict {
                Verdict::Independent => INDEPENDENT,
                Verdict::Conflict(_) if judged.condition.is_some() => TESTABLE,
                Verdict::Conflict(_) => CONFLICTING,
                _ => UNKNOWN,
            };
            let reason = match judged.verdict {
                // The only cause whose words name a value.
                Verdict::Conflict(it) if matches!(it.cause, Cause::Irregular(_)) => {
                    Some("an address is no affine recurrence".to_owned())
                }
                verdict => self.reason(verdict),
            };
            Finding { answer, reason }
        };
        let of_cycle = |_| Finding { answer: UNKNOWN, reason: Some(IRREDUCIBLE.to_owned()) };
        self.loops.iter().map(of_loop).chain(cycles(self.scev.loops()).map(of_cycle)).collect()
    }

    /// Why the loop is not independent.
    fn reason(&self, verdict: Verdict) -> Option<String> {
        match verdict {
            Verdict::Conflict(conflict) => Some(conflict.cause.show(self.scev.func()).to_string()),
            Verdict::Unknown(limit) => Some(limit.to_string()),
            _ => None,
        }
    }
}

/// The role's name, and the operation of a reduction.
fn describe(role: Role) -> (&'static str, Option<&'static str>) {
    match role {
        Role::Induction => ("induction", None),
        Role::Reduction(operation) => ("reduction", Some(operation.mnemonic())),
        Role::FloatReduction(operation) => ("reduction", Some(operation.mnemonic())),
        Role::OrderedReduction(operation) => ("other", Some(operation.mnemonic())),
        _ => ("other", None),
    }
}
