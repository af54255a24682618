//! What reports say of real compilers' output, and that their remedies work.

use serde_json::Value;

use crate::{VERSIONS, chrec, clang, run};

fn records(args: &str, text: &str) -> Vec<Value> {
    chrec(args, text).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The count of each loop, or the reason why it has none.
fn answers(text: &str) -> Vec<String> {
    let answer = |record: &Value| {
        let said = &record["in_source"];
        said["backedge_count"].as_str().or(said["reason"].as_str()).unwrap().to_owned()
    };
    records("trips - --json", text).iter().map(answer).collect()
}

fn c(options: &str, source: &str) -> String {
    clang(22, options, ("c", source.as_bytes()))
}

fn rust(options: &str, source: &str) -> String {
    run("rustc", &format!("--crate-type=lib --emit=llvm-ir=- {options} -"), source.as_bytes())
}

#[test]
fn every_clang_gives_the_names_of_the_source() {
    const SOURCE: &str = "
        struct grid { long id; struct { short w, h; } size; int rows[4][3]; } board;
        extern int limit;
        void use(int);
        void nest(int n) { for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) use(j); }
        void field(struct grid *g) { for (int k = g->size.h; k > 0; k--) use(k); }
        void element(void) { for (int k = 2 * board.rows[2][1]; k > 0; k--) use(k); }
        void outside(void) { for (int k = limit - 1; k > 0; k--) use(k); }";
    for version in VERSIONS {
        for level in ["-O0", "-O2"] {
            let text = clang(version, &format!("-g {level}"), ("c", SOURCE.as_bytes()));
            let answers = answers(&text);
            assert!(answers.iter().all(|it| !it.contains('%')), "{version} {level}: {answers:?}");
            assert!(answers[3].contains("board.rows[2][1]") || answers[3].contains('k'));
            assert!(answers[4].contains("limit"), "{version} {level}: {answers:?}");
            let expected = if level == "-O0" { ["max(0, n)", "i"] } else { ["n - 1", "i - 1"] };
            assert_eq!(answers[..2], expected, "{version} {level}");
            let at = &records("trips - --json -f nest --at n=10", &text)[0]["at"];
            assert_eq!(at["backedge_count"], if level == "-O0" { "10" } else { "9" });
        }
    }
}

#[test]
fn members_of_classes_and_of_rust_structures_are_named() {
    const CPP: &str = "
        struct Empty {};
        struct Base : Empty { static int all; long id; int rows; };
        struct Grid : Base { float *cells; };
        void halve(Grid &g) { for (int r = 0; r < g.rows; r++) g.cells[r] /= 2; }";
    assert_eq!(answers(&clang(22, "-g -O1", ("c++", CPP.as_bytes()))), ["g.rows - 1"]);

    const RUST: &str = "
        extern \"C\" { fn sink(x: usize); }
        pub struct Grid { pub w: usize, pub h: usize }
        #[no_mangle] pub unsafe fn a(g: &Grid) { for y in 0..g.h { sink(y) } }
        #[no_mangle] pub unsafe fn b(xs: &[usize]) { for &x in xs { sink(x) } }
        #[no_mangle] pub unsafe fn c(xs: &Vec<usize>) { xs.iter().for_each(|&x| sink(x)) }";
    assert_eq!(answers(&rust("-g -O", RUST)), ["g.h - 1", "xs.length - 1", "xs.len - 1"]);
}

#[test]
fn a_shader_is_named_with_and_without_debug_instructions() {
    const SHADER: &str = "#version 450
        layout(push_constant) uniform P { uint count; int rows; } pc;
        layout(std430, binding = 0) buffer B { float data[]; };
        layout(constant_id = 0) const int TILE = 8;
        void clear(int count) { for (int i = 0; i < count; i++) data[i] = 0; }
        void main() {
            uint id = gl_GlobalInvocationID.x;
            for (uint i = id; i < pc.count; i++) data[i] = 0;
            for (int t = 0; t < TILE; t++) for (int u = 0; u < t; u++) data[u] += 1;
            for (int k = 0; k < data.length(); k++) data[k] *= 2;
            clear(pc.rows);
        }";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.spv").display().to_string();
    for (options, is_optimized) in [("", false), ("-gVS", false), ("-gVS", true)] {
        run(
            "glslangValidator",
            &format!("-V {options} --stdin -S comp -o {path}"),
            SHADER.as_bytes(),
        );
        if is_optimized {
            run("spirv-opt", &format!("-O {path} -o {path}"), b"");
        }
        let report = chrec(&format!("trips {path} --at pc.count=10,id=4,TILE=5"), "");
        for count in
            ["max(0, pc.count - id)", "6", "max(0, TILE)", "5", "t", "max(0, data.length())"]
        {
            assert!(report.contains(&format!("  {count}\n")), "{options}: {count}\n{report}");
        }
        assert!(
            is_optimized || chrec(&format!("trips {path} -f clear"), "").starts_with("@clear\n")
        );
        let rewrite = |remarks| {
            let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_chrec"));
            command.args(["opt", &path]).args(remarks).output().unwrap().stdout
        };
        assert!(rewrite(Some("--remarks")) == rewrite(None), "{options}");
    }
}

