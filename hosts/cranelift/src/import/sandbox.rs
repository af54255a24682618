//! Keeps what confines an access true on every path, mispredicted ones included.
//!
//! Passes reason about the paths that a program can take. A sandbox must also hold on those that
//! the processor only guesses, and it has two means for that:
//!
//! ```text
//! v3 = icmp ugt v1, bound                    v2 = uextend.i64 v1
//! v4 = select_spectre_guard v3, zero, v2     v3 = iadd base, v2
//! v5 = load v4                               v4 = load v3          ; 4 GiB are reserved
//! ```
//!
//! After a branch on `v3`, a pass would fold the guard's test. In a loop that `v1` cannot leave
//! without wrapping, it would step a 64-bit pointer. So each computation that confines an access is
//! *sealed*: it takes its inputs through a [`BlackBox`](Opcode::BlackBox). Nothing is known of
//! those, so a pass can apply only identities, which hold on any path. If other code uses a part of
//! the computation, that part is copied, and the original stays open to passes.
//!
//! A guard's computation reaches back to parameters, loads and calls. It stops early at its *index*:
//! the one narrow value or block parameter that it both tests and computes its result from. A guard
//! exists to make any index safe, so passes may compute that as they like.

use chrec_ir::{Behavior, BinaryOp, CastOp, Function, Inst, Opcode, Use, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many values near a guard are searched for its index.
const NEARBY: usize = 16;

/// What confines the accesses of a function.
#[derive(Default)]
pub(super) struct Confinement {
    pub(super) guards: Vec<Inst>,
    /// The addresses of the accesses that may trap.
    pub(super) addresses: Vec<Use>,
}

impl Confinement {
    pub(super) fn seal(self, func: &mut Function) {
        let mut sealer = Sealer::default();
        sealer.guards.extend(self.guards.iter().copied());
        let mut beyond = Vec::new();
        for &guard in &self.guards {
            let operands = operands_of(func, guard).collect();
            sealer.outlets.extend(operands_of(func, guard));
            sealer.follow_guard(func, operands, index(func, guard), &mut beyond);
        }
        while !beyond.is_empty() {
            sealer.follow_guard(func, std::mem::take(&mut beyond), None, &mut beyond);
        }
        sealer.follow_addresses(func, self.addresses);
        sealer.rewrite(func);
    }
}

#[derive(Default)]
struct Sealer {
    guards: EntitySet<Inst>,
    /// What guards take other than as their index, and the stack slots that they read.
    leaves: EntitySet<Value>,
    slots: EntitySet<Value>,
    /// The instructions whose operands have been followed with no stop at an index.
    followed: EntitySet<Inst>,
    /// The instructions to seal, and those of them that compute for a guard.
    sealed: Vec<Inst>,
    is_sealed: EntitySet<Inst>,
    serves_guard: EntitySet<Inst>,
    /// The operands through which guards, accesses and stack slots take sealed values.
    outlets: Vec<Use>,
    /// The operands that are to come through a black box.
    inlets: Vec<Use>,
}

impl Sealer {
    /// The instruction that computes a value from its operands alone.
    fn arithmetic(&self, func: &Function, value: Value) -> Option<Inst> {
        func.def_inst(value)
            .filter(|&inst| is_arithmetic(func, inst) && !self.guards.contains(inst))
    }

    fn add(&mut self, inst: Inst) {
        self.sealed.extend(self.is_sealed.insert(inst).then_some(inst));
    }

    /// Seals what these operands are computed from, up to a guard's own index. One guard's index may be
    /// another's bound, so what lies far from the guard is left in `beyond`, to be sealed whole.
    fn follow_guard(
        &mut self,
        func: &Function,
        mut pending: Vec<Use>,
        index: Option<Value>,
        beyond: &mut Vec<Use>,
    ) {
        let mut near = SmallVec::<[Inst; NEARBY]>::new();
        while let Some(operand) = pending.pop() {
            let value = func.operands(operand.inst)[operand.index];
            if Some(value) == index {
                self.inlets.push(operand);
            } else if let Some(inst) = self.arithmetic(func, value) {
                if self.followed.contains(inst) || near.contains(&inst) {
                    continue;
                }
                self.serves_guard.insert(inst);
                self.add(inst);
                if index.is_some() && near.len() < 2 * NEARBY {
                    near.push(inst);
                    pending.extend(operands_of(func, inst));
                } else {
                    self.followed.insert(inst);
                    beyond.extend(operands_of(func, inst));
                }
            } else if func.as_const(value).is_none() || func.is_phi(operand.inst) {
                self.inlets.push(operand);
                self.leaves.insert(value);
                let slot = slot_read_by(func, value).filter(|&slot| self.slots.insert(slot));
                for stored in slot.into_iter().flat_map(|slot| stores_to(func, slot)) {
                    self.outlets.push(stored);
                    beyond.push(stored);
                }
            }
        }
    }

    /// Seals the ways from all that [`narrows`] an index to the addresses that it is a part of.
    fn follow_addresses(&mut self, func: &Function, addresses: Vec<Use>) {
        let (mut region, mut narrowed) = (EntitySet::new(), Vec::new());
        let mut pending: Vec<Value> =
            addresses.iter().map(|it| func.operands(it.inst)[it.index]).collect();
        self.outlets.extend(addresses);
        while let Some(value) = pending.pop() {
            if !region.insert(value) {
                continue;
            }
            if let Some(slot) = slot_read_by(func, value) {
                pending.push(slot);
            } else if matches!(func.operation(value), Some((Opcode::StackSlot, _))) {
                for stored in stores_to(func, value) {
                    self.outlets.push(stored);
                    pending.push(func.operands(stored.inst)[1]);
                }
            } else if let Some(inst) = self.arithmetic(func, value) {
                let operands = func.operands(inst);
                if narrows(func, value) {
                    narrowed.extend(operands_of(func, inst));
                }
                // A mask may align an address, or narrow an index further before it is extended.
                let is_part = |it: &&Value| match func.opcode(inst) {
                    Opcode::Cast(CastOp::ZExt) => narrows(func, **it),
                    _ => func.ty(**it) == func.ty(value),
                };
                pending.extend(operands.iter().filter(is_part));
            }
        }
        // What a parameter is extended to is a leaf, which no pass can compute in another way.
        narrowed.retain(|it| func.def_inst(func.operands(it.inst)[it.index]).is_some());
        self.inlets.extend(narrowed.iter().filter(|it| !self.serves_guard.contains(it.inst)));
        pending.extend(narrowed.iter().map(|it| func.result(it.inst)));
        while let Some(value) = pending.pop() {
            if let Some(inst) = self.arithmetic(func, value).filter(|_| region.remove(value)) {
                self.add(inst);
                pending.extend(func.users(value).flat_map(|user| func.results(user)));
            }
        }
    }

    fn rewrite(self, func: &mut Function) {
        let copies = self.copy_shared(func);
        let twin = |inst: Inst| copies.get(&inst).copied().unwrap_or(inst);
        let is_inlet: rustc_hash::FxHashSet<Use> = self.inlets.iter().copied().collect();
        let inner = self.sealed.iter().flat_map(|&inst| operands_of(func, inst));
        let mut operands: Vec<Use> = inner.chain(self.outlets.iter().copied()).collect();
        operands.sort_unstable();
        operands.dedup();
        let mut takers: FxHashMap<Value, SmallVec<[Use; 2]>> = FxHashMap::default();
        for operand in operands {
            let value = func.operands(operand.inst)[operand.index];
            let source = func.def_inst(value).filter(|&inst| self.is_sealed.contains(inst));
            let sealed = source.map_or(value, |source| {
                let mut pairs = func.results(source).zip(func.results(twin(source)));
                pairs.find(|&(own, _)| own == value).expect("it is a result").1
            });
            // A cycle of phis would be a recurrence, whose last value a pass may compute.
            let is_cycle =
                source.is_some_and(|it| func.is_phi(it) && self.serves_guard.contains(it));
            let taker = Use { inst: twin(operand.inst), ..operand };
            func.set_operand(taker.inst, taker.index, sealed);
            if is_cycle || is_inlet.contains(&operand) {
                takers.entry(sealed).or_default().push(taker);
            }
        }
        let twins: rustc_hash::FxHashSet<Inst> = self.sealed.iter().copied().map(twin).collect();
        let mut takers: Vec<_> = takers.into_iter().collect();
        takers.sort_unstable_by_key(|&(value, _)| value);
        for (value, takers) in takers {
            let is_extended = |it: &Use| func.opcode(it.inst) == Opcode::Cast(CastOp::ZExt);
            let is_open = |inst: Option<Inst>| inst.is_none_or(|inst| !twins.contains(&inst));
            let is_index = takers.iter().all(is_extended)
                && !self.leaves.contains(value)
                && is_open(func.def_inst(value))
                && !narrows(func, value);
            black_box(func, value, &takers, is_index);
        }
    }

    /// Copies the instructions that open code uses too, and what those are computed from.
    fn copy_shared(&self, func: &mut Function) -> FxHashMap<Inst, Inst> {
        let outlets: rustc_hash::FxHashSet<Use> = self.outlets.iter().copied().collect();
        let is_open = |it: Use| !self.is_sealed.contains(it.inst) && !outlets.contains(&it);
        let is_shared =
            |inst: &Inst| func.results(*inst).any(|value| func.uses(value).any(is_open));
        let mut pending: Vec<Inst> = self.sealed.iter().copied().filter(is_shared).collect();
        let mut copies = FxHashMap::default();
        while let Some(inst) = pending.pop() {
            if self.is_sealed.contains(inst) && !copies.contains_key(&inst) {
                let operands: SmallVec<[Value; 4]> = func.operands(inst).into();
                pending.extend(operands.iter().filter_map(|&value| func.def_inst(value)));
                copies.insert(inst, copy(func, inst, &operands));
            }
        }
        copies
    }
}

/// One box serves all who take a value, so that they agree on it. It follows the definition, where
/// no branch has told anything about the value. But passes may compute an index as they like, so its box
/// stands where Cranelift will compute it: as late as one block allows.
fn black_box(func: &mut Function, value: Value, takers: &[Use], is_index: bool) {
    let earlier = |a: Inst, b: Inst| {
        (func.block_of(a) == func.block_of(b)).then(|| if func.precedes(a, b) { a } else { b })
    };
    let first = takers.iter().try_fold(takers[0].inst, |first, it| earlier(first, it.inst));
    let point = match func.def_inst(value) {
        Some(slot) if func.opcode(slot) == Opcode::StackSlot => None,
        _ if is_index && first.is_some_and(|it| func.can_insert_before(it)) => first,
        Some(phi) if func.is_phi(phi) => func.first_insertion_point(func.block_of(phi)),
        Some(inst) => func.next_inst(inst),
        None => func.first_insertion_point(func.entry()),
    };
    let (Some(point), ty) = (point, func.ty(value)) else { return };
    let inst = func.before(point).inst(Opcode::BlackBox, &[value], &[ty]);
    takers.iter().for_each(|it| func.set_operand(it.inst, it.index, func.result(inst)));
}

fn operands_of(func: &Function, inst: Inst) -> impl Iterator<Item = Use> + use<> {
    (0..func.operands(inst).len()).map(move |index| Use { inst, index })
}

fn is_arithmetic(func: &Function, inst: Inst) -> bool {
    let effects = func.effects(inst);
    (effects.behavior - Behavior::MAY_BE_UNDEFINED - Behavior::MAY_TRAP).is_empty()
        && (effects.reads | effects.writes).is_empty()
        && (effects.reads_resources | effects.writes_resources).is_empty()
        && !func.opcode(inst).is_terminator()
}

fn copy(func: &mut Function, inst: Inst, operands: &[Value]) -> Inst {
    if !func.is_phi(inst) {
        return func.before(inst).copy(inst, operands);
    }
    let phi = func.add_phi(func.block_of(inst), func.ty(func.result(inst)));
    let copy = func.def_inst(phi).expect("a phi is an instruction");
    operands.iter().enumerate().for_each(|(index, &value)| func.set_operand(copy, index, value));
    copy
}

/// Whether the value is confined to a range: by an extension, a mask, a minimum or a remainder.
fn narrows(func: &Function, value: Value) -> bool {
    use BinaryOp::{And, UMin, URem};
    matches!(
        func.operation(value),
        Some((Opcode::Cast(CastOp::ZExt) | Opcode::Binary(And | UMin | URem), _))
    )
}

/// The one narrow value or phi that a guard both tests and computes its result from.
fn index(func: &Function, guard: Inst) -> Option<Value> {
    let extended = |&value: &Value| match func.operation(value) {
        Some((Opcode::Cast(CastOp::ZExt), &[narrow])) if func.ty(narrow).bits() > Some(1) => {
            Some(narrow)
        }
        _ => None,
    };
    // The values behind these, up to and with the first that are extended.
    let nearby = |start: &[Value]| {
        let (mut found, mut done) = (SmallVec::<[Value; NEARBY]>::from_slice(start), 0);
        while let Some(value) = found.get(done).copied().filter(|_| done < NEARBY) {
            done += 1;
            let source = func
                .def_inst(value)
                .filter(|&inst| is_arithmetic(func, inst) && !func.is_phi(inst));
            if let Some(inst) = source.filter(|_| extended(&value).is_none()) {
                found.extend_from_slice(func.operands(inst));
            }
        }
        found
    };
    let (condition, results) = func.operands(guard).split_at(1);
    let tested = nearby(condition);
    let is_tested =
        |index: &Value| tested.iter().any(|it| it == index || extended(it) == Some(*index));
    let is_phi = |value: &Value| matches!(func.operation(*value), Some((Opcode::Phi, _)));
    let candidate = |value: Value| extended(&value).or(Some(value).filter(is_phi));
    let mut found = nearby(results).into_iter().filter_map(candidate).filter(is_tested);
    found.next().filter(|&first| found.all(|other| other == first))
}

/// The stack slot that a value is loaded from. Passes may put what was stored there in its place.
fn slot_read_by(func: &Function, value: Value) -> Option<Value> {
    let (Opcode::Load, &[slot]) = func.operation(value)? else { return None };
    matches!(func.operation(slot), Some((Opcode::StackSlot, _))).then_some(slot)
}

fn stores_to(func: &Function, slot: Value) -> impl Iterator<Item = Use> + '_ {
    let stores =
        func.uses(slot).filter(|it| func.opcode(it.inst) == Opcode::Store && it.index == 0);
    stores.map(|store| Use { index: 1, ..store })
}
