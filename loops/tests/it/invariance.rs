//! Invariance of values, merges and resources.

use chrec_ir::{Function, Opcode, Resources, Type};
use chrec_loops::{
    Invariance, LoopForest, Obstacle, Query, is_never_poison, is_never_undef, is_well_defined,
    promote_slots,
};
use proptest::prelude::*;

use crate::graphs::{function, graphs};
use crate::{all, headed_by, in_loop, inst, insts, value};

fn ask(func: &Function, query: &Query) -> Result<(), Obstacle> {
    let forest = LoopForest::new(func);
    Invariance::new(func).invariant_with(value(func, "v"), headed_by(func, &forest, "loop"), query)
}

fn is_invariant(body: &str) -> bool {
    ask(&in_loop("", body, ""), &Query::default()).is_ok()
}

#[test]
fn operands_and_effects() {
    assert!(is_invariant("%a = udiv i32 %n, %m\n%v = call i32 @pure(i32 %a)"));
    assert!(!is_invariant("%a = udiv i32 %n, %i\n%v = call i32 @pure(i32 %a)"));
    assert!(!is_invariant("%v = call i32 @ballot(i32 %n)"));
    assert!(!is_invariant("%v = load volatile i32, ptr @table"));
    assert!(is_invariant("call void @unknown()\n%v = load i32, ptr @table"));
    assert!(is_invariant("%v = freeze i32 %m"));
    assert!(!is_invariant("%v = freeze i32 %n"));
}

#[test]
fn a_no_names_the_store() {
    let func = in_loop("", "%a = load i32, ptr %p\n%v = add i32 %a, 1\nstore i32 %i, ptr %q", "");
    let obstacle = ask(&func, &Query::default()).unwrap_err();
    assert_eq!(obstacle.show(&func).to_string(), "*%p, which the store on line 10 may change");
}

#[test]
fn depth_limits_and_exclusions() {
    let func = in_loop("", "%a = add i32 %n, 1\n%v = add i32 %a, %m", "");
    let at_depth = [0, 1, 2].map(|depth| ask(&func, &Query::default().depth(depth)));
    assert_eq!(at_depth, [Err(Obstacle::DepthLimit), Err(Obstacle::DepthLimit), Ok(())]);
    assert_eq!(ask(&func, &Query::default().depth(1).excluding([value(&func, "a")])), Ok(()));

    let func = in_loop("", "%v = add i32 %i, %m", "");
    let forest = LoopForest::new(&func);
    let (lp, mut invariance) = (headed_by(&func, &forest, "loop"), Invariance::new(&func));
    let (i, v) = (value(&func, "i"), value(&func, "v"));
    assert_eq!(invariance.invariant_with(v, lp, &Query::default().excluding([i])), Ok(()));
    assert_eq!(invariance.invariant(v, lp), Err(Obstacle::Recurrence(i)));
}

#[test]
fn a_merge_needs_invariant_control() {
    let merge = |choice: &str, leave: &str| {
        format!("%odd = trunc i32 %i to i1\nbr i1 {choice}, label %side, label %join\nside:\nbr i1 {leave}, label %exit, label %join
                 join:\n%v = phi i32 [ %n, %loop ], [ %m, %side ]")
    };
    assert!(is_invariant(&merge("%c", "%odd")));
    assert!(!is_invariant(&merge("%odd", "%c")));
}

const READ: &str = "%v = call i32 @llvm.read_register.i32(metadata !8)";

fn write(register: &str, value: &str) -> String {
    format!("call void @llvm.write_register.i32(metadata {register}, i32 {value})")
}

#[test]
fn a_register_must_hold_one_value_at_every_read() {
    let (fixed, varying) = (write("!8", "%n"), write("!8", "%i"));
    assert!(is_invariant(&format!("{}\n{READ}", write("!9", "%i"))));
    assert!(is_invariant(&format!("{fixed}\n{READ}")));
    assert!(is_invariant(&format!("{fixed}\nbr label %on\non:\n{READ}\n{varying}")));
    assert!(!is_invariant(&format!("{varying}\n{READ}")));
    assert!(!is_invariant(&format!("{READ}\n{fixed}")));
    assert!(!is_invariant(&format!(
        "br i1 %c, label %side, label %on\nside:\n{fixed}\nbr label %on\non:\n{READ}"
    )));
    assert!(!is_invariant(&format!(
        "{fixed}\nbr label %inner\ninner:\n{READ}\n{varying}\nbr i1 %c, label %inner, label %on\non:"
    )));
    let func = in_loop("", &format!("{varying}\n{READ}"), "");
    assert_eq!(ask(&func, &Query::default().excluding_resources(Resources::ALL)), Ok(()));
}

#[test]
fn a_write_of_a_live_register_cannot_move() {
    for (read, is_movable) in [("", true), (READ, false)] {
        let func = in_loop("", &format!("{}\n{read}", write("!8", "%n")), "");
        let forest = LoopForest::new(&func);
        let (lp, mut invariance) = (headed_by(&func, &forest, "loop"), Invariance::new(&func));
        for call in all(&func, Opcode::Call) {
            assert_eq!(invariance.movable(call, lp).is_ok(), is_movable);
        }
    }
}

#[test]
fn poison_and_undef_are_told_apart() {
    let func = in_loop(
        "",
        "%plain = add i32 %i, %m\n%flagged = add nsw i32 %m, 1\n%loose = add i32 %m, undef\n%shift = shl i32 1, %m\n%small = shl i32 %m, 31",
        "",
    );
    let answers = |name| {
        [is_well_defined, is_never_poison, is_never_undef].map(|ask| ask(&func, value(&func, name)))
    };
    assert_eq!(["plain", "small"].map(answers), [[true; 3]; 2]);
    assert_eq!(["flagged", "shift"].map(answers), [[false, false, true]; 2]);
    assert_eq!(answers("loose"), [false, true, false]);
    assert_eq!(answers("n"), [false; 3]);
    assert!(func.is_phi(inst(&func, "i")) && is_well_defined(&func, value(&func, "i")));
}

#[test]
fn a_long_chain_needs_no_stack() {
    let mut func = Function::new("chain");
    let (x, body) = (func.add_param(Type::I32), func.add_block());
    func.at_end(func.entry()).jump(body);
    let last = (0..100_000).fold(x, |link, _| func.at_end(body).mul(link, link));
    func.at_end(body).jump(body);
    let ask = move || {
        let forest = LoopForest::new(&func);
        Invariance::new(&func).is_invariant(last, forest.headed_by(body).unwrap())
    };
    assert!(std::thread::Builder::new().stack_size(256 << 10).spawn(ask).unwrap().join().unwrap());
}

proptest! {
    #![proptest_config(chrec_testing::config(300))]

    #[test]
    fn the_order_of_questions_does_not_matter(graph in graphs(), promoted: bool) {
        let mut func = function(&graph);
        if promoted {
            promote_slots(&mut func);
        }
        let forest = LoopForest::new(&func);
        let mut shared = Invariance::new(&func);
        for value in insts(&func).flat_map(|inst| func.results(inst)) {
            for lp in forest.loops() {
                prop_assert_eq!(shared.invariant(value, lp), Invariance::new(&func).invariant(value, lp));
            }
        }
    }
}
