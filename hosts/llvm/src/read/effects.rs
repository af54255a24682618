//! The effects of a call, from its attributes and those of its callee.

use chrec_ir::{Behavior, Effects, Int, Regions, Resource, Resources, Routine};

use super::Reader;
use crate::attributes::{Attribute, Attributes};
use crate::intrinsics::Intrinsic;
use crate::module::globals::Callee;
use crate::module::metadata::Operand;
use crate::names;
use crate::types::Ty;

/// What is known of a call that is being read.
#[derive(Default)]
pub(super) struct Call<'m> {
    callee: Option<&'m Callee>,
    pub(super) attributes: Attributes,
    pub(super) is_assembly: bool,
    pub(super) has_side_effects: bool,
    pub(super) has_bundles: bool,
    /// A bundle may let the callee do anything with memory.
    has_opaque_bundle: bool,
    /// An argument is a vector of pointers, or another pointer that the engine does not see.
    hides_pointer: bool,
    copies_argument: bool,
    demands: bool,
    uncaptured: u16,
    unwritten: u16,
}

impl<'m> Call<'m> {
    pub(super) fn new(callee: Option<&'m Callee>) -> Self {
        let attributes = callee.map(|callee| callee.function.clone()).unwrap_or_default();
        Self { callee, attributes, ..Self::default() }
    }

    /// Notes the argument at `position`, which the engine knows as this operand.
    #[inline]
    pub(super) fn add_argument(
        &mut self,
        position: usize,
        operand: Option<usize>,
        mut attributes: Attributes,
        hides_pointer: bool,
    ) {
        if let Some(declared) = self.callee.and_then(|callee| callee.params.get(position)) {
            attributes.merge(declared);
        }
        let bit = operand.and_then(|index| 1u16.checked_shl(index as u32)).unwrap_or(0);
        let is_copied = attributes.has(Attribute::ByValue);
        if is_copied || attributes.has(Attribute::NoCapture) {
            self.uncaptured |= bit;
        }
        if is_copied || attributes.never_writes == Regions::ALL {
            self.unwritten |= bit;
        }
        if attributes.has(Attribute::Immovable) {
            self.attributes.set(Attribute::Immovable);
        }
        self.copies_argument |= is_copied;
        self.demands |= attributes.demands();
        self.hides_pointer |= hides_pointer;
    }

    pub(super) fn add_bundle(&mut self, tag: &[u8]) {
        let is_inert =
            matches!(tag, b"\"funclet\"" | b"\"ptrauth\"" | b"\"kcfi\"" | b"\"convergencectrl\"");
        self.has_bundles = true;
        self.has_opaque_bundle |= !is_inert;
    }

    /// The effects that the attributes leave possible.
    fn declared_effects(&self) -> Effects {
        let (attributes, mut effects) = (&self.attributes, Effects::PURE);
        let lacks = |attribute| !attributes.has(attribute);
        effects.reads = Regions::ALL - attributes.never_reads;
        effects.writes = Regions::ALL - attributes.never_writes;
        if self.has_opaque_bundle {
            (effects.reads, effects.writes) = (Regions::ALL, Regions::ALL);
        }
        let reaches_state = |regions: Regions| regions.intersects(Regions::HIDDEN | Regions::OTHER);
        effects.reads_resources =
            Resources::ALL.when(reaches_state(effects.reads) || self.is_assembly);
        effects.writes_resources = Resources::ALL.when(reaches_state(effects.writes));
        // To LLVM an acquiring load is a write, so a call that only reads does not synchronise,
        // unless it may wait for another thread or meets others at a barrier.
        let writes = !effects.writes.is_empty();
        let may_stay = lacks(Attribute::WillReturn) && lacks(Attribute::Speculatable);
        let may_wait = (may_stay && !effects.reads.is_empty()) || !lacks(Attribute::Convergent);
        let may_synchronize = (writes || may_wait) && lacks(Attribute::NoSync);
        effects.with(
            Behavior::MAY_TRAP.when(lacks(Attribute::NoUnwind))
                | Behavior::MAY_NOT_RETURN.when(may_stay || !lacks(Attribute::NoReturn))
                | Behavior::MAY_BE_UNDEFINED.when(lacks(Attribute::Speculatable))
                | Behavior::MAY_FREE.when(writes && lacks(Attribute::NoFree))
                | Behavior::SYNCHRONIZES.when(may_synchronize),
        )
    }
}

