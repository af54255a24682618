//! Tests of strength reduction. Each case is also run before and after.

mod random;
