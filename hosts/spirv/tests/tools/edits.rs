//! Single edits whose results are looked at.

use chrec_ir::{Access, BinaryOp, Edge, Flags, Function, Inst, Opcode, Type};
use chrec_loops::{LoopForest, remove_unreachable_blocks};
use chrec_spirv::Module;

use crate::passes::{forms, insts, licm, promote, rewrite, rewrite_with};
use crate::programs::{assemble, compile, disassemble, validate};
use crate::shaders::{read, results};

fn shapes() -> Vec<u8> {
    assemble(&read("shapes.spvasm"), "vulkan1.1")
}

fn glsl(name: &str, options: &[&str]) -> Vec<u8> {
    compile(name, &read(name), "vulkan1.1", options)
}

/// The text of the module after an edit, which must leave it valid.
#[track_caller]
fn edited(module: &[u8], edit: impl FnMut(&mut Function)) -> String {
    let output = rewrite_with(module, edit).unwrap();
    validate(&output, "vulkan1.1", "the edited module");
    disassemble(&output)
}

fn first(func: &Function, opcode: Opcode) -> Inst {
    insts(func).into_iter().find(|&inst| func.opcode(inst) == opcode).unwrap()
}

#[test]
fn preheaders_are_made_on_demand() {
    let module = Module::parse(&shapes()).unwrap();
    let main = &module.definitions()[0];
    let before = module.loops(main).unwrap();
    assert_eq!((before[0].preheader, before[1].preheader), (None, None));
    assert_eq!(before[0].merge, before[1].header);

    let module = module.with_preheaders(main, &[before[0].header, before[1].header]).unwrap();
    let after = module.loops(&module.definitions()[0]).unwrap();
    assert!(after[0].preheader.is_some());
    assert_eq!(Some(after[0].merge), after[1].preheader);
    let output = module.writer().finish();
    validate(&output, "vulkan1.1", "with preheaders");
    assert_eq!(results(&output), results(&shapes()));
}

/// Each loop in turn is made to leave at once, by each of its exits, which is how one is deleted.
#[test]
fn any_loop_can_be_deleted() {
    for module in [shapes(), glsl("breaks.comp", &["-gVS"]), glsl("switches.comp", &[])] {
        let mut deleted = 0;
        loop {
            let mut found = false;
            edited(&module, |func| {
                promote(func);
                forms(func);
                let forest = LoopForest::new(func);
                let mut exits = forest
                    .loops()
                    .flat_map(|lp| forest.exit_edges(lp).iter().map(move |&e| (lp, e)));
                let Some((lp, exit)) = exits.nth(deleted) else { return };
                func.redirect(Edge::new(forest.preheader(lp).unwrap(), 0), func.target(exit));
                remove_unreachable_blocks(func);
                replace_lost_addresses(func);
                found = true;
            });
            if !found {
                break;
            }
            deleted += 1;
        }
        assert!(deleted > 2);
    }
}

/// A real pass would not delete a loop whose addresses are used after it.
fn replace_lost_addresses(func: &mut Function) {
    for inst in insts(func) {
        if func.opcode(inst) == Opcode::Store
            && func.def(func.operands(inst)[0]) == chrec_ir::ValueDef::Poison
        {
            func.remove_inst(inst);
        }
    }
}

#[test]
fn a_promise_not_to_wrap_stays_only_while_it_is_true() {
    let add = |func: &Function| first(func, Opcode::Binary(BinaryOp::Add));
    assert!(edited(&shapes(), promote).contains("NoSignedWrap"));
    let without_flag = edited(&shapes(), |func| func.set_flags(add(func), Flags::NONE));
    let speculated = edited(&shapes(), |func| func.mark_speculated(add(func)));
    let changed = edited(&shapes(), |func| {
        let large = func.int(Type::I32, i32::MAX.into());
        func.set_operand(add(func), 1, large);
    });
    for text in [without_flag, speculated, changed] {
        assert!(!text.contains("NoSignedWrap"));
    }
}

#[test]
fn hints_and_names_survive() {
    let text = edited(&shapes(), promote);
    assert!(
        text.contains("DontUnroll") && text.contains(" 1 9\n") && text.contains("OpName %i \"i\"")
    );
    assert!(!text.contains("bias"));
}

