//! What a host tells of the instructions and types that the engine only carries.

use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Function;
use super::names::Span;
use crate::{Call, FloatOp, FloatType, Inst, Opcode, Origin, Type, Value, ValueDef};

/// Instructions are described by their origin, which their copies share.
#[derive(Clone, Debug, Default)]
pub(super) struct Descriptions {
    mnemonics: FxHashMap<Origin, Span>,
    callees: FxHashMap<Origin, Span>,
    float_ops: FxHashMap<Origin, FloatOp>,
    reorderable: FxHashSet<Origin>,
    guards: FxHashSet<Origin>,
    floats: Vec<(Type, FloatType)>,
}

impl Function {
    /// The host's word for an opaque instruction or terminator: `fadd` and `invoke` in LLVM and
    /// Cranelift's manner, `FAdd` in SPIR-V's. `None` for what the engine models.
    ///
    /// ```
    /// # mod chrec { pub use chrec_ir as ir; }
    /// use chrec::ir::{Effects, FloatType, Function, Origin, Type};
    ///
    /// let mut func = Function::new("negate");
    /// let (x, entry) = (func.add_param(Type::Opaque(0)), func.entry());
    /// let inst = func.at_end(entry).opaque(&[x], &[Type::Opaque(0)], Effects::PURE);
    /// func.set_origin(inst, Some(Origin::from_u32(7)));
    /// func.set_mnemonic(Origin::from_u32(7), "fneg");
    /// func.declare_floats([(Type::Opaque(0), FloatType::Double)]);
    ///
    /// assert_eq!(func.mnemonic(inst), Some("fneg"));
    /// assert_eq!(func.float_type(func.ty(x)), Some(FloatType::Double));
    /// ```
    #[doc(alias = "getOpcodeName")]
    pub fn mnemonic(&self, inst: Inst) -> Option<&str> {
        self.described(&self.descriptions.mnemonics, inst)
    }

    /// The name, without a sigil, of the function that a call or an opaque instruction calls
    /// directly. A [`Routine`](crate::Routine) has the name that C gives it.
    #[doc(alias = "getCalledFunction")]
    pub fn callee(&self, inst: Inst) -> Option<&str> {
        match self.as_call(inst) {
            Some(Call::Fill { .. }) => Some("memset"),
            Some(Call::Copy { may_overlap: false, .. }) => Some("memcpy"),
            Some(Call::Copy { may_overlap: true, .. }) => Some("memmove"),
            Some(Call::Prefetch { .. }) => Some("prefetch"),
            Some(Call::Named { name, .. }) => Some(name),
            Some(Call::Indirect { .. }) => None,
            None => self.described(&self.descriptions.callees, inst),
        }
    }

    /// The format of an opaque type that is one floating-point number.
    pub fn float_type(&self, ty: Type) -> Option<FloatType> {
        self.descriptions.floats.iter().find(|known| known.0 == ty).map(|known| known.1)
    }

    /// What an opaque instruction or a call does, if that is one of a few operations on floats. Its
    /// operands may still be vectors, which have no [`float_type`](Self::float_type).
    pub fn float_op(&self, inst: Inst) -> Option<FloatOp> {
        if !matches!(self.opcode(inst), Opcode::Opaque | Opcode::Call) {
            return None;
        }
        self.descriptions.float_ops.get(&self.origin(inst)?).copied()
    }

    /// Whether a chain of such [`float_op`](Self::float_op)s may take its operands in any order: the
    /// result is the same, or the program has allowed it to differ.
    #[doc(alias = "hasAllowReassoc")]
    pub fn may_reorder(&self, inst: Inst) -> bool {
        self.origin(inst).is_some_and(|origin| self.descriptions.reorderable.contains(&origin))
    }

    /// The number that a value is, if it is a constant of 32 or 64 bits.
    pub fn as_float(&self, value: Value) -> Option<f64> {
        match self.def(value) {
            ValueDef::Symbol(symbol, 0) => self.symbol(symbol).float.map(f64::from_bits),
            ValueDef::Result(inst, _) if let FloatOp::Constant(number) = self.float_op(inst)? => {
                Some(number)
            }
            _ => None,
        }
    }

    /// Whether an opaque instruction is a Spectre guard: a select that no processor predicts, with a
    /// condition that is true unless it is zero.
    pub fn is_guard(&self, inst: Inst) -> bool {
        self.opcode(inst) == Opcode::Opaque
            && self.origin(inst).is_some_and(|origin| self.descriptions.guards.contains(&origin))
    }

    /// For the host to say that the instructions with this origin are [guards](Self::is_guard).
    pub fn set_guard(&mut self, origin: Origin) {
        self.descriptions.guards.insert(origin);
    }

    /// For the host to give the [`float_op`](Self::float_op) of the instructions with this origin.
    pub fn set_float_op(&mut self, origin: Origin, op: FloatOp) {
        self.descriptions.float_ops.insert(origin, op);
    }

    /// For the host to say that it [`may_reorder`](Self::may_reorder) the instructions with this origin.
    pub fn allow_reordering(&mut self, origin: Origin) {
        self.descriptions.reorderable.insert(origin);
    }

    /// For the host to give the [`mnemonic`](Self::mnemonic) of the instructions with this origin.
    pub fn set_mnemonic(&mut self, origin: Origin, mnemonic: impl Display) {
        let text = self.add_display(mnemonic);
        self.descriptions.mnemonics.insert(origin, text);
    }

    /// For the host to give the [`callee`](Self::callee) of the opaque instructions with this origin.
    pub fn set_callee(&mut self, origin: Origin, name: impl Display) {
        let text = self.add_display(name);
        self.descriptions.callees.insert(origin, text);
    }

    /// For the host to say which opaque types are floats.
    pub fn declare_floats(&mut self, floats: impl IntoIterator<Item = (Type, FloatType)>) {
        self.descriptions.floats.extend(floats);
    }

    fn described(&self, table: &FxHashMap<Origin, Span>, inst: Inst) -> Option<&str> {
        if !matches!(self.opcode(inst), Opcode::Opaque | Opcode::OpaqueTerminator) {
            return None;
        }
        self.word(*table.get(&self.origin(inst)?)?)
    }
}
