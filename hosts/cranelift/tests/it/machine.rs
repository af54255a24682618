//! Runs a function in Cranelift's interpreter one step at a time, to see memory even after a trap.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{self as clif, InstBuilder, InstructionData as Data, Opcode, TrapCode};
use cranelift_interpreter::instruction::DfgInstructionContext;
use cranelift_interpreter::interpreter::InterpreterState;
use cranelift_interpreter::state::State;
use cranelift_interpreter::step::{ControlFlow, CraneliftTrap, step};

use crate::unsigned;

/// The addresses below this are memory that the caller owns.
const HEAP: usize = 2048;

/// All that a caller can see of a run.
#[derive(Debug, PartialEq)]
pub(crate) struct Outcome {
    /// The results, as unsigned numbers, or the trap.
    pub(crate) end: Result<Vec<u128>, TrapCode>,
    heap: Vec<u8>,
    pinned_register: DataValue,
}

pub(crate) struct Run {
    pub(crate) outcome: Outcome,
    /// The instructions that ran.
    pub(crate) trace: Vec<Opcode>,
}

impl Run {
    pub(crate) fn count(&self, opcodes: &[Opcode]) -> usize {
        self.trace.iter().filter(|opcode| opcodes.contains(opcode)).count()
    }
}

fn start<'f>(func: &'f clif::Function, arguments: &[i128]) -> InterpreterState<'f> {
    let stack = (0..HEAP).map(|address| (address * 37 % 251) as u8).collect();
    let mut state = InterpreterState { stack, frame_offset: HEAP, ..Default::default() };
    state.push_frame(func);
    let typed = arguments.iter().zip(&func.signature.params);
    let arguments = typed.map(|(&x, param)| DataValue::from_integer(x, param.value_type).unwrap());
    let params = func.dfg.block_params(func.layout.entry_block().unwrap());
    state.current_frame_mut().set_all(params, arguments.collect());
    state
}

/// The addresses of the accesses on a path where `is_wrong` picks the branches and conditional
/// traps that are mispredicted. Loads give zero.
pub(crate) fn speculate(
    func: &clif::Function,
    arguments: &[i128],
    fuel: usize,
    mut is_wrong: impl FnMut() -> bool,
) -> Vec<u64> {
    let (mut state, dfg, mut addresses) = (start(func, arguments), &func.dfg, Vec::new());
    let mut next = func.layout.first_inst(func.layout.entry_block().unwrap());
    for _ in 0..fuel {
        let Some(inst) = next else { break };
        next = func.layout.next_inst(inst);
        let (data, frame) = (dfg.insts[inst], state.current_frame_mut());
        if let Some(offset) = data.load_store_offset() {
            let base = unsigned(frame.get(*dfg.inst_args(inst).last().unwrap())) as u64;
            addresses.push(base.wrapping_add_signed(offset.into()));
            for &result in dfg.inst_results(inst) {
                frame.set(result, DataValue::from_integer(0, dfg.value_type(result)).unwrap());
            }
            continue;
        }
        let flow = step(&mut state, DfgInstructionContext::new(inst, dfg)).unwrap();
        let frame = state.current_frame_mut();
        match (flow, data) {
            (_, Data::Brif { arg, blocks, .. }) => {
                let call = blocks[usize::from((unsigned(frame.get(arg)) == 0) != is_wrong())];
                let values =
                    call.args(&dfg.value_lists).map(|it| frame.get(it.as_value().unwrap()).clone());
                let (block, values) = (call.block(&dfg.value_lists), values.collect());
                frame.set_all(dfg.block_params(block), values);
                next = func.layout.first_inst(block);
            }
            (ControlFlow::Continue, _) => {}
            (ControlFlow::Trap(_), Data::CondTrap { .. }) if is_wrong() => {}
            (ControlFlow::Assign(values), _) => {
                frame.set_all(dfg.inst_results(inst), values.into_vec())
            }
            (ControlFlow::ContinueAt(block, values), _) => {
                frame.set_all(dfg.block_params(block), values.into_vec());
                next = func.layout.first_inst(block);
            }
            _ => break,
        }
    }
    addresses
}

/// An offset is signed, but the interpreter extends it with zeros. So a negative one gets an addition.
fn without_negative_offsets(func: &clif::Function) -> clif::Function {
    let mut func = func.clone();
    let mut cursor = FuncCursor::new(&mut func);
    while cursor.next_block().is_some() {
        while let Some(inst) = cursor.next_inst() {
            let (Data::Load { arg: address, offset, .. }
            | Data::Store { args: [_, address], offset, .. }) = cursor.func.dfg.insts[inst]
            else {
                continue;
            };
            if i64::from(offset) >= 0 {
                continue;
            }
            let offset = cursor.ins().iconst(clif::types::I64, i64::from(offset));
            let sum = cursor.ins().iadd(address, offset);
            if let Data::Load { arg: address, offset, .. }
            | Data::Store { args: [_, address], offset, .. } = &mut cursor.func.dfg.insts[inst]
            {
                (*address, *offset) = (sum, 0.into());
            }
        }
    }
    func
}

/// `None` if the fuel runs out.
pub(crate) fn run(func: &clif::Function, arguments: &[i128], fuel: usize) -> Option<Run> {
    let func = &without_negative_offsets(func);
    let (mut state, dfg) = (start(func, arguments), &func.dfg);
    let entry = func.layout.entry_block().unwrap();
    let (mut next, mut trace) = (func.layout.first_inst(entry), Vec::new());
    let end = loop {
        let inst = next.filter(|_| trace.len() < fuel)?;
        trace.push(dfg.insts[inst].opcode());
        next = func.layout.next_inst(inst);
        match step(&mut state, DfgInstructionContext::new(inst, dfg)) {
            Ok(ControlFlow::Continue) => {}
            Ok(ControlFlow::Assign(values)) => {
                state.current_frame_mut().set_all(dfg.inst_results(inst), values.into_vec());
            }
            Ok(ControlFlow::ContinueAt(block, values)) => {
                state.current_frame_mut().set_all(dfg.block_params(block), values.into_vec());
                next = func.layout.first_inst(block);
            }
            Ok(ControlFlow::Return(values)) => break Ok(values.iter().map(unsigned).collect()),
            Ok(ControlFlow::Trap(CraneliftTrap::User(code))) => break Err(code),
            other => panic!("{other:?} at {}\n{func}", dfg.display_inst(inst)),
        }
    };
    state.stack.truncate(HEAP);
    let outcome = Outcome { end, heap: state.stack, pinned_register: state.pinned_reg };
    Some(Run { outcome, trace })
}
