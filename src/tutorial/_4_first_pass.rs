//! Chapter 4: turning expressions back into code, in a pass that removes loops.
//!
//! # The idea
//!
//! ```c
//! unsigned x = start;
//! for (unsigned i = 0; i < n; i++)
//!   x += 5;
//! return x;
//! ```
//!
//! `x` is `{%start,+,5}`, and the count is `%n`. Evaluate the one at the other, and you have what the
//! function returns, with no loop in it. [`last_value`](crate::ScalarEvolution::last_value) does that.
//!
//! But the result is an expression, and `return` needs a value. The [`Expander`](crate::Expander)
//! makes one. Its [`expand_code_for`](crate::Expander::expand_code_for) takes an expression, a type,
//! and the *point* before which the value must be ready:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let mut func = load("advance");
//! let x = func.value_named("x").unwrap();
//! let mut expander = chrec::Expander::new(&mut func);
//! let lp = expander.loops().loops().next().unwrap();
//!
//! let last = expander.scev().last_value(x, lp)?;
//! assert_eq!(expander.scev().show(last).to_string(), "(%start + 5 * %n)");
//!
//! let value = expander.expand_code_for(last, last.ty(), expander.before_loop(lp)?)?;
//! expander.finish();
//! assert_eq!(func.def_block(value), Some(func.entry()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The expander reuses values that the function has already, lifts the rest out of as many loops as
//! it can, and makes a phi for a recurrence. Its code has no flags and cannot trap. If a leaf of the
//! expression is not available at the point, it refuses, and has then changed nothing.
//!
//! # Editing without going stale
//!
//! New instructions do not disturb the analysis: all that it said of the old ones is still true.
//! To change an operand is another matter, for any answer so far may rest on it.
//!
//! chrec does not ask you to tell it what to forget. The expander holds the function, so that nothing
//! else can edit it, and it *queues* such edits. When the queue is applied, the analysis starts
//! afresh. That gives every pass the same four beats: **analyse, plan, apply, clean up.**
//!
//! # The pass
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
#![doc = include_str!("listings/final_values.rs")]
//!
//! /// What a value of the loop is once the loop has ended.
//! fn final_value(scev: &ScalarEvolution, value: Value, lp: Loop) -> Option<Expr> {
//!     scev.last_value(value, lp).ok()
//! }
//!
//! let mut func = load("advance");
//! skip_loops(&mut func);
//! assert!(chrec::LoopForest::new(&func).is_empty());
//!
//! // chrec has an interpreter, so we can try the result. A billion iterations take no time now.
//! use chrec::ir::interpreter::{Datum, Interpreter};
//! let arguments = [Datum::int(32, 7), Datum::int(32, 1_000_000_000)];
//! let results = Interpreter::new(()).run(&func, &arguments).unwrap();
//! assert_eq!(results, [Datum::int(32, 5_000_000_007 % (1 << 32))]);
//! ```
//!
//! Two details deserve a second look.
//!
//! - `finite` holds headers, and not loops. A [`Loop`](crate::Loop) goes stale when the control flow
//!   changes, and is refused from then on. A block stays what it is.
//! - Only a loop that is known to end may go, for to hang is behaviour too. A count shows that,
//!   provided that no other cycle inside the loop can hang.
//!
//! To run beside chrec's passes, wrap yours in a [`Pass`](crate::Pass), and add that to a
//! [`Pipeline`](crate::Pipeline).
//!
//! # Asking the price
//!
//! Our pass expands whatever it finds. A careful one would first ask for the
//! [`cost`](crate::Expander::cost), which plans the code and emits nothing.
//!
//! ```c
//! unsigned x = 0;
//! for (unsigned i = 0; i < a; i++) x += 3 * a;
//! for (unsigned i = 0; i < b; i++) x -= 3 * b;
//! return x;
//! ```
//!
//! The analysis keeps polynomials multiplied out, which is good for comparing them and bad for
//! computing them. So the expander factors them first:
//!
//! | Form | Found by | Multiplications |
//! |---|---|--:|
//! | `3·a·a - 3·b·b` | The analysis | 4 |
//! | `3·(a·a - b·b)` | Taking out what the addends share | 3 |
//! | `3·(a + b)·(a - b)` | A search, with the feature `egg` | 2 |
//!
//! The addends of the second form share nothing more. The search finds the third by *equality
//! saturation*: it applies the laws of arithmetic in every way at once, keeps all the equal forms
//! that come of it, and picks the cheapest.
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let mut func = load("gap");
//! let end = func.blocks().last().unwrap();
//! let x = func.operands(func.terminator(end))[0];
//! let expander = chrec::Expander::new(&mut func);
//! let scev = expander.scev();
//!
//! // `x` as seen from the end of the function, after both loops.
//! let result = scev.at_scope(scev.value(x)?, end)?;
//! assert_eq!(scev.show(result).to_string(), "(3 * (%a * %a) - 3 * (%b * %b))");
//!
//! let point = expander.func().terminator(expander.func().entry());
//! let cost = expander.cost(&chrec::expander::Request::new(result, point))?;
//! assert_eq!(cost.multiplications, if cfg!(feature = "egg") { 2 } else { 3 });
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Do not expect much of it. Real loops seldom have such polynomials, and `docs/performance.md` tells
//! how seldom.
//!
//! We have seen the pass work on one loop. [Chapter 5](super::_5_testing) tries it on hundreds that we
//! would never have thought of.
