//! Walks the body of a function, and keeps the tables that tie our entities to its ids.

use std::sync::Arc;

use chrec_ir::{
    Behavior, Block, Builder, Function, Inst, Int, Opcode, Origin, SymbolData, Type, Value,
};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::debug::Unplaced;
use super::effects::TIED;
use super::memory::{Place, StorageRules};
use super::{Record, Source};
use crate::annotations::Fate;
use crate::binary::Instruction;
use crate::debug::{Setting, Settings};
use crate::{Definition, Error, ErrorKind, Id, Module};

/// Positions of words in an instruction.
pub(super) type Positions = SmallVec<[u16; 8]>;

pub(crate) struct Reader<'m> {
    pub(super) module: &'m Module,
    pub(super) func: Function,
    pub(super) source: Source<'m>,
    /// The block that is being filled.
    pub(super) block: Block,
    /// What is known about the memory behind pointers, beyond their storage class.
    pub(super) places: FxHashMap<Value, Place>,
    /// The pointers and handles that come from a descriptor picked at run time.
    pub(super) picked: FxHashSet<Value>,
    /// The phis, whose operands are read last.
    pub(super) phis: Vec<(Value, Instruction<'m>)>,
    /// The debug instructions, which are placed last.
    pub(super) unplaced: Vec<Unplaced<'m>>,
    pub(super) settings: Settings,
    last_line: u32,
}

impl<'m> Reader<'m> {
    /// Translates a function block for block.
    pub(crate) fn read(
        module: &'m Module,
        def: &'m Definition,
    ) -> Result<(Function, Source<'m>), Error> {
        if !module.definitions().as_ptr_range().contains(&std::ptr::from_ref(def)) {
            return Err(Error::new(ErrorKind::Foreign, 0, "the definition is another module's"));
        }
        let mut reader = Self::new(module, def);
        for inst in module.instructions(def.words.start..def.body) {
            if inst.is(Op::FunctionParameter) {
                reader.read_parameter(inst);
            }
            reader.read_setting(inst);
        }
        reader.read_body()?;
        reader.place_debug_records();
        let Self { func, source, .. } = reader;
        match chrec_ir::verify(&func) {
            Ok(()) => Ok((func, source)),
            Err(error) => {
                let offset = error.inst.and_then(|inst| source.offset(&func, inst));
                Err(Error::malformed(offset.unwrap_or(def.words.start), error.to_string()))
            }
        }
    }

    fn new(module: &'m Module, definition: &'m Definition) -> Self {
        let mut func = Function::new(definition.name());
        *func.dialect_mut() = module.dialect.clone();
        func.dialect_mut().opted_out = module
            .function_controls(definition)
            .any(|fate| fate == Fate::Unknown || (fate == Fate::OptsOut && !module.is_unoptimized));
        func.set_alias_rules(Arc::new(StorageRules));
        func.declare_floats(module.types.floats.iter().copied());
        func.reserve(definition.words.len() / 4);
        let (block, line) = (func.entry(), definition.line as u32);
        let source = Source {
            module,
            definition,
            owner: func.owner(),
            records: Default::default(),
            constructs: Vec::new(),
            idioms: Vec::new(),
            notes: Default::default(),
            homes: Default::default(),
            first_new_block: 0,
            operand_words: Vec::new(),
            values: Default::default(),
            ids: Default::default(),
            blocks: Default::default(),
        };
        let mut settings = Settings::default();
        settings[Setting::Line as usize] = line;
        let (places, picked, phis, unplaced) = Default::default();
        Self {
            module,
            func,
            source,
            block,
            places,
            picked,
            phis,
            unplaced,
            settings,
            last_line: line,
        }
    }

    fn read_parameter(&mut self, inst: Instruction) {
        let value = self.func.add_param(self.module.ir_type(inst.word(1)));
        self.define(inst.word(2), value);
        self.describe_parameter(inst, value);
        self.note_passed_descriptor(inst, value);
    }

    /// Reads an instruction that is no label, merge instruction or terminator.
    pub(super) fn read_instruction(&mut self, inst: Instruction<'m>) -> Result<(), Error> {
        if self.read_setting(inst) || self.defer_debug(inst) {
            return Ok(());
        }
        match inst.op() {
            Some(Op::Nop) => {}
            Some(Op::Undef) => {
                let value = self.func.undef(self.module.ir_type(inst.word(1)));
                self.alias(inst.word(2), value);
            }
            Some(Op::Phi) => {
                let phi = self.func.add_phi(self.block, self.module.ir_type(inst.word(1)));
                self.record_value(inst, phi, &[]);
                self.phis.push((phi, inst));
            }
            Some(Op::Variable) => self.read_variable(inst)?,
            Some(Op::Load) => self.read_load(inst)?,
            Some(Op::Store) => self.read_store(inst)?,
            Some(Op::AccessChain | Op::InBoundsAccessChain) => self.read_access_chain(inst)?,
            _ if self.read_integer(inst)? => {}
            _ => _ = self.read_opaque(inst)?,
        }
        Ok(())
    }

    pub(super) fn read_opaque(&mut self, inst: Instruction) -> Result<Inst, Error> {
        let positions = self.module.value_positions(inst)?;
        let operands = self.operands(inst, &positions)?;
        let result = inst.result_type().map(|ty| self.module.ir_type(ty));
        let opcode = if inst.is(Op::FunctionCall) { Opcode::Call } else { Opcode::Opaque };
        let made = self.build().inst(opcode, &operands, result.as_slice());
        self.func.set_effects(made, self.module.effects(inst, &positions));
        self.tag_opaque_access(inst, made);
        self.record(inst, made, &positions);
        Ok(made)
    }

