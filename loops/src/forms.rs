//! Preheaders, dedicated exits and single latches.
//!
//! ```text
//! header: %i = phi [0, %a], [1, %b], [%next, %latch]
//!
//! preheader: %start = phi [0, %a], [1, %b]
//! header:    %i = phi [%start, %preheader], [%next, %latch]
//! ```
//!
//! Each form is made alike: some edges into a block are led through a new one, whose phis make the
//! choice among them. The new block does nothing else, so every run computes what it did.

use std::ops::BitOr;

use chrec_ir::{Block, BlockFlags, Edge, Function, Opcode, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::{ForeignLoop, Loop, LoopForest, derived_name, lcssa};

/// A set of canonical forms that a loop may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form(u8);

impl Form {
    /// The loop has a [`preheader`](LoopForest::preheader).
    pub const PREHEADER: Self = Self(1);
    /// Only the loop branches to its exit blocks.
    pub const DEDICATED_EXITS: Self = Self(1 << 1);
    /// The loop has one back edge.
    pub const SINGLE_LATCH: Self = Self(1 << 2);
    /// Outside the loop, its values are used only by phis on its exit edges.
    pub const LCSSA: Self = Self(1 << 3);
    /// A preheader, dedicated exits and a single latch.
    #[doc(alias = "LoopSimplify")]
    pub const SIMPLE: Self = Self(0b111);

    /// Whether all of `other` is in the set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Form {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Gives every loop these forms, and returns whether that took an edit.
///
/// Each [`Loop`] keeps its id. A loop stays without a form that its host forbids, so ask
/// [`has_form`](LoopForest::has_form) before relying on one.
///
/// ```
/// # mod chrec { pub extern crate chrec_loops as loops; pub use chrec_llvm as llvm; }
/// use chrec::loops::{Form, Invariance, establish};
///
/// # let mut func = chrec::llvm::parse_function(include_str!("../tests/nest.ll"))?;
/// assert!(establish(&mut func, Form::SIMPLE | Form::LCSSA));
/// let invariance = Invariance::new(&func);
/// let forest = invariance.loops();
/// assert!(forest.loops().all(|lp| forest.has_form(&func, lp, Form::SIMPLE)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "simplifyLoop", alias = "formLCSSA", alias = "formDedicatedExitBlocks")]
pub fn establish(func: &mut Function, form: Form) -> bool {
    LoopForest::new(func).establish(func, form)
}

/// Like [`establish`], for the chosen loops only.
///
/// # Errors
///
/// If a loop is not one of the function as it is now.
pub fn establish_for(func: &mut Function, form: Form, loops: &[Loop]) -> Result<bool, ForeignLoop> {
    Ok(forest_with(func, loops)?.establish_for(func, form, loops))
}

/// The loop's preheader, which is made if there is none; `None` if the host forbids that.
///
/// Each call looks at the whole function, so call [`establish`] to serve many loops.
///
/// # Errors
///
/// If the loop is not one of the function as it is now.
#[doc(alias = "InsertPreheaderForLoop")]
pub fn get_or_create_preheader(
    func: &mut Function,
    lp: Loop,
) -> Result<Option<Block>, ForeignLoop> {
    let mut forest = forest_with(func, &[lp])?;
    forest.establish_for(func, Form::PREHEADER, &[lp]);
    Ok(forest.preheader(lp))
}

fn forest_with(func: &Function, loops: &[Loop]) -> Result<LoopForest, ForeignLoop> {
    let forest = LoopForest::new(func);
    if loops.iter().all(|&lp| forest.has_loop(lp)) { Ok(forest) } else { Err(ForeignLoop) }
}

impl LoopForest {
    /// Whether the loop has all of these forms.
    #[doc(alias = "isLoopSimplifyForm", alias = "isLCSSAForm", alias = "hasDedicatedExits")]
    pub fn has_form(&self, func: &Function, lp: Loop, form: Form) -> bool {
        self.assert_current(func);
        let is_dedicated = |&exit: &Block| sources(func, self, exit).all(|b| self.contains(lp, b));
        (!form.contains(Form::PREHEADER) || self.preheader(lp).is_some())
            && (!form.contains(Form::SINGLE_LATCH) || self.back_edges(lp).len() == 1)
            && (!form.contains(Form::DEDICATED_EXITS)
                || self.exit_blocks(func, lp).iter().all(is_dedicated))
            && (!form.contains(Form::LCSSA) || lcssa::is_closed(func, self, lp))
    }

    /// [`establish`], for a pass that holds the forest.
    pub fn establish(&mut self, func: &mut Function, form: Form) -> bool {
        self.establish_for(func, form, &self.loops().collect::<SmallVec<[_; 16]>>())
    }

    /// [`establish_for`], for a pass that holds the forest, which is rebuilt at most once.
    pub fn establish_for(&mut self, func: &mut Function, form: Form, loops: &[Loop]) -> bool {
        self.assert_current(func);
        let mut chosen = SmallVec::<[bool; 16]>::from_elem(false, self.len());
        loops.iter().for_each(|lp| chosen[lp.index()] = true);
        for block in blocks_to_visit(func, self, form, loops) {
            if !func.block_flags(block).contains(BlockFlags::FIXED_ENTRY) {
                regroup_edges(func, self, form, &chosen, block);
            }
        }
        let has_new_blocks = !self.is_current(func);
        if has_new_blocks {
            self.refresh(func);
        }
        (form.contains(Form::LCSSA) && lcssa::close(func, self, &chosen)) || has_new_blocks
    }
}

/// Leads edges that all enter one block through a new block, and splits the phis to match. The
/// block is named after that one, with this suffix.
///
/// # Panics
///
/// If there is no edge.
pub fn funnel(func: &mut Function, edges: &[Edge], suffix: &str) -> Block {
    let target = func.target(edges[0]);
    let phis: SmallVec<[Value; 8]> = func.phis(target).collect();
    let carried: Vec<Value> = (phis.iter())
        .flat_map(|&phi| edges.iter().map(move |&edge| (phi, edge)))
        .map(|(phi, edge)| func.incoming(phi, edge))
        .collect();
    let block = func.split_edge(edges[0]);
    edges[1..].iter().for_each(|&edge| func.redirect(edge, block));
    if let Some(name) = derived_name(func.block_name(target), suffix) {
        func.set_block_name(block, &name);
    }
    for (&phi, values) in phis.iter().zip(carried.chunks(edges.len())) {
        if values.iter().any(|&value| value != values[0]) {
            let merged = add_phi_like(func, block, phi, suffix);
            edges.iter().zip(values).for_each(|(&edge, &v)| func.set_incoming(merged, edge, v));
            func.set_incoming(phi, Edge::new(block, 0), merged);
        }
    }
    block
}

/// Adds a phi with the type of `model`, and its name plus a suffix.
pub(crate) fn add_phi_like(func: &mut Function, block: Block, model: Value, suffix: &str) -> Value {
    let phi = func.add_phi(block, func.ty(model));
    if let Some(name) = derived_name(func.value_name(model), suffix) {
        func.set_value_name(phi, &name);
    }
    phi
}

/// The headers and exits whose incoming edges may need regrouping.
fn blocks_to_visit(func: &Function, forest: &LoopForest, form: Form, loops: &[Loop]) -> Vec<Block> {
    let at_header = Form(form.0 & (Form::PREHEADER | Form::SINGLE_LATCH).0);
    let mut blocks = Vec::new();
    for &lp in loops {
        if !forest.has_form(func, lp, at_header) {
            blocks.push(forest.header(lp));
        }
        if form.contains(Form::DEDICATED_EXITS) {
            let exits = forest.exit_edges(lp).iter().map(|&edge| func.target(edge));
            blocks.extend(exits.filter(|&exit| func.preds(exit).len() > 1));
        }
    }
    blocks.sort_unstable_by_key(|&block| forest.dominators().rank(block));
    blocks.dedup();
    blocks
}

fn sources<'a>(
    func: &'a Function,
    forest: &'a LoopForest,
    block: Block,
) -> impl Iterator<Item = Block> + 'a {
    let all = func.preds(block).iter().map(|edge| edge.from);
    all.filter(|&from| forest.dominators().is_reachable(from))
}

