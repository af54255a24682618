//! Bounds an unknown under linear constraints, by Fourier–Motzkin elimination over the integers.
//!
//! ```text
//! 20·d + j - j' = 0        0 <= j <= 19        0 <= j' <= 19
//! ```
//!
//! To eliminate `j` is to combine the rows that have it, two by two, so that it cancels; and then
//! `j'`. That leaves `-19 <= 20·d <= 19`, and since `d` is an integer, `d = 0`. Each new row follows
//! from the old ones, so every solution stays within the bounds found; the converse need not hold.
//! These are the equality step and the real shadow of Pugh's Omega test.
//!
//! A product of variables is an unknown like any other here.

use smallvec::{SmallVec, smallvec};

use crate::interval::{Interval, gcd, product};
use crate::limits;
use crate::polynomial::Monomial;
use crate::rows::Row;

/// What is left when all unknowns but one are eliminated.
#[derive(Clone, Copy)]
pub(crate) struct Shadow {
    /// It holds that unknown in every solution.
    pub(crate) range: Interval,
    /// No step can have lost a contradiction.
    pub(crate) is_exact: bool,
}

/// The rows as a dense matrix. The wanted unknown has column 0.
struct Tableau {
    /// For each column, what the rows that have no other say.
    bounds: SmallVec<[Interval; 24]>,
    lines: Vec<Line>,
    /// The coefficients of all lines that there have been.
    cells: Vec<i128>,
    is_exact: bool,
}

/// A row of the tableau.
#[derive(Clone, Copy)]
struct Line {
    /// Where its coefficients start.
    start: usize,
    /// A bit for each that is not zero.
    mask: u64,
    range: Interval,
}

fn columns(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let column = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        column
    })
}

/// Eliminates all unknowns but `wanted`. `None` if the rows have no solution.
pub(crate) fn project<'r>(
    rows: impl Iterator<Item = &'r Row> + Clone,
    wanted: Monomial,
) -> Option<Shadow> {
    let rows = rows.filter(|row| row.range != Interval::ANY);
    let mut unknowns: SmallVec<[Monomial; 24]> = smallvec![wanted];
    for &(unknown, _) in rows.clone().flat_map(|row| row.form.terms()) {
        if !unknowns.contains(&unknown) && unknowns.len() < u64::BITS as usize {
            unknowns.push(unknown);
        }
    }
    let mut tableau = Tableau {
        bounds: smallvec![Interval::ANY; unknowns.len()],
        lines: Vec::with_capacity(32),
        cells: Vec::with_capacity(48 * unknowns.len()),
        is_exact: true,
    };
    // Bounds come first, since they make many other rows needless.
    let is_bound = |row: &&Row| row.form.terms().len() <= 1;
    for row in rows.clone().filter(is_bound).chain(rows.filter(|row| !is_bound(row))) {
        let column = |term: &(Monomial, i128)| unknowns.iter().position(|&it| it == term.0);
        let terms = row.form.terms().iter().map(|term| Some((column(term)?, term.1)));
        match terms.collect::<Option<SmallVec<[_; 4]>>>().as_deref() {
            _ if row.range.is_empty() => return None,
            Some(&[(column, 1)]) => tableau.bound(column, row.range)?,
            Some(terms) => {
                let line = tableau.line(terms.iter().copied(), row.range);
                tableau.admit(line)?;
            }
            None => {}
        }
    }
    while tableau.step()? && tableau.lines.len() <= limits::ROWS {}
    Some(Shadow { range: tableau.bounds[0], is_exact: tableau.is_exact })
}

impl Tableau {
    fn cell(&self, line: Line, column: usize) -> i128 {
        self.cells[line.start + column]
    }

    fn line(&mut self, terms: impl IntoIterator<Item = (usize, i128)>, range: Interval) -> Line {
        let (start, mut mask) = (self.cells.len(), 0);
        self.cells.resize(start + self.bounds.len(), 0);
        for (column, coefficient) in terms {
            self.cells[start + column] = coefficient;
            mask |= u64::from(coefficient != 0) << column;
        }
        Line { start, mask, range }
    }

    fn bound(&mut self, column: usize, range: Interval) -> Option<()> {
        self.bounds[column] = self.bounds[column].meet(range);
        (!self.bounds[column].is_empty()).then_some(())
    }

    /// Adds a line, without what is known already. `None` if it cannot hold.
    fn admit(&mut self, mut line: Line) -> Option<()> {
        let Some(first) = columns(line.mask).next() else {
            return line.range.contains(0).then_some(());
        };
        let leading = self.cell(line, first);
        let content = columns(line.mask).fold(leading, |all, it| gcd(all, self.cell(line, it)));
        let content = content * leading.signum();
        if content != 1 {
            for cell in columns(line.mask).map(|column| line.start + column) {
                self.cells[cell] =
                    if content == -1 { -self.cells[cell] } else { self.cells[cell] / content };
            }
            line.range = line.range.divided(content);
        }
        if line.mask.is_power_of_two() {
            return self.bound(first, line.range);
        }
        let parts =
            columns(line.mask).map(|column| self.bounds[column].scaled(self.cell(line, column)));
        let implied = parts.fold(Interval::ZERO, |sum, part| sum + part);
        let is_twin = |&other: &Line| {
            other.mask == line.mask
                && columns(line.mask).all(|it| self.cell(line, it) == self.cell(other, it))
        };
        if let Some(twin) = self.lines.iter().position(is_twin) {
            line.range = line.range.meet(self.lines.swap_remove(twin).range);
        }
        let Interval { lo, hi } = line.range.meet(implied);
        if lo > hi {
            return None;
        }
        line.range = match lo == hi && line.range.as_point().is_some() {
            true => line.range,
            false => Interval::new(
                if lo > implied.lo { lo } else { i128::MIN },
                if hi < implied.hi { hi } else { i128::MAX },
            ),
        };
        if line.range != Interval::ANY {
            self.lines.push(line);
        }
        Some(())
    }

