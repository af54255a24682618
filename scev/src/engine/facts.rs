//! What branches and assumptions establish, and where it holds.

mod implications;
mod inequalities;

use std::cell::{Cell, RefCell};
use std::iter::successors;

use chrec_ir::{Block, Edge, Inst, Opcode, Value, ValueDef};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use implications::allowed_values;
pub(crate) use inequalities::{Fact, FactKind};

use crate::algebra::Term;
use crate::engine::Engine;
use crate::engine::condition::{Condition, MAX_NESTING, Shape, Test};
use crate::interval::Interval;

/// How many of the closest guards a proof may draw on.
const MAX_GUARDS: usize = 64;
const CLOSE_GUARDS: usize = 6;
/// How many tests of one condition, or cases of one switch, become facts.
const MAX_TESTS: usize = 16;
/// Through how many values a condition is followed to see what it is about.
const MAX_SKIMMED: usize = 12;

/// A condition that is known to hold, in a list that leads back to the function's entry.
pub(crate) struct Guard<'a> {
    source: Source<'a>,
    /// Where the guard starts to hold.
    pub(crate) outer: Scope<'a>,
    /// No leaf of this guard, or of those further out, has a higher [`Term::rank`].
    rank: u32,
    /// These are filled in when first needed, since most guards are about other values.
    leaves: Cell<Option<u64>>,
    tests: Cell<Option<&'a [Test<'a>]>>,
    facts: Cell<Option<&'a [Fact<'a>]>>,
    /// For each tier of ranges, the limits on the left operands of the tests and on the right ones.
    pub(crate) limits: [[Cell<Option<&'a [Limit<'a>]>>; 2]; 2],
}

/// A term, and the values that it can have modulo its width.
#[derive(Clone, Copy)]
pub(crate) struct Limit<'a> {
    pub(crate) term: Term<'a>,
    pub(crate) values: Interval,
    /// Only one value is ruled out.
    pub(crate) is_gap: bool,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Edge(Edge),
    Condition(Condition<'a>),
    NonNegative(Term<'a>),
}

/// A place in the function, with all that is known there.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    guards: Option<&'a Guard<'a>>,
    pub(crate) block: Block,
    pub(crate) reach: Reach,
    pub(crate) effort: Effort,
}

/// How hard a proof is tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// For questions whose answer is nearly always "unknown": a step or two, from close guards.
    Glance,
    Thorough,
}

/// Which later layers of the analysis a proof may draw on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// None, so that they can use it in turn.
    Local,
    /// Recurrences and counts.
    Counted,
    /// Those, and facts about resolved terms.
    Resolved,
}

impl<'a> Scope<'a> {
    pub(crate) fn with_reach(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    pub(crate) fn at_a_glance(self) -> Self {
        Self { effort: Effort::Glance, ..self }
    }

    pub(crate) fn thoroughly(self) -> Self {
        Self { effort: Effort::Thorough, ..self }
    }

    /// Whether the two know the same.
    pub(crate) fn is_same_as(self, other: Self) -> bool {
        let identity = |scope: Self| {
            (scope.guards.map(std::ptr::from_ref), scope.block, scope.reach, scope.effort)
        };
        identity(self) == identity(other)
    }

    #[inline]
    pub(crate) fn guards(self) -> impl Iterator<Item = &'a Guard<'a>> {
        let most = if self.effort == Effort::Glance { CLOSE_GUARDS } else { MAX_GUARDS };
        successors(self.guards, |guard| guard.outer.guards).take(most)
    }

    /// The guards that come late enough to speak of the whole term.
    #[inline]
    pub(crate) fn guards_since(self, term: Term<'a>) -> impl Iterator<Item = &'a Guard<'a>> {
        let rank = term.rank();
        self.guards().take_while(move |guard| guard.rank >= rank)
    }
}

/// The guards of the blocks that have been asked about, kept so that their facts are found once.
#[derive(Default)]
pub(crate) struct Guards<'a> {
    at_end: RefCell<Vec<Option<Scope<'a>>>>,
    /// For the first two edges out of each block.
    on_edges: RefCell<Vec<[Option<&'a Guard<'a>>; 2]>>,
    /// For each block that has assumes: each of them in order, with what holds just before it.
    assumes: RefCell<FxHashMap<Block, Vec<(Inst, Scope<'a>)>>>,
}

type Tests<'a> = SmallVec<[Test<'a>; 2]>;

