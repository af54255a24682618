//! What the engine is told.

use chrec_ir::{
    Addressing, AliasScope, Behavior, BlockFlags, Effects, Int, Opcode, Regions, Type, ValueDef,
};
use chrec_llvm::Module;

use crate::{inst, insts, parse, value};

#[test]
fn addresses_follow_the_data_layout() {
    let address = |target: &str| {
        let func = parse(&format!(
            "{target}\n%outer = type {{ i8, [3 x %inner] }}\n%inner = type {{ i16, i64 }}
             define ptr @f(ptr %p, i32 %i) {{
               %q = getelementptr %outer, ptr %p, i8 -1, i32 1, i32 %i, i32 1
               ret ptr %q }}"
        ));
        func.addressing(inst(&func, "q")).clone()
    };
    assert_eq!(address("target datalayout = \"i64:64\""), Addressing::new(-56 + 8 + 8, [16]));
    assert_eq!(address("target triple = \"x86_64-linux\""), Addressing::new(-56 + 8 + 8, [16]));
    assert_eq!(address(""), Addressing::new(-40 + 4 + 4, [12]));
}

#[test]
fn what_has_no_fixed_meaning_is_opaque() {
    let func = parse(
        "target datalayout = \"p1:128:128:128:64-ni:2\"
         define void @f(ptr %p, ptr addrspace(1) %fat, ptr addrspace(2) %moving, i5000 %wide) {
           %a = getelementptr <vscale x 4 x i8>, ptr %p, i64 1
           %b = getelementptr i8, ptr addrspace(1) %fat, i64 1
           %c = ptrtoint ptr addrspace(2) %moving to i64
           %d = add i5000 %wide, 1
           %e = add someday i8 1, 1
           %f = frobnicate i8 %e, ptr %p
           ret void }",
    );
    for name in ["a", "b", "c", "d", "e", "f"] {
        assert_eq!(func.opcode(inst(&func, name)), Opcode::Opaque);
        assert_eq!(func.effects(inst(&func, name)) == Effects::PURE, name != "f");
    }
    assert_eq!(func.operands(inst(&func, "f")), [value(&func, "e"), value(&func, "p")]);
}

#[test]
fn only_a_final_constant_has_contents() {
    let object = |definition: &str| {
        let func = parse(&format!(
            "{definition}\ndefine ptr @f() {{ ret ptr getelementptr (i16, ptr @g, i8 1) }}"
        ));
        let ValueDef::Symbol(symbol, 2) = func.def(func.operands(insts(&func)[0])[0]) else {
            panic!()
        };
        func.symbol(symbol)
            .object
            .as_ref()
            .map(|object| object.contents.as_deref().map(<[u8]>::to_vec))
    };
    assert_eq!(
        object("@g = constant { i8, i16 } { i8 -1, i16 258 }"),
        Some(Some(vec![255, 0, 2, 1]))
    );
    assert_eq!(object("target datalayout = \"E\"\n@g = constant i16 258"), Some(Some(vec![1, 2])));
    assert_eq!(object("@g = constant [2 x i8] c\"a\\00\""), Some(Some(vec![b'a', 0])));
    assert_eq!(object("@g = constant [2 x i8] [i8 1, i8 undef]"), Some(None));
    assert_eq!(object("@g = global i16 1"), Some(None));
    assert_eq!(object("@g = external constant i16"), Some(None));
    assert_eq!(object("@g = weak constant i16 1"), None);
    assert_eq!(object("@h = constant i16 1\n@g = alias i16, ptr @h"), None);
}

fn effects_of(declared: &str, at_site: &str) -> Effects {
    let func = parse(&format!(
        "declare i8 @g(ptr) {declared}
         define void @f(ptr %p) {{\n%r = call i8 @g(ptr %p) {at_site}\nret void }}
         attributes #0 = {{ nounwind willreturn \"key\"=\"value\" }}"
    ));
    func.effects(inst(&func, "r"))
}

