//! The invariants that sums are made of, and the way between sums and expressions.

use chrec_expander::Request;
use chrec_ir::{CastOp, Type, Value};
use chrec_scev::{Expr, Kind, ScalarEvolution, Signedness};
use rustc_hash::FxHashMap;

use crate::body::Body;
use crate::sum::{Atom, Form, Sum};

/// The most terms in a sum that the pass works with.
pub(crate) const MAX_TERMS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct AtomData {
    pub(crate) expr: Expr,
    /// The value that the atom is, or extends.
    pub(crate) leaf: Option<Value>,
    /// About how many instructions compute it.
    pub(crate) work: u32,
}

/// The atoms of one loop. Each can be expanded in its preheader.
#[derive(Default)]
pub(crate) struct Atoms {
    list: Vec<AtomData>,
    ids: FxHashMap<Expr, Option<Atom>>,
    truncations: FxHashMap<(Atom, u32), Option<Sum>>,
}

impl std::ops::Index<Atom> for Atoms {
    type Output = AtomData;

    fn index(&self, atom: Atom) -> &AtomData {
        &self.list[atom.0 as usize]
    }
}

impl Atoms {
    pub(crate) fn len(&self) -> usize {
        self.list.len()
    }

    pub(crate) fn ty(&self, sum: &Sum) -> Type {
        sum.base.map_or(Type::Int(sum.bits), |base| self[base].expr.ty())
    }

    /// A value from before the loop, taken as given.
    pub(crate) fn of_value(&mut self, body: &Body<'_>, value: Value) -> Option<Sum> {
        let (ty, bits) = (body.func.ty(value), body.bits(value)?);
        if let Some(int) = body.func.as_const(value).filter(|_| ty.is_int()) {
            return Some(Sum::constant(bits, int.to_i128()? as i64));
        }
        let leaf = body.scev.leaf(value).ok()?;
        let (expr, offset) = match body.func.def_inst(value) {
            Some(_) => (leaf, 0),
            None => body.scev.split_constant(leaf).ok()?,
        };
        let atom = self.intern(expr, || Some(AtomData { expr, leaf: Some(value), work: 0 }))?;
        Some(Sum::atom(bits, atom).with_base(ty.is_ptr().then_some(atom)).offset(offset as i64))
    }

    /// An invariant integer expression.
    pub(crate) fn of_expr(&mut self, body: &Body<'_>, expr: Expr) -> Option<Sum> {
        let bits = expr.ty().bits().filter(|&bits| bits <= 64)?;
        match body.scev.kind(expr).ok()? {
            Kind::Constant(int) => Some(Sum::constant(bits, int.to_i128()? as i64)),
            Kind::Sum { constant, addends } if addends.len() <= MAX_TERMS => {
                let start = Sum::constant(bits, constant.to_i128()? as i64);
                addends.iter().try_fold(start, |sum, (coefficient, addend)| {
                    let atom = self.atom(body, *addend, &body.scev.kind(*addend).ok()?)?;
                    Some(sum.plus(coefficient.to_i128()? as i64, &Sum::atom(bits, atom)))
                })
            }
            kind => Some(Sum::atom(bits, self.atom(body, expr, &kind)?)),
        }
    }

    fn atom(&mut self, body: &Body<'_>, expr: Expr, kind: &Kind) -> Option<Atom> {
        let as_value = |expr| {
            if let Ok(Kind::Value(value)) = body.scev.kind(expr) { Some(value) } else { None }
        };
        let (expr, leaf, work) = match *kind {
            Kind::Value(value) => (expr, Some(value), Some(0)),
            Kind::Cast(CastOp::PtrToInt, pointer) => (pointer, as_value(pointer), Some(0)),
            Kind::Cast(op, operand) if let Some(value) = as_value(operand) => {
                let extends = op != CastOp::Trunc;
                (expr, extends.then_some(value), Some(extends.into()))
            }
            _ => (expr, None, None),
        };
        self.intern(expr, || {
            let is_usable = |leaf| {
                body.is_at_hand(leaf) && (expr.ty().is_ptr() || is_address(body.func.ty(leaf)))
            };
            body.scev.leaves(expr).ok()?.into_iter().all(is_usable).then_some(())?;
            let planned =
                || Some(body.expander.cost(&Request::new(expr, body.entry)).ok()?.weight());
            Some(AtomData { expr, leaf, work: work.or_else(planned)? })
        })
    }

