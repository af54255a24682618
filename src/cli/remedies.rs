//! What the user can change to get a better answer.

use chrec::dependence::{Cause, Conflict};
use chrec::ir::{Behavior, Names, Opcode, ValueDef};
use chrec::loops::Obstacle;
use chrec::scev::Reason;
use chrec::{Expr, Inst, Loop, Value};

use crate::args::bare;
use crate::names::{Language, language, path};
use crate::subject::Subject;
use crate::unoptimized::in_slot;

impl Subject<'_> {
    /// What would let a loop be counted.
    pub(crate) fn remedy_for_count(&self, lp: Loop, reason: Reason) -> Option<String> {
        let (func, names) = (self.scev.func(), self.glossary.at_loop(lp));
        match reason {
            Reason::Varies(Obstacle::Clobbered { reader, writer }) => self
                .inlining(reader)
                .or_else(|| self.local_copy(lp, reader, Some(writer)))
                .or_else(|| self.inlining(writer)),
            Reason::Varies(Obstacle::Effect(inst)) => {
                self.inlining(inst).or_else(|| self.local_copy(lp, inst, None))
            }
            Reason::NotABranch(inst) => self.inlining(inst),
            Reason::Varies(Obstacle::Recurrence(phi)) | Reason::UnknownRecurrence(phi) => {
                let is_float = func.float_type(func.ty(phi)).is_some();
                let phi = names.value(phi);
                is_float.then(|| format!("count with an integer, and compute {phi} from that"))
            }
            Reason::MayWrap { counter, limit: Some(limit) } if func.as_const(limit).is_none() => {
                let (counter, limit) = (names.value(counter), names.value(limit));
                Some(format!(
                    "test before the loop that {limit} leaves room for a last step of {counter}"
                ))
            }
            Reason::MayMiss(counter) if func.ty(counter).is_int() => {
                Some("end the loop by `<` or `>`, and not by `!=`".to_owned())
            }
            Reason::MayNotAdvance(counter) => Some(format!(
                "test the sign of the step of {} before the loop",
                names.value(counter)
            )),
            _ => None,
        }
    }

    /// What would show that a loop's iterations are independent.
    pub(crate) fn remedy_for_conflict(&self, lp: Loop, conflict: Conflict) -> Option<String> {
        let accesses = [conflict.source, conflict.sink];
        if let Some(remedy) = accesses.iter().find_map(|&inst| self.inlining(inst)) {
            return Some(remedy);
        }
        let restriction = self.restriction(lp, accesses);
        let restriction = restriction.filter(|_| conflict.cause == Cause::MayAlias)?;
        Some(format!("if they never overlap, {restriction}"))
    }

    /// For a call that an optimised build would not have.
    fn inlining(&self, call: Inst) -> Option<String> {
        let callee = bare(self.scev.func().callee(call)?);
        // A library's templates and generics may be compiled elsewhere until they are inlined.
        let is_standard = |path: String| {
            let path = path.trim_start_matches('<');
            ["std::", "core::", "alloc::"].iter().any(|root| path.starts_with(root))
        };
        let has_body = self.jobs.defines(callee) || path(callee).is_some_and(is_standard);
        if !has_body || !self.is_unoptimized() {
            return None;
        }
        let how = match (language(callee), self.scev.func().dialect().structured) {
            (Language::Rust, _) => "build with `--release`, or `-C opt-level=2`",
            (_, true) => "run `spirv-opt -O` first",
            (_, false) => "compile with `-O1`",
        };
        Some(format!("{how}, to inline the call"))
    }

    /// For a limit that is read again in each iteration, from the same place.
    fn local_copy(&self, lp: Loop, reader: Inst, writer: Option<Inst>) -> Option<String> {
        let (func, names) = (self.scev.func(), self.glossary.at_loop(lp));
        let is_fixed = |&operand: &Value| {
            self.scev.value(operand).is_ok_and(|it| self.scev.is_invariant(it, lp) == Ok(true))
        };
        if func.results(reader).len() != 1 || !func.operands(reader).iter().all(is_fixed) {
            return None;
        }
        // A loop that stores to its limit means to change it.
        let target = writer.filter(|&it| func.opcode(it) == Opcode::Store);
        if target.is_some_and(|store| self.address(store) == self.address(reader)) {
            return None;
        }
        let limit = names.term(func.result(reader)).map(|term| term.text);
        let limit = match func.opcode(reader) {
            // In a shader, every buffer that may be written counts as volatile.
            Opcode::Load if func.effects(reader).behavior.intersects(Behavior::ORDERED) => {
                limit.filter(|_| func.dialect().structured)?
            }
            Opcode::Load => names.cell(reader).unwrap_or_else(|| "the value".to_owned()),
            // A call that is lent a local variable is most likely an iterator's step.
            _ if func.operands(reader).iter().any(|&it| in_slot(func, it).is_some()) => {
                return None;
            }
            _ if func.callee(reader).is_some() => limit.unwrap_or_else(|| "the result".to_owned()),
            _ => return None,
        };
        let restriction = writer.and_then(|writer| self.restriction(lp, [reader, writer]));
        let restriction = restriction.map(|it| format!(", or {it}"));
        Some(format!(
            "if {limit} stays the same, copy it to a local variable before the loop{}",
            restriction.unwrap_or_default()
        ))
    }

    /// For two instructions of a C or C++ function, of which just one goes through some parameter.
    fn restriction(&self, lp: Loop, [a, b]: [Inst; 2]) -> Option<String> {
        let (scev, func) = (self.scev, self.scev.func());
        let keyword = match language(func.name()) {
            Language::Cpp => "__restrict",
            Language::Other if func.dialect().pointer_arithmetic => "restrict",
            _ => return None,
        };
        let base_of = |&pointer: &Value| scev.pointer_base(scev.closed_form(pointer).ok()?);
        [(a, b), (b, a)].into_iter().find_map(|(access, other)| {
            let base = scev.pointer_base(self.address(access)?)?;
            let param = self.glossary.value_of(base)?;
            let is_open = matches!(func.def(param), ValueDef::Param(_))
                && !func.promises(param).is_some_and(|it| it.no_alias)
                && func.operands(other).iter().filter_map(base_of).all(|it| it != base);
            let name = self.glossary.at_loop(lp).term(param)?.text;
            (is_open && name != "this").then(|| format!("declare {name} `{keyword}`"))
        })
    }

    fn address(&self, inst: Inst) -> Option<Expr> {
        let func = self.scev.func();
        let is_access = matches!(func.opcode(inst), Opcode::Load | Opcode::Store);
        is_access.then(|| self.scev.closed_form(func.operands(inst)[0]).ok()).flatten()
    }
}
