//! Memory, calls and traps.

use chrec_ir::{Access, Behavior, BinaryOp, Builder, CastOp, Effects, Flags, Inst, Object, Opcode};
use chrec_ir::{Origin, Predicate, Promises, Regions, Resource, SymbolData, Type, Value};

use super::addressing::{Habit, type_tag};
use super::expressions::width;
use super::threads::ATOMIC;
use super::{Lowering, Role};
use crate::dice::Dice;
use crate::inputs::{BYTES_AFTER, BYTES_BEFORE};

const ARRAY_SIZE: u64 = BYTES_BEFORE + BYTES_AFTER;

/// The objects and symbols that the function has used so far.
#[derive(Debug, Default)]
pub(super) struct Places {
    parameters: Vec<Value>,
    stack_array: Option<Value>,
    pub(super) heap_array: Option<Value>,
    stack_cell: Option<Value>,
    symbols: Vec<(&'static str, chrec_ir::Symbol)>,
}

fn access(ty: Type) -> Access {
    Access::of_size(width(ty).div_ceil(8).into())
}

pub(super) fn effects(reads: Regions, writes: Regions, behavior: Behavior) -> Effects {
    let mut effects = Effects::PURE.with(behavior);
    (effects.reads, effects.writes, effects.uncaptured_operands) = (reads, writes, u16::MAX);
    effects
}

impl Lowering<'_> {
    pub(super) fn add_pointer_parameters(&mut self, dice: &mut Dice<'_>) {
        for name in ["p", "q"] {
            let (param, mut promises) = (self.func.add_param(Type::PTR), Promises::default());
            (promises.well_defined, promises.no_alias) = (true, dice.percent(35));
            promises.dereferenceable = dice.pick(&[0, 16]);
            self.func.set_value_name(param, name);
            self.func.set_promises(param, promises);
            self.places.parameters.push(param);
        }
    }

    /// A function if `size` is 0, and otherwise a global variable.
    pub(super) fn symbol(&mut self, name: &'static str, size: u64, offset: i64) -> Value {
        let known = self.places.symbols.iter().find(|(known, _)| *known == name);
        let symbol = known.map(|&(_, symbol)| symbol).unwrap_or_else(|| {
            let (mut data, mut object) = (SymbolData::default(), Object::default());
            object.size = size;
            (data.name, data.object) = (name.into(), Some(object));
            self.func.add_symbol(data)
        });
        self.places.symbols.push((name, symbol));
        self.func.symbol_value(Type::PTR, symbol, offset)
    }

