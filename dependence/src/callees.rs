//! Infers what calls do from the bodies of their callees.
//!
//! ```text
//! static void put(char *p, int v) { p[0] = v; p[1] = v >> 8; }
//! for (i = 0; i < n; i++) put(out + 2 * i, i);
//! ```
//!
//! As far as its declaration tells, `put` may write anything. Its body writes the two bytes at its first
//! parameter, so the call is a store of two bytes. Each access of a callee is to its own stack, or at an
//! offset from a parameter that ranges bound, or else is taken to be anywhere.

use std::sync::{Arc, Mutex, PoisonError};

use chrec_ir::{Behavior, Call, Effects, Function, Inst, Opcode, Regions, Type, Value, ValueDef};
use chrec_loops::{LoopForest, promote_slots};
use chrec_scev::{Effort, Kind, ScalarEvolution};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::accesses::{Access, Bytes, Length, Reach, accesses};
use crate::families::derivation;
use crate::interval::Interval;
use crate::limits;
use crate::model::base_of;

/// Finds the body of a function by its name.
type Bodies<'b> = dyn FnMut(&str) -> Option<Function> + 'b;
/// By name, and by how many calls deep they look.
type Summaries = FxHashMap<(String, u32), Option<Arc<Summary>>>;

/// The effects of one module's functions, each inferred when a loop first calls it. Threads may share it.
#[derive(Debug, Default)]
pub struct Callees {
    summaries: Mutex<Summaries>,
}

/// The bytes that the calls of one function touch, from [`Callees::narrow`].
#[derive(Clone, Debug, Default)]
pub struct CallExtents(FxHashMap<Inst, Arc<Summary>>);

#[derive(Debug)]
struct Summary {
    params: Vec<Type>,
    /// The memory and the resources that it uses, and whether two calls may differ.
    effects: Effects,
    extents: Vec<Extent>,
}

/// What a callee touches through one parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    param: usize,
    pub(crate) writes: bool,
    /// Offsets from the parameter.
    bytes: Interval,
}

impl Extent {
    /// What that is for a call with these operands.
    pub(crate) fn reach(&self, operands: &[Value]) -> Reach {
        let address = operands[self.param + 1];
        match (i32::try_from(self.bytes.lo), i32::try_from(self.bytes.hi)) {
            (Ok(first), Ok(last)) => {
                let length = Length::Constant(u64::from(last.abs_diff(first)) + 1);
                Reach::Bytes(Bytes { address, offset: first.into(), length, is_sure: false })
            }
            _ => Reach::Object(address),
        }
    }
}

impl CallExtents {
    pub(crate) fn of(&self, call: Inst) -> Option<&[Extent]> {
        self.0.get(&call).map(|summary| &summary.extents[..])
    }
}

impl Callees {
    /// Narrows the [`Effects`] of the calls in the function's loops to what their callees do. All
    /// analyses and passes gain by that. Give the result to [`with_calls`](crate::Dependences::with_calls).
    /// Once a loop has a call that may write anywhere, its other callees are not read.
    ///
    /// `bodies` imports the function with a name, which has no sigil. It must give `None` for one that
    /// the linker may replace, or whose calls do more than run its body, as by copying an argument.
    pub fn narrow(
        &self,
        func: &mut Function,
        mut bodies: impl FnMut(&str) -> Option<Function>,
    ) -> CallExtents {
        let (mut extents, mut hopeless) = (CallExtents::default(), FxHashSet::default());
        let forest = LoopForest::new(func);
        for lp in forest.loops().rev() {
            let insts = forest.own_blocks(lp).iter().flat_map(|&block| func.insts(block));
            let calls: Vec<Inst> =
                insts.filter(|&inst| func.opcode(inst) == Opcode::Call).collect();
            if hopeless.contains(&lp)
                || !self.narrow_calls(func, &calls, (&mut bodies, limits::CALL_DEPTH), &mut extents)
            {
                hopeless.extend(forest.parent(lp));
            }
        }
        extents
    }

