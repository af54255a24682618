//! Chapter 3: how chrec knows that something does not overflow, and why no expression says so.
//!
//! # Where wrapping matters
//!
//! Sums and products do not care about overflow. Comparisons, divisions and extensions do. An 8-bit
//! `{126,+,1}` runs through 126, 127 and -128. Sign-extend that, and it is no longer a value that
//! gains 1. So the extension of `{a,+,b}` is a recurrence only if `{a,+,b}` does not wrap; and
//! every `a[i]` with an `int` index, on a 64-bit machine, has such an extension in it.
//!
//! There are two ways to know: the program promises it, or its branches imply it.
//!
//! # A promise belongs to a value
//!
//! ```c
//! int a = start;
//! unsigned b = start;
//! while (more((long)a, (long)(int)b))
//!   a++, b++;
//! ```
//!
//! C forbids `a++` to overflow, and clang records that with the flag `nsw`, for "no signed wrap".
//! An instruction that breaks such a promise yields *poison*: a mark that spreads to all that is
//! computed from it, and is undefined behaviour once the program branches on it or uses it as an
//! address. `b++` makes no promise, and may wrap.
//!
//! Yet `a` and `b` are both `{%start,+,1}`, and that is stored only once. Should it carry the flag?
//! If it does, `b` gets a promise that nobody made. If it does not, the promise of `a` is lost.
//!
//! chrec's way out is that **expressions have no flags**. An expression describes bits, modulo 2^n,
//! and the analysis makes one claim for it:
//!
//! > A value equals its expression whenever the value is not poison.
//!
//! The flag is read earlier, while a *value* is being translated. So the twins share an expression,
//! but their extensions do not:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let func = load("twins");
//! let scev = chrec::ScalarEvolution::new(&func);
//! let evolution = |name| scev.value(func.value_named(name).unwrap());
//! assert_eq!(evolution("a")?, evolution("b")?);
//!
//! let (wide_a, wide_b) = (evolution("conv")?, evolution("conv1")?);
//! assert_eq!(scev.show(wide_a).to_string(), "{(sext i32 %start to i64),+,1}<%while.cond>");
//! assert_eq!(scev.show(wide_b).to_string(), "(sext i32 {%start,+,1}<%while.cond> to i64)");
//!
//! // Extend the expression of `a` yourself, and the promise is not there to help.
//! assert_eq!(scev.sext_or_trunc(evolution("a")?, chrec::Type::I64)?, wide_b);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The last line is a rule for your own passes: **while you have a value, ask about the value.**
//! [`extended_in`](crate::ScalarEvolution::extended_in),
//! [`value_range`](crate::ScalarEvolution::value_range) and
//! [`is_known_of_values`](crate::ScalarEvolution::is_known_of_values) see flags that their
//! counterparts for expressions cannot.
//!
//! # Lifts
//!
//! What does the translation make of a flag? Besides its bits, a value stands for a true integer:
//! the bits read as signed, or as unsigned. chrec calls that the value's *lift*. In these terms,
//! `nsw` on `x + y` is an equation: the signed lift of the sum is the sum of the lifts.
//!
//! Apply that to every `a++`, and the lift of `a` is `start + k`, over the integers, where nothing
//! wraps. Of the lift of `b` we know only that it is whatever its bits say.
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! use chrec::scev::{Factor, Signedness::Signed};
//!
//! # let func = load("twins");
//! # let scev = chrec::ScalarEvolution::new(&func);
//! let lp = scev.loops().loops().next().unwrap();
//! let value = |name| func.value_named(name).unwrap();
//! let lift = |name| scev.exact_polynomial(value(name), Signed, scev.loops().header(lp));
//!
//! let k = (1, vec![Factor::Iteration(lp)]);
//! assert!(lift("a")?.addends.contains(&k));
//! assert!(!lift("b")?.addends.contains(&k));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! "Does it wrap?" has become "does this polynomial stay between these two numbers?". That is
//! school algebra, and the same for signed and unsigned, rising and falling.
//!
//! # A guard belongs to a place
//!
//! ```c
//! if (n < 1000)
//!   for (unsigned i = 0; i <= n; i++) tick();
//! ```
//!
//! This loop had no count in chapter 2, and there is still no flag on it. But control gets here only
//! past `n < 1000`. Such a condition is a *guard*. Under this one, `i` stops far short of wrapping.
//!
//! A guard cannot be a flag of `%n` either, since it is false elsewhere in the function. So questions
//! about order and range take a place, and the answer holds just before that instruction:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! use chrec::ir::Predicate;
//!
//! let func = load("guarded");
//! let scev = chrec::ScalarEvolution::new(&func);
//! let lp = scev.loops().loops().next().unwrap();
//! assert_eq!(scev.show(scev.count(lp).exact?).to_string(), "(%n + 1)");
//!
//! let n = scev.value(func.params()[0])?;
//! let at_entry = func.terminator(func.entry());
//! let in_body = func.terminator(scev.loops().latch(lp).unwrap());
//! assert_eq!(scev.range_at(n, at_entry)?.unsigned, 0..=u32::MAX.into());
//! assert_eq!(scev.range_at(n, in_body)?.unsigned, 0..=999);
//!
//! // This is how a bounds check is removed. A "no" would mean only "not proved".
//! let i = scev.value(func.value_named("i").unwrap())?;
//! assert!(scev.is_known(Predicate::Ult, i, scev.int(i.ty(), 1000)?, in_body)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Nothing that a question finds out is ever written into an expression. So no answer depends on
//! what was asked before, and a pass cannot spoil the analysis for the next.
//!
//! That is all the theory. [Chapter 4](super::_4_first_pass) changes some code.
