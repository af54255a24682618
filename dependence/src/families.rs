//! Sorts the accesses of a loop, so that few pairs need a look, and the cheap ones get it first.
//!
//! ```text
//! for (i = 0; i < n; i += 4) { a[i] = b[i]; a[i + 1] = b[i + 1]; a[i + 2] = b[i + 2]; }
//! ```
//!
//! Accesses that point into different objects are never paired. The rest are *grouped* by the pointer that
//! they are derived from, here `a` and `b`. Offsets say nothing of two groups with different pointers, so
//! those need no addresses. Within a group, accesses that differ only by a constant are a *family*. One
//! proof about the twelve bytes from `a + 4·i` then stands for all three stores.

use std::cell::OnceCell;
use std::iter::successors;
use std::rc::Rc;

use chrec_ir::{Function, Opcode, Value};
use chrec_loops::Pointee;
use chrec_scev::{Expr, ScalarEvolution};
use rustc_hash::FxHashMap;

use crate::accesses::{Access, Reach};
use crate::answers::Cause;
use crate::interval::Interval;
use crate::limits;
use crate::model::{Model, Place, base_of};

/// Accesses that all read or all write, at constant offsets from one place.
pub(crate) struct Family {
    pub(crate) writes: bool,
    /// `None` for a single access whose bytes are not known.
    pub(crate) place: Option<Rc<Place>>,
    /// Each with the offsets of its bytes.
    pub(crate) members: Vec<(Access, Interval)>,
    pub(crate) hull: Interval,
    /// `None` if they may be anywhere.
    pub(crate) pointee: Option<Pointee>,
}

/// Accesses that are derived from one pointer.
pub(crate) struct Group {
    /// `None` if their bytes are not known, and `Some(None)` if their addresses are integers.
    base: Option<Option<Expr>>,
    pub(crate) pointee: Option<Pointee>,
    pub(crate) accesses: Vec<Access>,
    writes: bool,
    families: OnceCell<Vec<Family>>,
}

/// The groups of a loop, by what they point into.
pub(crate) struct Groups {
    /// Those that may point into several objects come first, and are few.
    targets: Vec<(Option<Pointee>, Vec<Group>)>,
    vague_targets: usize,
}

fn may_meet(a: Option<Pointee>, b: Option<Pointee>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a.may_meet(b))
}

impl Family {
    pub(crate) fn of(model: &mut Model<'_, '_>, access: Access) -> Self {
        let placed = match access.reach {
            Reach::Bytes(bytes) => model.place(access.inst, bytes),
            _ => None,
        };
        let (place, hull) =
            placed.map_or((None, Interval::ANY), |(it, bytes)| (Some(it.into()), bytes));
        let (members, pointee) = (vec![(access, hull)], pointee(model.scev, &access));
        Self { writes: access.writes, place, members, hull, pointee }
    }

    pub(crate) fn may_meet(&self, other: &Self) -> bool {
        may_meet(self.pointee, other.pointee)
    }
}

fn pointee(scev: &ScalarEvolution<'_>, access: &Access) -> Option<Pointee> {
    scev.pointee(access.address()?, access.inst).ok()
}

/// An address, and the pointers that additions have made it of.
pub(crate) fn derivation(func: &Function, address: Option<Value>) -> impl Iterator<Item = Value> {
    let step_back = |&address: &Value| match func.operation(address)? {
        (Opcode::PtrAdd, operands) => Some(operands[0]),
        _ => None,
    };
    successors(address, step_back).take(limits::ADDITIONS)
}

impl Group {
    /// Why the addresses of two groups cannot be compared, if that shows without them.
    pub(crate) fn obstacle(&self, other: &Self) -> Option<Cause> {
        match self.base.zip(other.base) {
            None => Some(Cause::UnknownExtent),
            Some((a, b)) => (a != b).then_some(Cause::MayAlias),
        }
    }

