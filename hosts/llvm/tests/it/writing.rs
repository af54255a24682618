//! What becomes of a pass's edits in the text.

use chrec_ir::interpreter::{Cause, Datum, Interpreter};
use chrec_ir::{Access, BinaryOp, CastOp, Edge, Flags, Function, Opcode, Type};
use chrec_llvm::{ErrorKind, Module, Program};

use crate::{edited, inst, insts, value};

#[track_caller]
fn assert_has(text: &str, lines: &[&str]) {
    lines.iter().for_each(|line| assert!(text.contains(line), "no `{line}` in:\n{text}"));
}

fn last(func: &Function) -> chrec_ir::Inst {
    *insts(func).last().unwrap()
}

#[test]
fn names_are_made_valid_and_unique() {
    let text = edited(
        "define void @f(i8 %0) {\n  %x = add i8 %0, 1\n  %2 = add i8 %x, 2\n  ret void\n}",
        |func| {
            let (x, param) = (inst(func, "x"), func.params()[0]);
            func.before(x).copy(x, &[param, param]);
            for name in ["2", "a\"\n", "x"] {
                let new = func.before(x).mul(param, param);
                func.set_value_name(new, name);
            }
        },
    );
    assert_has(
        &text,
        &[
            "%x.1 = add i8 %0, %0",
            "%2 = mul",
            "%\"a\\22\\0A\" = mul",
            "%x.2 = mul",
            "%3 = add i8 %x, 2",
        ],
    );
}

#[test]
fn block_addresses_follow_their_blocks_and_use_list_orders_go() {
    let text = "@a = global ptr blockaddress(@f, %1) ; blockaddress(@f, %1)
        define void @f() {\n br label %1\n1:\n indirectbr ptr blockaddress(@f, %1), [label %1]
        uselistorder label %1, { 1, 0 }\n}\nuselistorder ptr @f, { 1, 0 }";
    let text = edited(text, |func| _ = func.split_block(func.terminator(func.entry())));
    assert_has(
        &text,
        &["blockaddress(@f, %2) ; blockaddress(@f, %1)", "blockaddress(@f, %2), [label %2]"],
    );
    assert!(!text.contains("uselistorder"));
}

#[test]
fn flags_are_written_only_where_the_version_has_them() {
    let widened = |evidence: &str| {
        edited(&format!("define void @f(i8 %x) {{\n{evidence}\nret void }}"), |func| {
            let (x, ret) = (value(func, "x"), last(func));
            func.before(ret).flags(Flags::NON_NEGATIVE).cast(CastOp::ZExt, x, Type::I16);
        })
    };
    assert_has(&widened("; or disjoint i8"), &["= zext i8 %x to i16"]);
    assert_has(&widened("%y = or disjoint i8 %x, 1"), &["= zext nneg i8 %x to i16"]);
}

#[test]
fn speculation_drops_promises() {
    let text = "declare i8 @g(ptr)\ndefine void @f(ptr %p) {
        %x = load i8, ptr %p, align 1, !range !0, !tbaa !0, !annotation !0
        %y = call noundef zeroext i8 @g(ptr nonnull align 4 %p)\nret void }\n!0 = !{i8 0, i8 2}";
    let text =
        edited(text, |func| insts(func).into_iter().for_each(|inst| func.mark_speculated(inst)));
    assert_has(
        &text,
        &["%x = load i8, ptr %p, align 1, !annotation !0\n", "%y = call zeroext i8 @g(ptr %p)\n"],
    );
}

#[test]
fn new_addresses_take_few_instructions() {
    let address = |offset, scales: &[i64]| {
        edited("define void @f(ptr %p, i32 %i) { ret void }", |func| {
            let (p, i, ret) = (value(func, "p"), value(func, "i"), last(func));
            let indices: Vec<_> = scales.iter().map(|&scale| (i, scale)).collect();
            func.before(ret).flags(Flags::IN_BOUNDS | Flags::NSW).ptr_add(p, offset, &indices);
        })
    };
    assert_has(&address(-8, &[]), &["%1 = getelementptr inbounds i8, ptr %p, i64 -8\n"]);
    assert_has(&address(0, &[4]), &["%1 = getelementptr inbounds [4 x i8], ptr %p, i32 %i\n"]);
    assert_has(
        &address(3, &[4, 12]),
        &["%1 = getelementptr [3 x [4 x i8]], ptr %p, i32 %i, i32 %i, i64 3\n"],
    );
    assert_has(
        &address(0, &[4, 6]),
        &["[6 x i8], ptr %p, i32 %i\n", "%1 = getelementptr [4 x i8], ptr %address.1"],
    );
    assert_has(
        &address(0, &[-4]),
        &["sext i32 %i to i64", "mul i64 %index.1, -4", "getelementptr i8, ptr %p"],
    );
}

#[test]
fn typed_pointers_are_cast() {
    let text = "define i16* @f(i32* %p) {\n%q = bitcast i32* %p to i16*\nret i16* %q }";
    let text = edited(text, |func| {
        let (p, ret) = (value(func, "p"), last(func));
        let next = func.before(ret).ptr_add(p, 4, &[]);
        func.before(ret).load(Type::I64, next, Access::of_size(8));
    });
    assert_has(
        &text,
        &["%cast.1 = bitcast i32* %p to i8*", "%1 = getelementptr i8, i8* %cast.1, i64 4"],
    );
    assert_has(
        &text,
        &["%2 = load i64, i64* %cast.2", "%cast.3 = bitcast i32* %p to i16*", "ret i16* %cast.3"],
    );
}

