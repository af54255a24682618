//! Collects the places where the rest of the program needs a recurrence of the loop.

mod exit_test;

use chrec_ir::{Block, Edge, Inst, Opcode, Target, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

pub(crate) use exit_test::{Count, Test, bound_by_accesses};

use crate::body::Body;
use crate::derived::Derived;
use crate::sum::Form;

/// The most exits among which the one that leads to a use is sought.
const MAX_EXITS: usize = 32;

/// What the loop must provide, in one way for all its sites.
pub(crate) struct Need {
    pub(crate) kind: Kind,
    /// For a test, that of the difference of its operands.
    pub(crate) form: Form,
    /// Only addresses have several. Those are in the order in which they run.
    pub(crate) sites: SmallVec<[Site; 1]>,
}

pub(crate) enum Kind {
    /// Addresses of loads and stores that differ by constants.
    Address,
    /// What the pointer add at the site's place adds to a base that is no recurrence.
    Offset,
    /// A value for any other instruction of the loop.
    Value(Demand),
    /// A value for what follows an exit.
    Exit(Edge),
    Test(Test),
}

/// What the users of a value do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    Register,
    /// They want it in a register of their own, so computing it there saves a copy.
    Copy,
    /// They add it to an address with other indices, which can absorb a constant.
    Index,
}

pub(crate) struct Site {
    pub(crate) value: Value,
    /// The value is needed just before this instruction, which is in one of the loop's own blocks.
    pub(crate) place: Inst,
    /// What the value has more than the need's form.
    pub(crate) offset: i64,
    /// The bytes accessed, for an address.
    pub(crate) size: u64,
    pub(crate) operands: SmallVec<[Use; 2]>,
}

impl Site {
    pub(crate) fn new(value: Value, place: Inst, operands: SmallVec<[Use; 2]>) -> Self {
        Self { value, place, offset: 0, size: 0, operands }
    }
}

pub(crate) fn collect(body: &Body<'_>, derived: &mut Derived, target: &Target) -> Vec<Need> {
    let mut collector = Collector {
        body,
        needs: Vec::new(),
        groups: FxHashMap::default(),
        tests: FxHashSet::default(),
    };
    let mut operands = Vec::new();
    for position in 0..derived.nodes.len() {
        let value = derived.nodes[position].value;
        operands
            .extend(body.func.uses(value).filter(|operand| !derived.includes(body, operand.inst)));
        operands.sort_unstable();
        operands.retain(|&operand| {
            !collector.add_test(derived, operand.inst)
                && !collector.add_offset(derived, operand.inst)
        });
        collector.add_value(value, &derived.nodes[position].form, &operands, target);
        operands.clear();
    }
    let order = |site: &Site| body.forest.dominators().rank(body.func.block_of(site.place));
    for need in &mut collector.needs {
        need.sites.sort_by(|a, b| {
            let precedes = |a: &Site, b: &Site| body.func.precedes(a.place, b.place);
            order(a).cmp(&order(b)).then_with(|| precedes(b, a).cmp(&precedes(a, b)))
        });
    }
    collector.needs
}

struct Collector<'a> {
    body: &'a Body<'a>,
    needs: Vec<Need>,
    /// The latest group of addresses for each form, without its constant.
    groups: FxHashMap<Form, usize>,
    tests: FxHashSet<Inst>,
}

