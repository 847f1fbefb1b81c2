//! Shows on standard error that a long run is alive: a bar on a terminal, a line now and then in a log.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const BEFORE_BAR: Duration = Duration::from_millis(500);
const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub(crate) struct Progress {
    bar: ProgressBar,
    objects: usize,
    last_shown: Instant,
}

impl Progress {
    pub(crate) fn new(total_bytes: u64) -> Self {
        // The size of a pipe is not known.
        let template =
            if total_bytes == 0 { "{spinner} {msg}" } else { "{wide_bar} {percent}% {msg}" };
        let bar = ProgressBar::with_draw_target(Some(total_bytes), ProgressDrawTarget::hidden());
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        Self { bar, objects: 0, last_shown: Instant::now() }
    }

    pub(crate) fn advance(&mut self, bytes: u64, objects: usize) {
        self.objects += objects;
        let waited = self.last_shown.elapsed();
        if io::stderr().is_terminal() {
            if self.bar.is_hidden() && waited > BEFORE_BAR {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            self.bar.inc(bytes);
            self.bar.set_message(format!("{} objects", self.objects));
        } else if waited > BETWEEN_LINES {
            self.last_shown = Instant::now();
            // Progress is not worth failing for.
            let _ = writeln!(io::stderr(), "checked {} objects so far", self.objects);
        }
    }

    /// Takes the bar off the screen while `print` runs.
    pub(crate) fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
