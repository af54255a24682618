//! The rewrites that are planned under one analysis, and applied when it has ended.

use chrec_expander::{Checkpoint, Expander, Request};
use chrec_ir::{Block, Edge, Flags, Function, Inst, Opcode, Use, Value};
use chrec_loops::{Loop, LoopForest, is_worth_work, reachable_blocks};
use chrec_loops::{remove_dead, remove_trivial_phis, remove_unreachable_blocks};
use chrec_scev::{Expr, ScalarEvolution};
use cranelift_entity::EntitySet;

use crate::limits;
use crate::report::{Action, Report};

/// An edit that the analysis must not see.
pub(crate) enum Edit {
    SetFlags(Inst, Flags),
    /// Gives a value the name of the one that it replaces.
    SetName(Value, String),
    /// Removes a replaced instruction that seems to have an effect.
    Remove(Inst),
    /// Makes this edge of a two-way branch the only one.
    Keep(Edge),
    /// Makes an edge that is never taken lead nowhere.
    Cut(Edge),
    /// Leads a preheader straight to where an exit of its loop goes.
    Bypass {
        preheader: Block,
        exit: Edge,
    },
}

pub(crate) struct Batch<'f, 'b, 'r> {
    pub(crate) expander: &'b mut Expander<'f>,
    pub(crate) report: &'b mut Report<'r>,
    edits: Vec<Edit>,
    /// The values that gain uses when the batch is applied.
    stand_ins: EntitySet<Value>,
}

impl<'f> Batch<'f, '_, '_> {
    /// Lets `plan` fill a batch, and applies it. Returns whether an edge has changed.
    pub(crate) fn run(
        expander: &mut Expander,
        report: &mut Report,
        plan: impl FnOnce(&mut Batch),
    ) -> bool {
        let mut batch = Batch { expander, report, edits: Vec::new(), stand_ins: EntitySet::new() };
        plan(&mut batch);
        let edits = batch.edits;
        if edits.is_empty() {
            expander.apply();
            return false;
        }
        expander.edit(|func, forest| apply(func, forest, edits))
    }

    pub(crate) fn scev(&self) -> &ScalarEvolution<'f> {
        self.expander.scev()
    }

    pub(crate) fn func(&self) -> &Function {
        self.expander.func()
    }

    pub(crate) fn loops(&self) -> &LoopForest {
        self.expander.loops()
    }

    /// The end of the loop's preheader. A loop that is cold, or cannot have one, is left alone.
    pub(crate) fn entry_point(&mut self, lp: Loop) -> Option<Inst> {
        if !is_worth_work(self.func(), self.loops(), lp) {
            self.report.kept(self.loops().header(lp), || "it is cold".into());
            return None;
        }
        let preheader = self.loops().preheader(lp);
        if preheader.is_none() {
            self.report.kept(self.loops().header(lp), || "it cannot have a preheader".into());
        }
        preheader.map(|block| self.func().terminator(block))
    }

    pub(crate) fn count(&mut self, lp: Loop, action: Action) {
        self.report.count(self.loops().header(lp), action);
    }

    /// Code for an expression that stands in for `value`, if it takes few instructions.
    pub(crate) fn expand_cheaply(&mut self, expr: Expr, value: Value, at: Inst) -> Option<Value> {
        self.expand_within(limits::SET_UP, &Request::new(expr, at).replacing(value))
    }

    pub(crate) fn expand_within(&mut self, budget: u32, request: &Request) -> Option<Value> {
        let cost = self.expander.cost(request).ok()?;
        if cost.instructions > budget || cost.divisions > 0 {
            return None;
        }
        self.expander.expand(request).ok()
    }

    pub(crate) fn set_operand(&mut self, operand: Use, value: Value) {
        self.stand_ins.insert(value);
        self.expander.set_operand_later(operand, value).expect("a stand-in dominates its use");
    }

    pub(crate) fn replace(&mut self, old: Value, new: Value) {
        self.stand_ins.insert(new);
        self.expander.replace_later(old, new).expect("a stand-in dominates its uses");
    }

    pub(crate) fn describe_after(&mut self, exit: Edge, pairs: &[[Value; 2]]) {
        self.expander.describe_after(exit, pairs).expect("an exit value has its value's type");
    }

    pub(crate) fn rollback(&mut self, checkpoint: Checkpoint) {
        self.expander.rollback(checkpoint).expect("a batch has one expander");
    }

    pub(crate) fn will_use(&self, value: Value) -> bool {
        self.stand_ins.contains(value)
    }

    pub(crate) fn edit(&mut self, edit: Edit) {
        self.edits.push(edit);
    }
}