impl Collector<'_> {
    /// Returns whether the instruction is a test that is needed as a whole.
    fn add_test(&mut self, derived: &mut Derived, inst: Inst) -> bool {
        let is_compare = matches!(self.body.func.opcode(inst), Opcode::Compare(_));
        if is_compare
            && !self.tests.contains(&inst)
            && let Some(need) = Test::need(self.body, derived, inst)
        {
            self.needs.push(need);
            self.tests.insert(inst);
        }
        is_compare && self.tests.contains(&inst)
    }

    /// Returns whether the instruction is a pointer add whose offset is needed as a whole.
    fn add_offset(&mut self, derived: &mut Derived, inst: Inst) -> bool {
        let Some(form) = derived.lone_offset(self.body, inst) else { return false };
        let func = self.body.func;
        // An element that fits a register is likely to be accessed whole.
        let size = func.addressing(inst).scales()[0].unsigned_abs().clamp(1, 8);
        let site = Site { size, ..Site::new(func.operands(inst)[1], inst, SmallVec::new()) };
        self.needs.push(Need { kind: Kind::Offset, form, sites: smallvec![site] });
        true
    }

    fn add_value(&mut self, value: Value, form: &Form, operands: &[Use], target: &Target) {
        let (body, func) = (self.body, self.body.func);
        let (mut inside, mut exits) =
            (SmallVec::<[Use; 2]>::new(), SmallVec::<[(Edge, Use); 2]>::new());
        for &operand in operands {
            let accesses = matches!(func.opcode(operand.inst), Opcode::Load | Opcode::Store);
            if accesses && operand.index == 0 && body.owns(func.block_of(operand.inst)) {
                self.add_address(value, form, operand, target);
            } else if let Some(edge) = self.exit_to(operand) {
                exits.push((edge, operand));
            } else {
                inside.push(operand);
            }
        }
        let mut add = |kind, place, operands| {
            self.needs.push(Need {
                kind,
                form: form.clone(),
                sites: smallvec![Site::new(value, place, operands)],
            })
        };
        if !inside.is_empty() {
            add(Kind::Value(demand(body, &inside)), place(body, value, &inside), inside);
        }
        exits.sort_unstable();
        for same in exits.chunk_by(|a, b| a.0 == b.0) {
            let edge = same[0].0;
            add(
                Kind::Exit(edge),
                func.terminator(edge.from),
                same.iter().map(|&(_, operand)| operand).collect(),
            );
        }
    }

    fn add_address(&mut self, value: Value, form: &Form, operand: Use, target: &Target) {
        let size = self.body.func.access(operand.inst).size.unwrap_or(1);
        let group = self
            .groups
            .entry(form.with_start(form.start.clone().with_constant(0)))
            .or_insert(usize::MAX);
        let distance = |need: &Need| form.start.constant.wrapping_sub(need.form.start.constant);
        let offset = self
            .needs
            .get(*group)
            .map(distance)
            .filter(|&offset| target.addresses.allows(size, 0, offset));
        if offset.is_none() {
            *group = self.needs.len();
            self.needs.push(Need {
                kind: Kind::Address,
                form: form.clone(),
                sites: SmallVec::new(),
            });
        }
        let site = Site {
            offset: offset.unwrap_or(0),
            size,
            ..Site::new(value, operand.inst, smallvec![operand])
        };
        self.needs[*group].sites.push(site);
    }

    /// The exit by which control comes to an operand, if code can be put on it.
    fn exit_to(&self, operand: Use) -> Option<Edge> {
        let Body { func, forest, lp, .. } = *self.body;
        let block = func.use_block(operand);
        let edge = if forest.contains(lp, block) {
            func.use_edge(operand).filter(|&edge| !forest.contains(lp, func.target(edge)))?
        } else {
            let leads_here = |edge: &&Edge| forest.dominators().edge_dominates(func, **edge, block);
            *forest.exit_edges(lp).iter().take(MAX_EXITS).find(leads_here)?
        };
        let (to, branch) = (func.target(edge), func.terminator(edge.from));
        let has_room = match func.preds(to) {
            [_] => {
                func.first_insertion_point(to).is_some()
                    && (func.is_phi(operand.inst) || func.can_insert_before(operand.inst))
            }
            _ => {
                func.is_phi(operand.inst)
                    && func.opcode(branch) == Opcode::Branch
                    && func.can_redirect(edge)
                    && !func.dialect().structured
            }
        };
        (has_room && self.body.owns(edge.from) && func.can_insert_before(branch)).then_some(edge)
    }
}

fn demand(body: &Body<'_>, operands: &[Use]) -> Demand {
    let all = |wanted: fn(Opcode) -> bool| {
        operands.iter().all(|operand| wanted(body.func.opcode(operand.inst)))
    };
    if all(|opcode| matches!(opcode, Opcode::Phi | Opcode::Call)) {
        Demand::Copy
    } else if all(|opcode| opcode == Opcode::PtrAdd) {
        Demand::Index
    } else {
        Demand::Register
    }
}

/// The latest place that all the operands come after.
fn place(body: &Body<'_>, value: Value, operands: &[Use]) -> Inst {
    let (func, dominators) = (body.func, body.forest.dominators());
    let home = func.def_block(value).unwrap_or(body.header);
    let block_of = |&operand: &Use| {
        Some(func.use_block(operand))
            .filter(|&block| body.forest.contains(body.lp, block))
            .unwrap_or(home)
    };
    let block: Block = operands
        .iter()
        .map(block_of)
        .reduce(|a, b| dominators.common_dominator(a, b))
        .unwrap_or(home);
    let block = body.own_block(block);
    let users = operands
        .iter()
        .map(|operand| operand.inst)
        .filter(|&user| !func.is_phi(user) && func.block_of(user) == block);
    users.fold(
        func.terminator(block),
        |first, user| if func.precedes(user, first) { user } else { first },
    )
}
