//! New calls, changed hints, and what is told of opaque instructions.

use chrec_ir::interpreter::{Datum, Interpreter};
use chrec_ir::{
    Call, CallError, Effects, FloatType, Function, Hint, LoopHints, Opcode, Regions, Type,
};
use chrec_llvm::{ErrorKind, Module};

use crate::{edited, inst, insts, parse, value};

const IDLE: &str = "define void @f(ptr %p, ptr readonly %q, i64 %n) memory(none) { ret void }";

fn add_routines(func: &mut Function) {
    let (&[p, q, n], entry) = (func.params(), func.entry()) else { return };
    let seven = func.int(Type::I8, 7);
    let mut code = func.at_end(entry);
    code.memset(q, seven, n).unwrap();
    code.memcpy(p, q, n).unwrap();
    code.memmove(p, p, n).unwrap();
    code.prefetch(p, true).unwrap();
}

#[test]
fn new_routines_are_read_back_as_such_and_run() {
    let text = edited(IDLE, add_routines);
    assert!(text.starts_with("define void @f(ptr %p, ptr %q, i64 %n) {"), "{text}");
    assert!(text.contains("call void @llvm.prefetch.p0(ptr %p, i32 1, i32 3, i32 1)"), "{text}");
    let func = parse(&text);
    let callees: Vec<_> = insts(&func).into_iter().filter_map(|it| func.callee(it)).collect();
    assert_eq!(callees, ["memset", "memcpy", "memmove", "prefetch"]);
    let [destination, source, length] = ["p", "q", "n"].map(|name| value(&func, name));
    let copy = Call::Copy { destination, source, length, may_overlap: false };
    assert_eq!(func.as_call(insts(&func)[1]), Some(copy));

    let mut interpreter = Interpreter::new(());
    let p = interpreter.memory_mut().allocate_zeroed(Type::PTR, 8, 1).unwrap();
    interpreter.run(&func, &[p.into(), p.offset(4).into(), Datum::int(64, 3)]).unwrap();
    assert_eq!(interpreter.memory_mut().load(Type::I32, p), Ok(Datum::int(32, 0x070707)));
}

#[test]
fn the_library_itself_gets_no_calls_of_the_library() {
    for head in ["@memset(ptr %p, i64 %n)", "@f(ptr %p, i64 %n) \"no-builtins\""] {
        let mut func = parse(&format!("define void {head} {{ ret void }}"));
        let (p, n, entry) = (func.params()[0], func.params()[1], func.entry());
        assert_eq!(func.at_end(entry).memcpy(p, p, n), Err(CallError::Inexpressible("memcpy")));
        assert_eq!(insts(&func).len(), 1);
    }
}

#[test]
fn a_call_that_is_refused_changes_nothing() {
    let (mut func, other) = (parse(IDLE), parse(IDLE));
    let (p, n, entry, before) =
        (func.params()[0], func.params()[2], func.entry(), format!("{func:?}"));
    let mut code = func.at_end(entry);
    let tied = Effects::PURE.with(chrec_ir::Behavior::CONVERGENT);
    let errors = [
        (code.memset(p, n, n), "argument 1 of the call must be an i8"),
        (code.memmove(p, p, p), "argument 2 of the call must be an integer"),
        (code.prefetch(other.params()[0], false), "not a value of the function"),
        (code.call("a b", &[], None, Effects::UNKNOWN), "name"),
        (code.call("g", &[], None, tied), "convergent"),
    ];
    for (outcome, expected) in errors {
        assert!(outcome.unwrap_err().to_string().contains(expected), "{outcome:?}");
    }
    assert_eq!(format!("{func:?}"), before);
}

#[test]
fn a_named_call_states_its_effects_and_fits_its_callee() {
    let with = |rest: &str| format!("{IDLE}\n{rest}\ndeclare void @recent(ptr captures(none))");
    let mut reads = Effects::PURE.with(chrec_ir::Behavior::MAY_BE_UNDEFINED);
    reads.reads = Regions::OPERANDS;
    let add = |func: &mut Function| {
        let (arguments, entry) = ([func.params()[0], func.params()[2]], func.entry());
        func.at_end(entry).call("g", &arguments, Some(Type::I32), reads).unwrap();
    };
    let text = edited(&with(""), add);
    assert!(text.contains("declare i32 @g(ptr, i64)"), "{text}");
    let func = parse(&text);
    assert_eq!((func.callee(insts(&func)[0]), func.effects(insts(&func)[0])), (Some("g"), reads));
    let text = edited(&with("declare fastcc i32 @g(ptr, ...)"), add);
    assert!(text.contains("call fastcc i32 (ptr, ...) @g(ptr %p, i64 %n)"), "{text}");

    for clash in ["declare i32 @g(ptr, i32)", "declare i32 @g(ptr)", "@g = global i32 0"] {
        let text = with(clash);
        let module = Module::parse(text.as_bytes()).unwrap();
        let (mut func, source) = module.import(&module.definitions()[0]).unwrap();
        add(&mut func);
        assert_eq!(source.rewrite(&func).unwrap_err().kind(), ErrorKind::Inexpressible, "{clash}");
    }
}

#[test]
fn one_new_callee_cannot_have_two_types() {
    let module =
        Module::parse(b"define void @a(i8 %x) { ret void }\ndefine void @b(i16 %x) { ret void }");
    let module = module.unwrap();
    let rewrites = module.definitions().iter().map(|definition| {
        let (mut func, source) = module.import(definition).unwrap();
        let (x, entry) = (func.params()[0], func.entry());
        func.at_end(entry).call("g", &[x], None, Effects::UNKNOWN).unwrap();
        source.rewrite(&func).unwrap()
    });
    let mut out = Vec::new();
    assert!(module.write(&rewrites.collect::<Vec<_>>(), &mut out).is_err() && out.is_empty());
}

