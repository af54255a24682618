//! Writes a new pointer add as few `getelementptr`s over bytes as will do.

use chrec_ir::{Flags, Inst, Opcode, Type, Value};

use super::Writer;
use super::values::Wanted;
use crate::error::Result;
use crate::limits;
use crate::literals::wrap;
use crate::text::Text;
use crate::types::Ty;

/// An index, as `type value`, and its stride in bytes.
type Term = (Vec<u8>, i64);

impl Writer<'_> {
    pub(super) fn address(&mut self, inst: Inst) -> Result<()> {
        let func = self.func;
        let base = func.operands(inst)[0];
        let Type::Ptr { bits, space } = func.ty(base) else {
            return Err(self.refuse(inst, "it needs a pointer"));
        };
        let terms = self.terms(inst, bits.into())?;
        // LLVM's flags speak of each partial sum, and ours of the whole.
        let is_single = terms.len() == 1 && func.addressing(inst).scales().iter().all(|&s| s >= 0);
        let flags = func.flags(inst).when(is_single);
        let bytes = Wanted::Exactly(Ty::Ptr(space));
        let mut pointer = self.capture(|writer| writer.put_value(inst, base, bytes))?;
        let chains = chains(terms);
        let (last, others) = chains.split_last().expect("there is a term");
        for chain in others {
            let start = self.out.len();
            self.element_pointer(&pointer, space, flags, chain);
            pointer = self.names.temporary("address");
            self.prelude.put(("  ", &pointer[..], " = ", &self.out[start..], "\n"));
            self.out.truncate(start);
        }
        self.element_pointer(&pointer, space, flags, last);
        Ok(())
    }

    /// The terms of the sum, by falling stride. There is at least one.
    fn terms(&mut self, inst: Inst, bits: u32) -> Result<Vec<Term>> {
        let (operands, addressing) = (self.func.operands(inst), self.func.addressing(inst));
        let mut terms = Vec::new();
        for (&index, &scale) in operands[1..].iter().zip(addressing.scales()) {
            let typed = self.capture(|writer| writer.put_typed(inst, index))?;
            terms.push(match wrap(scale, bits) {
                stride @ 1..=limits::STRIDE_BYTES => (typed, stride),
                scale => self.multiply(typed, index, scale, bits),
            });
        }
        terms.sort_by_key(|term| std::cmp::Reverse(term.1));
        let offset = wrap(addressing.offset(), bits);
        if offset != 0 || terms.is_empty() {
            let mut typed = Vec::with_capacity(32);
            typed.put(("i", bits, " ", offset));
            terms.push((typed, 1));
        }
        Ok(terms)
    }

    /// The term for a scale that no array has as its size.
    fn multiply(&mut self, mut typed: Vec<u8>, index: Value, scale: i64, bits: u32) -> Term {
        let mut emit = |operation: &[&[u8]]| {
            let name = self.names.temporary("index");
            self.prelude.put(("  ", &name[..], " = ", &operation.concat()[..], "\n"));
            [format!("i{bits} ").as_bytes(), &name].concat()
        };
        if self.func.ty(index).bits() != Some(bits) {
            let widens = self.func.ty(index).bits() < Some(bits);
            typed = emit(&[
                if widens { b"sext " } else { b"trunc " },
                &typed,
                format!(" to i{bits}").as_bytes(),
            ]);
        }
        (emit(&[b"mul ", &typed, format!(", {scale}").as_bytes()]), 1)
    }

    /// Writes one `getelementptr` over nested arrays of bytes.
    fn element_pointer(&mut self, pointer: &[u8], space: u32, flags: Flags, chain: &[Term]) {
        let element = array_type(chain);
        let mut typed = self.spell_type(Wanted::Exactly(Ty::Ptr(space)));
        if self.has_typed_pointers && element != b"i8" {
            let (ty, cast) = ([&element, &typed[2..]].concat(), self.names.temporary("cast"));
            self.prelude.put(("  ", &cast[..], " = bitcast ", &typed[..]));
            self.prelude.put((" ", pointer, " to ", &ty[..], "\n"));
            typed = [&ty[..], b" ", &cast].concat();
        } else {
            typed.put((" ", pointer));
        }
        self.out.put("getelementptr");
        self.put_these_flags(Opcode::PtrAdd, flags, Flags::NONE);
        self.out.put((" ", &element[..], ", ", &typed[..]));
        chain.iter().for_each(|(index, _)| self.out.put((", ", &index[..])));
        if self.has_typed_pointers && chain[chain.len() - 1].1 > 1 {
            self.out.put(", i32 0");
        }
    }
}

/// The nested arrays of bytes whose indices have the strides of the chain.
fn array_type(chain: &[Term]) -> Vec<u8> {
    let (mut text, mut depth) = (Vec::with_capacity(32), 0);
    for (position, &(_, stride)) in chain.iter().enumerate() {
        let inner = chain.get(position + 1).map(|term| term.1);
        if stride > 1 || inner.is_some() {
            text.put(("[", stride / inner.unwrap_or(1), " x "));
            depth += 1;
        }
    }
    text.put("i8");
    text.resize(text.len() + depth, b']');
    text
}

/// Groups terms so that each stride in a group divides the one before it.
fn chains(terms: Vec<Term>) -> Vec<Vec<Term>> {
    let mut chains: Vec<Vec<Term>> = Vec::new();
    for term in terms {
        let takes = |chain: &&mut Vec<Term>| {
            chain.len() < limits::ADDRESS_INDICES && chain[chain.len() - 1].1 % term.1 == 0
        };
        match chains.iter_mut().rev().take(limits::ADDRESS_INDICES).find(takes) {
            Some(chain) => chain.push(term),
            None => chains.push(vec![term]),
        }
    }
    chains
}
