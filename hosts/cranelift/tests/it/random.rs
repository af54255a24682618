//! Random Cranelift functions: loops over a stack slot, with traps of every kind.

use std::fmt::{self, Write};

use proptest::collection::vec;
use proptest::prelude::*;

pub(crate) type Statement = [u8; 4];

/// The text of a function.
#[derive(Clone)]
pub(crate) struct Source(pub(crate) String);

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{}", self.0)
    }
}

/// Functions `(i32, i32) -> i32, i64`.
pub(crate) fn sources() -> impl Strategy<Value = Source> {
    vec(any::<Statement>(), 1..20).prop_map(|statements| {
        let mut writer = Writer::default();
        writer.function(&mut statements.into_iter());
        Source(writer.text)
    })
}

pub(crate) fn pick<T: Copy>(alternatives: &[T], byte: u8) -> T {
    alternatives[usize::from(byte) % alternatives.len()]
}

#[derive(Default)]
pub(crate) struct Writer {
    pub(crate) text: String,
    /// The `i32` values that may be used here.
    pub(crate) values: Vec<u32>,
    ids: u32,
    /// The value that carries a checksum through the function.
    pub(crate) sum: u32,
    pub(crate) depth: u32,
}

impl Writer {
    pub(crate) fn line(&mut self, text: String) {
        writeln!(self.text, "{text}").unwrap();
    }

    pub(crate) fn id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    pub(crate) fn def(&mut self, text: String) -> u32 {
        let id = self.id();
        self.line(format!("    v{id} = {text}"));
        id
    }

    pub(crate) fn int(&mut self, value: i32) -> u32 {
        self.def(format!("iconst.i32 {value}"))
    }

    fn operand(&mut self, byte: u8) -> u32 {
        match byte % 4 {
            0 => self.int(pick(&[1, 2, 0, 3, 7, -1, 33, i32::MIN], byte / 4)),
            _ => self.values[self.values.len() - 1 - usize::from(byte / 4) % self.values.len()],
        }
    }

    fn function(&mut self, statements: &mut dyn Iterator<Item = Statement>) {
        let (n, m) = (self.id(), self.id());
        self.line(
            "function %f(i32, i32) -> i32, i64 {\n    ss0 = explicit_slot 64, align = 8".into(),
        );
        self.line(format!("block0(v{n}: i32, v{m}: i32):"));
        let (slot, fill) = (
            self.def("stack_addr.i64 ss0".into()),
            self.def("iconst.i64 0x0182_0384_0586_0788".into()),
        );
        (0..8).for_each(|word| {
            self.line(format!("    store notrap aligned v{fill}, v{slot}+{}", 8 * word))
        });
        (self.values, self.sum) = (vec![n, m], m);
        self.open_loop([0; 4], statements);
        self.body(statements);
        let mut digest = fill;
        for word in 0..8 {
            let loaded = self.def(format!("load.i64 notrap v{slot}+{}", 8 * word));
            let scaled = self.def(format!("imul v{digest}, v{fill}"));
            digest = self.def(format!("iadd v{scaled}, v{loaded}"));
        }
        self.line(format!("    return v{}, v{digest}\n}}", self.sum));
    }

    fn body(&mut self, statements: &mut dyn Iterator<Item = Statement>) {
        while let Some(statement @ [kind, a, b, form]) = statements.next() {
            let value = match kind % 16 {
                0 | 1 if self.depth < 3 => self.open_loop(statement, statements),
                2 | 3 if self.depth > 0 => return,
                4 | 5 => self.access(statement),
                6 => self.trap(statement),
                7 => self.merge(statement),
                8 => self.boolean(statement),
                9 => self.convert(statement),
                _ => {
                    let (a, b) = (self.operand(a), self.operand(b));
                    self.arithmetic(form, a, b)
                }
            };
            self.values.push(value);
            if kind >= 64 {
                self.sum = self.def(format!("iadd v{}, v{value}", self.sum));
            }
        }
    }

    fn arithmetic(&mut self, form: u8, a: u32, b: u32) -> u32 {
        let binary =
            "iadd isub imul iadd band bor bxor ishl ushr sshr udiv sdiv urem srem umin smax rotl";
        let unary = ["ineg", "bnot", "iabs", "clz", "ctz", "popcnt"];
        match form % 8 {
            0 => self.def(format!("{} v{a}", pick(&unary, form / 8))),
            1 => {
                let op = pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"], form / 8);
                let (result, flag) = (self.id(), self.id());
                self.line(format!("    v{result}, v{flag} = {op}_overflow v{a}, v{b}"));
                self.def(format!("select v{flag}, v{a}, v{result}"))
            }
            _ => self
                .def(format!("{} v{a}, v{b}", pick(&binary.split(' ').collect::<Vec<_>>(), form))),
        }
    }

    fn compare(&mut self, [_, a, b, form]: Statement) -> u32 {
        let (a, b) = (self.operand(a), self.operand(b));
        let codes = ["ugt", "eq", "ne", "ult", "ule", "uge", "slt", "sle", "sgt", "sge"];
        self.def(format!("icmp {} v{a}, v{b}", pick(&codes, form)))
    }

