//! A pass of your own: before each loop that copies memory, it computes whether the bytes read
//! and the bytes written may overlap. A vectoriser would branch on that.
//!
//! ```sh
//! cargo run --example overlap_check
//! ```

use chrec::ir::{Opcode, Predicate};
use chrec::scev::Operator;
use chrec::{Expander, Expr, Form, Function, Loop, LoopForest, ScalarEvolution, Type, Value};

const COPY: &str = "
define void @copy(ptr %to, ptr %from, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr i32, ptr %from, i64 %i
  %word = load i32, ptr %source
  %target = getelementptr i32, ptr %to, i64 %i
  store i32 %word, ptr %target
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = chrec::llvm::Module::parse(COPY.as_bytes())?;
    let (mut func, source) = module.import(&module.definitions()[0])?;
    for check in add_checks(&mut func) {
        func.set_value_name(check, "overlap");
    }
    Ok(module.write(&[source.rewrite(&func)?], std::io::stdout())?)
}

/// The pass. It returns an `i1` for each loop that it understands.
fn add_checks(func: &mut Function) -> Vec<Value> {
    let mut loops = LoopForest::new(func);
    chrec::establish(func, &mut loops, Form::PREHEADER);
    let mut expander = Expander::with_loops(func, loops);
    let checks = expander.loops().loops().filter_map(|lp| add_check(&mut expander, lp)).collect();
    expander.finish();
    checks
}

fn add_check(expander: &mut Expander<'_>, lp: Loop) -> Option<Value> {
    let (scev, func) = (expander.scev(), expander.func());
    let (read, written) = (extent(scev, lp, Opcode::Load)?, extent(scev, lp, Opcode::Store)?);
    let below = |a, b| scev.compare(Predicate::Ult, a, b).ok();
    let both = [below(read.0, written.1)?, below(written.0, read.1)?];
    let overlap = scev.apply(Operator::And, &both).ok()?;
    let point = func.terminator(scev.loops().preheader(func, lp)?);
    expander.expand_code_for(overlap, Type::BOOL, point).ok()
}

/// Where the loop's first load, or store, starts and ends, if it walks up an array.
fn extent(scev: &ScalarEvolution<'_>, lp: Loop, opcode: Opcode) -> Option<(Expr, Expr)> {
    let func = scev.func();
    let access = scev.loops().insts(func, lp).find(|&inst| func.opcode(inst) == opcode)?;
    let address = scev.value_in(func.operands(access)[0], lp).ok()?;
    let (start, step) = scev.as_affine(address, lp)?;
    let step = scev.as_constant(step)?.to_i128().filter(|&step| step > 0)?;
    let last = scev.at_iteration(address, lp, scev.count(lp).exact.ok()?).ok()?;
    Some((start, scev.add_constant(last, step).ok()?))
}

#[test]
fn the_pass_keeps_the_behaviour_of_random_programs() {
    chrec_testing::test_pass(|func| drop(add_checks(func)));
}

#[test]
fn the_check_is_true_just_when_the_ranges_overlap() {
    use chrec::ir::interpreter::{Datum, Interpreter};

    let mut func = chrec::llvm::parse_function(COPY).unwrap();
    let check = add_checks(&mut func)[0];
    let exit = func.blocks().last().unwrap();
    func.remove_inst(func.terminator(exit));
    func.at_end(exit).ret(&[check]);

    let mut interpreter = Interpreter::new(());
    let pointer = func.ty(func.params()[0]);
    let from = interpreter.memory_mut().allocate_zeroed(pointer, 128, 4).unwrap().offset(64);
    for (gap, overlaps) in [(-16, 0), (-12, 1), (0, 1), (12, 1), (16, 0)] {
        let arguments = [Datum::Ptr(from.offset(gap)), Datum::Ptr(from), Datum::int(64, 4)];
        assert_eq!(interpreter.run(&func, &arguments).unwrap(), [Datum::int(1, overlaps)]);
    }
}
