//! Value labels follow the variables that they name.

use chrec::{Pipeline, Remarks};
use cranelift_codegen::ir::{
    self as clif, RelSourceLoc, ValueLabel, ValueLabelAssignments, ValueLabelStart,
};

use crate::{compile, parse, rewritten};

/// `v3` and `v4` are equal counters, and `v5` holds a sum.
const SUM: &str = "function %f(i64, i32) -> i32 {
block0(v0: i64, v1: i32):
    v2 = iconst.i32 0
    v20 = iconst.i32 1
    jump block1(v2, v2, v2)
block1(v3: i32, v4: i32, v5: i32):
    v6 = sextend.i64 v3
    v7 = iadd v0, v6
    v8 = load.i32 notrap v7
    v9 = iadd v5, v8
    v10 = bxor v9, v4
    v11 = iadd v3, v20
    v12 = iadd v4, v20
    v13 = icmp slt v11, v1
    brif v13, block1(v11, v12, v10), block2
block2:
    return v10
}";

fn labelled(numbers: &[u32]) -> clif::Function {
    let mut func = parse(SUM);
    for &number in numbers {
        let start =
            ValueLabelStart { from: RelSourceLoc::new(0), label: ValueLabel::from_u32(number) };
        let labels = func.dfg.values_labels.get_or_insert_default();
        labels.insert(clif::Value::from_u32(number), ValueLabelAssignments::Starts(vec![start]));
    }
    func
}

fn after(passes: &str, func: &clif::Function) -> clif::Function {
    let pipeline: Pipeline = passes.parse().unwrap();
    rewritten(func, |func| pipeline.run(func, &mut Remarks::default()))
}

/// The values that have the label.
fn holders(func: &clif::Function, label: u32) -> Vec<clif::Value> {
    let has_label = |assignments: &ValueLabelAssignments| {
        matches!(assignments, ValueLabelAssignments::Starts(starts)
            if starts.iter().any(|start| start.label.as_u32() == label))
    };
    let labels = func.dfg.values_labels.iter().flatten();
    labels.filter(|(_, assignments)| has_label(assignments)).map(|(&value, _)| value).collect()
}

#[test]
fn widened_and_merged_counters_keep_their_labels() {
    let func = after("indvars", &labelled(&[2, 3, 4, 5]));
    let params = func.dfg.block_params(clif::Block::from_u32(1));
    let wide = params.iter().find(|&&param| func.dfg.value_type(param) == clif::types::I64);
    assert_eq!(params.len(), 2, "{func}");
    assert_eq!(holders(&func, 3), [*wide.unwrap()], "{func}");
    let narrow = func.dfg.value_def(holders(&func, 4)[0]).unwrap_inst();
    assert_eq!(func.dfg.inst_args(narrow), [*wide.unwrap()], "{func}");
    assert_eq!(holders(&func, 5), [clif::Value::from_u32(5)]);
    assert_eq!(holders(&func, 2).len(), 1);
    compile(&func);
}

#[test]
fn a_label_never_stays_on_a_counter_that_has_another_value() {
    let func = after("indvars,lsr", &labelled(&[7]));
    for holder in holders(&func, 7) {
        let loads =
            |inst| func.dfg.insts[inst].opcode().can_load() && func.dfg.inst_args(inst) == [holder];
        assert!(func.layout.block_insts(clif::Block::from_u32(1)).any(loads), "{func}");
    }
    assert!(
        func.dfg
            .values_labels
            .iter()
            .flatten()
            .all(|(&value, _)| func.dfg.value_is_attached(value))
    );
}

#[test]
fn a_variable_that_loses_a_value_does_not_go_on_showing_the_one_before() {
    let mut func = labelled(&[7]);
    let labels = func.dfg.values_labels.as_mut().unwrap();
    let [base, address] = [0, 7].map(clif::Value::from_u32);
    labels.insert(base, labels[&address].clone());
    assert_eq!(holders(&after("rotate", &func), 7), [base, address]);

    let func = rewritten(&func, |func| {
        let is_load = |&inst: &_| func.opcode(inst) == chrec::ir::Opcode::Load;
        let load = func.blocks().flat_map(|block| func.insts(block)).find(is_load).unwrap();
        let (old, base) = (func.operands(load)[0], func.params()[0]);
        func.set_operand(load, 0, base);
        func.remove_inst(func.def_inst(old).unwrap());
        true
    });
    assert_eq!(holders(&func, 7), []);
}

#[test]
fn labels_do_not_change_the_code() {
    let passes = Pipeline::for_cranelift().to_string();
    let code = |numbers: &[u32]| after(&passes, &labelled(numbers)).to_string();
    assert_eq!(code(&[]), code(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]));
}
