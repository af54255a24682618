//! Objects, their addresses and their bytes.

use std::ops::Range;
use std::sync::Arc;

use super::scalars::Byte;
use super::{Candidates, Cause, Data, Datum, Fault, Pointer};
use crate::{AliasTag, Type};

/// How many bytes all live objects may hold together.
const MAX_BYTES: u64 = 64 << 20;
/// The least alignment of an object, and the gap before it.
const SPACING: u64 = 16;
const SERIAL_BITS: u32 = 30;

/// Each region has a quarter of the addresses, so that what is placed in one moves nothing in
/// another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Region {
    Globals,
    Heap,
    Stack,
}

/// A region, and a serial number that is not used again in it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(u32);

impl ObjectId {
    #[inline]
    fn region(self) -> usize {
        (self.0 >> SERIAL_BITS) as usize
    }

    pub(super) fn is_on_stack(self) -> bool {
        self.region() == Region::Stack as usize
    }
}

#[derive(Clone, Debug)]
struct Object {
    id: ObjectId,
    start: u64,
    size: u64,
    state: State,
    bytes: Vec<Byte>,
    /// For each byte, the tag of the store that last wrote it. Empty until there is any.
    tags: Vec<Option<AliasTag>>,
    /// The first contents of a global that has been written.
    initial: Option<Vec<Byte>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Writable,
    Constant,
    /// It has an address, but nobody has told its contents.
    Unknown,
    Freed,
}

/// The objects of a region, in the order of their ids.
#[derive(Clone, Debug, Default)]
struct Arena {
    objects: Vec<Object>,
    used: u64,
    next_serial: u32,
}

impl Arena {
    #[inline]
    fn position(&self, id: ObjectId) -> Option<usize> {
        self.objects.binary_search_by_key(&id, |object| object.id).ok()
    }

    fn writable(&self) -> impl Iterator<Item = (Pointer, u64)> + '_ {
        (self.objects.iter().filter(|object| object.state == State::Writable))
            .map(|object| (Pointer { address: object.start, object: Some(object.id) }, object.size))
    }
}

/// The height of the stack, to return to.
#[derive(Clone, Copy, Debug)]
pub(super) struct StackMark {
    objects: usize,
    used: u64,
}

/// The memory of an [`Interpreter`](super::Interpreter): objects whose bytes may be poison, undef
/// or parts of pointers.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    arenas: [Arena; 3],
    live_bytes: u64,
    pub(super) big_endian: bool,
    /// The sets that [`Byte::OneOf`] refers to.
    pub(super) sets: Vec<Arc<Candidates>>,
}

impl Memory {
    /// Sets the order of bytes. A run sets it to that of its function.
    pub fn set_big_endian(&mut self, big_endian: bool) {
        self.big_endian = big_endian;
    }

    /// Makes an object of undef bytes on the heap, at an address that fits the type `ty`.
    ///
    /// # Errors
    ///
    /// If there is no room.
    pub fn allocate(&mut self, ty: Type, size: u64, align: u64) -> Result<Pointer, Cause> {
        self.add_object(Region::Heap, ty, size, align, Byte::Undef)
    }

    /// Like [`allocate`](Self::allocate), for an object that holds zeros.
    ///
    /// # Errors
    ///
    /// If there is no room.
    pub fn allocate_zeroed(&mut self, ty: Type, size: u64, align: u64) -> Result<Pointer, Cause> {
        self.add_object(Region::Heap, ty, size, align, Byte::Int(0))
    }

    /// Gives global variables their first contents again, and forgets all other objects.
    pub fn reset(&mut self) {
        let [globals, others @ ..] = &mut self.arenas;
        self.live_bytes = 0;
        for object in &mut globals.objects {
            if let Some(initial) = &object.initial {
                object.bytes.copy_from_slice(initial);
            }
            object.tags.clear();
            self.live_bytes += object.bytes.len() as u64;
        }
        for arena in others {
            arena.objects.clear();
            (arena.used, arena.next_serial) = (0, 0);
        }
        self.sets.clear();
    }

