//! The commands, their options and their help.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use chrec::ir::Int;
use chrec::{Pass, Pipeline, Target};
use clap::{Parser, Subcommand};
use clap_complete::Shell;

use crate::failure::nearest;

/// Tells how often loops run and how their values evolve, and rewrites them.
///
/// FILE is LLVM IR as text, Cranelift IR (.clif) or a SPIR-V binary, told by its content.
#[derive(Debug, Parser)]
#[command(
    name = "chrec",
    version,
    after_help = "\
Examples:
  clang -O1 -g -S -emit-llvm sum.c && chrec trips sum.ll
  chrec opt sum.ll -o fast.ll

Exit status: 0 done, 1 bad input, 2 bad usage."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Common {
    /// Work on this function only, by its symbol or its demangled name; may be repeated
    #[arg(long = "function", short, global = true, value_name = "NAME")]
    pub(crate) functions: Vec<String>,
    /// Work on this many functions at once [default: all cores]
    #[arg(long, short, global = true, value_name = "N", value_parser = positive)]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// End standard error with the seconds spent reading, in the engine, and writing
    #[arg(long, global = true)]
    pub(crate) time: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show each loop's count and bounds, or why they are unknown
    #[command(after_help = "\
Counts are in back edges taken, one less than the number of times the header runs.