    /// Stops at the first call that would conflict with itself all the same, and says whether it got through.
    fn narrow_calls(
        &self,
        func: &mut Function,
        calls: &[Inst],
        (bodies, depth): (&mut Bodies<'_>, u32),
        extents: &mut CallExtents,
    ) -> bool {
        calls.iter().all(|&call| {
            if let Some(summary) = self.summary_for(func, call, bodies, depth) {
                func.set_effects(call, summary.narrowed(func.effects(call)));
                extents.0.insert(call, summary);
            }
            !is_hopeless(func.effects(call))
        })
    }

    fn summary_for(
        &self,
        func: &Function,
        call: Inst,
        bodies: &mut Bodies<'_>,
        depth: u32,
    ) -> Option<Arc<Summary>> {
        let Call::Named { name, arguments } = func.as_call(call)? else { return None };
        let effects = func.effects(call);
        // The body of one that touches no memory can still show that its results differ.
        let is_known =
            (effects.reads | effects.writes).is_empty() && func.results(call).next().is_none();
        if depth == 0 || is_known || effects.behavior.contains(Behavior::EXCEEDS_CALLEE) {
            return None;
        }
        // The lock is not held while a summary is made. Two threads may make the same one.
        let summaries = || self.summaries.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (name.to_owned(), depth);
        let known = summaries().get(&key).cloned();
        let summary = known.unwrap_or_else(|| {
            let summary = bodies(name).and_then(|body| self.summarise(body, bodies, depth - 1));
            summaries().entry(key).or_insert(summary.map(Arc::new)).clone()
        })?;
        arguments
            .iter()
            .map(|&it| func.ty(it))
            .eq(summary.params.iter().copied())
            .then_some(summary)
    }

    /// `None` if each call would conflict with itself all the same.
    fn summarise(
        &self,
        mut func: Function,
        bodies: &mut Bodies<'_>,
        depth: u32,
    ) -> Option<Summary> {
        if func.inst_capacity() > limits::CALLEE_INSTS {
            return None;
        }
        promote_slots(&mut func);
        let insts = func.blocks().flat_map(|block| func.insts(block));
        let insts: Vec<Inst> = insts.filter(|&it| func.effects(it) != Effects::PURE).collect();
        let (calls, others): (Vec<Inst>, _) =
            insts.iter().partition(|&&it| func.opcode(it) == Opcode::Call);
        // Most callees fail here, before any of their own is read or any offset is bounded.
        if others.iter().any(|&inst| is_hopeless(func.effects(inst)) || writes_afar(&func, inst)) {
            return None;
        }
        let mut extents = CallExtents::default();
        if !self.narrow_calls(&mut func, &calls, (bodies, depth), &mut extents) {
            return None;
        }
        let params = func.params().iter().map(|&param| func.ty(param)).collect();
        let mut summary = Summary { params, effects: Effects::PURE, extents: Vec::new() };
        summary.add_all(&func, &insts, &extents)?;
        Some(summary)
    }
}

/// Whether it plainly stores to a global, or through a pointer that has been loaded.
fn writes_afar(func: &Function, inst: Inst) -> bool {
    let address = (func.opcode(inst) == Opcode::Store).then(|| func.operands(inst)[0]);
    derivation(func, address).last().is_some_and(|root| {
        matches!(func.def(root), ValueDef::Symbol(..))
            || matches!(func.operation(root), Some((Opcode::Load, _)))
    })
}

fn is_hopeless(effects: Effects) -> bool {
    effects.is_ordered()
        || effects.behavior.intersects(Behavior::MAY_FREE | Behavior::CONVERGENT)
        || !(effects.writes - Regions::OPERANDS).is_empty()
        || !effects.writes_resources.is_empty()
}

impl Summary {
    fn narrowed(&self, mut effects: Effects) -> Effects {
        effects.reads = effects.reads & self.effects.reads;
        effects.writes = effects.writes & self.effects.writes;
        effects.reads_resources = effects.reads_resources & self.effects.reads_resources;
        effects.writes_resources = effects.writes_resources & self.effects.writes_resources;
        effects.behavior = effects.behavior - (Behavior::SYNCHRONIZES | Behavior::MAY_FREE);
        effects.behavior |= self.effects.behavior;
        for param in 0..self.params.len().min(15) {
            if !self.extents.iter().any(|extent| extent.writes && extent.param == param) {
                effects.unwritten_operands |= 2 << param;
            }
        }
        effects
    }

