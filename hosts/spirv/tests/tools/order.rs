//! What may pass an instruction that orders memory, and what may run where it did not.

use chrec_ir::Opcode;
use chrec_loops::Invariance;
use chrec_spirv::Module;

use crate::passes::insts;
use crate::programs::{compile, disassemble, validate};

const DECLARATIONS: &str = "
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_EXT_samplerless_texture_functions : require
    #extension GL_EXT_shader_atomic_float : require
    layout(push_constant) uniform Options { int count; int wanted; float scale; };
    layout(binding = 0) writeonly buffer Results { int last; float values[]; };
    layout(binding = 1) readonly buffer Inputs { int given; float extra[]; };
    layout(binding = 2) uniform Table { float bias; float rest[4]; };
    layout(binding = 3) buffer Flags { int flag; float total; };
    layout(binding = 4) coherent buffer Mail { int mail; };
    layout(binding = 5) uniform sampler2D combined;
    layout(binding = 6) uniform texture2D plain;
    layout(binding = 7) uniform sampler nearest;
    layout(binding = 8, r32i) coherent uniform iimage2D canvas;
    layout(binding = 9) uniform Tables { float bias; } tables[2];
    layout(binding = 10) uniform samplerBuffer texels;
    layout(binding = 11, r32i) uniform iimage2D picture;
    int own;
    void idle() {}";

const ACQUIRE: &str = "gl_ScopeDevice, gl_StorageSemanticsShared, gl_SemanticsAcquire";
const RELEASE: &str = "gl_ScopeDevice, gl_StorageSemanticsShared, gl_SemanticsRelease";

/// The body of the one loop, and what precedes it, after the default passes.
fn optimized(name: &str, head: &str, body: &str) -> (String, String) {
    let text = format!(
        "#version 450\n{head}\n{DECLARATIONS}\nvoid main() {{ int i = 0, cells[2] = int[](1, 2);
        do {{ {body} }} while (++i < count); values[0] = float(own + cells[count & 1]); }}"
    );
    let output = chrec::spirv::optimize(&compile(name, &text, "vulkan1.2", &[])).unwrap();
    validate(&output, "vulkan1.2", body);
    let text = disassemble(&output);
    let (before, rest) =
        text.split_once("%main = OpFunction").unwrap().1.split_once("OpLoopMerge").unwrap();
    let (before, header) = before.rsplit_once("OpLabel").unwrap();
    let merge = format!("{} = OpLabel", rest.split_whitespace().next().unwrap());
    (before.into(), format!("{header}{}", rest.split_once(&merge).unwrap().0))
}

/// How many loads and stores stay in a loop that has these accesses and the instruction, beyond
/// those of the instruction itself.
fn held(name: &str, head: &str, accesses: &str, instruction: &str) -> usize {
    let count = |body: &str| {
        let (_, inside) = optimized(name, head, body);
        inside.matches("OpLoad %int").count() + inside.matches("OpStore").count()
    };
    count(&format!("{accesses} {instruction}")) - count(instruction)
}

#[test]
fn only_function_and_private_storage_pass_what_synchronises() {
    let model = "#pragma use_vulkan_memory_model\n#extension GL_KHR_memory_scope_semantics : require\nshared int lock;";
    let interlock = "#extension GL_ARB_fragment_shader_interlock : require";
    let cases = [
        ("a.comp", "", "barrier();".to_owned()),
        ("a.comp", "", "memoryBarrierBuffer();".into()),
        ("a.comp", model, format!("atomicLoad(lock, {ACQUIRE});")),
        ("a.comp", model, format!("atomicStore(lock, 1, {RELEASE});")),
        ("a.comp", model, format!("atomicAdd(flag, 1, {ACQUIRE});")),
        ("a.comp", model, format!("atomicAdd(total, 1.0, {RELEASE});")),
        ("a.comp", model, format!("atomicCompSwap(lock, 0, 1, gl_ScopeDevice, {BOTH});")),
        ("a.comp", model, "mail = i;".into()),
        ("a.comp", model, "lock = i;".into()),
        ("a.comp", model, "imageStore(canvas, ivec2(i), ivec4(0));".into()),
        ("a.comp", model, "imageLoad(canvas, ivec2(i));".into()),
    ];
    const BOTH: &str = "gl_StorageSemanticsShared, gl_SemanticsAcquire, 0, 0";
    for (name, head, instruction) in &cases {
        assert_eq!(held(name, head, "last = i;", instruction), 1, "{instruction}");
        assert_eq!(held(name, head, "own += given;", instruction), 1, "{instruction}");
        assert_eq!(held(name, head, "own += i; cells[1] = i;", instruction), 0, "{instruction}");
    }

    // GLSL allows an interlock in no loop, so the question is put directly.
    let text = format!(
        "#version 450\n{interlock}\n{DECLARATIONS}\nvoid main() {{ last = 1; own = 2;
        beginInvocationInterlockARB(); endInvocationInterlockARB(); }}"
    );
    let module = Module::parse(&compile("a.frag", &text, "vulkan1.2", &[])).unwrap();
    let (func, _) = module.import(module.definition("main").unwrap()).unwrap();
    let all = |opcode| {
        insts(&func).into_iter().filter(|&it| func.opcode(it) == opcode).collect::<Vec<_>>()
    };
    let pairs = all(Opcode::Store)
        .into_iter()
        .flat_map(|store| all(Opcode::Opaque).into_iter().map(move |it| (store, it)));
    let conflicts =
        pairs.map(|(store, lock)| Invariance::new(&func).may_conflict(store, lock, &[]));
    assert_eq!(conflicts.collect::<Vec<_>>(), [true, true, false, false]);
}

