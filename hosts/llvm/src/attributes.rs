//! Attributes of functions, calls, parameters and results, and the keywords of globals.

use std::ops::Range;

use chrec_ir::{Int, Promises, Regions, Type};

use crate::error::Result;
use crate::lexer::{Lexer, Token, decimal};
use crate::literals::{integer, starts_constant};
use crate::mnemonic::is_opcode;
use crate::types::{Ty, Types, starts_type};

/// An attribute that is either there or not.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Attribute {
    NoUnwind,
    WillReturn,
    NoReturn,
    Speculatable,
    NoFree,
    NoSync,
    Convergent,
    MustProgress,
    NullIsValid,
    PresplitCoroutine,
    OptNone,
    /// `memset` and its like may not be taken for granted.
    NoBuiltins,
    /// Any of the `sanitize_*`.
    Sanitized,
    /// `noduplicate` on a call; `swifterror`, `inalloca` or `preallocated` on an argument.
    Immovable,
    ReturnsTwice,
    NoCapture,
    NoUndef,
    NonNull,
    NoAlias,
    ByValue,
    /// The linker may choose another definition, or none.
    Interposable,
    /// It has no initialiser, or one that may not be its value.
    InitializedElsewhere,
    /// No other shared object can provide it.
    Local,
}

/// Where attributes stand, which decides what ends them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    BeforeType,
    BeforeValue,
    /// After a call, where the next instruction may follow.
    AfterCall,
    /// Where every word is an attribute.
    List,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Attributes {
    present: u32,
    /// On a parameter, these are either all of memory or none.
    pub(crate) never_reads: Regions,
    pub(crate) never_writes: Regions,
    pub(crate) align: u64,
    pub(crate) dereferenceable: u64,
    /// A result's range, or on a function that of `vscale`.
    pub(crate) range: Option<Box<(Int, Int)>>,
}

/// The attribute groups of a module, sorted by number.
pub(crate) type Groups = [(u64, Attributes)];

impl Attributes {
    #[inline]
    pub(crate) fn has(&self, attribute: Attribute) -> bool {
        self.present & 1 << attribute as u32 != 0
    }

    #[inline]
    pub(crate) fn set(&mut self, attribute: Attribute) {
        self.present |= 1 << attribute as u32;
    }

    /// Adds what `other` says, since both hold.
    #[inline]
    pub(crate) fn merge(&mut self, other: &Self) {
        self.present |= other.present;
        self.never_reads |= other.never_reads;
        self.never_writes |= other.never_writes;
        self.align = self.align.max(other.align);
        self.dereferenceable = self.dereferenceable.max(other.dereferenceable);
        if self.range.is_none() {
            self.range.clone_from(&other.range);
        }
    }

    /// Whether passing some value with these attributes is undefined behaviour.
    pub(crate) fn demands(&self) -> bool {
        self.has(Attribute::NoUndef) || self.has(Attribute::ByValue) || self.dereferenceable > 0
    }

    /// What the attributes promise about a value of this type, if anything.
    #[inline]
    pub(crate) fn promises(&self, ty: Type) -> Option<Promises> {
        let plain = self.present == 0 && self.never_writes.is_empty() && self.range.is_none();
        if plain && self.align == 0 && self.dereferenceable == 0 {
            return None;
        }
        let mut promises = Promises::default();
        promises.well_defined = self.demands();
        let fits = |range: &&(Int, Int)| ty == Type::Int(range.0.bits()) && range.0 != range.1;
        promises.range = self.range.as_deref().filter(fits).cloned();
        if ty.is_ptr() {
            promises.non_null = self.has(Attribute::NonNull);
            promises.align = if self.align.is_power_of_two() { self.align } else { 0 };
            promises.dereferenceable = self.dereferenceable;
            promises.no_alias = self.has(Attribute::NoAlias) || self.has(Attribute::ByValue);
            promises.read_only = self.never_writes == Regions::ALL;
        }
        (promises != Promises::default()).then_some(promises)
    }

