//! Writes an instruction from its original text, with what has changed filled in.

use chrec_ir::{Behavior, Block, Flags, Inst, Opcode, Promises, Value, ValueDef};
use smallvec::SmallVec;

use super::Writer;
use super::values::Wanted;
use crate::error::Result;
use crate::lexer::is_name_byte;
use crate::source::{Fill, Hole, Record};
use crate::span::Span;
use crate::text::{Short, Text};

impl Writer<'_> {
    /// Whether the instruction has as many operands and successors as its text, and indices as wide.
    #[inline]
    pub(super) fn fits(&self, inst: Inst, record: &Record) -> bool {
        let (func, holes) = (self.func, self.tables.holes(record.holes));
        let (opcode, operands) = (func.opcode(inst), func.operands(inst));
        let is_retyped = |hole: &Hole| match hole.fill {
            Fill::Operand { index, value, .. } => {
                let now = operands[index as usize];
                now != value && func.ty(now) != func.ty(value)
            }
            _ => false,
        };
        match opcode {
            Opcode::Phi => holes.iter().any(|hole| matches!(hole.fill, Fill::Incoming(_))),
            _ if operands.len() != record.operands as usize => false,
            Opcode::PtrAdd => !holes.iter().any(is_retyped),
            _ if opcode.is_terminator() => {
                func.succs(func.block_of(inst)).len() == record.targets as usize
            }
            _ => true,
        }
    }

    #[inline]
    pub(super) fn template(&mut self, inst: Inst, record: &Record) -> Result<()> {
        let (func, holes) = (self.func, self.tables.holes(record.holes));
        let operands = func.operands(inst);
        let keeps_flags = func.flags(inst) == record.flags;
        let is_pinned = func.effects(inst).behavior.contains(Behavior::PINNED);
        let mut copied = record.span.start;
        let mut has_entries = false;
        for hole in holes {
            let before = Span { start: copied, end: hole.span.start };
            match hole.fill {
                Fill::Operand { index, value, ty } => {
                    let now = operands[index as usize];
                    if now == value && self.text[before.end as usize] != b'%' {
                        continue;
                    }
                    self.put_apart(before);
                    // A constant has no sigil to part it from its type, as in `i8%a`.
                    self.end_word();
                    let now = if is_pinned { self.through_copies(now) } else { now };
                    self.put_value(inst, now, Wanted::Exactly(ty))?;
                }
                Fill::Target { index, .. } => {
                    self.put_apart(before);
                    self.put_block(func.succs(func.block_of(inst))[index as usize]);
                }
                Fill::Incoming(_) => {
                    self.put_apart(before);
                    if !std::mem::replace(&mut has_entries, true) {
                        self.phi_entries(inst, holes)?;
                    }
                }
                Fill::Flags | Fill::Regular if keeps_flags => continue,
                _ if self.still_holds(inst, record, hole) => continue,
                fill => {
                    self.put_apart(before);
                    self.fill(inst, record, fill)?;
                }
            }
            copied = hole.span.end;
        }
        self.put_apart(Span { start: copied, end: record.span.end });
        Ok(())
    }

    /// Copies text that starts with a token. A quote or a bracket that parted that token from the
    /// one before may be gone.
    #[inline(always)]
    fn put_apart(&mut self, span: Span) {
        if span.is_empty() {
            return;
        }
        if is_name_byte(self.text[span.start as usize]) {
            self.end_word();
        }
        self.out.put(Short::<48>(self.text, span));
    }

    #[inline(always)]
    fn end_word(&mut self) {
        if self.out.last().is_some_and(|&byte| is_name_byte(byte)) {
            self.out.put(" ");
        }
    }

    /// Whether the text of a hole for a token or an annotation can stay.
    #[inline]
    fn still_holds(&self, inst: Inst, record: &Record, hole: &Hole) -> bool {
        let func = self.func;
        let keeps_promises = || {
            let promises = func.results(inst).next().and_then(|result| func.promises(result));
            !record.has_promises
                || promises.is_some_and(|promises| *promises != Promises::default())
        };
        match hole.fill {
            Fill::Mention { value, .. } => value.is_none(),
            Fill::Align(align) | Fill::ImpliedAlign(align) => match func.opcode(inst) {
                Opcode::Load | Opcode::Store | Opcode::StackSlot => {
                    func.access(inst).align == 1 << align
                }
                _ => true,
            },
            Fill::Promise => !func.is_speculated(inst) && keeps_promises(),
            Fill::TiedToOperand => {
                let is_same = |hole: &Hole| match hole.fill {
                    Fill::Operand { index, value, .. } => {
                        func.operands(inst)[index as usize] == value
                    }
                    _ => true,
                };
                !func.is_speculated(inst) && self.tables.holes(record.holes).iter().all(is_same)
            }
            Fill::Unknown => {
                let is_original = func.origin(inst).is_some_and(|it| it.as_u32() == inst.as_u32());
                is_original && !func.is_speculated(inst) && func.block_of(inst) == record.block
            }
            Fill::Parallel => !func.is_speculated(inst) && self.keeps_iterations(),
            Fill::Groups(_) => {
                !func.is_speculated(inst)
                    && self.keeps_iterations()
                    && self.new_groups(inst).is_empty()
            }
            Fill::Alias => !func.is_speculated(inst) && func.access(inst).tag == record.tag,
            Fill::Immutable => func.access(inst).immutable,
            Fill::Location(_) => !func.is_speculated(inst),
            _ => false,
        }
    }

    /// Writes what takes the place of a hole's text, if anything does.
    #[inline(never)]
    fn fill(&mut self, inst: Inst, record: &Record, fill: Fill) -> Result<()> {
        let func = self.func;
        match fill {
            Fill::Mention { value, ty } => {
                let chain = std::iter::successors(value, |&token| func.replacement(token));
                let survives =
                    |&token: &Value| func.has_value(token) && func.def(token) != ValueDef::Poison;
                let token = chain.take(func.value_capacity()).find(survives);
                let token = token.ok_or_else(|| self.refuse(inst, "its token was removed"))?;
                self.put_value(inst, token, Wanted::Exactly(ty))?;
            }
            Fill::Flags => self.put_flags(inst, record.flags),
            Fill::Regular => self.out.put(if func.flags(inst).contains(Flags::REGULAR) {
                "true"
            } else {
                "false"
            }),
            Fill::Align(_) => self.out.put(func.access(inst).align),
            Fill::ImpliedAlign(_) => self.out.put((", align ", func.access(inst).align)),
            Fill::Location(_) if func.opcode(inst) == Opcode::Call => self.put_no_line(),
            _ => {}
        }
        Ok(())
    }

    /// Looks through the phis that passes made to carry one value out of loops. Lifetime markers
    /// and `swifterror` arguments must name their `alloca` itself.
    fn through_copies(&self, mut value: Value) -> Value {
        let func = self.func;
        while let Some(phi) =
            func.def_inst(value).filter(|&inst| func.is_phi(inst) && func.origin(inst).is_none())
            && let [first, rest @ ..] = func.operands(phi)
            && rest.iter().all(|other| other == first)
            && self.dominators().is_reachable(func.block_of(phi))
            && self.dominators().is_available(func, *first, phi)
        {
            value = *first;
        }
        value
    }

    #[inline(always)]
    pub(super) fn put_block(&mut self, block: Block) {
        self.out.put(("%", self.names.block(block)));
    }

    /// Writes a phi's entries: first those that its text had, in their order.
    pub(super) fn phi_entries(&mut self, phi: Inst, holes: &[Hole]) -> Result<()> {
        let func = self.func;
        let (edges, operands) = (func.preds(func.block_of(phi)), func.operands(phi));
        for (rank, hole) in holes.iter().enumerate().rev() {
            if let Fill::Incoming(from) = hole.fill {
                self.listed[from.as_u32() as usize] = Some((phi, rank));
            }
        }
        let rank = |from: Block| {
            self.listed[from.as_u32() as usize]
                .filter(|entry| entry.0 == phi)
                .map_or(usize::MAX, |entry| entry.1)
        };
        let entries =
            edges.iter().zip(operands).map(|(edge, &value)| (rank(edge.from), edge.from, value));
        let mut entries: SmallVec<[_; 4]> = entries.collect();
        entries.sort_unstable();
        if entries.array_windows().any(|[a, b]| a.1 == b.1 && a.2 != b.2) {
            return Err(self.refuse(phi, "two edges from one block carry different values"));
        }
        let wanted = self.own_type(func.result(phi));
        for (position, &(_, from, value)) in entries.iter().enumerate() {
            if position > 0 {
                self.out.put(",");
            }
            self.out.put(" [ ");
            self.put_incoming(phi, from, value, wanted)?;
            self.out.put((", %", self.names.block(from), " ]"));
        }
        Ok(())
    }
}
