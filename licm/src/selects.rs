//! Rebuilds an invariant phi as selects before its loop.
//!
//! No condition needs a freeze. The result is used only where the phi ran; then every condition on
//! the way to it was branched on, so it is well defined, and all others lie in arms not chosen.

use crate::limits::SELECTS;
use chrec_ir::{Block, Edge, Function, Inst, Opcode, Predicate, Type, Value};
use chrec_loops::{LoopForest, MergeRegion, can_merge, only_operand};
use smallvec::SmallVec;

pub(crate) fn can_replace(func: &Function, phi: Inst, region: &MergeRegion) -> bool {
    // Structured hosts select only scalars.
    let is_scalar = !matches!(func.ty(func.result(phi)), Type::Opaque(_));
    region.choices() <= SELECTS
        && can_merge(func, func.result(phi))
        && (is_scalar || !func.dialect().structured)
}

/// The phi's operands and conditions must be available at the end of the preheader.
pub(crate) fn replace_phi(func: &mut Function, forest: &LoopForest, phi: Inst, preheader: Block) {
    let value = only_operand(func, phi).unwrap_or_else(|| {
        let region = MergeRegion::new(func, forest, phi).expect("the control flow is as planned");
        let mut outcomes = Outcomes { phi: func.result(phi), known: SmallVec::new() };
        for block in region.blocks() {
            let outcome = outcomes.choose(func, block, preheader);
            outcomes.known.push((block, outcome));
        }
        outcomes.known[outcomes.known.len() - 1].1
    });
    func.replace_all_uses(func.result(phi), value);
    func.remove_inst(phi);
}

/// What the phi will be, given that control goes to it from a block.
struct Outcomes {
    phi: Value,
    known: SmallVec<[(Block, Value); 8]>,
}

impl Outcomes {
    fn along(&self, func: &Function, edge: Edge) -> Option<Value> {
        let to = func.target(edge);
        if Some(to) == func.def_block(self.phi) {
            return Some(func.incoming(self.phi, edge));
        }
        self.known.iter().find(|&&(block, _)| block == to).map(|&(_, value)| value)
    }

    /// Starts from the first edge that leads to the phi, which for a switch is the default if that
    /// does, and lets each later one overrule it.
    fn choose(&self, func: &mut Function, block: Block, preheader: Block) -> Value {
        let end = func.terminator(block);
        let arms: SmallVec<[(usize, Value); 2]> = func
            .out_edges(block)
            .filter_map(|edge| Some((edge.index, self.along(func, edge)?)))
            .collect();
        let mut outcome = arms[0].1;
        for &(index, value) in arms[1..].iter().filter(|&&(_, value)| value != arms[0].1) {
            let key = func.operands(end)[0];
            outcome = if func.opcode(end) == Opcode::Branch {
                func.at_end(preheader).select(key, outcome, value)
            } else {
                let case = func.operands(end)[index];
                let matches = func.at_end(preheader).compare(Predicate::Eq, key, case);
                func.at_end(preheader).select(matches, value, outcome)
            };
            if let Some(name) = func.value_name(self.phi).map(str::to_owned) {
                func.set_value_name(outcome, &name);
            }
        }
        outcome
    }
}
