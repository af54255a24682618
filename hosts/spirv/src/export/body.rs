//! Turns the blocks of a function into words.

use chrec_ir::{Block, Dominators, Function, Inst, Opcode, Origin, Type, Value};
use cranelift_entity::SecondaryMap;
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::Declarations;
use super::decorations::relaxed_phis;
use super::joins;
use super::operands::Typed;
use super::structure::{Head, Structure};
use crate::binary::{MAX_INSTRUCTION_WORDS, push};
use crate::debug::Settings;
use crate::{Id, Module, Source, WriteError};

/// What takes the place of a function's blocks.
#[derive(Debug, Default)]
pub(super) struct Body {
    /// From the first label to `OpFunctionEnd`.
    pub(super) words: Vec<u32>,
    /// All decorations of the ids in it.
    pub(super) decorations: Vec<u32>,
    /// The ids of the old body that it still defines.
    pub(super) kept: FxHashSet<Id>,
    /// Where the old body ends.
    pub(super) old_end: usize,
}

pub(super) struct Emitter<'a> {
    pub(super) module: &'a Module,
    pub(super) source: &'a Source<'a>,
    pub(super) func: &'a Function,
    pub(super) dominators: &'a Dominators,
    pub(super) declarations: &'a mut Declarations,
    pub(super) body: Body,
    /// The id and the type of each parameter and result.
    pub(super) values: SecondaryMap<Value, Typed>,
    /// The bitcasts in the current block, by their operand and their type.
    pub(super) bitcasts: FxHashMap<(Id, Id), Id>,
    /// The line and the scope that are in force.
    pub(super) settings: Settings,
    /// The homes of the promoted variables that were ended where code is gone.
    pub(super) interrupted: FxHashSet<Origin>,
    pub(super) relaxed_phis: FxHashSet<Inst>,
    pub(super) labels: SecondaryMap<Block, Id>,
    /// The operands of each phi so far: an id and a label for each predecessor.
    incoming: SecondaryMap<Value, Vec<u32>>,
}

pub(super) fn write(
    source: &Source,
    func: &mut Function,
    structure: &Structure,
    declarations: &mut Declarations,
) -> Result<Body, WriteError> {
    let dominators = Dominators::new(func);
    let interrupted = match func.has_debug_records() {
        true => joins::end_variables(func, source, &dominators),
        false => FxHashSet::default(),
    };
    let func = &*func;
    let mut emitter = Emitter {
        module: source.module,
        source,
        func,
        dominators: &dominators,
        declarations,
        body: Body { old_end: source.definition.words.end, ..Body::default() },
        values: SecondaryMap::with_capacity(func.value_capacity()),
        bitcasts: FxHashMap::default(),
        settings: Settings::default(),
        interrupted,
        relaxed_phis: relaxed_phis(func, source),
        labels: SecondaryMap::with_capacity(func.block_capacity()),
        incoming: SecondaryMap::new(),
    };
    for &block in &structure.order {
        emitter.labels[block] = emitter.claim_id(func.block_origin(block).map(Origin::as_u32));
    }
    emitter.assign_values(&structure.order)?;
    // A phi may need a bitcast at the end of a later block, so phis are put in afterwards.
    let mut ends = Vec::with_capacity(structure.order.len());
    for &block in &structure.order {
        emitter.write_block(block, structure.heads[block])?;
        ends.push(emitter.body.words.len());
    }
    let (contents, mut start) = (std::mem::take(&mut emitter.body.words), 0);
    for (&block, end) in structure.order.iter().zip(ends) {
        emitter.write_label_and_phis(block)?;
        emitter.body.words.extend_from_slice(&contents[std::mem::replace(&mut start, end)..end]);
    }
    emitter.emit(Op::FunctionEnd, &[]);
    Ok(emitter.body)
}

