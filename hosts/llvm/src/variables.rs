//! Reads the variables of the source program from debug records and their metadata.
//!
//! ```text
//! #dbg_value(i64 %3, !20, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !21)
//! !20 = !DILocalVariable(name: "xs", line: 4, type: !9)
//! ```
//!
//! This says that `%3` is the second eight bytes of `xs`. The reader has kept only the record's place
//! in the text, so all is parsed here, when it is asked for.

mod types;

use std::borrow::Cow;

use chrec_ir::{
    DebugKind, DebugRecord, Function, Holding, SourceType, SourceVariable, TypeId, Value, ValueDef,
    Variables,
};
use smallvec::SmallVec;

use crate::expression::Expression;
use crate::lexer::{Lexer, Token};
use crate::module::metadata::Node;
use crate::source::{self, Fill};
use crate::span::Span;
use crate::{Module, Source};

impl Variables for Source<'_> {
    fn name(&self, record: &DebugRecord) -> Option<Cow<'_, str>> {
        self.module.text_field(self.nodes(self.text_of(record)?).next()?, "name")
    }

    fn variable(&self, record: &DebugRecord) -> Option<SourceVariable> {
        let (module, text) = (self.module, self.text_of(record)?);
        let nodes: SmallVec<[Node; 6]> = self.nodes(text).collect();
        let mut variable = module.source_variable(*nodes.first()?)?;
        // The location comes last, as an argument or as an attachment.
        let location = nodes.iter().rfind(|&&node| module.is_a(node, "DILocation"));
        variable.inlined_calls = location.map_or(0, |&it| module.inlined_calls(it).count() as u32);
        let expression = Expression::read(module, *nodes.get(1)?);
        if let Some((offset, size)) = expression.fragment_bits() {
            if offset % 8 != 0 || size % 8 != 0 {
                return Some(variable);
            }
            variable.part = Some(offset / 8..offset / 8 + size / 8);
        }
        variable.holding = match (text.arguments.kind, record.kind) {
            (_, DebugKind::End) => Holding::Other,
            (DebugKind::Home, DebugKind::Home) if expression.is_empty() => Holding::Address,
            // The slot has been promoted.
            (DebugKind::Home, _) if expression.is_empty() => Holding::Bits,
            (DebugKind::Home, _) => Holding::Other,
            _ if self.names_own_value(text) => expression.holding(),
            // An assignment of a constant has no operand before its address.
            _ => match nodes.iter().skip(2).find(|&&node| module.is_a(node, "DIExpression")) {
                Some(&node) if Expression::read(module, node).is_empty() => Holding::Address,
                _ => Holding::Other,
            },
        };
        Some(variable)
    }

    fn declared(&self, func: &Function, value: Value) -> Option<SourceVariable> {
        if func.owner() != self.owner || !func.has_value(value) {
            return None;
        }
        let ValueDef::Symbol(symbol, _) = func.def(value) else { return None };
        let record = self.tables.symbols.get(func.symbol(symbol).origin?.as_u32() as usize)?;
        let (module, name) = (self.module, self.lexer(record.span));
        let global = module.global_at(&name).ok().filter(|_| name.token() == Token::Global)?;
        let attachment = module.debug_attachment(global)?;
        // The optimiser may have split the variable, or shrunk it to a flag.
        let expression = Expression::read(module, module.node_field(attachment, "expr")?);
        if !expression.is_empty() || expression.fragment_bits().is_some() {
            return None;
        }
        let mut variable = module.source_variable(module.node_field(attachment, "var")?)?;
        variable.holding = Holding::Address;
        Some(variable)
    }

    fn source_type(&self, id: TypeId) -> Option<SourceType> {
        self.module.source_type(id)
    }
}

impl<'m> Source<'m> {
    fn text_of(&self, record: &DebugRecord) -> Option<&source::DebugRecord> {
        let text = self.tables.debug_records.get(record.origin.as_u32() as usize)?;
        (text.arguments.kind != DebugKind::Marker).then_some(text)
    }

    fn lexer(&self, span: Span) -> Lexer<'m> {
        Lexer::new(&self.module.text[..span.end as usize], span.start as usize)
    }

    /// The metadata that a record names after its value: the variable, the expression, and the rest.
    fn nodes(&self, text: &source::DebugRecord) -> impl Iterator<Item = Node> {
        let mut lexer = self.lexer(Span { start: text.arguments.location.end, ..text.span });
        std::iter::from_fn(move || {
            while lexer.token() != Token::Metadata || lexer.name() == b"dbg" {
                if lexer.token() == Token::End {
                    return None;
                }
                lexer.advance();
            }
            let node = self.module.node_at(&lexer).ok()?;
            lexer.skip_metadata().ok().map(|()| node)
        })
    }

    /// Whether the record's first argument has a value of the function, and not only constants.
    fn names_own_value(&self, text: &source::DebugRecord) -> bool {
        self.tables.holes(text.holes).iter().any(|hole| {
            hole.span.start < text.arguments.location.end
                && matches!(hole.fill, Fill::Mention { value: Some(_), .. })
        })
    }
}

impl Module<'_> {
    /// Reads a `DILocalVariable` or a `DIGlobalVariable`.
    fn source_variable(&self, node: Node) -> Option<SourceVariable> {
        let mut variable = SourceVariable::default();
        variable.name = self.text_field(node, "name").filter(|it| !it.is_empty())?.into_owned();
        variable.ty = self.node_field(node, "type").map(types::id);
        variable.is_artificial = self.has_flag(node, "DIFlagArtificial");
        variable.location = self.location_in(node, node);
        Some(variable)
    }
}
