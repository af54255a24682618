//! What a piece of code does, and whether another piece may overtake it.

use chrec_ir::{Behavior, Effects, Inst, Opcode, Regions, Resources};
use chrec_scev::ScalarEvolution;

use crate::dependence::Access;
use crate::limits::{ACCESSES, NESTED_LOOPS};
use crate::refusal::Refusal;
use crate::shape::Member;

/// Things that code may do which tie it to the order of other code.
#[derive(Clone, Copy)]
enum Trait {
    /// It may trap, or never end.
    Stops,
    Observable,
    /// It is more than total arithmetic, so it must not run where it did not.
    Partial,
    Ordered,
    DeclaresScope,
    Tagged,
}

/// Pairs of traits, of earlier code and of later code, that must keep their order.
const CLASHES: [(Trait, Trait); 5] = [
    (Trait::Stops, Trait::Partial),
    (Trait::Observable, Trait::Stops),
    (Trait::Ordered, Trait::Ordered),
    (Trait::DeclaresScope, Trait::Tagged),
    (Trait::Tagged, Trait::DeclaresScope),
];

/// The effects of an instruction, of a loop, or of many of them.
#[derive(Default)]
pub(crate) struct Work {
    /// For each trait, an instruction that has it.
    examples: [Option<Inst>; 6],
    /// One instruction for each way of using resources: what it reads, and what it writes.
    resources: Vec<(Inst, Resources, Resources)>,
    accesses: Vec<Access>,
}

impl Work {
    pub(crate) fn of_inst(scev: &ScalarEvolution<'_>, inst: Inst) -> Result<Self, Refusal> {
        let mut work = Self::default();
        work.add_inst(scev, inst, None).map(|()| work)
    }

    pub(crate) fn of_loop(scev: &ScalarEvolution<'_>, member: &Member) -> Result<Self, Refusal> {
        let (func, forest, mut work) = (scev.func(), scev.loops(), Self::default());
        if forest.nest(member.lp).nth(NESTED_LOOPS).is_some() {
            return Err(Refusal::TooLarge);
        }
        forest
            .insts(func, member.lp)
            .try_for_each(|inst| work.add_inst(scev, inst, Some(member)))?;
        // Any loop may branch on poison.
        work.note(Trait::Partial, func.terminator(member.exit.from));
        for inner in forest.nest(member.lp).skip(1) {
            let effects = scev.loop_effects(inner).expect("the loop is the analysis's own");
            if !effects.promised_to_end && scev.count(inner).symbolic_max.is_none() {
                let latch = func.terminator(forest.back_edges(inner)[0].from);
                work.note(Trait::Stops, latch);
                work.note(Trait::Observable, latch);
            }
        }
        Ok(work)
    }

    /// Whether `later` may run before this, or if both are loops, interleaved with it.
    pub(crate) fn admits(&self, scev: &ScalarEvolution<'_>, later: &Self) -> Result<(), Refusal> {
        for (first, second) in CLASHES {
            if let Some((a, b)) = self.examples[first as usize].zip(later.examples[second as usize])
            {
                return Err(Refusal::Order(a, b));
            }
        }
        for &(b, reads, writes) in &later.resources {
            let clashes = |it: &&(Inst, Resources, Resources)| {
                it.2.intersects(reads | writes) || it.1.intersects(writes)
            };
            if let Some(&(a, ..)) = self.resources.iter().find(clashes) {
                return Err(Refusal::Order(a, b));
            }
        }
        for b in &later.accesses {
            if let Some(a) = self.accesses.iter().find(|a| a.blocks(scev, b)) {
                return Err(Refusal::Dependence(a.inst, b.inst));
            }
        }
        Ok(())
    }

    pub(crate) fn absorb(
        &mut self,
        scev: &ScalarEvolution<'_>,
        other: Self,
    ) -> Result<(), Refusal> {
        self.examples = std::array::from_fn(|n| self.examples[n].or(other.examples[n]));
        other.resources.into_iter().for_each(|usage| self.add_resources(usage));
        other.accesses.into_iter().try_for_each(|access| self.add_access(scev, access))
    }

    fn add_inst(
        &mut self,
        scev: &ScalarEvolution<'_>,
        inst: Inst,
        member: Option<&Member>,
    ) -> Result<(), Refusal> {
        let func = scev.func();
        let (opcode, effects) = (func.opcode(inst), func.effects(inst));
        let tied = Behavior::CONVERGENT | Behavior::PINNED | Behavior::LEADS_BLOCK;
        if effects.behavior.intersects(tied) || opcode == Opcode::StackSlot {
            return Err(Refusal::Tied(inst));
        }
        let declares = matches!(opcode, Opcode::DeclareScope(_));
        let is_total = effects == Effects::PURE && !matches!(opcode, Opcode::Call | Opcode::Opaque);
        let traits = [
            (Trait::Stops, !effects.always_continues()),
            (Trait::Observable, effects.is_observable()),
            (Trait::Partial, !is_total),
            // Hidden memory is where input and output go.
            (Trait::Ordered, effects.is_ordered() || effects.writes.contains(Regions::HIDDEN)),
            (Trait::DeclaresScope, declares),
            (Trait::Tagged, declares || func.access(inst).tag.is_some()),
        ];
        traits.into_iter().filter(|&(_, has)| has).for_each(|(it, _)| self.note(it, inst));
        self.add_resources((inst, effects.reads_resources, effects.writes_resources));
        if (effects.reads | effects.writes).is_empty() && !effects.synchronizes() {
            return Ok(());
        }
        self.add_access(scev, Access::new(scev, inst, member))
    }

    fn note(&mut self, it: Trait, inst: Inst) {
        self.examples[it as usize].get_or_insert(inst);
    }

    fn add_resources(&mut self, usage @ (_, reads, writes): (Inst, Resources, Resources)) {
        let union = |(r, w), it: &(Inst, Resources, Resources)| (r | it.1, w | it.2);
        let known = self.resources.iter().fold((Resources::NONE, Resources::NONE), union);
        if !known.0.contains(reads) || !known.1.contains(writes) {
            self.resources.push(usage);
        }
    }

    fn add_access(&mut self, scev: &ScalarEvolution<'_>, access: Access) -> Result<(), Refusal> {
        if !self.accesses.iter().any(|known| known.stands_for(scev, &access)) {
            self.accesses.push(access);
        }
        if self.accesses.len() > ACCESSES { Err(Refusal::TooLarge) } else { Ok(()) }
    }
}
