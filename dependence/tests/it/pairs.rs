//! Distance and direction vectors, and the question of fusion.

use chrec_dependence::{Dependences, Verdict};
use chrec_ir::{Function, Inst, Opcode};
use chrec_scev::{Error, ScalarEvolution};

use crate::language::Style;
use crate::oracle::{findings, with_nest};

/// Asks about the only store and the only load of a nest, whose claims are run as well.
fn ask<T>(source: &str, question: impl Fn(&ScalarEvolution<'_>, Inst, Inst) -> T) -> T {
    findings(source, Style::INT, &[[4, 5, 1], [6, 3, 2]]);
    with_nest(source, Style::INT, |_, func, _| {
        question(
            &ScalarEvolution::new(&func),
            only(&func, Opcode::Store),
            only(&func, Opcode::Load),
        )
    })
}

fn only(func: &Function, opcode: Opcode) -> Inst {
    let mut insts = func.blocks().flat_map(|block| func.insts(block));
    insts.find(|&inst| func.opcode(inst) == opcode).unwrap()
}

#[test]
fn vectors() {
    for (statement, expected) in [
        ("a[i * m + j] = b[i * m + j]", ""),
        ("a[i * m + j] = a[i * m + j]", "anti (0, 0)"),
        ("a[(i + 1) * (m + 2) + j] = a[i * (m + 2) + j + 2]", "flow (1, -2)"),
        ("a[i * (m + 2) + j] = a[i * (m + 2) + j + 2]", "anti (0, 2)"),
        ("a[j + 1] = a[j]", "flow (<, 1), flow (0, 1), anti (<, -1)"),
        ("a[i] = a[i]", "flow (0, <), anti (0, <), anti (0, 0)"),
        ("a[i + j] = a[i + j]", "flow (<, >), anti (<, >), anti (0, 0)"),
        ("a[i + 5000] = a[i]", "flow (5000, *)"),
        ("a[2 * i] = a[2 * j + 1]", ""),
    ] {
        let found = ask(
            &format!("for i in 0..n {{ for j in 0..m {{ {statement}; }} }}"),
            |scev, store, load| {
                let dependences = Dependences::new(scev);
                let both =
                    [(store, load), (load, store)].map(|(a, b)| dependences.between(a, b).unwrap());
                both.iter().flatten().map(ToString::to_string).collect::<Vec<_>>().join(", ")
            },
        );
        assert_eq!(found, expected, "{statement}");
    }
}

#[test]
fn a_conflict_has_the_vector_of_its_own_loop() {
    let vectors = ask("for i in 0..n { for j in 0..m { a[j + 1] = a[j]; } }", |scev, _, _| {
        let dependences = Dependences::new(scev);
        let of_loop = |lp| {
            let Ok(Verdict::Conflict(conflict)) = dependences.verdict(lp) else { panic!("none") };
            dependences.vector(lp, conflict).unwrap().unwrap().to_string()
        };
        scev.loops().loops().map(of_loop).collect::<Vec<_>>()
    });
    assert_eq!(vectors, ["flow (<, 1)", "flow (0, 1)"]);
}

#[test]
fn adjacent_loops() {
    for (offset, lead, depends) in [(0, 0, true), (0, 1, false), (1, 1, true), (1, 2, false)] {
        let source = format!(
            "for i in 0..n {{ a[i] = 0; }} for j in 0..n {{ if a[j + {offset}] < 0 {{ }} }}"
        );
        let found = ask(&source, |scev, store, load| {
            let own = |inst| (inst, scev.loops().loop_of(scev.func().block_of(inst)));
            Dependences::new(scev).across(own(store), own(load), lead).unwrap()
        });
        assert_eq!(found, depends, "{source} with a lead of {lead}");
    }
}

#[test]
fn ids_of_another_function_are_refused() {
    let source = "for i in 0..n { a[i] = a[i]; }";
    let (lp, foreign) = ask(source, |scev, store, _| (scev.loops().loops().next().unwrap(), store));
    ask(source, |scev, store, _| {
        let dependences = Dependences::new(scev);
        assert_eq!(dependences.verdict(lp), Err(Error::Foreign));
        assert_eq!(dependences.condition(lp), Err(Error::Foreign));
        assert_eq!(dependences.phis(lp), Err(Error::Foreign));
        assert_eq!(dependences.between(store, foreign), Err(Error::Foreign));
        assert_eq!(dependences.across((store, Some(lp)), (store, None), 0), Err(Error::Foreign));
    });
}
