//! Each fate of an annotation, beside the same code without it.

use chrec::Remarks;
use chrec_ir::{Edge, Function, Opcode};
use chrec_spirv::{ErrorKind, Module};

use crate::passes::{PASSES, Pass, forms, insts, licm, promote, rewrite};
use crate::programs::{assemble, compile, disassemble, validate};

/// A shader whose loop has this body. `%i` counts and `%x` grows.
fn shader(decorations: &str, control: &str, body: &str, after: &str) -> Vec<u8> {
    let names =
        ["a", "b", "rounded", "slot", "buffer"].map(|id| format!("OpName %{id} \"{id}\"\n"));
    let is_defined = |name: &&String| {
        let id = name.split(' ').nth(1).unwrap();
        ["%slot", "%buffer"].contains(&id) || body.contains(&format!("{id} ="))
    };
    let names: String = names.iter().filter(is_defined).cloned().collect();
    let text = format!(
        "OpCapability Shader\nOpCapability Float16\nOpCapability StorageBuffer16BitAccess
        OpCapability ShaderNonUniform\nOpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %buffer %pushed\nOpExecutionMode %main LocalSize 1 1 1
        {names} OpDecorate %Buffer Block\nOpMemberDecorate %Buffer 0 Offset 0
        OpMemberDecorate %Buffer 1 Offset 4\nOpMemberDecorate %Buffer 2 Offset 8
        OpDecorate %floats ArrayStride 4\nOpDecorate %buffer DescriptorSet 0\nOpDecorate %buffer Binding 0
        OpDecorate %Pushed Block\nOpMemberDecorate %Pushed 0 Offset 0\nOpMemberDecorate %Pushed 1 Offset 4
        {decorations}
        %void = OpTypeVoid\n%signature = OpTypeFunction %void\n%bool = OpTypeBool
        %uint = OpTypeInt 32 0\n%half = OpTypeFloat 16\n%float = OpTypeFloat 32
        %floats = OpTypeRuntimeArray %float
        %Buffer = OpTypeStruct %half %uint %floats\n%Pushed = OpTypeStruct %uint %float
        %to_buffer = OpTypePointer StorageBuffer %Buffer\n%to_half = OpTypePointer StorageBuffer %half
        %to_float = OpTypePointer StorageBuffer %float\n%to_uint = OpTypePointer StorageBuffer %uint
        %to_pushed = OpTypePointer PushConstant %Pushed\n%pushed_uint = OpTypePointer PushConstant %uint
        %pushed_float = OpTypePointer PushConstant %float\n%local = OpTypePointer Function %uint
        %buffer = OpVariable %to_buffer StorageBuffer\n%pushed = OpVariable %to_pushed PushConstant
        %zero = OpConstant %uint 0\n%one = OpConstant %uint 1\n%two = OpConstant %uint 2
        %unsure = OpSpecConstant %uint 0\n%start = OpConstant %float 1.5\n%most = OpConstant %half 2
        %main = OpFunction %void None %signature
        %entry = OpLabel\n%slot = OpVariable %local Function
        %cell = OpAccessChain %to_half %buffer %zero\n%word = OpAccessChain %to_uint %buffer %one
        %at_scale = OpAccessChain %pushed_float %pushed %one
        %at_n = OpAccessChain %pushed_uint %pushed %zero\n%n = OpLoad %uint %at_n\nOpBranch %header
        %header = OpLabel\n%i = OpPhi %uint %zero %entry %next %latch
        %x = OpPhi %float %start %entry %grown %latch\nOpLoopMerge %exit %latch {control}\nOpBranch %body
        %body = OpLabel\n%grown = OpFMul %float %x %start\n%large = OpFOrdGreaterThan %bool %grown %x
        %element = OpAccessChain %to_float %buffer %two %i\n{body}\nOpBranch %latch
        %latch = OpLabel\n%next = OpIAdd %uint %i %one\n%more = OpULessThan %bool %next %n
        OpBranchConditional %more %header %exit
        %exit = OpLabel\n{after}\nOpReturn\nOpFunctionEnd"
    );
    assemble(&text, "vulkan1.2")
}

