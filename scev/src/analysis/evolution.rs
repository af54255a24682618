//! The expressions of values, and what they are at other times.
//!
//! In `for (i = 0; i != n; i++) x = 2·i`, the value `x` is `2·%i` locally, `{0,+,2}` once the phi is
//! solved, and 10 in iteration 5. After the loop, `i` is its recurrence at the count, which is `n`.

use chrec_ir::{Block, Edge, Type, Value};
use chrec_loops::Loop;

use super::expr::Session;
use super::{Error, Expr, ScalarEvolution, tracked_bits};
use crate::algebra::{Op, Term};
use crate::evolution::{Evolution, Forms};
use crate::guards::Scope;
use crate::limits;
use crate::number::Signedness;

impl ScalarEvolution<'_> {
    /// The value's expression: recurrences for the loops around it, and exit values for the loops
    /// before it. A phi that is no polynomial recurrence stays a [leaf](super::Kind::Value).
    ///
    /// ```
    /// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_llvm as llvm}; }
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/stride.ll"))?;
    /// let scev = chrec::ScalarEvolution::new(&func);
    /// let next = scev.value(func.value_named("next").unwrap())?;
    /// assert_eq!(scev.show(next).to_string(), "{2,+,2}<%loop>");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "getSCEV")]
    pub fn value(&self, value: Value) -> Result<Expr, Error> {
        self.expression(value, |evolution, term, scope| {
            evolution.resolve(term, scope(), Forms::Polynomial)
        })
    }

    /// Like [`value`](Self::value), with closed forms for the other recurrences too: geometric,
    /// clamped, periodic and so on. They hold for the first 2^64 iterations.
    pub fn closed_form(&self, value: Value) -> Result<Expr, Error> {
        self.expression(value, |evolution, term, scope| {
            evolution.resolve(term, scope(), Forms::Any)
        })
    }

    /// The value's expression as one loop sees it: only that loop's phis become recurrences, and
    /// those of other loops stay leaves. This is the form to rewrite a loop with, since code for it
    /// starts from values that the function has already.
    pub fn value_in(&self, value: Value, lp: Loop) -> Result<Expr, Error> {
        self.check_loop(lp)?;
        self.expression(value, |evolution, term, scope| {
            evolution.evolve_in(term, lp, scope, Forms::Polynomial)
        })
    }

    /// What [`value_in`](Self::value_in) would give for an extension of an integer value to `ty`.
    /// It may draw on the value's no-wrap flags, which an extension of its expression cannot.
    pub fn extended_in(
        &self,
        value: Value,
        sign: Signedness,
        ty: Type,
        lp: Loop,
    ) -> Result<Expr, Error> {
        self.check_value(value).and(self.check_loop(lp))?;
        let bits = tracked_bits(ty)?;
        self.with(|session| {
            let scope = || session.scope_of(value);
            Ok(session.publish(session.evolution(limits::THOROUGH).evolve_in(
                session.lifted(value, sign).trunc(bits),
                lp,
                scope,
                Forms::Polynomial,
            )))
        })
    }

    /// The value's expression with no phi of any loop solved: header phis stay leaves. It is the
    /// cheapest to get.
    pub fn local_value(&self, value: Value) -> Result<Expr, Error> {
        self.check_value(value)?;
        Ok(self.with(|session| session.publish_value(value, session.term(value))))
    }

    /// What a value is when control leaves by an exit edge, in terms of values from before the
    /// outermost loop that the edge leaves. Other exits need no count.
    pub fn exit_value(&self, value: Value, exit: Edge) -> Result<Expr, Error> {
        self.check_value(value).and(self.check_block(exit.from))?;
        let target = *self.func().succs(exit.from).get(exit.index).ok_or(Error::Foreign)?;
        let left =
            self.loops().loop_of(exit.from).into_iter().flat_map(|lp| self.loops().ancestors(lp));
        self.left_value(
            value,
            left.take_while(|&lp| !self.loops().contains(lp, target)),
            Some(exit.from),
        )
    }

    /// What a value is in the last iteration of a loop that has an exact count, in terms of values
    /// from before the loop.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_llvm as llvm}; }
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/stride.ll"))?;
    /// // for (i = 0; i != 2 * n; i += 2)
    /// let scev = chrec::ScalarEvolution::new(&func);
    /// let (next, lp) = (func.value_named("next").unwrap(), scev.loops().loops().next().unwrap());
    /// assert_eq!(scev.show(scev.last_value(next, lp)?).to_string(), "(2 * %n)");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn last_value(&self, value: Value, lp: Loop) -> Result<Expr, Error> {
        self.check_value(value).and(self.check_loop(lp))?;
        self.left_value(value, [lp], None)
    }

    /// The expression as of a block: recurrences of loops that have been left by then become their
    /// exit values where those are known, and phis are solved as by [`value`](Self::value).
    #[doc(alias = "getSCEVAtScope")]
    pub fn at_scope(&self, expr: Expr, block: Block) -> Result<Expr, Error> {
        self.check_block(block)?;
        self.with(|session| {
            let typed = session.read(expr)?;
            let mut left = Vec::new();
            typed.term.for_each_leaf(
                |term| term.summary.has_iteration,
                |leaf| match leaf.op {
                    Op::Iteration(lp, _) if !self.loops().contains(lp, block) => left.push(lp),
                    _ => {}
                },
            );
            left.sort_unstable_by_key(|&lp| std::cmp::Reverse(session.rank_of(lp)));
            left.dedup();
            let (scope, evolution) =
                (session.guards().at_start(block), session.evolution(limits::THOROUGH));
            let term = left.into_iter().fold(typed.term, |term, lp| {
                evolution.exit_values.value_after(term, lp, block).unwrap_or(term)
            });
            let resolved = evolution.resolve(term, scope, Forms::Polynomial);
            // A pointer keeps its base, so that must not be what was solved.
            let keeps_base =
                typed.base.is_none_or(|base| base.is_const() || resolved.scale_of(base) == 1);
            session.publish_built(typed.with(if keeps_base { resolved } else { term }))
        })
    }

    /// The expression in iteration `n` of a loop, counted from 0. `n` is unsigned, of any width.
    #[doc(alias = "evaluateAtIteration")]
    pub fn at_iteration(&self, expr: Expr, lp: Loop, n: Expr) -> Result<Expr, Error> {
        self.check_loop(lp)?;
        self.with(|session| {
            let (typed, n) = (session.read(expr)?, session.read_int(n)?);
            let value = session
                .is_closed(typed.term, lp)
                .then(|| session.exit_values().value_at(typed.term, lp, n))
                .flatten();
            session.publish_built(typed.with(value.ok_or(Error::NoClosedForm)?))
        })
    }

    /// The expression one iteration later: `{a,+,b}` becomes `{a+b,+,b}`.
    #[doc(alias = "getPostIncExpr", alias = "denormalizeForPostIncUse")]
    pub fn post_increment(&self, expr: Expr, lp: Loop) -> Result<Expr, Error> {
        self.shifted(expr, lp, true)
    }

    /// The expression one iteration earlier: `{a,+,b}` becomes `{a-b,+,b}`.
    #[doc(alias = "normalizeForPostIncUse")]
    pub fn pre_increment(&self, expr: Expr, lp: Loop) -> Result<Expr, Error> {
        self.shifted(expr, lp, false)
    }

    fn shifted(&self, expr: Expr, lp: Loop, later: bool) -> Result<Expr, Error> {
        self.check_loop(lp)?;
        self.with(|session| {
            let typed = session.read(expr)?;
            if !session.is_closed(typed.term, lp) {
                return Err(Error::NoClosedForm);
            }
            session.publish_built(typed.with(typed.term.shifted(lp, later)))
        })
    }

    fn expression(
        &self,
        value: Value,
        evolve: impl for<'a> FnOnce(&Evolution<'a, '_>, Term<'a>, &dyn Fn() -> Scope<'a>) -> Term<'a>,
    ) -> Result<Expr, Error> {
        self.check_value(value)?;
        self.with(|session| {
            let term = session.term(value);
            let term = if term.summary.has_header_phi {
                evolve(&session.evolution(limits::THOROUGH), term, &|| session.scope_of(value))
            } else {
                term
            };
            Ok(session.publish_value(value, term))
        })
    }

    fn left_value(
        &self,
        value: Value,
        loops: impl IntoIterator<Item = Loop>,
        exiting: Option<Block>,
    ) -> Result<Expr, Error> {
        self.with(|session| {
            let leave = |term, lp| {
                // The last iteration is sure to come only as far as its first chance to leave.
                let common = |a, b| self.loops().dominators().common_dominator(a, b);
                let reached = exiting.or_else(|| self.loops().exiting_blocks(lp).reduce(common));
                let term = reached
                    .map_or(term, |block| session.recurrences().past_inner_loops(term, lp, block));
                if session.is_invariant(term, lp) {
                    return Some(term);
                }
                let exit_values = session.exit_values();
                if !exit_values.may_have_value(term, lp) {
                    return None;
                }
                exit_values
                    .value_on_leaving(term, lp, exiting)
                    .filter(|&left| session.is_invariant(left, lp))
            };
            let term = loops.into_iter().try_fold(session.term(value), leave);
            term.and_then(|term| session.typed(value, term))
                .map(|typed| session.publish(typed))
                .ok_or(Error::NoClosedForm)
        })
    }
}

impl<'a> Session<'a, '_> {
    /// What is known wherever the value is defined.
    pub(super) fn scope_of(&self, value: Value) -> Scope<'a> {
        self.guards().at_start(self.func.def_block(value).unwrap_or(self.func.entry()))
    }

    fn publish_value(&self, value: Value, term: Term<'a>) -> Expr {
        self.publish(self.typed(value, term).unwrap_or_else(|| self.typed_leaf(value)))
    }
}
