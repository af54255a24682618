//! Splits an equation between addresses into one for the rows of an array, and one for its columns.
//!
//! ```text
//! for (i = 0; i < n; i++) for (j = 0; j < m; j++) a[i * m + j] = 0;
//!
//! m·(i - i') + (j - j') = 0
//! ```
//!
//! Write the equation as `p·q + r = 0`, where the *pitch* `p` is at least one: here it is `m`. If `q >= 1`
//! then `p·q >= p`, so `p + r <= 0`. That is linear, and `j' < m` refutes it; likewise for `q <= -1`. The
//! case that is left is `i = i'` and `j = j'`. With more dimensions, `q` is split in turn.
//!
//! This is Maslov's delinearisation, as a proof by cases. Any polynomial will do for `p`, so a wrong
//! guess at the array's shape only fails to help.

use std::ops::Range;

use super::System;
use crate::interval::{Interval, gcd};
use crate::limits;
use crate::polynomial::{Monomial, Poly};
use crate::rows::Row;

impl System {
    /// Cases that cover all solutions, each with a simpler equation. A constant pitch can help only where
    /// the elimination was not exact.
    pub(super) fn split_at_pitch(&self, by_constants: bool) -> Option<Vec<Self>> {
        let pitches =
            |row: &Row| match row.range.upper().and_then(|hi| hi.checked_sub(row.range.lower()?)) {
                Some(..=limits::WIDEST_EQUATION) if !row.form.is_linear() => {
                    self.pitches(&row.form)
                }
                Some(width) if by_constants && row.form.terms().len() > 2 => {
                    constant_pitches(&row.form, width)
                }
                _ => Vec::new(),
            };
        let attempts = (self.rows.iter().enumerate().rev()).flat_map(|(position, row)| {
            pitches(row).into_iter().map(move |pitch| (position, pitch))
        });
        attempts.take(limits::PITCHES).find_map(|(position, pitch)| self.split(position, &pitch))
    }

    /// What the variables are multiplied by. That of a moving variable in the innermost dimension is
    /// the likeliest to help.
    fn pitches(&self, form: &Poly) -> Vec<Poly> {
        let mut pitches = Vec::new();
        for var in form.vars() {
            let mut pitch = form.cofactor(var);
            pitch.take_content();
            let degree = pitch.terms().iter().map(|term| term.0.vars().count()).max();
            let moves = pitch.vars().any(|var| self.moving.contains(&var));
            if degree > Some(0) {
                pitches.push((moves, degree, pitch));
            }
        }
        pitches.sort_unstable();
        pitches.dedup();
        pitches.into_iter().map(|(.., pitch)| pitch).collect()
    }

    fn split(&self, position: usize, pitch: &Poly) -> Option<Vec<Self>> {
        let Row { form, range } = &self.rows[position];
        let (form, range) = (&form.plus(-range.lo), &Interval::new(0, range.hi - range.lo));
        // All that is common to the variables of the quotient belongs to the pitch.
        let mut quotient = form.quotient(pitch);
        let constant = quotient.take_constant();
        let content = quotient.take_content();
        let (mut pitch, mut quotient) = (pitch.scaled(content), quotient.plus(constant / content));
        let rest = form - &(&pitch * &quotient);
        if rest.is_lost() || quotient.terms().iter().all(|term| term.0 == Monomial::ONE) {
            return None;
        }

        let mut others = self.clone();
        others.rows.remove(position);
        let plain = others.without_wide_wraps();
        let signs = Some(plain.rough_range_of(&pitch)).filter(|signs| !signs.contains(0));
        let signs = signs.unwrap_or_else(|| plain.range_of(&pitch));
        if signs.hi <= 0 {
            (pitch, quotient) = (-&pitch, -&quotient);
        }
        // To split by sign is in vain unless one of the signs then gets further.
        let if_positive = |pitch: &Poly, quotient: &Poly| {
            let sign = signs.contains(0).then(|| Row::at_least(pitch.clone(), 1));
            let values = plain.with(sign.clone()).quotients(pitch, quotient, &rest, *range)?;
            let case = |value: i128| {
                let rest = Row::new(rest.combined(1, pitch, value), *range);
                others.with(sign.iter().cloned().chain([Row::zero(quotient.plus(-value)), rest]))
            };
            Some(values.map(case).collect::<Vec<_>>())
        };
        let mut cases = if_positive(&pitch, &quotient)?;
        if signs.contains(0) {
            cases.push(others.with([Row::zero(pitch.clone()), Row::new(rest.clone(), *range)]));
        }
        if signs.lo < 0 && signs.hi > 0 {
            cases.extend(if_positive(&-&pitch, &-&quotient)?);
        }
        Some(cases)
    }

    /// The values of the quotient with which `pitch · quotient + rest` can lie in the range,
    /// if they are few. The pitch is positive.
    fn quotients(
        &self,
        pitch: &Poly,
        quotient: &Poly,
        rest: &Poly,
        range: Interval,
    ) -> Option<Range<i128>> {
        let at = |value: i128| rest.combined(1, pitch, value);
        let is_above = |&value: &i128| {
            self.excludes([
                Row::at_least(quotient.clone(), value),
                Row::at_most(at(value), range.hi),
            ])
        };
        let is_below = |&value: &i128| {
            self.excludes([
                Row::at_most(quotient.clone(), value),
                Row::at_least(at(value), range.lo),
            ])
        };
        let (above, below) = (first_clear(is_above)?, -first_clear(|it| is_below(&-it))?);
        Some(below + 1..above)
    }
}

/// The common divisors of the greatest few coefficients, and then the coefficients themselves, where
/// those exceed the width of the equation.
fn constant_pitches(form: &Poly, width: i128) -> Vec<Poly> {
    let mut scales: Vec<i128> = form.terms().iter().map(|term| term.1.abs()).collect();
    scales.sort_unstable_by(|a, b| b.cmp(a));
    let divisors = (1..=scales.len()).map(|count| scales[..count].iter().copied().fold(0, gcd));
    let mut pitches = Vec::new();
    for pitch in
        divisors.chain(scales.iter().copied()).filter(|&it| it - 1 > width).map(Poly::constant)
    {
        if !pitches.contains(&pitch) {
            pitches.push(pitch);
        }
    }
    pitches
}

/// A small quotient from which on all are refuted. The widest comes second, since a failure is common.
fn first_clear(is_clear: impl Fn(&i128) -> bool) -> Option<i128> {
    if is_clear(&1) {
        return Some(1);
    }
    is_clear(&limits::QUOTIENT).then(|| if is_clear(&2) { 2 } else { limits::QUOTIENT })
}
