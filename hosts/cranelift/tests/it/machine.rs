//! Runs a function in Cranelift's interpreter one step at a time, to see memory even after a trap.

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{self as clif, Opcode, TrapCode};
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

/// `None` if the fuel runs out.
pub(crate) fn run(func: &clif::Function, arguments: &[i128], fuel: usize) -> Option<Run> {
    let stack = (0..HEAP).map(|address| (address * 37 % 251) as u8).collect();
    let mut state = InterpreterState { stack, frame_offset: HEAP, ..Default::default() };
    state.push_frame(func);
    let (entry, dfg) = (func.layout.entry_block().unwrap(), &func.dfg);
    let typed = arguments.iter().zip(&func.signature.params);
    let arguments = typed.map(|(&x, param)| DataValue::from_integer(x, param.value_type).unwrap());
    state.current_frame_mut().set_all(dfg.block_params(entry), arguments.collect());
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