#[test]
fn calls_have_the_effects_that_their_attributes_leave() {
    assert_eq!(effects_of("", ""), Effects::UNKNOWN);
    assert_eq!(effects_of("memory(none) speculatable", "#0"), Effects::PURE);
    assert_eq!(effects_of("#0 argmemonly", "readonly"), effects_of("memory(argmem: read) #0", ""));
    let mixed = effects_of("memory(read, argmem: write) nosync nofree #0", "");
    assert_eq!((mixed.reads, mixed.writes), (Regions::ALL - Regions::OPERANDS, Regions::OPERANDS));
    assert_eq!(mixed.behavior, Behavior::MAY_BE_UNDEFINED);
    assert!(effects_of("argmemonly #0", "").synchronizes());
    assert!(!effects_of("memory(argmem: read) #0", "").synchronizes());
    assert!(effects_of("memory(argmem: read) nounwind", "").synchronizes());
    assert!(effects_of("memory(none) convergent #0", "").synchronizes());
    assert!(effects_of("returns_twice", "").behavior.contains(Behavior::PINNED));
    assert_eq!(effects_of("readnone", "[ \"deopt\"() ]").reads, Regions::ALL);
}

#[test]
fn intrinsics_and_arguments() {
    let func = parse(
        "declare void @g(ptr captures(none), ptr readonly, ptr captures(address))
         define void @f(ptr %p) vscale_range(2, 16) {
           call void @g(ptr %p, ptr nocapture %p, ptr %p)
           %slot = alloca i64
           call void @llvm.lifetime.start.p0(i64 8, ptr %slot)
           call void @llvm.lifetime.end.p0(i64 4, ptr %slot)
           call void @llvm.write_register.i64(metadata !{!\"x18\"}, i64 0)
           %same = call i32 @llvm.read_register.i32(metadata !{!\"w18\"})
           %other = call i64 @llvm.read_register.i64(metadata !{!\"x19\"})
           %scale = call i64 @llvm.vscale.i64()
           ret void }",
    );
    let [call, _, whole, part, write, same, other, scale, _] = insts(&func)[..] else { panic!() };
    assert_eq!(
        (func.effects(call).uncaptured_operands, func.effects(call).unwritten_operands),
        (0b110, 0b100)
    );
    assert_eq!((func.opcode(whole), func.opcode(part)), (Opcode::Lifetime, Opcode::Call));
    let clobbers =
        |read| func.effects(write).writes_resources.intersects(func.effects(read).reads_resources);
    assert!(clobbers(same) && !clobbers(other));
    assert_eq!(func.effects(scale), Effects::PURE);
    assert_eq!(
        func.promises(func.result(scale)).unwrap().range,
        Some((Int::new(64, 2), Int::new(64, 17)))
    );
}

#[test]
fn promises() {
    let func = parse(
        "define void @f(ptr noalias nonnull align 8 dereferenceable(4) %p, i8 range(i8 -1, 5) %n, i8 %m) {
           %x = load i8, ptr %p, !range !{i8 1, i8 3, i8 7, i8 9}, !noundef !{}
           ret void }",
    );
    let promises = |name| func.promises(value(&func, name));
    let pointer = promises("p").unwrap();
    assert!(
        pointer.no_alias && pointer.non_null && (pointer.align, pointer.dereferenceable) == (8, 4)
    );
    assert_eq!(promises("n").unwrap().range, Some((Int::signed(8, -1), Int::new(8, 5))));
    assert_eq!(promises("x").unwrap().range, Some((Int::new(8, 1), Int::new(8, 9))));
    assert!(promises("x").unwrap().well_defined && !promises("n").unwrap().well_defined);
    assert_eq!((promises("m"), func.ty(value(&func, "m"))), (None, Type::I8));
}

#[test]
fn a_loop_must_progress_only_if_all_its_back_edges_say_so() {
    let flags = |second: &str| {
        let func = parse(&format!(
            "define void @f(i1 %c) {{
               br label %a
             a: br i1 %c, label %a, label %b, !llvm.loop !0
             b: br label %a {second}
             }}\n!0 = distinct !{{!0, !1}}\n!1 = !{{!\"llvm.loop.mustprogress\"}}"
        ));
        func.block_flags(func.succs(func.entry())[0])
    };
    assert_eq!(flags(", !llvm.loop !0"), BlockFlags::MUST_PROGRESS);
    assert_eq!(flags(""), BlockFlags::NONE);
}

#[test]
fn alias_metadata() {
    let func = parse(
        r#"define void @f(ptr %p) {
             call void @llvm.experimental.noalias.scope.decl(metadata !{!11})
             %char = load i8, ptr %p, !tbaa !{!1, !1, i64 0}
             %int = load i8, ptr %p, !tbaa !{!2, !2, i64 0}
             %twin = load i8, ptr %p, !tbaa !{!5, !5, i64 0}
             %float = load i8, ptr %p, !tbaa !{!3, !3, i64 0}
             %first = load i8, ptr %p, !tbaa !{!4, !2, i64 0}
             %second = load i8, ptr %p, !tbaa !{!4, !2, i64 4}
             %foreign = load i8, ptr %p, !tbaa !{!6, !6, i64 0}
             %inside = load i8, ptr %p, !alias.scope !{!11}
             %both = load i8, ptr %p, !alias.scope !{!11, !12}
             %outside = load i8, ptr %p, !noalias !{!11}
             ret void }
           !0 = !{!"root"}
           !1 = !{!"char", !0, i64 0}
           !2 = !{!"int", !1, i64 0}
           !3 = !{!"float", !1, i64 0}
           !4 = !{!"pair", !2, i64 0, !2, i64 4}
           !5 = !{!"int", !1, i64 0}
           !6 = !{!"long", !{!"other root"}, i64 0}
           !10 = distinct !{!10}
           !11 = distinct !{!11, !10}
           !12 = distinct !{!12, !10}"#,
    );
    let tag = |name| func.access(inst(&func, name)).tag.unwrap();
    let disjoint = |a, b, renewed: &[AliasScope]| {
        func.alias_rules().unwrap().are_disjoint(tag(a), tag(b), renewed)
    };
    let never_reads = |a, b| func.alias_rules().unwrap().never_reads(tag(a), tag(b));
    assert!(disjoint("inside", "outside", &[]) && disjoint("outside", "inside", &[]));
    for (a, b) in [("int", "float"), ("first", "second"), ("first", "float")] {
        assert!(never_reads(a, b) && never_reads(b, a) && !disjoint(a, b, &[]), "{a} {b}");
    }
    for (a, b) in [
        ("char", "second"),
        ("int", "second"),
        ("int", "twin"),
        ("int", "foreign"),
        ("both", "outside"),
    ] {
        assert!(!disjoint(a, b, &[]) && !disjoint(b, a, &[]), "{a} {b}");
        assert!(!never_reads(a, b) && !never_reads(b, a), "{a} {b}");
    }
    let Opcode::DeclareScope(scope) = func.opcode(insts(&func)[0]) else { panic!() };
    assert!(!disjoint("inside", "outside", &[scope]));
}

#[test]
fn source_locations() {
    let text = br#"define void @f() {
          br label %a
        a: br label %a, !dbg !DILocation(line: 9, scope: !1), !llvm.loop !0
        }
        !0 = distinct !{!0, !DILocation(line: 7, column: 3, scope: !1)}
        !1 = distinct !DISubprogram(name: "f", file: !DIFile(filename: "a\20b.c", directory: ""))"#;
    let module = Module::parse(text).unwrap();
    let (func, source) = module.import(module.definition("f").unwrap()).unwrap();
    let header = func.succs(func.entry())[0];
    assert_eq!(source.loop_location(&func, header).unwrap().to_string(), "a b.c:7:3");
    assert_eq!(source.location(&func, func.terminator(header)).unwrap().to_string(), "a b.c:9");
    assert_eq!(source.location(&func, func.terminator(func.entry())), None);
}

#[test]
fn a_select_with_fast_math_flags_is_opaque() {
    let func = parse(
        "define float @f(i1 %c, float %x) {
           %plain = select i1 %c, float %x, float 1.0
           %fast = select nnan i1 %c, float %x, float %plain
           ret float %fast }",
    );
    let opcodes = ["plain", "fast"].map(|name| func.opcode(inst(&func, name)));
    assert_eq!(opcodes, [Opcode::Select, Opcode::Opaque]);
}

#[test]
fn an_address_that_turns_back_loses_its_flags() {
    let text = "define void @f(ptr %p) {
  %on = getelementptr inbounds [4 x i8], ptr %p, i64 1, i64 2
  %back = getelementptr inbounds [4 x i8], ptr %p, i64 -1, i64 2
  ret void
}";
    let func = parse(text);
    assert_eq!(["on", "back"].map(|name| func.flags(inst(&func, name)).is_empty()), [false, true]);
    let written = crate::edited(text, |_| {});
    assert!(
        written.contains("%on = getelementptr inbounds [")
            && written.contains("%back = getelementptr [")
    );
}
