//! The second layer: what branches and assumptions establish, and where it holds.
//!
//! ```text
//! if (n > 0)                  // the guard
//!     do i++; while (i < n);
//! ```
//!
//! Every path to the loop passes the true edge of the branch, so `n > 0` holds in all blocks that
//! the edge dominates. A [`Scope`] is a place with the list of its guards, closest first. Lists share
//! their tails, as the dominator tree does, so each block costs one link.
//!
//! A branch on poison is undefined, so a guard also shows that what it tests is not poison.

mod inequalities;

use std::cell::{Cell, RefCell};
use std::iter::successors;

use chrec_ir::{Block, Edge, Inst, Opcode, Value, ValueDef};
use chrec_loops::{Loop, PoisonCheck};
use smallvec::SmallVec;

pub(crate) use inequalities::{Fact, FactKind};

use crate::algebra::{Op, Term};
use crate::interval::Interval;
use crate::limits;
use crate::number::Signedness;
use crate::translation::{Condition, Operand, Shape, Test, Translator, above_translator};

/// Finds the guards of each place.
#[derive(Clone, Copy)]
pub(crate) struct Guards<'a, 'e> {
    pub(crate) terms: Translator<'a, 'e>,
    pub(crate) memo: &'e Memo<'a>,
}
above_translator!(Guards, terms);

/// A place in the function, with all that is known there.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    closest: Option<&'a Guard<'a>>,
    pub(crate) block: Block,
}

/// A condition that is known to hold.
pub(crate) struct Guard<'a> {
    source: Source<'a>,
    /// Where the guard starts to hold.
    pub(crate) outer: Scope<'a>,
    /// No leaf of this guard, or of those further out, has a higher [`Term::rank`].
    rank: u32,
    /// These are filled in when first needed, since most guards are about other values.
    leaves: Cell<Option<u64>>,
    content: Cell<Option<&'a Content<'a>>>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    /// The edge with this index out of the outer scope's block.
    Edge(u32),
    Condition(&'a Condition<'a>),
    NonNegative(Term<'a>),
}

/// What a guard says, in the forms that later layers use.
pub(crate) struct Content<'a> {
    /// The tests that all hold where the guard does.
    pub(crate) tests: &'a [Test<'a>],
    facts: Cell<Option<&'a [Fact<'a>]>>,
    /// By the length of the chain of guards that they rest on, and by the side of the tests.
    pub(crate) allowed: [[Cell<Option<&'a [Allowed<'a>]>>; 2]; 2],
}

/// A term, and the values that it can have modulo its width.
#[derive(Clone, Copy)]
pub(crate) struct Allowed<'a> {
    pub(crate) term: Term<'a>,
    pub(crate) values: Interval,
    /// Only one value is ruled out.
    pub(crate) is_gap: bool,
}

/// The guards of the blocks that have been asked about, kept so that their content is found once.
#[derive(Default)]
pub(crate) struct Memo<'a>(RefCell<Vec<Option<&'a BlockGuards<'a>>>>);

struct BlockGuards<'a> {
    at_start: Scope<'a>,
    /// Each assume, and what is known after it.
    assumes: &'a [(Inst, Scope<'a>)],
    /// For the first two edges out of the block.
    on_edges: [Cell<Option<&'a Guard<'a>>>; 2],
}

pub(crate) type Tests<'a> = SmallVec<[Test<'a>; 2]>;

impl<'a> Scope<'a> {
    /// Whether the two know the same.
    pub(crate) fn is_same_as(self, other: Self) -> bool {
        let identity = |scope: Self| (scope.closest.map(std::ptr::from_ref), scope.block);
        identity(self) == identity(other)
    }

    /// The guards, closest first.
    #[inline]
    pub(crate) fn guards(self) -> impl Iterator<Item = &'a Guard<'a>> {
        successors(self.closest, |guard| guard.outer.closest)
    }

    /// The guards that come late enough to speak of the whole term.
    #[inline]
    pub(crate) fn guards_since(self, term: Term<'a>) -> impl Iterator<Item = &'a Guard<'a>> {
        let rank = term.rank();
        self.guards().take_while(move |guard| guard.rank >= rank)
    }
}