    fn intern(&mut self, expr: Expr, describe: impl FnOnce() -> Option<AtomData>) -> Option<Atom> {
        *self.ids.entry(expr).or_insert_with(|| {
            self.list.push(describe()?);
            Some(Atom(self.list.len() as u32 - 1))
        })
    }

    pub(crate) fn expr(&self, scev: &ScalarEvolution<'_>, sum: &Sum) -> Option<Expr> {
        express(scev, sum, |atom| self[atom].expr)
    }

    pub(crate) fn product(&mut self, body: &Body<'_>, a: &Sum, b: &Sum) -> Option<Sum> {
        match (a.as_constant(), b.as_constant()) {
            (Some(factor), _) => Some(b.times(factor)),
            (_, Some(factor)) => Some(a.times(factor)),
            _ => self.of_expr(
                body,
                body.scev.mul(self.expr(body.scev, a)?, self.expr(body.scev, b)?).ok()?,
            ),
        }
    }

    pub(crate) fn extended(
        &mut self,
        body: &Body<'_>,
        sum: &Sum,
        sign: Signedness,
        bits: u32,
    ) -> Option<Sum> {
        let (narrow, ty) = (self.expr(body.scev, sum)?, Type::Int(bits));
        let wide = match sign {
            Signedness::Signed => body.scev.sext_or_trunc(narrow, ty),
            Signedness::Unsigned => body.scev.zext_or_trunc(narrow, ty),
        };
        self.of_expr(body, wide.ok()?)
    }

    /// The low bits of an integer or an address.
    pub(crate) fn truncated(&mut self, body: &Body<'_>, sum: &Sum, bits: u32) -> Option<Sum> {
        if bits == sum.bits {
            return Some(sum.clone().with_base(None));
        }
        sum.terms.iter().try_fold(
            Sum::constant(bits, sum.constant),
            |total, &(atom, coefficient)| {
                if !self.truncations.contains_key(&(atom, bits)) {
                    let narrow = body.scev.zext_or_trunc(self[atom].expr, Type::Int(bits)).ok();
                    let narrow = narrow
                        .filter(|_| self.has_address(atom))
                        .and_then(|narrow| self.of_expr(body, narrow));
                    self.truncations.insert((atom, bits), narrow);
                }
                Some(total.plus(coefficient, self.truncations[&(atom, bits)].as_ref()?))
            },
        )
    }

    pub(crate) fn truncated_form(
        &mut self,
        body: &Body<'_>,
        form: &Form,
        bits: u32,
    ) -> Option<Form> {
        form.try_map(|sum| self.truncated(body, sum, bits))
    }

    /// Whether the atom may be read as an integer.
    pub(crate) fn has_address(&self, atom: Atom) -> bool {
        is_address(self[atom].expr.ty())
    }
}

/// Pointers of other address spaces may be moved by a garbage collector, or be more than an address.
fn is_address(ty: Type) -> bool {
    !matches!(ty, Type::Ptr { space: 1.., .. })
}

/// The expression of a sum, given those of its atoms.
pub(crate) fn express(
    scev: &ScalarEvolution<'_>,
    sum: &Sum,
    of: impl Fn(Atom) -> Expr,
) -> Option<Expr> {
    let ty = Type::Int(sum.bits);
    let (first, rest) = match sum.base {
        Some(base) => (of(base), &sum.plus(-1, &Sum::atom(sum.bits, base))),
        None => (scev.int(ty, 0).ok()?, sum),
    };
    let total = rest.terms.iter().try_fold(first, |total, &(atom, coefficient)| {
        scev.add(total, scev.scale(scev.zext_or_trunc(of(atom), ty)?, coefficient.into())?)
    });
    scev.add_constant(total.ok()?, rest.constant.into()).ok()
}
