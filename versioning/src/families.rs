//! Accesses of a sandbox whose indices differ by constants, as in an unrolled loop.
//!
//! ```text
//! base[zext(i)]   base[zext(i + 1)]   base[zext(i + 2)]        p = base + zext(i);   p[0]   p[1]   p[2]
//! ```
//!
//! The two forms are equal unless `i + 2` wraps, and one test shows that for the whole family. On a
//! mispredicted path the index is still narrow, but the offsets are larger than they were. So they must
//! end within the [guard region](chrec_ir::Dialect::guard_size) that the host has declared.
//!
//! Where each access has a Spectre guard, the test also shows that none fails, and the family shares
//! one that checks its highest index. That passes only if each member's own would. If it fails, the
//! offsets are added to zero, and must end within the [null guard](chrec_ir::Dialect::null_guard_size).

use chrec_ir::{BinaryOp, CastOp, Function, Inst, Opcode, Predicate, Value};
use chrec_loops::{Loop, LoopCopy, LoopForest, split_offset, unboxed};
use chrec_scev::{Expr, ScalarEvolution};

use crate::limits;

/// An access at `base + zext(index) + offset`, which every iteration makes.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) access: Inst,
    base: Value,
    /// The index as passes may see it, before its black box.
    pub(crate) index: Value,
    offset: i64,
    pub(crate) guard: Option<Guard>,
}

/// `zext(index) fails limit ? 0 : base + zext(index) + offset`. The member's offset is added to that.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    inst: Inst,
    /// `Ugt` or `Uge`.
    pub(crate) fails: Predicate,
    pub(crate) limit: Value,
    offset: i64,
}

pub(crate) struct Family {
    /// In the order in which they run, each with what its index has more than the lowest.
    pub(crate) members: Vec<(Member, i64)>,
    /// The greatest of those distances.
    pub(crate) span: i64,
}

/// The accesses of a loop's own blocks that a family could have.
pub(crate) fn members(func: &Function, forest: &LoopForest, lp: Loop) -> Vec<Member> {
    let dialect = func.dialect();
    if dialect.guard_size == 0 && dialect.null_guard_size == 0 {
        return Vec::new();
    }
    let blocks = forest.own_blocks(lp).iter().filter(|&&block| forest.dominates_latches(lp, block));
    let is_fixed = |value| !forest.defines(func, lp, value);
    (blocks.flat_map(|&block| func.insts(block)).filter_map(|inst| member(func, inst)))
        .filter(|it| is_fixed(it.base) && is_given(func, it.base))
        .filter(|it| !is_fixed(it.index) && !is_narrowed(func, it.index))
        .filter(|it| it.guard.is_none_or(|guard| is_fixed(guard.limit)))
        .take(limits::MEMBERS)
        .collect()
}

/// A base that is computed might hold an offset, which would use up some of the guard region unseen.
fn is_given(func: &Function, base: Value) -> bool {
    let source = func.operation(unboxed(func, base));
    source.is_none_or(|(opcode, operands)| opcode == Opcode::Load || operands.is_empty())
}

/// A mask or a minimum confines an index to less than its type does.
fn is_narrowed(func: &Function, index: Value) -> bool {
    use BinaryOp::{And, UMin, URem};
    matches!(func.operation(index), Some((Opcode::Binary(And | UMin | URem) | Opcode::Cast(_), _)))
}

fn member(func: &Function, access: Inst) -> Option<Member> {
    let is_access = matches!(func.opcode(access), Opcode::Load | Opcode::Store);
    let (address, offset) = displaced(func, *func.operands(access).first().filter(|_| is_access)?)?;
    let Some(inst) = func.def_inst(address).filter(|&inst| func.is_guard(inst)) else {
        let (base, _, index) = indexed(func, address)?;
        return Some(Member { access, base, index, offset, guard: None });
    };
    let &[condition, null, inner] = func.operands(inst) else { return None };
    let (inner, inner_offset) = displaced(func, inner)?;
    let (base, wide, index) = indexed(func, inner)?;
    let (Opcode::Cast(CastOp::ZExt), &[condition]) = func.operation(condition)? else {
        return None;
    };
    let (Opcode::Compare(fails @ (Predicate::Ugt | Predicate::Uge)), &[tested, limit]) =
        func.operation(condition)?
    else {
        return None;
    };
    let guard = Some(Guard { inst, fails, limit, offset: inner_offset });
    (tested == wide && func.as_const(null)?.is_zero()).then_some(Member {
        access,
        base,
        index,
        offset,
        guard,
    })
}

/// A guard region lies above what it guards, so it covers no negative offset.
fn displaced(func: &Function, address: Value) -> Option<(Value, i64)> {
    Some(split_offset(func, address)).filter(|&(_, offset)| u32::try_from(offset).is_ok())
}

