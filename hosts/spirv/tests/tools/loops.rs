//! The analysis and the passes find their work in what glslang emits.

use chrec::{Function, Remarks};
use chrec_ir::{BinaryOp, Opcode};
use chrec_loops::LoopForest;
use chrec_spirv::Module;

use crate::programs::{compile, validate};
use crate::shaders::results;

fn shader(body: &str, options: &[&str]) -> Vec<u8> {
    let text = format!(
        "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"prelude.glsl\"
        void main() {{ int id = ID, n = limit, sum = 0; {body} RESULT(0) = sum; }}"
    );
    compile("loop.comp", &text, "vulkan1.2", options)
}

fn main_of(bytes: &[u8]) -> Function {
    let module = Module::parse(bytes).unwrap();
    module.import(&module.definitions()[0]).unwrap().0
}

/// How often an operation stands in a loop, before and after the passes.
#[track_caller]
fn in_loops(body: &str, passes: &str, opcode: Opcode) -> [usize; 2] {
    let [plain, with_debug_info] = [&[][..], &["-gVS"]].map(|options| {
        let before = shader(body, options);
        let pipeline = passes.parse().unwrap();
        let after = chrec::spirv::optimize_with(&before, &pipeline, &mut Remarks::default());
        let after = after.unwrap();
        validate(&after, "vulkan1.2", passes);
        assert_eq!(results(&after), results(&before));
        [before, after].map(|bytes| {
            let func = main_of(&bytes);
            let forest = LoopForest::new(&func);
            let insts = forest.children(None).flat_map(|lp| forest.insts(&func, lp));
            insts.filter(|&inst| func.opcode(inst) == opcode).count()
        })
    });
    assert_eq!(plain, with_debug_info);
    plain
}

const MUL: Opcode = Opcode::Binary(BinaryOp::Mul);

#[test]
fn a_count_is_in_terms_of_a_specialisation_constant() {
    let mut func = main_of(&shader("for (int i = 0; i < SPECIAL; i++) sum += 3;", &[]));
    let scev = chrec::analyze(&mut func);
    let lp = scev.loops().loops().next().unwrap();
    assert_eq!(scev.show(scev.count(lp).exact.unwrap()).to_string(), "(0 smax %SPECIAL)");
    let phis = scev.func().phis(scev.loops().header(lp));
    let mut shown: Vec<_> =
        phis.map(|phi| scev.show(scev.value(phi).unwrap()).to_string()).collect();
    shown.sort();
    assert!(shown[0].starts_with("{0,+,1}") && shown[1].starts_with("{0,+,3}"), "{shown:?}");
}

#[test]
fn licm_hoists_a_product() {
    let body = "for (int i = 0; i < n; i++) sum += inputs[i] ^ (id * int(seed));";
    assert_eq!(in_loops(body, "licm", MUL), [1, 0]);
    // If the loop does not run, the uniform block need not be bound.
    assert_eq!(in_loops(&body.replace("int(seed)", "factor"), "licm", MUL), [1, 1]);
}

#[test]
fn indvars_replaces_a_loop_by_its_result() {
    let body = "for (int i = 0; i < n; i++) sum += id;";
    assert_eq!(in_loops(body, "indvars", Opcode::Branch), [1, 0]);
}

#[test]
fn lsr_turns_an_index_into_a_counter() {
    let body = "for (int i = 0; i < n; i++) sum ^= inputs[i * n + id];";
    assert_eq!(in_loops(body, "lsr", MUL), [1, 0]);
}

#[test]
fn passes_that_would_break_the_structure_say_so() {
    let before = shader(
        "for (int i = 0; i < n; i++) { if (i >= count) break; sum += inputs[i]; }
         for (int i = 0; i < 8; i++) sum ^= i * id;
         for (int i = 0; i < 8; i++) id += i;
         sum += id;",
        &[],
    );
    for pass in ["rotate", "version", "fuse"] {
        let mut remarks = Remarks::enabled();
        let after = chrec::spirv::optimize_with(&before, &pass.parse().unwrap(), &mut remarks);
        assert!(after.unwrap() == before);
        let declines = |remark: &chrec::Remark| remark.message.contains("structure");
        assert!(remarks.as_slice().iter().any(declines), "{pass}: {remarks:?}");
    }
}

#[test]
fn opaque_instructions_tell_what_they_are() {
    let func = main_of(&shader("sum = int(float(n) * 0.5);", &[]));
    let mut insts = func.blocks().flat_map(|block| func.insts(block));
    let product = insts.find(|&inst| func.mnemonic(inst) == Some("FMul")).unwrap();
    assert_eq!(func.float_type(func.ty(func.result(product))), Some(chrec_ir::FloatType::Single));
}
