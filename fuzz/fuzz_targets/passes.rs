//! Any list of passes keeps the behaviour of any generated program, as the interpreter shows it.
//!
//! Four bytes choose the passes, one the target and the integer widths, and the rest the program.

#![no_main]

use chrec::testing::{Check, Program, Shape};
use chrec::{Pass, Pipeline, Remarks, Target};

const WIDTHS: [&[u32]; 4] = [&[4, 6, 8], &[3, 5], &[8, 16], &[8, 32, 64]];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[ref passes @ .., setting], program)) = bytes.split_first_chunk::<5>() else {
        return;
    };
    let (widths, target) = (usize::from(setting & 15), usize::from(setting >> 4));
    let shape = Shape::default().with_widths(WIDTHS[widths % WIDTHS.len()]);
    let target = Target::NAMES[target % Target::NAMES.len()];
    // One choice more than there are passes makes for shorter lists.
    let pass = |&byte: &u8| Pass::all().get(usize::from(byte) % (Pass::all().len() + 1)).cloned();
    let pipeline: Pipeline = passes.iter().filter_map(pass).collect();
    let pipeline = pipeline.with_target(Target::named(target).expect("it is listed"));

    let before = Program::from_bytes(shape, program).function();
    let mut after = before.clone();
    if pipeline.run(&mut after, &mut Remarks::enabled()) {
        // Many programs on few inputs find more than few programs on many.
        let mut check = Check::default();
        (check.inputs, check.step_limit) = (24, 3_000);
        if let Err(mismatch) = check.compare(&before, &after) {
            panic!("{pipeline} for {target}: {mismatch}");
        }
    }
});
