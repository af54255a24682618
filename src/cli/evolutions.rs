//! `chrec scev`.

mod ranges;

use std::fmt::{self, Formatter};

use chrec::scev::Range;
use chrec::{Block, Count, Expr, Loop, ScalarEvolution, Value};

use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::glossary::Glossary;
use crate::jobs::{Jobs, Report, Sweep};
use crate::names::title;
use crate::style::{ANSWER, TITLE, paint};

/// Proving a range costs hundreds of times as much as estimating it, so larger functions go without.
const THOROUGH_INSTS: usize = 300;

/// What is known of one value.
struct Evolution {
    value: Value,
    block: Block,
    expr: Expr,
    range: Option<Range>,
    /// Its value in the last iteration of its loop, if that is sure to compute it.
    last: Option<Expr>,
}

pub(crate) fn execute(jobs: &Jobs<'_>, clock: &mut Clock) -> Result<(), Failure> {
    jobs.for_each(
        Sweep { all: jobs.is_small(), ..Sweep::default() },
        clock,
        |func, source, clock| {
            let scev = chrec::analyze(func);
            let is_wanted = jobs.is_small() || jobs.are_named;
            let is_shown = is_wanted || !scev.loops().is_empty();
            let is_thorough = is_wanted && scev.func().inst_capacity() <= THOROUGH_INSTS;
            let evolutions = is_shown.then(|| evolutions(&scev, is_thorough));
            clock.lap(Stage::Engine);
            let text = evolutions.map(|all| {
                fmt::from_fn(|f| write(f, &scev, &Glossary::new(&scev, source, &jobs.types), &all))
                    .to_string()
            });
            clock.lap(Stage::Write);
            drop(scev);
            clock.lap(Stage::Engine);
            Report { stdout: text.unwrap_or_default(), ..Report::default() }
        },
    )
}

fn evolutions(scev: &ScalarEvolution<'_>, is_thorough: bool) -> Vec<Evolution> {
    let (func, forest) = (scev.func(), scev.loops());
    let counts: Vec<Count> = forest.loops().map(|lp| scev.count(lp)).collect();
    // The last block that the last iteration is sure to run, if the loop has a count.
    let last_block = |(lp, count): (Loop, &Count)| {
        count.exact.ok()?;
        forest.exiting_blocks(lp).reduce(|a, b| forest.dominators().common_dominator(a, b))
    };
    let last_blocks: Vec<_> = forest.loops().zip(&counts).map(last_block).collect();
    let mut evolutions = Vec::new();
    for block in func.blocks().filter(|&block| forest.dominators().is_reachable(block)) {
        let counted = forest.loop_of(block).filter(|lp| {
            let last = last_blocks[lp.as_u32() as usize];
            last.is_some_and(|last| forest.dominators().dominates(block, last))
        });
        for value in func.insts(block).flat_map(|inst| func.results(inst)) {
            let Ok(expr) = scev.closed_form(value) else { continue };
            let range =
                expr.ty().is_int().then(|| ranges::of(scev, value, expr, is_thorough)).flatten();
            let last = counted.and_then(|lp| scev.last_value(value, lp).ok());
            let last = last.filter(|&last| last != expr);
            evolutions.push(Evolution { value, block, expr, range, last });
        }
    }
    evolutions
}

fn write(
    f: &mut Formatter<'_>,
    scev: &ScalarEvolution<'_>,
    glossary: &Glossary<'_>,
    evolutions: &[Evolution],
) -> fmt::Result {
    let (func, forest) = (scev.func(), scev.loops());
    writeln!(f, "{}", paint(TITLE, title(func.name())))?;
    for group in evolutions.chunk_by(|a, b| a.block == b.block) {
        let block = group[0].block;
        write!(f, "  {}", paint(TITLE, func.show_block(block)))?;
        match forest.loop_of(block).map(|lp| forest.header(lp)) {
            Some(header) if header == block => writeln!(f, ", a loop's header")?,
            Some(header) => writeln!(f, ", in loop {}", func.show_block(header))?,
            None => writeln!(f)?,
        }
        for Evolution { value, expr, range, last, .. } in group {
            let names = glossary.at(func.def_inst(*value).expect("it is a result"));
            write!(f, "    {}", func.show(*value))?;
            let is_news = |name: &String| Some(&name[..]) != func.value_name(*value);
            if let Some(name) = names.term(*value).map(|term| term.text).filter(is_news) {
                write!(f, " ({name})")?;
            }
            write!(f, " = {}", paint(ANSWER, scev.show_with(*expr, &names)))?;
            if let Some((range, bits)) = range.as_ref().zip(expr.ty().bits()) {
                write!(f, "{}", ranges::show(range, bits))?;
            }
            if let Some(last) = last {
                write!(f, "  exit value {}", scev.show_with(*last, &names))?;
            }
            writeln!(f)?;
        }
    }
    Ok(())
}
