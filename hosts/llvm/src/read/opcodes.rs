//! Which reader each of LLVM's opcodes has.

use chrec_ir::Opcode;

use super::Reader;
use super::emit::Plan;
use crate::error::Result;
use crate::lexer::Token;
use crate::mnemonic::Mnemonic;
use crate::types::Ty;

impl Reader<'_> {
    /// Reads an instruction up to its attachments, or else a debug record. Its opcode may have
    /// been `passed` already.
    #[inline(always)]
    pub(super) fn operation(&mut self, passed: Option<Mnemonic>, is_named: bool) -> Result<Plan> {
        let lexer = &mut self.parser.lexer;
        let mnemonic = match passed {
            Some(mnemonic) => mnemonic,
            None => match lexer.token() {
                Token::Word => match Mnemonic::of(lexer.take()) {
                    Some(mnemonic) => mnemonic,
                    None => return self.unknown_instruction(),
                },
                Token::Hash if lexer.name().starts_with(b"dbg_") => return self.debug_record(),
                Token::Label | Token::Mark(b'}') if !is_named => return Err(self.unterminated()),
                _ => return Err(lexer.expected("an instruction")),
            },
        };
        match mnemonic {
            Mnemonic::Binary(op) => self.binary(op),
            Mnemonic::Cast(op) => self.cast(op),
            Mnemonic::Compare => self.compare(),
            Mnemonic::Select => self.select(),
            Mnemonic::Freeze => self.freeze(),
            Mnemonic::ElementPointer => self.element_pointer(),
            Mnemonic::Alloca => self.alloca(),
            Mnemonic::Load => self.load(),
            Mnemonic::Store => self.store(),
            Mnemonic::AtomicUpdate { compares } => self.atomic_update(compares),
            Mnemonic::Fence => self.fence(),
            Mnemonic::VaArg => self.va_arg(),
            Mnemonic::Call => self.call(),
            Mnemonic::MarkedCall { must_be_tail } => self.marked_call(must_be_tail),
            Mnemonic::Invoke => self.invoke(),
            Mnemonic::Callbr => self.callbr(),
            Mnemonic::Phi => self.phi(),
            Mnemonic::Branch => self.branch(),
            Mnemonic::Switch => self.switch(),
            Mnemonic::Ret => self.ret(),
            Mnemonic::Unreachable => Ok(Plan::new(Opcode::Unreachable, Ty::VOID)),
            Mnemonic::IndirectBranch => self.indirect_branch(),
            Mnemonic::Resume => self.resume(),
            Mnemonic::LandingPad => self.landing_pad(),
            Mnemonic::CatchSwitch => self.catch_switch(),
            Mnemonic::FuncletPad => self.funclet_pad(),
            Mnemonic::FuncletReturn => self.funclet_return(),
            Mnemonic::FloatArithmetic { operands } => self.float_arithmetic(operands),
            Mnemonic::FloatCompare => self.float_compare(),
            Mnemonic::Bitcast => self.bitcast(),
            Mnemonic::OpaqueCast => self.opaque_cast(),
            Mnemonic::ExtractValue => self.extract_value(),
            Mnemonic::InsertValue => self.insert_value(),
            Mnemonic::ExtractElement => self.extract_element(),
            Mnemonic::InsertElement => self.insert_element(),
            Mnemonic::Shuffle => self.shuffle(),
        }
    }
}
