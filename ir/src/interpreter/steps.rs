//! Runs one instruction.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::linker::Callee;
use super::memory::Region;
use super::operations::{Operation, hold_to};
use super::scalars::{Byte, size_of};
use super::{Activation, Cause, Datum, Environment, Fault, Interpreter, Observer, Pointer};
use super::{Reply, Request};
use crate::{Behavior, Edge, Int, Opcode, Type, Value};

#[inline]
fn read<'r>(
    registers: &'r [Option<Datum>],
    at: &Activation<'_>,
    value: Value,
) -> Result<&'r Datum, Cause> {
    registers[at.base + value.index()].as_ref().ok_or_else(|| unknown_value(at, value))
}

#[cold]
fn unknown_value(at: &Activation<'_>, value: Value) -> Cause {
    Cause::Unsupported(format!("{}, which has no known value", at.func.show(value)))
}

fn unsupported() -> Cause {
    Cause::Unsupported("an instruction that only its host knows".into())
}

impl Activation<'_> {
    fn may_trap(&self) -> bool {
        self.func.effects(self.inst).behavior.contains(Behavior::MAY_TRAP)
    }

    /// How many bytes a load or store of this type moves.
    fn access_size(&self, ty: Type) -> Result<u64, Cause> {
        match (ty, self.func.access(self.inst).size) {
            (Type::Opaque(_), Some(size @ ..=16)) => Ok(size),
            _ => size_of(ty),
        }
    }
}

