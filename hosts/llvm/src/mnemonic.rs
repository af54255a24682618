//! LLVM's opcodes, grouped by their syntax.

use chrec_ir::{BinaryOp, CastOp};

#[derive(Clone, Copy)]
pub(crate) enum Mnemonic {
    Binary(BinaryOp),
    Cast(CastOp),
    Compare,
    Select,
    Freeze,
    ElementPointer,
    Alloca,
    Load,
    Store,
    AtomicUpdate { compares: bool },
    Fence,
    VaArg,
    Call,
    MarkedCall { must_be_tail: bool },
    Invoke,
    Callbr,
    Phi,
    Branch,
    Switch,
    Ret,
    Unreachable,
    IndirectBranch,
    Resume,
    LandingPad,
    CatchSwitch,
    FuncletPad,
    FuncletReturn,
    FloatArithmetic { operands: usize },
    FloatCompare,
    Bitcast,
    OpaqueCast,
    ExtractValue,
    InsertValue,
    ExtractElement,
    InsertElement,
    Shuffle,
}

impl Mnemonic {
    #[inline(always)]
    pub(crate) fn of(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"add" => Self::Binary(BinaryOp::Add),
            b"sub" => Self::Binary(BinaryOp::Sub),
            b"mul" => Self::Binary(BinaryOp::Mul),
            b"udiv" => Self::Binary(BinaryOp::UDiv),
            b"sdiv" => Self::Binary(BinaryOp::SDiv),
            b"urem" => Self::Binary(BinaryOp::URem),
            b"srem" => Self::Binary(BinaryOp::SRem),
            b"and" => Self::Binary(BinaryOp::And),
            b"or" => Self::Binary(BinaryOp::Or),
            b"xor" => Self::Binary(BinaryOp::Xor),
            b"shl" => Self::Binary(BinaryOp::Shl),
            b"lshr" => Self::Binary(BinaryOp::LShr),
            b"ashr" => Self::Binary(BinaryOp::AShr),
            b"trunc" => Self::Cast(CastOp::Trunc),
            b"zext" => Self::Cast(CastOp::ZExt),
            b"sext" => Self::Cast(CastOp::SExt),
            b"ptrtoint" => Self::Cast(CastOp::PtrToInt),
            b"icmp" => Self::Compare,
            b"select" => Self::Select,
            b"freeze" => Self::Freeze,
            b"getelementptr" => Self::ElementPointer,
            b"alloca" => Self::Alloca,
            b"load" => Self::Load,
            b"store" => Self::Store,
            b"cmpxchg" => Self::AtomicUpdate { compares: true },
            b"atomicrmw" => Self::AtomicUpdate { compares: false },
            b"fence" => Self::Fence,
            b"va_arg" => Self::VaArg,
            b"call" => Self::Call,
            b"tail" | b"notail" => Self::MarkedCall { must_be_tail: false },
            b"musttail" => Self::MarkedCall { must_be_tail: true },
            b"invoke" => Self::Invoke,
            b"callbr" => Self::Callbr,
            b"phi" => Self::Phi,
            b"br" => Self::Branch,
            b"switch" => Self::Switch,
            b"ret" => Self::Ret,
            b"unreachable" => Self::Unreachable,
            b"indirectbr" => Self::IndirectBranch,
            b"resume" => Self::Resume,
            b"landingpad" => Self::LandingPad,
            b"catchswitch" => Self::CatchSwitch,
            b"catchpad" | b"cleanuppad" => Self::FuncletPad,
            b"catchret" | b"cleanupret" => Self::FuncletReturn,
            b"fadd" | b"fsub" | b"fmul" | b"fdiv" | b"frem" => {
                Self::FloatArithmetic { operands: 2 }
            }
            b"fneg" => Self::FloatArithmetic { operands: 1 },
            b"fcmp" => Self::FloatCompare,
            b"bitcast" => Self::Bitcast,
            b"fptrunc" | b"fpext" | b"fptoui" | b"fptosi" | b"uitofp" | b"sitofp" | b"inttoptr"
            | b"ptrtoaddr" | b"addrspacecast" => Self::OpaqueCast,
            b"extractvalue" => Self::ExtractValue,
            b"insertvalue" => Self::InsertValue,
            b"extractelement" => Self::ExtractElement,
            b"insertelement" => Self::InsertElement,
            b"shufflevector" => Self::Shuffle,
            _ => return None,
        })
    }
}

pub(crate) fn is_opcode(word: &[u8]) -> bool {
    Mnemonic::of(word).is_some()
}