    /// Reads attributes up to what `place` says ends them. `on_promise` is told the text, with the
    /// space before it, of each one that promises something about a value.
    #[inline]
    pub(crate) fn parse<'a>(
        &mut self,
        lexer: &mut Lexer<'a>,
        types: &mut Types<'a>,
        groups: &Groups,
        place: Place,
        mut on_promise: impl FnMut(Range<usize>),
    ) -> Result<()> {
        loop {
            let start = lexer.previous_end;
            if let Some(attribute) = eat_usual_promise(lexer) {
                self.set(attribute);
                on_promise(lexer.since(start));
                continue;
            }
            if matches!(lexer.first_byte(), b'%' | b'@' | b'0'..=b'9' | b',' | b')') {
                return Ok(());
            }
            match lexer.token() {
                Token::Word if !ends_attributes(lexer, place) => {
                    if self.parse_word(lexer, types)? {
                        on_promise(lexer.since(start));
                    }
                }
                Token::String => {
                    match lexer.take() {
                        b"\"coroutine.presplit\"" => self.set(Attribute::PresplitCoroutine),
                        b"\"null-pointer-is-valid\"" => self.set(Attribute::NullIsValid),
                        b"\"no-builtins\"" => self.set(Attribute::NoBuiltins),
                        name if name.starts_with(b"\"no-builtin-mem") => {
                            self.set(Attribute::NoBuiltins);
                        }
                        _ => {}
                    }
                    if lexer.eat(b'=') {
                        lexer.skip()?;
                    }
                }
                Token::Hash => {
                    let Some(number) = decimal(lexer.name()) else { return Ok(()) };
                    if let Ok(position) = groups.binary_search_by_key(&number, |group| group.0) {
                        self.merge(&groups[position].1);
                    }
                    lexer.advance();
                }
                _ => return Ok(()),
            }
        }
    }

    /// Reads one attribute, and returns whether it promises something about a value.
    fn parse_word<'a>(&mut self, lexer: &mut Lexer<'a>, types: &mut Types<'a>) -> Result<bool> {
        let word = lexer.take();
        if let Some(attribute) = simple_attribute(word) {
            self.set(attribute);
        } else if let Some((reads, writes)) = old_memory_attribute(word) {
            self.never_reads |= reads;
            self.never_writes |= writes;
        } else if matches!(word, b"align" | b"cc") && lexer.token() == Token::Number {
            let number = lexer.unsigned()?;
            if word == b"align" {
                self.align = number;
            }
        }
        if lexer.at(b'(') {
            self.parse_arguments(word, lexer.peek(), types)?;
            lexer.skip()?;
        } else if lexer.eat(b'=') {
            lexer.skip()?;
        }
        Ok(matches!(word, b"noundef" | b"nonnull" | b"align" | b"range" | b"nofpclass")
            || word.starts_with(b"dereferenceable"))
    }

    fn parse_arguments<'a>(
        &mut self,
        word: &[u8],
        mut lexer: Lexer<'a>,
        types: &mut Types<'a>,
    ) -> Result<()> {
        match word {
            b"align" => self.align = lexer.unsigned()?,
            b"dereferenceable" => self.dereferenceable = lexer.unsigned()?,
            b"byval" | b"sret" => {
                let ty = types.parse(&mut lexer)?;
                let size = types.size(ty).map_or(0, |size| size.stored);
                self.dereferenceable = self.dereferenceable.max(size);
            }
            b"captures" if lexer.eat_word("none") && lexer.at(b')') => {
                self.set(Attribute::NoCapture)
            }
            b"range" => {
                let ty = types.parse(&mut lexer)?;
                if let (Ty::Int(_), Type::Int(bits)) = (ty, types.modelled(ty)) {
                    let start = integer(&mut lexer, bits)?;
                    lexer.expect(b',')?;
                    self.range = Some(Box::new((start, integer(&mut lexer, bits)?)));
                }
            }
            b"vscale_range" => {
                let least = lexer.unsigned()?;
                let most = if lexer.eat(b',') { lexer.unsigned()? } else { least };
                let end = if most == 0 { 0 } else { u128::from(most) + 1 };
                self.range = Some(Box::new((Int::new(64, least.into()), Int::new(64, end))));
            }
            b"memory" => self.parse_memory(lexer)?,
            _ => {}
        }
        Ok(())
    }

    /// Reads the inside of `memory(read, argmem: readwrite)`.
    fn parse_memory(&mut self, mut lexer: Lexer<'_>) -> Result<()> {
        let (mut reads, mut writes) = (Regions::NONE, Regions::NONE);
        let mut is_first = true;
        while lexer.next_item(std::mem::take(&mut is_first), b')')? {
            let has_location = lexer.token() == Token::Label || lexer.peek().at(b':');
            let location = if has_location { lexer.name() } else { &[] };
            if has_location {
                lexer.advance();
                lexer.eat(b':');
            }
            // A location that is only part of a region adds to the default, and cannot replace it.
            let (regions, replaced) = match location {
                [] => (Regions::ALL, Regions::NONE),
                b"argmem" => (Regions::OPERANDS, Regions::OPERANDS),
                b"inaccessiblemem" => (Regions::HIDDEN, Regions::NONE),
                b"errnomem" => (Regions::OTHER, Regions::NONE),
                _ if location.starts_with(b"target_mem") => (Regions::HIDDEN, Regions::NONE),
                _ => (Regions::ALL, Regions::NONE),
            };
            let access = lexer.expect_token(Token::Word, "a kind of access")?;
            reads = (reads - replaced) | regions.when(!matches!(access, b"none" | b"write"));
            writes = (writes - replaced) | regions.when(!matches!(access, b"none" | b"read"));
        }
        self.never_reads |= Regions::ALL - reads;
        self.never_writes |= Regions::ALL - writes;
        Ok(())
    }
}

