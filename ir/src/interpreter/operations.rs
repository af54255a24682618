//! Instructions whose results depend on their operands alone.

use smallvec::SmallVec;

use super::datum::{MAX_EXACT, low_bits};
use super::{Cause, Choices, Datum, Fault, Memory, Pointer};
use crate::{BinaryOp, CastOp, Flags, Function, Inst, Int, NoValue, Opcode, Promises, Type};

/// How many combinations of candidates one instruction is tried on.
const MAX_COMBINATIONS: usize = MAX_EXACT * MAX_EXACT;

/// One result of an arithmetic instruction, a comparison, a select or a pointer add.
#[derive(Clone, Copy)]
pub(super) struct Operation<'a> {
    pub(super) func: &'a Function,
    pub(super) inst: Inst,
    /// Which result.
    pub(super) position: usize,
    pub(super) memory: &'a Memory,
}

#[inline]
fn to_datum(result: Result<impl Into<Datum>, NoValue>) -> Result<Datum, Cause> {
    match result {
        Ok(value) => Ok(value.into()),
        Err(NoValue::Poison) => Ok(Datum::Poison),
        Err(NoValue::DivisionByZero) => Err(Fault::DivisionByZero.into()),
        Err(NoValue::DivisionOverflow) => Err(Fault::DivisionOverflow.into()),
    }
}

impl Operation<'_> {
    #[inline]
    pub(super) fn apply(self, operands: &[&Datum], choices: &mut Choices) -> Result<Datum, Cause> {
        // A select passes on what it chooses as it is.
        let read = if self.func.opcode(self.inst) == Opcode::Select { 1 } else { operands.len() };
        if operands[..read].iter().any(|datum| matches!(datum, Datum::Undef | Datum::OneOf(_))) {
            self.apply_to_sets(operands, read, choices)
        } else {
            self.compute(operands)
        }
    }

    fn ty(self) -> Type {
        self.func.ty(self.func.results(self.inst).nth(self.position).expect("no such result"))
    }

    #[inline]
    fn compute(self, operands: &[&Datum]) -> Result<Datum, Cause> {
        let flags = self.func.flags(self.inst);
        let width = || self.ty().bits().unwrap_or(0);
        let address = |pointer: &Pointer| Int::new(64, pointer.address.into());
        match (self.func.opcode(self.inst), operands) {
            (Opcode::Binary(op), [Datum::Int(a), Datum::Int(b)]) => {
                to_datum(op.evaluate(flags, a, b))
            }
            (Opcode::Binary(op), [_, divisor]) if op.divides() => match divisor.as_int() {
                // Poison may be the least integer.
                Some(int) if matches!(op, BinaryOp::UDiv | BinaryOp::URem) && !int.is_zero() => {
                    Ok(Datum::Poison)
                }
                Some(int) if !matches!(int.to_i128(), Some(0 | -1)) => Ok(Datum::Poison),
                _ => Err(Fault::Poison.into()),
            },
            (Opcode::Compare(predicate), [Datum::Int(a), Datum::Int(b)]) => {
                to_datum(predicate.evaluate(flags, a, b))
            }
            (Opcode::Compare(predicate), [Datum::Ptr(a), Datum::Ptr(b)]) => {
                let bits = self.func.ty(self.func.operands(self.inst)[0]).bits().unwrap_or(64);
                let [a, b] = [a, b].map(|pointer| Int::new(bits, pointer.address.into()));
                to_datum(predicate.evaluate(flags, &a, &b))
            }
            (Opcode::Select, [Datum::Int(condition), if_true, if_false]) => {
                Ok(Datum::clone(if condition.is_zero() { if_false } else { if_true }))
            }
            (Opcode::Unary(op), [Datum::Int(a)]) => to_datum(op.evaluate(flags, a)),
            (Opcode::Cast(op), [Datum::Int(a)]) => to_datum(op.evaluate(flags, a, width())),
            (Opcode::Cast(op), [Datum::Ptr(a)]) => {
                to_datum(op.evaluate(flags, &address(a), width()))
            }
            (Opcode::Overflow(op), [Datum::Int(a), Datum::Int(b)]) => {
                let (value, wrapped) = op.evaluate(a, b);
                Ok(if self.position == 0 { value.into() } else { wrapped.into() })
            }
            (Opcode::PtrAdd, [Datum::Ptr(base), indices @ ..]) => {
                Ok(self.offset(*base, indices, width()).map_or(Datum::Poison, Datum::Ptr))
            }
            _ => Ok(Datum::Poison),
        }
    }

    /// A pointer add; `None` for poison. The order of its terms is not defined, so its flags speak
    /// of each term, of their whole sum, and of adding that to the address.
    fn offset(self, base: Pointer, indices: &[&Datum], bits: u32) -> Option<Pointer> {
        let (flags, addressing) = (self.func.flags(self.inst), self.func.addressing(self.inst));
        let mask = low_bits(bits);
        let signed = |x: i128| x << (128 - bits) >> (128 - bits);
        let mut sum = signed(addressing.offset().into());
        let mut unsigned_sum = u128::from(addressing.offset() as u64 & mask);
        let mut signed_wrap = false;
        for (index, &scale) in indices.iter().zip(addressing.scales()) {
            let index = index.as_int()?;
            let cast = if index.bits() > bits { CastOp::Trunc } else { CastOp::SExt };
            let index = cast.evaluate(flags, index, bits).ok()?;
            let term = index.to_i128()? * i128::from(scale);
            signed_wrap |= signed(term) != term;
            sum += signed(term);
            let unsigned_term = index.to_u128()? * u128::from(scale as u64 & mask);
            unsigned_sum = unsigned_sum.saturating_add(unsigned_term);
        }
        let exact = i128::from(base.address) + sum;
        let address = exact as u64 & mask;
        signed_wrap |= signed(sum) != sum || exact != address.into();
        let unsigned_wrap = unsigned_sum > (mask - base.address).into();
        let strays = flags.contains(Flags::IN_BOUNDS)
            && sum != 0
            && self.memory.extent(base).map_or(base.object.is_none(), |object| {
                [base.address, address].iter().any(|at| !(object.start..=object.end).contains(at))
            });
        let broken = Flags::NSW.when(signed_wrap) | Flags::NUW.when(unsigned_wrap);
        (!strays && !flags.intersects(broken)).then_some(Pointer { address, ..base })
    }

    /// Applies the operation to each combination of what the first `read` operands may be.
    #[cold]
    fn apply_to_sets(
        self,
        operands: &[&Datum],
        read: usize,
        choices: &mut Choices,
    ) -> Result<Datum, Cause> {
        let (func, opcode) = (self.func, self.func.opcode(self.inst));
        if self.yields_any_value(operands) {
            return Ok(Datum::Undef);
        }
        let (sets, whole): (Vec<_>, Vec<_>) = (func.operands(self.inst).iter().zip(operands))
            .take(read)
            .map(|(&value, datum)| choices.candidates(func.ty(value), datum))
            .unzip();
        let count = sets.iter().fold(1, |count: usize, set| count.saturating_mul(set.len()));
        let complete = count <= MAX_COMBINATIONS && !whole.contains(&false);
        if !complete && matches!(opcode, Opcode::Binary(op) if op.divides()) {
            choices.guess();
        }
        let results = (0..count.min(MAX_COMBINATIONS)).map(|mut combination| {
            let mut chosen = SmallVec::<[&Datum; 4]>::from_slice(operands);
            for (operand, set) in chosen.iter_mut().zip(&sets) {
                *operand = &set[combination % set.len()];
                combination /= set.len();
            }
            self.compute(&chosen)
        });
        // A trap that depends on undef is no more defined than a branch that does.
        let results = results.collect::<Result<_, _>>().map_err(|_| Fault::Undef)?;
        Ok(Datum::union(self.ty(), results, complete))
    }

    /// Whether an undef operand lets the result be anything but poison, at any width.
    fn yields_any_value(self, operands: &[&Datum]) -> bool {
        use BinaryOp::{Add, Sub, Xor};
        let onto = matches!(
            self.func.opcode(self.inst),
            Opcode::Binary(Add | Sub | Xor) | Opcode::Cast(CastOp::Trunc)
        );
        onto && self.func.flags(self.inst).is_empty()
            && operands.contains(&&Datum::Undef)
            && operands.iter().all(|datum| match datum {
                Datum::OneOf(set) => set.is_complete(),
                _ => **datum != Datum::Poison,
            })
    }
}

