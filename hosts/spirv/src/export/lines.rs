//! Writes lines and scopes, which follow their instructions.

use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::body::Emitter;
use crate::debug::{Setting, Settings};

impl Emitter<'_> {
    pub(super) fn change_settings(&mut self, wanted: Settings) {
        Setting::ALL.into_iter().for_each(|setting| self.change_setting(setting, wanted));
    }

    pub(super) fn change_setting(&mut self, setting: Setting, wanted: Settings) {
        let new = wanted[setting as usize];
        let old = std::mem::replace(&mut self.settings[setting as usize], new);
        if old != new {
            self.write_setting(setting, old as usize, new as usize);
        }
    }

    fn write_setting(&mut self, setting: Setting, old: usize, new: usize) {
        let inst = self.module.at(if new == 0 { old } else { new });
        match (setting, new) {
            (Setting::Line, 0) => self.emit(Op::NoLine, &[]),
            (Setting::Line, _) => self.body.words.extend_from_slice(inst.words),
            (_, 0) => {
                let end = if setting == Setting::Scope {
                    DebugOp::DebugNoScope
                } else {
                    DebugOp::DebugNoLine
                };
                self.compute(Op::ExtInst, inst.word(1), &[inst.word(3), end as u32]);
            }
            _ => {
                let id = self.claim_id(Some(inst.word(2)));
                self.body.words.extend([inst.word(0), inst.word(1), id]);
                self.body.words.extend_from_slice(inst.rest(3));
            }
        }
    }
}
