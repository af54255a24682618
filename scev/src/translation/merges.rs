//! The terms of phis that merge branches.
//!
//! ```text
//! if (a < b) m = a; else m = b;
//! ```
//!
//! One branch decides by which edge the phi is reached, so it is `select(a < b, a, b)`, which the
//! algebra knows as a minimum. That needs both arms to be made of values from before the branch:
//! a load in one arm has no value when the other is taken. Any other merge is a leaf.

use chrec_ir::{Block, Edge, Inst, Opcode, Value};

use super::{Descent, Translator, View};
use crate::algebra::{Op, Term};
use crate::number::Signedness;

impl<'a> Descent<'a, '_> {
    pub(super) fn merge(&mut self, phi: Value, block: Block) -> Option<Term<'a>> {
        let terms = self.terms;
        if !terms.is_forward_merge(block) {
            return Some(terms.opaque(phi));
        }
        if let Some(same) = self.common_incoming(phi, None)? {
            return Some(same);
        }
        let Some((condition, yes, no)) = terms.as_select(phi, block) else {
            return Some(terms.opaque(phi));
        };
        let (yes, no) = self.need_both(yes, no, None)?;
        if !(terms.is_defined_before(yes, block) && terms.is_defined_before(no, block)) {
            return Some(terms.opaque(phi));
        }
        Some(self.need(condition, None)?.select(yes, no))
    }

    pub(super) fn lift_merge(
        &mut self,
        inst: Inst,
        plain: Term<'a>,
        sign: Signedness,
    ) -> Option<Term<'a>> {
        let (phi, block) = (self.terms.func.result(inst), self.terms.func.block_of(inst));
        if let Some(same) = self.common_incoming(phi, Some(sign))? {
            return Some(same);
        }
        let Some((condition, yes, no)) = self.terms.as_select(phi, block) else {
            return Some(plain.lift(sign));
        };
        let lifted = self.lift_choice(condition, yes, no, plain, sign)?;
        Some(if self.terms.is_defined_before(lifted, block) { lifted } else { plain.lift(sign) })
    }

    /// The term that all of a phi's operands have, if there is one.
    fn common_incoming(&mut self, phi: Value, view: View) -> Option<Option<Term<'a>>> {
        let &Translator { func, loops, .. } = self.terms;
        let mut values = func
            .incomings(phi)
            .filter(|(edge, _)| loops.dominators().is_reachable(edge.from))
            .map(|(_, value)| value);
        let first_value = values.next().expect("a reachable block has a reachable predecessor");
        let mut others = values.filter(|&value| value != first_value).peekable();
        // Of what is not computed, hardly anything but a cast or a phi turns out to be a copy.
        let is_read =
            |value| matches!(func.operation(value), Some((Opcode::Load | Opcode::Call, _)));
        let is_copy =
            |value| matches!(func.operation(value), Some((Opcode::Phi | Opcode::Cast(_), _)));
        let differ = |a, b| (is_read(a) || func.def_inst(a).is_none()) && !is_copy(b);
        if others
            .peek()
            .is_some_and(|&second| differ(first_value, second) || differ(second, first_value))
        {
            return Some(None);
        }
        let first = self.need(first_value, view)?;
        // Most phis differ at once. For the others, ask for all the rest before running again.
        if others.next().map_or(Some(first), |second| self.need(second, view))? != first {
            return Some(None);
        }
        let (mut complete, mut same) = (true, true);
        for value in others {
            match self.need(value, view) {
                Some(term) => same &= term == first,
                None => complete = false,
            }
        }
        complete.then_some(same.then_some(first))
    }
}

impl<'a> Translator<'a, '_> {
    /// Whether no edge into the block closes a cycle.
    pub(crate) fn is_forward_merge(&self, block: Block) -> bool {
        let dominators = self.loops.dominators();
        let closes = |edge: &Edge| {
            dominators.is_reachable(edge.from)
                && dominators.rank(edge.from) >= dominators.rank(block)
        };
        self.loops.headed_by(block).is_none()
            && (self.loops.irreducible_entries().is_empty()
                || !self.func.preds(block).iter().any(closes))
    }

    /// The condition and arms of a phi that one branch decides.
    fn as_select(&self, phi: Value, block: Block) -> Option<(Value, Value, Value)> {
        let (condition, [yes, no]) = self.as_diamond(block)?;
        Some((condition, self.func.incoming(phi, yes), self.func.incoming(phi, no)))
    }

    /// The condition that decides by which of two edges a block is entered, the true one first.
    pub(crate) fn as_diamond(&self, block: Block) -> Option<(Value, [Edge; 2])> {
        let (func, dominators) = (self.func, self.loops.dominators());
        let &[first, second] = func.preds(block) else { return None };
        let fork = dominators.idom(block)?;
        let branch =
            Some(func.terminator(fork)).filter(|&inst| func.opcode(inst) == Opcode::Branch)?;
        let leads = |index, edge: Edge| {
            let arm = Edge::new(fork, index);
            arm == edge || dominators.edge_dominates(func, arm, edge.from)
        };
        let (yes, no) = [(first, second), (second, first)]
            .into_iter()
            .find(|&(yes, no)| leads(0, yes) && leads(1, no))?;
        Some((func.operands(branch)[0], [yes, no]))
    }

    /// Whether all leaves of the term have their values by the time that the block is entered.
    pub(crate) fn is_defined_before(&self, term: Term<'a>, block: Block) -> bool {
        let is_late = |value| {
            self.func.def_block(value).is_some_and(|def| {
                !self.loops.dominators().strictly_dominates(def, block)
                    || self.func.def_inst(value) == self.func.last_inst(def)
            })
        };
        term.find(&|_| true, &mut |leaf| matches!(leaf.op, Op::Value(value) if is_late(value)))
            .is_none()
    }
}
