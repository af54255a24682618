//! The operations that mean the same in both IRs, and an order in which to translate blocks.

use chrec_ir::{BinaryOp, OverflowOp, Predicate, UnaryOp};
use cranelift_codegen::ir::Opcode;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_entity::{EntityRef, EntitySet};

/// Declares the two directions of a correspondence.
macro_rules! correspond {
    ($import:ident, $export:ident: $theirs:ident <=> $ours:ident { $($a:ident = $b:ident,)* }) => {
        pub(crate) fn $import(theirs: $theirs) -> Option<$ours> {
            [$(($theirs::$a, $ours::$b)),*].into_iter().find(|pair| pair.0 == theirs).map(|pair| pair.1)
        }

        pub(crate) fn $export(ours: $ours) -> Option<$theirs> {
            [$(($theirs::$a, $ours::$b)),*].into_iter().find(|pair| pair.1 == ours).map(|pair| pair.0)
        }
    };
}

// Shifts and divisions differ in their corners, which the importer attends to.
correspond!(import_binary, export_binary: Opcode <=> BinaryOp {
    Iadd = Add,
    Isub = Sub,
    Imul = Mul,
    Band = And,
    Bor = Or,
    Bxor = Xor,
    Ishl = Shl,
    Ushr = LShr,
    Sshr = AShr,
    Udiv = UDiv,
    Sdiv = SDiv,
    Urem = URem,
    Srem = SRem,
    Umin = UMin,
    Umax = UMax,
    Smin = SMin,
    Smax = SMax,
});

correspond!(import_unary, export_unary: Opcode <=> UnaryOp {
    Iabs = Abs,
    Clz = LeadingZeros,
    Ctz = TrailingZeros,
    Popcnt = PopCount,
});

correspond!(import_overflow, export_overflow: Opcode <=> OverflowOp {
    UaddOverflow = UAdd,
    SaddOverflow = SAdd,
    UsubOverflow = USub,
    SsubOverflow = SSub,
    UmulOverflow = UMul,
    SmulOverflow = SMul,
});

correspond!(import_predicate, export_predicate: IntCC <=> Predicate {
    Equal = Eq,
    NotEqual = Ne,
    UnsignedLessThan = Ult,
    UnsignedLessThanOrEqual = Ule,
    UnsignedGreaterThan = Ugt,
    UnsignedGreaterThanOrEqual = Uge,
    SignedLessThan = Slt,
    SignedLessThanOrEqual = Sle,
    SignedGreaterThan = Sgt,
    SignedGreaterThanOrEqual = Sge,
});

/// The blocks that can be reached from `entry`, each after those that dominate it.
pub(crate) fn search_order<B: EntityRef, I: Iterator<Item = B>>(
    entry: B,
    successors: impl Fn(B) -> I,
) -> (Vec<B>, EntitySet<B>) {
    let (mut order, mut reached) = (vec![entry], EntitySet::new());
    reached.insert(entry);
    let mut done = 0;
    while let Some(&block) = order.get(done) {
        order.extend(successors(block).filter(|&next| reached.insert(next)));
        done += 1;
    }
    (order, reached)
}
