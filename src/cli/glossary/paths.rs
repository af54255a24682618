//! Follows the source's types from a variable to some of its bytes: 18 past `v` is `v->size.height`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use chrec::ir::{Indirection, SourceType, TypeId, TypeShape};
use chrec::scev::Signedness;

use super::Glossary;
use crate::style::printable;

/// The types that have been read. The functions of one module share them.
#[derive(Default)]
pub(crate) struct Types(Mutex<HashMap<TypeId, Option<Arc<SourceType>>>>);

/// An object, as the source would write it.
#[derive(Clone)]
pub(super) struct Path {
    pub(super) text: String,
    pub(super) ty: Option<TypeId>,
    /// If the object is what a pointer leads to: what the text of a member starts with, as `p->`.
    members: Option<String>,
}

impl Path {
    pub(super) fn new(text: String, ty: impl Into<Option<TypeId>>) -> Self {
        Self { text, ty: ty.into(), members: None }
    }

    /// The text as the operand of a postfix operator.
    fn stem(&self) -> String {
        if self.text.starts_with('*') { format!("({})", self.text) } else { self.text.clone() }
    }

    fn member(&self, name: &str, ty: TypeId) -> Self {
        let name = printable(name).to_string();
        match &self.members {
            _ if name.is_empty() => Self { ty: Some(ty), ..self.clone() },
            _ if self.text.is_empty() => Self::new(name, ty),
            Some(start) => Self::new(format!("{start}{name}"), ty),
            None => Self::new(format!("{}.{name}", self.stem()), ty),
        }
    }
}

/// The bytes that are wanted, as seen from the start of an object.
#[derive(Clone)]
pub(super) struct Reach {
    pub(super) offset: i64,
    /// What is added to the offset: each index in words, and its scale.
    pub(super) indices: Vec<(String, i64)>,
    size: u64,
    /// They are one integer or pointer, and so no record, even if that has no other member.
    is_number: bool,
}

impl Reach {
    pub(super) fn new(offset: i64, size: u64, is_number: bool) -> Self {
        Self { offset, indices: Vec::new(), size, is_number }
    }

    /// Takes out all that counts whole elements, and gives that as a subscript.
    fn take_subscript(&mut self, stride: u64) -> Option<String> {
        let stride = i64::try_from(stride).ok().filter(|&stride| stride > 0)?;
        let indices = self.indices.extract_if(.., |(_, scale)| *scale == stride);
        let sum = indices.map(|(index, _)| index).collect::<Vec<_>>().join(" + ");
        let elements = self.offset.div_euclid(stride);
        self.offset = self.offset.rem_euclid(stride);
        Some(match elements {
            _ if sum.is_empty() => elements.to_string(),
            0 => sum,
            1.. => format!("{sum} + {elements}"),
            _ => format!("{sum} - {}", elements.unsigned_abs()),
        })
    }
}

impl Glossary<'_> {
    pub(super) fn source_type(&self, id: TypeId) -> Option<Arc<SourceType>> {
        let read = || self.source.variables()?.source_type(id).map(Arc::new);
        self.types.0.lock().expect("no job panicked").entry(id).or_insert_with(read).clone()
    }

    pub(super) fn signedness(&self, id: TypeId) -> Option<Signedness> {
        match self.source_type(id)?.shape {
            TypeShape::Integer { is_signed: true } => Some(Signedness::Signed),
            TypeShape::Integer { is_signed: false } => Some(Signedness::Unsigned),
            _ => None,
        }
    }

    /// The part of an object that is just these bytes.
    pub(super) fn descend(&self, path: Path, mut reach: Reach) -> Option<Path> {
        self.spend()?;
        let ty = self.source_type(path.ty?)?;
        let offset = u64::try_from(reach.offset).ok();
        let is_all = offset == Some(0) && reach.indices.is_empty() && ty.size == Some(reach.size);
        match ty.shape {
            _ if is_all && !reach.is_number => Some(path),
            TypeShape::Array { element, stride } => {
                let subscript = reach.take_subscript(stride)?;
                self.descend(Path::new(format!("{}[{subscript}]", path.stem()), element), reach)
            }
            // Members overlap in a union, and beside an empty base class.
            TypeShape::Record(ref members) => members.iter().rev().find_map(|member| {
                let within = offset?.checked_sub(member.offset)?;
                if self.source_type(member.ty)?.size.is_some_and(|size| within >= size) {
                    return None;
                }
                let reach = Reach { offset: within as i64, ..reach.clone() };
                self.descend(path.member(&member.name, member.ty), reach)
            }),
            _ => is_all.then_some(path),
        }
    }

    /// The same for the object that a pointer leads to, or for one beside that.
    pub(super) fn follow(&self, pointer: &Path, mut reach: Reach) -> Option<Path> {
        let TypeShape::Pointer(how, Some(target)) = self.source_type(pointer.ty?)?.shape else {
            return None;
        };
        let stem = pointer.stem();
        let (text, members) = match how {
            Indirection::Hidden => (pointer.text.clone(), format!("{stem}.")),
            Indirection::Automatic => (format!("*{}", pointer.text), format!("{stem}.")),
            _ => (format!("*{}", pointer.text), format!("{stem}->")),
        };
        let first = Path { text, ty: Some(target), members: Some(members) };
        self.descend(first, reach.clone()).or_else(|| {
            let size = self.source_type(target)?.size.filter(|_| how == Indirection::Explicit)?;
            let subscript = reach.take_subscript(size)?;
            self.descend(Path::new(format!("{stem}[{subscript}]"), target), reach)
        })
    }
}
