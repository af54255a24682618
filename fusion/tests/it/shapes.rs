//! Which loops count as adjacent and alike.

use chrec_loops::{LoopForest, Remarks};

use crate::{FORMS, Form, Outcome, counted, function, load, store};

#[test]
fn loops_of_each_form_fuse_if_their_counts_are_equal() {
    for form in FORMS {
        let outcome = Outcome::of_pair(form, &store("i8", "@a", 1, 0), "", &load("@a", 1, 0));
        outcome.assert_fused();
        assert_eq!(outcome.remarks[0], "%j.loop: fused into %i.loop");
        let other = counted(form, "j", "%m", "0", "").replace("ne i4 %m, 0", "ne i4 %n, 0");
        let blocks = counted(form, "i", "%n", "0", "") + &other;
        Outcome::of(&function(&blocks, "%j.sum")).assert_refused("counts may differ");
    }
}

#[test]
fn guards_must_be_equal_however_they_are_written() {
    let with_guard = |guard| {
        let second = counted(Form::Guarded, "j", "%n", "0", "").replace("icmp ne i4 %n, 0", guard);
        Outcome::of(&function(&(counted(Form::Guarded, "i", "%n", "0", "") + &second), "%j.sum"))
    };
    with_guard("icmp ugt i4 %n, 0").assert_fused();
    with_guard("icmp ugt i4 %n, 1").assert_refused("guards may differ");
    with_guard("icmp ne i4 %m, 0").assert_refused("guards may differ");
}

#[test]
fn a_loop_with_a_second_exit_or_no_count_stays() {
    let leaves = "%#.stop = icmp eq i4 %#, %m\nbr i1 %#.stop, label %#.out, label %#.on
        #.out:\nret i8 1\n#.on:";
    Outcome::of_pair(Form::Rotated, leaves, "", "").assert_refused("needs one exit test");
    let reads = "%#.limit = load volatile i4, ptr @cell";
    let blocks = counted(Form::Rotated, "i", "%n", "0", "")
        + &counted(Form::Rotated, "j", "%j.limit", "0", reads);
    Outcome::of(&function(&blocks, "0")).assert_refused("%j.loop has no exact count");
}

#[test]
fn a_chain_breaks_only_at_a_dependence() {
    for form in FORMS {
        let bodies = [(0, "c"), (0, "d"), (-1, "e"), (1, "f"), (1, "g")];
        let blocks =
            bodies.map(|(at, name)| counted(form, name, "%n", "0", &store("i8", "@a", 1, at)));
        assert_eq!(Outcome::of(&function(&blocks.concat(), "%d.sum")).loops, 2);
    }
}

#[test]
fn a_long_chain_becomes_one_loop() {
    for form in FORMS {
        let body = load("@a", 1, 0) + &store("i8", "@a", 1, 0);
        let blocks: String =
            (0..600).map(|n| counted(form, &format!("i{n}"), "%n", "0", &body)).collect();
        let mut func = function(&blocks, "%i7.sum");
        assert!(chrec_fusion::run(&mut func, &mut Remarks::default()));
        chrec_ir::verify(&func).unwrap();
        assert_eq!(LoopForest::new(&func).len(), 1);
    }
}

#[test]
fn nests_fuse_at_each_level_unless_their_rows_overlap() {
    let nests = |form, columns: &str| {
        let nest = |outer: &str, inner, access: &str| {
            let cell =
                format!("%#.cell = getelementptr [4 x i8], ptr @a, i64 %{outer}.w, i64 %#.w\n");
            counted(form, outer, "%n", "0", &counted(form, inner, columns, "0", &(cell + access)))
        };
        let blocks = nest("i", "j", "store i8 %#.s, ptr %#.cell")
            + &nest("k", "l", "%#.v = load volatile i8, ptr %#.cell\nstore i8 9, ptr %#.cell");
        Outcome::of(&function(&blocks, "0"))
    };
    for form in FORMS {
        let outcome = nests(form, "4");
        assert_eq!(outcome.loops, 2, "{:?}", outcome.remarks);
        nests(form, "5").assert_refused("may depend");
    }
}

#[test]
fn structured_control_flow_is_left_alone() {
    let blocks = ["i", "j"].map(|name| counted(Form::TopTested, name, "%n", "0", "")).concat();
    let mut func = function(&blocks, "0");
    func.dialect_mut().structured = true;
    Outcome::of(&func).assert_refused("structure");
}
