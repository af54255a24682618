//! Prints functions, in a notation close to LLVM's.

use std::fmt::{self, Display, Formatter};

use crate::Value;
use crate::{Behavior, Block, BlockFlags, Effects, Flags, Function, Inst, Opcode, Regions};

const FLAG_WORDS: [(Flags, &str); 8] = [
    (Flags::IN_BOUNDS, "inbounds"),
    (Flags::NUW, "nuw"),
    (Flags::NSW, "nsw"),
    (Flags::EXACT, "exact"),
    (Flags::DISJOINT, "disjoint"),
    (Flags::NON_NEGATIVE, "nneg"),
    (Flags::SAME_SIGN, "samesign"),
    (Flags::REGULAR, "regular"),
];

const BLOCK_WORDS: [(BlockFlags, &str); 3] = [
    (BlockFlags::MUST_PROGRESS, "mustprogress"),
    (BlockFlags::FIXED_ENTRY, "fixed_entry"),
    (BlockFlags::SEALED, "sealed"),
];

const BEHAVIOR_WORDS: [(Behavior, &str); 11] = [
    (Behavior::MAY_TRAP, "may_trap"),
    (Behavior::MAY_NOT_RETURN, "may_not_return"),
    (Behavior::MAY_BE_UNDEFINED, "may_be_undefined"),
    (Behavior::CONVERGENT, "convergent"),
    (Behavior::ORDERED, "ordered"),
    (Behavior::PINNED, "pinned"),
    (Behavior::LEADS_BLOCK, "leads_block"),
    (Behavior::NONDETERMINISTIC, "nondeterministic"),
    (Behavior::MAY_FREE, "may_free"),
    (Behavior::SYNCHRONIZES, "synchronizes"),
    (Behavior::EXCEEDS_CALLEE, "exceeds_callee"),
];

const REGION_WORDS: [(Regions, &str); 3] =
    [(Regions::OPERANDS, "operands"), (Regions::HIDDEN, "hidden"), (Regions::OTHER, "other")];

/// Prints the function for people to read, even if it does not [verify](crate::verify).
///
/// Values or blocks that share a name are told apart by a number, as in `%i#2`.
///
/// ```
/// # mod chrec { pub use chrec_ir as ir; }
/// use chrec::ir::{Flags, Function, Type};
///
/// let mut func = Function::new("twice");
/// let (x, entry) = (func.add_param(Type::I8), func.entry());
/// func.set_value_name(x, "x");
/// let sum = func.at_end(entry).flags(Flags::NSW).add(x, x);
/// func.at_end(entry).ret(&[sum]);
/// assert!(func.to_string().contains("%v1 = add nsw i8 %x, %x"));
/// ```
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let printer = Printer { func: self };
        printer.write_signature(f)?;
        self.blocks().try_for_each(|block| printer.write_block(f, block))?;
        f.write_str("}\n")
    }
}

impl Function {
    /// The instruction as the function's text shows it.
    pub fn show_inst(&self, inst: Inst) -> impl Display + '_ {
        fmt::from_fn(move |f| Printer { func: self }.write_inst(f, inst))
    }
}

struct Printer<'f> {
    func: &'f Function,
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The words whose flags are present, each after a space.
fn words<T: Copy>(table: &[(T, &str)], present: impl Fn(T) -> bool) -> String {
    table.iter().filter(|(flag, _)| present(*flag)).flat_map(|(_, word)| [" ", word]).collect()
}

