//! Picks one way to meet each need, so that the whole costs little.
//!
//! The ways share *items*: variables, invariants in registers, and instructions that the loop has
//! already. An item is paid for once, however many ways rest on it. That makes this a facility
//! location problem, so the search is local: from the loop as it is, it brings in one variable, drives
//! others out, and keeps the result if it is cheaper.

#[cfg(test)]
mod brute_force;

use std::ops::Range;

use smallvec::SmallVec;

/// The work that a search may do for each way, and in any case.
const FUEL_PER_WAY: usize = 64;
const FUEL: usize = 20_000;

/// A position among the items. The first ones are the variables.
pub(crate) type ItemId = u32;
pub(crate) type Items = SmallVec<[ItemId; 4]>;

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
}

struct Search<'p> {
    problem: &'p Problem,
    /// For each variable, the needs that have a way which rests on it.
    served: Vec<SmallVec<[u32; 8]>>,
    chosen: Vec<usize>,
    /// For each item, how many chosen ways and held items rest on it directly.
    holders: Vec<u32>,
    cost: i64,
    registers: i64,
    /// The earlier ways of needs, for undoing a move.
    trail: Vec<(usize, usize)>,
    pending: Vec<ItemId>,
    fuel: usize,
}

impl<'p> Search<'p> {
    fn new(problem: &'p Problem, chosen: Vec<usize>) -> Self {
        let mut served = vec![SmallVec::new(); problem.variables];
        for (need, ways) in (0..).zip(&problem.needs) {
            for &variable in problem.ways[ways.clone()].iter().flat_map(|way| &way.variables) {
                let needs = &mut served[variable as usize];
                needs.extend((needs.last() != Some(&need)).then_some(need));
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
            trail: Vec::new(),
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
        self.cost + self.problem.spill * (self.registers - self.problem.free_registers).max(0)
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
        let needs = self.served[variable as usize].clone();
        let mut rivals: SmallVec<[ItemId; 8]> = needs
            .iter()
            .flat_map(|&need| problem.ways[self.chosen[need as usize]].variables.iter().copied())
            .collect();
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
        let mut needs = self.served[variable as usize].clone();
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
            self.chosen[need] = self.cheapest(need, banned).unwrap_or(self.chosen[need]);
            self.take(self.chosen[need]);
        }
    }

    /// The way that adds the least to the total; of equals, the first.
    fn cheapest(&mut self, need: usize, banned: Option<ItemId>) -> Option<usize> {
        let (problem, mut best, mut least) = (self.problem, None, i64::MAX);
        for id in problem.needs[need].clone() {
            let way = &problem.ways[id];
            let missing = way.items.iter().filter(|&&item| self.holders[item as usize] == 0);
            let (at_least, is_exact) = missing
                .map(|&item| &problem.items[item as usize])
                .fold((self.total() + way.cost, true), |(cost, _), item| (cost + item.cost, false));
            if self.fuel == 0
                || at_least >= least
                || banned.is_some_and(|banned| way.variables.contains(&banned))
            {
                continue;
            }
            let total = if is_exact { at_least } else { self.total_with(id) };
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

    fn hold(&mut self, items: &[ItemId]) {
        self.count(items, 1);
    }

    fn let_go(&mut self, items: &[ItemId]) {
        self.count(items, -1);
    }

    /// Gives each item a holder more or less, and passes on the first and the last.
    #[inline]
    fn count(&mut self, items: &[ItemId], change: i32) {
        let mut direct = items.iter().copied();
        while let Some(id) = direct.next().or_else(|| self.pending.pop()) {
            let holders = &mut self.holders[id as usize];
            let before = std::mem::replace(holders, holders.wrapping_add_signed(change));
            if before == 0 || *holders == 0 {
                let item = &self.problem.items[id as usize];
                self.cost += i64::from(change) * item.cost;
                self.registers += i64::from(change) * item.registers;
                item.items.iter().for_each(|&item| self.pending.push(item));
                self.fuel = self.fuel.saturating_sub(1);
            }
        }
    }
}
