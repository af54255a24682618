//! Addresses as polynomials, and how far they may be from the true ones.
//!
//! ```text
//! %row = getelementptr inbounds double, ptr %a, i64 %start       exactly a + 8·start
//! %cell = getelementptr double, ptr %row, i64 %j                 a + 8·start + 8·j, modulo 2^64
//! ```
//!
//! Two polynomials that differ may still be one address, a lap of the address space apart. That cannot
//! be if flags make both exact. Otherwise each addition that stays in its object is known to be short, and
//! only the *loose* rest needs a bound.

use chrec_ir::{Block, CastOp, Flags, Inst, Opcode, Value};
use chrec_scev::{Expr, Factor, Kind, ScalarEvolution, Signedness};

use super::{Model, largest_object};
use crate::accesses::{Bytes, Length};
use crate::interval::Interval;
use crate::limits;
use crate::polynomial::{Poly, Var};
use crate::rows::Row;
use crate::system::System;

/// Where an access is, but for a constant. The accesses of an unrolled loop share one.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) block: Block,
    pub(crate) bits: u32,
    /// The pointer whose provenance it has. An integer has none.
    pub(crate) base: Option<Expr>,
    /// The address of any one of its bytes if their number is not constant, or else of the first. This
    /// and the next are right modulo 2^bits.
    pub(crate) plain: Poly,
    /// The same, with the integers that flags show.
    pub(crate) sharp: Poly,
    /// Whether `sharp` is the very address.
    pub(crate) is_exact: bool,
    /// `sharp` without the additions that stay in their object, and how many those are.
    pub(crate) loose: Poly,
    pub(crate) bounded_additions: i128,
    /// What flags say of the values that it is computed from, and that `sharp` does not show.
    pub(crate) promises: Vec<(Poly, Interval)>,
    /// The address is accessed whenever the block runs to its end, if this length is not zero.
    pub(crate) is_sure: bool,
    pub(crate) length: Option<Expr>,
}

impl Place {
    pub(super) fn vars(&self) -> impl Iterator<Item = Var> {
        let promised = self.promises.iter().map(|(poly, _)| poly);
        [&self.sharp, &self.plain].into_iter().chain(promised).flat_map(Poly::vars)
    }
}

/// Offsets and sizes up to this are too small to make up the rest of a lap.
pub(crate) fn slack(bits: u32) -> i128 {
    1 << bits.saturating_sub(4)
}

/// The pointer from which another is derived. `None` for an integer.
pub(crate) fn base_of(scev: &ScalarEvolution<'_>, mut address: Expr) -> Option<Expr> {
    while address.ty().is_ptr() {
        match scev.kind(address).ok()? {
            Kind::Recurrence(_, operands) => address = operands[0],
            Kind::Pointer { base, .. } => return Some(base),
            _ => return Some(address),
        }
    }
    None
}

impl Model<'_, '_> {
    /// Where the bytes are, and their offsets from that. `None` if that is beyond the model.
    pub(crate) fn place(&mut self, inst: Inst, bytes: Bytes) -> Option<(Place, Interval)> {
        let (scev, func) = (self.scev, self.scev.func());
        let (block, address) = (func.block_of(inst), scev.value(bytes.address).ok()?);
        let bits = address.ty().bits().filter(|&bits| bits <= 64)?;
        let mut plain = self.congruent(scev.at_scope(address, block).ok()?);
        if plain.is_lost() {
            return None;
        }
        let offset = plain.take_constant();

        let (mut bounded, mut bounded_additions) = (Poly::default(), 0);
        let (mut loose, mut root, mut is_exact) = (Poly::default(), bytes.address, true);
        for _ in 0..limits::ADDITIONS {
            let Some(addition) =
                func.def_inst(root).filter(|&it| func.opcode(it) == Opcode::PtrAdd)
            else {
                break;
            };
            match self.exact_offset(addition, block) {
                Some(offset) if func.flags(addition).contains(Flags::IN_BOUNDS) => {
                    (bounded, bounded_additions) = (&bounded + &offset, bounded_additions + 1);
                }
                Some(offset) => loose = &loose + &offset,
                None => (loose, is_exact) = (&loose + &self.offset(addition, block), false),
            }
            root = func.operands(addition)[0];
        }
        let exact_root =
            self.exact(root, Signedness::Unsigned, block).filter(|it| !self.is_stuck(it, bits));
        is_exact &= exact_root.is_some();
        let root = exact_root.unwrap_or_else(|| self.congruent_value(root, block));
        let mut loose = &loose + &root;
        let mut sharp = (&loose + &bounded).plus(-offset);
        // Constants are told apart from laps by their size.
        if [loose.take_constant(), offset].iter().any(|it| it.abs() >= slack(bits)) {
            loose = Poly::lost();
        }

        let (size, length) = match bytes.length {
            Length::Constant(size) => (i128::from(size), None),
            Length::Value(length) => {
                let longest = if address.ty().is_ptr() { largest_object(bits) } else { i128::MAX };
                let inside = self.byte_within(length, longest, block)?;
                (plain, sharp) = (&plain + &inside, &sharp + &inside);
                loose = &loose + &inside;
                (1, Some(scev.local_value(length).ok()?))
            }
        };
        let (base, is_sure) = (base_of(scev, address), bytes.is_sure);
        // Only bytes of the pointer's own object are sure not to be round the end of the address space.
        let is_exact = is_exact && base.is_some() && is_sure;
        let first = offset.checked_add(bytes.offset.into())?;
        let has_wrap =
            self.closure(sharp.vars()).iter().any(|&var| self.unknown(var).definition.has_wraps());
        let promises = if has_wrap { self.promises(bytes.address, block) } else { Vec::new() };
        let place = Place {
            block,
            bits,
            base,
            plain,
            sharp,
            is_exact,
            loose,
            bounded_additions,
            promises,
            is_sure,
            length,
        };
        Some((place, Interval::new(first, first + size - 1)))
    }

