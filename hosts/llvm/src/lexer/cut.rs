//! Cuts the next token out of the text, however it is spaced.

use memchr::{memchr_iter, memchr2};

use super::{Lexer, Token, is_name_byte, skip_inert};

/// The token that each byte most likely starts, or [`Token::End`] if that takes a closer look.
static COMMON_STARTS: [Token; 256] = {
    let mut table = [Token::End; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = match byte as u8 {
            b'a'..=b'z' => Token::Word,
            b'0'..=b'9' => Token::Number,
            b'%' => Token::Local,
            b'@' => Token::Global,
            b'!' => Token::Metadata,
            b'#' => Token::Hash,
            mark @ (b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*') => {
                Token::Mark(mark)
            }
            _ => Token::End,
        };
        byte += 1;
    }
    table
};

/// How many bytes of a token are looked at without a check for the end of the text.
const SHORT: usize = 16;

impl Lexer<'_> {
    /// Most tokens are a mark, or a short word or name, after at most one space.
    #[inline(never)]
    pub(super) fn cut(&self) {
        let at = self.previous_end;
        self.starts_line.set(false);
        let (start, ahead) = match self.ahead::<{ SHORT + 2 }>() {
            [b' ', ahead @ .., _] => (at + 1, ahead),
            // A blank line comes before each label.
            [b'\n', b'\n', ahead @ ..] => {
                self.end_lines(2);
                (at + 2, ahead)
            }
            [ahead @ .., _, _] => (at, ahead),
        };
        let token = COMMON_STARTS[usize::from(ahead[0])];
        self.token.set(token);
        self.start.set(start);
        match token {
            Token::Mark(_) => return self.end.set(start + 1),
            Token::End => return self.cut_from(start),
            _ => {}
        }
        for length in 1..SHORT {
            if !is_name_byte(ahead[length]) {
                let is_bare_sigil = length == 1 && !is_name_byte(ahead[0]);
                if is_bare_sigil || ahead[length] == b'+' {
                    break;
                }
                if ahead[length] == b':' && is_name_byte(ahead[0]) {
                    self.token.set(Token::Label);
                    return self.end.set(start + length + 1);
                }
                return self.end.set(start + length);
            }
        }
        self.cut_from(start);
    }

    #[inline(never)]
    fn cut_from(&self, at: usize) {
        let start = self.gap_end(at);
        let (token, end) = match self.text.get(start) {
            None => (Token::End, start),
            Some(b'%') => self.sigil(start, Token::Local, true),
            Some(b'@') => self.sigil(start, Token::Global, true),
            Some(b'!') => self.sigil(start, Token::Metadata, false),
            Some(b'#') => self.sigil(start, Token::Hash, false),
            Some(b'0'..=b'9' | b'-' | b'+') => {
                self.or_label(Token::Number, self.number_end(start + 1))
            }
            Some(&first) if is_name_byte(first) => {
                self.or_label(Token::Word, self.name_end(start + 1))
            }
            Some(b'"') => self.or_label(Token::String, self.inert_end(start)),
            Some(&first) => (Token::Mark(first), start + 1),
        };
        self.token.set(token);
        self.start.set(start);
        self.end.set(end);
    }

    #[inline]
    fn end_lines(&self, count: u32) {
        self.lines.set(self.lines.get() + count);
        self.starts_line.set(true);
    }

    /// Passes blanks and comments, and counts their lines.
    #[inline]
    fn gap_end(&self, mut at: usize) -> usize {
        loop {
            match self.text.get(at) {
                Some(b' ' | b'\t' | b'\r') => at += 1,
                Some(b'\n') => {
                    self.end_lines(1);
                    at += 1;
                }
                Some(b';') => at = self.inert_end(at),
                Some(b'/') if self.text.get(at + 1) == Some(&b'*') => at = self.inert_end(at),
                _ => return at,
            }
        }
    }

    #[inline]
    pub(super) fn name_end(&self, mut at: usize) -> usize {
        // In chunks, which spares most checks for the end of the text.
        while let Some(chunk) = self.text.get(at..).and_then(<[u8]>::first_chunk::<8>) {
            match chunk.iter().position(|&byte| !is_name_byte(byte)) {
                Some(length) => return at + length,
                None => at += chunk.len(),
            }
        }
        while self.text.get(at).is_some_and(|&byte| is_name_byte(byte)) {
            at += 1;
        }
        at
    }

    fn number_end(&self, at: usize) -> usize {
        let end = self.name_end(at);
        if self.text.get(end) == Some(&b'+') { self.name_end(end + 1) } else { end }
    }

    #[inline(never)]
    fn inert_end(&self, at: usize) -> usize {
        // Most strings close on their line, and then one search tells all.
        if let [b'"', rest @ ..] = &self.text[at..]
            && let Some(length) = memchr2(b'"', b'\n', rest).filter(|&length| rest[length] == b'"')
        {
            return at + length + 2;
        }
        let end = skip_inert(self.text, at).unwrap_or(self.text.len());
        if self.text[at] != b';' {
            let lines = memchr_iter(b'\n', &self.text[at..end]).count();
            self.lines.set(self.lines.get() + lines as u32);
        }
        end
    }

    #[inline]
    fn sigil(&self, start: usize, token: Token, may_be_quoted: bool) -> (Token, usize) {
        let name = start + 1;
        match self.name_end(name) {
            end if end > name => (token, end),
            _ if may_be_quoted && self.text.get(name) == Some(&b'"') => {
                (token, self.inert_end(name))
            }
            _ => (Token::Mark(self.text[start]), name),
        }
    }

    #[inline]
    fn or_label(&self, token: Token, end: usize) -> (Token, usize) {
        if self.text.get(end) == Some(&b':') { (Token::Label, end + 1) } else { (token, end) }
    }
}
