//! Value labels, by which a debugger finds the variables of the source.
//!
//! Each becomes a debug record where its value is defined. A label can only name a value, so it
//! survives where the variable is one, or the low bits of one, and is dropped otherwise.

use std::collections::BTreeMap;

use chrec_ir::{CastOp, DebugExpr, DebugKind, DebugRecord, Function, Origin, Value};
use cranelift_codegen::ir::{self as clif, ValueLabelAssignments as Assignments, ValueLabelStart};

use crate::Source;

pub(crate) type Labels = BTreeMap<clif::Value, Assignments>;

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

/// The value that holds a record's variable, and the variable's labels.
pub(crate) fn of_record<'l>(
    record: &DebugRecord,
    old: &'l Labels,
) -> Option<(Value, &'l [ValueLabelStart])> {
    let mut operand = record.operands.first().filter(|_| record.kind == DebugKind::Value)?;
    while let DebugExpr::Cast(CastOp::Trunc, _, wide) = operand {
        operand = wide;
    }
    let &DebugExpr::Value(value) = operand else { return None };
    let mut labelled = clif::Value::from_u32(record.origin.as_u32());
    for _ in 0..MAX_ALIASES {
        match old.get(&labelled)? {
            Assignments::Starts(starts) => return Some((value, starts)),
            Assignments::Alias { value, .. } => labelled = *value,
        }
    }
    None
}

pub(crate) fn attach(labels: &mut Labels, value: clif::Value, starts: &[ValueLabelStart]) {
    let entry = labels.entry(value).or_insert_with(|| Assignments::Starts(Vec::new()));
    if let Assignments::Starts(known) = entry {
        let new: Vec<_> = starts.iter().filter(|start| !known.contains(start)).cloned().collect();
        known.extend(new);
    }
}