    fn at_entry(&mut self) -> Builder<'_> {
        self.func.at_end(self.func.entry())
    }

    /// A pointer with room on both sides.
    pub(super) fn array(&mut self, dice: &mut Dice<'_>) -> Value {
        match dice.below(8) {
            choice @ 0..5 => self.places.parameters[choice / 3],
            5 | 6 => self.symbol("@table", ARRAY_SIZE, BYTES_BEFORE as i64),
            _ => self.own_array(dice),
        }
    }

    /// Such a pointer into an object that the function makes.
    pub(super) fn own_array(&mut self, dice: &mut Dice<'_>) -> Value {
        if dice.percent(40) && self.shape.calls { self.heap_array() } else { self.stack_array() }
    }

    fn stack_array(&mut self) -> Value {
        if let Some(array) = self.places.stack_array {
            return array;
        }
        let slot = self.at_entry().stack_slot(Type::PTR, Access::of_size(ARRAY_SIZE));
        let (fill, size) =
            (self.func.int(Type::I8, 3), self.func.int(Type::I64, ARRAY_SIZE.into()));
        let operands = [self.symbol("@memset", 0, 0), slot, fill, size];
        let call = self.at_entry().inst(Opcode::Call, &operands, &[]);
        let writes = effects(Regions::NONE, Regions::OPERANDS, Behavior::MAY_BE_UNDEFINED);
        self.func.set_effects(call, writes);
        let middle = self.at_entry().ptr_add(slot, BYTES_BEFORE as i64, &[]);
        *self.places.stack_array.insert(middle)
    }

    fn heap_array(&mut self) -> Value {
        if let Some(array) = self.places.heap_array {
            return array;
        }
        let [count, size] = [ARRAY_SIZE, 1].map(|number| self.func.int(Type::I64, number.into()));
        let operands = [self.symbol("@calloc", 0, 0), count, size];
        let call = self.at_entry().inst(Opcode::Call, &operands, &[Type::PTR]);
        let allocates = effects(Regions::HIDDEN, Regions::HIDDEN, Behavior::NONDETERMINISTIC);
        self.func.set_effects(call, allocates);
        let (start, mut promises) = (self.func.result(call), Promises::default());
        promises.no_alias = true;
        self.func.set_promises(start, promises);
        let middle = self.at_entry().ptr_add(start, BYTES_BEFORE as i64, &[]);
        *self.places.heap_array.insert(middle)
    }

    /// An address that no loop changes, with room for four bytes.
    pub(super) fn fixed_cell(&mut self, dice: &mut Dice<'_>) -> Value {
        match (dice.below(8), self.places.stack_cell) {
            (0..3, _) => self.array(dice),
            (3..5, _) => {
                let (array, flags) = (self.array(dice), self.pointer_flags(dice));
                self.build().flags(flags).ptr_add(array, dice.pick(&[1, 2, 4, 8]), &[])
            }
            (5, _) => self.symbol("@cell", 4, 0),
            (_, Some(cell)) => cell,
            (_, None) => {
                let cell = self.at_entry().stack_slot(Type::PTR, Access::of_size(4));
                if !(dice.percent(15) && self.shape.undef) {
                    let ty = dice.pick(&[Type::I8, Type::I32]);
                    let first = self.func.int(if self.shape.undef { ty } else { Type::I32 }, 5);
                    let access = access(self.func.ty(first));
                    self.at_entry().store(cell, first, access);
                }
                *self.places.stack_cell.insert(cell)
            }
        }
    }

    pub(super) fn pointer_flags(&self, dice: &mut Dice<'_>) -> Flags {
        let in_bounds = Flags::IN_BOUNDS | Flags::NSW;
        let flags =
            [(4, Flags::NONE), (5, in_bounds), (1, in_bounds | Flags::NUW), (1, Flags::NSW)];
        dice.weighted(&flags).when(self.shape.promises)
    }

    /// The value at the width of pointers. One wider than five bits is first cut down to that, to
    /// stay inside the arrays.
    pub(super) fn index(&mut self, mut value: Value, extension: CastOp) -> Value {
        let ty = self.func.ty(value);
        if width(ty) > 5 {
            let most = self.func.int(ty, 23);
            value = self.build().binary(BinaryOp::UMin, value, most);
        }
        match width(ty) {
            64.. => value,
            _ => self.build().cast(extension, value, Type::I64),
        }
    }

    /// An address for `size` bytes: an affine subscript, a pointer variable, or a fixed cell.
    fn address(&mut self, size: i64, dice: &mut Dice<'_>) -> Value {
        let mut values = self.variables.iter().rev().map(|variable| variable.value);
        let pointer = values.find(|&value| self.func.ty(value).is_ptr());
        let subscript = match (dice.below(10), pointer) {
            (0..3, Some(pointer)) => return pointer,
            (0..6, _) => self.counter(dice),
            (6, _) => self.operand(self.main_type(), dice),
            _ => return self.fixed_cell(dice),
        };
        let (base, flags) = (self.array(dice), self.pointer_flags(dice));
        let mut indices = vec![(subscript, size * dice.weighted(&[(12, 1), (2, 2), (1, -1)]))];
        if dice.percent(15) {
            indices.push((self.invariant(self.main_type(), dice), 2));
        }
        match dice.below(8) {
            0..5 if width(self.func.ty(subscript)) < 64 => {
                indices[0].0 = self.build().cast(CastOp::ZExt, subscript, Type::I64);
            }
            5 => indices[0].0 = self.index(subscript, CastOp::SExt),
            _ => {}
        }
        let offset = size * dice.weighted(&[(10, 0), (2, 1), (2, -1), (1, 2)]);
        self.build().flags(flags).ptr_add(base, offset, &indices)
    }

    pub(super) fn load_bound(&mut self, cell: Value, ty: Type) -> Value {
        let byte = self.build().load(Type::I8, cell, access(Type::I8));
        self.convert(byte, ty, &mut Dice::new(&[]))
    }

    /// The type, the address and the extent of an access, and how it is ordered.
    fn target(&mut self, is_store: bool, dice: &mut Dice<'_>) -> (Type, Value, Access, Behavior) {
        let ty = dice.weighted(&[(7, Type::I8), (2, Type::I16), (1, Type::I32)]);
        let order = dice.weighted(&[
            (46, Behavior::NONE),
            (1, ATOMIC.when(self.shape.threads)),
            (3, Behavior::ORDERED.when(self.shape.calls)),
        ]);
        let (size, dice) = ((width(ty) / 8).into(), &mut dice.split(24));
        match self.habit {
            Habit::Integers if !dice.percent(25) => {
                (ty, self.integer_address(size, dice), access(ty), order)
            }
            Habit::Lanes if !dice.percent(25) => {
                let (address, access) = self.lane(dice);
                (Type::I8, address, access, order)
            }
            Habit::Types if !dice.percent(15) => {
                let mut access = access(ty);
                access.tag = Some(type_tag(dice.percent(if is_store { 50 } else { 10 })));
                (ty, self.address(size, dice), access, order)
            }
            _ => (ty, self.address(size, dice), access(ty), order),
        }
    }

    pub(super) fn add_behavior(&mut self, inst: Inst, behavior: Behavior) {
        self.func.set_effects(inst, self.func.effects(inst).with(behavior));
    }

    pub(super) fn load_statement(&mut self, dice: &mut Dice<'_>) {
        let (ty, address, extent, order) = self.target(false, dice);
        let loaded = self.build().load(ty, address, extent);
        self.add_behavior(self.func.def_inst(loaded).expect("it was just built"), order);
        self.use_result(loaded, dice);
    }

    pub(super) fn store_statement(&mut self, dice: &mut Dice<'_>) {
        let (ty, address, extent, order) = self.target(true, dice);
        let mut value = self.operand(ty, dice);
        if dice.percent(50) {
            let (source, extent) = match dice.percent(40) {
                _ if extent.tag.is_some() && self.habit == Habit::Lanes => self.lane(dice),
                true => (self.address(1, dice), access(ty)),
                false => (address, extent),
            };
            let old = self.build().load(ty, source, extent);
            value = self.build().add(old, value);
        }
        let store = self.build().store(address, value, extent);
        self.add_behavior(store, order);
    }

    fn use_result(&mut self, value: Value, dice: &mut Dice<'_>) {
        let value = self.convert(value, self.main_type(), &mut Dice::new(&[]));
        self.declare(value, Role::Constant);
        if !dice.percent(25) {
            self.accumulate(value, dice);
        }
    }

    /// A call or an opaque instruction. A [`Sandbox`](crate::Sandbox) makes it do what its effects
    /// allow.
    pub(super) fn call_statement(&mut self, dice: &mut Dice<'_>) {
        let (none, operands, hidden) = (Regions::NONE, Regions::OPERANDS, Regions::HIDDEN);
        let (total, partial) = (Behavior::NONE, Behavior::MAY_BE_UNDEFINED);
        let register = Resource::new(0).expect("there is a resource").into();
        let (mut read_register, mut write_register) = (Effects::PURE, Effects::PURE);
        (read_register.reads_resources, write_register.writes_resources) = (register, register);
        let memory = usize::from(self.shape.memory);
        let (name, effects) = dice.weighted(&[
            (5, ("@observe", effects(hidden, hidden, total))),
            (3, ("@pure", Effects::PURE)),
            (usize::from(self.shape.traps), ("@check", Effects::PURE.with(Behavior::MAY_TRAP))),
            (2, ("@read_register", read_register)),
            (1, ("@write_register", write_register)),
            (2 * memory, ("@peek", effects(operands, none, partial))),
            (memory, ("@poke", effects(none, operands, partial))),
            (2 * memory, ("@unknown", Effects::UNKNOWN)),
        ]);
        let ty = self.main_type();
        let mut arguments = vec![self.symbol(name, 0, 0), self.source(ty, dice.percent(40), dice)];
        if (effects.reads | effects.writes).contains(operands) {
            arguments.push(self.address(1, &mut dice.split(24)));
        }
        let call = self.build().inst(Opcode::Call, &arguments, &[ty]);
        self.func.set_effects(call, effects);
        if !effects.is_observable() || dice.percent(30) {
            self.use_result(self.func.result(call), dice);
        }
    }

    /// Traps unless an index is below a length, and then uses the index.
    pub(super) fn range_check(&mut self, dice: &mut Dice<'_>) {
        let mut index = self.counter(dice);
        let ty = self.func.ty(index);
        if dice.percent(35) {
            let offset = self.func.int(ty, dice.pick(&[1, -1, 2]));
            index = self.binary(BinaryOp::Add, index, offset, dice);
        }
        let length = match dice.percent(25) {
            true => self.func.int(ty, dice.pick(&[12, 7, -1])),
            false => self.parameter(ty, dice),
        };
        let predicate =
            dice.pick(&[Predicate::Ult, Predicate::Ult, Predicate::Ule, Predicate::Slt]);
        let negated = dice.percent(40);
        let predicate = if negated { predicate.negated() } else { predicate };
        let (holds, failure) =
            (self.build().compare(predicate, index, length), self.new_block("trap"));
        let trap = self.func.at_end(failure).trap();
        self.func.set_origin(trap, Some(Origin::from_u32(self.serial)));
        self.leave_if(holds, negated, failure);
        if self.shape.memory && dice.percent(60) {
            let (base, index) = (self.array(dice), self.index(index, CastOp::ZExt));
            let cell = self.build().ptr_add(base, 0, &[(index, 1)]);
            let value = self.operand(Type::I8, dice);
            self.build().store(cell, value, access(Type::I8));
        }
    }
}
