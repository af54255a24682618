//! Finds the values that an extension can be pushed through, supposing that none wraps.

use chrec_ir::{BinaryOp, CastOp, Flags, Function, Inst, Opcode, Value};
use chrec_loops::LoopForest;
use rustc_hash::FxHashMap;

use super::{Goal, is_narrower};
use crate::variables::Counter;

/// How the wide twin of a value is made.
#[derive(Clone, Copy)]
pub(super) enum Recipe {
    Phi,
    Select,
    /// The operation, on the twins of the operands.
    Binary(BinaryOp),
    /// An unsigned sum with a negative constant, which counts down.
    Decrement(i128),
    /// The value is a truncation, of its twin.
    Source,
    /// A phi that never wraps, though its next value does when the loop is left.
    Counter(Counter),
}

#[derive(Clone, Copy)]
struct Node {
    inst: Inst,
    recipe: Recipe,
    /// It wraps, or its twin would need an extension in the loop.
    is_blocked: bool,
    /// It is computed from a variable of a loop. Nothing else is worth widening.
    varies: bool,
    is_member: bool,
}

pub(super) struct Web {
    pub(super) goal: Goal,
    roots: Vec<Value>,
    nodes: FxHashMap<Value, Node>,
    /// All of the nodes, in the order of their discovery.
    found: Vec<Value>,
    /// The nodes that get a twin.
    members: Vec<Value>,
}

impl Web {
    pub(super) fn new(
        func: &Function,
        forest: &LoopForest,
        goal: Goal,
        extended: impl Iterator<Item = Value>,
    ) -> Self {
        let (nodes, found, members) = Default::default();
        let mut web = Self { goal, roots: Vec::new(), nodes, found, members };
        for value in extended.filter(|&value| is_narrower(func, value, goal.ty)) {
            if web.discover(func, forest, value) {
                web.roots.push(value);
            }
        }
        let (mut done, mut blocked) = (0, Vec::new());
        while let Some(&value) = web.found.get(done) {
            done += 1;
            let node = web.nodes[&value];
            let mut is_served = |&operand: &Value| {
                web.discover(func, forest, operand)
                    || is_invariant(func, forest, operand, node.inst)
            };
            if !node.inputs(func).iter().all(&mut is_served) {
                blocked.push(value);
            }
        }
        web.exclude(func, forest, blocked);
        web
    }

    pub(super) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(super) fn members(&self) -> impl Iterator<Item = (Value, Inst, Recipe)> + '_ {
        self.members.iter().map(|value| (*value, self.nodes[value].inst, self.nodes[value].recipe))
    }

    pub(super) fn contains(&self, value: Value) -> bool {
        self.nodes.get(&value).is_some_and(|node| node.is_member)
    }

    /// Lets a phi do without the twin of its next value.
    pub(super) fn make_counter(&mut self, counter: Counter) {
        self.nodes.entry(counter.phi).and_modify(|node| node.recipe = Recipe::Counter(counter));
    }

    /// Blocks these nodes and those that need them, and chooses the members among the rest.
    pub(super) fn exclude(
        &mut self,
        func: &Function,
        forest: &LoopForest,
        mut pending: Vec<Value>,
    ) {
        while let Some(value) = pending.pop() {
            if self.mark(value, |node| &mut node.is_blocked) {
                let dependents = self.dependents(func, value);
                pending.extend(
                    dependents
                        .filter(|user| !is_invariant(func, forest, value, self.nodes[user].inst)),
                );
            }
        }
        self.nodes.values_mut().for_each(|node| (node.varies, node.is_member) = (false, false));
        pending
            .extend(self.found.iter().filter(|value| self.nodes[value].is_variable(func, forest)));
        while let Some(value) = pending.pop() {
            if !self.nodes[&value].is_blocked && self.mark(value, |node| &mut node.varies) {
                pending.extend(self.dependents(func, value));
            }
        }
        self.members.clear();
        pending.extend(self.roots.iter().filter(|root| self.nodes[root].varies));
        while let Some(value) = pending.pop() {
            if self.mark(value, |node| &mut node.is_member) {
                self.members.push(value);
                let node = self.nodes[&value];
                pending.extend(node.inputs(func).iter().filter(|&input| {
                    self.nodes.get(input).is_some_and(|input| input.varies)
                        || !is_invariant(func, forest, *input, node.inst)
                }));
            }
        }
    }

    /// Sets a mark of a node, and returns whether it is new.
    fn mark(&mut self, value: Value, mark: impl Fn(&mut Node) -> &mut bool) -> bool {
        self.nodes.get_mut(&value).is_some_and(|node| !std::mem::replace(mark(node), true))
    }

    /// The nodes whose twins are made from that of `value`.
    fn dependents<'a>(
        &'a self,
        func: &'a Function,
        value: Value,
    ) -> impl Iterator<Item = Value> + 'a {
        let results = func.users(value).filter_map(|user| func.results(user).next());
        results.filter(move |user| match self.nodes.get(user).map(|node| node.recipe) {
            Some(Recipe::Counter(counter)) => counter.start == value,
            recipe => recipe.is_some(),
        })
    }

    /// Whether the value is a node, now or already.
    fn discover(&mut self, func: &Function, forest: &LoopForest, value: Value) -> bool {
        let Some(inst) = func.def_inst(value) else { return false };
        let Some(recipe) = recipe(func, inst, self.goal) else { return false };
        let has_preheader = |lp| forest.preheader(lp).is_some();
        if !forest.loop_of(func.block_of(inst)).is_some_and(has_preheader) {
            return false;
        }
        self.nodes.entry(value).or_insert_with(|| {
            self.found.push(value);
            Node { inst, recipe, is_blocked: false, varies: false, is_member: false }
        });
        true
    }
}

