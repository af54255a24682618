//! Looks for one solution of a system in small numbers, so that no time is spent on refuting it.
//!
//! ```text
//! for (i = 0; i < n; i++) a[i + m] = a[i];
//!
//! 0 <= i < n      0 <= i' < n      i' - i >= 1      i + m = i'
//! ```
//!
//! Each unknown has a domain, and the rows narrow the domains until none changes: here to `i' >= 1`
//! and `n >= 2`. Then one unknown gets the value nearest to zero, the rows narrow again, and so on, up to
//! `i = 0, i' = 1, m = 1, n = 2`. This is bounds propagation with labelling. Accesses that can meet mostly
//! do so in the first iterations of small arrays. So at a dead end it does not backtrack, but starts
//! again a few times, with other small numbers and in another order.
//!
//! No claim rests on this search. An example only ends an attempt at a proof, and without one the
//! attempt goes on.

use std::ops::Range;

use smallvec::SmallVec;

use super::System;
use crate::interval::Interval;
use crate::limits;
use crate::polynomial::{Monomial, Poly, Var};
use crate::rows::Row;

/// A value for each unknown of a system, with which all of it holds.
pub(crate) struct Example(Vec<(Var, i64)>);

impl Example {
    /// The value of a polynomial, if the example has all of its unknowns.
    pub(crate) fn value(&self, poly: &Poly) -> Option<i128> {
        let of_var = |var| self.0.iter().find(|it| it.0 == var).map(|it| i128::from(it.1));
        poly.terms().iter().try_fold(0i128, |sum, &(monomial, scale)| {
            sum.checked_add(
                monomial.vars().try_fold(scale, |it, var| it.checked_mul(of_var(var)?))?,
            )
        })
    }

    pub(crate) fn satisfies(&self, row: &Row) -> bool {
        self.value(&row.form).is_some_and(|value| row.range.contains(value))
    }
}

/// What later starts try for the unknowns that stay fixed as loops run.
const SIZES: [i64; 4] = [1, 1, 2, 8];

/// The least and the greatest value. Products saturate, far beyond any domain.
type Domain = [i64; 2];
/// A bit for each column.
type Columns = u128;

/// A row, with columns in the place of variables.
#[derive(Clone)]
struct Line {
    terms: Range<usize>,
    columns: Columns,
    range: Interval,
}

#[derive(Clone, Copy)]
struct Term {
    scale: i64,
    factors: [u8; limits::DEGREE],
    degree: u8,
}

#[derive(Clone, Default)]
struct Labelling {
    /// These two have an entry for each column.
    vars: Vec<Var>,
    domains: Vec<Domain>,
    lines: Vec<Line>,
    terms: Vec<Term>,
    /// The columns that have changed since the lines last narrowed them.
    changed: Columns,
}

impl System {
    /// A solution of the system and of `more` rows, which have no replaced variable. Start 0 takes the
    /// least numbers, and each other has its own luck.
    pub(crate) fn example(&self, more: &[Row], mut starts: Range<u32>) -> Option<Example> {
        let mut search = Labelling::default();
        more.iter().chain(&self.rows).try_for_each(|row| search.add(row))?;
        self.wraps.iter().try_for_each(|wrap| search.add(&wrap.row()))?;
        search.propagate()?;

        self.wraps.iter().try_for_each(|wrap| search.label(wrap.laps, 0))?;
        starts.find_map(|start| self.complete(search.clone(), start))
    }

    /// What makes the system linear is decided first: choices, and then the pitches of arrays or the
    /// iterations, by turns. What is computed from several others comes last, and mostly follows.
    fn complete(&self, mut search: Labelling, start: u32) -> Option<Example> {
        for (position, choice) in (0..).zip(&self.choices) {
            let first = scatter(position, start) as usize % choice.len().max(1);
            let mut ways = choice[first..].iter().chain(&choice[..first]);
            ways.find_map(|rows| search.attempt(|it| rows.iter().try_for_each(|row| it.add(row))))?;
        }
        let products = search.terms.iter().filter(|term| term.degree > 1);
        let factors = products.flat_map(Term::factors).fold(0, |all: Columns, it| all | 1 << it);
        let rank = |(column, &var): (usize, &Var)| {
            let is_fixed = !self.moving.contains(&var);
            let is_pitch = is_fixed && factors >> column & 1 == 1 && start.is_multiple_of(2);
            let follows = self.wraps.iter().any(|wrap| wrap.var == var && wrap.relates());
            (follows, !is_pitch, is_fixed, scatter(var, start), var)
        };
        let mut order: Vec<_> = search.vars.iter().enumerate().map(rank).collect();
        order.sort_unstable();
        for (.., is_fixed, luck, var) in order {
            search.label(
                var,
                if is_fixed && start > 0 { SIZES[usize::from(luck) % SIZES.len()] } else { 0 },
            )?;
        }
        Some(Example(search.vars.into_iter().zip(search.domains.iter().map(|it| it[0])).collect()))
    }
}