impl<'f, E: Environment<'f>> Interpreter<'f, E> {
    /// Runs `at.inst` and moves on. Gives the results once the outermost function returns.
    #[inline]
    pub(super) fn step(
        &mut self,
        at: &mut Activation<'f>,
        observer: &mut impl Observer,
    ) -> Result<Option<Vec<Datum>>, Cause> {
        let (func, inst) = (at.func, at.inst);
        let operands = func.operands(inst);
        let successor = match func.opcode(inst) {
            Opcode::Jump => 0,
            Opcode::Branch => self.integer(at, operands[0])?.is_zero().into(),
            Opcode::Switch => {
                let key = self.integer(at, operands[0])?;
                let matches = |&case: &Value| func.as_const(case) == Some(key);
                operands[1..].iter().position(matches).map_or(0, |case| case + 1)
            }
            Opcode::Return => return self.leave(at, observer),
            Opcode::Unreachable => return Err(Fault::Unreachable.into()),
            Opcode::Call => return self.call(at, observer).map(|()| None),
            Opcode::Opaque | Opcode::OpaqueTerminator => {
                return self.opaque(at, observer).map(|()| None);
            }
            _ => {
                self.execute(at).map_err(|cause| cause.or_trap(at.may_trap()))?;
                at.inst = func.next_inst(inst).expect("the block is unfinished");
                return Ok(None);
            }
        };
        self.take_edge(at, successor, observer).map(|()| None)
    }

    /// Runs an instruction after which control goes straight on.
    #[inline]
    fn execute(&mut self, at: &Activation<'f>) -> Result<(), Cause> {
        let (func, inst) = (at.func, at.inst);
        let operands = func.operands(inst);
        match func.opcode(inst) {
            Opcode::Freeze => {
                let datum = read(&self.registers, at, operands[0])?;
                let frozen = self.choices.freeze(func.ty(operands[0]), datum);
                self.define(at, func.result(inst), frozen)
            }
            Opcode::BlackBox => {
                let datum = read(&self.registers, at, operands[0])?.clone();
                self.define(at, func.result(inst), datum)
            }
            Opcode::StackSlot => {
                let (access, result) = (func.access(inst), func.result(inst));
                let (ty, size) = (func.ty(result), access.size.ok_or_else(unsupported)?);
                let slot =
                    self.memory.add_object(Region::Stack, ty, size, access.align, Byte::Undef)?;
                self.define(at, result, slot.to_datum(ty))
            }
            Opcode::Load => self.load(at),
            Opcode::Store => self.store(at),
            Opcode::Lifetime => self.forget_contents(at),
            Opcode::Assume if self.integer(at, operands[0])?.is_zero() => {
                Err(Fault::FalseAssumption.into())
            }
            Opcode::Assume | Opcode::DeclareScope(_) => Ok(()),
            Opcode::CheckCount { exact, .. } => {
                let mut count = |value| Ok::<_, Cause>(self.integer(at, value)?.to_u128());
                let (taken, claimed) = (count(operands[0])?, count(operands[1])?);
                let holds = if exact { taken == claimed } else { taken <= claimed };
                let [taken, claimed] = [taken, claimed].map(|count| count.unwrap_or(0) as u64);
                if holds { Ok(()) } else { Err(Cause::Trap(Fault::FalseCount { taken, claimed })) }
            }
            _ => self.compute(at),
        }
    }

    #[inline]
    fn load(&mut self, at: &Activation<'f>) -> Result<(), Cause> {
        self.announce(at)?;
        let (func, address, result) = (at.func, self.address(at)?, at.func.result(at.inst));
        let size = at.access_size(func.ty(result))?;
        if self.checks_types
            && let Some((tag, rules)) = func.access(at.inst).tag.zip(func.alias_rules())
            && self.memory.tags(address, size)?.any(|stored| rules.never_reads(tag, stored))
        {
            return Err(Fault::WrongType.into());
        }
        let bytes = self.memory.bytes(address, size)?;
        self.define(at, result, self.memory.decode(func.ty(result), bytes))
    }

    #[inline]
    fn store(&mut self, at: &Activation<'f>) -> Result<(), Cause> {
        self.announce(at)?;
        let (func, address, value) = (at.func, self.address(at)?, at.func.operands(at.inst)[1]);
        let size = at.access_size(func.ty(value))?;
        self.memory.write(address, read(&self.registers, at, value)?, size)?;
        match func.access(at.inst).tag {
            Some(tag) if self.checks_types => self.memory.set_tag(address, size, tag),
            _ => Ok(()),
        }
    }

    /// Tells the environment of a load or store, if it is ordered.
    #[inline]
    fn announce(&mut self, at: &Activation<'f>) -> Result<(), Cause> {
        if !at.func.effects(at.inst).is_ordered() {
            return Ok(());
        }
        let (arguments, memory) = (&self.operands(at)?, &mut self.memory);
        let request = Request { func: at.func, inst: at.inst, callee: None, arguments, memory };
        self.environment.before_ordered_access(request)
    }

    #[inline]
    fn compute(&mut self, at: &Activation<'f>) -> Result<(), Cause> {
        let (func, inst) = (at.func, at.inst);
        for (position, result) in func.results(inst).enumerate() {
            let operation = Operation { func, inst, position, memory: &self.memory };
            let get = |value| read(&self.registers, at, value);
            let datum = match *func.operands(inst) {
                [a] => operation.apply(&[get(a)?], &mut self.choices),
                [a, b] => operation.apply(&[get(a)?, get(b)?], &mut self.choices),
                ref many => {
                    let operands: Result<SmallVec<[_; 4]>, _> =
                        many.iter().map(|&value| get(value)).collect();
                    operation.apply(&operands?, &mut self.choices)
                }
            };
            self.define(at, result, datum?)?;
        }
        Ok(())
    }

    fn forget_contents(&mut self, at: &Activation<'f>) -> Result<(), Cause> {
        let datum = read(&self.registers, at, at.func.operands(at.inst)[0])?;
        let Some(slot) = self.memory.address_of(datum) else { return Ok(()) };
        let Some(extent) = self.memory.extent(slot) else { return Ok(()) };
        let start = Pointer { address: extent.start, ..slot };
        self.memory.bytes_mut(start, extent.end - extent.start)?.fill(Byte::Undef);
        Ok(())
    }

    #[inline]
    fn take_edge(
        &mut self,
        at: &mut Activation<'f>,
        successor: usize,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        let func = at.func;
        let edge = Edge::new(func.block_of(at.inst), successor);
        observer.edge(&self.frame(at), edge);
        let (block, position) = (func.target(edge), func.pred_position(edge));
        let unfinished = "the block is unfinished";
        let mut inst = func.first_inst(block).expect(unfinished);
        // All phis read before any is written.
        self.in_transit.clear();
        while func.is_phi(inst) {
            self.in_transit.push(read(&self.registers, at, func.operands(inst)[position])?.clone());
            inst = func.next_inst(inst).expect(unfinished);
        }
        at.inst = inst;
        while let Some((datum, phi)) = self.in_transit.pop().zip(func.prev_inst(inst)) {
            self.define(at, func.result(phi), datum)?;
            inst = phi;
        }
        Ok(())
    }

    fn call(&mut self, at: &mut Activation<'f>, observer: &mut impl Observer) -> Result<(), Cause> {
        let (func, inst) = (at.func, at.inst);
        let operands = self.operands(at)?;
        let (callee, arguments) = operands.split_first().ok_or(Fault::InvalidCall)?;
        let callee = self.memory.address_of(self.choices.definite(callee)?);
        match callee.and_then(|callee| self.linker.callee(callee)).ok_or(Fault::InvalidCall)? {
            &Callee::Function(callee) => {
                let entered = self.enter(callee, arguments)?;
                self.callers.push(std::mem::replace(at, entered));
                Ok(())
            }
            Callee::Builtin(builtin) => {
                let result = func.results(inst).next().map(|result| func.ty(result));
                let results = builtin.call(arguments, result, &mut self.memory, &mut self.choices);
                self.finish(at, results?, observer)
            }
            Callee::External(name) => {
                let (callee, memory) = (Some(name.as_str()), &mut self.memory);
                match self.environment.execute(Request { func, inst, callee, arguments, memory })? {
                    Reply::Unknown | Reply::Call => {
                        Err(Cause::Unsupported(format!("a call of {name}")))
                    }
                    reply => self.follow(at, reply, observer),
                }
            }
        }
    }

    fn opaque(
        &mut self,
        at: &mut Activation<'f>,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        let (arguments, memory) = (&self.operands(at)?, &mut self.memory);
        let request = Request { func: at.func, inst: at.inst, callee: None, arguments, memory };
        let reply = self.environment.execute(request)?;
        self.follow(at, reply, observer)
    }

    fn follow(
        &mut self,
        at: &mut Activation<'f>,
        reply: Reply,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        let ends_block = at.func.opcode(at.inst).is_terminator();
        let successors = at.func.succs(at.func.block_of(at.inst)).len();
        match reply {
            Reply::Results(results) => self.finish(at, results, observer),
            Reply::Branch(successor) if ends_block && successor < successors => {
                self.take_edge(at, successor, observer)
            }
            Reply::Call => self.call(at, observer),
            Reply::Unknown if ends_block && successors == 0 && at.may_trap() => {
                Err(Cause::Trap(Fault::Explicit))
            }
            _ => Err(unsupported()),
        }
    }

    fn leave(
        &mut self,
        at: &mut Activation<'f>,
        observer: &mut impl Observer,
    ) -> Result<Option<Vec<Datum>>, Cause> {
        let results = self.operands(at)?;
        let Some(caller) = self.callers.pop() else { return Ok(Some(results)) };
        self.memory.pop_stack(at.stack);
        self.registers.truncate(at.base);
        *at = caller;
        self.finish(at, results, observer).map(|()| None)
    }

    /// Gives a call or an opaque instruction its results, and moves on.
    fn finish(
        &mut self,
        at: &mut Activation<'f>,
        results: Vec<Datum>,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        self.define_all(at, at.func.results(at.inst), results.into_iter())?;
        match at.func.next_inst(at.inst) {
            Some(next) => at.inst = next,
            None => self.follow(at, Reply::Branch(0), observer)?,
        }
        Ok(())
    }

    /// Defines values by data that come from outside the function, and so may not fit.
    pub(super) fn define_all(
        &mut self,
        at: &Activation<'f>,
        values: impl Iterator<Item = Value>,
        mut data: impl Iterator<Item = Datum>,
    ) -> Result<(), Cause> {
        for value in values {
            let datum = data.next().filter(|datum| datum.fits(at.func.ty(value)));
            self.define(at, value, datum.ok_or(Fault::InvalidCall)?)?;
        }
        Ok(())
    }

    #[inline]
    fn define(&mut self, at: &Activation<'f>, value: Value, mut datum: Datum) -> Result<(), Cause> {
        if let Some(promises) = at.func.promises(value) {
            datum = hold_to(promises, at.func.ty(value), datum, &self.memory, &mut self.choices)?;
        }
        self.registers[at.base + value.index()] = Some(datum);
        Ok(())
    }

    fn operands(&self, at: &Activation<'f>) -> Result<Vec<Datum>, Cause> {
        let operands = at.func.operands(at.inst).iter();
        operands.map(|&value| read(&self.registers, at, value).cloned()).collect()
    }

    /// An integer operand that must be well defined.
    #[inline]
    fn integer(&mut self, at: &Activation<'f>, value: Value) -> Result<&Int, Cause> {
        let datum = self.choices.definite(read(&self.registers, at, value)?)?;
        datum.as_int().ok_or_else(unsupported)
    }

    /// The address of a load or store.
    #[inline]
    fn address(&mut self, at: &Activation<'f>) -> Result<Pointer, Cause> {
        let datum = read(&self.registers, at, at.func.operands(at.inst)[0])?;
        let pointer = self.memory.address_of(self.choices.definite(datum)?);
        let pointer = pointer.ok_or(Fault::OutOfBounds)?;
        let aligned = pointer.address.is_multiple_of(at.func.access(at.inst).align.max(1));
        if aligned { Ok(pointer) } else { Err(Fault::Misaligned.into()) }
    }
}
