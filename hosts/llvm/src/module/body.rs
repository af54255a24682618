//! Finds the extent of a function's body, and whether it may have a cycle, without parsing it.

use memchr::{memchr, memchr3, memrchr};
use rustc_hash::FxHashMap;

use super::stops::{find_delimiter_or_label, find_line_end};
use crate::error::Result;
use crate::lexer::{Lexer, Token, is_name_byte, skip_inert};

/// Passes a header from `define` to the body's opening brace, and returns the function's name.
pub(super) fn skip_header<'a>(lexer: &mut Lexer<'a>) -> Result<Lexer<'a>> {
    let name = skip_to_name(lexer)?;
    while !lexer.at(b'{') {
        match lexer.token() {
            Token::End | Token::Label | Token::Mark(b'}') => return Err(lexer.expected("`{`")),
            Token::Mark(b'!') => lexer.skip_metadata()?,
            // A type and a constant follow, and either may be in braces.
            Token::Word if matches!(lexer.word(), b"prefix" | b"prologue") => {
                (0..3).try_for_each(|_| lexer.skip())?;
            }
            _ => lexer.skip()?,
        }
    }
    Ok(name)
}

/// Passes a header up to the function's name, and returns that.
pub(super) fn skip_to_name<'a>(lexer: &mut Lexer<'a>) -> Result<Lexer<'a>> {
    lexer.advance();
    while lexer.token() != Token::Global {
        if lexer.token() == Token::End || matches!(lexer.word(), b"define" | b"declare") {
            return Err(lexer.expected("a function's name, such as `@main`"));
        }
        lexer.skip()?;
    }
    Ok(lexer.clone())
}

/// Every cycle has an edge that leads backwards in the text. Its label has been passed already, or
/// else is never met afterwards, because the block has no label or spells it otherwise.
#[derive(Default)]
pub(super) struct Scanner<'a> {
    /// The labels so far, and whether each has been passed or only branched to.
    is_passed: FxHashMap<&'a [u8], bool>,
    leads_back: bool,
}

impl<'a> Scanner<'a> {
    /// The end of the body that opens at `open`, and whether it may have a cycle.
    pub(super) fn scan(&mut self, text: &'a [u8], open: usize) -> Option<(usize, bool)> {
        // Clearing takes as long as the table is large, so a large one is not kept.
        self.is_passed.clear();
        self.is_passed.shrink_to(256);
        self.leads_back = false;
        let (mut at, mut depth) = (open, 0usize);
        loop {
            at += match self.leads_back {
                true => find_delimiter(&text[at..]),
                false => find_delimiter_or_label(&text[at..]),
            }?;
            match text[at] {
                b'{' => depth += 1,
                b'}' if depth == 1 => break,
                b'}' => depth -= 1,
                b'b' if text[at - 2..].starts_with(b"label") => self.branch(text, at - 2),
                b':' => self.label(text, at),
                b'b' => {}
                b';' => at += find_line_end(&text[at..])?,
                _ => {
                    let end = skip_inert(text, at)?;
                    if text[at] == b'"' && text.get(end) == Some(&b':') {
                        self.is_passed.insert(&text[at..end], true);
                    }
                    at = end - 1;
                }
            }
            at += 1;
        }
        Some((at + 1, self.leads_back || self.is_passed.values().any(|is_passed| !is_passed)))
    }

    fn label(&mut self, text: &'a [u8], colon: usize) {
        let start = colon - text[..colon].iter().rev().take_while(|&&b| is_name_byte(b)).count();
        let is_field = matches!(text[..start].trim_ascii_end().last(), Some(b'(' | b','));
        if !is_field {
            self.is_passed.insert(&text[start..colon], true);
        }
    }

    fn branch(&mut self, text: &'a [u8], keyword: usize) {
        if !is_name_byte(text[keyword - 1])
            && !text.get(keyword + 5).is_some_and(|&b| is_name_byte(b))
        {
            let target = Lexer::new(text, keyword + 5);
            if target.token() == Token::Local {
                self.leads_back = *self.is_passed.entry(target.name()).or_insert(false);
            }
        }
    }
}

/// The first brace, quote or slash, or else the `;` comment that it stands in. Most comments have
/// none, and are not even noticed.
fn find_delimiter(text: &[u8]) -> Option<usize> {
    // In chunks, so that the search which runs ahead wastes a bounded time.
    const CHUNK: usize = 2048;
    let hit = text.chunks(CHUNK).enumerate().find_map(|(index, chunk)| {
        let common = memchr3(b'{', b'}', b'"', chunk);
        let slash = memchr(b'/', &chunk[..common.unwrap_or(chunk.len())]);
        Some(index * CHUNK + slash.or(common)?)
    })?;
    let line = memrchr(b'\n', &text[..hit]).unwrap_or(0);
    Some(memchr(b';', &text[line..hit]).map_or(hit, |comment| line + comment))
}
