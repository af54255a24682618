//! The bodies from which the effects of calls may be inferred.

use chrec_ir::Function;

use super::Module;
use super::globals::GlobalKind;
use crate::attributes::Attribute;
use crate::names;

impl Module<'_> {
    /// The function that a call by this name is sure to run, for inferring what the call does. The name
    /// is spelled as in the text, without its sigil.
    ///
    /// `None` if the module has no such body, or the linker may choose another: even an equivalent one
    /// may have been optimised differently. `None` too if calls copy an argument, or if the body is
    /// malformed.
    pub fn import_callee(&self, name: &str) -> Option<Function> {
        let global = self.global_named(&names::key(name.as_bytes()))?;
        let GlobalKind::Definition(position) = self.globals[global as usize].kind else {
            return None;
        };
        let (definition, callee) =
            (&self.definitions[position as usize], self.details(global).ok()?.callee()?);
        let mut words =
            self.text[definition.span.start..definition.body].split(u8::is_ascii_whitespace);
        let is_replaceable = callee.result.has(Attribute::Interposable)
            || words.any(|word| {
                matches!(word, b"linkonce_odr" | b"weak_odr" | b"available_externally")
            })
            || (!callee.result.has(Attribute::Local) && self.has_semantic_interposition());
        let is_special = |it: &crate::attributes::Attributes| {
            it.has(Attribute::ByValue) || it.has(Attribute::Immovable)
        };
        if is_replaceable || callee.params.iter().any(is_special) {
            return None;
        }
        self.import(definition).ok().map(|(func, _)| func)
    }
}
