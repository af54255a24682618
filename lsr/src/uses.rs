//! Collects the *uses*: the places where the rest of the program needs a recurrence of the loop.
//!
//! ```text
//! for (i = 0; i < n; i++) { a[i] = a[i + 1]; f(2 * i); }        return i;
//! ```
//!
//! has an address use with two sites, 4 bytes apart; a value use, `2 * i`; a test; and an exit use.
//! The instructions between a variable and a use are no uses. They matter only as one way to compute
//! it, and die if another is chosen.

mod exit_test;

use chrec_ir::{Block, CastOp, Edge, Function, Inst, Opcode, Target, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

pub(crate) use exit_test::{Assumption, Count, Test, prove};

use crate::body::Body;
use crate::derived::Derived;
use crate::limits;
use crate::recurrence::Recurrence;

/// What the loop must provide, in one way for all its sites.
pub(crate) struct IvUse {
    pub(crate) kind: Kind,
    /// For a test, that of the difference of its operands.
    pub(crate) recurrence: Recurrence,
    /// Only addresses have several. Those are in the order in which they run.
    pub(crate) sites: SmallVec<[Site; 1]>,
}

impl IvUse {
    pub(crate) fn test(&self) -> Option<&Test> {
        if let Kind::Test(test) = &self.kind { Some(test) } else { None }
    }

    pub(crate) fn count(&self) -> Option<&Count> {
        self.test()?.count.as_ref()
    }

    fn count_mut(&mut self) -> Option<&mut Count> {
        if let Kind::Test(test) = &mut self.kind { test.count.as_mut() } else { None }
    }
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
    Test(Box<Test>),
}

/// What the users of a value do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    Register,
    /// They want it in a register of their own, so computing it there saves a copy.
    Copy,
    /// They extend it, which is free only for a sum that has just been computed.
    Extension,
    /// They add it to an address with other indices, which can absorb a constant.
    Index,
}

pub(crate) struct Site {
    pub(crate) value: Value,
    /// The value is needed just before this instruction, which is in one of the loop's own blocks.
    pub(crate) place: Inst,
    /// How often the place runs in an iteration.
    pub(crate) weight: i64,
    /// Whether increments at their usual point have run by then.
    pub(crate) is_past_end: bool,
    /// What the value has more than the use's recurrence.
    pub(crate) offset: i64,
    /// The bytes accessed, for an address.
    pub(crate) size: u64,
    pub(crate) operands: SmallVec<[Use; 2]>,
}

impl Site {
    fn new(body: &Body<'_>, value: Value, place: Inst, operands: SmallVec<[Use; 2]>) -> Self {
        let (weight, is_past_end) = (body.weight_at(place), body.is_past(body.end, place));
        Self { value, place, weight, is_past_end, offset: 0, size: 0, operands }
    }
}

pub(crate) fn collect(body: &Body<'_>, derived: &mut Derived, target: &Target) -> Vec<IvUse> {
    let mut collector = Collector {
        body,
        uses: Vec::with_capacity(derived.nodes.len()),
        groups: FxHashMap::default(),
        tests: FxHashSet::default(),
    };
    let mut operands = Vec::with_capacity(8);
    for position in 0..derived.nodes.len() {
        let value = derived.nodes[position].value;
        operands
            .extend(body.func.uses(value).filter(|operand| !derived.includes(body, operand.inst)));
        operands.sort_unstable();
        operands.retain(|&operand| {
            !collector.add_test(derived, operand.inst)
                && !collector.add_offset(derived, operand.inst)
        });
        let recurrence = || match derived.variables.get(position) {
            Some(variable) => Some(variable.recurrence),
            None => Recurrence::of(body, derived.nodes[position].expr),
        };
        if !operands.is_empty()
            && let Some(recurrence) = recurrence()
        {
            collector.add_value(value, &recurrence, &operands, target);
        }
        operands.clear();
    }
    let order = |site: &Site| body.forest.dominators().rank(body.func.block_of(site.place));
    for iv_use in &mut collector.uses {
        iv_use.sites.sort_by(|a, b| {
            let precedes = |a: &Site, b: &Site| body.func.precedes(a.place, b.place);
            order(a).cmp(&order(b)).then_with(|| precedes(b, a).cmp(&precedes(a, b)))
        });
    }
    collector.uses
}

struct Collector<'a> {
    body: &'a Body<'a>,
    uses: Vec<IvUse>,
    /// The latest group of addresses for each recurrence, without its offset.
    groups: FxHashMap<Recurrence, usize>,
    tests: FxHashSet<Inst>,
}