#[test]
fn a_loop_is_placed_on_its_own_line() {
    let lines = |text: &str| -> Vec<String> {
        let report = chrec("trips -", text);
        let places = report.lines().filter_map(|line| line.trim().strip_prefix("loop "));
        places.map(|place| place.split(':').nth(1).unwrap().to_owned()).collect()
    };
    const RUST: &str = "#[no_mangle] pub fn f(h: u32, w: u32, mut n: u32) {
        for y in 0..h {
            for x in 0..w {
                std::hint::black_box(x + y);
            }
        }
        while n > 0 {
            std::hint::black_box(n);
            n -= 1;
        } }";
    for level in ["-g", "-g -O"] {
        let mut lines = lines(&rust(level, RUST));
        lines.sort();
        assert_eq!(lines, ["2", "3", "7"], "{level}");
    }
    assert_eq!(lines(&c("-g -O2 --target=x86_64-linux-gnu", SPLIT)), ["3", "3", "7", "7"]);
}

/// One loop that is unrolled, and one that is vectorised. Each makes eight trips at once.
const SPLIT: &str = "unsigned f(unsigned n) {
      unsigned s = 0;
      for (unsigned i = 0; i < n; i++)
        s = s * 3 + i;
      return s; }
    void g(float *restrict a, int n) {
      for (int i = 0; i < n; i++)
        a[i] += 1; }";

#[test]
fn a_remainder_is_entered_only_if_something_remains() {
    let text = c("-g -O2 --target=x86_64-linux-gnu", SPLIT);
    for (n, body, remainder) in
        [(16, Some("1"), None), (19, Some("1"), Some("2")), (3, None, Some("2"))]
    {
        let records = records(&format!("trips - --json --at n={n}"), &text);
        let counts: Vec<_> = records.iter().map(|it| it["at"]["backedge_count"].as_str()).collect();
        assert_eq!(counts, [body, remainder, body, remainder], "{n}");
        assert!(
            records.iter().all(|it| it["at"]["skipped"] == it["at"]["backedge_count"].is_null())
        );
    }
}

#[test]
fn a_start_is_named_by_what_the_loop_leaves_alone() {
    let source = "struct r { int lo, hi; }; void use(int);
        void f(struct r p) { for (int i = p.lo; i < p.hi; i++) use(i); }
        void g(struct r *p) { for (int i = 0; i < p->hi; i++) p->hi--; }";
    let answers = answers(&c("-g -O0", source));
    assert_eq!(answers[0], "max(0, p.hi - p.lo)");
    assert!(answers[1].contains("p->hi") && !answers[1].contains('%'), "{answers:?}");
}

#[test]
fn pointers_take_addresses_and_narrow_types_give_no_bound() {
    let source = "void use(int);
        void f(int *p, int *e) { for (; p != e; p++) use(*p); }
        void g(short n) { for (short i = 0; i < n; i++) use(i); }
        void h(int n) { for (int i = 0; i < (n & 255); i++) use(i); }";
    let text = c("-g -O0", source);
    assert!(chrec("trips - -f f --at p=8,e=48", &text).contains("evaluated   10\n"));
    assert!(!chrec("trips - -f g", &text).contains("at most"));
    assert!(chrec("trips - -f h", &text).contains("at most     255"));
}

/// The first loop has no count, with this in its reason and its remedy. After that, all have one.
#[track_caller]
fn assert_remedy(before: &str, (reason, remedy): (&str, &str), after: &str) {
    let record = &records("trips - --json", before)[0];
    let says = |text: &Value, words| text.as_str().is_some_and(|text| text.contains(words));
    assert!(says(&record["in_source"]["reason"], reason), "{record}");
    assert!(says(&record["remedy"], remedy), "{record}");
    let records = records("trips - --json", after);
    assert!(!records.is_empty(), "no loop is left");
    assert!(records.iter().all(|it| it["backedge_count"].is_string()), "{records:?}");
}

#[test]
fn a_counter_behind_calls_is_counted_with_the_flag_that_is_named() {
    const CPP: &str = "#include <vector>
        void halve(std::vector<float> &v) { for (std::size_t i = 0; i < v.size(); i++) v[i] /= 2; }";
    const RUST: &str = "extern \"C\" { fn sink(x: usize); }
        #[no_mangle] pub unsafe fn count(n: usize) { for i in 0..n { sink(i) } }";
    for debug in ["", "-g"] {
        let cpp = |level| clang(22, &format!("{debug} {level}"), ("c++", CPP.as_bytes()));
        assert_remedy(&cpp("-O0"), (">::size", "`-O1`"), &cpp("-O1"));
        let expected = ("Range<A>>::next", "`-C opt-level=2`");
        assert_remedy(&rust(debug, RUST), expected, &rust("-C opt-level=2", RUST));
    }
}

