//! The parts of one module or function, given to another that looks just like it.

use chrec_ir::{Function, Type};
use chrec_llvm::{ErrorKind, Module};

use crate::{inst, parse, value};

const TEXT: &str = r#"
define i8 @f(i8 %x) {
  %y = add i8 %x, 1, !dbg !0
  ret i8 %y
}
!0 = !DILocation(line: 7, column: 3, scope: !1)
!1 = distinct !DISubprogram(name: "f", file: !2)
!2 = !DIFile(filename: "f.c", directory: "")
"#;

fn refusal(edit: impl FnOnce(&mut Function)) -> ErrorKind {
    let module = Module::parse(TEXT.as_bytes()).unwrap();
    let (mut func, source) = module.import(&module.definitions()[0]).unwrap();
    edit(&mut func);
    source.rewrite(&func).unwrap_err().kind()
}

#[test]
fn a_source_locates_only_its_own_function() {
    let module = Module::parse(TEXT.as_bytes()).unwrap();
    let (func, source) = module.import(&module.definitions()[0]).unwrap();
    let twin = parse(TEXT);
    let places = |func: &Function, ids: &Function| {
        [source.location(func, inst(ids, "y")), source.loop_location(func, ids.entry())]
    };
    assert_eq!(places(&func.clone(), &func).map(|place| place.unwrap().line), [7, 7]);
    assert_eq!(places(&twin, &twin), [None, None]);
    assert_eq!(places(&func, &twin), [None, None]);
}

#[test]
fn only_the_imported_function_is_written_and_only_if_it_is_valid() {
    assert_eq!(refusal(|func| *func = parse(TEXT)), ErrorKind::Foreign);
    assert_eq!(refusal(|func| _ = func.add_block()), ErrorKind::InvalidFunction);
    let circular = |func: &mut Function| func.set_operand(inst(func, "y"), 0, value(func, "y"));
    assert_eq!(refusal(circular), ErrorKind::InvalidFunction);
}

#[test]
fn the_signature_cannot_change() {
    assert_eq!(refusal(|func| _ = func.add_param(Type::I8)), ErrorKind::Inexpressible);
    let widen = |func: &mut Function| {
        let wide = func.int(Type::I32, 300);
        func.set_operand(func.terminator(func.entry()), 0, wide);
    };
    assert_eq!(refusal(widen), ErrorKind::Inexpressible);
}

#[test]
fn a_module_refuses_the_parts_of_one_with_the_same_layout() {
    let other = TEXT.replace("add", "sub");
    let [module, other] = [TEXT, &other].map(|text| Module::parse(text.as_bytes()).unwrap());
    assert_eq!(module.import(&other.definitions()[0]).unwrap_err().kind(), ErrorKind::Foreign);
    let (func, source) = other.import(&other.definitions()[0]).unwrap();
    let mut out = Vec::new();
    let error = module.write(&[source.rewrite(&func).unwrap()], &mut out).unwrap_err();
    assert_eq!((error.kind(), out.len()), (std::io::ErrorKind::InvalidInput, 0));
}