Examples:
  chrec trips sum.ll
  chrec trips build/*.ll
  chrec trips sum.ll --function sum --at n=100
  clang -O1 -g -S -emit-llvm -o - sum.c | chrec trips - --json")]
    Trips(TripsArgs),
    /// Show how each integer and pointer evolves, with its range and exit value
    #[command(after_help = "\
{a,+,b}<%loop> starts as a, and gains b in each iteration of %loop.

Example:
  chrec scev sum.ll --function sum")]
    Scev(ScevArgs),
    /// Show whether each loop's iterations are independent, or which accesses conflict
    #[command(after_help = "\
A loop is independent if no two of its iterations touch the same byte with one of them writing.

Examples:
  chrec deps stencil.ll
  clang -O1 -g -S -emit-llvm -o - stencil.c | chrec deps - --json")]
    Deps(DepsArgs),
    /// Rewrite loops
    #[command(after_help = opt_help())]
    Opt(Box<OptArgs>),
    /// Interpret a function, and report poison and undefined behaviour
    #[command(after_help = "\
An argument is a decimal or 0x number, true, false, poison or undef. A pointer is null, or @N for
N bytes of new memory that hold zeros.

Examples:
  chrec run gcd.ll gcd 84 -36
  chrec run sum.ll sum @400 100")]
    Run(RunArgs),
    /// Print a script that completes chrec's commands in a shell
    #[command(after_help = "\
Example:
  chrec completions bash > ~/.local/share/bash-completion/completions/chrec")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct TripsArgs {
    #[command(flatten)]
    pub(crate) report: ReportArgs,
    /// Also evaluate the counts for these values, named as in the source or the IR
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = binding)]
    pub(crate) at: Vec<Binding>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct DepsArgs {
    #[command(flatten)]
    pub(crate) report: ReportArgs,
    /// Find only verdicts and least distances, which is faster: no vectors, run-time tests or phis
    #[arg(long)]
    pub(crate) brief: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ScevArgs {
    /// LLVM text, CLIF or SPIR-V; - is standard input
    pub(crate) file: PathBuf,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ReportArgs {
    /// LLVM text, CLIF or SPIR-V; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub(crate) files: Vec<PathBuf>,
    /// Print one JSON object for each loop, a line each
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct OptArgs {
    /// LLVM text, CLIF or SPIR-V; - is standard input
    pub(crate) file: PathBuf,
    /// The passes, in order; --passes= copies the file [default: the best list for the format]
    #[arg(long, short, value_name = "A,B", value_parser = pipeline)]
    pub(crate) passes: Option<Pipeline>,
    /// Replace this file, and only on success [default: standard output]
    #[arg(long, short, value_name = "OUT")]
    pub(crate) output: Option<PathBuf>,
    /// Say on standard error what was done to each loop, or why not
    #[arg(long)]
    pub(crate) remarks: bool,
    /// The machine that lsr plans for, as a name or a triple [default: the file's]
    #[arg(long, value_parser = target)]
    pub(crate) target: Option<Target>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct RunArgs {
    /// LLVM text, CLIF or SPIR-V; - is standard input
    pub(crate) file: PathBuf,
    /// The function's name
    pub(crate) function: String,
    /// One for each parameter
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    pub(crate) arguments: Vec<String>,
    /// Stop after this many instructions
    #[arg(long, value_name = "N", default_value_t = 100_000_000)]
    pub(crate) steps: u64,
}

/// The value that `--at` gives a name.
#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub(crate) name: String,
    /// The name was written with `%` or `@`, so it is one of the IR.
    pub(crate) has_sigil: bool,
    pub(crate) number: String,
}

fn binding(text: &str) -> Result<Binding, String> {
    let (name, number) = text.rsplit_once('=').ok_or("write a name and a value, as in n=100")?;
    integer(number, 129).map_err(|_| "the value must be an integer of up to 128 bits")?;
    let has_sigil = name.starts_with(['%', '@']);
    Ok(Binding { name: bare(name).to_owned(), has_sigil, number: number.to_owned() })
}

/// A name without the sigil and quotes that the file has around it.
pub(crate) fn bare(name: &str) -> &str {
    let name = name.strip_prefix(['%', '@']).unwrap_or(name);
    name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name)
}

/// Reads a number that fits in `bits` bits, as signed or as unsigned.
pub(crate) fn integer(text: &str, bits: u32) -> Result<Int, String> {
    let (sign, magnitude) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (digits, radix) = match magnitude {
        "true" => ("1", 10),
        "false" => ("0", 10),
        _ => magnitude.strip_prefix("0x").map_or((magnitude, 10), |digits| (digits, 16)),
    };
    let signed = format!("{sign}{digits}");
    let ample = bits.max(4 * digits.len() as u32) + 2;
    let read = |bits| Int::parse(bits, &signed, radix).map(|int| (int.to_string(), int));
    // A negative number must fit as signed. Any other must do so with one bit more.
    let needed = bits + u32::from(sign.is_empty());
    match (read(bits), read(needed), read(ample)) {
        (Some((_, int)), Some((narrow, _)), Some((wide, _)))
            if narrow == wide || (needed == 1 && ["0", "-1"].contains(&wide.as_str())) =>
        {
            Ok(int)
        }
        (Some(_), ..) => Err(format!("{text} does not fit in {bits} bits")),
        _ => Err(format!("`{}` is no integer", text.escape_debug())),
    }
}

fn positive(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "give a number of 1 or more")
}

fn pipeline(names: &str) -> Result<Pipeline, String> {
    names.parse().map_err(|error: chrec::UnknownPass| {
        // What LLVM's `opt` takes. With one dash, `-passes=` reads as `-p` with a value.
        let meant = match error.name.as_str() {
            "loop-reduce" => Some("lsr"),
            "loop-fusion" => Some("fuse"),
            "loop-rotate" => Some("rotate"),
            "loop-mssa(licm)" => Some("licm"),
            "irce" | "loop-versioning" => Some("version"),
            name if name.starts_with("asses=") => Some("--passes="),
            name => nearest(name, Pass::all().iter().map(Pass::name)).first().copied(),
        };
        match meant {
            Some(name) => format!("{error}\n\n  tip: did you mean `{name}`?"),
            None => error.to_string(),
        }
    })
}

fn target(name: &str) -> Result<Target, String> {
    let known = || format!("the targets are {} and native", Target::NAMES.join(", "));
    if name == "native" { Ok(Target::native()) } else { Target::named(name).ok_or_else(known) }
}

fn opt_help() -> String {
    let row = |pass: &Pass| format!("  {:14}{}\n", pass.name(), pass.summary());
    format!(
        "Passes:
{}
Default lists:
  LLVM          {}
  Cranelift     {}
  SPIR-V        {}

Examples:
  chrec opt sum.ll -o fast.ll
  chrec opt sum.ll --passes=rotate,licm --remarks",
        Pass::all().iter().map(row).collect::<String>(),
        Pipeline::for_llvm(),
        Pipeline::for_cranelift(),
        Pipeline::for_spirv(),
    )
}
