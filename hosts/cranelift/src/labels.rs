//! Value labels, by which a debugger finds the variables of the source.
//!
//! Each becomes a debug record where its value is defined. A label can only name a value, so it
//! survives where the variable is one, or the low bits of one. Nor can it be ended: Cranelift shows
//! a value until the label's next, so a variable that loses one of its values must lose them all.

use std::collections::BTreeMap;

use chrec_ir::{CastOp, DebugExpr, DebugKind, DebugRecord, Dominators, Function, Origin, Value};
use cranelift_codegen::ir::{
    self as clif, ValueLabel, ValueLabelAssignments as Assignments, ValueLabelStart,
};
use rustc_hash::FxHashSet;

use crate::Source;

type Labels = BTreeMap<clif::Value, Assignments>;

/// How many labels that stand for others are followed, as in Cranelift's own lowering.
const MAX_ALIASES: usize = 10;

pub(crate) fn import(original: &clif::Function, source: &Source, func: &mut Function) {
    let (dfg, layout) = (&original.dfg, &original.layout);
    for &labelled in dfg.values_labels.iter().flat_map(BTreeMap::keys) {
        let Some(value) = source.values[labelled].expand() else { continue };
        let next = match dfg.value_def(labelled) {
            clif::ValueDef::Param(block, _) => layout.first_inst(block),
            def => def.inst().and_then(|inst| layout.next_inst(inst)),
        };
        if let Some(point) = next.and_then(|next| source.points[next].expand()) {
            let origin = Origin::from_u32(labelled.as_u32());
            func.add_debug_record(point, DebugRecord::new(origin, DebugKind::Value, [value]));
        }
    }
}

/// The labels that a function had, for its export.
pub(crate) struct OldLabels {
    labels: Labels,
    /// Those that stand, at some point, for what no value holds.
    lost: FxHashSet<ValueLabel>,
}

impl OldLabels {
    pub(crate) fn new(func: &Function, labels: Labels) -> Self {
        let (dominators, mut lost) = (Dominators::new(func), FxHashSet::default());
        for inst in func.blocks().flat_map(|block| func.insts(block)) {
            for record in func.debug_records(inst) {
                let is_held = holder(record)
                    .map(DebugExpr::Value)
                    .is_some_and(|value| func.debug_operand(&value, inst, &dominators) == value);
                lost.extend(starts(record, &labels).iter().filter(|_| !is_held).map(|it| it.label));
            }
        }
        Self { labels, lost }
    }

    /// Gives `value` the labels of a record's variable.
    pub(crate) fn attach(&self, record: &DebugRecord, value: clif::Value, new: &mut Labels) {
        for start in starts(record, &self.labels).iter().filter(|it| !self.lost.contains(&it.label))
        {
            let entry = new.entry(value).or_insert_with(|| Assignments::Starts(Vec::new()));
            if let Assignments::Starts(known) = entry
                && !known.contains(start)
            {
                known.push(start.clone());
            }
        }
    }
}

/// The value that holds a record's variable.
pub(crate) fn holder(record: &DebugRecord) -> Option<Value> {
    let mut operand = record.operands.first().filter(|_| record.kind == DebugKind::Value)?;
    while let DebugExpr::Cast(CastOp::Trunc, _, wide) = operand {
        operand = wide;
    }
    let &DebugExpr::Value(value) = operand else { return None };
    Some(value)
}

fn starts<'l>(record: &DebugRecord, labels: &'l Labels) -> &'l [ValueLabelStart] {
    let mut labelled = clif::Value::from_u32(record.origin.as_u32());
    for _ in 0..MAX_ALIASES {
        match labels.get(&labelled) {
            Some(Assignments::Starts(starts)) => return starts,
            Some(Assignments::Alias { value, .. }) => labelled = *value,
            None => break,
        }
    }
    &[]
}
