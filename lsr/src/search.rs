//! Picks one choice for each use, so that the whole costs little.
//!
//! ```text
//! for (i = 0; i != n; i++) a[i] = b[i];        // on a machine without indexed addresses
//! ```
//!
//! A pointer for `a` saves little while `i` still serves `b` and the test; with one for `b` too, `i`
//! can go. Choices share *items* (variables, invariants in registers, existing instructions), and an
//! item is paid for once. That makes this a facility location problem, so the search is local: from the
//! loop as it is, it brings in one variable, drives others out, and keeps the result if it is cheaper.
//! Every combination is correct; only its cost is at stake.

use std::ops::Range;

use smallvec::SmallVec;

use crate::limits;

/// A position among the items. The first ones are the variables.
pub(crate) type ItemId = u32;
pub(crate) type Items = SmallVec<[ItemId; 4]>;
type Uses = SmallVec<[u32; 8]>;

#[derive(Clone, Default)]
pub(crate) struct Item {
    pub(crate) cost: i64,
    pub(crate) registers: i64,
    /// What it rests on in turn. There is no cycle.
    pub(crate) items: Items,
}

pub(crate) struct Choice {
    pub(crate) cost: i64,
    pub(crate) items: Items,
    /// The variables that it rests on, at any distance.
    pub(crate) variables: Items,
}

#[derive(Default)]
pub(crate) struct Problem {
    pub(crate) items: Vec<Item>,
    pub(crate) variables: usize,
    pub(crate) choices: Vec<Choice>,
    /// The choices of each use. The first leaves it as it is.
    pub(crate) uses: Vec<Range<usize>>,
    pub(crate) free_registers: i64,
    /// The cost of each further register.
    pub(crate) spill: i64,
}

/// A choice for each use.
pub(crate) struct Solution {
    pub(crate) choices: Vec<usize>,
    pub(crate) variables: Vec<usize>,
    pub(crate) cost: i64,
    pub(crate) registers: i64,
}

impl Problem {
    /// The loop as it is, and the best that was found, which is never worse.
    pub(crate) fn solve(&self) -> (Solution, Solution) {
        let mut search = Search::new(self, self.uses.iter().map(|choices| choices.start).collect());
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
    /// For each variable, the uses that have a choice which rests on it.
    served: Vec<Uses>,
    chosen: Vec<usize>,
    /// For each item, how many chosen choices and held items rest on it directly.
    holders: Vec<u32>,
    cost: i64,
    registers: i64,
    /// The earlier choices of uses, for undoing a move.
    trail: Vec<(usize, usize)>,
    pending: Vec<&'p [ItemId]>,
    fuel: usize,
}

impl<'p> Search<'p> {
    fn new(problem: &'p Problem, chosen: Vec<usize>) -> Self {
        let mut served = Vec::new();
        served.resize_with(problem.variables, Uses::new);
        for (iv_use, choices) in (0..).zip(&problem.uses) {
            for &variable in
                problem.choices[choices.clone()].iter().flat_map(|choice| &choice.variables)
            {
                let uses = &mut served[variable as usize];
                if uses.last() != Some(&iv_use) {
                    uses.push(iv_use);
                }
            }
        }
        let fuel =
            limits::FUEL + limits::FUEL_PER_CHOICE * (problem.choices.len() + problem.items.len());
        let holders = vec![0; problem.items.len()];
        let mut search = Self {
            problem,
            served,
            chosen,
            holders,
            cost: 0,
            registers: 0,
            trail: Vec::with_capacity(4 * problem.uses.len()),
            pending: Vec::new(),
            fuel,
        };
        (0..problem.uses.len()).for_each(|iv_use| search.take(search.chosen[iv_use]));
        search
    }

    fn solution(&self) -> Solution {
        let variables =
            (0..self.problem.variables).filter(|&variable| self.holders[variable] > 0).collect();
        Solution {
            choices: self.chosen.clone(),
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

    /// Offers a variable for free, then drives out those that have lost a use to it or could.
    fn bring_in(&mut self, variable: ItemId) -> bool {
        let (problem, before, mark) = (self.problem, self.total(), self.trail.len());
        if self.served[variable as usize].is_empty() {
            return false;
        }
        let uses = Uses::from_slice(&self.served[variable as usize]);
        let mut rivals = SmallVec::<[ItemId; 8]>::new();
        for &iv_use in &uses {
            for &rival in &problem.choices[self.chosen[iv_use as usize]].variables {
                if rivals.last() != Some(&rival) {
                    rivals.push(rival);
                }
            }
        }
        rivals.sort_unstable();
        rivals.dedup();
        self.hold(&[variable]);
        self.choose_anew(&uses, None);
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
        let mut uses = Uses::from_slice(&self.served[variable as usize]);
        self.fuel = self.fuel.saturating_sub(uses.len());
        uses.retain(|iv_use| {
            self.problem.choices[self.chosen[*iv_use as usize]].variables.contains(&variable)
        });
        self.choose_anew(&uses, Some(variable));
        self.keep_if_below(before, mark)
    }

    fn keep_if_below(&mut self, bound: i64, mark: usize) -> bool {
        let is_better = self.total() < bound;
        while let Some((iv_use, choice)) =
            (!is_better && self.trail.len() > mark).then(|| self.trail.pop()).flatten()
        {
            if choice != self.chosen[iv_use] {
                self.take(choice);
                self.give_up(self.chosen[iv_use]);
                self.chosen[iv_use] = choice;
            }
        }
        is_better
    }

    /// All give up their choices first, so that what they shared no longer seems free to each.
    fn choose_anew(&mut self, uses: &[u32], banned: Option<ItemId>) {
        if self.fuel == 0 {
            return;
        }
        uses.iter().for_each(|&iv_use| self.give_up(self.chosen[iv_use as usize]));
        for iv_use in uses.iter().map(|&iv_use| iv_use as usize) {
            self.trail.push((iv_use, self.chosen[iv_use]));
            let cheapest = (self.fuel > 0).then(|| self.cheapest(iv_use, banned)).flatten();
            self.chosen[iv_use] = cheapest.unwrap_or(self.chosen[iv_use]);
            self.take(self.chosen[iv_use]);
        }
    }

    /// The choice that adds the least to the total; of equals, the first.
    fn cheapest(&mut self, iv_use: usize, banned: Option<ItemId>) -> Option<usize> {
        let (problem, mut best, mut least) = (self.problem, None, i64::MAX);
        let (before, choices) = (self.total(), problem.uses[iv_use].clone());
        for (id, choice) in choices.clone().zip(&problem.choices[choices]) {
            if before + choice.cost >= least
                || banned.is_some_and(|banned| choice.variables.contains(&banned))
            {
                continue;
            }
            let (mut cost, mut registers, mut is_whole) =
                (self.cost + choice.cost, self.registers, true);
            for &missing in choice.items.iter().filter(|&&item| self.holders[item as usize] == 0) {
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
        self.fuel = self.fuel.saturating_sub(problem.uses[iv_use].len());
        best
    }

    fn total_with(&mut self, choice: usize) -> i64 {
        self.take(choice);
        let total = self.total();
        self.give_up(choice);
        total
    }

    fn take(&mut self, choice: usize) {
        self.cost += self.problem.choices[choice].cost;
        self.hold(&self.problem.choices[choice].items);
    }

    fn give_up(&mut self, choice: usize) {
        self.cost -= self.problem.choices[choice].cost;
        self.let_go(&self.problem.choices[choice].items);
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
