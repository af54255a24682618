//! Chapter 2: from a phi to the number of times that its loop runs.
//!
//! # Three steps
//!
//! ```c
//! for (int i = 0; i < n; i++) tick();
//! ```
//!
//! 1. **Follow the phi once round the loop.** Treat `%i` as an unknown, and work out what comes back
//!    along the back edge: `%i + 1`.
//! 2. **Subtract the phi.** What remains is its step, 1. That does not change in the loop, and the
//!    phi starts at 0, so it is `{0,+,1}`.
//! 3. **Put that into the exit test, and solve.** The loop stays while `{0,+,1} < n`, that is, while
//!    `k < n`. The first `k` for which this fails is `n`; or 0, if `n` is negative.
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let func = load("below");
//! let scev = chrec::ScalarEvolution::new(&func);
//! let (i, lp) = (func.value_named("i").unwrap(), scev.loops().loops().next().unwrap());
//!
//! // A local value is an expression in which the phis are still unknowns.
//! let next = scev.local_value(scev.loops().next_value(&func, i).unwrap())?;
//! assert_eq!(scev.show(next).to_string(), "(%i + 1)");
//!
//! let step = scev.sub(next, scev.local_value(i)?)?;
//! assert_eq!(scev.recurrence(lp, &[scev.int(step.ty(), 0)?, step])?, scev.value(i)?);
//!
//! assert_eq!(scev.show(scev.count(lp).exact?).to_string(), "(0 smax %n)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `smax` is the signed maximum. Step 2 is algebra and not pattern matching, so `i = (i + 3) - 2`
//! would have done as well.
//!
//! That `k` is the loop's **count**: the number of the iteration in which it is left, and so the
//! number of *back edges* that it takes. The header runs once more. chrec does not count those
//! runs, because an 8-bit counter can make 256 of them, and 256 does not fit in 8 bits.
//!
//! # Solving modulo 2^n
//!
//! ```c
//! for (unsigned i = 0; i != n; i += 3) tick();
//! ```
//!
//! The count is `n / 3`, surely? Try `n = 1`. The counter steps over it, wraps at 2^32, steps over it
//! again, wraps again, and lands on it. The equation is `3k = n` *modulo 2^32*, and there every odd
//! number has an inverse. To divide by 3 is to multiply by -1431655765, whatever `n` is:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let func = load("thirds");
//! let scev = chrec::ScalarEvolution::new(&func);
//! let count = scev.count(scev.loops().loops().next().unwrap()).exact?;
//! assert_eq!(scev.show(count).to_string(), "(-1431655765 * %n)");
//!
//! let int = |number| scev.int(chrec::Type::I32, number);
//! let count_if = |n| scev.substitute(count, &[(func.params()[0], int(n)?)]);
//! assert_eq!(count_if(12)?, int(4)?);
//! assert_eq!(count_if(1)?, int(2_863_311_531)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # When there is no count
//!
//! ```c
//! for (unsigned i = 0; i <= n; i++) tick();
//! ```
//!
//! This one looks easier, and has no count at all. If `n` is the largest `unsigned`, the test never
//! fails. A count must be right for every input, so chrec gives a reason in its place. It also
//! offers a *predicated* count, which is right if an assumption is true. A pass can test that at run
//! time.
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let func = load("up_to");
//! let scev = chrec::ScalarEvolution::new(&func);
//! let count = scev.count(scev.loops().loops().next().unwrap());
//! let reason = count.exact.unwrap_err();
//! assert_eq!(reason.show(&func).to_string(), "%i may wrap: nothing bounds %n");
//!
//! // Constants are printed as signed, so -1 is the largest `unsigned`.
//! let assumption = count.predicated.unwrap().assumption;
//! assert_eq!(scev.show(assumption).to_string(), "(%n ult -1)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Several exits
//!
//! ```c
//! while (i < n && a[i] != key)
//!   i++;
//! ```
//!
//! Each exit is solved by itself, and the loop's count is the least of theirs. Here the second exit
//! depends on memory, and no algebra can solve it. The first still gives a *bound*:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let func = load("find");
//! let scev = chrec::ScalarEvolution::new(&func);
//! let count = scev.count(scev.loops().loops().next().unwrap());
//! assert!(count.exact.is_err());
//! assert_eq!(scev.show(count.symbolic_max.unwrap()).to_string(), "%n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! So a [`Count`](crate::Count) has four answers. Take the weakest that will do, since more loops
//! have it.
//!
//! | Field | The loop takes | Enough to |
//! |---|---|---|
//! | `exact` | Just so many back edges | Compute its results without running it |
//! | `predicated` | Just so many, if the assumption is true | Do that behind a test |
//! | `symbolic_max` | At most so many | Show that an index stays in its array |
//! | `constant_max` | At most so many, as a plain number | Unroll it in full |
//!
//! Twice now, everything has turned on whether a counter wraps. [Chapter 3](super::_3_no_flags)
//! shows how chrec finds out.
