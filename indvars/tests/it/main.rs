//! Tests of induction-variable simplification. Each case is also run before and after.

mod random;
