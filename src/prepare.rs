//! The edits that let the analysis see all that it can.

use chrec_ir::Function;
use chrec_loops::{Form, Loop, LoopForest, establish_for, promote_slots};
use chrec_scev::ScalarEvolution;

/// [Prepares](prepare) a function, and starts its analysis. To analyse a function as it stands, use
/// [`ScalarEvolution::new`].
pub fn analyze(func: &mut Function) -> ScalarEvolution<'_> {
    let loops = prepare(func);
    ScalarEvolution::with_loops(func, loops)
}

/// Promotes stack slots, and gives a preheader to each loop whose phis differ between its entries.
///
/// The function behaves as before, and its loops keep their headers. Returns those loops.
pub fn prepare(func: &mut Function) -> LoopForest {
    promote_slots(func);
    let mut loops = LoopForest::new(func);
    let mixed: Vec<Loop> = loops.loops().filter(|&lp| entries_differ(func, &loops, lp)).collect();
    if !mixed.is_empty() {
        establish_for(func, &mut loops, Form::PREHEADER, &mixed);
    }
    loops
}

fn entries_differ(func: &Function, loops: &LoopForest, lp: Loop) -> bool {
    loops.entry_edges(lp).array_windows().any(|&[a, b]| {
        func.phis(loops.header(lp)).any(|phi| func.incoming(phi, a) != func.incoming(phi, b))
    })
}
