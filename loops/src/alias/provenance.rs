//! Which objects an address may point into, and when a local object becomes known elsewhere.

use chrec_ir::{Block, Function, Opcode, Symbol, Type, Use, Value, ValueDef};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::location::step_back;
use crate::LoopForest;
use crate::limits::{ESCAPE_USES, MERGED_POINTERS};

/// A coarse clock. Nothing that runs at a later time can be followed by something earlier.
pub(super) type Time = u32;

/// When an object escapes that is private for good: no other thread can ever reach it.
const NEVER: Time = Time::MAX;
/// When an object escapes that only the caller gets to know.
const ON_RETURN: Time = NEVER - 1;

/// What an address is derived from. Variants that name one object sort last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Provenance {
    /// Anything at all.
    Any,
    /// Any object that another thread can ever reach, now or later: what synchronisation orders.
    ///
    /// That an object has not escaped yet is not enough. A thread that has acquired from a release
    /// may learn of the object afterwards, and must then see all that was stored before the release.
    Shared,
    /// Any object but a local one that has not escaped: what a load or a call may yield.
    Escaped,
    /// An object that the caller can name, other than through a `no_alias` parameter.
    Caller,
    /// Memory that no address reaches.
    Hidden,
    Global(Symbol),
    /// A stack slot, a fresh allocation, or the object of a `no_alias` parameter.
    Local {
        object: Value,
        escapes: Time,
    },
}

impl Provenance {
    /// Whether accesses at these times may be to the same object.
    pub(super) fn may_meet(self, time: Time, other: Self, other_time: Time) -> bool {
        use Provenance::*;
        let (low, low_time, high) =
            if self <= other { (self, time, other) } else { (other, other_time, self) };
        match (low, high) {
            _ if low == high => true,
            (Shared, Local { escapes, .. }) => escapes != NEVER,
            (Shared, _) => true,
            (_, Hidden) | (Caller, Local { .. }) => false,
            (Escaped, Local { escapes, .. }) => escapes <= low_time,
            _ => !low.is_one_object(),
        }
    }

    /// What a later read of `object` must take an access of this provenance to write. No other
    /// thread can have written an object that has yet to escape, so its reads may move up past
    /// synchronisation, though nothing of it may move down.
    pub(super) fn as_writer_of(self, object: Self) -> Self {
        match (self, object) {
            (Self::Shared, Self::Local { .. }) => Self::Escaped,
            _ => self,
        }
    }

    pub(super) fn is_one_object(self) -> bool {
        self >= Self::Hidden
    }

    /// Whether nothing writes to the object while the function runs.
    pub(super) fn is_constant(self, func: &Function) -> bool {
        match self {
            Self::Global(symbol) => {
                func.symbol(symbol).object.as_ref().is_some_and(|object| object.constant)
            }
            Self::Local { object, .. } => {
                func.promises(object).is_some_and(|p| p.no_alias && p.read_only)
            }
            _ => false,
        }
    }