/// A number that looks random, and is zero for the first start.
fn scatter(key: u16, start: u32) -> u8 {
    let mixed = (u32::from(key) + 1).wrapping_mul(start).wrapping_mul(0x9e37_79b9);
    ((mixed ^ mixed >> 15).wrapping_mul(0x9e37_79b9) >> 24) as u8
}

fn saturated(number: i128) -> i64 {
    number.clamp((-i64::MAX).into(), i64::MAX.into()) as i64
}

fn scaled([lo, hi]: Domain, scale: i64) -> Domain {
    let (a, b) = (lo.saturating_mul(scale), hi.saturating_mul(scale));
    [a.min(b), a.max(b)]
}

impl Term {
    fn factors(&self) -> impl Iterator<Item = usize> {
        self.factors[..self.degree.into()].iter().map(|&column| column.into())
    }

    fn values(&self, domains: &[Domain]) -> Domain {
        if self.degree == 1 {
            return scaled(domains[usize::from(self.factors[0])], self.scale);
        }
        self.factors().fold([self.scale; 2], |product, column| {
            let [a, b] = domains[column].map(|end| scaled(product, end));
            [a[0].min(b[0]), a[1].max(b[1])]
        })
    }

    /// The term as a multiple of its only factor that has no value yet.
    fn as_multiple(&self, domains: &[Domain]) -> Option<(usize, i64)> {
        let (mut open, mut scale) = (None, self.scale);
        for column in self.factors() {
            match domains[column] {
                [lo, hi] if lo == hi => scale = scale.saturating_mul(lo),
                _ if open.replace(column).is_some() => return None,
                _ => {}
            }
        }
        open.map(|column| (column, scale))
    }
}

impl Labelling {
    fn column(&mut self, var: Var) -> Option<usize> {
        let column = self.vars.iter().position(|&it| it == var).unwrap_or_else(|| {
            self.vars.push(var);
            self.domains.push([-limits::EXAMPLE_VALUES, limits::EXAMPLE_VALUES]);
            self.vars.len() - 1
        });
        (column < Columns::BITS as usize).then_some(column)
    }

    fn term(&mut self, monomial: Monomial, scale: i128) -> Option<Term> {
        let mut term = Term { scale: saturated(scale), factors: [0; _], degree: 0 };
        for var in monomial.vars() {
            term.factors[usize::from(term.degree)] = self.column(var)? as u8;
            term.degree += 1;
        }
        Some(term)
    }

    /// Here and below, `None` is a dead end.
    fn add(&mut self, row: &Row) -> Option<()> {
        match *row.form.terms() {
            _ if row.range.is_empty() => return None,
            _ if row.range == Interval::ANY => return Some(()),
            [(unknown, 1)] if unknown.is_linear() => {
                let column = self.column(unknown.vars().next()?)?;
                return self.restrict(column, [row.range.lo, row.range.hi].map(saturated));
            }
            _ => {}
        }
        let (start, mut columns) = (self.terms.len(), 0);
        for &(monomial, scale) in row.form.terms() {
            let term = self.term(monomial, scale)?;
            term.factors().for_each(|column| columns |= 1 << column);
            // A term that saturated could not be narrowed. This also rules out laps of 64 bits.
            if term.degree == 1 && scale.abs() > (1 << 24) {
                let most = (1 << 60) / term.scale.abs();
                self.restrict(term.factors[0].into(), [-most, most])?;
            }
            self.terms.push(term);
        }
        self.lines.push(Line { terms: start..self.terms.len(), columns, range: row.range });
        self.changed |= columns;
        Some(())
    }