#[test]
fn a_relaxed_atomic_orders_nothing_else() {
    let accesses = "last = i; own += i;";
    assert_eq!(held("a.comp", "shared int lock;", accesses, "atomicAdd(lock, 1);"), 0);
    // It may be to the same bytes, though.
    assert_eq!(held("a.comp", "", accesses, "atomicAdd(flag, 1);"), 1);
    assert_eq!(held("a.comp", "", accesses, "imageAtomicAdd(canvas, ivec2(0), 1);"), 1);
    assert_eq!(held("a.comp", "", accesses, "imageStore(canvas, ivec2(0), ivec4(i));"), 1);
}

#[test]
fn a_call_reaches_private_storage_too() {
    for (accesses, expected) in [("last = i;", 1), ("own = i;", 1), ("cells[1] = i;", 0)] {
        assert_eq!(held("a.comp", "", accesses, "idle();"), expected, "{accesses}");
    }
}

#[test]
fn a_descriptor_is_read_early_only_if_it_is_sure_to_be_read() {
    for (value, name) in [
        ("bias", "OpLoad %float"),
        ("rest[2]", "OpLoad %float"),
        ("tables[1].bias", "OpLoad %float"),
        ("float(extra.length())", "OpArrayLength"),
        ("textureLod(combined, vec2(0), 0.0).x", "OpImageSampleExplicitLod"),
        ("textureLod(sampler2D(plain, nearest), vec2(0), 0.0).x", "OpSampledImage"),
        ("texelFetch(plain, ivec2(0), 0).x", "OpImageFetch"),
        ("texelFetch(texels, 0).x", "OpImageFetch"),
        ("float(textureSize(combined, 0).x)", "OpImageQuerySizeLod"),
        ("float(textureQueryLevels(plain))", "OpImageQueryLevels"),
        ("float(imageSize(picture).x)", "OpImageQuerySize"),
    ] {
        let (before, _) = optimized("a.comp", "", &format!("values[i] = {value};"));
        assert!(before.contains(name), "{value}: {before}");
        let (before, _) =
            optimized("a.comp", "", &format!("if (wanted != 0) values[i] = {value};"));
        let reads = |line: &&str| line.contains("OpLoad") && !line.contains("OpLoad %int");
        assert!(
            !before.contains(name) && !before.lines().any(|it| reads(&it)),
            "{value}: {before}"
        );
    }
}

#[test]
fn a_readonly_buffer_is_a_descriptor_and_a_push_constant_is_none() {
    for (value, is_early) in [("extra[0]", false), ("scale", true)] {
        let (before, _) =
            optimized("a.comp", "", &format!("if (i == wanted) own += int({value});"));
        assert_eq!(before.contains("OpLoad %float"), is_early, "{value}: {before}");
    }
}

#[test]
fn an_image_is_loaded_in_the_block_that_uses_it() {
    let body = "values[i] = textureLod(sampler2D(plain, nearest), vec2(i), 0.0).x;";
    let (before, inside) = optimized("a.comp", "", body);
    assert!(!before.contains("%plain") && !before.contains("OpSampledImage"), "{before}");
    for name in ["%plain", "%nearest", "OpSampledImage"] {
        assert_eq!(inside.matches(name).count(), 1, "{inside}");
    }
}
