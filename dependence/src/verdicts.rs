//! Whether a loop carries a dependence, and how short it can be.
//!
//! ```text
//! for (i = 0; i < n; i++) { int t[4]; fill(t, b[i]); a[i + 8] = a[i] + t[3]; }
//! ```
//!
//! Each pair of families that may meet is asked about both ways round, with the sink at least one
//! iteration after the source. Here the store meets the load 8 iterations later, and no pair is closer.
//! `t` is written in each iteration too, but its life starts anew in between, so that is no conflict.
//!
//! No conflict is closer than one iteration, so the first such ends the search. It starts with what
//! needs no address: an instruction that conflicts with itself, and then two pointers that may alias.

use chrec_ir::{Inst, Opcode, Value};
use chrec_loops::{Loop, Pointee};
use chrec_scev::ScalarEvolution;
use rustc_hash::FxHashMap;

use crate::accesses::{Access, accesses, matters};
use crate::answers::{Cause, Conflict, Kind, Verdict};
use crate::families::{Family, Group, Groups, derivation};
use crate::interval::Interval;
use crate::meeting::{Meeting, window};
use crate::model::Model;
use crate::rows::Row;
use crate::{Dependences, Limit, limits};

/// The search through the pairs of one loop.
pub(crate) struct Search<'s, 'f> {
    pub(crate) model: Model<'s, 'f>,
    lp: Loop,
    /// For each stack slot, the instructions of the loop at which its life starts or ends.
    markers: FxHashMap<Value, Vec<Inst>>,
    /// Whether a conflict's distance and cause are wanted. If not, each counts as an overlap at 1.
    measures: bool,
    pairs_left: u32,
    proofs_left: u32,
}

impl<'s, 'f> Dependences<'s, 'f> {
    /// The error is a verdict that needs no search.
    pub(crate) fn search(
        &self,
        lp: Loop,
        measures: bool,
    ) -> Result<(Search<'s, 'f>, Groups), Verdict> {
        let (scev, func) = (self.scev, self.scev.func());
        if self.is_too_high(lp) {
            return Err(Verdict::Unknown(Limit::Height));
        }
        let (mut all, mut markers) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for inst in scev.loops().insts(func, lp) {
            if let Some(slot) = renewed_slot(scev, inst) {
                markers.entry(slot).or_default().push(inst);
            }
            if !matters(func.effects(inst)) {
                continue;
            }
            let own = accesses(func, inst, &self.calls);
            if let Some(cause) = self_conflict(scev, inst, &own, lp) {
                let (source, sink, kind) = (inst, inst, Kind::Output);
                return Err(Verdict::Conflict(Conflict {
                    source,
                    sink,
                    kind,
                    min_distance: 1,
                    cause,
                }));
            }
            all.extend(own);
        }
        if !all.iter().any(|access| access.writes) {
            return Err(Verdict::Independent);
        }
        let (model, groups) = (Model::new(scev, &[lp]), Groups::new(scev, &all));
        let (pairs_left, proofs_left) = (limits::PAIRS, limits::PROOFS);
        Ok((Search { model, lp, markers, measures, pairs_left, proofs_left }, groups))
    }

    pub(crate) fn judge(&self, lp: Loop) -> Verdict {
        match self.search(lp, true).map(|(mut search, groups)| search.closest_of_all(&groups)) {
            Ok(Ok(closest)) => closest.map_or(Verdict::Independent, Verdict::Conflict),
            Ok(Err(limit)) => Verdict::Unknown(limit),
            Err(verdict) => verdict,
        }
    }
}

/// The stack slot whose contents the instruction makes undefined.
pub(crate) fn renewed_slot(scev: &ScalarEvolution<'_>, inst: Inst) -> Option<Value> {
    let func = scev.func();
    let slot = match func.opcode(inst) {
        Opcode::StackSlot => func.result(inst),
        Opcode::Lifetime => func.operands(inst)[0],
        _ => return None,
    };
    matches!(func.operation(slot), Some((Opcode::StackSlot, _))).then_some(slot)
}

/// Why two runs of an instruction keep their order, whatever else the loop does.
fn self_conflict(
    scev: &ScalarEvolution<'_>,
    inst: Inst,
    own: &[Access],
    lp: Loop,
) -> Option<Cause> {
    let effects = scev.func().effects(inst);
    let writes_anywhere = !effects.writes.is_empty()
        && own.iter().any(|access| access.writes && access.address().is_none())
        && scev.may_depend(inst, inst, &[lp]);
    [
        (writes_anywhere && scev.func().opcode(inst) == Opcode::Call, Cause::UnknownExtent),
        (effects.is_ordered(), Cause::Ordered),
        (writes_anywhere, Cause::UnknownExtent),
        (!effects.writes_resources.is_empty(), Cause::Resource),
    ]
    .into_iter()
    .find_map(|(holds, cause)| holds.then_some(cause))
}

fn spend(left: &mut u32) -> Result<(), Limit> {
    left.checked_sub(1).map(|rest| *left = rest).ok_or(Limit::Pairs)
}

fn conflict(source: Access, sink: Access, min_distance: u64, cause: Cause) -> Conflict {
    let kind = Kind::of(source.writes, sink.writes).expect("one of a pair writes");
    Conflict { source: source.inst, sink: sink.inst, kind, min_distance, cause }
}

