//! Finds the base of a pointer. Terms know addresses only; code for one needs its provenance too.
//!
//! `p + (q - p)` and `q` are one address, but an access through the first must stay in the object of
//! `p`. So the base is found by following the instructions back, and not by looking at the term.

use chrec_ir::{Opcode, Value};
use smallvec::SmallVec;

use super::expr::{Session, Typed};
use crate::algebra::{Op, Term};
use crate::limits;

impl<'a> Session<'a, '_> {
    /// A term for a value, with the value's type. `None` if it is a pointer without a single base.
    pub(super) fn typed(&self, value: Value, term: Term<'a>) -> Option<Typed<'a>> {
        let ty = self.func.ty(value);
        let base = if ty.is_ptr() { Some(self.base(value, term)?) } else { None };
        Some(Typed { term, base, ty })
    }

    /// The value as a leaf, which needs no base but itself.
    pub(super) fn typed_leaf(&self, value: Value) -> Typed<'a> {
        let is_constant = self.func.def_inst(value).is_none();
        let term = if is_constant { self.term(value) } else { self.opaque(value) };
        let ty = self.func.ty(value);
        Typed { term, base: ty.is_ptr().then(|| term.plus(-term.constant)), ty }
    }

    /// The one pointer that `pointer` is derived from on every path, if the address is an offset
    /// from it.
    fn base(&self, pointer: Value, address: Term<'a>) -> Option<Term<'a>> {
        let (mut seen, mut done, mut base) =
            (SmallVec::<[Value; 8]>::from_slice(&[pointer]), 0, None);
        while let Some(&value) = seen.get(done) {
            done += 1;
            let is_addend =
                address.addends().any(|(atom, scale)| atom.op == Op::Value(value) && scale == 1);
            let sources = match self.func.operation(value) {
                Some((Opcode::PtrAdd | Opcode::Freeze, [source, ..])) if !is_addend => {
                    std::slice::from_ref(source)
                }
                Some((Opcode::Phi, sources) | (Opcode::Select, [_, sources @ ..]))
                    if !is_addend =>
                {
                    sources
                }
                _ => {
                    let leaf = self.typed_leaf(value).base;
                    base = Some(leaf.filter(|&leaf| base.is_none_or(|base| base == leaf))?);
                    &[]
                }
            };
            for source in sources {
                if !seen.contains(source) {
                    seen.push(*source);
                }
                if seen.len() > limits::POINTERS_TO_BASE {
                    return None;
                }
            }
        }
        base.filter(|&base| base.is_const() || address.scale_of(base) == 1)
    }
}
