//! What Cranelift's interpreter cannot judge: ids, annotations, flags and exceptions.

use chrec_cranelift::{export, import};
use chrec_ir::{Access, Function, Opcode, Type};
use chrec_loops::{Invariance, LoopForest, promote_slots, remove_trivial_phis};
use cranelift_codegen::ir as clif;

use crate::differential::{copy_everything, insts, split_everything};
use crate::{compile, isa, parse, rewritten, verified};

const ANNOTATED: &str = r#"function %f(i64, i32, f32) -> i32, f32 system_v {
    ss0 = explicit_slot 8
    region0 = 0 "heap"
    region1 = 1 "table"
    fn0 = %g(i32) -> i32, i8 system_v
block0(v0: i64, v1: i32, v2: f32):
    jump block1(v1, v2)
block1(v3: i32, v4: f32):
@0010 v5 = load.i32 notrap aligned readonly can_move region1 v0+8
@0020 v6 = icmp ult v3, v5
@0030 trapz v6, heap_oob
      v7 = select_spectre_guard v6, v3, v5
@0040 istore8 user3 little region0 v7, v0-4
@0050 v8, v9 = call fn0(v7), stack_map=[i32 @ ss0+0]
      v10 = uadd_overflow_trap v8, v3, user7
      v11 = fadd v4, v2
      atomic_store region0 v3, v0
      v12 = sload16.i32 region0 v0+2
      brif v12, block1(v10, v11), block2
block2 cold:
    return v10, v11
}"#;

fn count(func: &clif::Function, text: &str) -> usize {
    func.to_string().matches(text).count()
}

#[test]
fn a_round_trip_keeps_ids_and_annotations() {
    let before = parse(ANNOTATED);
    let after = rewritten(&before, |_| ()).to_string();
    // The guard has a comparison of its own.
    let after = after.replace("guard v13", "guard v6");
    let kept: Vec<_> = after.lines().filter(|line| !line.contains("v13 = icmp")).collect();
    assert_eq!(kept, before.to_string().lines().collect::<Vec<_>>());
}

#[test]
fn copies_and_split_edges_keep_annotations() {
    let after = rewritten(&parse(ANNOTATED), |func| {
        copy_everything(func);
        chrec_ir::verify(func).unwrap();
        for edge in func.blocks().flat_map(|block| func.out_edges(block)).collect::<Vec<_>>() {
            func.split_edge(edge);
        }
    });
    let twice =
        ["@0010", "@0030", "stack_map=[i32 @ ss0+0]", "trapz", "uadd_overflow_trap", "cold"];
    for text in twice.into_iter().chain(["user3 little region0", "readonly can_move region1"]) {
        assert_eq!(count(&after, text), 2, "{text} in {after}");
    }
}

#[test]
fn a_trap_with_work_before_it_becomes_a_cold_block() {
    let after = rewritten(&parse(ANNOTATED), |func| {
        let (address, value) = (func.params()[0], func.params()[1]);
        for trap in insts(func) {
            if func.opcode(trap) == Opcode::OpaqueTerminator {
                func.before(trap).store(address, value, Access::of_size(4));
            }
        }
    });
    assert_eq!(["trap heap_oob", "trap user7", "cold"].map(|text| count(&after, text)), [1, 1, 3]);
}

#[test]
fn a_new_load_without_a_region_takes_all_regions_away() {
    let after = rewritten(&parse(ANNOTATED), |func| {
        let address = func.params()[0];
        func.at_end(func.entry()).load(Type::I32, address, Access::of_size(4));
    });
    assert_eq!(count(&after, "region0"), 1, "only its declaration is left in {after}");
}

#[test]
fn an_access_that_stands_for_two_regions_claims_neither() {
    for (body, left) in [
        ("store notrap region0 v4, v0\n store notrap region0 v3, v0\n v5 = iadd v4, v4", 2),
        ("store notrap region0 v4, v0\n store notrap v3, v0\n v5 = iadd v4, v4", 1),
        ("v6 = load.i32 notrap region0 v0\n v7 = load.i32 notrap region0 v0\n v5 = iadd v6, v7", 2),
        ("v6 = load.i32 notrap region0 v0\n v7 = load.i32 notrap region1 v0\n v5 = iadd v6, v7", 0),
    ] {
        let before = parse(&format!(
            "function %f(i64, i32) -> i32 {{ region0 = 0 \"a\"\n region1 = 1 \"b\"
            block0(v0: i64, v1: i32):\n store notrap region0 v1, v0+8\n jump block1(v1)
            block1(v3: i32):\n v4 = ushr v3, v1\n {body}\n v8 = isub v3, v5
                brif v8, block1(v8), block2
            block2:\n return v5 }}"
        ));
        let licm: chrec::Pipeline = "licm".parse().unwrap();
        let after = rewritten(&before, |func| licm.run(func, &mut Default::default()));
        assert_eq!((count(&after, "notrap"), count(&after, "notrap region")), (2, left), "{after}");
    }
}

