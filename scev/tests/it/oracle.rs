//! Evaluates expressions in a running program. It shares no code with the analysis's own folding.

use std::rc::Rc;

use chrec_ir::interpreter::{Datum, Frame};
use chrec_ir::{CastOp, Edge, Function, Value, ValueDef};
use chrec_loops::{Loop, LoopForest};
use chrec_scev::{Expr, Kind, Operator, ScalarEvolution, Signedness};

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Undefined {
    Poison,
    /// A leaf is undef, or has not been computed, so there is nothing to compare.
    Unknown,
}

pub(crate) type Outcome = Result<u128, Undefined>;

/// An expression, unfolded once so that it is quick to evaluate.
pub(crate) struct Tree {
    pub(crate) kind: Kind,
    bits: u32,
    pub(crate) operands: Vec<Rc<Tree>>,
    /// For a symbol: a value that points at it, and how far past its start.
    symbol: Option<(Value, i64)>,
    pub(crate) text: String,
}

/// How many back edges each loop has taken since it was last entered.
pub(crate) struct Iterations(Vec<u128>);

impl Iterations {
    pub(crate) fn new(loops: &LoopForest) -> Self {
        Self(vec![0; loops.len()])
    }

    pub(crate) fn of(&self, lp: Loop) -> u128 {
        self.0[lp.as_u32() as usize]
    }

    pub(crate) fn follow(&mut self, func: &Function, loops: &LoopForest, edge: Edge) {
        if let Some(lp) = loops.headed_by(func.target(edge)) {
            self.0[lp.as_u32() as usize] =
                if loops.contains(lp, edge.from) { self.of(lp) + 1 } else { 0 };
        }
    }
}

pub(crate) fn read(frame: &Frame<'_>, value: Value) -> Outcome {
    match frame.get(value) {
        Some(Datum::Int(int)) => int.to_u128().ok_or(Undefined::Unknown),
        Some(Datum::Ptr(pointer)) => Ok(pointer.address().into()),
        Some(Datum::Poison) => Err(Undefined::Poison),
        _ => Err(Undefined::Unknown),
    }
}

pub(crate) fn wrap(value: u128, bits: u32) -> u128 {
    value & (u128::MAX >> (128 - bits))
}

pub(crate) fn signed(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

impl Tree {
    pub(crate) fn new(scev: &ScalarEvolution<'_>, expr: Expr) -> Self {
        Self { text: scev.show(expr).to_string(), ..Self::unfold(scev, expr) }
    }

    fn unfold(scev: &ScalarEvolution<'_>, expr: Expr) -> Self {
        let (kind, func) = (scev.kind(expr).unwrap(), scev.func());
        let operands = kind
            .operands()
            .into_iter()
            .map(|operand| Rc::new(Self::unfold(scev, operand)))
            .collect();
        let symbol = func.values().find_map(|value| match func.def(value) {
            ValueDef::Symbol(symbol, offset) if kind == Kind::Symbol(symbol) => {
                Some((value, offset))
            }
            _ => None,
        });
        Self { kind, bits: expr.ty().bits().unwrap(), operands, symbol, text: String::new() }
    }

    pub(crate) fn evaluate(&self, frame: &Frame<'_>, iterations: &Iterations) -> Outcome {
        let operand = |position: usize| self.operands[position].evaluate(frame, iterations);
        let mut all = (0..self.operands.len()).map(operand);
        let value = match &self.kind {
            Kind::Constant(int) => int.to_u128().unwrap(),
            Kind::Value(value) => read(frame, *value)?,
            Kind::Symbol(_) => self
                .symbol
                .map(|(value, offset)| Ok(read(frame, value)?.wrapping_sub(offset as u128)))
                .unwrap()?,
            Kind::Frozen(_) if operand(0) == Err(Undefined::Poison) => 0x5555_5555_5555_5555,
            Kind::Frozen(_) | Kind::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::PtrToInt, _) => {
                operand(0)?
            }
            Kind::Cast(..) => signed(operand(0)?, self.operands[0].bits) as u128,
            Kind::Pointer { .. } => operand(0)?.wrapping_add(operand(1)?),
            Kind::Product(_) => {
                all.try_fold(1u128, |product, factor| Ok(product.wrapping_mul(factor?)))?
            }
            Kind::Sum { constant, addends } => all.zip(addends).try_fold(
                constant.to_u128().unwrap(),
                |sum, (addend, (scale, _))| {
                    Ok(sum.wrapping_add(addend?.wrapping_mul(scale.to_u128().unwrap())))
                },
            )?,
            Kind::Recurrence(lp, _) => {
                let k = iterations.of(*lp);
                let (mut sum, mut choose) = (0u128, 1u128);
                for (order, step) in (0..=k).zip(all) {
                    sum = sum.wrapping_add(step?.wrapping_mul(choose));
                    choose = choose * (k - order) / (order + 1);
                }
                sum
            }
            Kind::Apply(Operator::Select, _) => operand(if operand(0)? != 0 { 1 } else { 2 })?,
            Kind::Apply(Operator::ShortCircuitMin, _) => (0..self.operands.len())
                .try_fold(u128::MAX, |least, position| {
                    Ok(if least == 0 { 0 } else { least.min(operand(position)?) })
                })?,
            Kind::Apply(operator, _) => {
                apply(*operator, &all.collect::<Result<Vec<_>, _>>()?, self.operands[0].bits)
            }
            kind => panic!("{kind:?} has no evaluation"),
        };
        Ok(wrap(value, self.bits))
    }
}

