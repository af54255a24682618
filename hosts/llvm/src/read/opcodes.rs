//! Which reader each of LLVM's opcodes has.

use chrec_ir::{BinaryOp, CastOp, Opcode};

use super::Reader;
use super::emit::Plan;
use crate::error::Result;
use crate::types::Ty;

type Read = fn(&mut Reader<'_>) -> Result<Plan>;

#[inline]
fn reader_for(opcode: &[u8]) -> Option<Read> {
    use BinaryOp::*;
    Some(match opcode {
        b"add" => |r| r.binary(Add),
        b"sub" => |r| r.binary(Sub),
        b"mul" => |r| r.binary(Mul),
        b"udiv" => |r| r.binary(UDiv),
        b"sdiv" => |r| r.binary(SDiv),
        b"urem" => |r| r.binary(URem),
        b"srem" => |r| r.binary(SRem),
        b"and" => |r| r.binary(And),
        b"or" => |r| r.binary(Or),
        b"xor" => |r| r.binary(Xor),
        b"shl" => |r| r.binary(Shl),
        b"lshr" => |r| r.binary(LShr),
        b"ashr" => |r| r.binary(AShr),
        b"trunc" => |r| r.cast(CastOp::Trunc),
        b"zext" => |r| r.cast(CastOp::ZExt),
        b"sext" => |r| r.cast(CastOp::SExt),
        b"ptrtoint" => |r| r.cast(CastOp::PtrToInt),
        b"icmp" => |r| r.compare(),
        b"select" => |r| r.select(),
        b"freeze" => |r| r.freeze(),
        b"getelementptr" => |r| r.element_pointer(),
        b"alloca" => |r| r.alloca(),
        b"load" => |r| r.load(),
        b"store" => |r| r.store(),
        b"cmpxchg" => |r| r.atomic_update(true),
        b"atomicrmw" => |r| r.atomic_update(false),
        b"fence" => |r| r.fence(),
        b"va_arg" => |r| r.va_arg(),
        b"call" => |r| r.call(),
        b"tail" | b"notail" => |r| r.marked_call(false),
        b"musttail" => |r| r.marked_call(true),
        b"invoke" => |r| r.invoke(),
        b"callbr" => |r| r.callbr(),
        b"phi" => |r| r.phi(),
        b"br" => |r| r.branch(),
        b"switch" => |r| r.switch(),
        b"ret" => |r| r.ret(),
        b"unreachable" => |_| Ok(Plan::new(Opcode::Unreachable, Ty::VOID)),
        b"indirectbr" => |r| r.indirect_branch(),
        b"resume" => |r| r.resume(),
        b"landingpad" => |r| r.landing_pad(),
        b"catchswitch" => |r| r.catch_switch(),
        b"catchpad" | b"cleanuppad" => |r| r.funclet_pad(),
        b"catchret" | b"cleanupret" => |r| r.funclet_return(),
        b"fadd" | b"fsub" | b"fmul" | b"fdiv" | b"frem" => |r| r.float_arithmetic(2),
        b"fneg" => |r| r.float_arithmetic(1),
        b"fcmp" => |r| r.float_compare(),
        b"bitcast" => |r| r.bitcast(),
        b"fptrunc" | b"fpext" | b"fptoui" | b"fptosi" | b"uitofp" | b"sitofp" | b"inttoptr"
        | b"ptrtoaddr" | b"addrspacecast" => |r| r.opaque_cast(),
        b"extractvalue" => |r| r.extract_value(),
        b"insertvalue" => |r| r.insert_value(),
        b"extractelement" => |r| r.extract_element(),
        b"insertelement" => |r| r.insert_element(),
        b"shufflevector" => |r| r.shuffle(),
        _ => return None,
    })
}

pub(crate) fn is_opcode(word: &[u8]) -> bool {
    reader_for(word).is_some()
}

impl Reader<'_> {
    /// Reads an instruction from its opcode up to its attachments.
    #[inline]
    pub(super) fn operation(&mut self) -> Result<Plan> {
        match reader_for(self.parser.lexer.take()) {
            Some(read) => read(self),
            None => self.unknown_instruction(),
        }
    }
}
