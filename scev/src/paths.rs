//! The ways through one iteration, each with what is known along it.
//!
//! ```text
//! while (lo < hi) { mid = (lo + hi) / 2; if (a[mid] < key) lo = mid + 1; else hi = mid; }
//! ```
//!
//! Neither `lo` nor `hi` moves in every iteration, so no proof that takes one at a time sees that their
//! gap shrinks. Split the iteration where it chooses: along one path they become `mid + 1` and `hi`,
//! along the other `lo` and `mid`. What holds along each path holds for the iteration.

use chrec_ir::{Block, Edge, Value};
use chrec_loops::Loop;
use smallvec::SmallVec;

use crate::algebra::{Op, Term, Terms};
use crate::guards::{Guards, Scope};
use crate::limits;
use crate::translation::Condition;

/// One way to a back edge.
#[derive(Clone)]
pub(crate) struct Path<'a> {
    /// What the terms that were asked about come to.
    pub(crate) terms: Terms<'a>,
    pub(crate) scope: Scope<'a>,
    /// What is known at its back edge, whichever path leads there.
    pub(crate) common: Scope<'a>,
    /// The conditions of the selects along it. Unlike those of branches, they may be poison.
    pub(crate) selections: Terms<'a>,
    /// The conditions of the scope that a further choice may simplify.
    conditions: Terms<'a>,
}

enum Choice<'a> {
    Merge(Block),
    Select(Term<'a>),
}

pub(crate) type Paths<'a> = SmallVec<[Path<'a>; 2]>;

