//! The source's names for the remarks of passes, which are worded while the function changes.

use chrec::ir::{Captions, DebugKind, Holding, Names, Opcode, SourceVariable};
use chrec::{Function, ScalarEvolution};

use super::{Glossary, Types};
use crate::hosts::Source;
use crate::style::printable;

/// Each value is named as it is where it is defined.
pub(crate) fn captions(func: &Function, source: &dyn Source, types: &Types) -> Captions {
    let scev = ScalarEvolution::new(func);
    let (glossary, mut captions) = (Glossary::new(&scev, source, types), Captions::default());
    let start = glossary.at(func.terminator(func.entry()));
    for &param in func.params() {
        captions.values.extend(start.term(param).map(|term| (param, term.text)));
    }
    let blocks = scev.loops().dominators().reverse_postorder();
    for inst in blocks.iter().flat_map(|&block| func.insts(block)) {
        let wording = glossary.at(inst);
        for value in func.results(inst) {
            captions.values.extend(wording.term(value).map(|term| (value, term.text)));
        }
        if matches!(func.opcode(inst), Opcode::Load | Opcode::Store)
            && let Some(path) = glossary.afresh(|| glossary.accessed(inst, inst))
        {
            captions.values.entry(func.operands(inst)[0]).or_insert(format!("&{}", path.text));
        }
        captions.places.extend(func.origin(inst).zip(wording.place(inst)));
        // A slot's phis have yet to be made.
        for record in func.debug_records(inst) {
            let variable = source.variables().and_then(|it| it.variable(record));
            let is_home = |it: &SourceVariable| it.holding == Holding::Address && it.part.is_none();
            if let Some(variable) = variable.filter(is_home)
                && record.kind == DebugKind::Home
                && let Some(size) = variable.ty.and_then(|ty| glossary.source_type(ty)?.size)
                && let Ok(bits) = u32::try_from(size.saturating_mul(8))
            {
                let name = printable(&variable.name).to_string();
                captions.variables.insert(record.origin, (name, bits));
            }
        }
    }
    captions
}
