//! Systems of constraints on integers, and the search for a proof that one has no solution.
//!
//! ```text
//! for (i = 0; i < min(n, 8); i++) a[i + 8] = a[i];
//!
//! 0 <= i < m      0 <= i' < m      m <= n      m <= 8      m = n or m = 8      i + 8 = i'
//! ```
//!
//! A system is a set of rows that all hold, of choices between further rows, and of wraps, which say
//! what a machine integer is. Its *relaxation* forgets the choices, and takes each product for an
//! unknown of its own. If that has no solution, as here, then the system has none. Otherwise the search
//! splits into cases that cover all solutions, and goes on with each. It ends at the first case that
//! it can neither refute nor split. That may be deep down, so an example is a quicker way to fail.

mod examples;
mod pitches;

pub(crate) use examples::Example;

use crate::elimination::{Shadow, project};
use crate::interval::Interval;
use crate::limits;
use crate::polynomial::{Monomial, Poly, Var};
use crate::rows::{Bounds, Row};

/// Stands for a polynomial whose bounds are sought.
const OBJECTIVE: Var = Var::MAX;

/// Sets of rows, one of which holds.
pub(crate) type Choice = Vec<Vec<Row>>;

/// `var = exact - modulus · laps`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Wrap {
    pub(crate) var: Var,
    pub(crate) exact: Poly,
    pub(crate) modulus: i128,
    pub(crate) laps: Var,
}

impl Wrap {
    fn rough_laps(&self, bounds: &Bounds) -> Interval {
        bounds.of_poly(&(&self.exact - &Poly::var(self.var))).divided(self.modulus)
    }
    /// A wide wrap, which may make many laps, bounds nothing, and its products make elimination slow.
    fn is_narrow(&self, bounds: &Bounds) -> bool {
        self.rough_laps(bounds).within(Interval::around_zero(limits::LAPS))
    }

    /// Whether it is computed from several unknowns.
    fn relates(&self) -> bool {
        self.exact.vars().nth(1).is_some()
    }

    fn row(&self) -> Row {
        let wrapped = self.exact.combined(1, &Poly::var(self.laps), -self.modulus);
        Row::zero(&wrapped - &Poly::var(self.var))
    }
}

/// Constraints that hold together.
#[derive(Clone, Debug, Default)]
pub(crate) struct System {
    rows: Vec<Row>,
    choices: Vec<Choice>,
    wraps: Vec<Wrap>,
    /// The variables that have been replaced, in that order.
    solved: Vec<(Var, Poly)>,
    /// The variables that change as loops run. Arrays have pitches that do not.
    moving: Vec<Var>,
}

impl System {
    pub(crate) fn add(&mut self, row: Row) {
        match self.solved.iter().any(|(var, _)| row.form.mentions(*var)) {
            true => self.insert(Row::new(self.reduced(&row.form), row.range)),
            false => self.insert(row),
        }
    }

    /// Keeps one row for each form.
    fn insert(&mut self, row: Row) {
        match self.rows.iter_mut().find(|known| known.form == row.form) {
            Some(known) => known.range = known.range.meet(row.range),
            None if row.range == Interval::ANY => {}
            None => self.rows.push(row),
        }
    }

    pub(crate) fn with(&self, rows: impl IntoIterator<Item = Row>) -> Self {
        let mut system = self.clone();
        rows.into_iter().for_each(|row| system.add(row));
        system
    }

    pub(crate) fn add_choice(&mut self, choice: Choice) {
        if !self.choices.contains(&choice) {
            self.choices.push(choice);
        }
    }

    pub(crate) fn add_wrap(&mut self, wrap: Wrap) {
        if self.wraps.iter().all(|known| known.var != wrap.var) {
            self.wraps.push(wrap);
        }
    }

    pub(crate) fn add_moving(&mut self, var: Var) {
        self.moving.push(var);
    }

    /// Adds all that another system says, with its variables renamed.
    pub(crate) fn absorb(&mut self, other: &Self, name: &impl Fn(Var) -> Var) {
        let known = self.solved.clone();
        let poly = |poly: &Poly| reduced(&poly.renamed(name), &known);
        let rows = |rows: &Vec<Row>| -> Vec<Row> {
            rows.iter().map(|row| Row::new(poly(&row.form), row.range)).collect()
        };
        for row in &other.rows {
            self.add(Row::new(row.form.renamed(name), row.range));
        }
        other.choices.iter().for_each(|choice| self.add_choice(choice.iter().map(rows).collect()));
        self.moving.extend(other.moving.iter().copied().map(name));
        for wrap in &other.wraps {
            let (var, laps, exact) = (name(wrap.var), name(wrap.laps), poly(&wrap.exact));
            if !self.is_solved(var) {
                self.add_wrap(Wrap { var, exact, laps, ..*wrap });
            }
        }
        for (var, value) in &other.solved {
            let (var, value) = (name(*var), self.reduced(&value.renamed(name)));
            match self.is_solved(var) || value.mentions(var) {
                true => self.add(Row::zero(&Poly::var(var) - &value)),
                false => self.substitute(var, value),
            }
        }
    }