impl Reader<'_> {
    pub(super) fn call_effects(&mut self, call: &Call<'_>, result: &Attributes) -> Effects {
        let intrinsic = call.callee.and_then(|callee| callee.intrinsic);
        let known =
            intrinsic.filter(|&known| !call.has_opaque_bundle || known == Intrinsic::Assume);
        let mut effects = known
            .and_then(|known| self.intrinsic_effects(known))
            .unwrap_or_else(|| call.declared_effects());
        effects.behavior |= Behavior::EXCEEDS_CALLEE
            .when(intrinsic.is_none() && (call.has_opaque_bundle || call.copies_argument));
        effects.uncaptured_operands |= call.uncaptured;
        effects.unwritten_operands |= call.unwritten;
        effects.reads |= Regions::OPERANDS.when(call.copies_argument);
        for regions in [&mut effects.reads, &mut effects.writes] {
            *regions |=
                Regions::OTHER.when(call.hides_pointer && regions.contains(Regions::OPERANDS));
        }
        if call.has_side_effects {
            effects.writes |= Regions::HIDDEN;
            effects.writes_resources = Resources::ALL;
        }
        let returns_twice =
            call.attributes.has(Attribute::ReturnsTwice) || intrinsic == Some(Intrinsic::SetJump);
        self.func.dialect_mut().returns_twice |= returns_twice;
        // A coroutine may go on in another thread, where even a pure call has another result.
        let is_pinned = returns_twice
            || call.attributes.has(Attribute::Immovable)
            || self.attributes.has(Attribute::PresplitCoroutine);
        let demands = call.demands || result.demands() && intrinsic != Some(Intrinsic::VScale);
        effects.with(
            Behavior::ORDERED.when(call.has_side_effects)
                | Behavior::CONVERGENT.when(call.attributes.has(Attribute::Convergent))
                | Behavior::MAY_BE_UNDEFINED.when(demands)
                | Behavior::NONDETERMINISTIC.when(result.has(Attribute::NoAlias))
                | Behavior::PINNED.when(is_pinned),
        )
    }

    fn intrinsic_effects(&mut self, intrinsic: Intrinsic) -> Option<Effects> {
        let mut effects = Effects::PURE.with(Behavior::MAY_BE_UNDEFINED);
        match intrinsic {
            Intrinsic::Binary(_)
            | Intrinsic::Unary(_)
            | Intrinsic::Overflow(_)
            | Intrinsic::ThreeWay { .. }
            | Intrinsic::VScale => {
                effects = Effects::PURE;
            }
            Intrinsic::Call(listed) => effects = listed,
            Intrinsic::Assume => effects.uncaptured_operands = u16::MAX,
            Intrinsic::Lifetime => {
                (effects.writes, effects.uncaptured_operands) = (Regions::OPERANDS, u16::MAX);
                effects = effects.with(Behavior::PINNED);
            }
            Intrinsic::Routine(Routine::Prefetch) => effects = Routine::Prefetch.effects(),
            Intrinsic::Routine(routine) => {
                effects = routine.effects();
                let is_volatile = self.operands.get(4).and_then(|&flag| self.func.as_const(flag));
                effects = effects.with(Behavior::ORDERED.when(!is_volatile?.is_zero()));
            }
            Intrinsic::ReadRegister => effects.reads_resources = self.register()?.into(),
            Intrinsic::WriteRegister => effects.writes_resources = self.register()?.into(),
            _ => return None,
        }
        Some(effects)
    }

    /// The resource for the register that a call's first argument names.
    fn register(&mut self) -> Option<Resource> {
        let [Operand::String(name)] = self.metadata_operand(*self.operands.get(1)?)?[..] else {
            return None;
        };
        let name = names::unquote(name).to_ascii_lowercase();
        let key = register_key(&name);
        let known = self.registers.iter().position(|known| known == key);
        let number = known.unwrap_or(self.registers.len());
        if known.is_none() && number < Resource::COUNT {
            self.registers.push(key.to_vec());
        }
        Resource::new(number)
    }

    /// What holds for the result of `llvm.vscale`, which has type `ty`.
    pub(super) fn vscale_attributes(&self, ty: Ty) -> Attributes {
        let mut attributes = Attributes::default();
        let Ty::Int(bits @ 1..=128) = ty else { return attributes };
        let declared = self.attributes.range.as_deref();
        let bounds = declared.and_then(|(start, end)| start.to_u128().zip(end.to_u128()));
        let (start, end) = bounds.unwrap_or((1, 0));
        let fits = |number: u128| number.unbounded_shr(bits) == 0;
        if fits(start) && fits(end) {
            attributes.range = Some(Box::new((Int::new(bits, start), Int::new(bits, end))));
        }
        // It is poison if it does not fit its type.
        if bits >= 32 {
            attributes.set(Attribute::NoUndef);
        }
        attributes
    }
}

/// A key that is the same for names that may share bits, such as `esp` and `rsp`, `w18` and
/// `x18`, or a number and its name in an ABI.
fn register_key(name: &[u8]) -> &[u8] {
    let name = name.strip_prefix(b"$").unwrap_or(name);
    let key = match name.iter().position(u8::is_ascii_digit) {
        Some(start) => name[start..].split(|byte| !byte.is_ascii_digit()).next().unwrap_or(name),
        None => &name[name.len().saturating_sub(2)..],
    };
    match key {
        b"2" | b"13" | b"29" | b"fp" => b"sp",
        b"3" | b"28" => b"gp",
        b"4" => b"tp",
        b"30" => b"lr",
        _ => key,
    }
}
