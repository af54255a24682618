//! Emits tests and wide indices, copies the nests, and simplifies the copies.

use chrec_expander::{ExpandError, Expander};
use chrec_ir::{
    BinaryOp, Block, BlockFlags, Edge, Function, Heat, Inst, Opcode, Type, Value, ValueDef,
};
use chrec_loops::{Loop, LoopCopy, LoopForest, Remarks, copy_loops_if, counted};
use chrec_loops::{remove_dead, remove_unreachable_blocks};
use chrec_scev::Strided;

use crate::PASS;
use crate::choice::Plan;
use crate::families::Family;
use crate::sites::Extension;

/// A plan whose code is in the function, where only [`anchor`]s use it yet.
pub(crate) struct Version {
    root: Loop,
    /// `None` if the test is known to succeed, so that no fallback is needed.
    test: Option<Value>,
    /// What is asked before the test, and the number of the test's first instruction.
    gate: Option<(Value, usize)>,
    families: Vec<Family>,
    frozen: Vec<(Value, Value)>,
    checks: Vec<Edge>,
    extensions: Vec<(Extension, Value)>,
}

impl Version {
    /// The wide indices go into the original, to be copied with it. There they die afterwards.
    pub(crate) fn emit(
        expander: &mut Expander<'_>,
        plan: Plan,
        remarks: &mut Remarks,
    ) -> Option<Self> {
        let header = expander.loops().header(plan.root);
        let explain = |error| format!("not versioned: {error}");
        Self::try_emit(expander, plan)
            .map_err(|error| remarks.note(PASS, expander.func(), header, || explain(error)))
            .ok()
    }

    fn try_emit(expander: &mut Expander<'_>, plan: Plan) -> Result<Self, ExpandError> {
        let Plan { root, point, conditions, gate, frozen, checks, extensions, families } = plan;
        let gate =
            gate.map(|gate| expander.expand_code_for(gate, Type::BOOL, point)).transpose()?;
        let gate = gate.map(|gate| anchor(expander, gate, point)).transpose()?;
        let gate = gate.map(|gate| (gate, expander.func().inst_capacity()));
        let mut test = None;
        for condition in conditions {
            let holds = expander.expand_code_for(condition, Type::BOOL, point)?;
            let both = |so_far| expander.binary(BinaryOp::And, [so_far, holds], point);
            test = Some(test.map_or(Ok(holds), both)?);
        }
        let extensions = (extensions.into_iter())
            .map(|(extension, form)| Ok((extension, wide_index(expander, extension, &form)?)))
            .collect::<Result<_, ExpandError>>()?;
        let test = test.map(|test| anchor(expander, test, point)).transpose()?;
        Ok(Self { root, test, gate, families, frozen, checks, extensions })
    }

    /// Lets the copy use the values that were tested, so that the test is a fact about it.
    fn use_frozen(&self, func: &mut Function, blocks: impl Iterator<Item = Block>) {
        let insts: Vec<Inst> = blocks.flat_map(|block| func.insts(block)).collect();
        for inst in insts {
            for index in 0..func.operands(inst).len() {
                let operand = func.operands(inst)[index];
                // The host may need a constant here, as inline assembly does.
                let is_constant =
                    !matches!(func.def(operand), ValueDef::Result(..) | ValueDef::Param(_));
                let found = self.frozen.iter().find(|&&(old, _)| old == operand && !is_constant);
                if let Some(&(_, frozen)) = found {
                    func.set_operand(inst, index, frozen);
                }
            }
        }
    }

    /// Makes the copy fast, and notes what may have become dead.
    fn simplify(&self, func: &mut Function, copy: &LoopCopy, suspects: &mut Vec<Inst>) {
        self.families.iter().for_each(|family| family.share(func, copy, suspects));
        for &(Extension { inst, operand, .. }, wide) in &self.extensions {
            let (old, wide) = (copy.value(func.result(inst)), anchored(func, copy.value(wide)));
            let inst = func.def_inst(old).expect("the copy of a result is a result");
            suspects.extend([inst].into_iter().chain(func.def_inst(func.operands(inst)[operand])));
            match func.opcode(inst) {
                Opcode::PtrAdd => func.set_operand(inst, operand, wide),
                _ => func.replace_all_uses(old, wide),
            }
        }
        for &edge in &self.checks {
            let from = copy.block(edge.from);
            suspects.extend(func.def_inst(func.operands(func.terminator(from))[0]));
            func.keep_only_edge(Edge { from, ..edge });
        }
    }

