//! Streams a module out, with some of its functions replaced.

use std::io::{self, Write};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::Weakener;
use super::calls::have_conflict;
use crate::lexer::{Lexer, Token};
use crate::module::GlobalId;
use crate::module::find_in_code;
use crate::module::globals::GlobalKind;
use crate::write::{HOOK, TRAP, TRAP_DECLARATION, hook_definition};
use crate::{Definition, Module, Rewrite, names};

/// A range of some text, and what takes its place.
type Edit<'e> = (Range<usize>, &'e [u8]);

type OwnedEdit = (Range<usize>, Vec<u8>);

impl Module<'_> {
    /// Writes the module with the functions of these rewrites replaced, followed by the
    /// declarations that they need. All else is copied byte for byte, except for what a rewrite
    /// would make wrong: the labels in `blockaddress`es, `uselistorder` directives, and attributes
    /// such as `willreturn` on all that leads to a new trap.
    ///
    /// The order of the rewrites does not matter. It writes in large pieces.
    ///
    /// # Errors
    ///
    /// Those of `out`. If a rewrite is of another module's function, two are of the same, or two
    /// declare one callee differently,
    /// [`InvalidInput`](io::ErrorKind::InvalidInput), before anything is written.
    ///
    /// ```
    /// # mod chrec { pub use chrec_llvm as llvm; }
    /// let text = b"; any text\r\ndeclare void @f()";
    /// let mut copy = Vec::new();
    /// chrec::llvm::Module::parse(text)?.write(&[], &mut copy)?;
    /// assert_eq!(copy, text);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write<'r>(
        &self,
        rewrites: impl IntoIterator<Item = &'r Rewrite>,
        mut out: impl Write,
    ) -> io::Result<()> {
        let mut rewrites: Vec<&Rewrite> = rewrites.into_iter().collect();
        if rewrites.is_empty() {
            return out.write_all(self.text);
        }
        rewrites.sort_by_key(|rewrite| rewrite.function);
        let has_twins = rewrites.array_windows().any(|[a, b]| a.function == b.function);
        if has_twins || rewrites.iter().any(|rewrite| rewrite.module != self.owner) {
            let cause = "each rewrite must be of another function of this module";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        if have_conflict(rewrites.iter().flat_map(|rewrite| &rewrite.additions)) {
            let cause = "new calls in two functions give one callee two types";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        let hook = self.global_named(HOOK.as_bytes()).map(|id| &self.globals[id as usize]);
        let defines_hook = rewrites.iter().any(|rewrite| rewrite.calls_hook)
            && hook.is_none_or(|hook| hook.kind == GlobalKind::Declaration);

        let (weakened, groups) = self.weaken_attributes(&rewrites);
        // Of two edits of one body, the first counts.
        let mut edits: Vec<Edit<'_>> =
            weakened.iter().map(|(span, text)| (span.clone(), &text[..])).collect();
        edits.extend(rewrites.iter().map(|it| (it.replaces.clone(), &it.body[..])));
        edits.extend(hook.filter(|_| defines_hook).map(|hook| (hook.span.clone(), &b""[..])));
        edits.extend(use_list_orders(self.text).map(|directive| (directive, &b""[..])));
        edits.sort_by_key(|edit| edit.0.start);
        let renaming = rewrites.iter().filter(|rewrite| !rewrite.taken_blocks.is_empty());
        let renaming = renaming.map(|&rewrite| (rewrite.function, rewrite)).collect();
        splice(self.text, &edits, |piece| self.write_renaming(piece, &renaming, &mut out))?;
        self.write_additions(&rewrites, &groups, defines_hook, &mut out)
    }

    /// New text for the headers and bodies whose attributes the sorted rewrites make untrue, and
    /// the attribute groups that it needs.
    fn weaken_attributes(&self, rewrites: &[&Rewrite]) -> (Vec<OwnedEdit>, Vec<Vec<u8>>) {
        let changed: Vec<_> =
            rewrites.iter().filter(|it| it.gains_effects).map(|it| it.function).collect();
        if changed.is_empty() {
            return Default::default();
        }
        let body_of = |definition: &Definition<'_>| {
            let rewrite = rewrites.binary_search_by_key(&definition.global, |it| it.function);
            let old = &self.text[definition.body..definition.span().end];
            (definition.global, rewrite.map_or(old, |position| &rewrites[position].body))
        };
        let bodies: Vec<_> = self.definitions().iter().map(body_of).collect();
        let (mut weakener, mut edits) = (Weakener::new(self, changed, &bodies), Vec::new());
        for (definition, &(function, body)) in self.definitions().iter().zip(&bodies) {
            if weakener.affects(function) {
                let header = definition.span().start..definition.body;
                edits.push((header.clone(), weakener.header(&self.text[header])));
                edits.push((definition.body..definition.span().end, weakener.body(body)));
            }
        }
        (edits, weakener.additions)
    }

    /// Writes text in which block addresses have their old labels.
    fn write_renaming(
        &self,
        text: &[u8],
        rewrites: &FxHashMap<GlobalId, &Rewrite>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let addresses =
            if rewrites.is_empty() { Vec::new() } else { self.find_block_addresses(text) };
        let edits = addresses.iter().filter_map(|address| {
            let (taken, key) = (
                &rewrites.get(&address.function)?.taken_blocks,
                names::key(&text[address.label.range()]),
            );
            let position = taken.binary_search_by(|block| block.0[..].cmp(&key)).ok()?;
            Some((address.label.range(), &taken[position].1[..]))
        });
        splice(text, &edits.collect::<Vec<_>>(), |piece| out.write_all(piece))
    }

    fn write_additions(
        &self,
        rewrites: &[&Rewrite],
        groups: &[Vec<u8>],
        defines_hook: bool,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let (mut text, mut written) = (Vec::new(), FxHashSet::default());
        for line in rewrites.iter().flat_map(|rewrite| &rewrite.additions).chain(groups) {
            if written.insert(&line[..]) {
                text.extend([&line[..], b"\n"].concat());
            }
        }
        if defines_hook {
            writeln!(text, "\n{}", hook_definition(self.has_typed_pointers()))?;
            if self.global_named(TRAP.as_bytes()).is_none()
                && written.insert(TRAP_DECLARATION.as_bytes())
            {
                writeln!(text, "\n{TRAP_DECLARATION}")?;
            }
        }
        if text.is_empty() {
            Ok(())
        } else {
            out.write_all(b"\n").and_then(|()| out.write_all(&text))
        }
    }
}

/// Emits `text` with sorted edits applied. An edit inside an earlier one is void.
fn splice(
    text: &[u8],
    edits: &[Edit<'_>],
    mut emit: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut copied = 0;
    for (range, replacement) in edits {
        if range.start >= copied {
            emit(&text[copied..range.start])?;
            emit(replacement)?;
            copied = range.end;
        }
    }
    emit(&text[copied..])
}

/// The `uselistorder` directives. Each ends with a list of numbers in braces, after a comma.
fn use_list_orders(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    find_in_code(text, "uselistorder").filter_map(|start| {
        let mut lexer = Lexer::new(text, start);
        if !matches!(lexer.word(), b"uselistorder" | b"uselistorder_bb") {
            return None;
        }
        while !(lexer.eat(b',') && lexer.at(b'{') && lexer.peek().token() == Token::Number) {
            lexer.skip().ok()?;
            if lexer.word().starts_with(b"uselistorder") {
                return None;
            }
        }
        lexer.skip().ok().map(|()| lexer.since(start))
    })
}
