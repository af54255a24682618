//! Synchronisation, and local objects that other threads get to know.

use chrec_ir::{Access, Behavior, Effects, Inst, Opcode, Regions, Type, Value};

use super::Lowering;
use super::addressing::type_tag;
use super::effects::effects;
use crate::dice::Dice;

/// What sets an acquiring load or a releasing store apart from a plain one.
pub(super) const ATOMIC: Behavior = Behavior::ORDERED.union(Behavior::SYNCHRONIZES);

impl Lowering<'_> {
    /// An instruction that synchronises. None states that it touches the memory that it orders.
    pub(super) fn synchronize(&mut self, dice: &mut Dice<'_>) {
        let (flag, mut access) = (self.symbol("@flag", 1, 0), Access::of_size(1));
        let form = dice.below(5);
        // A tag speaks only for the flag itself.
        access.tag = dice.percent(30).then(|| type_tag(true));
        let inst = match form {
            0 => self.build().opaque(&[], &[], Effects::PURE),
            1 => {
                let acquired = self.build().load(Type::I8, flag, access);
                self.func.def_inst(acquired).expect("it was just built")
            }
            2 => {
                let one = self.func.int(Type::I8, 1);
                self.build().store(flag, one, access)
            }
            3 => self.call("@lock", flag, Regions::OPERANDS),
            _ => self.call("@wait", flag, Regions::HIDDEN),
        };
        let behavior = if matches!(form, 1 | 2) { ATOMIC } else { Behavior::SYNCHRONIZES };
        self.add_behavior(inst, behavior);
    }

    /// Lets other threads find the object, with no synchronisation of its own.
    pub(super) fn publish(&mut self, object: Value, dice: &mut Dice<'_>) {
        if dice.percent(40) {
            let call = self.call("@enqueue", object, Regions::HIDDEN);
            let mut effects = self.func.effects(call);
            effects.uncaptured_operands = 0;
            return self.func.set_effects(call, effects);
        }
        // Nothing loads this, since the address of a stack slot may differ after a rewrite.
        let mailbox = self.symbol("@mailbox", 8, 0);
        let store = self.build().store(mailbox, object, Access::of_size(8));
        self.add_behavior(store, Behavior::ORDERED.when(dice.percent(50)));
    }

    pub(super) fn publish_statement(&mut self, dice: &mut Dice<'_>) {
        let object = self.own_array(dice);
        self.publish(object, dice);
    }

    fn call(&mut self, name: &'static str, pointer: Value, touched: Regions) -> Inst {
        let operands = [self.symbol(name, 0, 0), pointer];
        let call = self.build().inst(Opcode::Call, &operands, &[]);
        self.func.set_effects(call, effects(touched, touched, Behavior::MAY_BE_UNDEFINED));
        call
    }
}
