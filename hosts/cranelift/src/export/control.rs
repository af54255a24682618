//! Blocks, their parameters, and terminators.

use chrec_ir::{Block, Edge, Inst, Opcode, Type, Value};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, BlockCall, ExceptionTableItem, types};
use cranelift_codegen::ir::{InstructionData as Data, Opcode as Op};
use cranelift_entity::EntitySet;
use smallvec::SmallVec;

use super::plan::TrapBranch;
use super::{Exporter, TRAP, UNREACHABLE, is_landing};
use crate::source::origin_of;

impl Exporter<'_> {
    /// Replaces the layout by empty blocks that have their parameters.
    pub(super) fn lay_out_blocks(&mut self) {
        let (func, entry, mut cold) = (self.func, self.block, EntitySet::new());
        for block in self.target.layout.blocks().skip(1).collect::<Vec<_>>() {
            self.target.dfg.detach_block_params(block);
            cold.extend(self.target.layout.is_cold(block).then_some(block));
        }
        self.target.layout.clear();
        self.target.layout.append_block(entry);
        self.exported.blocks[func.entry()] = entry.into();
        for (&param, &written) in func.params().iter().zip(self.target.dfg.block_params(entry)) {
            self.exported.values[param] = written.into();
        }
        let plan = self.plan;
        for block in
            func.blocks().skip(1).filter(|&b| plan.reached.contains(b) && !plan.is_absorbed(b))
        {
            let origin =
                func.block_origin(block).map(|origin| clif::Block::from_u32(origin.as_u32()));
            let written = origin.filter(|&origin| !self.target.layout.is_block_inserted(origin));
            let written = written.unwrap_or_else(|| self.target.dfg.make_block());
            self.target.layout.append_block(written);
            if origin
                .or(self.source.host_blocks[block].expand())
                .is_some_and(|host| cold.contains(host))
                || func.is_cold(block)
                || (origin.is_none() && self.trap_code(func.terminator(block)).is_some())
            {
                self.target.layout.set_cold(written);
            }
            self.exported.blocks[block] = written.into();
            func.phis(block)
                .chain(self.payload(block))
                .for_each(|value| self.add_param(written, value));
        }
    }

    fn add_param(&mut self, block: clif::Block, value: Value) {
        let (ty, dfg) = (self.type_of(value), &mut self.target.dfg);
        let old =
            self.source.host_values[value].expand().filter(|&old| !dfg.value_is_attached(old));
        if let Some(old) = old {
            dfg.attach_block_param(block, old);
        }
        let param = old.unwrap_or_else(|| dfg.append_block_param(block, ty));
        self.define(value, param);
    }

    /// The exception's payload, if the block is a pad.
    fn payload(&self, block: Block) -> impl Iterator<Item = Value> + use<> {
        let landing = self.func.first_non_phi(block).filter(|&inst| is_landing(self.func, inst));
        landing.map(|inst| self.func.results(inst)).into_iter().flatten()
    }

    fn trap_code(&self, terminator: Inst) -> Option<clif::TrapCode> {
        if self.func.opcode(terminator) != Opcode::OpaqueTerminator {
            return None;
        }
        // The plan lets no new one through but a trap.
        origin_of(self.func, terminator).map_or(Some(TRAP), |old| self.originals[old].trap_code())
    }

    pub(super) fn terminator(&mut self, inst: Inst) {
        let (func, operands, block) =
            (self.func, self.func.operands(inst), self.func.block_of(inst));
        let data = match func.opcode(inst) {
            Opcode::Jump => return self.go_on(Edge::new(block, 0)),
            Opcode::Branch => return self.branch(block, operands[0]),
            Opcode::Switch => return self.switch(block, operands),
            Opcode::Return => {
                let values = self.values(operands);
                let args = clif::ValueList::from_slice(&values, &mut self.target.dfg.value_lists);
                Data::MultiAry { opcode: Op::Return, args }
            }
            Opcode::Unreachable => Data::Trap { opcode: Op::Trap, code: UNREACHABLE },
            _ => match self.trap_code(inst) {
                Some(code) => Data::Trap { opcode: Op::Trap, code },
                None if func.succs(block).is_empty() => return self.opaque(inst),
                None => return self.try_call(inst),
            },
        };
        self.put(data, types::INVALID);
    }

    /// Takes an edge: by a jump, or by letting its target go on in the current block.
    fn go_on(&mut self, edge: Edge) {
        let (func, to) = (self.func, self.func.target(edge));
        if !self.plan.is_absorbed(to) {
            let destination = self.block_call(edge);
            self.put(Data::Jump { opcode: Op::Jump, destination }, types::INVALID);
            return;
        }
        self.exported.blocks[to] = self.block.into();
        for phi in func.phis(to) {
            let value = self.value(func.incoming(phi, edge));
            self.define(phi, value);
        }
    }

    fn block_call(&mut self, edge: Edge) -> BlockCall {
        let (func, to) = (self.func, self.func.target(edge));
        let terminator = func.terminator(edge.from);
        let mut arguments: SmallVec<[BlockArg; 8]> = SmallVec::new();
        for value in func.phis(to).map(|phi| func.incoming(phi, edge)) {
            let returned = func.results(terminator).position(|result| result == value);
            arguments.push(match returned.filter(|_| self.exported.value(value).is_none()) {
                Some(index) => BlockArg::TryCallRet(index as u32),
                None => self.value(value).into(),
            });
        }
        arguments.extend((0..).zip(self.payload(to)).map(|(index, _)| BlockArg::TryCallExn(index)));
        let block = self.exported.block(to).expect("the block has a place");
        BlockCall::new(block, arguments, &mut self.target.dfg.value_lists)
    }

    fn branch(&mut self, block: Block, condition: Value) {
        if let Some(trap) = self.plan.trap_branch(block) {
            self.conditional_trap(trap, condition);
            return self.go_on(Edge::new(block, trap.onward));
        }
        let (tested, if_nonzero) = self.plan.condition(condition);
        let arg = self.value(tested);
        let order = if if_nonzero { [0, 1] } else { [1, 0] };
        let blocks = order.map(|index| self.block_call(Edge::new(block, index)));
        self.put(Data::Brif { opcode: Op::Brif, arg, blocks }, self.type_of(tested));
    }

    fn conditional_trap(&mut self, trap: TrapBranch, condition: Value) {
        let source = self.func.def_inst(condition);
        if source.is_some_and(|inst| self.plan.trapping_add(inst).is_some()) {
            return;
        }
        self.origin = Some(trap.origin);
        let code = self.originals[trap.origin].trap_code().expect("a trap has a code");
        let (tested, if_nonzero) = self.plan.condition(condition);
        let opcode = if if_nonzero == (trap.onward == 1) { Op::Trapnz } else { Op::Trapz };
        let arg = self.value(tested);
        self.put(Data::CondTrap { opcode, arg, code }, self.type_of(tested));
    }

    /// A table if the cases are those of one, and otherwise a chain of tests.
    fn switch(&mut self, block: Block, operands: &[Value]) {
        let (key, cases) = (self.value(operands[0]), &operands[1..]);
        let is_table = self.func.ty(operands[0]) == Type::I32
            && (0..).zip(cases).all(|(index, &case)| self.plan.constant(case) == Some(index));
        if is_table {
            let calls: Vec<_> =
                self.func.out_edges(block).map(|edge| self.block_call(edge)).collect();
            let table =
                self.target.create_jump_table(clif::JumpTableData::new(calls[0], &calls[1..]));
            self.put(Data::BranchTable { opcode: Op::BrTable, arg: key, table }, types::INVALID);
            return;
        }
        for (index, &case) in (1..).zip(cases) {
            let case = self.value(case);
            let (arg, next) = (self.test(IntCC::Equal, [key, case]), self.add_block());
            let matched = self.block_call(Edge::new(block, index));
            let blocks = [matched, self.target.dfg.block_call(next, &[])];
            self.add(Data::Brif { opcode: Op::Brif, arg, blocks }, types::I8);
            self.block = next;
        }
        self.go_on(Edge::new(block, 0));
    }

    fn try_call(&mut self, inst: Inst) {
        let (func, block) = (self.func, self.func.block_of(inst));
        let origin = self.origin.expect("the plan has checked for an origin");
        let mut data = self.originals[origin].deep_clone(&mut self.target.dfg.value_lists);
        let mut operands = self.values(func.operands(inst)).into_iter();
        for argument in data.arguments_mut(&mut self.target.dfg.value_lists) {
            *argument = operands.next().expect("an operand is missing");
        }
        let (Data::TryCall { exception, .. } | Data::TryCallIndirect { exception, .. }) = &mut data
        else {
            unreachable!("no other opaque terminator has successors");
        };
        let old = self.target.dfg.exception_tables[*exception].clone();
        let mut pads = func.out_edges(block).skip(1);
        let mut next_pad = || self.block_call(pads.next().expect("a successor is missing"));
        let items = old.items().map(|item| match item {
            ExceptionTableItem::Tag(tag, _) => ExceptionTableItem::Tag(tag, next_pad()),
            ExceptionTableItem::Default(_) => ExceptionTableItem::Default(next_pad()),
            ExceptionTableItem::Context(_) => {
                ExceptionTableItem::Context(operands.next().expect("an operand is missing"))
            }
        });
        let items: Vec<_> = items.collect();
        let (normal, receiver) = self.normal_return(inst, Edge::new(block, 0));
        let table = clif::ExceptionTableData::new(old.signature(), normal, items);
        *exception = self.target.dfg.exception_tables.push(table);
        self.put(data, types::INVALID);
        if let Some(receiver) = receiver {
            self.block = receiver;
            self.go_on(Edge::new(block, 0));
        }
    }

    /// Returned values exist only as arguments of the edge. If they have other uses too, the edge
    /// leads to a new block that receives them, and that block is given as well.
    fn normal_return(&mut self, inst: Inst, edge: Edge) -> (BlockCall, Option<clif::Block>) {
        let func = self.func;
        let mut uses = func.results(inst).flat_map(|result| func.uses(result));
        if uses.all(|operand| func.use_edge(operand) == Some(edge)) {
            return (self.block_call(edge), None);
        }
        let receiver = self.add_block();
        func.results(inst).for_each(|result| self.add_param(receiver, result));
        let returned = (0..func.results(inst).len() as u32).map(BlockArg::TryCallRet);
        (BlockCall::new(receiver, returned, &mut self.target.dfg.value_lists), Some(receiver))
    }

    /// A new block that follows the current one.
    fn add_block(&mut self) -> clif::Block {
        let block = self.target.dfg.make_block();
        self.target.layout.insert_block_after(block, self.block);
        block
    }
}
