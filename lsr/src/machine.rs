//! What small computations cost on a target.
//!
//! `base + 4·i + 8` is free as an address on x86-64, and one `lea` as a value. On RV64 it is a shift
//! and an addition as an address, and one more addition as a value.

use chrec_ir::Target;

/// The cost of `scale · x`, plus another register if `adds`, plus a constant. `x` stays alive.
pub(crate) fn affine_cost(target: &Target, scale: i64, adds: bool, constant: i64) -> i64 {
    let costs = &target.costs;
    let copy = if target.two_address { costs.copy } else { 0 };
    let addends = u32::from(adds) + u32::from(constant != 0);
    let is_address =
        |scale| target.address_arithmetic && target.addresses.allows(1, scale, constant);
    let shifts = scale.unsigned_abs().is_power_of_two();
    i64::from(match scale {
        // With a scale, such an addition is two operations on many processors.
        1.. if target.three_part_add && is_address(scale) && addends > 0 => {
            costs.add + if scale > 1 { costs.shift / 2 } else { 0 }
        }
        1 => costs.add * addends,
        _ if scale > 0 && is_address(scale) => costs.add * addends.max(1),
        3.. if is_address(scale - 1) => costs.add * (1 + addends),
        -1 => costs.add * addends.max(1) + copy,
        _ if shifts && adds && target.shifted_add => costs.add * addends,
        _ if shifts => costs.shift + copy + costs.add * addends.max((scale < 0).into()),
        _ => costs.multiply + costs.add * addends,
    })
}

/// What must be computed before an access of `size` bytes can reach `scale · x + offset`, plus
/// another register if `adds`: the cost that neighbouring accesses share, and that of this one.
pub(crate) fn address_cost(
    target: &Target,
    size: u64,
    scale: i64,
    adds: bool,
    offset: i64,
) -> (i64, i64) {
    let allows = |scale, offset| target.addresses.allows(size, scale, offset);
    if allows(if scale == 1 && !adds { 0 } else { scale }, offset) {
        return (0, 0);
    }
    // The address may still add the register, and apply a power of two in the scale.
    let powers = (0..=scale.trailing_zeros().min(4)).map(|exponent| 1 << exponent);
    let partly = powers
        .filter(|&power| allows(power, offset))
        .map(|power| affine_cost(target, scale / power, false, 0));
    match partly.min() {
        Some(cost) => (cost, 0),
        None => (
            affine_cost(target, scale, adds, 0),
            if allows(0, offset) { 0 } else { target.costs.add.into() },
        ),
    }
}

/// The cost of a test for equality. `is_fresh` says that an addition has just made the value.
pub(crate) fn equality_cost(target: &Target, with_zero: bool, is_fresh: bool) -> i64 {
    match with_zero {
        true if is_fresh && target.add_sets_flags => 0,
        true => target.costs.compare_zero.into(),
        false => target.costs.compare.into(),
    }
}

/// Whether an access can add the step to its base.
pub(crate) fn folds_increment(target: &Target, step: Option<i64>) -> bool {
    target
        .addresses
        .post_increments
        .as_ref()
        .zip(step)
        .is_some_and(|(range, step)| range.contains(&step))
}
