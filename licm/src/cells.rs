//! Keeps a memory cell with an invariant address in a register while its loop runs.
//!
//! ```text
//! do *total += a[i]; while (++i < n);       t = *total; do t += a[i]; while (++i < n); *total = t;
//! ```
//!
//! If nothing else in the loop writes the cell, each load gives what was stored last, or what the cell
//! held before. The stores may wait for the exits too, if nothing else reads the cell, and if every
//! way out has passed one: a new store could race with another thread, or hit read-only memory.

use chrec_ir::{Access, Behavior, Block, DebugKind, DebugRecord, Function, Inst, Opcode, Value};
use chrec_loops::{
    CellAccesses, InvarianceCache, Loop, LoopForest, SsaUpdater, accessed_type, can_merge,
};
use chrec_loops::{derived_name, drop_offset_flags, forward_stores, program_order, show_inst};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use crate::limits::{CELL_EXITS, CELL_STORES};
use crate::open_loops;
use crate::report::{Action, Report};

pub(crate) struct Cell {
    /// A store whose address is available before the loop.
    store: Inst,
    pub(crate) preheader: Block,
    /// All loads and stores of the cell in the loop, in program order.
    pub(crate) accesses: Vec<Inst>,
    /// The load to copy into the preheader, and what that copy may assume.
    pub(crate) first_load: Option<(Inst, Access)>,
    /// The blocks in which the stores are made up for; none if they stay in the loop.
    pub(crate) exits: Vec<Block>,
}

/// Plans outer loops first, so that each cell is kept across the largest loop that allows it.
pub(crate) fn run(
    func: &mut Function,
    forest: &LoopForest,
    invariance: &mut InvarianceCache,
    report: &mut Report,
) {
    let mut candidates: Vec<(Loop, Inst)> = Vec::new();
    for innermost in forest.loops() {
        let insts = forest.own_blocks(innermost).iter().flat_map(|&block| func.insts(block));
        for store in
            insts.filter(|&inst| func.opcode(inst) == Opcode::Store && is_plain(func, inst))
        {
            let is_outside = |&lp: &Loop| !forest.defines(func, lp, func.operands(store)[0]);
            candidates.extend(
                open_loops(func, forest, innermost).take_while(is_outside).map(|lp| (lp, store)),
            );
        }
    }
    candidates.sort_by_key(|&(lp, _)| lp);

    let (mut cells, mut claimed, mut tried) = (Vec::new(), EntitySet::new(), FxHashSet::default());
    for (lp, store) in candidates {
        let address = func.operands(store)[0];
        if claimed.contains(store) || !tried.insert((lp, address)) {
            continue;
        }
        match (Planner { func, forest, invariance, lp }).plan(store, &mut tried) {
            Ok(cell) if cell.claim(&mut claimed) => {
                report.count(lp, Action::KeptInRegister);
                cells.push(cell);
            }
            Ok(_) => {}
            Err(refusal) => report.note(func, lp, || refusal.explain(func, address)),
        }
    }
    if !cells.is_empty() {
        let mut updater = SsaUpdater::new(func, forest.dominators());
        cells.iter().for_each(|cell| cell.promote(func, &mut updater));
    }
}

pub(crate) fn is_plain(func: &Function, inst: Inst) -> bool {
    (func.effects(inst).behavior - Behavior::MAY_BE_UNDEFINED).is_empty()
}

pub(crate) enum Refusal {
    Shared(Inst),
    Unsupported,
    MayGainStore,
    Unreadable,
}

impl Refusal {
    fn explain(&self, func: &Function, address: Value) -> String {
        let reason = match *self {
            Self::Shared(other) => format!("{} may touch it too", show_inst(func, other)),
            Self::Unsupported => {
                "the loop's shape, or the number of its accesses, does not allow more".into()
            }
            Self::MayGainStore => "the loop may end before it is stored to".into(),
            Self::Unreadable => "it may not be readable before the loop".into(),
        };
        format!("left the cell at {} in memory: {reason}", func.show(address))
    }
}

pub(crate) struct Planner<'a> {
    pub(crate) func: &'a Function,
    pub(crate) forest: &'a LoopForest,
    pub(crate) invariance: &'a mut InvarianceCache,
    pub(crate) lp: Loop,
}