impl Emitter<'_> {
    /// Appends an instruction whose length is fixed, or is that of one in the module.
    pub(super) fn emit(&mut self, op: Op, operands: &[u32]) {
        push(&mut self.body.words, op, operands);
    }

    fn emit_long(&mut self, op: Op, operands: &[u32]) -> Result<(), WriteError> {
        if operands.len() >= MAX_INSTRUCTION_WORDS {
            return Err(WriteError::inexpressible(format!(
                "an Op{op:?} of {} words",
                operands.len() + 1
            )));
        }
        self.emit(op, operands);
        Ok(())
    }

    /// An id of the original, unless a copy has taken it; otherwise a new one.
    pub(super) fn claim_id(&mut self, original: Option<Id>) -> Id {
        original
            .filter(|&id| self.body.kept.insert(id))
            .unwrap_or_else(|| self.declarations.fresh_id())
    }

    fn write_label_and_phis(&mut self, block: Block) -> Result<(), WriteError> {
        let func = self.func;
        self.emit(Op::Label, &[self.labels[block]]);
        if let Some(label) = func.block_origin(block) {
            let decorations = self.module.decorations(label.as_u32());
            decorations.for_each(|it| self.copy_decoration(it, self.labels[block]));
        }
        for phi in func.insts(block).take_while(|&inst| func.is_phi(inst)) {
            let Typed { id, ty } = self.values[func.result(phi)];
            let mut operands = std::mem::take(&mut self.incoming[func.result(phi)]);
            operands.splice(..0, [ty, id]);
            self.emit_long(Op::Phi, &operands)?;
            self.decorate(phi)?;
        }
        Ok(())
    }

    fn write_block(&mut self, block: Block, head: Option<Head>) -> Result<(), WriteError> {
        let (func, end) = (self.func, self.func.terminator(block));
        self.bitcasts.clear();
        self.settings = Settings::default();
        if block == func.entry() {
            for inst in func.blocks().flat_map(|block| func.insts(block)) {
                if self.source.is_variable(func, inst) {
                    self.write_variable(inst)?;
                }
            }
        }
        for inst in func.insts(block).filter(|&inst| !func.is_phi(inst)) {
            let is_variable = self.source.is_variable(func, inst);
            self.write_records_before(inst);
            if let Some(record) = self.source.record(func, inst).filter(|_| !is_variable) {
                self.change_settings(record.settings);
            }
            if inst != end && !is_variable {
                self.write_inst(inst)?;
                self.decorate(inst)?;
            }
        }
        self.pass_phi_operands(block)?;
        self.write_terminator(end, head)
    }

    fn write_inst(&mut self, inst: Inst) -> Result<(), WriteError> {
        let record = self.source.record(self.func, inst);
        match (self.func.opcode(inst), record) {
            (
                Opcode::Opaque | Opcode::Call | Opcode::PtrAdd | Opcode::Load | Opcode::Store,
                Some(record),
            ) => self.write_original(inst, record),
            (Opcode::Load | Opcode::Store, None) => self.write_new_access(inst),
            _ => self.write_arithmetic(inst),
        }
    }

    /// SPIR-V has one operand for each predecessor, however many edges come from it.
    fn pass_phi_operands(&mut self, from: Block) -> Result<(), WriteError> {
        let (func, label) = (self.func, self.labels[from]);
        for edge in func.out_edges(from) {
            for phi in func.phis(func.target(edge)) {
                let id = self.id_as(func.incoming(phi, edge), self.values[phi].ty)?;
                match self.incoming[phi][..] {
                    [.., earlier, parent] if parent == label && earlier == id => {}
                    [.., parent] if parent == label => {
                        return Err(WriteError::inexpressible(
                            "a phi with two values from one block",
                        ));
                    }
                    _ => self.incoming[phi].extend([id, label]),
                }
            }
        }
        Ok(())
    }

    fn write_terminator(&mut self, inst: Inst, head: Option<Head>) -> Result<(), WriteError> {
        let (func, record) = (self.func, self.source.record(self.func, inst));
        let targets = func.succs(func.block_of(inst)).iter().map(|&target| self.labels[target]);
        let mut operands: Vec<u32> = targets.collect();
        let op = match (func.opcode(inst), func.operands(inst), record) {
            (Opcode::Jump, ..) => Op::Branch,
            (Opcode::Branch, &[condition], _) => {
                operands.insert(0, self.typed(condition, 0)?.id);
                let weights = record.map(|record| self.source.original(record).rest(4));
                operands.extend(weights.unwrap_or_default());
                Op::BranchConditional
            }
            (Opcode::Switch, &[key, ref cases @ ..], _) => {
                operands = self.switch_operands(key, cases, &operands)?;
                Op::Switch
            }
            (Opcode::Unreachable, ..) => Op::Unreachable,
            (Opcode::Return, [], _) => Op::Return,
            (Opcode::Return, &[value], _) => {
                operands.push(self.id_as(value, self.module.type_of(self.source.definition.id()))?);
                Op::ReturnValue
            }
            (Opcode::OpaqueTerminator, _, Some(record)) => {
                return self.write_original(inst, record);
            }
            _ => return Err(self.inexpressible(inst)),
        };
        if let Some(head) = head {
            self.write_merge(func.block_of(inst), head);
        }
        self.emit_long(op, &operands)
    }

    fn switch_operands(
        &mut self,
        key: Value,
        cases: &[Value],
        labels: &[Id],
    ) -> Result<Vec<u32>, WriteError> {
        if self.func.ty(key) == Type::BOOL {
            return Err(WriteError::inexpressible("a switch on a Boolean"));
        }
        let key = self.typed(key, 0)?;
        let mut operands = vec![key.id, labels[0]];
        for (&case, &label) in cases.iter().zip(&labels[1..]) {
            operands.extend(
                self.literal(self.func.as_const(case).expect("cases are constants"), key.ty),
            );
            operands.push(label);
        }
        Ok(operands)
    }

    #[cold]
    pub(super) fn inexpressible(&self, inst: Inst) -> WriteError {
        WriteError::inexpressible(format!("`{}`", self.func.show_inst(inst)))
    }
}
