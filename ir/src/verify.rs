//! Checks that a function is well formed.

use rustc_hash::FxHashSet;

use crate::{Behavior, BinaryOp, Block, BlockFlags, CastOp, Dominators, Flags, Function, Inst};
use crate::{Opcode, Type, UnaryOp, Use, Value};

/// The first fault that [`verify`] found.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct VerifyError {
    /// The block that has the fault.
    pub block: Block,
    /// The instruction that has it, unless it is the block's own.
    pub inst: Option<Inst>,
    message: String,
}

/// Checks that the function is well formed: blocks end in terminators and start with their phis,
/// operands, results and flags fit their opcodes, and in reachable blocks each use is dominated by
/// its definition. Takes near-linear time.
///
/// # Errors
///
/// The first fault in the order of the text; faults of dominance come after all others.
///
/// ```
/// # mod chrec { pub use chrec_ir as ir; }
/// use chrec::ir::{Function, Type, verify};
///
/// let mut func = Function::new("f");
/// let (a, b, entry) = (func.add_param(Type::I8), func.add_param(Type::I32), func.entry());
/// let sum = func.at_end(entry).add(a, b);
/// func.at_end(entry).ret(&[sum]);
/// assert_eq!(
///     verify(&func).unwrap_err().to_string(),
///     "in @f, block %block0: `%v2 = add i8 %v0, i32 %v1` needs two integers and a result of one type",
/// );
/// ```
#[doc(alias = "verifyFunction")]
pub fn verify(func: &Function) -> Result<(), VerifyError> {
    Verifier::new(func, false).check().map(drop)
}

/// [`verify`], for a reader that has checked much itself: it has ended each block, removed no value
/// in use and made integers of allowed widths only, and only the `unchecked` instructions may be
/// wrong in anything but dominance. Returns the dominators that it took.
#[doc(hidden)]
pub fn verify_imported(func: &Function, unchecked: &[Inst]) -> Result<Dominators, VerifyError> {
    let mut verifier = Verifier::new(func, true);
    let is_right = |&inst: &Inst| verifier.check_inst(func.block_of(inst), inst).is_ok();
    let has_entry = func.first_inst(func.entry()).is_some() && func.preds(func.entry()).is_empty();
    if has_entry && unchecked.iter().all(is_right) {
        debug_assert_eq!(Verifier::new(func, true).check_blocks(), Ok(()));
        return verifier.check_dominance();
    }
    // There is a fault, but another may come first.
    Verifier::new(func, true).check()
}

impl Opcode {
    /// The flags that an instruction with this opcode may carry.
    pub fn allowed_flags(self) -> Flags {
        use BinaryOp::*;
        match self {
            Self::Binary(Add | Sub | Mul | Shl) | Self::Cast(CastOp::Trunc) => {
                Flags::NUW | Flags::NSW
            }
            Self::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
            Self::Binary(Or) => Flags::DISJOINT,
            Self::Cast(CastOp::ZExt) => Flags::NON_NEGATIVE,
            Self::Compare(_) => Flags::SAME_SIGN,
            Self::PtrAdd => Flags::NUW | Flags::NSW | Flags::IN_BOUNDS,
            Self::Unary(op) => Flags::REGULAR.when(op != UnaryOp::PopCount),
            _ => Flags::NONE,
        }
    }
}

/// What is wrong with an instruction, as a predicate whose subject it is.
type Complaint = String;

#[inline]
fn require(holds: bool, complaint: &str) -> Result<(), Complaint> {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}

struct Verifier<'f> {
    func: &'f Function,
    first_return: Option<Inst>,
    trusts_values: bool,
}

impl<'f> Verifier<'f> {
    fn new(func: &'f Function, trusts_values: bool) -> Self {
        Self { func, first_return: None, trusts_values }
    }

    fn check(mut self) -> Result<Dominators, VerifyError> {
        self.check_blocks()?;
        self.check_dominance()
    }

