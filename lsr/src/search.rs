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
type Offers = SmallVec<[(u32, u32); 8]>;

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
#[derive(Clone)]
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

    /// For each variable, the least that a solution with it can cost. Either it is the only one, and
    /// serves all the uses that need any, or there is a second variable to pay for.
    fn lower_bounds(&self, served: &[Offers], floors: &[i64]) -> Vec<i64> {
        let floor: i64 = floors.iter().sum();
        let is_useful = |&variable: &usize| !served[variable].is_empty();
        let cheapest = (0..self.variables).filter(is_useful).map(|it| self.items[it].cost).min();
        // Choices that rest on no variable come first.
        let needs_variable = |iv_use: usize| {
            let first = &self.choices[self.uses[iv_use].clone()];
            first.iter().take(2).all(|choice| !choice.variables.is_empty())
        };
        let dependent = (0..self.uses.len()).filter(|&iv_use| needs_variable(iv_use)).count();
        let bound = |variable: usize| {
            let (mut covered, mut excess, mut dearest_item) = (0, 0, 0);
            for offers in served[variable].chunk_by(|a, b| a.0 == b.0) {
                let iv_use = offers[0].0 as usize;
                if !needs_variable(iv_use) {
                    continue;
                }
                let choices = offers.iter().map(|offer| &self.choices[offer.1 as usize]);
                covered += 1;
                excess += choices.map(|choice| choice.cost - floors[iv_use]).min().unwrap_or(0);
                if let [(_, only)] = *offers
                    && let Some(&item) = self.choices[only as usize].items.last()
                    && item as usize != variable
                {
                    dearest_item = dearest_item.max(self.items[item as usize].cost);
                }
            }
            let alone = if covered == dependent { excess + dearest_item } else { i64::MAX };
            floor + self.items[variable].cost + alone.min(cheapest.unwrap_or(0))
        };
        (0..self.variables).map(|it| if is_useful(&it) { bound(it) } else { i64::MAX }).collect()
    }

    fn spilling(&self, registers: i64) -> i64 {
        self.spill * (registers - self.free_registers).max(0)
    }
}

struct Search<'p> {
    problem: &'p Problem,
    /// For each variable, the choices that rest on it, each after its use, in order.
    served: Vec<Offers>,
    /// For each use, the least cost of any of its choices, items aside.
    floors: Vec<i64>,
    /// For each variable, the least that any solution with it can cost.
    least_with: Vec<i64>,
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
        served.resize_with(problem.variables, Offers::new);
        let mut floors = vec![i64::MAX; problem.uses.len()];
        for (iv_use, choices) in problem.uses.iter().enumerate() {
            for (id, choice) in choices.clone().zip(&problem.choices[choices.clone()]) {
                floors[iv_use] = floors[iv_use].min(choice.cost);
                for &variable in &choice.variables {
                    served[variable as usize].push((iv_use as u32, id as u32));
                }
            }
        }
        let fuel =
            limits::FUEL + limits::FUEL_PER_CHOICE * (problem.choices.len() + problem.items.len());
        let holders = vec![0; problem.items.len()];
        let mut search = Self {
            problem,
            least_with: problem.lower_bounds(&served, &floors),
            served,
            floors,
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
        if self.least_with[variable as usize] >= before {
            return false;
        }
        let offers = Offers::from_slice(&self.served[variable as usize]);
        let by_use = || offers.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0 as usize, same));
        let mut rivals = SmallVec::<[ItemId; 8]>::new();
        for (iv_use, _) in by_use() {
            for &rival in &problem.choices[self.chosen[iv_use]].variables {
                if rivals.last() != Some(&rival) {
                    rivals.push(rival);
                }
            }
        }
        rivals.sort_unstable();
        rivals.dedup();
        self.hold(&[variable]);
        // All give up their choices first, so that what they shared no longer seems free to each.
        by_use().for_each(|(iv_use, _)| self.give_up(self.chosen[iv_use]));
        for (iv_use, offers) in by_use() {
            let old = self.chosen[iv_use];
            let choices = offers.iter().map(|offer| offer.1 as usize).filter(|&id| id != old);
            let cheapest = self.cheapest(choices.chain([old]), i64::MAX, None);
            self.choose(iv_use, cheapest.unwrap_or(old));
        }
        for rival in rivals {
            if rival != variable && self.holders[rival as usize] > 0 {
                self.drive_out(rival);
            }
        }
        self.let_go(&[variable]);
        self.keep_if_below(before, mark)
    }

    /// Finds other choices for the uses that rest on a variable, if together they are cheaper.
    fn drive_out(&mut self, variable: ItemId) -> bool {
        let (problem, before, mark) = (self.problem, self.total(), self.trail.len());
        let offers = &self.served[variable as usize];
        let mut uses = SmallVec::<[usize; 8]>::new();
        for &(iv_use, id) in offers {
            if self.chosen[iv_use as usize] == id as usize {
                uses.push(iv_use as usize);
            }
        }
        self.fuel = self.fuel.saturating_sub(offers.len());
        uses.iter().for_each(|&iv_use| self.give_up(self.chosen[iv_use]));
        // The total must stay below this, to leave room for the uses that are yet to choose.
        let mut bound = before - uses.iter().map(|&iv_use| self.floors[iv_use]).sum::<i64>();
        let mut is_hopeless = false;
        for iv_use in uses {
            bound += self.floors[iv_use];
            let mut cheapest = None;
            if !is_hopeless && self.fuel > 0 {
                cheapest = self.cheapest(problem.uses[iv_use].clone(), bound, Some(variable));
                is_hopeless = cheapest.is_none() && self.has_other_choice(iv_use, variable);
            }
            self.choose(iv_use, cheapest.unwrap_or(self.chosen[iv_use]));
        }
        self.keep_if_below(before, mark)
    }

    fn has_other_choice(&self, iv_use: usize, variable: ItemId) -> bool {
        let choices = &self.problem.choices[self.problem.uses[iv_use].clone()];
        choices.iter().any(|choice| !choice.variables.contains(&variable))
    }

    /// Takes a choice for a use that has given up its own.
    fn choose(&mut self, iv_use: usize, choice: usize) {
        let old = std::mem::replace(&mut self.chosen[iv_use], choice);
        if old != choice {
            self.trail.push((iv_use, old));
        }
        self.take(choice);
    }

    fn keep_if_below(&mut self, bound: i64, mark: usize) -> bool {
        let is_better = self.total() < bound;
        while !is_better && self.trail.len() > mark {
            let (iv_use, old) = self.trail.pop().expect("the trail is not empty");
            self.take(old);
            self.give_up(self.chosen[iv_use]);
            self.chosen[iv_use] = old;
        }
        is_better
    }

    /// The choice that gives the least total, if that is below `bound`; of equals, the first.
    #[inline]
    fn cheapest(
        &mut self,
        choices: impl Iterator<Item = usize>,
        bound: i64,
        banned: Option<ItemId>,
    ) -> Option<usize> {
        let (problem, before, mut best, mut least) = (self.problem, self.total(), None, bound);
        for id in choices {
            let choice = &problem.choices[id];
            self.fuel = self.fuel.saturating_sub(1);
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
            if total < least || (total == least && best > Some(id)) {
                (best, least) = (Some(id), total);
            }
        }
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
