//! A small language for loop nests, and its translation to LLVM text.
//!
//! ```text
//! for i in 0..n by 2 { if i < m { a[i * m + 1]:8 = b[i] + 1; } a += s; memset(a + i, 4 * m); }
//! ```
//!
//! `a`, `b` and `c` point to words of 4 bytes, and `:8` is the size of an access. `n`, `m` and `s` are
//! integers. `t` is a local array, which lives within each `scope { }`. `for i down 0..n` runs backwards.
//! Any other name before `(` is a call, which takes a pointer.

use std::fmt::Write;

/// How a compiler might have translated the source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Style {
    pub(crate) bits: u32,
    /// Integers are signed, and do not overflow. Otherwise they are unsigned, and wrap.
    pub(crate) is_signed: bool,
    pub(crate) in_bounds: bool,
    pub(crate) restrict: bool,
    pub(crate) is_rotated: bool,
}

impl Style {
    pub(crate) const INT: Self =
        Self { bits: 32, is_signed: true, in_bounds: true, restrict: true, is_rotated: false };
    pub(crate) const LONG: Self = Self { bits: 64, ..Self::INT };
    pub(crate) const SIZE: Self = Self { is_signed: false, ..Self::LONG };
}

const CALLEES: &str = "
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
define void @put(ptr %p) {
  store i32 1, ptr %p, align 1
  ret void
}
define void @put_two(ptr %p) {
  %next = getelementptr i32, ptr %p, i64 1
  call void @put(ptr %p)
  call void @put(ptr %next)
  ret void
}
define void @peek_back(ptr %p) {
  %last = getelementptr i32, ptr %p, i64 -1
  %word = load i32, ptr %last, align 1
  ret void
}
";

/// A module whose last function is `@f(a, b, c, n, m, s)`.
pub(crate) fn compile(source: &str, style: Style) -> String {
    let spaced = "{}[]()+-*/<=!;:,"
        .chars()
        .fold(source.replace("..", " .. "), |text, c| text.replace(c, &format!(" {c} ")));
    let (tokens, ty) = (spaced.split_whitespace().rev().collect(), format!("i{}", style.bits));
    let mut compiler = Compiler { tokens, style, ty: ty.clone(), code: String::new(), names: 0 };
    compiler.statements();
    assert!(compiler.tokens.is_empty(), "`{source}` goes on after its end");

    let restrict = if style.restrict { "noalias" } else { "" };
    let pointers = ["a", "b", "c"].map(|name| format!("ptr {restrict} %{name}.0")).join(", ");
    let integers = ["n", "m", "s"].map(|name| format!("{ty} %{name}.0")).join(", ");
    let mut text = format!("{CALLEES}define void @f({pointers}, {integers}) mustprogress {{\n");
    for name in "abcnmsijkl".chars() {
        let ty = if name < 'd' { "ptr" } else { &ty };
        writeln!(text, "%{name} = alloca {ty}").unwrap();
        if !"ijkl".contains(name) {
            writeln!(text, "store {ty} %{name}.0, ptr %{name}").unwrap();
        }
    }
    format!("{text}%t = alloca [16 x i32]\n{}ret void\n}}\n", compiler.code)
}

struct Compiler<'t> {
    /// The last comes next.
    tokens: Vec<&'t str>,
    style: Style,
    ty: String,
    code: String,
    names: u32,
}

impl<'t> Compiler<'t> {
    fn eat(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) {
        assert_eq!(self.next(), token);
    }

    fn next(&mut self) -> &'t str {
        self.tokens.pop().expect("the source ends early")
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn emit(&mut self, line: String) {
        writeln!(self.code, "{line}").unwrap();
    }

    fn value(&mut self, operation: String) -> String {
        let name = self.name("%v");
        self.emit(format!("{name} = {operation}"));
        name
    }

