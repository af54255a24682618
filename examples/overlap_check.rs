//! A pass of your own: before each loop that copies memory, it checks whether the bytes read and
//! the bytes written overlap. A vectoriser would choose between two loops by that.
//!
//! ```sh
//! cargo run --example overlap_check
//! ```

use chrec::ir::Opcode;
use chrec::{Expander, Form, Function, Inst, Loop, Type, Value};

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
    for (overlap, point) in add_checks(&mut func) {
        func.trap_if(overlap, point);
    }
    Ok(module.write(&[source.rewrite(&func)?], std::io::stdout())?)
}

/// The pass. For each loop that it understands, it returns an `i1` and the point to test it at.
fn add_checks(func: &mut Function) -> Vec<(Value, Inst)> {
    chrec::establish(func, Form::PREHEADER);
    let mut expander = Expander::new(func);
    let loops = expander.loops().loops();
    let checks: Vec<_> = loops.filter_map(|lp| add_check(&mut expander, lp)).collect();
    expander.finish();
    checks.into_iter().map(|(overlap, point)| (func.before(point).freeze(overlap), point)).collect()
}

fn add_check(expander: &mut Expander<'_>, lp: Loop) -> Option<(Value, Inst)> {
    let (scev, func) = (expander.scev(), expander.func());
    let footprint = |opcode| {
        let access = scev.loops().insts(func, lp).find(|&inst| func.opcode(inst) == opcode)?;
        scev.footprint(access, lp).ok()
    };
    let overlap = scev.overlap(footprint(Opcode::Load)?, footprint(Opcode::Store)?).ok()?;
    let point = expander.before_loop(lp).ok()?;
    Some((expander.expand_code_for(overlap, Type::BOOL, point).ok()?, point))
}

#[test]
fn the_pass_keeps_the_behaviour_of_random_programs() {
    let mut checks = 0;
    chrec_testing::test_pass(|func| {
        for (overlap, point) in add_checks(func) {
            func.insert_if(overlap, point);
            checks += 1;
        }
    });
    assert!(checks >= 10, "only {checks} loops were checked");
}

#[test]
fn the_check_is_true_just_when_the_ranges_overlap() {
    use chrec::ir::interpreter::{Datum, Interpreter};

    let mut func = chrec::llvm::parse_function(COPY).unwrap();
    let check = add_checks(&mut func)[0].0;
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
