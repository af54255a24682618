//! What the pass chooses, and where it leaves well alone.

use chrec_ir::{Function, Opcode, Target};

use crate::{Outcome, counted, parse};

const COPY: &str = "%from = getelementptr i32, ptr %p, i64 %i
    %value = load i32, ptr %from, align 1
    %to = getelementptr i32, ptr %q, i64 %i
    store i32 %value, ptr %to, align 1";

const COLUMN: &str = "%row = mul i64 %i, %stride
    %cell = getelementptr i8, ptr %p, i64 %row
    store i8 1, ptr %cell";

fn reduced(body: &str, target: Target) -> Outcome {
    Outcome::of(&counted(body, "ret i64 0"), &target)
}

#[test]
fn one_index_that_ends_at_zero_serves_two_arrays() {
    let out = reduced(COPY, Target::x86_64());
    assert!(out.phis() == (1, 0) && out.tests_for_zero(), "{out}");
    assert!(out.remarks.starts_with("rewrote %i = {0,+,1} (cost "), "{out}");
}

#[test]
fn without_indexing_each_array_gets_a_pointer_and_the_counter_goes() {
    let out = reduced(COPY, Target::rv64());
    assert_eq!(out.phis(), (0, 2), "{out}");
}

#[test]
fn accesses_that_increment_their_base_get_pointers() {
    let mut func = counted(COPY, "ret i64 0");
    let latch = func.blocks().find(|&block| func.block_name(block) == Some("latch")).unwrap();
    func.merge_into_pred(latch);
    let out = Outcome::of(&func, &Target::aarch64());
    assert!(out.phis() == (1, 2) && out.tests_for_zero(), "{out}");
}

#[test]
fn a_symbolic_stride_is_added_and_keeps_a_counter_since_it_may_be_zero() {
    let out = reduced(COLUMN, Target::rv64());
    assert!(out.multiplications() == 0 && out.phis() == (1, 1), "{out}");
}

#[test]
fn an_index_into_a_base_that_changes_is_scaled_in_advance() {
    let body = "%byte = load i8, ptr %q
        %odd = trunc i8 %byte to i1
        %base = select i1 %odd, ptr %p, ptr %q
        %cell = getelementptr [16 x i8], ptr %base, i64 %i
        store i8 1, ptr %cell";
    let out = reduced(body, Target::x86_64());
    assert!(out.remarks.contains(",+,16}"), "{out}");
}

#[test]
fn a_second_run_changes_nothing() {
    for target in crate::targets() {
        let again = Outcome::of(&reduced(COPY, target.clone()).func, &target);
        assert!(!again.changed && again.remarks.starts_with("kept "), "{again}");
    }
}

#[test]
fn a_counter_that_the_body_needs_is_kept() {
    let out = reduced("store i64 %i, ptr %p, align 1", Target::x86_64());
    assert!(!out.changed, "{out}");
}

#[test]
fn a_product_of_counters_becomes_differences() {
    let mut target = Target::generic();
    target.costs.multiply = 60;
    let out = reduced("%square = mul i64 %i, %i\ncall void @use(i64 %square)", target);
    assert!(out.multiplications() == 0 && out.phis() == (2, 0), "{out}");
}

#[test]
fn addresses_a_stride_apart_form_a_chain_when_registers_are_few() {
    let link = |k| {
        format!("%a{k} = getelementptr i8, ptr %a{}, i64 %stride\nstore i8 {k}, ptr %a{k}\n", k - 1)
    };
    let links: String = (1..6).map(|k| format!("%m{k} = mul i64 %stride, {k}\n%a{k} = getelementptr i8, ptr %a0, i64 %m{k}\nstore i8 {k}, ptr %a{k}\n")).collect();
    let body =
        format!("%a0 = getelementptr i32, ptr %p, i64 %i\nstore i8 0, ptr %a0\n{links}{}", link(6));
    let mut target = Target::rv64();
    target.registers = 3;
    let out = reduced(&body, target);
    assert!(out.remarks.contains("in a chain of 7") && out.phis() == (0, 1), "{out}");
}

/// `%twin` steps in two arms, so it is no variable to the pass, but equals the head of the chain.
#[test]
fn a_chain_takes_over_from_a_congruent_phi() {
    let link = |k| {
        format!(
            "%m{k} = mul i64 %stride, {k}
            %a{k} = getelementptr i8, ptr %a, i64 %m{k}
            store i8 {k}, ptr %a{k}\n"
        )
    };
    let links: String = (0..6).map(link).collect();
    let func = parse(&format!(
        "define void @f(ptr noundef %p, i2 noundef %small, i1 noundef %side) {{
        entry:
          %stride = zext i2 %small to i64
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
          %twin = phi ptr [ %p, %entry ], [ %twin.next, %latch ]
          store i8 9, ptr %twin
          %a = getelementptr i32, ptr %p, i64 %i
          {links}
          %one = getelementptr i8, ptr %twin, i64 4
          br i1 %side, label %arm, label %latch
        arm:
          %other = getelementptr i32, ptr %twin, i64 1
          br label %latch
        latch:
          %twin.next = phi ptr [ %one, %loop ], [ %other, %arm ]
          %i.next = add i64 %i, 1
          %done = icmp eq i64 %i.next, 8
          br i1 %done, label %exit, label %loop
        exit:
          ret void
        }}"
    ));
    let mut target = Target::rv64();
    target.registers = 3;
    let out = Outcome::of(&func, &target);
    assert!(out.remarks.contains("in a chain of 6") && out.remarks.contains("congruent"), "{out}");
    assert!(out.phis() == (0, 1) && out.func.value_named("twin").is_none(), "{out}");
}

