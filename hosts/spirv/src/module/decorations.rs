//! Names and decorations.

use rspirv::spirv::{BuiltIn, Decoration, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Module;
use crate::Id;
use crate::binary::Instruction;

/// Where the names and decorations of each id stand. Those of a group count for its targets.
#[derive(Clone, Debug, Default)]
pub(crate) struct Annotations {
    names: FxHashMap<Id, usize>,
    decorations: FxHashMap<Id, SmallVec<[u32; 2]>>,
    groups: FxHashMap<Id, SmallVec<[Id; 2]>>,
    members: FxHashMap<(Id, u32), Member>,
}

/// What the decorations of a member of a structure say.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Member {
    pub(super) offset: Option<u32>,
    pub(super) qualifiers: Qualifiers,
}

/// What decorations say about the memory of an object.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Qualifiers {
    pub(crate) non_writable: bool,
    pub(crate) restrict: bool,
    pub(crate) aliased: bool,
    /// Another agent may change it at any moment, and this invocation must see that.
    pub(crate) volatile: bool,
}

impl Qualifiers {
    /// Adds a decoration, given by its number and its operands.
    fn with(mut self, decoration: &[u32]) -> Self {
        match decoration.first().copied().and_then(Decoration::from_u32) {
            Some(Decoration::NonWritable) => self.non_writable = true,
            Some(Decoration::Restrict) => self.restrict = true,
            Some(Decoration::Aliased) => self.aliased = true,
            // One that is newer than the grammar may mean the same.
            Some(Decoration::Volatile | Decoration::Coherent) | None => self.volatile = true,
            // These two change while an invocation runs, decorated so or not.
            Some(Decoration::BuiltIn) => {
                let built_in = decoration.get(1).copied().and_then(BuiltIn::from_u32);
                self.volatile |=
                    matches!(built_in, Some(BuiltIn::HelperInvocation | BuiltIn::RayTmaxKHR));
            }
            _ => {}
        }
        self
    }

    /// All that either says about one object.
    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            non_writable: self.non_writable || other.non_writable,
            restrict: self.restrict || other.restrict,
            aliased: self.aliased || other.aliased,
            volatile: self.volatile || other.volatile,
        }
    }

    /// What holds for an object that has these two parts.
    pub(super) fn beside(self, other: Self) -> Self {
        Self {
            non_writable: self.non_writable && other.non_writable,
            restrict: self.restrict && other.restrict,
            ..self.union(other)
        }
    }
}

impl Annotations {
    pub(super) fn note(&mut self, words: &[u32], inst: Instruction) {
        let target = inst.word(1);
        match inst.op() {
            Some(Op::Name) => _ = self.names.insert(target, inst.offset),
            Some(Op::Decorate | Op::DecorateId | Op::DecorateString) => {
                self.decorations.entry(target).or_default().push(inst.offset as u32);
            }
            Some(Op::MemberDecorate) => self.note_member(target, inst.word(2), inst.rest(3)),
            Some(Op::GroupDecorate) => {
                for &member in inst.rest(2) {
                    self.groups.entry(member).or_default().push(target);
                }
            }
            Some(Op::GroupMemberDecorate) => {
                for offset in self.decorations.get(&target).cloned().unwrap_or_default() {
                    let decoration = Instruction::at(words, offset as usize).rest(2);
                    for &[structure, index] in inst.rest(2).as_chunks().0 {
                        self.note_member(structure, index, decoration);
                    }
                }
            }
            _ => {}
        }
    }

    fn note_member(&mut self, structure: Id, index: u32, decoration: &[u32]) {
        let member = self.members.entry((structure, index)).or_default();
        member.qualifiers = member.qualifiers.with(decoration);
        if decoration.first() == Some(&(Decoration::Offset as u32)) {
            member.offset = decoration.get(1).copied();
        }
    }

    pub(super) fn name(&self, id: Id) -> Option<usize> {
        self.names.get(&id).copied()
    }

    pub(super) fn member(&self, structure: Id, index: u32) -> Member {
        self.members.get(&(structure, index)).copied().unwrap_or_default()
    }
}

impl Module {
    /// The instructions that decorate an id, or a group that it is in.
    pub(crate) fn decorations(&self, id: Id) -> impl Iterator<Item = Instruction<'_>> {
        let Annotations { decorations, groups, .. } = &self.annotations;
        let targets = std::iter::once(id).chain(groups.get(&id).into_iter().flatten().copied());
        let offsets = targets.filter_map(|target| decorations.get(&target)).flatten();
        offsets.map(|&offset| self.at(offset as usize))
    }

    pub(crate) fn decoration(&self, id: Id, kind: Decoration) -> Option<Instruction<'_>> {
        self.decorations(id).find(|inst| inst.word(2) == kind as u32)
    }

    pub(crate) fn is_decorated(&self, id: Id, kind: Decoration) -> bool {
        self.decoration(id, kind).is_some()
    }

    pub(crate) fn qualifiers(&self, id: Id) -> Qualifiers {
        self.decorations(id).fold(Qualifiers::default(), |all, inst| all.with(inst.rest(2)))
    }
}
