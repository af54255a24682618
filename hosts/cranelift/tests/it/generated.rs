//! Whatever a pass may create is written so that it means the same, and compiles.

use chrec_cranelift::{Error, FALSE_COUNT, TRAP, UNREACHABLE, export_trusted, import};
use chrec_ir::interpreter::{Datum, Interpreter};
use chrec_ir::{Access, BinaryOp, Builder, CastOp, Function, Opcode, OverflowOp, Predicate, Type};
use chrec_ir::{UnaryOp, Value};
use chrec_testing::{Shape, test_programs};
use cranelift_codegen::ir as clif;

use crate::{compile, interpret, isa, parse, verified};

/// Writes a function that owes nothing to Cranelift over an empty one with its signature.
fn write(func: &Function) -> Result<clif::Function, Error> {
    let name = |&value: &Value| format!("i{}", func.ty(value).bits().unwrap().max(8));
    let mut terminators = func.blocks().map(|block| func.terminator(block));
    let ret = terminators.find(|&inst| func.opcode(inst) == Opcode::Return).unwrap();
    let [params, results] = [func.params(), func.operands(ret)]
        .map(|values| values.iter().map(name).collect::<Vec<_>>());
    let named: Vec<_> = (0..).zip(&params).map(|(n, ty)| format!("v{n}: {ty}")).collect();
    let arrow = if results.is_empty() { "" } else { "->" };
    let [params, results, named] = [params, results, named].map(|list| list.join(", "));
    let mut target = parse(&format!(
        "function %f({params}) {arrow} {results} system_v {{ block0({named}): trap user1 }}"
    ));
    let (_, source) = import(&target, &*isa())?;
    export_trusted(func, &source, &mut target)?;
    Ok(verified(target))
}

/// Compares the two wherever the original is defined.
fn agree(func: &Function, written: &clif::Function, input: &[i128]) {
    let widths = func.params().iter().map(|&param| func.ty(param).bits().unwrap());
    let arguments: Vec<_> = widths.zip(input).map(|(bits, &x)| Datum::int(bits, x)).collect();
    let mut interpreter = Interpreter::new(());
    interpreter.set_step_limit(500);
    let Ok(expected) = interpreter.run(func, &arguments) else { return };
    let number = |datum: &Datum| datum.as_int().and_then(|int| int.to_u128());
    let input: Vec<_> = arguments.iter().map(|datum| number(datum).unwrap() as i128).collect();
    let found = interpret(written, &input, 20_000).unwrap().unwrap();
    for (expected, found) in expected.iter().zip(found) {
        assert!(
            number(expected).is_none_or(|x| x == found),
            "{found} on {input:?}\n{func}{written}"
        );
    }
}

#[test]
fn random_loops_are_written_faithfully() {
    let mut shape = Shape::arithmetic().with_widths(&[8, 16, 32, 64]);
    // What a freeze of poison yields is not determined.
    shape.undef = false;
    test_programs(shape, 200, |program| {
        let func = program.function();
        let written = write(&func)?;
        for input in [[0, 0], [3, 9], [7, 2], [-1, 5], [-128, 127]] {
            agree(&func, &written, &input);
        }
        Ok::<_, Error>(())
    });
}

fn single(bits: u32, body: impl FnOnce(&mut Builder<'_>, Value, Value) -> Vec<Value>) -> Function {
    let mut func = Function::new("f");
    let [a, b] = [(); 2].map(|()| func.add_param(Type::Int(bits)));
    let mut builder = func.at_end(func.entry());
    let results = body(&mut builder, a, b);
    builder.ret(&results);
    func
}

fn check_on_corners(func: &Function) {
    let written = write(func).unwrap();
    assert!(compile(&written) > 0);
    let least = 1i128 << (func.ty(func.params()[0]).bits().unwrap() - 1);
    let corners = [0, 1, 2, 5, -1, -3, least, least.wrapping_sub(1)];
    for input in corners.into_iter().flat_map(|a| corners.map(|b| [a, b])) {
        agree(func, &written, &input);
    }
}

#[test]
fn every_operation_is_written_at_every_width() {
    for bits in [1, 8, 16, 32, 64, 128] {
        for &op in BinaryOp::ALL.iter().filter(|op| bits < 128 || !op.divides()) {
            check_on_corners(&single(bits, |at, a, b| vec![at.binary(op, a, b)]));
        }
        for &op in OverflowOp::ALL.iter().filter(|op| bits < 128 || op.wrapping() != BinaryOp::Mul)
        {
            check_on_corners(&single(bits, |at, a, b| {
                <[_; 2]>::from(at.overflow(op, a, b)).into()
            }));
        }
        check_on_corners(&single(bits, |at, a, b| {
            let mut results: Vec<_> = UnaryOp::ALL.iter().map(|&op| at.unary(op, a)).collect();
            results.extend(Predicate::ALL.iter().map(|&predicate| at.compare(predicate, a, b)));
            for to in [1, 8, 16, 64, 128].into_iter().filter(|&to| to != bits) {
                let ops =
                    if to < bits { &[CastOp::Trunc][..] } else { &[CastOp::ZExt, CastOp::SExt] };
                results.extend(ops.iter().map(|&op| at.cast(op, a, Type::Int(to))));
            }
            let slot = at.stack_slot(Type::I64, Access::of_size(16));
            at.store(slot, b, Access::default());
            results.extend([at.load(Type::Int(bits), slot, Access::default()), at.freeze(a)]);
            results
        }));
    }
}

#[test]
fn wide_division_is_a_shift_or_is_refused() {
    check_on_corners(&single(128, |at, a, _| {
        let divisor = at.func().int(Type::I128, 1 << 70);
        [BinaryOp::UDiv, BinaryOp::URem].map(|op| at.binary(op, a, divisor)).into()
    }));
    let refusal =
        write(&single(128, |at, a, b| vec![at.binary(BinaryOp::UDiv, a, b)])).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "cannot write `%v2 = udiv i128 %v0, %v1` as Cranelift IR: Cranelift compiles no 128-bit division"
    );
}

#[test]
fn false_claims_unreachable_code_and_new_traps_have_their_codes() {
    let mut func = Function::new("f");
    let [a, b] = [(); 2].map(|()| func.add_param(Type::I64));
    let (entry, dead, exit) = (func.entry(), func.add_block(), func.add_block());
    let (seven, poison) = (func.int(Type::I64, 7), func.poison(Type::I64));
    func.at_end(entry).inst(Opcode::CheckCount { header: entry, exact: false }, &[a, b], &[]);
    let (eight, fails) = (func.int(Type::I64, 8), func.add_block());
    func.at_end(entry).switch(a, exit, &[(seven, dead), (eight, fails)]);
    func.at_end(fails).terminate(Opcode::OpaqueTerminator, &[], &[], &[]);
    func.at_end(dead).unreachable();
    func.at_end(exit).ret(&[poison]);
    let written = write(&func).unwrap();
    assert_eq!(interpret(&written, &[3, 3], 99), Some(Ok(vec![0])));
    assert_eq!(interpret(&written, &[4, 3], 99), Some(Err(FALSE_COUNT)));
    assert_eq!(interpret(&written, &[7, 9], 99), Some(Err(UNREACHABLE)));
    assert_eq!(interpret(&written, &[8, 9], 99), Some(Err(TRAP)));
}
