//! Carries out a plan.
//!
//! A variable that serves a new need is made afresh, without flags, even if the loop has it: the old
//! one may be poison where that need is not. It then takes over the old one's uses.

use chrec_expander::{Expander, Request};
use chrec_ir::{BinaryOp, CastOp, Edge, Function, Inst, Type, Use, Value};
use chrec_loops::Loop;
use chrec_scev::Expr;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::atoms::express;
use crate::body::Body;
use crate::freezing::doubtful_leaves;
use crate::plan::Plan;
use crate::price::Formula;
use crate::sum::{Atom, Sum};
use crate::uses::{Kind, Need, Site};

/// Code for a phi behind an exit that has no block of its own. It waits before the exit's branch
/// until the control flow may change.
pub(crate) struct Stranded {
    edge: Edge,
    insts: std::ops::Range<usize>,
}

impl Stranded {
    pub(crate) fn sink(all: &[Self], func: &mut Function) {
        let mut blocks = FxHashMap::default();
        for Self { edge, insts } in all {
            for number in insts.clone().rev() {
                let inst = func.id(number as u32);
                let block = blocks.get(edge).copied();
                let is_beyond = |operand| {
                    func.use_edge(operand) == Some(*edge) || Some(func.use_block(operand)) == block
                };
                if func.has_inst(inst)
                    && func.block_of(inst) == edge.from
                    && func.uses(func.result(inst)).all(is_beyond)
                {
                    let block = *blocks.entry(*edge).or_insert_with(|| func.split_edge(*edge));
                    func.move_before(
                        inst,
                        func.first_insertion_point(block).expect("the block has a jump"),
                    );
                }
            }
        }
    }
}

/// What must be asked of the loop before the expander starts to change it.
pub(crate) struct Survey {
    lp: Loop,
    entry: Inst,
    doubtful: Vec<Value>,
    /// The stage of its variable at each site of a need that has one, in order.
    stages: Vec<usize>,
}

impl Survey {
    pub(crate) fn new(body: &Body<'_>, plan: &Plan) -> Self {
        let mut stages = Vec::new();
        for (need, formula) in plan.choices() {
            if let Formula::Linear { variable, .. } | Formula::Compare { variable, .. } = *formula {
                stages.extend(
                    need.sites.iter().map(|site| plan.candidates[variable].stage(body, site.place)),
                );
            }
        }
        Self { lp: body.lp, entry: body.entry, doubtful: doubtful_leaves(body, plan), stages }
    }
}

/// Returns the code that should leave the loop, or `None` if the expander refuses; nothing has then
/// changed.
pub(crate) fn rewrite(
    expander: &mut Expander<'_>,
    plan: &Plan,
    survey: &Survey,
) -> Option<Vec<Stranded>> {
    let checkpoint = expander.checkpoint();
    let mut writer = Writer {
        expander,
        plan,
        survey,
        atoms: Vec::new(),
        invariants: FxHashMap::default(),
        versions: FxHashMap::default(),
        sums: FxHashMap::default(),
        stranded: Vec::new(),
    };
    let done = writer
        .freeze()
        .and_then(|()| writer.variables())
        .and_then(|()| writer.needs())
        .map(|()| writer.stranded);
    if done.is_none() {
        expander.rollback(checkpoint).expect("the checkpoint is this expander's");
    }
    done
}

struct Writer<'a, 'f> {
    expander: &'a mut Expander<'f>,
    plan: &'a Plan,
    survey: &'a Survey,
    /// The expression of each atom, over frozen leaves.
    atoms: Vec<Expr>,
    invariants: FxHashMap<Sum, Value>,
    /// For each variable, its phi and then its increments.
    versions: FxHashMap<usize, SmallVec<[Value; 2]>>,
    /// The latest `scale · value + rest`.
    sums: FxHashMap<(Value, i64, Sum), Value>,
    stranded: Vec<Stranded>,
}

impl Writer<'_, '_> {
    fn freeze(&mut self) -> Option<()> {
        let doubtful = &self.survey.doubtful;
        let frozen: Vec<Value> = doubtful
            .iter()
            .map(|&leaf| self.expander.builder(self.survey.entry).freeze(leaf))
            .collect();
        let (scev, atoms) = (self.expander.scev(), &self.plan.derived.atoms);
        for expr in (0..atoms.len() as u32).map(|atom| atoms[Atom(atom)].expr) {
            let leaves = if doubtful.is_empty() { Vec::new() } else { scev.leaves(expr).ok()? };
            let thawed = leaves.into_iter().filter_map(|leaf| {
                Some((leaf, scev.leaf(frozen[doubtful.binary_search(&leaf).ok()?]).ok()?))
            });
            self.atoms.push(match thawed.collect::<Vec<_>>()[..] {
                [] => expr,
                [(_, pointer)] if expr.ty().is_ptr() => pointer,
                ref pairs => scev.substitute(expr, pairs).ok()?,
            });
        }
        Some(())
    }

