//! Each format is told by its content.

use crate::chrec;

const CLIF: &str = "\
; Sums a square n times.
target x86_64

function %sum(i32, i32) -> i32 {
block0(v0: i32, v1: i32):
    v2 = iconst.i32 0
    v3 = iconst.i32 1
    jump block1(v2, v2)

block1(v4: i32, v5: i32):
    v6 = imul v1, v1
    v7 = iadd v5, v6
    v8 = iadd v4, v3
    v9 = icmp ne v8, v0
    brif v9, block1(v8, v7), block2

block2:
    return v7
}
";
const SHADER: &[u8] = include_bytes!("../../examples/sum.spv");

#[cfg(feature = "cranelift")]
#[test]
fn cranelift_is_counted_rewritten_and_run() {
    let record = &chrec("trips - --json --at v0=10", CLIF).records()[0];
    assert_eq!(
        (&record["header"], &record["at"]["backedge_count"]),
        (&"block1".into(), &"9".into())
    );
    let saved = format!("\u{feff}{}", CLIF.replace('\n', "\r\n"));
    assert_eq!(chrec("opt - --passes=", &saved).text(), saved);
    let rewritten = chrec("opt -", &saved);
    assert_ne!(rewritten.text(), saved);
    assert_eq!(chrec("run - sum 10 3", rewritten.text()).text(), "90\n");
    let broken = CLIF.replace("imul", "imull");
    chrec("trips -", broken).assert_fails(1, &["<stdin>:11", "v6 = imull v1, v1"]);
}

#[cfg(feature = "cranelift")]
#[test]
fn the_command_plans_for_cranelift_as_the_library_does() {
    use chrec::cranelift::{File, tune};
    use chrec::{Pipeline, Remarks, Target};

    let text = CLIF.replace("iadd v5, v6", "imul v5, v5");
    let planned = |target| {
        let mut file = File::parse(&text).unwrap();
        let (mut func, source) = file.import(0).unwrap();
        let pipeline = "lsr".parse::<Pipeline>().unwrap().with_target(target);
        if pipeline.run(&mut func, &mut Remarks::default()) {
            file.export(0, &func, &source).unwrap();
        }
        file.to_string()
    };
    let tuned = planned(tune(Target::x86_64()));
    assert_ne!(tuned, planned(Target::x86_64()));
    assert_eq!(chrec("opt - --passes=lsr", &text).text(), tuned);
    assert_eq!(chrec("opt - --passes=lsr --target x86-64", &text).text(), tuned);
}

#[cfg(not(feature = "cranelift"))]
#[test]
fn cranelift_needs_its_feature() {
    chrec("trips -", CLIF).assert_fails(1, &["feature `cranelift`"]);
}

#[cfg(feature = "spirv")]
#[test]
fn spirv_is_counted_and_copied() {
    let record = &chrec("trips - --json", SHADER).records()[0];
    assert_eq!(record["location"], "sum.comp:9");
    assert!(record["symbolic_max"].is_string(), "{record}");
    assert_eq!(chrec("opt - --passes=", SHADER).stdout, SHADER);
    assert_eq!(chrec("trips - --json", chrec("opt -", SHADER).stdout).records().len(), 1);
    chrec("trips -", &SHADER[..SHADER.len() - 8]).assert_fails(1, &["<stdin>, word", "spirv-val"]);
}

#[cfg(not(feature = "spirv"))]
#[test]
fn spirv_needs_its_feature() {
    chrec("trips -", SHADER).assert_fails(1, &["feature `spirv`"]);
}
