//! Bounds the travel of an access by the size of objects.
//!
//! ```text
//! for (size_t i = 0; i < n; i++) a[i + n] = a[i];
//! ```
//!
//! No flag says that `8·i` is short of a lap of the address space. But `a[i]` is accessed in every
//! iteration, and always in the object of `a`. Two addresses in one object are less than half a lap apart,
//! so each true step is 8 and not `8 - 2^64`, and all of them together fit the object. As the loop runs to
//! its end, that also bounds `n`, which may in turn bound the step of a loop further out.

use chrec_ir::{Block, Function, Opcode, Value, ValueDef};
use chrec_loops::{Loop, merged_values};
use chrec_scev::{Expr, Factor, Kind};

use super::{Model, Place};
use crate::interval::Interval;
use crate::limits;
use crate::polynomial::{Poly, Var};
use crate::rows::Row;
use crate::system::System;

/// No object is larger than the widest address space that a 64-bit machine maps.
const LARGEST_OBJECT_BITS: u32 = 57;
/// Where addresses are integers, steps this short are still taken to stay in one object: unmapped
/// pages lie between it and the rest of a lap.
const PAGE: i128 = 4096;

/// An access in every iteration of a loop, at equal steps.
struct Walk {
    lp: Loop,
    iteration: Var,
    step: Poly,
    /// The exact count, if the loop is sure to run to it.
    count: Option<Expr>,
}

/// How far apart two bytes of one object can be, for addresses of this width.
pub(crate) fn largest_object(bits: u32) -> i128 {
    1 << (bits - 1).min(LARGEST_OBJECT_BITS)
}

/// Whether all that a pointer may be derived from is an object, a parameter, a load or a call.
fn has_an_object(func: &Function, pointer: Value) -> bool {
    let (mut sources, mut done) = (vec![pointer], 0);
    while let Some(&source) = sources.get(done) {
        done += 1;
        let inst = match func.def(source) {
            ValueDef::Result(inst, _) => inst,
            ValueDef::Symbol(symbol, _) if func.symbol(symbol).object.is_none() => return false,
            _ if func.as_const(source).is_some() => return false,
            _ => continue,
        };
        let operands = match (func.opcode(inst), func.operands(inst)) {
            (Opcode::PtrAdd, operands) => &operands[..1],
            // One that reads nothing may well pass an argument on, as `llvm.ptrmask` does.
            (Opcode::Call, operands) if func.effects(inst).reads.is_empty() => &operands[1..],
            (Opcode::Opaque, _) => return false,
            _ => merged_values(func, source).unwrap_or_default(),
        };
        for &operand in operands.iter().filter(|&&it| func.ty(it) == func.ty(pointer)) {
            if sources.len() == limits::POINTER_SOURCES {
                return false;
            }
            sources.extend((!sources.contains(&operand)).then_some(operand));
        }
    }
    true
}

impl Model<'_, '_> {
    /// Adds what the accesses of other iterations show. The system has the definitions of `vars`.
    pub(super) fn bound_by_object(
        &mut self,
        place: &Place,
        mut vars: Vec<Var>,
        system: &mut System,
    ) {
        // A pointer that is made of an integer may reach any object.
        let func = self.scev.func();
        let is_integer = |base| match self.scev.kind(base) {
            Ok(Kind::Constant(_)) => true,
            Ok(Kind::Symbol(symbol)) => func.symbol(symbol).object.is_none(),
            Ok(Kind::Value(value)) => !has_an_object(func, value),
            Ok(Kind::Frozen(_)) => true,
            _ => false,
        };
        let longest_step =
            if place.base.is_none_or(is_integer) { PAGE } else { 1 << (place.bits - 1) };
        let (reach, mut walks) = (largest_object(place.bits), Vec::new());
        self.find_walks(place, &mut walks);
        // Each walk that is bounded may bound the step of another.
        while let Some((position, steps)) = walks.iter().enumerate().find_map(|(position, walk)| {
            let is_short = |steps: &Interval| steps.within(Interval::around_zero(longest_step));
            let rough = Some(system.rough_range_of(&walk.step)).filter(is_short);
            Some((position, rough.or_else(|| Some(system.range_of(&walk.step)).filter(is_short))?))
        }) {
            let Walk { lp, iteration, step, count } = walks.remove(position);
            let travel = &step * &Poly::var(iteration);
            if !system.rough_range_of(&travel).within(Interval::around_zero(reach)) {
                system.add(Row::new(travel, Interval::around_zero(reach)));
            }
            let Some(count) = count.filter(|_| steps.lo >= 0 || steps.hi <= 0) else { continue };
            let count = self.count(count, lp);
            // The last trip may leave before it comes to the access.
            let travel = (&step * &count.plus(-1)).scaled(if steps.hi <= 0 { -1 } else { 1 });
            if system.rough_range_of(&travel).hi > reach {
                let mut new = self.closure(count.vars());
                new.retain(|var| !vars.contains(var));
                self.add_definitions(&new, system);
                vars.append(&mut new);
                system.add(Row::at_most(travel, reach));
                system.settle();
            }
        }
    }

