//! New ids, and the types, constants, imports and debug expressions that rewritten functions need.

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::binary::{BOUND_WORD, HEADER_WORDS, MAX_BOUND, push, string_words};
use crate::module::InstructionSet;
use crate::{Id, Module, WriteError};

/// An opcode and its operands, without the result id.
type Key = (Op, SmallVec<[u32; 4]>);

#[derive(Debug)]
pub(super) struct Declarations {
    bound: Id,
    /// The module's own declarations, and those added.
    known: FxHashMap<Key, Id>,
    /// Those added, in order.
    added: Vec<(Key, Id)>,
}

/// How many operands precede the result id of a declaration that can be shared.
fn result_index(op: Op) -> Option<usize> {
    match op {
        Op::ExtInstImport | Op::TypeBool | Op::TypeInt | Op::TypeVector => Some(0),
        Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::Undef | Op::ExtInst => Some(1),
        _ => None,
    }
}

impl Declarations {
    pub(super) fn new(module: &Module) -> Self {
        let mut known = FxHashMap::default();
        for inst in module.instructions(HEADER_WORDS..module.sections.globals_end) {
            let Some((op, index)) = inst.op().and_then(|op| Some((op, result_index(op)?))) else {
                continue;
            };
            let mut operands = SmallVec::from_slice(inst.rest(1));
            let id = operands.remove(index);
            // A decorated constant may be of relaxed precision. A type may be declared only once.
            if index == 0 || module.decorations(id).next().is_none() {
                known.entry((op, operands)).or_insert(id);
            }
        }
        Self { bound: module.words[BOUND_WORD], known, added: Vec::new() }
    }

    /// Runs `write`, and takes back all that it declared if it fails.
    pub(super) fn transaction<T>(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<T, WriteError>,
    ) -> Result<T, WriteError> {
        let (bound, added) = (self.bound, self.added.len());
        let mut result = write(self);
        if self.bound > MAX_BOUND {
            result = Err(WriteError::inexpressible(format!("more than {MAX_BOUND} ids")));
        }
        if result.is_err() {
            self.bound = bound;
            for (key, _) in self.added.drain(added..) {
                self.known.remove(&key);
            }
        }
        result
    }

    pub(super) fn bound(&self) -> Id {
        self.bound
    }

    pub(super) fn fresh_id(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    pub(super) fn find(&self, op: Op, operands: &[u32]) -> Option<Id> {
        self.known.get(&(op, operands.into())).copied()
    }

    /// The id of a declaration, which is added unless the module has it.
    pub(super) fn declare(&mut self, op: Op, operands: &[u32]) -> Id {
        self.find(op, operands).unwrap_or_else(|| {
            let (key, id) = ((op, SmallVec::from_slice(operands)), self.fresh_id());
            self.known.insert(key.clone(), id);
            self.added.push((key, id));
            id
        })
    }

    pub(super) fn glsl(&mut self) -> Id {
        self.declare(Op::ExtInstImport, &string_words(InstructionSet::GLSL_NAME))
    }

    pub(super) fn imports(&self) -> Vec<u32> {
        self.words(|op| op == Op::ExtInstImport)
    }

    pub(super) fn globals(&self) -> Vec<u32> {
        self.words(|op| op != Op::ExtInstImport)
    }

    fn words(&self, is_wanted: impl Fn(Op) -> bool) -> Vec<u32> {
        let mut out = Vec::new();
        for ((op, operands), id) in self.added.iter().filter(|((op, _), _)| is_wanted(*op)) {
            let mut operands = operands.clone();
            operands.insert(result_index(*op).expect("only these are declared"), *id);
            push(&mut out, *op, &operands);
        }
        out
    }
}
