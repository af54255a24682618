//! Which of our ids stands for which of Cranelift's.

use chrec_ir::{Block, Function, Inst, Type, Value, ValueDef};
use cranelift_codegen::ir as clif;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

pub(crate) type Map<K, V> = SecondaryMap<K, PackedOption<V>>;

/// The correspondence between a Cranelift function and its [import](crate::import).
///
/// Unreachable blocks, and what is in them, have no counterpart.
#[derive(Clone, Debug, Default)]
pub struct Ids {
    pub(crate) blocks: Map<clif::Block, Block>,
    pub(crate) points: Map<clif::Inst, Inst>,
    pub(crate) values: Map<clif::Value, Value>,
    pub(crate) host_blocks: Map<Block, clif::Block>,
    pub(crate) host_values: Map<Value, clif::Value>,
    /// The slots whose addresses these values are.
    pub(crate) slots: FxHashMap<Value, clif::StackSlot>,
    /// The loads that keep their `can_move` flag.
    pub(crate) movable_loads: EntitySet<clif::Inst>,
    /// The meaning of each [`Type::Opaque`].
    pub(crate) types: Vec<clif::Type>,
    /// How many instructions the import made.
    pub(crate) inst_count: usize,
    /// The function that it made.
    pub(crate) owner: Option<chrec_ir::Owner>,
}

impl Ids {
    pub(crate) fn is_imported(&self, inst: Inst) -> bool {
        (inst.as_u32() as usize) < self.inst_count
    }

    /// The block at which one of Cranelift's starts. Conditional traps split blocks.
    pub fn block(&self, block: clif::Block) -> Option<Block> {
        self.blocks[block].expand()
    }

    /// The instruction before which to insert code, for it to run just before one of Cranelift's.
    pub fn point(&self, inst: clif::Inst) -> Option<Inst> {
        self.points[inst].expand()
    }

    /// The value that stands for one of Cranelift's, or for an alias of it. The `i8` result of a
    /// comparison is an `i1` here.
    pub fn value(&self, value: clif::Value) -> Option<Value> {
        self.values[value].expand()
    }

    /// The block of Cranelift's that an imported block is, or is a part of.
    pub fn host_block(&self, block: Block) -> Option<clif::Block> {
        self.host_blocks[block].expand()
    }

    /// The instruction of Cranelift's that an instruction came from, or is a copy of.
    pub fn host_inst(&self, func: &Function, inst: Inst) -> Option<clif::Inst> {
        func.origin(inst).map(|origin| clif::Inst::from_u32(origin.as_u32()))
    }

    /// The value of Cranelift's that a parameter or a result came from.
    pub fn host_value(&self, value: Value) -> Option<clif::Value> {
        self.host_values[value].expand()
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
    /// named `t1`, or `block2.5` if it is a part of `block2`.
    pub fn add_names(&self, func: &mut Function) {
        let blocks: Vec<_> =
            func.blocks().filter_map(|block| Some((block, self.host_block(block)?))).collect();
        for (block, host) in blocks {
            let is_start = self.block(host) == Some(block);
            let name =
                if is_start { host.to_string() } else { format!("{host}.{}", block.as_u32()) };
            func.set_block_name(block, &name);
        }
        for value in func.values().collect::<Vec<_>>() {
            if matches!(func.def(value), ValueDef::Param(_) | ValueDef::Result(..)) {
                let host = self.host_value(value).map(|host| host.to_string());
                func.set_value_name(value, &host.unwrap_or_else(|| format!("t{}", value.as_u32())));
            }
        }
    }
}