    fn restrict(&mut self, column: usize, [lo, hi]: Domain) -> Option<()> {
        let old = self.domains[column];
        let new = [old[0].max(lo), old[1].min(hi)];
        if new != old {
            self.domains[column] = new;
            self.changed |= 1 << column;
        }
        (new[0] <= new[1]).then_some(())
    }

    /// Narrows until nothing changes. Bounds that creep on and on mostly do so towards a contradiction.
    fn propagate(&mut self) -> Option<()> {
        for _ in 0..limits::PROPAGATIONS {
            let changed = std::mem::take(&mut self.changed);
            if changed == 0 {
                return Some(());
            }
            for line in 0..self.lines.len() {
                if self.lines[line].columns & (changed | self.changed) != 0 {
                    self.narrow(line)?;
                }
            }
        }
        None
    }

    /// No term can rise or fall by more than the room that the others leave at their best.
    fn narrow(&mut self, line: usize) -> Option<()> {
        let Line { ref terms, range, .. } = self.lines[line];
        let (terms, mut least, mut most, mut widest) = (terms.clone(), 0, 0, 0);
        for term in &self.terms[terms.clone()] {
            let [lo, hi] = term.values(&self.domains).map(i128::from);
            (least, most, widest) = (least + lo, most + hi, widest.max(hi - lo));
        }
        let (rise, fall) = (range.hi.saturating_sub(least), most.saturating_sub(range.lo));
        if rise < 0 || fall < 0 {
            return None;
        }
        if widest <= rise.min(fall) {
            return Some(());
        }
        for position in terms {
            let multiple = self.terms[position].as_multiple(&self.domains);
            let Some((column, scale)) = multiple.filter(|it| it.1 != 0) else { continue };
            let ([lo, hi], size) = (self.domains[column], scale.saturating_abs());
            let (up, down) = if scale > 0 { (rise, fall) } else { (fall, rise) };
            let limit = |room| match saturated(room) {
                room if size == 1 || room == i64::MAX => room,
                room => room / size,
            };
            self.restrict(column, [hi.saturating_sub(limit(down)), lo.saturating_add(limit(up))])?;
        }
        Some(())
    }

    /// Makes a decision, and takes it back if it leads straight to a dead end.
    fn attempt(&mut self, decide: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let (domains, lines) = (SmallVec::<[_; 64]>::from_slice(&self.domains), self.lines.len());
        let outcome = decide(self).and_then(|()| self.propagate());
        if outcome.is_none() {
            self.vars.truncate(domains.len());
            self.domains.clear();
            self.domains.extend_from_slice(&domains);
            self.terms.truncate(self.lines[..lines].last().map_or(0, |line| line.terms.end));
            self.lines.truncate(lines);
            self.changed = 0;
        }
        outcome
    }

    /// Gives a variable the value nearest to the target, or one of a few ever further from that.
    fn label(&mut self, var: Var, target: i64) -> Option<()> {
        let column = self.column(var)?;
        let [lo, hi] = self.domains[column];
        if lo == hi {
            return Some(());
        }
        let nearest = target.clamp(lo, hi);
        let away = if nearest < hi { 1 } else { -1 };
        let mut values = limits::LABELS.into_iter().map(|steps| nearest + away * steps);
        values.find_map(|value| self.attempt(|it| it.restrict(column, [value; 2])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rows of `m·(i' - i) = j - j'`, for `i < i'` and for `j` and `j'` up to `m + excess`.
    fn rows_of_an_array(excess: i128) -> Vec<Row> {
        let [m, i, later, j, other] = [2, 4, 5, 6, 7].map(Poly::var);
        let lead = &later - &i;
        let mut rows = vec![Row::zero(&(&m * &lead) - &(&j - &other)), Row::at_least(lead, 1)];
        rows.push(Row::at_least(m.clone(), 3));
        for column in [j, other] {
            rows.extend([Row::at_most(&column - &m, excess), Row::at_least(column, 0)]);
        }
        rows
    }

    #[test]
    fn an_example_satisfies_every_row() {
        let example = |rows: &[Row]| System::default().example(rows, 0..limits::STARTS);
        let rows = rows_of_an_array(0);
        let found = example(&rows).expect("a row reaches into the next");
        assert!(rows.iter().all(|row| found.satisfies(row)));
        assert!(example(&rows_of_an_array(-1)).is_none());
    }
}
