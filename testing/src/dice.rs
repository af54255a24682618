//! Sources of decisions.

/// Reads the decisions of one statement from its bytes. A smaller byte picks an earlier and
/// simpler alternative, so that shrinking bytes shrinks programs.
#[derive(Clone, Debug)]
pub(crate) struct Dice<'p>(std::slice::Iter<'p, u8>);

impl<'p> Dice<'p> {
    pub(crate) fn new(bytes: &'p [u8]) -> Self {
        Self(bytes.iter())
    }

    /// Sets `count` bytes aside for a part, so that its decisions shift none of the others.
    pub(crate) fn split(&mut self, count: usize) -> Self {
        let rest = self.0.as_slice();
        let (part, rest) = rest.split_at(count.min(rest.len()));
        self.0 = rest.iter();
        Self::new(part)
    }

    pub(crate) fn below(&mut self, count: usize) -> usize {
        usize::from(self.0.next().copied().unwrap_or(0)) * count / 256
    }

    pub(crate) fn percent(&mut self, chance: usize) -> bool {
        self.below(100) >= 100 - chance
    }

    pub(crate) fn pick<T: Copy>(&mut self, alternatives: &[T]) -> T {
        alternatives[self.below(alternatives.len())]
    }

    pub(crate) fn weighted<T: Copy>(&mut self, alternatives: &[(usize, T)]) -> T {
        let mut rest = self.below(alternatives.iter().map(|&(weight, _)| weight).sum());
        let found = alternatives.iter().find(|&&(weight, _)| {
            let hit = rest < weight;
            rest = rest.saturating_sub(weight);
            hit
        });
        found.expect("some weight is positive").1
    }
}

/// A pseudo-random function of two numbers: the finaliser of MurmurHash3.
pub(crate) fn hash(a: u64, b: u64) -> u64 {
    let x = a.rotate_left(23).wrapping_add(b).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 33).wrapping_mul(0xff51_afd7_ed55_8ccd);
    let x = (x ^ x >> 33).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    x ^ x >> 33
}

pub(crate) fn random_bytes(seed: u64, count: u64) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(count as usize + 8);
    for word in 0..count.div_ceil(8) {
        bytes.extend_from_slice(&hash(seed, word).to_le_bytes());
    }
    bytes.truncate(count as usize);
    bytes
}