    pub(super) fn read_setting(&mut self, inst: Instruction) -> bool {
        let Some((setting, offset)) = self.module.setting(inst) else { return false };
        self.settings[setting as usize] = offset;
        if setting != Setting::Scope {
            self.last_line = offset;
        }
        true
    }

    pub(super) fn end_block(&mut self) {
        self.settings = Settings::default();
    }

    pub(super) fn build(&mut self) -> Builder<'_> {
        self.func.at_end(self.block)
    }

    /// Ties one of our instructions to the original, which has its operands at these positions.
    pub(super) fn record(&mut self, inst: Instruction, made: Inst, positions: &[u16]) {
        use Opcode::*;
        let func = &mut self.func;
        let start = self.source.operand_words.len();
        self.source.operand_words.extend_from_slice(positions);
        let origin = self.source.records.push(Record {
            offset: inst.offset,
            home: self.block,
            settings: self.settings,
            is_modelled: !matches!(func.opcode(made), Opaque | Call | Load | StackSlot)
                && func.results(made).all(|result| func.ty(result).is_int()),
            last_line: self.last_line,
            operands: start..self.source.operand_words.len(),
        });
        func.set_origin(made, Some(origin));
        if let (Opaque | OpaqueTerminator, Some(op)) = (func.opcode(made), inst.op()) {
            func.set_mnemonic(origin, format_args!("{op:?}"));
            if let Some(op) = super::floats::operation(op) {
                func.set_float_op(origin, op);
            }
        }
        func.set_line(made, self.module.line(self.last_line));
        if let Some((id, value)) = inst.result().zip(func.results(made).next()) {
            self.define(id, value);
        }
        self.pin_picked_descriptor(inst, made);
        self.pin_for_decorations(inst, made, positions);
    }

    /// A pinned store is never replaced by a phi, so a result that may only be stored meets none.
    fn pin_for_decorations(&mut self, inst: Instruction, made: Inst, positions: &[u16]) {
        let module = self.module;
        if inst.result().is_some_and(|id| module.has_fate(id, Fate::Unknown)) {
            self.restrain(made, TIED);
        }
        if positions.iter().any(|&at| module.has_restricted_uses(inst.word(at.into()))) {
            self.restrain(made, Behavior::PINNED);
        }
    }

    /// [`record`](Self::record) for the instruction that has just given `value`.
    pub(super) fn record_value(
        &mut self,
        inst: Instruction,
        value: Value,
        positions: &[u16],
    ) -> Inst {
        let made = self.func.def_inst(value).expect("the builder folds nothing");
        self.record(inst, made, positions);
        made
    }

    fn define(&mut self, id: Id, value: Value) {
        self.func.set_value_name(value, &self.module.name(id));
        self.alias(id, value);
    }

    /// Makes an id stand for a value that may have others.
    pub(super) fn alias(&mut self, id: Id, value: Value) {
        self.source.values.insert(id, value);
        if self.source.ids[value] == 0 {
            self.source.ids[value] = id;
        }
    }

    pub(super) fn operands(
        &mut self,
        inst: Instruction,
        positions: &[u16],
    ) -> Result<SmallVec<[Value; 4]>, Error> {
        positions.iter().map(|&position| self.operand(inst, position.into())).collect()
    }

    /// The value that a word of the instruction names.
    pub(super) fn operand(&mut self, inst: Instruction, position: usize) -> Result<Value, Error> {
        let id = inst.word(position);
        if let Some(&value) = self.source.values.get(&id) {
            return Ok(value);
        }
        let Some(def) = self.module.global(id).filter(|def| def.result_type().is_some()) else {
            return Err(self.module.missing_value(inst, id));
        };
        let value = self.read_global(def);
        self.alias(id, value);
        Ok(value)
    }

    /// Ordinary integer constants are known. All else is a symbol, specialisation constants too.
    fn read_global(&mut self, def: Instruction) -> Value {
        let (id, func) = (def.word(2), &mut self.func);
        let ty = if def.is(Op::Function) { Type::PTR } else { self.module.ir_type(def.word(1)) };
        match (def.op(), ty, self.module.integer(id)) {
            (Some(Op::Undef), ..) => return func.undef(ty),
            (Some(Op::ConstantTrue), Type::BOOL, _) => return func.constant(true.into()),
            (Some(Op::ConstantFalse | Op::ConstantNull), Type::BOOL, _) => {
                return func.constant(false.into());
            }
            (_, Type::Int(bits), Some(int)) => return func.constant(Int::new(bits, int.into())),
            _ => {}
        }
        let variable = def.is(Op::Variable).then(|| self.module.describe_global(def));
        let (place, object) = variable.unzip();
        let mut data = SymbolData::default();
        data.name = symbol_name(&self.module.name(id));
        data.origin = Some(Origin::from_u32(id));
        data.object = object.flatten();
        data.float =
            func.float_type(ty).and_then(|it| super::floats::constant(def, it)).map(f64::to_bits);
        let symbol = func.add_symbol(data);
        let value = func.symbol_value(ty, symbol, 0);
        self.places.extend(place.map(|place| (value, place)));
        value
    }
}

/// A name with its sigil, in quotes if it is more than a word.
fn symbol_name(name: &str) -> String {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
    if is_word { format!("%{name}") } else { format!("%{name:?}") }
}
