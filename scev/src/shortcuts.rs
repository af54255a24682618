//! Tests that the short cuts for plain counters and hopeless exits agree with the general solvers.

use bumpalo::Bump;
use chrec_ir::{Function, Predicate};
use chrec_loops::LoopForest;
use chrec_testing::{Shape, test_programs};

use crate::algebra::Term;
use crate::counts::Solution;
use crate::layers::{Layers, Memos};
use crate::number::{Lease, Z};

/// Calls `compare` on each exit's solution with the short cuts, and without.
fn for_each_exit(
    func: &Function,
    mut compare: impl for<'a> FnMut(&Layers<'a, '_>, Solution<'a>, Solution<'a>),
) {
    let (_lease, arena, loops) = (Lease::new(), Bump::new(), LoopForest::new(func));
    let memos = Memos::new(&arena);
    let layers = Layers::new(func, &loops, &memos);
    for lp in loops.loops() {
        for block in loops.exiting_blocks(lp) {
            if let Some(full) = layers.counts().solve_exit_in_full(lp, block) {
                compare(&layers, *layers.counts().own_solution(lp, block).unwrap(), full);
            }
        }
    }
}

#[test]
fn no_short_cut_loses_a_count_or_a_bound() {
    let (mut counted, mut refused) = (0, 0);
    test_programs(Shape::default(), 400, |program| {
        for_each_exit(&program.function(), |_, short, full| {
            let is_certain =
                |solution: Solution<'_>| solution.exit.is_ok_and(|exit| exit.is_certain());
            assert!(
                is_certain(short) >= is_certain(full) && short.exit.is_ok() >= full.exit.is_ok()
            );
            assert!(short.bound.is_some() >= full.bound.is_some());
            counted += u32::from(is_certain(short));
            refused += u32::from(short.exit.is_err());
        });
        Ok::<_, String>(())
    });
    assert!(counted > 100 && refused > 20, "{counted} counted, {refused} refused");
}

/// `do { next = x + step } while (tested predicate b)` at 4 bits, from `a`.
#[derive(Clone, Copy, Debug)]
struct Counter {
    step: i32,
    flags: &'static str,
    tests_next: bool,
    predicate: Predicate,
}

impl Counter {
    fn function(self, is_swapped: bool) -> Function {
        let Self { step, flags, predicate, .. } = self;
        let tested = if self.tests_next { "%next" } else { "%x" };
        let test = match is_swapped {
            true => format!("{} i4 %b, {tested}", predicate.swapped()),
            false => format!("{predicate} i4 {tested}, %b"),
        };
        let text = format!(
            "define void @f(i4 %a, i4 %b) {{\nentry:\nbr label %loop\nloop:\n\
             %x = phi i4 [ %a, %entry ], [ %next, %loop ]\n%next = add {flags} i4 %x, {step}\n\
             %go = icmp {test}\nbr i1 %go, label %loop, label %exit\nexit:\nret void\n}}"
        );
        chrec_llvm::parse_function(&text).unwrap()
    }

    /// The back edges of a run that ends, and does not branch on poison.
    fn run(self, a: i32, b: i32) -> Option<i32> {
        let read = |x: i32, is_signed| if is_signed { x << 28 >> 28 } else { x & 15 };
        let wraps = |x, flag, is_signed| {
            let sum = read(x, is_signed) + read(self.step, is_signed);
            self.flags.contains(flag) && sum != read(sum, is_signed)
        };
        let mut x = Some(a);
        for taken in 0..=16 {
            let next = x
                .filter(|&x| !wraps(x, "nsw", true) && !wraps(x, "nuw", false))
                .map(|x| x + self.step);
            let [tested, limit] = [if self.tests_next { next? } else { x? }, b]
                .map(|x| read(x, self.predicate.is_signed()));
            if !self.predicate.holds_for(tested.cmp(&limit)) {
                return Some(taken);
            }
            x = next;
        }
        None
    }
}

#[test]
fn both_ways_give_the_count_of_every_run() {
    let mut runs = 0;
    for (step, flags) in
        [-4, -3, -1, 1, 2, 3].into_iter().flat_map(|s| ["", "nsw", "nuw"].map(|f| (s, f)))
    {
        for (&predicate, variant) in Predicate::ALL.iter().flat_map(|p| (0..4).map(move |v| (p, v)))
        {
            let counter = Counter { step, flags, tests_next: variant & 1 == 1, predicate };
            for_each_exit(&counter.function(variant & 2 == 2), |layers, short, full| {
                let [Ok(short), Ok(full)] = [short.exit, full.exit] else { return };
                let params = layers.func.params().iter().map(|&param| layers.term(param));
                let params: Vec<Term<'_>> = params.collect();
                for (a, b) in
                    (0..256).map(|pair| (pair / 16, pair % 16)).filter(|_| short.is_certain())
                {
                    let Some(taken) = counter.run(a, b) else { continue };
                    for exit in [short, full] {
                        let count = exit.count.substitute(params[0], params[0].like(a));
                        let count = count.substitute(params[1], params[1].like(b));
                        assert_eq!(
                            count.as_unsigned(),
                            Some(taken.into()),
                            "{counter:?} from {a} to {b}"
                        );
                        assert!(exit.most.value(layers.counts().prover()) >= Z::from(taken));
                    }
                    runs += 1;
                }
            });
        }
    }
    assert!(runs > 30_000, "only {runs} runs");
}
