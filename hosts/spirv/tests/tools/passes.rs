//! The passes under test, and edits of the kinds that passes may make, applied everywhere at once.

use chrec::Pipeline;
use chrec_ir::{Block, Edge, Function, Inst, Opcode, Type, Value};
use chrec_loops::{Form, LoopForest, Remarks, promote_slots, remove_unreachable_blocks};
use chrec_spirv::{Error, Module};

pub(crate) type Pass = fn(&mut Function);

/// Every shader goes through each row. No row may change what a shader computes.
pub(crate) const PASSES: &[(&str, &[Pass])] = &[
    ("nothing", &[]),
    ("promote", &[promote]),
    ("forms", &[promote, forms]),
    ("fill exits", &[promote, forms, fill_new_blocks]),
    ("split exits", &[promote, split_exits, fill_new_blocks]),
    ("split blocks", &[promote, split_blocks, forms]),
    ("fold", &[promote, forms, fold, fill_new_blocks]),
    ("licm", &[licm]),
    ("indvars", &[|func| _ = run("indvars", func)]),
    ("lsr", &[|func| _ = run("lsr", func)]),
    ("copying passes", &[|func| assert!(!run("rotate,version,fuse", func), "they must decline")]),
    ("the default", &[|func| _ = Pipeline::for_spirv().run(func, &mut Remarks::default())]),
];

/// Rewrites every function of a module.
pub(crate) fn rewrite(bytes: &[u8], passes: &[Pass]) -> Result<Vec<u8>, Error> {
    rewrite_with(bytes, |func| passes.iter().for_each(|pass| pass(func)))
}

pub(crate) fn rewrite_with(
    bytes: &[u8],
    mut edit: impl FnMut(&mut Function),
) -> Result<Vec<u8>, Error> {
    let module = Module::parse(bytes).unwrap();
    let mut writer = module.writer();
    for definition in module.definitions() {
        let (mut func, source) = module.import(definition).unwrap();
        edit(&mut func);
        chrec_ir::verify(&func).unwrap();
        writer.replace(&func, &source)?;
    }
    Ok(writer.finish())
}

pub(crate) fn insts(func: &Function) -> Vec<Inst> {
    func.blocks().flat_map(|block| func.insts(block)).collect()
}

pub(crate) fn promote(func: &mut Function) {
    promote_slots(func);
}

pub(crate) fn forms(func: &mut Function) {
    let mut forest = LoopForest::new(func);
    forest.establish(func, Form::SIMPLE | Form::LCSSA);
}

pub(crate) fn licm(func: &mut Function) {
    run("licm", func);
}

fn run(names: &str, func: &mut Function) -> bool {
    names.parse::<Pipeline>().unwrap().run(func, &mut Remarks::default())
}

fn fold(func: &mut Function) {
    let taken = |block| {
        let end = func.terminator(block);
        let (&key, cases) = func.operands(end).split_first()?;
        let is_zero = func.as_const(key)?.is_zero();
        let case = cases.iter().position(|&case| case == key).map_or(0, |case| case + 1);
        match func.opcode(end) {
            Opcode::Branch => Some(Edge::new(block, is_zero.into())),
            Opcode::Switch => Some(Edge::new(block, case)),
            _ => None,
        }
    };
    let taken: Vec<Edge> = func.blocks().filter_map(taken).collect();
    taken.iter().for_each(|&edge| func.keep_only_edge(edge));
    if !taken.is_empty() {
        remove_unreachable_blocks(func);
    }
}

fn split_exits(func: &mut Function) {
    let forest = LoopForest::new(func);
    let exits: Vec<Edge> = forest.loops().flat_map(|lp| forest.exit_edges(lp)).copied().collect();
    exits.into_iter().for_each(|edge| _ = func.split_edge(edge));
}

fn split_blocks(func: &mut Function) {
    for block in func.blocks().skip(1).collect::<Vec<_>>() {
        func.split_block(func.terminator(block));
    }
}

/// Makes each new block compute the integers that it passes on, as if they were exit values.
fn fill_new_blocks(func: &mut Function) {
    let is_new = |&block: &Block| func.block_origin(block).is_none();
    for block in func.blocks().filter(is_new).collect::<Vec<_>>() {
        if func.opcode(func.terminator(block)) != Opcode::Jump {
            continue;
        }
        let (edge, zero) = (Edge::new(block, 0), func.int(Type::I32, 0));
        let nothing = func.at_end(block).add(zero, zero);
        let phis: Vec<Value> = func.phis(func.target(edge)).collect();
        for phi in phis {
            if func.ty(phi) == Type::I32 {
                let value = func.incoming(phi, edge);
                let same = func.at_end(block).add(value, nothing);
                func.set_incoming(phi, edge, same);
            }
        }
    }
}
