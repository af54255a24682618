//! The handles that users hold for terms.

use std::cell::RefCell;
use std::ops::Deref;

use chrec_ir::Type;

use super::Error;
use crate::algebra::{Term, UNSET};
use crate::layers::Layers;
use crate::limits;

/// An expression of one [`ScalarEvolution`](super::ScalarEvolution).
///
/// Expressions are immutable and kept in a canonical form, so `==` compares structure in constant
/// time. Look inside with [`kind`](super::ScalarEvolution::kind), and print with
/// [`show`](super::ScalarEvolution::show).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "SCEV")]
pub struct Expr {
    /// The integer, or the pointer's address.
    term: u32,
    /// For a pointer, the leaf whose provenance it has.
    base: Option<u32>,
    ty: Type,
    serial: u32,
}

impl Expr {
    /// An integer or a pointer type.
    #[inline]
    pub fn ty(self) -> Type {
        self.ty
    }
}

/// An expression while the analysis works on it.
#[derive(Clone, Copy)]
pub(super) struct Typed<'a> {
    pub(super) term: Term<'a>,
    pub(super) base: Option<Term<'a>>,
    pub(super) ty: Type,
}

impl<'a> Typed<'a> {
    /// The same type and provenance, with another integer or address.
    pub(super) fn with(self, term: Term<'a>) -> Self {
        Self { term, ..self }
    }
}

impl<'a> From<Term<'a>> for Typed<'a> {
    fn from(term: Term<'a>) -> Self {
        Self { term, base: None, ty: Type::Int(term.bits) }
    }
}

/// The analysis, for the length of one public call.
#[derive(Clone, Copy)]
pub(super) struct Session<'a, 'e> {
    pub(super) layers: Layers<'a, 'e>,
    pub(super) published: &'e RefCell<Vec<Term<'a>>>,
    pub(super) serial: u32,
}

impl<'a, 'e> Deref for Session<'a, 'e> {
    type Target = Layers<'a, 'e>;

    fn deref(&self) -> &Self::Target {
        &self.layers
    }
}

impl<'a> Session<'a, '_> {
    #[inline]
    pub(super) fn publish(&self, typed: impl Into<Typed<'a>>) -> Expr {
        let Typed { term, base, ty } = typed.into();
        Expr { term: self.id(term), base: base.map(|base| self.id(base)), ty, serial: self.serial }
    }

    /// Publishes what a user's request has built, unless that has grown too large.
    pub(super) fn publish_built(&self, typed: impl Into<Typed<'a>>) -> Result<Expr, Error> {
        let typed = typed.into();
        if typed.term.fits(limits::BUILT_TERM) {
            Ok(self.publish(typed))
        } else {
            Err(Error::TooLarge)
        }
    }

    #[inline]
    pub(super) fn read(&self, expr: Expr) -> Result<Typed<'a>, Error> {
        if expr.serial != self.serial {
            return Err(Error::Foreign);
        }
        let published = self.published.borrow();
        Ok(Typed {
            term: published[expr.term as usize],
            base: expr.base.map(|base| published[base as usize]),
            ty: expr.ty,
        })
    }

    /// For the methods that only our own crates call.
    #[inline]
    pub(super) fn own(&self, expr: Expr) -> Typed<'a> {
        self.read(expr).expect("the expression belongs to another analysis")
    }

    pub(super) fn read_int(&self, expr: Expr) -> Result<Term<'a>, Error> {
        let typed = self.read(expr)?;
        if typed.base.is_none() { Ok(typed.term) } else { Err(Error::Mismatch) }
    }

    #[inline]
    fn id(&self, term: Term<'a>) -> u32 {
        if term.public_id.get() == UNSET {
            let mut published = self.published.borrow_mut();
            if published.is_empty() {
                published.reserve(32);
            }
            term.public_id.set(published.len() as u32);
            published.push(term);
        }
        term.public_id.get()
    }
}
