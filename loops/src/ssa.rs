//! Builds SSA form for a variable with several definitions.

use chrec_ir::{Block, Dominators, Function, Type, Use, Value};

use crate::frontiers::Frontiers;

/// A block that defines the variable, or in which definitions meet.
#[derive(Clone, Copy, Debug)]
struct Site {
    block: Block,
    /// The value at the block's end, if the block defines one.
    defined: Option<Value>,
    needs_phi: bool,
    phi: Option<Value>,
}

/// Finds the value that a variable has anywhere, and adds the phis that this takes.
///
/// One updater serves any number of variables, in turn, while the control flow stays the same. It
/// adds only phis that a query needs, and a variable's cost does not grow with its live range.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_ir as ir; }
/// # use chrec::ir::{Dominators, Function, Type};
/// # let mut func = Function::new("choose");
/// # let flag = func.add_param(Type::BOOL);
/// # let (entry, then, join) = (func.entry(), func.add_block(), func.add_block());
/// # let (one, two) = (func.int(Type::I32, 1), func.int(Type::I32, 2));
/// func.at_end(entry).branch(flag, then, join);
/// func.at_end(then).jump(join);
/// func.at_end(join).ret(&[]);
///
/// let dominators = Dominators::new(&func);
/// let mut updater = chrec::loops::SsaUpdater::new(&func, &dominators);
/// updater.start(Type::I32, Some("x"), &[(entry, one), (then, two)]);
/// assert_eq!(updater.value_at_entry(&mut func, then), one);
/// let merged = updater.value_at_entry(&mut func, join);
/// assert_eq!(func.def_block(merged), Some(join));
/// ```
#[doc(alias = "SSAUpdater")]
#[derive(Debug)]
pub struct SsaUpdater<'d> {
    dominators: &'d Dominators,
    frontiers: Frontiers,
    ty: Type,
    name: String,
    /// In preorder of the dominator tree.
    sites: Vec<Site>,
    /// From each position in preorder on, the closest site that dominates.
    closest: Vec<(u32, Option<usize>)>,
    /// The phis of this variable, and the site of each.
    phis: Vec<(Value, usize)>,
    /// How many of `phis` have their operands.
    filled: usize,
    blocks: Vec<Block>,
}

impl<'d> SsaUpdater<'d> {
    /// Prepares for this function, in time linear in its blocks and edges.
    pub fn new(func: &Function, dominators: &'d Dominators) -> Self {
        assert!(dominators.is_current(func), "the dominators are stale");
        Self {
            dominators,
            frontiers: Frontiers::new(func, dominators),
            ty: Type::BOOL,
            name: String::new(),
            sites: Vec::new(),
            closest: Vec::new(),
            phis: Vec::new(),
            filled: 0,
            blocks: Vec::new(),
        }
    }

    /// Turns to a variable that has these values at the ends of these blocks, and is undef before
    /// any of them. Of two values for one block the later counts. New phis get the name.
    pub fn start(&mut self, ty: Type, name: Option<&str>, definitions: &[(Block, Value)]) {
        self.start_below(self.dominators.reverse_postorder()[0], ty, name, definitions);
    }

    /// Like [`start`](Self::start), for a variable that is only read past the end of `root`, in
    /// blocks that it dominates, and that carries no value into `root`. The code around then costs
    /// nothing.
    pub fn start_below(
        &mut self,
        root: Block,
        ty: Type,
        name: Option<&str>,
        definitions: &[(Block, Value)],
    ) {
        self.restart(ty, name);
        let site =
            |&(block, value)| Site { block, defined: Some(value), needs_phi: false, phi: None };
        self.place(root, definitions.iter().map(site));
    }

    /// The variable's value where the block starts.
    pub fn value_at_entry(&mut self, func: &mut Function, block: Block) -> Value {
        let value = match self.closest_site(block) {
            Some(site) if self.sites[site].block == block && self.sites[site].needs_phi => {
                self.phi_of(func, site)
            }
            _ => match self.dominators.idom(block) {
                Some(idom) => self.reaching(func, idom),
                None => func.undef(self.ty),
            },
        };
        self.fill_phis(func, |_| None);
        value
    }

    /// Like [`value_at_entry`](Self::value_at_entry), if that takes no further phi.
    pub(crate) fn known_at_entry(&self, block: Block) -> Option<Value> {
        match self.sites[self.closest_site(block)?] {
            Site { block: own, needs_phi: true, phi, .. } if own == block => phi,
            _ => {
                let site = self.sites[self.closest_site(self.dominators.idom(block)?)?];
                site.defined.or(site.phi)
            }
        }
    }

    /// The variable's value where the block ends.
    pub fn value_at_end(&mut self, func: &mut Function, block: Block) -> Value {
        self.value_at_end_given(func, block, |_| None)
    }

    /// Makes an operand read the variable. One that is no phi's must precede the definition in its
    /// own block, if there is any.
    pub fn rewrite_use(&mut self, func: &mut Function, operand: Use) {
        let value = match func.use_edge(operand) {
            Some(edge) => self.value_at_end(func, edge.from),
            None => self.value_at_entry(func, func.block_of(operand.inst)),
        };
        func.set_operand(operand.inst, operand.index, value);
    }

