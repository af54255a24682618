//! Makes a program check at run time all that the analysis claims of its loops.

use std::collections::BTreeMap;

use chrec_expander::{ExpandError, Expander};
use chrec_ir::{BinaryOp, Block, Builder, CastOp, Edge, Function, Inst, Opcode, Type, Value};
use chrec_loops::{Loop, LoopForest, Remarks};
use chrec_scev::Expr;

use crate::prepare::expose_variables;

pub(crate) const NAME: &str = "check-counts";

/// What is claimed of the number of back edges taken, in expressions or in the values for them.
#[derive(Clone, Copy)]
struct Claim<T> {
    count: T,
    is_exact: bool,
    assumption: Option<T>,
}

/// A claim, checked on one exit of its loop.
struct Check {
    lp: Loop,
    claim: Claim<Value>,
}

/// Claims are expanded before any other edit, so they are the very ones that `trips` reports: the
/// checks have effects, which would cost the loops their promise to end.
pub(crate) fn run(expander: &mut Expander, remarks: &mut Remarks) -> bool {
    expander.tidy();
    expander.edit(expose_variables);
    let mut checks = BTreeMap::<Edge, Vec<Check>>::new();
    for lp in expander.loops().loops() {
        let verdict = plan(expander, lp, &mut checks);
        remarks.note(NAME, expander.func(), expander.loops().header(lp), || match verdict {
            Ok((wanted, made)) => format!("made {made} of {wanted} checks"),
            Err(reason) => format!("not checked: {reason}"),
        });
    }
    expander.edit(|func, loops| instrument(func, loops, &checks));
    !checks.is_empty()
}

fn instrument(func: &mut Function, loops: &LoopForest, checks: &BTreeMap<Edge, Vec<Check>>) {
    let mut counters = vec![None; loops.len()];
    for Check { lp, .. } in checks.values().flatten() {
        counters[lp.as_u32() as usize].get_or_insert_with(|| add_counter(func, loops, *lp));
    }
    for (&edge, checks) in checks {
        let point = point_on(func, edge).unwrap_or_else(|| {
            let block = func.split_edge(edge);
            func.terminator(block)
        });
        for Check { lp, claim } in checks {
            let taken = counters[lp.as_u32() as usize].expect("each checked loop has a counter");
            let claim = Claim { count: to_i64(&mut func.before(point), claim.count), ..*claim };
            emit(&mut func.before(point), loops.header(*lp), taken, &claim);
        }
    }
    func.dialect_mut().will_return &= checks.is_empty();
}

/// Expands a loop's claims for its exits. Returns how many checks were wanted, and how many made.
fn plan(
    expander: &mut Expander<'_>,
    lp: Loop,
    checks: &mut BTreeMap<Edge, Vec<Check>>,
) -> Result<(usize, usize), &'static str> {
    let (func, loops, claims) = (expander.func(), expander.loops(), claims(expander, lp));
    let header = loops.header(lp);
    if claims.is_empty() {
        return Err("the loop has neither a count nor a bound");
    }
    if !func.dialect().has_width(64) || func.first_insertion_point(header).is_none() {
        return Err("the host allows no 64-bit counter in the loop");
    }
    let mut exits = loops.exit_edges(lp).to_vec();
    let (wanted, mut made) = (exits.len() * claims.len(), 0);
    exits.retain(|&edge| point_on(func, edge).is_some() || func.can_redirect(edge));
    let before = func.terminator(loops.dominators().idom(header).unwrap_or(header));
    for claim in claims {
        // A claim that rests on a load in the loop may have to wait for that load.
        let early = expand(expander, claim, before).ok();
        for &edge in &exits {
            let late = expander.func().terminator(edge.from);
            if let Some(claim) = early.or_else(|| expand(expander, claim, late).ok()) {
                checks.entry(edge).or_default().push(Check { lp, claim });
                made += 1;
            }
        }
    }
    Ok((wanted, made))
}

fn claims(expander: &Expander<'_>, lp: Loop) -> Vec<Claim<Expr>> {
    let scev = expander.scev();
    let count = scev.count(lp);
    let symbolic = count.symbolic_max.and_then(|max| scev.as_constant(max)?.to_u128());
    let constant = count.constant_max.filter(|&max| Some(max) != symbolic);
    let constant = constant.and_then(|max| scev.int(Type::I64, saturated(max).into()).ok());
    let claim = |is_exact| move |count| Claim { count, is_exact, assumption: None };
    let predicated = count.predicated.map(|predicated| Claim {
        count: predicated.count,
        is_exact: true,
        assumption: Some(predicated.assumption),
    });
    let bounds = count.symbolic_max.into_iter().chain(constant).map(claim(false));
    count.exact.ok().map(claim(true)).into_iter().chain(bounds).chain(predicated).collect()
}

fn saturated(count: u128) -> u64 {
    count.try_into().unwrap_or(u64::MAX)
}

/// The values are frozen, since a loop may be left before it looks at a limit that is poison.
fn expand(
    expander: &mut Expander<'_>,
    claim: Claim<Expr>,
    point: Inst,
) -> Result<Claim<Value>, ExpandError> {
    let mut frozen = |expr: Expr| {
        let value = expander.expand_code_for(expr, expr.ty(), point)?;
        let is_constant = expander.func().as_const(value).is_some();
        if is_constant { Ok(value) } else { expander.freeze(value, point) }
    };
    let assumption = claim.assumption.map(&mut frozen).transpose()?;
    let count = frozen(claim.count)?;
    Ok(Claim { count, is_exact: claim.is_exact, assumption })
}

/// A wider count saturates. No run lasts long enough to tell the difference.
fn to_i64(builder: &mut Builder<'_>, count: Value) -> Value {
    let func = builder.func();
    if let Some(constant) = func.as_const(count).and_then(|int| int.to_u128()) {
        return func.int(Type::I64, saturated(constant).into());
    }
    match func.ty(count) {
        Type::I64 => count,
        Type::Int(..64) => builder.cast(CastOp::ZExt, count, Type::I64),
        wide => {
            let most = func.int(wide, u64::MAX.into());
            let count = builder.binary(BinaryOp::UMin, count, most);
            builder.cast(CastOp::Trunc, count, Type::I64)
        }
    }
}

/// Adds a phi that holds the number of back edges taken.
fn add_counter(func: &mut Function, loops: &LoopForest, lp: Loop) -> Value {
    let header = loops.header(lp);
    let point = func.first_insertion_point(header).expect("the plan has made sure");
    let (zero, one) = (func.int(Type::I64, 0), func.int(Type::I64, 1));
    let taken = func.add_phi(header, Type::I64);
    let next = func.before(point).add(taken, one);
    func.set_value_name(taken, "taken");
    func.set_value_name(next, "taken.next");
    loops.entry_edges(lp).iter().for_each(|&edge| func.set_incoming(taken, edge, zero));
    loops.back_edges(lp).iter().for_each(|&edge| func.set_incoming(taken, edge, next));
    taken
}

/// A place that only this edge leads to, if there is one already.
fn point_on(func: &Function, edge: Edge) -> Option<Inst> {
    let target = func.target(edge);
    func.first_insertion_point(target).filter(|_| func.preds(target).len() == 1)
}

/// Where its assumption is false, a claim is replaced by the truth.
fn emit(builder: &mut Builder<'_>, header: Block, taken: Value, claim: &Claim<Value>) {
    let claimed = claim.assumption.map(|holds| builder.select(holds, claim.count, taken));
    let check = Opcode::CheckCount { header, exact: claim.is_exact };
    builder.inst(check, &[taken, claimed.unwrap_or(claim.count)], &[]);
}
