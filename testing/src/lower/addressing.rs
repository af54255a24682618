//! Accesses as some hosts make them: through integers, or with alias tags.
//!
//! The interpreter checks neither where an integer came from nor what a tag claims. So these
//! addresses stay inside their object, and the tags are true, by construction.

use std::sync::Arc;

use chrec_ir::{Access, AliasRules, AliasScope, AliasTag, CastOp, Type, Value};

use super::Lowering;
use crate::dice::Dice;

/// Two lanes of 32 bytes: too small for a pointer argument to point into.
const LANES_SIZE: u64 = 64;

/// How a function makes most of its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Habit {
    Pointers,
    Integers,
    /// The even and the odd bytes of one array, each with a tag of its own.
    Lanes,
}

#[derive(Debug)]
struct LanesAreDisjoint;

impl AliasRules for LanesAreDisjoint {
    fn are_disjoint(&self, a: AliasTag, b: AliasTag, _: &[AliasScope]) -> bool {
        a != b
    }
}

impl Lowering<'_> {
    pub(super) fn choose_habit(&mut self, dice: &mut Dice<'_>) {
        let integers = usize::from(self.shape.integer_addresses);
        self.habit =
            dice.weighted(&[(5, Habit::Pointers), (integers, Habit::Integers), (1, Habit::Lanes)]);
        if self.habit == Habit::Lanes {
            self.func.set_alias_rules(Arc::new(LanesAreDisjoint));
        }
    }

    /// A counter that is cut down to at most 31, or else nothing.
    fn small_subscript(&mut self, dice: &mut Dice<'_>) -> Option<Value> {
        let counter = (!dice.percent(35)).then(|| self.counter(dice))?;
        let index = self.index(counter, CastOp::ZExt);
        Some(self.convert(index, Type::I64, &mut Dice::new(&[])))
    }

    pub(super) fn integer_address(&mut self, size: i64, dice: &mut Dice<'_>) -> Value {
        let array = self.array(dice);
        let mut address = self.build().cast(CastOp::PtrToInt, array, Type::I64);
        if let Some(subscript) = self.small_subscript(dice) {
            let scale = self.func.int(Type::I64, size.into());
            let offset = self.build().mul(subscript, scale);
            address = self.build().add(address, offset);
        }
        let offset = self.func.int(Type::I64, (size * dice.pick(&[0, 0, 1, -1, 2])).into());
        self.build().add(address, offset)
    }

    /// One byte of a lane. Now and then the access lacks its tag.
    pub(super) fn lane(&mut self, dice: &mut Dice<'_>) -> (Value, Access) {
        let (lane, mut access) = (dice.below(2) as u32, Access::of_size(1));
        access.tag = (!dice.percent(15)).then_some(AliasTag(lane));
        let array = self.symbol("@lanes", LANES_SIZE, 0);
        let address = match self.small_subscript(dice) {
            Some(subscript) => self.build().ptr_add(array, lane.into(), &[(subscript, 2)]),
            None => self.build().ptr_add(array, i64::from(lane) + dice.pick(&[0, 2]), &[]),
        };
        (address, access)
    }
}
