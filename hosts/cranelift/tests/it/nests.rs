//! Random loop nests as front ends write them: affine indices that may wrap, checked accesses to
//! the caller's memory, and the pinned register.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::random::{Source, Statement, Writer, pick};

/// `base, n, m, len`. An array at `base` has `len` words.
pub(crate) const INPUTS: [[i128; 4]; 10] = [
    [64, 0, 0, 0],
    [64, 5, 2, 200],
    [64, 9, 1, 200],
    [64, 7, 3, 6],
    [64, 1, 6, 40],
    [64, 6, -2, 200],
    [64, -3, 4, 200],
    [64, 6, 0x7fff_fffc, 200],
    [64, 5, 0x4000_0001, 200],
    [64, 4, -0x7fff_fffe, 200],
];

// The numbers of the parameters.
const BASE: u32 = 1;
const N: u32 = 2;
const M: u32 = 3;
const LEN: u32 = 4;

/// Functions of the [`INPUTS`] that return an `i64`.
pub(crate) fn nests() -> impl Strategy<Value = Source> {
    nests_in(None)
}

/// How the accesses of a function are confined, even if a branch is mispredicted.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sandbox {
    /// Each is at `base` plus a 32-bit index.
    GuardPages,
    /// Each is at null, or in the first `len` bytes at `base`.
    SpectreGuards,
}

pub(crate) fn nests_in(sandbox: Option<Sandbox>) -> impl Strategy<Value = Source> {
    vec(any::<Statement>(), 2..10).prop_map(move |statements| {
        let mut nest = Nest { code: Writer::default(), exit: 0, sandbox };
        nest.function(&mut statements.into_iter());
        Source(nest.code.text)
    })
}

/// The writer's values are the counters of the open loops, and its sum is an `i64`.
struct Nest {
    code: Writer,
    /// The block that returns its argument.
    exit: u32,
    sandbox: Option<Sandbox>,
}

impl Nest {
    fn function(&mut self, statements: &mut dyn Iterator<Item = Statement>) {
        let code = &mut self.code;
        let [.., exit, result] = [(); 6].map(|()| code.id());
        code.line("function %f(i64, i32, i32, i32) -> i64 {".into());
        code.line(format!("block0(v{BASE}: i64, v{N}: i32, v{M}: i32, v{LEN}: i32):"));
        (code.sum, self.exit) = (code.def("iconst.i64 0".into()), exit);
        self.open_loop(statements.next().unwrap(), statements);
        self.body(statements);
        self.code.line(format!("    jump block{exit}(v{})", self.code.sum));
        self.code.line(format!("block{exit}(v{result}: i64):\n    return v{result}\n}}"));
    }

    fn body(&mut self, statements: &mut dyn Iterator<Item = Statement>) {
        while let Some(statement @ [kind, a, b, form]) = statements.next() {
            let value = match kind % 12 {
                0 | 1 if self.code.depth < 3 => {
                    self.open_loop(statement, statements);
                    continue;
                }
                2 if self.code.depth > 0 => return,
                _ if let Some(sandbox) = self.sandbox => self.confined_access(sandbox, statement),
                3 => {
                    let address = self.code.def(format!("iconst.i64 {}", a % 2 * 8));
                    self.access(address, form)
                }
                4 => self.use_pinned_register(form),
                5..8 => {
                    let index = self.index(a, b);
                    self.extend(index, form)
                }
                _ => self.checked_access(statement),
            };
            self.code.sum = self.code.def(format!("iadd v{}, v{value}", self.code.sum));
        }
    }

    /// A small constant or a parameter.
    fn invariant(&mut self, byte: u8) -> u32 {
        match byte % 8 {
            0 => N,
            1 | 2 => M,
            _ => self.code.int(pick(&[1, 0, 2, 1, -1, 3], byte / 8)),
        }
    }

    /// A sum of multiples of counters, and an offset.
    fn index(&mut self, scales: u8, offset: u8) -> u32 {
        let mut index = self.invariant(offset);
        for (depth, counter) in self.code.values.clone().into_iter().enumerate() {
            let scale = self.invariant(scales.rotate_left(3 * depth as u32));
            let term = self.code.def(format!("imul v{counter}, v{scale}"));
            index = self.code.def(format!("iadd v{index}, v{term}"));
        }
        index
    }

    fn extend(&mut self, value: u32, form: u8) -> u32 {
        self.code.def(format!("{}.i64 v{value}", pick(&["uextend", "sextend"], form)))
    }

    fn checked_access(&mut self, [kind, a, b, form]: Statement) -> u32 {
        let index = self.index(a, b);
        let (wide, code) = (self.extend(index, form), &mut self.code);
        let fits = if kind < 128 {
            code.def(format!("icmp ult v{index}, v{LEN}"))
        } else {
            let len = code.def(format!("uextend.i64 v{LEN}"));
            code.def(format!("icmp ugt v{len}, v{wide}"))
        };
        let id = code.id();
        match form / 2 % 4 {
            0 => code.line(format!(
                "    brif v{fits}, block{id}, block{}(v{})\nblock{id}:",
                self.exit, code.sum
            )),
            _ => code.line(format!("    trapz v{fits}, user{}", 1 + id % 200)),
        }
        let four = code.def("iconst.i64 4".into());
        let offset = code.def(format!("imul v{wide}, v{four}"));
        self.access(offset, form / 8)
    }

