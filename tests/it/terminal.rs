//! What only a terminal gets: colour and progress.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command};

use rustix::pty::{self, OpenptFlags};

use crate::{FILL, chrec, command, large_module};

/// Starts the command with its output on a new terminal, and returns that terminal's screen.
fn on_terminal(mut command: Command, stdin: &str) -> (Child, File) {
    let screen =
        pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&screen).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
    let terminal = || OpenOptions::new().write(true).open(&name).unwrap();
    let mut child = command.stdout(terminal()).stderr(terminal()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    (child, screen.into())
}

fn with_settings(args: &str, no_color: &str, term: &str) -> Command {
    let mut command = command(args);
    command.env("NO_COLOR", no_color).env("TERM", term);
    command
}

#[test]
fn colour_is_for_a_terminal_that_wants_it() {
    for input in [FILL, "no IR"] {
        let is_coloured = |no_color, term| {
            let (mut child, mut screen) =
                on_terminal(with_settings("trips -", no_color, term), input);
            let mut shown = Vec::new();
            // A terminal ends with an error, once nobody has it open.
            screen.read_to_end(&mut shown).ok();
            child.wait().unwrap();
            assert!(!shown.is_empty());
            shown.windows(4).any(|code| code == b"\x1b[0m")
        };
        assert!(is_coloured("", "xterm"));
        assert!(!is_coloured("1", "xterm") && !is_coloured("", "dumb"));
        let piped = chrec("trips -", input);
        assert!(!piped.stdout.contains(&0x1b) && !piped.stderr.contains('\x1b'));
    }
}

#[test]
fn a_long_run_shows_its_progress() {
    // This would take minutes, and is stopped at its first sign of life.
    let args = format!("opt - --jobs=1 --passes={}", "lsr,".repeat(20_000));
    let (mut child, screen) = on_terminal(with_settings(&args, "", "xterm"), &large_module());
    let mut shown = Vec::new();
    BufReader::new(screen).read_until(b',', &mut shown).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    let shown = String::from_utf8(shown).unwrap();
    assert!(shown.starts_with('\r') && shown.ends_with(" of 1200 functions,"), "{shown:?}");
}
