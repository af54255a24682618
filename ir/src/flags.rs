//! Small sets of flags on instructions and blocks.

/// Declares a set of named bits. The `bitflags` crate would put its own types into our API.
macro_rules! flag_set {
    ($(#[$doc:meta])* $set:ident: $repr:ty { $($(#[$flag_doc:meta])* $flag:ident = $bits:expr;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $set($repr);

        impl $set {
            /// The empty set.
            pub const NONE: Self = Self(0);
            $($(#[$flag_doc])* pub const $flag: Self = Self($bits);)*

            /// Whether the set is empty.
            #[inline]
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }

            /// Whether all of `other` is in the set.
            #[inline]
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any of `other` is in the set.
            #[inline]
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// `self | other`, for constants.
            #[inline]
            pub const fn union(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }

            /// The set if `condition` holds, and otherwise the empty set.
            #[doc(hidden)]
            #[inline]
            pub const fn when(self, condition: bool) -> Self {
                if condition { self } else { Self::NONE }
            }
        }

        impl std::ops::BitOr for $set {
            type Output = Self;
            #[inline]
            fn bitor(self, other: Self) -> Self {
                self.union(other)
            }
        }

        impl std::ops::BitOrAssign for $set {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }

        impl std::ops::BitAnd for $set {
            type Output = Self;
            #[inline]
            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl std::ops::Sub for $set {
            type Output = Self;
            #[inline]
            fn sub(self, other: Self) -> Self {
                Self(self.0 & !other.0)
            }
        }

        impl std::fmt::Debug for $set {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let named = [$((Self::$flag, stringify!($flag))),*];
                let single = |flag: Self| flag.0.is_power_of_two() && self.contains(flag);
                let mut set = f.debug_set();
                for (_, name) in named.iter().filter(|(flag, _)| single(*flag)) {
                    set.entry(&format_args!("{name}"));
                }
                set.finish()
            }
        }
    };
}
pub(crate) use flag_set;

flag_set! {
    /// Conditions that an instruction promises. If one fails, the result is poison.
    ///
    /// Removing a flag is always a valid rewrite.
    Flags: u8 {
        /// No unsigned wrap, on add, sub, mul, shl, trunc and pointer add.
        NUW = 1;
        /// No signed wrap, on the same. On a pointer add: the signed offset is computed without
        /// wrapping, and adding it to the unsigned address does not wrap (LLVM's `nusw`).
        NSW = 1 << 1;
        /// A division or right shift discards only zeros.
        EXACT = 1 << 2;
        /// The operands of an `or` share no set bit.
        DISJOINT = 1 << 3;
        /// The operand of a zero extension is not negative.
        NON_NEGATIVE = 1 << 4;
        /// The operands of a comparison have the same sign bit.
        SAME_SIGN = 1 << 5;
        /// A pointer add stays inside its object. It is always set together with `NSW`.
        IN_BOUNDS = 1 << 6;
        /// The operand of a leading or trailing zero count is not zero; that of `abs` is not the
        /// least integer.
        REGULAR = 1 << 7;
    }
}

flag_set! {
    /// What a host says about a block.
    BlockFlags: u8 {
        /// A loop with this header ends or has an effect, or else its behaviour is undefined.
        MUST_PROGRESS = 1;
        /// Edges into the block can be neither split nor redirected, and the block cannot be
        /// copied: it is an exception pad, or its address is taken.
        FIXED_ENTRY = 1 << 1;
        /// The block has room for phis and its terminator only.
        SEALED = 1 << 2;
        /// The block is expected to run seldom. A loop with this header is not worth much effort.
        COLD = 1 << 3;
    }
}
