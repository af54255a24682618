//! The bodies from which the effects of calls may be inferred.

use std::iter::successors;

use chrec_ir::Function;

use super::Module;
use super::globals::GlobalKind;
use crate::attributes::Attribute;
use crate::lexer::Lexer;
use crate::names;

impl Module<'_> {
    /// The function that a call by this name is sure to run, for inferring what the call does. The name
    /// is spelled as in the text, without its sigil.
    ///
    /// `None` if the module has no such body, or the linker may choose another: even an equivalent one
    /// may have been optimised differently. `None` too if calls copy an argument or run a prologue,
    /// or if the body is malformed.
    pub fn import_callee(&self, name: &str) -> Option<Function> {
        let global = self.global_named(&names::key(name.as_bytes()))?;
        let GlobalKind::Definition(position) = self.globals[global as usize].kind else {
            return None;
        };
        let (definition, callee) =
            (&self.definitions[position as usize], self.details(global).ok()?.callee()?);
        let is_replaceable = callee.result.has(Attribute::Interposable)
            || (!callee.result.has(Attribute::Local) && self.has_semantic_interposition());
        let is_special = |it: &crate::attributes::Attributes| {
            it.has(Attribute::ByValue) || it.has(Attribute::Immovable)
        };
        let header =
            successors(Some(Lexer::new(self.text, definition.span.start)), |it| Some(it.peek()));
        let mut header = header.take_while(|it| it.span().start < definition.body);
        let is_not_all = header.any(|it| {
            matches!(
                it.word(),
                b"linkonce_odr" | b"weak_odr" | b"available_externally" | b"prologue"
            )
        });
        if is_replaceable || is_not_all || callee.params.iter().any(is_special) {
            return None;
        }
        self.import(definition).ok().map(|(func, _)| func)
    }
}
