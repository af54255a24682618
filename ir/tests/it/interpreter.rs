//! The interpreter: control flow, calls, poison and undef.

use chrec_ir::interpreter::{Cause, Datum, Definition, Environment, Fault, Frame, Interpreter};
use chrec_ir::interpreter::{Observer, Reply, Request};
use chrec_ir::{Behavior, BinaryOp, Builder, Edge, Effects, Function, Opcode, Predicate};
use chrec_ir::{Promises, SymbolData, Type, Value, verify};

const I4: Type = Type::Int(4);

/// A function of one block that returns what `body` builds.
pub(crate) fn straight(
    params: &[Type],
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Value,
) -> Function {
    let mut func = Function::new("f");
    let params: Vec<_> = params.iter().map(|&ty| func.add_param(ty)).collect();
    let mut builder = func.at_end(func.entry());
    let result = body(&mut builder, &params);
    builder.ret(&[result]);
    verify(&func).unwrap();
    func
}

pub(crate) fn symbol(func: &mut Function, name: &str) -> Value {
    let mut data = SymbolData::default();
    data.name = name.into();
    let symbol = func.add_symbol(data);
    func.symbol_value(Type::PTR, symbol, 0)
}

pub(crate) fn run(func: &Function, arguments: &[Datum]) -> Result<Datum, Cause> {
    let results = Interpreter::new(()).run(func, arguments);
    results.map(|results| results[0].clone()).map_err(|stop| stop.cause)
}

/// Exchanges two values `n + 1` times, and claims `n` back edges or `claimed`.
fn swapper() -> (Function, Value) {
    let mut func = Function::new("swap");
    let (n, claimed) = (func.add_param(Type::I64), func.add_param(Type::I64));
    let (entry, body, exit) = (func.entry(), func.add_block(), func.add_block());
    let (zero, one) = (func.int(Type::I64, 0), func.int(Type::I64, 1));
    let [i, a, b] = [(); 3].map(|()| func.add_phi(body, Type::I64));
    func.at_end(entry).jump(body);
    let next = func.at_end(body).add(i, one);
    let more = func.at_end(body).compare(Predicate::Ult, i, n);
    func.at_end(body).branch(more, body, exit);
    func.at_end(exit).inst(Opcode::CheckCount { header: body, exact: true }, &[i, claimed], &[]);
    func.at_end(exit).ret(&[a]);
    for (phi, first, later) in [(i, zero, next), (a, zero, b), (b, one, a)] {
        func.set_incoming_from(phi, entry, first);
        func.set_incoming_from(phi, body, later);
    }
    (func, i)
}

#[test]
fn loops_run_and_end_in_each_way() {
    let (func, _) = swapper();
    let swap = |n, claimed| run(&func, &[n, Datum::int(64, claimed)]);
    assert_eq!(swap(Datum::int(64, 3), 3), Ok(Datum::int(64, 1)));
    assert_eq!(swap(Datum::int(64, 4), 4), Ok(Datum::int(64, 0)));
    let false_count = Fault::FalseCount { taken: 4, claimed: 5 };
    assert_eq!(swap(Datum::int(64, 4), 5), Err(Cause::Trap(false_count)));
    assert_eq!(swap(Datum::Poison, 0), Err(Fault::Poison.into()));
    assert_eq!(swap(Datum::Undef, 0), Err(Fault::Undef.into()));
    assert_eq!(swap(Datum::int(8, 0), 0), Err(Fault::InvalidCall.into()));

    let mut interpreter = Interpreter::new(());
    interpreter.set_step_limit(100);
    let stop = interpreter.run(&func, &[Datum::int(64, -1), Datum::int(64, 0)]).unwrap_err();
    assert_eq!(stop.to_string(), "the step limit was reached, at `%v8 = add i64 %v4, 1` in @swap");
}

#[test]
fn an_observer_sees_edges_before_their_phis_change() {
    struct Watch(Value, Vec<Option<Datum>>);
    impl Observer for Watch {
        fn edge(&mut self, frame: &Frame<'_>, _: Edge) {
            self.1.push(frame.get(self.0).cloned());
        }
    }
    let (func, i) = swapper();
    let (mut watch, one) = (Watch(i, Vec::new()), Datum::int(64, 1));
    Interpreter::new(()).run_observed(&func, &[one.clone(), one.clone()], &mut watch).unwrap();
    assert_eq!(watch.1, [None, Some(Datum::int(64, 0)), Some(one)]);
}

#[test]
fn each_use_of_undef_may_differ_until_it_is_frozen() {
    let difference = |frozen: bool| {
        straight(&[I4], |b, p| {
            let one = b.func().int(I4, 1);
            let bit = b.binary(BinaryOp::And, p[0], one);
            let bit = if frozen { b.freeze(bit) } else { bit };
            b.sub(bit, bit)
        })
    };
    let loose = run(&difference(false), &[Datum::Undef]).unwrap();
    assert_eq!(loose.to_string(), "any of {0, 1, -1}");
    assert_eq!(run(&difference(true), &[Datum::Undef]), Ok(Datum::int(4, 0)));
    assert!(Datum::int(4, 1).refines(&loose) && loose.refines(&Datum::Undef));
    assert!(!Datum::int(4, 2).refines(&loose) && !loose.refines(&Datum::int(4, 0)));
    assert!(!Datum::Poison.refines(&Datum::Undef) && Datum::Undef.refines(&Datum::Poison));
}

