//! What the check allows around synchronisation, and of memory that changes its type.

use std::sync::Arc;

use chrec_ir::interpreter::{Cause, Fault};
use chrec_ir::{Access, AliasRules, AliasScope, AliasTag, Behavior, Effects, Function};
use chrec_ir::{Promises, Regions, Type};
use chrec_testing::{Inputs, Sandbox, same_behavior};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Object {
    Argument,
    NoAlias,
    Slot,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Load(Option<u32>),
    Store(i128, Option<u32>),
    Fence,
    /// A releasing store to another object.
    Release,
    /// Stores the object's address in another.
    Publish,
    /// Gives it to a callee that keeps it.
    Pass,
    Return,
}

use Step::*;

const LOAD: Step = Load(None);
const STORE: Step = Store(1, None);

#[derive(Debug)]
struct Types;

impl AliasRules for Types {
    fn are_disjoint(&self, _: AliasTag, _: AliasTag, _: &[AliasScope]) -> bool {
        false
    }

    fn never_reads(&self, load: AliasTag, store: AliasTag) -> bool {
        load != store
    }
}

/// Clears a byte of the object, takes the steps, and returns what they load.
fn program(object: Object, steps: &[Step]) -> Function {
    let (mut func, mut promises) = (Function::new("f"), Promises::default());
    func.set_alias_rules(Arc::new(Types));
    let [param, other] = [(); 2].map(|()| func.add_param(Type::PTR));
    promises.no_alias = object == Object::NoAlias;
    func.set_promises(param, promises);
    let (mut at, mut results) = (func.at_end(func.entry()), Vec::new());
    let address =
        if object == Object::Slot { at.stack_slot(Type::PTR, Access::of_size(1)) } else { param };
    let other = at.ptr_add(other, 32, &[]);
    let access = |tag: Option<u32>| {
        let mut access = Access::of_size(1);
        access.tag = tag.map(AliasTag);
        access
    };
    for &step in [Store(0, None)].iter().chain(steps) {
        match step {
            Load(tag) => results.push(at.load(Type::I8, address, access(tag))),
            Store(value, tag) => {
                let value = at.func().int(Type::I8, value);
                at.store(address, value, access(tag));
            }
            Fence => drop(at.opaque(&[], &[], Effects::PURE.with(Behavior::SYNCHRONIZES))),
            Release => {
                let one = at.func().int(Type::I8, 1);
                let store = at.store(other, one, access(None));
                let effects = at.func().effects(store).with(Behavior::SYNCHRONIZES);
                at.func().set_effects(store, effects);
            }
            Publish => drop(at.store(other, address, Access::of_size(8))),
            Pass => {
                let mut effects = Effects::PURE;
                effects.writes = Regions::HIDDEN;
                at.opaque(&[address], &[], effects);
            }
            Return => results.push(address),
        }
    }
    at.ret(&results);
    func
}

/// Whether the check lets the two steps change places.
fn commute(object: Object, before: &[Step], [a, b]: [Step; 2], after: &[Step]) -> bool {
    let [original, swapped] =
        [[a, b], [b, a]].map(|pair| program(object, &[before, &pair, after].concat()));
    same_behavior(&original, &swapped).inspect(|coverage| assert!(coverage.compared > 0)).is_ok()
}

#[test]
fn synchronization_sees_what_is_shared_at_any_time() {
    for pair in [[STORE, Fence], [STORE, Release]] {
        assert!(commute(Object::Slot, &[], pair, &[]));
        for later in [Publish, Pass, Return] {
            assert!(!commute(Object::Slot, &[], pair, &[later]), "{later:?}");
        }
        assert!(!commute(Object::NoAlias, &[], pair, &[]));
        assert!(!commute(Object::Argument, &[], pair, &[STORE]));
    }
}

#[test]
fn synchronization_changes_what_is_shared_by_then() {
    for pair in [[Fence, LOAD], [Release, LOAD]] {
        assert!(!commute(Object::Argument, &[], pair, &[]));
        for object in [Object::Slot, Object::NoAlias] {
            for publication in [Publish, Pass] {
                assert!(commute(object, &[], pair, &[publication]));
                assert!(!commute(object, &[publication], pair, &[]));
            }
        }
    }
}

#[test]
fn a_load_must_have_the_type_of_the_last_store() {
    let fault = |steps: &[Step]| {
        let func = program(Object::Argument, steps);
        Sandbox::new(&func).run(&Inputs::new(&func, 1).next().unwrap()).outcome.err()
    };
    let (int, float) = (Some(0), Some(1));
    assert_eq!(fault(&[Store(1, float), Load(int)]), Some(Cause::Undefined(Fault::WrongType)));
    assert_eq!(fault(&[Store(1, float), LOAD]), None);
    assert_eq!(fault(&[Load(int), Store(1, float)]), None);
    for retyping in [Store(1, int), STORE, Fence] {
        assert_eq!(fault(&[Store(1, float), retyping, Load(int)]), None);
    }
}
