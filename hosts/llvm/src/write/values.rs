//! Writes operands and types, with the casts that typed pointers need.

use chrec_ir::{Behavior, Block, Inst, Opcode, Symbol, Type, Value, ValueDef};
use rustc_hash::FxHashMap;

use super::Writer;
use super::names::whole_pair;
use crate::error::Result;
use crate::source::Form;
use crate::text::Text;
use crate::types::{Shape, Ty};

/// The type that an operand must have. Types that the input lacks are in no table, so a typed
/// pointer that the writer makes up is known by what it points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Wanted {
    /// With typed pointers, [`Ty::Ptr`] stands for `i8*`.
    Exactly(Ty),
    PointerTo(Ty, u32),
}

/// The name of each cast at the end of a block that feeds phis, and whether it has been written.
pub(super) type PhiCasts = FxHashMap<(Block, Value, Wanted), (Vec<u8>, bool)>;

impl Writer<'_> {
    /// The type that a value has in the text. A new phi of pointers takes that of its first
    /// operand, so that most need no casts.
    pub(super) fn type_of(&self, value: Value) -> Ty {
        let func = self.func;
        let spelled = |value| match func.def(value) {
            ValueDef::Param(position) => self.tables.params.get(position).map(|param| param.0),
            ValueDef::Result(inst, _) => self.tables.record(func, inst).map(|record| record.ty),
            _ => None,
        };
        let of_operand = || match func.operation(value)? {
            (Opcode::Phi, [first, ..]) => spelled(*first),
            _ => None,
        };
        let ty = func.ty(value);
        let pointer =
            (self.has_typed_pointers && ty.is_ptr()).then(|| spelled(value).or_else(of_operand));
        pointer.flatten().or_else(|| self.source.types.unmodelled(ty)).unwrap_or(Ty::VOID)
    }

    pub(super) fn own_type(&self, value: Value) -> Wanted {
        Wanted::Exactly(self.type_of(value))
    }

    /// The type of `pointer`, made to point to `pointee`.
    pub(super) fn pointer_to(&self, pointee: Ty, pointer: Value) -> Wanted {
        match self.func.ty(pointer) {
            Type::Ptr { space, .. } if self.has_typed_pointers => Wanted::PointerTo(pointee, space),
            _ => self.own_type(pointer),
        }
    }

    /// One spelling for each typed pointer.
    fn canonical(&self, wanted: Wanted) -> Wanted {
        match wanted {
            _ if !self.has_typed_pointers => wanted,
            Wanted::Exactly(Ty::Ptr(space)) => Wanted::PointerTo(Ty::Int(8), space),
            Wanted::Exactly(ty) => match self.source.types.shape(ty) {
                Some(&Shape::Pointer { pointee, space }) => Wanted::PointerTo(pointee, space),
                _ => wanted,
            },
            Wanted::PointerTo(..) => wanted,
        }
    }

    pub(super) fn spell_type(&self, wanted: Wanted) -> Vec<u8> {
        let mut out = Vec::with_capacity(32);
        match self.canonical(wanted) {
            Wanted::Exactly(ty) => self.source.types.print(&mut out, ty),
            Wanted::PointerTo(pointee, space) => {
                out = self.spell_type(Wanted::Exactly(pointee));
                if space != 0 {
                    out.put((" addrspace(", space, ")"));
                }
                out.put("*");
            }
        }
        out
    }

    pub(super) fn put_type(&mut self, wanted: Wanted) {
        match self.canonical(wanted) {
            Wanted::Exactly(ty) => self.source.types.print(&mut self.out, ty),
            pointer => self.out.put(&self.spell_type(pointer)[..]),
        }
    }

    /// Writes `type value`, with the value's own type.
    pub(super) fn put_typed(&mut self, user: Inst, value: Value) -> Result<()> {
        self.put_as(user, value, self.own_type(value))
    }

    /// Writes `type value`.
    pub(super) fn put_as(&mut self, user: Inst, value: Value, wanted: Wanted) -> Result<()> {
        self.put_type(wanted);
        self.out.put(" ");
        self.put_value(user, value, wanted)
    }

    /// Writes an operand of `user`, and before that any cast that it needs.
    #[inline(always)]
    pub(super) fn put_value(&mut self, user: Inst, value: Value, wanted: Wanted) -> Result<()> {
        match self.names.value(value) {
            Some(name) if !self.has_typed_pointers => self.out.put(("%", name)),
            _ => self.put_any_value(user, value, wanted)?,
        }
        Ok(())
    }

    fn put_any_value(&mut self, user: Inst, value: Value, wanted: Wanted) -> Result<()> {
        match self.func.def(value) {
            ValueDef::Const(_) if self.func.ty(value).is_ptr() => self.out.put("null"),
            ValueDef::Const(int) => match int.to_i128() {
                Some(small) if int.bits() == 1 => {
                    self.out.put(if small == 0 { "false" } else { "true" })
                }
                Some(small) if int.bits() <= 64 => self.out.put(small as i64),
                _ => self.out.put(&*int.to_string()),
            },
            ValueDef::Undef => self.out.put("undef"),
            ValueDef::Symbol(symbol, offset) => {
                self.put_symbol(user, value, (symbol, offset), wanted)?
            }
            ValueDef::Param(_) | ValueDef::Result(..) if self.needs_cast(value, wanted) => {
                if self.func.effects(user).behavior.contains(Behavior::LEADS_BLOCK) {
                    return Err(self.refuse(user, "no cast can stand before it"));
                }
                let name = self.names.temporary("cast");
                self.cast(&name, value, wanted);
                self.out.put(&name[..]);
            }
            ValueDef::Param(_) | ValueDef::Result(..) => {
                let name = match self.names.value_text(value) {
                    [] => self
                        .func
                        .def_inst(value)
                        .and_then(|pair| whole_pair(self.func, pair))
                        .map_or(&[][..], |source| self.names.defined_by(source)),
                    name => name,
                };
                if name.is_empty() {
                    return Err(self.refuse(user, "an operand is not in the text"));
                }
                self.out.put(("%", name));
            }
            _ => self.out.put("poison"),
        }
        Ok(())
    }

    #[inline]
    fn needs_cast(&self, value: Value, wanted: Wanted) -> bool {
        self.has_typed_pointers
            && self.func.ty(value).is_ptr()
            && matches!(self.func.def(value), ValueDef::Param(_) | ValueDef::Result(..))
            && self.canonical(self.own_type(value)) != self.canonical(wanted)
    }

    fn cast(&mut self, name: &[u8], value: Value, wanted: Wanted) {
        let (from, to) = (self.spell_type(self.own_type(value)), self.spell_type(wanted));
        self.prelude.put(("  ", name, " = bitcast ", &from[..]));
        self.prelude.put((" %", self.names.value_text(value), " to ", &to[..], "\n"));
    }

    fn put_symbol(
        &mut self,
        user: Inst,
        value: Value,
        address: (Symbol, i64),
        wanted: Wanted,
    ) -> Result<()> {
        let (symbol, offset) = address;
        let origin = self.func.symbol(symbol).origin;
        let record = origin.and_then(|origin| self.tables.symbols.get(origin.as_u32() as usize));
        let record =
            record.ok_or_else(|| self.refuse(user, "it names a symbol that was not imported"))?;
        let mut constant = (self.text[record.span.range()].to_vec(), Wanted::Exactly(record.ty));
        if let (Type::Ptr { bits, space }, true) = (self.func.ty(value), offset != 0) {
            let bytes = Wanted::Exactly(Ty::Ptr(space));
            let (base, mut sum) = (self.cast_constant(constant, bytes), Vec::new());
            sum.put(("getelementptr (i8, ", &self.spell_type(bytes)[..], " ", &base[..]));
            sum.put((", i", u32::from(bits), " ", offset, ")"));
            constant = (sum, bytes);
        }
        let spelled = self.cast_constant(constant, wanted);
        self.out.put(&spelled[..]);
        Ok(())
    }

    fn cast_constant(&self, (text, ty): (Vec<u8>, Wanted), wanted: Wanted) -> Vec<u8> {
        if self.canonical(ty) == self.canonical(wanted) {
            return text;
        }
        let (from, to) = (self.spell_type(ty), self.spell_type(wanted));
        [b"bitcast (", &from[..], b" ", &text, b" to ", &to, b")"].concat()
    }

    /// Writes the value that a phi, whose type is the one wanted, takes from a block.
    #[inline]
    pub(super) fn put_incoming(
        &mut self,
        phi: Inst,
        from: Block,
        value: Value,
        wanted: Wanted,
    ) -> Result<()> {
        if !self.needs_cast(value, wanted) {
            return self.put_value(phi, value, wanted);
        }
        let name = self.phi_cast(from, value, wanted).0.clone();
        self.out.put(&name[..]);
        Ok(())
    }

    fn phi_cast(&mut self, from: Block, value: Value, wanted: Wanted) -> &mut (Vec<u8>, bool) {
        let entry = self.phi_casts.entry((from, value, wanted));
        entry.or_insert_with(|| (self.names.temporary("cast"), false))
    }

    /// Writes the casts that the phis of the block's successors need.
    pub(super) fn cast_for_phis(&mut self, block: Block) -> Result<()> {
        let (func, terminator) = (self.func, self.func.terminator(block));
        for edge in func.out_edges(block) {
            for phi in func.phis(func.target(edge)) {
                let (value, wanted) = (func.incoming(phi, edge), self.own_type(phi));
                if !self.needs_cast(value, wanted) {
                    continue;
                }
                let is_late = |inst| {
                    inst == terminator
                        || self.tables.record(func, inst).is_some_and(|r| r.form == Form::Outputs)
                };
                if func.def_inst(value).is_some_and(is_late) || !func.can_insert_before(terminator)
                {
                    return Err(self.refuse(terminator, "a phi after it needs a cast on the edge"));
                }
                if let (name, is_written @ false) = self.phi_cast(block, value, wanted) {
                    *is_written = true;
                    let name = name.clone();
                    self.cast(&name, value, wanted);
                }
            }
        }
        Ok(())
    }
}
