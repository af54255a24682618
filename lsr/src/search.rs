//! Picks one way to meet each need, so that the whole costs little.
//!
//! The ways share *items*: variables, invariants in registers, and instructions that the loop has
//! already. An item is paid for once, however many ways rest on it. That makes this a facility
//! location problem, so the search is local: from the loop as it is, it brings in one variable, drives
//! others out, and keeps the result if it is cheaper.

use std::ops::Range;

use smallvec::SmallVec;

/// The work that a search may do for each way, and in any case.
const FUEL_PER_WAY: usize = 64;
const FUEL: usize = 20_000;

/// A position among the items. The first ones are the variables.
pub(crate) type ItemId = u32;
pub(crate) type Items = SmallVec<[ItemId; 4]>;
type Needs = SmallVec<[u32; 8]>;

#[derive(Clone, Default)]
pub(crate) struct Item {
    pub(crate) cost: i64,
    pub(crate) registers: i64,
    /// What it rests on in turn. There is no cycle.
    pub(crate) items: Items,
}

pub(crate) struct Way {
    pub(crate) cost: i64,
    pub(crate) items: Items,
    /// The variables that it rests on, at any distance.
    pub(crate) variables: Items,
}

#[derive(Default)]
pub(crate) struct Problem {
    pub(crate) items: Vec<Item>,
    pub(crate) variables: usize,
    pub(crate) ways: Vec<Way>,
    /// The ways of each need. The first leaves it as it is.
    pub(crate) needs: Vec<Range<usize>>,
    pub(crate) free_registers: i64,
    /// The cost of each further register.
    pub(crate) spill: i64,
}

/// A way for each need.
pub(crate) struct Solution {
    pub(crate) ways: Vec<usize>,
    pub(crate) variables: Vec<usize>,
    pub(crate) cost: i64,
    pub(crate) registers: i64,
}

impl Problem {
    /// The loop as it is, and the best that was found, which is never worse.
    pub(crate) fn solve(&self) -> (Solution, Solution) {
        let mut search = Search::new(self, self.needs.iter().map(|ways| ways.start).collect());
        let before = search.solution();
        search.improve();
        (before, search.solution())
    }

    fn spilling(&self, registers: i64) -> i64 {
        self.spill * (registers - self.free_registers).max(0)
    }
}

struct Search<'p> {
    problem: &'p Problem,
    /// For each variable, the needs that have a way which rests on it.
    served: Vec<Needs>,
    chosen: Vec<usize>,
    /// For each item, how many chosen ways and held items rest on it directly.
    holders: Vec<u32>,
    cost: i64,
    registers: i64,
    /// The earlier ways of needs, for undoing a move.
    trail: Vec<(usize, usize)>,
    pending: Vec<&'p [ItemId]>,
    fuel: usize,
}

impl<'p> Search<'p> {
    fn new(problem: &'p Problem, chosen: Vec<usize>) -> Self {
        let mut served = Vec::new();
        served.resize_with(problem.variables, Needs::new);
        for (need, ways) in (0..).zip(&problem.needs) {
            for &variable in problem.ways[ways.clone()].iter().flat_map(|way| &way.variables) {
                let needs = &mut served[variable as usize];
                if needs.last() != Some(&need) {
                    needs.push(need);
                }
            }
        }
        let fuel = FUEL + FUEL_PER_WAY * (problem.ways.len() + problem.items.len());
        let holders = vec![0; problem.items.len()];
        let mut search = Self {
            problem,
            served,
            chosen,
            holders,
            cost: 0,
            registers: 0,
            trail: Vec::with_capacity(4 * problem.needs.len()),
            pending: Vec::new(),
            fuel,
        };
        (0..problem.needs.len()).for_each(|need| search.take(search.chosen[need]));
        search
    }

    fn solution(&self) -> Solution {
        let variables =
            (0..self.problem.variables).filter(|&variable| self.holders[variable] > 0).collect();
        Solution {
            ways: self.chosen.clone(),
            variables,
            cost: self.total(),
            registers: self.registers,
        }
    }

    fn total(&self) -> i64 {
        self.cost + self.problem.spilling(self.registers)
    }

    /// Tries the moves in turn, until a whole round has gained nothing.
    fn improve(&mut self) {
        let (count, mut in_vain) = (self.problem.variables, 0);
        for variable in (0..count as ItemId).cycle() {
            if in_vain == count || self.fuel == 0 {
                break;
            }
            let is_held = self.holders[variable as usize] > 0;
            let gained = (is_held && self.drive_out(variable)) || self.bring_in(variable);
            in_vain = if gained { 0 } else { in_vain + 1 };
            self.trail.clear();
        }
    }

    /// Offers a variable for free, then drives out those that have lost a need to it or could.
    fn bring_in(&mut self, variable: ItemId) -> bool {
        let (problem, before, mark) = (self.problem, self.total(), self.trail.len());
        if self.served[variable as usize].is_empty() {
            return false;
        }
        let needs = Needs::from_slice(&self.served[variable as usize]);
        let mut rivals = SmallVec::<[ItemId; 8]>::new();
        for &need in &needs {
            for &rival in &problem.ways[self.chosen[need as usize]].variables {
                if rivals.last() != Some(&rival) {
                    rivals.push(rival);
                }
            }
        }
        rivals.sort_unstable();
        rivals.dedup();
        self.hold(&[variable]);
        self.choose_anew(&needs, None);
        for rival in rivals {
            if rival != variable && self.holders[rival as usize] > 0 {
                self.drive_out(rival);
            }
        }
        self.let_go(&[variable]);
        self.keep_if_below(before, mark)
    }

