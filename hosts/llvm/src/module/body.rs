//! Finds the extent of a function's body, and whether it may have a cycle, without parsing it.

use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::lexer::{Lexer, Token, is_name_byte, skip_inert};

/// Passes a header from `define` to the body's opening brace, and returns the function's name.
pub(super) fn skip_header<'a>(lexer: &mut Lexer<'a>) -> Result<Lexer<'a>> {
    let name = skip_to_name(lexer)?;
    while !lexer.at(b'{') {
        match lexer.token {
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
    while lexer.token != Token::Global {
        if lexer.token == Token::End || matches!(lexer.word(), b"define" | b"declare") {
            return Err(lexer.expected("a function's name, such as `@main`"));
        }
        lexer.skip()?;
    }
    Ok(lexer.clone())
}

/// The bytes at which the scan looks closer. The `b` is that of `label`.
const STOPS: [bool; 256] = {
    let (mut table, stops, mut index) = ([false; 256], b"{}\";/:b", 0);
    while index < stops.len() {
        table[stops[index] as usize] = true;
        index += 1;
    }
    table
};

/// The labels that have been branched to and not defined since. Every cycle has an edge that
/// leads backwards in the text, and its label stays here.
#[derive(Default)]
pub(super) struct Scanner<'a> {
    awaited: FxHashSet<&'a [u8]>,
}

impl<'a> Scanner<'a> {
    /// The end of the body that opens at `open`, and whether it may have a cycle.
    pub(super) fn scan(&mut self, text: &'a [u8], open: usize) -> Option<(usize, bool)> {
        let (mut at, mut depth) = (open, 0usize);
        loop {
            at += next_stop(&text[at..])?;
            match text[at] {
                b'{' => depth += 1,
                b'}' if depth == 1 => break,
                b'}' => depth -= 1,
                b'b' if text[at - 2..].starts_with(b"label") => self.branch(text, at - 2),
                b':' => self.label(text, at),
                b'b' => {}
                _ => {
                    let end = skip_inert(text, at)?;
                    if text[at] == b'"' && text.get(end) == Some(&b':') {
                        self.awaited.remove(&text[at..end]);
                    }
                    at = end - 1;
                }
            }
            at += 1;
        }
        let may_have_cycle = !self.awaited.is_empty();
        if may_have_cycle {
            self.awaited = FxHashSet::default();
        }
        Some((at + 1, may_have_cycle))
    }

    fn label(&mut self, text: &'a [u8], colon: usize) {
        let start = colon - text[..colon].iter().rev().take_while(|&&b| is_name_byte(b)).count();
        let is_field = matches!(text[..start].trim_ascii_end().last(), Some(b'(' | b','));
        if !is_field {
            self.awaited.remove(&text[start..colon]);
        }
    }

    fn branch(&mut self, text: &'a [u8], keyword: usize) {
        if !is_name_byte(text[keyword - 1])
            && !text.get(keyword + 5).is_some_and(|&b| is_name_byte(b))
        {
            let target = Lexer::new(text, keyword + 5);
            if target.token == Token::Local {
                self.awaited.insert(target.name());
            }
        }
    }
}

#[inline]
fn next_stop(text: &[u8]) -> Option<usize> {
    let (chunks, rest) = text.as_chunks::<8>();
    let find = |bytes: &[u8]| bytes.iter().position(|&byte| STOPS[usize::from(byte)]);
    let found = chunks.iter().enumerate().find_map(|(index, chunk)| Some(8 * index + find(chunk)?));
    found.or_else(|| Some(8 * chunks.len() + find(rest)?))
}