    /// Goes outwards from the access as long as each iteration comes to it, by equal steps.
    fn find_walks(&mut self, place: &Place, walks: &mut Vec<Walk>) {
        let (scev, forest) = (self.scev, self.scev.loops());
        let Some(innermost) = forest.loop_of(place.block).filter(|_| place.is_sure) else { return };
        // The first byte that is accessed in the first iteration of each inner loop, and what decides
        // whether that happens.
        let helpers = place.plain.vars().filter(|&var| self.unknown(var).factor.is_none());
        let mut first =
            helpers.fold(place.plain.clone(), |it, var| it.substituted(var, &Poly::default()));
        let mut deciders: Vec<Expr> = place.base.into_iter().chain(place.length).collect();
        let mut block = place.block;
        for lp in forest.ancestors(innermost).take(limits::WALKED_LOOPS) {
            let Some(anchor) = self.anchor(lp, block, &mut deciders) else { return };
            let Some(iteration) = self.iteration(lp) else { return };
            let step = first.cofactor(iteration);
            first = first.substituted(iteration, &Poly::default());
            let is_fixed = |var| match self.unknown(var).factor {
                Some(Factor::Iteration(other)) => !forest.encloses(lp, other),
                Some(Factor::Integer(expr, _)) => scev.is_invariant(expr, lp) == Ok(true),
                None => false,
            };
            if first.is_lost()
                || !step.vars().chain(first.vars()).all(is_fixed)
                || !deciders.iter().all(|&expr| scev.is_invariant(expr, lp) == Ok(true))
            {
                return;
            }

            let mut exits = forest.exiting_blocks(lp);
            let exit = exits.next().filter(|_| exits.next().is_none() && scev.runs_through(lp));
            let count = exit.and_then(|_| scev.exact_count(lp).ok());
            if step.as_constant() != Some(0) {
                walks.push(Walk { lp, iteration, step, count });
            }

            // Every run of this loop comes to the anchor, or else all with the same count do.
            let dominators = forest.dominators();
            if !forest.exiting_blocks(lp).all(|exit| dominators.dominates(anchor, exit)) {
                let is_before = exit.is_some_and(|exit| dominators.dominates(exit, anchor));
                let Some(count) = count.filter(|_| is_before) else { return };
                deciders.push(count);
            }
            block = forest.header(lp);
        }
    }

    /// A block that runs in every full iteration, and from which the conditions that this adds to
    /// `deciders` lead to `block`.
    fn anchor(&self, lp: Loop, mut block: Block, deciders: &mut Vec<Expr>) -> Option<Block> {
        let (func, forest) = (self.scev.func(), self.scev.loops());
        if forest.has_irreducible_cycle(lp) {
            return None;
        }
        for _ in 0..limits::WALKED_BLOCKS {
            if forest.dominates_latches(lp, block) {
                return Some(block);
            }
            let entries =
                forest.headed_by(block).map_or(func.preds(block), |it| forest.entry_edges(it));
            let &[edge] = entries else { return None };
            let (source, terminator) = (forest.loop_of(edge.from)?, func.terminator(edge.from));
            block = edge.from;
            match func.opcode(terminator) {
                _ if source != lp && forest.exit_edges(source).len() == 1 => {
                    block = Some(forest.header(source))
                        .filter(|_| forest.parent(source) == Some(lp))?;
                }
                _ if source != lp => return None,
                Opcode::Jump => {}
                Opcode::Branch => {
                    deciders.push(self.scev.local_value(func.operands(terminator)[0]).ok()?)
                }
                _ => return None,
            }
        }
        None
    }
}
