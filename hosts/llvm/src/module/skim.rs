//! Indexes the top level of a module. An item starts a line, and runs until the next one does.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::body::{Scanner, skip_header, skip_to_name};
use super::foreign::{check_format, not_an_item};
use super::search::find_in_code;
use super::stops::{count_line_ends, find_line_end_or_inert};
use super::{Definition, Module};
use crate::attributes::{Attributes, Place};
use crate::error::{Error, Result, quote};
use crate::layout::DataLayout;
use crate::lexer::{BAD_SYNTAX, CUT_OFF, Lexer, Token, decimal, skip_inert};
use crate::limits;
use crate::module::GlobalId;
use crate::module::globals::{Global, GlobalKind};
use crate::module::metadata::Node;
use crate::names::{self, Key};
use crate::text::BYTE_ORDER_MARK;
use crate::types::Types;

#[derive(Default)]
struct Index<'a> {
    text: &'a [u8],
    globals: Vec<Global>,
    global_ids: FxHashMap<Key<'a>, GlobalId>,
    definitions: Vec<Definition<'a>>,
    nodes: Vec<(u32, Node)>,
    type_starts: Vec<usize>,
    group_starts: Vec<usize>,
    triple: Option<Lexer<'a>>,
    layout: Option<Lexer<'a>>,
    scanner: Scanner<'a>,
    /// An offset, and the number of lines that end before it.
    counted: (usize, u32),
}

pub(crate) fn skim(text: &[u8]) -> Result<Module<'_>> {
    check_format(text)?;
    let mut index = Index { text, ..Index::default() };
    let mut lexer = Lexer::new(text, first_byte(text));
    let mut last_item = None;
    loop {
        let end = if let Some(number) = usual_node(&lexer) {
            let start = lexer.previous_end + 1;
            last_item = Some(start);
            index.node(number, start)?
        } else if lexer.token() == Token::End {
            break;
        } else if lexer.word() == b"define" {
            last_item = None;
            index.definition(lexer)?
        } else if starts_item(&lexer) {
            last_item = Some(lexer.start());
            index.item(lexer)?
        } else {
            return Err(not_an_item(&lexer));
        };
        lexer = Lexer::new(text, end);
    }
    if let Some(start) = last_item {
        check_complete(Lexer::new(text, start))?;
    }
    index.finish()
}

pub(crate) fn first_byte(text: &[u8]) -> usize {
    if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
}

/// The number of the node that the next line defines, if that starts as most lines of metadata do.
#[inline]
fn usual_node(lexer: &Lexer<'_>) -> Option<u32> {
    let (number, end) = lexer.usual_number(b"\n!")?;
    lexer.text[end..].starts_with(b" =").then_some(number)
}

#[inline]
pub(super) fn starts_item(lexer: &Lexer<'_>) -> bool {
    let is_assigned = || lexer.text[lexer.end()..].starts_with(b" =") || lexer.peek().at(b'=');
    match lexer.word() {
        [] if lexer.at(b'^') => lexer.peek().peek().at(b'='),
        [] => {
            matches!(lexer.token(), Token::Local | Token::Global | Token::Metadata) && is_assigned()
        }
        b"define" | b"declare" | b"attributes" | b"source_filename" | b"deplibs" => true,
        b"uselistorder" | b"uselistorder_bb" => true,
        b"target" => matches!(lexer.peek().word(), b"triple" | b"datalayout"),
        b"module" => lexer.peek().word() == b"asm",
        b"$" => lexer.peek().peek().at(b'='),
        word => word[0] == b'$' && is_assigned(),
    }
}

/// The end of the item that goes on at `at`: that of its last line that is not blank.
fn item_end(text: &[u8], mut at: usize) -> Result<usize> {
    loop {
        let Some(gap) = find_line_end_or_inert(&text[at..]) else { return Ok(text.len()) };
        at += gap;
        if text[at] != b'\n' {
            let unclosed = || Error::new(at..at + 1, "this string is never closed", CUT_OFF);
            at = skip_inert(text, at).ok_or_else(unclosed)?;
            continue;
        }
        let next = Lexer::new(text, at);
        if usual_node(&next).is_some() {
            return Ok(at);
        }
        if next.token() == Token::End || starts_item(&next) {
            return Ok(at);
        }
        check_continuation(&next)?;
        at = next.start();
    }
}

