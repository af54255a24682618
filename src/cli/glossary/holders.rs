//! The variables that hold a value, by the debug records that say so.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use chrec::ir::{DebugExpr, DebugKind, DebugRecord, Holding, SourceVariable};
use chrec::scev::Signedness;
use chrec::{Inst, Value};

use super::paths::{Path, Reach};
use super::{Glossary, Term};
use crate::sites::{self, is_in_library};
use crate::style::printable;

/// How many records are looked at for one value, and for one name at one point.
const RECORDS: usize = 128;

/// How well a kind of name serves a reader, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// One of the function's own variables.
    Own,
    /// The place that it was read from.
    Read,
    /// A part of one of the function's variables, which may well be a loop's iterator.
    Part,
    /// A variable of one of the user's functions that was inlined.
    Inlined,
    /// A variable that the compiler has made.
    Artificial,
}

/// The records of a function, in program order.
#[derive(Default)]
pub(super) struct Ledger<'a> {
    entries: Vec<Entry<'a>>,
    by_value: HashMap<Value, Vec<usize>>,
    by_name: HashMap<Cow<'a, str>, Namesakes>,
}

#[derive(Default)]
struct Namesakes {
    entries: Vec<usize>,
    /// The fewest inlined calls of any.
    outermost: OnceCell<Option<u32>>,
}

struct Entry<'a> {
    point: Inst,
    record: &'a DebugRecord,
    variable: OnceCell<Option<SourceVariable>>,
    /// What of the variable equals the record's value.
    held: OnceCell<Option<Path>>,
}

impl Entry<'_> {
    fn value(&self) -> Option<Value> {
        let &DebugExpr::Value(value) = self.record.operands.first()? else { return None };
        Some(value)
    }
}