fn after(module: &[u8], passes: &[Pass]) -> String {
    let output = rewrite(module, passes).unwrap();
    validate(&output, "vulkan1.2", "the output");
    disassemble(&output)
}

fn is_in_loop(text: &str, pattern: &str) -> bool {
    let (_, rest) = text.split_once("OpLoopMerge").unwrap();
    rest.rsplit_once("OpBranchConditional").unwrap().0.contains(pattern)
}

/// Changes the words of the first instruction that starts with these, as no assembler would.
fn patched(module: &[u8], is_it: impl Fn(&[u32]) -> bool, edit: impl Fn(&mut [u32])) -> Vec<u8> {
    let mut words: Vec<u32> =
        module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut start = 5;
    while !is_it(&words[start..]) {
        start += (words[start] >> 16) as usize;
    }
    edit(&mut words[start..]);
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

const ROUND: &str = "OpDecorate %rounded FPRoundingMode RTZ";

fn clamped(first: &str, second: &str) -> String {
    format!(
        "%rounded = OpFConvert %half %grown\nOpStore %cell {first}\nOpSelectionMerge %join None
        OpBranchConditional %large %clamp %join
        %clamp = OpLabel\nOpStore %cell {second}\nOpBranch %join\n%join = OpLabel"
    )
}

#[test]
fn a_rounded_conversion_reaches_only_its_stores() {
    let convert = "%rounded = OpFConvert %half %grown";
    let invariant = "%scale = OpLoad %float %at_scale\n%rounded = OpFConvert %half %scale
        OpStore %cell %rounded";
    let leaving = format!(
        "{convert}\nOpSelectionMerge %stay None\nOpBranchConditional %large %exit %stay\n%stay = OpLabel"
    );
    for (body, end) in [
        (&clamped("%rounded", "%most")[..], ""),
        (&clamped("%most", "%rounded"), ""),
        (invariant, ""),
        (convert, "OpStore %cell %rounded"),
        (&leaving, "OpStore %cell %rounded"),
    ] {
        let module = shader(ROUND, "None", body, end);
        for (_, passes) in PASSES {
            let text = after(&module, passes);
            assert_eq!(text.matches("RTZ").count(), text.matches("OpFConvert").count(), "{text}");
            assert!(text.contains("RTZ"), "{text}");
        }
    }
    let plain = after(&shader("", "None", &clamped("%rounded", "%most"), ""), &[licm]);
    assert!(plain.contains("OpPhi %half") && !is_in_loop(&plain, "OpStore"), "{plain}");
}

#[test]
fn a_new_use_of_a_rounded_conversion_is_refused() {
    let choose: Pass = |func| {
        let store = insts(func).into_iter().find(|&it| func.opcode(it) == Opcode::Store).unwrap();
        let (value, yes) = (func.operands(store)[1], func.constant(true.into()));
        let chosen = func.before(store).select(yes, value, value);
        func.set_operand(store, 1, chosen);
    };
    let body = clamped("%rounded", "%most");
    after(&shader("", "None", &body, ""), &[choose]);
    let error = rewrite(&shader(ROUND, "None", &body, ""), &[choose]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Inexpressible);
}

#[test]
fn a_type_that_may_only_be_stored_reaches_no_phi() {
    let text = "#version 450\n#extension GL_EXT_shader_16bit_storage : require
        layout(binding = 0) buffer B { float16_t cell; }; layout(push_constant) uniform P { int n; };
        void main() { int i = 0;
            do { cell = float16_t(float(i)); if (i == n * n) cell = float16_t(2.0); } while (++i < n); }";
    let text = after(&compile("half.comp", text, "vulkan1.2", &[]), &[licm]);
    assert!(!is_in_loop(&text, "OpIMul"), "{text}");
}

#[test]
fn a_merged_load_is_as_precise_as_any_of_its_parts() {
    let body = "%a = OpLoad %float %at_scale\n%b = OpLoad %float %at_scale
        %sum = OpFAdd %float %a %x\n%all = OpFAdd %float %sum %b\nOpStore %element %all";
    let module = shader("OpDecorate %a RelaxedPrecision", "None", body, "");
    assert!(after(&module, &[promote]).contains("RelaxedPrecision"));
    let text = after(&module, &[licm]);
    assert!(text.matches("OpLoad %float").count() == 1 && !text.contains("Relaxed"), "{text}");
}

#[test]
fn float_operations_keep_their_own_decorations() {
    let body = "%a = OpFMul %float %start %start\n%b = OpFMul %float %start %start
        %sum = OpFAdd %float %a %x\n%all = OpFAdd %float %sum %b\nOpStore %element %all";
    let decorations = "OpDecorate %a RelaxedPrecision\nOpDecorate %b NoContraction";
    let text = after(&shader(decorations, "None", body, ""), &[licm]);
    assert!(text.contains("%a RelaxedPrecision") && text.contains("%b NoContraction"), "{text}");
    assert!(!is_in_loop(&text, "%a =") && !is_in_loop(&text, "%b ="), "{text}");
}

#[test]
fn a_merged_index_stays_non_uniform() {
    let body = "%a = OpIMul %uint %n %n\n%b = OpIMul %uint %n %n\n%c = OpIAdd %uint %a %i
        OpStore %word %c Volatile\n%at = OpAccessChain %to_float %buffer %two %b\nOpStore %at %x Volatile";
    let text = after(&shader("OpDecorate %b NonUniform", "None", body, ""), &[licm]);
    assert_eq!(text.matches("OpIMul").count(), 1);
    let copy = text.lines().find(|line| line.contains("OpCopyObject")).unwrap();
    let copy = copy.split_whitespace().next().unwrap();
    assert!(
        text.contains(&format!("{copy} NonUniform")) && text.contains(&format!("%uint_2 {copy}"))
    );
}

#[test]
fn a_phi_is_relaxed_if_its_variable_was() {
    for (precision, is_relaxed) in [("mediump", true), ("highp", false)] {
        let text = format!(
            "#version 310 es\nprecision mediump float;\nlayout(location = 0) out float colour;
            void main() {{ {precision} float sum = 1.0;
                for (int i = 0; i < 4; i++) sum *= 1.5; colour = sum; }}"
        );
        let text = after(&compile("phi.frag", &text, "vulkan1.2", &[]), &[promote, forms]);
        let phi = text.lines().find(|line| line.contains("OpPhi %float")).unwrap();
        let phi = phi.split_whitespace().next().unwrap();
        assert_eq!(text.contains(&format!("{phi} RelaxedPrecision")), is_relaxed, "{text}");
    }
}

#[test]
fn a_promise_stays_only_where_it_was_made() {
    let body = "%a = OpIMul %uint %n %n\n%b = OpIMul %uint %a %i\nOpStore %word %b Volatile";
    let text =
        after(&shader("OpDecorate %a Uniform\nOpDecorate %b Uniform", "None", body, ""), &[licm]);
    assert!(text.contains("%b Uniform") && !text.contains("%a Uniform"), "{text}");
}

/// How many instructions with this opcode `licm` leaves in the loop.
fn left_in_loop(module: &[u8], opcode: fn(Opcode) -> bool) -> usize {
    let module = Module::parse(&rewrite(module, &[licm]).unwrap()).unwrap();
    let (func, _) = module.import(&module.definitions()[0]).unwrap();
    let forest = chrec::LoopForest::new(&func);
    let all = forest.insts(&func, forest.loops().next().unwrap());
    all.filter(|&inst| opcode(func.opcode(inst))).count()
}

#[test]
fn an_unknown_decoration_pins_what_it_decorates() {
    const DECORATE: u32 = 3 << 16 | 71;
    let is_marker = |words: &[u32]| words[0] == DECORATE && words[2] == 42;
    let body = "%a = OpIMul %uint %n %n\n%b = OpLoad %uint %at_n\nOpStore %slot %a
        %c = OpLoad %uint %slot\n%d = OpIAdd %uint %b %c\nOpStore %word %d";
    let is_work = |opcode| {
        matches!(opcode, Opcode::Opaque | Opcode::Load | Opcode::Store | Opcode::Binary(_))
    };
    for (target, held) in [("%a", 2), ("%b", 2), ("%slot", 3), ("%buffer", 1)] {
        let known = shader(&format!("OpDecorate {target} NoContraction"), "None", body, "");
        let unknown = patched(&known, is_marker, |words| words[2] = 9999);
        let extra = left_in_loop(&unknown, is_work) - left_in_loop(&known, is_work);
        assert!((1..=held).contains(&extra), "{target}: {extra}");
        // It is still there to be found.
        patched(
            &rewrite(&unknown, &[licm]).unwrap(),
            |it| it[0] == DECORATE && it[2] == 9999,
            |_| {},
        );
    }
}

#[test]
fn semantics_that_are_not_constant_may_be_any() {
    for (semantics, synchronizes) in [("%zero", false), ("%unsure", true)] {
        let body = format!("%a = OpAtomicIAdd %uint %word %one {semantics} %one");
        let module = Module::parse(&shader("", "None", &body, "")).unwrap();
        let (func, _) = module.import(&module.definitions()[0]).unwrap();
        assert_eq!(insts(&func).iter().any(|&it| func.effects(it).synchronizes()), synchronizes);
    }
}

#[test]
fn a_promised_trip_count_stays_until_a_branch_changes() {
    let control =
        "DependencyLength|MinIterations|MaxIterations|IterationMultiple|PeelCount 3 4 8 2 5";
    let module = shader("", control, "OpStore %element %x", "");
    assert!(after(&module, &[licm]).contains(control));
    fn branch(func: &Function) -> chrec_ir::Inst {
        insts(func).into_iter().find(|&it| func.opcode(it) == Opcode::Branch).unwrap()
    }
    let leave: Pass = |func| func.keep_only_edge(Edge::new(func.block_of(branch(func)), 1));
    let retest: Pass = |func| {
        let never = func.constant(false.into());
        func.set_operand(branch(func), 0, never);
    };
    for pass in [leave, retest] {
        assert!(
            after(&module, &[pass]).contains(" DependencyLength|MaxIterations|PeelCount 3 8 5")
        );
    }
}

#[test]
fn an_unknown_loop_control_goes() {
    let module = shader("", "Unroll|PeelCount 5", "OpStore %element %x", "");
    let unknown =
        patched(&module, |words| words[0] & 0xffff == 246, |words| words[3] = 1 | 1 << 30);
    assert!(after(&unknown, &[licm]).contains(" Unroll\n"));
}

#[test]
fn a_function_may_opt_out_unless_all_do() {
    let text = "#version 450\nlayout(binding = 0) buffer B { int values[]; };
        layout(push_constant) uniform P { int n; };
        void fill() { for (int i = 0; i < 9; i++) values[i] = n * n; }
        void main() { fill(); }";
    let plain = compile("opt.comp", text, "vulkan1.2", &[]);
    let mark = |module: &[u8], name| {
        let id = Module::parse(module).unwrap().definition(name).unwrap().id();
        patched(
            module,
            |words| words[0] & 0xffff == 54 && words[2] == id,
            |words| words[3] = 1 << 16,
        )
    };
    let one = mark(&plain, "fill(");
    for (module, is_skipped) in [(&plain, false), (&one, true), (&mark(&one, "main"), false)] {
        let mut remarks = Remarks::enabled();
        let output =
            chrec::spirv::optimize_with(module, &chrec::Pipeline::for_spirv(), &mut remarks);
        assert_eq!(output.unwrap() == *module, is_skipped);
        assert_eq!(format!("{remarks:?}").contains("optnone"), is_skipped);
    }
}
