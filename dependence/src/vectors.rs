//! The distance and direction vectors of two accesses.
//!
//! ```text
//! for (i = 1; i < n; i++) for (j = 0; j < m; j++) a[i][j] = a[i - 1][j + 2];
//! ```
//!
//! The load reads what the store wrote one row earlier and two columns further on: `flow (1, -2)`. Each
//! loop around both is asked in turn whether it carries a dependence, with equal iterations in those
//! further out. For each loop from there inwards, the three directions are then tested one by one. This is
//! the top of Burke and Cytron's hierarchy of direction vectors.

use chrec_ir::{Block, Inst};
use chrec_loops::Loop;

use crate::accesses::{Access, accesses};
use crate::answers::{Conflict, Dependence, Kind, Level};
use crate::families::Family;
use crate::interval::Interval;
use crate::meeting::{Meeting, window};
use crate::model::Model;
use crate::polynomial::Poly;
use crate::rows::Row;
use crate::{Dependences, limits};

/// Two accesses, in a stretch of time in which only certain loops take back edges.
struct Pair<'s, 'f> {
    model: Model<'s, 'f>,
    /// `None` if their addresses cannot be compared.
    meeting: Option<Meeting>,
    window: Interval,
}

impl<'s, 'f> Dependences<'s, 'f> {
    /// The pairs of accesses of two instructions that may be to one object, of which one writes.
    fn pairs(&self, [source, sink]: [Inst; 2], over: &[Loop]) -> Vec<(Kind, Pair<'s, 'f>)> {
        if !self.scev.may_depend(source, sink, over) {
            return Vec::new();
        }
        let pair = |a: Access, b: Access| {
            let (kind, mut model) = (Kind::of(a.writes, b.writes)?, Model::new(self.scev, over));
            let [a, b] = [a, b].map(|access| Family::of(&mut model, access));
            let meeting = Meeting::new(&model, a.place.as_ref(), b.place.as_ref()).ok();
            a.may_meet(&b).then(|| (kind, Pair { model, meeting, window: window(a.hull, b.hull) }))
        };
        let [sources, sinks] = [source, sink].map(|it| accesses(self.scev.func(), it, &self.calls));
        sources.iter().flat_map(|&a| sinks.iter().filter_map(move |&b| pair(a, b))).collect()
    }