    fn exact(&mut self, value: Value, sign: Signedness, block: Block) -> Option<Poly> {
        if let Some(known) = self.integers.get(&(value, sign, block)) {
            return known.clone();
        }
        let exact = self.scev.exact_polynomial(value, sign, block).ok();
        let poly = exact.map(|exact| self.poly(&exact)).filter(|poly| !poly.is_lost());
        self.integers.insert((value, sign, block), poly.clone());
        poly
    }

    /// A zero extension of `2·n + 4` may wrap by the look of it. But if the sum has no signed wrap, it is
    /// below 2^31. An address that is accessed is not poison, so each flag on the way to it holds.
    fn promises(&mut self, address: Value, block: Block) -> Vec<(Poly, Interval)> {
        let (func, mut promises, mut values, mut done) =
            (self.scev.func(), Vec::new(), vec![address], 0);
        let has =
            |value, flags| func.def_inst(value).is_some_and(|it| func.flags(it).intersects(flags));
        while let Some(&value) = values.get(done).filter(|_| done < limits::ADDRESS_VALUES) {
            done += 1;
            let Some((opcode @ (Opcode::PtrAdd | Opcode::Binary(_) | Opcode::Cast(_)), operands)) =
                func.operation(value)
            else {
                continue;
            };
            for &operand in operands {
                if func.def_inst(operand).is_some() && !values.contains(&operand) {
                    values.push(operand);
                }
            }
            if let (Opcode::Cast(CastOp::ZExt), &[narrow]) = (opcode, operands)
                && has(narrow, Flags::NSW | Flags::DISJOINT)
                && let Some(bits) = func.ty(narrow).bits().filter(|&bits| bits <= 64)
                && let Some(signed) = self.exact(narrow, Signedness::Signed, block)
            {
                let least = if has(value, Flags::NON_NEGATIVE) { 0 } else { -1 << (bits - 1) };
                promises.push((signed, Interval::new(least, (1 << (bits - 1)) - 1)));
            }
        }
        promises
    }

    fn congruent_value(&mut self, value: Value, block: Block) -> Poly {
        let expr = self.scev.local_value(value).and_then(|expr| self.scev.at_scope(expr, block));
        expr.map_or_else(|_| Poly::lost(), |expr| self.congruent(expr))
    }

    /// Whether an exact address hides its iteration numbers in a sum that may wrap.
    fn is_stuck(&self, exact: &Poly, bits: u32) -> bool {
        exact.vars().any(|var| {
            matches!(self.unknown(var).factor, Some(Factor::Integer(expr, _))
                if expr.ty().bits() == Some(bits) && self.scev.has_recurrence(expr))
        })
    }

    /// What a pointer addition adds to the address, if its flags rule out wrapping.
    fn exact_offset(&mut self, addition: Inst, block: Block) -> Option<Poly> {
        let func = self.scev.func();
        let (addressing, bits) =
            (func.addressing(addition), func.ty(func.result(addition)).bits()?);
        let fits = |number: i64| matches!(number >> (bits - 1), 0 | -1);
        if !func.flags(addition).contains(Flags::NSW) || !fits(addressing.offset()) {
            return None;
        }
        let mut sum = Poly::constant(addressing.offset().into());
        for (&index, &scale) in func.operands(addition)[1..].iter().zip(addressing.scales()) {
            if !fits(scale) || func.ty(index).bits()? > bits {
                return None;
            }
            sum = sum.combined(1, &self.exact(index, Signedness::Signed, block)?, scale.into());
        }
        Some(sum)
    }

    /// What it adds modulo the width of the address.
    fn offset(&mut self, addition: Inst, block: Block) -> Poly {
        let func = self.scev.func();
        let (addressing, bits) = (func.addressing(addition), func.ty(func.result(addition)).bits());
        let mut sum = Poly::constant(addressing.offset().into());
        for (&index, &scale) in func.operands(addition)[1..].iter().zip(addressing.scales()) {
            let index = match func.ty(index).bits() < bits {
                true => self.exact(index, Signedness::Signed, block).unwrap_or_else(Poly::lost),
                false => self.congruent_value(index, block),
            };
            sum = sum.combined(1, &index, scale.into());
        }
        sum
    }

    /// A new unknown from zero up to, but not including, a length.
    fn byte_within(&mut self, length: Value, longest: i128, block: Block) -> Option<Poly> {
        let length = self.exact(length, Signedness::Unsigned, block)?;
        let (var, mut definition) = (self.fresh(None, true)?, System::default());
        definition.add(Row::at_least(Poly::var(var), 0));
        definition.add(Row::at_most(&Poly::var(var) - &length, -1));
        definition.add(Row::at_most(length, longest));
        Some(self.set_definition(var, definition))
    }
}
