//! Times and sizes one process, and sums up many.

use std::ffi::OsString;
use std::time::Instant;

use cilc_tests::{Command, Outcome, Sandbox};

/// An executable and its arguments.
pub type CommandLine = Vec<OsString>;

/// Runs to success, and gives the peak resident memory in MiB.
///
/// A child's peak starts at the size of its parent, so the parent is GNU time, which is smaller than anything measured.
pub fn with_peak_memory(sandbox: &Sandbox, line: &CommandLine) -> (Outcome, f64) {
    let outcome = Outcome::of(sandbox.command("time").args(["--format=%M", "--output=peak"]).args(line)).succeeds();
    let kibibytes: f64 = String::from_utf8_lossy(&sandbox.read("peak")).trim().parse().expect("time prints a number");
    (outcome, kibibytes / 1024.0)
}

/// The wall time of a run to success.
pub fn seconds(command: &mut Command) -> f64 {
    let started = Instant::now();
    Outcome::of(command).succeeds();
    started.elapsed().as_secs_f64()
}

/// Takes `rounds` samples of each of `count` contenders. They take turns, in an order that is reversed each round, so
/// that a drift in the machine's speed favours none.
pub fn alternate<T>(count: usize, rounds: usize, mut sample: impl FnMut(usize) -> T) -> Vec<Vec<T>> {
    let mut samples: Vec<Vec<T>> = (0..count).map(|_| Vec::new()).collect();
    for round in 0..rounds {
        for turn in 0..count {
            let contender = if round % 2 == 0 { turn } else { count - 1 - turn };
            samples[contender].push(sample(contender));
        }
    }
    samples
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> = values.into_iter().map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contenders_take_turns_in_both_orders() {
        let mut clock = 0..;
        assert_eq!(alternate(3, 2, |_| clock.next().unwrap()), [[0, 5], [1, 4], [2, 3]]);
    }

    #[test]
    fn averages() {
        assert_eq!([median([9.0, 1.0, 2.0]), median([9.0, 1.0, 2.0, 4.0])], [2.0, 3.0]);
        assert!((geometric_mean([0.5, 8.0]).unwrap() - 2.0).abs() < 1e-12);
        assert_eq!(geometric_mean([]), None);
    }
}