impl<'a> Glossary<'a> {
    fn ledger(&self) -> &Ledger<'a> {
        self.ledger.get_or_init(|| {
            let (func, mut ledger) = (self.func(), Ledger::default());
            let Some(variables) = self.source.variables().filter(|_| func.has_debug_records())
            else {
                return ledger;
            };
            let blocks = self.scev.loops().dominators().reverse_postorder();
            for point in blocks.iter().flat_map(|&block| func.insts(block)) {
                for record in func.debug_records(point) {
                    let Some(name) = variables.name(record) else { continue };
                    let entry =
                        Entry { point, record, variable: OnceCell::new(), held: OnceCell::new() };
                    if let Some(value) = entry.value() {
                        ledger.by_value.entry(value).or_default().push(ledger.entries.len());
                    }
                    if record.kind != DebugKind::Home {
                        ledger.by_name.entry(name).or_default().entries.push(ledger.entries.len());
                    }
                    ledger.entries.push(entry);
                }
            }
            ledger
        })
    }

    fn entries_of(&self, value: Value) -> impl Iterator<Item = &Entry<'a>> {
        let ledger = self.ledger();
        let positions = ledger.by_value.get(&value).into_iter().flatten();
        positions.take(RECORDS).map(|&position| &ledger.entries[position])
    }

    /// The `self` or `__n` of a library's inlined function would mean nothing to the reader.
    fn variable<'e>(&self, entry: &'e Entry<'a>) -> Option<&'e SourceVariable> {
        let own_file = || self.file.get_or_init(|| sites::file_of(self.source, self.func()));
        let is_foreign = |it: &SourceVariable| {
            let location = it.location.as_ref().filter(|_| it.inlined_calls > 0);
            location.is_some_and(|at| is_in_library(at) && own_file().as_ref() != Some(&at.file))
        };
        let read = || self.source.variables()?.variable(entry.record).filter(|it| !is_foreign(it));
        entry.variable.get_or_init(read).as_ref()
    }

    pub(super) fn declared(&self, value: Value) -> Option<SourceVariable> {
        self.source.variables()?.declared(self.func(), value)
    }

    /// The variables that live at an address.
    pub(super) fn homes(&self, address: Value) -> Vec<SourceVariable> {
        let recorded = self.entries_of(address).filter_map(|entry| self.variable(entry));
        let is_home = |it: &SourceVariable| it.holding == Holding::Address;
        let recorded = recorded.filter(|it| is_home(it)).cloned();
        recorded.chain(self.declared(address).filter(is_home)).collect()
    }

    /// A term for each variable that holds the value at some time, in the order in which they get it.
    pub(super) fn holders(&self, value: Value, point: Inst) -> Vec<Term> {
        let is_yet_to_come =
            self.func().def_inst(value).is_some_and(|it| !self.precedes(it, point));
        let mut terms: Vec<Term> = Vec::new();
        for entry in self.entries_of(value) {
            let Some((variable, path)) = self.variable(entry).zip(self.held(entry)) else {
                continue;
            };
            if terms.iter().all(|known| known.text != path.text) {
                let is_current = match is_yet_to_come {
                    true => self.is_in_loop_at(point, entry.point) != Some(false),
                    false => {
                        self.holds_at(variable, value, point) && self.is_declared(variable, point)
                    }
                };
                let moves = !is_yet_to_come && self.moves_in_loop(&variable.name, point);
                terms.push(Term { moves, ..term(variable, path.clone(), is_current) });
            }
        }
        // Such a variable is the value itself, and has no other.
        let declared = self.declared(value).filter(|it| it.holding == Holding::Bits);
        let path = |it: &SourceVariable| Path::new(printable(&it.name).to_string(), it.ty);
        terms
            .extend(declared.filter(|it| !it.name.is_empty()).map(|it| term(&it, path(&it), true)));
        terms
    }

    fn held<'e>(&self, entry: &'e Entry<'a>) -> Option<&'e Path> {
        let find = || {
            // What is remembered must not depend on the fuel that was left.
            let left = self.fuel.get();
            let path =
                self.afresh(|| self.whole(self.variable(entry)?, entry.value()?, entry.point));
            self.fuel.set(left);
            path
        };
        entry.held.get_or_init(find).as_ref()
    }

    /// The variable, or the part of it, that is the same number as the value.
    fn whole(&self, variable: &SourceVariable, value: Value, point: Inst) -> Option<Path> {
        let narrowest = match variable.holding {
            Holding::Bits => None,
            Holding::Converted(bits) => Some(bits),
            _ => return None,
        };
        let (ty, bits) = (variable.ty?, self.func().ty(value).bits());
        let bytes = variable.part.clone().or_else(|| Some(0..self.source_type(ty)?.size?))?;
        let size = bytes.end - bytes.start;
        let reach = Reach::new(bytes.start.try_into().ok()?, size, bits.is_some());
        let path = self.descend(Path::new(printable(&variable.name).to_string(), ty), reach)?;
        let (Some(bits), Ok(room)) = (bits, u32::try_from(size.saturating_mul(8))) else {
            return bits.is_none().then_some(path);
        };

        // Compilers widen counters, and leave it to the debugger to ignore the high bits.
        let fits = |sign, bits: u32| {
            let limits = match (sign, bits) {
                (_, 0 | 127..) => return false,
                (Some(Signedness::Signed), _) => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
                (Some(Signedness::Unsigned), _) => 0..=(1 << bits) - 1,
                (None, _) => 0..=(1 << (bits - 1)) - 1,
            };
            let reading = sign.unwrap_or(Signedness::Unsigned);
            self.scev.is_between(value, reading, limits, point) == Ok(true)
        };
        let sign = path.ty.and_then(|ty| self.signedness(ty));
        let is_same = match narrowest {
            // No conversion changes a number that is not negative in the narrowest of the types.
            Some(narrowest) => sign.is_some() && fits(None, narrowest.min(room).min(bits)),
            None if bits > room => sign.is_some() && fits(sign, room),
            None => bits == room || (bits == 1 && sign == Some(Signedness::Unsigned)),
        };
        is_same.then_some(path)
    }

    /// The records of the variables of some name, in program order: those up to `point`, and the rest.
    fn namesakes(
        &self,
        name: &str,
        point: Inst,
    ) -> [impl DoubleEndedIterator<Item = &Entry<'a>>; 2] {
        let ledger = self.ledger();
        let positions = ledger.by_name.get(name).map_or(&[][..], |it| &it.entries);
        let end = positions.partition_point(|&it| !self.precedes(point, ledger.entries[it].point));
        <[_; 2]>::from(positions.split_at(end))
            .map(|part| part.iter().map(|&it| &ledger.entries[it]))
    }

    /// Whether a local variable has taken the name of a global before `point`.
    pub(super) fn is_hidden(&self, name: &str, point: Inst) -> bool {
        let [earlier, _] = self.namesakes(name, point);
        earlier.take(RECORDS).any(|it| self.variable(it).is_some_and(|it| it.inlined_calls == 0))
    }

    /// Whether the loop that starts at `point` assigns to the name.
    fn moves_in_loop(&self, name: &str, point: Inst) -> bool {
        let [_, later] = self.namesakes(name, point);
        later.take(RECORDS).any(|it| self.is_in_loop_at(point, it.point) == Some(true))
    }

    /// `None` if no loop starts in the block of `point`.
    fn is_in_loop_at(&self, point: Inst, inst: Inst) -> Option<bool> {
        let (func, forest) = (self.func(), self.scev.loops());
        Some(forest.contains(forest.headed_by(func.block_of(point))?, func.block_of(inst)))
    }

    /// An optimiser may give a variable its value long before the source declares it.
    fn is_declared(&self, variable: &SourceVariable, point: Inst) -> bool {
        let declaration = variable.location.as_ref().filter(|_| variable.inlined_calls == 0);
        let here = || sites::outermost(self.source, self.func(), point);
        declaration
            .is_none_or(|it| here().is_none_or(|at| at.file != it.file || at.line >= it.line))
    }

    /// Whether the last word on the variable's name before `point` is that it has this value.
    fn holds_at(&self, variable: &SourceVariable, value: Value, point: Inst) -> bool {
        let ledger = self.ledger();
        let Some(namesakes) = ledger.by_name.get(variable.name.as_str()) else { return false };
        let entry = |&position: &usize| &ledger.entries[position];
        // Reports use the caller's names, so a callee must not take one of them.
        let outermost = || {
            let variables = namesakes.entries.iter().filter_map(|it| self.variable(entry(it)));
            variables.map(|it| it.inlined_calls).min()
        };
        let depth = variable.inlined_calls;
        if depth > 0 && *namesakes.outermost.get_or_init(outermost) != Some(depth) {
            return false;
        }
        let is_rival = |other: &SourceVariable| {
            let parts = other.part.as_ref().zip(variable.part.as_ref());
            other.inlined_calls == depth
                && parts.is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
        };
        let horizon =
            self.horizon(self.func().def_block(value).unwrap_or(self.func().entry()), point);
        let [earlier, _] = self.namesakes(&variable.name, horizon);
        let mut earlier = earlier.rev().take(RECORDS);
        earlier.find(|it| self.variable(it).is_some_and(is_rival)).is_some_and(|last| {
            let [from, to] = [last.point, point].map(|inst| self.func().block_of(inst));
            last.value() == Some(value)
                && self.held(last).is_some()
                && self.scev.loops().dominators().dominates(from, to)
        })
    }
}

fn term(variable: &SourceVariable, Path { text, ty, .. }: Path, is_current: bool) -> Term {
    let standing = match variable {
        SourceVariable { is_artificial: true, .. } => Standing::Artificial,
        SourceVariable { inlined_calls: 1.., .. } => Standing::Inlined,
        SourceVariable { part: Some(_), .. } => Standing::Part,
        _ => Standing::Own,
    };
    let declared_on = variable.location.as_ref().map(|it| it.line).filter(|&line| line > 0);
    Term { text, is_current, moves: false, standing, ty, declared_on }
}
