//! The interpreter: objects, pointers and bytes.

use chrec_ir::interpreter::{Builtin, Cause, Data, Datum, Definition, Environment, Fault};
use chrec_ir::interpreter::{Interpreter, Relocation};
use chrec_ir::{Access, BinaryOp, Builder, CastOp, Flags, Opcode, SymbolData, Type, Value};

use crate::interpreter::{run, straight, symbol};

fn slot(b: &mut Builder<'_>, size: u64) -> Value {
    b.stack_slot(Type::PTR, Access::of_size(size))
}

fn store(b: &mut Builder<'_>, address: Value, ty: Type, value: i128) {
    let value = b.func().int(ty, value);
    b.store(address, value, Access::default());
}

#[test]
fn accesses_stay_in_their_object_and_aligned() {
    let mut func = straight(&[Type::I8], |b, p| {
        let (array, _neighbour) = (slot(b, 4), slot(b, 64));
        store(b, array, Type::I32, 0x0403_0201);
        let mut access = Access::of_size(2);
        access.align = 2;
        let cell = b.ptr_add(array, 0, &[(p[0], 1)]);
        b.load(Type::I16, cell, access)
    });
    let at = |index| run(&func, &[Datum::int(8, index)]);
    assert_eq!(at(2), Ok(Datum::int(16, 0x0403)));
    assert_eq!(at(1), Err(Fault::Misaligned.into()));
    for index in [-2, 4, 16] {
        assert_eq!(at(index), Err(Fault::OutOfBounds.into()));
    }
    func.dialect_mut().big_endian = true;
    assert_eq!(run(&func, &[Datum::int(8, 2)]), Ok(Datum::int(16, 0x0201)));
}

#[test]
fn pointer_flags_make_poison() {
    let is_poison = |flags, index| {
        let func = straight(&[Type::I64], |b, p| {
            let array = slot(b, 8);
            b.flags(flags).ptr_add(array, 0, &[(p[0], 4)])
        });
        run(&func, &[Datum::int(64, index)]) == Ok(Datum::Poison)
    };
    let in_bounds = Flags::IN_BOUNDS | Flags::NSW;
    assert_eq!([-1, 0, 2, 3].map(|index| is_poison(in_bounds, index)), [true, false, false, true]);
    assert_eq!([-1, 3].map(|index| is_poison(Flags::NUW, index)), [true, false]);
    let signed = [-1, -1 << 50, 1 << 61].map(|index| is_poison(Flags::NSW, index));
    assert_eq!(signed, [false, true, true]);
    assert!(!is_poison(Flags::NONE, 1 << 62));
}

#[test]
fn bytes_keep_poison_and_undef() {
    let low_byte_of_pair = |masked: bool| {
        straight(&[Type::I8], |b, p| {
            let (cell, mask) = (slot(b, 2), b.func().int(Type::I16, 0xff));
            b.store(cell, p[0], Access::default());
            let pair = b.load(Type::I16, cell, Access::default());
            if masked { b.binary(BinaryOp::And, pair, mask) } else { pair }
        })
    };
    let (whole, masked) = (low_byte_of_pair(false), low_byte_of_pair(true));
    assert_eq!(run(&whole, &[Datum::Poison]), Ok(Datum::Poison));
    assert_eq!(run(&whole, &[Datum::Undef]), Ok(Datum::Undef));
    assert!(!run(&whole, &[Datum::int(8, 7)]).unwrap().refines(&Datum::int(16, 7)));
    assert!(run(&masked, &[Datum::int(8, 7)]).unwrap().refines(&Datum::int(16, 7)));

    let ended = straight(&[], |b, _| {
        let cell = slot(b, 1);
        store(b, cell, Type::I8, 1);
        b.inst(Opcode::Lifetime, &[cell], &[]);
        b.load(Type::I8, cell, Access::default())
    });
    assert_eq!(run(&ended, &[]), Ok(Datum::Undef));
}

#[test]
fn integers_serve_as_addresses() {
    let func = straight(&[Type::I64], |b, p| {
        let cell = slot(b, 1);
        store(b, cell, Type::I8, 9);
        let address = b.cast(CastOp::PtrToInt, cell, Type::I64);
        let address = b.add(address, p[0]);
        b.load(Type::I8, address, Access::default())
    });
    assert_eq!(run(&func, &[Datum::int(64, 0)]), Ok(Datum::int(8, 9)));
    assert_eq!(run(&func, &[Datum::int(64, 1)]), Err(Fault::OutOfBounds.into()));
}

/// Has the builtins, `@cell` with the byte 5, and the constant `@link` that points to it.
struct Library;

impl Environment<'_> for Library {
    fn resolve(&mut self, symbol: &SymbolData) -> Option<Definition<'static>> {
        let (mut data, mut cell) = (Data::default(), SymbolData::default());
        cell.name = "@cell".into();
        match symbol.name.as_str() {
            "@cell" => data.bytes = vec![5],
            "@link" => {
                (data.size, data.constant) = (8, true);
                data.relocations.push(Relocation::new(0, Type::PTR, cell, 0));
            }
            name => return Builtin::named(&name[1..]).map(Definition::Builtin),
        }
        Some(Definition::Data(data))
    }
}

fn call(b: &mut Builder<'_>, name: &str, arguments: &[Value], results: &[Type]) -> Option<Value> {
    let callee = symbol(b.func(), name);
    let inst = b.inst(Opcode::Call, &[&[callee], arguments].concat(), results);
    b.func().results(inst).next()
}

#[test]
fn pointers_survive_copies_and_globals_last_until_a_reset() {
    let func = straight(&[], |b, _| {
        let (link, eight) = (symbol(b.func(), "@link"), b.func().int(Type::I64, 8));
        let copy = call(b, "@malloc", &[eight], &[Type::PTR]).unwrap();
        call(b, "@llvm.memcpy.p0.p0.i64", &[copy, link, eight], &[]);
        let cell = b.load(Type::PTR, copy, Access::default());
        let old = b.load(Type::I8, cell, Access::default());
        store(b, cell, Type::I8, 6);
        old
    });
    let mut interpreter = Interpreter::new(Library);
    assert_eq!(interpreter.run(&func, &[]).unwrap(), [Datum::int(8, 5)]);
    assert_eq!(interpreter.run(&func, &[]).unwrap(), [Datum::int(8, 6)]);
    interpreter.memory_mut().reset();
    assert_eq!(interpreter.run(&func, &[]).unwrap(), [Datum::int(8, 5)]);
}

#[test]
fn misuse_of_objects_is_reported() {
    let cause = |body: fn(&mut Builder<'_>) -> Value| {
        let func = straight(&[], |b, _| {
            let address = body(b);
            store(b, address, Type::I8, 0);
            address
        });
        Interpreter::new(Library).run(&func, &[]).unwrap_err().cause
    };
    assert_eq!(cause(|b| symbol(b.func(), "@link")), Fault::ReadOnly.into());
    assert_eq!(cause(|b| b.func().null(Type::PTR)), Fault::OutOfBounds.into());
    assert_eq!(cause(|b| slot(b, u64::MAX)), Cause::OutOfMemory);
    let freed = cause(|b| {
        let one = b.func().int(Type::I64, 1);
        let block = call(b, "@calloc", &[one, one], &[Type::PTR]).unwrap();
        call(b, "@free", &[block], &[]);
        block
    });
    assert_eq!(freed, Fault::DeadObject.into());
}