    /// The loops around a block, from the innermost out.
    fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        let forest = self.scev.loops();
        forest.loop_of(block).into_iter().flat_map(|lp| forest.ancestors(lp))
    }

    /// The loops around both instructions, from the outermost in.
    fn common_loops(&self, insts: [Inst; 2]) -> Vec<Loop> {
        let [a, b] = insts.map(|inst| self.scev.func().block_of(inst));
        let mut common: Vec<Loop> =
            self.around(a).filter(|&lp| self.scev.loops().contains(lp, b)).collect();
        common.reverse();
        common
    }

    fn has_other_cycles(&self) -> bool {
        !self.scev.loops().irreducible_entries().is_empty()
            || self.scev.func().dialect().returns_twice
    }

    /// The dependences that the loop at this depth among the common ones carries.
    fn carried(
        &self,
        insts: [Inst; 2],
        common: &[Loop],
        depth: usize,
    ) -> impl Iterator<Item = Dependence> {
        let carrier = common[depth];
        self.pairs(insts, &[carrier]).into_iter().filter_map(move |(kind, mut pair)| {
            if common.len() - depth > limits::NEST_HEIGHT as usize {
                pair.meeting = None;
            }
            let is_later = [Row::at_least(pair.model.lead(carrier, carrier), 1)];
            let inner = common[depth..].iter().map(|&lp| pair.level(lp, &is_later, lp == carrier));
            let levels = common[..depth].iter().map(equal).map(Some).chain(inner);
            Some(Dependence {
                kind,
                carrier: Some(carrier),
                levels: levels.collect::<Option<_>>()?,
            })
        })
    }

    pub(crate) fn vector_of(&self, conflict: Conflict, lp: Loop) -> Option<Dependence> {
        if self.has_other_cycles() {
            return None;
        }
        let insts = [conflict.source, conflict.sink];
        let common = self.common_loops(insts);
        let depth = common.iter().position(|&it| it == lp)?;
        // A call may have several accesses of one kind, and the vector must hold for them all.
        let all = self.carried(insts, &common, depth).filter(|it| it.kind == conflict.kind);
        all.reduce(|mut all, other| {
            for (level, other) in all.levels.iter_mut().zip(other.levels) {
                level.less |= other.less;
                level.equal |= other.equal;
                level.greater |= other.greater;
                level.distance = level.distance.filter(|_| level.distance == other.distance);
            }
            all
        })
    }

    pub(crate) fn vectors(&self, source: Inst, sink: Inst) -> Vec<Dependence> {
        let (func, forest) = (self.scev.func(), self.scev.loops());
        let blocks = [source, sink].map(|inst| func.block_of(inst));
        let common = self.common_loops([source, sink]);

        // Any value may change between two runs in a cycle that is no loop.
        if self.has_other_cycles() {
            let any =
                |&lp: &Loop| Level { lp, less: true, equal: true, greater: true, distance: None };
            let all = |inst| accesses(func, inst, &self.calls).into_iter().map(|it| it.writes);
            let kinds = all(source).flat_map(|a| all(sink).filter_map(move |b| Kind::of(a, b)));
            let anyhow =
                |kind| Dependence { kind, carrier: None, levels: common.iter().map(any).collect() };
            return distinct(kinds.map(anyhow));
        }

        let carried = (0..common.len()).flat_map(|it| self.carried([source, sink], &common, it));
        let mut found: Vec<Dependence> = carried.collect();

        // In one iteration of all those, only the loops that hold just one of the two take back edges.
        let innermost = common.last().copied();
        let own =
            blocks.map(|block| self.around(block).take_while(|&lp| Some(lp) != innermost).last());
        let rank = |side: usize| {
            let block: Block = own[side].map_or(blocks[side], |lp| forest.header(lp));
            forest.dominators().rank(block)
        };
        let is_in_order = match blocks[0] == blocks[1] {
            true => source != sink && func.precedes(source, sink),
            false => rank(0) < rank(1),
        };
        if is_in_order {
            let over: Vec<Loop> = own.into_iter().flatten().collect();
            for (kind, mut pair) in self.pairs([source, sink], &over) {
                let levels = common.iter().map(equal).collect();
                found.extend(pair.allows(&[]).then_some(Dependence {
                    kind,
                    carrier: None,
                    levels,
                }));
            }
        }
        distinct(found)
    }

    pub(crate) fn crosses(&self, insts: [Inst; 2], loops: [Option<Loop>; 2], lead: u64) -> bool {
        let over: Vec<Loop> = loops.into_iter().flatten().collect();
        self.pairs(insts, &over).into_iter().any(|(_, mut pair)| {
            let is_ahead = loops[0].zip(loops[1]).map(|(first, second)| {
                Row::at_most(pair.model.lead(first, second), -i128::from(lead))
            });
            pair.allows(is_ahead.as_slice())
        })
    }
}

fn equal(&lp: &Loop) -> Level {
    Level { lp, less: false, equal: true, greater: false, distance: Some(0) }
}

fn distinct(all: impl IntoIterator<Item = Dependence>) -> Vec<Dependence> {
    let mut distinct = Vec::new();
    for dependence in all {
        if !distinct.contains(&dependence) {
            distinct.push(dependence);
        }
    }
    distinct
}

impl Pair<'_, '_> {
    fn allows(&mut self, relation: &[Row]) -> bool {
        let Self { model, meeting, window } = self;
        meeting.as_mut().is_none_or(|meeting| !meeting.excludes(model, *window, relation))
    }

    /// The directions in one loop that the relation leaves. `None` if it leaves none.
    fn level(&mut self, lp: Loop, relation: &[Row], is_carrier: bool) -> Option<Level> {
        let lead = self.model.lead(lp, lp);
        let mut allows = |lead: &Poly, leads| {
            self.allows(&[relation, &[Row::new(lead.clone(), leads)]].concat())
        };
        let less = allows(&lead, Interval::at_least(1));
        let equal = !is_carrier && allows(&lead, Interval::ZERO);
        let greater = !is_carrier && allows(&lead, Interval::at_most(-1));
        let distance = match (less, equal, greater) {
            (false, false, false) => return None,
            (false, true, false) => Some(0),
            (true, false, false) => self.only_value(&lead, relation),
            (false, false, true) => self.only_value(&-&lead, relation).map(|it| -it),
            _ => None,
        };
        Some(Level { lp, less, equal, greater, distance })
    }

    /// The value of a positive lead, if it can have only one.
    fn only_value(&mut self, lead: &Poly, relation: &[Row]) -> Option<i64> {
        let meeting = self.meeting.as_mut()?;
        let least =
            meeting.least(&mut self.model, self.window, (lead, relation), Interval::at_least(1))?;
        let is_longer = [relation, &[Row::at_least(lead.clone(), least + 1)]].concat();
        least.try_into().ok().filter(|_| !self.allows(&is_longer))
    }
}
