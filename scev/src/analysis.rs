//! The public face of the analysis. It checks arguments, and converts between terms and [`Expr`]s.
//!
//! Inside, the address `p + 4·i` is a sum of 64-bit integers. Its user gets an `Expr` that also knows
//! that it is a pointer, that it points into what `p` does, and which analysis it belongs to.

mod aliases;
mod arena;
mod build;
mod counts;
mod effort;
mod evolution;
mod expr;
mod footprint;
mod formula;
mod knowledge;
mod last_iterations;
mod pointers;
mod polynomials;
mod print;
mod strided;
mod variables;
mod view;

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

use chrec_ir::{Block, Function, Inst, Type, Value};
use chrec_loops::{InvarianceCache, Loop, LoopEffects, LoopForest};

pub use build::Operator;
pub use counts::{Count, Predicated};
pub use effort::{Effort, Point};
pub use expr::Expr;
pub use footprint::{Footprint, Travel};
pub use formula::Formula;
pub use knowledge::{BlockDisposition, LoopDisposition, Range};
pub use polynomials::{Fact, Factor, Polynomial};
pub use strided::Strided;
pub use variables::Variable;
pub use view::Kind;

use crate::algebra::Term;
use crate::layers::{Layers, Memos};
use crate::number::MAX_BITS;
use arena::Arena;
use expr::Session;

/// What all calls on one analysis share.
struct Shared<'a> {
    memos: Memos<'a>,
    /// The terms that have been handed out, by their ids.
    published: RefCell<Vec<Term<'a>>>,
}

self_cell::self_cell! {
    struct Memory {
        owner: Arena,
        #[not_covariant]
        dependent: Shared,
    }
}

/// The scalar evolution of one function.
///
/// It computes on demand and remembers, and no answer depends on what was asked before. It borrows
/// the function, so it cannot go stale. It stays on its thread; analyse functions in parallel by
/// making one on each.
///
/// The one contract: **a value equals its expression whenever the value is not poison.**
/// Expressions compute modulo 2^n, and carry no no-wrap flags.
///
/// # Errors
///
/// An [`Expr`] or a [`Loop`] of another analysis, or an id of another function, gives
/// [`Error::Foreign`]. The `as_` methods then match nothing, and a count has [`Reason::Foreign`].
///
/// [`Reason::Foreign`]: crate::Reason::Foreign
///
/// An analysis cannot outlive an edit:
///
/// ```compile_fail,E0502
/// # mod chrec { pub use {chrec_scev::ScalarEvolution, chrec_ir as ir}; }
/// # let mut func = chrec::ir::Function::new("f");
/// let scev = chrec::ScalarEvolution::new(&func);
/// func.add_block();
/// scev.loops();
/// ```
pub struct ScalarEvolution<'f> {
    func: Borrowed<'f>,
    loops: OnceCell<LoopForest>,
    memory: OnceCell<Memory>,
    /// Tells this analysis's expressions from those of others.
    serial: u32,
}

enum Borrowed<'f> {
    Shared(&'f Function),
    Exclusive(&'f mut Function),
}

/// Why a question has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The type is neither an integer nor a pointer of at most [`MAX_BITS`] bits.
    #[error("the analysis does not follow values of type {0}")]
    Untracked(Type),
    /// The operands' number or types do not fit the operation.
    #[error("the operands do not fit the operation")]
    Mismatch,
    /// An expression belongs to another analysis, or an id is not the function's.
    #[error("an expression or id belongs to another analysis or function")]
    Foreign,
    /// An operand of a recurrence changes in its loop.
    #[error("an operand of the recurrence is not invariant in its loop")]
    NotInvariant,
    /// The value has no closed form there, or the loop no count.
    #[error("no closed form is known")]
    NoClosedForm,
    /// The expression would pass the limits on size.
    #[error("the expression would be too large")]
    TooLarge,
}

impl<'f> ScalarEvolution<'f> {
    /// Starts the analysis, and computes nothing yet.
    ///
    /// Loops need no particular form. A phi that has different values on several entries is opaque
    /// until the loop gets a preheader, and variables in stack slots until they are promoted.
    pub fn new(func: &'f Function) -> Self {
        Self::from_parts(Borrowed::Shared(func), None)
    }

    /// Like [`new`](Self::new), for a caller that has the loops. A stale forest is computed anew.
    pub fn with_loops(func: &'f Function, loops: LoopForest) -> Self {
        Self::from_parts(Borrowed::Shared(func), Some(loops))
    }

    /// For the expander, which adds code while it holds the analysis.
    #[doc(hidden)]
    pub fn for_editing(func: &'f mut Function, loops: Option<LoopForest>) -> Self {
        Self::from_parts(Borrowed::Exclusive(func), loops)
    }

    fn from_parts(func: Borrowed<'f>, loops: Option<LoopForest>) -> Self {
        let mut analysis =
            Self { func, loops: OnceCell::new(), memory: OnceCell::new(), serial: fresh_serial() };
        analysis.adopt(loops);
        analysis
    }

