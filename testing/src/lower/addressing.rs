//! Accesses as some hosts make them: through integers, or with alias tags.
//!
//! The interpreter checks neither where an integer came from nor that tags are disjoint. So these
//! addresses stay inside their object, and lanes keep apart, by construction. Types it does check, so
//! a load may have any.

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
    /// Pointers, with a tag for one of two types, as in C.
    Types,
}

const LANES: [AliasTag; 2] = [AliasTag(0), AliasTag(1)];
const TYPES: [AliasTag; 2] = [AliasTag(2), AliasTag(3)];

#[derive(Debug)]
struct Rules;

impl AliasRules for Rules {
    fn are_disjoint(&self, a: AliasTag, b: AliasTag, _: &[AliasScope]) -> bool {
        [[a, b], [b, a]].contains(&LANES)
    }

    fn never_reads(&self, load: AliasTag, store: AliasTag) -> bool {
        [[load, store], [store, load]].contains(&TYPES)
    }
}

/// The tag of the type that most loads have, or of the other.
pub(super) fn type_tag(is_other: bool) -> AliasTag {
    TYPES[usize::from(is_other)]
}

impl Lowering<'_> {
    pub(super) fn choose_habit(&mut self, dice: &mut Dice<'_>) {
        use Habit::*;
        let integers = usize::from(self.shape.integer_addresses);
        self.habit =
            dice.weighted(&[(8, Pointers), (2 * integers, Integers), (3, Lanes), (1, Types)]);
        self.func.set_alias_rules(Arc::new(Rules));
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
        access.tag = (!dice.percent(15)).then_some(LANES[lane as usize]);
        let array = self.symbol("@lanes", LANES_SIZE, 0);
        let address = match self.small_subscript(dice) {
            Some(subscript) => self.build().ptr_add(array, lane.into(), &[(subscript, 2)]),
            None => self.build().ptr_add(array, i64::from(lane) + dice.pick(&[0, 2]), &[]),
        };
        (address, access)
    }
}
