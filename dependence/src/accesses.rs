//! What an instruction reads and writes.
//!
//! ```text
//! memcpy(a + i * m, b, m);        writes m bytes at a + i·m, and reads m at b
//! ```
//!
//! A load or a store is one access. A call has one for each pointer that it may use, and one for any
//! other memory. The fewer bytes an access is known to be within, the more can be proved of it.

use chrec_ir::{Call, Effects, Function, Inst, Opcode, Regions, Value};
use smallvec::SmallVec;

use crate::callees::CallExtents;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub(crate) inst: Inst,
    pub(crate) writes: bool,
    pub(crate) reach: Reach,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reach {
    Bytes(Bytes),
    /// Any part of the object that the value points into.
    Object(Value),
    /// All that the instruction's effects allow.
    Anywhere,
}

/// Some of the `length` bytes from `address + offset` on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bytes {
    pub(crate) address: Value,
    pub(crate) offset: i64,
    pub(crate) length: Length,
    /// All of them, each time that the instruction runs.
    pub(crate) is_sure: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Length {
    /// Never zero.
    Constant(u64),
    Value(Value),
}

pub(crate) type Accesses = SmallVec<[Access; 2]>;

impl Access {
    pub(crate) fn address(&self) -> Option<Value> {
        match self.reach {
            Reach::Bytes(Bytes { address, .. }) | Reach::Object(address) => Some(address),
            Reach::Anywhere => None,
        }
    }
}

/// Whether an instruction with these effects may conflict with any. Most cannot.
#[inline]
pub(crate) fn matters(effects: Effects) -> bool {
    !(effects.reads | effects.writes).is_empty()
        || !effects.writes_resources.is_empty()
        || effects.synchronizes()
        || effects.is_ordered()
}

pub(crate) fn accesses(func: &Function, inst: Inst, calls: &CallExtents) -> Accesses {
    let (effects, operands, mut all) = (func.effects(inst), func.operands(inst), Accesses::new());
    let beyond = |regions: Regions| !(regions - Regions::OPERANDS).is_empty();
    if effects.synchronizes() || beyond(effects.writes) {
        all.push(Access { inst, writes: true, reach: Reach::Anywhere });
    }
    if effects.synchronizes() || beyond(effects.reads) {
        all.push(Access { inst, writes: false, reach: Reach::Anywhere });
    }
    let uses =
        |writes| if writes { effects.writes } else { effects.reads }.contains(Regions::OPERANDS);
    let mut add =
        |writes, reach| all.extend(uses(writes).then_some(Access { inst, writes, reach }));
    let mut add_bytes = |writes, address, length| match length {
        Some(Length::Constant(0)) => {}
        Some(length) => {
            add(writes, Reach::Bytes(Bytes { address, offset: 0, length, is_sure: true }))
        }
        None => add(writes, Reach::Object(address)),
    };
    let length_of = |length| {
        let constant = func.as_const(length).and_then(|it| u64::try_from(it.to_u128()?).ok());
        Some(constant.map_or(Length::Value(length), Length::Constant))
    };
    match (func.opcode(inst), func.as_call(inst)) {
        _ if !uses(true) && !uses(false) => {}
        (Opcode::Load | Opcode::Store, _) => {
            let length = func.access(inst).size.map(Length::Constant);
            [true, false].into_iter().for_each(|writes| add_bytes(writes, operands[0], length));
        }
        (_, Some(Call::Fill { destination, length, .. })) => {
            add_bytes(true, destination, length_of(length))
        }
        (_, Some(Call::Copy { destination, source, length, .. })) => {
            add_bytes(true, destination, length_of(length));
            add_bytes(false, source, length_of(length));
        }
        _ if let Some(extents) = calls.of(inst) => {
            extents.iter().for_each(|extent| add(extent.writes, extent.reach(operands)))
        }
        (opcode, _) => {
            // Integers count as addresses only where there is no pointer, as in a host that has none.
            let has_pointer = operands.iter().any(|&value| func.ty(value).is_ptr());
            for (position, &value) in (0..).zip(operands).skip((opcode == Opcode::Call).into()) {
                let reach = match func.ty(value) {
                    ty if ty.is_int() && has_pointer => continue,
                    ty if ty.is_ptr() => Reach::Object(value),
                    _ => Reach::Anywhere,
                };
                if effects.unwritten_operands.unbounded_shr(position) & 1 == 0 {
                    add(true, reach);
                }
                add(false, reach);
            }
        }
    }
    all
}
