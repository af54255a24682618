//! The manual's ways from a project to a report.

use crate::run;

/// Runs the script under a heading of the manual, in a project with these files.
fn follow(heading: &str, files: &[(&str, &str)]) -> String {
    let section = include_str!("../../docs/cli.md").split(heading).nth(1).unwrap();
    let script = section.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let (place, chrec) = (folder.path().display(), env!("CARGO_BIN_EXE_chrec"));
    let script = format!(
        "cd '{place}'; unset CARGO_TARGET_DIR; exec 2>&1; chrec() {{ '{chrec}' \"$@\"; }}\n{script}"
    );
    run("bash", "-e", script.as_bytes())
}

#[track_caller]
fn assert_says(report: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(report.contains(phrase), "`{phrase}` is not in:\n{report}");
    }
}

#[test]
fn a_cargo_project() {
    const MANIFEST: &str = "[package]\nname = \"grid\"\nedition = \"2024\"\n[workspace]";
    const LIBRARY: &str = "
        pub fn total(cells: &[u32]) -> u32 {
            cells.iter().fold(1, |sum, cell| sum.wrapping_mul(31) ^ cell)
        }
        pub fn show(rows: usize) {
            for row in 0..rows {
                println!(\"{row}\");
            }
        }";
    let report =
        follow("### A Cargo project", &[("Cargo.toml", MANIFEST), ("src/lib.rs", LIBRARY)]);
    let loops = ["grid::total\n", " at src/lib.rs:3:", "  cells.length - 1\n", " at src/lib.rs:6:"];
    assert_says(&report, &loops);
    assert_says(&report, &["  rows - 1\n", "2 loops: 2 counted"]);
}

#[test]
fn a_cmake_project() {
    const LISTS: &str = "
        cmake_minimum_required(VERSION 3.20)
        project(grid C CXX)
        add_library(fill STATIC src/fill.c)
        add_executable(main src/main.cpp)
        target_link_libraries(main fill)";
    const FILL: &str = "void fill(int *a, int n) { for (int i = 0; i < n; i++) a[i] = i; }";
    const MAIN: &str = "#include <cstdio>
        extern \"C\" void fill(int *, int);
        int main(int argc, char **argv) {
            int a[99];
            fill(a, argc);
            for (int k = 1; k < argc; k++) std::printf(\"%s %d\", argv[k], a[k]);
        }";
    let files = [("CMakeLists.txt", LISTS), ("src/fill.c", FILL), ("src/main.cpp", MAIN)];
    let report = follow("### A CMake project", &files);
    assert_says(
        &report,
        &["fill.c:1:", "  n - 1\n", "  argc - 2\n", "2 loops in 2 files: 2 counted"],
    );
}
