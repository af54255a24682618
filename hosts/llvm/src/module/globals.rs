//! Global variables and function signatures, each parsed when it is first needed.

pub(crate) mod initializer;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use chrec_ir::Object;
use smallvec::SmallVec;

use self::initializer::Image;
use crate::attributes::{Attribute, Attributes, Place};
use crate::error::Result;
use crate::intrinsics::Intrinsic;
use crate::lexer::{Lexer, Token};
use crate::module::GlobalId;
use crate::module::parser::Parser;
use crate::span::Span;
use crate::types::Ty;
use crate::{Module, limits, names};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GlobalKind {
    /// A variable, an alias or an ifunc.
    Variable,
    Declaration,
    /// An intrinsic that is called without a declaration, as LLVM 21 allows.
    Implicit,
    /// A position in the module's list of definitions.
    Definition(u32),
}

#[derive(Debug)]
pub(crate) struct Global {
    pub(crate) kind: GlobalKind,
    /// Its text, without a function's body.
    pub(crate) span: Range<usize>,
    details: OnceLock<Result<Box<Details>>>,
    contents: OnceLock<Option<Arc<[u8]>>>,
}

impl Global {
    pub(crate) fn new(kind: GlobalKind, span: Range<usize>) -> Self {
        Self { kind, span, details: OnceLock::new(), contents: OnceLock::new() }
    }
}

#[derive(Debug)]
pub(crate) enum Details {
    Variable(Variable),
    Function(Callee),
    Alias,
}

impl Details {
    #[inline]
    pub(crate) fn callee(&self) -> Option<&Callee> {
        if let Self::Function(callee) = self { Some(callee) } else { None }
    }
}

#[derive(Debug)]
pub(crate) struct Variable {
    pub(crate) keywords: Attributes,
    pub(crate) constant: bool,
    pub(crate) size: Option<u64>,
    /// Its type, followed by its initialiser if it has one.
    pub(crate) body: Range<usize>,
}

/// What a function's header says about calls of it.
#[derive(Debug, Default)]
pub(crate) struct Callee {
    pub(crate) function: Attributes,
    /// With the linkage, which stands in the same place.
    pub(crate) result: Attributes,
    pub(crate) params: Vec<Attributes>,
    pub(crate) intrinsic: Option<Intrinsic>,
}

pub(crate) struct Header {
    pub(crate) callee: Callee,
    pub(crate) result: Ty,
    /// Each parameter's type, and the text of its name if it has one.
    pub(crate) params: SmallVec<[(Ty, Option<Span>); 8]>,
    pub(crate) is_variadic: bool,
    /// The text of the function's `!dbg` node.
    pub(crate) subprogram: Option<Range<usize>>,
}

impl Module<'_> {
    /// The global that the lexer's token names.
    #[inline]
    pub(crate) fn global_at(&self, lexer: &Lexer<'_>) -> Result<GlobalId> {
        self.global_named(&names::key(lexer.name())).ok_or_else(|| lexer.undefined("global"))
    }

    #[inline]
    pub(crate) fn global_named(&self, key: &[u8]) -> Option<GlobalId> {
        self.global_ids.get(key).copied()
    }

    pub(crate) fn details(&self, id: GlobalId) -> Result<&Details> {
        let global = &self.globals[id as usize];
        let details = global.details.get_or_init(|| {
            let mut parser = Parser::new(self, global.span.clone());
            Ok(Box::new(match global.kind {
                GlobalKind::Variable => parser.variable()?,
                GlobalKind::Implicit => {
                    let intrinsic = Intrinsic::named(parser.lexer.name());
                    Details::Function(Callee { intrinsic, ..Callee::default() })
                }
                _ => Details::Function(parser.header()?.callee),
            }))
        });
        details.as_deref().map_err(Clone::clone)
    }

    pub(crate) fn declared_size(&self, id: GlobalId) -> Result<Option<u64>> {
        Ok(match self.details(id)? {
            Details::Variable(variable) => variable.size,
            _ => None,
        })
    }

    /// The object that a global is, if it is sure to be one of its own.
    pub(crate) fn object(&self, id: GlobalId) -> Result<Option<Object>> {
        let mut object = Object::default();
        match self.details(id)? {
            Details::Variable(variable) if !variable.keywords.has(Attribute::Interposable) => {
                object.size = variable.size.unwrap_or(0);
                object.is_sized = variable.size.is_some() && self.is_definitive(variable);
                object.align = variable.keywords.align;
                object.constant = variable.constant;
                let contents = &self.globals[id as usize].contents;
                object.contents = contents.get_or_init(|| self.contents(variable)).clone();
            }
            Details::Function(callee) if !callee.result.has(Attribute::Interposable) => {}
            _ => return Ok(None),
        }
        Ok(Some(object))
    }

    /// Whether this definition of a variable is the one that the program will have.
    fn is_definitive(&self, Variable { keywords, .. }: &Variable) -> bool {
        !keywords.has(Attribute::InitializedElsewhere)
            && (keywords.has(Attribute::Local) || !self.has_semantic_interposition())
    }

    fn contents(&self, variable: &Variable) -> Option<Arc<[u8]>> {
        let is_final = variable.constant
            && variable.size? <= limits::CONTENTS_BYTES
            && self.is_definitive(variable);
        if !is_final {
            return None;
        }
        let image = Image::of(self, variable).ok()?;
        image.is_plain().then(|| image.bytes.into())
    }
}

