//! Bad input gets its cause and its place, and never a panic.

use chrec_llvm::Module;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::EVERY_INSTRUCTION;

#[track_caller]
fn refuses(text: impl AsRef<[u8]>, message: &str) {
    let error = Module::parse(text.as_ref()).unwrap_err();
    assert!(error.to_string().starts_with(message), "{error}");
    assert!(!error.remedy().is_empty() && text.as_ref().get(error.span()).is_some());
}

#[track_caller]
fn refuses_body(body: &str, message: &str) {
    refuses(format!("define i8 @f(i8 %a, i1 %c) {{\n{body}\n}}"), message);
}

#[test]
fn other_kinds_of_file() {
    refuses("", "1:1: the file is empty");
    refuses(b"BC\xC0\xDE\x35\x14", "1:1: this is LLVM bitcode");
    refuses(b"\xFF\xFEd\0e\0", "1:1: the file is in UTF-16");
    refuses("#include <stdio.h>\n", "1:1: this looks like C");
    refuses("/* sum */\nint main() {}", "2:1: this looks like C");
    refuses("Dear reader", "1:1: this is not LLVM IR");
}

#[test]
fn files_that_are_cut_off() {
    refuses("define void @f() {\n  ret void\n", "1:13: the body of `@f` has no closing `}`");
    refuses("define void @f(i8", "1:18: expected a closing bracket");
    refuses("@s = constant [2 x i8] c\"a", "1:25: this string is never closed");
    refuses("!0 = !{!1}\n", "1:8: undefined metadata `!1`");
    refuses("!0 = distinct", "1:14: expected more");
}

#[test]
fn names() {
    refuses_body("ret i8 %x", "2:8: undefined value `%x`");
    refuses_body("br label %x", "2:10: undefined label `%x`");
    refuses_body("%p = alloca %T\nret i8 0", "2:13: undefined type `%T`");
    refuses_body("call void @g()\nret i8 0", "2:11: undefined global `@g`");
    refuses_body("%a = add i8 1, 1\nret i8 0", "2:1: `%a` is defined twice");
    refuses_body("br label %x\nx: br label %x\nx: ret i8 0", "4:1: `x` is defined twice");
    refuses("@g = global i8 0\ndeclare void @\"g\"()", "2:14: `@\"g\"` is defined twice");
    refuses_body("%\"é\" = add i8 %x, 1\nret i8 0", "2:15: undefined value");
}

#[test]
fn types() {
    refuses_body("%x = add i16 %a, 1\nret i8 0", "2:14: `%a` has type `i8`, but is used as `i16`");
    refuses_body("ret i16 0", "2:5: expected the function's result type `i8`, found type `i16`");
    refuses_body("br label %a", "2:10: `%a` has type `i8`, but is used as `label`");
    refuses_body("%x = load i8, i8 %a\nret i8 0", "2:15: expected a pointer");
    refuses_body("%x = zext i8 %a to i4\nret i8 0", "2:6: in @f");
    refuses_body(
        "%x = getelementptr {i8}, ptr null, i8 0, i32 1",
        "2:42: type `{ i8 }` has no such",
    );
}

#[test]
fn structure() {
    let phi = |entries| {
        format!(
            "e: br i1 %c, label %l, label %j\nl: br label %j\nj: %p = phi i8 {entries}\nret i8 0"
        )
    };
    refuses_body(&phi("[0, %e]"), "4:9: a phi in %j lacks an entry");
    refuses_body(&phi("[0, %e], [0, %e]"), "4:9: this phi has no entry for an edge from %l");
    refuses_body(
        &phi("[0, %e], [0, %l], [0, %j]"),
        "4:9: this phi has an entry, but no edge, from %j",
    );
    refuses_body(&phi("[0, %e], [1, %e], [0, %l]"), "4:9: this phi has two values for %e");
    refuses_body("%x = add i8 %a, 1\nnext: ret i8 0", "3:1: block %0 has no terminator");
    refuses_body("%x = add i8 %y, 1\n%y = add i8 %a, 1\nret i8 0", "2:6: in @f");
    refuses_body("nonsense", "2:1: unknown instruction `nonsense`");
}

#[test]
fn limits() {
    let nested =
        |depth| format!("@g = external global {}i8{}", "[1 x ".repeat(depth), "]".repeat(depth));
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let check = move || {
        Module::parse(nested(128).as_bytes()).unwrap();
        refuses(nested(10_000), "1:662: types and constants may nest only 128 deep");
        let cast = format!("%x = load i8, ptr {}", "getelementptr (i8, ptr ".repeat(1000));
        refuses_body(&cast, "2:2963: types and constants may nest only 128 deep");
    };
    small_stack.spawn(check).unwrap().join().unwrap();
    refuses_body("%x = add i8388609 0, 0", "2:10: `i8388609` is no integer type");
    refuses_body(&format!("ret i8 {}", "9".repeat(2001)), "2:8: a literal may have only");
}

#[test]
fn a_large_module_reports_a_fault_when_its_function_is_needed() {
    let text = format!("define i8 @f() {{ ret i8 %x }}\n;{}", "-".repeat(300_000));
    let module = Module::parse(text.as_bytes()).unwrap();
    assert_eq!(module.import(&module.definitions()[0]).unwrap_err().column(), 25);
    assert_eq!(module.check().unwrap_err().message(), "undefined value `%x`");
}

/// Whatever is accepted can be written, or is refused with a reason.
fn read_and_write(text: &[u8]) {
    let Ok(module) = Module::parse(text) else { return };
    let rewrites = module.definitions().iter().filter_map(|definition| {
        let (func, source) = module.import(definition).unwrap();
        chrec_ir::verify(&func).unwrap();
        source.rewrite(&func).ok()
    });
    module.write(&rewrites.collect::<Vec<_>>(), std::io::sink()).unwrap();
}

#[test]
fn every_prefix_is_survived() {
    (0..EVERY_INSTRUCTION.len())
        .for_each(|end| read_and_write(&EVERY_INSTRUCTION.as_bytes()[..end]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn exchanged_words_are_survived(edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..3)) {
        let mut words: Vec<_> = EVERY_INSTRUCTION.split_inclusive([' ', ',', '(', ')', '\n']).collect();
        for [to, from] in edits {
            let word = *from.get(&words);
            *to.get_mut(&mut words) = word;
        }
        read_and_write(words.concat().as_bytes());
    }
}
