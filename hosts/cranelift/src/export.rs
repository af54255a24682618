//! Writes our function back over the Cranelift function that it came from.
//!
//! The layout is built anew, but blocks, instructions and values that survive keep their ids, and
//! with them all that Cranelift keeps by id.

mod arithmetic;
mod calls;
mod control;
mod memory;
mod plan;

use chrec_ir::{Behavior, Block, Function, Inst, Opcode, Owner, Predicate, Type, Value, verify};
use cranelift_codegen::ir::instructions::InstructionFormat;
use cranelift_codegen::ir::{self as clif, InstructionData as Data, Opcode as Op, TrapCode, types};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use self::plan::Plan;
use crate::labels::{self, OldLabels};
use crate::source::{Map, origin_of};
use crate::{Error, ErrorKind, Source};

/// The code with which a function traps where chrec's IR says `unreachable`.
pub const UNREACHABLE: TrapCode = TrapCode::unwrap_user(249);

/// The code with which a function traps if a claim that `check-counts` tests is false.
pub const FALSE_COUNT: TrapCode = TrapCode::unwrap_user(250);

/// The code of a trap that a pass has [made](chrec_ir::Builder::trap).
pub const TRAP: TrapCode = TrapCode::unwrap_user(248);

/// Where [`export()`] put blocks and values. For those of another function it answers `None`.
#[derive(Clone, Debug)]
pub struct Exported {
    owner: Owner,
    blocks: Map<Block, clif::Block>,
    values: Map<Value, clif::Value>,
}

impl Exported {
    /// The block that holds a block's code, unless that is unreachable or became part of a trap.
    pub fn block(&self, block: Block) -> Option<clif::Block> {
        self.blocks[block].expand().filter(|_| block == self.owner.id(block.as_u32()))
    }

    /// The value that holds a parameter or a result, unless it was folded into its users.
    ///
    /// To be sure to have any value at some point, constants included, `freeze` it there and ask
    /// for the result of that. A freeze costs no instruction.
    pub fn value(&self, value: Value) -> Option<clif::Value> {
        self.values[value].expand().filter(|_| value == self.owner.id(value.as_u32()))
    }
}

/// Makes `target`, from which `func` and `source` were [imported](crate::import()), do what `func`
/// does now. To change it further, import it again.
///
/// # Errors
///
/// If the three do not belong together, or `target` has changed since the import. If `func` does not
/// [verify], has another signature, or has an instruction that Cranelift cannot compile. `target` is
/// then unchanged.
///
/// ```
/// # use cranelift_codegen::{isa, settings};
/// # let flags = settings::Flags::new(settings::builder());
/// # let isa = isa::lookup_by_name(std::env::consts::ARCH)?.finish(flags)?;
/// use chrec::cranelift::{File, export, import};
/// use chrec::ir::{BinaryOp, Type};
/// use cranelift_codegen::ir::Value;
///
/// let text = "function %twice(i32) -> i32 {
///     block0(v0: i32):
///         v1 = iadd v0, v0
///         return v1
/// }";
/// let mut clif = File::parse(text)?.functions().next().unwrap().clone();
/// let (mut func, source) = import(&clif, &*isa)?;
///
/// let sum = source.value(&func, Value::from_u32(1)).unwrap();
/// let (x, one, add) = (func.params()[0], func.int(Type::I32, 1), func.def_inst(sum).unwrap());
/// let shifted = func.before(add).binary(BinaryOp::Shl, x, one);
/// func.replace_all_uses(sum, shifted);
/// func.remove_inst(add);
///
/// export(&func, &source, &mut clif)?;
/// assert!(clif.to_string().contains("v3 = ishl v0, v2"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn export(
    func: &Function,
    source: &Source,
    target: &mut clif::Function,
) -> Result<Exported, Error> {
    if !source.serves(func) {
        return Err(Error::new(
            ErrorKind::Foreign,
            "the function was not imported with this source",
        ));
    }
    if !source.describes(target) {
        let message = "Cranelift's function is another, or has changed since the import";
        return Err(Error::new(ErrorKind::Foreign, message));
    }
    verify(func).map_err(|fault| Error::new(ErrorKind::InvalidFunction, fault.to_string()))?;
    if !has_signature(func, source, &target.signature) {
        let message = "the function's parameters or its result types have changed";
        return Err(Error::new(ErrorKind::Inexpressible, message));
    }
    export_trusted(func, source, target)
}

