//! Reads and prints types.

use super::{Fields, KEYWORD_TYPES, Shape, Ty, Types};
use crate::error::{Error, Result, quote};
use crate::lexer::{Lexer, Token, byte_set, decimal};
use crate::text::Text;
use crate::{limits, names};

#[inline]
fn keyword_type(word: &[u8]) -> Option<Ty> {
    // Most words that are asked about are flags and attributes, and start as no type does.
    if let [] | [b'a' | b'e' | b'i' | b'n' | b's' | b'u', ..] = word {
        return None;
    }
    let position = KEYWORD_TYPES.iter().position(|(name, _)| name.as_bytes() == word)?;
    Some(Ty::Keyword(position as u32))
}

/// One of the types that most values have, and its length with the space before it.
#[inline(always)]
fn usual_type(lexer: &Lexer<'_>) -> Option<(Ty, usize)> {
    let [first @ .., fifth] = *lexer.ahead::<5>();
    // Whole words are compared, where a `match` would go byte by byte.
    let is = |text: &[u8; 4]| first == *text;
    let ty = match () {
        _ if is(b" ptr") => Ty::Ptr(0),
        _ if is(b" i32") => Ty::Int(32),
        _ if is(b" i64") => Ty::Int(64),
        _ if is(b" i8,") || is(b" i8 ") => return Some((Ty::Int(8), 3)),
        _ if is(b" i1 ") => return Some((Ty::BOOL, 3)),
        _ if is(b" i16") => Ty::Int(16),
        _ => return None,
    };
    matches!(fifth, b' ' | b',' | b'\n').then_some((ty, 4))
}

/// Passes a [usual type](usual_type) that is sure to have no `*`, `(` or `addrspace` after it.
#[inline(always)]
fn eat_usual_type(lexer: &mut Lexer<'_>) -> Option<Ty> {
    static IS_NO_SUFFIX: [bool; 256] =
        byte_set!(b'%' | b'-' | b'0'..=b'9' | b'@' | b'[' | b'b'..=b'z');
    let (ty, length) = usual_type(lexer)?;
    match lexer.ahead::<8>()[length..] {
        [b',', ..] => {}
        [b' ', next, ..] | [b'\n', b' ', b' ', next, ..] if IS_NO_SUFFIX[usize::from(next)] => {}
        _ => return None,
    }
    lexer.previous_end += length;
    Some(ty)
}

/// Whether a type can start with the lexer's token.
#[inline(always)]
pub(crate) fn starts_type(lexer: &Lexer<'_>) -> bool {
    usual_type(lexer).is_some() || starts_any_type(lexer)
}

fn starts_any_type(lexer: &Lexer<'_>) -> bool {
    match lexer.word() {
        [] => matches!(lexer.token(), Token::Local | Token::Mark(b'[' | b'{' | b'<')),
        [b'i' | b'b', b'0'..=b'9', ..] | b"ptr" | b"target" => true,
        word => keyword_type(word).is_some(),
    }
}

/// Reads `addrspace(N)`, if it is there.
#[inline]
pub(crate) fn address_space(lexer: &mut Lexer<'_>) -> Result<Option<u32>> {
    if !lexer.eat_word("addrspace") {
        return Ok(None);
    }
    lexer.expect(b'(')?;
    let space = decimal(lexer.bytes()).filter(|&space| space < 1 << 24);
    let space = space.ok_or_else(|| lexer.expected("an address space below 2^24"))?;
    lexer.advance();
    lexer.expect(b')')?;
    Ok(Some(space as u32))
}

pub(crate) fn too_deep(lexer: &Lexer<'_>) -> Error {
    let cause = format!("types and constants may nest only {} deep", limits::NESTING);
    lexer.error(cause, "give the inner part a name of its own")
}

impl<'a> Types<'a> {
    /// Reads the module's `%name = type ...` lines, which start at these offsets.
    pub(crate) fn define_all(&mut self, text: &'a [u8], starts: &[usize]) -> Result<()> {
        let mut structs = Vec::new();
        let mut synonyms = Vec::new();
        for &start in starts {
            let name = Lexer::new(text, start);
            let mut body = name.peek();
            body.expect(b'=')?;
            body.expect_word("type")?;
            if body.at(b'{') || (body.at(b'<') && body.peek().at(b'{')) {
                structs.push((self.entries.len(), name.bytes(), body));
            } else if body.word() != b"opaque" {
                synonyms.push((name, body));
                continue;
            }
            let ty = self.add(Shape::Unknown(name.bytes()));
            self.name(&name, ty)?;
        }
        for (name, mut body) in synonyms {
            let ty = self.parse(&mut body)?;
            self.name(&name, ty)?;
        }
        for (index, name, mut body) in structs {
            let packed = body.eat(b'<');
            self.entries[index].shape = self.parse_struct(&mut body, Some(name), packed, 0)?;
        }
        self.measure_all();
        Ok(())
    }

