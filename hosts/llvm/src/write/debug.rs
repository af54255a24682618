//! Writes debug records. A variable may lose its value, but never shows a wrong one.

use std::ops::Range;

use chrec_ir::{DebugExpr, DebugKind, DebugRecord, Inst, Origin, Value};

use super::Writer;
use super::dwarf::Program;
use crate::expression::Expression;
use crate::lexer::Lexer;
use crate::source::{self, Fill};
use crate::text::Text;
use crate::types::Ty;

const VALUE_INTRINSIC: &str = "llvm.dbg.value";

/// A value that a record's text names.
struct Mention {
    span: Range<usize>,
    ty: Ty,
    /// What it is now; `None` if it is a constant, whose text is still good.
    operand: Option<DebugExpr>,
}

/// The new text of a record's first and third argument.
type Arguments = (Vec<u8>, Option<String>);

impl Writer<'_> {
    /// Writes the records that stand before an instruction.
    pub(super) fn debug_records(&mut self, point: Inst) {
        let func = self.func;
        for record in func.debug_records(point) {
            if let Some(text) = self.tables.debug_records.get(record.origin.as_u32() as usize) {
                self.debug_record(record, text, point);
            }
        }
    }

    fn debug_record(&mut self, record: &DebugRecord, text: &source::DebugRecord, point: Inst) {
        let source::DebugArguments { kind, word, location, expression } = text.arguments;
        let mut mentions = self.mentions(record, text, point);
        // An assignment's address follows its value.
        let inside = mentions.partition_point(|it| it.span.start < location.end as usize);
        let others = mentions.split_off(inside);
        let described = self.describe(record.kind, text, &mentions, point);
        let (new_location, new_expression) = match (described, record.kind) {
            (Some(arguments), _) => arguments,
            (None, DebugKind::Home) => return,
            (None, DebugKind::Marker) => (self.unknown(&mentions), None),
            (None, _) => (self.unknown(&mentions), Some(self.expression(text).fragment_only())),
        };

        // A declaration holds for the whole function, so it cannot serve a variable that comes and goes.
        let comes_back = record.kind == DebugKind::Home && self.roams(record.origin);
        let new_expression = match new_expression {
            None if comes_back => Some(self.expression(text).dereferenced().to_string()),
            Some(_) if comes_back => return,
            other => other,
        };

        let mut edits = vec![(location.range(), new_location)];
        edits.extend(new_expression.map(|new| (expression.range(), new.into_bytes())));
        for other in &others {
            let spelled = self.spell_plainly(other, point);
            let spelled = spelled.unwrap_or_else(|| self.unknown(std::slice::from_ref(other)));
            edits.push((other.span.clone(), spelled));
        }
        let is_call = self.text[text.span.start as usize] != b'#';
        if kind == DebugKind::Home && (record.kind != kind || comes_back) {
            edits.insert(0, (word.range(), b"value".to_vec()));
            if is_call && self.source.module.global_named(VALUE_INTRINSIC.as_bytes()).is_none() {
                let line = format!("declare void @{VALUE_INTRINSIC}(metadata, metadata, metadata)");
                self.additions.push(line.into_bytes());
            }
        }

        self.out.put(if is_call { "  " } else { "    " });
        let mut copied = text.span.start as usize;
        for (span, new) in edits {
            self.out.put((&self.text[copied..span.start], &new[..]));
            copied = span.end;
        }
        self.out.put((&self.text[copied..text.span.end as usize], "\n"));
    }

    /// Whether a variable that has a home is elsewhere for some of the time.
    fn roams(&self, variable: Origin) -> bool {
        let func = self.func;
        let roaming = self.roaming.get_or_init(|| {
            let insts = func.blocks().flat_map(|block| func.insts(block));
            let records = insts.flat_map(|inst| func.debug_records(inst));
            records.filter(|it| it.kind != DebugKind::Home).map(|it| it.origin).collect()
        });
        roaming.contains(&variable)
    }

    fn mentions(
        &self,
        record: &DebugRecord,
        text: &source::DebugRecord,
        point: Inst,
    ) -> Vec<Mention> {
        let mut operands = record.operands.iter();
        let mention = |hole: &source::Hole| {
            let Fill::Mention { value, ty } = hole.fill else { return None };
            let now = |operand| self.func.debug_operand(operand, point, self.dominators());
            let operand = value.map(|_| operands.next().map_or(DebugExpr::Unknown, now));
            Some(Mention { span: hole.span.range(), ty, operand })
        };
        self.tables.holes(text.holes).iter().filter_map(mention).collect()
    }

    /// The arguments for what a record says now, unless that cannot be told.
    fn describe(
        &mut self,
        kind: DebugKind,
        text: &source::DebugRecord,
        mentions: &[Mention],
        point: Inst,
    ) -> Option<Arguments> {
        if kind == DebugKind::End {
            return None;
        }
        let is_promoted = text.arguments.kind != kind;
        let plain: Option<Vec<_>> =
            mentions.iter().map(|it| self.spell_plainly(it, point)).collect();
        if let Some(spelled) = plain {
            let span = text.arguments.location.range();
            let (mut location, mut copied) = (Vec::new(), span.start);
            for (mention, new) in mentions.iter().zip(spelled) {
                location.put((&self.text[copied..mention.span.start], &new[..]));
                copied = mention.span.end;
            }
            location.put(&self.text[copied..span.end]);
            let expression = match is_promoted {
                true => Some(self.expression(text).of_contents()?.to_string()),
                false => None,
            };
            return Some((location, expression));
        }

        let mut expression = self.expression(text);
        if is_promoted {
            expression = expression.of_contents()?;
        }
        let word = self.source.types.modelled(Ty::Ptr(0)).bits()?;
        let mut program = Program::new(self.func, word, self.source.module.version());
        for mention in mentions {
            program.add_operand(mention.operand.as_ref(), &self.text[mention.span.clone()])?;
        }
        let (inputs, expression) = program.finish(&expression, kind)?;
        let mut spelled = Vec::new();
        for input in inputs {
            spelled
                .push(input.map_or_else(|text| Some(text.to_vec()), |it| self.spell(it, point))?);
        }
        let location = match &spelled[..] {
            [only] if !expression.is_variadic() => only.clone(),
            all => [b"!DIArgList(", &all.join(&b", "[..])[..], b")"].concat(),
        };
        Some((location, Some(expression.to_string())))
    }

    fn expression(&self, text: &source::DebugRecord) -> Expression {
        let module = self.source.module;
        let node =
            module.node_at(&Lexer::new(module.text, text.arguments.expression.start as usize));
        node.map(|node| Expression::read(module, node)).unwrap_or_default()
    }

    /// `type value`, if a debugger need compute nothing.
    fn spell_plainly(&mut self, mention: &Mention, point: Inst) -> Option<Vec<u8>> {
        match mention.operand {
            None => Some(self.text[mention.span.clone()].to_vec()),
            Some(DebugExpr::Value(value)) => self.spell(value, point),
            Some(DebugExpr::Const(ref int)) => Some(format!("i{} {int}", int.bits()).into_bytes()),
            Some(_) => None,
        }
    }

    fn spell(&mut self, value: Value, point: Inst) -> Option<Vec<u8>> {
        self.capture(|writer| writer.put_typed(point, value)).ok()
    }

    fn unknown(&self, mentions: &[Mention]) -> Vec<u8> {
        let mut spelled = Vec::new();
        self.source.types.print(&mut spelled, mentions.first().map_or(Ty::BOOL, |it| it.ty));
        spelled.put(" poison");
        spelled
    }

    /// In a function with debug information, a call needs a location even if it has no line.
    pub(super) fn put_no_line(&mut self) {
        if let Some(subprogram) = self.tables.subprogram.clone() {
            self.out.put((", !dbg !DILocation(line: 0, scope: ", &self.text[subprogram], ")"));
        }
    }
}
