//! Expressions as a base, strides and an offset.

use chrec_scev::ScalarEvolution;

use crate::answers::parse;

/// The address `%a + 4·index` in a nest of `%i` and `%j`, as seen from the loop at `depth`.
fn strided(index: &str, depth: usize) -> Option<String> {
    let func = parse(&format!(
        "define void @f(ptr %a, i64 %n) {{; entry:; br label %outer; \
        outer:; %i = phi i64 [ 0, %entry ], [ %i.next, %below ]; br label %inner; \
        inner:; %j = phi i64 [ 1, %outer ], [ %j.next, %inner ]; %row = mul i64 %i, %n; \
        %read = load volatile i64, ptr %a; %index = {index}; %cell = getelementptr i32, ptr %a, i64 %index; \
        %j.next = add i64 %j, 1; %more = icmp ult i64 %j, %n; br i1 %more, label %inner, label %below; \
        below:; %i.next = add i64 %i, 1; br label %outer; }}"
    ));
    let scev = ScalarEvolution::new(&func);
    let address = scev.value(func.value_named("cell").unwrap()).unwrap();
    let strided = scev.as_strided(address, scev.loops().loops().nth(depth).unwrap())?;
    let mut whole = scev.add_constant(strided.base.unwrap(), strided.offset.into()).unwrap();
    assert_eq!(whole, strided.start());
    let mut shown = format!("{} {}", scev.show(strided.base.unwrap()), strided.offset);
    for &(lp, stride) in strided.strides() {
        let moved = scev.recurrence(lp, &[scev.int(stride.ty(), 0).unwrap(), stride]).unwrap();
        whole = scev.add(whole, moved).unwrap();
        shown += &format!(" {}", scev.show(stride));
    }
    assert_eq!(whole, address);
    Some(shown)
}

#[test]
fn each_loop_that_moves_an_address_gives_a_stride() {
    assert_eq!(strided("add i64 %row, %j", 0).unwrap(), "%a 4 (4 * %n) 4");
    assert_eq!(strided("sub i64 7, %i", 0).unwrap(), "%a 28 -4");
    assert_eq!(strided("add i64 %n, 0", 0).unwrap(), "(%a + (4 * %n)) 0");
}

#[test]
fn steps_must_be_equal_throughout_the_nest() {
    assert!(strided("mul i64 %i, %j", 0).is_none() && strided("mul i64 %i, %j", 1).is_some());
    assert_eq!((strided("mul i64 %j, %j", 1), strided("add i64 %j, %read", 1)), (None, None));
}

#[test]
fn a_quotient_is_exact_or_absent() {
    let func = parse("define void @f(i8 %x) {; entry:; ret void; }");
    let scev = ScalarEvolution::new(&func);
    let x = scev.leaf(func.params()[0]).unwrap();
    let sum = |factor, constant| scev.add_multiple(scev.int(x.ty(), constant).unwrap(), factor, x);
    let quotient = |factor, constant, by| scev.exact_quotient(sum(factor, constant).unwrap(), by);
    assert_eq!(quotient(-12, 8, 4), sum(-3, 2).ok());
    assert_eq!([quotient(12, 6, 4), quotient(6, 8, 4), quotient(4, 4, 0)], [None; 3]);
}
