//! The check passes sound rewrites and catches seeded miscompiles.

use chrec_ir::{Behavior, BinaryOp, Builder, CastOp, Dominators, Flags, Function, Inst, Opcode};
use chrec_ir::{Predicate, Type, Value};
use chrec_testing::{Check, Shape, config, programs, same_behavior, test_pass};
use proptest::test_runner::{TestCaseError, TestError, TestRunner};

use crate::insts;

fn each(edit: impl Fn(&mut Function, Inst)) -> impl Fn(&mut Function) {
    move |func| insts(func).into_iter().for_each(|inst| edit(func, inst))
}

#[test]
fn sound_rewrites_pass() {
    test_pass(each(|func, inst| {
        func.set_flags(inst, Flags::NONE);
        if func.opcode(inst) == Opcode::Assume {
            func.remove_inst(inst);
        }
    }));
}

#[test]
fn freezing_and_choosing_undef_pass() {
    test_pass(each(|func, inst| {
        for (index, value) in func.operands(inst).to_vec().into_iter().enumerate() {
            let ty = func.ty(value);
            if ty.is_int() && value == func.undef(ty) {
                let chosen = func.int(ty, 5);
                func.set_operand(inst, index, chosen);
            } else if matches!(func.opcode(inst), Opcode::Binary(_) | Opcode::Return) {
                let frozen = func.before(inst).freeze(value);
                func.set_operand(inst, index, frozen);
            }
        }
    }));
}

/// The report on the shrunk program that `pass` breaks.
#[track_caller]
fn caught(pass: impl Fn(&mut Function)) -> String {
    let outcome = TestRunner::new(config(500)).run(&programs(Shape::default()), |program| {
        let before = program.function();
        let mut after = before.clone();
        pass(&mut after);
        same_behavior(&before, &after).map(drop).map_err(|m| TestCaseError::fail(m.to_string()))
    });
    let Err(TestError::Fail(report, program)) = outcome else { panic!("the fault was missed") };
    assert!(insts(&program.function()).len() <= 20, "poorly shrunk: {program:?}");
    report.to_string()
}

fn remove_if(test: impl Fn(&Function, Inst) -> bool) -> impl Fn(&mut Function) {
    each(move |func, inst| {
        if test(func, inst) && !func.results(inst).any(|result| func.is_used(result)) {
            func.remove_inst(inst);
        }
    })
}

#[test]
fn lost_effects_are_caught() {
    let report = caught(remove_if(|func, inst| func.opcode(inst) == Opcode::Store));
    assert!(report.contains("the original"), "{report}");
    let report = caught(remove_if(|func, inst| {
        func.opcode(inst) == Opcode::Call && func.effects(inst).writes == chrec_ir::Regions::HIDDEN
    }));
    assert!(report.contains("but the rewrite has only"), "{report}");
    let report = caught(each(|func, inst| {
        if func.opcode(inst) == Opcode::OpaqueTerminator {
            func.set_origin(inst, None);
        }
    }));
    assert!(report.contains("trap"), "{report}");
    caught(each(|func, inst| {
        let mut effects = func.effects(inst);
        effects.behavior = effects.behavior - Behavior::ORDERED;
        func.set_effects(inst, effects);
    }));
}

#[test]
fn wrong_arithmetic_is_caught() {
    let swap = |from: Opcode, to: Opcode| {
        each(move |func, inst| {
            if func.opcode(inst) == from {
                let (operands, old) = (func.operands(inst).to_vec(), func.result(inst));
                let ty = func.ty(old);
                let new = func.before(inst).inst(to, &operands, &[ty]);
                func.replace_all_uses(old, func.result(new));
            }
        })
    };
    caught(swap(Opcode::Compare(Predicate::Slt), Opcode::Compare(Predicate::Ult)));
    caught(swap(Opcode::Cast(CastOp::SExt), Opcode::Cast(CastOp::ZExt)));
    caught(each(|func, inst| func.set_flags(inst, func.opcode(inst).allowed_flags() & Flags::NSW)));
}

#[test]
fn careless_hoisting_is_caught() {
    let hoist = |opcode: Opcode| {
        each(move |func, inst| {
            let point = func.terminator(func.entry());
            let tree = Dominators::new(func);
            if func.opcode(inst) == opcode
                && func.operands(inst).iter().all(|&value| tree.is_available(func, value, point))
                && func.block_of(inst) != func.entry()
            {
                func.move_before(inst, point);
            }
        })
    };
    assert!(caught(hoist(Opcode::Binary(BinaryOp::UDiv))).contains("undefined behaviour"));
    caught(hoist(Opcode::Load));
}