    /// The start and size of each global variable that may be written.
    #[doc(hidden)]
    pub fn variables(&self) -> impl Iterator<Item = (Pointer, u64)> + '_ {
        self.arenas[Region::Globals as usize].writable()
    }

    /// The start and size of each object that may be written.
    #[doc(hidden)]
    pub fn objects(&self) -> impl Iterator<Item = (Pointer, u64)> + '_ {
        self.arenas.iter().flat_map(Arena::writable)
    }

    /// The pointer with this address, derived from the object that lies or ends there, if any.
    #[doc(hidden)]
    pub fn pointer_to(&self, address: u64) -> Pointer {
        let holder = self.arenas.iter().find_map(|Arena { objects, .. }| {
            let after = objects.partition_point(|object| object.start <= address);
            objects[..after].last().filter(|object| address - object.start <= object.size)
        });
        Pointer { address, object: holder.map(|object| object.id) }
    }

    /// The first byte outside the stack that does not [refine](Datum::refines) its counterpart in
    /// `original`, a memory in which the same objects were made.
    #[doc(hidden)]
    pub fn first_difference(&self, original: &Self) -> Option<Pointer> {
        let arenas = self.arenas.iter().zip(&original.arenas).take(Region::Stack as usize);
        let mut pairs = arenas.flat_map(|(new, old)| new.objects.iter().zip(&old.objects));
        pairs.find_map(|(new, old)| {
            let refines = |(&a, &b): (&Byte, &Byte)| match (a, b) {
                (Byte::Pointer(_, x), Byte::Pointer(_, y)) => {
                    a == b || (x.is_on_stack() && y.is_on_stack())
                }
                _ if a == b && !matches!(a, Byte::OneOf { .. }) => true,
                _ => self.decode(Type::I8, &[a]).refines(&original.decode(Type::I8, &[b])),
            };
            let offset = new.bytes.iter().zip(&old.bytes).position(|pair| !refines(pair))?;
            Some(Pointer { address: new.start + offset as u64, object: Some(new.id) })
        })
    }

    /// Makes an object that has an address and no bytes.
    pub(super) fn place(
        &mut self,
        region: Region,
        ty: Type,
        size: u64,
        align: u64,
    ) -> Result<Pointer, Cause> {
        let quarter = 1 << ty.bits().unwrap_or(64).clamp(2, 48) >> 2;
        let arena = &mut self.arenas[region as usize];
        let offset = (arena.used + 1).checked_next_multiple_of(align.max(SPACING));
        let end = offset.and_then(|offset| offset.checked_add(size));
        let end = end.filter(|&end| end < quarter && arena.next_serial < 1 << SERIAL_BITS);
        arena.used = end.ok_or(Cause::OutOfMemory)?;
        let start = region as u64 * quarter + arena.used - size;
        let id = ObjectId((region as u32) << SERIAL_BITS | arena.next_serial);
        arena.next_serial += 1;
        let (state, bytes, tags) = (State::Unknown, Vec::new(), Vec::new());
        arena.objects.push(Object { id, start, size, state, bytes, tags, initial: None });
        Ok(Pointer { address: start, object: Some(id) })
    }

    pub(super) fn add_object(
        &mut self,
        region: Region,
        ty: Type,
        size: u64,
        align: u64,
        fill: Byte,
    ) -> Result<Pointer, Cause> {
        if size > MAX_BYTES - self.live_bytes {
            return Err(Cause::OutOfMemory);
        }
        let pointer = self.place(region, ty, size, align)?;
        self.live_bytes += size;
        let object = self.object_mut(pointer)?;
        (object.state, object.bytes) = (State::Writable, vec![fill; size as usize]);
        Ok(pointer)
    }

    pub(super) fn add_global(&mut self, ty: Type, data: &Data) -> Result<Pointer, Cause> {
        let size = data.size.max(data.bytes.len() as u64);
        let pointer = self.add_object(Region::Globals, ty, size, data.align, Byte::Int(0))?;
        let object = self.object_mut(pointer)?;
        for (byte, &value) in object.bytes.iter_mut().zip(&data.bytes) {
            *byte = Byte::Int(value);
        }
        if data.constant {
            object.state = State::Constant;
        }
        Ok(pointer)
    }

    /// Stores part of a global's first contents.
    pub(super) fn initialize(&mut self, ty: Type, at: Pointer, datum: &Datum) -> Result<(), Cause> {
        let bytes = self.encode(datum, super::scalars::size_of(ty)?);
        let object = self.object_mut(at)?;
        let range = object.range(at, bytes.len() as u64)?;
        object.bytes[range].copy_from_slice(&bytes);
        Ok(())
    }

    pub(super) fn free(&mut self, pointer: Pointer) -> Result<(), Cause> {
        let object = self.object_mut(pointer).ok().filter(|object| {
            object.id.region() == Region::Heap as usize
                && object.start == pointer.address
                && object.state == State::Writable
        });
        let object = object.ok_or(Fault::InvalidFree)?;
        (object.state, object.bytes) = (State::Freed, Vec::new());
        self.live_bytes -= object.size;
        Ok(())
    }

    pub(super) fn stack_mark(&self) -> StackMark {
        let stack = &self.arenas[Region::Stack as usize];
        StackMark { objects: stack.objects.len(), used: stack.used }
    }

    pub(super) fn pop_stack(&mut self, mark: StackMark) {
        let stack = &mut self.arenas[Region::Stack as usize];
        self.live_bytes -= stack.objects.drain(mark.objects..).map(|slot| slot.size).sum::<u64>();
        stack.used = mark.used;
    }

    /// The addresses of the pointer's object, unless they are forgotten or were never known.
    #[inline]
    pub(super) fn extent(&self, pointer: Pointer) -> Option<Range<u64>> {
        let object = self.object(pointer).ok().filter(|object| object.state != State::Unknown)?;
        Some(object.start..object.start + object.size)
    }

    #[inline]
    pub(super) fn bytes(&self, at: Pointer, size: u64) -> Result<&[Byte], Cause> {
        let object = self.object(at)?;
        Ok(&object.bytes[object.range(at, size)?])
    }

    #[inline]
    pub(super) fn bytes_mut(&mut self, at: Pointer, size: u64) -> Result<&mut [Byte], Cause> {
        let object = self.object_mut(at)?;
        let range = object.range(at, size)?;
        if object.state == State::Constant {
            return Err(Fault::ReadOnly.into());
        }
        if object.id.region() == Region::Globals as usize && object.initial.is_none() {
            object.initial = Some(object.bytes.clone());
        }
        object.tags.get_mut(range.clone()).unwrap_or_default().fill(None);
        Ok(&mut object.bytes[range])
    }

    /// Notes the tag of the store that has just written these bytes.
    pub(super) fn set_tag(&mut self, at: Pointer, size: u64, tag: AliasTag) -> Result<(), Cause> {
        let object = self.object_mut(at)?;
        let range = object.range(at, size)?;
        object.tags.resize(object.bytes.len(), None);
        object.tags[range].fill(Some(tag));
        Ok(())
    }

    /// The tags of the stores whose bytes these are.
    pub(super) fn tags(
        &self,
        at: Pointer,
        size: u64,
    ) -> Result<impl Iterator<Item = AliasTag>, Cause> {
        let object = self.object(at)?;
        Ok(object.tags.get(object.range(at, size)?).unwrap_or_default().iter().flatten().copied())
    }

    #[inline]
    fn object(&self, pointer: Pointer) -> Result<&Object, Fault> {
        let id = pointer.object.ok_or(Fault::OutOfBounds)?;
        let arena = &self.arenas[id.region()];
        Ok(&arena.objects[arena.position(id).ok_or(Fault::DeadObject)?])
    }

    #[inline]
    fn object_mut(&mut self, pointer: Pointer) -> Result<&mut Object, Fault> {
        let id = pointer.object.ok_or(Fault::OutOfBounds)?;
        let arena = &mut self.arenas[id.region()];
        let position = arena.position(id).ok_or(Fault::DeadObject)?;
        Ok(&mut arena.objects[position])
    }
}

impl Object {
    #[inline]
    fn range(&self, at: Pointer, size: u64) -> Result<Range<usize>, Cause> {
        let offset = at.address.wrapping_sub(self.start);
        match self.state {
            State::Freed => Err(Fault::DeadObject.into()),
            State::Unknown => Err(Cause::Unsupported("memory whose contents are unknown".into())),
            _ if offset > self.size || size > self.size - offset => Err(Fault::OutOfBounds.into()),
            _ => Ok(offset as usize..(offset + size) as usize),
        }
    }
}
