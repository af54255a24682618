//! `chrec deps`.

use serde_json::json;

use crate::{FILL, assert_says, chrec, large_module};

const NESTS: &str = include_str!("../../examples/nests.ll");

#[test]
fn the_manual_shows_what_is_printed() {
    let page = include_str!("../../docs/dependences.md");
    let shown = page.split_once("$ chrec deps examples/nests.ll\n").unwrap().1;
    assert_eq!(chrec("deps -", NESTS).text(), shown.split_once("```").unwrap().0);
}

#[test]
fn records_keep_claims_and_tests_apart() {
    let records = chrec("deps - --json", NESTS).records();
    let claims: Vec<_> = (records.iter())
        .map(|it| {
            json!([
                it["function"],
                it["independent"],
                it["min_distance"],
                it["independent_if"].is_string()
            ])
        })
        .collect();
    let expected = json!([
        ["blur", false, "2", false],
        ["blur", true, null, false],
        ["scale", false, "1", true],
        ["pack", true, null, false],
    ]);
    assert_eq!(json!(claims), expected);
    assert_eq!(records[0]["conflict"]["kind"], "flow");
    let vector =
        json!([{ "direction": "<", "distance": "2" }, { "direction": "=", "distance": "0" }]);
    assert_eq!(records[0]["conflict"]["vector"], vector);
    assert_eq!(records[2]["conflict"]["vector"], json!(null));
    assert_says(records[0]["conflict"]["sink"]["location"].as_str().unwrap(), &["nests.c:6:"]);
    assert_eq!(records[2]["reason"], "the pointers may alias");
    let sum = json!({ "name": "%sum", "role": "reduction", "operation": "add" });
    assert!(records[3]["phis"].as_array().unwrap().contains(&sum), "{}", records[3]);
}

#[test]
fn a_sum_of_floats_is_a_reduction_only_if_it_may_be_reordered() {
    let text = "define float @f(float %v, i1 %more) {
      entry:
        br label %loop
      loop:
        %sum = phi float [ 0.0, %entry ], [ %next, %loop ]
        %next = fadd reassoc float %sum, %v
        br i1 %more, label %loop, label %exit
      exit:
        ret float %next
      }";
    let strict = text.replace("reassoc ", "");
    for (text, role) in [(text, "reduction"), (&strict, "other")] {
        let phis = json!([{ "name": "%sum", "role": role, "operation": "fadd" }]);
        assert_eq!(chrec("deps - --json", text).records()[0]["phis"], phis);
    }
    assert_says(chrec("deps -", &strict).text(), &["by fadd, whose result depends on the order"]);
}

#[test]
fn a_brief_report_has_the_same_verdicts_and_nothing_else() {
    let full = chrec("deps - --json", NESTS).records();
    let brief = chrec("deps - --json --brief", NESTS).records();
    assert_eq!(full.len(), brief.len());
    for (full, brief) in full.iter().zip(&brief) {
        for field in ["header", "independent", "min_distance", "reason"] {
            assert_eq!(full[field], brief[field], "{field}");
        }
        for field in ["kind", "source", "sink"] {
            assert_eq!(full["conflict"][field], brief["conflict"][field], "{field}");
        }
        for field in ["independent_if", "phis", "private_slots"] {
            assert_eq!(brief.get(field), Some(&json!(null)), "{field}");
            assert!(brief["in_source"][field].is_null(), "{field}");
        }
        assert!(brief["conflict"]["vector"].is_null());
    }

    let run = chrec("deps - --brief", NESTS);
    let summary = "4 loops: 2 independent, 2 may conflict, 0 unknown";
    assert_says(run.text(), &["2 or more iterations apart", "dependence  flow\n", summary]);
    assert!(!run.text().contains("induction") && !run.text().contains("but not if"));
}

#[test]
fn it_takes_the_common_options() {
    assert_eq!(chrec("deps - --json -f scale", NESTS).records().len(), 1);
    assert_says(chrec("deps - -f put", NESTS).text(), &["@put\n  no loops"]);
    assert_eq!(chrec("deps -", "define void @f() {\n  ret void\n}").text(), "no loops\n");
    let module = large_module();
    assert_eq!(chrec("deps - -j1", &module).text(), chrec("deps - -j3", &module).text());
}

#[test]
fn an_irreducible_cycle_is_not_independent() {
    let text = "define void @f(i1 %c) {
        br i1 %c, label %a, label %b
      a:
        br label %b
      b:
        br label %a
      }";
    let records = chrec("deps - --json", text).records();
    assert!(!records.is_empty() && records.iter().all(|it| it["independent"] == false));
    assert_says(chrec("deps -", text).text(), &["irreducible"]);
}

#[test]
fn names_stay_text() {
    let odd = r#""x\1B\7F\C2\9B""#;
    let text = FILL.replace("@fill", &format!("@{odd}")).replace("%i ", &format!("%{odd} "));
    let text = text.replace("%i,", &format!("%{odd},"));
    for args in ["deps -", "deps - --json"] {
        assert!(chrec(args, &text).text().chars().all(|c| c == '\n' || !c.is_control()), "{args}");
    }
    assert_eq!(chrec("deps - --json", &text).records()[0]["function"], "x\x1b\x7f\u{9b}");
}

#[test]
#[cfg(all(feature = "cranelift", feature = "spirv"))]
fn every_host_gets_verdicts() {
    assert_eq!(chrec("deps examples/sum.clif --json", "").records()[0]["independent"], true);
    // Other invocations may write the buffer that this shader reads.
    assert_says(chrec("deps examples/sum.spv", "").text(), &["may conflict", "sum, by add"]);
    let in_place = chrec("deps hosts/cranelift/benches/kernels/saxpy.clif --json", "").records();
    assert_eq!(in_place[0]["independent"], false);
}
