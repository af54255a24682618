//! Reads the instructions that compute on integers. On other types they are opaque.

use chrec_ir::{Behavior, BinaryOp, CastOp, Effects, Flags, Opcode, Predicate, Type};

use super::Reader;
use super::emit::{Detail, Plan};
use crate::error::Result;
use crate::lexer::{Lexer, Token};
use crate::source::{Fill, Hole};
use crate::types::{Ty, starts_type};

impl Reader<'_> {
    /// Reads the flags of an instruction. `None` if one of them is not understood.
    #[inline]
    pub(super) fn flags(&mut self, opcode: Opcode) -> Option<Flags> {
        let lexer = &mut self.parser.lexer;
        let start = lexer.previous_end;
        let (mut flags, mut understood) = (Flags::NONE, true);
        loop {
            if let Some(known) = eat_usual_flag(lexer) {
                flags |= known;
                continue;
            }
            if starts_type(lexer) {
                break;
            }
            match FLAGS.iter().find(|(word, _)| word.as_bytes() == lexer.word()) {
                Some(&(_, known)) => flags |= known,
                None if lexer.token() != Token::Word
                    || predicate(lexer.word()).is_some()
                    || !is_flag(lexer) =>
                {
                    break;
                }
                None => understood = false,
            }
            lexer.advance();
        }
        self.hole(start, Fill::Flags);
        (understood && opcode.allowed_flags().contains(flags)).then_some(flags)
    }

    /// Passes fast-math flags and the like, which only ever yield poison.
    #[inline]
    pub(super) fn skip_flags(&mut self) {
        let lexer = &mut self.parser.lexer;
        while !starts_type(lexer) && lexer.token() == Token::Word && is_flag(lexer) {
            lexer.advance();
        }
    }

    /// The modelled instruction if there are flags for it, and otherwise an opaque one.
    #[inline(always)]
    pub(super) fn model(opcode: Opcode, flags: Option<Flags>, ty: Ty) -> Plan {
        let is_partial = matches!(opcode, Opcode::Binary(op) if op.divides());
        match flags {
            Some(flags) => Plan { flags, ..Plan::new(opcode, ty) },
            None => {
                Plan::opaque(ty, Effects::PURE.with(Behavior::MAY_BE_UNDEFINED.when(is_partial)))
            }
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp) -> Result<Plan> {
        let flags = self.flags(Opcode::Binary(op));
        let ty = self.operand_pair()?;
        let is_int = !matches!(self.parser.types.modelled(ty), Type::Opaque(_));
        Ok(Self::model(Opcode::Binary(op), flags.filter(|_| is_int), ty))
    }

    /// Reads `type a, b`.
    #[inline]
    pub(super) fn operand_pair(&mut self) -> Result<Ty> {
        let ty = self.typed_operand()?;
        self.parser.comma()?;
        self.operand(ty).map(|()| ty)
    }

    pub(super) fn compare(&mut self) -> Result<Plan> {
        let (flags, predicate) = self.flags_and_predicate()?;
        let ty = self.operand_pair()?;
        let is_scalar = self.parser.types.modelled(ty).bits().is_some();
        let result = self.parser.types.with_lanes_of(ty, Ty::BOOL);
        Ok(Self::model(Opcode::Compare(predicate), flags.filter(|_| is_scalar), result))
    }

    #[inline]
    fn flags_and_predicate(&mut self) -> Result<(Option<Flags>, Predicate)> {
        let start = self.parser.lexer.previous_end;
        if let Some(predicate) = self.parser.lexer.eat_usual_word(predicate) {
            self.tables.holes.push(Hole { span: (start..start).into(), fill: Fill::Flags });
            return Ok((Some(Flags::NONE), predicate));
        }
        let flags = self.flags(Opcode::Compare(Predicate::Eq));
        let lexer = &mut self.parser.lexer;
        let predicate =
            predicate(lexer.word()).ok_or_else(|| lexer.expected("a predicate, such as `ult`"))?;
        lexer.advance();
        Ok((flags, predicate))
    }

    pub(super) fn cast(&mut self, op: CastOp) -> Result<Plan> {
        let flags = self.flags(Opcode::Cast(op));
        let (from, to) = self.conversion()?;
        let types = &self.parser.types;
        let is_scalar = |ty| types.modelled(ty).bits().is_some();
        let is_integral = types.space(from).is_none_or(|space| types.layout.is_integral(space));
        let flags = flags.filter(|_| is_scalar(from) && is_scalar(to) && is_integral);
        Ok(Self::model(Opcode::Cast(op), flags, to))
    }

    /// Reads `type value to type`.
    pub(super) fn conversion(&mut self) -> Result<(Ty, Ty)> {
        let from = self.typed_operand()?;
        self.parser.lexer.expect_word("to")?;
        Ok((from, self.value_type()?))
    }

    /// Reads a type that a value can have.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Result<Ty> {
        let before = self.parser.lexer.previous_end;
        match self.parser.ty()? {
            ty @ (Ty::VOID | Ty::LABEL | Ty::TOKEN) => {
                Err(self.wrong_type(before, "the type of a value", ty))
            }
            ty => Ok(ty),
        }
    }

    /// The engine has one pointer type in each address space, so a cast between typed pointers
    /// is its operand. The writer casts where it must.
    pub(super) fn bitcast(&mut self) -> Result<Plan> {
        let (from, to) = self.conversion()?;
        let (plan, types) = (Plan::opaque(to, Effects::PURE), &self.parser.types);
        let changes_nothing =
            types.modelled(from) == types.modelled(to) && types.modelled(to).bits().is_some();
        Ok(if changes_nothing { plan.with_detail(Detail::Synonym(self.operands[0])) } else { plan })
    }

    pub(super) fn select(&mut self) -> Result<Plan> {
        // Fast-math flags make poison that the engine does not know of.
        let flags = self.flags(Opcode::Select);
        let condition = self.typed_operand()?;
        self.parser.comma()?;
        let ty = self.value_type()?;
        self.operand(ty)?;
        self.parser.comma()?;
        self.operand_of(ty)?;
        let is_scalar = self.parser.types.scalar(condition) == condition;
        Ok(Self::model(Opcode::Select, flags.filter(|_| is_scalar), ty))
    }

    pub(super) fn freeze(&mut self) -> Result<Plan> {
        let ty = self.value_type()?;
        self.operand(ty).map(|()| Plan::new(Opcode::Freeze, ty))
    }
}

/// Whether a word that starts no type is a flag, and not a misspelt type with its value after it.
fn is_flag(lexer: &Lexer<'_>) -> bool {
    let next = lexer.peek();
    matches!(next.token(), Token::Word | Token::Mark(b'<' | b'[' | b'{'))
}

/// The most common come first.
const FLAGS: [(&str, Flags); 8] = [
    ("nuw", Flags::NUW),
    ("inbounds", Flags::IN_BOUNDS.union(Flags::NSW)),
    ("nsw", Flags::NSW),
    ("nneg", Flags::NON_NEGATIVE),
    ("disjoint", Flags::DISJOINT),
    ("exact", Flags::EXACT),
    ("samesign", Flags::SAME_SIGN),
    ("nusw", Flags::NSW),
];

#[inline(always)]
fn eat_usual_flag(lexer: &mut Lexer<'_>) -> Option<Flags> {
    let &(word, flag) = FLAGS[..4].iter().find(|(word, _)| lexer.at_usual_word(word))?;
    lexer.previous_end += 1 + word.len();
    Some(flag)
}

#[inline]
fn predicate(word: &[u8]) -> Option<Predicate> {
    Predicate::ALL.iter().copied().find(|predicate| predicate.mnemonic().as_bytes() == word)
}