fn apply(func: &mut Function, forest: &LoopForest, mut edits: Vec<Edit>) -> bool {
    // Folding a branch renumbers its edges, and a bypass copies an edge that may be cut.
    edits.sort_by_key(|edit| (matches!(edit, Edit::Keep(_)), !matches!(edit, Edit::Cut(_))));
    let mut suspects = Vec::new();
    edits.into_iter().for_each(|edit| edit.apply(func, &mut suspects));
    let is_reshaped = !forest.is_current(func);
    if is_reshaped {
        let reached = reachable_blocks(func);
        let lost = func.blocks().filter(|&block| !reached.contains(block));
        let operands =
            lost.flat_map(|block| func.insts(block)).flat_map(|inst| func.operands(inst));
        suspects.extend(operands.filter_map(|&value| func.def_inst(value)));
        remove_unreachable_blocks(func);
        let headers = forest.loops().map(|lp| forest.header(lp));
        let broken = headers.filter(|&block| func.preds(block).len() == 1);
        let phis: Vec<Value> = broken.flat_map(|block| func.phis(block)).collect();
        remove_trivial_phis(func, phis);
    }
    remove_dead(func, suspects);
    is_reshaped
}

impl Edit {
    /// Adds to `suspects` what may have lost its last use.
    fn apply(self, func: &mut Function, suspects: &mut Vec<Inst>) {
        let mut suspect_operands = |func: &Function, inst| {
            suspects.extend(func.operands(inst).iter().filter_map(|&value| func.def_inst(value)));
        };
        match self {
            Self::SetFlags(inst, flags) if func.has_inst(inst) => func.set_flags(inst, flags),
            Self::SetName(value, name) if func.has_value(value) => {
                func.set_value_name(value, &name)
            }
            Self::SetFlags(..) | Self::SetName(..) => {}
            Self::Remove(inst) => {
                suspect_operands(func, inst);
                func.remove_inst(inst);
            }
            // Another edit may have settled the same branch.
            Self::Keep(edge) if func.succs(edge.from).len() < 2 => {}
            Self::Keep(edge) => {
                suspect_operands(func, func.terminator(edge.from));
                for lost in func.out_edges(edge.from).filter(|&other| other != edge) {
                    suspects.extend(carried(func, lost));
                }
                func.keep_only_edge(edge);
            }
            Self::Cut(edge) => {
                suspects.extend(carried(func, edge));
                let is_alone = func.opcode(func.terminator(edge.from)) == Opcode::Jump;
                let block = if is_alone { edge.from } else { func.split_edge(edge) };
                func.remove_inst(func.terminator(block));
                func.at_end(block).unreachable();
            }
            Self::Bypass { preheader, exit } => {
                let (entry, target) = (Edge::new(preheader, 0), func.target(exit));
                suspects.extend(carried(func, entry));
                func.redirect(entry, target);
                for phi in func.phis(target).collect::<Vec<_>>() {
                    func.set_incoming(phi, entry, func.incoming(phi, exit));
                }
            }
        }
    }
}

/// The instructions whose results phis take along an edge.
fn carried(func: &Function, edge: Edge) -> impl Iterator<Item = Inst> + '_ {
    func.phis(func.target(edge)).filter_map(move |phi| func.def_inst(func.incoming(phi, edge)))
}