impl<'a> BlockGuards<'a> {
    /// What holds after the first `count` assumes.
    #[inline]
    fn after(&self, count: usize) -> Scope<'a> {
        self.assumes[..count].last().map_or(self.at_start, |&(_, scope)| scope)
    }

    #[inline]
    fn at_end(&self) -> Scope<'a> {
        self.after(self.assumes.len())
    }
}

impl<'a, 'e> Guards<'a, 'e> {
    /// What holds before the first instruction of a block.
    pub(crate) fn at_start(&self, block: Block) -> Scope<'a> {
        self.of_block(block).at_start
    }

    /// What holds at the terminator of a block.
    pub(crate) fn at_end(&self, block: Block) -> Scope<'a> {
        self.of_block(block).at_end()
    }

    /// What holds just before an instruction.
    pub(crate) fn before(&self, inst: Inst) -> Scope<'a> {
        let known = self.of_block(self.func.block_of(inst));
        known.after(known.assumes.partition_point(|&(assume, _)| self.func.precedes(assume, inst)))
    }

    /// What holds while control passes along an edge.
    pub(crate) fn along(&self, edge: Edge) -> Scope<'a> {
        self.leaving(edge, self.of_block(edge.from))
    }

    pub(crate) fn supposing(&self, scope: Scope<'a>, condition: Condition<'a>) -> Scope<'a> {
        self.guarded(scope, Source::Condition(self.algebra.arena.alloc(condition)), u32::MAX)
    }

    pub(crate) fn supposing_non_negative(&self, scope: Scope<'a>, exact: Term<'a>) -> Scope<'a> {
        self.guarded(scope, Source::NonNegative(exact), u32::MAX)
    }

    /// Those guards of a scope that start to hold in a block, or below it.
    pub(crate) fn guards_below(
        &self,
        scope: Scope<'a>,
        block: Block,
    ) -> impl Iterator<Item = &'a Guard<'a>> + use<'a, 'e> {
        let dominators = self.terms.loops.dominators();
        let guards = scope.guards().take(limits::THOROUGH.guards);
        guards.take_while(move |guard| dominators.dominates(block, guard.outer.block))
    }

    pub(crate) fn condition_of(&self, guard: &Guard<'a>) -> Option<Condition<'a>> {
        match guard.source {
            Source::Edge(index) => {
                self.edge_condition(Edge::new(guard.outer.block, index as usize))
            }
            Source::Condition(&condition) => Some(condition),
            Source::NonNegative(_) => None,
        }
    }

    /// Whether the value is sure not to be poison while control passes along the edge.
    pub(crate) fn is_sound_along(&self, value: Value, edge: Edge) -> bool {
        PoisonCheck::default().allows_after(self.func, self.loops, value, edge.from)
            || self.is_tested_in(value, self.along(edge))
    }

    /// Whether a guard has a test that would be poison if the value were. That sees more than the
    /// branches do, since the second test of `a && b` is known only on one edge.
    pub(crate) fn is_tested_in(&self, value: Value, scope: Scope<'a>) -> bool {
        let term = self.term(value);
        let needs = |side: Operand<'a>| {
            let mut is_needed = side.value == Some(value);
            side.term.for_each_needed(&mut |leaf| is_needed |= leaf.op == Op::Value(value));
            is_needed
        };
        let guards = scope.guards_since(term).take(limits::THOROUGH.guards);
        let mut guards = guards.filter(|guard| self.leaves_of(guard) & term.summary.leaves != 0);
        guards.any(|guard| {
            self.content(guard).tests.iter().any(|test| needs(test.lhs) || needs(test.rhs))
        })
    }

    /// Whether no leaf of the term is poison whenever the loop takes a back edge.
    pub(crate) fn is_sound_at_back_edges(&self, term: Term<'a>, lp: Loop) -> bool {
        let is_sound =
            |value| self.loops.back_edges(lp).iter().all(|&edge| self.is_sound_along(value, edge));
        term.find(&|_| true, &mut |leaf| matches!(leaf.op, Op::Value(value) if !is_sound(value)))
            .is_none()
    }

    /// The lift of what a phi takes along each reachable edge, and what is known there.
    pub(crate) fn arrivals<'s>(
        &'s self,
        phi: Value,
        edges: &'s [Edge],
        sign: Signedness,
    ) -> impl Iterator<Item = (Term<'a>, Scope<'a>)> + use<'a, 'e, 's> {
        let reachable = edges.iter().filter(|edge| self.loops.dominators().is_reachable(edge.from));
        reachable
            .map(move |&edge| (self.lifted(self.func.incoming(phi, edge), sign), self.along(edge)))
    }

    #[inline]
    fn of_block(&self, block: Block) -> &'a BlockGuards<'a> {
        let known = self.memo.0.borrow().get(block.as_u32() as usize).copied().flatten();
        known.unwrap_or_else(|| self.link_dominators(block))
    }

    /// Finds the guards of the block, and of those of its dominators that have none yet.
    fn link_dominators(&self, block: Block) -> &'a BlockGuards<'a> {
        let mut known = self.memo.0.borrow_mut();
        known.resize(self.func.block_capacity(), None);
        let (mut missing, mut above) = (SmallVec::<[Block; 32]>::new(), None);
        for block in self.loops.dominators().ancestors(block) {
            above = known[block.as_u32() as usize];
            if above.is_some() {
                break;
            }
            missing.push(block);
        }
        for &block in missing.iter().rev() {
            let closest = above.and_then(|above| self.entering(block, above).closest);
            let at_start = Scope { closest, block };
            let (assumes, on_edges) = (self.assumes(at_start), Default::default());
            above = Some(self.algebra.arena.alloc(BlockGuards { at_start, assumes, on_edges }));
            known[block.as_u32() as usize] = above;
        }
        above.expect("a block is its own dominator")
    }

    /// A block with one way in is dominated by that edge. A back edge is no way in.
    fn entering(&self, block: Block, dominator: &BlockGuards<'a>) -> Scope<'a> {
        let entries = match self.func.preds(block) {
            all @ [_] => all,
            all => self.loops.headed_by(block).map_or(all, |lp| self.loops.entry_edges(lp)),
        };
        match *entries {
            [edge] => self.leaving(edge, dominator),
            _ => dominator.at_end(),
        }
    }

    fn leaving(&self, edge: Edge, source: &BlockGuards<'a>) -> Scope<'a> {
        let at_end = source.at_end();
        if self.func.succs(edge.from).len() == 1 {
            return at_end;
        }
        let spare = Cell::new(None);
        let known = source.on_edges.get(edge.index).unwrap_or(&spare);
        if known.get().is_none() {
            known.set(self.stated(at_end, Source::Edge(edge.index as u32)).closest);
        }
        Scope { closest: known.get(), block: edge.from }
    }

    fn assumes(&self, mut scope: Scope<'a>) -> &'a [(Inst, Scope<'a>)] {
        let (func, arena) = (self.func, self.algebra.arena);
        if !func.may_have_assume() {
            return &[];
        }
        let mut found = SmallVec::<[_; 4]>::new();
        for assume in func.insts(scope.block).filter(|&inst| func.opcode(inst) == Opcode::Assume) {
            let condition = arena.alloc(Condition::Value(func.operands(assume)[0], true));
            scope = self.stated(scope, Source::Condition(condition));
            found.push((assume, scope));
        }
        arena.alloc_slice_copy(&found)
    }

    /// Adds a guard that the code of the scope's block states.
    #[inline]
    fn stated(&self, outer: Scope<'a>, source: Source<'a>) -> Scope<'a> {
        self.guarded(outer, source, self.loops.dominators().rank(outer.block).saturating_add(1))
    }

    #[inline]
    fn guarded(&self, outer: Scope<'a>, source: Source<'a>, rank: u32) -> Scope<'a> {
        let guard =
            Guard { source, outer, rank, leaves: Cell::new(None), content: Cell::new(None) };
        Scope { closest: Some(self.algebra.arena.alloc(guard)), ..outer }
    }

    /// The leaves that a guard may speak of, as in [`Summary::leaves`](crate::algebra::Summary).
    #[inline]
    pub(crate) fn leaves_of(&self, guard: &Guard<'a>) -> u64 {
        guard.leaves.get().unwrap_or_else(|| self.find_leaves(guard))
    }

    fn find_leaves(&self, guard: &Guard<'a>) -> u64 {
        let skimmed = match guard.source {
            Source::NonNegative(exact) => Some(exact.summary.leaves),
            Source::Condition(_) => None,
            Source::Edge(_) => {
                let terminator = self.func.terminator(guard.outer.block);
                match (self.func.opcode(terminator), self.func.operands(terminator)) {
                    (Opcode::Branch | Opcode::Switch, &[key, ..]) => {
                        self.skim(key, &mut { limits::SKIMMED_VALUES })
                    }
                    _ => Some(0),
                }
            }
        };
        let of_tests = || self.content(guard).tests.iter().fold(0, |all, test| all | test.leaves());
        let leaves = skimmed.unwrap_or_else(of_tests);
        guard.leaves.set(Some(leaves));
        leaves
    }

    /// The leaves of a value's term, if a look at a few instructions shows them. That is far
    /// cheaper than its translation.
    fn skim(&self, value: Value, fuel: &mut usize) -> Option<u64> {
        *fuel = fuel.checked_sub(1)?;
        let leaf = |id: u32| Some(1 << (id % 64));
        let inst = match self.func.def(value) {
            ValueDef::Const(_) => return Some(0),
            ValueDef::Symbol(symbol, _) => return leaf(symbol.as_u32()),
            ValueDef::Result(inst, _) => inst,
            _ => return leaf(value.as_u32()),
        };
        match self.func.opcode(inst) {
            Opcode::Binary(_) | Opcode::Cast(_) | Opcode::Compare(_) | Opcode::PtrAdd => {
                let mut operands = self.func.operands(inst).iter();
                operands.try_fold(0, |leaves, &operand| Some(leaves | self.skim(operand, fuel)?))
            }
            Opcode::Load | Opcode::Call | Opcode::Opaque => leaf(value.as_u32()),
            Opcode::Phi if self.loops.headed_by(self.func.block_of(inst)).is_some() => {
                leaf(value.as_u32())
            }
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn content(&self, guard: &Guard<'a>) -> &'a Content<'a> {
        guard.content.get().unwrap_or_else(|| self.find_content(guard))
    }

    fn find_content(&self, guard: &Guard<'a>) -> &'a Content<'a> {
        let mut tests = Tests::new();
        match guard.source {
            Source::Edge(index) => {
                self.edge_tests(Edge::new(guard.outer.block, index as usize), &mut tests)
            }
            Source::Condition(&condition) => self.conjuncts(condition, limits::NESTING, &mut tests),
            Source::NonNegative(_) => {}
        }
        let tests = &*self.algebra.arena.alloc_slice_copy(&tests);
        let (facts, allowed) = Default::default();
        let content = &*self.algebra.arena.alloc(Content { tests, facts, allowed });
        guard.content.set(Some(content));
        content
    }

    fn edge_tests(&self, edge: Edge, tests: &mut Tests<'a>) {
        let terminator = self.func.terminator(edge.from);
        if let Some(condition) = self.edge_condition(edge) {
            self.conjuncts(condition, limits::NESTING, tests);
        } else if let (Opcode::Switch, [key, cases @ ..]) =
            (self.func.opcode(terminator), self.func.operands(terminator))
        {
            let cases = cases.iter().take(limits::CASES_OF_DEFAULT);
            tests.extend(cases.filter_map(|&case| Some(self.case_test(*key, case)?.negated())));
        }
    }

    /// Adds the tests that all hold where the condition does.
    pub(crate) fn conjuncts(&self, condition: Condition<'a>, nesting: u32, tests: &mut Tests<'a>) {
        match self.shape(condition) {
            Shape::Test(test) if tests.len() < limits::TESTS_OF_GUARD => tests.push(test),
            Shape::Junction(junction) if junction.needs_all && nesting > 0 => {
                junction.parts.iter().for_each(|&part| self.conjuncts(part, nesting - 1, tests));
            }
            _ => {}
        }
    }
}
