//! Turns a description into a function.
//!
//! Statements act on a stack of variables, as in a structured language; phis arise where control
//! flow joins. So recurrences, conditional steps and values that outlive loops all come from
//! assignments.

mod addressing;
mod control;
mod counters;
mod effects;
mod expressions;
mod idioms;
mod kernels;
mod loops;
mod recurrences;
mod threads;

use chrec_ir::{BinaryOp, Block, Builder, CastOp, Flags, Function, Int, Promises, Type, Value};

use self::addressing::Habit;
use self::loops::OpenLoop;
use crate::Shape;
use crate::dice::Dice;
use crate::shape::Statement;

pub(crate) fn lower(shape: &Shape, statements: &[Statement]) -> Function {
    let valid = shape.parameters > 0 && shape.widths.iter().min().is_some_and(|&bits| bits >= 2);
    assert!(valid, "a shape needs a parameter, and widths of 2 bits or more");
    let func = Function::new("random");
    let mut lowering = Lowering {
        shape,
        statements: statements.iter(),
        block: func.entry(),
        func,
        inputs: Vec::new(),
        variables: Vec::new(),
        loops: Vec::new(),
        conditionals: 0,
        kernels: Vec::new(),
        places: effects::Places::default(),
        habit: Habit::Pointers,
        serial: 0,
    };
    let mut head = lowering.next_statement().unwrap_or(Dice::new(&[]));
    lowering.begin(&mut head.split(56));
    lowering.body();
    std::mem::take(&mut lowering.kernels).into_iter().for_each(|dice| lowering.kernel(dice));
    lowering.finish(&mut head);
    lowering.func
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// Never assigned again.
    Constant,
    /// Stepped by its own loop, whose exit tests it.
    Counter,
    /// Assigned by any statement.
    Mutable,
}

#[derive(Clone, Copy, Debug)]
struct Variable {
    value: Value,
    role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Loop,
    Compute,
    Assign,
    If,
    /// Ends the innermost loop or conditional.
    End,
    /// Ends it too, and starts its `else` or a loop that counts alike.
    Next,
    Break,
    Continue,
    Twin,
    GuardedDivision,
    Assume,
    Load,
    Store,
    Call,
    RangeCheck,
    Synchronize,
    Publish,
    /// One or two whole loops over a buffer.
    Kernel,
}

struct Lowering<'p> {
    shape: &'p Shape,
    statements: std::slice::Iter<'p, Statement>,
    func: Function,
    /// The unfinished block that code goes to.
    block: Block,
    /// The integer parameters, and what is computed from them to serve like one.
    inputs: Vec<Value>,
    /// What is in scope. Every value here is available at the end of `block`.
    variables: Vec<Variable>,
    loops: Vec<OpenLoop<'p>>,
    /// How many conditionals are open.
    conditionals: usize,
    /// The kernels that are to follow all other statements.
    kernels: Vec<Dice<'p>>,
    places: effects::Places,
    habit: Habit,
    /// Tells names and traps apart.
    serial: u32,
}

impl<'p> Lowering<'p> {
    fn begin(&mut self, dice: &mut Dice<'_>) {
        self.func.set_block_name(self.block, "entry");
        dice.below(1);
        self.func.dialect_mut().must_progress = dice.percent(15) && self.shape.promises;
        for position in 0..self.shape.parameters {
            let param = self.func.add_param(self.main_type());
            let name = ["n", "m", "k"].get(position).map_or(format!("n{position}"), |&s| s.into());
            self.func.set_value_name(param, &name);
            let mut promises = Promises::default();
            promises.well_defined = !(dice.percent(25) && self.shape.undef);
            if dice.percent(35) && self.shape.promises && !promises.well_defined {
                let (start, end) = dice.pick(&[(1, 0), (1, -1), (2, 0), (0, -1), (1, 7)]);
                let bound = |number| Int::signed(self.shape.widths[0], number);
                promises.range = Some((bound(start), bound(end))).filter(|(a, b)| a != b);
            }
            self.func.set_promises(param, promises);
            self.declare(param, Role::Constant);
            self.inputs.push(param);
        }
        if dice.percent(12) && self.shape.promises {
            self.add_neighbor(dice);
        }
        if self.shape.memory {
            self.add_pointer_parameters(dice);
        }
        for _ in 0..2 {
            let ty = self.some_type(dice);
            let start = self.start_value(ty, dice);
            self.declare(start, Role::Mutable);
        }
        if self.shape.memory {
            self.choose_habit(dice);
        }
    }

    /// Merges two values that are next to a parameter, and poison at the end of its range. Their
    /// flags tell of that parameter, but only where the merge is needed.
    fn add_neighbor(&mut self, dice: &mut Dice<'_>) {
        let (ty, near, other) =
            (self.main_type(), self.inputs[0], self.inputs[self.inputs.len() - 1]);
        let op = dice.pick(&[BinaryOp::Sub, BinaryOp::Add]);
        let flags = dice.pick(&[Flags::NUW, Flags::NSW, Flags::NSW]);
        let [far, close] = [2, 1].map(|distance| {
            let distance = self.func.int(ty, distance);
            self.build().flags(flags).binary(op, near, distance)
        });
        let other = self.build().freeze(other);
        let is_odd = self.build().cast(CastOp::Trunc, other, Type::BOOL);
        let (fork, side, join) = (self.block, self.new_block("odd"), self.new_block("join"));
        self.build().branch(is_odd, side, join);
        self.switch_to(side);
        self.build().jump(join);
        self.switch_to(join);
        let neighbor = self.func.add_phi(join, ty);
        self.func.set_incoming_from(neighbor, fork, close);
        self.func.set_incoming_from(neighbor, side, far);
        self.inputs.push(neighbor);
    }