    /// The phis that have been added for this variable.
    pub fn added_phis(&self) -> impl Iterator<Item = Value> + '_ {
        self.phis.iter().map(|&(phi, _)| phi)
    }

    /// Turns to variables that are each defined by a phi in every one of these blocks, and are
    /// only read below `root`.
    pub(crate) fn place_phis(&mut self, root: Block, blocks: &[Block]) {
        self.restart(self.ty, None);
        self.place(root, blocks.iter().map(|&block| Site::of_phi(block)));
    }

    /// Turns to another variable with the same sites.
    pub(crate) fn restart(&mut self, ty: Type, name: Option<&str>) {
        for (_, site) in self.phis.drain(..) {
            self.sites[site].phi = None;
        }
        (self.ty, self.filled) = (ty, 0);
        self.name.replace_range(.., name.unwrap_or_default());
    }

    /// Like `value_at_end`, where `known` overrules the sites for some blocks.
    pub(crate) fn value_at_end_given(
        &mut self,
        func: &mut Function,
        block: Block,
        known: impl Fn(Block) -> Option<Value>,
    ) -> Value {
        let value = self.reaching(func, block);
        self.fill_phis(func, known);
        value
    }

    fn place(&mut self, root: Block, sites: impl Iterator<Item = Site>) {
        self.sites.clear();
        self.sites.extend(sites.filter(|site| self.dominators.is_reachable(site.block)));
        self.blocks.clear();
        self.blocks.extend(self.sites.iter().map(|site| site.block));
        self.frontiers.extend(self.dominators, root, &mut self.blocks);
        let joins = &self.blocks[self.sites.len()..];
        self.sites.extend(joins.iter().map(|&block| Site::of_phi(block)));
        self.sites.sort_by_key(|site| self.frontiers.position(site.block));
        self.sites.dedup_by(|later, kept| {
            if later.block == kept.block {
                kept.defined = later.defined.or(kept.defined);
                kept.needs_phi |= later.needs_phi;
            }
            later.block == kept.block
        });
        self.index_sites();
    }

    /// Subtrees are nested intervals of the preorder, so one sweep finds the innermost everywhere.
    fn index_sites(&mut self) {
        self.closest.clear();
        let mut open = smallvec::SmallVec::<[(u32, usize); 16]>::new();
        for index in 0..=self.sites.len() {
            let site = self.sites.get(index);
            let start = site.map_or(u32::MAX, |site| self.frontiers.position(site.block));
            while let Some(&(end, _)) = open.last().filter(|&&(end, _)| end <= start) {
                open.pop();
                self.closest.push((end, open.last().map(|&(_, outer)| outer)));
            }
            if let Some(site) = site {
                self.closest.push((start, Some(index)));
                open.push((start + self.dominators.subtree(site.block).len() as u32, index));
            }
        }
    }

    fn closest_site(&self, block: Block) -> Option<usize> {
        let position = self.frontiers.position(block);
        let after = self.closest.partition_point(|&(start, _)| start <= position);
        self.closest[after.checked_sub(1)?].1
    }

    /// The value at the block's end. It may be a phi that has no operands yet.
    fn reaching(&mut self, func: &mut Function, block: Block) -> Value {
        match self.closest_site(block) {
            Some(site) => self.sites[site].defined.unwrap_or_else(|| self.phi_of(func, site)),
            None => func.undef(self.ty),
        }
    }

    fn phi_of(&mut self, func: &mut Function, site: usize) -> Value {
        let Site { block, phi, .. } = &mut self.sites[site];
        *phi.get_or_insert_with(|| {
            let phi = func.add_phi(*block, self.ty);
            func.set_value_name(phi, &self.name);
            self.phis.push((phi, site));
            phi
        })
    }

    fn fill_phis(&mut self, func: &mut Function, known: impl Fn(Block) -> Option<Value>) {
        while let Some(&(phi, site)) = self.phis.get(self.filled) {
            self.filled += 1;
            let block = self.sites[site].block;
            for position in 0..func.preds(block).len() {
                let edge = func.preds(block)[position];
                if self.dominators.is_reachable(edge.from) {
                    let value = known(edge.from).unwrap_or_else(|| self.reaching(func, edge.from));
                    func.set_incoming(phi, edge, value);
                }
            }
        }
    }
}

impl Site {
    fn of_phi(block: Block) -> Self {
        Self { block, defined: None, needs_phi: true, phi: None }
    }
}

/// Whether the host lets a phi carry the value. A pinned instruction's opaque result may be a token.
pub fn can_merge(func: &Function, value: Value) -> bool {
    let is_pinned = |inst| func.effects(inst).behavior.contains(chrec_ir::Behavior::PINNED);
    match func.ty(value) {
        Type::Int(_) => true,
        Type::Ptr { .. } => func.dialect().pointer_arithmetic,
        _ => !func.def_inst(value).is_some_and(is_pinned),
    }
}
