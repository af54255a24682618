//! The edits that let the analysis see all that it can.

use chrec_ir::Function;
use chrec_loops::{Form, Loop, LoopForest, promote_slots};
use chrec_scev::ScalarEvolution;

/// [Prepares](prepare) a function, and starts its analysis. To analyse a function as it stands, use
/// [`ScalarEvolution::new`].
///
/// ```
/// # let text = std::fs::read("examples/loops.ll")?;
/// let module = chrec::llvm::Module::parse(&text)?;
/// for definition in module.definitions() {
///     let (mut func, source) = module.import(definition)?;
///     let scev = chrec::analyze(&mut func);
///     for lp in scev.loops().loops() {
///         let place = source.loop_location(scev.func(), scev.loops().header(lp));
///         match scev.count(lp).exact {
///             Ok(count) => println!("{place:?}: {} back edges", scev.show(count)),
///             Err(reason) => println!("{place:?}: {}", reason.show(scev.func())),
///         }
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn analyze(func: &mut Function) -> ScalarEvolution<'_> {
    let loops = prepared_loops(func);
    ScalarEvolution::with_loops(func, loops)
}

/// Makes integer phis of the variables that loops count with.
///
/// It promotes stack slots, and gives a preheader to each loop whose phis differ between its entries.
/// An exit that tests a field or a global gets the value that was stored there, and one that tests a
/// float counter whose arithmetic is exact gets an integer counter.
///
/// The function behaves as before, and its loops keep their headers. Call it before you make an
/// [`Expander`](crate::Expander).
///
/// ```
/// # let mut func = chrec::llvm::parse_function(&std::fs::read_to_string("examples/loops.ll")?)?;
/// chrec::prepare(&mut func);
/// let mut expander = chrec::Expander::new(&mut func);
/// let outer = expander.loops().loops().next().unwrap();
/// let count = expander.scev().count(outer).exact?;
/// expander.expand_code_for(count, count.ty(), expander.before_loop(outer)?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "mem2reg")]
pub fn prepare(func: &mut Function) {
    prepared_loops(func);
}

pub(crate) fn prepared_loops(func: &mut Function) -> LoopForest {
    promote_slots(func);
    let mut loops = LoopForest::new(func);
    expose_variables(func, &mut loops);
    loops
}

pub(crate) fn expose_variables(func: &mut Function, loops: &mut LoopForest) {
    let mixed: Vec<Loop> = loops.loops().filter(|&lp| entries_differ(func, loops, lp)).collect();
    if !mixed.is_empty() {
        loops.establish_for(func, Form::PREHEADER, &mixed);
    }
    chrec_licm::count_in_registers(func, loops);
    chrec_indvars::count_in_integers(func, loops, loops.loops(), true);
}

fn entries_differ(func: &Function, loops: &LoopForest, lp: Loop) -> bool {
    loops.entry_edges(lp).array_windows().any(|&[a, b]| {
        func.phis(loops.header(lp)).any(|phi| func.incoming(phi, a) != func.incoming(phi, b))
    })
}
