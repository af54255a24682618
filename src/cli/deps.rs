//! `chrec deps`.

mod records;
mod tree;

use std::fmt::{self, Formatter};

use chrec::dependence::{Cause, Dependence, Role, Verdict};
use chrec::ir::Names;
use chrec::{Dependences, Expr, Loop, ScalarEvolution, Value};

use crate::args::{Common, DepsArgs};
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::files;
use crate::outline::Node;
use crate::subject::{Account, IRREDUCIBLE, Subject, UNKNOWN};
use crate::summary::{Finding, Summary};
use crate::unoptimized::count_slots;

const INDEPENDENT: &str = "independent";
const TESTABLE: &str = "independent under a test";
const CONFLICTING: &str = "may conflict";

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
        let slots = count_slots(func);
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

        let report = Subject::new(jobs, &scev, source, slots).report(&loops, args.json);
        clock.lap(Stage::Write);

        drop(scev);
        clock.lap(Stage::Engine);
        report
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

impl Account for Judged {
    fn lp(&self) -> Loop {
        self.lp
    }

    fn finding(&self, subject: &Subject<'_>) -> Finding {
        let answer = match self.verdict {
            Verdict::Independent => INDEPENDENT,
            Verdict::Conflict(_) if self.condition.is_some() => TESTABLE,
            Verdict::Conflict(_) => CONFLICTING,
            _ => UNKNOWN,
        };
        let reason = match self.verdict {
            // The only cause whose words name a value.
            Verdict::Conflict(it) if matches!(it.cause, Cause::Irregular(_)) => {
                Some("an address is no affine recurrence".to_owned())
            }
            _ => self.reason(subject.scev.func()),
        };
        Finding { answer, reason }
    }

    fn write(&self, f: &mut Formatter<'_>, node: &Node, subject: &Subject<'_>) -> fmt::Result {
        tree::write(f, node, subject, self)
    }

    fn fields(&self, subject: &Subject<'_>) -> serde_json::Value {
        records::of_loop(subject, self)
    }

    fn fields_of_cycle() -> serde_json::Value {
        records::blank(Some(IRREDUCIBLE.to_owned()))
    }
}

impl Judged {
    /// Why the loop is not independent.
    fn reason(&self, names: &dyn Names) -> Option<String> {
        match self.verdict {
            Verdict::Conflict(conflict) => Some(conflict.cause.show_with(names).to_string()),
            Verdict::Unknown(limit) => Some(limit.to_string()),
            _ => None,
        }
    }

    fn remedy(&self, subject: &Subject<'_>) -> Option<String> {
        let Verdict::Conflict(conflict) = self.verdict else { return None };
        subject.remedy_for_conflict(self.lp, conflict)
    }

    /// The private slots, by the variables that live in them.
    fn private_names(&self, subject: &Subject<'_>) -> Vec<String> {
        let names = subject.glossary.at_loop(self.lp);
        let name = |&slot: &Value| names.home(slot).unwrap_or_else(|| names.func().value(slot));
        self.private_slots.iter().map(name).collect()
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
