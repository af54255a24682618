//! Values as bytes.

use num_bigint::{BigInt, Sign};
use smallvec::SmallVec;

use super::choices::mix;
use super::datum::SAMPLES;
use super::memory::ObjectId;
use super::{Cause, Datum, Memory, Pointer};
use crate::{Int, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Byte {
    Int(u8),
    /// A byte of an address, with the pointer's provenance.
    Pointer(u8, ObjectId),
    /// The byte of this significance of a member of `Memory::sets[set]`.
    OneOf {
        set: u32,
        significance: u16,
    },
    Undef,
    Poison,
}

type Bytes = SmallVec<[Byte; 16]>;

/// How many bytes an integer or a pointer takes.
#[inline]
pub(super) fn size_of(ty: Type) -> Result<u64, Cause> {
    let bits = ty.bits().ok_or_else(|| Cause::Unsupported(format!("an access of type {ty}")))?;
    Ok(bits.div_ceil(8).into())
}

/// The byte of this significance of a datum that is no set.
#[inline]
fn byte_of(datum: &Datum, significance: usize) -> Byte {
    let of = |bits: u128| bits.unbounded_shr(8 * significance as u32) as u8;
    match datum {
        Datum::Int(int) => Byte::Int(int.to_u128().map_or_else(
            || int.to_unsigned().to_bytes_le().1.get(significance).copied().unwrap_or(0),
            of,
        )),
        Datum::Ptr(Pointer { address, object }) => {
            let byte = of((*address).into());
            object.map_or(Byte::Int(byte), |object| Byte::Pointer(byte, object))
        }
        Datum::Opaque(bits) => Byte::Int(of(*bits)),
        Datum::Undef | Datum::OneOf(_) => Byte::Undef,
        Datum::Poison => Byte::Poison,
    }
}

impl Memory {
    /// Reads an integer or a pointer, at any alignment.
    ///
    /// # Errors
    ///
    /// If the bytes are not all in the pointer's object, or the type is opaque.
    pub fn load(&self, ty: Type, at: Pointer) -> Result<Datum, Cause> {
        Ok(self.decode(ty, self.bytes(at, size_of(ty)?)?))
    }

    /// Writes an integer or a pointer, at any alignment.
    ///
    /// # Errors
    ///
    /// If the bytes are not all in the pointer's object, that is constant, or the type is opaque.
    pub fn store(&mut self, ty: Type, at: Pointer, datum: &Datum) -> Result<(), Cause> {
        self.write(at, datum, size_of(ty)?)
    }

    /// Writes plain bytes.
    ///
    /// # Errors
    ///
    /// If they are not all in the pointer's object, or that is constant.
    pub fn store_bytes(&mut self, at: Pointer, bytes: &[u8]) -> Result<(), Cause> {
        for (byte, &value) in self.bytes_mut(at, bytes.len() as u64)?.iter_mut().zip(bytes) {
            *byte = Byte::Int(value);
        }
        Ok(())
    }

    pub(super) fn write(&mut self, at: Pointer, datum: &Datum, size: u64) -> Result<(), Cause> {
        let bytes = self.encode(datum, size);
        self.bytes_mut(at, size)?.copy_from_slice(&bytes);
        Ok(())
    }

    pub(super) fn encode(&mut self, datum: &Datum, size: u64) -> Bytes {
        let mut bytes: Bytes = match (datum, u16::try_from(size)) {
            (Datum::OneOf(candidates), Ok(size)) => {
                let set = self.sets.len() as u32;
                self.sets.push(candidates.clone());
                (0..size).map(|significance| Byte::OneOf { set, significance }).collect()
            }
            _ => (0..size as usize).map(|significance| byte_of(datum, significance)).collect(),
        };
        if self.big_endian {
            bytes.reverse();
        }
        bytes
    }

    pub(super) fn decode(&self, ty: Type, bytes: &[Byte]) -> Datum {
        let mut values = SmallVec::<[u8; 16]>::new();
        for byte in bytes {
            match *byte {
                Byte::Int(value) | Byte::Pointer(value, _) => values.push(value),
                _ => return self.decode_uncertain(ty, bytes),
            }
        }
        if self.big_endian {
            values.reverse();
        }
        let low = values.iter().rev().fold(0, |high: u128, &byte| high << 8 | u128::from(byte));
        match (ty, bytes.first()) {
            (Type::Int(bits @ 129..), _) => {
                Int::wrap(bits, &BigInt::from_bytes_le(Sign::Plus, &values)).into()
            }
            (Type::Ptr { .. }, Some(&Byte::Pointer(_, object)))
                if bytes.iter().all(|byte| matches!(*byte, Byte::Pointer(_, o) if o == object)) =>
            {
                Pointer { address: low as u64, object: Some(object) }.into()
            }
            (Type::Ptr { .. }, _) => self.pointer_to(low as u64).into(),
            _ => Datum::from_bits(ty, low as i128),
        }
    }

    /// Bytes of one stored set give back a set as exact as that; any other mixture is sampled.
    #[cold]
    fn decode_uncertain(&self, ty: Type, bytes: &[Byte]) -> Datum {
        if bytes.contains(&Byte::Poison) {
            return Datum::Poison;
        }
        if bytes.iter().all(|&byte| byte == Byte::Undef) {
            return Datum::Undef;
        }
        let mut sources = bytes.iter().filter_map(|byte| match *byte {
            Byte::OneOf { set, .. } => Some(Some(set)),
            Byte::Undef => Some(None),
            _ => None,
        });
        let only_set = sources.next().flatten().filter(|&set| sources.all(|s| s == Some(set)));
        let (count, complete) = only_set.map_or((SAMPLES, false), |set| {
            let set = &self.sets[set as usize];
            (set.values().len(), set.is_complete())
        });
        let members = (0..count).map(|member| {
            let resolve = |(position, byte): (usize, &Byte)| match *byte {
                Byte::OneOf { set, significance } => {
                    let values = self.sets[set as usize].values();
                    byte_of(&values[member % values.len()], significance.into())
                }
                Byte::Undef if member < 2 => Byte::Int([0, u8::MAX][member]),
                Byte::Undef => Byte::Int(mix((position * SAMPLES + member) as u64) as u8),
                certain => certain,
            };
            self.decode(ty, &bytes.iter().enumerate().map(resolve).collect::<Bytes>())
        });
        Datum::union(ty, members.collect(), complete)
    }
}
