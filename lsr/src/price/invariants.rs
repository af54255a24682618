//! What an invariant costs: the code before the loop, and a register throughout it.
//!
//! ```text
//! for (i = 0; i < m; i++) a[n + i] = 0;        // (a + 4·n) + 4·i
//! ```
//!
//! `a + 4·n` takes one instruction, spread over the trips, and one register, shared by all the
//! formulas that name it. Had it been `a` alone, and were `a` live in the loop anyway, it would be free.

use chrec_expander::Request;
use chrec_ir::{CastOp, Costs, Opcode, Value};
use chrec_scev::{Expr, Kind};

use super::{Pricer, REGISTER};
use crate::body::has_address;
use crate::machine::affine_cost;
use crate::recurrence::Invariant;
use crate::search::{Item, Items};

impl Pricer<'_> {
    /// What any register costs: it may have to be saved around the loop.
    pub(super) fn register(&self) -> i64 {
        REGISTER + self.outside * i64::from(self.target.costs.copy) / 2
    }

    /// The cost of computing an invariant; `None` if that cannot be done.
    pub(super) fn setup(&mut self, invariant: &Invariant) -> Option<i64> {
        let of_base = invariant.base.map_or(Some(0), |base| self.cost_of_base(base))?;
        if self.derived.existing.contains(invariant) {
            return Some(0);
        }
        Some(of_base + if invariant.offset == 0 { 0 } else { self.target.costs.add.into() })
    }

    fn cost_of_base(&mut self, base: Expr) -> Option<i64> {
        let scev = self.body.scev;
        if scev.as_leaf(base).is_some() {
            return (base.ty().is_ptr() || self.reads_only_addresses(base)).then_some(0);
        }
        if let Some(&known) = self.bases.get(&base) {
            return known;
        }
        let cost = self.cost_of_sum(base);
        self.bases.insert(base, cost);
        cost
    }

    /// A sum is built up from its pointer, or else from an addend that needs no scaling.
    fn cost_of_sum(&mut self, sum: Expr) -> Option<i64> {
        let scev = self.body.scev;
        let object = scev.pointer_base(sum);
        let integer = object.map_or(Ok(sum), |object| scev.sub(sum, object)).ok()?;
        let is_unscaled = |(coefficient, _)| coefficient == 1;
        let first = match object {
            Some(_) => None,
            None => scev.addends(integer).ok()?.position(is_unscaled).or(Some(0)),
        };
        let mut cost = 0;
        for (position, (coefficient, addend)) in scev.addends(integer).ok()?.enumerate() {
            cost += self.cost_of_addend(addend)?
                + affine_cost(self.target, coefficient as i64, Some(position) != first, 0);
        }
        Some(cost)
    }

    fn cost_of_addend(&mut self, addend: Expr) -> Option<i64> {
        let (body, scev) = (self.body, self.body.scev);
        if scev.as_leaf(addend).is_some() {
            return self.reads_only_addresses(addend).then_some(0);
        }
        if let Some(&known) = self.addends.get(&addend) {
            return known;
        }
        let instructions = match scev.kind(addend).ok()? {
            _ if !self.reads_only_addresses(addend) => None,
            Kind::Cast(CastOp::PtrToInt, pointer) => has_address(pointer.ty()).then_some(0),
            Kind::Cast(op, operand) if scev.as_leaf(operand).is_some() => {
                Some((op != CastOp::Trunc).into())
            }
            _ => body.expander.cost(&Request::new(addend, body.entry)).ok().map(|it| it.weight()),
        };
        let cost = instructions.map(|instructions| i64::from(instructions * Costs::INSTRUCTION));
        self.addends.insert(addend, cost);
        cost
    }

    /// Whether each pointer in an integer expression may be read as an integer.
    fn reads_only_addresses(&self, expr: Expr) -> bool {
        let (func, scev) = (self.body.func, self.body.scev);
        let is_readable = |leaf: Value| has_address(func.ty(leaf));
        match scev.as_leaf(expr) {
            Some(leaf) => is_readable(leaf),
            None => scev.leaves(expr).is_ok_and(|leaves| leaves.into_iter().all(is_readable)),
        }
    }

    /// Adds the item for an invariant in a register.
    pub(super) fn add_register(&mut self, invariant: &Invariant, items: &mut Items) -> Option<()> {
        let item = match self.registers.get(invariant) {
            Some(&known) => known,
            None => {
                let item = self.invariant_item(invariant).map(|item| self.add_item(item));
                self.registers.insert(*invariant, item);
                item
            }
        }?;
        if !items.contains(&item) {
            items.push(item);
        }
        Some(())
    }

    fn invariant_item(&mut self, invariant: &Invariant) -> Option<Item> {
        let setup = self.setup(invariant)?;
        let is_free = |value| {
            matches!(self.body.func.operation(value), Some((Opcode::StackSlot, _)))
                || (invariant.offset == 0 && self.pressure.held.contains(&value))
        };
        if invariant.base.and_then(|base| self.body.scev.as_leaf(base)).is_some_and(is_free) {
            return Some(Item::default());
        }
        Some(Item {
            cost: setup * self.outside + self.register(),
            registers: 1,
            items: Items::new(),
        })
    }

    /// The same, unless an addition can take the invariant as it is.
    pub(super) fn add_addend(&mut self, addend: &Invariant, items: &mut Items) -> Option<()> {
        let is_immediate =
            addend.as_constant().is_some_and(|it| self.target.add_immediates.contains(&it));
        if is_immediate { Some(()) } else { self.add_register(addend, items) }
    }

    /// The same for a comparison.
    pub(super) fn add_limit(&mut self, limit: &Invariant, items: &mut Items) -> Option<()> {
        let is_immediate =
            limit.as_constant().is_some_and(|it| self.target.compare_immediates.contains(&it));
        if is_immediate { Some(()) } else { self.add_register(limit, items) }
    }
}