/// Establishes all that concerns the edges into `block`. No other block's edges change, so the old
/// forest serves for the whole batch.
fn regroup_edges(
    func: &mut Function,
    forest: &LoopForest,
    form: Form,
    chosen: &[bool],
    block: Block,
) {
    let mut edges: SmallVec<[Edge; 8]> = func.preds(block).into();
    edges.retain(|edge| forest.dominators().is_reachable(edge.from));
    edges.sort_unstable_by_key(|&edge| (forest.loop_of(edge.from), edge));
    let headed = forest.headed_by(block).filter(|lp| chosen[lp.index()]);
    let (mut entries, mut back_edges) =
        (SmallVec::<[Edge; 4]>::new(), SmallVec::<[Edge; 4]>::new());
    // An exit that serves one innermost loop is dedicated to every loop that it leaves.
    for group in edges.chunk_by(|a, b| forest.loop_of(a.from) == forest.loop_of(b.from)) {
        let from = group[0].from;
        let around = forest.loop_of(from).into_iter().flat_map(|lp| forest.ancestors(lp));
        let mut left = around.take_while(|&lp| !forest.contains(lp, block));
        let is_back = headed.is_some_and(|lp| forest.contains(lp, from));
        let list = if is_back { &mut back_edges } else { &mut entries };
        if form.contains(Form::DEDICATED_EXITS)
            && group.len() < edges.len()
            && left.any(|lp| chosen[lp.index()])
        {
            list.push(Edge::new(funnel(func, group, "loopexit"), 0));
        } else {
            list.extend_from_slice(group);
        }
    }
    if headed.is_none() {
        return;
    }
    let is_jump = |edge: Edge| func.opcode(func.terminator(edge.from)) == Opcode::Jump;
    if form.contains(Form::PREHEADER) && !matches!(entries[..], [edge] if is_jump(edge)) {
        funnel(func, &entries, "preheader");
    }
    if form.contains(Form::SINGLE_LATCH) && back_edges.len() > 1 {
        let latch = funnel(func, &back_edges, "backedge");
        func.move_block_after(latch, back_edges[back_edges.len() - 1].from);
    }
}
