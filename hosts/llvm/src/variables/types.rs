//! Reads the types of the source program from `DIBasicType`, `DIDerivedType` and `DICompositeType`.

use chrec_ir::{Indirection, Member, SourceType, TypeId, TypeShape};

use crate::Module;
use crate::limits::TYPE_ALIASES;
use crate::module::metadata::{Node, Operand};

/// One node has all the dimensions of an array, so the high half of an id counts those already indexed.
const DIMENSION: u64 = 1 << 32;

pub(super) fn id(node: Node) -> TypeId {
    TypeId(node.0.into())
}

impl Module<'_> {
    pub(super) fn source_type(&self, TypeId(number): TypeId) -> Option<SourceType> {
        let node = Some(Node(number as u32)).filter(|node| (node.0 as usize) < self.text.len());
        let node = self.unaliased(node?)?;
        let pointer = |how| TypeShape::Pointer(how, self.node_field(node, "baseType").map(id));
        let shape = match self.word_field(node, "tag") {
            b"DW_TAG_pointer_type" => match self.text_field(node, "name") {
                // Only Rust names the types of its pointers.
                Some(name) if !name.starts_with('*') => pointer(Indirection::Automatic),
                _ => pointer(Indirection::Explicit),
            },
            b"DW_TAG_reference_type" | b"DW_TAG_rvalue_reference_type" => {
                pointer(Indirection::Hidden)
            }
            b"DW_TAG_array_type" => return self.array(node, number / DIMENSION),
            b"DW_TAG_structure_type" | b"DW_TAG_class_type" | b"DW_TAG_union_type" => {
                TypeShape::Record(self.elements(node).filter_map(|it| self.member(it)).collect())
            }
            _ => match self.word_field(node, "encoding") {
                b"DW_ATE_signed" | b"DW_ATE_signed_char" => TypeShape::Integer { is_signed: true },
                b"DW_ATE_unsigned"
                | b"DW_ATE_unsigned_char"
                | b"DW_ATE_boolean"
                | b"DW_ATE_UTF" => TypeShape::Integer { is_signed: false },
                _ => TypeShape::Scalar,
            },
        };
        Some(SourceType::new(self.size(node), shape))
    }

    fn unaliased(&self, mut node: Node) -> Option<Node> {
        for _ in 0..TYPE_ALIASES {
            node = match self.word_field(node, "tag") {
                b"DW_TAG_typedef"
                | b"DW_TAG_const_type"
                | b"DW_TAG_volatile_type"
                | b"DW_TAG_restrict_type"
                | b"DW_TAG_atomic_type"
                | b"DW_TAG_enumeration_type" => self.node_field(node, "baseType")?,
                _ => return Some(node),
            };
        }
        None
    }

    fn size(&self, node: Node) -> Option<u64> {
        self.number_field(node, "size").map(|bits| bits.div_ceil(8)).filter(|&size| size > 0)
    }

    fn elements(&self, node: Node) -> impl Iterator<Item = Node> {
        let list = self.node_field(node, "elements").and_then(|list| self.tuple(list));
        list.into_iter().flatten().filter_map(|operand: Operand<'_>| operand.node())
    }

    /// The array that is left when this many of a node's dimensions have been indexed.
    fn array(&self, node: Node, indexed: u64) -> Option<SourceType> {
        let element = self.node_field(node, "baseType")?;
        let mut lengths =
            self.elements(node).skip(indexed as usize).map(|it| self.number_field(it, "count"));
        let length = lengths.next()?;
        let (mut stride, mut element) = (self.size(self.unaliased(element)?)?, id(element));
        for inner in lengths {
            stride = stride.checked_mul(inner?)?;
            element = TypeId(id(node).0 + (indexed + 1) * DIMENSION);
        }
        let size = length.and_then(|length| stride.checked_mul(length)).filter(|&size| size > 0);
        Some(SourceType::new(size, TypeShape::Array { element, stride }))
    }

    fn member(&self, node: Node) -> Option<Member> {
        if !matches!(self.word_field(node, "tag"), b"DW_TAG_member" | b"DW_TAG_inheritance") {
            return None;
        }
        // These have no bytes of their own at a fixed place.
        let flags = ["DIFlagStaticMember", "DIFlagBitField", "DIFlagVirtual"];
        if flags.iter().any(|flag| self.has_flag(node, flag)) {
            return None;
        }
        let name = self.text_field(node, "name").unwrap_or_default();
        // Rust calls the fields of a tuple `__0`, `__1` and so on.
        let position = name.strip_prefix("__").filter(|rest| rest.parse::<u32>().is_ok());
        let offset = self.number_field(node, "offset").unwrap_or(0) / 8;
        let ty = id(self.node_field(node, "baseType")?);
        Some(Member::new(position.unwrap_or(&name).to_owned(), offset, ty))
    }
}
