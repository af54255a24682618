//! Type-based and scoped alias metadata, as the engine's alias rules.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use chrec_ir::{AliasRules, AliasScope, AliasTag};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::limits;
use crate::module::metadata::{Node, Operand};
use crate::{Module, names};

/// The `!tbaa`, `!alias.scope` and `!noalias` attachments of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Attachments {
    pub(crate) tbaa: Option<Node>,
    pub(crate) scopes: Option<Node>,
    pub(crate) excluded: Option<Node>,
}

impl Hash for Attachments {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [a, b, c] =
            [self.tbaa, self.scopes, self.excluded].map(|it| it.map_or(0, |node| node.0));
        state.write_u64(u64::from(a ^ b) << 32 | u64::from(c));
    }
}

/// One of the types that an access lies in. A path leads from its base type through fields to
/// the scalar that it accesses, and on through that scalar's ancestors to the root.
#[derive(Clone, Copy, Debug)]
struct Step {
    /// The hash of the type's name and, since C's structs often have none, of its fields' offsets.
    /// Nodes with equal text are one node to LLVM, so their numbers do not tell types apart. Types
    /// that collide merely seem to alias.
    name: u64,
    /// Where in the type the access lies; `None` if it covers all of it.
    offset: Option<u64>,
}

/// A type as `!tbaa` describes it.
#[derive(Debug)]
struct TypeNode {
    /// As in a [`Step`].
    name: u64,
    /// The type and offset of each field. The only field of a scalar is its parent.
    fields: Vec<(Option<Node>, u64)>,
}

/// A scope, after its domain, so that a sorted list is grouped by domain.
type Scope = (Node, Node);

/// The lists that have been read so far, which all functions of a module share.
#[derive(Debug, Default)]
pub(crate) struct Cache {
    paths: Memo<[Step]>,
    types: Memo<TypeNode>,
    scopes: Memo<[Scope]>,
    domains: Mutex<FxHashMap<Node, Option<Node>>>,
}

type Memo<T> = Mutex<FxHashMap<Node, Option<Arc<T>>>>;

fn remember<T: ?Sized, U: Into<Arc<T>>>(
    memo: &Memo<T>,
    node: Node,
    read: impl FnOnce() -> Option<U>,
) -> Option<Arc<T>> {
    let mut memo = memo.lock().unwrap_or_else(PoisonError::into_inner);
    memo.entry(node).or_insert_with(|| read().map(U::into)).clone()
}

#[derive(Debug)]
struct Class {
    path: Option<Arc<[Step]>>,
    scopes: Option<Arc<[Scope]>>,
    excluded: Option<Arc<[Scope]>>,
}

/// The classes of one function's accesses, by tag.
#[derive(Debug, Default)]
pub(crate) struct Rules {
    classes: Vec<Class>,
    tags: FxHashMap<Attachments, AliasTag>,
}

impl Rules {
    pub(crate) fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    #[inline]
    pub(crate) fn tag(&mut self, module: &Module<'_>, attachments: Attachments) -> AliasTag {
        match self.tags.get(&attachments) {
            Some(&tag) => tag,
            None => self.add_class(module, attachments),
        }
    }

    fn add_class(&mut self, module: &Module<'_>, attachments: Attachments) -> AliasTag {
        /// Few functions have more.
        const USUAL_CLASSES: usize = 24;
        if self.classes.is_empty() {
            self.classes.reserve(USUAL_CLASSES);
            self.tags.reserve(USUAL_CLASSES);
        }
        let (cache, tag) = (&module.alias_cache, AliasTag(self.classes.len() as u32));
        let path = |node| remember(&cache.paths, node, || type_path(module, node));
        let scopes = |node| remember(&cache.scopes, node, || scope_list(module, node));
        self.classes.push(Class {
            path: attachments.tbaa.and_then(path),
            scopes: attachments.scopes.and_then(scopes),
            excluded: attachments.excluded.and_then(scopes),
        });
        self.tags.insert(attachments, tag);
        tag
    }
}

