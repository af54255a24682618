//! Nothing recurses on the size of its input: huge functions are counted, rewritten and written
//! on a thread with a 256 kB stack.
//!
//! The ordinary tests are just large enough that a frame for each link would overflow it. For the
//! full sizes, run `cargo test --release --test it scale -- --ignored`.

use std::fmt::Write;

use chrec::ir::interpreter::{Datum, Interpreter};
use chrec::llvm::{Module, Program};
use chrec::{Pass, Pipeline, Remarks};

use crate::{FILL, chrec};

const STACK: usize = 256 << 10;
/// No frame is smaller than 16 bytes.
const TOO_DEEP: usize = STACK / 16;

/// `@f`, whose loop runs `body` `%n` times, and sums the `%last` that it leaves.
fn looping(before: &str, body: &str) -> String {
    format!(
        "define i64 @f(i64 %n, i64 %x) {{
entry:
{before}
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %sum = phi i64 [ 0, %entry ], [ %sum.next, %latch ]
{body}
  br label %latch
latch:
  %sum.next = add i64 %sum, %last
  %i.next = add nuw i64 %i, 1
  %more = icmp ult i64 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %sum.next
}}
"
    )
}

/// A def-use chain that starts at `first`, and takes its operations in turn from `links`.
fn chain(length: usize, first: &str, links: &[(&str, &str)]) -> String {
    let mut body = format!("  %c0 = add i64 {first}, 1\n");
    for (k, (opcode, operand)) in links.iter().cycle().take(length).enumerate() {
        writeln!(body, "  %c{} = {opcode} i64 %c{k}, {operand}", k + 1).unwrap();
    }
    looping("", &format!("{body}  %last = add i64 %c{length}, %i"))
}

/// Every link is affine in the counter, so each folds into one recurrence.
fn affine_chain(length: usize) -> String {
    chain(length, "%i", &[("add", "%x"), ("mul", "3"), ("add", "%i"), ("sub", "7")])
}

/// No link folds, and all can be hoisted.
fn invariant_chain(length: usize) -> String {
    chain(length, "%x", &[("mul", "%x"), ("udiv", "3"), ("xor", "%n"), ("add", "%x")])
}

/// A dominator tree that is two thirds as deep as it has blocks. Each step changes a stack slot on
/// one side of a branch, which makes a chain of phis, and every hundredth is a loop of its own.
fn blocks(count: usize) -> String {
    let mut body = String::from("  br label %b0\n");
    let steps = count / 3;
    for k in 0..steps {
        let next = k + 1;
        let (counter, end) = match k % 100 {
            0 => (
                format!("  %j{k} = phi i64 [ 0, %t{k} ], [ %j{k}.next, %s{k} ]\n"),
                format!(
                    "%j{k}.next = add i64 %j{k}, 1\n  %again{k} = icmp ult i64 %j{k}, %n\n  \
                     br i1 %again{k}, label %s{k}, label %b{next}"
                ),
            ),
            _ => (String::new(), format!("br label %b{next}")),
        };
        writeln!(
            body,
            "b{k}:\n  br label %t{k}\n\
             t{k}:\n  %skip{k} = icmp eq i64 %i, {k}\n  br i1 %skip{k}, label %b{next}, label %s{k}\n\
             s{k}:\n{counter}  %old{k} = load i64, ptr %slot\n  %new{k} = add i64 %old{k}, %x\n  \
             store i64 %new{k}, ptr %slot\n  {end}"
        )
        .unwrap();
    }
    let before = "  %slot = alloca i64\n  store i64 0, ptr %slot";
    looping(before, &format!("{body}b{steps}:\n  %last = load i64, ptr %slot"))
}

/// Assumptions in one block, each about a value of its own.
fn assumes(count: usize) -> String {
    let mut before = String::new();
    for k in 0..count {
        writeln!(
            before,
            "  %v{k} = add i64 %x, {k}\n  %holds{k} = icmp ne i64 %v{k}, 0\n  \
             call void @llvm.assume(i1 %holds{k})"
        )
        .unwrap();
    }
    looping(&before, "  %last = mul i64 %x, %x") + "declare void @llvm.assume(i1)\n"
}