/// The base, the extension and the 32-bit index of `base + zext(black_box(index))`.
fn indexed(func: &Function, address: Value) -> Option<(Value, Value, Value)> {
    let (Opcode::Binary(BinaryOp::Add), &[a, b]) = func.operation(address)? else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(base, wide)| {
        let (Opcode::Cast(CastOp::ZExt), &[narrow]) = func.operation(wide)? else { return None };
        let (Opcode::BlackBox, &[index]) = func.operation(narrow)? else { return None };
        (func.ty(index).bits() == Some(32)).then_some((base, wide, index))
    })
}

/// The families of two or more indices whose offsets the host allows.
pub(crate) fn group(scev: &ScalarEvolution<'_>, lp: Loop, members: &[Member]) -> Vec<Family> {
    let func = scev.func();
    type Key = (Value, Expr, Option<(Predicate, Value, i64)>);
    let mut groups: Vec<(Key, Vec<(Member, i64)>)> = Vec::new();
    for &member in members {
        let split = scev.value_in(member.index, lp).and_then(|index| scev.split_offset(index));
        let Ok((Some(moving), offset)) = split else { continue };
        let key = (member.base, moving, member.guard.map(|it| (it.fails, it.limit, it.offset)));
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, group)) => group.push((member, offset)),
            None => groups.push((key, vec![(member, offset)])),
        }
    }
    let family = |(_, mut members): (Key, Vec<(Member, i64)>)| {
        let lowest = members.iter().map(|it| it.1).min()?;
        members.iter_mut().for_each(|it| it.1 -= lowest);
        let is_covered = |&(member, distance): &(Member, i64)| {
            let dialect = func.dialect();
            let room =
                if member.guard.is_some() { dialect.null_guard_size } else { dialect.guard_size };
            let end = func
                .access(member.access)
                .size
                .map(|size| size + (member.offset + distance) as u64);
            end.is_some_and(|end| end <= room.min(i32::MAX as u64))
        };
        members.retain(is_covered);
        let span = members.iter().map(|it| it.1).max().filter(|&span| span > 0)?;
        members.iter().any(|it| it.1 == 0).then_some(Family { members, span })
    };
    groups.into_iter().filter_map(family).collect()
}

impl Family {
    pub(crate) fn first(&self) -> Member {
        self.members[0].0
    }

    /// The instructions that an iteration saves: one for each further index, and three for its guard.
    pub(crate) fn saving(&self) -> i64 {
        let mut distances: Vec<i64> = self.members.iter().map(|it| it.1).collect();
        distances.sort_unstable();
        distances.dedup();
        let others = distances.len() as i64 - 1;
        if self.first().guard.is_some() { 3 * others - 1 } else { others }
    }

    /// Gives the copies of the accesses one address, and notes what may have become dead.
    pub(crate) fn share(&self, func: &mut Function, copy: &LoopCopy, suspects: &mut Vec<Inst>) {
        let copied = |access| copy.inst(access).unwrap_or(access);
        // What came from an earlier loop may come through a phi by now, so the operands are read anew.
        let (point, distance) = (copied(self.first().access), self.members[0].1);
        let first = member(func, point).expect("all but the leaves of its address are in the loop");
        let base = first.base;
        let plus = |func: &mut Function, value, constant: i64, point| match constant {
            0 => value,
            _ => {
                let constant = func.int(func.ty(value), constant.into());
                func.before(point).add(value, constant)
            }
        };
        let lowest = plus(func, first.index, -distance, point);
        let (narrow, ty) = (func.ty(lowest), func.ty(base));
        let hidden = func.before(point).inst(Opcode::BlackBox, &[lowest], &[narrow]);
        let hidden = func.result(hidden);
        let wide = func.before(point).cast(CastOp::ZExt, hidden, ty);
        let mut shared = func.before(point).add(base, wide);
        if let Some(Guard { inst, fails, limit, offset }) = first.guard {
            let (address, highest) =
                (plus(func, shared, offset, point), plus(func, wide, self.span, point));
            let outside = func.before(point).compare(fails, highest, limit);
            let truth = func.ty(func.operands(inst)[0]);
            let outside = func.before(point).cast(CastOp::ZExt, outside, truth);
            let operands = [outside, func.operands(inst)[1], address];
            let guard = func.before(point).copy(inst, &operands);
            shared = func.result(guard);
        }
        for &(member, distance) in &self.members {
            let access = copied(member.access);
            suspects.extend(func.def_inst(func.operands(access)[0]));
            let address = plus(func, shared, member.offset + distance, access);
            func.set_operand(access, 0, address);
        }
    }
}
