//! Connects a small foreign SSA IR to chrec; `docs/own-ir.md` explains each step.
//!
//!     cargo run --example own_ir --no-default-features

use std::collections::BTreeMap;
use std::error::Error;

use chrec::ir::{BinaryOp, Effects, Opcode, Origin, Predicate, Regions};
use chrec::{Expander, Function, Pipeline, Remarks, Type, Value};

/// The operations of a compiler that knows nothing of chrec. Its numbers have 32 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
enum Op { Input, Const(i32), Phi, Add, Sub, Mul, Max, Less, Equal, Differ, Print, Jump, If, Return }

/// `blocks` are the predecessors of a phi, or the successors of a branch.
#[derive(Clone, Debug)]
struct Node {
    id: u32,
    block: u32,
    op: Op,
    args: Vec<u32>,
    blocks: Vec<u32>,
}

/// The operations that mean the same on both sides.
const SHARED: [(Op, Opcode); 11] = [
    (Op::Phi, Opcode::Phi),
    (Op::Add, Opcode::Binary(BinaryOp::Add)),
    (Op::Sub, Opcode::Binary(BinaryOp::Sub)),
    (Op::Mul, Opcode::Binary(BinaryOp::Mul)),
    (Op::Max, Opcode::Binary(BinaryOp::SMax)),
    (Op::Less, Opcode::Compare(Predicate::Slt)),
    (Op::Equal, Opcode::Compare(Predicate::Eq)),
    (Op::Differ, Opcode::Compare(Predicate::Ne)),
    (Op::Jump, Opcode::Jump),
    (Op::If, Opcode::Branch),
    (Op::Return, Opcode::Return),
];

/// Takes nodes in which definitions come before their uses, phis aside. Block 0 is the entry.
fn import(nodes: &[Node]) -> Function {
    let mut func = Function::new("main");
    let dialect = func.dialect_mut();
    (dialect.has_poison, dialect.int_widths, dialect.native_widths) =
        (false, Some(vec![32]), vec![32]);
    let (mut blocks, mut values) = (BTreeMap::from([(0, func.entry())]), BTreeMap::new());
    for node in nodes {
        let block = *blocks.entry(node.block).or_insert_with(|| func.add_block());
        func.set_block_origin(block, Some(Origin::from_u32(node.block)));
    }
    for node in nodes {
        let block = blocks[&node.block];
        let args: Vec<Value> = node.args.iter().filter_map(|id| values.get(id).copied()).collect();
        let targets: Vec<_> = node.blocks.iter().map(|id| blocks[id]).collect();
        let value = match (node.op, SHARED.iter().find(|pair| pair.0 == node.op)) {
            (Op::Input, _) => Some(func.add_param(Type::I32)),
            (Op::Const(number), _) => Some(func.int(Type::I32, number.into())),
            (Op::Phi, _) => Some(func.add_phi(block, Type::I32)),
            (_, shared) => {
                let mut code = func.at_end(block);
                let inst = match shared.map(|pair| pair.1) {
                    Some(op) if op.is_terminator() => code.terminate(op, &args, &[], &targets),
                    Some(op @ Opcode::Compare(_)) => code.inst(op, &args, &[Type::BOOL]),
                    Some(op) => code.inst(op, &args, &[Type::I32]),
                    // All else is opaque: chrec needs only its operands and its effects.
                    None => code.opaque(&args, &[], output()),
                };
                func.set_origin(inst, Some(Origin::from_u32(node.id)));
                func.results(inst).next()
            }
        };
        values.extend(value.map(|value| (node.id, value)));
    }
    for node in nodes.iter().filter(|node| node.op == Op::Phi) {
        let phi = values[&node.id];
        func.set_origin(func.def_inst(phi).unwrap(), Some(Origin::from_u32(node.id)));
        for (from, arg) in node.blocks.iter().zip(&node.args) {
            func.set_incoming_from(phi, blocks[from], values[arg]);
        }
    }
    func
}

fn output() -> Effects {
    let mut effects = Effects::PURE;
    effects.writes = Regions::ALL;
    effects
}

