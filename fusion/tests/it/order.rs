//! Dependences, and effects that keep their order.

use crate::{FORMS, Form, Outcome, counted, function, load, store};

fn fuses(first: &str, second: &str) -> bool {
    let outcomes = FORMS.map(|form| Outcome::of_pair(form, first, "", second).loops == 1);
    assert_eq!(outcomes, [outcomes[0]; FORMS.len()]);
    outcomes[0]
}

#[test]
fn the_second_loop_may_trail_the_first_but_not_lead_it() {
    for (stride, offset, is_legal) in [(1, -1, true), (1, 1, false), (-1, 1, true), (-1, -1, false)]
    {
        assert_eq!(fuses(&store("i8", "@a", stride, 0), &load("@a", stride, offset)), is_legal);
        assert_eq!(fuses(&load("@a", stride, 0), &store("i8", "@a", stride, offset)), is_legal);
    }
    assert!(fuses(&load("@a", 1, 0), &load("@a", 1, 1)));
}

#[test]
fn a_fixed_cell_must_lie_outside_what_the_other_loop_touches() {
    assert!(!fuses(&store("i8", "@a", 0, 0), &load("@a", 0, 0)));
    assert!(fuses(&store("i8", "@a", 0, 0), &load("@a", 0, 1)));
    assert!(!fuses(&store("i8", "@a", 1, 0), &load("@a", 0, 9)));
    assert!(fuses(&store("i8", "@a", 1, 0), &load("@a", 0, 16)));
}

#[test]
fn access_sizes_count() {
    assert!(!fuses(&store("i16", "@a", 0, 0), &load("@a", 0, 1)));
    assert!(fuses(&load("@a", 2, 0), &store("i16", "@a", 2, 0)));
    assert!(!fuses(&load("@a", 2, 0), &store("i32", "@a", 2, 0)));
}

#[test]
fn interleaved_fields_and_unequal_strides_are_told_apart() {
    assert!(fuses(&store("i8", "@a", 2, 0), &load("@a", 2, 3)));
    assert!(!fuses(&store("i16", "@a", 2, 0), &load("@a", 2, 3)));
    assert!(fuses(&store("i8", "@a", 2, 0), &load("@a", 1, 0)));
    assert!(!fuses(&store("i8", "@a", 1, 0), &load("@a", 2, 0)));
}

#[test]
fn a_stride_that_laps_the_address_space_meets_itself() {
    let lapping = |access: &str| {
        let cell = "%#.far = shl i64 %#.w, 62\n%#.cell = getelementptr i8, ptr @a, i64 %#.far
            %#.near = icmp eq i64 %#.far, 0\nbr i1 %#.near, label %#.then, label %#.end\n#.then:";
        format!("{cell}\n{access}\nbr label %#.end\n#.end:")
    };
    assert!(!fuses(
        &lapping("store i8 %#.s, ptr %#.cell"),
        &lapping("load volatile i8, ptr %#.cell")
    ));
}

#[test]
fn distinct_objects_are_independent_but_unknown_ones_are_not() {
    assert!(fuses(&store("i8", "@a", 1, 0), &load("@b", 1, 1)));
    assert!(!fuses(&store("i8", "@a", 1, 0), &load("%p", 1, -128)));
}

#[test]
fn a_head_overtakes_the_tail_of_its_own_iteration() {
    let with_load_at = |offset| {
        let early = load("@a", 1, offset).replace('#', "j") + "%j.more =";
        let second =
            counted(Form::TopTested, "j", "%n", "0", "; %#.add").replace("%j.more =", &early);
        let first = counted(Form::TopTested, "i", "%n", "0", &store("i8", "@a", 1, 0));
        Outcome::of(&function(&(first + &second), "%j.sum"))
    };
    with_load_at(-1).assert_fused();
    with_load_at(0).assert_refused("may depend");
}

#[test]
fn calls_and_volatile_accesses_keep_their_order() {
    let (call, plain) = ("call void @use(i4 %#)", store("i8", "@a", 1, 0));
    assert!(fuses(call, &plain) && fuses(&plain, call));
    assert!(!fuses(call, call));
    assert!(fuses("load volatile i8, ptr @b", &plain));
    assert!(!fuses("load volatile i8, ptr @b", "load volatile i8, ptr @cell"));
    Outcome::of_pair(Form::Rotated, "", "", "call void @barrier()").assert_refused("tied");
}

#[test]
fn traps_and_endless_loops_see_the_same_memory() {
    let spin = "br label %#.spin\n#.spin:\n%#.again = icmp eq i4 %#, %m
        br i1 %#.again, label %#.spin, label %#.spun\n#.spun:";
    for stops in ["call void @check(i4 %#)", spin] {
        let writes = store("i8", "@a", 1, 0);
        Outcome::of_pair(Form::Rotated, stops, "", &writes).assert_refused("keep their order");
        Outcome::of_pair(Form::Rotated, &writes, "", stops).assert_refused("keep their order");
        let outcome = Outcome::of_pair(Form::Rotated, &load("@a", 1, 0), "", stops);
        assert!(outcome.remarks[0].contains("fused into"), "{:?}", outcome.remarks);
    }
}
