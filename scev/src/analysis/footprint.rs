//! The bytes that an access covers during one run of a loop or a nest, and whether its address wraps.
//!
//! ```text
//! for (i = 0; i < n; i++) for (j = 0; j <= i; j++) a[i * m - j] = 0;
//! ```
//!
//! An address that moves by equal steps is extreme in the first iteration or the last. So each loop, from
//! the innermost out, widens a stretch of bytes by its step times its count: downwards if the step is
//! negative. The inner count `i` changes in the nest, so it is replaced by its own greatest value, which is
//! found in the same way. If a product or a sum on the way does not fit, the address wraps, and the stretch
//! is all of memory.

use chrec_ir::{Block, Inst, Int, Opcode, Predicate, Type};
use chrec_loops::Loop;

use super::{Effort, Error, Expr, Operator, Point, ScalarEvolution, tracked_bits};
use crate::evolution::Forms;
use crate::limits;
use crate::number::{Signed, Unsigned};

/// A stretch of memory: the bytes at `start + k` for `k` from 0 to `span`, modulo 2^n.
///
/// All three are invariant in the loop. They may be poison in a run that never comes to the access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Footprint {
    /// The first address, of the type of the access's own.
    pub start: Expr,
    /// One less than the number of bytes, so that all of memory is a footprint too.
    pub span: Expr,
    /// An `i1`. Unless it is true, the access travels less than a lap of the address space, so it never
    /// comes to an address again by going round.
    pub wraps: Expr,
}

/// Where equal steps lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Travel {
    /// How far down, modulo 2^n. It is zero unless the step is negative.
    pub fall: Expr,
    /// How far up. It is zero unless the step is positive.
    pub rise: Expr,
    /// An `i1`. Unless it is true, the distance is within its room, and has not wrapped.
    pub exceeds: Expr,
}

