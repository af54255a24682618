//! Why a loop was not fused with the next.

use chrec_ir::{Block, Function, Inst, Value};
use chrec_loops::{Remarks, show_inst};

use crate::PASS;
use crate::peel::Surplus;

#[derive(Clone, Copy)]
pub(crate) enum Refusal {
    Structured,
    Alone,
    /// The loop has several exits, or lacks the simple form.
    Shape,
    Uncounted(Block),
    CountsDiffer,
    /// The counts differ by so little that peeling could even them out.
    Surplus(Surplus),
    GuardsDiffer,
    HintsDiffer,
    HintsForbid,
    Cold,
    /// The instruction would run before this operand has its final value.
    Uses(Inst, Value),
    /// The second access would overtake the first, and may touch the same bytes.
    Dependence(Inst, Inst),
    /// The second instruction would overtake the first, and that could be observed.
    Order(Inst, Inst),
    Tied(Inst),
    TooLarge,
}

impl Refusal {
    pub(crate) fn note(
        self,
        func: &Function,
        header: Block,
        next: Option<Block>,
        remarks: &mut Remarks,
    ) {
        remarks.note(PASS, func, header, || match next {
            Some(next) => {
                format!("not fused with {}: {}", func.show_block(next), self.explain(func))
            }
            None => format!("not fused: {}", self.explain(func)),
        });
    }

    fn explain(self, func: &Function) -> String {
        let show = |inst| show_inst(func, inst);
        match self {
            Self::Structured => "its control flow must keep its structure".into(),
            Self::Alone => "no loop with one exit follows it directly".into(),
            Self::Shape => "it needs one exit test, which every iteration passes".into(),
            Self::Uncounted(header) => format!("{} has no exact count", func.show_block(header)),
            Self::CountsDiffer => "their counts may differ".into(),
            Self::Surplus(it) => {
                format!("their counts differ by {}, and peeling does not help", it.iterations)
            }
            Self::GuardsDiffer => "their guards may differ".into(),
            Self::HintsDiffer => "their hints differ".into(),
            Self::HintsForbid => "their hints forbid it".into(),
            Self::Cold => "one is cold, or is to be left alone".into(),
            Self::Uses(user, value) => {
                format!("{} uses {}, which is known only afterwards", show(user), func.show(value))
            }
            Self::Dependence(first, second) => {
                format!("{} would overtake {}, on which it may depend", show(second), show(first))
            }
            Self::Order(first, second) => {
                format!("{} and {} must keep their order", show(first), show(second))
            }
            Self::Tied(inst) => format!("{} is tied to its place", show(inst)),
            Self::TooLarge => "they hold too many different accesses or inner loops".into(),
        }
    }
}