/// Only the body is written, so it must suit the old signature.
fn has_signature(func: &Function, source: &Source, signature: &clif::Signature) -> bool {
    let fit = |values: &[Value], wanted: &[clif::AbiParam]| {
        let types = values.iter().map(|&value| source.host_type(func.ty(value)));
        types.eq(wanted.iter().map(|param| Some(param.value_type)))
    };
    let ends = func.blocks().map(|block| func.terminator(block));
    let mut returns = ends.filter(|&end| func.opcode(end) == Opcode::Return);
    fit(func.params(), &signature.params)
        && returns.all(|ret| fit(func.operands(ret), &signature.returns))
}

/// [`export()`], for a caller that has held on to `target` and run only chrec's own passes.
#[doc(hidden)]
pub fn export_trusted(
    func: &Function,
    source: &Source,
    target: &mut clif::Function,
) -> Result<Exported, Error> {
    debug_assert_eq!(verify(func), Ok(()));
    let originals = target.dfg.insts.clone();
    let plan = Plan::new(func, source, &originals)?;
    calls::check(func, source, target)?;
    let old_labels = target.dfg.values_labels.as_mut().map(std::mem::take);
    let old_labels = old_labels.map(|labels| OldLabels::new(func, labels));
    let mut exporter = Exporter {
        func,
        source,
        plan: &plan,
        originals: &originals,
        block: target.layout.entry_block().ok_or_else(Error::no_body)?,
        target,
        exported: Exported { owner: func.owner(), blocks: Map::new(), values: Map::new() },
        origin: None,
        may_take_id: true,
        constants: SecondaryMap::new(),
    };
    exporter.lay_out_blocks();
    for &block in &plan.order {
        exporter.block = exporter.exported.block(block).expect("the block has a place");
        for inst in func.insts(block).filter(|&inst| plan.is_written(inst)) {
            exporter.origin = origin_of(func, inst);
            exporter.may_take_id = !plan.is_spare_copy(inst);
            exporter.write_inst(inst);
        }
        exporter.write_labels(block, old_labels.as_ref());
    }
    Ok(exporter.exported)
}

struct Exporter<'a> {
    func: &'a Function,
    source: &'a Source,
    plan: &'a Plan<'a>,
    /// Cranelift's instructions as they were, since the first user of each overwrites it.
    originals: &'a clif::dfg::Insts,
    target: &'a mut clif::Function,
    exported: Exported,
    /// The unfinished block that code goes to.
    block: clif::Block,
    /// The origin of the instruction that is being written.
    origin: Option<clif::Inst>,
    /// Whether that instruction may have the id of its origin.
    may_take_id: bool,
    /// Where each constant was last made, and as what.
    constants: SecondaryMap<Value, Option<(clif::Block, clif::Value)>>,
}

