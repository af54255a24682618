//! A debugger sees the right value of a variable, or none, and changes no code.

use std::collections::HashMap;

use chrec::ir::interpreter::{Datum, Frame, Observer};
use chrec::ir::{
    BinaryOp, CastOp, DebugExpr, DebugKind, DebugRecord, Dominators, Flags, Int, Opcode, Origin,
};
use chrec::{Function, Inst, Pipeline, Remarks};
use chrec_testing::{Inputs, Sandbox, Shape, test_programs};

/// Makes each integer that an instruction gives a variable, which has the value's number.
fn with_variables(mut func: Function) -> Function {
    for value in func.values().collect::<Vec<_>>() {
        let Some(inst) = func.def_inst(value).filter(|_| func.ty(value).is_int()) else { continue };
        let next = if func.is_phi(inst) {
            func.first_non_phi(func.block_of(inst))
        } else {
            func.next_inst(inst)
        };
        if let Some(point) = next {
            let origin = Origin::from_u32(value.as_u32());
            func.add_debug_record(point, DebugRecord::new(origin, DebugKind::Value, [value]));
        }
    }
    func
}

type Variables = HashMap<Origin, Int>;

/// Notes the variables at each call that has effects, since no pass but `fuse` reorders those.
struct Debugger {
    dominators: Dominators,
    now: Variables,
    stops: Vec<Variables>,
}

impl Observer for Debugger {
    fn inst(&mut self, frame: &Frame<'_>, inst: Inst) {
        let func = frame.func();
        for record in func.debug_records(inst) {
            let operand =
                record.operands.first().map(|it| func.debug_operand(it, inst, &self.dominators));
            match operand.and_then(|it| evaluate(&it, frame)) {
                Some(value) => self.now.insert(record.origin, value),
                None => self.now.remove(&record.origin),
            };
        }
        if func.opcode(inst) == Opcode::Return
            || (func.opcode(inst) == Opcode::Call && !func.effects(inst).writes.is_empty())
        {
            self.stops.push(self.now.clone());
        }
    }
}

fn evaluate(expr: &DebugExpr, frame: &Frame<'_>) -> Option<Int> {
    let both = |[a, b]: &[DebugExpr; 2]| evaluate(a, frame).zip(evaluate(b, frame));
    match expr {
        DebugExpr::Value(value) => match frame.get(*value)? {
            Datum::Ptr(pointer) => {
                Some(Int::new(frame.func().ty(*value).bits()?, pointer.address().into()))
            }
            other => other.as_int().cloned(),
        },
        DebugExpr::Const(int) => Some(int.clone()),
        DebugExpr::Binary(op, _, parts) => {
            both(parts).and_then(|(a, b)| BinaryOp::evaluate(*op, Flags::NONE, &a, &b).ok())
        }
        DebugExpr::Compare(predicate, _, parts) => both(parts)
            .and_then(|(a, b)| predicate.evaluate(Flags::NONE, &a, &b).ok())
            .map(Int::from),
        DebugExpr::Cast(op, [_, to], part) => {
            CastOp::evaluate(*op, Flags::NONE, &evaluate(part, frame)?, *to).ok()
        }
        _ => None,
    }
}

fn check(passes: &str) {
    let pipeline: Pipeline = passes.parse().unwrap();
    let mut shape = Shape::default();
    // Two runs may freeze differently, and an address may move with its stack slot.
    (shape.undef, shape.promises, shape.integer_addresses) = (false, false, false);
    let (mut known, mut shown) = (0, 0);
    test_programs(shape, 160, |program| {
        let mut plain = program.function();
        plain.dialect_mut().native_widths.extend([4, 6]);
        let before = with_variables(plain.clone());
        let mut after = before.clone();
        for func in [&mut plain, &mut after] {
            pipeline.run(func, &mut Remarks::default());
        }
        if plain.to_string() != after.to_string() {
            return Err(format!("the records change the code:\n{plain}\n{after}"));
        }
        for input in Inputs::new(&before, 12) {
            let [old, new] = [&before, &after].map(|func| {
                let (dominators, now) = (Dominators::new(func), Variables::new());
                let mut debugger = Debugger { dominators, now, stops: Vec::new() };
                let run = Sandbox::new(func).run_observed(&input, &mut debugger);
                if run.is_defined() { debugger.stops } else { Vec::new() }
            });
            for (old, new) in old.iter().zip(&new) {
                for (variable, value) in old {
                    (known, shown) = (known + 1, shown + usize::from(new.contains_key(variable)));
                    if let Some(other) = new.get(variable).filter(|&other| other != value) {
                        return Err(format!(
                            "{variable} shows {other}, not {value}, on {input:?}:\n{after}"
                        ));
                    }
                }
            }
        }
        Ok(())
    });
    assert!(shown * 4 > known * 3, "only {shown} of {known} values are shown");
}