#[test]
fn relaxed_precision_leaves_only_the_integers_that_passes_reason_about() {
    let text = "#version 310 es\nprecision mediump float;\nlayout(location = 0) out vec4 colour;
        void main() { for (int i = 0; i < 4; i++) colour *= 2.0; }";
    let text = edited(&compile("relaxed.frag", text, "vulkan1.1", &[]), promote);
    let is_relaxed = |opcode: &str| {
        let id = text.lines().find(|line| line.contains(opcode)).unwrap().split_whitespace().next();
        text.contains(&format!("OpDecorate {} RelaxedPrecision", id.unwrap()))
    };
    assert!(is_relaxed("OpVectorTimesScalar"));
    assert!(!is_relaxed("OpIAdd") && !is_relaxed("OpSLessThan"));
}

#[test]
fn a_non_uniform_index_stays_so() {
    let module = glsl("derivatives.frag", &[]);
    let count = |text: &str| text.lines().filter(|line| line.ends_with(" NonUniform")).count();
    let text = edited(&module, promote);
    assert_eq!(count(&text), count(&disassemble(&module)));
    let index =
        text.lines().rfind(|line| line.contains("OpAccessChain") && line.contains("%textures"));
    let index = index.unwrap().split_whitespace().last().unwrap();
    assert!(text.contains(&format!("OpDecorate {index} NonUniform")));
}

#[test]
fn a_sampled_image_is_made_again_where_it_is_used() {
    let module = glsl("derivatives.frag", &[]);
    let text = edited(&module, |func| {
        for inst in insts(func)
            .into_iter()
            .filter(|&inst| func.opcode(inst) == Opcode::Opaque)
            .collect::<Vec<_>>()
        {
            func.split_block(inst);
        }
    });
    assert_eq!(text.matches("OpSampledImage").count(), 2);
}

#[test]
fn expansions_turn_back_into_their_instructions() {
    let module = glsl("integers.comp", &[]);
    let (before, after) = (disassemble(&module), edited(&module, promote));
    for name in ["OpSMod", "FindILsb", "FindSMsb", "FindUMsb", "OpSNegate", "OpNot", "OpSRem"] {
        assert_eq!(after.matches(name).count(), before.matches(name).count(), "{name}");
    }
}

#[test]
fn new_selects_accesses_and_copies_are_written() {
    let module = glsl("composites.comp", &[]);
    let output = rewrite_with(&module, |func| {
        for inst in insts(func) {
            if func.opcode(inst) == Opcode::PtrAdd {
                let operands = func.operands(inst).to_vec();
                let copy = func.before(inst).copy(inst, &operands);
                func.replace_all_uses(func.result(inst), func.result(copy));
            }
            if let (Opcode::Store, &[address, value]) = (func.opcode(inst), func.operands(inst))
                && func.access(inst).size <= Some(16)
                && func.value_name(address).is_some_and(|name| name == "total" || name == "narrow")
            {
                let (ty, access, yes) =
                    (func.ty(value), Access::default(), func.constant(true.into()));
                let mut at = func.before(inst);
                let old = at.load(ty, address, access);
                let chosen = at.select(yes, value, old);
                at.store(address, chosen, access);
                func.remove_inst(inst);
            }
        }
    });
    let output = output.unwrap();
    validate(&output, "vulkan1.1", "new accesses");
    assert!(disassemble(&output).contains("OpSelect %v4float"));
    assert_eq!(results(&output), results(&module));
}

#[test]
fn licm_moves_only_what_other_invocations_cannot_see_or_change() {
    let after_licm = |name| {
        let text = disassemble(&rewrite(&glsl(name, &[]), &[promote, licm]).unwrap());
        let (before, rest) = text.split_once("OpLoopMerge").unwrap();
        let header = before.rfind("OpLabel").unwrap();
        (before[..header].to_owned(), format!("{}{rest}", &before[header..]))
    };
    let (outside, inside) = after_licm("derivatives.frag");
    assert!(outside.contains("OpLoad %v2float %uv") && !inside.contains("OpLoad %v2float %uv"));
    for name in ["OpDPdx", "OpFwidth", "OpImageSampleImplicitLod", "OpImageRead", "OpLoad %bool"] {
        assert!(!outside.contains(name) && inside.contains(name), "{name}");
    }
    assert!(!after_licm("subgroups.comp").0.contains("OpGroupNonUniform"));
    // The one load before the loop is that of `inputs`.
    assert_eq!(after_licm("barriers.comp").0.matches("OpLoad %int").count(), 1);
}
