//! Works on the functions of a module in parallel.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::OnceLock;

use chrec::Function;
use chrec::dependence::Callees;
use rayon::prelude::*;

use crate::args::Common;
use crate::clock::{Clock, Stage};
use crate::failure::Failure;
use crate::glossary::Types;
use crate::hosts::{Entry, Host, Source};
use crate::input::Input;
use crate::names::title;
use crate::output::{print, tell};
use crate::progress::Progress;
use crate::style::printable;
use crate::summary::Finding;

/// A file up to this size is worked on by one thread, and shown in full by `scev`.
const SMALL_FILE: usize = 256 << 10;
/// How many functions each thread gets before their reports are printed. It bounds the memory.
const BATCH: usize = 128;

/// A module, and what the user wants done of it.
pub(crate) struct Jobs<'a> {
    pub(crate) input: &'a Input,
    pub(crate) host: &'a dyn Host,
    pub(crate) entries: Vec<Entry<'a>>,
    /// Whether the entries are those that the user named.
    pub(crate) are_named: bool,
    /// What `deps` has learnt of callees. It goes by name, so it holds for one module only.
    pub(crate) callees: Callees,
    /// The source's types that reports have read.
    pub(crate) types: Types,
    /// The names of all the module's functions that have a body.
    defined: OnceLock<HashSet<String>>,
    threads: Option<NonZeroUsize>,
}

/// What a job has to say.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) findings: Vec<Finding>,
    /// Why the command cannot go on.
    pub(crate) failure: Option<Failure>,
}

impl Report {
    fn print(&self, progress: &Progress) -> Result<(), Failure> {
        if self.stdout.is_empty() && self.stderr.is_empty() {
            return Ok(());
        }
        progress.without_line(|| {
            tell(&self.stderr);
            print(&self.stdout)
        })
    }
}

/// How to go through the functions.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sweep {
    /// Take those without a cycle too.
    pub(crate) all: bool,
    /// They will be written back.
    pub(crate) rewrites: bool,
}

impl<'a> Jobs<'a> {
    pub(crate) fn new(
        input: &'a Input,
        host: &'a dyn Host,
        entries: Vec<Entry<'a>>,
        common: &Common,
    ) -> Self {
        Self {
            input,
            host,
            entries,
            are_named: !common.functions.is_empty(),
            callees: Callees::default(),
            types: Types::default(),
            defined: OnceLock::new(),
            threads: common.jobs,
        }
    }

    pub(crate) fn defines(&self, name: &str) -> bool {
        let names = || self.host.entries().iter().map(|entry| entry.name.to_owned()).collect();
        self.defined.get_or_init(names).contains(name)
    }

    pub(crate) fn is_small(&self) -> bool {
        self.input.bytes.len() <= SMALL_FILE
    }

    /// Imports each function for `work`, and prints the reports in the order of the file.
    ///
    /// `work` charges its time to the clock that it is given.
    pub(crate) fn for_each(
        &self,
        sweep: Sweep,
        clock: &mut Clock,
        work: impl Fn(&mut Function, &dyn Source, &mut Clock) -> Report + Sync,
    ) -> Result<(), Failure> {
        self.for_each_then(sweep, clock, work, |_| ())
    }

    /// The same, and shows each report to `before_printing`, in order.
    pub(crate) fn for_each_then(
        &self,
        sweep: Sweep,
        clock: &mut Clock,
        work: impl Fn(&mut Function, &dyn Source, &mut Clock) -> Report + Sync,
        mut before_printing: impl FnMut(&mut Report),
    ) -> Result<(), Failure> {
        let is_wanted = |entry: &&Entry| sweep.all || self.are_named || entry.may_have_cycle;
        let entries: Vec<&Entry> = self.entries.iter().filter(is_wanted).collect();
        let in_order = sweep.rewrites && self.host.is_order_sensitive();
        let pool = if in_order { None } else { self.start_threads(entries.len()) };
        let batch_size = pool.as_ref().map_or(1, |pool| BATCH * pool.current_num_threads());
        Progress::during(entries.len(), |progress| {
            let job = |entry: &&Entry| {
                let mut clock = Clock::start();
                let report = self.work_on(entry, sweep, &mut clock, &work);
                progress.advance();
                (report, clock)
            };
            for batch in entries.chunks(batch_size) {
                let done: Vec<_> = match &pool {
                    Some(pool) => {
                        pool.install(|| batch.par_iter().with_max_len(1).map(job).collect())
                    }
                    None => batch.iter().map(job).collect(),
                };
                for (report, laps) in done {
                    clock.absorb(&laps);
                    let mut report = report?;
                    before_printing(&mut report);
                    report.print(progress)?;
                    clock.lap(Stage::Write);
                }
            }
            Ok(())
        })
    }

    fn work_on(
        &self,
        entry: &Entry,
        sweep: Sweep,
        clock: &mut Clock,
        work: impl Fn(&mut Function, &dyn Source, &mut Clock) -> Report,
    ) -> Result<Report, Failure> {
        let import = match sweep.rewrites {
            true => self.host.import(entry.position)?,
            false => self.host.import_for_analysis(entry.position)?,
        };
        clock.lap(Stage::Read);
        let mut report = match import {
            Ok((mut func, source)) => {
                if !sweep.rewrites {
                    source.track_names(&mut func);
                }
                work(&mut func, &*source, clock)
            }
            Err(reason) => Report {
                stderr: format!("warning: skipped {}: {}\n", title(entry.name), printable(&reason)),
                ..Report::default()
            },
        };
        // Freeing the IR is a part of the price of building it.
        clock.lap(Stage::Read);
        report.failure.take().map_or(Ok(report), Err)
    }

    /// `None` if one thread will do, or if the system has no more to give.
    fn start_threads(&self, functions: usize) -> Option<&'static rayon::ThreadPool> {
        // A thread can join only one pool in its life, so all files share it.
        static POOL: OnceLock<Option<rayon::ThreadPool>> = OnceLock::new();
        let cores = || std::thread::available_parallelism().ok().filter(|_| !self.is_small());
        let threads = self.threads.or_else(cores)?.get().min(256);
        if threads.min(functions) <= 1 {
            return None;
        }
        // This thread works too, which spares one heap and the waits between batches.
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
        POOL.get_or_init(|| builder.build().ok()).as_ref()
    }
}
