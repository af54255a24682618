//! A world in which every call and opaque instruction does what its effects allow.
//!
//! What an instruction yields or writes is a hash of its identity and of what it reads. If any of
//! that is not well defined, it is poison, so refining what is read refines what is done.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use chrec_ir::interpreter::{Builtin, Cause, Data, Datum, Definition, Environment, Fault, Memory};
use chrec_ir::interpreter::{Pointer, Reply, Request};
use chrec_ir::{Behavior, Effects, Regions, Resource, SymbolData, Type};

use crate::dice::{hash, random_bytes};

/// How much of each global variable an unknown instruction reads or writes.
const REACH: u64 = 256;

/// Something that the outside world sees: a call with effects, or a volatile or atomic access.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The callee, or the kind of instruction.
    pub name: String,
    /// The operands.
    pub operands: Vec<Datum>,
    /// The memory and the registers that it could see.
    pub seen: Vec<Datum>,
}

pub(crate) fn all_refine(new: &[Datum], original: &[Datum]) -> bool {
    new.len() == original.len() && new.iter().zip(original).all(|(new, old)| new.refines(old))
}

impl Event {
    pub(crate) fn refines(&self, original: &Self) -> bool {
        self.name == original.name
            && all_refine(&self.operands, &original.operands)
            && all_refine(&self.seen, &original.seen)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with {:?}", self.name, self.operands)?;
        if self.seen.is_empty() { Ok(()) } else { write!(f, ", which sees {:?}", self.seen) }
    }
}

/// The events of a run, which both the world and an observer add to.
pub(crate) type Log = Rc<RefCell<Vec<Event>>>;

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

/// The pointer operands, each with its bit in the masks of [`Effects`].
fn pointers(request: &Request<'_>) -> Result<Vec<(u16, Pointer)>, Cause> {
    let operands = request.func.operands(request.inst);
    let skipped = operands.len() - request.arguments.len();
    let typed = (skipped..).zip(request.arguments);
    (typed.filter(|&(position, _)| request.func.ty(operands[position]).is_ptr()))
        .map(|(position, datum)| {
            Ok((1u16.unbounded_shl(position as u32), datum.as_pointer().ok_or(Fault::Poison)?))
        })
        .collect()
}

impl World {
    pub(crate) fn reset(&mut self) {
        self.registers.fill(None);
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

    fn write(
        &mut self,
        request: &mut Request<'_>,
        effects: Effects,
        state: Option<u64>,
    ) -> Result<(), Cause> {
        for resource in effects.writes_resources.iter() {
            self.registers[resource.number()] = Some(datum_of(Type::I64, state));
        }
        if effects.writes.contains(Regions::OTHER) {
            let seed = self.log.borrow().len() as u64;
            for (start, size) in request.memory.variables().collect::<Vec<_>>() {
                request.memory.store_bytes(start, &random_bytes(seed, size.min(REACH)))?;
            }
        }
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

/// The global variables, four bytes at a time.
fn snapshot(memory: &Memory) -> impl Iterator<Item = Datum> + '_ {
    memory.variables().flat_map(move |(start, size)| {
        let words = (0..size.min(REACH) as i64).step_by(4);
        words.filter_map(move |offset| memory.load(Type::I32, start.offset(offset)).ok())
    })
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
        let mut seen = self.read(&request, effects)?;
        let is_event = effects.writes.intersects(Regions::HIDDEN | Regions::OTHER)
            || effects.behavior.intersects(Behavior::MAY_NOT_RETURN | Behavior::ORDERED);
        let history = if is_event { self.log.borrow().len() as u64 } else { 0 };
        let state = hash_data(hash(hash_text(&name), history), arguments.iter().chain(&seen));
        if is_event {
            if effects.reads.contains(Regions::OTHER) {
                seen.extend(snapshot(request.memory));
            }
            self.log.borrow_mut().push(Event { name, operands: arguments.to_vec(), seen });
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
}