impl ScalarEvolution<'_> {
    /// A stretch that holds each byte which a load or a store touches during one run of a loop
    /// around it. It allows for an access in every trip that may come to it, and for at least one.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] for any other instruction. [`Error::NoClosedForm`] unless, in that loop and
    /// in each between it and the access, the address stands still, or moves by equal steps and there is
    /// an exact count.
    ///
    /// ```
    /// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_llvm as llvm}; }
    /// # let func = chrec::llvm::parse_function(include_str!("../../tests/copy.ll"))?;
    /// // for (i = 0; i != 100; i++) to[i] = from[i];
    /// let scev = chrec::ScalarEvolution::new(&func);
    /// let lp = scev.loops().loops().next().unwrap();
    /// let load = func.def_inst(func.value_named("word").unwrap()).unwrap();
    /// let read = scev.footprint(load, lp)?;
    /// assert_eq!(format!("{}, {}", scev.show(read.start), scev.show(read.span)), "%from, 399");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "getStartAndEndForAccess")]
    pub fn footprint(&self, access: Inst, lp: Loop) -> Result<Footprint, Error> {
        self.check_inst(access).and(self.check_loop(lp))?;
        let func = self.func();
        if !matches!(func.opcode(access), Opcode::Load | Opcode::Store) {
            return Err(Error::Mismatch);
        }
        let address = self.local_value(func.operands(access)[0])?;
        let (bits, size) = (tracked_bits(address.ty())?, func.access(access).size);
        let last_byte = size.ok_or(Error::NoClosedForm)?.saturating_sub(1);
        let span = self.constant(&Int::new(bits, all_ones(bits).min(last_byte.into())))?;
        self.footprint_of(address, span, func.block_of(access), lp)
    }

    /// The same for any bytes that a block of the loop touches: those at `start + k` for `k` from 0 to
    /// `span`, which is invariant in the loop. The start may have the nest's phis or its recurrences.
    pub fn footprint_of(
        &self,
        start: Expr,
        span: Expr,
        block: Block,
        lp: Loop,
    ) -> Result<Footprint, Error> {
        self.check(start).and(self.check_block(block)).and(self.check_loop(lp))?;
        if span.ty() != start.ty().offset_type() || !self.loops().contains(lp, block) {
            return Err(Error::Mismatch);
        }
        let height = self.loops().loop_of(block).map_or(0, |it| self.loops().depth(it));
        if !self.is_invariant(span, lp)? || height - self.loops().depth(lp) >= limits::SWEPT_LOOPS {
            return Err(Error::NoClosedForm);
        }
        self.sweep(Footprint { start, span, wraps: self.int(Type::BOOL, 0)? }, block, lp)
    }

    /// How far `times` steps lead, and whether that is more than `room`. The step is signed, and the two
    /// others unsigned; `times` may have any width. The answer holds at `point` and wherever that dominates.
    pub fn travel(
        &self,
        step: Expr,
        times: Expr,
        room: Expr,
        point: impl Into<Point>,
    ) -> Result<Travel, Error> {
        let ty = step.ty();
        let up =
            self.simplify_at(self.apply(Operator::Max(Signed), &[step, self.int(ty, 0)?])?, point)?;
        let (down, narrow_times) = (self.sub(up, step)?, self.zext_or_trunc(times, ty)?);
        let (fall, rise) = (self.mul(down, narrow_times)?, self.mul(up, narrow_times)?);

        let (steps, most_times) = (self.range(step)?.signed, *self.range(times)?.unsigned.end());
        let longest = steps.start().unsigned_abs().max(steps.end().unsigned_abs());
        let least_room = *self.range(room)?.unsigned.start();
        if longest.checked_mul(most_times).is_some_and(|most| most <= least_room) {
            return Ok(Travel { fall, rise, exceeds: self.int(Type::BOOL, 0)? });
        }
        let (bits, times_bits) = (tracked_bits(ty)?, tracked_bits(times.ty())?);
        let widest = self.func().dialect().native_widths.iter().copied().max().unwrap_or(64);
        let (length, widen) =
            (self.add(up, down)?, |it, bits| self.zext_or_trunc(it, Type::Int(bits)));
        // A product is cheaper than a quotient, if a register holds it.
        let (a, b) = if self.as_constant(step).is_none() && bits + times_bits <= widest {
            (self.mul(widen(length, widest)?, widen(times, widest)?)?, widen(room, widest)?)
        } else {
            let common = bits.max(times_bits);
            (widen(times, common)?, widen(self.udiv(room, length)?, common)?)
        };
        Ok(Travel { fall, rise, exceeds: self.compare(Predicate::Ugt, a, b)? })
    }

    /// The expression, with any fixed value in the place of each leaf that is poison when the loop is
    /// entered. A test that is to be branched on there needs that.
    pub fn frozen(&self, expr: Expr, lp: Loop) -> Result<Expr, Error> {
        self.frozen_beyond(expr, None, lp)
    }

    /// The same, but for the leaves that would make `basis` poison.
    fn frozen_beyond(&self, expr: Expr, basis: Option<Expr>, lp: Loop) -> Result<Expr, Error> {
        self.check_loop(lp)?;
        self.with(|session| {
            let basis = basis.map(|basis| session.own(basis).term);
            Ok(session
                .publish(session.freeze_leaves(session.read_int(expr)?, basis.as_slice(), lp).0))
        })
    }

    /// Widens a stretch by its travel in each loop from that of the block out to `root`.
    fn sweep(&self, mut swept: Footprint, block: Block, root: Loop) -> Result<Footprint, Error> {
        let (loops, ty) = (self.loops(), swept.span.ty());
        let bits = tracked_bits(ty)?;
        let all = self.constant(&Int::new(bits, all_ones(bits)))?;
        let entry = self.func().first_non_phi(loops.header(root)).expect("it has a terminator");
        let around = loops.loop_of(block).into_iter().flat_map(|lp| loops.ancestors(lp));
        for lp in around.take_while(|&lp| loops.encloses(root, lp)) {
            let start = self.evolved(swept.start, lp, block);
            let (first, step) = match self.as_recurrence(start, lp).as_deref() {
                Some(&[first]) => (first, None),
                Some(&[first, step]) if self.is_invariant(step, root)? => (first, Some(step)),
                _ => return Err(Error::NoClosedForm),
            };
            swept.start = first;
            let Some(step) = step else { continue };

            // A run may need neither the step nor the count, and then any values of them will do.
            let step = self.frozen_beyond(step, Some(first), root)?;
            let steps = self.frozen_beyond(self.most_steps(lp, block, root)?, Some(first), root)?;
            let room = self.sub(all, swept.span)?;
            let Travel { fall, rise, exceeds } =
                self.travel(step, steps, room, Effort::Glance.at(entry))?;
            swept = Footprint {
                start: self.sub(first, fall)?,
                span: self.add(swept.span, self.add(fall, rise)?)?,
                wraps: self.apply(Operator::Or, &[swept.wraps, exceeds])?,
            };
        }
        Ok(Footprint {
            span: self.apply(Operator::Select, &[swept.wraps, all, swept.span])?,
            ..swept
        })
    }

    fn evolved(&self, expr: Expr, lp: Loop, block: Block) -> Expr {
        self.with(|session| {
            let (typed, scope) = (session.own(expr), || session.guards().at_start(block));
            let evolution = session.evolution(limits::THOROUGH);
            let term = evolution.evolve_in(typed.term, lp, scope, Forms::Polynomial);
            // A base that is a phi of the loop gives way to that of its start.
            let phi = typed.base.and_then(|base| session.own_phi(base, lp));
            match phi.map(|phi| session.typed(session.start_value(phi)?, term)) {
                Some(rebased) => rebased.map_or(expr, |it| session.publish(it)),
                None => session.publish(typed.with(term)),
            }
        })
    }

    /// A bound, invariant in `root`, on the number of the iteration of `lp` in which the block runs.
    fn most_steps(&self, lp: Loop, block: Block, root: Loop) -> Result<Expr, Error> {
        let count = self.exact_count(lp).or(Err(Error::NoClosedForm))?;
        let (ty, header) = (count.ty(), self.loops().header(lp));
        let (zero, one, all) = (self.int(ty, 0)?, self.int(ty, 1)?, self.int(ty, -1)?);
        let less_one = |it| self.sub(self.apply(Operator::Max(Unsigned), &[it, one])?, one);
        let mut most = count;
        if !self.is_invariant(count, root)? {
            // A count is often -1 where its loop is skipped. One more than that does not wrap.
            let entry = self.func().first_non_phi(header).expect("the header has a terminator");
            let has_room = self.is_known(Predicate::Ne, count, all, entry)?;
            let (start, wraps) =
                (self.add_constant(count, has_room.into())?, self.int(Type::BOOL, 0)?);
            let preheader = self.loops().dominators().idom(header).ok_or(Error::NoClosedForm)?;
            if self.loops().loop_of(preheader) != self.loops().parent(lp) {
                return Err(Error::NoClosedForm);
            }
            let Footprint { start, span, .. } =
                self.sweep(Footprint { start, span: zero, wraps }, preheader, root)?;
            let end = self.add(start, span)?;
            let greatest = if has_room { less_one(end)? } else { end };
            most = self.apply(
                Operator::Select,
                &[self.compare(Predicate::Ult, end, start)?, all, greatest],
            )?;
        }
        if self.is_past_the_exit(block, lp) { less_one(most) } else { Ok(most) }
    }

    /// Whether the last trip of a counted loop leaves before it comes to the block.
    fn is_past_the_exit(&self, block: Block, lp: Loop) -> bool {
        let (loops, mut exiting) = (self.loops(), self.loops().exiting_blocks(lp));
        let (Some(exit), None) = (exiting.next(), exiting.next()) else { return false };
        // In an inner cycle, the test could be passed before it fails in the same trip.
        exit != block
            && loops.loop_of(exit) == Some(lp)
            && !loops.has_irreducible_cycle(lp)
            && loops.dominators().dominates(exit, block)
            && self.leaves_at_count(lp, exit)
    }

    /// An `i1` that says whether two footprints share a byte. Expand it to test at run time.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] if their addresses differ in type.
    #[doc(alias = "addRuntimeChecks")]
    pub fn overlap(&self, a: Footprint, b: Footprint) -> Result<Expr, Error> {
        if a.start.ty() != b.start.ty() {
            return Err(Error::Mismatch);
        }
        // Two arcs of a circle meet just when one starts in the other.
        let starts_in = |a: Footprint, b: Footprint| {
            self.compare(Predicate::Ule, self.sub(a.start, b.start)?, b.span)
        };
        self.apply(Operator::Or, &[starts_in(a, b)?, starts_in(b, a)?])
    }
}

fn all_ones(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}
