//! A world in which every call and opaque instruction does what its effects allow.
//!
//! What an instruction yields or writes is a hash of its identity and of what it reads. If any of
//! that is not well defined, it is poison, so refining what is read refines what is done.

use chrec_ir::interpreter::{Builtin, Cause, Data, Datum, Definition, Environment, Fault, Memory};
use chrec_ir::interpreter::{Pointer, Reply, Request};
use chrec_ir::{Behavior, Effects, Opcode, Regions, Resource, SymbolData, Type};

use crate::Event;
use crate::dice::{hash, random_bytes};
use crate::event::Log;

#[derive(Debug, Default)]
pub(crate) struct World {
    pub(crate) log: Log,
    /// The resources that have been written.
    registers: [Option<Datum>; Resource::COUNT],
}

fn hash_text(text: &str) -> u64 {
    text.bytes().fold(0, |state, byte| hash(state, byte.into()))
}

/// `None` if a datum is not well defined. Addresses are left out, since stack slots may move.
fn hash_data<'d>(seed: u64, mut data: impl Iterator<Item = &'d Datum>) -> Option<u64> {
    data.try_fold(seed, |state, datum| match datum {
        Datum::Int(int) => Some(hash(state, int.to_u128().unwrap_or(0) as u64)),
        Datum::Opaque(bits) => Some(hash(state, *bits as u64)),
        Datum::Ptr(_) => Some(state),
        _ => None,
    })
}

fn datum_of(ty: Type, bits: Option<u64>) -> Datum {
    match (ty, bits) {
        (_, None) => Datum::Poison,
        (Type::Int(width), Some(bits)) => Datum::int(width, bits.into()),
        (Type::Ptr { .. }, _) => Pointer::NULL.into(),
        (_, Some(bits)) => Datum::Opaque(bits.into()),
    }
}