#[test]
fn variables_survive_the_simplification_of_counters() {
    check("licm,indvars,lsr");
}

#[test]
fn variables_survive_the_copying_of_loops() {
    check("rotate,licm,version,indvars,lsr");
}

/// `@f` with this body, in which `VARIABLE` ends a record of one variable, after the passes.
fn described(passes: &str, body: &str) -> String {
    let text = format!(
        "define i32 @f(ptr noalias %a, ptr noalias %b, i32 %n) !dbg !0 {{\n{}\n}}
         !0 = distinct !DISubprogram(name: \"f\")
         !1 = !DILocalVariable(name: \"k\", scope: !0)
         !2 = !DILocation(line: 1, scope: !0)\n",
        body.replace("VARIABLE", "!1, !DIExpression(), !2")
    );
    crate::chrec(&format!("opt - --passes={passes}"), text).text().into()
}

/// The operand of the last record between two pieces of text.
fn shown<'t>(text: &'t str, from: &str, to: &str) -> Option<&'t str> {
    let part = text.split_once(from)?.1.split_once(to)?.0;
    Some(part.rsplit_once("#dbg_value(")?.1.split_once(", !1")?.0)
}

#[test]
fn a_variable_shows_its_exit_value() {
    for effect in ["", "store volatile i32 0, ptr %a"] {
        for (inside, after) in
            [("#dbg_value(i32 %k, VARIABLE)", ""), ("", "#dbg_value(i32 %k, VARIABLE)")]
        {
            let body = format!(
                "entry:\n br label %loop
                 loop:
                   %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
                   %k = phi i32 [ 0, %entry ], [ %k.next, %loop ]
                   {inside}\n{effect}
                   %k.next = add i32 %k, %i
                   %i.next = add i32 %i, 1
                   %more = icmp ult i32 %i, 10
                   br i1 %more, label %loop, label %exit
                 exit:\n br label %last
                 last:\n{after}\n ret i32 %k"
            );
            let text = described("indvars", &body);
            assert_eq!(shown(&text, "exit:", "ret i32 45"), Some("i32 45"), "{text}");
        }
    }
}

#[test]
fn each_fused_body_shows_its_own_counter() {
    let counting = |name: &str, [from, to]: [&str; 2], start: u32| {
        format!(
            "{name}.head:
               %{name}.i = phi i32 [ {start}, %{from} ], [ %{name}.next, %{name}.body ]
               #dbg_value(i32 %{name}.i, VARIABLE)
               %{name}.more = icmp ult i32 %{name}.i, {}
               br i1 %{name}.more, label %{name}.body, label %{to}
             {name}.body:
               store i32 %{name}.i, ptr %{name}
               %{name}.next = add i32 %{name}.i, 1
               br label %{name}.head\n",
            start + 9
        )
    };
    let (a, b) = (counting("a", ["entry", "b.head"], 0), counting("b", ["a.head", "exit"], 5));
    let text = described("fuse", &format!("entry:\n br label %a.head\n{a}{b}exit:\n ret i32 0"));
    assert_eq!(text.matches("br i1").count(), 1, "{text}");
    assert_eq!(shown(&text, "a.body:", "ptr %a"), Some("i32 %a.i"), "{text}");
    assert_eq!(shown(&text, "b.body:", "ptr %b"), Some("i32 %b.i"), "{text}");
}

#[test]
fn a_sunk_variable_does_not_show_its_exit_value_in_the_loop() {
    let text = described(
        "licm,indvars",
        "entry:\n br label %loop
         loop:
           %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
           %k = xor i32 %i, %n
           #dbg_value(i32 %k, VARIABLE)
           store volatile i32 0, ptr %a
           %i.next = add i32 %i, 1
           %more = icmp ult i32 %i, 10
           br i1 %more, label %loop, label %exit
         exit:\n ret i32 %k",
    );
    assert_eq!(shown(&text, "loop:", "store"), Some("!DIArgList(i32 %i, i32 %n)"), "{text}");
}