    fn check_blocks(&mut self) -> Result<(), VerifyError> {
        self.func.blocks().try_for_each(|block| self.check_block(block))
    }

    fn check_block(&mut self, block: Block) -> Result<(), VerifyError> {
        let func = self.func;
        if !func.last_inst(block).is_some_and(|last| func.opcode(last).is_terminator()) {
            return Err(self.error(block, None, "it has no terminator"));
        }
        if block == func.entry() && !func.preds(block).is_empty() {
            return Err(self.error(block, None, "an edge leads to the entry block"));
        }
        func.insts(block).try_for_each(|inst| {
            self.check_inst(block, inst).map_err(|why| self.error(block, Some(inst), &why))
        })
    }

    fn check_inst(&mut self, block: Block, inst: Inst) -> Result<(), Complaint> {
        let func = self.func;
        let opcode = func.opcode(inst);
        self.check_place(block, inst)?;
        if !self.trusts_values {
            self.check_values(inst)?;
        }
        require(opcode.allowed_flags().contains(func.flags(inst)), "has a flag of another opcode")?;
        match opcode {
            Opcode::Phi => self.check_phi(block, inst),
            _ if opcode.is_terminator() => self.check_terminator(block, inst),
            _ => self.check_types(inst).and_then(|()| self.check_access(inst)),
        }
    }

    fn check_values(&self, inst: Inst) -> Result<(), Complaint> {
        let func = self.func;
        for &value in func.operands(inst) {
            require(func.has_value(value), "uses a value that was removed")?;
        }
        for value in func.results(inst).chain(func.operands(inst).iter().copied()) {
            if let Type::Int(bits) = func.ty(value) {
                let allowed = bits > 0 && func.dialect().has_width(bits);
                require(allowed, "has an integer of a width that the dialect lacks")?;
            }
        }
        Ok(())
    }

    fn check_place(&self, block: Block, inst: Inst) -> Result<(), Complaint> {
        let func = self.func;
        let leads = func.prev_inst(inst).is_none_or(|prev| func.is_phi(prev));
        let must_lead =
            func.is_phi(inst) || func.effects(inst).behavior.contains(Behavior::LEADS_BLOCK);
        require(leads || !must_lead, "may follow nothing but phis")?;
        if func.opcode(inst).is_terminator() {
            return require(func.next_inst(inst).is_none(), "is not the last of its block");
        }
        let sealed = func.block_flags(block).contains(BlockFlags::SEALED);
        require(!sealed || must_lead, "stands in a sealed block")
    }

    fn check_phi(&self, block: Block, inst: Inst) -> Result<(), Complaint> {
        let func = self.func;
        let (operands, ty) = (func.operands(inst), func.ty(func.result(inst)));
        require(block != func.entry(), "stands in the entry block")?;
        require(operands.len() == func.preds(block).len(), "needs one operand for each edge")?;
        match operands.iter().find(|&&operand| func.ty(operand) != ty) {
            Some(&odd) => Err(format!("takes {}, which is an {}", func.show(odd), func.ty(odd))),
            None => Ok(()),
        }
    }

    fn check_terminator(&mut self, block: Block, inst: Inst) -> Result<(), Complaint> {
        let func = self.func;
        let (opcode, operands, succs) = (func.opcode(inst), func.operands(inst), func.succs(block));
        require(succs.iter().all(|&to| func.has_block(to)), "leads to a block that was removed")?;
        if opcode == Opcode::OpaqueTerminator {
            return Ok(());
        }
        require(func.results(inst).len() == 0, "can have no result")?;
        match opcode {
            Opcode::Jump => {
                require(operands.is_empty() && succs.len() == 1, "needs one successor alone")
            }
            Opcode::Branch => require(
                matches!(*operands, [c] if func.ty(c) == Type::BOOL) && succs.len() == 2,
                "needs an i1 and two successors",
            ),
            Opcode::Switch => self.check_switch(operands, succs),
            Opcode::Return => {
                let first = *self.first_return.get_or_insert(inst);
                let types = |inst| func.operands(inst).iter().map(|&value| func.ty(value));
                require(succs.is_empty(), "can have no successor")?;
                require(types(first).eq(types(inst)), "returns other types than an earlier `ret`")
            }
            _ => require(operands.is_empty() && succs.is_empty(), "takes nothing"),
        }
    }

