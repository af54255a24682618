//! Extensions of indices.

use chrec_ir::Opcode;
use chrec_scev::ScalarEvolution;

use crate::{Outcome, function, nest};

/// Stores to the cell at the extension of `%k`.
fn store(index: &str, extension: &str) -> String {
    format!(
        "{index}
        %wide = {extension} i8 %k to i64
        %cell = getelementptr i8, ptr getelementptr (i8, ptr @g, i64 512), i64 %wide
        store i8 %n, ptr %cell"
    )
}

#[track_caller]
fn assert_addresses_are_affine(outcome: &Outcome) {
    let (func, scev) = (&outcome.func, ScalarEvolution::new(&outcome.func));
    let lp = outcome.copies().last().unwrap_or_else(|| panic!("{:?}", outcome.remarks));
    let store = outcome.forest.insts(func, lp).find(|&inst| func.opcode(inst) == Opcode::Store);
    let address = scev.value_in(func.operands(store.unwrap())[0], lp).unwrap();
    assert!(scev.as_affine(address, lp).is_some(), "{}", scev.show(address));
}

#[test]
fn an_index_is_widened_up_to_the_limit_of_its_sign() {
    let signed = Outcome::of_loop(&store("%k = add i8 %i, %m", "sext"));
    assert_addresses_are_affine(&signed);
    assert!(signed.is_fast(8, 120) && signed.is_fast(8, -3));
    assert!(!signed.is_fast(9, 120));

    let unsigned = Outcome::of_loop(&store("%k = add i8 %i, %m", "zext"));
    assert!(unsigned.is_fast(9, 120) && unsigned.is_fast(3, -3));
    assert!(!unsigned.is_fast(4, -3));
}

#[test]
fn a_symbolic_stride_may_have_either_sign() {
    let outcome = Outcome::of_loop(&store("%k = mul i8 %i, %m", "sext"));
    assert_eq!(outcome.left_in_copies(), (0, 0));
    assert!(outcome.is_fast(5, 31) && outcome.is_fast(5, -32));
    assert!(!outcome.is_fast(5, 32) && !outcome.is_fast(5, -33) && !outcome.is_fast(5, 64));
}

#[test]
fn a_two_dimensional_index_is_tested_before_the_nest() {
    let outcome =
        Outcome::of(&nest("%n", &store("%row = mul i8 %j, %m\n%k = add i8 %row, %i", "sext")));
    assert_eq!((outcome.copies().count(), outcome.left_in_copies()), (2, (0, 0)));
    assert_addresses_are_affine(&outcome);
    assert!(outcome.is_fast(3, 62));
    assert!(!outcome.is_fast(3, 63));
}

#[test]
fn a_narrow_index_of_a_pointer_add_is_widened() {
    assert_addresses_are_affine(&Outcome::of_loop(
        "%k = add i8 %i, %m
        %cell = getelementptr i8, ptr getelementptr (i8, ptr @g, i64 512), i8 %k
        store i8 %n, ptr %cell",
    ));
}

#[test]
fn a_predicated_count_serves() {
    let body = store("", "zext");
    let outcome = Outcome::of(&function(
        "i8",
        &format!(
            "br label %loop
            loop:
              %k = phi i8 [ %m, %entry ], [ %next, %body ]
              %more = icmp ule i8 %k, %n
              br i1 %more, label %body, label %exit
            body:
              {body}
              %next = add i8 %k, 1
              br label %loop"
        ),
    ));
    assert_addresses_are_affine(&outcome);
    assert!(outcome.is_fast(-2, -9));
    assert!(!outcome.is_fast(-1, -9));
}

#[test]
fn indices_that_need_no_test_or_are_meant_to_wrap_get_no_copy() {
    Outcome::of_loop(&store("%k = add nsw i8 %i, %m", "sext")).assert_refused("no index that may");
    Outcome::of_loop("%k = add i8 %i, %m\n%wide = sext i8 %k to i64\ncall void @use(i64 %wide)")
        .assert_refused("no index that may");
    let ring = store("%sum = add i8 %i, %m\n%k = trunc i8 %sum to i4", "zext");
    Outcome::of_loop(&ring.replace("zext i8", "zext i4"))
        .assert_refused("not versioned: the index");
}

#[test]
fn a_widened_index_is_written_with_its_new_type() {
    let body =
        "%k = add i8 %i, %m\n%cell = getelementptr i16, ptr %p, i8 %k\nstore i8 0, ptr %cell";
    let blocks = crate::counted("i", "%n", "entry", body, "exit");
    let text =
        format!("define void @f(ptr %p, i8 %n, i8 %m) {{\nentry:\n{blocks}\nexit:\nret void\n}}");
    let module = chrec_llvm::Module::parse(text.as_bytes()).unwrap();
    let (mut func, source) = module.import(module.definition("f").unwrap()).unwrap();
    assert!(chrec_versioning::run(&mut func, &mut chrec_loops::Remarks::default()));
    let mut written = Vec::new();
    module.write(&[source.rewrite(&func).unwrap()], &mut written).unwrap();
    let written = String::from_utf8(written).unwrap();
    println!("{written}");
    let indexed_by = |ty: &str| written.matches(&format!(", ptr %p, {ty} %")).count();
    assert_eq!((indexed_by("i8"), indexed_by("i64")), (1, 1));
}
