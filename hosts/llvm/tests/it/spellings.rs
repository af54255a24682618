//! The same module, saved or spelled in other ways.

use chrec_llvm::Module;

use crate::{EVERY_INSTRUCTION, parse};

fn meaning(text: &[u8]) -> Vec<(bool, String)> {
    let module = Module::parse(text).unwrap();
    let mut copy = Vec::new();
    module.write(&[], &mut copy).unwrap();
    assert_eq!(copy, text);
    let definitions = module.definitions().iter();
    definitions
        .map(|known| (known.may_have_cycle(), module.import(known).unwrap().0.to_string()))
        .collect()
}

#[test]
fn layout_of_the_text_does_not_matter() {
    let text = EVERY_INSTRUCTION;
    let expected = meaning(text.as_bytes());
    assert_eq!(
        expected.iter().map(|function| function.0).collect::<Vec<_>>(),
        [false, false, true, false]
    );
    let commented =
        text.lines().flat_map(|line| [line.as_bytes(), b" ; \xFF \" } label %x\n"].concat());
    let variants = [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        text.replace("  ", "\t").replace(" = ", "\t=\t").into_bytes(),
        text.trim_end().into(),
        // The lexer then cannot tell these tokens at a glance.
        text.replace(" %", "  %").replace(" ptr", "  ptr").replace(" n", "  n").into_bytes(),
        text.replace(", label", ",\n label")
            .replace(" = ", " =\n")
            .replace(", align", "\n, align")
            .into_bytes(),
        text.replace("target datalayout", ";").into_bytes(),
        text.replace("  ret ", "  /* } */ ret ").into_bytes(),
        commented.collect(),
    ];
    for variant in variants {
        assert_eq!(meaning(&variant), expected, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn names_lose_quotes_and_escapes() {
    let func = parse(
        "define i8 @\"счёт\\21\"(i8 %\"\\61\", i8) {\n add i8 %a, %0\n br label %3\n ret i8 %2 }",
    );
    assert_eq!(func.name(), "счёт!");
    assert_eq!(func.value_name(func.params()[0]), Some("a"));
    assert_eq!(
        func.blocks().map(|block| func.block_name(block)).collect::<Vec<_>>(),
        [Some("1"), Some("3")]
    );
    assert_eq!(func.line(func.terminator(func.entry())), Some(3));
}

#[test]
fn numbers_of_every_length_are_read_and_written() {
    for digits in 1..=9 {
        let (low, high) = (10u32.pow(digits) - 1, 10u32.pow(digits));
        let text = format!(
            "define i64 @f(i64 %{low}) {{\nentry:\n  %{high} = add i64 %{low}, -{low}\n  \
             ret i64 %{high}\n                    }}"
        );
        let func = parse(&text);
        let sum = crate::inst(&func, &high.to_string());
        let &[param, literal] = func.operands(sum) else { panic!("it has two operands") };
        assert_eq!(func.value_name(param), Some(&*low.to_string()));
        assert_eq!(func.as_const(literal).unwrap().to_i128(), Some(-i128::from(low)));
        assert!(
            crate::edited(&text, |_| ()).contains(&format!("%{high} = add i64 %{low}, -{low}\n"))
        );
    }
}

#[test]
fn beside_ptr_a_typed_pointer_is_ptr_too() {
    let text = |param: &str, operand: &str| {
        format!("define i8 @f({param} %p) {{\n  %x = load i8, {operand} %p\n  ret i8 %x\n}}")
    };
    let expected = meaning(text("ptr", "ptr").as_bytes());
    for text in [text("i32**", "ptr"), text("ptr", "i8*")] {
        assert_eq!(meaning(text.as_bytes()), expected);
        assert_eq!(crate::edited(&text, |_| ()), text);
    }
    // The word alone does not count, so here the two types differ.
    let typed = text("i32*", "i8*").replace("%x", "%ptr") + "; ptr";
    assert!(Module::parse(typed.as_bytes()).unwrap_err().message().contains("has type `i32*`"));
}

#[test]
fn tokens_without_a_space_between_them_stay_apart() {
    let text = "define i16 @f(i8 %a) {\n  %x = zext i8%\"a\"to i16\n  ret i16 %x\n}";
    assert!(crate::edited(text, |_| ()).contains("zext i8 %a to i16"));
    let with_constant = crate::edited(text, |func| {
        let five = func.int(chrec_ir::Type::Int(8), 5);
        func.set_operand(crate::inst(func, "x"), 0, five);
    });
    assert!(with_constant.contains("zext i8 5 to i16"), "{with_constant}");
}

#[test]
fn a_cycle_is_never_missed() {
    let may_have_cycle = |body: &str| {
        let text = format!("define void @f() {{ {body} }}");
        Module::parse(text.as_bytes()).unwrap().definitions()[0].may_have_cycle()
    };
    assert!(may_have_cycle("br label %a a: br label %a"));
    assert!(may_have_cycle("br label %a a: br label;\n%\"\\61\""));
    assert!(may_have_cycle("br label %1 br label %1"));
    assert!(may_have_cycle("br label %line line: br label %line, !dbg !DILocation(line: 1)"));
    assert!(may_have_cycle("br label %a a: br label %a /* } */ b: br label %c ; }\nc: ret void"));
    let far = format!("br label %a a: br label %a ;{} }}\nb: ret void", " ".repeat(5000));
    assert!(may_have_cycle(&far));
    assert!(!may_have_cycle("br label %\"a b\" \"a b\": ret void ; br label %\"a b\"\n"));
}

#[test]
fn a_module_can_be_shared_between_threads() {
    let module = Module::parse(EVERY_INSTRUCTION.as_bytes()).unwrap();
    let rewrite =
        |definition| module.import(definition).and_then(|(func, source)| source.rewrite(&func));
    let rewrites: Vec<_> = std::thread::scope(|scope| {
        let threads = module.definitions().iter().rev().map(|known| scope.spawn(|| rewrite(known)));
        threads
            .collect::<Vec<_>>()
            .into_iter()
            .map(|thread| thread.join().unwrap().unwrap())
            .collect()
    });
    let mut output = Vec::new();
    module.write(&rewrites, &mut output).unwrap();
    assert_eq!(
        String::from_utf8(output).unwrap(),
        EVERY_INSTRUCTION.replace("%output", "%outputs.1")
    );
}

#[test]
fn long_functions_need_little_stack() {
    const BLOCKS: usize = 20_000;
    let blocks = (0..BLOCKS)
        .map(|i| format!("\nb{i}:\n  %v{} = add i8 %v{i}, 1\n  br label %b{}\n", i + 1, i + 1));
    let text = format!(
        "define i8 @f(i8 %v0) {{{}\nb{BLOCKS}:\n  ret i8 %v{BLOCKS}\n}}",
        blocks.collect::<String>()
    );
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    small_stack
        .spawn(move || assert!(crate::edited(&text, |_| ()) == text))
        .unwrap()
        .join()
        .unwrap();
}
