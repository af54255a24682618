//! Which accesses may touch the same memory, and which must keep their order.
//!
//! Two things go beyond addresses. An instruction that synchronises counts as reading and writing
//! all memory that is not private for good. And the types of C show only that a load does not read
//! an earlier store: in
//!
//! ```c
//! sum += *(int *)p;
//! *(float *)q = 1;
//! ```
//!
//! `p` may well equal `q`, since a store gives allocated memory a new type. So types let a load move
//! up past a store, or a store down past a load, and never the other way.

mod index;
mod location;
mod pointee;
mod provenance;
mod table;

use chrec_ir::{AliasScope, AliasTag, Behavior, Function, Inst, Opcode, Regions, Value};
use smallvec::SmallVec;

use self::index::Indices;
use self::location::{Base, Location, Range, binding_tag};
pub use self::location::{drop_offset_flags, split_offset};
pub(crate) use self::location::{step_back, unsigned_bound};
pub use self::pointee::Pointee;
pub use self::provenance::merged_values;
use self::provenance::{Provenance, Provenances};
use self::table::{Entry, Exhausted};
use crate::{Loop, LoopForest, Obstacle, program_order};

/// Alias queries that borrow nothing, and compute nothing until they are asked.
///
/// They stay right while pure instructions come, go and move, and the control flow stays the same.
#[derive(Clone, Debug, Default)]
pub struct AliasCache {
    provenances: Provenances,
    /// What the loops write, and all that they access.
    indices: [Indices; 2],
    /// Every declaration of a scope in the function.
    declarations: Option<Vec<Inst>>,
}

/// The accesses of a loop to a memory cell that nothing else in the loop writes.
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

/// What is asked of a query and the accesses that it meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Question {
    /// Whether they touch the same byte, in any order.
    Overlap,
    /// Whether the query, a read, sees what they wrote earlier.
    QueryReads,
    /// Whether they read what the query, a write, stored earlier.
    QueryWrites,
}

type Locations = SmallVec<[Location; 3]>;

