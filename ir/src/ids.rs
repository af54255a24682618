//! Ids that know whom they belong to, and the tables that they index.
//!
//! An id is its owner's serial number above a dense index. A table subtracts its owner from the id,
//! so the one bounds check also refuses the ids of all others.

use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ops::{Index, IndexMut};
use std::sync::atomic::{AtomicU32, Ordering};

/// One function, or the loops of one at some time, among all of the process.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(NonZeroU64);

/// What [`define_id`] implements.
#[doc(hidden)]
pub trait Id: Copy {
    fn from_bits(bits: NonZeroU64) -> Self;
    fn bits(self) -> u64;
}

impl Owner {
    /// Owns what no table has.
    pub const NOBODY: Self = Self(NonZeroU64::new(u64::MAX << 32).unwrap());

    /// An owner unlike the last four thousand million.
    pub fn fresh() -> Self {
        static SERIAL: AtomicU32 = AtomicU32::new(0);
        Self::numbered(SERIAL.fetch_add(1, Ordering::Relaxed))
    }

    /// An owner that two different keys have with a chance of one in 2^32.
    pub(crate) fn derived_from(key: u64) -> Self {
        Self::numbered((key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32)
    }

    fn numbered(number: u32) -> Self {
        let serial = u64::from(number % (u32::MAX - 1) + 1);
        Self(NonZeroU64::new(serial << 32).expect("the serial is not zero"))
    }

    /// The owner's id with this index.
    #[inline]
    pub fn id<K: Id>(self, index: u32) -> K {
        K::from_bits(self.0 | u64::from(index))
    }

    /// The index of one of the owner's ids; for any other, a number past the end of every table.
    #[inline]
    pub fn index(self, id: impl Id) -> usize {
        usize::try_from(id.bits().wrapping_sub(self.0.get())).unwrap_or(usize::MAX)
    }

    pub(crate) fn bits(self) -> u64 {
        self.0.get()
    }
}

/// A row for each id of one owner.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    owner: Owner,
    rows: Vec<V>,
    key: PhantomData<K>,
}

impl<K: Id, V> Table<K, V> {
    pub fn new(owner: Owner, rows: Vec<V>) -> Self {
        Self { owner, rows, key: PhantomData }
    }

    #[inline]
    pub fn owner(&self) -> Owner {
        self.owner
    }

    #[inline]
    pub fn rows(&self) -> &[V] {
        &self.rows
    }

    pub fn rows_mut(&mut self) -> &mut [V] {
        &mut self.rows
    }

    #[inline]
    pub fn get(&self, id: K) -> Option<&V> {
        self.rows.get(self.owner.index(id))
    }

    /// The id that the next row gets.
    #[inline]
    pub fn next_id(&self) -> K {
        self.owner.id(self.rows.len() as u32)
    }

    #[inline]
    pub fn push(&mut self, row: V) -> K {
        let id = self.next_id();
        self.rows.push(row);
        id
    }

    pub fn reserve(&mut self, rows: usize) {
        self.rows.reserve(rows);
    }
}

impl<K: Id, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, id: K) -> &V {
        self.get(id).unwrap_or_else(|| foreign())
    }
}

impl<K: Id, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, id: K) -> &mut V {
        self.rows.get_mut(self.owner.index(id)).unwrap_or_else(|| foreign())
    }
}

#[cold]
fn foreign() -> ! {
    panic!("the id belongs to another function or loop forest, or is newer than the analysis")
}

/// Defines a type of id. Only its index is hashed or printed, so no output depends on its owner.
#[doc(hidden)]
#[macro_export]
macro_rules! define_id {
    ($(#[$attribute:meta])* $name:ident, $prefix:literal) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(std::num::NonZeroU64);

        impl $name {
            /// The id's number. Numbers count up from zero, so they can index tables of your own.
            #[inline]
            pub fn as_u32(self) -> u32 {
                self.0.get() as u32
            }
        }

        #[doc(hidden)]
        impl $crate::Id for $name {
            #[inline]
            fn from_bits(bits: std::num::NonZeroU64) -> Self {
                Self(bits)
            }

            #[inline]
            fn bits(self) -> u64 {
                self.0.get()
            }
        }

        /// For side tables. An id that is made this way has no owner.
        #[doc(hidden)]
        impl cranelift_entity::EntityRef for $name {
            #[inline]
            fn new(index: usize) -> Self {
                $crate::Owner::NOBODY.id(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.as_u32() as usize
            }
        }

        #[doc(hidden)]
        impl cranelift_entity::packed_option::ReservedValue for $name {
            #[inline]
            fn reserved_value() -> Self {
                Self(std::num::NonZeroU64::MAX)
            }

            #[inline]
            fn is_reserved_value(&self) -> bool {
                self.0 == std::num::NonZeroU64::MAX
            }
        }

        impl std::hash::Hash for $name {
            #[inline]
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                state.write_u32(self.as_u32());
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.as_u32())
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
