//! Whether one value may stand in for another that it equals.
//!
//! ```text
//! %a = add nsw i32 %i, 1        // poison if it wraps
//! %b = add i32 %i, 1
//! ```
//!
//! Equal is not interchangeable: the value taken may be poison only where the value wanted is. `%b`
//! may replace `%a`. `%a` may replace `%b` only where it is known not to be poison, as it is once the
//! program has branched on it.

use chrec_ir::{Block, Edge, Function, Inst, Opcode, Value};
use smallvec::SmallVec;

use crate::definedness::{is_never_poison, may_make_poison};
use crate::limits::{POISON_DISTANCE, POISON_VALUES};
use crate::{Loop, LoopForest};

/// The operands whose poison is sure to make the instruction's results poison.
pub(crate) fn propagating_operands(func: &Function, inst: Inst) -> &[Value] {
    use Opcode::{Binary, Cast, Compare, Overflow, Phi, PtrAdd, Select, Unary};
    match (func.opcode(inst), func.operands(inst)) {
        (Binary(_) | Unary(_) | Cast(_) | Overflow(_) | Compare(_) | PtrAdd, all)
        | (Phi, all @ [_]) => all,
        (Select, all) => &all[..1],
        _ => &[],
    }
}

/// The operand whose poison makes the instruction's behaviour undefined.
pub(crate) fn critical_operand(func: &Function, inst: Inst) -> Option<Value> {
    let position = match func.opcode(inst) {
        Opcode::Branch | Opcode::Switch | Opcode::Assume | Opcode::Load | Opcode::Store => 0,
        Opcode::Binary(op) if op.divides() => 1,
        _ => return None,
    };
    Some(func.operands(inst)[position])
}

/// What may be taken for granted when values are reused: that certain others are not poison.
#[derive(Clone, Debug, Default)]
pub struct PoisonCheck {
    granted: SmallVec<[Value; 8]>,
}

impl PoisonCheck {
    /// For a result that may be poison wherever one of `wanted` is.
    pub fn granting(func: &Function, wanted: impl IntoIterator<Item = Value>) -> Self {
        let mut granted: SmallVec<[Value; 8]> = wanted.into_iter().collect();
        let (mut done, limit) = (0, granted.len() + POISON_VALUES);
        while let Some(&value) = granted.get(done).filter(|_| granted.len() < limit) {
            done += 1;
            for &operand in
                func.def_inst(value).map_or(&[][..], |inst| propagating_operands(func, inst))
            {
                if func.as_const(operand).is_none() && !granted.contains(&operand) {
                    granted.push(operand);
                }
            }
        }
        Self { granted }
    }

    /// Grants these values too, but not what they are computed from.
    pub fn grant(&mut self, values: impl IntoIterator<Item = Value>) {
        self.granted.extend(values);
    }

    /// Whether `value` is sure not to be poison just before `point`, given what is granted. It
    /// takes bounded time.
    #[doc(alias = "impliesPoison")]
    pub fn allows(&self, func: &Function, forest: &LoopForest, value: Value, point: Inst) -> bool {
        let mut search = Search { func, forest, entered: SmallVec::new() };
        search.is_clean(value, Place::Before(point), &self.granted)
    }

    /// The same, for when control has left `block`.
    pub fn allows_after(
        &self,
        func: &Function,
        forest: &LoopForest,
        value: Value,
        block: Block,
    ) -> bool {
        let mut search = Search { func, forest, entered: SmallVec::new() };
        search.is_clean(value, Place::After(block), &self.granted)
    }
}

/// Whether a header phi that is poison takes poison along this back edge, or cannot come to it.
pub fn stays_poison(func: &Function, forest: &LoopForest, phi: Value, edge: Edge) -> bool {
    let Some(lp) = forest.loop_of_phi(func, phi) else { return false };
    let mut spread = Spread { func, forest, lp, phi, path: SmallVec::new(), fuel: POISON_VALUES };
    spread.reaches(func.incoming(phi, edge))
        || PoisonCheck::default().allows_after(func, forest, phi, edge.from)
}

