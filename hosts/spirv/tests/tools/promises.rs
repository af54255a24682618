//! What a module promises stays true after the passes, and what it does not is not assumed.

use crate::passes::{Pass, licm, promote, rewrite};
use crate::programs::{assemble, compile, disassemble, validate};

fn after(module: &[u8], environment: &str, passes: &[Pass]) -> String {
    let output = rewrite(module, passes).unwrap();
    validate(&output, environment, "the output");
    disassemble(&output)
}

/// The shader after `licm`: up to the merge instruction of its first loop, and from there on.
fn around_loop(name: &str, text: &str) -> (String, String) {
    let text = after(&compile(name, text, "vulkan1.2", &[]), "vulkan1.2", &[promote, licm]);
    let (before, rest) = text.split_once("OpLoopMerge").unwrap();
    (before.into(), rest.into())
}

/// A kernel of `%p` and `%n` whose loop, with the counter `%i`, has this body.
fn kernel(decorations: &str, body: &str) -> Vec<u8> {
    let text = format!(
        "OpCapability Addresses\nOpCapability Kernel\nOpCapability Int8
        OpMemoryModel Physical32 OpenCL\nOpEntryPoint Kernel %main \"main\"\n{decorations}
        %void = OpTypeVoid\n%bool = OpTypeBool\n%uint = OpTypeInt 32 0\n%uchar = OpTypeInt 8 0
        %pointer = OpTypePointer CrossWorkgroup %uint\n%type = OpTypeFunction %void %pointer %uint
        %zero = OpConstant %uint 0\n%one = OpConstant %uint 1
        %main = OpFunction %void None %type
        %p = OpFunctionParameter %pointer\n%n = OpFunctionParameter %uint
        %entry = OpLabel\nOpBranch %loop
        %loop = OpLabel\n%i = OpPhi %uint %zero %entry %next %loop\n{body}
        %next = OpIAdd %uint %i %one\n%more = OpULessThan %bool %next %n
        OpBranchConditional %more %loop %end\n%end = OpLabel\nOpReturn\nOpFunctionEnd"
    );
    assemble(&text, "opencl1.2")
}

#[test]
fn a_transform_feedback_offset_makes_no_two_members_one() {
    let (_, rest) = around_loop(
        "feedback.vert",
        "#version 450\nlayout(location = 0) in int n;
        layout(location = 0) out B { float a; layout(xfb_offset = 0) float b; } o;
        void main() { int i = 0; do { o.a = 1.0; o.b = float(i); } while (++i < n); }",
    );
    assert_eq!(rest.matches("OpStore").count(), 2, "{rest}");
}

#[test]
fn a_descriptor_picked_at_run_time_is_used_where_it_was() {
    for (index, moves) in [("layer", false), ("1", true)] {
        let (before, _) = around_loop(
            "waterfall.frag",
            &format!(
                "#version 450\nlayout(binding = 0) uniform sampler2D textures[4];
                layout(location = 0) flat in int layer; layout(location = 0) out vec4 colour;
                void main() {{ int i = 0;
                    do colour += texelFetch(textures[{index}], ivec2(0), 0); while (++i < 9); }}"
            ),
        );
        for name in ["OpAccessChain", "OpImageFetch"] {
            assert_eq!(before.contains(name), moves, "{name} in {before}");
        }
    }
}

#[test]
fn nor_does_such_a_use_sink_out_of_its_loop() {
    let (_, rest) = around_loop(
        "last.frag",
        "#version 450\nlayout(binding = 0) uniform sampler2D textures[4];
        layout(location = 0) flat in int n; layout(location = 0) out vec4 colour;
        void main() { int i = 0; vec4 last;
            do last = texelFetch(textures[i], ivec2(0), 0); while (++i < n);
            colour = last; }",
    );
    assert!(rest.find("OpImageFetch").unwrap() < rest.find("OpBranchConditional").unwrap());
}

#[test]
fn nor_does_a_use_of_one_that_the_caller_may_have_picked() {
    let (before, _) = around_loop(
        "passed.frag",
        "#version 450\nlayout(binding = 0) uniform sampler2D textures[4];
        layout(location = 0) flat in int n; layout(location = 0) out vec4 colour;
        void add(sampler2D given) { int i = 0;
            do colour += texelFetch(given, ivec2(0), 0); while (++i < 9); }
        void main() { add(textures[n]); }",
    );
    assert!(!before.contains("OpImageFetch"), "{before}");
}

#[test]
fn a_conversion_that_may_overflow_is_not_speculated() {
    let (before, rest) = around_loop(
        "convert.frag",
        "#version 450\nlayout(location = 0) in float x; layout(location = 0) out int sum;
        void main() { for (int i = 0; i < 9; i++) if (x < float(i)) sum += int(x * 2.0); }",
    );
    assert!(before.contains("OpFMul") && rest.contains("OpConvertFToS"), "{before}{rest}");
}

#[test]
fn an_access_is_written_with_the_alignment_that_it_has_now() {
    let module = kernel("", "%old = OpLoad %uint %p Aligned 16\nOpStore %p %old Aligned 16");
    let weaken: Pass = |func| {
        for inst in crate::passes::insts(func) {
            let mut access = func.access(inst);
            if access.align == 16 {
                access.align = 4;
                func.set_access(inst, access);
            }
        }
    };
    assert_eq!(after(&module, "opencl1.2", &[]).matches("Aligned 16").count(), 2);
    assert_eq!(after(&module, "opencl1.2", &[weaken]).matches("Aligned 4").count(), 2);
}

#[test]
fn a_saturating_conversion_is_no_truncation() {
    for (decoration, truncations) in [("OpDecorate %low SaturatedConversion", 0), ("", 1)] {
        let module = chrec_spirv::Module::parse(&kernel(decoration, "%low = OpUConvert %uchar %i"));
        let module = module.unwrap();
        let (func, _) = module.import(&module.definitions()[0]).unwrap();
        assert_eq!(func.to_string().matches("trunc").count(), truncations, "{func}");
    }
}
