//! Rust and C++ functions go by the names that they have in the source.

use crate::{FILL, assert_says, chrec, command, finish};

const CPP: &str = "_ZN3geo4fillEPiii";
const OVERLOAD: &str = "_ZN3geo4fillEPjjj";
const CONSTRAINED: &str = "_Z5twiceIiEvT_QrqXfp_E";
const RUST: &str = "_ZN4grid5paint17h0123456789abcdefE";
const RUST_V0: &str = "_RNvCs1234_4grid5clear";

fn module(symbols: &[&str]) -> String {
    symbols.iter().map(|symbol| FILL.replace("@fill", &format!("@\"{symbol}\""))).collect()
}

#[test]
fn every_report_demangles() {
    for (symbol, name) in [
        (CPP, "geo::fill(int*, int, int)"),
        (RUST, "grid::paint"),
        (RUST_V0, "grid::clear"),
        (CONSTRAINED, "twice<int>(int)"),
    ] {
        let text = module(&[symbol]);
        for args in ["trips -", "scev -", "deps -"] {
            assert_eq!(chrec(args, &text).text().lines().next(), Some(name), "{args}");
        }
        assert_says(&chrec("opt - --remarks", &text).stderr, &[&format!("{name}: %loop: licm")]);
        for args in ["trips - --json", "deps - --json"] {
            let record = &chrec(args, &text).records()[0];
            assert!(record["function"] == symbol && record["demangled"] == name, "{record}");
        }
    }
}

#[test]
fn a_name_that_only_looks_mangled_is_kept() {
    for symbol in ["f", "RC4_init", "_Zebra"] {
        assert_says(chrec("trips -", module(&[symbol])).text(), &[&format!("@{symbol}\n")]);
    }
}

#[test]
fn a_symbol_that_stands_for_an_endless_name_is_kept() {
    // Each parameter is `A<P, P>`, where `P` is the one before.
    let doubled = |levels| {
        let digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars().take(levels);
        let params: String = digits.map(|digit| format!("S_IS{digit}_S{digit}_E")).collect();
        chrec("trips - --json", module(&[&format!("_Z1f1AIiiE{params}")])).records().remove(0)
    };
    assert_eq!(doubled(1)["demangled"], "f(A<int, int>, A<A<int, int>, A<int, int> >)");
    assert!(doubled(36)["demangled"].is_null());
}

#[test]
fn a_function_is_chosen_by_either_name() {
    let text = module(&[CPP, OVERLOAD, RUST]);
    for (name, expected) in [
        (CPP, &[CPP][..]),
        ("geo::fill(int*, int, int)", &[CPP]),
        ("geo::fill", &[CPP, OVERLOAD]),
        ("grid::paint", &[RUST]),
    ] {
        let records = finish(command("trips - --json -f").arg(name), &text).records();
        let chosen: Vec<_> = records.iter().map(|it| it["function"].as_str().unwrap()).collect();
        assert_eq!(chosen, expected, "{name}");
    }
    chrec("run - grid::paint @4 1 1", &text).text();
    chrec("run - geo::fill @4 1 1", &text).assert_fails(2, &["several", CPP, OVERLOAD]);
}

#[test]
fn near_names_are_suggested() {
    let text = module(&[CPP, OVERLOAD, RUST, RUST_V0]);
    for (wanted, meant) in [
        ("fill", "`geo::fill`?"),
        ("piant", "`grid::paint`?"),
        ("grid::", "`grid::clear` or `grid::paint`?"),
        ("_ZN4grid5paint", &format!("`{RUST}`?")),
    ] {
        let outcome = chrec(&format!("trips - -f {wanted}"), &text);
        outcome.assert_fails(2, &[&format!("did you mean {meant}")]);
    }
}

#[test]
fn demangling_brings_out_no_control_character() {
    let text = module(&[r"_Z5a\1B[2Jv", r"_ZN5b\1B[2J17h0123456789abcdefE"]);
    for args in ["trips -", "trips - --json", "scev -", "deps -", "opt - --remarks", "trips - -f x"]
    {
        // With colour on, nothing is stripped from the output.
        let outcome = finish(command(args).env("CLICOLOR_FORCE", "1"), &text);
        let shown = outcome.stderr + str::from_utf8(&outcome.stdout).unwrap();
        assert!(!shown.contains("\x1b[2J") && shown.contains("a\\u"), "{args}: {shown}");
    }
}
