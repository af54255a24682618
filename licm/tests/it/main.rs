//! Tests of loop-invariant code motion. Each case is also run before and after.

mod cells;
mod guards;
mod hoist;
mod order;
mod phis;
mod regroup;
mod sink;

use chrec_ir::{Function, Inst, Opcode};
use chrec_loops::{LoopForest, Remarks};

/// A function whose loop, headed by `%loop` and counted by `%i`, holds `body`. `after` ends it.
fn in_loop(body: &str, after: &str) -> Function {
    between("", body, after)
}

/// The same, where `before` starts it.
fn between(before: &str, body: &str, after: &str) -> Function {
    let text = format!(
        "define i8 @f(ptr noalias %p, i8 %a, i8 %b, i1 %c, i1 %d) {{
        entry:
          {before}
          br label %loop
        loop:
          %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
          {body}
          br label %latch
        latch:
          %i.next = add nuw i8 %i, 1
          %more = icmp ult i8 %i.next, 3
          br i1 %more, label %loop, label %exit
        exit:
          {after}
        }}
        @g = global [64 x i8] zeroinitializer
        @h = global i8 0
        @mailbox = global ptr null
        declare void @lock(ptr) memory(argmem: readwrite) nofree nounwind willreturn
        declare void @wait() memory(inaccessiblemem: readwrite) nofree nounwind willreturn
        declare void @use(i8) memory(inaccessiblemem: readwrite) nosync nounwind willreturn
        declare void @check(i8) memory(none)
        declare i8 @risky(i8) memory(none)
        declare i8 @fallible(i8) memory(none) willreturn
        declare i8 @pure(i8) memory(none) nounwind willreturn
        declare i8 @ballot(i8) memory(none) nounwind willreturn convergent
        !0 = !{{i8 1, i8 0}}
        !1 = !{{}}
        !2 = !{{!\"int\", !6, i64 0}}
        !3 = !{{!\"float\", !6, i64 0}}
        !4 = !{{!2, !2, i64 0}}
        !5 = !{{!3, !3, i64 0}}
        !6 = !{{!\"root\"}}"
    );
    chrec_llvm::parse_function(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// `body`, on all iterations but one.
fn sometimes(body: &str) -> String {
    format!(
        "%skip = icmp eq i8 %i, %b\nbr i1 %skip, label %skipped, label %then\nthen:\n{body}\nbr label %skipped\nskipped:"
    )
}

struct Outcome {
    func: Function,
    remarks: Vec<String>,
}

impl Outcome {
    fn of(before: Function) -> Self {
        let (mut func, mut remarks) = (before.clone(), Remarks::enabled());
        chrec_licm::run(&mut func, &mut remarks);
        let coverage =
            chrec_testing::same_behavior(&before, &func).unwrap_or_else(|error| panic!("{error}"));
        assert!(coverage.compared > 0, "no run is defined:\n{before}");
        Self {
            func,
            remarks: remarks.as_slice().iter().map(|remark| remark.message.clone()).collect(),
        }
    }

    fn insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.func.blocks().flat_map(|block| self.func.insts(block))
    }

    fn inst(&self, name: &str) -> Inst {
        let is_named = |&inst: &Inst| {
            self.func.results(inst).any(|value| self.func.value_name(value) == Some(name))
        };
        self.insts().find(is_named).unwrap_or_else(|| panic!("no %{name} in {}", self.func))
    }

    fn depth_of(&self, inst: Inst) -> u32 {
        let forest = LoopForest::new(&self.func);
        forest.loop_of(self.func.block_of(inst)).map_or(0, |lp| forest.depth(lp))
    }

    /// In how many loops the named value is computed.
    fn depth(&self, name: &str) -> u32 {
        self.depth_of(self.inst(name))
    }

    /// The same for each instruction with this opcode, in the order of the text.
    fn depths(&self, opcode: Opcode) -> Vec<u32> {
        self.insts()
            .filter(|&inst| self.func.opcode(inst) == opcode)
            .map(|inst| self.depth_of(inst))
            .collect()
    }
}

fn licm(body: &str) -> Outcome {
    Outcome::of(in_loop(body, "ret i8 0"))
}

#[test]
fn random_programs_keep_their_behavior() {
    chrec_testing::test_pass(|func| chrec_licm::run(func, &mut Remarks::enabled()));
}

#[test]
fn rotated_random_programs_keep_their_behavior() {
    chrec_testing::test_pass(|func| {
        chrec_loops::rotate(func, &mut Remarks::default());
        chrec_licm::run(func, &mut Remarks::default())
    });
}

#[test]
fn a_loop_with_nothing_to_move_is_no_change() {
    let (mut func, mut remarks) =
        (in_loop("call void @use(i8 %i)", "ret i8 0"), Remarks::enabled());
    assert!(!chrec_licm::run(&mut func, &mut remarks));
    assert_eq!(remarks.as_slice()[0].message, "moved nothing");
}

#[test]
fn the_survivor_of_a_merge_keeps_no_promise_that_only_the_host_knows() {
    let outcome = licm(
        "%x = load i8, ptr @h, !range !0\n%y = load i8, ptr @h, !range !0\n\
         call void @use(i8 %x)\ncall void @use(i8 %y)",
    );
    assert_eq!(outcome.depths(Opcode::Load), [0]);
    assert!(outcome.func.is_speculated(outcome.inst("x")));
}
