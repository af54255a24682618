//! Branches, traps and exceptions.

use chrec_ir::{Behavior, Block, BlockFlags, Edge, Effects, Inst, Opcode, OverflowOp, Regions};
use chrec_ir::{Type, Value};
use cranelift_codegen::ir::{self as clif, BlockArg, BlockCall, ExceptionTableItem};
use cranelift_codegen::ir::{InstructionData as Data, Opcode as Op};
use smallvec::SmallVec;

use super::Importer;

impl Importer<'_> {
    /// Translates the instruction if it traps under a condition that can be made plain.
    pub(super) fn conditional_trap(&mut self) -> Option<()> {
        let (condition, traps_if) = match self.original.dfg.insts[self.inst] {
            Data::CondTrap { opcode, arg, .. } => (self.truth(arg), opcode == Op::Trapnz),
            Data::IntAddTrap { args, .. } => {
                let [a, b] = args.map(|arg| self.operand(arg));
                let (sum, wrapped) = self.build().overflow(OverflowOp::UAdd, a, b);
                self.claim(self.latest());
                self.define_result(sum);
                (wrapped, true)
            }
            _ => return None,
        };
        let (next, failure) = (self.func.add_block_after(self.block), self.func.add_block());
        for part in [next, failure] {
            self.source.host_blocks[part] = self.source.host_blocks[self.block];
        }
        let (if_true, if_false) = if traps_if { (failure, next) } else { (next, failure) };
        let branch = self.build().branch(condition, if_true, if_false);
        let trap = self.trap(failure);
        self.claim(branch);
        self.claim(trap);
        self.block = next;
        Some(())
    }

    fn trap(&mut self, block: Block) -> Inst {
        let trap = self.func.at_end(block).terminate(Opcode::OpaqueTerminator, &[], &[], &[]);
        let mut effects = Effects::PURE.with(Behavior::MAY_TRAP);
        // Whoever catches the trap sees memory and the pinned register.
        (effects.reads, effects.reads_resources) = (Regions::ALL, chrec_ir::Resources::ALL);
        self.func.set_effects(trap, effects);
        trap
    }

    pub(super) fn terminator(&mut self) {
        let dfg = &self.original.dfg;
        let (data, arguments) = (&dfg.insts[self.inst], dfg.inst_args(self.inst));
        if let Some(table) = data.exception_table() {
            return self.try_call(&dfg.exception_tables[table]);
        }
        let (opcode, mut operands) = match data.opcode() {
            Op::Trap => {
                let trap = self.trap(self.block);
                return self.claim(trap);
            }
            Op::Jump => (Opcode::Jump, SmallVec::new()),
            Op::Brif => (Opcode::Branch, SmallVec::from_slice(&[self.truth(arguments[0])])),
            Op::BrTable => (Opcode::Switch, self.operands(arguments)),
            Op::Return => (Opcode::Return, self.operands(arguments)),
            _ => (Opcode::OpaqueTerminator, self.operands(arguments)),
        };
        let calls = data.branch_destination(&dfg.jump_tables, &dfg.exception_tables);
        if opcode == Opcode::Switch {
            operands
                .extend((1..calls.len()).map(|case| self.func.int(Type::I32, case as i128 - 1)));
        }
        let targets: SmallVec<[Block; 2]> = calls.iter().map(|call| self.target(call)).collect();
        let terminator = self.build().terminate(opcode, &operands, &[], &targets);
        self.claim(terminator);
        for (index, call) in calls.iter().enumerate() {
            self.pass_arguments(call, Edge::new(self.block, index), terminator);
        }
    }

    /// Successor 0 is the normal return. Each handler is reached through a pad of its own, whose
    /// first instruction yields the exception's payload.
    fn try_call(&mut self, table: &clif::ExceptionTableData) {
        let dfg = &self.original.dfg;
        let mut operands = self.operands(dfg.inst_args(self.inst));
        let mut targets = vec![self.target(table.normal_return())];
        for item in table.items() {
            match item {
                ExceptionTableItem::Context(context) => operands.push(self.operand(context)),
                ExceptionTableItem::Tag(_, call) | ExceptionTableItem::Default(call) => {
                    targets.push(self.pad(&call));
                }
            }
        }
        let returns = dfg.signatures[table.signature()].returns.iter();
        let types: Vec<_> = returns.map(|param| self.translate_type(param.value_type)).collect();
        let call = self.build().terminate(Opcode::OpaqueTerminator, &operands, &types, &targets);
        self.claim(call);
        self.pass_arguments(table.normal_return(), Edge::new(self.block, 0), call);
    }

    fn pad(&mut self, call: &BlockCall) -> Block {
        let dfg = &self.original.dfg;
        let mut payload = Vec::new();
        let params = dfg.block_params(call.block(&dfg.value_lists));
        for (argument, &param) in call.args(&dfg.value_lists).zip(params) {
            if let BlockArg::TryCallExn(index) = argument {
                // All parts of a payload are addresses, so they have one type.
                payload.resize(payload.len().max(index as usize + 1), self.type_of(param));
            }
        }
        let (target, from) = (self.target(call), self.block);
        let pad = self.func.add_block_before(target);
        self.func.set_block_flags(pad, BlockFlags::FIXED_ENTRY);
        self.source.host_blocks[pad] = self.source.host_blocks[target];
        let behavior = Behavior::LEADS_BLOCK | Behavior::PINNED | Behavior::NONDETERMINISTIC;
        self.block = pad;
        let landing = self.build().opaque(&[], &payload, Effects::PURE.with(behavior));
        self.build().jump(target);
        self.pass_arguments(call, Edge::new(pad, 0), landing);
        self.block = from;
        pad
    }

    fn target(&self, call: &BlockCall) -> Block {
        self.source.blocks[call.block(&self.original.dfg.value_lists)]
            .expect("the block is reachable")
    }

    /// Sets the phis along an edge. Returned values and payloads are the results of `producer`.
    fn pass_arguments(&mut self, call: &BlockCall, edge: Edge, producer: Inst) {
        let dfg = &self.original.dfg;
        let params = dfg.block_params(call.block(&dfg.value_lists));
        for (argument, &param) in call.args(&dfg.value_lists).zip(params) {
            let value: Value = match argument {
                BlockArg::Value(value) => self.operand(value),
                BlockArg::TryCallRet(index) | BlockArg::TryCallExn(index) => {
                    self.func.results(producer).nth(index as usize).expect("no such result")
                }
            };
            self.func.set_incoming(self.lookup(param), edge, value);
        }
    }
}
