//! Reads the metadata that is attached to an instruction.

use chrec_ir::{Access, Int, Opcode, Promises, Type};

use super::Reader;
use super::emit::Plan;
use crate::annotations::{Fate, fate};
use crate::error::Result;
use crate::lexer::Token;
use crate::module::alias::Attachments;
use crate::module::metadata::{Node, Operand};
use crate::source::{Fill, LoopAttachment};

impl<'m> Reader<'m> {
    pub(super) fn attachments(&mut self, plan: &mut Plan) -> Result<()> {
        let mut aliasing = Attachments::default();
        loop {
            let start = self.parser.lexer.previous_end;
            if !self.parser.lexer.eat(b',') {
                break;
            }
            let (name, fate, node) = self.attachment()?;
            let fill = match fate {
                Fate::Kept => continue,
                Fate::Location => Fill::Location(node),
                Fate::Alias => {
                    *match name {
                        b"tbaa" => &mut aliasing.tbaa,
                        b"alias.scope" => &mut aliasing.scopes,
                        _ => &mut aliasing.excluded,
                    } = Some(node);
                    Fill::Alias
                }
                Fate::Loop if plan.opcode.is_terminator() => self.loop_attachment(start, node),
                Fate::Immutable if let Some(access) = &mut plan.access => {
                    access.immutable = plan.opcode == Opcode::Load;
                    Fill::Immutable
                }
                Fate::Parallel if name == b"llvm.access.group" => Fill::Groups(node),
                Fate::Parallel => Fill::Parallel,
                // The engine would not know that it makes a modelled intrinsic poison.
                Fate::Promise if name == b"range" && !takes_promises(plan) => Fill::Omitted,
                Fate::Promise | Fate::Immutable => {
                    self.promise(plan, name, node);
                    Fill::Promise
                }
                Fate::TiedToOperand => Fill::TiedToOperand,
                Fate::Loop | Fate::Unknown => Fill::Unknown,
            };
            self.hole(start, fill);
        }
        if aliasing != Attachments::default() && plan.effects.is_some() {
            let tag = self.rules.tag(self.parser.module, aliasing);
            plan.access.get_or_insert_with(Access::default).tag = Some(tag);
        }
        Ok(())
    }

    /// Reads `!name !7`.
    #[inline(always)]
    fn attachment(&mut self) -> Result<(&'m [u8], Fate, Node)> {
        let (module, lexer) = (self.parser.module, &mut self.parser.lexer);
        let known = |word: &'m [u8]| {
            let name = word.strip_prefix(b"!")?;
            Some((name, fate(name))).filter(|&(_, fate)| fate != Fate::Unknown)
        };
        let (name, fate) = match lexer.eat_usual_word(known) {
            Some(known) => known,
            None => {
                let name =
                    &lexer.expect_token(Token::Metadata, "an attachment, such as `!dbg`")?[1..];
                (name, fate(name))
            }
        };
        if let Some(node) = module.eat_usual_node(lexer) {
            return Ok((name, fate, node));
        }
        let node = module.node_at(lexer)?;
        lexer.skip_metadata()?;
        Ok((name, fate, node))
    }

    fn loop_attachment(&mut self, start: usize, node: Node) -> Fill {
        let (module, span) = (self.parser.module, self.parser.lexer.since(start).into());
        let entry = self.tables.loop_attachments.entry(node);
        entry.or_insert_with(|| {
            let (hints, must_progress) = module.loop_hints(node);
            LoopAttachment { span, hints, must_progress }
        });
        Fill::Loop(node)
    }

    fn promise(&self, plan: &mut Plan, name: &[u8], node: Node) {
        let (module, ty) = (self.parser.module, self.parser.types.modelled(plan.ty));
        let number = || module.tuple(node).and_then(|tuple| tuple.first()?.unsigned()).unwrap_or(0);
        if !takes_promises(plan) {
            return;
        }
        let mut promises = plan.promises.take().unwrap_or_default();
        match name {
            b"noundef" => promises.well_defined = true,
            b"range" if promises.range.is_none() => {
                promises.range = module.tuple(node).and_then(|bounds| hull(&bounds, ty));
            }
            b"nonnull" if ty.is_ptr() => promises.non_null = true,
            b"align" if ty.is_ptr() && number().is_power_of_two() => promises.align = number(),
            b"dereferenceable" if ty.is_ptr() => promises.dereferenceable = number(),
            _ => {}
        }
        plan.promises = Some(promises).filter(|promises| **promises != Promises::default());
    }
}

fn takes_promises(plan: &Plan) -> bool {
    matches!(plan.opcode, Opcode::Load | Opcode::Call | Opcode::OpaqueTerminator)
}

/// One range that covers those of a `!range` node. They are sorted and do not overlap, so the
/// one from the first start to the last end does, even if the last wraps.
fn hull(bounds: &[Operand<'_>], ty: Type) -> Option<(Int, Int)> {
    let [Operand::Int(start), .., Operand::Int(end)] = bounds else { return None };
    let fits = ty == Type::Int(start.bits()) && ty == Type::Int(end.bits()) && start != end;
    fits.then(|| (start.clone(), end.clone()))
}
