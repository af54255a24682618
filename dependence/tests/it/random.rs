//! Random nests, and the random programs of `chrec-testing`.

use std::cell::Cell;

use chrec_dependence::CallExtents;
use chrec_loops::{Form, establish};
use chrec_scev::ScalarEvolution;
use chrec_testing::{Inputs, Sandbox, Shape, config, test_programs};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::language::Style;
use crate::oracle::{Finding, Oracle, add_tests, findings};

/// Turns random bytes into a nest. Smaller bytes give simpler nests.
struct Writer<'b> {
    bytes: std::slice::Iter<'b, u8>,
    /// The counters of the loops that are open.
    counters: Vec<&'static str>,
    /// The subscript that most accesses are a variation of.
    theme: String,
}

impl Writer<'_> {
    fn below(&mut self, count: usize) -> usize {
        usize::from(self.bytes.next().copied().unwrap_or(0)) * count / 256
    }

    /// One of some patterns, in which `I` is the innermost counter, `O` any, `N` a size and `#` a number.
    fn pick(&mut self, patterns: &[&str]) -> String {
        let pattern = patterns[self.below(patterns.len())];
        let fill = |c| match c {
            'I' => self.counters.last().unwrap_or(&"1").to_string(),
            'O' => {
                let position = self.below(self.counters.len());
                self.counters.get(position).unwrap_or(&"1").to_string()
            }
            'N' => self.pick(&["n", "n", "m", "m", "4"]),
            '#' => self.pick(&["0", "1", "1", "2", "3", "4"]),
            'T' => self.theme.clone(),
            'X' => self.pick(&["T", "T", "T", "T + #", "T - #", "T + N", "T + s", "S", "T + O"]),
            'S' => self.pick(&[
                "I",
                "I",
                "O * m + I",
                "O * n + I",
                "I * n + O",
                "O * (m + #) + I + #",
                "# * I + #",
                "(O * n + O) * m + I",
                "4 * O + I",
                "O + I",
                "N - 1 - I",
                "I * s",
                "O * s + I",
                "O",
                "#",
                "(n - 1 - O) * m + I",
                "2 * O * n + 2 * I",
                "I / 2",
                "I % 4",
                "min(I, N)",
                "I * I",
                "64 * I",
                "c[I] + I",
            ]),
            'A' => self.pick(&["a", "a", "a", "b"]),
            'W' => self.pick(&["", "", "", "", ":1", ":2", ":8"]),
            c => c.to_string(),
        };
        pattern.chars().map(fill).collect()
    }

    fn statement(&mut self) -> String {
        let statement = self.pick(&[
            "a[T] = A[X];",
            "a[T] = A[X] + A[X];",
            "a[T]W = A[X]W;",
            "a[X] = I;",
            "a[T] = b[S];",
            "a[T] = A[X];",
            "memset(a + X, 4 * N + #);",
            "memmove(a + T, A + X, 4 * #);",
            "put(A + X);",
            "put_two(a + T);",
            "peek_back(a + X);",
            "a[#] = 0; a += N;",
            "a += # - 1;",
            "scope { t[#] = A[X]; a[T] = t[#]; }",
        ]);
        match self.below(5) {
            4 => format!(
                "if {} {{ {statement} }}",
                self.pick(&["O < I", "I != O", "# < I", "I + O < N", "c[I] < O"])
            ),
            _ => statement,
        }
    }

    fn nest(&mut self) -> String {
        let range = self.pick(&[
            "in 0..N",
            "in 0..N",
            "in 0..N",
            "down 0..N",
            "in #..N + #",
            "in 0..N by 2",
            "in 0..I",
            "in I..N",
            "in I + 1..N",
            "in 0..N / 2",
            "in I..min(I + #, N)",
            "in 0..N - I",
        ]);
        let counter = ["i", "j", "k"][self.counters.len()];
        self.counters.push(counter);
        self.theme = self.pick(&["S"]);
        let theme = self.theme.clone();
        let mut body = String::new();
        for _ in 0..1 + self.below(5) / 3 {
            let is_loop = self.counters.len() < 3 && self.below(5) > self.counters.len();
            body += &if is_loop { self.nest() } else { self.statement() };
            self.theme.clone_from(&theme);
        }
        self.counters.pop();
        format!("for {counter} {range} {{ {body} }}")
    }
}

