//! Generated shaders with every kind of structured control flow, nested at random.

use std::fmt::Write;

use crate::debug::{check_same_code, check_views};
use crate::programs::{compile, reshape};
use crate::shaders::check;

struct Generator {
    state: u64,
    text: String,
    counters: u32,
}

#[derive(Clone, Copy)]
struct Context {
    depth: u32,
    may_break: bool,
    may_continue: bool,
}

impl Generator {
    /// SplitMix64.
    fn below(&mut self, bound: u64) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (z ^ z >> 31) % bound
    }

    fn term(&mut self) -> &'static str {
        let terms =
            ["a", "b", "id", "limit", "(id * limit)", "inputs[b & 63]", "3", "cells[a & 3]"];
        terms[self.below(terms.len() as u64) as usize]
    }

    fn condition(&mut self) -> String {
        match self.below(8) {
            0 => "yes".into(),
            1 => "no".into(),
            _ => format!("(({} + {}) & 3) == {}", self.term(), self.term(), self.below(4)),
        }
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "{}", line.as_ref()).unwrap();
    }

    fn block(&mut self, context: Context) {
        self.line("{");
        for _ in 0..=self.below(2) {
            self.statement(Context { depth: context.depth + 1, ..context });
        }
        match self.below(12) {
            0..3 if context.may_break => self.line("break;"),
            3 | 4 if context.may_continue => self.line("continue;"),
            5 if context.depth > 0 => self.line("RESULT(1) = a ^ b; return;"),
            _ => {}
        }
        self.line("}");
    }

    fn statement(&mut self, context: Context) {
        let (condition, term, i) = (self.condition(), self.term(), self.counters);
        let in_loop = Context { may_break: true, may_continue: true, ..context };
        self.counters += 1;
        match if context.depth > 3 { self.below(3) } else { self.below(10) } {
            0 => self.line(format!("a = a * 3 + {term};")),
            1 => self.line(format!("b += {term} ^ a;")),
            2 => self.line(format!("cells[1] += {term};")),
            3 | 4 => {
                self.line(format!("if ({condition})"));
                self.block(context);
            }
            5 => {
                self.line(format!("if ({condition})"));
                self.block(context);
                self.line("else");
                self.block(context);
            }
            6 | 7 => {
                self.line(format!("int i{i}; for (i{i} = 0; i{i} < id % 5; i{i}++)"));
                self.block(in_loop);
                self.line(format!("b += i{i};"));
            }
            8 => {
                self.line(format!("int i{i} = 0; do"));
                self.block(in_loop);
                let more =
                    if self.below(4) == 0 { "no".into() } else { format!("++i{i} < id % 4") };
                self.line(format!("while ({more}); a += i{i};"));
            }
            _ => {
                let key = if self.below(4) == 0 { "one".into() } else { format!("{term} & 3") };
                self.line(format!("switch ({key}) {{"));
                for label in ["case 0: case 2:", "case 1:", "default:"] {
                    self.line(label);
                    self.block(Context { may_break: true, ..context });
                }
                self.line("}");
            }
        }
    }
}

fn shader(seed: u64) -> String {
    let mut generator = Generator { state: seed, text: String::new(), counters: 0 };
    generator.line("#version 450\n#extension GL_GOOGLE_include_directive : require");
    generator.line("#include \"prelude.glsl\"\nvoid main() {");
    generator.line("int id = ID, a = id, b = 1, one = 1, cells[4] = int[](1, 2, 3, 4);");
    generator.line("bool yes = true, no = false; RESULT(0) = 1;");
    for _ in 0..2 {
        generator.block(Context { depth: 0, may_break: false, may_continue: false });
    }
    generator.line("RESULT(2) = a; RESULT(3) = b; RESULT(4) = cells[1]; }");
    generator.text
}

/// `SHADERS=500` tries more.
fn count() -> u64 {
    std::env::var("SHADERS").map_or(12, |count| count.parse().unwrap())
}

#[test]
fn generated_shaders() {
    for seed in 0..count() {
        let module = compile("random.comp", &shader(seed), "vulkan1.1", &[]);
        check(&format!("seed {seed}"), &module, "vulkan1.1", true);
        check(&format!("seed {seed} in SSA form"), &reshape(&module), "vulkan1.1", true);
    }
}

#[test]
fn generated_shaders_with_debug_information() {
    for seed in 0..count() {
        check_same_code("random.comp", &shader(seed));
        // The debugger stops at barriers, and they keep their loops alive.
        check_views("random.comp", &shader(seed));
        check_views("random.comp", &shader(seed).replace("b += ", "barrier(); b += "));
    }
}
