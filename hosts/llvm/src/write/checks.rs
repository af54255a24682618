//! Writes traps, the calls that check a loop's count, and the hook that those call.

use chrec_ir::{Block, Inst};
use rustc_hash::FxHashMap;

use super::Writer;
use crate::error::Result;
use crate::names::write_string;
use crate::text::Text;

pub(crate) const HOOK: &str = "chrec_check_count";
pub(crate) const TRAP: &str = "llvm.trap";
pub(crate) const TRAP_DECLARATION: &str = "declare void @llvm.trap()";

/// For each loop that is checked, the argument that names it.
pub(super) type LoopNames = FxHashMap<Block, Vec<u8>>;

/// A hook that traps on a false claim, and gives way to any other at link time.
pub(crate) fn hook_definition(has_typed_pointers: bool) -> String {
    let pointer = if has_typed_pointers { "i8*" } else { "ptr" };
    format!(
        "define weak void @{HOOK}(i64 %taken, i64 %claimed, i32 %exact, {pointer} %loop) {{
entry:
  %is_exact = icmp ne i32 %exact, 0
  %differs = icmp ne i64 %taken, %claimed
  %exceeds = icmp ugt i64 %taken, %claimed
  %is_false = select i1 %is_exact, i1 %differs, i1 %exceeds
  br i1 %is_false, label %fails, label %holds

fails:
  call void @llvm.trap()
  unreachable

holds:
  ret void
}}"
    )
}

impl Writer<'_> {
    /// An intrinsic that cannot unwind need not name its funclet, so this may stand anywhere.
    pub(super) fn trap(&mut self) {
        self.out.put(("call void @", TRAP, "()"));
        self.put_no_line();
        self.out.put("\n  unreachable");
        if self.source.module.global_named(TRAP.as_bytes()).is_none() {
            self.additions.push(TRAP_DECLARATION.into());
        }
    }

    pub(super) fn check_count(&mut self, inst: Inst, header: Block, exact: bool) -> Result<()> {
        let func = self.func;
        if self.loop_names.is_empty() && self.tables.has_funclets {
            return Err(
                self.refuse(inst, "a call in a function with funclets must name its funclet")
            );
        }
        self.out.put(("call void @", HOOK, "("));
        for &operand in func.operands(inst) {
            self.put_typed(inst, operand)?;
            self.out.put(", ");
        }
        if !self.loop_names.contains_key(&header) {
            let argument = self.name_loop(header);
            self.loop_names.insert(header, argument);
        }
        self.out.put(("i32 ", u32::from(exact), ", ", &self.loop_names[&header][..], ")"));
        self.put_no_line();
        Ok(())
    }

    /// Adds a global with the loop's name, and returns the argument that points to it.
    fn name_loop(&mut self, header: Block) -> Vec<u8> {
        let (func, module) = (self.func, self.source.module);
        let label = func.block_name(header).map_or_else(|| header.to_string(), str::to_owned);
        let string = format!("{}:{label}\0", func.name());
        let mut global =
            format!("chrec.loop.{}.{}", self.source.definition.global, self.loop_names.len());
        while module.global_named(global.as_bytes()).is_some() {
            global.push('_');
        }
        let ty = format!("[{} x i8]", string.len());
        let mut definition =
            format!("@{global} = private unnamed_addr constant {ty} c").into_bytes();
        write_string(&mut definition, string.as_bytes());
        self.additions.push(definition);
        let argument = if self.has_typed_pointers {
            format!("i8* getelementptr ({ty}, {ty}* @{global}, i32 0, i32 0)")
        } else {
            format!("ptr @{global}")
        };
        argument.into_bytes()
    }
}