    /// Admits `scale · a + factor · b`, unless that says nothing or overflows.
    fn combine(&mut self, a: Line, scale: i128, b: Line, factor: i128) -> Option<()> {
        let range = a.range.scaled(scale) + b.range.scaled(factor);
        if range == Interval::ANY {
            return Some(());
        }
        let mut line = self.line([], range);
        for column in columns(a.mask | b.mask) {
            let parts =
                product(self.cell(a, column), scale).zip(product(self.cell(b, column), factor));
            let sum = parts.and_then(|(a, b)| a.checked_add(b)).filter(|&sum| sum != i128::MIN);
            let Some(sum) = sum else { return Some(()) };
            self.cells[line.start + column] = sum;
            line.mask |= u64::from(sum != 0) << column;
        }
        self.admit(line)
    }

    /// Admits what follows from two lines that have the column, without it.
    fn cancel(&mut self, a: Line, b: Line, column: usize) -> Option<()> {
        let (left, right) = (self.cell(a, column), self.cell(b, column));
        match gcd(left, right) {
            1 => self.combine(a, right, b, -left),
            common => self.combine(a, right / common, b, -left / common),
        }
    }

    /// Takes out all that is said of a column.
    fn take(&mut self, column: usize) -> SmallVec<[Line; 8]> {
        let mut lines: SmallVec<_> =
            self.lines.extract_if(.., |it| it.mask >> column & 1 == 1).collect();
        let range = std::mem::replace(&mut self.bounds[column], Interval::ANY);
        if range != Interval::ANY {
            lines.push(self.line([(column, 1)], range));
        }
        lines
    }

    /// Eliminates a column, or comes closer to that. False if none is left.
    fn step(&mut self) -> Option<bool> {
        let equalities = self.lines.iter().filter(|line| line.range.as_point().is_some());
        let pivots = equalities.flat_map(|&line| columns(line.mask & !1).map(move |it| (line, it)));
        let cost = |&(line, column): &(Line, usize)| {
            (self.cell(line, column).abs(), line.mask.count_ones())
        };
        if let Some((equality, column)) = pivots.min_by_key(cost) {
            self.solve(equality, column)?;
        } else if let Some((column, is_exact)) = self.cheapest_column() {
            self.is_exact &= is_exact;
            let lines = self.take(column);
            for (position, &a) in lines.iter().enumerate() {
                lines[..position].iter().try_for_each(|&b| self.cancel(a, b, column))?;
            }
        } else {
            return Some(false);
        }
        Some(true)
    }

    /// Removes a column with an equality in which it has the least coefficient, or makes the others less.
    ///
    /// `3·x + 7·y = 1` is `3·x' + y = 1` for `x' = x + 2·y`, which is an integer just when `x` is. Such steps
    /// of Euclid's algorithm lead to a coefficient of one, and then nothing is lost by substituting.
    fn solve(&mut self, equality: Line, column: usize) -> Option<()> {
        let (scale, others) = (self.cell(equality, column), equality.mask & !(1 << column));
        let lines = self.take(column);
        if scale.abs() == 1 || others == 1 {
            let mut lines = lines.into_iter().filter(|line| line.start != equality.start);
            return lines.try_for_each(|line| self.cancel(line, equality, column));
        }
        let quotients = columns(others).map(|it| (it, self.cell(equality, it) / scale));
        let shift = self.line(quotients.collect::<SmallVec<[_; 8]>>(), Interval::ZERO);
        lines
            .into_iter()
            .try_for_each(|line| self.combine(line, 1, shift, -self.cell(line, column)))
    }

    /// The column whose elimination adds the fewest lines, among those where it is exact if there are
    /// any: where all lower or all upper bounds have a coefficient of one.
    fn cheapest_column(&self) -> Option<(usize, bool)> {
        // For lower and for upper bounds: how many each column has, and which have a scaled one.
        let (mut counts, mut scaled, mut used) = ([[0i16; 64]; 2], [0u64; 2], 0);
        for &line in &self.lines {
            used |= line.mask;
            for column in columns(line.mask) {
                let scale = self.cell(line, column);
                for (end, bound) in [line.range.lower(), line.range.upper()].into_iter().enumerate()
                {
                    let side = end ^ usize::from(scale < 0);
                    counts[side][column] += i16::from(bound.is_some());
                    scaled[side] |= u64::from(bound.is_some() && scale.abs() != 1) << column;
                }
            }
        }
        let is_exact = |column: usize| {
            (scaled[0] & scaled[1]) >> column & 1 == 0 || self.bounds[column].as_point().is_some()
        };
        let cost = |&column: &usize| {
            let (lower, upper) = (i32::from(counts[0][column]), i32::from(counts[1][column]));
            (self.bounds[column].as_point().is_none(), !is_exact(column), lower * upper)
        };
        columns(used & !1).min_by_key(cost).map(|column| (column, is_exact(column)))
    }
}
