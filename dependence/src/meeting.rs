//! Whether two accesses can touch the same byte, in iterations that stand in a given relation.
//!
//! ```text
//! for (i = 0; i < n; i++) a[i + 3] = a[i];
//! ```
//!
//! The store is at `a + 4·i + 12`, and the load at `a + 4·i'`. They share a byte if the difference lies
//! in `-3..=3`, which leaves `i' - i = 3`. That equation is added to what is known of both runs, and the
//! solver refutes it for every lead but that.
//!
//! Addresses wrap. Unless the difference is exact, or known to be short of a lap, the equation has one
//! more unknown: any number of laps.
//!
//! The cheap ways to an answer come first: the equation by itself, and then an example of a meeting. Only
//! if neither decides are the facts made ready for a proof.

use std::rc::Rc;

use chrec_ir::Value;
use chrec_scev::{Factor, Kind};

use crate::answers::Cause;
use crate::interval::Interval;
use crate::limits;
use crate::model::{Model, Place, largest_object, slack};
use crate::polynomial::{Poly, Var};
use crate::rows::Row;
use crate::system::{Example, System};

/// The laps between two addresses.
const LAPS: Var = Var::MAX - 1;

/// The question about two places, which may be put for several offsets and relations.
pub(crate) struct Meeting {
    places: [Rc<Place>; 2],
    /// The first address less the second: as `sharp`, and as `plain`.
    gaps: [Poly; 2],
    /// The facts about both runs, and the same made ready for proofs, once they have been needed.
    facts: Option<System>,
    known: Option<Known>,
    /// Meetings that the facts allow. One often answers the next question too.
    examples: Vec<Example>,
}

struct Known {
    system: System,
    /// The first address less the second, in each form, and whether that is short of a lap.
    gaps: Vec<(Poly, bool)>,
}

/// The differences between two places at which bytes at these offsets from them meet.
pub(crate) fn window(first: Interval, second: Interval) -> Interval {
    second + first.scaled(-1)
}

fn gap(model: &Model<'_, '_>, [a, b]: &[Rc<Place>; 2], form: impl Fn(&Place) -> &Poly) -> Poly {
    form(a) - &form(b).renamed(&|var| model.in_second(var))
}

impl Meeting {
    /// The error says why the addresses cannot be compared.
    pub(crate) fn new(
        model: &Model<'_, '_>,
        first: Option<&Rc<Place>>,
        second: Option<&Rc<Place>>,
    ) -> Result<Self, Cause> {
        let (first, second) = first.zip(second).ok_or(Cause::UnknownExtent)?;
        if first.base != second.base || first.bits != second.bits {
            return Err(Cause::MayAlias);
        }
        let places = [first.clone(), second.clone()];
        let gaps = [gap(model, &places, |it| &it.sharp), gap(model, &places, |it| &it.plain)];
        Ok(Self { places, gaps, facts: None, known: None, examples: Vec::new() })
    }

    fn is_exact(&self) -> bool {
        self.places.iter().all(|place| place.is_exact)
    }

    fn slack(&self) -> i128 {
        slack(self.places[0].bits)
    }

    fn known(&mut self, model: &mut Model<'_, '_>) -> &Known {
        let known = self.known.take().unwrap_or_else(|| self.gather(model));
        self.known.insert(known)
    }

    fn gather(&self, model: &mut Model<'_, '_>) -> Known {
        let [first, second] = self.places.each_ref().map(|place| model.surroundings(place));
        let mut system = System::clone(&first);
        system.absorb(&second, &|var| model.in_second(var));

        let room = (1 << self.places[0].bits) - 2 * self.slack();
        let is_short = |gap: &Poly, room| system.keeps_within(gap, Interval::around_zero(room));
        let bounded: i128 =
            self.places.iter().map(|it| it.bounded_additions * largest_object(it.bits)).sum();
        let ([sharp, plain], loose) = (self.gaps.clone(), gap(model, &self.places, |it| &it.loose));
        // The loose parts have lost their constants, which a slack each makes up for.
        let has_no_lap = self.is_exact()
            || is_short(&loose, room - bounded - 4 * self.slack())
            || is_short(&sharp, room);
        let is_other = system.reduced(&plain) != system.reduced(&sharp);
        let mut gaps = vec![(sharp, has_no_lap)];
        if is_other {
            let has_no_lap = is_short(&plain, room);
            gaps.push((plain, has_no_lap));
        }
        Known { system, gaps }
    }

    /// Whether it is shown that the first place less the second never lies in the window while the
    /// relation holds.
    pub(crate) fn excludes(
        &mut self,
        model: &mut Model<'_, '_>,
        window: Interval,
        relation: &[Row],
    ) -> bool {
        // Two that stand still are taken to run in any iterations.
        let [first, second] = &self.places;
        let is_shared = |var| model.in_second(var) == var;
        if first.plain == second.plain && first.plain.vars().all(is_shared) {
            return window.divided(1 << first.bits).is_empty();
        }
        let rows = self.rows(window, relation);
        if self.has_example(&rows) {
            return false;
        }
        // Most accesses keep apart whatever the bounds of their loops.
        let needs_a_lap = |meeting: &Row| {
            meeting.form.is_linear()
                && System::default().excludes(relation.iter().chain([meeting]).cloned())
        };
        let [sharp, plain] = [&rows[relation.len()], &rows[rows.len() - 1]];
        let sharp_needs_a_lap = needs_a_lap(sharp);
        if sharp_needs_a_lap && self.is_exact() {
            return true;
        }
        // If only a lap is in doubt, the form that shows this is the one to go on with.
        if !sharp_needs_a_lap && sharp != plain && needs_a_lap(plain) {
            let mut systems = self.systems(model, window, relation).rev();
            return systems.any(System::has_no_solution);
        }
        if !sharp_needs_a_lap && let Some(example) = self.facts(model).example(&rows, 0..1) {
            self.examples.push(example);
            return false;
        }
        self.systems(model, window, relation).any(System::has_no_solution)
    }

