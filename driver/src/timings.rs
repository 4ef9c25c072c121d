//! How long each phase took, for `--timings` and the log.

use std::fmt::Display;
use std::time::{Duration, Instant};

pub struct Timings {
    enabled: bool,
    start: Instant,
    phases: Vec<Phase>,
}

struct Phase {
    name: &'static str,
    duration: Duration,
    detail: String,
}

impl Timings {
    pub fn new(enabled: bool) -> Self {
        Self { enabled, start: Instant::now(), phases: Vec::new() }
    }

    pub fn phase<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let _span = tracing::info_span!("phase", name).entered();
        let start = Instant::now();
        let result = work();
        let duration = start.elapsed();
        tracing::info!("took {duration:.1?}");
        self.phases.push(Phase { name, duration, detail: String::new() });
        result
    }

    /// Says how much work the last phase did.
    pub fn detail(&mut self, detail: impl Display) {
        tracing::info!("{detail}");
        if let Some(phase) = self.phases.last_mut() {
            phase.detail = format!("  {detail}");
        }
    }

    pub fn report(self) {
        if !self.enabled {
            return;
        }
        let total = Phase { name: "total", duration: self.start.elapsed(), detail: String::new() };
        for Phase { name, duration, detail } in self.phases.into_iter().chain([total]) {
            eprintln!("{name:<9}{:>7.3} s{detail}", duration.as_secs_f64());
        }
    }
}
