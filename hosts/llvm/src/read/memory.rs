//! Reads the instructions that compute addresses or touch memory.

use chrec_ir::{
    Access, Addressing, Behavior, Effects, Flags, Opcode, Promises, Regions, Resources, Type,
};
use smallvec::SmallVec;

use super::Reader;
use super::emit::{Detail, Plan};
use crate::attributes::Attribute;
use crate::error::{Error, Result};
use crate::lexer::{Lexer, Token, decimal};
use crate::literals::wrap;
use crate::source::{Fill, Hole};
use crate::types::{Shape, Size, Ty, address_space};

/// How far the indices of a `getelementptr` have led.
struct Path {
    element: Ty,
    /// `None` before the first index.
    current: Option<Ty>,
    offset: i64,
    scales: SmallVec<[i64; 2]>,
    /// Whether every step has a fixed size and a modelled index.
    is_affine: bool,
    /// Whether one constant step goes against those before it.
    turns_back: bool,
    /// The type of any operand that is a vector.
    lanes: Ty,
}

const ANY_ACCESS: Effects = {
    let mut effects = Effects::PURE.with(Behavior::MAY_BE_UNDEFINED.union(Behavior::ORDERED));
    (effects.reads, effects.writes) = (Regions::ALL, Regions::ALL);
    effects
};