    fn invariant(&mut self, sum: &Sum) -> Option<Value> {
        if let Some(constant) = sum.as_constant() {
            return Some(self.int(Type::Int(sum.bits), constant));
        }
        if let Some(&known) = self.invariants.get(sum) {
            return Some(known);
        }
        let expr = express(self.expander.scev(), sum, |atom| self.atoms[atom.0 as usize])?;
        let value = self.expander.expand(&Request::new(expr, self.survey.entry)).ok()?;
        self.invariants.insert(sum.clone(), value);
        Some(value)
    }

    fn int(&mut self, ty: Type, value: i64) -> Value {
        self.expander.builder(self.survey.entry).func().int(ty, value.into())
    }

    /// Later ones first, so that a step is added before it is itself incremented.
    fn variables(&mut self) -> Option<()> {
        let (variables, header) =
            (self.plan.rebuilt_variables(), self.expander.loops().header(self.survey.lp));
        for &variable in &variables {
            let ty = self.plan.derived.atoms.ty(&self.plan.candidates[variable].form.start);
            let phi = self.expander.builder(self.survey.entry).func().add_phi(header, ty);
            self.versions.insert(variable, SmallVec::from_slice(&[phi]));
        }
        variables.into_iter().rev().try_for_each(|variable| self.complete(variable))
    }

    fn complete(&mut self, variable: usize) -> Option<()> {
        let (candidate, phi) = (&self.plan.candidates[variable], self.versions[&variable][0]);
        let (start, mut next) = (self.invariant(&candidate.form.start)?, phi);
        for (stage, &(point, _)) in candidate.increments.iter().enumerate() {
            next = match (candidate.step_from, candidate.gain(stage)) {
                (Some(step), _) => self.add(next, 1, self.versions[&step][0], point),
                (None, gain) if let Some(constant) = gain.as_constant() => {
                    self.offset(next, constant, point)
                }
                (None, gain) => self.invariant(&gain).map(|gain| self.add(next, 1, gain, point))?,
            };
            self.versions.get_mut(&variable)?.push(next);
        }
        let (loops, old) = (self.expander.loops(), self.plan.derived.variables.get(variable));
        let (entry, latch) = (loops.entry_edges(self.survey.lp)[0], loops.latch(self.survey.lp)?);
        let mut builder = self.expander.builder(self.survey.entry);
        let func = builder.func();
        func.set_incoming(phi, entry, start);
        func.set_incoming_from(phi, latch, next);
        for (new, old, name) in
            [(next, old.map(|old| old.next), "lsr.next"), (phi, old.map(|old| old.phi), "lsr")]
        {
            let kept = old
                .and_then(|old| func.value_name(old))
                .filter(|name| !name.starts_with(|c: char| c.is_ascii_digit()));
            let name = kept.unwrap_or(name).to_owned();
            func.set_value_name(new, &name);
        }
        if let Some(old) = old {
            self.expander.queue_replacement(old.phi, phi);
            self.expander.queue_replacement(old.next, next);
        }
        Some(())
    }

    fn needs(&mut self) -> Option<()> {
        let mut stages = self.survey.stages.iter();
        for (need, formula) in self.plan.choices() {
            for (position, site) in need.sites.iter().enumerate() {
                let mut current = |variable| Some(self.versions[variable][*stages.next()?]);
                let first_new = self.expander.func().inst_capacity();
                let value = match formula {
                    Formula::Existing => break,
                    Formula::Invariant(sum) => self.invariant(sum)?,
                    Formula::Linear { variable, scale, rest, offsets }
                        if matches!(need.kind, Kind::Offset) =>
                    {
                        self.reindex(site.place, current(variable)?, *scale, rest, offsets[0])?
                    }
                    Formula::Linear { variable, scale, rest, offsets } => {
                        let (value, point) = (current(variable)?, self.point(need, site)?);
                        let sum = self.linear(
                            value,
                            *scale,
                            rest,
                            self.expander.func().ty(site.value),
                            point,
                        )?;
                        self.offset(sum, offsets[position], point)
                    }
                    Formula::Compare { variable, predicate, limit } => {
                        let (value, limit) = (current(variable)?, self.invariant(limit)?);
                        let value =
                            self.narrowed(value, self.expander.func().ty(limit), site.place);
                        let test =
                            self.expander.builder(site.place).compare(*predicate, value, limit);
                        self.expander.queue_replacement(site.value, test);
                        test
                    }
                };
                site.operands.iter().for_each(|&operand| self.deliver(need, operand, value));
                let insts = first_new..self.expander.func().inst_capacity();
                if let Kind::Exit(edge) = need.kind
                    && !self.has_block(edge)
                    && !insts.is_empty()
                {
                    self.stranded.push(Stranded { edge, insts });
                }
            }
        }
        Some(())
    }