/// Gives `None` if a pass made an operation that this IR lacks. The original then stays.
fn export(func: &Function, old: &[Node]) -> Option<Vec<Node>> {
    // What has an origin keeps its id. New things and constants get ids above the old ones.
    let fresh = old.iter().map(|node| node.id.max(node.block)).max()? + 1;
    let inputs: Vec<Node> = old.iter().filter(|node| node.op == Op::Input).cloned().collect();
    let block_id = |b| func.block_origin(b).map_or(fresh + b.as_u32(), Origin::as_u32);
    let value_id = |value: Value| match func.params().iter().position(|&param| param == value) {
        Some(position) => inputs[position].id,
        None => func
            .def_inst(value)
            .and_then(|inst| func.origin(inst))
            .map_or(fresh + value.as_u32(), Origin::as_u32),
    };
    let (mut constants, mut code) = (BTreeMap::new(), Vec::new());
    for inst in func.blocks().flat_map(|block| func.insts(block)) {
        let (block, origin) = (func.block_of(inst), func.origin(inst).map(Origin::as_u32));
        let op = match func.opcode(inst) {
            Opcode::Opaque => origin.map_or(Op::Print, |id| old[id as usize].op),
            opcode => SHARED.iter().find(|pair| pair.1 == opcode)?.0,
        };
        for &operand in func.operands(inst) {
            if let Some(number) = func.as_const(operand) {
                let (id, op) = (value_id(operand), Op::Const(number.to_i128()? as i32));
                constants.insert(id, node(id, 0, op, &[], &[]));
            }
        }
        let blocks: Vec<u32> = match op {
            Op::Phi => func.preds(block).iter().map(|edge| block_id(edge.from)).collect(),
            Op::Jump | Op::If => func.succs(block).iter().map(|&to| block_id(to)).collect(),
            _ => Vec::new(),
        };
        let args: Vec<u32> = func.operands(inst).iter().map(|&value| value_id(value)).collect();
        let unused = fresh + func.value_capacity() as u32 + inst.as_u32();
        let id = func.results(inst).next().map(value_id).or(origin).unwrap_or(unused);
        code.push(node(id, block_id(block), op, &args, &blocks));
    }
    Some(inputs.into_iter().chain(constants.into_values()).chain(code).collect())
}

fn node(id: u32, block: u32, op: Op, args: &[u32], blocks: &[u32]) -> Node {
    Node { id, block, op, args: args.into(), blocks: blocks.into() }
}

fn main() -> Result<(), Box<dyn Error>> {
    // for (i = 0; i < n; i++) print(k * k * i);
    let program = [
        node(0, 0, Op::Input, &[], &[]),
        node(1, 0, Op::Input, &[], &[]),
        node(2, 0, Op::Const(0), &[], &[]),
        node(3, 0, Op::Const(1), &[], &[]),
        node(4, 0, Op::Jump, &[], &[1]),
        node(5, 1, Op::Phi, &[2, 11], &[0, 2]),
        node(6, 1, Op::Less, &[5, 0], &[]),
        node(7, 1, Op::If, &[6], &[2, 3]),
        node(8, 2, Op::Mul, &[1, 1], &[]),
        node(9, 2, Op::Mul, &[8, 5], &[]),
        node(10, 2, Op::Print, &[9], &[]),
        node(11, 2, Op::Add, &[5, 3], &[]),
        node(12, 2, Op::Jump, &[], &[1]),
        node(13, 3, Op::Return, &[], &[]),
    ];
    let mut func = import(&program);
    chrec::ir::verify(&func)?;

    // Make the program say how many lines it is about to print.
    let point = func.terminator(func.entry());
    let mut expander = Expander::new(&mut func);
    let lp = expander.loops().loops().next().ok_or("no loop")?;
    let count = expander.scev().count(lp).exact.or(Err("no count"))?;
    println!("The loop repeats {} times.", expander.scev().show(count));
    let lines = expander.expand_code_for(count, Type::I32, point)?;
    expander.finish();
    func.before(point).opaque(&[lines], &[], output());

    // These passes copy nothing, so no two instructions share an origin.
    "licm,indvars,lsr".parse::<Pipeline>()?.run(&mut func, &mut Remarks::default());

    let rewritten = export(&func, &program).ok_or("the result needs another operation")?;
    for Node { id, block, op, args, blocks } in &rewritten {
        let change = match program.get(*id as usize) {
            None => "new",
            Some(old) if old.block != *block => "moved",
            Some(_) => "",
        };
        println!("{change:5} block {block}: {id:2} = {op:?} {args:?} {blocks:?}");
    }
    let is_gone = |id: &u32| rewritten.iter().all(|node| node.id != *id);
    println!("Gone: {:?}", program.iter().map(|node| node.id).filter(is_gone).collect::<Vec<_>>());
    Ok(())
}
