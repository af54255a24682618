//! What the user can change to get a better answer.

use chrec::dependence::{Cause, Conflict};
use chrec::ir::{Behavior, Names, Opcode, ValueDef};
use chrec::loops::Obstacle;
use chrec::scev::Reason;
use chrec::{Inst, Loop, Value};

use crate::args::bare;
use crate::names::{Language, language, path};
use crate::subject::{Subject, is_slot};

impl Subject<'_> {
    /// What would let a loop be counted.
    pub(crate) fn remedy_for_count(&self, lp: Loop, reason: Reason) -> Option<String> {
        let (func, names) = (self.scev.func(), self.glossary.at_loop(lp));
        match reason {
            Reason::Varies(Obstacle::Clobbered { reader, writer }) => self
                .inlining(reader)
                .or_else(|| self.inlining(writer))
                .or_else(|| self.local_copy(lp, reader, Some(writer))),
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
        let restriction = accesses.iter().find_map(|&inst| self.restriction(lp, inst));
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
        let limit = names.term(func.result(reader)).map(|term| term.text);
        let limit = match func.opcode(reader) {
            // In a shader, every buffer that may be written counts as volatile.
            Opcode::Load if func.effects(reader).behavior.intersects(Behavior::ORDERED) => {
                limit.filter(|_| func.dialect().structured)?
            }
            Opcode::Load => limit.unwrap_or_else(|| "the value".to_owned()),
            // A call that is lent a local variable is most likely an iterator's step.
            _ if func.operands(reader).iter().any(|&it| is_slot(func, it)) => return None,
            _ if func.callee(reader).is_some() => limit.unwrap_or_else(|| "the result".to_owned()),
            _ => return None,
        };
        let restriction =
            |writer| self.restriction(lp, reader).or_else(|| self.restriction(lp, writer));
        let restriction = writer.and_then(restriction).map(|it| format!(", or {it}"));
        Some(format!(
            "if {limit} stays the same, copy it to a local variable before the loop{}",
            restriction.unwrap_or_default()
        ))
    }

    /// For an access through a parameter of a C or C++ function.
    fn restriction(&self, lp: Loop, access: Inst) -> Option<String> {
        let func = self.scev.func();
        if !matches!(func.opcode(access), Opcode::Load | Opcode::Store) {
            return None;
        }
        let address = self.scev.closed_form(func.operands(access)[0]).ok()?;
        let base = self.glossary.value_of(self.scev.pointer_base(address)?)?;
        let is_open = matches!(func.def(base), ValueDef::Param(_))
            && func.dialect().pointer_arithmetic
            && !func.promises(base).is_some_and(|it| it.no_alias);
        let keyword = match language(func.name()) {
            Language::Rust => return None,
            Language::Cpp => "__restrict",
            Language::Other => "restrict",
        };
        let name = self.glossary.at_loop(lp).term(base)?.text;
        (is_open && name != "this").then(|| format!("declare {name} `{keyword}`"))
    }
}