    fn check_switch(&self, operands: &[Value], succs: &[Block]) -> Result<(), Complaint> {
        let func = self.func;
        let key = operands.first().map(|&key| func.ty(key)).filter(|ty| ty.is_int());
        require(key.is_some(), "needs an integer key")?;
        require(operands.len() == succs.len(), "needs a default, and a successor for each case")?;
        let mut seen = FxHashSet::default();
        operands[1..].iter().try_for_each(|&case| {
            let fits = func.as_const(case).is_some() && Some(func.ty(case)) == key;
            require(fits, "has a case that is no constant of the key's type")?;
            // Constants are interned, so equal cases are one value.
            if seen.insert(case) { Ok(()) } else { Err(format!("lists {} twice", func.show(case))) }
        })
    }

    fn check_types(&self, inst: Inst) -> Result<(), Complaint> {
        let func = self.func;
        let [operands, results] = &mut [[Type::BOOL; 4]; 2];
        let operands = first_types(func, func.operands(inst).iter().copied(), operands);
        let results = first_types(func, func.results(inst), results);
        let is_scalar = |ty: &Type| ty.bits().is_some();
        let types = (operands, results);
        let (fits, needs) = match func.opcode(inst) {
            Opcode::Binary(_) => (
                matches!(types, ([a, b], [r]) if a.is_int() && a == b && a == r),
                "two integers and a result of one type",
            ),
            Opcode::Unary(_) => (
                matches!(types, ([a], [r]) if a.is_int() && a == r),
                "an integer and a result of one type",
            ),
            Opcode::Cast(op) => {
                (matches!(types, (&[from], &[to]) if converts(op, from, to)), cast_needs(op))
            }
            Opcode::Overflow(_) => (
                matches!(types, ([a, b], [r, Type::BOOL]) if a.is_int() && a == b && a == r),
                "two integers and a result of one type, then an i1 result",
            ),
            Opcode::Compare(_) => (
                matches!(types, ([a, b], [Type::BOOL]) if is_scalar(a) && a == b),
                "two integers or pointers of one type, and an i1 result",
            ),
            Opcode::Select => (
                matches!(types, ([Type::BOOL, a, b], [r]) if a == b && a == r),
                "an i1, then two operands and a result of one type",
            ),
            Opcode::Freeze | Opcode::BlackBox => {
                (matches!(types, ([a], [r]) if a == r), "an operand and a result of one type")
            }
            Opcode::PtrAdd => (
                matches!(types, ([base, ..], [r]) if base.is_ptr() && base == r)
                    && func.operands(inst)[1..].iter().all(|&index| func.ty(index).is_int()),
                "a pointer and a result of one type, and integer indices",
            ),
            Opcode::StackSlot => (
                matches!(types, ([] | [Type::Int(_)], [r]) if is_scalar(r)),
                "an address as its result",
            ),
            Opcode::Load => {
                (matches!(types, ([a], [_]) if is_scalar(a)), "an address and a result")
            }
            Opcode::Store => {
                (matches!(types, ([a, _], []) if is_scalar(a)), "an address and a value")
            }
            Opcode::Lifetime => (matches!(types, ([a], []) if is_scalar(a)), "an address"),
            Opcode::Assume => (matches!(types, ([Type::BOOL], [])), "an i1"),
            Opcode::DeclareScope(_) => (results.is_empty(), "to have no result"),
            Opcode::CheckCount { .. } => (matches!(types, ([Type::I64, Type::I64], [])), "two i64"),
            Opcode::Call => (!operands.is_empty(), "a callee"),
            _ => return Ok(()),
        };
        if fits { Ok(()) } else { Err(format!("needs {needs}")) }
    }

