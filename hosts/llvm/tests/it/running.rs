//! Modules under the interpreter.

use chrec_ir::interpreter::{Datum, Interpreter};
use chrec_llvm::{Module, Program};

#[test]
fn calls_globals_and_intrinsics() {
    let module = Module::parse(
        br#"@text = constant [4 x i8] c"\01\02\03\04"
        @record = global { ptr, ptr } { ptr getelementptr (i8, ptr @text, i64 1), ptr @other }
        @other = alias i16 (i16), ptr @mix
        define i16 @mix(i16 %x) {
          %swapped = call i16 @llvm.bswap.i16(i16 %x)
          %rotated = call i16 @llvm.fshl.i16(i16 %swapped, i16 %swapped, i16 20)
          ret i16 %rotated
        }
        define i16 @main() personality ptr null {
          %slot = alloca i16
          %from = load ptr, ptr @record
          call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 2, i1 false)
          %x = load i16, ptr %slot
          %callee = load ptr, ptr getelementptr (ptr, ptr @record, i64 1)
          %y = invoke i16 %callee(i16 %x) to label %done unwind label %pad
        done:
          ret i16 %y
        pad:
          %e = landingpad i8 cleanup
          ret i16 0
        }"#,
    )
    .unwrap();
    let program = Program::new(&module);
    let main = program.function("main").unwrap().unwrap();
    assert_eq!(Interpreter::new(&program).run(main, &[]).unwrap(), [Datum::int(16, 0x2030)]);
    assert!(program.function("text").is_none());
}
