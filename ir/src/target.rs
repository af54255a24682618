//! What a machine's instructions can do, and what they cost.

use std::ops::RangeInclusive;

/// The machine that code is tuned for. It decides which of two equivalent loops is the cheaper,
/// and never what a program means.
///
/// To describe another machine, start from the closest one and set the fields that differ.
///
/// ```
/// # mod chrec { pub use chrec_ir as ir; }
/// use chrec::ir::{Indexing, Target};
///
/// let target = Target::from_triple("riscv64gc-unknown-linux-gnu");
/// assert_eq!(target.addresses.indexing, Indexing::None);
///
/// let mut small = Target::generic();
/// small.registers = 7;
/// small.costs.multiply = 80;
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "TargetTransformInfo")]
pub struct Target {
    /// The addresses that a load or a store computes by itself.
    pub addresses: AddressModes,
    /// The costs of operations.
    pub costs: Costs,
    /// How many integer registers a function can use.
    pub registers: u32,
    /// How many of those a call leaves unchanged.
    pub preserved_registers: u32,
    /// The constants that an addition takes without a register.
    pub add_immediates: RangeInclusive<i64>,
    /// The constants that a comparison takes without a register.
    pub compare_immediates: RangeInclusive<i64>,
    /// A branch can test whether an addition gave zero, with no comparison.
    pub add_sets_flags: bool,
    /// One addition computes `a + (b << n)`.
    pub shifted_add: bool,
    /// One addition computes any legal address, as x86's `lea` does.
    pub address_arithmetic: bool,
    /// It does so even if the address has a base, an index and an offset.
    pub three_part_add: bool,
    /// The back end places arithmetic itself, as Cranelift does. It computes `x op constant` anew in
    /// each block that uses it, and folds the constant of one sum into the next.
    pub rematerializes: bool,
    /// Other arithmetic overwrites an operand, so that keeping it takes a copy.
    pub two_address: bool,
}

/// The forms of `base + index·scale + offset` that cost a load or a store nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddressModes {
    /// The offsets in bytes.
    pub offsets: RangeInclusive<i64>,
    /// Further offsets: up to this many times the size of the access.
    pub scaled_offsets: u32,
    /// The scales of the index.
    pub indexing: Indexing,
    /// An address may have both an index and an offset.
    pub index_with_offset: bool,
    /// The constants that an access can add to its base afterwards.
    pub post_increments: Option<RangeInclusive<i64>>,
}

/// What the index register of an address may be multiplied by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Indexing {
    /// Addresses have no index.
    None,
    /// One, or the size of the access.
    AccessSize,
    /// A power of two up to this one.
    UpTo(u32),
}

/// The costs of operations, where a plain instruction counts [`Costs::INSTRUCTION`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Costs {
    /// An addition or a subtraction.
    pub add: u32,
    /// A shift by a constant.
    pub shift: u32,
    /// A multiplication.
    pub multiply: u32,
    /// A division.
    pub divide: u32,
    /// A sign or zero extension.
    pub extend: u32,
    /// What a comparison adds to the branch on it.
    pub compare: u32,
    /// The same, for equality with zero.
    pub compare_zero: u32,
    /// A copy from one register to another.
    pub copy: u32,
    /// What an iteration pays for each value that finds no register.
    pub spill: u32,
}

impl Costs {
    /// The cost of a plain instruction.
    pub const INSTRUCTION: u32 = 10;
}

impl AddressModes {
    /// Whether an access of `size` bytes can add to its base register an index times `scale`, and
    /// `offset`. A scale of zero means no index.
    #[doc(alias = "isLegalAddressingMode")]
    pub fn allows(&self, size: u64, scale: i64, offset: i64) -> bool {
        let is_scaled = |offset: u64| {
            offset.checked_rem(size) == Some(0) && offset / size <= self.scaled_offsets.into()
        };
        let reaches = offset == 0
            || self.offsets.contains(&offset)
            || u64::try_from(offset).is_ok_and(is_scaled);
        let indexes = u64::try_from(scale).is_ok_and(|scale| match self.indexing {
            Indexing::None => false,
            Indexing::AccessSize => scale == 1 || scale == size,
            Indexing::UpTo(most) => scale.is_power_of_two() && scale <= most.into(),
        });
        reaches && (scale == 0 || (indexes && (offset == 0 || self.index_with_offset)))
    }
}

