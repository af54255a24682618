//! A line on the terminal that tells how far a long run has come.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::output::tell;

/// A shorter run shows nothing.
const SILENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

pub(crate) struct Progress {
    total: usize,
    done: AtomicUsize,
    /// Whoever holds the lock may write to the terminal.
    is_drawn: Mutex<bool>,
}

impl Progress {
    /// Shows progress through `total` functions while `work` runs, if standard error is a terminal.
    /// A thread of its own draws it, since one function may take all the time.
    pub(crate) fn during<T>(total: usize, work: impl FnOnce(&Self) -> T) -> T {
        let progress = &Self { total, done: AtomicUsize::new(0), is_drawn: Mutex::new(false) };
        thread::scope(|scope| {
            let (_running, ended) = mpsc::channel();
            if io::stderr().is_terminal()
                && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
            {
                // If the system has no thread to give, the work goes on unseen.
                thread::Builder::new().spawn_scoped(scope, move || progress.draw(&ended)).ok();
            }
            work(progress)
        })
    }

    pub(crate) fn advance(&self) {
        self.done.fetch_add(1, Ordering::Relaxed);
    }

    /// Keeps the line off the terminal while `print` runs.
    pub(crate) fn without_line<T>(&self, print: impl FnOnce() -> T) -> T {
        let mut is_drawn = self.is_drawn.lock().expect("printing does not panic");
        if std::mem::take(&mut *is_drawn) {
            tell("\r\x1b[K");
        }
        print()
    }

    /// Draws until the sender is dropped.
    fn draw(&self, ended: &Receiver<()>) {
        let (start, mut pause) = (Instant::now(), SILENCE);
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let mut is_drawn = self.is_drawn.lock().expect("printing does not panic");
            let (done, seconds) = (self.done.load(Ordering::Relaxed), start.elapsed().as_secs());
            tell(&format!("\r{done} of {} functions, {seconds} s", self.total));
            (*is_drawn, pause) = (true, TICK);
        }
        self.without_line(|| ());
    }
}