    fn adopt(&mut self, loops: Option<LoopForest>) {
        if let Some(loops) = loops.filter(|loops| loops.is_current(self.func())) {
            self.loops = loops.into();
        }
    }

    /// Forgets all answers, and lets `edit` change the function of an analysis that was made
    /// [`for_editing`](Self::for_editing). The loops are kept if they are still right.
    #[doc(hidden)]
    pub fn restart<R>(
        &mut self,
        edit: impl FnOnce(&mut Function, &mut Option<LoopForest>) -> R,
    ) -> R {
        (self.memory, self.serial) = (OnceCell::new(), fresh_serial());
        let mut loops = self.loops.take();
        let result = edit(self.func_mut(), &mut loops);
        self.adopt(loops);
        result
    }

    /// The function.
    #[inline]
    pub fn func(&self) -> &Function {
        match &self.func {
            Borrowed::Shared(func) => func,
            Borrowed::Exclusive(func) => func,
        }
    }

    /// The function of an analysis made [`for_editing`](Self::for_editing). The caller may add pure
    /// instructions and complete phis, move pure ones up, and remove what it added.
    #[doc(hidden)]
    #[inline]
    pub fn func_mut(&mut self) -> &mut Function {
        match &mut self.func {
            Borrowed::Shared(_) => panic!("the analysis was not made for editing"),
            Borrowed::Exclusive(func) => func,
        }
    }

    /// The function's loops and dominators.
    #[inline]
    pub fn loops(&self) -> &LoopForest {
        self.loops.get_or_init(|| LoopForest::new(self.func()))
    }

    /// Ends the analysis, and gives its loops back.
    pub fn into_loops(mut self) -> LoopForest {
        self.loops.take().unwrap_or_else(|| LoopForest::new(self.func()))
    }

    /// What the loop and those in it do besides computing values.
    pub fn loop_effects(&self, lp: Loop) -> Result<LoopEffects, Error> {
        self.check_loop(lp)?;
        Ok(self.with_invariance(|invariance, func, loops| invariance.effects(func, loops, lp)))
    }

    /// Lends the invariance service that the analysis uses, so that passes share its answers.
    #[doc(hidden)]
    pub fn with_invariance<R>(
        &self,
        ask: impl FnOnce(&mut InvarianceCache, &Function, &LoopForest) -> R,
    ) -> R {
        self.memory().with_dependent(|_, shared| {
            ask(&mut shared.memos.translation.invariance.borrow_mut(), self.func(), self.loops())
        })
    }

    #[inline]
    fn memory(&self) -> &Memory {
        self.memory.get_or_init(|| {
            Memory::new(Arena::new(), |arena| Shared {
                memos: Memos::new(&arena.bump),
                published: RefCell::default(),
            })
        })
    }

    #[inline]
    fn with<R>(&self, work: impl for<'a, 'e> FnOnce(Session<'a, 'e>) -> R) -> R {
        self.memory().with_dependent(|_, Shared { memos, published }| {
            work(Session {
                layers: Layers::new(self.func(), self.loops(), memos),
                published,
                serial: self.serial,
            })
        })
    }

    /// Whether the expression is one of this analysis.
    fn check(&self, expr: Expr) -> Result<(), Error> {
        self.with(|session| session.read(expr).map(drop))
    }

    fn check_value(&self, value: Value) -> Result<(), Error> {
        if !self.func().has_value(value) {
            return Err(Error::Foreign);
        }
        tracked_bits(self.func().ty(value)).map(drop)
    }

    /// Two tracked values of one type.
    fn check_alike(&self, a: Value, b: Value) -> Result<(), Error> {
        self.check_value(a).and(self.check_value(b))?;
        if self.func().ty(a) == self.func().ty(b) { Ok(()) } else { Err(Error::Mismatch) }
    }

    fn check_loop(&self, lp: Loop) -> Result<(), Error> {
        if self.loops().has_loop(lp) { Ok(()) } else { Err(Error::Foreign) }
    }

    fn check_block(&self, block: Block) -> Result<(), Error> {
        if self.func().has_block(block) { Ok(()) } else { Err(Error::Foreign) }
    }

    fn check_inst(&self, inst: Inst) -> Result<(), Error> {
        if self.func().has_inst(inst) { Ok(()) } else { Err(Error::Foreign) }
    }
}

fn fresh_serial() -> u32 {
    static SERIAL: AtomicU32 = AtomicU32::new(0);
    SERIAL.fetch_add(1, Ordering::Relaxed)
}

fn tracked_bits(ty: Type) -> Result<u32, Error> {
    ty.bits().filter(|bits| (1..=MAX_BITS).contains(bits)).ok_or(Error::Untracked(ty))
}

impl fmt::Debug for ScalarEvolution<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScalarEvolution")
            .field("function", &self.func().name())
            .finish_non_exhaustive()
    }
}
