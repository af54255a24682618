//! What a run decides for itself: the results of `freeze`, and the samples of undef.

use super::datum::{MAX_EXACT, SAMPLES};
use super::{Cause, Datum, Fault};
use crate::{BinaryOp, Flags, Int, Type};

/// One decision of a run: an alternative out of `0..=last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Choice {
    /// The alternative that was taken.
    pub taken: u128,
    /// The last alternative.
    pub last: u128,
}

/// How many decisions of one run are recorded.
const MAX_RECORDED: usize = 1 << 12;

/// Decides what `freeze` yields for poison and undef: by a script as far as that goes, and then by
/// a seed. Equal seeds and scripts give equal runs.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Choices {
    seed: u64,
    state: u64,
    script: Vec<u128>,
    made: Vec<Choice>,
    guessed: bool,
}

impl Choices {
    /// Sets the seed of later runs. Seed 0, the default, always takes the first alternative.
    pub fn set_seed(&mut self, seed: u64) {
        self.seed = seed;
    }

    /// Sets the alternatives that later runs take first.
    pub fn set_script(&mut self, alternatives: impl IntoIterator<Item = u128>) {
        self.script.clear();
        self.script.extend(alternatives);
    }

    /// The decisions of the last run, in order.
    pub fn made(&self) -> &[Choice] {
        &self.made
    }

    /// Whether [`made`](Self::made) shows all that the last run could have done otherwise. It does
    /// not if the run relied on a sample of an undef's values, or made thousands of decisions.
    pub fn is_exhaustive(&self) -> bool {
        !self.guessed
    }

    pub(super) fn restart(&mut self) {
        (self.state, self.guessed) = (self.seed, false);
        self.made.clear();
    }

    /// Notes that the run goes on as if a sample were the whole set.
    pub(super) fn guess(&mut self) {
        self.guessed = true;
    }

    /// The one value of a datum that must be well defined.
    #[inline]
    pub(super) fn definite<'d>(&mut self, datum: &'d Datum) -> Result<&'d Datum, Cause> {
        match datum {
            Datum::Int(_) | Datum::Ptr(_) | Datum::Opaque(_) => Ok(datum),
            Datum::Poison => Err(Fault::Poison.into()),
            Datum::OneOf(set) if set.values().len() == 1 => {
                self.guess();
                Ok(&set.values()[0])
            }
            Datum::OneOf(_) | Datum::Undef => Err(Fault::Undef.into()),
        }
    }

    pub(super) fn freeze(&mut self, ty: Type, datum: &Datum) -> Datum {
        match datum {
            Datum::OneOf(set) => {
                self.guessed |= !set.is_complete();
                set.values()[self.choose(set.values().len() as u128 - 1) as usize].clone()
            }
            Datum::Undef | Datum::Poison => {
                let last = u128::MAX >> 128u32.saturating_sub(ty.bits().unwrap_or(128));
                Datum::from_bits(ty, self.choose(last) as i128)
            }
            _ => datum.clone(),
        }
    }

    /// The values that a use of the datum may see, and whether they are all.
    pub(super) fn candidates(&self, ty: Type, datum: &Datum) -> (Vec<Datum>, bool) {
        match (datum, ty) {
            (Datum::OneOf(set), _) => (set.values().to_vec(), set.is_complete()),
            (Datum::Undef, Type::Int(bits)) if bits <= MAX_EXACT.ilog2() => {
                ((0..1 << bits).map(|value| Datum::int(bits, value)).collect(), true)
            }
            (Datum::Undef, _) => {
                let mut values = [0, -1, 1].map(|value| Datum::from_bits(ty, value)).to_vec();
                if let Type::Int(bits) = ty {
                    values.extend(signed_limits(bits).map(Datum::Int));
                }
                let random = (values.len()..SAMPLES).map(|n| mix(self.seed ^ mix(n as u64)));
                values.extend(random.map(|bits| Datum::from_bits(ty, bits.into())));
                (values, false)
            }
            _ => (vec![datum.clone()], true),
        }
    }

    fn choose(&mut self, last: u128) -> u128 {
        self.state = mix(self.state);
        let random = u128::from(self.state) << 64 | u128::from(mix(!self.state));
        let unscripted = if self.seed == 0 { 0 } else { random };
        let wanted = self.script.get(self.made.len()).copied().unwrap_or(unscripted);
        let taken = last.checked_add(1).map_or(wanted, |count| wanted % count);
        if self.made.len() < MAX_RECORDED {
            self.made.push(Choice { taken, last });
        } else {
            self.guess();
        }
        taken
    }
}

/// The greatest and the least signed integer.
fn signed_limits(bits: u32) -> [Int; 2] {
    let (ones, one) = (Int::signed(bits, -1), Int::new(bits, 1));
    let total = "the operation is total";
    let greatest = BinaryOp::LShr.evaluate(Flags::NONE, &ones, &one).expect(total);
    let least = BinaryOp::Xor.evaluate(Flags::NONE, &greatest, &ones).expect(total);
    [greatest, least]
}

/// One step of SplitMix64.
pub(super) fn mix(state: u64) -> u64 {
    let x = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