#[test]
fn an_overflow_struct_is_rebuilt_only_if_its_parts_change() {
    let text = "define { i8, i1 } @f(i8 %x) {
        %r = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %x, i8 1)
        %wraps = extractvalue { i8, i1 } %r, 1\nret { i8, i1 } %r }";
    assert_has(&edited(text, |_| ()), &["%checked.1 = call", "ret { i8, i1 } %checked.1"]);
    let text = edited(text, |func| {
        let (wraps, never) = (value(func, "wraps"), func.int(Type::BOOL, 0));
        func.replace_all_uses(wraps, never);
    });
    assert_has(&text, &["%r = insertvalue { i8, i1 } %half.2, i1 false, 1", "ret { i8, i1 } %r"]);
}

const LOOP: &str = "define void @f(i8 %n) !dbg !2 {
entry:
    #dbg_value(i8 7, !3, !DIExpression(), !4)
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %twin = add i8 %i, 0
  %dead = mul i8 %i, 3
    #dbg_value(i8 %twin, !3, !DIExpression(), !4)
  call void @llvm.dbg.value(metadata !DIArgList(i8 %dead, i8 %n), metadata !5, metadata !DIExpression())
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}
!0 = distinct !{!0}\n!2 = !{}\n!3 = !{}\n!4 = !{}\n!5 = !{}";

#[test]
fn debug_records_follow_replacements_and_never_lie() {
    let text = edited(LOOP, |func| {
        assert!(!func.is_used(value(func, "dead")));
        func.replace_all_uses(value(func, "twin"), value(func, "i"));
        func.remove_inst(inst(func, "twin"));
        func.remove_inst(inst(func, "dead"));
    });
    assert_has(
        &text,
        &[
            "#dbg_value(i8 7, !3",
            "#dbg_value(i8 %i, !3",
            "DW_OP_LLVM_arg, 0, DW_OP_constu, 3, DW_OP_mul",
        ],
    );
    let without_loop = edited(LOOP, |func| {
        let header = func.succs(func.entry())[0];
        func.redirect(Edge::new(func.entry(), 0), func.succs(header)[1]);
        func.remove_blocks(&[header]);
    });
    assert_has(&without_loop, &["#dbg_value(i8 poison, !3"]);
}

#[test]
fn loop_metadata_moves_to_the_back_edge() {
    let text = edited(LOOP, |func| _ = func.split_edge(Edge::new(func.succs(func.entry())[0], 0)));
    assert_has(&text, &["br label %loop, !llvm.loop !0\n", "label %exit\n"]);
}

#[test]
fn declarations_and_the_hook_are_added_once() {
    let instrument = |func: &mut Function| {
        if func.name() == "f" {
            let (header, ret, zero) =
                (func.succs(func.entry())[0], last(func), func.int(Type::I64, 0));
            for exact in [true, false] {
                let least = func.before(ret).binary(BinaryOp::UMin, zero, zero);
                func.before(ret).inst(Opcode::CheckCount { header, exact }, &[zero, least], &[]);
            }
        }
    };
    let declared = format!("declare void @chrec_check_count(i64, i64, i32, ptr)\n{LOOP}");
    let twice = edited(&edited(&declared, instrument), instrument);
    assert_has(
        &twice,
        &["i32 1, ptr @chrec.loop.1.0), !dbg !DILocation(line: 0, scope: !2)", "c\"f:loop\\00\""],
    );
    for once in ["define weak void @chrec_check_count", "declare i64 @llvm.umin.i64(i64, i64)"] {
        assert_eq!(twice.matches(once).count(), 1);
    }
}

#[test]
fn a_new_trap_calls_an_intrinsic_that_is_declared_once() {
    let guard = |func: &mut Function| {
        if let &[condition] = func.params() {
            let (entry, fails, holds) = (func.entry(), func.add_block(), func.add_block());
            func.remove_inst(func.terminator(entry));
            func.at_end(entry).branch(condition, fails, holds);
            func.at_end(fails).terminate(Opcode::OpaqueTerminator, &[], &[], &[]);
            let (check, zero) =
                (Opcode::CheckCount { header: entry, exact: true }, func.int(Type::I64, 0));
            func.at_end(holds).inst(check, &[zero, zero], &[]);
            func.at_end(holds).ret(&[]);
        }
    };
    let once =
        edited("define void @f(i1 %c) { ret void }\ndefine void @g(i1 %c) { ret void }", guard);
    for text in [&once, &edited(&once, guard)] {
        assert_eq!(text.matches("declare void @llvm.trap()").count(), 1, "{text}");
    }
    let module = Module::parse(once.as_bytes()).unwrap();
    let program = Program::new(&module);
    let f = program.function("f").unwrap().unwrap();
    let run = |fails| Interpreter::new(&program).run(f, &[Datum::int(1, fails)]);
    assert!(run(0).is_ok());
    assert!(matches!(run(1).unwrap_err().cause, Cause::Trap(_)));
}

#[test]
fn what_llvm_cannot_say_is_refused() {
    let module =
        Module::parse(b"define i8 @f(i8 %x) {\n %y = musttail call i8 @f(i8 %x)\n ret i8 %y }")
            .unwrap();
    let (mut func, source) = module.import(&module.definitions()[0]).unwrap();
    let rewrite = source.rewrite(&func).unwrap();
    assert!(module.write([&rewrite, &rewrite], std::io::sink()).is_err());
    let (x, ret) = (value(&func, "x"), last(&func));
    func.before(ret).add(x, x);
    let error = source.rewrite(&func).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Inexpressible);
    assert!(error.line() == 2 && error.message().ends_with("a return must follow it"), "{error}");
}
