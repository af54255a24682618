//! The calls that a pass makes, and what it is told of Cranelift's.

use chrec_cranelift::{ErrorKind, export, import};
use chrec_ir::{CallError, Effects, FloatType, Type};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::{compile, isa, parse, rewritten};

const HOST: &str = "function %f(i64, i64, i32, f64) {
    fn0 = %tick(i32)
    block0(v0: i64, v1: i64, v2: i32, v3: f64):
        v4 = fneg v3
        call fn0(v2)
        return
}";

#[test]
fn routines_become_library_calls_that_link() {
    let idle = parse("function %f(i64, i64) { block0(v0: i64, v1: i64): return }");
    let clif = rewritten(&idle, |func| {
        let (p, n, entry, byte) =
            (func.params()[0], func.params()[1], func.entry(), func.int(Type::I8, 7));
        let mut code = func.at_end(entry);
        code.memset(p, byte, n).unwrap();
        code.memcpy(p, p, n).unwrap();
        code.memmove(p, p, n).unwrap();
        code.memset(p, byte, n).unwrap();
        assert_eq!(code.prefetch(p, false), Err(CallError::Inexpressible("prefetch")));
    });
    let text = clif.to_string();
    assert!(
        ["%Memset", "%Memcpy", "%Memmove"].iter().all(|it| text.matches(it).count() == 1),
        "{text}"
    );
    let mut module = JITModule::new(JITBuilder::with_isa(isa(), default_libcall_names()));
    let id = module.declare_anonymous_function(&clif.signature).unwrap();
    module.define_function(id, &mut cranelift_codegen::Context::for_function(clif)).unwrap();
    module.finalize_definitions().unwrap();
}

#[test]
fn a_named_call_takes_the_declaration_that_there_is() {
    let clif = rewritten(&parse(HOST), |func| {
        let (x, entry) = (func.params()[2], func.entry());
        let fresh =
            func.at_end(entry).call("u1:2", &[x], Some(Type::I32), Effects::UNKNOWN).unwrap();
        let result = func.result(fresh);
        func.at_end(entry).call("tick", &[result], None, Effects::UNKNOWN).unwrap();
    });
    let text = clif.to_string();
    assert!(text.matches("call fn0(").count() == 2 && text.contains("fn1 = u1:2"), "{text}");
    compile(&clif);
}

#[test]
fn a_call_that_does_not_fit_leaves_the_function_alone() {
    for is_named in [false, true] {
        let mut clif = parse(HOST);
        let (mut func, source) = import(&clif, &*isa()).unwrap();
        let (narrow, entry) = (func.params()[2], func.entry());
        let mut code = func.at_end(entry);
        match is_named {
            true => code.call("tick", &[], None, Effects::UNKNOWN).unwrap(),
            false => code.memmove(narrow, narrow, narrow).unwrap(),
        };
        assert_eq!(export(&func, &source, &mut clif).unwrap_err().kind(), ErrorKind::Inexpressible);
        assert_eq!(clif, parse(HOST));
    }
}

#[test]
fn opaque_instructions_tell_what_they_are() {
    let (func, _) = import(&parse(HOST), &*isa()).unwrap();
    let told: Vec<_> =
        func.insts(func.entry()).map(|it| (func.mnemonic(it), func.callee(it))).collect();
    assert_eq!(told, [(Some("fneg"), None), (Some("call"), Some("tick")), (None, None)]);
    assert_eq!(func.float_type(func.ty(func.params()[3])), Some(FloatType::Double));
}
