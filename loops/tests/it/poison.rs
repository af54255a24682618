//! The poison check: what it must see, and that no run contradicts it.

use chrec_ir::interpreter::{Datum, Frame, Observer};
use chrec_ir::{Edge, Function, Inst, Value};
use chrec_loops::{LoopForest, PoisonCheck, stays_poison};
use chrec_testing::{Inputs, Sandbox, Shape, test_programs};

use crate::{block, insts, parse, value};

/// Whether `%v` is clean at the end of `body`, given that `wanted` are.
fn is_clean(body: &str, wanted: &[&str]) -> bool {
    let text = format!(
        "define void @f(i8 %a, i8 %b, i1 %c, i8 noundef %sure, ptr %p) {{; entry:; {body}; \
         br label %end; end:; ret void; }}"
    );
    let func = parse(&text.replace("; ", "\n"));
    let (forest, end, v) = (LoopForest::new(&func), block(&func, "end"), value(&func, "v"));
    let check = PoisonCheck::granting(&func, wanted.iter().map(|name| value(&func, name)));
    let is_clean = check.allows(&func, &forest, v, func.terminator(end));
    assert_eq!(check.allows_after(&func, &forest, v, end), is_clean);
    is_clean
}

#[test]
fn a_grant_covers_the_operands_whose_poison_would_show() {
    let copy_of_a = |wanted| is_clean(&format!("%w = {wanted}; %v = xor i8 %a, 1"), &["w"]);
    assert!(copy_of_a("add i8 %b, %a"));
    assert!(copy_of_a("icmp ult i8 %a, 3"));
    assert!(!copy_of_a("add i8 %b, 1"));
    assert!(!copy_of_a("freeze i8 %a"));
    assert!(!copy_of_a("select i1 %c, i8 %a, i8 %b"));
    assert!(is_clean("%w = select i1 %c, i8 %a, i8 %b; %v = zext i1 %c to i8", &["w"]));
    assert!(is_clean("%u = mul i8 %a, 3; %w = add i8 %u, %b; %v = xor i8 %a, %b", &["w"]));
}

#[test]
fn a_value_is_as_clean_as_its_operands_unless_it_makes_poison() {
    let given_a = |body| is_clean(body, &["a", "c"]);
    assert!(given_a("%v = add i8 %a, %sure"));
    assert!(given_a("%v = select i1 %c, i8 %a, i8 1"));
    assert!(!given_a("%v = select i1 %c, i8 %a, i8 %b"));
    assert!(!given_a("%v = add nsw i8 %a, %sure"));
    assert!(!given_a("%v = shl i8 1, %a"));
    assert!(!given_a("%v = load i8, ptr %p"));

    let func = parse("define void @f(i8 %a) {\nentry:\n%v = add i8 %a, 1\nret void\n}");
    let (forest, mut check) = (LoopForest::new(&func), PoisonCheck::default());
    let allows =
        |check: &PoisonCheck| check.allows_after(&func, &forest, value(&func, "v"), func.entry());
    assert!(!allows(&check));
    check.grant([value(&func, "a")]);
    assert!(allows(&check));
}

#[test]
fn a_value_is_clean_once_its_poison_would_have_been_undefined() {
    let after = |uses| is_clean(&format!("%v = add nsw i8 %a, 1; {uses}"), &[]);
    assert!(after("%q = udiv i8 1, %v"));
    assert!(!after("%q = udiv i8 %v, 3"));
    assert!(!after("%q = add i8 1, %v"));
    assert!(after("%t = icmp eq i8 %v, 0; br i1 %t, label %on, label %end; on:"));
    assert!(after("%cell = getelementptr i8, ptr %p, i8 %v; store i8 0, ptr %cell"));
    assert!(!after("store i8 %v, ptr %p"));
    assert!(!after("%f = freeze i8 %v; %q = udiv i8 1, %f"));
    assert!(!after("br i1 %c, label %on, label %end; on:; %q = udiv i8 1, %v"));
}

#[test]
fn the_search_is_bounded() {
    let chain = |from: &str, length: usize| {
        let link = |k| format!("%x{} = xor i8 %x{k}, %sure; ", k + 1);
        format!("%x0 = xor i8 {from}, 1; {}", (0..length).map(link).collect::<String>())
    };
    let forwards = |n| format!("%v = add nsw i8 %a, 1; {}%q = udiv i8 1, %x{n}", chain("%v", n));
    assert_eq!([2, 3].map(|n| is_clean(&forwards(n), &[])), [true, false]);
    let backwards = |n| format!("{}%v = xor i8 %x{n}, 1", chain("%a", n));
    assert_eq!([40, 60].map(|n| is_clean(&backwards(n), &["a"])), [true, false]);
    let granted = |n| format!("{}%w = xor i8 %x{n}, 1; %v = xor i8 %a, 1", chain("%a", n));
    assert_eq!([40, 60].map(|n| is_clean(&granted(n), &["w"])), [true, false]);
}

