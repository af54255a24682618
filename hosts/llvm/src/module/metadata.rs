//! Finds metadata nodes, and reads their operands and source locations.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use chrec_ir::{Int, Location, LoopHints, Origin};
use smallvec::SmallVec;

use crate::annotations::{LoopProperty, loop_property, stronger};
use crate::error::Result;
use crate::lexer::{Lexer, Token, decimal};
use crate::literals::integer;
use crate::module::GlobalId;
use crate::{Module, limits, names};

/// A metadata node, by the offset at which its definition starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Node(pub(crate) u32);

/// An operand of a tuple.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand<'a> {
    Node(Node),
    /// With its quotes.
    String(&'a [u8]),
    Int(Int),
    Other,
}

impl Operand<'_> {
    pub(crate) fn node(&self) -> Option<Node> {
        if let Self::Node(node) = *self { Some(node) } else { None }
    }

    pub(crate) fn unsigned(&self) -> Option<u64> {
        if let Self::Int(int) = self { int.to_u128()?.try_into().ok() } else { None }
    }
}

impl<'a> Module<'a> {
    /// The node that the lexer's token names, or that starts there.
    #[inline]
    pub(crate) fn node_at(&self, lexer: &Lexer<'_>) -> Result<Node> {
        let Some(number) = decimal(lexer.name()).filter(|_| lexer.token() == Token::Metadata)
        else {
            return Ok(Node(lexer.start() as u32));
        };
        self.numbered_node(number).ok_or_else(|| lexer.undefined("metadata"))
    }

    /// Passes `!7` after at most one space, if that node is defined.
    #[inline(always)]
    pub(crate) fn eat_usual_node(&self, lexer: &mut Lexer<'_>) -> Option<Node> {
        let (number, end) = lexer.usual_number(b" !").or_else(|| lexer.usual_number(b"!"))?;
        let node = self.numbered_node(number.into())?;
        lexer.previous_end = end;
        Some(node)
    }

    #[inline]
    fn numbered_node(&self, number: u64) -> Option<Node> {
        // Compilers number nodes without gaps.
        let guess = self.nodes.get(number as usize).filter(|entry| u64::from(entry.0) == number);
        let search = || self.nodes.binary_search_by_key(&number, |entry| entry.0.into()).ok();
        let entry = guess.or_else(|| Some(&self.nodes[search()?]));
        entry.map(|entry| entry.1)
    }

