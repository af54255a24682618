//! Writes the instructions that passes have made.

use chrec_ir::{Behavior, CastOp, Flags, Function, Inst, Opcode, Predicate, Type, UnaryOp, Value};

use super::Writer;
use super::names::whole_pair;
use super::values::Wanted;
use crate::error::Result;
use crate::intrinsics::is_call;
use crate::source::{Fill, Record};
use crate::text::Text;
use crate::types::Ty;

impl Writer<'_> {
    pub(super) fn fresh(&mut self, inst: Inst) -> Result<()> {
        let func = self.func;
        if func.opcode(inst) == Opcode::Call && func.origin(inst).is_none() {
            return self.call(inst);
        }
        if func.effects(inst).behavior.contains(Behavior::ORDERED) {
            return Err(self.refuse(inst, "it is ordered, and has no text to say how"));
        }
        match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Phi, _) => {
                self.out.put("phi ");
                self.put_type(self.own_type(func.result(inst)));
                self.phi_entries(inst, &[])
            }
            (Opcode::Binary(op), _) if is_call(op) => self.intrinsic(inst, op.mnemonic(), None),
            (Opcode::Binary(op), &[a, b]) => self.binary(inst, (op.mnemonic(), ""), a, b),
            (Opcode::Compare(predicate), &[a, b]) => {
                self.binary(inst, ("icmp", predicate.mnemonic()), a, b)
            }
            (Opcode::Unary(op), _) => {
                let is_regular = func.flags(inst).contains(Flags::REGULAR);
                self.intrinsic(inst, op.mnemonic(), (op != UnaryOp::PopCount).then_some(is_regular))
            }
            (Opcode::Overflow(op), _) => self.intrinsic(inst, &format!("{op}.with.overflow"), None),
            (Opcode::Assume, _) => self.intrinsic(inst, "assume", None),
            (Opcode::Cast(op), &[value]) => self.conversion(inst, op, value),
            (Opcode::Select | Opcode::Freeze, operands) => self.choice(inst, operands),
            (Opcode::PtrAdd, _) => self.address(inst),
            (Opcode::StackSlot, []) => self.stack_slot(inst),
            (Opcode::Load | Opcode::Store, &[address, ..]) => self.access(inst, address),
            (Opcode::CheckCount { header, exact }, _) => self.check_count(inst, header, exact),
            (Opcode::Jump | Opcode::Branch | Opcode::Switch, _) => self.branch(inst),
            (Opcode::Return, []) => {
                self.out.put("ret void");
                Ok(())
            }
            (Opcode::Return, &[value]) => {
                self.out.put("ret ");
                self.put_as(inst, value, Wanted::Exactly(self.tables.result))
            }
            (Opcode::Unreachable, _) => {
                self.out.put("unreachable");
                Ok(())
            }
            (Opcode::OpaqueTerminator, []) if is_new_trap(func, inst) => {
                self.trap();
                Ok(())
            }
            _ => Err(self.refuse(inst, "only a copy of such an instruction can be written")),
        }
    }

    fn binary(
        &mut self,
        inst: Inst,
        (name, predicate): (&str, &str),
        a: Value,
        b: Value,
    ) -> Result<()> {
        self.out.put(name);
        self.put_flags(inst, Flags::NONE);
        self.out.put((" ", predicate, if predicate.is_empty() { "" } else { " " }));
        self.put_typed(inst, a)?;
        self.out.put(", ");
        self.put_value(inst, b, self.own_type(a))
    }

    fn conversion(&mut self, inst: Inst, op: CastOp, value: Value) -> Result<()> {
        if let Type::Ptr { space, .. } = self.func.ty(value)
            && !self.source.types.layout.is_integral(space)
        {
            return Err(self.refuse(inst, "pointers in that address space have no stable address"));
        }
        self.out.put(op.mnemonic());
        self.put_flags(inst, Flags::NONE);
        self.out.put(" ");
        self.put_typed(inst, value)?;
        self.out.put(" to ");
        self.put_type(self.own_type(self.func.result(inst)));
        Ok(())
    }

    /// Writes a `select` or a `freeze`.
    fn choice(&mut self, inst: Inst, operands: &[Value]) -> Result<()> {
        let wanted = self.own_type(self.func.result(inst));
        if let &[condition, if_true, _] = operands {
            self.out.put("select ");
            self.put_typed(inst, condition)?;
            self.out.put(", ");
            self.put_as(inst, if_true, wanted)?;
            self.out.put(", ");
        } else {
            self.out.put("freeze ");
        }
        self.put_as(inst, operands[operands.len() - 1], wanted)
    }

    /// Writes a call of `llvm.<stem>`, with a last `i1` argument if there is a `flag`.
    fn intrinsic(&mut self, inst: Inst, stem: &str, flag: Option<bool>) -> Result<()> {
        let operands = self.func.operands(inst);
        let ty = self.func.ty(operands[0]).to_string();
        let (result, name) = match self.func.results(inst).len() {
            0 => ("void".to_owned(), format!("llvm.{stem}")),
            1 => (ty.clone(), format!("llvm.{stem}.{ty}")),
            _ => (format!("{{ {ty}, i1 }}"), format!("llvm.{stem}.{ty}")),
        };
        self.out.put(("call ", &*result, " @", &*name, "("));
        for (position, &operand) in operands.iter().enumerate() {
            self.out.put(if position == 0 { "" } else { ", " });
            self.put_typed(inst, operand)?;
        }
        self.out.put(flag.map_or(")", |flag| if flag { ", i1 true)" } else { ", i1 false)" }));
        if self.source.module.global_named(name.as_bytes()).is_none() {
            let params = operands.iter().map(|_| &*ty).chain(flag.map(|_| "i1"));
            let params = params.collect::<Vec<_>>().join(", ");
            self.additions.push(format!("declare {result} @{name}({params})").into_bytes());
        }
        Ok(())
    }

    /// Writes the select that the reader made of `llvm.ucmp` or `llvm.scmp`: as that call, unless a
    /// pass has changed its steps.
    pub(super) fn three_way(&mut self, inst: Inst, record: &Record) -> Result<()> {
        let func = self.func;
        match three_way_operands(func, inst) {
            None => self.fresh(inst)?,
            Some((stem, [a, b])) => {
                let (result, ty) = (func.ty(func.result(inst)), func.ty(a));
                let head = format!("{result} @llvm.{stem}.{result}.{ty}");
                self.out.put(("call ", &*head, "("));
                self.put_typed(inst, a)?;
                self.out.put(", ");
                self.put_typed(inst, b)?;
                self.out.put(")");
                let name = head.split_once('@').map_or("", |(_, name)| name);
                if self.source.module.global_named(name.as_bytes()).is_none() {
                    self.additions.push(format!("declare {head}({ty}, {ty})").into_bytes());
                }
            }
        }
        let mut holes =
            self.tables.holes(record.holes).iter().filter(|_| !func.is_speculated(inst));
        if let Some(location) = holes.find(|hole| matches!(hole.fill, Fill::Location(_))) {
            self.out.put(&self.text[location.span.range()]);
        }
        Ok(())
    }

    /// Writes the `extractvalue`s that give an overflow instruction's results.
    pub(super) fn extract_results(&mut self, inst: Inst) {
        let ty = self.func.ty(self.func.result(inst)).to_string();
        for (index, result) in self.func.results(inst).enumerate() {
            if let name @ [_, ..] = self.names.value_text(result) {
                self.out.put(("  %", name, " = extractvalue { ", &*ty, ", i1 } %"));
                self.out.put((self.names.defined_by(inst), ", ", index, "\n"));
            }
        }
    }

    /// Builds the struct of an overflow intrinsic anew, if its parts no longer come from one call.
    pub(super) fn pair(&mut self, inst: Inst) -> Result<()> {
        if whole_pair(self.func, inst).is_some() {
            return Ok(());
        }
        let ty = self.spell_type(self.own_type(self.func.result(inst)));
        let (half, whole) =
            (self.names.temporary("half"), [b"%", self.names.defined_by(inst)].concat());
        for (index, (name, base)) in
            [(&half, &b"poison"[..]), (&whole, &half)].into_iter().enumerate()
        {
            self.out.put(("  ", &name[..], " = insertvalue ", &ty[..], " "));
            self.out.put((base, ", "));
            self.put_typed(inst, self.func.operands(inst)[index])?;
            self.out.put((", ", index, "\n"));
        }
        Ok(())
    }

    fn stack_slot(&mut self, inst: Inst) -> Result<()> {
        let (access, ty) = (self.func.access(inst), self.func.ty(self.func.result(inst)));
        let (Some(size), Type::Ptr { space, .. }) = (access.size, ty) else {
            return Err(self.refuse(inst, "it needs a size and a pointer type"));
        };
        self.out.put(("alloca i8, i64 ", size, ", align ", access.align));
        if space != 0 {
            self.out.put((", addrspace(", space, ")"));
        }
        Ok(())
    }

    fn access(&mut self, inst: Inst, address: Value) -> Result<()> {
        let func = self.func;
        if !func.ty(address).is_ptr() {
            return Err(self.refuse(inst, "its address is an integer"));
        }
        let stored = func.operands(inst).get(1).copied();
        let ty: Ty = self.type_of(stored.unwrap_or_else(|| func.result(inst)));
        self.out.put(if stored.is_some() { "store " } else { "load " });
        match stored {
            Some(value) => self.put_typed(inst, value)?,
            None => self.put_type(Wanted::Exactly(ty)),
        }
        self.out.put(", ");
        self.put_as(inst, address, self.pointer_to(ty, address))?;
        self.out.put((", align ", func.access(inst).align));
        Ok(())
    }

    fn branch(&mut self, inst: Inst) -> Result<()> {
        let func = self.func;
        let (operands, is_switch) = (func.operands(inst), func.opcode(inst) == Opcode::Switch);
        self.out.put(if is_switch { "switch " } else { "br " });
        for (index, &target) in func.succs(func.block_of(inst)).iter().enumerate() {
            if is_switch && index > 0 {
                self.out.put("\n    ");
            }
            if let Some(&operand) = operands.get(index) {
                self.put_typed(inst, operand)?;
            }
            self.out.put(if operands.is_empty() { "label " } else { ", label " });
            self.put_block(target);
            if is_switch && index == 0 {
                self.out.put(" [");
            }
        }
        self.out.put(if is_switch { "\n  ]" } else { "" });
        Ok(())
    }
}

/// Whether an opaque terminator without operands is a trap that a pass has made.
fn is_new_trap(func: &Function, inst: Inst) -> bool {
    func.origin(inst).is_none()
        && func.results(inst).len() == 0
        && func.succs(func.block_of(inst)).is_empty()
        && func.effects(inst).behavior.contains(Behavior::MAY_TRAP)
}

/// The intrinsic and its operands, if the select is `a < b ? -1 : zext(a > b)`.
fn three_way_operands(func: &Function, select: Inst) -> Option<(&'static str, [Value; 2])> {
    let &[is_less, minus_one, otherwise] = func.operands(select) else { return None };
    let (Opcode::Compare(less), &[a, b]) = func.operation(is_less)? else { return None };
    let (Opcode::Cast(CastOp::ZExt), &[is_greater]) = func.operation(otherwise)? else {
        return None;
    };
    let fits = func.operation(is_greater)? == (Opcode::Compare(less.swapped()), &[a, b][..])
        && func.ty(a).is_int()
        && func.as_const(minus_one)?.to_i128() == Some(-1);
    match less {
        Predicate::Ult if fits => Some(("ucmp", [a, b])),
        Predicate::Slt if fits => Some(("scmp", [a, b])),
        _ => None,
    }
}