fn unary(bits: u32, body: impl FnOnce(&mut Builder<'_>, Value) -> Value) -> Function {
    let mut func = Function::new("f");
    let x = func.add_param(Type::Int(bits));
    let mut builder = func.at_end(func.entry());
    let result = body(&mut builder, x);
    builder.ret(&[result]);
    func
}

#[test]
fn duplicated_undef_and_lost_freeze_are_caught() {
    let doubled = unary(4, |b, x| {
        let two = b.func().int(Type::Int(4), 2);
        b.mul(x, two)
    });
    let added = unary(4, |b, x| b.add(x, x));
    let frozen = unary(4, |b, x| {
        let x = b.freeze(x);
        b.add(x, x)
    });
    let frozen_twice = unary(4, |b, x| {
        let (x, y) = (b.freeze(x), b.freeze(x));
        b.add(x, y)
    });
    let report = same_behavior(&doubled, &added).unwrap_err().to_string();
    assert!(report.starts_with("on (undef)"), "{report}");
    assert!(same_behavior(&added, &doubled).is_ok());
    assert!(same_behavior(&doubled, &frozen).is_ok());
    assert!(same_behavior(&frozen, &doubled).is_err());
    assert!(same_behavior(&frozen, &frozen_twice).is_err());
    assert_eq!(same_behavior(&frozen_twice, &frozen).unwrap().undecided, 0);
}

#[test]
fn endless_loops_may_neither_come_nor_go() {
    let mut spins = Function::new("f");
    let (x, entry) = (spins.add_param(Type::BOOL), spins.entry());
    let (body, exit) = (spins.add_block(), spins.add_block());
    spins.at_end(entry).jump(body);
    spins.at_end(body).branch(x, body, exit);
    spins.at_end(exit).ret(&[x]);
    let ends = unary(1, |_, x| x);
    assert!(same_behavior(&ends, &spins).unwrap_err().to_string().contains("step limit"));
    assert!(same_behavior(&spins, &ends).unwrap_err().to_string().contains("never ends"));
    spins.dialect_mut().must_progress = true;
    assert_eq!(same_behavior(&spins, &ends).unwrap().compared, 1);
}

#[test]
#[should_panic(expected = "the rewrite does not verify")]
fn a_pass_that_breaks_the_form_fails_its_test() {
    test_pass(|func| _ = func.add_block());
}

#[test]
#[should_panic(expected = "the pass failed: no room")]
fn a_pass_that_gives_an_error_fails_its_test() {
    test_pass(|_| Err::<(), _>("no room"));
}

#[test]
fn a_pass_that_does_nothing_is_said_to_have_changed_nothing() {
    let summary = test_pass(|_| true);
    assert!(summary.programs > 0 && summary.changed == 0, "{summary:?}");
}

#[test]
fn a_rewrite_that_is_much_longer_is_not_taken_for_endless() {
    let chain = |length| {
        let mut func = Function::new("f");
        let (x, entry) = (func.add_param(Type::I8), func.entry());
        let last =
            (0..length).fold(x, |value, _| func.at_end(entry).binary(BinaryOp::UMax, value, value));
        func.at_end(entry).ret(&[last]);
        func
    };
    let mut check = Check::default();
    (check.step_limit, check.undefined_inputs) = (4, false);
    assert_eq!(check.compare(&chain(0), &chain(500)).unwrap().compared, 256);
}

#[test]
fn a_volatile_access_at_an_integer_address_may_move_with_its_slot() {
    let program = |slots: usize, is_volatile: bool| {
        let (mut func, access) = (Function::new("f"), chrec_ir::Access::of_size(1));
        let mut at = func.at_end(func.entry());
        let slots: Vec<Value> = (0..slots).map(|_| at.stack_slot(Type::PTR, access)).collect();
        let address = at.cast(CastOp::PtrToInt, slots[slots.len() - 1], Type::I64);
        let zero = at.func().int(Type::I8, 0);
        let store = at.store(address, zero, access);
        at.ret(&[]);
        func.set_effects(store, func.effects(store).with(Behavior::ORDERED.when(is_volatile)));
        func
    };
    same_behavior(&program(2, true), &program(1, true)).unwrap();
    same_behavior(&program(2, true), &program(1, false)).unwrap_err();
}