impl Search<'_, '_> {
    fn closest_of_all(&mut self, groups: &Groups) -> Result<Option<Conflict>, Limit> {
        let mut closest = None::<Conflict>;
        for pair @ [a, b] in groups.pairs() {
            if let Some(cause) = a.obstacle(b) {
                match self.any_conflict(pair)? {
                    Some([source, sink]) => return Ok(Some(conflict(source, sink, 1, cause))),
                    None => continue,
                }
            }
            for pair in self.family_pairs(pair)? {
                closest = self.closest(pair, closest.map(|it| it.min_distance))?.or(closest);
                if closest.is_some_and(|it| it.min_distance == 1) {
                    return Ok(closest);
                }
            }
        }
        Ok(closest)
    }

    /// A source and a sink from two groups that may conflict, their offsets aside.
    pub(crate) fn any_conflict(
        &mut self,
        [a, b]: [&Group; 2],
    ) -> Result<Option<[Access; 2]>, Limit> {
        for (writers, others) in [(a, b), (b, a)] {
            for &writer in writers.accesses.iter().filter(|it| it.writes) {
                for &other in &others.accesses {
                    spend(&mut self.pairs_left)?;
                    for [source, sink] in [[writer, other], [other, writer]] {
                        if self.may_conflict([a.pointee, b.pointee], source, sink) {
                            return Ok(Some([source, sink]));
                        }
                    }
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn family_pairs<'g>(
        &mut self,
        groups: [&'g Group; 2],
    ) -> Result<impl Iterator<Item = [&'g Family; 2]> + use<'g>, Limit> {
        // Each pair of groups counts, so a list of them that was cut short ends at the limit.
        spend(&mut self.pairs_left)?;
        Ok(Group::family_pairs(&mut self.model, groups))
    }
    /// The closest conflict between two families, if it is closer than `known`.
    pub(crate) fn closest(
        &mut self,
        [first, second]: [&Family; 2],
        mut known: Option<u64>,
    ) -> Result<Option<Conflict>, Limit> {
        let mut meeting = Meeting::new(&self.model, first.place.as_ref(), second.place.as_ref());
        let (forward, mut closest) = (self.model.lead(self.lp, self.lp), None);
        let ways = if std::ptr::eq(first, second) { &[true][..] } else { &[true, false] };
        for &is_forward in ways {
            let lead = if is_forward { forward.clone() } else { -&forward };
            let is_later = [Row::at_least(lead.clone(), 1)];
            if let Ok(meeting) = &mut meeting
                && first.members.len() * second.members.len() > 1
            {
                spend(&mut self.proofs_left)?;
                if meeting.excludes(&mut self.model, window(first.hull, second.hull), &is_later) {
                    continue;
                }
            }
            let mut tried = Vec::new();
            for (a, b) in
                first.members.iter().flat_map(|a| second.members.iter().map(move |b| (a, b)))
            {
                spend(&mut self.pairs_left)?;
                let (source, sink) = if is_forward { (a.0, b.0) } else { (b.0, a.0) };
                let window = window(a.1, b.1);
                if tried.contains(&window)
                    || !self.may_conflict([first.pointee, second.pointee], source, sink)
                {
                    continue;
                }
                tried.push(window);
                let (distance, cause) = match &mut meeting {
                    Ok(meeting) if !self.measures => {
                        spend(&mut self.proofs_left)?;
                        if meeting.excludes(&mut self.model, window, &is_later) {
                            continue;
                        }
                        (1, Cause::Overlap)
                    }
                    Err(cause) => (1, *cause),
                    Ok(meeting) => {
                        spend(&mut self.proofs_left)?;
                        let leads =
                            Interval::new(1, known.map_or(i128::MAX, |it| i128::from(it) - 1));
                        let least = meeting.least(&mut self.model, window, (&lead, &[]), leads);
                        let Some(least) = least else { continue };
                        (least as u64, meeting.cause(&self.model, window, &is_later))
                    }
                };
                closest = Some(conflict(source, sink, distance, cause));
                known = Some(distance);
                if distance == 1 {
                    return Ok(closest);
                }
            }
        }
        Ok(closest)
    }

    /// Whether the sink may meet the source of an earlier iteration, their offsets aside.
    fn may_conflict(&self, pointees: [Option<Pointee>; 2], source: Access, sink: Access) -> bool {
        let (scev, func) = (self.model.scev, self.model.scev.func());
        let slots = pointees.into_iter().filter_map(|pointee| pointee?.local());
        // A slot that is made again and again has older instances, which no marker renews.
        let is_latest = |&slot: &Value| {
            func.def_block(slot) == Some(func.entry())
                || derivation(func, sink.address()).any(|it| it == slot)
        };
        let markers = slots.filter(is_latest).filter_map(|slot| self.markers.get(&slot));
        let comes_between = |&marker: &Inst| {
            marker == sink.inst
                || scev.loops().dominators().inst_strictly_dominates(func, marker, sink.inst)
        };
        !markers.flat_map(|markers| markers.iter().take(limits::MARKERS)).any(comes_between)
            && scev.may_depend(source.inst, sink.inst, &[self.lp])
    }
}
