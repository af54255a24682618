//! Chooses the functions to work on, and works on them in parallel.

use std::num::NonZeroUsize;

use chrec::Function;
use rayon::prelude::*;

use crate::args::{Common, bare};
use crate::clock::{Clock, Stage};
use crate::failure::{Failure, closest};
use crate::hosts::{Entry, Host, Source};
use crate::input::Input;
use crate::output::{print, tell};
use crate::progress::Progress;
use crate::style::printable;

/// A file up to this size is worked on by one thread, and shown in full by `scev`.
const SMALL_FILE: usize = 256 << 10;
/// How many functions each thread gets before their reports are printed. It bounds the memory.
const BATCH: usize = 128;

/// A module, and what the user wants done of it.
pub(crate) struct Jobs {
    pub(crate) input: &'static Input,
    pub(crate) host: &'static dyn Host,
    entries: Vec<Entry>,
    /// Whether the entries are those that the user named.
    pub(crate) are_named: bool,
    threads: Option<NonZeroUsize>,
}

/// What a job has to say.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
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

impl Jobs {
    pub(crate) fn new(
        input: &'static Input,
        host: &'static dyn Host,
        common: &Common,
    ) -> Result<Self, Failure> {
        let are_named = !common.functions.is_empty();
        let mut jobs =
            Self { input, host, entries: host.entries(), are_named, threads: common.jobs };
        if are_named {
            let find = |name: &String| Ok(jobs.find(name)?.name);
            let names = common.functions.iter().map(find).collect::<Result<Vec<_>, Failure>>()?;
            jobs.entries.retain(|entry| names.contains(&entry.name));
        }
        Ok(jobs)
    }

    /// The function with this name, given with or without its sigil.
    pub(crate) fn find(&self, name: &str) -> Result<Entry, Failure> {
        let named = |name| self.entries.iter().find(|entry| entry.name == name).copied();
        named(name).or_else(|| named(bare(name))).ok_or_else(|| {
            let cause = format!("{} defines no function named `{name}`", self.input.name);
            Failure::bad_usage(cause).with_remedy(self.suggest(bare(name)))
        })
    }

    fn suggest(&self, wanted: &str) -> String {
        const LISTED: usize = 12;
        let names = || self.entries.iter().map(|entry| entry.name);
        let listed = names().take(LISTED).collect::<Vec<_>>().join(", ");
        match (closest(wanted, names()), self.entries.len()) {
            (Some(name), _) => format!("did you mean `{name}`?"),
            (None, 0) => "it has no function with a body".to_owned(),
            (None, ..=LISTED) => format!("it defines {listed}"),
            (None, all) => format!("it defines {listed} and {} more", all - LISTED),
        }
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
                    report?.print(progress)?;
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
        let report = match import {
            Ok((mut func, source)) => work(&mut func, &*source, clock),
            Err(reason) => Report {
                stderr: format!("warning: skipped @{}: {reason}\n", printable(entry.name)),
                ..Report::default()
            },
        };
        // Freeing the IR is a part of the price of building it.
        clock.lap(Stage::Read);
        Ok(report)
    }

    /// `None` if one thread will do, or if the system has no more to give.
    fn start_threads(&self, functions: usize) -> Option<rayon::ThreadPool> {
        let cores = || std::thread::available_parallelism().ok().filter(|_| !self.is_small());
        let threads = self.threads.or_else(cores)?.get().min(functions).min(256);
        if threads <= 1 {
            return None;
        }
        // This thread works too, which spares one heap and the waits between batches.
        rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build().ok()
    }
}