    fn signed(&self, yes: &'static str, no: &'static str) -> &'static str {
        if self.style.is_signed { yes } else { no }
    }

    fn arithmetic(&mut self, operation: &str, a: &str, b: &str) -> String {
        self.value(format!("{operation} {} {} {a}, {b}", self.signed("nsw", ""), self.ty))
    }

    fn convert(&mut self, value: String, from: u32, to: u32) -> String {
        let cast = if from > to { "trunc" } else { self.signed("sext", "zext") };
        if from == to { value } else { self.value(format!("{cast} i{from} {value} to i{to}")) }
    }

    fn statements(&mut self) {
        while self.tokens.last().is_some_and(|&token| token != "}") {
            match self.next() {
                "for" => self.for_loop(),
                "if" => {
                    let (left, is_unequal) = (self.sum(), self.eat("!"));
                    self.expect(if is_unequal { "=" } else { "<" });
                    let predicate = if is_unequal { "ne" } else { self.signed("slt", "ult") };
                    let (right, label) = (self.sum(), self.name("if"));
                    let test = self.value(format!("icmp {predicate} {} {left}, {right}", self.ty));
                    self.emit(format!(
                        "br i1 {test}, label %{label}, label %{label}.end\n{label}:"
                    ));
                    self.body();
                    self.emit(format!("br label %{label}.end\n{label}.end:"));
                }
                "scope" => {
                    self.emit("call void @llvm.lifetime.start.p0(ptr %t)".into());
                    self.body();
                    self.emit("call void @llvm.lifetime.end.p0(ptr %t)".into());
                }
                name => {
                    self.simple_statement(name);
                    self.expect(";");
                }
            }
        }
    }

    fn body(&mut self) {
        self.expect("{");
        self.statements();
        self.expect("}");
    }

    fn for_loop(&mut self) {
        let (counter, is_down, ty) = (self.next(), self.next() == "down", self.ty.clone());
        let (low, (), high) = (self.sum(), self.expect(".."), self.sum());
        let step = if self.eat("by") { self.sum() } else { "1".into() };
        let (label, first) =
            (self.name(&format!("{counter}.loop")), if is_down { &high } else { &low });
        self.emit(format!("store {ty} {first}, ptr %{counter}\nbr label %{label}\n{label}:"));
        let now = self.value(format!("load {ty}, ptr %{counter}"));
        let (less, more) = if is_down { (&low, &now) } else { (&now, &high) };
        let test = self.value(format!("icmp {} {ty} {less}, {more}", self.signed("slt", "ult")));
        self.emit(format!("br i1 {test}, label %{label}.body, label %{label}.end\n{label}.body:"));
        if !is_down {
            self.body();
        }
        let next = self.arithmetic(if is_down { "sub" } else { "add" }, &now, &step);
        self.emit(format!("store {ty} {next}, ptr %{counter}"));
        if is_down {
            self.body();
        }
        self.emit(format!("br label %{label}\n{label}.end:"));
    }

    fn simple_statement(&mut self, name: &str) {
        if self.eat("+") {
            self.expect("=");
            let moved = self.element(name);
            self.emit(format!("store ptr {moved}, ptr %{name}"));
        } else if self.eat("(") {
            let (target, length) = (self.pointer(), |compiler: &mut Self| {
                let ((), length) = (compiler.expect(","), compiler.sum());
                compiler.convert(length, compiler.style.bits, 64)
            });
            let call = match name {
                "memset" => {
                    format!("llvm.memset.p0.i64(ptr {target}, i8 0, i64 {}, i1 0)", length(self))
                }
                "memmove" => {
                    let ((), source, length) = (self.expect(","), self.pointer(), length(self));
                    format!(
                        "llvm.memmove.p0.p0.i64(ptr {target}, ptr {source}, i64 {length}, i1 0)"
                    )
                }
                _ => format!("{name}(ptr {target})"),
            };
            self.expect(")");
            self.emit(format!("call void @{call}"));
        } else {
            let ((address, bits), (), value) = (self.cell(name), self.expect("="), self.sum());
            let value = self.convert(value, self.style.bits, bits);
            self.emit(format!("store i{bits} {value}, ptr {address}, align 1"));
        }
    }

    fn pointer(&mut self) -> String {
        let (name, ()) = (self.next(), self.expect("+"));
        self.element(name)
    }

    /// The address of the word whose index comes next.
    fn element(&mut self, array: &str) -> String {
        let base =
            if array == "t" { "%t".into() } else { self.value(format!("load ptr, ptr %{array}")) };
        let (index, flag) = (self.sum(), if self.style.in_bounds { "inbounds" } else { "" });
        let index = self.convert(index, self.style.bits, 64);
        self.value(format!("getelementptr {flag} i32, ptr {base}, i64 {index}"))
    }

    fn cell(&mut self, array: &str) -> (String, u32) {
        let ((), address, ()) = (self.expect("["), self.element(array), self.expect("]"));
        (address, 8 * if self.eat(":") { self.next().parse().unwrap() } else { 4 })
    }

    fn sum(&mut self) -> String {
        let mut sum = self.product();
        while let Some(sign) = self.tokens.pop_if(|token| ["+", "-"].contains(token)) {
            let term = self.product();
            sum = self.arithmetic(if sign == "+" { "add" } else { "sub" }, &sum, &term);
        }
        sum
    }

    fn product(&mut self) -> String {
        let mut product = self.atom();
        while let Some(sign) = self.tokens.pop_if(|token| ["*", "/", "%"].contains(token)) {
            let (factor, how, ty) = (self.atom(), self.signed("s", "u"), self.ty.clone());
            product = match sign {
                "*" => self.arithmetic("mul", &product, &factor),
                "/" => self.value(format!("{how}div {ty} {product}, {factor}")),
                _ => self.value(format!("{how}rem {ty} {product}, {factor}")),
            };
        }
        product
    }

    fn atom(&mut self) -> String {
        let ty = self.ty.clone();
        match self.next() {
            "(" => (self.sum(), self.expect(")")).0,
            "min" => {
                let ((), a, (), b, ()) =
                    (self.expect("("), self.sum(), self.expect(","), self.sum(), self.expect(")"));
                let test = self.value(format!("icmp {} {ty} {a}, {b}", self.signed("slt", "ult")));
                self.value(format!("select i1 {test}, {ty} {a}, {ty} {b}"))
            }
            array @ ("a" | "b" | "c" | "t") => {
                let (address, bits) = self.cell(array);
                let loaded = self.value(format!("load i{bits}, ptr {address}, align 1"));
                self.convert(loaded, bits, self.style.bits)
            }
            number if number.parse::<u64>().is_ok() => number.into(),
            name => self.value(format!("load {ty}, ptr %{name}")),
        }
    }
}
