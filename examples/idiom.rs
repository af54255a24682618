//! A pass of your own: it turns loops that fill or copy memory, rising or falling, into calls of
//! `memset`, `memcpy` and `memmove`.
//!
//! ```sh
//! cargo run --example idiom -- FILE.ll
//! ```

use chrec::ir::{Behavior, Calls, Opcode};
use chrec::loops::{Invariance, delete_loop, remove_dead};
use chrec::{Expander, Expr, Form, Function, Inst, Loop, ScalarEvolution, Type, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::fs::read(std::env::args_os().nth(1).ok_or("usage: idiom FILE.ll")?)?;
    let module = chrec::llvm::Module::parse(&text)?;
    let mut rewrites = Vec::new();
    for definition in module.definitions().iter().filter(|it| it.may_have_cycle()) {
        let (mut func, source) = module.import(definition)?;
        if replace_idioms(&mut func) {
            rewrites.push(source.rewrite(&func)?);
        }
    }
    Ok(module.write(&rewrites, std::io::stdout())?)
}

/// The pass. Returns whether it replaced any loop.
fn replace_idioms(func: &mut Function) -> bool {
    if func.dialect().opted_out || !func.dialect().calls.contains(Calls::MEMORY) {
        return false;
    }
    chrec::prepare(func);
    chrec::establish(func, Form::PREHEADER);
    let (mut expander, mut changed) = (Expander::new(func), false);
    // A loop's id goes stale when another loop is deleted, but its header stays.
    let headers: Vec<_> = expander.loops().loops().map(|lp| expander.loops().header(lp)).collect();
    for header in headers {
        let lp = expander.loops().headed_by(header);
        changed |= lp.and_then(|lp| replace(&mut expander, lp)).is_some();
    }
    expander.tidy();
    changed
}

/// What a loop stores.
enum Source {
    Byte(Expr),
    Memory { lowest: Expr, may_overlap: bool },
}

fn replace(expander: &mut Expander<'_>, lp: Loop) -> Option<()> {
    // Analyse.
    let (scev, func) = (expander.scev(), expander.func());
    let point = func.terminator(scev.loops().preheader(lp)?);
    let (store, load) = only_accesses(func, scev, lp)?;
    let to = Sweep::of(scev, store, lp)?;
    let source = match load {
        None => Source::Byte(repeated_byte(scev, func.operands(store)[1], lp)?),
        Some(load) => copied_from(scev, [load, store], &to, lp)?,
    };

    // Plan. What is expanded in vain goes again when the expander is tidied.
    let (Source::Byte(second) | Source::Memory { lowest: second, .. }) = source;
    let mut expand = |expr: Expr| expander.expand_code_for(expr, expr.ty(), point).ok();
    let (to, second, length) = (expand(to.lowest)?, expand(second)?, expand(to.length)?);

    // Apply.
    expander.edit(|func, _| {
        let mut code = func.before(point);
        let call = match source {
            Source::Byte(_) => code.memset(to, second, length),
            Source::Memory { may_overlap: false, .. } => code.memcpy(to, second, length),
            Source::Memory { may_overlap: true, .. } => code.memmove(to, second, length),
        };
        call.ok()?;
        let inputs: Vec<Inst> =
            func.operands(store).iter().filter_map(|&it| func.def_inst(it)).collect();
        func.remove_inst(store);
        remove_dead(func, inputs);
        // It has a count, so it ends. If its counter is used afterwards, it stays for `indvars`.
        let _ = delete_loop(func, lp);
        Some(())
    })
}

/// The one store of an innermost loop, and the load that feeds it, if nothing else touches memory.
fn only_accesses(
    func: &Function,
    scev: &ScalarEvolution,
    lp: Loop,
) -> Option<(Inst, Option<Inst>)> {
    if !scev.loops().is_innermost(lp) || scev.loops().has_irreducible_cycle(lp) {
        return None;
    }
    let matters =
        |&inst: &Inst| func.effects(inst).is_observable() || !func.effects(inst).reads.is_empty();
    let is = |inst, opcode| {
        func.opcode(inst) == opcode && func.effects(inst).behavior == Behavior::MAY_BE_UNDEFINED
    };
    match scev.loops().insts(func, lp).filter(matters).collect::<Vec<_>>()[..] {
        [store] if is(store, Opcode::Store) => Some((store, None)),
        [load, store] if is(load, Opcode::Load) && is(store, Opcode::Store) => {
            func.users(func.result(load)).eq([store]).then_some((store, Some(load)))
        }
        _ => None,
    }
}

/// The bytes that an access covers in one run of a loop, without gaps.
struct Sweep {
    lowest: Expr,
    length: Expr,
    step: i128,
}

impl Sweep {
    fn of(scev: &ScalarEvolution, access: Inst, lp: Loop) -> Option<Self> {
        let (func, loops) = (scev.func(), scev.loops());
        let (&[exit], block) = (loops.exit_edges(lp), func.block_of(access)) else { return None };
        let (first, step) =
            scev.as_affine(scev.value_in(func.operands(access)[0], lp).ok()?, lp)?;
        let (step, size) =
            (scev.as_constant(step)?.to_i128()?, i128::from(func.access(access).size?));
        if !first.ty().is_ptr() || step.abs() != size || !loops.dominates_latches(lp, block) {
            return None;
        }
        // An access that comes before the exit test runs once more than the back edge is taken.
        let count =
            scev.zext_or_trunc(scev.exact_count(lp).ok()?, first.ty().offset_type()).ok()?;
        let trips = scev.add_constant(count, loops.dominators().dominates(block, exit.from).into());
        let length = scev.scale(trips.ok()?, size).ok()?;
        let fallen = || scev.add_constant(scev.sub(first, length)?, size);
        Some(Self { lowest: if step > 0 { first } else { fallen().ok()? }, length, step })
    }
}

/// The byte of which the value is made, the same in every iteration.
fn repeated_byte(scev: &ScalarEvolution, value: Value, lp: Loop) -> Option<Expr> {
    let (expr, bits) = (scev.value_in(value, lp).ok()?, scev.func().ty(value).bits()?);
    if expr.ty() == Type::I8 {
        return scev.is_invariant(expr, lp).ok()?.then_some(expr);
    }
    let bytes = scev.as_constant(expr)?.to_u128()?.to_le_bytes();
    let is_uniform = bits % 8 == 0 && bytes[..bits as usize / 8].iter().all(|&it| it == bytes[0]);
    scev.int(Type::I8, bytes[0].into()).ok().filter(|_| is_uniform)
}

/// Where the bytes come from, if no load of the loop reads what a store of it has written.
fn copied_from(
    scev: &ScalarEvolution,
    [load, store]: [Inst; 2],
    to: &Sweep,
    lp: Loop,
) -> Option<Source> {
    let (func, from) = (scev.func(), Sweep::of(scev, load, lp)?);
    let ty = func.ty(func.result(load));
    let bits = ty.bits().or(func.float_type(ty).map(|float| float.bits()))?;
    if (from.step, from.length) != (to.step, to.length) || i128::from(bits) != 8 * to.step.abs() {
        return None;
    }
    let may_overlap = Invariance::with_loops(func, scev.loops()).may_alias(load, store, &[lp]);
    // The stores must trail the loads.
    let lead = || scev.as_constant(scev.sub(from.lowest, to.lowest).ok()?)?.to_i128();
    let is_safe = !may_overlap || lead()?.signum() != -to.step.signum();
    is_safe.then_some(Source::Memory { lowest: from.lowest, may_overlap })
}

#[cfg(test)]
#[path = "idiom/tests.rs"]
mod tests;
