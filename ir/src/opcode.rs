//! The operations that the engine understands.

use std::fmt;

use crate::{AliasScope, Block};

/// What an instruction computes. Unless noted, a poison operand makes the result poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Opcode {
    /// The operand for the edge by which the block was entered; operand `i` belongs to
    /// [`preds`](crate::Function::preds)`[i]`.
    Phi,
    /// Arithmetic on two integers of one type.
    Binary(BinaryOp),
    /// Arithmetic on one integer.
    Unary(UnaryOp),
    /// A conversion to the result's type.
    Cast(CastOp),
    /// Two results: the wrapped result, and whether it wrapped.
    Overflow(OverflowOp),
    /// Compares two integers, or the addresses of two pointers.
    Compare(Predicate),
    /// `condition, if_true, if_false`. The operand not chosen may be poison.
    Select,
    /// The operand, or some fixed value if the operand is poison or undef.
    Freeze,
    /// The operand, of which no analysis may know anything. What is computed from it stays as it
    /// is, so it is right even on a path that the processor has mispredicted.
    BlackBox,
    /// `base, index...`: a pointer plus scaled indices; see [`Addressing`](crate::Addressing).
    PtrAdd,
    /// The address of a fresh, uninitialised object in the stack frame. Its size and alignment are
    /// the instruction's [`Access`](crate::Access).
    StackSlot,
    /// `address`: reads memory. The address is a pointer or an integer.
    Load,
    /// `address, value`: writes memory.
    Store,
    /// `address`: the contents of a stack slot become undefined, as at either end of its lifetime.
    Lifetime,
    /// `condition`: undefined behaviour unless the condition is true.
    Assume,
    /// Starts a new instance of an alias scope. Accesses of different instances may alias.
    DeclareScope(AliasScope),
    /// `taken, claimed`, both `i64`: stops the program if a claim about a loop's count is false.
    #[doc(hidden)]
    CheckCount {
        /// The header of the loop, whose name goes into the report.
        header: Block,
        /// Whether the claim is `taken == claimed` and not `taken <= claimed`.
        exact: bool,
    },
    /// `callee, argument...`: a call, known by its [`Effects`](crate::Effects).
    Call,
    /// Any other instruction of the host, known by its [`Effects`](crate::Effects).
    Opaque,
    /// Goes to the only successor.
    Jump,
    /// `condition`: goes to successor 0 if it is true, else to successor 1.
    Branch,
    /// `key, case...`: goes to successor `i` if the key equals operand `i`, a constant, and to
    /// successor 0 if it equals none.
    Switch,
    /// `value...`: leaves the function.
    Return,
    /// Undefined behaviour if reached.
    Unreachable,
    /// Any other terminator of the host: an invoke, an indirect branch, a trap. It may go to any
    /// of its successors. Its results are defined along the edge to successor 0.
    OpaqueTerminator,
}

impl Opcode {
    /// Whether the instruction ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Opcode::*;
        matches!(self, Jump | Branch | Switch | Return | Unreachable | OpaqueTerminator)
    }
}

/// Declares an enum of operations that print as their mnemonics.
macro_rules! operations {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// Every operation of this kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that LLVM gives the operation.
            pub fn mnemonic(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.mnemonic())
            }
        }
    };
}

operations! {
    /// Arithmetic on two integers, modulo 2^n.
    ///
    /// A shift by the width or more is poison. A division by zero or poison, or of the least
    /// integer by -1, is undefined behaviour; if the instruction's effects say that it may trap,
    /// it traps instead.
    #[non_exhaustive]
    BinaryOp {
        /// Addition.
        Add = "add",
        /// Subtraction.
        Sub = "sub",
        /// Multiplication.
        Mul = "mul",
        /// Unsigned division.
        UDiv = "udiv",
        /// Signed division, rounding towards zero.
        SDiv = "sdiv",
        /// Unsigned remainder.
        URem = "urem",
        /// Signed remainder, with the sign of the dividend.
        SRem = "srem",
        /// Bitwise and.
        And = "and",
        /// Bitwise or.
        Or = "or",
        /// Bitwise exclusive or.
        Xor = "xor",
        /// Left shift.
        Shl = "shl",
        /// Right shift that brings in zeros.
        LShr = "lshr",
        /// Right shift that copies the sign.
        AShr = "ashr",
        /// Unsigned minimum.
        UMin = "umin",
        /// Unsigned maximum.
        UMax = "umax",
        /// Signed minimum.
        SMin = "smin",
        /// Signed maximum.
        SMax = "smax",
        /// Addition that saturates at the unsigned limit.
        UAddSat = "uadd.sat",
        /// Subtraction that saturates at zero.
        USubSat = "usub.sat",
        /// Addition that saturates at the signed limits.
        SAddSat = "sadd.sat",
        /// Subtraction that saturates at the signed limits.
        SSubSat = "ssub.sat",
    }
}

