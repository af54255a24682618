//! Tests of the loop structure, the loop forms and the invariance service.

mod alias;
mod cleanup;
mod definedness;
mod execution;
mod forest;
mod forms;
mod graphs;
mod invariance;
mod order;
mod poison;
mod rotate;
mod slots;
mod tools;

use chrec_ir::{Block, Function, Inst, Opcode, Value};
use chrec_loops::{Loop, LoopForest};

fn parse(text: &str) -> Function {
    let func = chrec_llvm::parse_function(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_valid(&func);
    func
}

fn assert_valid(func: &Function) {
    chrec_ir::verify(func).unwrap_or_else(|error| panic!("{error}\n{func}"));
}

fn insts(func: &Function) -> impl Iterator<Item = Inst> + '_ {
    func.blocks().flat_map(|block| func.insts(block))
}

fn all(func: &Function, opcode: Opcode) -> Vec<Inst> {
    insts(func).filter(|&inst| func.opcode(inst) == opcode).collect()
}

fn value(func: &Function, name: &str) -> Value {
    let mut values =
        insts(func).flat_map(|inst| func.results(inst)).chain(func.params().iter().copied());
    values
        .find(|&value| func.value_name(value) == Some(name))
        .unwrap_or_else(|| panic!("no %{name} in {func}"))
}

fn inst(func: &Function, name: &str) -> Inst {
    func.def_inst(value(func, name)).unwrap()
}

fn block(func: &Function, name: &str) -> Block {
    func.blocks().find(|&block| func.block_name(block) == Some(name)).unwrap()
}

fn headed_by(func: &Function, forest: &LoopForest, name: &str) -> Loop {
    forest.headed_by(block(func, name)).unwrap()
}

/// A function whose loop, headed by `%loop` and counted by `%i`, holds `body`.
fn in_loop(before: &str, body: &str, after: &str) -> Function {
    parse(&format!(
        "define void @f(ptr %p, ptr %q, ptr noalias %own, ptr dereferenceable(8) align 4 %sized, i32 %n, i32 noundef %m, i1 %c) {{
        entry:
          %slot = alloca [16 x i32]
          {before}
          br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
          {body}
          br label %latch
        latch:
          %i.next = add i32 %i, 1
          %more = icmp ult i32 %i.next, %n
          br i1 %more, label %loop, label %exit
        exit:
          {after}
          ret void
        }}
        @g = global [256 x i32] zeroinitializer, align 4
        @h = global i32 0, align 4
        @table = constant i32 7, align 4
        declare void @unknown()
        declare void @keep(ptr)
        declare ptr @llvm.stacksave()
        declare void @llvm.stackrestore(ptr)
        declare void @fill(ptr) memory(argmem: write) nounwind willreturn nosync nofree
        declare i32 @peek(ptr) memory(argmem: read) nounwind willreturn nosync
        declare i32 @pure(i32) memory(none) nounwind willreturn
        declare i32 @ballot(i32) memory(none) nounwind willreturn convergent
        !0 = !{{!\"root\"}}
        !1 = !{{!\"int\", !0, i64 0}}
        !2 = !{{!\"float\", !0, i64 0}}
        !3 = !{{!1, !1, i64 0}}
        !4 = !{{!2, !2, i64 0}}
        !5 = distinct !{{!5}}
        !6 = distinct !{{!6, !5}}
        !7 = !{{!6}}
        !8 = !{{!\"r14\"}}
        !9 = !{{!\"r15\"}}
        !10 = !{{!\"\", !1, i64 0}}
        !11 = !{{!\"\", !1, i64 0, !2, i64 4}}
        !12 = !{{!10, !1, i64 0}}
        !13 = !{{!11, !1, i64 0}}"
    ))
}
