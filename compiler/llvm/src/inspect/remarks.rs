//! Collects LLVM's remarks on vectorising. The C interface gives them only as sentences.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Once;

use cilc_ir::SymbolId;
use cilc_ir::inspection::{Decision, Obstacle, Remark};
use inkwell::context::Context;
use inkwell::values::FunctionValue;
use rustc_hash::FxHashMap;

use crate::raw_debug::{self, Listener};
use crate::{Unit, compile, raw};

const OPTIONS: &[&CStr] = &[c"-pass-remarks=loop-vectorize", c"-pass-remarks-analysis=loop-vectorize"];

/// By words of the vectoriser's message, in lower case. The first that fits counts.
const OBSTACLES: [(&str, Obstacle); 16] = [
    ("early exit", Obstacle::EarlyExit),
    ("uncountable", Obstacle::EarlyExit),
    ("exit block", Obstacle::EarlyExit),
    ("number of loop iterations", Obstacle::UnknownCount),
    ("induction variable", Obstacle::UnknownCount),
    ("call instruction", Obstacle::Call),
    ("dependen", Obstacle::Dependence),
    ("array bounds", Obstacle::Dependence),
    ("memory operations", Obstacle::Dependence),
    ("floating-point", Obstacle::FloatOrder),
    ("reduction", Obstacle::CarriedValue),
    ("atomic", Obstacle::UnsupportedAccess),
    ("control flow", Obstacle::ControlFlow),
    ("switch", Obstacle::ControlFlow),
    ("not beneficial", Obstacle::NoGain),
    ("trip count", Obstacle::NoGain),
];

/// A context belongs to one thread, and so do its remarks.
#[derive(Default)]
struct Log {
    /// The function that passes are running on, which a remark on a loop does not name.
    subject: Option<String>,
    remarks: Vec<(Option<String>, String)>,
    error: Option<String>,
}

thread_local! {
    static LOG: RefCell<Option<Log>> = const { RefCell::new(None) };
}

impl Listener for Log {
    fn hear(message: &str, is_error: bool) {
        LOG.with_borrow_mut(|log| match log {
            Some(log) if is_error => log.error = Some(message.to_owned()),
            Some(log) => log.remarks.push((log.subject.clone(), message.to_owned())),
            None => {}
        });
    }
}

pub fn listen(context: &Context) {
    static ENABLE: Once = Once::new();
    ENABLE.call_once(|| {
        compile::set_up();
        raw::set_global_options(OPTIONS);
    });
    LOG.set(Some(Log::default()));
    raw_debug::set_listener::<Log>(context);
}

/// Runs passes on one function.
pub fn about<T>(function: FunctionValue, passes: impl FnOnce() -> T) -> T {
    let set = |subject: Option<FunctionValue>| {
        let name = || Some(subject?.get_name().to_string_lossy().into_owned());
        LOG.with_borrow_mut(|log| log.iter_mut().for_each(|log| log.subject = name()));
    };
    set(Some(function));
    let result = passes();
    set(None);
    result
}

/// The remarks so far, by the function whose code they concern.
pub fn take(unit: &Unit, symbols: &HashMap<String, SymbolId>) -> FxHashMap<SymbolId, Vec<Remark>> {
    let heard = LOG.with_borrow_mut(|log| log.as_mut().map(|log| std::mem::take(&mut log.remarks)));
    let mut remarks: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (subject, message) in heard.unwrap_or_default() {
        tracing::trace!("{message}");
        let mut parts = message.splitn(4, ':');
        let (file, line, text) = (parts.next(), parts.next().and_then(|line| line.parse().ok()), parts.nth(1));
        let Some(position) = file.zip(line).and_then(|(file, line)| unit.position_in_file(file, line)) else {
            continue;
        };
        if let Some(decision) = text.and_then(|text| parse(text.trim())) {
            let owner = subject.and_then(|name| symbols.get(&name).copied()).unwrap_or(position.function);
            remarks.entry(owner).or_default().push(Remark { position, decision });
        }
    }
    remarks
}

/// Stops listening.
pub fn take_error() -> Option<String> {
    LOG.take()?.error
}

fn parse(text: &str) -> Option<Decision> {
    let number = |after: &str| -> Option<i64> { text.rsplit_once(after)?.1.split([',', ')']).next()?.parse().ok() };
    if text.starts_with("vectorized") {
        let (width, interleaved) = (number("width: ")? as u32, number("interleaved count: ")? as u32);
        return Some(Decision::Vectorized { width, interleaved });
    }
    let is_verdict = text.contains("vectorization is not beneficial");
    let reason = text.strip_prefix("loop not vectorized: ").or(is_verdict.then_some(text))?.lines().next()?;
    let lowered = reason.to_lowercase();
    let known = OBSTACLES.into_iter().find(|(words, _)| lowered.contains(words));
    Some(Decision::NotVectorized(known.map_or_else(|| Obstacle::Other(reason.into()), |(_, known)| known)))
}
