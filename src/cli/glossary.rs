//! Speaks of a function's values as its source does.
//!
//! ```text
//! void f(int n) {                          line 1
//!   n = read();                                 2
//!   for (int i = 0; i < n + v->len; i++)        3
//! ```
//!
//! A variable has many values, so a name means something only at a point. At this loop, `n` is the
//! result of the call, and the parameter is `n@1`. A value that no variable holds is named by the place
//! that it was read from, as `v->len` is, and otherwise as in the IR.
//!
//! Nothing is read from the debug information until a name is asked for.

mod captions;
mod holders;
mod paths;
mod reads;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;

use chrec::ir::{Names, Opcode, Symbol, TypeId, ValueDef};
use chrec::loops::{AliasCache, program_order};
use chrec::scev::{Kind, Signedness};
use chrec::{Block, Expr, Function, Inst, Loop, ScalarEvolution, Value};

pub(crate) use self::captions::captions;
use self::holders::{Ledger, Standing};
pub(crate) use self::paths::Types;
use crate::hosts::Source;
use crate::names::callee;
use crate::sites;
use crate::style::printable;

/// How many values and types one name may be put together from. Bad metadata may form cycles.
const FUEL: u32 = 200;

/// The names of one function's values.
pub(crate) struct Glossary<'a> {
    scev: &'a ScalarEvolution<'a>,
    source: &'a dyn Source,
    ledger: OnceCell<Ledger<'a>>,
    /// The instructions that may write to memory, in program order.
    writers: OnceCell<Vec<Inst>>,
    symbols: OnceCell<HashMap<Symbol, Value>>,
    aliases: RefCell<AliasCache>,
    types: &'a Types,
    /// The file that the function is written in.
    file: OnceCell<Option<String>>,
    terms: RefCell<HashMap<(Value, Inst), Term>>,
    /// For each name with its line, the number of each value that has been given it.
    labels: RefCell<HashMap<String, HashMap<Value, usize>>>,
    fuel: Cell<u32>,
}

/// A value in the words of the source.
#[derive(Clone)]
pub(crate) struct Term {
    /// Such as `n` or `v->len`. It has no control characters.
    pub(crate) text: String,
    /// Whether the source means this very value by that text, at the point in question.
    pub(crate) is_current: bool,
    /// The loop at that point gives the variable other values, as it does its counter.
    moves: bool,
    standing: Standing,
    ty: Option<TypeId>,
    /// The line of its variable's declaration.
    declared_on: Option<u32>,
}

impl<'a> Glossary<'a> {
    pub(crate) fn new(
        scev: &'a ScalarEvolution<'a>,
        source: &'a dyn Source,
        types: &'a Types,
    ) -> Self {
        Self {
            scev,
            source,
            ledger: OnceCell::new(),
            writers: OnceCell::new(),
            symbols: OnceCell::new(),
            aliases: RefCell::default(),
            types,
            file: OnceCell::new(),
            terms: RefCell::default(),
            labels: RefCell::default(),
            fuel: Cell::new(FUEL),
        }
    }

    /// The names as they are meant just before an instruction.
    pub(crate) fn at(&self, point: Inst) -> Wording<'_, 'a> {
        Wording { glossary: self, point }
    }

    /// The names as they are meant when a loop is entered.
    pub(crate) fn at_loop(&self, lp: Loop) -> Wording<'_, 'a> {
        let header = self.scev.loops().header(lp);
        self.at(self.func().first_inst(header).expect("a block has a terminator"))
    }

    /// The value behind a leaf of an expression.
    pub(crate) fn value_of(&self, leaf: Expr) -> Option<Value> {
        match self.scev.kind(leaf).ok()? {
            Kind::Value(value) => Some(value),
            Kind::Frozen(inner) => self.value_of(inner),
            Kind::Symbol(symbol) => self.value_of_symbol(symbol),
            _ => None,
        }
    }

    /// The name with the line that gave the value, which no other value has: `n@12`, or `n@12#2`.
    pub(crate) fn label(&self, term: &Term, value: Value) -> String {
        let line = self.func().def_inst(value).and_then(|inst| self.line_of(inst));
        let line = line.or(term.declared_on).map(|line| format!("@{line}"));
        let label = format!("{}{}", term.text, line.as_deref().unwrap_or_default());
        let mut labels = self.labels.borrow_mut();
        let numbers = labels.entry(label.clone()).or_default();
        let next = numbers.len() + 1;
        match *numbers.entry(value).or_insert(next) {
            1 if line.is_some() => label,
            number => format!("{label}#{number}"),
        }
    }

    /// A phi has no line of its own, and takes that of its loop or its block.
    fn line_of(&self, inst: Inst) -> Option<u32> {
        let (func, block) = (self.func(), self.func().block_of(inst));
        let site = match func.is_phi(inst) {
            true => sites::of_loop(self.source, func, block),
            false => sites::of_inst(self.source, func, inst),
        };
        site.map(|site| site.own.line)
    }

