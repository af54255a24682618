//! Counts at the limits of wider types, where a formula must choose a width of its own.

use chrec_ir::interpreter::Datum;
use chrec_ir::{Function, Int};
use chrec_scev::ScalarEvolution;
use chrec_testing::Input;
use num_bigint::BigInt;

use crate::claims::Claims;
use crate::family::program;

/// The count, or the predicated one, for given arguments.
fn count_at(func: &Function, bits: u32, arguments: [&BigInt; 2]) -> Option<BigInt> {
    let scev = ScalarEvolution::new(func);
    let constant =
        |value: &BigInt| scev.constant(&Int::parse(bits, &value.to_string(), 10).unwrap()).unwrap();
    let known: Vec<_> = func.params().iter().copied().zip(arguments.map(constant)).collect();
    let evaluate =
        |expr| scev.as_constant(scev.substitute(expr, &known).unwrap()).unwrap().to_u128().unwrap();
    let count = scev.count(scev.loops().loops().next().unwrap());
    count
        .exact
        .ok()
        .or(count.predicated.filter(|p| evaluate(p.assumption) == 1).map(|p| p.count))
        .map(|count| evaluate(count).into())
}

#[test]
fn counts_agree_with_big_integers_at_the_boundaries() {
    for bits in [32u32, 64, 128] {
        let (full, half) = (BigInt::from(1) << bits, BigInt::from(1) << (bits - 1));
        let edges: Vec<BigInt> = [0, 1, 6, 7]
            .iter()
            .flat_map(|&d| [BigInt::from(d), &half - 1 - d, &half + d, &full - 1 - d])
            .collect();
        let build = |step, test| {
            program(bits, "%a", &format!("%next = {step}"), &format!("%go = icmp {test}"))
        };
        let (rising, falling) =
            (build("add T %x, 7", "ult T %x, %b"), build("add T %x, -4", "sge T %x, %b"));
        let (meeting, shifting, dividing) = (
            build("add T %x, 7", "ne T %x, %b"),
            build("lshr T %x, 3", "ugt T %x, %b"),
            build("udiv T %x, 10", "ne T %x, 0"),
        );
        for (a, b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
            let signed =
                |value: &BigInt| if *value >= half { value - &full } else { value.clone() };
            let up: BigInt = ((b - a).max(0.into()) + 6) / 7;
            assert_eq!(count_at(&rising, bits, [a, b]), (a + 7 * &up < full).then_some(up));
            let down: BigInt =
                if signed(a) < signed(b) { 0.into() } else { (signed(a) - signed(b)) / 4 + 1 };
            assert_eq!(
                count_at(&falling, bits, [a, b]),
                (signed(a) - 4 * &down >= -&half).then_some(down)
            );
            assert_eq!((a + 7 * count_at(&meeting, bits, [a, b]).unwrap()) % &full, *b);
            assert_eq!(
                count_at(&shifting, bits, [a, b]),
                (0u32..).find(|k| a >> (3 * k) <= *b).map(BigInt::from)
            );
            assert_eq!(
                count_at(&dividing, bits, [a, b]),
                (0..).find(|&k| *a < BigInt::from(10).pow(k)).map(BigInt::from)
            );
        }
    }
}

/// How many runs, each from its own `%a`, `%b` and `%c`, leave after as many back edges as was said.
fn counted(func: &Function, bits: u32, arguments: impl IntoIterator<Item = [i128; 3]>) -> usize {
    let inputs = arguments.into_iter().map(|all| Input::new(all.map(|one| Datum::int(bits, one))));
    Claims::of_counts(func).check(inputs, 10_000).unwrap_or_else(|why| panic!("{why}")).counted
}

#[test]
fn the_root_of_a_quadratic_is_taken_in_enough_bits() {
    for bits in 5..=16 {
        let most = (1 << bits) - 1;
        for (q, p) in [(1, 0), (3, 1), (1, 15), (5, 200), (40, 7), (700, 3), (2, 3000)] {
            let test = format!(
                "%s = mul nuw T %x, %x; %u = mul nuw T %s, {q}; %v = mul nuw T %x, {p}; \
                 %w = add nuw T %u, %v; %go = icmp ult T %w, %b"
            );
            // The last two values of the polynomial that fit, and their neighbours.
            let values: Vec<i128> =
                (1..).map(|x| q * x * x + p * x).take_while(|&w| w <= most).collect();
            let limits: Vec<_> = values.iter().rev().take(2).flat_map(|&w| [w - 1, w]).collect();
            if !limits.is_empty() {
                let func = program(bits, "0", "%next = add nuw T %x, 1", &test);
                assert_eq!(
                    counted(&func, bits, limits.iter().map(|&b| [0, b, 0])),
                    limits.len(),
                    "{func}"
                );
            }
        }
    }
}

#[test]
fn a_count_may_be_one_more_than_its_type_holds() {
    let first = "%p = icmp ult W %k, 256; br i1 %p, label %latch, label %exit; latch:";
    let inclusive =
        program(8, "%a", "%next = add nuw T %x, 1", &format!("{first}; %go = icmp ule T %x, %b"));
    assert_eq!(counted(&inclusive, 8, [[0, 255, 0], [0, 254, 0], [1, 254, 0]]), 3);
    let lagging = program(8, "%a", "%next = add T %x, 1", "%go = icmp ne T %previous, %b");
    assert_eq!(counted(&lagging, 8, [[0, 255, 0], [0, 254, 0], [7, 6, 6]]), 3);
}
