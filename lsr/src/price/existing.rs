//! What the loop's own code costs, once a back end has folded what it can into addresses.
//!
//! ```text
//! %k = add %i, 1        %cell = getelementptr i32, %a, %k        load %cell
//! ```
//!
//! On x86-64 that is the one operand `4(%a,%i,4)`, and costs nothing. To price the two instructions
//! would make any rewrite seem a gain. What cannot be folded is an item, paid for by all its users.

use chrec_ir::{BinaryOp, CastOp, Flags, Inst, Opcode, Value};
use smallvec::{SmallVec, smallvec};

use super::{Formula, Pricer, UNIT};
use crate::body::ONCE;
use crate::derived::power_of_two;
use crate::limits;
use crate::machine::{address_cost, affine_cost, equality_cost, folds_increment};
use crate::search::{Choice, Item, ItemId, Items};
use crate::uses::{Demand, IvUse, Kind, Site};

/// `offset + Σ scale · value`.
#[derive(Clone)]
struct Parts {
    terms: SmallVec<[(Value, i64); 3]>,
    offset: i64,
}

impl Pricer<'_> {
    /// A variable's item includes its increment.
    pub(super) fn add_nodes(&mut self) {
        let copy = Item { cost: self.overlap_cost(), registers: 1, items: Items::new() };
        for variable in 0..self.derived.variables.len() {
            let copy = self.add_item(copy.clone());
            self.copies.push(copy);
            self.nodes.push(variable as ItemId);
        }
        for position in self.nodes.len()..self.derived.nodes.len() {
            let node = &self.derived.nodes[position];
            let (inst, root) = (node.inst, node.roots[0]);
            let item = if self.is_variable(node.value) { root } else { self.add_instruction(inst) };
            self.nodes.push(item);
        }
    }

    /// What it costs if a phi outlives its increment: a copy, and maybe a block on the back edge for it.
    pub(super) fn overlap_cost(&self) -> i64 {
        ONCE * i64::from(self.target.costs.copy) + if self.target.rematerializes { UNIT } else { 0 }
    }

    /// Whether the value is a variable's phi or its next value.
    fn is_variable(&self, value: Value) -> bool {
        self.derived.node(value).is_some_and(|node| {
            let variable = &self.derived.variables[node.roots[0] as usize];
            value == variable.phi || value == variable.next
        })
    }

    fn add_instruction(&mut self, inst: Inst) -> ItemId {
        let mut items = Items::new();
        for &operand in self.body.func.operands(inst) {
            self.add_operand(operand, inst, &mut items);
        }
        let cost = self.body.weight_at(inst) * self.instruction_cost(inst);
        self.add_item(Item { cost, registers: 0, items })
    }

    fn instruction_cost(&self, inst: Inst) -> i64 {
        let (func, target, costs) = (self.body.func, self.target, &self.target.costs);
        if let Some(Parts { mut terms, offset }) = self.parts(inst) {
            terms.sort_by_key(|&(_, scale)| scale != 1);
            let (first, others) =
                terms.split_first().map_or((1, &[][..]), |(first, others)| (first.1, others));
            return affine_cost(target, first, false, offset)
                + others
                    .iter()
                    .map(|&(_, scale)| affine_cost(target, scale, true, 0))
                    .sum::<i64>();
        }
        let is_computed_here = |value| {
            func.def_inst(value)
                .is_some_and(|def| !func.is_phi(def) && func.block_of(def) == func.block_of(inst))
        };
        i64::from(match func.opcode(inst) {
            Opcode::Cast(CastOp::Trunc | CastOp::PtrToInt) => 0,
            // Such machines clear the upper half of a register when they write the lower.
            Opcode::Cast(CastOp::ZExt)
                if target.add_sets_flags && is_computed_here(func.operands(inst)[0]) =>
            {
                0
            }
            Opcode::Cast(_) => costs.extend,
            Opcode::Binary(BinaryOp::Mul) => costs.multiply,
            Opcode::Binary(op) if op.divides() => 2 * costs.multiply,
            _ => costs.shift + if target.two_address { costs.copy } else { 0 },
        })
    }

    /// An instruction as a sum of its operands.
    fn parts(&self, inst: Inst) -> Option<Parts> {
        let (body, func) = (self.body, self.body.func);
        let mut parts = Parts { terms: SmallVec::new(), offset: 0 };
        let mut add = |value, scale: i64| match body.constant(value) {
            Some(constant) => {
                parts.offset = parts.offset.wrapping_add(constant.wrapping_mul(scale))
            }
            None => parts.terms.push((value, scale)),
        };
        let is_sum = |op| op == BinaryOp::Add || func.flags(inst).contains(Flags::DISJOINT);
        match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Binary(op), &[a, b]) if is_sum(op) => {
                [a, b].into_iter().for_each(|value| add(value, 1))
            }
            (Opcode::Binary(BinaryOp::Sub), &[a, b]) => {
                [(a, 1), (b, -1)].into_iter().for_each(|(value, scale)| add(value, scale))
            }
            (Opcode::Binary(BinaryOp::Mul), &[a, b]) => add(a, body.constant(b)?),
            (Opcode::Binary(BinaryOp::Shl), &[a, b]) => {
                add(a, power_of_two(body.constant(b)?, 63)?)
            }
            (Opcode::PtrAdd, &[base, ref indices @ ..]) => {
                let addressing = func.addressing(inst);
                add(base, 1);
                indices
                    .iter()
                    .zip(addressing.scales())
                    .for_each(|(&index, &scale)| add(index, scale));
                parts.offset = parts.offset.wrapping_add(addressing.offset());
            }
            _ => return None,
        }
        Some(parts)
    }

    /// Adds what it takes to have a node or an invariant in a register at a place.
    fn add_operand(&mut self, value: Value, place: Inst, items: &mut Items) {
        let Some(position) = self.derived.position(value) else {
            if let Some(addend) = self.derived.invariant(self.body, value) {
                self.add_addend(&addend, items);
            }
            return;
        };
        let copy =
            self.copies.get(position).copied().filter(|_| self.is_overwritten(position, place));
        for item in [self.nodes[position]].into_iter().chain(copy) {
            items.extend(
                (items.len() > limits::USERS_OF_INCREMENT || !items.contains(&item))
                    .then_some(item),
            );
        }
    }

    /// Whether a variable's increment must have run by a place. A back end delays it if it can.
    fn is_overwritten(&self, variable: usize, place: Inst) -> bool {
        let (body, func) = (self.body, self.body.func);
        let (next, block) = (self.derived.variables[variable].next, func.block_of(place));
        let is_last = place == func.terminator(block);
        let holds_it = |operand: chrec_ir::Use| match func.use_block(operand) {
            user if user != block => {
                body.forest.contains(body.lp, user)
                    && body.forest.dominators().dominates(user, block)
            }
            _ => {
                is_last
                    || ((func.effects(operand.inst).is_observable()
                        || func.opcode(operand.inst) == Opcode::BlackBox)
                        && func.precedes(operand.inst, place))
            }
        };
        func.uses(next).nth(limits::USERS_OF_INCREMENT).is_none() && func.uses(next).any(holds_it)
    }

    pub(super) fn add_existing(&mut self, iv_use: &IvUse) {
        let (body, site, mut items) = (self.body, &iv_use.sites[0], Items::new());
        let mut values: SmallVec<[Value; 2]> = iv_use.sites.iter().map(|site| site.value).collect();
        let cost = match &iv_use.kind {
            Kind::Address => self.existing_addresses(iv_use, &mut items),
            Kind::Offset => self.existing_offset(iv_use, &mut items),
            Kind::Value(demand) => self.existing_value(site, *demand, &mut items),
            Kind::Exit(_) => {
                self.add_operand(site.value, site.place, &mut items);
                0
            }
            Kind::Test(test) => {
                values = SmallVec::from_slice(body.func.operands(test.compare));
                for &value in &values {
                    if self.derived.node(value).is_some() {
                        self.add_operand(value, site.place, &mut items);
                    } else if let Some(limit) = self.derived.invariant(body, value) {
                        self.add_limit(&limit, &mut items);
                    }
                }
                let is_fresh = body.func.def_inst(values[0]).is_some_and(|def| {
                    !body.func.is_phi(def)
                        && body.func.block_of(def) == body.func.block_of(site.place)
                });
                let with_zero = test.predicate.is_equality() && body.constant(values[1]) == Some(0);
                site.weight * equality_cost(self.target, with_zero, is_fresh)
            }
        };
        let mut variables: Items = values
            .iter()
            .filter_map(|&value| self.derived.node(value))
            .flat_map(|node| node.roots.iter().copied())
            .collect();
        variables.sort_unstable();
        variables.dedup();
        self.add_choice(Choice { cost, items, variables }, Formula::Existing);
    }

    fn existing_value(&mut self, site: &Site, demand: Demand, items: &mut Items) -> i64 {
        let mut value = site.value;
        if self.target.three_part_add && self.opened(value).is_some() {
            let (Parts { terms, .. }, (shared, own)) = self.address_mode(site);
            if terms[..] != [(value, 1)] {
                terms.iter().for_each(|&(part, _)| self.add_operand(part, site.place, items));
                let scale = terms.iter().map(|&(_, scale)| scale).max().unwrap_or(1);
                let last = if shared == 0 {
                    affine_cost(self.target, scale, true, 0)
                } else {
                    self.target.costs.add.into()
                };
                return site.weight * (last + shared + own);
            }
        }
        if demand == Demand::Extension
            && self.derived.position(value).is_some_and(|it| it < self.derived.variables.len())
        {
            self.add_operand(value, site.place, items);
            return site.weight * i64::from(self.target.costs.extend);
        }
        if demand == Demand::Index
            && self.target.addresses.index_with_offset
            && let Some(Parts { terms, .. }) = self.opened(value)
            && let [(operand, 1)] = terms[..]
        {
            value = operand;
        }
        let source = match self.body.func.operation(value) {
            Some((Opcode::Cast(CastOp::Trunc), &[wide])) => wide,
            _ => value,
        };
        let is_copied = demand == Demand::Copy && self.is_variable(source);
        match self.derived.position(source).filter(|_| is_copied) {
            Some(position) => items.push(self.nodes[position]),
            None => self.add_operand(value, site.place, items),
        }
        if is_copied { site.weight * i64::from(self.target.costs.copy) } else { 0 }
    }

    fn existing_offset(&mut self, iv_use: &IvUse, items: &mut Items) -> i64 {
        let (body, site) = (self.body, &iv_use.sites[0]);
        let addressing = body.func.addressing(site.place);
        let extends = body.bits(site.value) < Some(iv_use.recurrence.bits());
        let demand = if extends { Demand::Register } else { Demand::Index };
        self.existing_value(site, demand, items)
            + self.offset_cost(iv_use, addressing.scales()[0], false, addressing.offset())
            + if extends { site.weight * i64::from(self.target.costs.extend) } else { 0 }
    }

    fn existing_addresses(&mut self, iv_use: &IvUse, items: &mut Items) -> i64 {
        let (mut shared, mut own, mut weight) = (0, 0, 0);
        for site in &iv_use.sites {
            let (parts, costs) = self.address_mode(site);
            parts.terms.iter().for_each(|&(value, _)| self.add_operand(value, site.place, items));
            if costs != (0, 0) {
                let runs = site.weight;
                (shared, own, weight) = (shared.max(costs.0), own + costs.1 * runs, weight + runs);
            }
        }
        items.sort_unstable();
        items.dedup();
        let steps_on = |site: &Site| {
            let variable = self
                .derived
                .position(site.value)
                .and_then(|position| self.derived.variables.get(position));
            variable.is_some_and(|variable| {
                self.body.func.def_block(variable.next) == Some(self.body.func.block_of(site.place))
            })
        };
        let folds = folds_increment(self.target, iv_use.recurrence.constant_step())
            && iv_use.sites.iter().any(steps_on);
        shared * weight.min(ONCE) + own
            - if folds { ONCE * i64::from(self.target.costs.add) } else { 0 }
    }

    /// The parts of a node that is no variable.
    fn opened(&self, value: Value) -> Option<Parts> {
        let parts =
            self.parts(self.derived.node(value).filter(|_| !self.is_variable(value))?.inst)?;
        parts
            .terms
            .iter()
            .all(|&(part, _)| self.body.bits(part) == self.body.bits(value))
            .then_some(parts)
    }

    /// Opens the instructions behind an address for as long as two registers hold what is left.
    fn address_mode(&self, site: &Site) -> (Parts, (i64, i64)) {
        let cost_of = |parts: &Parts| match parts.terms[..] {
            [(_, scale)] => Some(address_cost(self.target, site.size, scale, false, parts.offset)),
            [(_, 1), (_, scale)] | [(_, scale), (_, 1)] => {
                Some(address_cost(self.target, site.size, scale, true, parts.offset))
            }
            _ => None,
        };
        let mut mode = (Parts { terms: smallvec![(site.value, 1)], offset: 0 }, (0, 0));
        for _ in 0..limits::FOLDED {
            let (parts, cost) = &mode;
            let deeper = parts.terms.iter().enumerate().find_map(|(position, &(value, scale))| {
                let (inner, mut parts) = (self.opened(value)?, parts.clone());
                parts.terms.remove(position);
                parts.terms.extend(
                    inner.terms.iter().map(|&(part, factor)| (part, factor.wrapping_mul(scale))),
                );
                parts.offset = parts.offset.wrapping_add(inner.offset.wrapping_mul(scale));
                let saved = self.instruction_cost(self.body.func.def_inst(value)?);
                cost_of(&parts)
                    .filter(|new| new.0 + new.1 < cost.0 + cost.1 + saved)
                    .map(|new| (parts, new))
            });
            match deeper {
                Some(deeper) => mode = deeper,
                None => break,
            }
        }
        mode
    }
}