    fn boolean(&mut self, statement @ [kind, a, b, form]: Statement) -> u32 {
        let first = self.compare(statement);
        let second = match b % 3 {
            0 => self.def(format!("iconst.i8 {}", a % 3)),
            _ => self.compare([kind, b, form, a]),
        };
        let op = pick(&["band", "bor", "bxor", "iadd", "icmp eq", "icmp ne", "isub"], form / 10);
        let byte = self.def(format!("{op} v{first}, v{second}"));
        let (x, y) = (self.operand(a), self.operand(b));
        match a % 4 {
            0 => self.def(format!("select v{byte}, v{x}, v{y}")),
            1 => self.def(format!("select_spectre_guard v{first}, v{x}, v{y}")),
            _ => self.def(format!("{}.i32 v{byte}", pick(&["uextend", "sextend"], a))),
        }
    }

    fn convert(&mut self, [_, a, b, form]: Statement) -> u32 {
        let (a, b) = (self.operand(a), self.operand(b));
        let extend = pick(&["uextend", "sextend"], form);
        let (there, back) = match pick(&[8, 16, 64, 128], form / 2) {
            bits @ ..32 => (format!("ireduce.i{bits}"), format!("{extend}.i32")),
            bits => (format!("{extend}.i{bits}"), "ireduce.i32".into()),
        };
        let (other, alias) = (self.def(format!("{there} v{a}")), self.id());
        self.line(format!("    v{alias} -> v{other}"));
        let shifted =
            self.def(format!("{} v{alias}, v{b}", pick(&["ushr", "sshr", "ishl"], form / 8)));
        self.def(format!("{back} v{shifted}"))
    }

    fn access(&mut self, [kind, a, b, form]: Statement) -> u32 {
        let (index, mask) = (self.operand(a), self.int(31));
        let masked = self.def(format!("band v{index}, v{mask}"));
        let wide = self.def(format!("uextend.i64 v{masked}"));
        let base = self.def(format!("stack_addr.i64 ss0+{}", form % 2 * 8));
        let address = if form < 64 { base } else { self.def(format!("iadd v{base}, v{wide}")) };
        let flags = pick(&["notrap", "", "notrap little", "notrap big"], form / 2);
        let place = format!("v{address}+{}", b % 4 * 4);
        if kind % 2 == 0 {
            let op = pick(&["load", "uload8", "sload8", "uload16", "sload16"], form / 8);
            return self.def(format!("{op}.i32 {flags} {place}"));
        }
        let value = self.operand(b);
        self.line(format!(
            "    {} {flags} v{value}, {place}",
            pick(&["store", "istore8", "istore16"], form / 8)
        ));
        value
    }

    fn trap(&mut self, statement @ [_, a, b, form]: Statement) -> u32 {
        let (x, y, code) = (self.operand(a), self.operand(b), 1 + self.ids % 200);
        let (op, tested) = match form / 10 % 6 {
            0 => return self.def(format!("uadd_overflow_trap v{x}, v{y}, user{code}")),
            1 => ("trapz", x),
            2 => ("trapz", self.compare(statement)),
            _ => ("trapnz", self.compare(statement)),
        };
        self.line(format!("    {op} v{tested}, user{code}"));
        x
    }

    /// Several edges to one block, with different arguments.
    fn merge(&mut self, statement @ [_, a, b, form]: Statement) -> u32 {
        let (x, y, block, merged) = (self.operand(a), self.operand(b), self.id(), self.id());
        let [first, second, third] =
            [x, y, self.sum].map(|value| format!("block{block}(v{value})"));
        if form >= 128 {
            self.line(format!("    br_table v{x}, {first}, [{second}, {third}, {second}]"));
        } else {
            let condition = if form < 32 { y } else { self.compare(statement) };
            self.line(format!("    brif v{condition}, {first}, {second}"));
        }
        self.line(format!("block{block}(v{merged}: i32):"));
        merged
    }

    fn open_loop(
        &mut self,
        [_, a, b, form]: Statement,
        statements: &mut dyn Iterator<Item = Statement>,
    ) -> u32 {
        let start = if a < 128 { self.int(0) } else { self.operand(a) };
        let (bound, step) = (self.operand(b | 1), self.int(pick(&[1, 1, 2, 3], form)));
        let test = format!("icmp {}", pick(&["slt", "ult", "sle", "ne"], form / 4));
        let [header, body, exit, i, sum, last] = [(); 6].map(|()| self.id());
        self.line(format!("    jump block{header}(v{start}, v{})", self.sum));
        self.line(format!("block{header}(v{i}: i32, v{sum}: i32):"));
        if form < 128 {
            let more = self.def(format!("{test} v{i}, v{bound}"));
            self.line(format!("    brif v{more}, block{body}, block{exit}(v{sum})\nblock{body}:"));
        }
        self.values.push(i);
        let outside = self.values.len();
        (self.sum, self.depth) = (sum, self.depth + 1);
        self.body(statements);
        let next = self.def(format!("iadd v{i}, v{step}"));
        let again = format!("block{header}(v{next}, v{})", self.sum);
        if form < 128 {
            self.line(format!("    jump {again}"));
        } else {
            let more = self.def(format!("{test} v{next}, v{bound}"));
            self.line(format!("    brif v{more}, {again}, block{exit}(v{})", self.sum));
        }
        self.line(format!("block{exit}(v{last}: i32):"));
        self.values.truncate(outside);
        (self.sum, self.depth) = (last, self.depth - 1);
        i
    }
}