    fn add_all(&mut self, func: &Function, insts: &[Inst], calls: &CallExtents) -> Option<()> {
        let scev = ScalarEvolution::new(func);
        for &inst in insts {
            let effects = Some(func.effects(inst)).filter(|&effects| !is_hopeless(effects))?;
            self.effects.reads_resources |= effects.reads_resources;
            self.effects.behavior |= effects.behavior & Behavior::NONDETERMINISTIC;
            self.effects.reads |= effects.reads & Regions::HIDDEN;
            accesses(func, inst, calls)
                .into_iter()
                .try_for_each(|access| self.add(&scev, access))?;
        }
        Some(())
    }

    fn add(&mut self, scev: &ScalarEvolution<'_>, access: Access) -> Option<()> {
        let (func, writes) = (scev.func(), access.writes);
        let pointee = access.address().and_then(|address| scev.pointee(address, access.inst).ok());
        let is_slot = |it| matches!(func.operation(it), Some((Opcode::StackSlot, _)));
        if pointee.is_some_and(|it| it.local().is_some_and(is_slot) || it.is_constant_global(func))
        {
            return Some(());
        }
        if let Some(extent) = extent_of(scev, access) {
            self.add_extent(extent);
            return Some(());
        }
        if writes {
            return None;
        }
        self.effects.reads |= Regions::OTHER;
        // An address that it has loaded or merged may be one of its parameters.
        if pointee.is_none_or(|it| !it.is_one_object() || it.local().is_some()) {
            for param in (0..func.params().len()).filter(|&it| func.ty(func.params()[it]).is_ptr())
            {
                self.add_extent(Extent { param, writes, bytes: Interval::ANY });
            }
        }
        Some(())
    }

    fn add_extent(&mut self, new: Extent) {
        *if new.writes { &mut self.effects.writes } else { &mut self.effects.reads } |=
            Regions::OPERANDS;
        match self.extents.iter_mut().find(|it| (it.param, it.writes) == (new.param, new.writes)) {
            Some(Extent { bytes, .. }) => *bytes = bytes.hull(new.bytes),
            None => self.extents.push(new),
        }
    }
}

/// The access as offsets from the parameter that its address is derived from, if there is one.
fn extent_of(scev: &ScalarEvolution<'_>, access: Access) -> Option<Extent> {
    let address = scev.value(access.address()?).ok()?;
    let base = base_of(scev, address)?;
    let Kind::Value(value) = scev.kind(base).ok()? else { return None };
    let param = scev.func().params().iter().position(|&param| param == value)?;
    let point = Effort::Quick.at(access.inst);
    let bytes = || {
        let Reach::Bytes(Bytes { offset, length, .. }) = access.reach else { return None };
        let length = match length {
            Length::Constant(length) => length.into(),
            Length::Value(length) => *scev.value_range(length, point).ok()?.unsigned.end(),
        };
        let start = scev.sub(address, base).ok()?;
        let is_constant = scev.as_constant(start).is_some();
        let starts =
            if is_constant { scev.range(start) } else { scev.range_at(start, point) }.ok()?.signed;
        let within = Interval::new(0, i128::try_from(length.max(1)).ok()? - 1);
        Some(
            Interval::new(*starts.start(), *starts.end()) + Interval::point(offset.into()) + within,
        )
    };
    Some(Extent { param, writes: access.writes, bytes: bytes().unwrap_or(Interval::ANY) })
}
