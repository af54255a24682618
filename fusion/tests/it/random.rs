//! Random programs: those of `chrec-testing`, and chains of loops that share memory.

use chrec_ir::Function;
use chrec_loops::Remarks;
use chrec_testing::{Shape, Tally, config, test_programs};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::{FORMS, address, counted, function};

fn fuse(func: &mut Function, _: u32) -> bool {
    chrec_fusion::run(func, &mut Remarks::enabled())
}

#[test]
fn any_program_keeps_its_behavior() {
    let tally = Tally::of(fuse);
    test_programs(Shape::default(), 600, |program| tally.check(&program.function()));
    tally.assert_fired(1);
}

#[test]
fn kernels_keep_their_behavior() {
    let tally = Tally::of(fuse);
    test_programs(Shape::memory_order(), 500, |program| tally.check(&program.function()));
    tally.assert_fired(10);
}

/// A statement that may use the index `%#.w` and the byte `%#.s`. Its own names start with `%?`.
fn statement() -> impl Strategy<Value = String> {
    let (array, ty) = (select(&["@a", "@a", "@b"][..]), select(&["i8", "i8", "i16", "i32"][..]));
    let stride = select(&[1, 1, 1, 2, 4, 4, 0, -1, -2][..]);
    (0..16, array, ty, stride, -3..4).prop_map(|(kind, array, ty, stride, offset)| {
        let value = match ty {
            "i8" => "%?.v = add i8 %#.s, 1".into(),
            _ => format!("%?.v = sext i8 %#.s to {ty}"),
        };
        let store = format!("{value}\nstore {ty} %?.v, ptr %?, align 1");
        let work = match kind {
            0..6 => store,
            6..11 => format!(
                "%?.v = load {ty}, ptr %?, align 1
                %?.copy = getelementptr [4 x i8], ptr @b, i64 %#.w, i64 300
                store {ty} %?.v, ptr %?.copy, align 1"
            ),
            11 | 12 => format!(
                "%?.c = trunc i8 %#.s to i1\nbr i1 %?.c, label %?.then, label %?.end
                ?.then:\n{store}\nbr label %?.end\n?.end:"
            ),
            13 => "%?.v = load volatile i8, ptr %?".into(),
            14 => "call void @use(i4 %m)".into(),
            _ => "call void @check(i4 %m)".into(),
        };
        address("?", array, stride, offset) + &work + "\n"
    })
}

fn chains() -> impl Strategy<Value = String> {
    let some = |most| prop::collection::vec(statement(), 0..=most);
    let member = (some(2), prop::option::weighted(0.3, statement()), 0..8, 0..20usize);
    (0..FORMS.len(), prop::collection::vec(member, 2..5)).prop_map(|(form, members)| {
        let (mut text, mut sum) = (String::new(), "0".to_owned());
        for (n, (body, after, variety, other_form)) in members.into_iter().enumerate() {
            let name = format!("i{n}");
            let own = |(k, it): (usize, &String)| it.replace('?', &format!("{name}.{k}"));
            let body: String = body.iter().enumerate().map(own).collect();
            let form = *FORMS.get(other_form).unwrap_or(&FORMS[form]);
            let one = counted(form, &name, "%n", if variety == 0 { &sum } else { "1" }, &body);
            let byte = if variety < 5 { format!("%{name}.sum") } else { "7".into() };
            let after = after.unwrap_or_default().replace("%#.w", "2").replace("%#.s", &byte);
            text += &(one + &after.replace('?', &format!("{name}.after")));
            text += &format!("%sum{n} = xor i8 {sum}, %{name}.sum\n");
            sum = format!("%sum{n}");
        }
        text + &format!("%result = add i8 {sum}, 0")
    })
}

#[test]
fn chains_keep_their_behavior() {
    let tally = Tally::of(fuse);
    let outcome = TestRunner::new(config(200)).run(&chains(), |blocks| {
        tally.check(&function(&blocks, "%result")).map_err(|it| TestCaseError::fail(it.to_string()))
    });
    outcome.unwrap_or_else(|error| panic!("{error}"));
    tally.assert_fired(40);
}