#[test]
fn a_countdown_is_incremented_above_an_early_test() {
    let func = parse(
        "define void @f(i3 noundef %last) {
        entry:
          %n = zext i3 %last to i64
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %i.next, %body ]
          %done = icmp eq i64 %i, %n
          br i1 %done, label %exit, label %body
        body:
          call void @use(i64 0)
          %i.next = add i64 %i, 1
          br label %loop
        exit:
          ret void
        }",
    );
    let out = Outcome::of(&func, &Target::x86_64());
    let is_addition = |&inst: &_| matches!(out.func.opcode(inst), Opcode::Binary(_));
    let additions = out.in_loops().into_iter().filter(is_addition);
    let homes: Vec<_> =
        additions.map(|inst| out.func.block_name(out.func.block_of(inst))).collect();
    assert!(out.tests_for_zero() && homes == [Some("loop")], "{out}");
}

/// Two pointers would save the same few instructions, however many others the loop has.
#[test]
fn a_small_part_of_a_long_loop_is_not_worth_more_variables() {
    let phis = |values: usize| {
        let value = |k| format!("%v{k} = add i64 %i, {}\ncall void @use(i64 %v{k})\n", k + 2);
        let values: String = (0..values).map(value).collect();
        reduced(&format!("{COPY}\n{values}"), Target::rv64()).phis()
    };
    assert_eq!((phis(2), phis(40)), ((1, 2), (1, 0)));
}

#[test]
fn a_value_after_the_loop_does_not_keep_the_counter() {
    let out = Outcome::of(&counted(COPY, "ret i64 %i"), &Target::rv64());
    assert_eq!(out.phis(), (0, 2), "{out}");
}

#[test]
fn twins_and_dead_variables_go() {
    let phis = "%twin = phi i64 [ 0, %entry ], [ %twin.next, %latch ]
        %dead = phi i64 [ %x, %entry ], [ %dead.next, %latch ]
        call void @use(i64 %twin)
        call void @use(i64 %i)
        %twin.next = add i64 %twin, 1
        %dead.next = add i64 %dead, 3";
    let out = reduced(phis, Target::x86_64());
    assert!(out.changed && out.phis() == (1, 0), "{out}");
}

#[test]
fn without_pointer_arithmetic_only_indices_change() {
    let mut func = counted(COLUMN, "ret i64 0");
    func.dialect_mut().pointer_arithmetic = false;
    let out = Outcome::of(&func, &Target::generic());
    assert!(out.multiplications() == 0 && out.phis() == (2, 0), "{out}");
    let is_original =
        |inst| out.func.opcode(inst) != Opcode::PtrAdd || out.func.origin(inst).is_some();
    assert!(out.func.blocks().flat_map(|block| out.func.insts(block)).all(is_original), "{out}");
}

/// Makes each store go to the address of its pointer, as computed by `%address`.
fn with_integer_addresses(mut func: Function) -> Function {
    let insts: Vec<_> = func.blocks().flat_map(|block| func.insts(block)).collect();
    let address = insts
        .iter()
        .flat_map(|&inst| func.results(inst))
        .find(|&value| func.value_name(value) == Some("address"))
        .unwrap();
    let store = insts.into_iter().find(|&inst| func.opcode(inst) == Opcode::Store).unwrap();
    func.set_operand(store, 0, address);
    func
}

#[test]
fn integers_are_addresses_too() {
    let body = "%base = ptrtoint ptr %p to i64
        %offset = mul i64 %i, 12
        %address = add i64 %base, %offset
        store i8 1, ptr %p";
    let out = Outcome::of(&with_integer_addresses(counted(body, "ret i64 0")), &Target::x86_64());
    assert!(out.multiplications() == 0 && out.phis() == (1, 0), "{out}");
}

#[test]
fn the_outer_loop_reduces_what_the_inner_one_starts_from() {
    let func = parse(
        "define void @f(ptr %p, i3 noundef %size) {
        entry:
          %width = zext i3 %size to i32
          br label %outer
        outer:
          %y = phi i32 [ 0, %entry ], [ %y.next, %below ]
          br label %inner
        inner:
          %x = phi i32 [ 0, %outer ], [ %x.next, %inner ]
          %row = mul nsw i32 %y, %width
          %index = add nsw i32 %row, %x
          %cell = getelementptr i16, ptr %p, i32 %index
          store i16 1, ptr %cell, align 1
          %x.next = add nsw i32 %x, 1
          %more = icmp slt i32 %x.next, 9
          br i1 %more, label %inner, label %below
        below:
          %y.next = add nsw i32 %y, 1
          %again = icmp slt i32 %y.next, 9
          br i1 %again, label %outer, label %exit
        exit:
          ret void
        }",
    );
    let out = Outcome::of(&func, &Target::x86_64());
    assert_eq!(out.remarks.matches("rewrote").count(), 2, "{out}");
}