#[test]
fn an_extending_load_serves_as_a_shift_count_too() {
    let before = parse(
        "function %f(i64, i32) -> i32, i32 { block0(v0: i64, v1: i32):
        v2 = uload8.i32 v0\n v3 = ishl v1, v2\n return v2, v3 }",
    );
    let after = rewritten(&before, |_| ());
    assert_eq!(after.to_string(), before.to_string());
}

#[test]
fn can_move_stays_only_where_no_pass_can_undermine_it() {
    let before = parse(
        "function %f(i64, i64) -> i64, i64 { block0(v0: i64, v1: i64):
        v2 = load.i64 notrap readonly can_move v0+8\n v3 = load.i64 notrap readonly can_move v2
        v4 = umin v0, v1\n v5 = load.i64 notrap readonly can_move v4
        v6 = load.i64 notrap v0\n v7 = load.i64 notrap readonly can_move v6\n return v3, v5 }",
    );
    let expected = before.to_string().replace("can_move v4", "v4").replace("can_move v6", "v6");
    assert_eq!(rewritten(&before, |_| ()).to_string(), expected);
}

const THROWING: &str = "function %f(i64, i32) -> i32 tail {
    sig0 = (i32) -> i32 tail
    fn0 = %g sig0
block0(v0: i64, v1: i32):
    try_call fn0(v1), sig0, block1(ret0), [ context v0, tag1: block2(exn1, v1), default: block3 ]
block1(v2: i32):
    try_call_indirect v0(v2), sig0, block4(ret0), [ default: block2(exn0, v2) ]
block2(v3: i64, v4: i32):
    v5 = ireduce.i32 v3
    brif v5, block1(v4), block3
block3:
    return_call fn0(v1)
block4(v6: i32):
    return v6
}";

#[test]
fn exceptions_survive_edits() {
    let before = parse(THROWING);
    let drop_phis: fn(&mut Function) = |func| {
        let phis: Vec<_> = func.blocks().flat_map(|block| func.phis(block)).collect();
        remove_trivial_phis(func, phis);
    };
    for (pass, calls) in [(drop_phis, 1), (split_everything, 1), (copy_everything, 2), (|_| (), 1)]
    {
        let after = rewritten(&before, pass);
        for text in ["try_call fn0", "try_call_indirect", "context v0", "exn1", "return_call"] {
            assert_eq!(count(&after, text), calls, "{text} in {after}");
        }
        assert_eq!(count(&after, "ret0"), 2 * calls, "{after}");
    }
}

/// Whether `v9` is invariant in a loop with this body.
fn is_invariant(body: &str) -> bool {
    let text = format!(
        "function %f(i64, i64) {{\n region0 = 0 \"a\"\n region1 = 1 \"b\"\n fn0 = %g()
        block0(v0: i64, v1: i64): jump block1
        block1:\n {body}\n jump block1 }}"
    );
    let (func, source) = chrec_cranelift::File::parse(&text).unwrap().import(0).unwrap();
    let forest = LoopForest::new(&func);
    let (value, lp) =
        (source.value(&func, clif::Value::from_u32(9)).unwrap(), forest.loops().next().unwrap());
    Invariance::new(&func).invariant(value, lp).is_ok()
}

#[test]
fn regions_flags_and_the_pinned_register_reach_the_invariance_service() {
    assert!(is_invariant("v9 = load.i64 region0 v0\n store region1 v0, v1"));
    assert!(!is_invariant("v9 = load.i64 region0 v0\n store region0 v0, v1"));
    assert!(!is_invariant("v9 = load.i64 region0 v0\n store v0, v1"));
    assert!(is_invariant("v9 = load.i64 readonly v0\n call fn0()"));
    assert!(!is_invariant("v9 = load.i64 v0\n call fn0()"));
    assert!(is_invariant("v9 = get_pinned_reg.i64\n store v0, v1"));
    assert!(!is_invariant("v9 = get_pinned_reg.i64\n v8 = iadd v9, v0\n set_pinned_reg v8"));
}

