//! Chapter 6: a pass that finds the loops that can run in parallel, and makes more of them so.
//!
//! # Do iterations meet?
//!
//! ```c
//! for (long i = 0; i < n; i++) a[i] = 2 * a[i];      // twice
//! for (long i = 0; i < n; i++) a[i + 4] = a[i];      // echo
//! for (long i = 0; i < n; i++) to[i] = from[i];      // copy
//! ```
//!
//! A loop is *independent* if no two of its iterations touch the same byte with one of them writing.
//! Addresses are recurrences, so that is one more equation. In `echo`, iteration `k` writes at
//! `a + 16 + 4k`, and iteration `k'` reads at `a + 4k'`. They meet if `k' = k + 4`. In `twice` they
//! meet only if `k' = k`, which is no conflict. [`Dependences`](crate::Dependences) sets these
//! equations up and solves them:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! use chrec::dependence::{Cause, Dependences, Verdict};
//!
//! let verdict = |name| {
//!     let func = load(name);
//!     let scev = chrec::ScalarEvolution::new(&func);
//!     Dependences::new(&scev).verdict(scev.loops().loops().next().unwrap())
//! };
//! assert_eq!(verdict("twice")?, Verdict::Independent);
//!
//! let Verdict::Conflict(echo) = verdict("echo")? else { panic!() };
//! assert_eq!((echo.cause, echo.min_distance), (Cause::Overlap, 4));
//!
//! let Verdict::Conflict(copy) = verdict("copy")? else { panic!() };
//! assert_eq!(copy.cause, Cause::MayAlias);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `echo` is not independent, but any four iterations in a row can run side by side, which is all
//! that a vectoriser needs.
//!
//! # What only the run can tell
//!
//! `copy` is independent for nearly every caller, but one of them might pass `to = from + 1`. No
//! analysis of this function can rule that out. So let the program look, and keep two loops:
//!
//! ```c
//! if (/* the two arrays are apart */)
//!   for (long i = 0; i < n; i++) to[i] = from[i];    // may run in parallel
//! else
//!   for (long i = 0; i < n; i++) to[i] = from[i];    // as it was
//! ```
//!
//! That is called *versioning*, and takes three calls.
//! [`condition`](crate::Dependences::condition) gives the test, as an expression. `expand_code_for`
//! makes a value of it. And [`copy_loop_if`](crate::loops::copy_loop_if), from the toolkit in
//! [`chrec::loops`](crate::loops), copies the loop and mends the phis.
//!
//! # Memory is not all
//!
//! ```c
//! for (long i = 0; i < n; i++) a[i] = h = 31 * h + a[i];    // hash
//! ```
//!
//! Each iteration has its own `a[i]`, so this loop is independent. Yet each needs the `h` of the one
//! before. That travels through a phi, and [`phis`](crate::Dependences::phis) tells what each carries.
//! An *induction* variable such as `i` is harmless, since any iteration can compute it from `k`. Our
//! pass accepts no other kind. It also wants a count, so that the iterations can be shared out
//! beforehand.
//!
//! # The pass
//!
//! It leaves its result as a [hint](crate::ir::LoopHints) on the loop, which LLVM's vectoriser reads.
//!
//! ```
//! # mod chrec { pub use {::chrec::*, chrec_testing as testing}; }
//! use chrec::dependence::{Dependences, Role};
//! use chrec::loops::copy_loop_if;
//! use chrec::{Block, Expander, Form, Function, Loop, Type};
//!
//! /// Marks the innermost loops that can run in parallel. Returns how many there are.
//! fn mark_parallel(func: &mut Function) -> usize {
//!     // The programmer may have asked that the function be left alone.
//!     if func.dialect().opted_out {
//!         return 0;
//!     }
//!     chrec::prepare(func);
//!     chrec::establish(func, Form::PREHEADER);
//!     let mut expander = Expander::new(func);
//!     let loops = expander.loops();
//!     let innermost = loops.loops().filter(|&lp| loops.is_innermost(lp));
//!     let headers: Vec<Block> = innermost.map(|lp| loops.header(lp)).collect();
//!
//!     let mut parallel = Vec::new();
//!     for header in headers {
//!         // Each copy makes all loops stale, so find this one anew.
//!         let lp = expander.loops().headed_by(header).unwrap();
//!         parallel.extend(parallel_version(&mut expander, lp));
//!     }
//!     expander.tidy();
//!     expander.finish();
//!
//!     for &header in &parallel {
//!         let mut hints = func.loop_hints(header);
//!         hints.parallel = true;
//!         func.set_loop_hints(header, hints);
//!     }
//!     parallel.len()
//! }
//!
//! /// The header of a version of the loop that can run in parallel: the loop itself, or a new copy.
//! fn parallel_version(expander: &mut Expander, lp: Loop) -> Option<Block> {
//!     // Analyse.
//!     let (scev, header) = (expander.scev(), expander.loops().header(lp));
//!     let dependences = Dependences::new(scev);
//!     scev.exact_count(lp).ok()?;
//!     if dependences.phis(lp).ok()?.iter().any(|&(_, role)| role != Role::Induction) {
//!         return None;
//!     }
//!     // A verdict takes it that each iteration gets its own copy of such a stack slot. We make none.
//!     if !dependences.private_slots(lp).ok()?.is_empty() {
//!         return None;
//!     }
//!     if dependences.verdict(lp).ok()?.is_independent() {
//!         return Some(header);
//!     }
//!     let condition = dependences.condition(lp).ok()??;
//!
//!     // Plan.
//!     let point = expander.before_loop(lp).ok()?;
//!     let test = expander.expand_code_for(condition, Type::BOOL, point).ok()?;
//!
//!     // Apply. A tool that declines has changed nothing, and `tidy` will remove the test.
//!     let copy = expander.edit(|func, _| copy_loop_if(func, lp, test)).ok()?;
//!     Some(copy.block(header))
//! }
//!
//! // This time we keep the module, and each function's source, to write the result back.
//! let text = std::fs::read("examples/tutorial.ll")?;
//! let module = chrec::llvm::Module::parse(&text)?;
//! let mut rewrites = Vec::new();
//! for (name, loops, parallel) in [("twice", 1, 1), ("echo", 1, 0), ("copy", 2, 1), ("hash", 1, 0)] {
//!     let (mut func, source) = module.import(module.definition(name).unwrap())?;
//!     assert_eq!(mark_parallel(&mut func), parallel, "{name}");
//!     assert_eq!(chrec::LoopForest::new(&func).len(), loops, "{name}");
//!     rewrites.push(source.rewrite(&func)?);
//! }
//! let mut output = Vec::new();
//! module.write(&rewrites, &mut output)?;
//! assert_eq!(String::from_utf8(output)?.matches("llvm.loop.parallel_accesses").count(), 2);
//!
//! // And, as in chapter 5, on loops that copy memory or just fail to.
//! use chrec::testing::{Idiom, Shape, test_pass_until};
//! test_pass_until(Shape::of_idioms(&[Idiom::Copy]), 20, |func| mark_parallel(func) > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Know what that last test shows: that the run-time test is safe to compute, and that both loops
//! still do what the one did. The interpreter runs iterations in order whatever a hint says, so it
//! would not notice a false one. For that we rely on the verdict.
//!
//! A pass for production would also ask whether the copy is worth its size, and would read the
//! loop's own hints, since `keep_shape` forbids versioning.
//!
//! # Where to go from here
//!
//! These are in chrec's repository.
//!
//! | For | Read |
//! |---|---|
//! | A longer pass, which turns loops into `memset` and `memcpy` | `examples/idiom.rs` |
//! | The exact guarantees, and which recurrences and exits are understood | `docs/concepts.md` |
//! | All that the expander does, and LLVM's names for it | `docs/expander.md` |
//! | Peeling, unrolling, new calls and hints | `docs/toolkit.md` |
//! | Distance vectors, reductions and calls | `docs/dependences.md` |
//! | Your own IR | `docs/own-ir.md` |
//! | How the analysis is built | `docs/architecture.md` |
