//! The relations that are worth trying.
//!
//! ```text
//! for (i = j = k = 0; i < n && j < m; k++) { assert(k < n + m); if (…) i++; else j++; }
//! ```
//!
//! A relation is of use only if some test turns on it. So the phis that tests mention are compared
//! with the invariants that tests mention, with their own starts, and with each other. Three phis
//! are tried as a sum only if their gains add up along every path, as `k = i + j` does here.

use chrec_ir::{Opcode, Value};
use chrec_loops::Loop;
use smallvec::SmallVec;

use super::Relations;
use crate::algebra::{Term, Terms};
use crate::limits;
use crate::number::{Signed, Signedness, Unsigned};

/// A phi or an invariant, under the reading of a test that mentions it.
type Tested = (Value, Signedness);

#[derive(Default)]
struct Mentions {
    phis: SmallVec<[Tested; 8]>,
    limits: SmallVec<[Tested; 8]>,
}

impl<'a> Relations<'a, '_> {
    /// Exact terms that may never be negative, the likeliest first.
    pub(super) fn guesses(&self, lp: Loop) -> Vec<Term<'a>> {
        let Mentions { phis, limits } = self.mentions(lp);
        let lifted = |&(value, sign): &Tested| self.lifted(value, sign);
        let first = |&(phi, sign): &Tested| Some(self.term(self.start_value(phi)?).lift(sign));
        let are_alike = |a: &Tested, b: &Tested| {
            a.1 == b.1 && a.0 != b.0 && self.func.ty(a.0).is_ptr() == self.func.ty(b.0).is_ptr()
        };
        let mut guesses = Vec::new();
        for phi in &phis {
            for limit in limits.iter().filter(|limit| are_alike(phi, limit)) {
                let room = self.term(limit.0).lift(limit.1) - lifted(phi);
                guesses.extend([room.plus(-1), room]);
            }
        }
        for (a, b) in phis
            .iter()
            .flat_map(|a| phis.iter().map(move |b| (a, b)))
            .filter(|(a, b)| are_alike(a, b))
        {
            let gap = lifted(b) - lifted(a);
            let at_first = first(b).zip(first(a)).map(|(b, a)| b - a).filter(|gap| gap.is_const());
            guesses.extend(at_first.map_or([gap, gap.plus(1)], |first| [gap - first; 2]));
        }
        let travelled: Terms<'a> =
            phis.iter().filter_map(|phi| Some(lifted(phi) - first(phi)?)).collect();
        guesses.extend(
            travelled.iter().chain(&self.sums(&travelled, lp)).flat_map(|&term| [term, -term]),
        );
        let mut distinct = Vec::new();
        for guess in guesses.into_iter().filter(|guess| guess.range.lo < 0) {
            if !distinct.contains(&guess) {
                distinct.push(guess);
            }
        }
        distinct
    }

    /// The terms `c - a - b` over the phis' travels that no path changes, if sums are taken not to wrap.
    fn sums(&self, travelled: &[Term<'a>], lp: Loop) -> Terms<'a> {
        let mut sums = Terms::new();
        if travelled.len() < 3 {
            return sums;
        }
        let paths = self.prover.guards().paths(lp, travelled);
        for (c, a, b) in (0..travelled.len())
            .flat_map(|c| (0..travelled.len()).flat_map(move |a| (0..a).map(move |b| (c, a, b))))
        {
            let sum = |terms: &[Term<'a>]| terms[c] - terms[a] - terms[b];
            let is_kept = |terms: &[Term<'a>]| (sum(terms) - sum(travelled)).trunc(4).is(0);
            if c != a && c != b && paths.iter().all(|path| is_kept(&path.terms)) {
                sums.push(sum(travelled));
            }
        }
        sums
    }

    /// What the comparisons in the loop, and those of its phis after it, are about.
    fn mentions(&self, lp: Loop) -> Mentions {
        let (func, header) = (self.func, self.loops.header(lp));
        let conditions = self.loops.own_blocks(lp).iter().flat_map(|&block| func.insts(block));
        let users = |value| {
            func.users(value)
                .take(limits::GUESSING_INSTS)
                .filter(|&user| !self.loops.contains(lp, func.block_of(user)))
        };
        let later =
            func.phis(header).take(limits::GUESSING_INSTS).flat_map(users).flat_map(|user| {
                let through_phi = func.is_phi(user).then(|| users(func.result(user)));
                through_phi.into_iter().flatten().chain([user])
            });
        let mut later: SmallVec<[_; 8]> =
            later.filter(|&inst| matches!(func.opcode(inst), Opcode::Compare(_))).collect();
        later.sort_unstable();
        let mut mentions = Mentions::default();
        for inst in conditions.take(limits::GUESSING_INSTS).chain(later) {
            let (Opcode::Compare(predicate), &[a, b]) = (func.opcode(inst), func.operands(inst))
            else {
                continue;
            };
            if self.width(a).is_none()
                || self
                    .as_read(a, lp)
                    .and(self.as_read(b, lp).or(func.as_const(b).map(|_| b)))
                    .is_some()
            {
                continue;
            }
            for (side, other) in [(a, b), (b, a)] {
                let phis = self.indexed_by(side, lp);
                let sign = match phis.first() {
                    None => continue,
                    Some(&phi) if predicate.is_equality() => {
                        if self.has_flag_for(phi, Signed) {
                            Signed
                        } else {
                            Unsigned
                        }
                    }
                    Some(_) => Signedness::of(predicate),
                };
                phis.into_iter().for_each(|phi| add(&mut mentions.phis, (phi, sign)));
                if self.is_defined_before(self.term(other), header) {
                    add(&mut mentions.limits, (other, sign));
                }
            }
        }
        mentions
    }

    /// The loop's phis that a value follows closely: it is a short sum or quotient of them, or is
    /// the next value of one.
    fn indexed_by(&self, value: Value, lp: Loop) -> SmallVec<[Value; 2]> {
        let (term, header) = (self.term(value), self.loops.header(lp));
        let is_next = |&phi: &Value| {
            self.func
                .incomings(phi)
                .any(|(edge, next)| next == value && self.loops.contains(lp, edge.from))
        };
        let mut phis: SmallVec<[Value; 2]> =
            self.func.phis(header).take(limits::GUESSING_INSTS).filter(is_next).collect();
        if term.summary.size <= limits::GUESSING_TERM {
            phis.extend(self.own_phis(term, lp));
        }
        phis
    }
}

fn add(list: &mut SmallVec<[Tested; 8]>, tested: Tested) {
    if !list.contains(&tested) && list.len() < limits::RELATED_VALUES {
        list.push(tested);
    }
}