impl Planner<'_> {
    /// Adds the cell's other addresses to `tried`.
    pub(crate) fn plan(
        &mut self,
        store: Inst,
        tried: &mut FxHashSet<(Loop, Value)>,
    ) -> Result<Cell, Refusal> {
        let (func, forest, lp) = (self.func, self.forest, self.lp);
        let preheader = forest.preheader(lp).filter(|_| can_merge(func, func.operands(store)[1]));
        let preheader = preheader.ok_or(Refusal::Unsupported)?;
        let may_leave = |inst| {
            let innermost = forest.loop_of(func.block_of(inst));
            innermost.is_some_and(|it| open_loops(func, forest, it).any(|open| open == lp))
        };
        let found = self.invariance.aliases.cell(func, forest, store, lp, may_leave);
        let CellAccesses { mut accesses, other_reader } =
            found.map_err(|other| other.map_or(Refusal::Unsupported, Refusal::Shared))?;
        tried.extend(accesses.iter().map(|&inst| (lp, func.operands(inst)[0])));
        accesses.sort_unstable_by(|&a, &b| program_order(func, forest.dominators(), a, b));
        let is_alike =
            |inst| is_plain(func, inst) && accessed_type(func, inst) == accessed_type(func, store);
        if let Some(&other) = accesses.iter().find(|&&inst| !is_alike(inst)) {
            return Err(Refusal::Shared(other));
        }
        let loads = || accesses.iter().copied().filter(|&inst| func.opcode(inst) == Opcode::Load);
        let exits = other_reader
            .map_or_else(|| self.exits_after_store(&accesses), |_| None)
            .unwrap_or_default();
        // With the stores still in the loop, only a load on every iteration pays for a register, and
        // an inner loop may do better.
        let is_inner = |&inst: &Inst| {
            func.opcode(inst) == Opcode::Store && forest.loop_of(func.block_of(inst)) != Some(lp)
        };
        let is_steady = |load| forest.dominates_latches(lp, func.block_of(load));
        if exits.is_empty() && (!loads().any(is_steady) || accesses.iter().any(is_inner)) {
            return Err(other_reader.map_or(Refusal::MayGainStore, Refusal::Shared));
        }
        let first_load = match loads().next() {
            Some(load) => {
                Some((load, self.early_access(&accesses, preheader).ok_or(Refusal::Unreadable)?))
            }
            None => None,
        };
        Ok(Cell { store, preheader, accesses, first_load, exits })
    }

    /// The exit blocks, if the loop cannot be left before a store, nor anywhere else.
    ///
    /// Another write may have a type that the cell's loads never read, and still hit the cell. If it
    /// precedes, in program order, an access of the cell that dominates the exit, then every path
    /// from it to the exit passes that access: a store undoes it, and a load shows that it missed.
    fn exits_after_store(&mut self, accesses: &[Inst]) -> Option<Vec<Block>> {
        let (func, forest, lp) = (self.func, self.forest, self.lp);
        let exits = forest.exit_edges(lp);
        if exits.len() > CELL_EXITS {
            return None;
        }
        let stores =
            accesses.iter().filter(|&&inst| func.opcode(inst) == Opcode::Store).take(CELL_STORES);
        let is_covered = exits.iter().map(|&edge| func.target(edge)).all(|exit| {
            let precedes =
                |inst: &&Inst| forest.dominators().dominates(func.block_of(**inst), exit);
            let Some(store) = stores.clone().find(precedes) else { return false };
            let last = accesses.iter().rev().take(CELL_STORES).find(precedes).unwrap_or(store);
            func.is_open(exit) && !self.invariance.aliases.may_overwrite(func, forest, *last, lp)
        });
        // Whoever catches a trap can see the cell, unless it is in this frame alone.
        let is_safe = is_covered
            && (self.invariance.effects(func, forest, lp).stops.is_none()
                || self.invariance.aliases.is_private_slot(func, forest, accesses[0]));
        is_safe.then(|| forest.exit_blocks(func, lp))
    }

    /// What a load of the cell at the end of the preheader may assume, if it is safe.
    fn early_access(&mut self, accesses: &[Inst], preheader: Block) -> Option<Access> {
        let (func, forest) = (self.func, self.forest);
        let sure = accesses
            .iter()
            .find(|&&inst| self.invariance.sure_to_execute(func, forest, inst, self.lp).is_ok());
        let is_readable = |&&inst: &&Inst| {
            self.invariance.is_accessible(func, forest, inst, func.terminator(preheader))
        };
        let &model = sure.or_else(|| accesses.iter().find(is_readable))?;
        let mut access = common_access(func, accesses);
        access.align = func.access(model).align;
        // Unless the loop starts by reading the cell, that may have another type until it is stored to.
        let is_read_first = sure == accesses.first() && func.opcode(model) == Opcode::Load;
        access.tag = access.tag.filter(|_| is_read_first);
        Some(access)
    }
}