impl Rules {
    fn classes(&self, tags: [AliasTag; 2]) -> Option<(&Class, &Class)> {
        let [a, b] = tags.map(|tag| self.classes.get(tag.0 as usize));
        a.zip(b)
    }
}

impl AliasRules for Rules {
    fn are_disjoint(&self, a: AliasTag, b: AliasTag, renewed: &[AliasScope]) -> bool {
        self.classes([a, b])
            .is_some_and(|(a, b)| excludes(a, b, renewed) || excludes(b, a, renewed))
    }

    fn never_reads(&self, load: AliasTag, store: AliasTag) -> bool {
        self.classes([load, store]).is_some_and(|(a, b)| types_differ(a, b))
    }
}

/// Under one root, two accesses overlap only if one's base type is on the other's path, and they
/// are at the same place in it.
fn types_differ(a: &Class, b: &Class) -> bool {
    let (Some(a), Some(b)) = (a.path.as_deref(), b.path.as_deref()) else { return false };
    let meets = |path: &[Step], base: Step| {
        let overlaps = |step: &Step| step.offset.zip(base.offset).is_none_or(|(x, y)| x == y);
        path.iter().any(|step| step.name == base.name && overlaps(step))
    };
    a[a.len() - 1].name == b[b.len() - 1].name && !meets(a, b[0]) && !meets(b, a[0])
}

/// Whether `a` excludes all the scopes that `b` has in some domain.
fn excludes(a: &Class, b: &Class, renewed: &[AliasScope]) -> bool {
    let (Some(excluded), Some(scopes)) = (&a.excluded, &b.scopes) else { return false };
    let is_excluded = |scope: &Scope| {
        excluded.binary_search(scope).is_ok() && !renewed.contains(&AliasScope(scope.1.0))
    };
    scopes.chunk_by(|x, y| x.0 == y.0).any(|domain| domain.iter().all(is_excluded))
}

fn scope_list(module: &Module<'_>, list: Node) -> Option<Vec<Scope>> {
    let mut domains = module.alias_cache.domains.lock().unwrap_or_else(PoisonError::into_inner);
    let scope = |operand: &Operand<'_>| {
        let scope = operand.node()?;
        let domain = domains.entry(scope).or_insert_with(|| module.tuple(scope)?.get(1)?.node());
        Some(((*domain)?, scope))
    };
    let mut scopes = module.tuple(list)?.iter().map(scope).collect::<Option<Vec<_>>>()?;
    scopes.sort_unstable();
    Some(scopes)
}

/// The path of an access tag: `!{base, scalar, offset}`, or a scalar type by itself.
fn type_path(module: &Module<'_>, tag: Node) -> Option<Vec<Step>> {
    let (mut node, scalar, mut offset) = match &module.tuple(tag)?[..] {
        [Operand::Node(base), Operand::Node(scalar), offset, ..] => {
            (*base, *scalar, offset.unsigned()?)
        }
        _ => (tag, tag, 0),
    };
    let mut path = Vec::new();
    let mut covers = false;
    while path.len() < limits::TYPE_PATH {
        let ty = remember(&module.alias_cache.types, node, || type_node(module, node))?;
        covers |= node == scalar;
        path.push(Step { name: ty.name, offset: (!covers).then_some(offset) });
        if ty.fields.is_empty() {
            return covers.then_some(path);
        }
        let &(field, start) = ty.fields.iter().rfind(|field| field.1 <= offset)?;
        (node, offset) = (field?, offset - start);
    }
    None
}

/// Reads `!{name, type, offset, ...}`.
fn type_node(module: &Module<'_>, node: Node) -> Option<TypeNode> {
    let operands = module.tuple(node)?;
    let [Operand::String(name), fields @ ..] = &operands[..] else { return None };
    let start = |field: &[Operand<'_>]| field.get(1).and_then(Operand::unsigned).unwrap_or(0);
    let fields: Vec<_> = fields.chunks(2).map(|field| (field[0].node(), start(field))).collect();
    let named = FxBuildHasher.hash_one(names::unquote(name));
    let name = fields.iter().fold(named, |hash, field| FxBuildHasher.hash_one((hash, field.1)));
    Some(TypeNode { name, fields })
}