    fn drive_out(&mut self, variable: ItemId) -> bool {
        let (before, mark) = (self.total(), self.trail.len());
        let mut needs = Needs::from_slice(&self.served[variable as usize]);
        self.fuel = self.fuel.saturating_sub(needs.len());
        needs.retain(|need| {
            self.problem.ways[self.chosen[*need as usize]].variables.contains(&variable)
        });
        self.choose_anew(&needs, Some(variable));
        self.keep_if_below(before, mark)
    }

    fn keep_if_below(&mut self, bound: i64, mark: usize) -> bool {
        let is_better = self.total() < bound;
        while let Some((need, way)) =
            (!is_better && self.trail.len() > mark).then(|| self.trail.pop()).flatten()
        {
            if way != self.chosen[need] {
                self.take(way);
                self.give_up(self.chosen[need]);
                self.chosen[need] = way;
            }
        }
        is_better
    }

    /// All give up their ways first, so that what they shared no longer seems free to each.
    fn choose_anew(&mut self, needs: &[u32], banned: Option<ItemId>) {
        if self.fuel == 0 {
            return;
        }
        needs.iter().for_each(|&need| self.give_up(self.chosen[need as usize]));
        for need in needs.iter().map(|&need| need as usize) {
            self.trail.push((need, self.chosen[need]));
            let cheapest = (self.fuel > 0).then(|| self.cheapest(need, banned)).flatten();
            self.chosen[need] = cheapest.unwrap_or(self.chosen[need]);
            self.take(self.chosen[need]);
        }
    }

    /// The way that adds the least to the total; of equals, the first.
    fn cheapest(&mut self, need: usize, banned: Option<ItemId>) -> Option<usize> {
        let (problem, mut best, mut least) = (self.problem, None, i64::MAX);
        let (before, ways) = (self.total(), problem.needs[need].clone());
        for (id, way) in ways.clone().zip(&problem.ways[ways]) {
            if before + way.cost >= least
                || banned.is_some_and(|banned| way.variables.contains(&banned))
            {
                continue;
            }
            let (mut cost, mut registers, mut is_whole) =
                (self.cost + way.cost, self.registers, true);
            for &missing in way.items.iter().filter(|&&item| self.holders[item as usize] == 0) {
                let item = &problem.items[missing as usize];
                (cost, registers) = (cost + item.cost, registers + item.registers);
                is_whole &= item.items.is_empty();
            }
            // What the missing items rest on in turn can only add to this.
            let at_least = cost + problem.spilling(registers);
            let total = if is_whole || at_least >= least { at_least } else { self.total_with(id) };
            if total < least {
                (best, least) = (Some(id), total);
            }
        }
        self.fuel = self.fuel.saturating_sub(problem.needs[need].len());
        best
    }

    fn total_with(&mut self, way: usize) -> i64 {
        self.take(way);
        let total = self.total();
        self.give_up(way);
        total
    }

    fn take(&mut self, way: usize) {
        self.cost += self.problem.ways[way].cost;
        self.hold(&self.problem.ways[way].items);
    }

    fn give_up(&mut self, way: usize) {
        self.cost -= self.problem.ways[way].cost;
        self.let_go(&self.problem.ways[way].items);
    }

    #[inline]
    fn hold(&mut self, items: &[ItemId]) {
        items.iter().for_each(|&item| self.count::<1>(item));
    }

    #[inline]
    fn let_go(&mut self, items: &[ItemId]) {
        items.iter().for_each(|&item| self.count::<-1>(item));
    }

    /// Gives an item a holder more or less, and passes on the first and the last.
    #[inline(always)]
    fn count<const CHANGE: i32>(&mut self, id: ItemId) {
        if let Some(below) = self.count_one::<CHANGE>(id).filter(|below| !below.is_empty()) {
            self.count_below::<CHANGE>(below);
        }
    }

    fn count_below<const CHANGE: i32>(&mut self, mut items: &'p [ItemId]) {
        loop {
            for &id in items {
                let below = self.count_one::<CHANGE>(id).filter(|below| !below.is_empty());
                self.pending.extend(below);
            }
            let Some(next) = self.pending.pop() else { return };
            items = next;
        }
    }

    /// What the item rests on, if this was its first holder or its last.
    #[inline(always)]
    fn count_one<const CHANGE: i32>(&mut self, id: ItemId) -> Option<&'p [ItemId]> {
        let holders = &mut self.holders[id as usize];
        *holders = holders.wrapping_add_signed(CHANGE);
        if *holders != u32::from(CHANGE > 0) {
            return None;
        }
        let item = &self.problem.items[id as usize];
        self.cost += i64::from(CHANGE) * item.cost;
        self.registers += i64::from(CHANGE) * item.registers;
        self.fuel = self.fuel.saturating_sub(1);
        Some(&item.items)
    }
}
