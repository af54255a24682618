//! The verifier and the printer.

use chrec_ir::{Access, Block, BlockFlags, CastOp, Flags, Function, Opcode, Predicate, Type};
use chrec_ir::{Value, verify};

struct Sample {
    func: Function,
    entry: Block,
    body: Block,
    exit: Block,
    n: Value,
    i: Value,
    next: Value,
}

fn sample() -> Sample {
    let mut func = Function::new("fill");
    let (array, n) = (func.add_param(Type::PTR), func.add_param(Type::I8));
    let (entry, body, exit) = (func.entry(), func.add_block(), func.add_block());
    let (zero, one) = (func.int(Type::I8, 0), func.int(Type::I8, 1));
    let i = func.add_phi(body, Type::I8);
    func.at_end(entry).switch(n, body, &[(zero, exit)]);
    let cell = func.at_end(body).flags(Flags::NUW).ptr_add(array, 2, &[(i, 4)]);
    func.at_end(body).store(cell, i, Access::of_size(1));
    let next = func.at_end(body).flags(Flags::NSW).add(i, one);
    let more = func.at_end(body).compare(Predicate::Slt, next, n);
    func.at_end(body).branch(more, body, exit);
    func.at_end(exit).ret(&[n]);
    func.set_incoming_from(i, entry, zero);
    func.set_incoming_from(i, body, next);
    for (value, name) in [(array, "a b"), (n, "n"), (i, "i"), (next, "i")] {
        func.set_value_name(value, name);
    }
    func.set_block_name(body, "body");
    Sample { func, entry, body, exit, n, i, next }
}

#[test]
fn a_sound_function_verifies_and_prints() {
    let Sample { func, .. } = sample();
    assert_eq!(verify(&func), Ok(()));
    let text = r#"define @fill(ptr %"a b", i8 %n) {
block0:
  switch i8 %n, default %body, i8 0: %block2
body:
  %i = phi i8 [0, %block0], [%i#2, %body]
  %v6 = ptradd nuw ptr %"a b", i8 %i * 4, 2
  store ptr %v6, i8 %i, size 1
  %i#2 = add nsw i8 %i, 1
  %v8 = icmp slt i8 %i#2, %n
  br i1 %v8, label %body, label %block2
block2:
  ret i8 %n
}
"#;
    assert_eq!(func.to_string(), text);
}

#[track_caller]
fn rejects<T>(complaint: &str, spoil: impl FnOnce(&mut Sample) -> T) {
    let mut sample = sample();
    spoil(&mut sample);
    let message = verify(&sample.func).expect_err(complaint).to_string();
    assert!(message.contains(complaint), "{message}");
    assert!(sample.func.to_string().ends_with("}\n"));
}

#[test]
fn faults_of_structure_are_named() {
    rejects("%block3: it has no terminator", |s| s.func.add_block());
    rejects("an edge leads to the entry", |s| {
        let stray = s.func.add_block();
        s.func.at_end(stray).jump(s.entry)
    });
    rejects("may follow nothing but phis", |s| {
        s.func.before(s.func.def_inst(s.i).unwrap()).add(s.n, s.n)
    });
    rejects("sealed block", |s| s.func.set_block_flags(s.body, BlockFlags::SEALED));
    rejects("lists 0 twice", |s| {
        let zero = s.func.int(Type::I8, 0);
        s.func.remove_inst(s.func.terminator(s.entry));
        s.func.at_end(s.entry).switch(s.n, s.exit, &[(zero, s.exit), (zero, s.exit)])
    });
    rejects("returns other types", |s| {
        let other = s.func.add_block();
        s.func.at_end(other).ret(&[])
    });
}

#[test]
fn faults_of_type_are_named() {
    rejects("needs an i1", |s| s.func.set_operand(s.func.terminator(s.body), 0, s.n));
    rejects("a wider result", |s| s.func.at_end(s.exit).cast(CastOp::ZExt, s.n, Type::I8));
    rejects("flag of another opcode", |s| s.func.at_end(s.exit).flags(Flags::EXACT).add(s.n, s.n));
    rejects("needs an operand", |s| s.func.at_end(s.exit).inst(Opcode::Freeze, &[], &[Type::I8]));
    rejects("too small", |s| s.func.at_end(s.exit).load(Type::I32, s.n, Access::of_size(2)));
    rejects("the dialect lacks", |s| s.func.dialect_mut().int_widths = Some(vec![32]));
    rejects("takes 0, which is an i16", |s| {
        let wide = s.func.int(Type::I16, 0);
        s.func.set_incoming_from(s.i, s.entry, wide);
    });
}

#[test]
fn uses_must_be_dominated_where_they_can_be_reached() {
    let complaint = "is not dominated by the definition of %i#2 in %body";
    rejects(complaint, |s| s.func.at_end(s.exit).freeze(s.next));
    rejects(complaint, |s| s.func.set_incoming_from(s.i, s.entry, s.next));
    rejects(complaint, |s| s.func.set_operand(s.func.def_inst(s.next).unwrap(), 0, s.next));
    rejects("%i#removed", |s| {
        s.func.remove_inst(s.func.def_inst(s.next).unwrap());
        s.func.at_end(s.body).freeze(s.next)
    });

    let Sample { mut func, next, .. } = sample();
    let unreachable = func.add_block();
    func.at_end(unreachable).ret(&[next]);
    assert_eq!(verify(&func), Ok(()));
}
