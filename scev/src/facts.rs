//! What branches and assumptions establish, and where it holds.

use std::cell::{Cell, RefCell};
use std::iter::successors;

use chrec_ir::{Block, Edge, Inst, Opcode, Predicate};
use smallvec::SmallVec;

use crate::algebra::{Op, Term};
use crate::condition::{Condition, MAX_NESTING, Shape, Test};
use crate::engine::Engine;
use crate::interval::Interval;
use crate::number::{Signed, Signedness, Unsigned, Z, pow2, product};

/// How many of the closest guards a proof may draw on.
const MAX_GUARDS: usize = 64;
const CLOSE_GUARDS: usize = 6;
/// How many tests of one condition, or cases of one switch, become facts.
const MAX_TESTS: usize = 16;

/// Something true about a term.
pub(crate) struct Fact<'a> {
    pub(crate) kind: FactKind,
    pub(crate) term: Term<'a>,
    /// The same term with its loops' phis evolved.
    pub(crate) resolved: Cell<Option<Term<'a>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FactKind {
    /// The exact term is at least zero.
    NonNegative,
    /// The exact term is not zero.
    NonZero,
    /// The exact term is a multiple of this.
    MultipleOf(Z),
}

/// A condition that is known to hold, in a list that leads back to the function's entry.
pub(crate) struct Guard<'a> {
    source: Source<'a>,
    /// Where the guard starts to hold.
    pub(crate) outer: Scope<'a>,
    /// Both are filled in when first needed, since most guards are about other values.
    leaves: Cell<Option<u64>>,
    facts: Cell<Option<&'a [Fact<'a>]>>,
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

    pub(crate) fn guards(self) -> impl Iterator<Item = &'a Guard<'a>> {
        successors(self.guards, |guard| guard.outer.guards).take(if self.effort == Effort::Glance {
            CLOSE_GUARDS
        } else {
            MAX_GUARDS
        })
    }
}

/// The guards of the blocks that have been asked about, kept so that their facts are found once.
#[derive(Default)]
pub(crate) struct Guards<'a> {
    at_end: RefCell<Vec<Option<Scope<'a>>>>,
    /// For the first two edges out of each block.
    on_edges: RefCell<Vec<[Option<&'a Guard<'a>>; 2]>>,
}

type Tests<'a> = SmallVec<[Test<'a>; 2]>;