/// A nest in which each level bumps a cell of its own, and repeats while its counter is below what
/// another cell holds, less `%n`. That is never.
fn ladder(depth: usize) -> String {
    let mut body = String::from("  br label %down0\n");
    for k in 0..depth {
        let above = k.checked_sub(1).map_or("loop".into(), |k| format!("down{k}"));
        let (next, onward) = (k + 1, if k == 0 { "top".into() } else { format!("up{}", k - 1) });
        let below = if next == depth { format!("up{k}") } else { format!("down{next}") };
        writeln!(
            body,
            "down{k}:\n  %j{k} = phi i64 [ 0, %{above} ], [ %j{k}.next, %up{k} ]\n  \
             %cell{k} = getelementptr i64, ptr @cells, i64 {k}\n  %old{k} = load i64, ptr %cell{k}\n  \
             %new{k} = add i64 %old{k}, %x\n  store i64 %new{k}, ptr %cell{k}\n  br label %{below}\n\
             up{k}:\n  %limit{k} = load i64, ptr @limit\n  %end{k} = sub i64 %limit{k}, %n\n  \
             %j{k}.next = add nuw i64 %j{k}, 1\n  %again{k} = icmp ult i64 %j{k}, %end{k}\n  \
             br i1 %again{k}, label %down{k}, label %{onward}"
        )
        .unwrap();
    }
    let globals =
        format!("@cells = global [{depth} x i64] zeroinitializer\n@limit = global i64 3\n");
    looping("", &format!("{body}top:\n  %last = add i64 %new0, %new{}", depth - 1)) + &globals
}

/// Top-tested loops in a row, whose range checks all fail into one block.
fn trapping(count: usize) -> String {
    let mut body = String::from("  br label %start0\nfail:\n  unreachable\n");
    for k in 0..count {
        writeln!(
            body,
            "start{k}:\n  br label %test{k}\n\
             test{k}:\n  %j{k} = phi i64 [ 0, %start{k} ], [ %j{k}.next, %step{k} ]\n  \
             %again{k} = icmp ult i64 %j{k}, %n\n  br i1 %again{k}, label %check{k}, label %start{}\n\
             check{k}:\n  %fits{k} = icmp ult i64 %j{k}, %x\n  \
             br i1 %fits{k}, label %step{k}, label %fail\n\
             step{k}:\n  %j{k}.next = add nuw i64 %j{k}, 1\n  br label %test{k}",
            k + 1
        )
        .unwrap();
    }
    looping("", &format!("{body}start{count}:\n  %last = add i64 %j0, %j{}", count - 1))
}

fn result(module: &Module<'_>) -> Vec<Datum> {
    let program = Program::new(module);
    let func = program.function("f").unwrap().unwrap();
    Interpreter::new(&program).run(func, &[3, 1_000_003].map(|n| Datum::int(64, n))).unwrap()
}

/// Every loop must be counted, and every pass must keep the function's result.
fn check(text: &str) {
    let module = Module::parse(text.as_bytes()).unwrap();
    let (func, source) = module.import(&module.definitions()[0]).unwrap();

    let mut analyzed = func.clone();
    let scev = chrec::analyze(&mut analyzed);
    assert!(!scev.loops().is_empty());
    for lp in scev.loops().loops() {
        assert!(scev.show(scev.count(lp).exact.unwrap()).to_string().contains("%n"));
    }

    let (expected, mut rewritten) = (result(&module), 0);
    for pass in Pass::all() {
        let mut func = func.clone();
        if Pipeline::default().then(pass.clone()).run(&mut func, &mut Remarks::enabled()) {
            let mut output = Vec::new();
            module.write(&[source.rewrite(&func).unwrap()], &mut output).unwrap();
            assert_eq!(result(&Module::parse(&output).unwrap()), expected, "{}", pass.name());
            rewritten += 1;
        }
    }
    assert!(rewritten > 0);
}

fn check_on_small_stack(text: String) {
    let thread = std::thread::Builder::new().stack_size(STACK).spawn(move || check(&text));
    thread.unwrap().join().unwrap();
}

#[test]
fn a_long_chain() {
    check_on_small_stack(affine_chain(TOO_DEEP));
    check_on_small_stack(invariant_chain(TOO_DEEP));
}

#[test]
fn many_blocks() {
    check_on_small_stack(blocks(TOO_DEEP * 3 / 2));
}

#[test]
fn many_assumes() {
    let text = assumes(5_000);
    // This asks for a range at every instruction.
    assert!(chrec("scev -", &text).text().contains("%v4999"));
    check_on_small_stack(text);
}

#[test]
fn a_deep_nest_that_counts_in_memory() {
    check_on_small_stack(ladder(1_000));
}

#[test]
fn many_loops_that_share_a_trap() {
    check_on_small_stack(trapping(2_000));
}

#[test]
#[ignore = "takes a minute"]
fn a_chain_of_a_million_instructions() {
    check_on_small_stack(affine_chain(1_000_000));
    check_on_small_stack(invariant_chain(1_000_000));
}

#[test]
#[ignore = "takes a minute"]
fn a_hundred_thousand_blocks() {
    check_on_small_stack(blocks(100_002));
}

#[test]
#[ignore = "takes a minute"]
fn a_module_of_200_megabytes() {
    let functions = 200_000_000usize.div_ceil(FILL.len());
    let text: String = (0..functions).map(|k| FILL.replace("@fill", &format!("@f{k}"))).collect();
    assert_eq!(chrec("trips -", &text).text().matches("back edges  (%n - 1)").count(), functions);
    let rewritten = chrec("opt -", &text);
    assert_eq!(rewritten.text().matches("entry:\n  %square = mul").count(), functions);
}