    fn confined_access(&mut self, sandbox: Sandbox, [kind, a, b, form]: Statement) -> u32 {
        let index = self.index(a, b);
        let extension = if matches!(sandbox, Sandbox::GuardPages) { 0 } else { form };
        let (wide, code) = (self.extend(index, extension), &mut self.code);
        let (len, one) = (code.def(format!("uextend.i64 v{LEN}")), code.def("iconst.i64 1".into()));
        let mut outside = match kind / 12 % 4 {
            0 => code.def(format!("icmp uge v{wide}, v{len}")),
            1 => {
                let inside = code.def(format!("icmp ult v{wide}, v{len}"));
                let yes = code.def("iconst.i8 1".into());
                code.def(format!("bxor v{inside}, v{yes}"))
            }
            2 => {
                let end = code.def(format!("iadd v{wide}, v{one}"));
                let beyond = code.def(format!("icmp ugt v{end}, v{len}"));
                let wraps = code.def(format!("icmp ult v{end}, v{wide}"));
                code.def(format!("bor v{beyond}, v{wraps}"))
            }
            _ => {
                let clamped = code.def(format!("umin v{wide}, v{len}"));
                code.def(format!("icmp eq v{clamped}, v{len}"))
            }
        };
        let mut address = code.def(format!("iadd v{BASE}, v{wide}"));
        let [next, passed_test, passed_address] = [(); 3].map(|()| code.id());
        match form / 2 % 4 {
            0 => code.line(format!("    trapnz v{outside}, heap_oob")),
            1 => {}
            _ => {
                let (exit, sum) = (self.exit, code.sum);
                code.line(format!(
                    "    brif v{outside}, block{exit}(v{sum}), block{next}(v{outside}, v{address})"
                ));
                code.line(format!("block{next}(v{passed_test}: i8, v{passed_address}: i64):"));
                if form / 8 % 2 == 0 {
                    (outside, address) = (passed_test, passed_address);
                }
            }
        }
        if matches!(sandbox, Sandbox::SpectreGuards) {
            let null = code.def("iconst.i64 0".into());
            address = code.def(format!("select_spectre_guard v{outside}, v{null}, v{address}"));
        }
        if form / 16 % 4 == 0 {
            code.line(format!("    istore8 v{}, v{address}", code.sum));
        }
        code.def(format!("uload8.i64 v{address}"))
    }

    /// Loads a word, and may store to it.
    fn access(&mut self, offset: u32, form: u8) -> u32 {
        let code = &mut self.code;
        let address = code.def(format!("iadd v{BASE}, v{offset}"));
        let loaded = code.def(format!("uload32 notrap aligned v{address}"));
        if form.is_multiple_of(2) {
            code.line(format!("    istore32 notrap aligned v{}, v{address}", code.sum));
        }
        loaded
    }

    fn use_pinned_register(&mut self, form: u8) -> u32 {
        let value = self.code.def("get_pinned_reg.i64".into());
        if form.is_multiple_of(2) {
            let next = self.code.def(format!("iadd v{value}, v{BASE}"));
            self.code.line(format!("    set_pinned_reg v{}", pick(&[next, BASE], form / 2)));
        }
        value
    }

    fn open_loop(
        &mut self,
        [kind, a, b, form]: Statement,
        statements: &mut dyn Iterator<Item = Statement>,
    ) {
        let low = if a < 160 { self.code.int(0) } else { self.invariant(a) };
        let code = &mut self.code;
        let high = match (b % 4, code.values.last()) {
            (0, Some(&outer)) => outer,
            (1, _) => code.def(format!("iadd v{low}, v{N}")),
            _ => N,
        };
        let (start, bound, step, tests) = match kind < 192 {
            true => (low, high, pick(&[1, 1, 1, 2], b / 4), ["slt", "ult", "sle", "ne"]),
            false => (high, low, -1, ["sgt", "ugt", "sge", "ne"]),
        };
        let (step, test) = (code.int(step), pick(&tests, form));
        let [header, body, exit, i, sum, last] = [(); 6].map(|()| code.id());
        code.line(format!("    jump block{header}(v{start}, v{})", code.sum));
        code.line(format!("block{header}(v{i}: i32, v{sum}: i64):"));
        if form < 192 {
            let more = code.def(format!("icmp {test} v{i}, v{bound}"));
            code.line(format!("    brif v{more}, block{body}, block{exit}(v{sum})\nblock{body}:"));
        }
        code.values.push(i);
        (code.sum, code.depth) = (sum, code.depth + 1);
        self.body(statements);
        let code = &mut self.code;
        let next = code.def(format!("iadd v{i}, v{step}"));
        let again = format!("block{header}(v{next}, v{})", code.sum);
        if form < 192 {
            code.line(format!("    jump {again}"));
        } else {
            let more = code.def(format!("icmp {test} v{next}, v{bound}"));
            code.line(format!("    brif v{more}, {again}, block{exit}(v{})", code.sum));
        }
        code.line(format!("block{exit}(v{last}: i64):"));
        code.values.pop();
        (code.sum, code.depth) = (last, code.depth - 1);
    }
}