/// Refuses a line that would define a metadata node, but for a stray character. Taken as a part of
/// the item above, it would leave that node undefined.
fn check_continuation(first: &Lexer<'_>) -> Result<()> {
    let line = first.text[first.start()..].iter().take(limits::STRAY_REACH);
    let head = line.take_while(|byte| !b"\n\";=".contains(byte)).count();
    let head = &first.text[first.start()..][..head];
    let Some(mark) = head.iter().position(|&byte| byte == b'!') else { return Ok(()) };
    let number = head[mark + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let is_stray =
        |&at: &usize| !(mark..=mark + number).contains(&at) && !head[at].is_ascii_whitespace();
    let is_assigned = first.text.get(first.start() + head.len()) == Some(&b'=');
    match (0..head.len()).find(is_stray).filter(|_| is_assigned) {
        Some(at) => Err(stray(first.text, first.start() + at)),
        None => Ok(()),
    }
}

/// Metadata is read only as far as it makes sense, so a character that no editor shows would
/// silently change its meaning.
fn check_metadata(text: &[u8], Range { start: mut at, end }: Range<usize>) -> Result<()> {
    let name = Lexer::new(text, at);
    if let [b'0'..=b'9', ..] = name.name()
        && let Some(offset) = name.name().iter().position(|byte| !byte.is_ascii_digit())
    {
        return Err(stray(text, at + 1 + offset));
    }
    if text[at..end].is_ascii() {
        return Ok(());
    }
    while at < end {
        at = match text[at] {
            b'"' | b';' => skip_inert(text, at).unwrap_or(end),
            b'@' | b'%' => Lexer::new(text, at).end(),
            0x80.. => return Err(stray(text, at)),
            _ => at + 1,
        };
    }
    Ok(())
}

fn stray(text: &[u8], at: usize) -> Error {
    let found = text[at..text.len().min(at + 4)]
        .utf8_chunks()
        .next()
        .and_then(|it| it.valid().chars().next());
    let (code, length) = found.map_or((text[at].into(), 1), |c| (u32::from(c), c.len_utf8()));
    let cause = format!("stray character U+{code:04X} in the definition of metadata");
    Error::new(at..at + length, cause, "remove it, or put a plain space in its place")
}

impl<'a> Index<'a> {
    /// Notes a node whose number is known to be well formed, and returns its end.
    fn node(&mut self, number: u32, start: usize) -> Result<usize> {
        let end = item_end(self.text, start)?;
        if !self.text[start..end].is_ascii() {
            check_metadata(self.text, start..end)?;
        }
        self.nodes.push((number, Node(start as u32)));
        Ok(end)
    }

    /// Notes an item other than a function's definition, and returns its end.
    fn item(&mut self, mut lexer: Lexer<'a>) -> Result<usize> {
        let span = lexer.start()..item_end(self.text, lexer.start())?;
        match (lexer.token(), lexer.word()) {
            (Token::Metadata, _) => {
                check_metadata(self.text, span.clone())?;
                if let Some(number) = decimal(lexer.name()) {
                    let number =
                        u32::try_from(number).map_err(|_| lexer.expected("a smaller number"))?;
                    self.nodes.push((number, Node(span.start as u32)));
                }
            }
            (Token::Global, _) => self.add_global(&lexer, GlobalKind::Variable, span.clone())?,
            (Token::Local, _) => self.type_starts.push(span.start),
            (_, b"declare") => {
                let name = skip_to_name(&mut lexer)?;
                self.add_global(&name, GlobalKind::Declaration, span.clone())?;
            }
            (_, b"attributes") => self.group_starts.push(lexer.end()),
            (_, b"target") => {
                lexer.advance();
                let slot =
                    if lexer.take() == b"triple" { &mut self.triple } else { &mut self.layout };
                lexer.expect(b'=')?;
                *slot = Some(lexer.clone());
                lexer.expect_token(Token::String, "a string")?;
            }
            _ => {}
        }
        Ok(span.end)
    }

    /// Notes a function's definition, and returns its end.
    fn definition(&mut self, mut lexer: Lexer<'a>) -> Result<usize> {
        let start = lexer.start();
        let name = skip_header(&mut lexer)?;
        let body = lexer.start();
        let (end, may_have_cycle) = self.scanner.scan(self.text, body).ok_or_else(|| {
            name.error(format!("the body of {} has no closing `}}`", quote(name.bytes())), CUT_OFF)
        })?;
        let (line, body_line) = (self.line_at(start), self.line_at(body));
        let global = self.globals.len() as GlobalId;
        self.add_global(&name, GlobalKind::Definition(self.definitions.len() as u32), start..body)?;
        let (name, span) = (names::display(name.name()), start..end);
        self.definitions.push(Definition {
            name,
            may_have_cycle,
            line,
            global,
            span,
            body,
            body_line,
        });
        Ok(end)
    }

    fn line_at(&mut self, offset: usize) -> u32 {
        let ended = count_line_ends(&self.text[self.counted.0..offset]);
        self.counted = (offset, self.counted.1 + ended);
        self.counted.1 + 1
    }

    fn add_global(&mut self, name: &Lexer<'a>, kind: GlobalKind, span: Range<usize>) -> Result<()> {
        let Entry::Vacant(entry) = self.global_ids.entry(names::key(name.name())) else {
            return Err(name.redefined());
        };
        entry.insert(self.globals.len() as GlobalId);
        self.globals.push(Global::new(kind, span));
        Ok(())
    }

    fn finish(mut self) -> Result<Module<'a>> {
        let text = self.text;
        for start in find_in_code(text, "@llvm.") {
            let name = Lexer::new(text, start);
            if !self.global_ids.contains_key(name.name()) {
                self.add_global(&name, GlobalKind::Implicit, name.span())?;
            }
        }
        let triple = self.triple.as_ref().map(|triple| names::display(triple.bytes()));
        let layout = match self.layout.as_ref().filter(|layout| layout.bytes() != b"\"\"") {
            Some(layout) => DataLayout::parse(&names::unquote(layout.bytes())),
            None => DataLayout::implied_by(triple.as_deref().unwrap_or("")),
        };
        let span = self.layout.as_ref().map_or(0..0, Lexer::span);
        let layout =
            layout.ok_or_else(|| Error::new(span, "the data layout is malformed", BAD_SYNTAX))?;
        let has_ptr = find_in_code(text, "ptr").any(|at| Lexer::new(text, at).word() == b"ptr");
        let mut types = Types::new(Arc::new(layout), has_ptr);
        types.define_all(text, &self.type_starts)?;
        let groups =
            self.group_starts.iter().map(|&start| group(Lexer::new(text, start), &mut types));
        let mut groups = groups.collect::<Result<Vec<_>>>()?;
        groups.sort_by_key(|group| group.0);
        self.nodes.sort_unstable();
        if let Some([_, (_, again)]) = self.nodes.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(Lexer::new(text, again.0 as usize).redefined());
        }
        let Self { globals, global_ids, nodes, definitions, group_starts, .. } = self;
        Ok(Module {
            text,
            owner: chrec_ir::Owner::fresh(),
            types,
            groups,
            group_starts,
            globals,
            global_ids,
            nodes,
            definitions,
            triple,
            unoptimized: Default::default(),
            alias_cache: Default::default(),
            semantic_interposition: Default::default(),
            typed_pointers: Default::default(),
            version: Default::default(),
            block_addresses: Default::default(),
        })
    }
}

/// Reads `#0 = { ... }`.
fn group<'a>(mut lexer: Lexer<'a>, types: &mut Types<'a>) -> Result<(u64, Attributes)> {
    let number = decimal(lexer.name()).filter(|_| lexer.token() == Token::Hash);
    let number = number.ok_or_else(|| lexer.expected("a group's number, such as `#0`"))?;
    lexer.advance();
    lexer.expect(b'=')?;
    lexer.expect(b'{')?;
    let mut attributes = Attributes::default();
    attributes.parse(&mut lexer, types, &[], Place::List, drop)?;
    lexer.expect(b'}')?;
    Ok((number, attributes))
}

/// Checks that the last item of a module does not break off.
fn check_complete(mut lexer: Lexer<'_>) -> Result<()> {
    let mut is_complete = false;
    while lexer.token() != Token::End {
        is_complete = !matches!(lexer.token(), Token::Mark(b'=' | b',' | b'!' | b'#'))
            && !matches!(lexer.word(), b"distinct" | b"source_filename" | b"type");
        lexer.skip()?;
    }
    if is_complete { Ok(()) } else { Err(lexer.expected("more")) }
}
