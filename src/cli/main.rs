//! The `chrec` command.

mod args;
mod clock;
mod deps;
mod evolutions;
mod failure;
mod files;
mod glossary;
mod hosts;
mod input;
mod jobs;
mod json;
mod names;
mod opt;
mod outline;
mod output;
mod parts;
mod progress;
mod remedies;
mod run;
mod selection;
mod sites;
mod style;
mod subject;
mod summary;
mod trips;
mod unoptimized;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::args::{Args, Command, Common};
use crate::clock::Clock;
use crate::failure::Failure;
use crate::files::with_one;

fn main() -> ExitCode {
    let args = Args::parse();
    let mut clock = Clock::start();
    match execute(&args.command, &args.common, &mut clock) {
        Ok(()) if args.common.time => output::tell(&format!("{clock}\n")),
        Ok(()) => {}
        Err(failure) => {
            failure.report();
            return failure.status();
        }
    }
    ExitCode::SUCCESS
}

fn execute(command: &Command, common: &Common, clock: &mut Clock) -> Result<(), Failure> {
    match command {
        Command::Trips(args) => trips::execute(args, common, clock),
        Command::Scev(args) => with_one(&args.file, common, clock, evolutions::execute),
        Command::Deps(args) => deps::execute(args, common, clock),
        Command::Opt(args) => {
            with_one(&args.file, common, clock, |jobs, clock| opt::execute(args, jobs, clock))
        }
        Command::Run(_) if !common.functions.is_empty() => {
            Err(Failure::bad_usage("`run` takes no --function")
                .with_remedy("name the function after the file"))
        }
        Command::Run(args) => {
            with_one(&args.file, common, clock, |jobs, clock| run::execute(args, jobs, clock))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Args::command(), "chrec", &mut script);
            output::write_to(None, |out| out.write_all(&script))
        }
    }
}
