//! What a loop's phis start as, and what they become.

use chrec_ir::{Block, Value};
use chrec_loops::Loop;
use smallvec::SmallVec;

use crate::algebra::{Op, Term};
use crate::engine::Engine;
use crate::engine::facts::Scope;
use crate::engine::translate::View;
use crate::number::Z;

/// The most phis that one phi may depend on and still be solved.
const MAX_DEPENDENCIES: usize = 8;
/// Exit values are sought in inner nests of at most this many loops, which bounds the recursion.
const MAX_INNER_NEST: usize = 4;
/// How many inner loops in a row are stepped over.
const MAX_INNER_LOOPS: usize = 4;

type Phis = SmallVec<[Value; MAX_DEPENDENCIES]>;

pub(super) struct Dependencies {
    /// The phis that the step depends on, directly or not.
    pub(super) all: Phis,
    /// Those of them that depend on the phi in turn.
    pub(super) cycle: Phis,
}

impl<'a> Engine<'a, '_> {
    /// The phi that a leaf is, if it is one of this loop's header.
    pub(crate) fn own_phi(&self, leaf: Term<'a>, lp: Loop) -> Option<Value> {
        self.as_header_phi(leaf).filter(|&(_, of)| of == lp).map(|(phi, _)| phi)
    }

    /// A leaf that varies in the loop and is none of its phis.
    pub(crate) fn foreign_leaf(&self, term: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        self.varying_leaf(term, lp, |leaf| self.own_phi(leaf, lp).is_some())
    }

    /// The loop's phis in the term.
    pub(crate) fn own_phis(&self, term: Term<'a>, lp: Loop) -> Phis {
        let mut phis = Phis::new();
        term.for_each_leaf(
            |term| term.summary.has_header_phi,
            |leaf| {
                phis.extend(self.own_phi(leaf, lp).filter(|phi| !phis.contains(phi)));
            },
        );
        phis
    }

    #[inline]
    pub(crate) fn start_value(&self, phi: Value) -> Option<Value> {
        self.loops.start_value(self.func, phi)
    }

    /// The constant that a header phi gains along every back edge.
    pub(crate) fn constant_step(&self, phi: Value, lp: Loop) -> Option<Z> {
        let gain =
            |&edge| self.term(self.func.incoming(phi, edge)).constant_distance(self.term(phi));
        let mut gains = self.loops.back_edges(lp).iter().map(gain);
        gains.next()?.filter(|&first| gains.all(|gain| gain == Some(first)))
    }

    /// The term that a header phi takes along every back edge.
    pub(crate) fn step(&self, phi: Value, lp: Loop) -> Option<Term<'a>> {
        if let Some(&known) = self.recurrences.steps.borrow().get(&phi) {
            return known;
        }
        let step = self.view_step(phi, lp, None);
        self.recurrences.steps.borrow_mut().insert(phi, step);
        step
    }

    pub(super) fn view_step(&self, phi: Value, lp: Loop, view: View) -> Option<Term<'a>> {
        let own = self.view(phi, view);
        let mut steps = self.loops.back_edges(lp).iter().map(|&edge| {
            let next = self.view(self.func.incoming(phi, edge), view);
            if next.constant_distance(own).is_some() {
                return next;
            }
            // The test that leads back may decide a choice in the step.
            self.choose(self.past_inner_loops(next, lp, edge.from), lp, || self.along(edge))
        });
        steps.next().filter(|&first| steps.all(|step| step == first))
    }

    /// The term, without the choices on the loop's values that a glance at the scope decides.
    pub(crate) fn choose(
        &self,
        term: Term<'a>,
        lp: Loop,
        scope: impl FnOnce() -> Scope<'a>,
    ) -> Term<'a> {
        let may_touch = self.may_touch(lp);
        let choice = term.find(&|term| term.summary.has_operator && may_touch(term), &mut |term| {
            matches!(term.op, Op::Select | Op::Compare(_) | Op::Extremum(_))
        });
        choice.map_or(term, |_| self.simplify(term, scope().at_a_glance()))
    }

    /// The term, as of the end of `block`, with what inner loops have left put in terms of the loop.
    pub(crate) fn past_inner_loops(&self, term: Term<'a>, lp: Loop, block: Block) -> Term<'a> {
        if self.loops.is_innermost(lp) {
            return term;
        }
        // An inner loop that may be skipped leaves its values in a merge.
        let term = self.past_unguarded_loops(term, lp, block).rewrite(&mut |term| match term.op {
            _ if !self.may_touch(lp)(term) => Some(term),
            Op::Value(phi) => {
                let merge = self.phi_block(phi).filter(|&merge| {
                    self.loops.loop_of(merge) == Some(lp) && self.is_forward_merge(merge)
                })?;
                let (condition, edges) = self.as_diamond(merge)?;
                let [yes, no] = edges.map(|edge| {
                    self.past_unguarded_loops(
                        self.term(self.func.incoming(phi, edge)),
                        lp,
                        edge.from,
                    )
                });
                let is_known =
                    self.foreign_leaf(yes, lp).or_else(|| self.foreign_leaf(no, lp)).is_none();
                is_known
                    .then(|| self.term(condition).select(yes, no))
                    .filter(|merged| merged.is_modest())
            }
            _ => None,
        });
        self.past_unguarded_loops(term, lp, block)
    }

    fn past_unguarded_loops(&self, mut term: Term<'a>, lp: Loop, block: Block) -> Term<'a> {
        let is_inner = |inner| {
            inner != lp
                && self.loops.encloses(lp, inner)
                && self.loops.nest(inner).len() <= MAX_INNER_NEST
        };
        for _ in 0..MAX_INNER_LOOPS {
            let inner = self
                .latest_loop(term, |inner| is_inner(inner) && !self.loops.contains(inner, block));
            let Some(left) = inner.and_then(|inner| self.value_after(term, inner, block)) else {
                break;
            };
            if left == term || !left.is_modest() {
                break;
            }
            term = left;
        }
        term
    }

    /// `None` if the phi depends on too many others, or on what varies and is no phi.
    pub(super) fn dependencies(&self, phi: Value, lp: Loop) -> Option<Dependencies> {
        let direct = |phi| {
            let step = self.step(phi, lp).filter(|&step| self.foreign_leaf(step, lp).is_none())?;
            Some(self.own_phis(step, lp))
        };
        let (mut all, mut uses) = (direct(phi)?, SmallVec::<[Phis; 2]>::new());
        while let Some(&next) = all.get(uses.len()) {
            let used = direct(next).filter(|_| all.len() <= MAX_DEPENDENCIES)?;
            all.extend(used.iter().copied().filter(|phi| !all.contains(phi)).collect::<Phis>());
            uses.push(used);
        }
        let mut cycle: Phis = all.iter().copied().filter(|&other| other == phi).collect();
        while let Some((&joining, _)) = all.iter().zip(&uses).find(|(other, used)| {
            !cycle.contains(other) && used.iter().any(|phi| cycle.contains(phi))
        }) {
            cycle.push(joining);
        }
        Some(Dependencies { all, cycle })
    }

    /// A local term in the loop's first iteration.
    pub(crate) fn at_first(&self, term: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        self.replace_phis(term, lp, |phi, view| {
            let start = self.start_value(phi)?;
            Some(match view {
                // The flags of a start say nothing to a phi that can recover from poison.
                Some(sign) if !self.was_never_poison(phi, lp) => self.term(start).lift(sign),
                _ => self.view(start, view),
            })
        })
    }

    /// A local term in the next iteration, in terms of this one.
    pub(crate) fn at_next(&self, term: Term<'a>, lp: Loop) -> Option<Term<'a>> {
        let next = |phi, view: View| {
            let step = self.step(phi, lp)?;
            Some(view.map_or(step, |sign| step.lift(sign)))
        };
        self.replace_phis(term, lp, next).filter(|next| next.is_modest())
    }

    /// Fails if anything else in the term varies.
    pub(crate) fn replace_phis(
        &self,
        term: Term<'a>,
        lp: Loop,
        replacement: impl Fn(Value, View) -> Option<Term<'a>>,
    ) -> Option<Term<'a>> {
        let mut failed = self.foreign_leaf(term, lp).is_some();
        let replaced = term.rewrite(&mut |term| {
            if failed || !term.summary.has_header_phi {
                return Some(term);
            }
            let (leaf, view) =
                term.as_extension().map_or((term, None), |(narrow, sign)| (narrow, Some(sign)));
            let new = replacement(self.own_phi(leaf, lp)?, view);
            failed |= new.is_none();
            Some(new.map_or(term, |new| new.trunc(term.bits)))
        });
        (!failed).then_some(replaced)
    }
}
