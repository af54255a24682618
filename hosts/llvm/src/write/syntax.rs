//! Writes only the flags that the input's version of LLVM can read.

use chrec_ir::{CastOp, Flags, Inst, Opcode};

use super::Writer;
use crate::text::Text;

impl Writer<'_> {
    /// Writes the instruction's flags. Those in `spelled` stood in its text, so they are safe.
    pub(super) fn put_flags(&mut self, inst: Inst, spelled: Flags) {
        self.put_these_flags(self.func.opcode(inst), self.func.flags(inst), spelled);
    }

    pub(super) fn put_these_flags(&mut self, opcode: Opcode, mut flags: Flags, mut spelled: Flags) {
        let is_address = opcode == Opcode::PtrAdd;
        let wrap_since = if is_address || opcode == Opcode::Cast(CastOp::Trunc) { 19 } else { 0 };
        // `inbounds` implies `nusw`, and does not show that it can be written.
        if flags.contains(Flags::IN_BOUNDS) {
            flags = flags - Flags::NSW;
        }
        if spelled.contains(Flags::IN_BOUNDS) {
            spelled = spelled - Flags::NSW;
        }
        let signed = (Flags::NSW, if is_address { " nusw" } else { " nsw" }, wrap_since);
        let unsigned = (Flags::NUW, " nuw", wrap_since);
        let [first, second] = if is_address { [signed, unsigned] } else { [unsigned, signed] };
        let words = [
            (Flags::IN_BOUNDS, " inbounds", 0),
            first,
            second,
            (Flags::EXACT, " exact", 0),
            (Flags::DISJOINT, " disjoint", 18),
            (Flags::NON_NEGATIVE, " nneg", 18),
            (Flags::SAME_SIGN, " samesign", 20),
        ];
        for (flag, word, since) in words.into_iter().filter(|word| flags.contains(word.0)) {
            if since == 0 || spelled.contains(flag) || self.source.module.version() >= since {
                self.out.put(word);
            }
        }
    }
}
