//! Takes back the attributes that a new trap, call or access has made untrue.
//!
//! If `@f` is `memory(none) willreturn` and gains a check, LLVM would drop calls of it, check and
//! all. The same goes for each function that may call it, and for each call that repeats the
//! attributes. An indirect call may reach any function, and an alias stands for what it names.

use std::ops::Range;

use chrec_ir::{Function, Inst, Opcode};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Module;
use crate::annotations::limits_effects;
use crate::attributes::{Attributes, Place};
use crate::error::Result;
use crate::lexer::{Lexer, Token, decimal};
use crate::module::GlobalId;
use crate::module::globals::{Details, GlobalKind};
use crate::module::parser::Parser;

/// Whether a pass has made the instruction, and it may stop, or touch memory outside the frame.
pub(super) fn is_new_effect(func: &Function, inst: Inst) -> bool {
    let is_slot = |value| matches!(func.operation(value), Some((Opcode::StackSlot, _)));
    let is_local = matches!(func.opcode(inst), Opcode::Load | Opcode::Store)
        && is_slot(func.operands(inst)[0]);
    let effects = func.effects(inst);
    func.origin(inst).is_none()
        && !is_local
        && (effects.is_observable()
            || !effects.reads.is_empty()
            || func.opcode(inst) == Opcode::Call)
}

/// A call in some text.
struct Call {
    span: Range<usize>,
    /// `None` if it is indirect.
    callee: Option<GlobalId>,
}

pub(super) struct Weakener<'m> {
    module: &'m Module<'m>,
    /// The functions that have gained effects, and all that may call them.
    affected: FxHashSet<GlobalId>,
    /// For each group that was met, the one that takes its place; `None` if nothing is left of it.
    groups: FxHashMap<u64, Option<u64>>,
    /// The definitions of the new groups.
    pub(super) additions: Vec<Vec<u8>>,
}

impl<'m> Weakener<'m> {
    /// `bodies` has the text of each definition, as it will be written.
    pub(super) fn new(
        module: &'m Module<'m>,
        mut pending: Vec<GlobalId>,
        bodies: &[(GlobalId, &'m [u8])],
    ) -> Self {
        let mut callers = FxHashMap::<Option<GlobalId>, Vec<GlobalId>>::default();
        for &(caller, body) in bodies {
            for call in calls(module, body) {
                callers.entry(call.callee).or_default().push(caller);
            }
        }
        let aliases = (0..).zip(&module.globals).filter(|&(id, global)| {
            global.kind == GlobalKind::Variable && matches!(module.details(id), Ok(Details::Alias))
        });
        callers.entry(None).or_default().extend(aliases.map(|(id, _)| id));
        pending.extend(callers.remove(&None).unwrap_or_default());
        let mut affected = FxHashSet::default();
        while let Some(function) = pending.pop() {
            if affected.insert(function) {
                pending.extend(callers.remove(&Some(function)).unwrap_or_default());
            }
        }
        Self { module, affected, groups: FxHashMap::default(), additions: Vec::new() }
    }

    pub(super) fn affects(&self, function: GlobalId) -> bool {
        self.affected.contains(&function)
    }

    /// A function's text from `define` up to its body.
    pub(super) fn header(&mut self, text: &[u8]) -> Vec<u8> {
        self.weakened(text, std::iter::once(0..text.len()))
    }

    pub(super) fn body(&mut self, text: &'m [u8]) -> Vec<u8> {
        let mut stale = calls(self.module, text);
        stale.retain(|call| call.callee.is_none_or(|callee| self.affects(callee)));
        self.weakened(text, stale.into_iter().map(|call| call.span))
    }

    /// The text, without the limiting attributes in these parts of it.
    fn weakened(&mut self, text: &[u8], parts: impl Iterator<Item = Range<usize>>) -> Vec<u8> {
        let (mut out, mut copied) = (Vec::with_capacity(text.len()), 0);
        for part in parts {
            let mut lexer = Lexer::new(&text[..part.end], part.start);
            while lexer.token() != Token::End {
                let before = lexer.previous_end.max(part.start);
                let group = decimal(lexer.name()).filter(|_| lexer.token() == Token::Hash);
                let is_limit = limits_effects(lexer.word());
                lexer.advance();
                let replacement = match group {
                    Some(number) => self.group(number).map(|new| format!(" #{new}")),
                    None if is_limit && (!lexer.at(b'(') || lexer.skip().is_ok()) => None,
                    None => continue,
                };
                out.extend(&text[copied..before]);
                out.extend(replacement.unwrap_or_default().bytes());
                copied = lexer.previous_end;
            }
        }
        out.extend(&text[copied..]);
        out
    }

    /// Other functions may share a group, so it is copied and not changed.
    fn group(&mut self, number: u64) -> Option<u64> {
        if let Some(&known) = self.groups.get(&number) {
            return known;
        }
        self.groups.insert(number, Some(number));
        let Some(old) = self.module.group_text(number) else { return Some(number) };
        let new = self.header(old);
        let highest = self.module.groups.last().map_or(0, |group| group.0);
        let replacement = match Lexer::new(&new, 0).peek().at(b'}') {
            _ if new == old => Some(number),
            true => None,
            false => {
                let number = highest + 1 + self.additions.len() as u64;
                self.additions.push([format!("attributes #{number} = ").as_bytes(), &new].concat());
                Some(number)
            }
        };
        self.groups.insert(number, replacement);
        replacement
    }
}

/// The calls in a function's body, but for those of inline assembly. A body that was never read may
/// be malformed; it is searched as far as that goes.
fn calls<'m>(module: &'m Module<'m>, body: &'m [u8]) -> Vec<Call> {
    let (mut parser, mut found) = (Parser::new(module, 0..0), Vec::new());
    parser.lexer = Lexer::new(body, 0);
    while parser.lexer.token() != Token::End {
        let is_call = matches!(parser.lexer.word(), b"call" | b"invoke");
        parser.lexer.advance();
        if is_call {
            found.extend(call(&mut parser).ok().flatten());
        }
    }
    found
}

/// Reads a call from after its opcode.
fn call(parser: &mut Parser<'_>) -> Result<Option<Call>> {
    let start = parser.lexer.previous_end;
    parser.attributes(&mut Attributes::default(), Place::BeforeType)?;
    parser.ty()?;
    let callee = match parser.lexer.token() {
        Token::Global => match parser.module.global_at(&parser.lexer) {
            Ok(callee) => Some(callee),
            // It is one of the declarations that the rewrite adds.
            Err(_) => return Ok(None),
        },
        _ if parser.lexer.word() == b"asm" => return Ok(None),
        _ => None,
    };
    // A constant expression has brackets of its own.
    while parser.lexer.token() == Token::Word {
        parser.lexer.advance();
    }
    parser.lexer.skip()?;
    if parser.lexer.at(b'(') {
        parser.lexer.skip()?;
    }
    parser.attributes(&mut Attributes::default(), Place::AfterCall)?;
    Ok(Some(Call { span: parser.lexer.since(start), callee }))
}