impl Reader<'_> {
    pub(super) fn element_pointer(&mut self) -> Result<Plan> {
        let flags = self.flags(Opcode::PtrAdd);
        let element = self.parser.ty()?;
        self.parser.comma()?;
        let (base, space) = self.pointer_operand()?;
        let bits = self.parser.types.modelled(base).bits();
        let (scales, is_affine) = (SmallVec::new(), bits.is_some());
        let mut path = Path {
            element,
            current: None,
            offset: 0,
            scales,
            is_affine,
            turns_back: false,
            lanes: base,
        };
        let bits = bits.unwrap_or(64);
        while self.eat_operand_comma() {
            self.index(&mut path, bits)?;
        }
        let types = &mut self.parser.types;
        let pointer = match types.scalar(base) {
            opaque @ Ty::Ptr(_) => opaque,
            _ => types.intern(Shape::Pointer { pointee: path.current.unwrap_or(element), space }),
        };
        let ty = types.with_lanes_of(path.lanes, pointer);
        let mut plan = Self::model(Opcode::PtrAdd, flags.filter(|_| path.is_affine), ty);
        if plan.opcode != Opcode::PtrAdd {
            return Ok(plan);
        }
        // The flags speak of each step, but the engine sees only the sum, which may be in bounds.
        if path.turns_back {
            plan.flags = Flags::NONE;
            let holes = self.own_holes().iter_mut().filter(|hole| matches!(hole.fill, Fill::Flags));
            holes.for_each(|hole| hole.fill = Fill::Omitted);
        }
        let addressing = Addressing::new(wrap(path.offset, bits), path.scales.iter().copied());
        Ok(plan.with_detail(Detail::Address(addressing)))
    }

    /// Passes a comma, unless an attachment follows it.
    #[inline(always)]
    fn eat_operand_comma(&mut self) -> bool {
        let lexer = &mut self.parser.lexer;
        match lexer.ahead() {
            [b',', b' ', b'a'..=b'z'] => lexer.eat(b','),
            b", !" => false,
            _ => lexer.at(b',') && !is_attachment(lexer) && lexer.eat(b','),
        }
    }

    #[inline(always)]
    fn index(&mut self, path: &mut Path, bits: u32) -> Result<()> {
        let before = self.parser.lexer.previous_end;
        let ty = self.parser.ty()?;
        let types = &self.parser.types;
        if types.scalar(ty) != ty {
            path.lanes = ty;
        }
        path.is_affine &= types.modelled(ty).is_int();
        let in_struct = path.current.is_some_and(|current| types.is_struct(current));
        let literal = if in_struct {
            Some(self.field_index()?)
        } else {
            self.parser.literal_index(ty, bits)?
        };
        if literal.is_none() {
            self.operand(ty)?;
        }
        let step = self.parser.step(path.element, path.current, literal.unwrap_or(1));
        let (member, distance) = step.ok_or_else(|| {
            let outer = self.parser.types.show(path.current.unwrap_or(path.element));
            let cause = format!("type {outer} has no such member");
            Error::new(
                self.parser.lexer.tokens_after(before),
                cause,
                "correct the index or the type",
            )
        })?;
        path.current = Some(member);
        match (distance, literal) {
            (Some(distance), Some(_)) => {
                path.turns_back |= path.offset.signum() * distance.signum() < 0;
                path.offset = path.offset.wrapping_add(distance);
            }
            (Some(scale), None) => path.scales.push(wrap(scale, bits)),
            (None, _) => path.is_affine = false,
        }
        Ok(())
    }

    /// Reads the number of a struct's field, which may be repeated in a vector.
    fn field_index(&mut self) -> Result<i64> {
        let lexer = &mut self.parser.lexer;
        if let Some((index, end)) = lexer.usual_number(b" ") {
            lexer.previous_end = end;
            return Ok(index.into());
        }
        if lexer.token() == Token::Local {
            return Err(lexer.expected("a constant, to choose a field of a struct"));
        }
        lexer.eat_word("splat");
        let mut index = 0;
        lexer.skip_with(|part| {
            index = decimal(part.bytes()).unwrap_or(index);
            Ok(())
        })?;
        Ok(index as i64)
    }

    /// Reads a pointer or a vector of them, and returns its type and address space.
    #[inline(always)]
    fn pointer_operand(&mut self) -> Result<(Ty, u32)> {
        let before = self.parser.lexer.previous_end;
        let ty = self.parser.ty()?;
        let space = self.parser.types.space(self.parser.types.scalar(ty));
        let space = space.ok_or_else(|| self.wrong_type(before, "a pointer", ty))?;
        self.operand(ty).map(|()| (ty, space))
    }

    pub(super) fn alloca(&mut self) -> Result<Plan> {
        let is_special =
            self.parser.lexer.eat_word("inalloca") | self.parser.lexer.eat_word("swifterror");
        let element = self.value_type()?;
        let size = self.parser.types.size(element);
        let (mut count, mut align, mut space) = (Some(1), None, 0);
        let mut before_align = self.parser.lexer.previous_end;
        while self.eat_operand_comma() {
            if self.parser.lexer.word() == b"align" {
                align = Some(self.alignment()?);
            } else if let Some(named) = address_space(&mut self.parser.lexer)? {
                space = named;
            } else {
                self.typed_operand()?;
                let constant = self.operands.last().and_then(|&count| self.func.as_const(count));
                count = constant.and_then(|count| u64::try_from(count.to_u128()?).ok());
                before_align = self.parser.lexer.previous_end;
            }
        }
        let align = align.unwrap_or_else(|| self.implied_alignment(before_align, size));
        let ty = self.stack_pointer(element, space);
        let bytes = size.zip(count).and_then(|(size, count)| size.stride.checked_mul(count));
        let is_static = self.block == self.func.entry() && !is_special;
        if bytes.is_none() || !is_static || !self.parser.types.modelled(ty).is_ptr() {
            return Ok(dynamic_alloca(ty, align));
        }
        if !self.operands.is_empty() {
            self.keep_operands(0..0);
        }
        let mut access = Access::default();
        (access.size, access.align) = (bytes, align);
        Ok(Plan { access: Some(access), ..Plan::new(Opcode::StackSlot, ty) })
    }

    fn stack_pointer(&mut self, pointee: Ty, space: u32) -> Ty {
        if self.parser.module.has_typed_pointers() {
            return self.parser.types.intern(Shape::Pointer { pointee, space });
        }
        Ty::Ptr(space)
    }

    /// Passes `, align N`, where that is one digit.
    #[inline(always)]
    fn eat_usual_alignment(&mut self) -> Option<u64> {
        let lexer = &mut self.parser.lexer;
        let [words @ .., digit @ (b'1' | b'2' | b'4' | b'8'), b',' | b'\n'] = *lexer.ahead::<10>()
        else {
            return None;
        };
        if words != *b", align " {
            return None;
        }
        let (start, align) = (lexer.previous_end + words.len(), digit - b'0');
        lexer.previous_end = start + 1;
        self.hole(start, Fill::Align(align.trailing_zeros()));
        Some(align.into())
    }

    /// Reads `align N`.
    fn alignment(&mut self) -> Result<u64> {
        let lexer = &mut self.parser.lexer;
        lexer.expect_word("align")?;
        let (start, align) =
            (lexer.start(), decimal(lexer.bytes()).filter(|n| n.is_power_of_two()));
        let align = align.ok_or_else(|| lexer.expected("a power of two"))?;
        lexer.advance();
        self.hole(start, Fill::Align(align.ilog2()));
        Ok(align)
    }

    /// The alignment of a type, where the text gives none. Another could be written at `place`.
    fn implied_alignment(&mut self, place: usize, size: Option<Size>) -> u64 {
        let align = size.map_or(1, |size| size.align);
        let (span, fill) = ((place..place).into(), Fill::ImpliedAlign(align.ilog2()));
        self.tables.holes.push(Hole { span, fill });
        align
    }

    pub(super) fn load(&mut self) -> Result<Plan> {
        let kind = self.access_kind();
        let ty = self.value_type()?;
        self.parser.comma()?;
        let (pointer, _) = self.pointer_operand()?;
        self.access(Plan::new(Opcode::Load, ty), ty, pointer, kind)
    }

    pub(super) fn store(&mut self) -> Result<Plan> {
        let kind = self.access_kind();
        let ty = self.value_type()?;
        self.operand(ty)?;
        self.parser.comma()?;
        let (pointer, _) = self.pointer_operand()?;
        self.operands.swap(0, 1);
        for hole in self.own_holes() {
            if let Fill::Operand { index, .. } = &mut hole.fill {
                *index = 1 - *index;
            }
        }
        self.access(Plan::new(Opcode::Store, Ty::VOID), ty, pointer, kind)
    }

    /// Reads whether an access is atomic, and whether it is volatile.
    #[inline(always)]
    fn access_kind(&mut self) -> (bool, bool) {
        let lexer = &mut self.parser.lexer;
        match lexer.first_byte() {
            b'a' | b'v' => (lexer.eat_word("atomic"), lexer.eat_word("volatile")),
            _ => (false, false),
        }
    }

    /// Reads the end of a load or store that moves a value of type `moved`.
    #[inline(always)]
    fn access(
        &mut self,
        mut plan: Plan,
        moved: Ty,
        pointer: Ty,
        kind: (bool, bool),
    ) -> Result<Plan> {
        let (is_atomic, is_volatile) = kind;
        let synchronizes = is_atomic && self.orderings()?;
        let size = self.parser.types.size(moved);
        let mut access = Access::default();
        access.size = size.map(|size| size.stored);
        access.align = if let Some(align) = self.eat_usual_alignment() {
            align
        } else if self.eat_operand_comma() {
            self.alignment()?
        } else {
            self.implied_alignment(self.parser.lexer.previous_end, size)
        };
        plan.access = Some(access);

        let is_store = plan.opcode == Opcode::Store;
        let mut effects = Effects::PURE.with(Behavior::MAY_BE_UNDEFINED);
        let mut region = Regions::OPERANDS;
        if let Type::Opaque(_) = self.parser.types.modelled(pointer) {
            (plan.opcode, region) = (Opcode::Opaque, Regions::OPERANDS | Regions::OTHER);
        }
        (effects.reads, effects.writes) = (region.when(!is_store), region.when(is_store));
        if synchronizes {
            effects = ANY_ACCESS.with(Behavior::SYNCHRONIZES);
        }
        // The frame of a coroutine may be gone once it has suspended.
        let is_pinned = self.attributes.has(Attribute::PresplitCoroutine);
        plan.effects = Some(effects.with(
            Behavior::ORDERED.when(is_atomic || is_volatile)
                | Behavior::MAY_NOT_RETURN.when(is_volatile && is_store)
                | Behavior::PINNED.when(is_pinned),
        ));
        Ok(plan)
    }

    /// Reads a scope and memory orderings, and returns whether they order other accesses.
    fn orderings(&mut self) -> Result<bool> {
        let lexer = &mut self.parser.lexer;
        if lexer.eat_word("syncscope") {
            lexer.skip()?;
        }
        let mut synchronizes = None;
        loop {
            let is_strong = match lexer.word() {
                b"unordered" | b"monotonic" => false,
                b"acquire" | b"release" | b"acq_rel" | b"seq_cst" => true,
                _ => return synchronizes.ok_or_else(|| lexer.expected("a memory ordering")),
            };
            synchronizes = synchronizes.max(Some(is_strong));
            lexer.advance();
        }
    }

    /// Reads a `cmpxchg`, or else an `atomicrmw`.
    pub(super) fn atomic_update(&mut self, compares: bool) -> Result<Plan> {
        self.skip_flags();
        if !compares && !crate::types::starts_type(&self.parser.lexer) {
            self.parser.lexer.advance();
        }
        self.pointer_operand()?;
        self.parser.comma()?;
        let mut ty = self.typed_operand()?;
        if compares {
            self.parser.comma()?;
            self.operand_of(ty)?;
            let fields = [ty, Ty::BOOL].into_iter().collect();
            ty = self.parser.types.intern(Shape::Struct { name: None, packed: false, fields });
        }
        let synchronizes = Behavior::SYNCHRONIZES.when(self.orderings()?);
        if self.eat_operand_comma() {
            self.alignment()?;
        }
        Ok(Plan::opaque(ty, ANY_ACCESS.with(synchronizes)))
    }

    pub(super) fn fence(&mut self) -> Result<Plan> {
        self.orderings().map(|_| Plan::opaque(Ty::VOID, ANY_ACCESS.with(Behavior::SYNCHRONIZES)))
    }

    pub(super) fn va_arg(&mut self) -> Result<Plan> {
        self.pointer_operand()?;
        self.parser.comma()?;
        Ok(Plan::opaque(self.value_type()?, ANY_ACCESS))
    }
}

/// An `alloca` that moves the stack pointer.
fn dynamic_alloca(ty: Ty, align: u64) -> Plan {
    let mut effects = Effects::PURE.with(Behavior::PINNED | Behavior::NONDETERMINISTIC);
    (effects.writes, effects.writes_resources) = (Regions::HIDDEN, Resources::ALL);
    let mut promises = Promises::default();
    (promises.no_alias, promises.well_defined, promises.align) = (true, true, align);
    Plan { promises: Some(Box::new(promises)), ..Plan::opaque(ty, effects) }
}

/// Whether an attachment follows the comma under the cursor.
fn is_attachment(lexer: &Lexer<'_>) -> bool {
    lexer.text[lexer.end()..].starts_with(b" !") || lexer.peek().token() == Token::Metadata
}
