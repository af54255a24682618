//! Tests of loop fusion. Each case is also run before and after.

mod between;
mod memory_order;
mod order;
mod peeling;
mod random;
mod shapes;

use chrec_ir::Function;
use chrec_loops::{LoopForest, Remarks};
use chrec_testing::same_behavior;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    TopTested,
    Rotated,
    Guarded,
    /// The test is after the body, but not in the latch.
    MiddleTested,
}

const FORMS: [Form; 4] = [Form::TopTested, Form::Rotated, Form::Guarded, Form::MiddleTested];

/// A loop in which `%#` counts up to `bound`, where `#` stands for `name`. `%#.w` is the counter as
/// an index. If the body defines `%#.add`, then `%#.sum` is afterwards `start` plus all of them.
fn counted(form: Form, name: &str, bound: &str, start: &str, body: &str) -> String {
    let (enter, top, bottom, sums) = match form {
        Form::TopTested => (
            "br label %#.loop",
            "%#.more = icmp ult i4 %#, BOUND\nbr i1 %#.more, label %#.body, label %#.exit",
            "br label %#.loop",
            "[ %#.s, %#.loop ]",
        ),
        Form::Rotated => ("br label %#.loop", "br label %#.body", "TEST", "[ %#.t, %#.latch ]"),
        Form::MiddleTested => (
            "br label %#.loop",
            "br label %#.body",
            "%#.more = icmp ult i4 %#.next, BOUND\nbr i1 %#.more, label %#.tail, label %#.exit
            #.tail:\nbr label %#.loop",
            "[ %#.t, %#.latch ]",
        ),
        Form::Guarded => (
            "%#.runs = icmp ne i4 BOUND, 0\nbr i1 %#.runs, label %#.loop, label %#.exit",
            "br label %#.body",
            "TEST",
            "[ %#.t, %#.latch ], [ START, %#.start ]",
        ),
    };
    let back = if form == Form::MiddleTested { "tail" } else { "latch" };
    let addend = if body.contains("%#.add") { "%#.add" } else { "1" };
    format!(
        "br label %#.start
        #.start:
          {enter}
        #.loop:
          %# = phi i4 [ 0, %#.start ], [ %#.next, %#.{back} ]
          %#.s = phi i8 [ START, %#.start ], [ %#.t, %#.{back} ]
          %#.w = zext i4 %# to i64
          {top}
        #.body:
          {body}
          br label %#.latch
        #.latch:
          %#.t = add i8 %#.s, {addend}
          %#.next = add nuw i4 %#, 1
          {bottom}
        #.exit:
          %#.sum = phi i8 {sums}\n"
    )
    .replace(
        "TEST",
        "%#.more = icmp ult i4 %#.next, BOUND\nbr i1 %#.more, label %#.loop, label %#.exit",
    )
    .replace("BOUND", bound)
    .replace("START", start)
    .replace('#', name)
}

/// `%name`: the address `offset` bytes past `stride` times the counter, in the middle of an array.
fn address(name: &str, array: &str, stride: i32, offset: i32) -> String {
    format!(
        "%{name}.step = mul i64 %#.w, {stride}
        %{name}.index = add i64 %{name}.step, {}
        %{name} = getelementptr i8, ptr {array}, i64 %{name}.index\n",
        offset + 128
    )
}

fn store(ty: &str, array: &str, stride: i32, offset: i32) -> String {
    address("#.to", array, stride, offset)
        + &format!("%#.value = zext i4 %# to {ty}\nstore {ty} %#.value, ptr %#.to, align 1\n")
}

fn load(array: &str, stride: i32, offset: i32) -> String {
    address("#.from", array, stride, offset) + "%#.add = load i8, ptr %#.from\n"
}

fn function(blocks: &str, result: &str) -> Function {
    let text = format!(
        "define i8 @f(i4 %n, i4 %m, ptr %p) {{
        entry:
          {blocks}
          ret i8 {result}
        }}
        @a = global [512 x i8] zeroinitializer
        @b = global [512 x i8] zeroinitializer
        @cell = global i8 0
        @mailbox = global ptr null
        declare ptr @calloc(i64, i64) memory(inaccessiblemem: readwrite) nosync nounwind willreturn
        declare void @lock(ptr) memory(argmem: readwrite) nofree nounwind willreturn
        declare void @use(i4) memory(inaccessiblemem: readwrite) nosync nounwind willreturn
        declare void @check(i4) memory(none)
        declare void @barrier() memory(none) nounwind willreturn convergent
        !0 = !{{!\"root\"}}
        !1 = !{{!\"int\", !0, i64 0}}
        !2 = !{{!\"float\", !0, i64 0}}
        !3 = !{{!1, !1, i64 0}}
        !4 = !{{!2, !2, i64 0}}"
    );
    chrec_llvm::parse_function(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

struct Outcome {
    func: Function,
    loops: usize,
    remarks: Vec<String>,
}

impl Outcome {
    fn of(before: &Function) -> Self {
        let (mut func, mut remarks) = (before.clone(), Remarks::enabled());
        chrec_fusion::run(&mut func, &mut remarks);
        let coverage = same_behavior(before, &func).unwrap_or_else(|error| panic!("{error}"));
        assert!(coverage.compared > 0, "no run is defined:\n{before}");
        let remarks =
            remarks.as_slice().iter().map(|it| format!("{}: {}", it.header_name, it.message));
        Self { loops: LoopForest::new(&func).len(), func, remarks: remarks.collect() }
    }

    /// Two loops, over `%i` and `%j`, with code between them.
    fn of_pair(form: Form, first: &str, between: &str, second: &str) -> Self {
        let blocks = counted(form, "i", "%n", "0", first)
            + between
            + "\n"
            + &counted(form, "j", "%n", "0", second)
            + "%both = xor i8 %i.sum, %j.sum";
        Self::of(&function(&blocks, "%both"))
    }

    #[track_caller]
    fn assert_fused(&self) {
        assert_eq!(self.loops, 1, "{:?}", self.remarks);
    }

    #[track_caller]
    fn assert_refused(&self, reason: &str) {
        assert!(self.remarks.iter().all(|it| !it.contains("fused into")), "{:?}", self.remarks);
        assert!(self.remarks.iter().any(|it| it.contains(reason)), "{:?}", self.remarks);
    }
}

#[test]
fn nests_with_rows_of_symbolic_length() {
    let nest = |outer: &str, inner: &str, work: &str| {
        let cell = format!(
            "%#.m = zext i4 %m to i64\n%#.row = mul i64 %{outer}.w, %#.m\n%#.at = add i64 %#.row, %#.w
            %#.cell = getelementptr i8, ptr @a, i64 %#.at\n{work}"
        );
        counted(Form::Guarded, inner, "%m", "0", &cell)
    };
    let write = nest("i", "k", "store i8 %#.s, ptr %#.cell");
    for (offset, is_fused) in [(0, true), (1, false)] {
        let read = format!(
            "%#.from = getelementptr i8, ptr %#.cell, i64 {offset}\n%#.add = load i8, ptr %#.from"
        );
        let second = nest("j", "l", &read) + "%j.add = add i8 %l.sum, 0";
        let outcome = Outcome::of_pair(Form::Guarded, &write, "", &second);
        assert_eq!(outcome.loops < 4, is_fused, "{:?}", outcome.remarks);
    }
}