impl Collector<'_> {
    /// Returns whether the instruction is a test that is needed as a whole.
    fn add_test(&mut self, derived: &mut Derived, inst: Inst) -> bool {
        let is_compare = matches!(self.body.func.opcode(inst), Opcode::Compare(_));
        if is_compare
            && !self.tests.contains(&inst)
            && let Some(iv_use) = Test::as_use(self.body, derived, inst)
        {
            self.uses.push(iv_use);
            self.tests.insert(inst);
        }
        is_compare && self.tests.contains(&inst)
    }

    /// Returns whether the instruction is a pointer add whose offset is needed as a whole.
    fn add_offset(&mut self, derived: &mut Derived, inst: Inst) -> bool {
        let Some(recurrence) = derived.lone_offset(self.body, inst) else { return false };
        let func = self.body.func;
        // An element that fits a register is likely to be accessed whole.
        let size = func.addressing(inst).scales()[0].unsigned_abs().clamp(1, 8);
        let site =
            Site { size, ..Site::new(self.body, func.operands(inst)[1], inst, SmallVec::new()) };
        self.uses.push(IvUse { kind: Kind::Offset, recurrence, sites: smallvec![site] });
        true
    }

    fn add_value(
        &mut self,
        value: Value,
        recurrence: &Recurrence,
        operands: &[Use],
        target: &Target,
    ) {
        let (body, func) = (self.body, self.body.func);
        let (mut inside, mut exits) =
            (SmallVec::<[Use; 2]>::new(), SmallVec::<[(Edge, Use); 2]>::new());
        for &operand in operands {
            let accesses = matches!(func.opcode(operand.inst), Opcode::Load | Opcode::Store);
            if accesses && operand.index == 0 && body.owns(func.block_of(operand.inst)) {
                self.add_address(value, recurrence, operand, target);
            } else if let Some(edge) = self.exit_to(operand) {
                exits.push((edge, operand));
            } else {
                inside.push(operand);
            }
        }
        let mut add = |kind, place, operands| {
            self.uses.push(IvUse {
                kind,
                recurrence: *recurrence,
                sites: smallvec![Site::new(body, value, place, operands)],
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

    fn add_address(
        &mut self,
        value: Value,
        recurrence: &Recurrence,
        operand: Use,
        target: &Target,
    ) {
        let (body, start) = (self.body, recurrence.start);
        let size = body.func.access(operand.inst).size.unwrap_or(1);
        let key = recurrence.with_start(start.with_offset(0));
        let group = self.groups.entry(key).or_insert(usize::MAX);
        let distance = |iv_use: &IvUse| start.offset.wrapping_sub(iv_use.recurrence.start.offset);
        let offset = self
            .uses
            .get(*group)
            .map(distance)
            .filter(|&offset| target.addresses.allows(size, 0, offset));
        if offset.is_none() {
            *group = self.uses.len();
            self.uses.push(IvUse {
                kind: Kind::Address,
                recurrence: *recurrence,
                sites: SmallVec::new(),
            });
        }
        let site = Site {
            offset: offset.unwrap_or(0),
            size,
            ..Site::new(body, value, operand.inst, smallvec![operand])
        };
        self.uses[*group].sites.push(site);
    }

    /// The exit by which control comes to an operand, if code can be put on it.
    fn exit_to(&self, operand: Use) -> Option<Edge> {
        let Body { func, forest, lp, .. } = *self.body;
        let block = func.use_block(operand);
        let edge = if forest.contains(lp, block) {
            func.use_edge(operand).filter(|&edge| !forest.contains(lp, func.target(edge)))?
        } else {
            let leads_here = |edge: &&Edge| forest.dominators().edge_dominates(func, **edge, block);
            *forest.exit_edges(lp).iter().take(limits::EXITS_TO_USE).find(leads_here)?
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
    } else if operands.iter().any(|it| is_extension(body.func, it.inst)) {
        Demand::Extension
    } else {
        Demand::Register
    }
}

/// Whether the instruction extends an index that must stay narrow, as a sandbox's does.
fn is_extension(func: &Function, inst: Inst) -> bool {
    let extends = |user| func.opcode(user) == Opcode::Cast(CastOp::ZExt);
    func.opcode(inst) == Opcode::BlackBox && func.users(func.result(inst)).any(extends)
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
    let block = body.cost.own_block(block);
    let users = operands
        .iter()
        .map(|operand| operand.inst)
        .filter(|&user| !func.is_phi(user) && func.block_of(user) == block);
    users.fold(
        func.terminator(block),
        |first, user| if func.precedes(user, first) { user } else { first },
    )
}
