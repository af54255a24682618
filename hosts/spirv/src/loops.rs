//! Structured loops, described in the module's own ids.

use std::collections::BTreeSet;

use chrec_ir::{Block, Dominators, Edge, Function, Location, Opcode};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::edits::insert_preheader;
use crate::import::{Construct, ConstructKind, Reader};
use crate::{Definition, Error, ErrorKind, Id, Module, Source};

/// A loop as an `OpLoopMerge` declares it. Lists are in the order of the module, and leave out
/// blocks that cannot be reached.
#[doc(alias = "LoopDescriptor")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StructuredLoop {
    /// The block that has the `OpLoopMerge`.
    pub header: Id,
    /// Its continue target.
    pub continue_target: Id,
    /// Its merge block.
    pub merge: Id,
    /// The block that has the back edge, if that can be reached.
    pub latch: Option<Id>,
    /// The only block that enters the loop, if it goes nowhere else. See
    /// [`Module::with_preheaders`].
    pub preheader: Option<Id>,
    /// The header of the loop whose construct holds this one.
    pub parent: Option<Id>,
    /// The header, and the blocks of the construct from which the back edge can be reached.
    pub blocks: Vec<Id>,
    /// The other blocks that those branch to: the merge block, and the first block of each path
    /// that is bound to break or return.
    pub exit_blocks: Vec<Id>,
    /// The merge block, and the blocks outside [`blocks`](Self::blocks) that lead from the loop
    /// to it.
    pub merging_blocks: Vec<Id>,
    /// Whether the values of [`blocks`](Self::blocks) are used elsewhere only by phis, along edges
    /// that leave them. Debug instructions do not count as uses.
    pub is_lcssa: bool,
    /// Where the loop stands in the shader's source.
    pub location: Option<Location>,
}

impl Module {
    /// The loops of a function, each before those nested in it.
    ///
    /// # Errors
    ///
    /// As for [`import`](Self::import).
    ///
    /// ```
    /// # let bytes = include_bytes!("../tests/it/sum.spv");
    /// let module = chrec::spirv::Module::parse(bytes)?;
    /// let loops = module.loops(&module.definitions()[0])?;
    /// assert_eq!(loops[0].exit_blocks, [loops[0].merge]);
    /// assert_eq!(loops[0].latch, Some(loops[0].continue_target));
    /// # Ok::<(), chrec::spirv::Error>(())
    /// ```
    pub fn loops(&self, definition: &Definition) -> Result<Vec<StructuredLoop>, Error> {
        let (func, source) = Reader::read(self, definition)?;
        let dominators = Dominators::new(&func);
        let parents = enclosing_loops(&source, &dominators);
        let describe = |construct: &Construct| {
            let ConstructKind::Loop { latch, .. } = construct.kind else { return None };
            Some(describe(&func, &source, &dominators, construct, latch, parents[construct.header]))
        };
        Ok(source.constructs.iter().filter_map(describe).collect())
    }

    /// The module, with a preheader for each of these loops of a function. Where a header was the
    /// merge block or the continue target of another construct, its preheader becomes that.
    ///
    /// # Errors
    ///
    /// As for [`import`](Self::import); or if an id is no loop header, or the function's control flow
    /// is not structured.
    ///
    /// ```
    /// # let bytes = include_bytes!("../tests/it/sum.spv");
    /// let module = chrec::spirv::Module::parse(bytes)?;
    /// let main = &module.definitions()[0];
    /// let module = module.with_preheaders(main, &[module.loops(main)?[0].header])?;
    /// assert!(module.loops(&module.definitions()[0])?[0].preheader.is_some());
    /// # Ok::<(), chrec::spirv::Error>(())
    /// ```
    #[doc(alias = "GetOrCreatePreHeaderBlock")]
    pub fn with_preheaders(&self, definition: &Definition, headers: &[Id]) -> Result<Self, Error> {
        let (mut func, mut source) = Reader::read(self, definition)?;
        let latches = source.latches();
        let mut lacking = BTreeSet::new();
        for &id in headers {
            let found = source.block(&func, id).and_then(|header| Some((header, latches[header]?)));
            let (header, latch) = found.ok_or_else(|| {
                let message = format!("%{id} is no loop header of the function");
                Error::new(ErrorKind::NoLoop, definition.words.start, message)
            })?;
            if preheader(&func, header, latch).is_none() {
                lacking.insert(header);
            }
        }
        if lacking.is_empty() {
            return Ok(self.clone());
        }
        source.free_loop_headers(&mut func);
        for header in lacking {
            let latch = latches[header].flatten();
            if preheader(&func, header, latch).is_none() {
                insert_preheader(&mut func, header, latch);
            }
        }
        let mut writer = self.writer();
        writer.replace(&func, &source)?;
        Self::parse(&writer.finish())
    }
}