#[test]
fn opaque_instructions_tell_what_they_are() {
    let mut func = parse(
        "define void @f(double %x, <2 x half> %v) personality ptr null {
           %sum = fadd fast double %x, 1.0
           %lane = extractelement <2 x half> %v, i32 0
           %got = invoke i32 @g() to label %on unwind label %pad
         on:
           %next = add i32 %got, 1
           ret void
         pad:
           %caught = landingpad i32 cleanup
           ret void
         }
         declare i32 @g()",
    );
    let mnemonics = ["sum", "lane", "got", "next"].map(|name| func.mnemonic(inst(&func, name)));
    assert_eq!(mnemonics, [Some("fadd"), Some("extractelement"), Some("invoke"), None]);
    assert_eq!(func.callee(inst(&func, "got")), Some("g"));
    let floats = ["x", "lane", "v"].map(|name| func.float_type(func.ty(value(&func, name))));
    assert_eq!(floats, [Some(FloatType::Double), Some(FloatType::Half), None]);
    let (sum, x) = (inst(&func, "sum"), value(&func, "x"));
    let copy = func.before(sum).copy(sum, &[x, x]);
    assert_eq!(func.mnemonic(copy), Some("fadd"));
}

#[test]
fn a_three_way_comparison_is_modelled_and_written_as_it_was() {
    for (name, expected) in [("ucmp", [255, 0, 255]), ("scmp", [255, 0, 1])] {
        let call = format!("%order = call i8 @llvm.{name}.i8.i32(i32 1, i32 %b)");
        let text = format!("define i8 @f(i32 %b) {{\n  {call}\n  ret i8 %order\n}}");
        let func = parse(&text);
        assert!(insts(&func).iter().all(|&it| func.opcode(it) != Opcode::Call));
        let run = |b| Interpreter::new(()).run(&func, &[Datum::int(32, b)]).unwrap();
        assert_eq!([2, 1, -1].map(run), expected.map(|it| vec![Datum::int(8, it)]));
        assert!(edited(&text, |_| {}).contains(&call));
        let changed = edited(&text, |func| {
            let five = func.int(Type::I8, 5);
            func.set_operand(inst(func, "order"), 1, five);
        });
        assert!(changed.contains("%order = select i1"), "{changed}");
    }
}

fn hinted(on_store: &str, on_latch: &str) -> String {
    format!(
        "define void @f(ptr %p, i1 %c) {{
         entry:
           br label %loop
         loop:
           %x = load i8, ptr %p, !llvm.access.group !1
           store i8 %x, ptr %p{on_store}
           br i1 %c, label %loop, label %exit{on_latch}
         exit:
           ret void
         }}
!0 = distinct !{{!0, !2, !3, !{{!\"llvm.loop.unroll.count\", i32 4}}, !{{!\"other\"}}}}
!1 = distinct !{{}}
!2 = !{{!\"llvm.loop.parallel_accesses\", !1}}
!3 = !{{!\"llvm.loop.mustprogress\"}}"
    )
}

fn hints_of(text: &str) -> LoopHints {
    let func = parse(text);
    func.loop_hints(func.succs(func.entry())[0])
}

fn with_hints(text: &str, change: fn(&mut LoopHints)) -> String {
    edited(text, |func| {
        let header = func.succs(func.entry())[0];
        let mut hints = func.loop_hints(header);
        change(&mut hints);
        func.set_loop_hints(header, hints);
    })
}

#[test]
fn a_loop_is_parallel_only_if_all_its_accesses_are_listed() {
    assert!(hints_of(&hinted(", !llvm.access.group !1", ", !llvm.loop !0")).parallel);
    let partly = hints_of(&hinted("", ", !llvm.loop !0"));
    assert_eq!((partly.parallel, partly.unroll), (false, Hint::By(4)));
}

#[test]
fn changed_hints_are_read_back() {
    let changes: [fn(&mut LoopHints); 7] = [
        |_| {},
        |it| it.parallel = true,
        |it| it.parallel = false,
        |it| (it.unroll, it.vectorize) = (Hint::Never, Hint::By(8)),
        |it| (it.unroll, it.vectorize) = (Hint::Always, Hint::Never),
        |it| (it.unroll, it.vectorize) = (Hint::Unset, Hint::Always),
        |it| (it.keep_invariants, it.keep_shape) = (true, true),
    ];
    let (group, node) = (", !llvm.access.group !1", ", !llvm.loop !0");
    for text in [hinted("", ""), hinted("", node), hinted(group, node)] {
        for change in changes {
            let (mut wanted, written) = (hints_of(&text), with_hints(&text, change));
            change(&mut wanted);
            let read = hints_of(&written);
            (wanted.class, wanted.origin) = (read.class, read.origin);
            assert_eq!(read, wanted, "{written}");
            let func = parse(&written);
            let flags = func.block_flags(func.succs(func.entry())[0]);
            assert_eq!(flags.is_empty(), !text.contains(node), "{written}");
        }
    }
}

#[test]
fn a_new_node_keeps_the_old_properties_and_an_access_its_old_groups() {
    let text = with_hints(&hinted("", ", !llvm.loop !0"), |it| it.parallel = true);
    assert_eq!(text.matches("!{!\"other\"}").count(), 2, "{text}");
    let load = text.lines().find(|line| line.contains("load")).unwrap();
    assert!(load.contains("!llvm.access.group !{!") && load.ends_with(", !1}"), "{load}");
}
