//! Sorts the accesses of a loop, so that few pairs need a look.
//!
//! ```text
//! for (i = 0; i < n; i += 4) { a[i] = b[i]; a[i + 1] = b[i + 1]; a[i + 2] = b[i + 2]; }
//! ```
//!
//! Accesses are grouped by what they point into, and those of different objects are never paired. Within
//! a group, accesses that differ only by a constant are a *family*. One proof about the twelve bytes from
//! `a + 4·i` then stands for all three stores.

use std::rc::Rc;

use chrec_loops::Pointee;
use rustc_hash::FxHashMap;

use crate::accesses::{Access, Reach};
use crate::interval::Interval;
use crate::model::{Model, Place};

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

/// The families of a loop, by what they point into.
pub(crate) struct Families {
    /// Those that may point into several objects come first, and are few.
    groups: Vec<(Option<Pointee>, Vec<Family>)>,
    vague_groups: usize,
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
        let (members, pointee) = (vec![(access, hull)], pointee(model, &access));
        Self { writes: access.writes, place, members, hull, pointee }
    }

    pub(crate) fn may_meet(&self, other: &Self) -> bool {
        may_meet(self.pointee, other.pointee)
    }
}

fn pointee(model: &Model<'_, '_>, access: &Access) -> Option<Pointee> {
    model.scev.pointee(access.address()?, access.inst).ok()
}

impl Families {
    pub(crate) fn new(model: &mut Model<'_, '_>, accesses: &[Access]) -> Self {
        let (mut groups, mut positions) = (Vec::new(), FxHashMap::default());
        for access in accesses {
            let pointee = pointee(model, access);
            // Nothing writes a constant.
            let func = model.scev.func();
            if !access.writes && pointee.is_some_and(|it| it.is_constant_global(func)) {
                continue;
            }
            let position = *positions.entry(pointee).or_insert(groups.len());
            if position == groups.len() {
                groups.push((pointee, Vec::new()));
            }
            groups[position].1.push(*access);
        }
        let is_vague = |pointee: Option<Pointee>| pointee.is_none_or(|it| !it.is_one_object());
        groups.sort_by_key(|group| !is_vague(group.0));
        let vague_groups = groups.partition_point(|group| is_vague(group.0));

        // What no write can meet needs no address.
        let has_write: Vec<bool> =
            groups.iter().map(|it| it.1.iter().any(|it| it.writes)).collect();
        let mut families = Vec::new();
        for (position, (pointee, accesses)) in groups.iter().enumerate() {
            let is_written = rivals(position, vague_groups, groups.len())
                .any(|rival| has_write[rival] && may_meet(*pointee, groups[rival].0));
            families
                .push((*pointee, if is_written { gather(model, accesses) } else { Vec::new() }));
        }
        Self { groups: families, vague_groups }
    }

    /// Each two families that may meet, once, the first of which writes. A family meets itself.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = [&Family; 2]> {
        let all = move |group: usize| (0..).map(move |n| (group, n)).zip(&self.groups[group].1);
        let writers = (0..self.groups.len()).flat_map(all).filter(|(_, family)| family.writes);
        writers.flat_map(move |(own, writer)| {
            rivals(own.0, self.vague_groups, self.groups.len())
                .filter(move |&group| may_meet(writer.pointee, self.groups[group].0))
                .flat_map(all)
                .filter(move |&(position, other)| !other.writes || position >= own)
                .map(move |(_, other)| [writer, other])
        })
    }
}

/// The groups that may share an object with this one, starting with itself.
fn rivals(group: usize, vague: usize, all: usize) -> impl Iterator<Item = usize> {
    let others = 0..if group < vague { all } else { vague };
    std::iter::once(group).chain(others.filter(move |&other| other != group))
}

fn gather(model: &mut Model<'_, '_>, accesses: &[Access]) -> Vec<Family> {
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