fn nests() -> impl Strategy<Value = (String, Style)> {
    vec(any::<u8>(), 160).prop_map(|bytes| {
        let mut writer = Writer { bytes: bytes.iter(), counters: Vec::new(), theme: String::new() };
        let [is_signed, in_bounds, restrict, is_rotated] =
            [2, 2, 2, 1].map(|odds| writer.below(odds + 1) < odds);
        let style = Style {
            bits: [32, 64, 64, 8][writer.below(4)],
            is_signed,
            in_bounds,
            restrict,
            is_rotated,
        };
        let guard = writer.pick(&["0 < 1", "0 < 1", "0 < s", "s != 0", "m < s + #", "n < m + #"]);
        (format!("if {guard} {{ {} }}", writer.nest()), style)
    })
}

/// How many loops were of each kind, so that a test cannot pass by saying nothing.
#[derive(Default)]
struct Census([Cell<usize>; 4]);

impl Census {
    fn add(&self, findings: &[Finding]) {
        for it in findings {
            let kinds = [
                it.verdict.is_independent() && it.runs[1] > 0,
                it.closest.is_some(),
                it.test.is_some() && it.runs[1] > 0,
                it.test.is_some() && it.closest.is_some(),
            ];
            self.0
                .iter()
                .zip(kinds)
                .for_each(|(count, is)| count.set(count.get() + usize::from(is)));
        }
    }

    /// Loops that were independent, that conflicted, that passed a test, and that failed one.
    #[track_caller]
    fn assert_at_least(&self, least: [usize; 4]) {
        assert!(
            self.0.iter().zip(least).all(|(count, least)| count.get() >= least),
            "{:?}",
            self.0
        );
    }
}

#[test]
fn no_run_of_a_random_nest_contradicts_a_claim() {
    let (census, huge) = (Census::default(), 1 << 62);
    let inputs = [
        [1, 3, 1],
        [2, 2, 0],
        [3, 2, 2],
        [2, 3, -1],
        [4, 4, 5],
        [5, 3, 3],
        [3, 5, -6],
        [6, 1, 1],
        [4, 0, 2],
        [3, -2, 1],
        [3, 3, 100],
        [4, 3, huge],
        [3, huge + 1, 1],
        [5, 2, 128],
        [3, 3, huge / 2],
    ];
    let check = |(source, style): (String, Style)| {
        census.add(&findings(&source, style, &inputs));
        Ok(())
    };
    TestRunner::new(config(40)).run(&nests(), check).unwrap();
    census.assert_at_least([5, 20, 1, 1]);
}

#[test]
fn no_run_of_a_random_program_contradicts_a_claim() {
    let census = Census::default();
    for shape in [Shape::default(), Shape::memory_order()] {
        test_programs(shape, 150, |program| {
            let mut func = program.function();
            establish(&mut func, Form::PREHEADER);
            let tests = add_tests(&mut func, &CallExtents::default());
            let scev = ScalarEvolution::new(&func);
            let (mut oracle, mut sandbox) =
                (Oracle::new(&scev, CallExtents::default(), tests), Sandbox::new(&func));
            for input in Inputs::new(&func, 16).chain(Inputs::undefined(&func)) {
                let mut recorder = oracle.recorder();
                if sandbox.run_observed(&input, &mut recorder).is_defined() {
                    oracle
                        .check(&func, &recorder)
                        .map_err(|error| format!("{input}: {error}\n{func}"))?;
                }
            }
            census.add(&oracle.findings);
            Ok::<(), String>(())
        });
    }
    census.assert_at_least([50, 30, 1, 1]);
}
