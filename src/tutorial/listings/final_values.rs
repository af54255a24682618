use chrec::loops::delete_loop;
use chrec::{Expander, Expr, Function, Loop, ScalarEvolution, Value};

/// Computes before each loop what is used after it, and deletes the loops that this leaves idle.
pub fn skip_loops(func: &mut Function) {
    let mut expander = Expander::new(func);
    let mut finite = Vec::new();
    for lp in expander.loops().loops() {
        let (func, loops) = (expander.func(), expander.loops());
        let Ok(point) = expander.before_loop(lp) else { continue };

        // Analyse: which operands outside the loop are values of the loop, and will it end?
        let values = loops.insts(func, lp).flat_map(|inst| func.results(inst));
        let late_uses: Vec<_> = values
            .flat_map(|value| func.uses(value).map(move |operand| (value, operand)))
            .filter(|(_, operand)| !loops.contains(lp, func.block_of(operand.inst)))
            .collect();
        if loops.is_innermost(lp)
            && !loops.has_irreducible_cycle(lp)
            && expander.scev().exact_count(lp).is_ok()
        {
            finite.push(loops.header(lp));
        }

        // Plan: emit the new values, and queue the replacements. A refusal does no harm.
        for (value, operand) in late_uses {
            let Some(expr) = final_value(expander.scev(), value, lp) else { continue };
            let Ok(new) = expander.expand_code_for(expr, expr.ty(), point) else { continue };
            let _ = expander.set_operand_later(operand, new);
        }
    }

    // Apply: the queue first, then our own edit. `delete_loop` declines a loop that is still needed.
    for header in finite {
        expander.apply();
        if let Some(lp) = expander.loops().headed_by(header) {
            let _ = expander.edit(|func, _| delete_loop(func, lp));
        }
    }

    // Clean up what was emitted in vain.
    expander.tidy();
}
