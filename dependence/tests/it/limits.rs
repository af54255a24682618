//! Large loops.

use chrec_dependence::{Dependences, Limit, Verdict};
use chrec_scev::ScalarEvolution;

use crate::language::Style;
use crate::oracle::with_nest;

fn verdicts(source: &str) -> Vec<Verdict> {
    with_nest(source, Style::LONG, |_, func, _| {
        let scev = ScalarEvolution::new(&func);
        scev.loops().loops().map(|lp| Dependences::new(&scev).verdict(lp).unwrap()).collect()
    })
}

fn repeated(statement: impl Fn(u32) -> String) -> Verdict {
    verdicts(&format!("for i in 0..n {{ {} }}", (0..1000).map(statement).collect::<String>()))[0]
}

#[test]
fn a_family_takes_one_proof() {
    let unrolled = |stride| {
        repeated(|k| format!("a[{stride} * i + {k}] = a[{stride} * i + {k}] + b[i + {k}];"))
    };
    assert_eq!(unrolled(1000), Verdict::Independent);
    assert!(!unrolled(999).is_independent());
}

#[test]
fn past_the_limits_the_verdict_is_unknown() {
    let interleaved =
        repeated(|k| format!("a[2000 * i + 2 * {k}] = a[2000 * i + 2000 + 2 * {k} + 1];"));
    assert_eq!(interleaved, Verdict::Unknown(Limit::Pairs));
    let nest = verdicts(&format!("{} a[0] = 0; {}", "for i in 0..n {".repeat(13), "}".repeat(13)));
    assert_eq!(nest[0], Verdict::Unknown(Limit::Height));
    assert!(matches!(nest[1], Verdict::Conflict(_)));
}