impl<'a> Engine<'a, '_> {
    /// What holds at the terminator of a block.
    pub(crate) fn at_end(&self, block: Block) -> Scope<'a> {
        let mut known = self.guards.at_end.borrow_mut();
        if let Some(&Some(scope)) = known.get(block.as_u32() as usize) {
            return scope;
        }
        known.resize(self.func.block_capacity(), None);
        let slot = |block: Block| block.as_u32() as usize;
        let dominators = self.loops.dominators();
        let missing: SmallVec<[Block; 32]> =
            dominators.ancestors(block).take_while(|&block| known[slot(block)].is_none()).collect();
        for &block in missing.iter().rev() {
            let above = dominators.idom(block).and_then(|idom| known[slot(idom)]);
            known[slot(block)] = Some(self.with_assumes(self.entering(block, above), None));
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
        let (start, end) = (self.at_start(block), self.at_end(block));
        // The guards that the end has beyond the start are the block's assumes.
        let has_assumes = end.guards.is_some_and(|guard| guard.outer.block == block);
        if has_assumes { self.with_assumes(start, Some(inst)) } else { end }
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
        known.resize(self.func.block_capacity(), [None; 2]);
        let mut spare = None;
        let guard =
            known[edge.from.as_u32() as usize].get_mut(edge.index as usize).unwrap_or(&mut spare);
        *guard = guard.or_else(|| self.guarded(source, Source::Edge(edge)).guards);
        Scope { guards: *guard, ..source }
    }

    pub(crate) fn supposing(&self, scope: Scope<'a>, condition: Condition<'a>) -> Scope<'a> {
        self.guarded(scope, Source::Condition(condition))
    }

    pub(crate) fn supposing_non_negative(&self, scope: Scope<'a>, exact: Term<'a>) -> Scope<'a> {
        self.guarded(scope, Source::NonNegative(exact))
    }

    fn guarded(&self, outer: Scope<'a>, source: Source<'a>) -> Scope<'a> {
        let guard = Guard { source, outer, leaves: Cell::new(None), facts: Cell::new(None) };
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

    fn with_assumes(&self, scope: Scope<'a>, until: Option<Inst>) -> Scope<'a> {
        let func = self.func;
        let insts = func.insts(scope.block).take_while(|&inst| Some(inst) != until);
        insts.filter(|&inst| func.opcode(inst) == Opcode::Assume).fold(scope, |scope, assume| {
            self.supposing(scope, Condition::Value(func.operands(assume)[0], true))
        })
    }

    /// The leaves that a guard speaks of, as in [`Summary::leaves`](crate::algebra::Summary).
    #[inline]
    pub(crate) fn leaves_of(&self, guard: &Guard<'a>) -> u64 {
        guard.leaves.get().unwrap_or_else(|| {
            let leaves = match guard.source {
                Source::NonNegative(exact) => exact.summary.leaves,
                source => self.tests(source).iter().fold(0, |leaves, test| {
                    leaves | test.lhs.term.summary.leaves | test.rhs.term.summary.leaves
                }),
            };
            guard.leaves.set(Some(leaves));
            leaves
        })
    }

    pub(crate) fn facts_of(&self, guard: &Guard<'a>) -> &'a [Fact<'a>] {
        guard.facts.get().unwrap_or_else(|| {
            let mut facts = Facts(SmallVec::new());
            match guard.source {
                Source::NonNegative(exact) => facts.push(FactKind::NonNegative, exact),
                source => {
                    self.tests(source).into_iter().for_each(|test| self.learn(test, &mut facts))
                }
            }
            let facts = facts.0.into_iter().map(|(kind, term)| Fact {
                kind,
                term,
                resolved: Cell::new(None),
            });
            let facts = &*self.algebra.arena.alloc_slice_fill_iter(facts);
            guard.facts.set(Some(facts));
            facts
        })
    }

    /// The tests that all hold where the guard does.
    fn tests(&self, source: Source<'a>) -> Tests<'a> {
        let mut tests = Tests::new();
        match source {
            Source::Edge(edge) if let Some(condition) = self.edge_condition(edge) => {
                self.conjuncts(condition, MAX_NESTING, &mut tests)
            }
            Source::Edge(edge) => {
                let terminator = self.func.terminator(edge.from);
                if let (Opcode::Switch, [key, cases @ ..]) =
                    (self.func.opcode(terminator), self.func.operands(terminator))
                {
                    tests.extend(
                        cases
                            .iter()
                            .take(MAX_TESTS / 4)
                            .filter_map(|&case| self.case_test(*key, case))
                            .map(Test::negated),
                    );
                }
            }
            Source::Condition(condition) => self.conjuncts(condition, MAX_NESTING, &mut tests),
            Source::NonNegative(_) => {}
        }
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

    fn learn(&self, test: Test<'a>, facts: &mut Facts<'a>) {
        let test = test.ascending();
        let (lhs, rhs) = (test.lhs.term, test.rhs.term);
        for sign in test.readings() {
            let slack = self.slack(test, sign);
            match test.predicate {
                Predicate::Ne => facts.push(FactKind::NonZero, slack.plus(1)),
                Predicate::Eq => [slack, -slack]
                    .into_iter()
                    .for_each(|side| facts.push(FactKind::NonNegative, side)),
                _ => {
                    facts.push(FactKind::NonNegative, slack);
                    facts.push_through_extrema(test, sign);
                }
            }
        }
        let against_constant = match (lhs.is_const(), rhs.is_const()) {
            (false, true) => test,
            (true, false) => test.swapped(),
            _ => return,
        };
        facts.push_below(against_constant.lhs.term, allowed_values(against_constant), 3);
    }
}

/// The values of the left operand that pass a test against a constant.
fn allowed_values(test: Test<'_>) -> Interval {
    use Predicate::*;
    let (sign, bits) = (Signedness::of(test.predicate), test.rhs.term.bits);
    let (limit, gap) = (sign.read(test.rhs.term.constant, bits), i128::from(test.is_strict()));
    match test.predicate {
        Eq => Interval::point(limit),
        Ne => Interval::new(limit + 1, limit + pow2(bits) - 1),
        Ult | Ule | Slt | Sle => Interval::new(sign.min(bits), limit - gap),
        Ugt | Uge | Sgt | Sge => Interval::new(limit + gap, sign.max(bits)),
    }
}

struct Facts<'a>(SmallVec<[(FactKind, Term<'a>); 4]>);

