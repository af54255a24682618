//! Alias queries, asked of a load `%v` and the loop's writes.

use chrec_ir::{Access, Function, Opcode, Type};
use chrec_loops::{Invariance, LoopForest, Obstacle};

use crate::{all, headed_by, in_loop, inst, insts, value};

/// The indexed query, checked against the pairwise one.
fn is_unchanged(before: &str, body: &str, after: &str) -> bool {
    let func = in_loop(before, body, after);
    let forest = LoopForest::new(&func);
    let (lp, mut invariance) = (headed_by(&func, &forest, "loop"), Invariance::new(&func));
    let conflicts =
        forest.insts(&func, lp).any(|other| invariance.may_depend(other, inst(&func, "v"), &[lp]));
    assert_eq!(invariance.is_invariant(value(&func, "v"), lp), !conflicts, "{body}");
    !conflicts
}

fn survives(address: &str, write: &str) -> bool {
    is_unchanged("", &format!("{write}\n%v = load i32, ptr {address}"), "")
}

#[test]
fn distinct_objects() {
    let objects = ["%p", "%q", "%own", "%slot", "@g", "@h"];
    let may_meet = |a: &str, b: &str| {
        a == b
            || ([a, b].iter().any(|x| ["%p", "%q"].contains(x))
                && [a, b].iter().all(|x| !["%own", "%slot"].contains(x)))
    };
    for a in objects {
        for b in objects {
            let write = format!("%at = getelementptr i32, ptr {b}, i32 %i\nstore i32 0, ptr %at");
            assert_eq!(survives(a, &write), !may_meet(a, b), "{a} and {b}");
        }
    }
}

#[test]
fn offsets_and_sizes() {
    for (offset, ty, is_apart) in [
        (4, "i32", true),
        (3, "i8", false),
        (-4, "i32", true),
        (-3, "i32", false),
        (-7, "i64", false),
    ] {
        let write = format!("%at = getelementptr i8, ptr %p, i64 {offset}\nstore {ty} 0, ptr %at");
        assert_eq!(survives("%p", &write), is_apart, "{write}");
    }
}

