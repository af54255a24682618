//! Descriptions of random programs, and how they shrink.

use std::fmt;

use chrec_ir::Function;
use proptest::prelude::Rng;
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::Shape;
use crate::shape::Statement;

/// The description of a random function with loops. `Debug` prints the function.
///
/// Programs are nests and chains of loops in the forms that compilers meet, with recurrences of many
/// kinds. Most end, without undefined behaviour, on most inputs. A failing one shrinks by losing
/// statements, and by making each of its decisions the simplest.
#[derive(Clone, PartialEq, Eq)]
pub struct Program {
    shape: Shape,
    /// The first stands for the function's head.
    statements: Vec<Statement>,
}

impl Program {
    /// The program that these bytes describe, for a fuzzer. Any bytes describe one; each 96 are a
    /// statement, and those past the shape's last statement are ignored.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_ir as ir, chrec_testing as testing}; }
    /// use chrec::testing::{Program, Shape};
    ///
    /// let func = Program::from_bytes(Shape::default(), &[0; 100]).function();
    /// assert!(chrec::ir::verify(&func).is_ok());
    /// ```
    pub fn from_bytes(shape: Shape, bytes: &[u8]) -> Self {
        let chunks = bytes.chunks(size_of::<Statement>()).take(shape.statements + 1);
        let padded = |chunk: &[u8]| std::array::from_fn(|n| chunk.get(n).copied().unwrap_or(0));
        Self { statements: chunks.map(padded).collect(), shape }
    }

    /// The program that a failed test has printed: the bytes of each statement in hexadecimal, with
    /// white space between statements. Another release of chrec may read them as another program.
    ///
    /// # Panics
    ///
    /// If the text is anything else.
    ///
    /// ```
    /// # mod chrec { pub use chrec_testing as testing; }
    /// use chrec::testing::{Program, Shape};
    ///
    /// let program = Program::from_hex(Shape::default(), "00 0080");
    /// assert!(program.to_rust().contains(r#"from_hex(shape, "00 0080")"#));
    /// ```
    #[track_caller]
    pub fn from_hex(shape: Shape, text: &str) -> Self {
        let statement = |word: &str| {
            let mut statement = [0; size_of::<Statement>()];
            for start in (0..word.len()).step_by(2) {
                *statement.get_mut(start / 2)? =
                    u8::from_str_radix(word.get(start..start + 2)?, 16).ok()?;
            }
            Some(statement)
        };
        let statements: Option<_> = text.split_whitespace().map(statement).collect();
        Self { shape, statements: statements.expect("the text is no program") }
    }

    /// Statements that bind `func` to the [`function`](Self::function), to paste into a test.
    pub fn to_rust(&self) -> String {
        let word = |statement: &Statement| {
            let length = statement.iter().rposition(|&byte| byte != 0).unwrap_or(0) + 1;
            statement[..length].iter().map(|byte| format!("{byte:02x}")).collect::<String>()
        };
        let text = self.statements.iter().map(word).collect::<Vec<_>>().join(" ");
        let shape = self.shape.to_rust();
        format!(
            "{shape}\nlet func = chrec::testing::Program::from_hex(shape, \"{text}\").function();"
        )
    }

    /// Builds the function, which [verifies](chrec_ir::verify).
    ///
    /// # Panics
    ///
    /// If the shape has no parameter, no width, or a width below 2.
    pub fn function(&self) -> Function {
        crate::lower::lower(&self.shape, &self.statements)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{}", self.function())
    }
}

/// A proptest strategy for random programs.
#[doc(hidden)]
pub fn programs(shape: Shape) -> impl Strategy<Value = Program> + Clone {
    Programs(shape)
}

#[derive(Clone, Debug)]
struct Programs(Shape);

impl Strategy for Programs {
    type Tree = Shrinker;
    type Value = Program;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let rng = runner.rng();
        let count = 2 + rng.next_u32() as usize % self.0.statements.max(1);
        let mut bytes = vec![0; count * size_of::<Statement>()];
        rng.fill_bytes(&mut bytes);
        let mut program = Program::from_bytes(self.0.clone(), &bytes);
        // Kind 0 is a loop. One among the first two statements leaves no program without.
        let first_loop = (1 + usize::from(rng.next_u32().is_multiple_of(4))).min(count - 1);
        if let Some(statement) = program.statements.get_mut(first_loop) {
            statement[0] = 0;
        }
        Ok(Shrinker { current: program, previous: None, pending: Vec::new(), progress: 1 })
    }
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Remove {
        statement: usize,
    },
    /// Zeroes the bytes from this one on.
    Truncate {
        statement: usize,
        byte: usize,
    },
    Divide {
        statement: usize,
        byte: usize,
        divisor: u16,
    },
}

/// Tries edits in rounds, until a whole round keeps none.
#[derive(Clone, Debug)]
struct Shrinker {
    current: Program,
    /// The program before the edit that is on trial.
    previous: Option<Program>,
    pending: Vec<Edit>,
    /// How many edits this round has kept.
    progress: usize,
}

impl Shrinker {
    /// Lists a round's edits, the first to try last.
    fn start_round(&mut self) {
        let (statements, size) = (0..self.current.statements.len(), size_of::<Statement>());
        for statement in statements.clone() {
            for byte in 1..size {
                self.pending.extend([2, 256].map(|divisor| Edit::Divide {
                    statement,
                    byte,
                    divisor,
                }));
            }
            let cuts = (1..size).step_by(12).rev();
            self.pending.extend(cuts.map(|byte| Edit::Truncate { statement, byte }));
        }
        self.pending.extend(statements.skip(1).map(|statement| Edit::Remove { statement }));
        self.progress = 0;
    }

    fn edited(&self, edit: Edit) -> Option<Program> {
        let mut program = self.current.clone();
        let statements = &mut program.statements;
        match edit {
            Edit::Remove { statement } => drop(statements.remove(statement)),
            Edit::Truncate { statement, byte } => statements.get_mut(statement)?[byte..].fill(0),
            Edit::Divide { statement, byte, divisor } => {
                let byte = &mut statements.get_mut(statement)?[byte];
                *byte = (u16::from(*byte) / divisor) as u8;
            }
        }
        (program != self.current).then_some(program)
    }
}

impl ValueTree for Shrinker {
    type Value = Program;

    fn current(&self) -> Program {
        self.current.clone()
    }

    fn simplify(&mut self) -> bool {
        self.progress += usize::from(self.previous.take().is_some());
        // An edit that leaves the function as it is needs no trial.
        let text = self.current.function().to_string();
        loop {
            if self.pending.is_empty() && self.progress > 0 {
                self.start_round();
            }
            let Some(edit) = self.pending.pop() else { return false };
            let Some(edited) = self.edited(edit) else { continue };
            let previous = std::mem::replace(&mut self.current, edited);
            if self.current.function().to_string() != text {
                self.previous = Some(previous);
                return true;
            }
        }
    }

    fn complicate(&mut self) -> bool {
        let Some(previous) = self.previous.take() else { return false };
        self.current = previous;
        true
    }
}
