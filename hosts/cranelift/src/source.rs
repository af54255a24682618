//! Which of our ids stands for which of Cranelift's.

use std::hash::BuildHasher;

use chrec_ir::{Block, Function, Inst, Owner, Type, Value, ValueDef};
use cranelift_codegen::ir as clif;
use cranelift_codegen::isa::CallConv;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::import::Machine;

pub(crate) type Map<K, V> = SecondaryMap<K, PackedOption<V>>;

/// Ties an [imported](crate::import()) [`Function`] to Cranelift's. It leads from Cranelift's ids to
/// chrec's and back. Unreachable blocks, and what is in them, have no counterpart.
///
/// It serves that function and its clones. Asked about another, or about a block, an instruction or
/// a value that the function does not have, it answers `None`.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) blocks: Map<clif::Block, Block>,
    pub(crate) points: Map<clif::Inst, Inst>,
    pub(crate) values: Map<clif::Value, Value>,
    pub(crate) host_blocks: Map<Block, clif::Block>,
    pub(crate) host_values: Map<Value, clif::Value>,
    /// The slots whose addresses these values are.
    pub(crate) slots: FxHashMap<Value, clif::StackSlot>,
    /// The loads that keep their `can_move` flag.
    pub(crate) movable_loads: EntitySet<clif::Inst>,
    /// Those of them that are `readonly`, and so give the same value anywhere.
    pub(crate) constant_loads: EntitySet<clif::Inst>,
    /// The meaning of each [`Type::Opaque`].
    pub(crate) types: Vec<clif::Type>,
    /// How the target calls a function of C, and the type of its addresses.
    pub(crate) convention: CallConv,
    pub(crate) address: Type,
    /// How many instructions the import made.
    pub(crate) inst_count: usize,
    /// The function that it made.
    owner: Owner,
    /// Of Cranelift's function at that time.
    fingerprint: u64,
}

/// Cranelift's functions have no identity and count no edits, so they are told by their contents.
fn fingerprint(func: &clif::Function) -> u64 {
    FxBuildHasher.hash_one(&func.stencil)
}

/// The instruction of Cranelift's that an instruction came from, or is a copy of.
pub(crate) fn origin_of(func: &Function, inst: Inst) -> Option<clif::Inst> {
    func.origin(inst).map(|origin| clif::Inst::from_u32(origin.as_u32()))
}

/// The name of a function as Cranelift prints it, without `%`: `u0:3`, `sin`, `Memset`.
pub(crate) fn callee_name(func: &clif::Function, name: &clif::ExternalName) -> String {
    name.display(Some(&func.params)).to_string().trim_start_matches('%').to_owned()
}

impl Source {
    pub(crate) fn new(func: &Function, original: &clif::Function, machine: Machine) -> Self {
        Self {
            convention: machine.convention,
            address: Type::Int(machine.word),
            blocks: Map::new(),
            points: Map::new(),
            values: Map::new(),
            host_blocks: Map::new(),
            host_values: Map::new(),
            slots: FxHashMap::default(),
            movable_loads: EntitySet::new(),
            constant_loads: EntitySet::new(),
            types: Vec::new(),
            inst_count: 0,
            owner: func.owner(),
            fingerprint: fingerprint(original),
        }
    }

    pub(crate) fn serves(&self, func: &Function) -> bool {
        func.owner() == self.owner
    }

    pub(crate) fn describes(&self, original: &clif::Function) -> bool {
        fingerprint(original) == self.fingerprint
    }

    pub(crate) fn is_imported(&self, inst: Inst) -> bool {
        (inst.as_u32() as usize) < self.inst_count
    }

    /// The block at which one of Cranelift's starts, unless a pass has removed it. Conditional
    /// traps split blocks.
    pub fn block(&self, func: &Function, block: clif::Block) -> Option<Block> {
        self.blocks[block].expand().filter(|&block| func.has_block(block))
    }

    /// The instruction before which to insert code, for it to run just before one of Cranelift's;
    /// `None` if a pass has removed that point.
    pub fn point(&self, func: &Function, inst: clif::Inst) -> Option<Inst> {
        self.points[inst].expand().filter(|&point| func.has_inst(point))
    }

    /// The value that stands for one of Cranelift's, or for an alias of it. If a pass has removed
    /// it, this is its replacement, if it has one. The `i8` result of a comparison is an `i1` here.
    pub fn value(&self, func: &Function, value: clif::Value) -> Option<Value> {
        let first = self.values[value].expand().filter(|_| self.serves(func));
        let chain = std::iter::successors(first, |&old| func.replacement(old));
        chain.take(func.value_capacity()).find(|&value| func.has_value(value))
    }

    /// The block of Cranelift's that an imported block is, or is a part of.
    pub fn host_block(&self, func: &Function, block: Block) -> Option<clif::Block> {
        self.host_blocks[block].expand().filter(|_| self.serves(func) && func.has_block(block))
    }

    /// The instruction of Cranelift's that an instruction came from, or is a copy of.
    pub fn host_inst(&self, func: &Function, inst: Inst) -> Option<clif::Inst> {
        if !self.serves(func) || !func.has_inst(inst) {
            return None;
        }
        origin_of(func, inst)
    }

    /// The value of Cranelift's that a parameter or a result came from.
    pub fn host_value(&self, func: &Function, value: Value) -> Option<clif::Value> {
        self.host_values[value].expand().filter(|_| self.serves(func) && func.has_value(value))
    }

    /// The type of Cranelift's that holds values of a type. An `i1` is an `i8` that is 0 or 1.
    pub fn host_type(&self, ty: Type) -> Option<clif::Type> {
        match ty {
            Type::Int(1) => Some(clif::types::I8),
            Type::Int(bits) => clif::Type::int(bits.try_into().ok()?),
            Type::Opaque(id) => self.types.get(id as usize).copied(),
            _ => None,
        }
    }

    /// Names blocks and values as Cranelift prints them, for messages. What the import added is
    /// named `t1`, or `block2.5` if it is a part of `block2`. Another function is left as it is.
    pub fn add_names(&self, func: &mut Function) {
        if !self.serves(func) {
            return;
        }
        let blocks: Vec<_> = func
            .blocks()
            .filter_map(|block| Some((block, self.host_block(func, block)?)))
            .collect();
        for (block, host) in blocks {
            let is_start = self.block(func, host) == Some(block);
            let name =
                if is_start { host.to_string() } else { format!("{host}.{}", block.as_u32()) };
            func.set_block_name(block, &name);
        }
        for value in func.values().collect::<Vec<_>>() {
            if matches!(func.def(value), ValueDef::Param(_) | ValueDef::Result(..)) {
                let host = self.host_values[value].expand().map(|host| host.to_string());
                func.set_value_name(value, &host.unwrap_or_else(|| format!("t{}", value.as_u32())));
            }
        }
    }
}