#[test]
fn slots_in_stack_maps_are_not_promoted() {
    let text = |map: &str| {
        format!(
            "function %f(i32) -> i32 system_v {{\n ss0 = explicit_slot 4\n fn0 = %g() system_v
            block0(v0: i32):\n v1 = stack_addr.i64 ss0\n store notrap v0, v1
            call fn0(){map}\n v2 = load.i32 notrap v1\n return v2 }}"
        )
    };
    assert_eq!(count(&rewritten(&parse(&text("")), promote_slots), "load"), 0);
    let mapped = rewritten(&parse(&text(", stack_map=[i32 @ ss0+0]")), promote_slots);
    assert_eq!((count(&mapped, "load"), count(&mapped, "store")), (1, 1));
    assert!(compile(&mapped) > 0);
}

#[test]
fn undefined_floats_and_vectors_are_zero() {
    let text = "function %f(f64, i32x4, f32x4) -> f64, i32x4, f32x4 system_v {
        block0(v0: f64, v1: i32x4, v2: f32x4): return v0, v1, v2 }";
    let after = rewritten(&parse(text), |func| {
        for param in func.params().to_vec() {
            let undef = func.undef(func.ty(param));
            func.replace_all_uses(param, undef);
        }
    });
    assert!(count(&after, "splat") == 2 && compile(&after) > 0, "{after}");
}

#[test]
fn ids_lead_both_ways_and_a_freeze_makes_a_value_available() {
    let mut target = parse(
        "function %f(i32) -> i32 {
        block0(v0: i32):\n v1 = iconst.i32 2\n v2 = imul v0, v1\n v3 -> v2\n trapz v3, user1\n return v3
        block7: return v0 }",
    );
    let (mut func, source) = import(&target, &*isa()).unwrap();
    let (block, product) = (clif::Block::from_u32(0), clif::Value::from_u32(2));
    let [constant, multiply, _, ret] = target.layout.block_insts(block).collect::<Vec<_>>()[..]
    else {
        panic!()
    };
    assert_eq!(
        source.host_value(&func, source.value(&func, clif::Value::from_u32(3)).unwrap()),
        Some(product)
    );
    assert_eq!(source.host_inst(&func, source.point(&func, constant).unwrap()), Some(multiply));
    assert_eq!(source.block(&func, clif::Block::from_u32(7)), None);

    let (point, seven) = (source.point(&func, ret).unwrap(), func.int(Type::I64, 7));
    assert_eq!(source.host_block(&func, func.block_of(point)), Some(block));
    let wanted = func.before(point).freeze(seven);
    let value = export(&func, &source, &mut target).unwrap().value(wanted).unwrap();
    let target = verified(target);
    let made = target.dfg.value_def(value).unwrap_inst();
    assert_eq!(target.dfg.display_inst(made).to_string(), format!("{value} = iconst.i64 7"));
    assert_eq!(target.layout.next_inst(made), Some(ret));
}

#[test]
fn long_functions_need_little_stack() {
    let checks: String =
        (1..50_000).map(|n| format!("v{n} = iadd v{}, v0\ntrapz v{n}, user1\n", n - 1)).collect();
    let text = format!("function %f(i32) {{ block0(v0: i32):\n{checks} return }}");
    let mut func = cranelift_reader::parse_functions(&text).unwrap().remove(0);
    let round_trip = move || {
        let (imported, source) = import(&func, &*isa())?;
        export(&imported, &source, &mut func).map(|_| func.layout.blocks().count())
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(round_trip);
    assert_eq!(thread.unwrap().join().unwrap(), Ok(1));
}

#[test]
fn a_load_that_is_only_a_shift_count_keeps_its_value() {
    let func = parse(
        "function %f(i64, i64) -> i64 {
        block0(v0: i64, v1: i64):\n v2 = load.i32 notrap v0\n v3 = ishl v1, v2\n return v3\n }",
    );
    assert!(rewritten(&func, |_| ()).to_string().contains("v2 = load.i32"));
}

#[test]
fn a_byte_that_is_an_index_too_is_still_extended_by_its_load() {
    let func = parse(
        "function %f(i64) -> i32 {
        block0(v0: i64):\n v1 = uload8.i32 v0\n v2 = iconst.i32 63\n v3 = band v1, v2
            v4 = uextend.i64 v3\n v5 = iadd v0, v4\n v6 = load.i32 v5\n v7 = iadd v6, v1\n return v7\n }",
    );
    assert!(rewritten(&func, |_| ()).to_string().contains("uload8.i32"));
}
