//! Carries out a plan, through the expander.
//!
//! ```text
//! %i    = phi [0, %entry], [%i.next, %loop]        %lsr      = phi [%minus.n, %entry], [%lsr.next, %loop]
//! %cell = getelementptr i32, %a, %i                %cell     = getelementptr i32, %a.end, %lsr
//! %i.next = add nsw %i, 1                          %lsr.next = add %lsr, 1
//! %done = icmp eq %i.next, %n                      %done     = icmp eq %lsr.next, 0
//! ```
//!
//! All invariants are expanded at the end of the preheader, so that they share their parts, and all
//! increments at one point in the latch, from where those that are wanted earlier are hoisted. A use
//! below an increment asks for the post-increment value, so that the old one is dead by then.
//!
//! A variable that serves a new use is made afresh, without flags, even if the loop has it: the old
//! one may be poison where that use is not. It then takes over the old one's uses.
//!
//! The new code is poison or undef only where an invariant is. That is harmless if the invariant goes
//! into one value only, once, as it did before. But a variable serves uses that did not depend on its
//! start, and its start cancels against their invariant parts. So all that a variable, a limit or a
//! product is made of is frozen, unless it is sure to be well defined.

mod exits;

use chrec_expander::{ExpandError, Expander, Indexed, Request};
use chrec_ir::{Inst, Int, Use, Value};
use chrec_loops::Loop;
use chrec_scev::{Expr, Kind as ExprKind, ScalarEvolution};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use exits::ExitCode;

use crate::body::Body;
use crate::plan::Plan;
use crate::price::Formula;
use crate::recurrence::{Invariant, wrap};
use crate::uses::{IvUse, Kind, Site};

type Written<T = Value> = Result<T, ExpandError>;

/// What must be asked of the loop before the expander starts to change it.
pub(crate) struct Survey {
    lp: Loop,
    entry: Inst,
    end: Inst,
    /// For each site of a use that has a variable, in order: the variable's stage, and the constant
    /// that is left to add.
    sites: Vec<(usize, i64)>,
}

impl Survey {
    pub(crate) fn new(body: &Body<'_>, plan: &Plan) -> Self {
        let mut sites = Vec::new();
        for (iv_use, formula) in plan.choices() {
            let Some(candidate) = formula.variable().map(|id| &plan.candidates[id]) else {
                continue;
            };
            for site in &iv_use.sites {
                let stage = candidate.stage(body, site);
                let offset = match *formula {
                    Formula::Linear { scale, rest, .. } => {
                        let all = candidate.rest(body.scev, &iv_use.recurrence, scale, stage);
                        let all = all.expect("it was priced").offset.wrapping_add(site.offset);
                        wrap(all.wrapping_sub(rest.offset), rest.bits)
                    }
                    _ => 0,
                };
                sites.push((stage, offset));
            }
        }
        Self { lp: body.lp, entry: body.entry, end: body.end, sites }
    }
}

/// Returns the code that should leave the loop. If the expander refuses, nothing has changed.
pub(crate) fn rewrite(
    expander: &mut Expander<'_>,
    plan: &Plan,
    survey: &Survey,
) -> Written<Vec<ExitCode>> {
    let checkpoint = expander.checkpoint();
    let mut writer = Writer {
        expander,
        plan,
        survey,
        frozen: Vec::new(),
        invariants: FxHashMap::default(),
        variables: FxHashMap::default(),
        exit_code: Vec::new(),
    };
    let written = writer.write().map(|()| writer.exit_code);
    if written.is_err() {
        expander.rollback(checkpoint)?;
    }
    written
}

struct Writer<'a, 'f> {
    expander: &'a mut Expander<'f>,
    plan: &'a Plan,
    survey: &'a Survey,
    /// The doubtful leaves, and what stands for them.
    frozen: Vec<(Value, Expr)>,
    invariants: FxHashMap<Invariant, Value>,
    variables: FxHashMap<usize, Variable>,
    exit_code: Vec<ExitCode>,
}

/// A candidate that has been emitted.
struct Variable {
    recurrence: Expr,
    /// Its phi, and its value after each increment that has been asked for.
    stages: SmallVec<[Value; 2]>,
}