    /// Each variable that it speaks of, some of them many times.
    pub(crate) fn vars(&self) -> impl Iterator<Item = Var> {
        let rows = self.rows.iter().chain(self.choices.iter().flatten().flatten());
        let polys = rows.map(|row| &row.form).chain(self.wraps.iter().map(|wrap| &wrap.exact));
        polys.flat_map(Poly::vars)
    }

    pub(crate) fn has_wraps(&self) -> bool {
        !self.wraps.is_empty()
    }

    fn is_solved(&self, var: Var) -> bool {
        self.solved.iter().any(|solved| solved.0 == var)
    }

    /// The polynomial without the variables that have been replaced.
    pub(crate) fn reduced(&self, poly: &Poly) -> Poly {
        reduced(poly, &self.solved)
    }

    fn substitute(&mut self, var: Var, value: Poly) {
        if let Some(position) = self.wraps.iter().position(|wrap| wrap.var == var) {
            let wrap = self.wraps.remove(position);
            self.insert(wrap.row());
        }
        let changed = |row: &Row| Row::new(row.form.substituted(var, &value), row.range);
        for row in self.rows.extract_if(.., |row| row.form.mentions(var)).collect::<Vec<_>>() {
            self.insert(changed(&row));
        }
        for row in self.choices.iter_mut().flatten().flatten().filter(|row| row.form.mentions(var))
        {
            *row = changed(row);
        }
        for wrap in self.wraps.iter_mut().filter(|wrap| wrap.exact.mentions(var)) {
            wrap.exact = wrap.exact.substituted(var, &value);
        }
        self.solved.push((var, value));
    }

    /// Replaces the variables that linear equalities define, so that equal products look equal.
    fn use_equalities(&mut self) {
        loop {
            let solution = |row: &Row| {
                let constant = row.range.as_point().filter(|_| row.form.is_linear())?;
                let units = row.form.terms().iter().filter(|term| term.1.abs() == 1);
                let (_, var, sign) = (units.flat_map(|&(unit, sign)| unit.vars().zip([sign])))
                    .map(|(var, sign)| (self.moving.contains(&var), var, sign))
                    .max()?;
                Some((var, Poly::var(var).combined(1, &row.form.plus(-constant), -sign)))
            };
            let Some((var, value)) = self.rows.iter().find_map(solution) else { return };
            self.substitute(var, value);
        }
    }

    /// Eliminates from the relaxation, with `more` rows. `None` if it has no solution.
    fn shadow(&self, more: impl IntoIterator<Item = Row>) -> Option<Shadow> {
        let mut more: Vec<Row> = self.wraps.iter().map(Wrap::row).chain(more).collect();
        let terms = self.rows.iter().chain(&more).flat_map(|row| row.form.terms());
        let products: Vec<_> = terms.map(|term| term.0).filter(|it| !it.is_linear()).collect();
        if !products.is_empty() {
            let mut bounds = Bounds::from_rows(&self.rows);
            more.iter().filter(|row| row.form.is_linear()).for_each(|row| bounds.narrow(row));
            bound_products(products, &bounds, &mut more);
        }
        project(self.rows.iter().chain(&more), Monomial::of(OBJECTIVE))
    }

    /// Whether the relaxation shows that the rows cannot hold too. They have no replaced variable.
    pub(crate) fn excludes(&self, rows: impl IntoIterator<Item = Row>) -> bool {
        self.shadow(rows).is_none()
    }

    /// An interval that holds the polynomial in every solution. It is empty if there is none.
    pub(crate) fn range_of(&self, poly: &Poly) -> Interval {
        let poly = self.reduced(poly);
        if let Some(constant) = poly.as_constant() {
            return Interval::point(constant);
        }
        let shadow = self.shadow([Row::zero(&poly - &Poly::var(OBJECTIVE))]);
        shadow.map_or(Interval::EMPTY, |shadow| shadow.range)
    }

    /// The same by interval arithmetic, which is quicker and may be wider.
    pub(crate) fn rough_range_of(&self, poly: &Poly) -> Interval {
        Bounds::from_rows(&self.rows).of_poly(&self.reduced(poly))
    }

    /// Whether the polynomial lies within the limits in every solution.
    pub(crate) fn keeps_within(&self, poly: &Poly, limits: Interval) -> bool {
        self.rough_range_of(poly).within(limits) || self.range_of(poly).within(limits)
    }

    /// Puts the exact value in the place of each wrap whose laps are known, and makes each choice that
    /// has only one way left. One may depend on another, so this goes round a few times. The first round
    /// is by intervals alone, and leaves less for elimination to do.
    pub(crate) fn settle(&mut self) {
        for round in 0..limits::SETTLING_ROUNDS {
            let open = self.wraps.len() + self.choices.len();
            if open == 0 {
                return;
            }
            let bounds = Bounds::from_rows(&self.rows);
            for mut choice in std::mem::take(&mut self.choices) {
                choice.retain(|rows| rows.iter().all(|row| bounds.allows(row)));
                match choice.len() {
                    1 => choice.into_iter().flatten().for_each(|row| self.insert(row)),
                    _ => self.choices.push(choice),
                }
            }
            self.settle_wraps(round > 0);
            if round > 0 && self.wraps.len() + self.choices.len() == open {
                return;
            }
        }
    }