/// The operands besides a callee, each with its bit in the masks of [`Effects`], and its type.
fn operands<'a>(request: &Request<'a>) -> impl Iterator<Item = (u16, Type, &'a Datum)> + use<'a> {
    let Request { func, inst, arguments, .. } = *request;
    let values = func.operands(inst);
    (values.len() - arguments.len()..).zip(arguments).map(move |(position, datum)| {
        (1u16.unbounded_shl(position as u32), func.ty(values[position]), datum)
    })
}

/// The pointer operands, each with its bit.
fn pointers(request: &Request<'_>) -> Result<Vec<(u16, Pointer)>, Cause> {
    (operands(request).filter(|(_, ty, _)| ty.is_ptr()))
        .map(|(bit, _, datum)| Ok((bit, datum.as_pointer().ok_or(Fault::Poison)?)))
        .collect()
}

impl World {
    pub(crate) fn new(log: Log) -> Self {
        Self { log, ..Self::default() }
    }

    pub(crate) fn register(&self, resource: Resource) -> Datum {
        self.registers[resource.number()].clone().unwrap_or(Datum::int(64, 0))
    }

    /// The registers that the instruction reads, and the byte at each of its pointers.
    fn read(&self, request: &Request<'_>, effects: Effects) -> Result<Vec<Datum>, Cause> {
        let mut seen: Vec<_> = effects.reads_resources.iter().map(|r| self.register(r)).collect();
        if effects.reads.contains(Regions::OPERANDS) {
            for (_, pointer) in pointers(request)? {
                seen.push(request.memory.load(Type::I8, pointer)?);
            }
        }
        Ok(seen)
    }

    fn change_shared(&self, memory: &mut Memory, effects: Effects) -> Result<(), Cause> {
        if effects.synchronizes() || effects.writes.contains(Regions::OTHER) {
            self.log.sharing.overwrite(memory, self.log.len() as u64)?;
        }
        Ok(())
    }

    fn write(
        &mut self,
        request: &mut Request<'_>,
        effects: Effects,
        state: Option<u64>,
    ) -> Result<(), Cause> {
        for resource in effects.writes_resources.iter() {
            self.registers[resource.number()] = Some(datum_of(Type::I64, state));
        }
        self.change_shared(request.memory, effects)?;
        if effects.writes.contains(Regions::OPERANDS) {
            for (bit, pointer) in pointers(request)? {
                if effects.unwritten_operands & bit == 0 {
                    request.memory.store(Type::I8, pointer, &datum_of(Type::I8, state))?;
                }
            }
        }
        Ok(())
    }
}

impl<'f> Environment<'f> for World {
    fn resolve(&mut self, symbol: &SymbolData) -> Option<Definition<'f>> {
        if let Some(builtin) = Builtin::named(symbol.name.trim_start_matches('@')) {
            return Some(Definition::Builtin(builtin));
        }
        let object = symbol.object.as_ref().filter(|o| o.size > 0 && o.contents.is_none())?;
        let mut data = Data::default();
        (data.size, data.align, data.constant) = (object.size, object.align, object.constant);
        data.bytes = random_bytes(hash_text(&symbol.name), object.size.min(1 << 12));
        Some(Definition::Data(data))
    }

    fn execute(&mut self, mut request: Request<'_>) -> Result<Reply, Cause> {
        let Request { func, inst, callee, arguments, .. } = request;
        let successors = func.succs(func.block_of(inst)).len();
        let ends_block = func.opcode(inst).is_terminator();
        if ends_block && successors == 0 {
            return Ok(Reply::Unknown);
        }
        let effects = func.effects(inst);
        let origin = || format!("opaque.{}", func.origin(inst).map_or(0, |o| o.as_u32()));
        let name = callee.map_or_else(origin, str::to_owned);
        let seen = self.read(&request, effects)?;
        let is_event = effects.writes.intersects(Regions::HIDDEN | Regions::OTHER)
            || effects.behavior.contains(Behavior::MAY_NOT_RETURN)
            || effects.is_ordered();
        let history = if is_event { self.log.len() as u64 } else { 0 };
        let state = hash_data(hash(hash_text(&name), history), arguments.iter().chain(&seen));
        if is_event {
            // To keep a copy of a pointer, it must write somewhere.
            let captured = operands(&request).filter(|&(bit, ..)| {
                effects.uncaptured_operands & bit == 0 && !effects.writes.is_empty()
            });
            captured.for_each(|(_, _, datum)| self.log.sharing.publish(datum));
            self.log.record(Event::new(name, arguments.to_vec(), seen), effects, request.memory);
        }
        if ends_block || effects.behavior.contains(Behavior::MAY_TRAP) {
            // Where control goes must not depend on poison.
            let choice = hash(state.ok_or(Fault::Poison)?, 0) as usize;
            if ends_block && !choice.is_multiple_of(successors) {
                return Ok(Reply::Branch(choice % successors));
            }
            if !ends_block && choice.is_multiple_of(32) {
                return Err(Cause::Trap(Fault::Explicit));
            }
        }
        self.write(&mut request, effects, state)?;
        let result = |(n, value)| datum_of(func.ty(value), state.map(|state| hash(state, n)));
        Ok(Reply::Results((1..).zip(func.results(inst)).map(result).collect()))
    }

    fn before_ordered_access(&mut self, request: Request<'_>) -> Result<(), Cause> {
        let Request { func, inst, arguments, memory, .. } = request;
        let (effects, mut operands) = (func.effects(inst), arguments.to_vec());
        // As a pointer, an address may move with its stack slot.
        if let Some(address) = operands[0].as_int().and_then(|int| int.to_u128()) {
            operands[0] = memory.pointer_to(address as u64).into();
        }
        let manner = if effects.synchronizes() { "synchronising" } else { "volatile" };
        let kind = if func.opcode(inst) == Opcode::Load { "load" } else { "store" };
        let event = Event::new(format!("a {manner} {kind}"), operands, Vec::new());
        self.log.record(event, effects, memory);
        self.change_shared(memory, effects)
    }
}