impl Writer<'_, '_> {
    fn write(&mut self) -> Written<()> {
        let (plan, &Survey { lp, end, .. }) = (self.plan, self.survey);
        let variables = plan.rebuilt_variables();
        let shared = shared_invariants(self.expander.scev(), plan, &variables);
        self.frozen = self.expander.freeze_leaves(&shared, lp)?;
        self.expander.set_increment_point(lp, end)?;
        variables.into_iter().try_for_each(|id| self.variable(id))?;
        let mut sites = self.survey.sites.iter().copied();
        for (iv_use, formula) in plan.choices() {
            for site in iv_use.sites.iter().filter(|_| !matches!(formula, Formula::Existing)) {
                let position = formula.variable().and_then(|_| sites.next());
                self.site(iv_use, site, formula, position.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    fn invariant(&mut self, invariant: &Invariant) -> Written {
        if let Some(constant) = invariant.as_constant() {
            return Ok(self.expander.constant(Int::signed(invariant.bits, constant.into())));
        }
        if let Some(&known) = self.invariants.get(invariant) {
            return Ok(known);
        }
        let mut expr = invariant.expr(self.expander.scev());
        if !self.frozen.is_empty() {
            expr = self.expander.scev().substitute(expr, &self.frozen)?;
        }
        let value = self.expander.expand(&Request::new(expr, self.survey.entry))?;
        self.invariants.insert(*invariant, value);
        Ok(value)
    }

    fn unless_zero(&mut self, invariant: &Invariant) -> Written<Option<Value>> {
        (!invariant.is_zero()).then(|| self.invariant(invariant)).transpose()
    }

    fn variable(&mut self, id: usize) -> Written<()> {
        let (candidate, &Survey { lp, end, .. }) = (&self.plan.candidates[id], self.survey);
        let mut operands = SmallVec::<[Expr; 3]>::new();
        for operand in candidate.recurrence.operands() {
            let value = self.invariant(operand)?;
            operands.push(self.expander.scev().leaf(value)?);
        }
        let recurrence = self.expander.scev().recurrence(lp, &operands)?;
        let phi = self.expander.expand(&Request::new(recurrence, end).afresh())?;
        self.variables.insert(id, Variable { recurrence, stages: SmallVec::from_slice(&[phi]) });
        if candidate.is_chain() {
            return self.chain(id, phi);
        }
        let next = self.increment_of(phi)?;
        self.expander.hoist_iv_increment(next, candidate.increments[0].0)?;
        // A step is added before it is itself incremented, or it would need a copy.
        if let Some(step) = candidate.step_from {
            let step = self.increment_of(self.variables[&step].stages[0])?;
            let point = self.expander.func().def_inst(step).ok_or(ExpandError::NotAnIncrement)?;
            self.expander.hoist_iv_increment(next, point)?;
        }
        if let Some(old) = self.plan.derived.variables.get(id) {
            self.take_over(old.phi, phi)?;
            self.take_over(old.next, next)?;
        }
        Ok(())
    }

    fn increment_of(&self, phi: Value) -> Written {
        let next = self.expander.loops().next_value(self.expander.func(), phi);
        next.ok_or(ExpandError::NotAnIncrement)
    }

    /// Steps the phi from link to link, and makes the last link its increment.
    fn chain(&mut self, id: usize, phi: Value) -> Written<()> {
        let (candidate, ty) = (&self.plan.candidates[id], self.expander.func().ty(phi));
        let mut link = phi;
        for (stage, &(point, _)) in candidate.increments.iter().enumerate() {
            let gain = candidate.gain(self.expander.scev(), stage);
            let sum = match gain.as_constant() {
                Some(offset) => Indexed { base: Some(link), index: None, offset },
                None => Indexed {
                    base: Some(link),
                    index: Some((self.invariant(&gain)?, 1)),
                    offset: 0,
                },
            };
            link = self.expander.indexed(sum, ty, point)?;
            self.variables.entry(id).and_modify(|variable| variable.stages.push(link));
        }
        let func = self.expander.func();
        let carriers: SmallVec<[Use; 1]> = func
            .uses(self.increment_of(phi)?)
            .filter(|operand| Some(operand.inst) == func.def_inst(phi))
            .collect();
        carriers
            .into_iter()
            .try_for_each(|operand| self.expander.set_operand_later(operand, link))?;
        self.expander.mark_chain(phi)
    }

    fn take_over(&mut self, old: Value, new: Value) -> Written<()> {
        let name = self.expander.func().value_name(old);
        if let Some(name) = name.filter(|name| !name.starts_with(|c: char| c.is_ascii_digit())) {
            self.expander.set_value_name(new, &String::from(name))?;
        }
        self.expander.replace_later(old, new)
    }

    /// What a variable holds at a stage, for a use at `point`.
    fn current(&mut self, id: usize, stage: usize, point: Inst) -> Written {
        let (lp, variable) = (self.survey.lp, &self.variables[&id]);
        if let Some(&value) = variable.stages.get(stage) {
            return Ok(value);
        }
        let later = self.expander.scev().post_increment(variable.recurrence, lp)?;
        let next = self.expander.expand(&Request::new(later, point).post_increment(lp).afresh())?;
        self.variables.entry(id).and_modify(|variable| variable.stages.push(next));
        Ok(next)
    }

    fn site(
        &mut self,
        iv_use: &IvUse,
        site: &Site,
        formula: &Formula,
        (stage, offset): (usize, i64),
    ) -> Written<()> {
        let first_new = self.expander.func().inst_capacity();
        let value = match *formula {
            Formula::Existing => return Ok(()),
            Formula::Invariant { value, .. } => self.invariant(&value)?,
            Formula::Compare { variable, predicate, limit, .. } => {
                let (mut counter, ty) = (self.current(variable, stage, site.place)?, limit.ty());
                if self.expander.func().ty(counter) != ty {
                    let narrow = Indexed { index: Some((counter, 1)), ..Indexed::default() };
                    counter = self.expander.indexed(narrow, ty, site.place)?;
                }
                let operands = [counter, self.invariant(&limit)?];
                let test = self.expander.compare(predicate, operands, site.place)?;
                return self.expander.replace_later(site.value, test);
            }
            Formula::Linear { variable, scale, rest } => {
                let current = self.current(variable, stage, site.place)?;
                let rest = self.unless_zero(&rest)?;
                if matches!(iv_use.kind, Kind::Offset) {
                    return self.reindex(site.place, rest, (current, scale), offset);
                }
                let func = self.expander.func();
                let ty = func.ty(site.value);
                let sum = match ty.is_ptr() && func.ty(current).is_ptr() {
                    true => Indexed { base: Some(current), index: rest.map(|it| (it, 1)), offset },
                    false => Indexed { base: rest, index: Some((current, scale)), offset },
                };
                let point = match iv_use.kind {
                    Kind::Exit(edge) => exits::point(func, edge),
                    _ => site.place,
                };
                self.expander.indexed(sum, ty, point)?
            }
        };
        for &operand in &site.operands {
            match iv_use.kind {
                Kind::Exit(edge) => exits::deliver(self.expander, edge, operand, value)?,
                _ => self.expander.set_operand_later(operand, value)?,
            }
        }
        if let Kind::Exit(edge) = iv_use.kind {
            self.exit_code.extend(ExitCode::since(self.expander.func(), first_new, edge));
        }
        Ok(())
    }

    /// Replaces a pointer add by one that adds `rest`, an index and `offset` to the same base.
    fn reindex(
        &mut self,
        inst: Inst,
        rest: Option<Value>,
        index: (Value, i64),
        offset: i64,
    ) -> Written<()> {
        let func = self.expander.func();
        let (old, base) = (func.result(inst), Some(func.operands(inst)[0]));
        let (ty, rest) = (func.ty(old), rest.map(|rest| (rest, 1)));
        let base =
            Some(self.expander.indexed(Indexed { base, index: rest, offset: 0 }, ty, inst)?);
        let new = self.expander.indexed(Indexed { base, index: Some(index), offset }, ty, inst)?;
        self.expander.replace_later(old, new)
    }
}

/// The invariants that must be well defined: all but those that go into a single value, once.
fn shared_invariants(scev: &ScalarEvolution<'_>, plan: &Plan, variables: &[usize]) -> Vec<Expr> {
    let mut shared = Vec::new();
    for candidate in variables.iter().map(|&id| &plan.candidates[id]) {
        let links = candidate.increments.iter().filter(|_| candidate.is_chain()).map(|it| &it.1);
        shared.extend(candidate.recurrence.operands().chain(links).filter_map(|it| it.base));
    }
    let is_plain = |addend| {
        scev.as_leaf(addend).is_some()
            || matches!(scev.kind(addend), Ok(ExprKind::Cast(_, of)) if scev.as_leaf(of).is_some())
    };
    for (_, formula) in plan.choices() {
        match *formula {
            Formula::Existing => {}
            Formula::Compare { limit: all, .. } | Formula::Invariant { value: all, .. } => {
                shared.extend(all.base)
            }
            Formula::Linear { rest, .. } => {
                let Some(base) = rest.base.filter(|&it| scev.as_leaf(it).is_none()) else {
                    continue;
                };
                let addends = scev.addends(base).into_iter().flatten().map(|(_, addend)| addend);
                shared.extend(addends.filter(|&addend| !is_plain(addend)));
            }
        }
    }
    shared
}
