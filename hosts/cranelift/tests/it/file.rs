//! Reading and writing text.

use chrec_cranelift::{ErrorKind, File};

const FIRST: &str = "test run\r\n; function %no() { ünused\nfunction %a() {\n  region0 = 0 \"} ;\"\nblock0:   return\n}";
const SECOND: &str =
    "function %b(i8) -> i8 system_v {\nblock3(v7: i8):\n  v9 = ineg   v7 ; gone\n  return v9\n}";

#[test]
fn only_exported_functions_are_written_anew() {
    let text = format!("{FIRST} ; kept\n\n{SECOND}\n; run: %b(1) == -1");
    let mut file = File::parse(&text).unwrap();
    assert_eq!((file.functions().len(), file.to_string()), (2, text.clone()));

    let (func, source) = file.import(1).unwrap();
    assert!(func.to_string().contains("block3:\n  %v9 = sub i8 0, %v7"), "{func}");
    assert_eq!(func.line(func.first_inst(func.entry()).unwrap()), Some(10));
    file.export(1, &func, &source).unwrap();
    let second =
        "function %b(i8) -> i8 system_v {\nblock3(v7: i8):\n    v9 = ineg v7\n    return v9\n}";
    assert_eq!(file.to_string(), text.replace(SECOND, second));
}

#[test]
fn faults_have_their_line() {
    let fault = |from, to| File::parse(&SECOND.replace(from, to)).unwrap_err().to_string();
    assert_eq!(fault("ineg", "negate"), "line 3: Unknown opcode: 'negate'");
    assert!(fault("return v9", "return v9, v7").starts_with("line 4: "));
    assert_eq!(fault("v9", "v4000000000"), "line 3: the number of v4000000000 is too high");
    for end in 1..SECOND.len() {
        assert!(File::parse(&SECOND[..end]).is_err() || end <= "function".len(), "{end}");
    }
}

#[test]
fn a_declaration_has_no_body() {
    let file = File::parse("function %f() {}").unwrap();
    assert_eq!([0, 1].map(|at| file.import(at).unwrap_err().kind()), [ErrorKind::NoBody; 2]);
}

#[test]
fn test_commands_survive_a_rewrite() {
    let text =
        "function %f() {\n  ; Why.\n  ; run: %f()\nblock0: ; print: %f()\n  return ; gone\n}";
    let mut file = File::parse(text).unwrap();
    let (func, source) = file.import(0).unwrap();
    file.export(0, &func, &source).unwrap();
    let comments = "{\n    ; Why.\n    ; run: %f()\n    ; print: %f()\nblock0:\n    return\n}";
    assert!(file.to_string().ends_with(comments), "{file}");
}

#[test]
fn special_registers_need_no_target_line() {
    for opcode in ["get_frame_pointer", "get_return_address", "get_stack_pointer", "get_pinned_reg"]
    {
        let text = format!("function %f() -> i64 {{\nblock0:\n v0 = {opcode}.i64\n return v0\n}}");
        assert_eq!(File::parse(&text).map(|file| file.functions().len()), Ok(1));
    }
}