impl Printer<'_> {
    fn value(&self, value: Value) -> String {
        let removed = if self.func.has_value(value) { "" } else { "#removed" };
        format!("{}{removed}", self.func.show(value))
    }

    fn block(&self, block: Block) -> String {
        self.func.show_block(block).to_string()
    }

    fn typed(&self, value: Value) -> String {
        format!("{} {}", self.func.ty(value), self.value(value))
    }

    fn write_signature(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (func, dialect) = (self.func, self.func.dialect());
        let params = func.params().iter().map(|&p| self.typed(p) + &self.promises(p));
        write!(f, "define @{}({})", func.name().escape_debug(), list(params))?;
        let promised =
            [(dialect.must_progress, "mustprogress"), (dialect.will_return, "willreturn")];
        writeln!(f, "{} {{", words(&promised, |holds| holds))
    }

    fn write_block(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let flags = words(&BLOCK_WORDS, |flag| self.func.block_flags(block).contains(flag));
        writeln!(f, "{}:{flags}", &self.block(block)[1..])?;
        self.func.insts(block).try_for_each(|inst| {
            f.write_str("  ")?;
            self.write_inst(f, inst)?;
            f.write_str("\n")
        })
    }

    fn write_inst(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let func = self.func;
        if func.results(inst).len() > 0 {
            write!(f, "{} = ", list(func.results(inst).map(|result| self.value(result))))?;
        }
        self.write_mnemonic(f, inst)?;
        f.write_str(&words(&FLAG_WORDS, |flag| func.flags(inst).contains(flag)))?;
        let arguments = self.arguments(inst);
        if !arguments.is_empty() {
            write!(f, " {}", list(arguments))?;
        }
        if func.results(inst).len() > 0 && !self.implies_result_types(inst) {
            write!(f, " to {}", list(func.results(inst).map(|result| func.ty(result))))?;
        }
        self.write_access(f, inst)?;
        func.results(inst).try_for_each(|result| f.write_str(&self.promises(result)))?;
        self.write_effects(f, inst)
    }

    fn write_mnemonic(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let origin = self.func.origin(inst).map(|o| format!(".{}", o.as_u32())).unwrap_or_default();
        match self.func.opcode(inst) {
            Opcode::Binary(op) => op.fmt(f),
            Opcode::Unary(op) => op.fmt(f),
            Opcode::Cast(op) => op.fmt(f),
            Opcode::Overflow(op) => write!(f, "{op}.with.overflow"),
            Opcode::Compare(predicate) => write!(f, "icmp {predicate}"),
            Opcode::DeclareScope(scope) => write!(f, "declare_scope {}", scope.0),
            Opcode::CheckCount { header, exact } => {
                let kind = if exact { "exact" } else { "max" };
                write!(f, "check_count {kind} {}", self.block(header))
            }
            Opcode::Opaque => write!(f, "opaque{origin}"),
            Opcode::OpaqueTerminator => write!(f, "opaque_terminator{origin}"),
            Opcode::Phi => f.write_str("phi"),
            Opcode::Select => f.write_str("select"),
            Opcode::Freeze => f.write_str("freeze"),
            Opcode::BlackBox => f.write_str("black_box"),
            Opcode::PtrAdd => f.write_str("ptradd"),
            Opcode::StackSlot => f.write_str("alloca"),
            Opcode::Load => f.write_str("load"),
            Opcode::Store => f.write_str("store"),
            Opcode::Lifetime => f.write_str("lifetime"),
            Opcode::Assume => f.write_str("assume"),
            Opcode::Call => f.write_str("call"),
            Opcode::Jump | Opcode::Branch => f.write_str("br"),
            Opcode::Switch => f.write_str("switch"),
            Opcode::Return => f.write_str("ret"),
            Opcode::Unreachable => f.write_str("unreachable"),
        }
    }

    /// The operands, and with them the edges, scales or successors that they belong to.
    fn arguments(&self, inst: Inst) -> Vec<String> {
        let func = self.func;
        let (opcode, operands) = (func.opcode(inst), func.operands(inst));
        let block = func.has_inst(inst).then(|| func.block_of(inst));
        let mut items: Vec<_> = operands.iter().map(|&operand| self.typed(operand)).collect();
        let succs = block.filter(|_| opcode.is_terminator()).map_or(&[][..], |b| func.succs(b));
        match (opcode, operands) {
            (Opcode::Phi, _) => {
                let preds = block.map_or(&[][..], |block| func.preds(block));
                for ((item, &operand), edge) in items.iter_mut().zip(operands).zip(preds) {
                    *item = format!("[{}, {}]", self.value(operand), self.block(edge.from));
                }
                if let Some(first) = items.first_mut() {
                    *first = format!("{} {first}", func.ty(func.result(inst)));
                }
            }
            (Opcode::Binary(_) | Opcode::Compare(_) | Opcode::Overflow(_), &[a, b])
                if func.ty(a) == func.ty(b) =>
            {
                items[1] = self.value(b);
            }
            (Opcode::PtrAdd, _) => {
                let addressing = func.addressing(inst);
                for (item, scale) in items.iter_mut().skip(1).zip(addressing.scales()) {
                    *item += &format!(" * {scale}");
                }
                if addressing.offset() != 0 {
                    items.push(addressing.offset().to_string());
                }
            }
            (Opcode::Switch, _) if operands.len() == succs.len() => {
                for (index, (item, &to)) in items.iter_mut().zip(succs).enumerate() {
                    let link = if index == 0 { ", default" } else { ":" };
                    *item += &format!("{link} {}", self.block(to));
                }
                return items;
            }
            _ => {}
        }
        items.extend(succs.iter().map(|&to| format!("label {}", self.block(to))));
        items
    }

    fn implies_result_types(&self, inst: Inst) -> bool {
        use Opcode::*;
        !matches!(
            self.func.opcode(inst),
            Cast(_) | StackSlot | Load | Call | Opaque | OpaqueTerminator
        )
    }

    fn write_access(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let access = self.func.access(inst);
        if let Some(size) = access.size {
            write!(f, ", size {size}")?;
        }
        if access.align != 1 {
            write!(f, ", align {}", access.align)?;
        }
        if let Some(tag) = access.tag {
            write!(f, ", tag {}", tag.0)?;
        }
        f.write_str(if access.immutable { ", immutable" } else { "" })
    }

    fn promises(&self, value: Value) -> String {
        let Some(promises) = self.func.promises(value) else { return String::new() };
        let plain = [
            (promises.well_defined, "noundef"),
            (promises.non_null, "nonnull"),
            (promises.no_alias, "noalias"),
            (promises.read_only, "readonly"),
        ];
        let mut text = words(&plain, |holds| holds);
        if let Some((start, end)) = &promises.range {
            text += &format!(" range({start}, {end})");
        }
        let sizes = [(promises.align, "align"), (promises.dereferenceable, "dereferenceable")];
        for (bytes, word) in sizes.into_iter().filter(|&(bytes, _)| bytes != 0) {
            text += &format!(" {word}({bytes})");
        }
        text
    }

    /// Writes the effects, unless the opcode implies them.
    fn write_effects(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let effects = self.func.effects(inst);
        if effects == Effects::implied_by(self.func.opcode(inst)) {
            return Ok(());
        }
        let mut text = words(&BEHAVIOR_WORDS, |flag| effects.behavior.contains(flag));
        let accesses = [
            ("reads", effects.reads, effects.reads_resources),
            ("writes", effects.writes, effects.writes_resources),
        ];
        for (verb, regions, resources) in accesses {
            let mut places = words(&REGION_WORDS, |region| regions.contains(region));
            places.extend(resources.iter().map(|resource| format!(" r{}", resource.number())));
            if !places.is_empty() {
                text += &format!(" {verb}({})", places.trim_start());
            }
        }
        let masks = [
            (effects.uncaptured_operands, "uncaptured"),
            (effects.unwritten_operands, "unwritten"),
        ];
        for (mask, word) in masks.into_iter().filter(|&(mask, _)| mask != 0) {
            text += &format!(" {word}({})", list((0..16).filter(|bit| mask >> bit & 1 == 1)));
        }
        write!(f, " {{{}}}", text.strip_prefix(' ').unwrap_or("pure"))
    }
}