#[inline]
fn ends_attributes(lexer: &Lexer<'_>, place: Place) -> bool {
    let word = lexer.word();
    match place {
        Place::BeforeType => {
            starts_type(lexer) || matches!(word, b"global" | b"constant" | b"alias" | b"ifunc")
        }
        Place::BeforeValue => starts_constant(word),
        Place::AfterCall if lexer.starts_line() => {
            let is_common = matches!(word, b"memory" | b"cold" | b"noinline" | b"nobuiltin");
            !is_common && simple_attribute(word).is_none() && old_memory_attribute(word).is_none()
        }
        Place::AfterCall => word == b"to" || is_opcode(word),
        Place::List => false,
    }
}

/// Passes one of the attributes that most arguments have, if no `(` or `=` follows it.
#[inline(always)]
fn eat_usual_promise(lexer: &mut Lexer<'_>) -> Option<Attribute> {
    let [word @ .., b' ', b'%' | b'@' | b'0'..=b'9' | b'a'..=b'z'] = lexer.ahead::<10>() else {
        return None;
    };
    let attribute = match () {
        _ if word == b" noundef" => Attribute::NoUndef,
        _ if word == b" nonnull" => Attribute::NonNull,
        _ => return None,
    };
    lexer.previous_end += word.len();
    Some(attribute)
}

fn simple_attribute(word: &[u8]) -> Option<Attribute> {
    use Attribute::*;
    Some(match word {
        b"nounwind" => NoUnwind,
        b"willreturn" => WillReturn,
        b"noreturn" => NoReturn,
        b"speculatable" => Speculatable,
        b"nofree" => NoFree,
        b"nosync" => NoSync,
        b"convergent" => Convergent,
        b"mustprogress" => MustProgress,
        b"null_pointer_is_valid" => NullIsValid,
        b"presplitcoroutine" => PresplitCoroutine,
        b"noduplicate" | b"swifterror" | b"inalloca" | b"preallocated" => Immovable,
        b"optnone" => OptNone,
        _ if word.starts_with(b"sanitize_") => Sanitized,
        b"returns_twice" => ReturnsTwice,
        b"nocapture" => NoCapture,
        b"noundef" => NoUndef,
        b"nonnull" => NonNull,
        b"noalias" => NoAlias,
        b"byval" => ByValue,
        b"weak" | b"linkonce" | b"common" | b"extern_weak" | b"appending" => Interposable,
        b"external" | b"externally_initialized" => InitializedElsewhere,
        b"private" | b"internal" | b"dso_local" | b"hidden" | b"protected" => Local,
        _ => return None,
    })
}

/// The regions that are never read and never written, by the spellings before LLVM 16.
fn old_memory_attribute(word: &[u8]) -> Option<(Regions, Regions)> {
    let only = |regions: Regions| (Regions::ALL - regions, Regions::ALL - regions);
    Some(match word {
        b"readnone" => only(Regions::NONE),
        b"readonly" => (Regions::NONE, Regions::ALL),
        b"writeonly" => (Regions::ALL, Regions::NONE),
        b"argmemonly" => only(Regions::OPERANDS),
        b"inaccessiblememonly" => only(Regions::HIDDEN),
        b"inaccessiblemem_or_argmemonly" => only(Regions::HIDDEN | Regions::OPERANDS),
        _ => return None,
    })
}