    /// Keeps later passes from the original. Short runs take one that has a gate, so that is not cold.
    fn set_fallback_aside(&self, func: &mut Function, forest: &LoopForest, copy: &LoopCopy) {
        if let Some((gate, first)) = self.gate {
            Self::add_gate(func, gate, first, copy.block(forest.header(self.root)));
            forest.nest(self.root).for_each(|lp| func.set_heat(forest.header(lp), Heat::LeftAlone));
        } else {
            for &block in forest.blocks(self.root) {
                func.set_block_flags(block, func.block_flags(block) | BlockFlags::COLD);
            }
        }
    }

    /// Lets the gate decide first, and moves behind it the code that only the test needs.
    fn add_gate(func: &mut Function, gate: Value, first: usize, fast: Block) {
        let fork = func.def_block(gate).expect("an anchor is an instruction");
        let (gate, fallback) = (anchored(func, gate), func.succs(fork)[1]);
        debug_assert_eq!(func.succs(func.succs(fork)[0]), [fast]);
        let behind = func.split_block(func.terminator(fork));
        func.remove_inst(func.terminator(fork));
        func.at_end(fork).branch(gate, behind, fallback);
        let is_new = |inst: &Inst| inst.as_u32() as usize >= first && !func.is_phi(*inst);
        for inst in func.insts_rev(fork).skip(1).filter(is_new).collect::<Vec<_>>() {
            let is_behind = |user| func.block_of(user) == behind;
            if func.results(inst).all(|value| func.users(value).all(is_behind)) {
                func.move_before(
                    inst,
                    func.first_insertion_point(behind).expect("it has a branch"),
                );
            }
        }
    }

    fn describe(&self) -> String {
        let members = self.families.iter().map(|family| family.members.len() - 1).sum();
        let gains = [
            (self.checks.len(), "range check"),
            (self.extensions.len(), "extension"),
            (members, "address computation"),
        ];
        let gains: Vec<String> = (gains.into_iter().filter(|&(count, _)| count > 0))
            .map(|(count, noun)| counted(count, noun))
            .collect();
        match self.test {
            Some(_) => format!("added a fast copy without {}", gains.join(" and ")),
            None => format!("removed {}, which needed no test", gains.join(" and ")),
        }
    }
}

/// Code for an affine function, from one wide counter for each loop. Whether more counters would pay
/// is for strength reduction to decide.
fn wide_index(
    expander: &mut Expander<'_>,
    extension: Extension,
    form: &Strided,
) -> Result<Value, ExpandError> {
    let mut sum = form.start();
    for &(lp, step) in form.strides() {
        let (counter, scev) = (expander.canonical_iv(lp, extension.ty)?, expander.scev());
        sum = scev.add(sum, scev.mul(step, scev.leaf(counter)?)?)?;
    }
    let wide = expander.expand_code_for(sum, extension.ty, extension.inst)?;
    anchor(expander, wide, extension.inst)
}

/// A use of the value, for now. If it comes from another loop, closing that loop mends the use.
fn anchor(expander: &mut Expander<'_>, value: Value, point: Inst) -> Result<Value, ExpandError> {
    expander.freeze(value, point)
}

fn anchored(func: &Function, anchor: Value) -> Value {
    func.operation(anchor).expect("an anchor is an instruction").1[0]
}

/// Carries out the versions, and returns whether there were any.
pub(crate) fn apply(
    func: &mut Function,
    forest: &mut LoopForest,
    versions: &[Version],
    remarks: &mut Remarks,
) -> bool {
    // One nest's test may use a value of another, so this has to wait until all are emitted.
    let choice = |version: &Version| {
        forest.check_copy(func, version.root).ok()?;
        Some((version.root, anchored(func, version.test?)))
    };
    let choices: Vec<_> = versions.iter().filter_map(choice).collect();
    let copies = copy_loops_if(func, &choices).unwrap_or_default();
    let mut copies = choices.iter().zip(copies).peekable();

    let (mut changed, mut suspects) = (false, Vec::new());
    for version in versions {
        let copy = match version.test {
            None => Some(LoopCopy::default()),
            Some(_) => copies.next_if(|(it, _)| it.0 == version.root).map(|(_, copy)| copy),
        };
        remarks.note(PASS, func, forest.header(version.root), || match copy {
            Some(_) => version.describe(),
            None => "not versioned: a value that leaves it cannot pass through a phi".into(),
        });
        let Some(copy) = copy else { continue };
        if version.test.is_some() {
            version.set_fallback_aside(func, forest, &copy);
        }
        version
            .use_frozen(func, forest.blocks(version.root).iter().map(|&block| copy.block(block)));
        version.simplify(func, &copy, &mut suspects);
        changed = true;
    }
    if changed {
        remove_unreachable_blocks(func);
    }
    remove_dead(func, suspects);
    changed
}
