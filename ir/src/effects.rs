//! What an instruction does besides computing its results.

use crate::flags::flag_set;

flag_set! {
    /// Parts of memory, as a call's attributes divide it.
    Regions: u8 {
        /// Memory reached through the instruction's own pointer operands.
        OPERANDS = 1;
        /// Memory that no load or store of the module can reach.
        HIDDEN = 1 << 1;
        /// All other memory.
        OTHER = 1 << 2;
        /// Any memory.
        ALL = 0b111;
    }
}

flag_set! {
    /// Ways in which running an instruction is more than computing a value.
    Behavior: u16 {
        /// It may trap or unwind. That is defined behaviour, and its order is observable.
        MAY_TRAP = 1;
        /// It may run forever or end the program.
        MAY_NOT_RETURN = 1 << 1;
        /// Its behaviour is undefined for some operands, so it must not run where it did not.
        MAY_BE_UNDEFINED = 1 << 2;
        /// Its result depends on which other threads run it together.
        CONVERGENT = 1 << 3;
        /// It is volatile or atomic: it keeps its place among its like, and counts as progress.
        ORDERED = 1 << 4;
        /// It stays in its block, is never removed while the block lives, and is never copied.
        PINNED = 1 << 5;
        /// It comes first in its block after the phis. Nothing may be inserted before it.
        LEADS_BLOCK = 1 << 6;
        /// Two runs with equal operands may give different results, as with `freeze`.
        NONDETERMINISTIC = 1 << 7;
        /// It may end the lifetime of an object, as `free` does.
        MAY_FREE = 1 << 8;
        /// It may order memory between threads: a fence, a barrier, an atomic access that is
        /// stronger than relaxed, or a call that may do any of these. Whatever its
        /// [`reads`](Effects::reads) and [`writes`](Effects::writes), it shows others all memory
        /// that they can ever reach, and shows this thread what they have written there.
        SYNCHRONIZES = 1 << 9;
        /// It is a call that does more than run its callee, as one with an operand bundle may.
        EXCEEDS_CALLEE = 1 << 10;
    }
}

/// State that instructions use without naming it as an operand: a physical or pinned register,
/// or flags. The host numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resource(u8);

impl Resource {
    /// How many resources a function can tell apart.
    pub const COUNT: usize = 16;

    /// The resource with this number, if it is below [`Self::COUNT`].
    pub fn new(number: usize) -> Option<Self> {
        (number < Self::COUNT).then_some(Self(number as u8))
    }

    /// The host's number for the resource.
    pub fn number(self) -> usize {
        self.0.into()
    }
}

flag_set! {
    /// A set of [`Resource`]s.
    Resources: u16 {
        /// Every resource.
        ALL = u16::MAX;
    }
}

impl Resources {
    /// The members, in order.
    pub fn iter(self) -> impl Iterator<Item = Resource> {
        (0..Resource::COUNT).filter_map(Resource::new).filter(move |&r| self.contains(r.into()))
    }
}

impl From<Resource> for Resources {
    fn from(resource: Resource) -> Self {
        Self(1 << resource.0)
    }
}

/// What an instruction does besides computing its results.
///
/// Start from [`Effects::PURE`] or [`Effects::UNKNOWN`] and set the fields that differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Effects {
    /// The memory that it may read.
    pub reads: Regions,
    /// The memory that it may write.
    pub writes: Regions,
    /// Traps, divergence and limits on moving it.
    pub behavior: Behavior,
    /// The resources that it may read.
    pub reads_resources: Resources,
    /// The resources that it may leave changed. One that a call restores is not among them.
    pub writes_resources: Resources,
    /// Bit `i` says that a call or opaque instruction keeps no copy of its operand `i`, and does
    /// not return it. Operands past the sixteenth are taken to be captured, and written through.
    pub uncaptured_operands: u16,
    /// Bit `i` says that it writes nothing through its operand `i`.
    pub unwritten_operands: u16,
}

impl Effects {
    /// A total function of the operands.
    pub const PURE: Self = Self {
        reads: Regions::NONE,
        writes: Regions::NONE,
        behavior: Behavior::NONE,
        reads_resources: Resources::NONE,
        writes_resources: Resources::NONE,
        uncaptured_operands: 0,
        unwritten_operands: 0,
    };

    /// A call of a function about which nothing is known.
    pub const UNKNOWN: Self = Self {
        reads: Regions::ALL,
        writes: Regions::ALL,
        behavior: Behavior::MAY_TRAP
            .union(Behavior::MAY_NOT_RETURN)
            .union(Behavior::MAY_BE_UNDEFINED)
            .union(Behavior::MAY_FREE)
            .union(Behavior::SYNCHRONIZES),
        reads_resources: Resources::ALL,
        writes_resources: Resources::ALL,
        ..Self::PURE
    };

    /// These effects, and `behavior` too.
    #[inline]
    pub const fn with(self, behavior: Behavior) -> Self {
        Self { behavior: self.behavior.union(behavior), ..self }
    }

    /// Whether control is sure to pass on to the next instruction.
    #[inline]
    pub fn always_continues(self) -> bool {
        !self.behavior.intersects(Behavior::MAY_TRAP | Behavior::MAY_NOT_RETURN)
    }

    /// Whether the instruction must run even if nothing uses its results.
    #[inline]
    pub fn is_observable(self) -> bool {
        !self.always_continues()
            || !self.writes.is_empty()
            || !self.writes_resources.is_empty()
            || self.is_ordered()
            || self.behavior.contains(Behavior::PINNED)
    }

    /// Whether it may order memory between threads.
    #[inline]
    pub fn synchronizes(self) -> bool {
        self.behavior.contains(Behavior::SYNCHRONIZES)
    }

    /// Whether it is volatile or atomic, or may synchronise. Such instructions keep their order.
    #[inline]
    pub fn is_ordered(self) -> bool {
        self.behavior.intersects(Behavior::ORDERED | Behavior::SYNCHRONIZES)
    }
}