    /// A lexer on the `!` of a tuple or the name of a specialised node.
    pub(crate) fn open(&self, node: Node) -> Lexer<'a> {
        let mut lexer = Lexer::new(self.text, node.0 as usize);
        if let Some((_, end)) = lexer.usual_number(b"!") {
            lexer.previous_end = end;
            lexer.eat(b'=');
        } else if decimal(lexer.name()).is_some() {
            lexer.advance();
            lexer.eat(b'=');
        }
        lexer.eat_word("distinct");
        lexer
    }

    /// The operands of a node, if it is a well-formed tuple. Metadata only adds knowledge, so
    /// whatever cannot be read is ignored.
    pub(crate) fn tuple(&self, node: Node) -> Option<SmallVec<[Operand<'a>; 4]>> {
        let mut lexer = self.open(node);
        if !(lexer.eat_usual(b" !{") || lexer.eat(b'!') && lexer.eat(b'{')) {
            return None;
        }
        let mut operands = SmallVec::new();
        while lexer.next_item(operands.is_empty(), b'}').ok()? {
            match self.eat_usual_node(&mut lexer) {
                Some(node) => operands.push(Operand::Node(node)),
                None => operands.push(self.tuple_operand(&mut lexer).ok()?),
            }
            while !lexer.at(b',') && !lexer.at(b'}') {
                lexer.skip().ok()?;
            }
        }
        Some(operands)
    }

    fn tuple_operand(&self, lexer: &mut Lexer<'a>) -> Result<Operand<'a>> {
        if lexer.eat_word("i64") {
            return Ok(integer(lexer, 64).map_or(Operand::Other, Operand::Int));
        }
        if lexer.at(b'!') && lexer.peek().token() == Token::String {
            lexer.advance();
            return Ok(Operand::String(lexer.take()));
        }
        if lexer.at(b'!') || lexer.token() == Token::Metadata {
            return self.node_at(lexer).map(Operand::Node);
        }
        let Some(bits @ 1..=128) = lexer.word().strip_prefix(b"i").and_then(decimal) else {
            return Ok(Operand::Other);
        };
        lexer.advance();
        Ok(integer(lexer, bits as u32).map_or(Operand::Other, Operand::Int))
    }

    /// A lexer on the value of a specialised node's field.
    fn field(&self, node: Node, name: &str) -> Option<Lexer<'a>> {
        let mut lexer = self.open(node);
        lexer.expect_token(Token::Metadata, "").and_then(|_| lexer.expect(b'(')).ok()?;
        while lexer.token() != Token::Label || lexer.name() != name.as_bytes() {
            lexer.skip().ok()?;
        }
        Some(lexer.peek())
    }

    pub(crate) fn node_field(&self, node: Node, name: &str) -> Option<Node> {
        let lexer = self.field(node, name).filter(|it| it.word() != b"null")?;
        self.node_at(&lexer).ok()
    }

    pub(crate) fn number_field(&self, node: Node, name: &str) -> Option<u64> {
        decimal(self.field(node, name)?.bytes())
    }

    pub(crate) fn text_field(&self, node: Node, name: &str) -> Option<Cow<'a, str>> {
        let lexer = self.field(node, name).filter(|it| it.token() == Token::String)?;
        Some(names::display(lexer.bytes()))
    }

    /// A field's keyword; empty if it has none.
    pub(crate) fn word_field(&self, node: Node, name: &str) -> &'a [u8] {
        self.field(node, name).map_or(b"", |lexer| lexer.word())
    }

    /// Whether the field `flags` lists this one.
    pub(crate) fn has_flag(&self, node: Node, flag: &str) -> bool {
        let next =
            |lexer: &Lexer<'a>| Some(lexer.peek()).filter(|it| it.at(b'|')).map(|it| it.peek());
        std::iter::successors(self.field(node, "flags"), next)
            .any(|it| it.word() == flag.as_bytes())
    }

    /// Whether a node is a specialised one of this kind.
    pub(crate) fn is_a(&self, node: Node, kind: &str) -> bool {
        let lexer = self.open(node);
        lexer.token() == Token::Metadata && lexer.name() == kind.as_bytes()
    }

    /// The last `!dbg` of a global variable.
    pub(crate) fn debug_attachment(&self, global: GlobalId) -> Option<Node> {
        // Attachments come last, after an initialiser that may be very long.
        let span = &self.globals[global as usize].span;
        let start = span.start.max(span.end.saturating_sub(limits::GLOBAL_ATTACHMENTS));
        let found = start + memchr::memmem::rfind(&self.text[start..span.end], b"!dbg")?;
        self.node_at(&Lexer::new(self.text, found).peek()).ok()
    }

    /// The place that a `DILocation` names.
    pub(crate) fn location(&self, node: Node) -> Option<Location> {
        self.location_in(self.node_field(node, "scope")?, node)
    }

    /// The line and the column of one node, in the file of another.
    pub(crate) fn location_in(&self, scope: Node, node: Node) -> Option<Location> {
        let number = |name| u32::try_from(self.number_field(node, name)?).ok();
        let (line, file) =
            (number("line").filter(|&line| line > 0)?, self.node_field(scope, "file")?);
        let name = self.text_field(file, "filename")?.into_owned();
        let mut location = Location::new(name, line, number("column").unwrap_or(0));
        location.directory = self.text_field(file, "directory").unwrap_or_default().into_owned();
        Some(location)
    }

    /// The `DILocation`s of the calls that were inlined to bring this one here, from the innermost out.
    pub(crate) fn inlined_calls(&self, location: Node) -> impl Iterator<Item = Node> {
        let chain = std::iter::successors(Some(location), |&it| self.node_field(it, "inlinedAt"));
        chain.skip(1).take(limits::INLINED_CALLS)
    }

    /// The nodes that an `!llvm.loop` node lists besides itself.
    pub(crate) fn loop_properties(&self, node: Node) -> impl Iterator<Item = Node> {
        self.tuple(node).into_iter().flatten().skip(1).filter_map(|operand| operand.node())
    }

    pub(crate) fn loop_property(&self, property: Node) -> LoopProperty {
        self.tuple(property).map_or(LoopProperty::Other, |operands| loop_property(&operands))
    }

    /// The groups that an `!llvm.access.group` attachment names: itself, or those that it lists.
    pub(crate) fn access_groups(&self, node: Node) -> SmallVec<[Node; 2]> {
        match self.tuple(node) {
            Some(list) if !list.is_empty() => list.iter().filter_map(Operand::node).collect(),
            _ => SmallVec::from_slice(&[node]),
        }
    }

    /// The text by which another node names this one: its number, or else all of it.
    pub(crate) fn reference(&self, node: Node) -> &'a [u8] {
        let mut lexer = Lexer::new(self.text, node.0 as usize);
        match lexer.skip_metadata() {
            Ok(()) => &self.text[lexer.since(node.0 as usize)],
            Err(_) => b"!{}",
        }
    }

    /// What an `!llvm.loop` node asks for, and whether it says that the loop must make progress.
    pub(crate) fn loop_hints(&self, node: Node) -> (LoopHints, bool) {
        let (mut hints, mut must_progress) = (LoopHints::default(), false);
        hints.origin = Some(Origin::from_u32(node.0));
        // Locations are no tuples.
        for property in self.loop_properties(node).filter_map(|node| self.tuple(node)) {
            match loop_property(&property) {
                LoopProperty::MustProgress => {
                    must_progress = true;
                    continue;
                }
                LoopProperty::KeepInvariants => hints.keep_invariants = true,
                LoopProperty::KeepShape => hints.keep_shape = true,
                LoopProperty::Vectorized => hints.is_vectorized = true,
                LoopProperty::Unroll(hint) => hints.unroll = stronger(hints.unroll, hint),
                LoopProperty::Vectorize(hint) => hints.vectorize = stronger(hints.vectorize, hint),
                // Whether it covers all accesses is for the function's reader to see.
                LoopProperty::Parallel => hints.parallel = true,
                LoopProperty::Other => {}
            }
            // A sum, so that their order does not matter.
            hints.class = hints
                .class
                .wrapping_add(BuildHasherDefault::<DefaultHasher>::new().hash_one(&property));
        }
        (hints, must_progress)
    }
}