    /// Each two of their families, once, the first of which writes. A family meets itself.
    pub(crate) fn family_pairs<'g>(
        model: &mut Model<'_, '_>,
        [a, b]: [&'g Self; 2],
    ) -> impl Iterator<Item = [&'g Family; 2]> + use<'g> {
        let is_same = std::ptr::eq(a, b);
        let [a, b] = [a, b].map(|it| it.families.get_or_init(|| families(model, &it.accesses)));
        let writers = |of: &'g [Family]| of.iter().enumerate().filter(|it| it.1.writes);
        let forth = writers(a).flat_map(move |(own, writer)| {
            let is_new = move |&(position, other): &(usize, &Family)| {
                !is_same || !other.writes || position >= own
            };
            b.iter().enumerate().filter(is_new).map(move |(_, other)| [writer, other])
        });
        let back = writers(if is_same { &[] } else { b }).flat_map(move |(_, writer)| {
            a.iter().filter(|other| !other.writes).map(move |other| [writer, other])
        });
        forth.chain(back)
    }
}

impl Groups {
    pub(crate) fn new(scev: &ScalarEvolution<'_>, accesses: &[Access]) -> Self {
        let (mut targets, mut positions) = (Vec::new(), FxHashMap::default());
        for access in accesses {
            let pointee = pointee(scev, access);
            // Nothing writes a constant.
            if !access.writes && pointee.is_some_and(|it| it.is_constant_global(scev.func())) {
                continue;
            }
            let position = *positions.entry(pointee).or_insert(targets.len());
            if position == targets.len() {
                targets.push((pointee, Vec::new()));
            }
            targets[position].1.push(*access);
        }
        let is_vague = |pointee: Option<Pointee>| pointee.is_none_or(|it| !it.is_one_object());
        targets.sort_by_key(|target| !is_vague(target.0));
        let vague_targets = targets.partition_point(|target| is_vague(target.0));

        // What no write can meet needs no group.
        let has_write: Vec<bool> =
            targets.iter().map(|it| it.1.iter().any(|it| it.writes)).collect();
        let grouped = targets.iter().enumerate().map(|(position, (pointee, accesses))| {
            let is_written = rivals(position, vague_targets, targets.len())
                .any(|rival| has_write[rival] && may_meet(*pointee, targets[rival].0));
            (*pointee, if is_written { groups(scev, *pointee, accesses) } else { Vec::new() })
        });
        Self { targets: grouped.collect(), vague_targets }
    }

    /// Each two groups that may meet, once, the first of which has a write. A group meets itself. Those
    /// with an [obstacle](Group::obstacle) come first. Past the limit on pairs, only one more is given.
    pub(crate) fn pairs(&self) -> Vec<[&Group; 2]> {
        let all = move |target: usize| (0..).map(move |n| (target, n)).zip(&self.targets[target].1);
        let writers = (0..self.targets.len()).flat_map(all).filter(|(_, group)| group.writes);
        let pairs = writers.flat_map(move |(own, writer)| {
            rivals(own.0, self.vague_targets, self.targets.len())
                .filter(move |&target| may_meet(writer.pointee, self.targets[target].0))
                .flat_map(all)
                .filter(move |&(position, other)| !other.writes || position >= own)
                .map(move |(_, other)| [writer, other])
        });
        let mut pairs: Vec<_> = pairs.take(limits::PAIRS as usize + 1).collect();
        pairs.sort_by_key(|[a, b]| match a.obstacle(b) {
            Some(Cause::UnknownExtent) => 0,
            Some(_) => 1,
            None => 2,
        });
        pairs
    }
}

/// The targets that may share an object with this one, starting with itself.
fn rivals(target: usize, vague: usize, all: usize) -> impl Iterator<Item = usize> {
    let others = 0..if target < vague { all } else { vague };
    std::iter::once(target).chain(others.filter(move |&other| other != target))
}

fn groups(scev: &ScalarEvolution<'_>, pointee: Option<Pointee>, accesses: &[Access]) -> Vec<Group> {
    let (mut groups, mut positions) = (Vec::new(), FxHashMap::default());
    let mut bases = FxHashMap::default();
    for &access in accesses {
        let is_known = matches!(access.reach, Reach::Bytes(_));
        let root = derivation(scev.func(), access.address().filter(|_| is_known)).last();
        let base = root.map(|root| match scev.func().ty(root).is_ptr() {
            true => *bases.entry(root).or_insert_with(|| base_of(scev, scev.value(root).ok()?)),
            false => None,
        });
        let position = *positions.entry(base).or_insert(groups.len());
        if position == groups.len() {
            let (accesses, families) = Default::default();
            groups.push(Group { base, pointee, accesses, writes: false, families });
        }
        groups[position].accesses.push(access);
        groups[position].writes |= access.writes;
    }
    groups
}

fn families(model: &mut Model<'_, '_>, accesses: &[Access]) -> Vec<Family> {
    let (mut families, mut positions) = (Vec::<Family>::new(), FxHashMap::default());
    for &access in accesses {
        let mut own = Family::of(model, access);
        let key = own.place.clone().map(|place| (place, own.writes));
        let position = key.map(|key| *positions.entry(key).or_insert(families.len()));
        match position.and_then(|position| families.get_mut(position)) {
            Some(Family { members, hull, .. }) => {
                *hull = hull.hull(own.hull);
                members.append(&mut own.members);
            }
            None => families.push(own),
        }
    }
    families
}