    /// The relation, and then that the addresses meet without a lap, in each form.
    fn rows(&self, window: Interval, relation: &[Row]) -> Vec<Row> {
        let forms = &self.gaps[..if self.gaps[0] == self.gaps[1] { 1 } else { 2 }];
        let meetings = forms.iter().map(|gap| Row::new(gap.clone(), window));
        relation.iter().cloned().chain(meetings).collect()
    }

    fn has_example(&self, rows: &[Row]) -> bool {
        self.examples.iter().any(|example| rows.iter().all(|row| example.satisfies(row)))
    }

    fn facts(&mut self, model: &mut Model<'_, '_>) -> &System {
        self.facts.get_or_insert_with(|| {
            let [first, second] = self.places.each_ref().map(|place| model.facts(place));
            let mut system = first.system.clone();
            system.absorb(&second.system, &|var| model.in_second(var));
            system
        })
    }

    /// For each form of the addresses, all that holds where they meet.
    fn systems(
        &mut self,
        model: &mut Model<'_, '_>,
        window: Interval,
        relation: &[Row],
    ) -> impl DoubleEndedIterator<Item = System> {
        let (lap, is_exact) = (1 << self.places[0].bits, self.is_exact());
        let is_near = window.within(Interval::around_zero(self.slack()));
        let Known { system, gaps } = self.known(model);
        gaps.iter().enumerate().map(move |(form, (gap, has_no_lap))| {
            let gap = match (*has_no_lap && is_near) || (is_exact && form == 0) {
                true => gap.clone(),
                false => gap.combined(1, &Poly::var(LAPS), lap),
            };
            system.with(relation.iter().cloned().chain([Row::new(gap, window)]))
        })
    }

    /// The least value of `lead` from `from` on that is not excluded, or `None` if all up to `to` are.
    ///
    /// From the bound that elimination gives, it doubles its reach until a meeting is within it, and then
    /// halves the doubt.
    pub(crate) fn least(
        &mut self,
        model: &mut Model<'_, '_>,
        window: Interval,
        (lead, relation): (&Poly, &[Row]),
        Interval { lo: from, hi: to }: Interval,
    ) -> Option<i128> {
        let rows = |lo, hi| [relation, &[Row::new(lead.clone(), Interval::new(lo, hi))]].concat();
        if self.excludes(model, window, &rows(from, to)) {
            return None;
        }
        if from == to || !self.excludes(model, window, &rows(from, from)) {
            return Some(from);
        }
        let bounds =
            self.systems(model, window, &rows(from, to)).map(|it| it.range_of(lead).lo).max();
        let (mut least, mut reach) = (bounds.unwrap_or(from).clamp(from + 1, limits::DISTANCE), 1);
        while self.excludes(model, window, &rows(least, least + reach - 1)) {
            (least, reach) = (least + reach, 2 * reach);
            if reach > limits::SEARCHED_DISTANCES {
                reach = 1;
                break;
            }
        }
        while reach > 1 {
            reach /= 2;
            if self.excludes(model, window, &rows(least, least + reach - 1)) {
                least += reach;
            }
        }
        (least <= to).then_some(least)
    }

    /// Why a meeting was not excluded.
    pub(crate) fn cause(&self, model: &Model<'_, '_>, window: Interval, relation: &[Row]) -> Cause {
        if let Some(value) = self.places.iter().find_map(|place| irregular_value(model, place)) {
            return Cause::Irregular(value);
        }
        let known = self.known.as_ref().filter(|_| !self.has_example(&self.rows(window, relation)));
        let Some(Known { system, gaps }) = known else { return Cause::Overlap };
        let needs_a_lap = |(gap, has_no_lap): &(Poly, bool)| {
            let meet = Row::new(gap.clone(), window);
            !has_no_lap && system.with(relation.iter().cloned().chain([meet])).has_no_solution()
        };
        if gaps.iter().any(needs_a_lap) { Cause::MayWrap } else { Cause::Overlap }
    }
}

/// A value in the address that changes between the runs, and that no recurrence describes.
fn irregular_value(model: &Model<'_, '_>, place: &Place) -> Option<Value> {
    let scev = model.scev;
    model.private_factors(&place.plain).find_map(|factor| {
        let Factor::Integer(expr, _) = factor else { return None };
        match scev.kind(expr).ok()? {
            Kind::Value(value) => Some(value),
            Kind::Cast(_, pointer) if pointer.ty().is_ptr() => scev.leaves(pointer).ok()?.pop(),
            _ => None,
        }
    })
}