/// Follows the poison of a header phi through one iteration.
struct Spread<'f> {
    func: &'f Function,
    forest: &'f LoopForest,
    lp: Loop,
    phi: Value,
    /// The phis under way. One that is met again is poison by induction over its own cycle.
    path: SmallVec<[Value; 4]>,
    fuel: usize,
}

impl Spread<'_> {
    fn reaches(&mut self, value: Value) -> bool {
        let Self { func, forest, lp, .. } = *self;
        if value == self.phi || self.path.contains(&value) {
            return true;
        }
        let inst =
            func.def_inst(value).filter(|_| self.fuel > 0 && forest.defines(func, lp, value));
        let Some(inst) = inst else { return false };
        self.fuel -= 1;
        match (func.opcode(inst), func.operands(inst)) {
            (Opcode::Phi, _) if func.block_of(inst) == forest.header(lp) => false,
            (Opcode::Phi, all) => {
                self.path.push(value);
                let reaches = all.iter().all(|&operand| self.reaches(operand));
                self.path.pop();
                reaches
            }
            (Opcode::Select, &[_, yes, no]) if self.reaches(yes) && self.reaches(no) => true,
            _ => propagating_operands(func, inst).iter().any(|&operand| self.reaches(operand)),
        }
    }
}

#[derive(Clone, Copy)]
enum Place {
    Before(Inst),
    After(Block),
}

struct Search<'f> {
    func: &'f Function,
    forest: &'f LoopForest,
    /// The values looked at. A phi that is clean by induction for now has the number of grants that
    /// this rests on: where some are lost on the way round, it must be shown anew.
    entered: SmallVec<[(Value, Option<usize>); 8]>,
}

impl Search<'_> {
    fn is_clean(&mut self, value: Value, place: Place, granted: &[Value]) -> bool {
        let func = self.func;
        if granted.contains(&value)
            || self.entered.contains(&(value, Some(granted.len())))
            || is_never_poison(func, value)
        {
            return true;
        }
        if self.entered.len() >= POISON_VALUES {
            return false;
        }
        let (slot, inst) = (self.entered.len(), func.def_inst(value));
        self.entered.push((value, None));
        if self.would_have_trapped(value, place, POISON_DISTANCE) {
            return true;
        }
        let Some(inst) =
            inst.filter(|&inst| func.promises(value).is_none() && !may_make_poison(func, inst))
        else {
            return false;
        };
        if func.opcode(inst) == Opcode::Select || !propagating_operands(func, inst).is_empty() {
            return func
                .operands(inst)
                .iter()
                .all(|&operand| self.is_clean(operand, place, granted));
        }
        if !func.is_phi(inst) {
            return false;
        }
        // What is granted now says nothing of earlier iterations, unless it is older than the phi.
        let is_older = |value: &Value| {
            func.def_block(*value).is_none_or(|def| {
                self.forest.dominators().strictly_dominates(def, func.block_of(inst))
            })
        };
        let older: SmallVec<[Value; 8]> = granted.iter().copied().filter(is_older).collect();
        self.entered[slot].1 = Some(older.len());
        let is_clean = func
            .incomings(value)
            .all(|(edge, incoming)| self.is_clean(incoming, Place::After(edge.from), &older));
        self.entered[slot].1 = None;
        is_clean
    }

    /// Whether poison in the value would have caused undefined behaviour on the way to `place`.
    fn would_have_trapped(&self, value: Value, place: Place, distance: u32) -> bool {
        let (func, dominators) = (self.func, self.forest.dominators());
        let has_run = |inst| match place {
            Place::Before(point) => dominators.inst_strictly_dominates(func, inst, point),
            Place::After(block) => dominators.dominates(func.block_of(inst), block),
        };
        // Giving up on a much-used value keeps the answer independent of the order of its uses.
        func.users(value).nth(POISON_VALUES).is_none()
            && func.users(value).filter(|&user| has_run(user)).any(|user| {
                critical_operand(func, user) == Some(value)
                    || (distance > 0
                        && propagating_operands(func, user).contains(&value)
                        && func
                            .results(user)
                            .any(|result| self.would_have_trapped(result, place, distance - 1)))
            })
    }
}
