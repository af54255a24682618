//! Code between the loops.

use chrec_loops::LoopForest;

use crate::{FORMS, Form, Outcome, counted, function, load, store};

impl Outcome {
    /// Whether the named value is computed before the only loop.
    fn is_early(&self, name: &str) -> bool {
        let (func, forest) = (&self.func, LoopForest::new(&self.func));
        let insts = func.blocks().flat_map(|block| func.insts(block));
        let value =
            insts.flat_map(|inst| func.results(inst)).find(|&v| func.value_name(v) == Some(name));
        let header = forest.header(forest.loops().next().unwrap());
        forest.dominators().strictly_dominates(func.def_block(value.unwrap()).unwrap(), header)
    }
}

#[test]
fn code_is_hoisted_if_it_can_be_and_else_sunk() {
    let between = "%early = load i8, ptr @cell
        %late = add i8 %i.sum, %early
        store i8 %late, ptr @cell";
    for form in FORMS {
        let outcome =
            Outcome::of_pair(form, &load("@a", 1, 0), between, "%#.add = add i8 %early, 1");
        outcome.assert_fused();
        assert!(outcome.is_early("early") && !outcome.is_early("late"));
    }
}

#[test]
fn code_that_is_caught_between_both_loops_keeps_them_apart() {
    let read =
        |offset| format!("%x = load i8, ptr getelementptr (i8, ptr @a, i64 {})", 128 + offset);
    for form in FORMS {
        let (writes, uses) = (store("i8", "@a", 1, 0), "%#.add = add i8 %x, 1");
        Outcome::of_pair(form, &writes, &read(-1), uses).assert_fused();
        Outcome::of_pair(form, &writes, &read(2), uses).assert_refused("uses %x");
        Outcome::of_pair(form, &writes, &read(2), &load("@a", 1, 0)).assert_fused();
        Outcome::of_pair(form, &writes, &read(2), &writes).assert_refused("may depend");
    }
}

#[test]
fn a_trap_between_the_loops_passes_no_store() {
    let (trap, writes) = ("call void @check(i4 %m)", store("i8", "@a", 1, 0));
    for form in FORMS {
        Outcome::of_pair(form, &load("@b", 1, 0), trap, &writes).assert_fused();
        Outcome::of_pair(form, &writes, trap, &writes).assert_refused("keep their order");
    }
}

#[test]
fn a_phi_sinks_unless_the_second_loop_uses_it() {
    for form in FORMS {
        assert!(!Outcome::of_pair(form, "", "", "").is_early("i.sum"));
        Outcome::of_pair(form, "", "", "%#.add = add i8 %i.sum, 1").assert_refused("uses %i.sum");
        let blocks = counted(form, "i", "%n", "0", "") + &counted(form, "j", "%n", "%i.sum", "");
        Outcome::of(&function(&blocks, "%j.sum")).assert_refused("uses %i.sum");
    }
}

#[test]
fn the_phi_of_one_guard_may_feed_that_of_the_next() {
    let second = counted(Form::Guarded, "j", "%n", "5", "")
        .replace(", [ 5, %j.start ]", ", [ %i.sum, %j.start ]");
    let first = counted(Form::Guarded, "i", "%n", "3", "");
    Outcome::of(&function(&(first + &second), "%j.sum")).assert_fused();
}
