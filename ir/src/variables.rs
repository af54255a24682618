//! What a host knows of the variables and types of the source program.
//!
//! A [`DebugRecord`] has only an [`Origin`](crate::Origin) for all of that, since no pass needs it.
//! Whoever wants to speak of `v->len` and not of `%7` asks the host here.

use std::borrow::Cow;
use std::ops::Range;

use crate::{DebugRecord, Function, Location, Value};

/// Reads the debug information of one function, on demand.
///
/// Names are as the input has them, control characters included. What cannot be read is `None`.
pub trait Variables {
    /// The name of the variable that a record is about. It costs less than the whole
    /// [`variable`](Self::variable).
    fn name(&self, record: &DebugRecord) -> Option<Cow<'_, str>>;

    /// The variable that a record is about, and what the record's first operand is to it.
    fn variable(&self, record: &DebugRecord) -> Option<SourceVariable>;

    /// The variable that a value stands for without any record, as the symbol of a global does.
    /// A symbol's offset is ignored.
    fn declared(&self, func: &Function, value: Value) -> Option<SourceVariable>;

    /// A type, without its aliases and qualifiers. Bad input may describe one that contains itself.
    fn source_type(&self, id: TypeId) -> Option<SourceType>;
}

/// A variable of the source program, as seen from one value of the IR.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceVariable {
    /// Its name. That of a block whose members are used without one is empty.
    pub name: String,
    /// Where it is declared.
    pub location: Option<Location>,
    /// Its type.
    pub ty: Option<TypeId>,
    /// The compiler has made it, as it does `this`.
    pub is_artificial: bool,
    /// How many calls were inlined to bring it into the function.
    pub inlined_calls: u32,
    /// The bytes of it that are meant, if not all.
    pub part: Option<Range<u64>>,
    /// What the value is to it.
    pub holding: Holding,
}

/// What a value of the IR is to a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Holding {
    /// Its bits. A wider value has them at its low end.
    Bits,
    /// Its value, after conversions between integers of which the narrowest has this many bits.
    Converted(u32),
    /// Its address.
    Address,
    /// Anything else: the variable is computed from the value, is a constant, or is unknown.
    #[default]
    Other,
}

/// The host's id for a type of the source program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(pub u64);

/// A type of the source program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceType {
    /// Its size in bytes.
    pub size: Option<u64>,
    /// What it is made of.
    pub shape: TypeShape,
}

impl SourceType {
    /// The type with this size and shape.
    pub fn new(size: Option<u64>, shape: TypeShape) -> Self {
        Self { size, shape }
    }
}

/// What a type is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TypeShape {
    /// An integer, a character, a truth value or an enumeration.
    Integer {
        /// Whether its highest bit is a sign.
        is_signed: bool,
    },
    /// A pointer or a reference, and the type that it leads to.
    Pointer(Indirection, Option<TypeId>),
    /// Elements of one type.
    Array {
        /// Their type.
        element: TypeId,
        /// The bytes from one to the next.
        stride: u64,
    },
    /// A structure, a class or a union, without its bit fields.
    Record(Vec<Member>),
    /// Anything else without parts, such as a float.
    Scalar,
}

/// How the source writes what a pointer `p` leads to, and a member `m` of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Indirection {
    /// `*p` and `p->m`, as for C's pointers.
    Explicit,
    /// `*p` and `p.m`, as for Rust's references.
    Automatic,
    /// `p` and `p.m`, as for C++'s references.
    Hidden,
}

/// A part of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Its name. That of a base class or an anonymous member is empty.
    pub name: String,
    /// The bytes before it.
    pub offset: u64,
    /// Its type.
    pub ty: TypeId,
}

impl Member {
    /// The member with these parts.
    pub fn new(name: String, offset: u64, ty: TypeId) -> Self {
        Self { name, offset, ty }
    }
}
