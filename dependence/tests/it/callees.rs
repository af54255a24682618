//! What is inferred of a callee, and what must not be.

use chrec_dependence::{Callees, Dependences};
use chrec_llvm::Module;
use chrec_scev::ScalarEvolution;

/// The verdict on the loop of `@f`, once its calls are narrowed to what their callees do.
fn is_independent_after_narrowing(text: &str) -> bool {
    let module = Module::parse(text.as_bytes()).unwrap();
    let (mut func, _) = module.import(module.definition("f").unwrap()).unwrap();
    let calls = Callees::default().narrow(&mut func, |name| module.import_callee(name));
    let scev = ScalarEvolution::new(&func);
    let lp = scev.loops().loops().next().unwrap();
    Dependences::new(&scev).with_calls(calls).verdict(lp).unwrap().is_independent()
}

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
    is_independent_after_narrowing(&text)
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
    for linkage in ["weak", "linkonce_odr", "weak_odr;\n", "available_externally/**/"] {
        assert!(!is_independent(linkage, "", ""), "{linkage}");
    }
    assert!(!is_independent("", "byval(i64)", ""));
    let with_prologue = Module::parse(b"define void @g() prologue i8 144 { ret void }").unwrap();
    assert!(with_prologue.import_callee("g").is_none());
}

/// Whether `for (i = 0; i < n; i++) { CALL; a[i + k] = 0; }` is independent.
fn is_independent_with(callee: &str, call: &str) -> bool {
    let text = format!(
        "define i64 @g() {{\n{callee}\n}}
        define void @f(ptr %a, i64 %n) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          {call}
          %row = getelementptr inbounds i32, ptr %a, i64 %i
          %cell = getelementptr inbounds i32, ptr %row, i64 %k
          store i32 0, ptr %cell
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %exit
        exit:
          ret void
        }}"
    );
    is_independent_after_narrowing(&text)
}

#[test]
fn a_result_may_differ_from_call_to_call() {
    let any = "%x = freeze i1 poison\n%z = zext i1 %x to i64\nret i64 %z";
    for call in ["%k = call i64 @g()", "%k = call i64 @g() memory(none) nounwind willreturn"] {
        assert!(is_independent_with("ret i64 1", call), "{call}");
        assert!(!is_independent_with(any, call), "{call}");
    }
}

#[test]
fn a_bundle_does_more_than_the_body() {
    let call = |bundle| format!("%r = call i64 @g() {bundle}\n%k = add i64 0, 0");
    assert!(is_independent_with("ret i64 1", &call("")));
    assert!(!is_independent_with("ret i64 1", &call("[ \"deopt\"() ]")));
}

#[test]
fn a_pointer_that_is_made_of_an_integer_may_come_round() {
    let is_independent = |base: &str| {
        let text = format!(
            "target datalayout = \"p:32:32\"
            declare ptr @llvm.ptrmask.p0.i32(ptr, i32)
            define void @f(ptr %a, i1 %c) {{
            entry:
              %made = inttoptr i32 4096 to ptr
              %frozen = freeze ptr %made
              %masked = call ptr @llvm.ptrmask.p0.i32(ptr %made, i32 -16)
              %either = select i1 %c, ptr %a, ptr %made
              %given = freeze ptr %a
              br label %loop
            loop:
              %i = phi i32 [ 0, %entry ], [ %next, %loop ]
              %offset = shl i32 %i, 30
              %cell = getelementptr i8, ptr {base}, i32 %offset
              store i8 1, ptr %cell
              %next = add i32 %i, 1
              %more = icmp ult i32 %next, 5
              br i1 %more, label %loop, label %exit
            exit:
              ret void
            }}"
        );
        let func = chrec_llvm::parse_function(&text).unwrap();
        let scev = ScalarEvolution::new(&func);
        let lp = scev.loops().loops().next().unwrap();
        Dependences::new(&scev).verdict(lp).unwrap().is_independent()
    };
    assert!(is_independent("%a") && is_independent("%given"));
    for base in ["%made", "%frozen", "%masked", "%either"] {
        assert!(!is_independent(base), "{base}");
    }
}