impl Parser<'_> {
    /// Reads from `@name =` to the end of the text.
    fn variable(&mut self) -> Result<Details> {
        self.lexer.advance();
        self.lexer.expect(b'=')?;
        let mut keywords = Attributes::default();
        self.attributes(&mut keywords, Place::BeforeType)?;
        let constant = match self.lexer.word() {
            b"alias" | b"ifunc" => return Ok(Details::Alias),
            word @ (b"global" | b"constant") => word == b"constant",
            _ => return Err(self.lexer.expected("`global`, `constant` or `alias`")),
        };
        self.lexer.advance();
        let body = self.lexer.start()..self.lexer.text.len();
        let ty = self.ty()?;
        while self.lexer.token() != Token::End {
            if self.lexer.eat_word("align") {
                keywords.align =
                    Some(self.lexer.unsigned()?).filter(|n| n.is_power_of_two()).unwrap_or(0);
            } else {
                self.lexer.skip()?;
            }
        }
        let size = self.types.size(ty).map(|size| size.stride);
        Ok(Details::Variable(Variable { keywords, constant, size, body }))
    }

    /// Reads from `define` or `declare` to the end of the text.
    pub(crate) fn header(&mut self) -> Result<Header> {
        let mut callee = Callee::default();
        self.lexer.advance();
        while self.lexer.token() == Token::Metadata {
            self.lexer.advance();
            self.lexer.skip_metadata()?;
        }
        self.attributes(&mut callee.result, Place::BeforeType)?;
        let result = self.ty()?;
        let name = self.lexer.expect_token(Token::Global, "the function's name")?;
        callee.intrinsic = Intrinsic::named(&names::unquote(&name[1..]));
        let mut header = Header {
            callee,
            result,
            params: SmallVec::new(),
            is_variadic: false,
            subprogram: None,
        };
        self.params(&mut header)?;
        loop {
            self.attributes(&mut header.callee.function, Place::List)?;
            match self.lexer.token() {
                Token::End => return Ok(header),
                Token::Metadata if self.lexer.name() == b"dbg" => {
                    self.lexer.advance();
                    self.module.node_at(&self.lexer)?;
                    let start = self.lexer.start();
                    self.lexer.skip_metadata()?;
                    header.subprogram = Some(self.lexer.since(start));
                }
                _ => self.lexer.skip()?,
            }
        }
    }

    fn params(&mut self, header: &mut Header) -> Result<()> {
        self.lexer.expect(b'(')?;
        while self.lexer.next_item(header.params.is_empty(), b')')? {
            let Some(ty) = self.listed_type()? else {
                header.is_variadic = true;
                return Ok(());
            };
            let mut attributes = Attributes::default();
            self.attributes(&mut attributes, Place::List)?;
            let name = (self.lexer.token() == Token::Local).then(|| self.lexer.span().into());
            if name.is_some() {
                self.lexer.advance();
            }
            header.callee.params.push(attributes);
            header.params.push((ty, name));
        }
        Ok(())
    }
}
