//! gdb shows the same variables after the passes, and they make the same code with and without `-g`.

use crate::{C, CPP, PIPELINES, chrec, clang, run};

const SOURCE: &str = include_str!("variables.c");

/// What gdb prints at the lines that ask for a stop.
fn session(module: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let [object, program, script] =
        ["f.o", "f", "script"].map(|it| folder.path().join(it).display().to_string());
    run(
        "llc-22",
        &format!("-O1 -disable-lsr -relocation-model=pic -filetype=obj -o {object}"),
        module.as_bytes(),
    );
    run("clang-22", &format!("{object} -o {program}"), b"");
    let mut commands = String::new();
    for (number, line) in (1..).zip(SOURCE.lines()) {
        let Some((_, names)) = line.split_once("// stop: ") else { continue };
        let show = |name| format!("echo \\n={number} {name} \noutput {name}\n");
        let shown: String = names.split(' ').map(show).collect();
        commands += &format!(
            "break variables.c:{number}\ncommands\nsilent\n{shown}echo \\n\ncontinue\nend\n"
        );
    }
    std::fs::write(&script, commands + "run\n").unwrap();
    let output =
        std::process::Command::new("gdb").args(["-batch", "-nx", "-x", &script, &program]).output();
    let printed = String::from_utf8(output.expect("gdb runs").stdout).unwrap();
    printed.lines().filter(|line| line.starts_with('=')).map(str::to_owned).collect()
}

#[test]
fn gdb_shows_promoted_widened_merged_and_reduced_variables() {
    let source = format!("#line 1 \"variables.c\"\n{SOURCE}");
    let text = clang(22, "-O0 -g -Xclang -disable-O0-optnone", ("c", source.as_bytes()));
    let expected = session(&text);
    assert_eq!(expected.len(), 25, "{expected:?}");
    let after = |passes| session(&chrec(&format!("opt - --passes={passes}"), &text));
    for passes in ["licm", "indvars", "rotate,licm,indvars", PIPELINES[0]] {
        assert_eq!(after(passes), expected, "{passes}");
    }
    // A counter that rises to zero needs its start to be undone, and no register may hold that.
    let shown = after(PIPELINES[1]);
    assert_eq!(shown.len(), expected.len());
    assert!(
        shown
            .iter()
            .zip(&expected)
            .all(|(new, old)| new == old || new.ends_with("<optimized out>"))
    );
}

#[test]
fn debug_information_changes_no_code() {
    let stripped = |version, text: &str| {
        run(&format!("opt-{version}"), "-S -strip-debug -passes=verify", text.as_bytes())
    };
    let code = |text: &str| -> Vec<String> {
        let inside = text.lines().filter(|line| line.starts_with("  "));
        inside
            .map(|line| line.split(", !").next().unwrap().split(" #").next().unwrap().into())
            .collect()
    };
    for (version, level) in [(14, "-O0"), (16, "-O1"), (22, "-O0"), (22, "-O1"), (22, "-O2")] {
        for source in [C, CPP, ("c", SOURCE.as_bytes())] {
            let text = clang(version, &format!("{level} -g -fno-discard-value-names"), source);
            for passes in PIPELINES {
                let after = |text: &str| {
                    stripped(version, &chrec(&format!("opt - --passes={passes}"), text))
                };
                assert_eq!(
                    code(&after(&text)),
                    code(&after(&stripped(version, &text))),
                    "{level} {passes}"
                );
            }
        }
    }
}