#[test]
fn the_remedies_for_c_work() {
    const START: &str =
        "struct v { int len; }; int limit; void use(int); unsigned long strlen(const char *);";
    let cases = [
        (
            "void f(struct v *v, int *a) { for (int i = 0; i < v->len; i++) a[i] = i; }",
            ("reads v->len, which the store to a[i]", "declare v `restrict`"),
            ("*v,", "*restrict v,"),
        ),
        (
            "void f(int *a) { for (int i = 0; i < limit; i++) a[i] = i; }",
            ("reads limit", "declare a `restrict`"),
            ("*a", "*restrict a"),
        ),
        (
            "void f(char *s) { for (long i = 0; i < strlen(s); i++) use(s[i]); }",
            ("the call to strlen", "if strlen(s) stays the same, copy it"),
            ("i = 0; i < strlen(s)", "i = 0, n = strlen(s); i < n"),
        ),
        (
            "void f(unsigned n) { for (unsigned i = 0; i <= n; i++) use(i); }",
            ("i may wrap", "that n leaves room"),
            ("{ for", "{ if (n < -1u) for"),
        ),
        (
            "void f(int n, int s) { for (int i = 0; i < n; i += s) use(i); }",
            ("i may not move", "the sign of the step of i"),
            ("{ for", "{ if (s > 0) for"),
        ),
        (
            "void f(float x) { for (float t = 0; t < 1; t += 0.1f) use(t * x); }",
            ("depends on t", "count with an integer"),
            ("float t = 0; t < 1; t += 0.1f", "int t = 0; t < 1000; t++"),
        ),
    ];
    for level in ["-g -O0", "-g -O1"] {
        for (source, expected, (old, new)) in cases {
            let (before, after) =
                (format!("{START}{source}"), format!("{START}{}", source.replace(old, new)));
            assert_remedy(&c(level, &before), expected, &c(level, &after));
        }
    }
    let source =
        "void use(int); void f(int n) { for (int i = 0; (unsigned)i != n; i = i + 2u) use(i); }";
    let options = "-g -O0 -fno-finite-loops";
    let after = c(options, &source.replace("(unsigned)i != n; i = i + 2u", "i < n; i += 2"));
    assert_remedy(&c(options, source), ("i may never reach", "by `<`"), &after);
}

#[test]
fn restrict_is_suggested_for_pointers_that_may_alias() {
    let source =
        "void f(float *a, float *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i + 1]; }";
    let report = chrec("deps -", &c("-g -O0", source));
    for words in ["the store to a[i] at", "the load of b[i + 1] at", "declare a `restrict`"] {
        assert!(report.contains(words), "{report}");
    }
    let restricted = c("-g -O0", &source.replace("*a", "*restrict a"));
    assert_eq!(records("deps - --json", &restricted)[0]["independent"], true);
}

#[test]
fn the_parts_of_a_vectorised_or_unrolled_loop_are_told() {
    let source =
        "void f(float *a, float *b, int n) { PRAGMA for (int i = 0; i < n; i++) a[i] += b[i]; }";
    let parts = |version, options, pragma: &str| {
        let text = clang(version, options, ("c", source.replace("PRAGMA", pragma).as_bytes()));
        let part = |record: &Value| record["part"].as_str().unwrap_or("-").to_owned();
        let mut parts: Vec<_> = records("trips - --json", &text).iter().map(part).collect();
        parts.sort();
        parts
    };
    for version in VERSIONS {
        let both = ["vector_body", "vector_remainder"];
        let width = |n| {
            format!(
                "_Pragma(\"clang loop vectorize_width({n}) interleave_count(2) unroll(disable)\")"
            )
        };
        assert_eq!(parts(version, "-O2 --target=aarch64-linux-gnu", &width(4)), both, "{version}");
        assert_eq!(parts(version, "-O2 --target=aarch64-linux-gnu", &width(1)), both, "{version}");
        let unrolled = parts(version, "-O2 -fno-vectorize --target=x86_64-linux-gnu", "");
        assert!(unrolled == ["-", "unroll_remainder"] || unrolled == ["-"], "{unrolled:?}");
        assert_eq!(parts(version, "-O1", ""), ["-"]);
    }
    assert!(parts(22, "-O2 --target=x86_64-linux-gnu", "").contains(&"unroll_remainder".into()));
}

#[test]
fn no_remedy_is_given_that_cannot_work() {
    let remedy = |body| {
        let source = format!(
            "struct v {{ int len, a[9]; }}; void use(struct v *); void f(struct v *v, int k) {{ {body} }}"
        );
        records("trips - --json", &c("-g -O0", &source))[0]["remedy"].clone()
    };
    assert_eq!(remedy("while (v->len < 9) { v->len += 2; use(v); }"), Value::Null);
    let copy = "if v->len stays the same, copy it to a local variable before the loop";
    assert_eq!(remedy("for (int i = 0; i < v->len; i++) use(v);"), copy);
}