    /// Returns most of the variables, and removes the phis that merge nothing.
    fn finish(&mut self, dice: &mut Dice<'_>) {
        let locals = self.variables[self.shape.parameters..].iter().rev();
        let mut results: Vec<_> = locals.filter(|_| dice.percent(70)).map(|v| v.value).collect();
        results.extend(self.places.heap_array.filter(|_| dice.percent(60)));
        self.build().ret(&results);
        while let Some((phi, only)) = self.find_trivial_phi() {
            self.func.replace_all_uses(phi, only);
            self.func.remove_inst(self.func.def_inst(phi).expect("a phi is an instruction"));
        }
    }

    fn find_trivial_phi(&self) -> Option<(Value, Value)> {
        let func = &self.func;
        func.blocks().flat_map(|block| func.phis(block)).find_map(|phi| {
            let mut inputs = func.incomings(phi).map(|(_, value)| value).filter(|&v| v != phi);
            let first = inputs.next()?;
            inputs.all(|value| value == first).then_some((phi, first))
        })
    }

    /// Lowers statements up to the end of the innermost construct. If that is a [`Kind::Next`],
    /// gives its dice.
    fn body(&mut self) -> Option<Dice<'p>> {
        while let Some(mut dice) = self.next_statement() {
            match self.kind(&mut dice) {
                Kind::End => return None,
                Kind::Next => return Some(dice),
                Kind::Loop => self.loop_chain(dice),
                Kind::Compute => self.compute(&mut dice),
                Kind::Assign => self.assign(&mut dice),
                Kind::If => self.conditional(&mut dice),
                Kind::Break => self.break_out(&mut dice),
                Kind::Continue => self.continue_early(&mut dice),
                Kind::Twin => self.twin(&mut dice),
                Kind::GuardedDivision => self.guarded_division(&mut dice),
                Kind::Assume => self.assume(&mut dice),
                Kind::Load => self.load_statement(&mut dice),
                Kind::Store => self.store_statement(&mut dice),
                Kind::Call => self.call_statement(&mut dice),
                Kind::RangeCheck => self.range_check(&mut dice),
                Kind::Synchronize => self.synchronize(&mut dice),
                Kind::Publish => self.publish_statement(&mut dice),
                Kind::Kernel if self.is_idiom(&dice) => self.idiom(dice),
                Kind::Kernel => self.kernel_statement(dice),
            }
        }
        None
    }

    /// The kind of a statement, or a stand-in where that kind cannot be.
    fn kind(&self, dice: &mut Dice<'_>) -> Kind {
        use Kind::*;
        let shape = self.shape;
        let kind = dice.weighted(&[
            (9, Loop),
            (10, Compute),
            (14, Assign),
            (7, If),
            (9, End),
            (8, Next),
            (6, Break),
            (3, Continue),
            (3 * usize::from(shape.promises), Twin),
            (2, GuardedDivision),
            (usize::from(shape.promises), Assume),
            (10 * usize::from(shape.memory), Load),
            (12 * usize::from(shape.memory), Store),
            (5 * usize::from(shape.calls), Call),
            (4 * usize::from(shape.traps), RangeCheck),
            (2 * usize::from(shape.memory && shape.threads), Synchronize),
            (usize::from(shape.memory && shape.threads), Publish),
            (9 * usize::from(shape.memory && shape.depth > 0), Kernel),
        ]);
        let kind = match kind {
            _ if (shape.only_kernels || shape.only_idioms) && shape.memory => Kernel,
            End | Next if self.loops.len() + self.conditionals == 0 => Loop,
            Break | Continue if self.loops.is_empty() => Loop,
            _ => kind,
        };
        match kind {
            Loop if self.loops.len() >= shape.depth => Assign,
            If if self.conditionals >= 3 => Assign,
            _ => kind,
        }
    }

    fn next_statement(&mut self) -> Option<Dice<'p>> {
        self.statements.next().map(|statement| Dice::new(statement))
    }

    fn build(&mut self) -> Builder<'_> {
        self.func.at_end(self.block)
    }

    /// Brings a variable into scope, and gives its position.
    fn declare(&mut self, value: Value, role: Role) -> usize {
        self.variables.push(Variable { value, role });
        self.variables.len() - 1
    }

    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn new_block(&mut self, stem: &str) -> Block {
        let (block, serial) = (self.func.add_block(), self.next_serial());
        self.func.set_block_name(block, &format!("{stem}{serial}"));
        block
    }

    /// Goes on in `block`, which then follows the current one in the text.
    fn switch_to(&mut self, block: Block) {
        self.func.move_block_after(block, self.block);
        self.block = block;
    }

    fn main_type(&self) -> Type {
        Type::Int(self.shape.widths[0])
    }

    fn some_type(&self, dice: &mut Dice<'_>) -> Type {
        let widths = &self.shape.widths;
        Type::Int(widths[dice.below(3 * widths.len()).saturating_sub(2 * widths.len())])
    }
}
