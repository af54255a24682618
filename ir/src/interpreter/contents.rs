//! Copies of an object's bytes, to compare what two runs held at the same moment.

use super::memory::ObjectId;
use super::scalars::Byte;
use super::{Datum, Memory, Pointer};
use crate::Type;

/// What the first bytes of an object held at one time.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    /// Zero for an uncertain byte, and for part of an address in the stack, which may move.
    plain: Vec<u8>,
    /// The bytes that are poison or depend on undef, by ascending offset.
    uncertain: Vec<(usize, Datum)>,
    pointees: Vec<ObjectId>,
}

impl Memory {
    /// A copy of these bytes, if they can be read.
    #[doc(hidden)]
    pub fn contents(&self, start: Pointer, size: u64) -> Option<Contents> {
        let bytes = self.bytes(start, size).ok()?;
        let (mut plain, mut uncertain, mut pointees) =
            (vec![0; bytes.len()], Vec::new(), Vec::new());
        for (offset, (copy, &byte)) in plain.iter_mut().zip(bytes).enumerate() {
            match byte {
                Byte::Int(value) => *copy = value,
                Byte::Pointer(value, object) => {
                    *copy = if object.is_on_stack() { 0 } else { value };
                    pointees.push(object);
                }
                _ => uncertain.push((offset, self.decode(Type::I8, &[byte]))),
            }
        }
        pointees.dedup();
        Some(Contents { plain, uncertain, pointees })
    }
}

impl Contents {
    /// The objects that its pointers lead into, in order, and perhaps with repeats.
    pub fn pointees(&self) -> &[ObjectId] {
        &self.pointees
    }

    /// The first offset at which this does not [refine](Datum::refines) `original`, with the byte
    /// that each has there.
    pub fn first_difference(&self, original: &Self) -> Option<(usize, [Datum; 2])> {
        if self == original {
            return None;
        }
        let mut pairs = self.bytes().zip(original.bytes()).map(<[Datum; 2]>::from).enumerate();
        pairs.find(|(_, [new, old])| !new.refines(old))
    }

    fn bytes(&self) -> impl Iterator<Item = Datum> + '_ {
        let mut uncertain = self.uncertain.iter().peekable();
        self.plain.iter().enumerate().map(move |(offset, &value)| {
            let datum = uncertain.next_if(|(at, _)| *at == offset);
            datum.map_or_else(|| Datum::int(8, value.into()), |(_, datum)| datum.clone())
        })
    }
}
