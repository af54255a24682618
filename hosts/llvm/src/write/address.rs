//! Writes a new pointer add as few `getelementptr`s over bytes as will do.

use chrec_ir::{Flags, Inst, Opcode, Type, Value};

use super::Writer;
use super::values::Wanted;
use crate::error::Result;
use crate::literals::wrap;
use crate::text::Text;
use crate::types::Ty;

/// A larger scale is multiplied out, so that no array type is too large for LLVM.
const LARGEST_STRIDE: i64 = 1 << 31;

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
        for (position, chain) in chains.iter().enumerate() {
            self.line.clear();
            self.element_pointer(&pointer, space, flags, chain);
            if position + 1 < chains.len() {
                pointer = self.names.temporary("address");
                self.out.put(("  ", &pointer[..], " = ", &self.line[..], "\n"));
            }
        }
        Ok(())
    }

    /// What `write` adds to the line, which is empty.
    fn capture(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<Vec<u8>> {
        write(self).map(|()| std::mem::take(&mut self.line))
    }

    /// The terms of the sum, by falling stride. There is at least one.
    fn terms(&mut self, inst: Inst, bits: u32) -> Result<Vec<Term>> {
        let (operands, addressing) = (self.func.operands(inst), self.func.addressing(inst));
        let mut terms = Vec::new();
        for (&index, &scale) in operands[1..].iter().zip(addressing.scales()) {
            let typed = self.capture(|writer| writer.put_typed(inst, index))?;
            terms.push(match wrap(scale, bits) {
                stride @ 1..=LARGEST_STRIDE => (typed, stride),
                scale => self.multiply(typed, index, scale, bits),
            });
        }
        terms.sort_by_key(|term| std::cmp::Reverse(term.1));
        let offset = wrap(addressing.offset(), bits);
        if offset != 0 || terms.is_empty() {
            terms.push((format!("i{bits} {offset}").into_bytes(), 1));
        }
        Ok(terms)
    }

    /// The term for a scale that no array has as its size.
    fn multiply(&mut self, mut typed: Vec<u8>, index: Value, scale: i64, bits: u32) -> Term {
        let mut emit = |operation: &[&[u8]]| {
            let name = self.names.temporary("index");
            self.out.put(("  ", &name[..], " = ", &operation.concat()[..], "\n"));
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
        let mut element = String::from("i8");
        let mut size = 1;
        for (position, &(_, stride)) in chain.iter().enumerate().rev() {
            if stride > 1 || position + 1 < chain.len() {
                element = format!("[{} x {element}]", stride / size);
            }
            size = stride;
        }
        let bytes = self.spell_type(Wanted::Exactly(Ty::Ptr(space)));
        let (mut pointer, mut ty) = (pointer.to_vec(), bytes.clone());
        if self.has_typed_pointers && element != "i8" {
            ty = [element.as_bytes(), &bytes[2..]].concat();
            let cast = self.names.temporary("cast");
            self.out.put((
                ("  ", &cast[..], " = bitcast "),
                (&bytes[..], " ", &pointer[..]),
                " to ",
                &ty[..],
                "\n",
            ));
            pointer = cast;
        }
        self.line.put("getelementptr");
        self.put_these_flags(Opcode::PtrAdd, flags, Flags::NONE);
        self.line.put(((" ", &*element, ", "), &ty[..], " ", &pointer[..]));
        chain.iter().for_each(|(index, _)| self.line.put((", ", &index[..])));
        if self.has_typed_pointers && chain[chain.len() - 1].1 > 1 {
            self.line.put(", i32 0");
        }
    }
}

/// Groups terms so that each stride in a group divides the one before it.
fn chains(terms: Vec<Term>) -> Vec<Vec<Term>> {
    const LONGEST: usize = 16;
    let mut chains: Vec<Vec<Term>> = Vec::new();
    for term in terms {
        let takes = |chain: &&mut Vec<Term>| {
            chain.len() < LONGEST && chain[chain.len() - 1].1 % term.1 == 0
        };
        match chains.iter_mut().rev().take(LONGEST).find(takes) {
            Some(chain) => chain.push(term),
            None => chains.push(vec![term]),
        }
    }
    chains
}
