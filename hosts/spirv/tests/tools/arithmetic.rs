//! Every integer operation that a pass can make, at every width, gives on lavapipe what the IR
//! says it gives.

use chrec_ir::{BinaryOp, CastOp, Flags, Function, Inst, Int, Opcode, OverflowOp, Predicate};
use chrec_ir::{Type, UnaryOp, Value};

use crate::passes::{insts, promote, rewrite_with};
use crate::programs::{assemble, compile, validate};
use crate::shaders::read;
use crate::vulkan::{self, WORKGROUP_SIZE};

/// The exclusive or is replaced. Signed operands make the writer cast.
const TEMPLATE: &str = "#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 16) in;
struct Case { int64_t a, b; };
layout(binding = 0) buffer Results { int64_t results[]; };
layout(binding = 1) readonly buffer Inputs { Case cases[]; };
void main() {
    uint id = gl_GlobalInvocationID.x;
    int8_t narrow = int8_t(int16_t(id) + 1s) + int8_t(1);
    results[id] = cases[id].a ^ cases[id].b;
}";

/// How many pairs of operands each operation is given.
const PAIRS: usize = 144;

/// An opcode, and which of its results is wanted.
type Operation = (Opcode, usize);

fn operations() -> Vec<Operation> {
    let binary = BinaryOp::ALL.iter().map(|&op| Opcode::Binary(op));
    let unary = UnaryOp::ALL.iter().map(|&op| Opcode::Unary(op));
    let compare = Predicate::ALL.iter().map(|&predicate| Opcode::Compare(predicate));
    let single = binary.chain(unary).chain(compare).chain([Opcode::Freeze]).map(|op| (op, 0));
    let double = OverflowOp::ALL.iter().flat_map(|&op| [0, 1].map(|i| (Opcode::Overflow(op), i)));
    single.chain(double).collect()
}

/// The result, sign-extended, unless it is poison or undefined.
fn expected((opcode, index): Operation, a: &Int, b: &Int) -> Option<i64> {
    let result = match opcode {
        Opcode::Binary(op) => op.evaluate(Flags::NONE, a, b).ok()?,
        Opcode::Unary(op) => op.evaluate(Flags::NONE, a).ok()?,
        Opcode::Compare(predicate) => predicate.evaluate(Flags::NONE, a, b).ok()?.into(),
        Opcode::Overflow(op) if index == 0 => op.evaluate(a, b).0,
        Opcode::Overflow(op) => op.evaluate(a, b).1.into(),
        _ => a.clone(),
    };
    Some(result.to_i128()? as i64)
}

fn apply(
    func: &mut Function,
    point: Inst,
    (opcode, index): Operation,
    a: Value,
    b: Value,
) -> Value {
    let ty = func.ty(a);
    let inst = match opcode {
        Opcode::Binary(_) => func.before(point).inst(opcode, &[a, b], &[ty]),
        Opcode::Compare(_) => func.before(point).inst(opcode, &[a, b], &[Type::BOOL]),
        Opcode::Overflow(_) => func.before(point).inst(opcode, &[a, b], &[ty, Type::BOOL]),
        _ => func.before(point).inst(opcode, &[a], &[ty]),
    };
    func.results(inst).nth(index).unwrap()
}

fn resize(func: &mut Function, point: Inst, value: Value, ty: Type) -> Value {
    match func.ty(value).cmp(&ty) {
        std::cmp::Ordering::Less => func.before(point).cast(CastOp::SExt, value, ty),
        std::cmp::Ordering::Equal => value,
        std::cmp::Ordering::Greater => func.before(point).cast(CastOp::Trunc, value, ty),
    }
}

/// Replaces the exclusive or by operation number `which`. The others are given harmless operands.
fn replace_xor(func: &mut Function, ty: Type, which: impl FnOnce(&mut Function, Inst) -> Value) {
    promote(func);
    let is_xor = |&inst: &Inst| func.opcode(inst) == Opcode::Binary(BinaryOp::Xor);
    let xor = insts(func).into_iter().find(is_xor).unwrap();
    let (which, wide) = (which(func, xor), func.ty(func.result(xor)));
    let [a, b] = [0, 1].map(|index| resize(func, xor, func.operands(xor)[index], ty));
    let mut result = func.poison(wide);
    for (number, operation) in (0..).zip(operations()) {
        let (number, zero, one) = (func.int(Type::I32, number), func.int(ty, 0), func.int(ty, 1));
        let mut at = func.before(xor);
        let is_chosen = at.compare(Predicate::Eq, which, number);
        let (a, b) = (at.select(is_chosen, a, zero), at.select(is_chosen, b, one));
        let value = apply(func, xor, operation, a, b);
        let value = resize(func, xor, value, wide);
        result = func.before(xor).select(is_chosen, value, result);
    }
    func.replace_all_uses(func.result(xor), result);
    func.remove_inst(xor);
}

fn check_width(bits: u32) {
    let module = rewrite_with(&compile("template.comp", TEMPLATE, "vulkan1.1", &[]), |func| {
        replace_xor(func, Type::Int(bits), |func, point| {
            let id = insts(func).into_iter().find(|&inst| func.opcode(inst) == Opcode::Load);
            let (id, pairs) = (func.result(id.unwrap()), func.int(Type::I32, PAIRS as i128));
            func.before(point).binary(BinaryOp::UDiv, id, pairs)
        });
    });
    let module = module.unwrap();
    validate(&module, "vulkan1.1", "all operations");

    let (top, half) = (1 << (bits - 1), 1 << (bits / 2));
    let values =
        [0, 1, 2, 7, -1, -2, top - 1, top, top + 1, half, -half / 2, 0x5a3c_96e1_0f78_b4d0];
    let values = values.map(|value| Int::signed(bits, value));
    let pairs = || values.iter().flat_map(|a| values.iter().map(move |b| (a, b)));
    assert_eq!(pairs().count(), PAIRS);
    let cases: Vec<_> =
        operations().into_iter().flat_map(|op| pairs().map(move |(a, b)| (op, a, b))).collect();
    let words = |&(op, a, b): &(Operation, &Int, &Int)| {
        let defined = expected(op, a, b).map(|_| [a, b].map(|int| int.to_u128().unwrap() as u64));
        defined.unwrap_or([0, 1]).map(|int| [int as u32, (int >> 32) as u32])
    };
    let inputs: Vec<u32> = cases.iter().flat_map(words).flatten().collect();
    let results = vulkan::run(&module, &inputs, cases.len() / WORKGROUP_SIZE);
    for (&(op, a, b), &[low, high]) in cases.iter().zip(results.as_chunks().0) {
        if let Some(expected) = expected(op, a, b) {
            assert_eq!(
                i64::from(high) << 32 | i64::from(low),
                expected,
                "{op:?} of {a:?} and {b:?}"
            );
        }
    }
}

#[test]
fn every_operation_at_every_width() {
    [1, 8, 16, 32, 64].into_iter().for_each(check_width);
}

#[test]
fn a_kernel_needs_no_glsl_instructions() {
    let kernel = assemble(&read("kernel.spvasm"), "opencl1.2");
    let module =
        rewrite_with(&kernel, |func| replace_xor(func, Type::I32, |func, _| func.params()[1]));
    validate(&module.unwrap(), "opencl1.2", "all operations");
}
