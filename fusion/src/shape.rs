//! The control flow that fusion needs: loops with one exit, their guards, and which follows which.
//!
//! ```c
//! if (n > 0) do { ... } while (++i < n);
//! x = y * 2;
//! if (n > 0) do { ... } while (++j < n);
//! ```
//!
//! Two loops are neighbours if straight code leads from the first to the second, or from where the
//! first guard's ways meet to the second guard. Then each run that leaves the one comes to the other.

use chrec_ir::{Block, Edge, Function, Opcode};
use chrec_loops::{Loop, LoopForest, remove_trivial_phis};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

/// Blocks that control passes one after the other.
pub(crate) type Path = SmallVec<[Block; 2]>;

/// A loop with one exit test. Its *head* is the part up to the test, and its *tail* the rest, which
/// is empty if the loop is rotated.
pub(crate) struct Member {
    pub(crate) lp: Loop,
    pub(crate) preheader: Block,
    pub(crate) header: Block,
    pub(crate) exit: Edge,
    /// The other edge of the test.
    pub(crate) stay: Edge,
    pub(crate) back: Edge,
    /// From the exit to the next merge or branch.
    pub(crate) after: Path,
    pub(crate) guard: Option<Guard>,
}

/// A branch that skips the loop, and straight code around it.
pub(crate) struct Guard {
    pub(crate) skip: Edge,
    /// The edge from [`Member::after`] to where `skip` leads.
    pub(crate) arrival: Edge,
    /// From the branch to the loop.
    pub(crate) before: Path,
}

/// How a loop leads to the next.
pub(crate) struct Link {
    pub(crate) next: Loop,
    /// The blocks from the end of one guard to the branch of the next; `None` if the loops follow
    /// each other with no guard between.
    pub(crate) between_guards: Option<Path>,
}

pub(crate) struct Shapes {
    members: Vec<Option<Member>>,
    links: Vec<Option<Link>>,
}

impl Shapes {
    pub(crate) fn new(func: &Function, forest: &LoopForest) -> Self {
        let members = forest.loops().map(|lp| Member::new(func, forest, lp)).collect();
        let mut shapes = Self { members, links: Vec::new() };
        shapes.links = forest.loops().map(|lp| shapes.find_link(func, forest, lp)).collect();
        shapes
    }

    pub(crate) fn member(&self, lp: Loop) -> Option<&Member> {
        self.members[lp.index()].as_ref()
    }

    pub(crate) fn link(&self, lp: Loop) -> Option<(&Link, &Member)> {
        let link = self.links[lp.index()].as_ref()?;
        Some((link, self.member(link.next)?))
    }

    /// Rotation leaves phis after a guard that merge a value with itself. They would pass for results
    /// of the loop.
    pub(crate) fn remove_idle_phis(&self, func: &mut Function) {
        let joins = self.links.iter().flatten().filter_map(|link| link.between_guards.as_ref());
        let phis: Vec<_> = joins.flat_map(|path| func.phis(path[0])).collect();
        if !phis.is_empty() {
            remove_trivial_phis(func, phis);
        }
    }

    fn find_link(&self, func: &Function, forest: &LoopForest, lp: Loop) -> Option<Link> {
        let member = self.member(lp)?;
        let entered_from = |block: Block| {
            let next = self.member(forest.headed_by(jump_target(func, block)?)?)?;
            (next.preheader == block && forest.parent(next.lp) == forest.parent(lp)).then_some(next)
        };
        if let Some(next) = entered_from(*member.after.last()?) {
            return Some(Link { next: next.lp, between_guards: None });
        }
        let join = func.target(member.guard.as_ref()?.skip);
        let path = (func.preds(join).len() == 2).then(|| straight_from(func, join))?;
        let &fork = path.last()?;
        let next = func.succs(fork).iter().take(2).find_map(|&side| {
            let next = entered_from(*straight_from(func, side).last()?)?;
            (next.guard.as_ref()?.skip.from == fork).then_some(next)
        })?;
        Some(Link { next: next.lp, between_guards: Some(path) })
    }
}

impl Member {
    fn new(func: &Function, forest: &LoopForest, lp: Loop) -> Option<Self> {
        let (&[exit], &[back]) = (forest.exit_edges(lp), forest.back_edges(lp)) else {
            return None;
        };
        let (preheader, header, test) = (forest.preheader(lp)?, forest.header(lp), exit.from);
        let is_plain =
            matches!(func.opcode(func.terminator(test)), Opcode::Branch | Opcode::Switch)
                && func.succs(test).len() == 2
                && forest.loop_of(test) == Some(lp)
                && forest.dominates_latches(lp, test)
                && !forest.has_irreducible_cycle(lp)
                && func.preds(header).len() == 2
                && func.preds(func.target(exit)).len() == 1
                && [preheader, header]
                    .iter()
                    .chain(func.succs(test))
                    .all(|&block| func.is_open(block));
        is_plain.then(|| {
            let after = straight_from(func, func.target(exit));
            let guard = Guard::new(func, preheader, after[after.len() - 1]);
            let stay = Edge { index: 1 - exit.index, ..exit };
            Self { lp, preheader, header, exit, stay, back, after, guard }
        })
    }
}

impl Guard {
    fn new(func: &Function, preheader: Block, last: Block) -> Option<Self> {
        let join = jump_target(func, last).filter(|&join| func.is_open(join))?;
        let (mut before, mut block) = (Path::new(), preheader);
        let enter = loop {
            let &[edge] = func.preds(block) else { return None };
            before.push(func.is_open(block).then_some(block)?);
            match func.opcode(func.terminator(edge.from)) {
                Opcode::Jump => block = edge.from,
                Opcode::Branch => break edge,
                _ => return None,
            }
        };
        before.reverse();
        let skip = Edge { index: 1 - enter.index, ..enter };
        (func.target(skip) == join).then_some(Self { skip, arrival: Edge::new(last, 0), before })
    }
}

fn jump_target(func: &Function, block: Block) -> Option<Block> {
    (func.opcode(func.terminator(block)) == Opcode::Jump).then(|| func.succs(block)[0])
}

/// The block, and those that follow it by jumps and have no other way in.
fn straight_from(func: &Function, first: Block) -> Path {
    let onward = |&block: &Block| {
        jump_target(func, block).filter(|&to| func.preds(to).len() == 1 && func.is_open(to))
    };
    std::iter::successors(Some(first), onward).collect()
}