#[test]
fn freeze_follows_its_script_and_its_seed() {
    let func = straight(&[Type::I32], |b, p| b.freeze(p[0]));
    let mut interpreter = Interpreter::new(());
    let mut with_seed = |seed| {
        interpreter.choices_mut().set_seed(seed);
        interpreter.run(&func, &[Datum::Poison]).unwrap()
    };
    assert_eq!(with_seed(1), with_seed(1));
    assert_ne!(with_seed(1), with_seed(2));
    interpreter.choices_mut().set_script([77]);
    assert_eq!(interpreter.run(&func, &[Datum::Undef]).unwrap(), [Datum::int(32, 77)]);
    assert_eq!(interpreter.choices().made()[0].last, u32::MAX.into());
}

#[test]
fn division_is_undefined_unless_it_may_trap() {
    let mut func = straight(&[I4, I4], |b, p| b.binary(BinaryOp::SDiv, p[0], p[1]));
    let int = |value| Datum::int(4, value);
    assert_eq!(run(&func, &[Datum::Poison, int(2)]), Ok(Datum::Poison));
    assert_eq!(run(&func, &[Datum::Poison, int(-1)]), Err(Fault::Poison.into()));
    assert_eq!(run(&func, &[int(1), int(0)]), Err(Fault::DivisionByZero.into()));
    assert_eq!(run(&func, &[int(-8), int(-1)]), Err(Fault::DivisionOverflow.into()));
    let division = func.first_inst(func.entry()).unwrap();
    func.set_effects(division, Effects::PURE.with(Behavior::MAY_TRAP));
    assert_eq!(run(&func, &[int(1), int(0)]), Err(Cause::Trap(Fault::DivisionByZero)));
    assert_eq!(run(&func, &[int(1), Datum::Undef]), Err(Fault::Undef.into()));
}

#[test]
fn broken_promises_are_poison_or_undefined() {
    let mut func = straight(&[I4], |_, p| p[0]);
    let mut promises = Promises::default();
    promises.range = Some((chrec_ir::Int::signed(4, -2), chrec_ir::Int::new(4, 3)));
    func.set_promises(func.params()[0], promises.clone());
    for value in -8..8 {
        let kept = if (-2..3).contains(&value) { Datum::int(4, value) } else { Datum::Poison };
        assert_eq!(run(&func, &[Datum::int(4, value)]), Ok(kept));
    }
    promises.well_defined = true;
    func.set_promises(func.params()[0], promises);
    assert_eq!(run(&func, &[Datum::int(4, 3)]), Err(Fault::Poison.into()));
}

/// Knows `@self`, and takes every opaque instruction for a doubling.
struct Host<'f>(&'f Function);

impl<'f> Environment<'f> for Host<'f> {
    fn resolve(&mut self, symbol: &SymbolData) -> Option<Definition<'f>> {
        (symbol.name == "@self").then_some(Definition::Function(self.0))
    }

    fn execute(&mut self, request: Request<'_>) -> Result<Reply, Cause> {
        let value = request.arguments[0].as_int().and_then(|int| int.to_i128()).unwrap();
        Ok(Reply::Results(vec![Datum::int(32, 2 * value)]))
    }
}

#[test]
fn deep_recursion_needs_no_native_stack() {
    let mut func = Function::new("sum_of_doubles");
    let (n, callee) = (func.add_param(Type::I32), symbol(&mut func, "@self"));
    let (entry, deeper, done) = (func.entry(), func.add_block(), func.add_block());
    let (zero, one) = (func.int(Type::I32, 0), func.int(Type::I32, 1));
    func.at_end(entry).switch(n, deeper, &[(zero, done)]);
    func.at_end(done).ret(&[zero]);
    let less = func.at_end(deeper).sub(n, one);
    let call = func.at_end(deeper).inst(Opcode::Call, &[callee, less], &[Type::I32]);
    let double = func.at_end(deeper).opaque(&[n], &[Type::I32], Effects::PURE);
    let (rest, double) = (func.result(call), func.result(double));
    let sum = func.at_end(deeper).add(rest, double);
    func.at_end(deeper).ret(&[sum]);

    let mut interpreter = Interpreter::new(Host(&func));
    let results = interpreter.run(&func, &[Datum::int(32, 100_000)]).unwrap();
    assert_eq!(results, [Datum::int(32, 100_000 * 100_001)]);
    assert_eq!(
        interpreter.run(&func, &[Datum::int(32, -1)]).unwrap_err().cause,
        Cause::OutOfMemory
    );
    let alone = run(&func, &[Datum::int(32, 1)]).unwrap_err();
    assert_eq!(alone.to_string(), "cannot interpret a call of @self");
}