    fn check_access(&self, inst: Inst) -> Result<(), Complaint> {
        let func = self.func;
        let moved = match func.opcode(inst) {
            Opcode::Load => func.result(inst),
            Opcode::Store => func.operands(inst)[1],
            _ => return Ok(()),
        };
        let access = func.access(inst);
        let needed = func.ty(moved).bits().map_or(0, |bits| u64::from(bits.div_ceil(8)));
        require(access.size.is_none_or(|size| size >= needed), "is too small for its value")?;
        require(access.align.is_power_of_two(), "has an alignment that is no power of two")
    }

    fn check_dominance(&self) -> Result<Dominators, VerifyError> {
        let (func, dominators) = (self.func, Dominators::new(self.func));
        for block in func.blocks().filter(|&block| dominators.is_reachable(block)) {
            let is_dominated =
                |operand: Use, def: Inst| is_dominated(func, &dominators, block, operand, def);
            if let Some(operand) = func.find_distant_use(block, is_dominated) {
                return Err(self.undominated(block, operand));
            }
        }
        Ok(dominators)
    }

    #[cold]
    fn undominated(&self, block: Block, Use { inst, index }: Use) -> VerifyError {
        let value = self.func.operands(inst)[index];
        let home = self.func.def_block(value).expect("only results can fail to dominate");
        let (value, home) = (self.func.show(value), self.func.show_block(home));
        let why = format!("is not dominated by the definition of {value} in {home}");
        self.error(block, Some(inst), &why)
    }

    #[cold]
    fn error(&self, block: Block, inst: Option<Inst>, why: &str) -> VerifyError {
        let func = self.func;
        let subject = inst.map(|inst| format!("`{}` ", func.show_inst(inst))).unwrap_or_default();
        let (name, place) = (func.name().escape_debug(), func.show_block(block));
        VerifyError { block, inst, message: format!("in @{name}, block {place}: {subject}{why}") }
    }
}

/// Whether an operand in the reachable `block` may be the result of `def` that it is.
#[inline(always)]
fn is_dominated(
    func: &Function,
    dominators: &Dominators,
    block: Block,
    operand: Use,
    def: Inst,
) -> bool {
    let home = func.block_of(def);
    // The result of a terminator exists along its first edge only.
    let is_ordinary = func.next_inst(def).is_some();
    let reader = match func.is_phi(operand.inst) {
        true => func.preds(block)[operand.index].from,
        false if home == block => return func.precedes(def, operand.inst),
        false => block,
    };
    is_ordinary && dominators.dominates(home, reader)
        || !dominators.is_reachable(reader)
        || dominators.dominates_use(func, func.operands(operand.inst)[operand.index], operand)
}

/// Four types are enough to tell that an instruction has too many operands or results.
#[inline]
fn first_types<'t>(
    func: &Function,
    values: impl Iterator<Item = Value>,
    types: &'t mut [Type; 4],
) -> &'t [Type] {
    let mut count = 0;
    for (ty, value) in types.iter_mut().zip(values) {
        (*ty, count) = (func.ty(value), count + 1);
    }
    &types[..count]
}

fn converts(op: CastOp, from: Type, to: Type) -> bool {
    match (op, from, to) {
        (CastOp::Trunc, Type::Int(from), Type::Int(to)) => from > to,
        (CastOp::ZExt | CastOp::SExt, Type::Int(from), Type::Int(to)) => from < to,
        (CastOp::PtrToInt, Type::Ptr { .. }, Type::Int(_)) => true,
        _ => false,
    }
}

fn cast_needs(op: CastOp) -> &'static str {
    match op {
        CastOp::Trunc => "an integer and a narrower result",
        CastOp::ZExt | CastOp::SExt => "an integer and a wider result",
        CastOp::PtrToInt => "a pointer and an integer result",
    }
}
