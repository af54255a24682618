//! Names a value by how it was read: `v->len`, `rows[i].width`, `strlen(s)`.
//!
//! Such a name is current only while a second read would give the same.

use chrec::ir::{Behavior, BinaryOp, Call, CastOp, Opcode, ValueDef};
use chrec::loops::accessed_type;
use chrec::{Inst, Value};

use super::holders::Standing;
use super::paths::{Path, Reach};
use super::{Glossary, Term};
use crate::names::demangled;
use crate::style::printable;

/// If more instructions than this write to memory after a read, it is taken to be stale.
const WRITERS: usize = 64;

/// Stands for an index that has no words. That does to describe an access, but not to name a value.
const UNTOLD: char = '…';

impl Glossary<'_> {
    pub(super) fn as_read(&self, value: Value, point: Inst) -> Option<Term> {
        let inst = self.func().def_inst(value)?;
        let read = |point| match self.func().opcode(inst) {
            Opcode::Load => self.accessed(inst, point),
            Opcode::Call => self.called(inst, point),
            _ => None,
        };
        // An address may have got its name only after the read.
        let told = |point| read(point).filter(|path| !path.text.contains(UNTOLD));
        let Path { text, ty, .. } =
            told(inst).or_else(|| told(point).filter(|_| self.precedes(inst, point)))?;
        // The variables in its text may have changed since, or the memory.
        let is_current = !self.precedes(inst, point)
            || (self.lasts(inst, point) && read(point).is_some_and(|later| later.text == text));
        Some(Term {
            text,
            is_current,
            moves: false,
            standing: Standing::Read,
            ty,
            declared_on: None,
        })
    }

    /// What a load or a store touches, in the names that are current at `point`.
    pub(super) fn accessed(&self, inst: Inst, point: Inst) -> Option<Path> {
        let (func, size) = (self.func(), self.func().access(inst).size?);
        let mut reach = Reach::new(0, size, accessed_type(func, inst)?.bits().is_some());
        let mut address = func.operands(inst)[0];
        loop {
            self.spend()?;
            if let ValueDef::Symbol(_, offset) = func.def(address) {
                reach.offset = reach.offset.checked_add(offset)?;
            }
            if let Some(path) = self.reached(address, &reach, point) {
                return Some(path);
            }
            let Some((Opcode::PtrAdd, &[base, ref indices @ ..])) = func.operation(address) else {
                let global = self.undescribed_global(address, &reach, size);
                return global.filter(|it| !self.is_hidden(&it.text, point));
            };
            let addressing = func.addressing(func.def_inst(address)?);
            reach.offset = reach.offset.checked_add(addressing.offset())?;
            for (&index, &scale) in indices.iter().zip(addressing.scales()).rev() {
                match func.as_const(index) {
                    Some(number) => {
                        let bytes = i64::try_from(number.to_i128()?).ok()?.checked_mul(scale)?;
                        reach.offset = reach.offset.checked_add(bytes)?;
                    }
                    None => {
                        let words =
                            self.operand(index, point).unwrap_or_else(|| UNTOLD.to_string());
                        reach.indices.insert(0, (words, scale));
                    }
                }
            }
            address = base;
        }
    }

    /// The bytes as a part of a variable that lives at `base`, or of what one points to.
    fn reached(&self, base: Value, reach: &Reach, point: Inst) -> Option<Path> {
        let is_global = matches!(self.func().def(base), ValueDef::Symbol(..));
        let homes = self.homes(base).into_iter();
        let mut homes = homes.filter(|home| !(is_global && self.is_hidden(&home.name, point)));
        let in_home = homes.find_map(|home| {
            let start = home.part.map_or(0, |part| part.start);
            let mut reach = reach.clone();
            reach.offset = reach.offset.checked_add_unsigned(start)?;
            self.descend(Path::new(printable(&home.name).to_string(), home.ty), reach)
        });
        // The holders of a symbol have its offset in them, and so has `reach`.
        if in_home.is_some() || is_global {
            return in_home;
        }
        let mut pointers = self.terms(base, point).into_iter().filter(|it| it.is_current);
        pointers.find_map(|it| self.follow(&Path::new(it.text, it.ty), reach.clone()))
    }

    /// A global that is defined elsewhere has no debug information, but its symbol names all of it.
    fn undescribed_global(&self, address: Value, reach: &Reach, size: u64) -> Option<Path> {
        let ValueDef::Symbol(symbol, _) = self.func().def(address) else { return None };
        let symbol = self.func().symbol(symbol);
        let name = symbol.name.strip_prefix('@').filter(|name| is_identifier(name))?;
        let is_all =
            reach.offset == 0 && reach.indices.is_empty() && symbol.object.as_ref()?.size == size;
        let name = demangled(name).unwrap_or_else(|| name.to_owned());
        is_all.then(|| Path::new(printable(&name).to_string(), None))
    }

    /// A call of a C function. In other languages, the symbol is too far from what the source says.
    fn called(&self, inst: Inst, point: Inst) -> Option<Path> {
        let Call::Named { name, arguments } = self.func().as_call(inst)? else { return None };
        if !is_identifier(name) || demangled(name).is_some() {
            return None;
        }
        let arguments = arguments.iter().map(|&it| self.operand(it, point));
        let arguments = arguments.collect::<Option<Vec<_>>>()?;
        Some(Path::new(format!("{name}({})", arguments.join(", ")), None))
    }

    /// An index or an argument: a name, a constant, or sums and products of those.
    fn operand(&self, value: Value, point: Inst) -> Option<String> {
        let func = self.func();
        if func.as_const(value).is_some() {
            return Some(func.show(value).to_string());
        }
        if let Some(term) = self.terms(value, point).into_iter().find(|term| term.is_current) {
            return Some(term.text);
        }
        self.spend()?;
        let enclosed = |value| {
            let text = self.operand(value, point)?;
            Some(if text.contains(" + ") || text.contains(" - ") {
                format!("({text})")
            } else {
                text
            })
        };
        match func.operation(value)? {
            (Opcode::Cast(CastOp::SExt | CastOp::ZExt), &[narrow]) => self.operand(narrow, point),
            (Opcode::Binary(BinaryOp::Add), &[a, b]) => {
                let (a, b) = (self.operand(a, point)?, self.operand(b, point)?);
                Some(b.strip_prefix('-').map_or(format!("{a} + {b}"), |b| format!("{a} - {b}")))
            }
            (Opcode::Binary(BinaryOp::Sub), &[a, b]) => {
                Some(format!("{} - {}", self.operand(a, point)?, enclosed(b)?))
            }
            (Opcode::Binary(BinaryOp::Mul), &[a, b]) => {
                Some(format!("{} * {}", enclosed(a)?, enclosed(b)?))
            }
            _ => None,
        }
    }

    /// Whether nothing on the way to `point` may change what an instruction has read.
    fn lasts(&self, reader: Inst, point: Inst) -> bool {
        let (func, forest) = (self.func(), self.scev.loops());
        let effects = func.effects(reader);
        if !effects.writes.is_empty() || effects.behavior.contains(Behavior::ORDERED) {
            return false;
        }
        let writers = self.writers.get_or_init(|| {
            let blocks = forest.dominators().reverse_postorder().iter();
            let insts = blocks.flat_map(|&block| func.insts(block));
            insts.filter(|&inst| !func.effects(inst).writes.is_empty()).collect()
        });
        let last = self.horizon(func.block_of(reader), point);

        let start = writers.partition_point(|&writer| !self.precedes(reader, writer));
        let count = writers[start..].partition_point(|&writer| self.precedes(writer, last));
        let may_change = |&writer: &Inst| {
            self.aliases.borrow_mut().may_depend(func, forest, writer, reader, &[])
        };
        count <= WRITERS && !writers[start..][..count].iter().any(may_change)
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}
