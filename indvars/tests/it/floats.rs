//! Float counters, against the same loops run in Rust's `f32`.

use chrec_loops::LoopForest;
use chrec_scev::ScalarEvolution;

use crate::parse;

/// The count of `x = start; do x += step; while (tested PREDICATE limit)`, if it gets an integer twin.
fn count([start, step]: [f32; 2], tested: &str, predicate: &str, limit: &str) -> Option<String> {
    let [start, step] = [start, step].map(literal);
    let mut func = parse(&format!(
        "%small = sitofp i8 %n to float
          %word = zext i8 %n to i32
          %high = shl i32 %word, 20
          %large = uitofp i32 %high to float
          br label %loop
        loop:
          %x = phi float [ {start}, %entry ], [ %next, %loop ]
          %next = fadd float %x, {step}
          %go = fcmp nnan {predicate} float {tested}, {limit}
          br i1 %go, label %loop, label %exit
        exit:
          ret i8 0"
    ));
    let forest = LoopForest::new(&func);
    let lp =
        *chrec_indvars::count_in_integers(&mut func, &forest, forest.loops(), false).first()?;
    chrec_ir::verify(&func).unwrap();
    assert!(func.value_named("x").is_none(), "{func}");
    let scev = ScalarEvolution::new(&func);
    Some(scev.show(scev.exact_count(lp).unwrap()).to_string())
}

fn literal(number: f32) -> String {
    format!("0x{:016X}", f64::from(number).to_bits())
}

#[test]
fn a_twin_counts_as_the_float_does() {
    type Test = fn(&f32, &f32) -> bool;
    let tests: [(&str, Test); 6] = [
        ("olt", f32::lt),
        ("ule", f32::le),
        ("ugt", f32::gt),
        ("oge", f32::ge),
        ("une", f32::ne),
        ("oeq", f32::eq),
    ];
    let (edge, mut twins) = (16_777_216.0, 0);
    let shapes = [0.0, -2.5, 7.0, edge - 6.0]
        .into_iter()
        .flat_map(|start| [1.0, 0.25, -1.5, 0.1, 3.0].map(|step| [start, step]));
    for [start, step] in shapes {
        for (limit, (predicate, holds)) in [5.0, -7.0, 6.3, edge - 3.0, edge + 2.0]
            .into_iter()
            .flat_map(|it| tests.map(|test| (it, test)))
        {
            for (tested, ahead) in [("%x", 0), ("%next", 1)] {
                let Some(claimed) = count([start, step], tested, predicate, &literal(limit)) else {
                    continue;
                };
                let values = std::iter::successors(Some(start), |x| Some(x + step)).skip(ahead);
                let taken = values.take(1000).take_while(|x| holds(x, &limit)).count();
                let claimed: usize = claimed.parse().unwrap();
                assert_eq!(claimed.min(1000), taken, "{start} {step} {tested} {predicate} {limit}");
                twins += 1;
            }
        }
    }
    assert!(twins >= 200, "{twins}");
}

#[test]
fn a_counter_that_may_round_stays() {
    assert!(count([0.0, 0.5], "%next", "olt", "%small").is_some());
    assert_eq!(count([0.0, 0.1], "%next", "olt", "%small"), None);
    assert_eq!(count([0.0, 0.5], "%next", "olt", "%large"), None);
    assert_eq!(count([0.0, 0.5], "%next", "ogt", "%small"), None);
    assert_eq!(count([0.0, 0.5], "%next", "une", "%small"), None);
    assert_eq!(count([3.0, -1.0], "%next", "oge", &literal(f32::from_bits(1))), None);
}
