//! Regroups sums, products and addresses so that their invariant operands combine before the loop.
//!
//! ```text
//! for (...) use((i + x) + y);        k = x + y; for (...) use(i + k);
//! ```
//!
//! Arithmetic modulo 2^n is associative and commutative, so the value stays the same. A flag spoke of
//! the old partial results, and stays only where it follows for the new ones.

use chrec_ir::{BinaryOp, Block, CastOp, Flags, Function, Inst, Opcode, Target, Value};
use chrec_loops::{Loop, LoopForest};
use smallvec::{SmallVec, smallvec};

use crate::limits::ADDRESS_PARTS;
use crate::merge::Merger;
use crate::open_loops;
use crate::report::{Action, Report};

/// An operand of a tree, and its factor: ±1, or the scale of an index.
type Term = (Value, i64);
type Terms = SmallVec<[Term; 4]>;
/// The instructions of a tree, each before its operands.
type Nodes = SmallVec<[Inst; 4]>;

pub(crate) fn run(func: &mut Function, forest: &LoopForest, target: &Target, report: &mut Report) {
    let mut merger = Merger::default();
    for lp in forest.loops() {
        let open = open_loops(func, forest, lp).next();
        let Some(preheader) = open.and_then(|lp| forest.preheader(lp)) else { continue };
        let mut regrouper = Regrouper { func, forest, lp, preheader, target, merger: &mut merger };
        for &block in forest.own_blocks(lp) {
            let mut next = regrouper.func.first_non_phi(block);
            while let Some(inst) = next {
                next = regrouper.func.next_inst(inst);
                if regrouper.regroup(inst).is_some() {
                    report.count(lp, Action::Regrouped);
                }
            }
        }
    }
}

/// The associative and commutative operation that an instruction is an instance of.
fn family(func: &Function, inst: Inst) -> Option<BinaryOp> {
    use BinaryOp::*;
    match func.opcode(inst) {
        Opcode::Binary(Sub) => Some(Add),
        Opcode::Binary(op @ (Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax)) => Some(op),
        _ => None,
    }
}

fn only_user(func: &Function, value: Value) -> Option<Inst> {
    let mut users = func.users(value);
    users.next().filter(|_| users.next().is_none())
}

struct Regrouper<'a> {
    func: &'a mut Function,
    forest: &'a LoopForest,
    lp: Loop,
    preheader: Block,
    target: &'a Target,
    merger: &'a mut Merger,
}