/// Tells a debugger that the variables around a cell are no longer in memory after these stores,
/// which are to go. Returns the records that put them back there.
fn leave_home(func: &mut Function, address: Value, stores: &[Inst]) -> Vec<DebugRecord> {
    let base = |&pointer: &Value| match func.operation(pointer)? {
        (Opcode::PtrAdd, operands) => Some(operands[0]),
        _ => None,
    };
    let is_wanted = func.has_debug_records() && !func.dialect().describes_stores;
    let bases = std::iter::successors(Some(address), base).take_while(|_| is_wanted);
    let homes: Vec<DebugRecord> = bases.flat_map(|it| func.debug_homes(it)).collect();
    for &store in stores {
        let is_whole = func.def_inst(address).is_some_and(|slot| {
            func.opcode(slot) == Opcode::StackSlot
                && func.access(slot).size == func.access(store).size
        });
        let (kind, value) =
            (if is_whole { DebugKind::Value } else { DebugKind::End }, func.operands(store)[1]);
        for home in &homes {
            func.add_debug_record(store, DebugRecord::new(home.origin, kind, [value]));
        }
    }
    homes
}

/// What holds whichever of the accesses runs.
fn common_access(func: &Function, accesses: &[Inst]) -> Access {
    let mut common = func.access(accesses[0]);
    common.immutable = false;
    for other in accesses.iter().map(|&inst| func.access(inst)) {
        common.align = common.align.min(other.align);
        common.tag = common.tag.filter(|_| common.tag == other.tag);
    }
    common
}

impl Cell {
    /// Takes its accesses for itself, unless an earlier cell has any of them.
    pub(crate) fn claim(&self, claimed: &mut EntitySet<Inst>) -> bool {
        let is_free = self.accesses.iter().all(|&inst| !claimed.contains(inst));
        if is_free {
            self.accesses.iter().for_each(|&inst| _ = claimed.insert(inst));
        }
        is_free
    }
    pub(crate) fn promote(&self, func: &mut Function, updater: &mut SsaUpdater) {
        let &[address, sample] = func.operands(self.store) else { return };
        // This address serves even in runs that come only to the cell's other accesses.
        if self.accesses.iter().any(|&inst| func.operands(inst)[0] != address) {
            drop_offset_flags(func, address);
        }
        let mut definitions = Vec::new();
        if let Some((load, access)) = self.first_load {
            let early = func.at_end(self.preheader).copy(load, &[address]);
            func.mark_speculated(early);
            func.set_access(early, access);
            definitions.push((self.preheader, func.result(early)));
        }
        let stores: Vec<Inst> = self
            .accesses
            .iter()
            .copied()
            .filter(|&inst| func.opcode(inst) == Opcode::Store)
            .collect();
        definitions
            .extend(stores.iter().map(|&store| (func.block_of(store), func.operands(store)[1])));
        let name = derived_name(func.value_name(address), "cell");
        updater.start_below(self.preheader, func.ty(sample), name.as_deref(), &definitions);

        let homes =
            if self.exits.is_empty() { Vec::new() } else { leave_home(func, address, &stores) };
        let access = common_access(func, &self.accesses);
        for &exit in &self.exits {
            let value = updater.value_at_entry(func, exit);
            let point = func.first_insertion_point(exit).unwrap_or(func.terminator(exit));
            let late = func.before(point).copy(self.store, &[address, value]);
            func.mark_speculated(late);
            func.set_access(late, access);
            homes.iter().for_each(|home| func.add_debug_record(point, home.clone()));
        }
        forward_stores(func, updater, &self.accesses);
        for &inst in &self.accesses {
            if func.opcode(inst) == Opcode::Load || !self.exits.is_empty() {
                func.remove_inst(inst);
            }
        }
    }
}
