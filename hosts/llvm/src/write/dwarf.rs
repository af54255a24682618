//! Turns the way to compute a value that is gone into a `!DIExpression`.
//!
//! DWARF computes on a stack of machine words. A narrower value lies in the low bits of one, and
//! the others hold anything, so they are cleared or filled before each step that reads them.

use chrec_ir::{BinaryOp, CastOp, DebugExpr, DebugKind, Function, Predicate, Value};

use crate::expression::{ARGUMENT, Expression, STACK_VALUE};

/// A value of the function, or else the text of a constant.
pub(super) type Input<'t> = Result<Value, &'t [u8]>;

/// The code for each operand of one record.
pub(super) struct Program<'t> {
    func: &'t Function,
    word: u32,
    llvm_version: u64,
    inputs: Vec<Input<'t>>,
    operands: Vec<Vec<String>>,
    code: Vec<String>,
}

impl<'t> Program<'t> {
    pub(super) fn new(func: &'t Function, word: u32, llvm_version: u64) -> Self {
        Self {
            func,
            word,
            llvm_version,
            inputs: Vec::new(),
            operands: Vec::new(),
            code: Vec::new(),
        }
    }

    /// Adds the next operand: an expression, or else the constant with this text.
    pub(super) fn add_operand(
        &mut self,
        operand: Option<&DebugExpr>,
        text: &'t [u8],
    ) -> Option<()> {
        match operand {
            None => self.input(Err(text)),
            Some(&DebugExpr::Value(value)) => self.input(Ok(value)),
            Some(expr) => self.extended(expr, false)?,
        }
        self.operands.push(std::mem::take(&mut self.code));
        Some(())
    }

    /// The inputs, and `original` with the code of each operand in that operand's place.
    pub(super) fn finish(
        self,
        original: &Expression,
        kind: DebugKind,
    ) -> Option<(Vec<Input<'t>>, Expression)> {
        let mut operations = Vec::new();
        if !original.is_variadic() {
            operations.clone_from(self.operands.first()?);
        }
        for operation in &original.operations {
            match operation.strip_prefix(ARGUMENT).and_then(|rest| rest[2..].parse::<usize>().ok())
            {
                Some(index) => operations.extend_from_slice(self.operands.get(index)?),
                None if operation.starts_with("DW_OP_LLVM_entry_value") => return None,
                None => operations.push(operation.clone()),
            }
        }
        // A lone input that is read first, and only then, goes without saying.
        let reads = operations.iter().filter(|it| it.starts_with(ARGUMENT)).count();
        let is_implicit =
            self.inputs.len() == 1 && reads == 1 && operations[0].starts_with(ARGUMENT);
        if is_implicit {
            operations.remove(0);
        }
        match kind {
            _ if reads == 0 => return None,
            DebugKind::Value if operations.last().is_some_and(|last| last == STACK_VALUE) => {}
            DebugKind::Value => operations.push(STACK_VALUE.into()),
            DebugKind::Home if is_implicit => {}
            _ => return None,
        }
        Some((self.inputs, Expression { operations, fragment: original.fragment.clone() }))
    }

    fn input(&mut self, input: Input<'t>) {
        let index = self.inputs.iter().position(|known| *known == input).unwrap_or_else(|| {
            self.inputs.push(input);
            self.inputs.len() - 1
        });
        self.code.push(format!("{ARGUMENT}, {index}"));
    }

    fn apply(&mut self, operation: &str, constant: u128) {
        self.code.extend([format!("DW_OP_constu, {constant}"), format!("DW_OP_{operation}")]);
    }

    /// Pushes the value, and returns its width.
    fn push(&mut self, expr: &DebugExpr) -> Option<u32> {
        let bits = match expr {
            DebugExpr::Value(value) => {
                self.input(Ok(*value));
                self.func.ty(*value).bits()?
            }
            DebugExpr::Const(int) => {
                self.code.push(format!("DW_OP_constu, {}", int.to_u128()?));
                int.bits()
            }
            DebugExpr::Cast(CastOp::Trunc, [_, to], operand) => {
                self.push(operand).and(Some(*to))?
            }
            DebugExpr::Cast(op, [_, to], operand) => {
                self.extended(operand, *op == CastOp::SExt).and(Some(*to))?
            }
            DebugExpr::Binary(op, bits, operands) => {
                self.binary(*op, *bits, operands).and(Some(*bits))?
            }
            DebugExpr::Compare(predicate, bits, operands) => {
                self.compare(*predicate, *bits, operands).and(Some(1))?
            }
            _ => return None,
        };
        (bits <= self.word).then_some(bits)
    }

    /// Pushes the value, extended to a word.
    fn extended(&mut self, expr: &DebugExpr, is_signed: bool) -> Option<()> {
        let bits = self.push(expr)?;
        match self.word - bits {
            0 => {}
            spare if is_signed => {
                ["shl", "shra"].iter().for_each(|it| self.apply(it, spare.into()))
            }
            _ if matches!(expr, DebugExpr::Const(_)) => {}
            _ => self.apply("and", (1 << bits) - 1),
        }
        Some(())
    }

    fn binary(&mut self, op: BinaryOp, bits: u32, [a, b]: &[DebugExpr; 2]) -> Option<()> {
        // How each operand must be extended, if its upper bits matter. `div` is signed.
        let (unsigned, signed) = (Some(false), Some(true));
        let (name, extensions) = match op {
            BinaryOp::Add => ("plus", [None; 2]),
            BinaryOp::Sub => ("minus", [None; 2]),
            BinaryOp::Mul => ("mul", [None; 2]),
            BinaryOp::And => ("and", [None; 2]),
            BinaryOp::Or => ("or", [None; 2]),
            BinaryOp::Xor => ("xor", [None; 2]),
            BinaryOp::Shl => ("shl", [None, unsigned]),
            BinaryOp::LShr => ("shr", [unsigned; 2]),
            BinaryOp::AShr => ("shra", [signed, unsigned]),
            BinaryOp::SDiv => ("div", [signed; 2]),
            BinaryOp::UDiv if bits < self.word => ("div", [unsigned; 2]),
            BinaryOp::URem if bits < self.word => ("mod", [unsigned; 2]),
            _ => return None,
        };
        for (operand, extension) in [a, b].into_iter().zip(extensions) {
            match extension {
                Some(is_signed) => self.extended(operand, is_signed)?,
                None => drop(self.push(operand)?),
            }
        }
        self.code.push(format!("DW_OP_{name}"));
        Some(())
    }

    /// DWARF's comparisons are signed, and LLVM takes them from version 17 on.
    fn compare(
        &mut self,
        predicate: Predicate,
        bits: u32,
        operands: &[DebugExpr; 2],
    ) -> Option<()> {
        let is_signed = predicate.is_signed();
        if self.llvm_version < 17 || !(is_signed || predicate.is_equality() || bits < self.word) {
            return None;
        }
        operands.iter().try_for_each(|operand| self.extended(operand, is_signed))?;
        self.code.push(format!("DW_OP_{}", predicate.mnemonic().trim_start_matches(['s', 'u'])));
        Some(())
    }
}