impl Exporter<'_> {
    fn write_inst(&mut self, inst: Inst) {
        let (func, operands) = (self.func, self.func.operands(inst));
        let value = match func.opcode(inst) {
            Opcode::Binary(op) => self.binary(op, inst),
            Opcode::Unary(op) => self.unary(op, operands[0]),
            Opcode::Cast(op) => self.cast(op, inst),
            Opcode::Compare(predicate) => self.compare(predicate, operands[0], operands[1]),
            Opcode::Select => self.select(operands),
            Opcode::Freeze | Opcode::BlackBox => self.value(operands[0]),
            Opcode::Overflow(op) => return self.overflow(op, inst),
            Opcode::Call => return self.call(inst),
            Opcode::Load => return self.load(inst),
            Opcode::Store => return self.store(inst),
            Opcode::StackSlot => return self.stack_slot(inst),
            Opcode::CheckCount { exact, .. } => {
                let predicate = if exact { Predicate::Eq } else { Predicate::Ule };
                let arg = self.compare(predicate, operands[0], operands[1]);
                self.add(Data::CondTrap { opcode: Op::Trapz, arg, code: FALSE_COUNT }, types::I8);
                return;
            }
            Opcode::Opaque if !is_landing(func, inst) => return self.opaque(inst),
            opcode if opcode.is_terminator() => return self.terminator(inst),
            // Phis and payloads are block parameters, and promises need no code.
            _ => return,
        };
        self.define(func.result(inst), value);
    }

    /// Writes an instruction again as it was, with its operands as they are.
    fn opaque(&mut self, inst: Inst) {
        let origin = self.origin.expect("the plan has checked for an origin");
        let mut data = self.originals[origin].deep_clone(&mut self.target.dfg.value_lists);
        let arguments = self.values(self.func.operands(inst));
        let dfg = &mut self.target.dfg;
        data.arguments_mut(&mut dfg.value_lists).copy_from_slice(&arguments);
        if let Some(flags) = data.memflags_mut() {
            let movable = self.source.movable_loads.contains(origin);
            let kept = memory::without_lost_promises(
                dfg.mem_flags[*flags],
                movable,
                self.plan.keeps_regions,
            );
            if kept != dfg.mem_flags[*flags] {
                *flags = dfg.mem_flags.insert_unchecked(kept);
            }
        }
        let constraints = data.opcode().constraints();
        let control = match data.typevar_operand(&dfg.value_lists) {
            _ if !constraints.is_polymorphic() => types::INVALID,
            Some(operand) if constraints.requires_typevar_operand() => dfg.value_type(operand),
            _ => self.type_of(self.func.result(inst)),
        };
        let written = self.put(data, control);
        self.define_results(inst, written);
    }

    /// Labels the values that the debug records of a block, which has just been written, name.
    fn write_labels(&mut self, block: Block, old: Option<&OldLabels>) {
        let (func, Some(old)) = (self.func, old) else { return };
        let records = func.insts(block).flat_map(|inst| func.debug_records(inst));
        for (record, value) in records.filter_map(|it| Some((it, labels::holder(it)?))) {
            // A constant that another block makes has nothing to do with this variable.
            let constant = self.constants[value].filter(|&(home, _)| home == self.block);
            if let Some(written) = self.exported.value(value).or(constant.map(|it| it.1)) {
                old.attach(record, written, self.target.dfg.values_labels.get_or_insert_default());
            }
        }
    }

    fn define(&mut self, value: Value, written: clif::Value) {
        self.exported.values[value] = written.into();
    }

    fn define_results(&mut self, inst: Inst, written: clif::Inst) {
        for (value, &result) in self.func.results(inst).zip(self.target.dfg.inst_results(written)) {
            self.exported.values[value] = result.into();
        }
    }

    fn host_type(&self, ty: Type) -> clif::Type {
        self.source.host_type(ty).expect("the plan has checked all types")
    }

    fn type_of(&self, value: Value) -> clif::Type {
        self.host_type(self.func.ty(value))
    }

    fn values(&mut self, values: &[Value]) -> SmallVec<[clif::Value; 4]> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// What holds a value here. Constants and the addresses of slots are made once in each block
    /// that uses them; poison and undef are zero.
    fn value(&mut self, value: Value) -> clif::Value {
        match (self.exported.value(value), self.constants[value]) {
            (Some(written), _) => return written,
            (_, Some((block, written))) if block == self.block => return written,
            _ => {}
        }
        let ty = self.type_of(value);
        let written = match (self.func.as_const(value), self.source.slots.get(&value)) {
            (Some(int), _) => self.integer(ty, int.to_u128().expect("no type is wider")),
            (_, Some(&slot)) => {
                let address = self.add(memory::slot_address(slot, 0), ty);
                self.result(address)
            }
            _ if self.func.def_inst(value).is_some() => panic!("{value} is used but not written"),
            _ => self.zero(ty),
        };
        self.constants[value] = Some((self.block, written));
        written
    }

    fn integer(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        let inst = if ty == types::I128 {
            let args = [bits, bits >> 64].map(|half| self.integer(types::I64, half));
            self.add(Data::Binary { opcode: Op::Iconcat, args }, types::I64)
        } else {
            let imm = ((bits as u64 & u64::MAX >> (64 - ty.bits())) as i64).into();
            self.add(Data::UnaryImm { opcode: Op::Iconst, imm }, ty)
        };
        self.result(inst)
    }

    fn zero(&mut self, ty: clif::Type) -> clif::Value {
        let data = match ty {
            _ if ty.is_int() => return self.integer(ty, 0),
            _ if ty.is_float() => {
                let (bits, plain) = (self.integer(ty.as_int(), 0), clif::MemFlagsData::new());
                let flags = self.target.dfg.mem_flags.insert_unchecked(plain);
                Data::LoadNoOffset { opcode: Op::Bitcast, arg: bits, flags }
            }
            _ => Data::Unary { opcode: Op::Splat, arg: self.zero(ty.lane_type()) },
        };
        let inst = self.add(data, ty);
        self.result(inst)
    }

    fn result(&self, inst: clif::Inst) -> clif::Value {
        self.target.dfg.first_result(inst)
    }

    /// Appends a new instruction, at the source location of the current origin.
    fn add(&mut self, data: Data, control: clif::Type) -> clif::Inst {
        let inst = self.target.dfg.make_inst(data);
        self.target.dfg.make_inst_results(inst, control);
        self.target.layout.append_inst(inst, self.block);
        if let Some(origin) = self.origin.filter(|_| !self.target.srclocs.is_empty()) {
            self.target.srclocs[inst] = self.target.srclocs[origin];
        }
        inst
    }

    /// Appends the instruction that does the work of the current origin: under its id, if that is
    /// free and fits, and otherwise as a copy with its stack map and debug tags.
    fn put(&mut self, data: Data, control: clif::Type) -> clif::Inst {
        let is_alike = |&origin: &clif::Inst| {
            InstructionFormat::from(&self.originals[origin]) == InstructionFormat::from(&data)
        };
        let Some(origin) = self.origin.filter(is_alike) else { return self.add(data, control) };
        let is_free = self.may_take_id && self.target.layout.inst_block(origin).is_none();
        if is_free && self.fits(origin, &data, control) {
            self.target.dfg.insts[origin] = data;
            self.target.layout.append_inst(origin, self.block);
            return origin;
        }
        let copy = self.add(data, control);
        if let Some(entries) = self.target.dfg.user_stack_map_entries(origin).map(<[_]>::to_vec) {
            self.target.dfg.append_user_stack_map_entries(copy, entries);
        }
        if self.target.debug_tags.has(origin) {
            self.target.debug_tags.clone_tags(origin, copy);
        }
        copy
    }

    /// Whether `data` has results of the same types as `origin`.
    fn fits(&self, origin: clif::Inst, data: &Data, control: clif::Type) -> bool {
        let (dfg, original) = (&self.target.dfg, &self.originals[origin]);
        let (wanted, had) = (data.opcode().constraints(), original.opcode().constraints());
        wanted.num_fixed_results() == had.num_fixed_results()
            && (wanted.num_fixed_results() == 0
                || dfg.value_type(dfg.first_result(origin)) == wanted.result_type(0, control))
    }
}

/// Whether the instruction yields the payload of an exception.
fn is_landing(func: &Function, inst: Inst) -> bool {
    func.effects(inst).behavior.contains(Behavior::LEADS_BLOCK)
}

/// Whether an opaque terminator that a pass has made is a trap.
fn is_new_trap(func: &Function, inst: Inst) -> bool {
    func.operands(inst).is_empty()
        && func.results(inst).len() == 0
        && func.succs(func.block_of(inst)).is_empty()
        && func.effects(inst).behavior.contains(Behavior::MAY_TRAP)
}