    fn join(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (low, high) if low == high => low,
            (_, Self::Local { .. }) => Self::Any,
            (low, _) => low.min(Self::Caller),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Provenances {
    known: SecondaryMap<Value, Option<Provenance>>,
    /// For each loop, the time of its outermost loop.
    loop_times: Vec<Time>,
}

impl Provenances {
    pub(super) fn of(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        address: Value,
    ) -> Provenance {
        let (mut root, mut path) = (address, SmallVec::<[Value; 8]>::new());
        let provenance = loop {
            if let Some(known) = self.known[root] {
                break known;
            }
            path.push(root);
            let is_live = |block| forest.dominators().is_reachable(block);
            match step_back(func, root).filter(|_| func.def_block(root).is_some_and(is_live)) {
                Some(step) => root = step.base,
                None if merged_values(func, root).is_some() => {
                    break self.of_merge(func, forest, root);
                }
                None => break self.of_source(func, forest, root),
            }
        };
        path.into_iter().for_each(|value| self.known[value] = Some(provenance));
        provenance
    }

    /// The rank of the block, or of the outermost loop's header around it. Only back edges lead to
    /// a lower rank, unless a cycle is irreducible; then time stands still.
    pub(super) fn time(&mut self, forest: &LoopForest, block: Block) -> Time {
        if !forest.irreducible_entries().is_empty() {
            return 0;
        }
        let Some(lp) = forest.loop_of(block) else { return forest.dominators().rank(block) };
        for lp in forest.loops().skip(self.loop_times.len()) {
            let outer = forest.parent(lp).map(|parent| self.loop_times[parent.index()]);
            self.loop_times.push(outer.unwrap_or(forest.dominators().rank(forest.header(lp))));
        }
        self.loop_times[lp.index()]
    }

    /// Ignores what is known of the values on the way, so that the limit is met in any order.
    fn of_merge(&mut self, func: &Function, forest: &LoopForest, merge: Value) -> Provenance {
        let mut seen: SmallVec<[Value; MERGED_POINTERS]> = smallvec![merge];
        let (mut joined, mut done) = (None::<Provenance>, 0);
        while let Some(&value) = seen.get(done) {
            done += 1;
            let base = step_back(func, value).map(|step| [step.base]);
            if let Some(inputs) = base.as_ref().map(|base| &base[..]).or(merged_values(func, value))
            {
                for &input in inputs {
                    if !seen.contains(&input) {
                        if seen.len() == MERGED_POINTERS {
                            return Provenance::Any;
                        }
                        seen.push(input);
                    }
                }
            } else if !points_nowhere(func, value) {
                let source = self.of(func, forest, value);
                joined = Some(joined.map_or(source, |joined| joined.join(source)));
            }
        }
        joined.unwrap_or(Provenance::Escaped)
    }

    fn of_source(&mut self, func: &Function, forest: &LoopForest, value: Value) -> Provenance {
        let is_local = func.promises(value).is_some_and(|promises| promises.no_alias)
            || matches!(func.operation(value), Some((Opcode::StackSlot, _)));
        match func.def(value) {
            _ if is_local => {
                Provenance::Local { object: value, escapes: self.escape_time(func, forest, value) }
            }
            ValueDef::Symbol(symbol, _) if func.symbol(symbol).object.is_some() => {
                Provenance::Global(symbol)
            }
            ValueDef::Param(_) => Provenance::Caller,
            _ => Provenance::Escaped,
        }
    }

    /// The earliest time at which an address in the object goes where `of` cannot follow it.
    fn escape_time(&mut self, func: &Function, forest: &LoopForest, object: Value) -> Time {
        let mut earliest = if func.def_inst(object).is_some() { NEVER } else { ON_RETURN };
        let (mut merges, mut work) = (FxHashSet::default(), 0);
        let mut pending: SmallVec<[Value; 16]> = smallvec![object];
        while let Some(address) = pending.pop() {
            for operand in func.uses(address) {
                work += 1;

                let result = func.results(operand.inst).next();
                let steps =
                    |result| step_back(func, result).is_some_and(|step| step.base == address);
                match result {
                    Some(result) if merged_values(func, result).is_some() => {
                        pending.extend(merges.insert(result).then_some(result));
                    }
                    Some(result) if steps(result) => pending.push(result),
                    _ if func.opcode(operand.inst) == Opcode::Return => {
                        earliest = earliest.min(ON_RETURN);
                    }
                    _ if captures(func, operand) => {
                        let time = self.time(forest, func.block_of(operand.inst));
                        earliest =
                            if func.dialect().returns_twice { 0 } else { earliest.min(time) };
                    }
                    _ => {}
                }
            }
            if work > ESCAPE_USES && !merges.is_empty() {
                return 0;
            }
        }
        earliest
    }
}

/// The values of which `value` is one, if it is a phi or a select, or only passes one on.
pub fn merged_values(func: &Function, value: Value) -> Option<&[Value]> {
    match func.operation(value)? {
        (Opcode::Phi | Opcode::Freeze | Opcode::BlackBox, operands) => Some(operands),
        (Opcode::Select, operands) => Some(&operands[1..]),
        _ => None,
    }
}

fn points_nowhere(func: &Function, value: Value) -> bool {
    match func.def(value) {
        ValueDef::Undef | ValueDef::Poison => true,
        ValueDef::Const(_) => {
            matches!(func.ty(value), Type::Ptr { space: 0, .. }) && !func.dialect().null_is_valid
        }
        _ => false,
    }
}

fn captures(func: &Function, Use { inst, index }: Use) -> bool {
    match func.opcode(inst) {
        Opcode::Load | Opcode::Lifetime | Opcode::Compare(_) => false,
        Opcode::Store => index == 1,
        _ => func.effects(inst).uncaptured_operands.unbounded_shr(index as u32) & 1 == 0,
    }
}