impl BinaryOp {
    /// Whether this is a division or a remainder.
    #[inline]
    pub fn divides(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    /// Whether this is a shift.
    #[inline]
    pub fn shifts(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    /// Whether the operands may be exchanged.
    pub fn commutes(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax | UAddSat | SAddSat)
    }
}

operations! {
    /// Arithmetic on one integer. The result has the operand's type.
    #[non_exhaustive]
    UnaryOp {
        /// The absolute value; that of the least integer is itself.
        Abs = "abs",
        /// The number of leading zeros; the width, for zero.
        LeadingZeros = "ctlz",
        /// The number of trailing zeros; the width, for zero.
        TrailingZeros = "cttz",
        /// The number of set bits.
        PopCount = "ctpop",
    }
}

operations! {
    /// A conversion between types.
    #[non_exhaustive]
    CastOp {
        /// To a narrower integer.
        Trunc = "trunc",
        /// To a wider integer, filling with zeros.
        ZExt = "zext",
        /// To a wider integer, copying the sign.
        SExt = "sext",
        /// From a pointer to its address, truncated or zero-extended to the result's width.
        PtrToInt = "ptrtoint",
    }
}

operations! {
    /// Arithmetic that reports whether it wrapped.
    #[non_exhaustive]
    OverflowOp {
        /// Unsigned addition.
        UAdd = "uadd",
        /// Signed addition.
        SAdd = "sadd",
        /// Unsigned subtraction.
        USub = "usub",
        /// Signed subtraction.
        SSub = "ssub",
        /// Unsigned multiplication.
        UMul = "umul",
        /// Signed multiplication.
        SMul = "smul",
    }
}

impl OverflowOp {
    /// The operation that gives the first result.
    pub fn wrapping(self) -> BinaryOp {
        match self {
            Self::UAdd | Self::SAdd => BinaryOp::Add,
            Self::USub | Self::SSub => BinaryOp::Sub,
            Self::UMul | Self::SMul => BinaryOp::Mul,
        }
    }

    /// Whether the operands are read as signed.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::SAdd | Self::SSub | Self::SMul)
    }
}

operations! {
    /// A relation between two integers or addresses.
    Predicate {
        /// Equal.
        Eq = "eq",
        /// Not equal.
        Ne = "ne",
        /// Unsigned less than.
        Ult = "ult",
        /// Unsigned less than or equal.
        Ule = "ule",
        /// Unsigned greater than.
        Ugt = "ugt",
        /// Unsigned greater than or equal.
        Uge = "uge",
        /// Signed less than.
        Slt = "slt",
        /// Signed less than or equal.
        Sle = "sle",
        /// Signed greater than.
        Sgt = "sgt",
        /// Signed greater than or equal.
        Sge = "sge",
    }
}

impl Predicate {
    /// The relation that holds exactly when this one does not.
    pub fn negated(self) -> Self {
        use Predicate::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            Ult => Uge,
            Ule => Ugt,
            Ugt => Ule,
            Uge => Ult,
            Slt => Sge,
            Sle => Sgt,
            Sgt => Sle,
            Sge => Slt,
        }
    }

    /// The same relation with its operands exchanged.
    pub fn swapped(self) -> Self {
        use Predicate::*;
        match self {
            Eq | Ne => self,
            Ult => Ugt,
            Ule => Uge,
            Ugt => Ult,
            Uge => Ule,
            Slt => Sgt,
            Sle => Sge,
            Sgt => Slt,
            Sge => Sle,
        }
    }

    /// The same order, on operands read as signed or as unsigned.
    #[doc(hidden)]
    pub fn with_signedness(self, signed: bool) -> Self {
        use Predicate::*;
        let (unsigned_form, signed_form) = match self {
            Eq | Ne => (self, self),
            Ult | Slt => (Ult, Slt),
            Ule | Sle => (Ule, Sle),
            Ugt | Sgt => (Ugt, Sgt),
            Uge | Sge => (Uge, Sge),
        };
        if signed { signed_form } else { unsigned_form }
    }

    /// Whether this is `Eq` or `Ne`.
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    /// Whether the operands are read as signed.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }

    /// Whether the relation holds between operands that stand in the given order.
    pub fn holds_for(self, order: std::cmp::Ordering) -> bool {
        use Predicate::*;
        match self {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
        }
    }
}
