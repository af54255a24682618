//! What is inferred of a callee, and what must not be.

use chrec_dependence::{Callees, Dependences};
use chrec_llvm::Module;
use chrec_scev::ScalarEvolution;

/// Whether `for (i = 0; i < n; i++) { a[i] = 0; g(a + i); }` is independent. `a` is no `noalias`.
fn is_independent(linkage: &str, attribute: &str, body: &str) -> bool {
    let text = format!(
        "@table = constant [4 x i32] zeroinitializer
        @state = global i32 0
        declare void @unknown()
        define {linkage} void @g(ptr {attribute} %p) {{
          %slot = alloca [2 x ptr]
          %next = getelementptr i32, ptr %p, i64 1
          {body}
          ret void
        }}
        define void @f(ptr %a, i64 %n) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          %cell = getelementptr inbounds i32, ptr %a, i64 %i
          store i32 0, ptr %cell
          call void @g(ptr {attribute} %cell)
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %exit
        exit:
          ret void
        }}"
    );
    let module = Module::parse(text.as_bytes()).unwrap();
    let (mut func, _) = module.import(module.definition("f").unwrap()).unwrap();
    let calls = Callees::default().narrow(&mut func, |name| module.import_callee(name));
    let scev = ScalarEvolution::new(&func);
    let lp = scev.loops().loops().next().unwrap();
    Dependences::new(&scev).with_calls(calls).verdict(lp).unwrap().is_independent()
}

#[test]
fn a_body_tells_what_a_call_touches() {
    let hidden = "%at = getelementptr ptr, ptr %slot, i64 1\nstore ptr %next, ptr %at\n%q = load ptr, ptr %at";
    for (harmless, harmful) in [
        ("store i32 1, ptr %p", "store i32 1, ptr %next"),
        ("%v = load i32, ptr %p", "%v = load i64, ptr %p"),
        ("%v = load i32, ptr @table", "%v = load i32, ptr @state"),
        ("store i32 1, ptr %slot", "store i32 1, ptr @state"),
        ("store i32 1, ptr %p", "store volatile i32 1, ptr %p"),
        ("", "fence acquire"),
        ("", "call void @unknown()"),
        ("", "call void @g(ptr %next)"),
        (hidden, &format!("{hidden}\n%v = load i32, ptr %q")),
        (hidden, &format!("{hidden}\nstore i32 1, ptr %q")),
    ] {
        assert!(is_independent("", "", harmless), "{harmless}");
        assert!(!is_independent("", "", harmful), "{harmful}");
    }
}

#[test]
fn a_body_that_may_not_be_all_is_not_trusted() {
    assert!(is_independent("internal", "noundef", ""));
    for linkage in ["weak", "linkonce_odr", "available_externally"] {
        assert!(!is_independent(linkage, "", ""), "{linkage}");
    }
    assert!(!is_independent("", "byval(i64)", ""));
}