impl AliasCache {
    /// See [`Invariance::may_depend`](crate::Invariance::may_depend).
    pub fn may_depend(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        earlier: Inst,
        later: Inst,
        over: &[Loop],
    ) -> bool {
        if !func.effects(later).writes.is_empty() || func.effects(later).synchronizes() {
            return self.may_conflict(func, forest, earlier, later, over);
        }
        let read = locations(func, forest, &mut self.provenances, later, Mode::All);
        let written = locations(func, forest, &mut self.provenances, earlier, Mode::Writes);
        any_overlap(func, forest, &read, &written, Question::QueryReads, over)
            && !self.have_disjoint_tags(func, forest, [later, earlier], Question::QueryReads, over)
    }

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
                any_overlap(func, forest, &written, &touched, Question::Overlap, over)
            }
        }) && !self.have_disjoint_tags(func, forest, [a, b], Question::Overlap, over)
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
        any_overlap(func, forest, &first, &second, Question::Overlap, over)
            && !self.have_disjoint_tags(func, forest, [a, b], Question::Overlap, over)
    }

    /// Whether `reader` reads the same in each iteration and before the loop, given that its
    /// operands are invariant.
    pub fn reads_unchanged(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        reader: Inst,
        lp: Loop,
    ) -> Result<(), Obstacle> {
        self.find_clobber(func, forest, reader, lp, Question::QueryReads)
    }

    /// Whether `reader` would read the same after the loop. Its last run may be followed by a store
    /// of another type.
    pub fn reads_unchanged_after(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        reader: Inst,
        lp: Loop,
    ) -> Result<(), Obstacle> {
        self.find_clobber(func, forest, reader, lp, Question::Overlap)
    }

    fn find_clobber(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        reader: Inst,
        lp: Loop,
        question: Question,
    ) -> Result<(), Obstacle> {
        if func.access(reader).immutable {
            return Ok(());
        }
        for location in locations(func, forest, &mut self.provenances, reader, Mode::All) {
            if !location.provenance.is_constant(func) {
                let found =
                    self.find(func, forest, (lp, Mode::Writes), (&location, question), |_, _| true);
                if let Some(writer) = found.map_err(|Exhausted| Obstacle::WorkLimit(reader))? {
                    return Err(Obstacle::Clobbered { reader, writer });
                }
            }
        }
        Ok(())
    }

    /// The loop's accesses to just the bytes of a store whose address is invariant. The error is
    /// another instruction whose write they may read, or one of them that `admits` refuses, if one is
    /// known.
    pub fn cell(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        store: Inst,
        lp: Loop,
        admits: impl Fn(Inst) -> bool,
    ) -> Result<CellAccesses, Option<Inst>> {
        let mut location = Location::of_access(func, forest, &mut self.provenances, store);
        // An access of no bytes would not even meet itself.
        let bytes =
            Some(location.exact).filter(|b| b.is_bounded() && b.start < b.end).ok_or(None)?;
        loop {
            let is_other = |inst, other: &Location| other.exact != bytes || !admits(inst);
            let query = (&location, Question::QueryReads);
            let writer = self.find(func, forest, (lp, Mode::Writes), query, is_other);
            writer.map_err(|Exhausted| None)?.map_or(Ok(()), |writer| Err(Some(writer)))?;
            let (mut cell, mut tags_agree) = (CellAccesses::default(), true);
            let visit = |inst, other: &Location| {
                if other.exact == bytes {
                    cell.accesses.push(inst);
                    tags_agree &= other.tag == location.tag;
                } else {
                    cell.other_reader = cell.other_reader.or(Some(inst));
                }
                other.exact == bytes && !admits(inst)
            };
            let query = (&location, Question::QueryWrites);
            let refused = self.find(func, forest, (lp, Mode::All), query, visit);
            refused.map_err(|Exhausted| None)?.map_or(Ok(()), |refused| Err(Some(refused)))?;
            // A tag speaks only for the accesses that carry it.
            if tags_agree || location.tag.take().is_none() {
                return Ok(cell);
            }
        }
    }

    /// Whether a write to the bytes of a [`cell`](Self::cell), other than its own stores, may come
    /// later in program order than `last`. Whatever its type, it would then have the last word.
    pub fn may_overwrite(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        last: Inst,
        lp: Loop,
    ) -> bool {
        let cell = Location::of_access(func, forest, &mut self.provenances, last);
        let is_later = |inst, other: &Location| {
            other.exact != cell.exact
                && program_order(func, forest.dominators(), inst, last).is_gt()
        };
        let found =
            self.find(func, forest, (lp, Mode::Writes), (&cell, Question::Overlap), is_later);
        !matches!(found, Ok(None))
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
        question: Question,
        over: &[Loop],
    ) -> bool {
        let [a, b] = pair.map(|inst| binding_tag(func, inst));
        tags_differ(func, a, b, question, &[]) && !self.plainly_overlap(func, forest, pair) && {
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
            tags_differ(func, a, b, question, &sorted(renewed.collect()))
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
        query: (&Location, Question),
        accept: impl FnMut(Inst, &Location) -> bool,
    ) -> Result<Option<Inst>, Exhausted> {
        let is_access =
            |inst| !regions(func, inst, mode).is_empty() || func.effects(inst).synchronizes();
        let index = self.indices[mode as usize].of(func, forest, lp, is_access);
        let locate = |inst, entries: &mut Vec<Entry>| {
            let found = locations(func, forest, &mut self.provenances, inst, mode);
            entries.extend(found.iter().map(|&location| (location, inst)));
        };
        index.find(func, forest, lp, query, locate, accept)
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
                let location = Location::anywhere(func, forest, cache, inst, provenance);
                locations.push(location.in_space_of(func, address));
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
    if func.effects(inst).synchronizes() {
        locations.push(Location::anywhere(func, forest, cache, inst, Provenance::Shared));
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
    question: Question,
    over: &[Loop],
) -> bool {
    let is_fixed = |range: Range| match range.base {
        Base::Value(base) => !over.iter().any(|&lp| forest.defines(func, lp, base)),
        _ => true,
    };
    let are_apart = |a: Range, b: Range| a.is_apart_from(b) && is_fixed(a);
    let overlap = |a: &Location, b: &Location| {
        a.may_share_object(b, question)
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
    query: Option<AliasTag>,
    other: Option<AliasTag>,
    question: Question,
    renewed: &[AliasScope],
) -> bool {
    let (Some(query), Some(other), Some(rules)) = (query, other, func.alias_rules()) else {
        return false;
    };
    rules.are_disjoint(query, other, renewed)
        || match question {
            Question::Overlap => false,
            Question::QueryReads => rules.never_reads(query, other),
            Question::QueryWrites => rules.never_reads(other, query),
        }
}
