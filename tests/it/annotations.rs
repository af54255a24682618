//! What becomes of LLVM's loop hints, attributes and metadata.

use crate::{FILL, assert_says, chrec};

fn after(passes: &str, text: &str) -> String {
    chrec(&format!("opt - --passes={passes}"), text).text().into()
}

/// Two loops that could be fused, with these properties.
fn neighbours(first: &str, second: &str) -> String {
    let counter = |name: &str, from: &str, to: &str, array: &str, node: u32| {
        format!(
            "{name}:
              %{name}.i = phi i64 [ 0, %{from} ], [ %{name}.next, %{name} ]
              %{name}.at = getelementptr i8, ptr %{array}, i64 %{name}.i
              store i8 0, ptr %{name}.at
              %{name}.next = add i64 %{name}.i, 1
              %{name}.more = icmp ult i64 %{name}.next, 9
              br i1 %{name}.more, label %{name}, label %{to}, !llvm.loop !{node}\n"
        )
    };
    format!(
        "define void @f(ptr noalias %a, ptr noalias %b) {{\nentry:\n br label %one\n{}{}exit:\n ret void\n}}
         !0 = distinct !{{!0{first}}}\n!1 = distinct !{{!1{second}}}
         !2 = !{{!\"llvm.loop.vectorize.enable\", i1 true}}
         !3 = !{{!\"llvm.loop.unroll.disable\"}}
         !4 = !{{!\"llvm.loop.mustprogress\"}}
         !5 = !{{!\"llvm.loop.disable_nonforced\"}}
         !6 = !{{!\"llvm.loop.vectorize.enable\", i1 false}}\n",
        counter("one", "entry", "two", "a", 0),
        counter("two", "one", "exit", "b", 1),
    )
}

#[test]
fn loops_are_fused_only_if_their_hints_agree() {
    for (first, second) in [(", !2", ""), ("", ", !2"), (", !2", ", !6"), (", !5", ", !5")] {
        let text = neighbours(first, second);
        assert_eq!(after("fuse", &text), text, "{first} and {second}");
    }
    for (first, second, kept) in
        [(", !2, !3", ", !3, !2", 0), (", !3, !4", ", !3", 1), ("", ", !4", 0)]
    {
        let fused = after("fuse", &neighbours(first, second));
        assert_eq!(fused.matches("!llvm.loop !").count(), 1, "{fused}");
        assert_says(&fused, &[&format!("!llvm.loop !{kept}")]);
    }
}

#[test]
fn invariant_code_stays_in_a_loop_that_asks_for_it() {
    let body = "%square = mul i32 %x, %x
        %limit = load i32, ptr @limit
        %once = add i32 %i, %x
        %twice = add i32 %once, %n
        store i32 %twice, ptr @cell
        %last = xor i32 %i, 5";
    let text = FILL
        .replace("%square = mul i32 %x, %x", body)
        .replace("ptr %p, i32 %x", "ptr noalias %p, i32 %x")
        .replace("%next, %n", "%next, %limit")
        .replace("ret void", "store i32 %last, ptr %p\n ret void")
        .replace("label %exit", "label %exit, !llvm.loop !0");
    let with = |hint: &str| {
        format!(
            "{text}@limit = global i32 0\n@cell = global i32 0\n!0 = distinct !{{!0, !{{!\"{hint}\"}}}}"
        )
    };
    let (held, free) = (with("llvm.licm.disable"), with("llvm.loop.unroll.disable"));
    assert_eq!(after("licm", &held), held);
    assert_ne!(after("licm", &free), free);
    let all = after("rotate,licm,fuse,version,indvars,lsr", &held);
    assert!(
        all.find("load i32") > all.find("loop:") && all.matches("load i32").count() == 1,
        "{all}"
    );
}

#[test]
fn nothing_is_loaded_early_under_a_sanitizer() {
    let guarded = "%is_set = icmp ne i32 %i, %x
        br i1 %is_set, label %copy, label %latch
        copy:
        %square = load i32, ptr @limit, align 4";
    let text = FILL
        .replace("%square = mul i32 %x, %x", guarded)
        .replace("  %next =", "br label %latch\nlatch:\n%next =")
        .replace("%next, %loop", "%next, %latch")
        .replace("ptr %p, i32 %x", "ptr noalias %p, i32 %x")
        + "@limit = global i32 0, align 4";
    let is_hoisted = |text: String| text.find("load i32") < text.find("loop:");
    assert!(is_hoisted(after("licm", &text)));
    for tool in ["thread", "address", "hwaddress", "memory", "memtag"] {
        assert!(!is_hoisted(after(
            "licm",
            &text.replace("%n) {", &format!("%n) sanitize_{tool} {{"))
        )));
    }
}

#[test]
fn unknown_metadata_stays_only_where_it_was() {
    let text = FILL
        .replace("%x, %x", "%x, %x, !ours !0, !annotation !0")
        .replace("ptr %p\n", "ptr %p, !theirs !0\n")
        + "!0 = !{!\"note\"}";
    assert_says(&after("licm", &text), &["mul i32 %x, %x, !annotation !0\n", "!theirs !0"]);
}

#[test]
fn all_that_leads_to_a_new_check_loses_the_attributes_that_deny_it() {
    let sum =
        FILL.replace("%n) {", "%n) #0 {").replace("  store volatile i32 %square, ptr %p\n", "");
    let text = format!(
        "{sum}@also = alias void (ptr, i32, i32), ptr @fill
define void @direct() memory(none) willreturn nounwind {{
  call void @fill(ptr readnone null, i32 1, i32 2) #1
  call void @apart() #1
  ret void
}}
define void @outer() readonly {{
  call void @direct() speculatable cold
  ret void
}}
define void @by_alias() #0 {{
  call void @also(ptr null, i32 1, i32 2)
  ret void
}}
define void @by_pointer(ptr %f) #0 {{
  call void %f() #0
  ret void
}}
define void @apart() #0 {{
  ret void
}}
attributes #0 = {{ noinline nosync willreturn memory(argmem: read) \"key\"=\"readonly\" }}
attributes #1 = {{ memory(none) }}
"
    );
    assert_says(&after("licm", &text), &["i32 %n) #0 {", "@direct() memory(none)"]);
    assert_says(
        &after("check-counts", &text),
        &[
            "i32 %n) #2 {",
            "attributes #2 = { noinline \"key\"=\"readonly\" }",
            "define void @direct() nounwind {\n  call void @fill(ptr null, i32 1, i32 2)\n  call void @apart() #1\n",
            "define void @outer() {\n  call void @direct() cold\n",
            "@by_alias() #2 {",
            "@by_pointer(ptr %f) #2 {\n  call void %f() #2\n",
            "define void @apart() #0 {",
        ],
    );
}