    fn name(&mut self, name: &Lexer<'a>, ty: Ty) -> Result<()> {
        self.named.insert(names::key(name.name()), ty).map_or(Ok(()), |_| Err(name.redefined()))
    }

    #[inline(always)]
    pub(crate) fn parse(&mut self, lexer: &mut Lexer<'a>) -> Result<Ty> {
        match eat_usual_type(lexer) {
            Some(ty) => Ok(ty),
            None => self.parse_nested(lexer, 0),
        }
    }

    fn parse_nested(&mut self, lexer: &mut Lexer<'a>, depth: usize) -> Result<Ty> {
        if lexer.ahead() == b" void @" {
            lexer.previous_end += " void".len();
            return Ok(Ty::VOID);
        }
        let ty = match lexer.word() {
            [b'i', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
                let bits =
                    decimal(digits).filter(|bits| (1..=limits::INT_BITS.into()).contains(bits));
                let bits = bits.ok_or_else(|| {
                    let cause = format!("{} is no integer type", quote(lexer.bytes()));
                    lexer.error(cause, "use a width from 1 to 8388608 bits")
                })?;
                lexer.advance();
                Ty::Int(bits as u32)
            }
            b"ptr" => {
                lexer.advance();
                Ty::Ptr(address_space(lexer)?.unwrap_or(0))
            }
            _ => self.parse_uncommon(lexer, depth)?,
        };
        match lexer.first_byte() {
            b'*' | b'(' => self.parse_suffixes(lexer, ty, depth),
            b'a' if lexer.word() == b"addrspace" => self.parse_suffixes(lexer, ty, depth),
            _ => Ok(ty),
        }
    }

    fn parse_uncommon(&mut self, lexer: &mut Lexer<'a>, depth: usize) -> Result<Ty> {
        let start = lexer.start();
        let simple = match lexer.token() {
            Token::Local => Some(self.named(lexer.name()).ok_or_else(|| lexer.undefined("type"))?),
            _ => keyword_type(lexer.word()),
        };
        if let Some(ty) = simple {
            lexer.advance();
            return Ok(ty);
        }
        let shape = if depth >= limits::NESTING {
            return Err(too_deep(lexer));
        } else if lexer.eat(b'[') {
            let (length, element) = self.parse_elements(lexer, b']', depth)?;
            Shape::Array { length, element }
        } else if lexer.at(b'{') {
            self.parse_struct(lexer, None, false, depth)?
        } else if lexer.eat(b'<') {
            if lexer.at(b'{') {
                self.parse_struct(lexer, None, true, depth)?
            } else {
                let scalable = lexer.eat_word("vscale") && lexer.eat_word("x");
                let (length, element) = self.parse_elements(lexer, b'>', depth)?;
                Shape::Vector { length, scalable, element }
            }
        } else if starts_type(lexer) {
            if lexer.take() == b"target" {
                lexer.skip()?;
            }
            Shape::Unknown(&lexer.text[lexer.since(start)])
        } else {
            return Err(lexer.expected("a type"));
        };
        Ok(self.intern(shape))
    }

    fn parse_suffixes(&mut self, lexer: &mut Lexer<'a>, mut ty: Ty, depth: usize) -> Result<Ty> {
        for depth in depth..limits::NESTING {
            let shape = if lexer.eat(b'(') {
                let (params, variadic) = self.parse_list(lexer, b')', depth)?;
                Shape::Function { result: ty, params, variadic }
            } else if lexer.at(b'*') || lexer.word() == b"addrspace" {
                let space = address_space(lexer)?.unwrap_or(0);
                lexer.expect(b'*')?;
                if self.has_ptr {
                    ty = Ty::Ptr(space);
                    continue;
                }
                Shape::Pointer { pointee: ty, space }
            } else {
                return Ok(ty);
            };
            ty = self.intern(shape);
        }
        Err(too_deep(lexer))
    }

