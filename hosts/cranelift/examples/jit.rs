//! A JIT that builds a function with bounds checks, asks chrec about its loop, optimises it, and
//! runs it.
//!
//!     cargo run -p chrec-cranelift --example jit

use std::error::Error;

use chrec::cranelift::{Analysis, optimize};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, TrapCode};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

type SumOfEvens = extern "C" fn(data: *const i32, len: u32, n: u32) -> i32;

/// `for i in 0..n { sum += data[2 * i] }`, where an index must be below `len`.
fn build(b: &mut FunctionBuilder) {
    let [entry, header, body, exit] = [(); 4].map(|()| b.create_block());
    let [i, sum] = [(); 2].map(|()| b.declare_var(I32));

    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    let [data, len, n] = [0, 1, 2].map(|position| b.block_params(entry)[position]);
    let zero = b.ins().iconst(I32, 0);
    b.def_var(i, zero);
    b.def_var(sum, zero);
    b.ins().jump(header, &[]);

    b.switch_to_block(header);
    let (counter, total) = (b.use_var(i), b.use_var(sum));
    let more = b.ins().icmp(IntCC::UnsignedLessThan, counter, n);
    b.ins().brif(more, body, &[], exit, &[]);

    b.switch_to_block(body);
    let index = b.ins().imul_imm_u(counter, 2);
    let in_bounds = b.ins().icmp(IntCC::UnsignedLessThan, index, len);
    b.ins().trapz(in_bounds, TrapCode::HEAP_OUT_OF_BOUNDS);
    let index = b.ins().uextend(I64, index);
    let offset = b.ins().imul_imm_u(index, 4);
    let address = b.ins().iadd(data, offset);
    let element = b.ins().load(I32, MemFlagsData::trusted(), address, 0);
    let (next_total, next) = (b.ins().iadd(total, element), b.ins().iadd_imm_u(counter, 1));
    b.def_var(sum, next_total);
    b.def_var(i, next);
    b.ins().jump(header, &[]);

    b.switch_to_block(exit);
    b.ins().return_(&[total]);
    b.seal_all_blocks();
}

fn main() -> Result<(), Box<dyn Error>> {
    let flags = [("opt_level", "speed")];
    let mut jit = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names())?);
    let (mut context, mut scratch) = (jit.make_context(), FunctionBuilderContext::new());
    context.func.signature.params.extend([I64, I32, I32].map(AbiParam::new));
    context.func.signature.returns.push(AbiParam::new(I32));
    let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
    build(&mut builder);
    builder.finalize(jit.target_config());

    let analysis = Analysis::new(&context.func, jit.isa())?;
    for header in analysis.headers() {
        if let Some(bound) = analysis.count(header).and_then(|count| count.symbolic_max) {
            println!("{header} repeats at most {} times", analysis.scev().show(bound));
        }
    }

    // This call is all that a JIT needs.
    optimize(&mut context.func, jit.isa());
    println!("{}", context.func);

    let id = jit.declare_anonymous_function(&context.func.signature)?;
    jit.define_function(id, &mut context)?;
    jit.finalize_definitions()?;
    #[expect(unsafe_code, reason = "the code was built with this signature")]
    let sum_of_evens: SumOfEvens = unsafe { std::mem::transmute(jit.get_finalized_function(id)) };
    let data: Vec<i32> = (0..100).collect();
    let sum = sum_of_evens(data.as_ptr(), 100, 50);
    println!("0 + 2 + ... + 98 = {sum}");
    assert_eq!(sum, data.iter().step_by(2).sum());
    Ok(())
}
