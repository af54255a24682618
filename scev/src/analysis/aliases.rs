//! The alias queries of the invariance service that the analysis holds.

use chrec_ir::{Inst, Value};
use chrec_loops::{Loop, Pointee};

use super::{Error, ScalarEvolution};

impl ScalarEvolution<'_> {
    /// See [`Invariance::may_depend`](chrec_loops::Invariance::may_depend). It knows objects, tags and
    /// constant offsets, and no recurrence.
    pub fn may_depend(&self, earlier: Inst, later: Inst, over: &[Loop]) -> bool {
        self.check_inst(earlier).and(self.check_inst(later)).is_err()
            || over.iter().any(|&lp| self.check_loop(lp).is_err())
            || self.with_invariance(|invariance, func, loops| {
                invariance.aliases.may_depend(func, loops, earlier, later, over)
            })
    }

    /// What an address points into at an instruction that accesses it.
    pub fn pointee(&self, address: Value, access: Inst) -> Result<Pointee, Error> {
        self.check_value(address).and(self.check_inst(access))?;
        Ok(self.with_invariance(|it, func, loops| it.aliases.pointee(func, loops, address, access)))
    }
}
