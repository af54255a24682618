//! Which accesses may touch the same memory.

mod index;
mod location;
mod provenance;

use chrec_ir::{AliasScope, AliasTag, Behavior, Function, Inst, Opcode, Regions, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use self::index::{Entry, Exhausted, Index};
pub use self::location::drop_offset_flags;
use self::location::{Base, Location, Range, binding_tag};
pub(crate) use self::location::{step_back, unsigned_bound};
use self::provenance::{Provenance, Provenances};
use crate::{Loop, LoopForest, Obstacle};

/// Alias queries that borrow nothing, and compute nothing until they are asked.
///
/// They stay right while pure instructions come, go and move, and the control flow stays the same.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct AliasCache {
    provenances: Provenances,
    /// For each loop, what it writes, and all that it accesses.
    indices: Vec<[Option<Box<Index>>; 2]>,
    /// Every declaration of a scope in the function.
    declarations: Option<Vec<Inst>>,
}

/// The accesses of a loop to a memory cell that nothing else in the loop writes.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct CellAccesses {
    /// The loads and stores of just its bytes, in no particular order.
    pub accesses: Vec<Inst>,
    /// Another instruction that may read some of them.
    pub other_reader: Option<Inst>,
}

/// Which of an instruction's accesses matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Writes,
    All,
}

type Locations = SmallVec<[Location; 2]>;

impl AliasCache {
    /// See [`Invariance::may_conflict`](crate::Invariance::may_conflict).
    pub fn may_conflict(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        a: Inst,
        b: Inst,
        over: &[Loop],
    ) -> bool {
        [(a, b), (b, a)].into_iter().any(|(writer, other)| {
            let written = locations(func, forest, &mut self.provenances, writer, Mode::Writes);
            !written.is_empty() && {
                let touched = locations(func, forest, &mut self.provenances, other, Mode::All);
                any_overlap(func, forest, &written, &touched, over)
            }
        }) && !self.have_disjoint_tags(func, forest, [a, b], over)
    }

    /// See [`Invariance::may_alias`](crate::Invariance::may_alias).
    pub fn may_alias(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        a: Inst,
        b: Inst,
        over: &[Loop],
    ) -> bool {
        let [first, second] =
            [a, b].map(|inst| locations(func, forest, &mut self.provenances, inst, Mode::All));
        any_overlap(func, forest, &first, &second, over)
            && !self.have_disjoint_tags(func, forest, [a, b], over)
    }

    /// Whether the loop leaves alone what `reader` reads, given that its operands are invariant.
    pub fn reads_unchanged(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        reader: Inst,
        lp: Loop,
    ) -> Result<(), Obstacle> {
        if func.access(reader).immutable {
            return Ok(());
        }
        for location in locations(func, forest, &mut self.provenances, reader, Mode::All) {
            if !location.provenance.is_constant(func) {
                let found = self.find(func, forest, (lp, Mode::Writes), &location, |_, _| true);
                if let Some(writer) = found.map_err(|Exhausted| Obstacle::WorkLimit(reader))? {
                    return Err(Obstacle::Clobbered { reader, writer });
                }
            }
        }
        Ok(())
    }

    /// The loop's accesses to just the bytes of a store whose address is invariant. The error is
    /// another instruction that may write them, if one is known.
    pub fn cell(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        store: Inst,
        lp: Loop,
    ) -> Result<CellAccesses, Option<Inst>> {
        let mut location = Location::of_access(func, forest, &mut self.provenances, store);
        // An access of no bytes would not even meet itself.
        let bytes =
            Some(location.exact).filter(|b| b.is_bounded() && b.start < b.end).ok_or(None)?;
        loop {
            let writer = self
                .find(func, forest, (lp, Mode::Writes), &location, |_, other| other.exact != bytes);
            writer.map_err(|Exhausted| None)?.map_or(Ok(()), |writer| Err(Some(writer)))?;
            let (mut cell, mut tags_agree) = (CellAccesses::default(), true);
            let visit = |inst, other: &Location| {
                if other.exact == bytes {
                    cell.accesses.push(inst);
                    tags_agree &= other.tag == location.tag;
                } else {
                    cell.other_reader = cell.other_reader.or(Some(inst));
                }
                false
            };
            self.find(func, forest, (lp, Mode::All), &location, visit).map_err(|Exhausted| None)?;
            // A tag speaks only for the accesses that carry it.
            if tags_agree || location.tag.take().is_none() {
                return Ok(cell);
            }
        }
    }

    /// Whether the load or store is to writable memory that, while the loop runs, no other thread
    /// can know of, and that is lost if the function unwinds.
    pub fn is_private_slot(&mut self, func: &Function, forest: &LoopForest, access: Inst) -> bool {
        let location = Location::of_access(func, forest, &mut self.provenances, access);
        matches!(location.provenance, Provenance::Local { object, escapes }
            if escapes > location.time && matches!(func.operation(object), Some((Opcode::StackSlot, _))))
    }

    /// Whether the accesses' tags prove them apart, given that a scope may be declared between them.
    fn have_disjoint_tags(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        pair: [Inst; 2],
        over: &[Loop],
    ) -> bool {
        let [a, b] = pair.map(|inst| binding_tag(func, inst));
        tags_differ(func, a, b, &[]) && !self.plainly_overlap(func, forest, pair) && {
            let all = func.blocks().flat_map(|block| func.insts(block));
            let declarations = (self.declarations).get_or_insert_with(|| {
                all.filter(|&inst| declared_scope(func, inst).is_some()).collect()
            });
            let may_intervene = |&inst: &Inst| {
                let precedes =
                    |access| forest.dominators().inst_strictly_dominates(func, inst, access);
                !pair.into_iter().all(precedes)
                    || over.iter().any(|&lp| forest.contains(lp, func.block_of(inst)))
            };
            let renewed = declarations
                .iter()
                .copied()
                .filter(may_intervene)
                .filter_map(|inst| declared_scope(func, inst));
            tags_differ(func, a, b, &sorted(renewed.collect()))
        }
    }