/// The datum, or poison if it breaks the promises.
pub(super) fn hold_to(
    promises: &Promises,
    ty: Type,
    mut datum: Datum,
    memory: &Memory,
    choices: &mut Choices,
) -> Result<Datum, Cause> {
    let breaks = |datum: &Datum| match (datum, &promises.range) {
        (Datum::Int(int), Some((start, end))) => {
            let from_start = |x| BinaryOp::Sub.evaluate(Flags::NONE, x, start);
            let length = from_start(end).ok().filter(|length| !length.is_zero());
            (from_start(int).ok().zip(length)).is_some_and(|(distance, length)| {
                crate::Predicate::Uge.evaluate(Flags::NONE, &distance, &length) == Ok(true)
            })
        }
        (Datum::Ptr(Pointer { address, .. }), _) => {
            (promises.non_null && *address == 0) || !address.is_multiple_of(promises.align.max(1))
        }
        _ => false,
    };
    let broken = if datum.is_well_defined() {
        breaks(&datum)
    } else {
        let (candidates, complete) = choices.candidates(ty, &datum);
        let broken = candidates.iter().any(breaks);
        if !complete && !broken && promises.range.is_some() {
            choices.guess();
        }
        broken
    };
    if broken {
        datum = Datum::Poison;
    }
    if promises.well_defined || promises.dereferenceable > 0 {
        datum = choices.definite(&datum)?.clone();
    }
    if promises.dereferenceable > 0 {
        let pointer = memory.address_of(&datum).ok_or(Fault::OutOfBounds)?;
        if let Err(cause @ Cause::Undefined(_)) = memory.bytes(pointer, promises.dereferenceable) {
            return Err(cause);
        }
    }
    Ok(datum)
}