impl<'a> Guards<'a, '_> {
    /// The paths to all back edges, with what each of these terms in the loop's phis is in the next
    /// iteration. Past a limit on their number, choices stay in the terms.
    pub(crate) fn paths(&self, lp: Loop, terms: &[Term<'a>]) -> Paths<'a> {
        let header = self.loops.header(lp);
        let mut pending = Paths::new();
        for &edge in self.loops.back_edges(lp) {
            let terms: Terms<'a> =
                terms.iter().map(|&term| self.entering_by(term, header, edge)).collect();
            let (scope, (selections, conditions)) = (self.along(edge), Default::default());
            pending.push(Path { terms, scope, common: scope, selections, conditions });
        }
        for path in pending.iter_mut().filter(|path| self.latest_choice(&path.terms, lp).is_some())
        {
            path.conditions = self.conditions_about(&path.terms, path.scope, header);
        }
        // `a || b` as two branches leaves its body with no guard, but each way into it has one.
        if let Some(body) = self.joined_body(lp).filter(|_| terms.len() > 1) {
            let ways = |path| {
                self.func.preds(body).iter().filter_map(move |&edge| self.merging(path, body, edge))
            };
            pending = pending.iter().flat_map(ways).collect();
        }
        let mut done = Paths::new();
        while let Some(path) = pending.pop() {
            let has_room = done.len() + pending.len() + 1 < limits::PATHS;
            match self.latest_choice(&path.terms, lp).filter(|_| has_room) {
                None => done.push(path),
                Some(Choice::Select(condition)) => {
                    pending.extend(
                        [true, false]
                            .into_iter()
                            .filter_map(|truth| self.choosing(&path, condition, truth)),
                    );
                }
                Some(Choice::Merge(block)) => {
                    pending.extend(
                        self.func
                            .preds(block)
                            .iter()
                            .filter_map(|&edge| self.merging(&path, block, edge)),
                    );
                }
            }
        }
        done
    }

    /// The term with the phis of a block replaced by what they take along an edge into it.
    pub(crate) fn entering_by(&self, term: Term<'a>, block: Block, edge: Edge) -> Term<'a> {
        let rank = self.loops.dominators().rank(block);
        term.rewrite(&mut |term| {
            let (leaf, view) =
                term.as_extension().map_or((term, None), |(narrow, sign)| (narrow, Some(sign)));
            match leaf.op {
                _ if term.rank() <= rank => Some(term),
                Op::Value(phi) if self.phi_block(phi) == Some(block) => {
                    Some(self.view(self.func.incoming(phi, edge), view).trunc(term.bits))
                }
                _ => None,
            }
        })
    }

    /// The conditions since the header that speak of any of the terms' leaves.
    fn conditions_about(&self, terms: &[Term<'a>], scope: Scope<'a>, header: Block) -> Terms<'a> {
        let leaves = terms.iter().fold(0, |leaves, term| leaves | term.summary.leaves);
        // A disjunction has no tests, and so no leaves, until a choice has decided a part of it.
        let is_about = |own: u64| own == 0 || own & leaves != 0;
        let guards =
            self.guards_below(scope, header).filter(|guard| is_about(self.leaves_of(guard)));
        guards.filter_map(|guard| Some(self.condition_term(self.condition_of(guard)?))).collect()
    }

    /// A block that all iterations pass, and that two tests lead to, one of which may also leave.
    fn joined_body(&self, lp: Loop) -> Option<Block> {
        let is_join = |&block: &Block| {
            self.func.preds(block).len() == 2
                && self.loops.loop_of(block) == Some(lp)
                && self.loops.dominates_latches(lp, block)
                && self.is_forward_merge(block)
        };
        let exits = self.loops.exit_edges(lp).iter().take(limits::RANKING_CANDIDATES);
        let bypassed = exits.filter(|exit| !self.loops.dominates_latches(lp, exit.from));
        bypassed.flat_map(|exit| self.func.succs(exit.from)).copied().find(is_join)
    }

    fn latest_choice(&self, terms: &[Term<'a>], lp: Loop) -> Option<Choice<'a>> {
        let (mut latest, may_touch) = (None, self.may_touch(lp));
        let mut consider = |term: Term<'a>| {
            let (order, choice) = match term.op {
                Op::Value(phi) if let Some(block) = self.merge_in(phi, lp) => {
                    (term.order(), Choice::Merge(block))
                }
                _ if let Some(condition) = term.as_choice() => {
                    (term.order(), Choice::Select(condition))
                }
                _ => return false,
            };
            if latest.as_ref().is_none_or(|&(other, _)| order > other) {
                latest = Some((order, choice));
            }
            false
        };
        for term in terms {
            // What a condition is made of decides nothing more.
            term.find(&|term| may_touch(term) && term.bits > 1, &mut consider);
        }
        latest.map(|(_, choice)| choice)
    }

    /// The block of a phi that merges a few branches of the loop itself.
    fn merge_in(&self, phi: Value, lp: Loop) -> Option<Block> {
        let block = self.phi_block(phi)?;
        let is_merge = self.loops.loop_of(block) == Some(lp) && self.is_forward_merge(block);
        (is_merge && self.func.preds(block).len() <= limits::EDGES_OF_PHI).then_some(block)
    }

    fn choosing(&self, path: &Path<'a>, condition: Term<'a>, truth: bool) -> Option<Path<'a>> {
        let scope =
            self.supposing(path.scope, Condition::Term(if truth { condition } else { !condition }));
        let mut path = self.narrowed(path, scope, |term| term.given(condition, truth))?;
        path.selections.push(condition);
        Some(path)
    }

    fn merging(&self, path: &Path<'a>, block: Block, edge: Edge) -> Option<Path<'a>> {
        let dominators = self.loops.dominators();
        let fork = dominators.idom(block).filter(|_| dominators.is_reachable(edge.from))?;
        let own =
            self.guards_below(self.along(edge), fork).filter_map(|guard| self.condition_of(guard));
        let mut path =
            self.narrowed(path, path.scope, |term| self.entering_by(term, block, edge))?;
        for condition in own {
            path.scope = self.supposing(path.scope, condition);
            // A later select may contradict it.
            if self.latest_choice(&path.terms, self.loops.loop_of(block)?).is_some() {
                path.conditions.push(self.condition_term(condition));
            }
        }
        Some(path)
    }

    /// `None` if the change shows that the path cannot be taken.
    fn narrowed(
        &self,
        path: &Path<'a>,
        mut scope: Scope<'a>,
        change: impl Fn(Term<'a>) -> Term<'a>,
    ) -> Option<Path<'a>> {
        let mut conditions = Terms::new();
        for &old in &path.conditions {
            let new = change(old);
            if new.is(0) {
                return None;
            }
            if new != old {
                scope = self.supposing(scope, Condition::Term(new));
            }
            conditions.push(new);
        }
        let terms: Terms<'a> = path.terms.iter().map(|&term| change(term)).collect();
        Some(Path {
            terms,
            scope,
            common: path.common,
            selections: path.selections.clone(),
            conditions,
        })
    }
}