#[test]
fn an_array_lies_beyond_a_field_only_if_its_index_cannot_go_back() {
    let write = |start: i32, index: &str, flags: &str| {
        format!("%array = getelementptr i8, ptr %p, i64 {start}\n%byte = trunc i32 %i to i8\n%k = {index} to i64
                 %at = getelementptr {flags} i32, ptr %array, i64 %k\nstore i32 0, ptr %at")
    };
    assert!(survives("%p", &write(4, "sext i32 %i", "inbounds nuw")));
    assert!(survives("%p", &write(4, "zext i32 %i", "inbounds")));
    assert!(!survives("%p", &write(4, "sext i32 %i", "inbounds")));
    assert!(survives("%p", &write(-1024, "zext i8 %byte", "")));
    assert!(!survives("%p", &write(-1023, "zext i8 %byte", "")));
}

#[test]
fn a_local_is_private_until_it_escapes() {
    let body = "call void @unknown()\n%other = load ptr, ptr %p\nstore i32 0, ptr %other\n%v = load i32, ptr %slot";
    let escapes = [
        "call void @keep(ptr %slot)",
        "store ptr %slot, ptr %q",
        "%address = ptrtoint ptr %slot to i64",
    ];
    for escape in escapes {
        assert!(is_unchanged("", body, escape));
        assert!(!is_unchanged(escape, body, ""));
        assert!(!is_unchanged("", &format!("{body}\n{escape}"), ""));
    }
}

#[test]
fn provenance_passes_through_merges() {
    let walk = |start: &str| {
        format!(
            "%at = phi ptr [ {start}, %entry ], [ %on, %latch ]\n%on = getelementptr i8, ptr %at, i64 1\nstore i8 0, ptr %at"
        )
    };
    assert!(survives("%slot", &walk("%p")));
    assert!(!survives("%slot", &walk("%slot")));
    assert!(!survives("%slot", "%at = select i1 %c, ptr %p, ptr %slot\nstore i8 0, ptr %at"));
    assert!(survives("%slot", "%at = select i1 %c, ptr %p, ptr @g\nstore i8 0, ptr %at"));
}

#[test]
fn calls_write_what_their_attributes_say() {
    assert!(survives("@h", "call void @fill(ptr @g)"));
    assert!(!survives("@h", "call void @fill(ptr %p)"));
    assert!(!survives("@h", "call void @unknown()"));
    assert!(survives("%p", "call void @llvm.memcpy.p0.p0.i64(ptr %own, ptr %p, i64 4, i1 false)"));
    assert!(!survives(
        "%own",
        "call void @llvm.memcpy.p0.p0.i64(ptr %own, ptr %p, i64 4, i1 false)"
    ));
    assert!(is_unchanged("", "store i32 0, ptr @g\n%v = call i32 @peek(ptr @h)", ""));
    assert!(!is_unchanged("", "store i32 0, ptr @h\n%v = call i32 @peek(ptr @h)", ""));
}

#[test]
fn types_and_scopes() {
    assert!(is_unchanged(
        "",
        "store float 0.0, ptr %q, !tbaa !4\n%v = load i32, ptr %p, !tbaa !3",
        ""
    ));
    assert!(!is_unchanged(
        "",
        "store i32 0, ptr %q, !tbaa !3\n%v = load i32, ptr %p, !tbaa !3",
        ""
    ));
    let declare = "call void @llvm.experimental.noalias.scope.decl(metadata !7)";
    let scoped = "store i32 0, ptr %q, !noalias !7\n%v = load i32, ptr %p, !alias.scope !7";
    assert!(is_unchanged(declare, scoped, ""));
    assert!(!is_unchanged("", &format!("{declare}\n{scoped}"), ""));
}

#[test]
fn neighbours_in_one_iteration_meet_in_the_next() {
    let func = in_loop(
        "",
        "%a = getelementptr i32, ptr %p, i32 %i\n%b = getelementptr i8, ptr %a, i64 4\n%v = load i32, ptr %a\nstore i32 %v, ptr %b",
        "",
    );
    let forest = LoopForest::new(&func);
    let (load, store) = (inst(&func, "v"), all(&func, Opcode::Store)[0]);
    let mut invariance = Invariance::new(&func);
    assert!(!invariance.may_alias(load, store, &[]));
    assert!(invariance.may_alias(load, store, &[headed_by(&func, &forest, "loop")]));
    assert!(invariance.may_alias(load, load, &[]) && !invariance.may_conflict(load, load, &[]));
}

#[test]
fn thousands_of_accesses_at_integer_addresses() {
    let mut func = Function::new("fields");
    let (base, body) = (func.add_param(Type::I64), func.add_block());
    func.at_end(func.entry()).jump(body);
    for field in 0..6000 {
        let offset = func.int(Type::I64, 8 * field);
        let mut code = func.at_end(body);
        let address = code.add(base, offset);
        code.load(Type::I64, address, Access::of_size(8));
        if field % 2 == 1 {
            code.store(address, base, Access::of_size(8));
        }
    }
    func.at_end(body).jump(body);
    let forest = LoopForest::new(&func);
    let (lp, mut invariance) = (forest.headed_by(body).unwrap(), Invariance::new(&func));
    for (field, load) in insts(&func).filter(|&inst| func.opcode(inst) == Opcode::Load).enumerate()
    {
        let writer = func.next_inst(load).unwrap();
        let expected =
            if field % 2 == 1 { Err(Obstacle::Clobbered { reader: load, writer }) } else { Ok(()) };
        assert_eq!(invariance.invariant(func.result(load), lp), expected);
    }
}

/// Deep loops share their tables, so each must still see all of its own stores and no other.
#[test]
fn every_level_of_a_deep_nest_meets_just_its_own_stores() {
    const DEPTH: usize = 70;
    let mut func = Function::new("nest");
    let (base, again) = (func.add_param(Type::PTR), func.add_param(Type::BOOL));
    let blocks: Vec<_> = (0..2 * DEPTH).map(|_| func.add_block()).collect();
    let (down, up) = blocks.split_at(DEPTH);
    let cells: Vec<_> =
        (0..2 * DEPTH).map(|k| func.at_end(func.entry()).ptr_add(base, k as i64, &[])).collect();
    func.at_end(func.entry()).jump(down[0]);
    let (zero, byte, exit) = (func.int(Type::I8, 0), Access::of_size(1), func.add_block());
    let mut code = func.at_end(down[DEPTH - 1]);
    let loads: Vec<_> = cells.iter().map(|&cell| code.load(Type::I8, cell, byte)).collect();
    for level in 0..DEPTH {
        func.at_end(down[level]).store(cells[2 * level], zero, byte);
        func.at_end(down[level]).jump(*down.get(level + 1).unwrap_or(&up[level]));
        func.at_end(up[level]).store(cells[2 * level + 1], zero, byte);
        let onward = level.checked_sub(1).map_or(exit, |outer| up[outer]);
        func.at_end(up[level]).branch(again, down[level], onward);
    }
    func.at_end(exit).ret(&[]);
    let mut invariance = Invariance::new(&func);
    for (level, &header) in down.iter().enumerate() {
        let lp = invariance.loops().headed_by(header).unwrap();
        for (cell, &load) in loads.iter().enumerate() {
            assert_eq!(invariance.is_invariant(load, lp), cell < 2 * level, "{cell} at {level}");
        }
    }
}

#[test]
fn unnamed_structs_differ_by_their_fields() {
    let body = |tag| format!("store i32 0, ptr %q, !tbaa {tag}\n%v = load i32, ptr %p, !tbaa !12");
    assert_eq!(
        ["!13", "!12", "!3"].map(|tag| is_unchanged("", &body(tag), "")),
        [true, false, false]
    );
}

#[test]
fn a_tag_does_not_lift_the_order_of_an_atomic_access() {
    let after = |access: &str| {
        is_unchanged(
            "",
            &format!("{access}, align 4, !tbaa !4\n%v = load i32, ptr %p, !tbaa !3"),
            "",
        )
    };
    assert!(!after("%flag = load atomic float, ptr %q acquire"));
    assert!(!after("store atomic float 0.0, ptr %q release"));
    assert!(!after("%old = atomicrmw xchg ptr %q, float 0.0 seq_cst"));
    assert!(after("store atomic float 0.0, ptr %q monotonic"));
}

#[test]
fn a_plain_overlap_overrules_tags() {
    // Many stores put the last one in the sorted part of the index.
    for others in [0, 40] {
        let padding = "store float 0.0, ptr %q, !tbaa !4\n".repeat(others);
        for (offset, is_apart) in [(0, false), (2, false), (4, true)] {
            let body = format!(
                "{padding}%at = getelementptr i8, ptr %p, i64 {offset}
                 store float 0.0, ptr %at, !tbaa !4\n%v = load i32, ptr %p, !tbaa !3"
            );
            assert_eq!(is_unchanged("", &body, ""), is_apart, "{body}");
        }
    }
}

#[test]
fn restoring_the_stack_frees_a_local_that_never_escaped() {
    let before = "%top = call ptr @llvm.stacksave()\n%array = alloca i32, i32 %n";
    let with = |call| is_unchanged(before, &format!("%v = load i32, ptr %array\n{call}"), "");
    assert!(!with("call void @llvm.stackrestore(ptr %top)"));
    assert!(with("call void @unknown()"));
}