impl Node {
    /// The operands whose twins this one's is made from.
    fn inputs<'a>(&'a self, func: &'a Function) -> &'a [Value] {
        match &self.recipe {
            Recipe::Phi | Recipe::Binary(_) | Recipe::Decrement(_) => func.operands(self.inst),
            Recipe::Select => &func.operands(self.inst)[1..],
            Recipe::Source => &[],
            Recipe::Counter(counter) => std::slice::from_ref(&counter.start),
        }
    }

    fn is_variable(&self, func: &Function, forest: &LoopForest) -> bool {
        match self.recipe {
            Recipe::Phi => forest.headed_by(func.block_of(self.inst)).is_some(),
            Recipe::Source | Recipe::Counter(_) => true,
            Recipe::Select | Recipe::Binary(_) | Recipe::Decrement(_) => false,
        }
    }
}

fn recipe(func: &Function, inst: Inst, goal: Goal) -> Option<Recipe> {
    use BinaryOp::{AShr, Add, LShr, Mul, Or, Shl, Sub};
    let flags = func.flags(inst);
    let constant = |value| func.as_const(value)?.to_i128();
    let is_amount = |value| {
        constant(value)
            .zip(func.ty(value).bits())
            .is_some_and(|(n, bits)| (0..bits.into()).contains(&n))
    };
    Some(match (func.opcode(inst), func.operands(inst)) {
        (Opcode::Phi, _) => Recipe::Phi,
        (Opcode::Select, _) => Recipe::Select,
        (Opcode::Binary(Add), &[_, b])
            if !goal.is_signed()
                && !flags.contains(Flags::NUW)
                && let Some(step @ ..0) = constant(b) =>
        {
            Recipe::Decrement(step)
        }
        (Opcode::Binary(op @ (Add | Sub | Mul)), _) => Recipe::Binary(op),
        (Opcode::Binary(Or), _) if flags.contains(Flags::DISJOINT) => Recipe::Binary(Add),
        (Opcode::Binary(Shl), &[_, n]) if is_amount(n) => Recipe::Binary(Shl),
        (Opcode::Binary(AShr), &[_, n]) if goal.is_signed() && is_amount(n) => Recipe::Binary(AShr),
        (Opcode::Binary(LShr), &[_, n]) if !goal.is_signed() && is_amount(n) => {
            Recipe::Binary(LShr)
        }
        (Opcode::Cast(CastOp::Trunc), &[wide]) if func.ty(wide) == goal.ty => Recipe::Source,
        _ => return None,
    })
}

/// Whether the value can be extended before the loop that holds `user`.
pub(super) fn is_invariant(func: &Function, forest: &LoopForest, value: Value, user: Inst) -> bool {
    forest.loop_of(func.block_of(user)).is_some_and(|lp| !forest.defines(func, lp, value))
}