impl Target {
    /// The names that [`named`](Self::named) knows, besides their usual other spellings.
    pub const NAMES: &[&str] = &["x86-64", "aarch64", "rv64", "generic"];

    /// A load-store machine with 16 registers, whose addresses are a register plus a constant.
    pub fn generic() -> Self {
        let one = Costs::INSTRUCTION;
        Self {
            addresses: AddressModes {
                offsets: -2048..=2047,
                scaled_offsets: 0,
                indexing: Indexing::None,
                index_with_offset: false,
                post_increments: None,
            },
            costs: Costs {
                add: one,
                shift: one,
                multiply: 2 * one,
                divide: 10 * one,
                extend: one,
                compare: one,
                compare_zero: one,
                copy: one,
                spill: 3 * one / 2,
            },
            registers: 16,
            preserved_registers: 8,
            add_immediates: -2048..=2047,
            compare_immediates: -2048..=2047,
            add_sets_flags: false,
            shifted_add: false,
            address_arithmetic: false,
            three_part_add: false,
            rematerializes: false,
            two_address: false,
        }
    }

    /// x86-64, with the System V calling convention.
    pub fn x86_64() -> Self {
        let (generic, words) = (Self::generic(), i32::MIN.into()..=i32::MAX.into());
        Self {
            addresses: AddressModes {
                offsets: words.clone(),
                indexing: Indexing::UpTo(8),
                index_with_offset: true,
                ..generic.addresses
            },
            costs: Costs { spill: Costs::INSTRUCTION, ..generic.costs },
            registers: 15,
            preserved_registers: 6,
            add_immediates: words.clone(),
            compare_immediates: words,
            add_sets_flags: true,
            shifted_add: false,
            address_arithmetic: true,
            two_address: true,
            ..generic
        }
    }

    /// 64-bit Arm.
    pub fn aarch64() -> Self {
        let generic = Self::generic();
        Self {
            addresses: AddressModes {
                offsets: -256..=255,
                scaled_offsets: 4095,
                indexing: Indexing::AccessSize,
                index_with_offset: false,
                post_increments: Some(-256..=255),
            },
            costs: Costs { compare_zero: 0, ..generic.costs },
            registers: 28,
            preserved_registers: 10,
            add_immediates: -4095..=4095,
            compare_immediates: -4095..=4095,
            add_sets_flags: true,
            shifted_add: true,
            ..generic
        }
    }

    /// 64-bit RISC-V with multiplication, and without the address generation extension.
    pub fn rv64() -> Self {
        let generic = Self::generic();
        Self {
            costs: Costs { compare: 0, compare_zero: 0, ..generic.costs },
            registers: 27,
            preserved_registers: 12,
            compare_immediates: 0..=0,
            ..generic
        }
    }

    /// The target with one of the [`NAMES`](Self::NAMES), or for a triple that starts with one.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        if is(&["x86-64", "x86_64", "amd64", "x64"]) {
            Some(Self::x86_64())
        } else if is(&["aarch64", "arm64"]) {
            Some(Self::aarch64())
        } else if is(&["rv64", "riscv64"]) {
            Some(Self::rv64())
        } else {
            (name == "generic").then(Self::generic)
        }
    }

    /// The target for a triple such as `x86_64-pc-linux-gnu`; the generic one for other machines.
    pub fn from_triple(triple: &str) -> Self {
        Self::named(triple).unwrap_or_default()
    }

    /// The target for the machine that this program runs on.
    pub fn native() -> Self {
        Self::from_triple(std::env::consts::ARCH)
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::generic()
    }
}