pub(crate) fn apply(operator: Operator, operands: &[u128], bits: u32) -> u128 {
    use Signedness::{Signed, Unsigned};
    let (a, b) = (operands[0], *operands.last().unwrap());
    let (sa, sb) = (signed(a, bits), signed(b, bits));
    let order =
        |sign| move |&value: &u128| if sign == Signed { value ^ (1 << (bits - 1)) } else { value };
    match operator {
        Operator::Div(Unsigned) => a / b.max(1),
        Operator::Rem(Unsigned) => a % b.max(1),
        Operator::Div(Signed) => sa.wrapping_div(if sb == 0 { 1 } else { sb }) as u128,
        Operator::Rem(Signed) => sa.wrapping_rem(if sb == 0 { 1 } else { sb }) as u128,
        Operator::Min(sign) => operands.iter().copied().min_by_key(order(sign)).unwrap(),
        Operator::Max(sign) => operands.iter().copied().max_by_key(order(sign)).unwrap(),
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::PowerOfTwo => 1u128.unbounded_shl(a.min(128) as u32),
        Operator::ShiftRight(Unsigned) => a.unbounded_shr(b.min(128) as u32),
        Operator::ShiftRight(Signed) => (sa >> b.min(127)) as u128,
        Operator::LeadingZeros => (a.leading_zeros() - (128 - bits)).into(),
        Operator::TrailingZeros => a.trailing_zeros().min(bits).into(),
        Operator::PopCount => a.count_ones().into(),
        // Blocks of 2^j terms, each with its sum and its power of the ratio.
        Operator::GeometricSum => {
            let (mut sum, mut block, mut power) = (0u128, 1u128, a);
            for j in 0..128 - b.leading_zeros() {
                if b >> j & 1 == 1 {
                    sum = sum.wrapping_mul(power).wrapping_add(block);
                }
                (block, power) =
                    (block.wrapping_mul(power.wrapping_add(1)), power.wrapping_mul(power));
            }
            sum
        }
        // The odd numbers form a group whose order divides 2^127.
        Operator::OddInverse => {
            (0..127)
                .fold((1u128, a | 1), |(product, power), _| {
                    (product.wrapping_mul(power), power.wrapping_mul(power))
                })
                .0
        }
        Operator::SquareRoot => a.isqrt(),
        Operator::Compare(predicate) => predicate
            .holds_for(
                order(Signedness::of(predicate))(&a).cmp(&order(Signedness::of(predicate))(&b)),
            )
            .into(),
        _ => panic!("{operator:?} has no evaluation"),
    }
}
