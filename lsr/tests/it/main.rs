//! Tests of strength reduction. Each case is also run before and after.

mod choices;
mod random;
mod soundness;

use chrec_ir::{BinaryOp, Function, Inst, Opcode, Target};
use chrec_loops::{LoopForest, Remarks};

/// A function whose loop holds `body`, and counts `%i` from 0 to `%n`, which is 1 to 8.
fn counted(body: &str, after: &str) -> Function {
    parse(&format!(
        "define i64 @f(ptr %p, ptr %q, i3 noundef %last, i2 noundef %small, i64 %x) {{
        entry:
          %wide = zext i3 %last to i64
          %n = add i64 %wide, 1
          %stride = zext i2 %small to i64
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
          {body}
          br label %latch
        latch:
          %i.next = add nuw nsw i64 %i, 1
          %done = icmp eq i64 %i.next, %n
          br i1 %done, label %exit, label %loop
        exit:
          {after}
        }}"
    ))
}

fn parse(text: &str) -> Function {
    let text = format!(
        "{text}\ndeclare void @use(i64) memory(inaccessiblemem: readwrite) nounwind willreturn"
    );
    chrec_llvm::parse_function(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The shipped targets, and one on which almost any change is a gain.
fn targets() -> [Target; 5] {
    let mut dear = Target::x86_64();
    (dear.costs.multiply, dear.costs.shift, dear.costs.extend) = (200, 200, 200);
    (dear.costs.compare, dear.costs.compare_zero, dear.costs.spill) = (200, 0, 0);
    [Target::x86_64(), Target::aarch64(), Target::rv64(), Target::generic(), dear]
}

struct Outcome {
    func: Function,
    changed: bool,
    remarks: String,
}

impl Outcome {
    fn of(before: &Function, target: &Target) -> Self {
        let (mut func, mut remarks) = (before.clone(), Remarks::enabled());
        let changed = chrec_lsr::run(&mut func, target, &mut remarks);
        let coverage =
            chrec_testing::same_behavior(before, &func).unwrap_or_else(|error| panic!("{error}"));
        assert!(coverage.compared > 0, "no run is defined:\n{before}");
        let remarks =
            remarks.as_slice().iter().map(|remark| format!("{}\n", remark.message)).collect();
        Self { func, changed, remarks }
    }

    /// The instructions that are in some loop.
    fn in_loops(&self) -> Vec<Inst> {
        let forest = LoopForest::new(&self.func);
        forest.children(None).flat_map(|lp| forest.insts(&self.func, lp)).collect()
    }

    fn count(&self, opcode: Opcode) -> usize {
        self.in_loops().into_iter().filter(|&inst| self.func.opcode(inst) == opcode).count()
    }

    fn multiplications(&self) -> usize {
        self.count(Opcode::Binary(BinaryOp::Mul))
    }

    /// How many phis of loops are integers, and how many pointers.
    fn phis(&self) -> (usize, usize) {
        let is_pointer =
            |&inst: &Inst| self.func.is_phi(inst) && self.func.ty(self.func.result(inst)).is_ptr();
        let pointers = self.in_loops().into_iter().filter(is_pointer).count();
        (self.count(Opcode::Phi) - pointers, pointers)
    }

    fn tests_for_zero(&self) -> bool {
        self.in_loops().into_iter().any(|inst| {
            matches!(self.func.opcode(inst), Opcode::Compare(_))
                && self.func.as_const(self.func.operands(inst)[1]).is_some_and(|int| int.is_zero())
        })
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.remarks, self.func)
    }
}
