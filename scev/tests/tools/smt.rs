//! Instructions and expressions as SMT-LIB bit vectors.

use std::io::Write;
use std::process::{Command, Stdio};

use chrec_ir::{BinaryOp, Block, CastOp, Flags, Inst, Opcode, Predicate, Value};
use chrec_scev::Signedness::{Signed, Unsigned};
use chrec_scev::{Expr, Kind, Operator, ScalarEvolution};

/// Asks z3 to refute each named query.
pub(crate) fn prove(queries: impl IntoIterator<Item = (String, String)>) {
    for (name, query) in queries {
        let mut z3 = Command::new("z3")
            .args(["-in", "-T:300"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("z3 is installed");
        z3.stdin.take().unwrap().write_all(query.as_bytes()).unwrap();
        let answer = String::from_utf8(z3.wait_with_output().unwrap().stdout).unwrap();
        assert!(answer.trim() == "unsat", "{name}: z3 says {answer}\n{query}");
    }
}

pub(crate) fn number(value: u128, bits: u32) -> String {
    format!("(_ bv{value} {bits})")
}

pub(crate) struct Encoder<'s, 'f> {
    scev: &'s ScalarEvolution<'f>,
    script: String,
    names: usize,
}

impl<'s, 'f> Encoder<'s, 'f> {
    pub(crate) fn new(scev: &'s ScalarEvolution<'f>) -> Self {
        let func = scev.func();
        let declare = |&param: &Value| {
            format!("(declare-const {param} (_ BitVec {}))\n", func.ty(param).bits().unwrap())
        };
        Self { scev, script: func.params().iter().map(declare).collect(), names: 0 }
    }

    pub(crate) fn query(&self, claim: &str) -> String {
        format!("(set-logic QF_BV)\n{}(assert (not {claim}))\n(check-sat)\n", self.script)
    }

    pub(crate) fn value(&self, value: Value) -> String {
        self.scev
            .func()
            .as_const(value)
            .map_or(value.to_string(), |int| number(int.to_u128().unwrap(), int.bits()))
    }

    pub(crate) fn alias(&mut self, value: Value, other: Value) {
        self.define(&value.to_string(), self.bits(value), &self.value(other));
    }

    /// Defines the block's values, and supposes that none is poison.
    pub(crate) fn block(&mut self, block: Block) {
        let defined = self.block_condition(block);
        self.script += &format!("(assert {defined})\n");
    }

    /// Defines the block's values, and returns the condition that none is poison.
    pub(crate) fn block_condition(&mut self, block: Block) -> String {
        let func = self.scev.func();
        let insts = func
            .insts(block)
            .filter(|&inst| !func.is_phi(inst) && !func.opcode(inst).is_terminator());
        format!(
            "(and true {})",
            insts.flat_map(|inst| self.inst(inst)).collect::<Vec<_>>().join(" ")
        )
    }

    fn bits(&self, value: Value) -> u32 {
        self.scev.func().ty(value).bits().unwrap()
    }

    fn define(&mut self, name: &str, bits: u32, term: &str) {
        self.script += &format!("(define-fun {name} () (_ BitVec {bits}) {term})\n");
    }

    /// Defines the result, and returns what its flags promise.
    fn inst(&mut self, inst: Inst) -> Vec<String> {
        let func = self.scev.func();
        let (result, flags, from) =
            (func.result(inst), func.flags(inst), self.bits(func.operands(inst)[0]));
        let operands: Vec<_> =
            func.operands(inst).iter().map(|&operand| self.value(operand)).collect();
        let (a, b, bits) = (&operands[0], &operands[operands.len() - 1], self.bits(result));
        let mut promises = Vec::new();
        let term = match func.opcode(inst) {
            Opcode::Binary(op) => {
                for (flag, extend) in [(Flags::NUW, "zero_extend"), (Flags::NSW, "sign_extend")] {
                    let wide = |term: &str| format!("((_ {extend} {bits}) {term})");
                    promises.extend(flags.contains(flag).then(|| {
                        format!(
                            "(= {} {})",
                            wide(&result.to_string()),
                            binary(op, &wide(a), &wide(b), 2 * bits)
                        )
                    }));
                }
                promises.extend(
                    op.shifts().then(|| format!("(bvult {b} {})", number(bits.into(), bits))),
                );
                promises.extend(
                    flags
                        .contains(Flags::EXACT)
                        .then(|| format!("(= (bvsrem {a} {b}) {})", number(0, bits))),
                );
                promises.extend(
                    flags
                        .contains(Flags::DISJOINT)
                        .then(|| format!("(= (bvand {a} {b}) {})", number(0, bits))),
                );
                binary(op, a, b, bits)
            }
            Opcode::Cast(op) => {
                promises.extend(
                    flags
                        .contains(Flags::NON_NEGATIVE)
                        .then(|| format!("(bvsge {a} {})", number(0, from))),
                );
                cast(op, a, from, bits)
            }
            Opcode::Compare(predicate) => compare(predicate, a, b),
            Opcode::Select => format!("(ite (= {a} #b1) {} {b})", operands[1]),
            opcode => panic!("{opcode:?} has no encoding"),
        };
        self.define(&result.to_string(), bits, &term);
        promises
    }

    /// Names the expression, with other values in place of some leaves.
    pub(crate) fn expr(&mut self, expr: Expr, replaced: &[(Value, Value)]) -> String {
        let (kind, bits) = (self.scev.kind(expr).unwrap(), expr.ty().bits().unwrap());
        let operands: Vec<_> =
            kind.operands().into_iter().map(|operand| self.expr(operand, replaced)).collect();
        let constant = |int: &chrec_ir::Int| number(int.to_u128().unwrap(), bits);
        let term = match &kind {
            Kind::Constant(int) => constant(int),
            Kind::Value(value) => self.value(
                replaced.iter().find(|(old, _)| old == value).map_or(*value, |&(_, new)| new),
            ),
            Kind::Frozen(_) => operands[0].clone(),
            Kind::Sum { constant: start, addends } => {
                addends.iter().zip(&operands).fold(constant(start), |sum, ((scale, _), atom)| {
                    format!("(bvadd {sum} (bvmul {} {atom}))", constant(scale))
                })
            }
            Kind::Product(_) => format!("(bvmul {})", operands.join(" ")),
            Kind::Cast(op, operand) => cast(*op, &operands[0], operand.ty().bits().unwrap(), bits),
            Kind::Apply(operator, _) => apply(*operator, &operands, bits),
            kind => panic!("{kind:?} has no encoding"),
        };
        self.names += 1;
        let name = format!("e{}", self.names);
        self.define(&name, bits, &term);
        name
    }
}

fn binary(op: BinaryOp, a: &str, b: &str, bits: u32) -> String {
    let pick = |test| format!("(ite ({test} {a} {b}) {a} {b})");
    match op {
        BinaryOp::UMin => pick("bvult"),
        BinaryOp::UMax => pick("bvugt"),
        BinaryOp::SMin => pick("bvslt"),
        BinaryOp::SMax => pick("bvsgt"),
        BinaryOp::USubSat => format!("(ite (bvult {a} {b}) {} (bvsub {a} {b}))", number(0, bits)),
        BinaryOp::UAddSat => {
            format!("(ite (bvult (bvadd {a} {b}) {a}) (bvnot {}) (bvadd {a} {b}))", number(0, bits))
        }
        _ => format!("(bv{op} {a} {b})"),
    }
}

fn cast(op: CastOp, a: &str, from: u32, to: u32) -> String {
    match op {
        CastOp::ZExt => format!("((_ zero_extend {}) {a})", to - from),
        CastOp::SExt => format!("((_ sign_extend {}) {a})", to - from),
        _ => format!("((_ extract {} 0) {a})", to - 1),
    }
}

fn compare(predicate: Predicate, a: &str, b: &str) -> String {
    match predicate {
        Predicate::Eq => format!("(bvcomp {a} {b})"),
        Predicate::Ne => format!("(bvnot (bvcomp {a} {b}))"),
        _ => format!("(ite (bv{predicate} {a} {b}) #b1 #b0)"),
    }
}

fn apply(operator: Operator, operands: &[String], bits: u32) -> String {
    let (a, b, n) =
        (&operands[0], &operands[operands.len() - 1], |value: u32| number(value.into(), bits));
    let chain =
        |op| operands[1..].iter().fold(a.clone(), |so_far, next| binary(op, &so_far, next, bits));
    let divide = |op| binary(op, a, &format!("(ite (= {b} {}) {} {b})", n(0), n(1)), bits);
    let if_set = |bit: u32, yes: String, no: String| {
        format!("(ite (= ((_ extract {bit} {bit}) {a}) #b1) {yes} {no})")
    };
    match operator {
        Operator::Div(sign) => divide(if sign == Signed { BinaryOp::SDiv } else { BinaryOp::UDiv }),
        Operator::Rem(sign) => divide(if sign == Signed { BinaryOp::SRem } else { BinaryOp::URem }),
        Operator::Min(Unsigned) | Operator::ShortCircuitMin => chain(BinaryOp::UMin),
        Operator::Min(Signed) => chain(BinaryOp::SMin),
        Operator::Max(sign) => chain(if sign == Signed { BinaryOp::SMax } else { BinaryOp::UMax }),
        Operator::And => chain(BinaryOp::And),
        Operator::Or => chain(BinaryOp::Or),
        Operator::Xor => chain(BinaryOp::Xor),
        Operator::ShiftRight(sign) => {
            chain(if sign == Signed { BinaryOp::AShr } else { BinaryOp::LShr })
        }
        Operator::PowerOfTwo => binary(BinaryOp::Shl, &n(1), a, bits),
        Operator::LeadingZeros => {
            (0..bits).fold(n(bits), |lower, bit| if_set(bit, n(bits - 1 - bit), lower))
        }
        Operator::TrailingZeros => {
            (0..bits).rev().fold(n(bits), |higher, bit| if_set(bit, n(bit), higher))
        }
        Operator::PopCount => {
            (0..bits).fold(n(0), |sum, bit| format!("(bvadd {sum} {})", if_set(bit, n(1), n(0))))
        }
        Operator::Compare(predicate) => compare(predicate, a, b),
        Operator::Select => format!("(ite (= {a} #b1) {} {b})", operands[1]),
        _ => panic!("{operator:?} has no encoding"),
    }
}