    fn func(&self) -> &'a Function {
        self.scev.func()
    }

    fn value_of_symbol(&self, symbol: Symbol) -> Option<Value> {
        let symbols = self.symbols.get_or_init(|| {
            let symbol_of = |value| match self.func().def(value) {
                ValueDef::Symbol(symbol, _) => Some((symbol, value)),
                _ => None,
            };
            self.func().values().filter_map(symbol_of).collect()
        });
        symbols.get(&symbol).copied()
    }

    fn precedes(&self, a: Inst, b: Inst) -> bool {
        program_order(self.func(), self.scev.loops().dominators(), a, b).is_lt()
    }

    /// The latest instruction that may run between a block and a point. The way may lead through all of
    /// a loop around the point, but not of one that starts there.
    fn horizon(&self, from: Block, point: Inst) -> Inst {
        let (func, forest) = (self.func(), self.scev.loops());
        let around =
            forest.loop_of(func.block_of(point)).into_iter().flat_map(|lp| forest.ancestors(lp));
        let around = around
            .take_while(|&lp| !forest.contains(lp, from))
            .filter(|&lp| func.first_inst(forest.header(lp)) != Some(point));
        let latches = around.last().into_iter().flat_map(|lp| forest.back_edges(lp));
        let later = |a, b| if self.precedes(a, b) { b } else { a };
        latches.map(|edge| func.terminator(edge.from)).fold(point, later)
    }

    /// Starts on a name with all the fuel.
    fn afresh<T>(&self, work: impl FnOnce() -> T) -> T {
        self.fuel.set(FUEL);
        work()
    }

    fn spend(&self) -> Option<()> {
        self.fuel.set(self.fuel.get().checked_sub(1)?);
        Some(())
    }

    /// All the ways in which the source speaks of a value, the best first.
    fn terms(&self, value: Value, point: Inst) -> Vec<Term> {
        if self.spend().is_none() {
            return Vec::new();
        }
        let mut terms = self.holders(value, point);
        terms.extend(self.as_read(value, point));
        terms.sort_by_key(|it| {
            (it.standing > Standing::Read, !it.is_current, it.moves, it.standing)
        });
        terms
    }
}

/// The names at one point.
#[derive(Clone, Copy)]
pub(crate) struct Wording<'g, 'a> {
    glossary: &'g Glossary<'a>,
    point: Inst,
}

impl Wording<'_, '_> {
    pub(crate) fn term(&self, value: Value) -> Option<Term> {
        let Self { glossary, point } = *self;
        if let Some(known) = glossary.terms.borrow().get(&(value, point)) {
            return Some(known.clone());
        }
        let term = glossary.afresh(|| glossary.terms(value, point).into_iter().next())?;
        glossary.terms.borrow_mut().insert((value, point), term.clone());
        Some(term)
    }

    /// Whether both were read from one place, which holds the same at both times.
    pub(crate) fn are_one_read(&self, a: Value, b: Value) -> bool {
        let (glossary, func) = (self.glossary, self.func());
        let Some((a, b)) = func.def_inst(a).zip(func.def_inst(b)) else { return false };
        let (first, second) = if glossary.precedes(a, b) { (a, b) } else { (b, a) };
        let read = |inst| glossary.afresh(|| glossary.as_read(func.results(inst).next()?, second));
        read(first).zip(read(second)).is_some_and(|(a, b)| a.is_current && a.text == b.text)
    }

    /// The name of the variable that lives at an address.
    pub(crate) fn home(&self, address: Value) -> Option<String> {
        let mut homes = self.glossary.homes(address).into_iter();
        homes.find(|home| home.part.is_none()).map(|home| printable(&home.name).to_string())
    }

    /// A count or a condition of a loop, as a person would write it.
    pub(crate) fn formula(&self, expr: Expr, lp: Loop) -> String {
        let scev = self.glossary.scev;
        let formula = scev.formula(expr, lp, |leaf| self.signedness(self.glossary.value_of(leaf)?));
        scev.show_formula(&formula.expect("a count is an integer"), self).to_string()
    }

    /// That of the value's type in the source.
    pub(crate) fn signedness(&self, value: Value) -> Option<Signedness> {
        self.glossary.signedness(self.term(value)?.ty?)
    }
}

impl Names for Wording<'_, '_> {
    fn func(&self) -> &Function {
        self.glossary.func()
    }

    fn value(&self, value: Value) -> String {
        match self.term(value) {
            Some(term) if term.is_current => term.text,
            Some(term) => self.glossary.label(&term, value),
            None => self.func().show(value).to_string(),
        }
    }

    fn symbol(&self, symbol: Symbol) -> String {
        let name = |value| match self.func().ty(value).is_ptr() {
            true => self.home(value).map(|name| format!("&{name}")),
            false => self.term(value).map(|term| term.text),
        };
        let name = self.glossary.value_of_symbol(symbol).and_then(name);
        name.unwrap_or_else(|| self.func().symbol(symbol).name.clone())
    }

    fn cell(&self, load: Inst) -> Option<String> {
        Some(self.glossary.afresh(|| self.glossary.accessed(load, load))?.text)
    }

    /// "to `a[i]` at sum.c:4:9", or as much of that as is known.
    fn place(&self, inst: Inst) -> Option<String> {
        let (glossary, func) = (self.glossary, self.func());
        let object = match func.opcode(inst) {
            Opcode::Load => self.cell(inst).map(|path| format!("of {path} ")),
            Opcode::Store => self.cell(inst).map(|path| format!("to {path} ")),
            _ => callee(func, inst).map(|name| format!("to {name} ")),
        };
        let site = match sites::of_inst(glossary.source, func, inst) {
            Some(site) => format!("at {}", sites::briefly(&site.own)),
            None => format!("on line {}", func.line(inst)?),
        };
        Some(object.unwrap_or_default() + &site)
    }
}
