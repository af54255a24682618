//! Tests of loop versioning. Each case is also run before and after.

mod checks;
mod indices;
mod random;
mod rust;

use chrec_ir::interpreter::{Datum, Frame, Observer};
use chrec_ir::{BlockFlags, CastOp, Edge, Function, Heat, Opcode};
use chrec_loops::{Loop, LoopForest, Remarks};
use chrec_testing::{Input, Sandbox, same_behavior};

/// A function of `%n` and `%m` with these blocks, and a block `%fail` that traps.
fn function(ty: &str, blocks: &str) -> Function {
    let text = format!(
        "define void @f({ty} %n, {ty} %m) {{
        entry:
          {blocks}
        fail:
          call void @llvm.trap()
          unreachable
        exit:
          ret void
        }}
        @g = global [1024 x i8] zeroinitializer
        declare void @use(i64) memory(inaccessiblemem: readwrite) nounwind willreturn
        declare void @barrier() convergent"
    );
    chrec_llvm::parse_function(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// `for (%name = 0; %name < bound; %name++) body`, entered from `from` and left to `to`.
fn counted(name: &str, bound: &str, from: &str, body: &str, to: &str) -> String {
    format!(
        "br label %{name}.loop
        {name}.loop:
          %{name} = phi i8 [ 0, %{from} ], [ %{name}.next, %{name}.latch ]
          %{name}.more = icmp slt i8 %{name}, {bound}
          br i1 %{name}.more, label %{name}.body, label %{to}
        {name}.body:
          {body}
          br label %{name}.latch
        {name}.latch:
          %{name}.next = add i8 %{name}, 1
          br label %{name}.loop"
    )
}

/// Two loops: `%i` below `%n` around `%j` below `bound`.
fn nest(bound: &str, body: &str) -> Function {
    let inner = counted("j", bound, "i.body", body, "j.done") + "\nj.done:";
    function("i8", &counted("i", "%n", "entry", &inner, "exit"))
}

/// The function without cold blocks, as it would come back from a host, and with this heat in its loops.
fn with_heat(mut func: Function, heat: Heat) -> Function {
    let forest = LoopForest::new(&func);
    for block in func.blocks().collect::<Vec<_>>() {
        func.set_block_flags(block, func.block_flags(block) - BlockFlags::COLD);
    }
    forest.loops().for_each(|lp| func.set_heat(forest.header(lp), heat));
    func
}

struct Outcome {
    func: Function,
    forest: LoopForest,
    remarks: Vec<String>,
}

impl Outcome {
    /// With hot loops, so that the test alone decides which copy runs.
    fn of(before: &Function) -> Self {
        Self::of_unknown_heat(&with_heat(before.clone(), Heat::Hot))
    }

    fn of_unknown_heat(before: &Function) -> Self {
        let (mut func, mut remarks) = (before.clone(), Remarks::enabled());
        chrec_versioning::run(&mut func, &mut remarks);
        let coverage = same_behavior(before, &func).unwrap_or_else(|error| panic!("{error}"));
        assert!(coverage.compared > 0, "no run is defined:\n{before}");
        let remarks =
            remarks.as_slice().iter().map(|it| format!("{}: {}", it.header_name, it.message));
        Self { forest: LoopForest::new(&func), func, remarks: remarks.collect() }
    }

    fn of_loop(body: &str) -> Self {
        Self::of(&function("i8", &counted("i", "%n", "entry", body, "exit")))
    }

    fn is_copy(&self, lp: Loop) -> bool {
        self.func.block_name(self.forest.header(lp)).is_some_and(|name| name.ends_with(".copy"))
    }

    fn copies(&self) -> impl Iterator<Item = Loop> + '_ {
        self.forest.loops().filter(|&lp| self.is_copy(lp))
    }

    /// How many exits besides one, and how many extensions, the copied loops have.
    fn left_in_copies(&self) -> (usize, usize) {
        let is_extension =
            |&inst: &_| matches!(self.func.opcode(inst), Opcode::Cast(CastOp::SExt | CastOp::ZExt));
        assert!(self.copies().next().is_some(), "no copy: {:?}", self.remarks);
        let insts = self.copies().flat_map(|lp| self.forest.insts(&self.func, lp));
        let exits = self.copies().map(|lp| self.forest.exit_edges(lp).len() - 1);
        (exits.sum(), insts.filter(is_extension).count())
    }

    /// Whether these arguments lead into a copy.
    fn is_fast(&self, n: i8, m: i8) -> bool {
        struct Entered<'a>(&'a Outcome, bool);
        impl Observer for Entered<'_> {
            fn edge(&mut self, _: &Frame<'_>, edge: Edge) {
                self.1 |= self.0.forest.loop_of(edge.from).is_some_and(|lp| self.0.is_copy(lp));
            }
        }
        let mut entered = Entered(self, false);
        let input = Input::new([n, m].map(|value| Datum::int(8, value.into())));
        Sandbox::new(&self.func).run_observed(&input, &mut entered);
        entered.1
    }

    #[track_caller]
    fn assert_refused(&self, reason: &str) {
        assert_eq!(self.copies().count(), 0, "{:?}", self.remarks);
        assert!(self.remarks.iter().any(|remark| remark.contains(reason)), "{:?}", self.remarks);
    }
}