impl<'a> Facts<'a> {
    fn push(&mut self, kind: FactKind, term: Term<'a>) {
        let (kind, term) = match kind {
            FactKind::NonZero if term.range.lo == 0 => (FactKind::NonNegative, term.plus(-1)),
            FactKind::NonZero if term.range.hi == 0 => (FactKind::NonNegative, !term),
            _ => (kind, term),
        };
        let is_plain_to_see =
            term.is_const() || (kind == FactKind::NonNegative && term.range.lo >= 0);
        if !is_plain_to_see && !self.0.contains(&(kind, term)) {
            self.0.push((kind, term));
        }
    }

    /// What is below a minimum is below each of its operands, and likewise above a maximum.
    fn push_through_extrema(&mut self, test: Test<'a>, sign: Signedness) {
        let spread = |term: Term<'a>, is_max| match term.op {
            Op::Extremum(kind)
                if kind.is_max == is_max
                    && (kind.sign == sign || term.operands.iter().all(|t| t.is_non_negative())) =>
            {
                Some(term.operands)
            }
            _ => None,
        };
        let (lhs, rhs) = (test.lhs.term, test.rhs.term);
        let pairs = spread(lhs, true).into_iter().flatten().map(|&low| (low, rhs));
        for (low, high) in
            pairs.chain(spread(rhs, false).into_iter().flatten().map(|&high| (lhs, high)))
        {
            self.push(
                FactKind::NonNegative,
                (high.lift(sign) - low.lift(sign)).plus(-i32::from(test.is_strict())),
            );
        }
    }

    /// Passes the knowledge that a term lies in `values`, modulo its width, on to its operands.
    fn push_below(&mut self, term: Term<'a>, values: Interval, depth: u32) {
        let unsigned = values.read(Unsigned, term.bits);
        let at_least = |lo| Interval::new(lo, Unsigned.max(term.bits));
        let mut pass = |operand, values| self.push_range(operand, values, depth);
        match (term.op, term.operands) {
            _ if depth == 0 || values.lo > values.hi => {}
            (Op::Sum, &[atom]) if term.scale_of(atom).abs() == 1 => {
                pass(atom, (values + Interval::point(-term.constant)).scaled(term.scale_of(atom)));
            }
            (Op::Sum, &[atom]) if term.constant == 0 && unsigned.lo > 0 => {
                pass(atom, at_least(Z::ONE))
            }
            (Op::Sum, &[a, b]) if term == a - b || term == b - a => {
                for sign in [Unsigned, Signed].into_iter().filter(|_| unsigned.lo > 0) {
                    self.push(FactKind::NonZero, a.lift(sign) - b.lift(sign));
                }
            }
            (Op::Extend(sign), &[narrow]) => {
                let values = values.read(sign, term.bits);
                self.push_below(narrow, values.meet(narrow.interval(sign)), depth - 1);
            }
            (Op::Div(Unsigned), _) if let Some((dividend, divisor)) = term.as_quotient() => {
                let unsigned = unsigned.meet(term.interval(Unsigned));
                let most = (product(unsigned.hi + 1, divisor) - 1).min(Unsigned.max(term.bits));
                pass(dividend, Interval::new(product(unsigned.lo, divisor), most));
            }
            (Op::Rem(sign), &[dividend, divisor]) => {
                if sign == Unsigned {
                    pass(dividend, at_least(unsigned.lo));
                }
                if let (Some(rest), true) =
                    (values.as_point(), divisor.is_const() && divisor.constant > 0)
                {
                    self.push(
                        FactKind::MultipleOf(divisor.constant),
                        dividend.lift(sign).plus(-sign.read(rest, term.bits)),
                    );
                }
            }
            (Op::And, &[a, b]) => {
                [a, b].into_iter().for_each(|operand| pass(operand, at_least(unsigned.lo)))
            }
            (Op::Or, &[a, b]) => {
                [a, b].into_iter().for_each(|operand| pass(operand, Interval::new(0, unsigned.hi)))
            }
            _ => {}
        }
    }

    fn push_range(&mut self, term: Term<'a>, values: Interval, depth: u32) {
        if values.lo > values.hi || values.hi - values.lo >= pow2(term.bits) - 1 {
            return;
        }
        for sign in [Unsigned, Signed] {
            let (Interval { lo, hi }, exact) = (values.read(sign, term.bits), term.lift(sign));
            if lo > exact.range.lo {
                self.push(FactKind::NonNegative, exact.plus(-lo));
            }
            if hi < exact.range.hi {
                self.push(FactKind::NonNegative, (-exact).plus(hi));
            }
        }
        self.push_below(term, values, depth - 1);
    }
}