    fn parse_elements(
        &mut self,
        lexer: &mut Lexer<'a>,
        close: u8,
        depth: usize,
    ) -> Result<(u64, Ty)> {
        let length = lexer.unsigned()?;
        lexer.expect_word("x")?;
        let element = self.parse_nested(lexer, depth + 1)?;
        lexer.expect(close)?;
        Ok((length, element))
    }

    fn parse_struct(
        &mut self,
        lexer: &mut Lexer<'a>,
        name: Option<&'a [u8]>,
        packed: bool,
        depth: usize,
    ) -> Result<Shape<'a>> {
        lexer.expect(b'{')?;
        let (fields, _) = self.parse_list(lexer, b'}', depth)?;
        if packed {
            lexer.expect(b'>')?;
        }
        Ok(Shape::Struct { name, packed, fields })
    }

    /// The types up to `close`, and whether `...` ends them.
    fn parse_list(
        &mut self,
        lexer: &mut Lexer<'a>,
        close: u8,
        depth: usize,
    ) -> Result<(Fields, bool)> {
        let mut list = Fields::new();
        while lexer.next_item(list.is_empty(), close)? {
            if close == b')' && lexer.eat_word("...") {
                return lexer.expect(close).map(|()| (list, true));
            }
            list.push(self.parse_nested(lexer, depth + 1)?);
        }
        Ok((list, false))
    }

    /// Prints a type. It needs no recursion, since synonyms let types nest without limit.
    pub(crate) fn print(&self, out: &mut Vec<u8>, ty: Ty) {
        match ty {
            Ty::Int(bits) => return out.put(("i", bits)),
            Ty::Ptr(0) => return out.put("ptr"),
            _ => {}
        }
        let mut pending = smallvec::SmallVec::<[Piece; 8]>::from_slice(&[Piece::Type(ty)]);
        while let Some(piece) = pending.pop() {
            match piece {
                Piece::Text(text) => out.put(text),
                Piece::Space(0) => {}
                Piece::Space(space) => out.put((" addrspace(", space, ")")),
                Piece::Type(Ty::Int(bits)) => out.put(("i", bits)),
                Piece::Type(Ty::Keyword(index)) => out.put(KEYWORD_TYPES[index as usize].0),
                Piece::Type(Ty::Ptr(space)) => {
                    pending.extend([Piece::Space(space), Piece::Text("ptr")])
                }
                Piece::Type(Ty::Compound(index)) => {
                    pending.extend(open(out, &self.entry(index).shape).into_iter().rev());
                }
            }
        }
    }

    /// The type as a message shows it.
    pub(crate) fn show(&self, ty: Ty) -> String {
        let mut text = Vec::new();
        self.print(&mut text, ty);
        quote(&text)
    }
}

#[derive(Clone, Copy)]
enum Piece {
    Text(&'static str),
    Space(u32),
    Type(Ty),
}

/// Prints the start of a compound type, and returns the rest.
fn open(out: &mut Vec<u8>, shape: &Shape<'_>) -> Vec<Piece> {
    use Piece::{Space, Text, Type};
    let list = |types: &Fields| -> Vec<Piece> {
        types.iter().flat_map(|&ty| [Text(", "), Type(ty)]).skip(1).collect()
    };
    match *shape {
        Shape::Unknown(text) | Shape::Struct { name: Some(text), .. } => {
            out.put(text);
            Vec::new()
        }
        Shape::Pointer { pointee, space } => vec![Type(pointee), Space(space), Text("*")],
        Shape::Array { length, element } => {
            out.put(("[", length, " x "));
            vec![Type(element), Text("]")]
        }
        Shape::Vector { length, scalable, element } => {
            out.put((if scalable { "<vscale x " } else { "<" }, length, " x "));
            vec![Type(element), Text(">")]
        }
        Shape::Struct { packed, ref fields, .. } => {
            out.put(if packed { "<{ " } else { "{ " });
            [list(fields), vec![Text(if packed { " }>" } else { " }" })]].concat()
        }
        Shape::Function { result, ref params, variadic } => {
            let close = match (variadic, params.is_empty()) {
                (false, _) => ")",
                (true, true) => "...)",
                (true, false) => ", ...)",
            };
            [vec![Type(result), Text(" (")], list(params), vec![Text(close)]].concat()
        }
    }
}
