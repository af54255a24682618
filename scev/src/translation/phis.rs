//! What a header phi starts as, and whether it can lose its poison.
//!
//! ```text
//! %x = phi i32 [ poison, %entry ], [ 5, %loop ]
//! ```
//!
//! An induction over a loop reasons from one value of a phi to the next, but what is known of a
//! value holds only where that is not poison. `%x` is 5 in the second iteration, and nothing about
//! its start says so. A counter is different: once poison, it stays so. Whoever sees it sound has
//! therefore had a sound value in every iteration before, and each step has kept its flags' promise.

use chrec_ir::{Flags, Opcode, Value};
use chrec_loops::{Loop, stays_poison};

use super::Translator;
use crate::algebra::{Op, Term};
use crate::limits;
use crate::number::{Signed, Signedness, Unsigned, Z};

impl<'a> Translator<'a, '_> {
    /// The value that a header phi has on every entry into its loop.
    #[inline]
    pub(crate) fn start_value(&self, phi: Value) -> Option<Value> {
        self.loops.start_value(self.func, phi)
    }

    /// The constant that a header phi gains along every back edge.
    pub(crate) fn constant_step(&self, phi: Value, lp: Loop) -> Option<Z> {
        let own = self.term(phi);
        let gain = |&edge| self.term(self.func.incoming(phi, edge)).constant_distance(own);
        let mut gains = self.loops.back_edges(lp).iter().map(gain);
        gains.next()?.filter(|&first| gains.all(|gain| gain == Some(first)))
    }

    /// Whether a header phi that is not poison never was, so that an induction may start from any
    /// of its earlier values.
    pub(crate) fn was_never_poison(&self, phi: Value, lp: Loop) -> bool {
        let mut edges = self.loops.back_edges(lp).iter();
        edges.all(|&edge| stays_poison(self.func, self.loops, phi, edge))
    }

    /// Whether some leaf of the term is a phi, of a header or of a merge.
    pub(crate) fn has_phi(&self, term: Term<'a>) -> bool {
        let is_phi =
            &mut |leaf: Term<'a>| matches!(leaf.op, Op::Value(v) if self.phi_block(v).is_some());
        term.summary.has_header_phi || term.find(&|term| term.rank() > 0, is_phi).is_some()
    }

    /// Whether a value is a phi whose operands are computed under this reading. Source languages do
    /// most of their counting in one signedness, and flags show which. It is a guess, that only
    /// decides what is tried first.
    pub(crate) fn prefers_reading(&self, value: Value, sign: Signedness) -> bool {
        let is_unsigned =
            || self.has_flag_for(value, Unsigned) && !self.has_flag_for(value, Signed);
        match sign {
            Signed => {
                self.phi_block(value).is_some() && self.func.ty(value).is_int() && !is_unsigned()
            }
            Unsigned => is_unsigned(),
        }
    }

    /// Whether a value is a phi, one of whose operands is promised not to wrap under this reading.
    pub(crate) fn has_flag_for(&self, value: Value, sign: Signedness) -> bool {
        let (func, flag) = (self.func, if sign == Signed { Flags::NSW } else { Flags::NUW });
        let Some((Opcode::Phi, operands)) = func.operation(value) else { return false };
        let mut sources =
            operands.iter().take(limits::EDGES_OF_PHI).filter_map(|&v| func.def_inst(v));
        sources.any(|inst| func.flags(inst).contains(flag))
    }
}
