//! Tests of induction-variable simplification. Each case is also run before and after.

mod counters;
mod deletion;
mod floats;
mod folding;
mod random;
mod widening;

use chrec_ir::{BinaryOp, CastOp, Function, Opcode};
use chrec_loops::{LoopForest, Remarks};

/// A function with this body, whose first block is `%entry`.
fn parse(body: &str) -> Function {
    let text = format!(
        "define i8 @f(i8 noundef %a, i8 noundef %n, i8 %maybe) {{
        entry:
          {body}
        }}
        @g = global [1024 x i8] zeroinitializer
        declare void @use(...) memory(inaccessiblemem: readwrite) nounwind willreturn
        declare i8 @pure(i8) memory(none) nounwind willreturn
        !0 = distinct !{{!0, !1}}
        !1 = !{{!\"llvm.loop.mustprogress\"}}"
    );
    chrec_llvm::parse_function(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// `for (i = 0; test; i++) body`, with `after` at the exit. The body may begin with phis.
fn counting(test: &str, body: &str, after: &str) -> Function {
    let (phis, rest): (Vec<_>, Vec<_>) = body.lines().partition(|line| line.contains("%entry"));
    parse(&format!(
        "br label %loop
        loop:
          %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
          {}
          %more = icmp {test}
          br i1 %more, label %body, label %exit
        body:
          {}
          br label %latch
        latch:
          %i.next = add i8 %i, 1
          br label %loop
        exit:
          {after}",
        phis.join("\n"),
        rest.join("\n"),
    ))
}

struct Outcome {
    func: Function,
    changed: bool,
    remarks: String,
}

impl Outcome {
    fn of(before: Function) -> Self {
        let (mut func, mut remarks) = (before.clone(), Remarks::enabled());
        let changed = chrec_indvars::run(&mut func, &mut remarks);
        let coverage =
            chrec_testing::same_behavior(&before, &func).unwrap_or_else(|error| panic!("{error}"));
        assert!(coverage.compared > 0, "no run is defined:\n{before}");
        let messages: Vec<&str> = remarks.as_slice().iter().map(|r| r.message.as_str()).collect();
        Self { func, changed, remarks: messages.join("; ") }
    }

    fn loops(&self) -> usize {
        LoopForest::new(&self.func).len()
    }

    /// How many instructions in loops have this opcode.
    fn count(&self, opcode: Opcode) -> usize {
        let forest = LoopForest::new(&self.func);
        let insts = forest.children(None).flat_map(|lp| forest.insts(&self.func, lp));
        insts.filter(|&inst| self.func.opcode(inst) == opcode).count()
    }

    fn has(&self, op: BinaryOp) -> bool {
        self.count(Opcode::Binary(op)) > 0
    }

    fn extensions(&self) -> usize {
        self.count(Opcode::Cast(CastOp::SExt)) + self.count(Opcode::Cast(CastOp::ZExt))
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.remarks.contains(words), "{}\n{}", self.remarks, self.func);
        self
    }

    #[track_caller]
    fn never_says(&self, words: &str) -> &Self {
        assert!(!self.remarks.contains(words), "{}\n{}", self.remarks, self.func);
        self
    }
}