impl Regrouper<'_> {
    fn regroup(&mut self, root: Inst) -> Option<()> {
        let (value, nodes) = match self.func.opcode(root) {
            Opcode::Binary(_) => self.regroup_tree(root, family(self.func, root)?)?,
            Opcode::PtrAdd if self.func.dialect().pointer_arithmetic && self.is_own(root) => {
                self.regroup_address(root)?
            }
            _ => return None,
        };
        let old = self.func.result(root);
        if let Some(name) = self.func.value_name(old).map(str::to_owned) {
            self.func.set_value_name(value, &name);
        }
        self.func.replace_all_uses(old, value);
        nodes.into_iter().for_each(|node| self.func.remove_inst(node));
        Some(())
    }

    /// `(i + a) + b` becomes `i + (a + b)`. Only `nuw` on a sum of sums holds for every grouping.
    fn regroup_tree(&mut self, root: Inst, op: BinaryOp) -> Option<(Value, Nodes)> {
        let (nodes, leaves) = self.flatten(root, op)?;
        let (varying, mut fixed): (Terms, Terms) =
            leaves.into_iter().partition(|&(leaf, _)| self.varies(leaf));
        let func = &*self.func;
        let is_unsigned_sum = |&node: &Inst| {
            func.opcode(node) == Opcode::Binary(BinaryOp::Add)
                && func.flags(node).contains(Flags::NUW)
        };
        let flags = Flags::NUW.when(nodes.iter().all(is_unsigned_sum));
        // Such a back end would add the constant in the loop again.
        let counts = |it: &&Term| !self.target.rematerializes || func.as_const(it.0).is_none();
        if fixed.iter().filter(counts).count() < 2
            || varying.is_empty()
            || (func.flags(root) != flags && self.steers_loop(root))
        {
            return None;
        }
        fixed.sort_by_key(|&(leaf, _)| self.depth_of(leaf));
        let part = fixed.into_iter().reduce(|a, b| self.combine(op, flags, a, b, None))?;
        let terms = varying.into_iter().chain([part]);
        let (mut value, sign) = terms.reduce(|a, b| self.combine(op, flags, a, b, Some(root)))?;
        if sign < 0 {
            let zero = self.func.int(self.func.ty(value), 0);
            value = self.func.before(root).sub(zero, value);
        }
        Some((value, nodes))
    }

    /// The nodes and leaves of the largest tree of `op`, if `root` is the root of one.
    fn flatten(&self, root: Inst, op: BinaryOp) -> Option<(Nodes, Terms)> {
        let func = &*self.func;
        let is_member = |inst| family(func, inst) == Some(op) && self.is_own(inst);
        let branch = |value| {
            func.def_inst(value).filter(|&inst| is_member(inst) && only_user(func, value).is_some())
        };
        if func.operands(root).iter().all(|&value| branch(value).is_none())
            || !self.is_own(root)
            || only_user(func, func.result(root)).is_some_and(is_member)
        {
            return None;
        }
        let (mut nodes, mut leaves) = (Nodes::new(), Terms::new());
        let mut pending: Terms = smallvec![(func.result(root), 1)];
        while let Some((value, sign)) = pending.pop() {
            let Some(node) = (if nodes.is_empty() { Some(root) } else { branch(value) }) else {
                leaves.push((value, sign));
                continue;
            };
            let is_difference = func.opcode(node) == Opcode::Binary(BinaryOp::Sub);
            nodes.push(node);
            pending.push((func.operands(node)[1], if is_difference { -sign } else { sign }));
            pending.push((func.operands(node)[0], sign));
        }
        Some((nodes, leaves))
    }

    /// Combines two terms before `point`, or else as far out as they allow.
    fn combine(
        &mut self,
        op: BinaryOp,
        flags: Flags,
        a: Term,
        b: Term,
        point: Option<Inst>,
    ) -> Term {
        let (op, operands, sign) = match (a.1 > 0, b.1 > 0) {
            (true, false) => (BinaryOp::Sub, [a.0, b.0], 1),
            (false, true) => (BinaryOp::Sub, [b.0, a.0], 1),
            _ => (op, [a.0, b.0], a.1),
        };
        let constants = self.func.as_const(operands[0]).zip(self.func.as_const(operands[1]));
        if let Some(folded) = constants.and_then(|(a, b)| op.evaluate(Flags::NONE, a, b).ok()) {
            return (self.func.constant(folded), sign);
        }
        let place = point.unwrap_or_else(|| self.outermost_point(&operands));
        let value = self.func.before(place).flags(flags).binary(op, operands[0], operands[1]);
        (if point.is_some() { value } else { self.merged(value) }, sign)
    }

    /// `p + 4·i + 400·k` becomes `(p + 400·k) + 4·i`. A constant alone is left to addressing modes.
    fn regroup_address(&mut self, root: Inst) -> Option<(Value, Nodes)> {
        let func = &*self.func;
        let (mut nodes, mut terms, mut offset) = (Nodes::new(), Terms::new(), 0i64);
        let mut node = Some(root).filter(|&root| func.operands(root).len() > 1)?;
        let base = loop {
            let (addressing, operands) = (func.addressing(node), func.operands(node));
            nodes.push(node);
            terms.extend(operands[1..].iter().copied().zip(addressing.scales().iter().copied()));
            offset = offset.checked_add(addressing.offset())?;
            if !self.varies(operands[0]) {
                break operands[0];
            }
            let is_step =
                |&inst: &Inst| func.opcode(inst) == Opcode::PtrAdd && nodes.len() < ADDRESS_PARTS;
            node = self.private_source(operands[0]).filter(is_step)?;
        };
        self.split_indices(func.result(root), &mut nodes, &mut terms);
        let (varying, fixed): (Terms, Terms) =
            terms.into_iter().partition(|&(index, _)| self.varies(index));
        let is_worthwhile =
            varying.len() == 1 && fixed.iter().any(|&(index, _)| func.as_const(index).is_none());
        if !is_worthwhile || self.steers_loop(root) {
            return None;
        }
        let operands: SmallVec<[Value; 4]> =
            fixed.iter().map(|&(index, _)| index).chain([base]).collect();
        let point = self.outermost_point(&operands);
        let part = self.func.before(point).ptr_add(base, offset, &fixed);
        let part = self.merged(part);
        Some((self.func.before(root).ptr_add(part, 0, &varying), nodes))
    }

    /// Takes apart the indices that are sums, where no extension lies between them and the address.
    fn split_indices(&self, address: Value, nodes: &mut Nodes, terms: &mut Terms) {
        let (func, mut at) = (&*self.func, 0);
        while let Some(&(index, scale)) = terms.get(at).filter(|_| nodes.len() < ADDRESS_PARTS) {
            let is_sum = |&inst: &Inst| {
                family(func, inst) == Some(BinaryOp::Add)
                    && func.ty(index) == func.ty(address).offset_type()
            };
            let Some(sum) = self.private_source(index).filter(is_sum) else {
                at += 1;
                continue;
            };
            let is_difference = func.opcode(sum) == Opcode::Binary(BinaryOp::Sub);
            nodes.push(sum);
            terms[at] = (func.operands(sum)[0], scale);
            terms.push((
                func.operands(sum)[1],
                if is_difference { scale.wrapping_neg() } else { scale },
            ));
        }
    }

    /// Whether the result is compared, extended or carried to the next iteration. Its flags may then
    /// give a count or a wide counter, which is worth more than one instruction.
    fn steers_loop(&self, inst: Inst) -> bool {
        self.func.users(self.func.result(inst)).any(|user| {
            matches!(
                self.func.opcode(user),
                Opcode::Compare(_) | Opcode::Cast(CastOp::SExt | CastOp::ZExt) | Opcode::Phi
            )
        })
    }

    fn merged(&mut self, value: Value) -> Value {
        if let Some(inst) = self.func.def_inst(value) {
            self.merger.offer(self.func, inst);
        }
        self.func.replacement(value).unwrap_or(value)
    }

    fn outermost_point(&self, operands: &[Value]) -> Inst {
        let is_outside =
            |&lp: &Loop| operands.iter().all(|&value| !self.forest.defines(self.func, lp, value));
        let loops = open_loops(self.func, self.forest, self.lp).take_while(is_outside);
        let preheader = loops.filter_map(|lp| self.forest.preheader(lp)).last();
        self.func.terminator(preheader.unwrap_or(self.preheader))
    }

    /// The instruction of this very loop that makes a value with one use.
    fn private_source(&self, value: Value) -> Option<Inst> {
        self.func
            .def_inst(value)
            .filter(|&inst| self.is_own(inst) && only_user(self.func, value).is_some())
    }

    fn is_own(&self, inst: Inst) -> bool {
        self.forest.loop_of(self.func.block_of(inst)) == Some(self.lp)
            && self.func.effects(inst).behavior.is_empty()
    }

    /// All that is invariant and can be hoisted has been.
    fn varies(&self, value: Value) -> bool {
        self.forest.defines(self.func, self.lp, value)
    }

    fn depth_of(&self, value: Value) -> u32 {
        let home = self.func.def_block(value).and_then(|block| self.forest.loop_of(block));
        home.map_or(0, |lp| self.forest.depth(lp))
    }
}