    /// Replaces a pointer add by one that adds `scale · value + rest + offset` to the same base.
    fn reindex(
        &mut self,
        inst: Inst,
        value: Value,
        scale: i64,
        rest: &Sum,
        offset: i64,
    ) -> Option<Value> {
        let (old, mut base) =
            (self.expander.func().result(inst), self.expander.func().operands(inst)[0]);
        if !rest.is_zero() {
            base = self.invariant(rest).map(|rest| self.add(base, 1, rest, inst))?;
        }
        let index = self.narrowed(value, Type::Int(rest.bits), inst);
        let indexed = self.add(base, scale, index, inst);
        let new = self.offset(indexed, offset, inst);
        self.expander.queue_replacement(old, new);
        Some(new)
    }

    fn has_block(&self, exit: Edge) -> bool {
        let func = self.expander.func();
        func.preds(func.target(exit)).len() == 1
    }

    fn point(&self, need: &Need, site: &Site) -> Option<Inst> {
        let func = self.expander.func();
        match need.kind {
            Kind::Exit(edge) if self.has_block(edge) => {
                func.first_insertion_point(func.target(edge))
            }
            _ => Some(site.place),
        }
    }

    /// Code in an exit block comes after its phis, and so takes the place of the phi.
    fn deliver(&mut self, need: &Need, operand: Use, value: Value) {
        let func = self.expander.func();
        let is_late = |edge| {
            func.use_edge(operand) == Some(edge)
                && func.def_block(value) == Some(func.target(edge))
                && self.has_block(edge)
        };
        match need.kind {
            Kind::Exit(edge) if is_late(edge) => {
                self.expander.queue_replacement(func.result(operand.inst), value)
            }
            _ => self.expander.queue_operand(operand, value),
        }
    }

    /// `scale · value + rest`, of type `ty`.
    fn linear(
        &mut self,
        value: Value,
        scale: i64,
        rest: &Sum,
        ty: Type,
        point: Inst,
    ) -> Option<Value> {
        let key = (value, scale, rest.clone());
        let (func, dominators) = (self.expander.func(), self.expander.loops().dominators());
        if let Some(&known) = self
            .sums
            .get(&key)
            .filter(|&&known| func.ty(known) == ty && dominators.is_available(func, known, point))
        {
            return Some(known);
        }
        let is_relative = ty.is_ptr() && rest.base.is_none();
        let value = if is_relative { value } else { self.narrowed(value, ty.offset_type(), point) };
        let sum = match (rest.is_zero(), is_relative) {
            (true, _) => self.scaled(value, scale, point),
            (false, true) => self.invariant(rest).map(|rest| self.add(value, 1, rest, point))?,
            (false, false) => {
                self.invariant(rest).map(|rest| self.add(rest, scale, value, point))?
            }
        };
        self.sums.insert(key, sum);
        Some(sum)
    }

    fn narrowed(&mut self, value: Value, ty: Type, point: Inst) -> Value {
        match self.expander.func().ty(value) {
            own if own == ty => value,
            own => self.expander.builder(point).cast(
                if own.is_ptr() { CastOp::PtrToInt } else { CastOp::Trunc },
                value,
                ty,
            ),
        }
    }

    fn scaled(&mut self, value: Value, scale: i64, point: Inst) -> Value {
        let (op, operand) = match scale {
            1 => return value,
            2.. if scale.count_ones() == 1 => (BinaryOp::Shl, scale.trailing_zeros().into()),
            _ => (BinaryOp::Mul, scale),
        };
        let operand = self.int(self.expander.func().ty(value), operand);
        self.expander.builder(point).binary(op, value, operand)
    }

    /// `base + scale · index`.
    fn add(&mut self, base: Value, scale: i64, index: Value, point: Inst) -> Value {
        if self.expander.func().ty(base).is_ptr() {
            return self.expander.builder(point).ptr_add(base, 0, &[(index, scale)]);
        }
        let (op, scale) =
            if scale < 0 { (BinaryOp::Sub, scale.wrapping_neg()) } else { (BinaryOp::Add, scale) };
        let scaled = self.scaled(index, scale, point);
        self.expander.builder(point).binary(op, base, scaled)
    }

    fn offset(&mut self, base: Value, offset: i64, point: Inst) -> Value {
        match self.expander.func().ty(base) {
            _ if offset == 0 => base,
            ty if ty.is_ptr() => self.expander.builder(point).ptr_add(base, offset, &[]),
            ty => {
                let offset = self.int(ty, offset);
                self.expander.builder(point).add(base, offset)
            }
        }
    }
}
