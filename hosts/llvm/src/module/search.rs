//! Searches text without parsing it.

use memchr::{memchr2, memmem, memrchr};

use super::globals::Details;
use super::{Definition, Module};
use crate::attributes::Attribute;
use crate::lexer::{Lexer, Token, is_name_byte, skip_inert};
use crate::module::GlobalId;
use crate::span::Span;

/// The offsets at which a word starts with `needle`, outside strings and `;` comments.
pub(crate) fn find_in_code<'t>(
    text: &'t [u8],
    needle: &'t str,
) -> impl Iterator<Item = usize> + 't {
    // Everything before this offset has been classified, and no string or comment is open at it.
    let mut known = 0;
    memmem::find_iter(text, needle).filter(move |&hit| {
        if hit < known {
            return false;
        }
        known += memrchr(b'\n', &text[known..hit]).unwrap_or(0);
        while let Some(gap) = text.get(known..hit).and_then(|rest| memchr2(b'"', b';', rest)) {
            known = skip_inert(text, known + gap).unwrap_or(text.len());
        }
        let is_code = known <= hit;
        known = known.max(hit);
        let continues = |&byte: &u8| is_name_byte(byte) || b"%@!".contains(&byte);
        is_code && !text[..hit].last().is_some_and(continues)
    })
}

/// A `blockaddress(@function, %label)`.
#[derive(Debug)]
pub(crate) struct BlockAddress {
    pub(crate) function: GlobalId,
    /// Without its sigil.
    pub(crate) label: Span,
}

impl Module<'_> {
    /// The block addresses in `text`, in order.
    pub(crate) fn find_block_addresses(&self, text: &[u8]) -> Vec<BlockAddress> {
        let read = |start| {
            let function = Lexer::new(text, start).peek().peek();
            let label = function.peek().peek();
            if function.token() != Token::Global || label.token() != Token::Local {
                return None;
            }
            let (function, label) =
                (self.global_at(&function).ok()?, label.start() + 1..label.end());
            Some(BlockAddress { function, label: label.into() })
        };
        find_in_code(text, "blockaddress").filter_map(read).collect()
    }

    /// The block addresses anywhere in the module that name blocks of this function.
    pub(crate) fn block_addresses(&self, function: GlobalId) -> &[BlockAddress] {
        let all = self.block_addresses.get_or_init(|| {
            let mut all = self.find_block_addresses(self.text);
            all.sort_by_key(|address| address.function);
            all
        });
        let rest = &all[all.partition_point(|address| address.function < function)..];
        &rest[..rest.partition_point(|address| address.function == function)]
    }

    /// Whether pointers are written `i8*` and not `ptr`.
    pub(crate) fn has_typed_pointers(&self) -> bool {
        let search = || {
            let mut lexer = Lexer::new(self.text, 0);
            while lexer.token() != Token::End && !lexer.at(b'*') {
                lexer.advance();
            }
            lexer.at(b'*') || self.clang_version().is_some_and(|version| version < 15)
        };
        !self.types.has_ptr && *self.typed_pointers.get_or_init(search)
    }

    /// Whether every definition is `optnone`. That is plain `-O0` output, in which nobody has
    /// singled a function out.
    pub(crate) fn is_unoptimized(&self) -> bool {
        let opts_out = |definition: &Definition<'_>| {
            matches!(self.details(definition.global),
                Ok(Details::Function(callee)) if callee.function.has(Attribute::OptNone))
        };
        *self.unoptimized.get_or_init(|| self.definitions().iter().all(opts_out))
    }

    /// The attributes of a group, with their braces.
    pub(crate) fn group_text(&self, number: u64) -> Option<&[u8]> {
        let mut starts = self.group_starts.iter().map(|&start| Lexer::new(self.text, start));
        let mut lexer =
            starts.find(|it| crate::lexer::decimal(it.name()) == Some(number))?.peek().peek();
        let start = lexer.start();
        lexer.skip().ok().map(|()| &self.text[lexer.since(start)])
    }

    /// The major version of the clang that wrote the module.
    pub(crate) fn clang_version(&self) -> Option<u64> {
        const MARK: &[u8] = b"clang version ";
        let metadata = self.metadata_text();
        let version = &metadata[memmem::find(metadata, MARK)? + MARK.len()..];
        crate::lexer::decimal(version.split(|&byte| byte == b'.').next()?)
    }

    /// Whether another shared object may replace a global that is not `dso_local`.
    pub(crate) fn has_semantic_interposition(&self) -> bool {
        let flag = b"!\"SemanticInterposition\", i32 1";
        *self
            .semantic_interposition
            .get_or_init(|| memmem::find(self.metadata_text(), flag).is_some())
    }

    fn metadata_text(&self) -> &[u8] {
        let start = self.nodes.iter().map(|entry| entry.1.0 as usize).min();
        &self.text[start.unwrap_or(self.text.len())..]
    }
}