impl<'a> Engine<'a, '_> {
    /// What holds at the terminator of a block.
    pub(crate) fn at_end(&self, block: Block) -> Scope<'a> {
        let mut known = self.guards.at_end.borrow_mut();
        if let Some(&Some(scope)) = known.get(block.as_u32() as usize) {
            return scope;
        }
        if known.is_empty() {
            *known = vec![None; self.func.block_capacity()];
        }
        let slot = |block: Block| block.as_u32() as usize;
        let dominators = self.loops.dominators();
        let missing: SmallVec<[Block; 32]> =
            dominators.ancestors(block).take_while(|&block| known[slot(block)].is_none()).collect();
        for &block in missing.iter().rev() {
            let above = dominators.idom(block).and_then(|idom| known[slot(idom)]);
            known[slot(block)] = Some(self.with_assumes(self.entering(block, above)));
        }
        known[slot(block)].expect("it was just filled in")
    }

    /// What holds before the first instruction of a block.
    pub(crate) fn at_start(&self, block: Block) -> Scope<'a> {
        self.entering(block, self.loops.dominators().idom(block).map(|idom| self.at_end(idom)))
    }

    /// What holds just before an instruction.
    pub(crate) fn before(&self, inst: Inst) -> Scope<'a> {
        let block = self.func.block_of(inst);
        let end = self.at_end(block);
        let assumes = self.guards.assumes.borrow();
        let Some(assumes) = assumes.get(&block) else { return end };
        let passed = assumes.partition_point(|&(assume, _)| self.func.precedes(assume, inst));
        assumes.get(passed).map_or(end, |&(_, scope)| scope)
    }

    /// What holds while control passes along an edge.
    pub(crate) fn along(&self, edge: Edge) -> Scope<'a> {
        self.leaving(edge, self.at_end(edge.from))
    }

    /// Adds what an edge establishes to the scope at the end of its source.
    fn leaving(&self, edge: Edge, source: Scope<'a>) -> Scope<'a> {
        if self.func.succs(edge.from).len() == 1 {
            return source;
        }
        let mut known = self.guards.on_edges.borrow_mut();
        if known.is_empty() {
            *known = vec![[None; 2]; self.func.block_capacity()];
        }
        let mut spare = None;
        let guard = known[edge.from.as_u32() as usize].get_mut(edge.index).unwrap_or(&mut spare);
        *guard = guard.or_else(|| self.stated(source, Source::Edge(edge)).guards);
        Scope { guards: *guard, ..source }
    }

    pub(crate) fn supposing(&self, scope: Scope<'a>, condition: Condition<'a>) -> Scope<'a> {
        self.guarded(scope, Source::Condition(condition), u32::MAX)
    }

    pub(crate) fn supposing_non_negative(&self, scope: Scope<'a>, exact: Term<'a>) -> Scope<'a> {
        self.guarded(scope, Source::NonNegative(exact), u32::MAX)
    }

    /// Adds a guard that the code of the scope's block states.
    fn stated(&self, outer: Scope<'a>, source: Source<'a>) -> Scope<'a> {
        self.guarded(outer, source, self.loops.dominators().rank(outer.block).saturating_add(1))
    }

    fn guarded(&self, outer: Scope<'a>, source: Source<'a>, rank: u32) -> Scope<'a> {
        let (leaves, tests, facts, limits) = Default::default();
        let guard = Guard { source, outer, rank, leaves, tests, facts, limits };
        Scope { guards: Some(self.algebra.arena.alloc(guard)), ..outer }
    }

    fn entering(&self, block: Block, above: Option<Scope<'a>>) -> Scope<'a> {
        let Some(above) = above else {
            return Scope { guards: None, block, reach: Reach::Local, effort: Effort::Thorough };
        };
        let entries = self
            .loops
            .headed_by(block)
            .map_or(self.func.preds(block), |lp| self.loops.entry_edges(lp));
        match *entries {
            [edge] => Scope { block, ..self.leaving(edge, above) },
            _ => Scope { block, ..above },
        }
    }

    /// Goes from the start of the scope's block to its end, and notes the scopes on the way.
    fn with_assumes(&self, mut scope: Scope<'a>) -> Scope<'a> {
        let (func, block) = (self.func, scope.block);
        if !func.may_have_assume() {
            return scope;
        }
        for assume in func.insts(block).filter(|&inst| func.opcode(inst) == Opcode::Assume) {
            self.guards.assumes.borrow_mut().entry(block).or_default().push((assume, scope));
            let condition = Condition::Value(func.operands(assume)[0], true);
            scope = self.stated(scope, Source::Condition(condition));
        }
        scope
    }

    /// The leaves that a guard may speak of, as in [`Summary::leaves`](crate::algebra::Summary).
    #[inline]
    pub(crate) fn leaves_of(&self, guard: &Guard<'a>) -> u64 {
        guard.leaves.get().unwrap_or_else(|| self.find_leaves(guard))
    }

    fn find_leaves(&self, guard: &Guard<'a>) -> u64 {
        let known = match guard.source {
            Source::NonNegative(exact) => Some(exact.summary.leaves),
            Source::Condition(_) => None,
            Source::Edge(edge) => {
                let terminator = self.func.terminator(edge.from);
                match (self.func.opcode(terminator), self.func.operands(terminator)) {
                    (Opcode::Branch | Opcode::Switch, &[key, ..]) => self.skim(key),
                    _ => Some(0),
                }
            }
        };
        let leaves = known.unwrap_or_else(|| {
            self.tests_of(guard).iter().fold(0, |leaves, test| leaves | test.leaves())
        });
        guard.leaves.set(Some(leaves));
        leaves
    }

    /// The leaves of a value's term, if a look at a few instructions shows them. That is far
    /// cheaper than its translation.
    fn skim(&self, value: Value) -> Option<u64> {
        let (mut pending, mut leaves) = (SmallVec::<[Value; 8]>::from_slice(&[value]), 0);
        for _ in 0..MAX_SKIMMED {
            let Some(value) = pending.pop() else { return Some(leaves) };
            let mut add_leaf = |id: u32| leaves |= 1 << (id % 64);
            match self.func.def(value) {
                ValueDef::Const(_) => {}
                ValueDef::Symbol(symbol, _) => add_leaf(symbol.as_u32()),
                ValueDef::Result(inst, _) => match self.func.opcode(inst) {
                    Opcode::Binary(_) | Opcode::Cast(_) | Opcode::Compare(_) | Opcode::PtrAdd => {
                        pending.extend_from_slice(self.func.operands(inst))
                    }
                    Opcode::Load | Opcode::Call | Opcode::Opaque => add_leaf(value.as_u32()),
                    Opcode::Phi if self.loops.headed_by(self.func.block_of(inst)).is_some() => {
                        add_leaf(value.as_u32())
                    }
                    _ => return None,
                },
                _ => add_leaf(value.as_u32()),
            }
        }
        None
    }

    /// The tests that all hold where the guard does.
    #[inline]
    pub(crate) fn tests_of(&self, guard: &Guard<'a>) -> &'a [Test<'a>] {
        guard.tests.get().unwrap_or_else(|| self.find_tests(guard))
    }

    fn find_tests(&self, guard: &Guard<'a>) -> &'a [Test<'a>] {
        let mut tests = Tests::new();
        match guard.source {
            Source::Edge(edge) if let Some(condition) = self.edge_condition(edge) => {
                self.conjuncts(condition, MAX_NESTING, &mut tests)
            }
            Source::Edge(edge) => {
                let terminator = self.func.terminator(edge.from);
                if let (Opcode::Switch, [key, cases @ ..]) =
                    (self.func.opcode(terminator), self.func.operands(terminator))
                {
                    let cases = cases.iter().take(MAX_TESTS / 4);
                    tests.extend(
                        cases.filter_map(|&case| Some(self.case_test(*key, case)?.negated())),
                    );
                }
            }
            Source::Condition(condition) => self.conjuncts(condition, MAX_NESTING, &mut tests),
            Source::NonNegative(_) => {}
        }
        let tests = &*self.algebra.arena.alloc_slice_copy(&tests);
        guard.tests.set(Some(tests));
        tests
    }

    pub(crate) fn conjuncts(&self, condition: Condition<'a>, nesting: u32, tests: &mut Tests<'a>) {
        match self.shape(condition) {
            Shape::Test(test) if tests.len() < MAX_TESTS => tests.push(test),
            Shape::Junction(junction) if junction.needs_all && nesting > 0 => {
                junction
                    .parts
                    .into_iter()
                    .for_each(|part| self.conjuncts(part, nesting - 1, tests));
            }
            _ => {}
        }
    }
}