    fn plainly_overlap(&mut self, func: &Function, forest: &LoopForest, pair: [Inst; 2]) -> bool {
        let [first, second] =
            pair.map(|inst| locations(func, forest, &mut self.provenances, inst, Mode::All));
        first.iter().any(|a| second.iter().any(|b| a.plainly_overlaps(b)))
    }

    fn find(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        (lp, mode): (Loop, Mode),
        query: &Location,
        accept: impl FnMut(Inst, &Location) -> bool,
    ) -> Result<Option<Inst>, Exhausted> {
        self.indices.resize(forest.len(), [None, None]);
        let index = self.indices[lp.index()][mode as usize].get_or_insert_with(|| {
            let (mut insts, mut renewed) = (Vec::new(), Vec::new());
            forest.insts(func, lp).for_each(|inst| {
                if !regions(func, inst, mode).is_empty() {
                    insts.push(inst);
                } else if let Some(scope) = declared_scope(func, inst) {
                    renewed.push(scope);
                }
            });
            Box::new(Index::new(insts, sorted(renewed)))
        });
        let locate = |inst, entries: &mut Vec<Entry>| {
            let found = locations(func, forest, &mut self.provenances, inst, mode);
            entries.extend(found.iter().map(|&location| (location, inst)));
        };
        index.find(func, query, locate, accept)
    }
}

fn locations(
    func: &Function,
    forest: &LoopForest,
    cache: &mut Provenances,
    inst: Inst,
    mode: Mode,
) -> Locations {
    let (regions, mut locations) = (regions(func, inst, mode), Locations::new());
    if regions.contains(Regions::OPERANDS) {
        if matches!(func.opcode(inst), Opcode::Load | Opcode::Store) {
            locations.push(Location::of_access(func, forest, cache, inst));
        } else {
            for address in address_operands(func, inst, mode) {
                let provenance = cache.of(func, forest, address);
                locations.push(Location::anywhere(func, forest, cache, inst, provenance));
            }
        }
    }
    // What is tied to the frame, as a restore of the stack is, may free a local that never escaped.
    let frees_locals = func.effects(inst).behavior.contains(Behavior::PINNED | Behavior::MAY_FREE);
    let other = if frees_locals { Provenance::Any } else { Provenance::Escaped };
    for (region, provenance) in [(Regions::OTHER, other), (Regions::HIDDEN, Provenance::Hidden)] {
        if regions.contains(region) {
            locations.push(Location::anywhere(func, forest, cache, inst, provenance));
        }
    }
    locations
}

#[inline]
fn regions(func: &Function, inst: Inst, mode: Mode) -> Regions {
    let effects = func.effects(inst);
    effects.writes | effects.reads.when(mode == Mode::All)
}

/// The operands through which a call or an opaque instruction may reach memory. Integers count only
/// where there is no pointer, as in a host that has none.
fn address_operands(func: &Function, inst: Inst, mode: Mode) -> impl Iterator<Item = Value> {
    let operands = func.operands(inst);
    let has_pointer = operands.iter().any(|&value| func.ty(value).is_ptr());
    let unwritten = if mode == Mode::Writes { func.effects(inst).unwritten_operands } else { 0 };
    let arguments = (0..).zip(operands).skip((func.opcode(inst) == Opcode::Call).into());
    arguments
        .filter(move |&(position, &value)| {
            unwritten.unbounded_shr(position) & 1 == 0 && !(has_pointer && func.ty(value).is_int())
        })
        .map(|(_, &value)| value)
}

/// Whether two lists of locations may share a byte, their tags aside.
fn any_overlap(
    func: &Function,
    forest: &LoopForest,
    a: &[Location],
    b: &[Location],
    over: &[Loop],
) -> bool {
    let is_fixed = |range: Range| match range.base {
        Base::Value(base) => !over.iter().any(|&lp| forest.defines(func, lp, base)),
        _ => true,
    };
    let are_apart = |a: Range, b: Range| a.is_apart_from(b) && is_fixed(a);
    let overlap = |a: &Location, b: &Location| {
        a.provenance.may_meet(a.time, b.provenance, b.time)
            && !are_apart(a.exact, b.exact)
            && !are_apart(a.wide, b.wide)
    };
    a.iter().any(|a| b.iter().any(|b| overlap(a, b)))
}

fn declared_scope(func: &Function, inst: Inst) -> Option<AliasScope> {
    match func.opcode(inst) {
        Opcode::DeclareScope(scope) => Some(scope),
        _ => None,
    }
}

fn sorted(mut scopes: Vec<AliasScope>) -> Vec<AliasScope> {
    scopes.sort_unstable();
    scopes.dedup();
    scopes
}

fn tags_differ(
    func: &Function,
    a: Option<AliasTag>,
    b: Option<AliasTag>,
    renewed: &[AliasScope],
) -> bool {
    matches!((a, b, func.alias_rules()), (Some(a), Some(b), Some(rules)) if rules.are_disjoint(a, b, renewed))
}