    /// Operands have lower variables, so they are settled first.
    fn settle_wraps(&mut self, may_eliminate: bool) {
        self.wraps.sort_by_key(|wrap| wrap.var);
        let (mut bounds, mut position) = (None, 0);
        while let Some(wrap) = self.wraps.get(position) {
            let known = bounds.get_or_insert_with(|| Bounds::from_rows(&self.rows));
            let eliminate = || {
                if !may_eliminate {
                    return None;
                }
                let mut plain = self.clone();
                plain.wraps.retain(|other| other.var == wrap.var || other.is_narrow(known));
                plain.range_of(&Poly::var(wrap.laps)).as_point()
            };
            let Some(laps) = wrap.rough_laps(known).as_point().or_else(eliminate) else {
                position += 1;
                continue;
            };
            self.unwrap(position, laps);
            bounds = None;
        }
    }

    /// Replaces the variable of a wrap that makes this many laps.
    fn unwrap(&mut self, position: usize, laps: i128) {
        let Wrap { var, exact, modulus, .. } = self.wraps.remove(position);
        let value = exact.combined(1, &Poly::constant(modulus), -laps);
        if !value.is_lost() && !value.mentions(var) {
            self.substitute(var, value);
        }
    }

    /// Whether it is shown that there is no solution.
    pub(crate) fn has_no_solution(self) -> bool {
        self.refute(&mut { limits::CASES })
    }

    fn without_wide_wraps(&self) -> Self {
        let mut plain = self.clone();
        if self.has_wraps() {
            let bounds = Bounds::from_rows(&self.rows);
            plain.wraps.retain(|wrap| wrap.is_narrow(&bounds));
        }
        plain
    }

    fn split_at_choice(&mut self) -> Option<Vec<Self>> {
        let choice = self.choices.pop()?;
        Some(choice.into_iter().map(|rows| self.with(rows)).collect())
    }

    /// A case for each number of laps of a wrap that has at most two.
    fn split_at_wrap(&self) -> Option<Vec<Self>> {
        let bounds = (!self.wraps.is_empty()).then(|| Bounds::from_rows(&self.rows))?;
        self.wraps.iter().enumerate().find_map(|(position, wrap)| {
            let laps = wrap.rough_laps(&bounds);
            let case = |laps| {
                let mut case = self.clone();
                case.unwrap(position, laps);
                case
            };
            let is_narrow = laps.upper()?.checked_sub(laps.lower()?)? <= 1;
            is_narrow.then(|| (laps.lo..=laps.hi).map(case).collect())
        })
    }

    fn refute(mut self, fuel: &mut u32) -> bool {
        if self.rows.iter().any(|row| !row.form.is_linear()) {
            self.use_equalities();
        }
        let Some(shadow) = self.shadow([]) else { return true };
        // No split into cases is about wide wraps, so it is in vain if only those can be in the way.
        let is_whole = *fuel == limits::CASES;
        if is_whole && self.without_wide_wraps().example(&[], 1..limits::STARTS).is_some() {
            return false;
        }
        let by_constants = !shadow.is_exact && self.rows.len() <= limits::ROWS_FOR_CONSTANT_PITCH;
        let cases = (self.split_at_pitch(by_constants))
            .or_else(|| self.split_at_choice())
            .or_else(|| self.split_at_wrap());
        cases.is_some_and(|cases| {
            cases.into_iter().all(|case| {
                *fuel = fuel.saturating_sub(1);
                *fuel > 0 && case.refute(fuel)
            })
        })
    }
}

/// Adds linear rows that tie products to their factors.
fn bound_products(mut products: Vec<Monomial>, bounds: &Bounds, rows: &mut Vec<Row>) {
    let mut done = Vec::new();
    while let Some(product) = products.pop() {
        if product.is_linear() || done.contains(&product) {
            continue;
        }
        done.push(product);
        let whole = Poly::term(product, 1);
        rows.push(Row::new(whole.clone(), bounds.of_poly(&whole)));
        // McCormick's inequality: if `x >= a` and `y >= b`, then `(x - a)·(y - b) >= 0`.
        let above_least = |factor: Monomial| {
            let factor = Poly::term(factor, 1);
            let least = bounds.of_poly(&factor).lo;
            (least >= 0).then(|| factor.plus(-least))
        };
        // With two factors, both ways to split give the same row.
        let count = product.vars().count();
        for var in product.vars().take(if count == 2 { 1 } else { count }) {
            let rest = product.without(var).expect("it is a factor");
            if let Some((x, y)) = above_least(Monomial::of(var)).zip(above_least(rest)) {
                rows.push(Row::at_least(&x * &y, 0));
                products.push(rest);
            }
        }
    }
}

fn reduced(poly: &Poly, solved: &[(Var, Poly)]) -> Poly {
    solved.iter().fold(poly.clone(), |poly, (var, value)| match poly.mentions(*var) {
        true => poly.substituted(*var, value),
        false => poly,
    })
}