fn preheader(func: &Function, header: Block, latch: Option<Block>) -> Option<Block> {
    let mut entries = func.preds(header).iter().map(|edge| edge.from).filter(|&b| Some(b) != latch);
    let only = entries.next().filter(|_| entries.next().is_none());
    only.filter(|&block| func.opcode(func.terminator(block)) == Opcode::Jump)
}

/// For each block, the header of the innermost loop construct around it, not counting its own.
fn enclosing_loops(source: &Source, dominators: &Dominators) -> SecondaryMap<Block, Option<Block>> {
    let (latches, mut ended) = (source.latches(), SecondaryMap::<Block, Option<Block>>::new());
    for &Construct { header, merge, .. } in &source.constructs {
        if let Some(merge) = merge.filter(|_| latches[header].is_some()) {
            ended[merge] = Some(header);
        }
    }
    let mut around = SecondaryMap::<Block, Option<Block>>::new();
    for &block in dominators.reverse_postorder() {
        around[block] = match (ended[block], dominators.idom(block)) {
            (Some(header), _) => around[header],
            (None, Some(idom)) if latches[idom].is_some() => Some(idom),
            (None, idom) => idom.and_then(|idom| around[idom]),
        };
    }
    around
}

fn describe(
    func: &Function,
    source: &Source,
    dominators: &Dominators,
    &Construct { offset, header, merge, .. }: &Construct,
    latch: Option<Block>,
    parent: Option<Block>,
) -> StructuredLoop {
    let declaration = source.module.at(offset);
    let label = |block| source.host_block(func, block).expect("every block was read");
    let labels = |blocks: &FxHashSet<Block>| {
        let mut blocks: Vec<Block> = blocks.iter().copied().collect();
        blocks.sort_unstable_by_key(|block| block.index());
        blocks.into_iter().map(label).collect()
    };
    let mut inside = leading_to(func, latch, |block| block != header);
    inside.insert(header);
    let succs = inside.iter().flat_map(|&block| func.succs(block));
    let exits = succs.copied().filter(|block| !inside.contains(block)).collect();
    let is_between = |block| !inside.contains(&block) && dominators.dominates(header, block);
    let mut values =
        inside.iter().flat_map(|&block| func.insts(block)).flat_map(|inst| func.results(inst));
    StructuredLoop {
        header: label(header),
        continue_target: declaration.word(2),
        merge: declaration.word(1),
        latch: latch.map(label),
        preheader: preheader(func, header, latch).map(label),
        parent: parent.map(label),
        blocks: labels(&inside),
        exit_blocks: labels(&exits),
        merging_blocks: labels(&leading_to(func, merge, is_between)),
        is_lcssa: values.all(|value| func.uses(value).all(|u| inside.contains(&func.use_block(u)))),
        location: source.loop_location(func, header),
    }
}

/// The blocks from which `end` can be reached, on paths all of whose blocks are allowed.
fn leading_to(
    func: &Function,
    end: Option<Block>,
    is_allowed: impl Fn(Block) -> bool,
) -> FxHashSet<Block> {
    let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(end));
    while let Some(block) = pending.pop() {
        if is_allowed(block) && found.insert(block) {
            pending.extend(func.preds(block).iter().map(|&Edge { from, .. }| from));
        }
    }
    found
}
