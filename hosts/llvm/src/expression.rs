//! The `!DIExpression` of a debug record, which leads from its operands to its variable.

use std::fmt;

use chrec_ir::Holding;

use crate::Module;
use crate::lexer::Token;
use crate::module::metadata::Node;

pub(crate) const ARGUMENT: &str = "DW_OP_LLVM_arg";
const CONVERSION: &str = "DW_OP_LLVM_convert";
const FRAGMENT: &str = "DW_OP_LLVM_fragment";
pub(crate) const STACK_VALUE: &str = "DW_OP_stack_value";
const DEREFERENCE: &str = "DW_OP_deref";

/// The operations of a `!DIExpression`, each with its arguments after commas.
#[derive(Clone, Debug, Default)]
pub(crate) struct Expression {
    pub(crate) operations: Vec<String>,
    /// The part of the variable that it is about, which must come last.
    pub(crate) fragment: Option<String>,
}

impl Expression {
    pub(crate) fn read(module: &Module<'_>, node: Node) -> Self {
        let mut expression = Self::default();
        let mut lexer = module.open(node).peek().peek();
        while matches!(lexer.token(), Token::Word | Token::Number) {
            let word = String::from_utf8_lossy(lexer.take());
            match expression.operations.last_mut() {
                Some(last) if !word.starts_with("DW_OP_") => *last += &format!(", {word}"),
                _ => expression.operations.push(word.into()),
            }
            lexer.eat(b',');
        }
        expression.fragment = expression.operations.pop_if(|last| last.starts_with(FRAGMENT));
        expression
    }

    /// Whether it computes nothing. It may still be about a fragment.
    pub(crate) fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// The offset and the size of its fragment.
    pub(crate) fn fragment_bits(&self) -> Option<(u64, u64)> {
        // One that cannot be read must not pass for the whole, so it gets less than a byte.
        let mut numbers = self.fragment.as_ref()?.split(", ").skip(1).map(|it| it.parse().ok());
        Some(numbers.next().flatten().zip(numbers.next().flatten()).unwrap_or((0, 1)))
    }

    /// What the only operand of a `#dbg_value` with this expression is to its variable.
    pub(crate) fn holding(&self) -> Holding {
        let width = |it: &String| it.strip_prefix(CONVERSION)?.split(", ").nth(1)?.parse().ok();
        match &self.operations[..] {
            [] => Holding::Bits,
            [only] if only == DEREFERENCE => Holding::Address,
            [steps @ .., last] if last == STACK_VALUE => match steps.iter().map(width).min() {
                None => Holding::Bits,
                Some(narrowest) => narrowest.map_or(Holding::Other, Holding::Converted),
            },
            _ => Holding::Other,
        }
    }

    pub(crate) fn is_variadic(&self) -> bool {
        self.operations.iter().any(|operation| operation.starts_with(ARGUMENT))
    }

    pub(crate) fn fragment_only(self) -> String {
        Self { operations: Vec::new(), ..self }.to_string()
    }

    /// Given that this leads to a variable's address: what leads to its value.
    pub(crate) fn dereferenced(mut self) -> Self {
        self.operations.push(DEREFERENCE.into());
        self
    }

    /// Given that this leads from a slot to a variable's address: what leads from the contents of
    /// the slot to the variable's value.
    pub(crate) fn of_contents(mut self) -> Option<Self> {
        match self.operations.first().map(String::as_str) {
            None => {}
            Some(DEREFERENCE) => self.operations.rotate_left(1),
            Some(_) => return None,
        }
        Some(self)
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all: Vec<&str> =
            self.operations.iter().chain(&self.fragment).map(|it| &it[..]).collect();
        write!(f, "!DIExpression({})", all.join(", "))
    }
}
