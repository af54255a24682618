//! Ids, loops, expressions and sources of one function, given to another that looks just like it.

use chrec::ir::{Edge, Predicate, Use};
use chrec::llvm::{Module, parse_function};
use chrec::loops::{Invariance, Obstacle, establish_for, get_or_create_preheader};
use chrec::scev::{Error, Reason};
use chrec::{ExpandError, Expander, Form, Function, LoopForest, ScalarEvolution, establish};

use crate::FILL;

fn twins() -> (Function, Function) {
    (parse_function(FILL).unwrap(), parse_function(FILL).unwrap())
}

#[test]
fn the_analysis_refuses_what_is_not_its_own() {
    let (func, twin) = twins();
    let (scev, other) = (ScalarEvolution::new(&func), ScalarEvolution::new(&twin));
    let parts = |scev: &ScalarEvolution<'_>| {
        let (lp, i) = (scev.loops().loops().next().unwrap(), scev.func().value_named("i").unwrap());
        let header = scev.loops().header(lp);
        (lp, header, scev.func().terminator(header), i, scev.value(i).unwrap())
    };
    let (own, foreign) = (parts(&scev), parts(&other));
    let refusals = |(lp, header, point, i, expr)| {
        [
            scev.value(i).err(),
            scev.value_in(own.3, lp).err(),
            scev.exit_value(own.3, Edge::new(header, 1)).err(),
            scev.trip_multiple(lp).err(),
            scev.kind(expr).err(),
            scev.leaves(expr).err(),
            scev.add_constant(expr, 1).err(),
            scev.split_constant(expr).err(),
            scev.range(expr).err(),
            scev.range_at(own.4, point).err(),
            scev.simplify_at(own.4, point).err(),
            scev.is_multiple_of(expr, 2, own.2).err(),
            scev.is_known(Predicate::Eq, own.4, own.4, point).err(),
            scev.is_invariant(own.4, lp).err(),
            scev.loop_disposition(expr, own.0).err(),
            scev.block_disposition(own.4, header).err(),
        ]
    };
    assert_eq!(refusals(own), [None; 16]);
    assert_eq!(refusals(foreign), [Some(Error::Foreign); 16]);
    assert_eq!(scev.count(foreign.0).exact, Err(Reason::Foreign));
    assert_eq!(scev.exit_count(own.0, foreign.1).unwrap().exact, Err(Reason::Foreign));
    assert_eq!(scev.as_affine(foreign.4, own.0), None);
    assert!(scev.show(foreign.4).to_string().contains("another analysis"));
}

#[test]
fn the_expander_refuses_what_is_not_its_own_or_does_not_dominate() {
    let (mut func, mut twin) = twins();
    let (mut expander, other) = (Expander::new(&mut func), Expander::new(&mut twin));
    let named = |name| expander.func().value_named(name).unwrap();
    let (i, next, n) = (named("i"), named("next"), named("n"));
    let start = |expander: &Expander<'_>| expander.func().terminator(expander.func().entry());
    let (early, foreign) = (start(&expander), ExpandError::Analysis(Error::Foreign));
    let (bound, late) = (expander.scev().leaf(n).unwrap(), expander.scev().leaf(next).unwrap());

    assert_eq!(expander.expand_code_for(bound, bound.ty(), early), Ok(n));
    assert_eq!(expander.expand_code_for(bound, bound.ty(), start(&other)), Err(foreign));
    let [own_loop, other_loop] = [&expander, &other].map(|it| it.loops().loops().next().unwrap());
    assert_eq!(expander.before_loop(own_loop), Ok(early));
    assert_eq!(expander.before_loop(other_loop), Err(foreign));
    assert_eq!(expander.set_increment_point(other_loop, early), Err(foreign));
    assert!(expander.is_expanded_form(i));
    assert!(!expander.is_expanded_form(other.func().value_named("i").unwrap()));
    assert!(matches!(
        expander.expand_code_for(late, late.ty(), early),
        Err(ExpandError::NotAvailable(_))
    ));
    assert_eq!(expander.replace_later(i, next), Err(ExpandError::NotAvailable(next)));
    assert_eq!(expander.replace_later(i, other.func().params()[0]), Err(foreign));
    let increment = Use { inst: expander.func().def_inst(next).unwrap(), index: 0 };
    assert_eq!(expander.set_operand_later(increment, next), Err(ExpandError::NotAvailable(next)));
    assert_eq!(expander.set_operand_later(increment, n), Ok(()));
    assert_eq!(expander.rollback(other.checkpoint()), Err(foreign));
    assert_eq!(expander.replace_congruent_ivs(other_loop), Err(foreign));
}

#[test]
fn a_forest_serves_only_its_function_as_it_was() {
    let (mut func, twin) = twins();
    let forest = LoopForest::new(&func);
    assert!(forest.is_current(&func.clone()) && !forest.is_current(&twin));
    let mut clone = func.clone();
    clone.add_block();
    func.add_block();
    assert_ne!(clone.cfg_revision(), func.cfg_revision());

    let mut func =
        parse_function(&FILL.replacen("br label %loop", "br i1 true, label %loop, label %exit", 1))
            .unwrap();
    let forest = LoopForest::new(&func);
    let lp = forest.loops().next().unwrap();
    assert!(establish(&mut func, Form::SIMPLE));
    assert!(ScalarEvolution::new(&func).count(lp).exact.is_ok());

    func.split_edge(Edge::new(func.entry(), 0));
    assert_eq!(ScalarEvolution::with_loops(&func, forest).count(lp).exact, Err(Reason::Foreign));
    assert!(get_or_create_preheader(&mut func, lp).is_err());
    assert!(establish_for(&mut func, Form::LCSSA, &[lp]).is_err());
}

#[test]
fn invariance_refuses_what_is_not_its_own() {
    let (func, twin) = twins();
    let (mut invariance, other) = (Invariance::new(&func), Invariance::new(&twin));
    let [lp, other_loop] = [&invariance, &other].map(|it| it.loops().loops().next().unwrap());
    let [end, other_end] = [&func, &twin].map(|it| it.terminator(it.entry()));
    assert_eq!(invariance.invariant(func.params()[0], lp), Ok(()));
    assert_eq!(invariance.invariant(twin.params()[0], lp), Err(Obstacle::Foreign));
    assert_eq!(invariance.invariant(func.params()[0], other_loop), Err(Obstacle::Foreign));
    assert_eq!(invariance.passes(end, other_end), Err(Obstacle::Foreign));
    assert!(invariance.effects(lp).is_ok() && invariance.effects(other_loop).is_err());
    assert!(!invariance.may_alias(end, end, &[]) && invariance.may_alias(end, other_end, &[]));
}

#[test]
#[should_panic = "belongs to another function"]
fn an_accessor_does_not_answer_for_another_function() {
    let (func, twin) = twins();
    func.ty(twin.params()[0]);
}

#[test]
fn a_module_refuses_the_parts_of_another() {
    let [module, other] = [(); 2].map(|()| Module::parse(FILL.as_bytes()).unwrap());
    assert!(module.import(&other.definitions()[0]).unwrap_err().message().contains("another"));
    let (func, source) = module.import(&module.definitions()[0]).unwrap();
    assert!(source.rewrite(&func.clone()).is_ok());
    assert!(source.rewrite(&twins().0).unwrap_err().message().contains("not imported"));
}