/// Whether a merge of `%read` and its own last value is clean, given that `%read` is.
fn merge_is_clean(before: &str, inside: &str) -> bool {
    let func = parse(&format!(
        "define void @f(ptr %p) {{
        entry:
          {before}
          br label %loop
        loop:
          %last = phi i32 [ 0, %entry ], [ %merged, %latch ]
          {inside}
          %takes = load volatile i1, ptr %p
          br i1 %takes, label %take, label %latch
        take:
          br label %latch
        latch:
          %merged = phi i32 [ %read, %take ], [ %last, %loop ]
          br label %loop
        }}"
    ));
    let point = func.terminator(block(&func, "latch"));
    let check = PoisonCheck::granting(&func, [value(&func, "read")]);
    check.allows(&func, &LoopForest::new(&func), value(&func, "merged"), point)
}

#[test]
fn a_grant_does_not_cover_earlier_iterations() {
    let read = "%read = load volatile i32, ptr %p";
    assert!(merge_is_clean(read, ""));
    assert!(!merge_is_clean("", read));
}

/// Holds the check to its word whenever a block is about to end, and once it has.
struct Watcher {
    /// For each block: a value, and another that is said to be clean whenever the first is.
    before_end: Vec<Vec<(Option<Value>, Value)>>,
    after_end: Vec<Vec<(Option<Value>, Value)>>,
    refuted: Option<(Option<Value>, Value)>,
}

impl Watcher {
    fn new(func: &Function) -> Self {
        let forest = LoopForest::new(func);
        let nothing = vec![Vec::new(); func.block_capacity()];
        let mut watcher = Self { before_end: nothing.clone(), after_end: nothing, refuted: None };
        for &block in forest.dominators().reverse_postorder() {
            let (end, slot) = (func.terminator(block), block.as_u32() as usize);
            let values: Vec<_> = (insts(func).flat_map(|inst| func.results(inst)))
                .filter(|&value| forest.dominators().is_available(func, value, end))
                .collect();
            for wanted in values.iter().rev().step_by(3).take(3).copied().map(Some).chain([None]) {
                let check = PoisonCheck::granting(func, wanted);
                for &value in &values {
                    if check.allows(func, &forest, value, end) {
                        watcher.before_end[slot].push((wanted, value));
                    } else if check.allows_after(func, &forest, value, block) {
                        watcher.after_end[slot].push((wanted, value));
                    }
                }
            }
        }
        watcher
    }
}

fn refuted(frame: &Frame<'_>, claims: &[(Option<Value>, Value)]) -> Option<(Option<Value>, Value)> {
    let is_poison = |value| frame.get(value) == Some(&Datum::Poison);
    claims
        .iter()
        .copied()
        .find(|&(wanted, value)| is_poison(value) && !wanted.is_some_and(is_poison))
}

impl Observer for Watcher {
    fn edge(&mut self, frame: &Frame<'_>, edge: Edge) {
        self.refuted =
            self.refuted.or(refuted(frame, &self.after_end[edge.from.as_u32() as usize]));
    }

    fn inst(&mut self, frame: &Frame<'_>, inst: Inst) {
        if frame.func().opcode(inst).is_terminator() {
            let claims = &self.before_end[frame.func().block_of(inst).as_u32() as usize];
            self.refuted = self.refuted.or(refuted(frame, claims));
        }
    }
}

#[test]
fn no_run_finds_poison_in_a_clean_value() {
    test_programs(Shape::arithmetic(), 150, |program| {
        let func = program.function();
        let (mut watcher, mut sandbox) = (Watcher::new(&func), Sandbox::new(&func));
        sandbox.set_step_limit(300);
        for input in Inputs::new(&func, 16).chain(Inputs::undefined(&func)) {
            sandbox.run_observed(&input, &mut watcher);
            if let Some((wanted, value)) = watcher.refuted {
                let wanted = wanted.map(|wanted| func.show(wanted).to_string());
                return Err(format!(
                    "on {input}, {} is poison, given {wanted:?}",
                    func.show(value)
                ));
            }
        }
        Ok(())
    });
}

#[test]
fn a_phi_stays_poison_only_if_every_way_round_needs_it() {
    let stays = |body: &str| {
        let text = format!(
            "define void @f(i8 %a, i1 noundef %c) {{; entry:; br label %loop; loop:; \
             %x = phi i8 [ %a, %entry ], [ %next, %latch ]; \
             %y = phi i8 [ %a, %entry ], [ %x, %latch ]; {body}; br label %latch; \
             latch:; br i1 %c, label %loop, label %end; end:; ret void; }}"
        );
        let func = parse(&text.replace("; ", "\n"));
        let back_edge = Edge::new(block(&func, "latch"), 0);
        stays_poison(&func, &LoopForest::new(&func), value(&func, "x"), back_edge)
    };
    let chosen = |other| format!("%u = add i8 %x, 1; %next = select i1 %c, i8 %u, i8 {other}");
    let merged = |other| {
        format!(
            "br i1 %c, label %arm, label %join; arm:; %u = add i8 %x, 1; br label %join; \
             join:; %next = phi i8 [ %u, %arm ], [ {other}, %loop ]"
        )
    };
    assert!(stays("%next = add i8 %x, 1") && !stays("%next = add i8 %a, 1"));
    assert!(stays(&chosen("%x")) && !stays(&chosen("7")));
    assert!(stays(&merged("%x")) && !stays(&merged("7")));
    assert!(!stays("%next = freeze i8 %x"));
    assert!(!stays("%next = add i8 %y, 1"));
    // A run in which the phi is poison does not get past the branch.
    assert!(stays(
        "%odd = trunc i8 %x to i1; br i1 %odd, label %on, label %end; on:; %next = add i8 %a, 1"
    ));
}
