//! The chains of instructions by which induction variables step.
//!
//! ```text
//! for (i = 0; ; i = (i + s) - 2) { if (done) break; ... }        // hoisted above the test: i + s, then - 2
//! ```
//!
//! Each link is pure and needs only the phi and its steps, so it has the same value wherever those are
//! available. Only its flags may have rested on the tests above it; those that are not proved anew go.

use chrec_ir::{Behavior, BinaryOp, Flags, Inst, Opcode, OverflowOp, Value};
use smallvec::SmallVec;

use crate::edits::Edit;
use crate::limits;
use crate::{ExpandError, Expander};

/// An instruction of a chain, and which of its operands leads back to the phi. The others are steps.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub(crate) inst: Inst,
    carrier: usize,
}

pub(crate) struct Chain {
    pub(crate) phi: Value,
    /// From the increment back to the phi.
    pub(crate) links: SmallVec<[Link; 2]>,
}

impl Expander<'_> {
    /// Moves a whole chain of increments (add, sub, cast, pointer add, back to a loop's phi) above
    /// `point`, or moves nothing.
    ///
    /// If the increment strictly dominates the point already, this succeeds at once; otherwise it
    /// stops at the first link that does. It refuses unless the point dominates the increment, the
    /// phi dominates the point, the point is no phi, and each step strictly dominates the point.
    /// Flags that cannot be proved at the new place go when the expander [finishes](Self::finish).
    #[doc(alias = "hoistIVInc")]
    pub fn hoist_iv_increment(&mut self, increment: Value, point: Inst) -> Result<(), ExpandError> {
        let (func, dominators) = (self.func(), self.loops().dominators());
        if !func.has_value(increment) || !func.has_inst(point) {
            return Err(chrec_scev::Error::Foreign.into());
        }
        if dominators.is_available(func, increment, point) {
            return Ok(());
        }
        self.check_point(point)?;
        let chain = self.chain_of(increment).ok_or(ExpandError::NotAnIncrement)?;
        let late: SmallVec<[Link; 2]> = chain
            .links
            .iter()
            .copied()
            .take_while(|link| !dominators.inst_strictly_dominates(func, link.inst, point))
            .collect();
        // An instruction cannot be moved above itself.
        if !dominators.is_available(func, chain.phi, point)
            || !late.iter().all(|link| dominators.inst_strictly_dominates(func, point, link.inst))
        {
            return Err(ExpandError::OutOfOrder);
        }
        if let Some(step) = late
            .iter()
            .flat_map(|&link| self.steps_of(link))
            .find(|&step| !dominators.is_available(func, step, point))
        {
            return Err(ExpandError::NotAvailable(step));
        }
        // In some hosts a pointer add is undefined out of bounds, even if nothing uses it.
        let is_movable =
            |link: &Link| !func.effects(link.inst).behavior.contains(Behavior::MAY_BE_UNDEFINED);
        if !late.iter().all(is_movable) {
            return Err(ExpandError::NotAnIncrement);
        }
        for &Link { inst, .. } in late.iter().rev() {
            let was_before = self.func().next_inst(inst).expect("an increment is no terminator");
            let needs_no_proof = self.func().flags(inst).is_empty()
                || self
                    .scev
                    .with_invariance(|service, func, loops| {
                        service.passes(func, loops, point, inst)
                    })
                    .is_ok();
            self.scev.func_mut().move_before(inst, point);
            self.edits.push(Edit::Moved { inst, was_before });
            if !needs_no_proof {
                self.edits.push(Edit::KeepFlags(inst, self.proved_flags(inst)));
            }
        }
        Ok(())
    }

    /// Whether a phi steps by a chain that is as cheap as the expander would make it: adds, subs,
    /// casts and pointer adds of values from before the loop, with no multiplication implied.
    #[doc(alias = "isExpandedAddRecExprPHI")]
    pub fn is_expanded_form(&self, phi: Value) -> bool {
        let (func, loops) = (self.func(), self.loops());
        let lp = func.has_value(phi).then(|| loops.loop_of_phi(func, phi)).flatten();
        let Some((lp, chain)) = lp.and_then(|lp| Some((lp, self.chain_into(phi)?))) else {
            return false;
        };
        chain.links.iter().all(|&link| {
            let is_unscaled = func.opcode(link.inst) != Opcode::PtrAdd
                || func.addressing(link.inst).scales().iter().all(|&scale| scale == 1);
            is_unscaled && self.steps_of(link).all(|step| !loops.defines(func, lp, step))
        })
    }

    /// The one value that a header phi takes along the back edges.
    pub(crate) fn increment_of(&self, phi: Value) -> Option<Value> {
        self.func().has_value(phi).then(|| self.loops().next_value(self.func(), phi))?
    }

    pub(crate) fn chain_into(&self, phi: Value) -> Option<Chain> {
        self.chain_to(self.increment_of(phi)?, &|found| found == phi)
    }

    /// The chain to the phi that the increment feeds, or else to any phi of a loop around it.
    fn chain_of(&self, increment: Value) -> Option<Chain> {
        let (func, loops) = (self.func(), self.loops());
        let block = func.def_block(increment)?;
        let is_around = |phi| {
            func.def_block(phi)
                .and_then(|header| loops.headed_by(header))
                .is_some_and(|lp| loops.contains(lp, block))
        };
        self.chain_to(increment, &|phi| self.increment_of(phi) == Some(increment))
            .or_else(|| self.chain_to(increment, &is_around))
    }

    fn chain_to(&self, increment: Value, is_goal: &dyn Fn(Value) -> bool) -> Option<Chain> {
        let func = self.func();
        let (mut links, mut value) = (SmallVec::<[Link; 2]>::new(), increment);
        for _ in 0..limits::INCREMENT_CHAIN {
            match func.def_inst(value).map(|inst| (inst, func.opcode(inst))) {
                Some((_, Opcode::Phi)) if is_goal(value) => {
                    return Some(Chain { phi: value, links });
                }
                Some((
                    inst,
                    Opcode::Binary(BinaryOp::Add | BinaryOp::Sub)
                    | Opcode::Cast(_)
                    | Opcode::PtrAdd,
                )) => links.push(Link { inst, carrier: 0 }),
                // A dead end: go back to the last addition whose other operand is untried.
                _ => {
                    let has_choice = |link: &Link| {
                        link.carrier == 0 && func.opcode(link.inst) == Opcode::Binary(BinaryOp::Add)
                    };
                    links.truncate(links.iter().rposition(has_choice)? + 1);
                    links.last_mut()?.carrier = 1;
                }
            }
            value = links.last().map(|link| func.operands(link.inst)[link.carrier])?;
        }
        None
    }

    pub(crate) fn steps_of(&self, link: Link) -> impl Iterator<Item = Value> + '_ {
        let operands = self.func().operands(link.inst).iter().enumerate();
        operands.filter(move |&(position, _)| position != link.carrier).map(|(_, &operand)| operand)
    }

    /// Those of an add's or a sub's flags that hold where it stands.
    pub(crate) fn proved_flags(&self, inst: Inst) -> Flags {
        let func = self.func();
        let checks = match func.opcode(inst) {
            Opcode::Binary(BinaryOp::Add) => {
                [(Flags::NUW, OverflowOp::UAdd), (Flags::NSW, OverflowOp::SAdd)]
            }
            Opcode::Binary(BinaryOp::Sub) => {
                [(Flags::NUW, OverflowOp::USub), (Flags::NSW, OverflowOp::SSub)]
            }
            _ => return Flags::NONE,
        };
        let holds = |&(flag, op): &(Flags, OverflowOp)| {
            func.flags(inst).contains(flag)
                && self.scev.never_wraps(op, func.operands(inst)[0], func.operands(inst)[1], inst)
                    == Ok(true)
        };
        checks
            .iter()
            .filter(|check| holds(check))
            .fold(Flags::NONE, |flags, &(flag, _)| flags | flag)
    }
}
