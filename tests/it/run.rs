//! `chrec run`.

use crate::{LOOPS, chrec};

const DIVIDE: &str = "define i8 @div(i8 %a, i8 %b) {\n%q = sdiv exact i8 %a, %b\nret i8 %q\n}";

#[test]
fn results_are_printed() {
    assert_eq!(chrec("run - popcount 0xff0", LOOPS).text(), "8\n");
    assert_eq!(chrec("run - find @16 4 0", LOOPS).text(), "0\n");
    assert_eq!(chrec("run - div -128 4", DIVIDE).text(), "-32\n");
    assert_eq!(chrec("run - div 255 1", DIVIDE).text(), "-1\n");
}

#[test]
fn poison_and_undefined_behaviour_are_reported() {
    assert_eq!(chrec("run - div 7 2", DIVIDE).text(), "poison\n");
    chrec("run - div 7 0", DIVIDE).assert_fails(1, &["division by zero", "<stdin>:2"]);
    chrec("run - find @16 5 1", LOOPS).assert_fails(1, &["undefined behaviour", "bounds"]);
}

#[test]
fn a_long_run_is_cut_short() {
    chrec("run - triangle 1000 --steps 5000", LOOPS).assert_fails(1, &["step limit", "--steps"]);
}

#[test]
fn bad_arguments_come_with_the_signature() {
    for args in ["1", "1 2 3", "1 256", "1 -129", "1 one"] {
        chrec(&format!("run - div {args}"), DIVIDE).assert_fails(2, &["@div(i8 %a, i8 %b)"]);
    }
}
