//! Chapter 1: what `{a,+,b}` means, and why one can calculate with it.
//!
//! # A value with a history
//!
//! ```c
//! unsigned sum = 0;
//! for (unsigned i = 0; i < n; i++)
//!   sum += 2 * i + 1;
//! ```
//!
//! In SSA form, each variable that the loop changes is a phi in its header:
//!
//! ```text
//! for.cond:
//!   %i    = phi [ 0, entry ], [ %inc, back edge ]
//!   %sum  = phi [ 0, entry ], [ %add1, back edge ]
//!   leave unless %i < %n
//!   %mul  = 2 * %i
//!   %add  = %mul + 1
//!   %add1 = %sum + %add
//!   %inc  = %i + 1
//! ```
//!
//! Each name is assigned once, but takes a whole sequence of values as the loop runs. Number the
//! iterations from 0, call that number `k`, and write them down:
//!
//! | `k` | 0 | 1 | 2 | 3 | 4 | In short |
//! |---|--:|--:|--:|--:|--:|---|
//! | `%i` | 0 | 1 | 2 | 3 | 4 | `{0,+,1}` |
//! | `%add` | 1 | 3 | 5 | 7 | 9 | `{1,+,2}` |
//! | `%sum` | 0 | 1 | 4 | 9 | 16 | `{0,+,1,+,2}` |
//!
//! **`{a,+,b}` starts at `a`, and gains `b` in each iteration.** It is called a *recurrence*.
//!
//! `%sum` does not gain a constant. It gains `%add`, which is a recurrence itself, so it is
//! `{0,+,{1,+,2}}`. Drop the inner braces and you have `{0,+,1,+,2}`, a *chain of recurrences*: in
//! each iteration, every entry gains the one to its right. That is where chrec gets its name.
//!
//! *Scalar evolution* is the analysis that fills in the last column. It writes a loop's header
//! after the braces, to say whose iterations are meant:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let func = load("odds");
//! let scev = chrec::ScalarEvolution::new(&func);
//! let evolution = |name| scev.value(func.value_named(name).unwrap());
//!
//! assert_eq!(scev.show(evolution("i")?).to_string(), "{0,+,1}<%for.cond>");
//! assert_eq!(scev.show(evolution("add")?).to_string(), "{1,+,2}<%for.cond>");
//! assert_eq!(scev.show(evolution("sum")?).to_string(), "{0,+,1,+,2}<%for.cond>");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # A chain is a polynomial
//!
//! What is `{a,+,b,+,c}` in iteration `k`? Run it by hand, and Pascal's triangle appears:
//!
//! ```text
//! k = 0    a
//! k = 1    a +  b
//! k = 2    a + 2b +  c
//! k = 3    a + 3b + 3c
//! k = 4    a + 4b + 6c
//! ```
//!
//! The factors are the binomial coefficients `C(k,1) = k` and `C(k,2) = k(k-1)/2`, and a longer
//! chain goes on with `C(k,3)`:
//!
//! ```text
//! {a,+,b,+,c}  =  a + b·C(k,1) + c·C(k,2)
//! ```
//!
//! The reason is Pascal's rule, `C(k+1,j) = C(k,j) + C(k,j-1)`. It says that each coefficient gains
//! the one before it in every iteration, which is just what a chain does.
//!
//! So a chain is a polynomial in `k`, and the whole algebra follows from that. Polynomials add entry
//! by entry, and multiply to longer ones:
//!
//! ```text
//! {a,+,b} + x        =  {a+x,+,b}                       if x does not change in the loop
//! {a,+,b} · x        =  {a·x,+,b·x}
//! {a,+,b} + {c,+,d}  =  {a+c,+,b+d}
//! {a,+,b} · {c,+,d}  =  {ac,+,ad+bc+bd,+,2bd}           since k·k = C(k,1) + 2·C(k,2)
//! ```
//!
//! chrec does not even have these rules. It stores the polynomial, multiplied out, and puts the
//! braces back when it prints. It also stores each expression only once, so that `==` on two
//! [`Expr`](crate::Expr)s is a proof that they are equal. Let us prove that the odd numbers add up to
//! squares:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! # let func = load("odds");
//! # let scev = chrec::ScalarEvolution::new(&func);
//! # let evolution = |name| scev.value(func.value_named(name).unwrap());
//! let (i, sum) = (evolution("i")?, evolution("sum")?);
//! assert_eq!(scev.mul(i, i)?, sum);
//!
//! // A polynomial can be evaluated anywhere, without running the iterations in between.
//! let lp = scev.loops().loops().next().unwrap();
//! let later = scev.at_iteration(sum, lp, scev.int(i.ty(), 1000)?)?;
//! assert_eq!(scev.show(later).to_string(), "1000000");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It does not work the other way: two expressions that differ may still have equal values.
//!
//! # Overflow does no harm
//!
//! Machine integers wrap: they compute modulo 2^n. But the rules above only add and multiply, and
//! it makes no difference whether you wrap after each such step or once at the end. So they hold
//! as they stand, signed or unsigned, however often a value overflows.
//!
//! Division is another matter, and there is one in `C(k,2) = k(k-1)/2`. With 8 bits and `k = 20`,
//! the product 380 wraps to 124, and half of that is 62. The right answer is 190: wrapping lost a
//! bit that halving would have brought back. chrec takes care to keep it:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! # let func = load("odds");
//! # let scev = chrec::ScalarEvolution::new(&func);
//! # let lp = scev.loops().loops().next().unwrap();
//! let byte = |number| scev.int(chrec::Type::I8, number);
//! let pairs = scev.recurrence(lp, &[byte(0)?, byte(0)?, byte(1)?])?;
//! assert_eq!(scev.at_iteration(pairs, lp, byte(20)?)?, byte(190)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Pointers and nests
//!
//! ```c
//! for (long i = 0; i < rows; i++)
//!   for (long j = 0; j < columns; j++)
//!     a[i * columns + j] = 0;
//! ```
//!
//! The entries of a chain need not be constants. They need only stand still while *that* loop runs,
//! so one may be a recurrence of an outer loop. Read this address from the outside in: it gains 4
//! bytes in each inner iteration, from a start that gains a row in each outer one.
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let func = load("grid");
//! let scev = chrec::ScalarEvolution::new(&func);
//! let address = scev.value(func.value_named("arrayidx").unwrap())?;
//! assert_eq!(
//!     scev.show(address).to_string(),
//!     "{{%a,+,(4 * %columns)}<%for.cond>,+,4}<%for.cond1>",
//! );
//!
//! // A pass does not read text. It takes the expression apart.
//! let inner = scev.loops().loops().last().unwrap();
//! let (_row, step) = scev.as_affine(address, inner).unwrap();
//! assert_eq!(step, scev.int(chrec::Type::I64, 4)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! *Affine* is the word for a chain of two entries. [`kind`](crate::ScalarEvolution::kind) takes
//! any other expression apart.
//!
//! # What is no polynomial
//!
//! ```c
//! for (unsigned i = 0; i < n; i++)
//!   x *= 3;
//! ```
//!
//! Every integer has an expression, for at worst it stands for itself. Such an expression is a
//! *leaf*. `%n` is one, and so is a loaded value, and so is this `%x`. But chrec knows more families
//! than polynomials, and [`closed_form`](crate::ScalarEvolution::closed_form) asks for those too:
//!
//! ```
//! # mod c { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/tutorial/listings/load.rs")); }
//! # use c::load;
//! let func = load("power");
//! let scev = chrec::ScalarEvolution::new(&func);
//! let (x, lp) = (func.value_named("x").unwrap(), scev.loops().loops().next().unwrap());
//! assert_eq!(scev.show(scev.value(x)?).to_string(), "%x");
//!
//! let int = |number| scev.int(chrec::Type::I32, number);
//! assert_eq!(scev.at_iteration(scev.closed_form(x)?, lp, int(4)?)?, int(81)?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! We can now say what a value is in iteration `k`. [Chapter 2](super::_2_counts) finds the `k` at
//! which the loop stops.
