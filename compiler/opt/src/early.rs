//! The two steps that come before inlining: one puts a function in SSA form, and one folds it with what has been inferred.
//!
//! The rest of the program needs only a little of each, which is what the journal has. So a function whose step is recalled
//! stays as it was, and catches up only if it has to be inlined into.

use cilc_ir::{Fingerprint, Function, SymbolId};

use crate::call_graph::Summary;
use crate::classes::{self, Flows, Incoming, Inferred};
use crate::facts::Facts;
use crate::findings::Findings;
use crate::inline::BodyTable;
use crate::memo::{Memo, Outcome, Step};
use crate::{Pass, fold, scalars, verify};

/// How far a function has come.
#[derive(Clone, Default)]
pub struct Progress {
    /// Of its code, had it taken every step so far. Only with a memo.
    pub fingerprint: Fingerprint,
    lacks_ssa: bool,
    /// What it has yet to be folded with.
    incoming: Option<Incoming>,
}

pub fn to_ssa(findings: &Findings, memo: Option<&Memo>, id: SymbolId, function: &mut Function) -> (Progress, Flows) {
    let take = |function: &mut Function| {
        Progress { lacks_ssa: true, ..Progress::default() }.catch_up(findings, id, function);
        Flows::of(function)
    };
    let Some(memo) = memo else { return (Progress::default(), take(function)) };
    let fingerprint = memo.fingerprint((&function.signature, memo.of_code(function)));
    if let Some(Outcome::Flows(flows)) = memo.recall(Step::Ssa, id, fingerprint, &|_| None) {
        debug_assert!(take(&mut function.clone()) == flows, "the journal has other flows");
        return (Progress { fingerprint, lacks_ssa: true, incoming: None }, flows);
    }
    let flows = take(function);
    let entry = memo.entry(fingerprint, Default::default(), &|_| None, Outcome::Flows(flows.clone()));
    memo.journal.record(Step::Ssa, id, entry, None);
    (Progress { fingerprint, ..Progress::default() }, flows)
}

pub fn to_folded(
    findings: &Findings,
    memo: Option<&Memo>,
    inferred: &Inferred,
    (id, progress, flows): (SymbolId, Progress, Flows),
    function: &mut Function,
) -> (Progress, Summary) {
    let (incoming, no_bodies) = (inferred.incoming(id, &flows), BodyTable::default());
    let take = |facts: &Facts, progress: Progress, function: &mut Function| {
        progress.catch_up_with(facts, findings, id, function);
        Summary::of(facts, function)
    };
    let facts = Facts::new(findings, &no_bodies);
    let Some(memo) = memo else {
        return (Progress::default(), take(&facts, Progress { incoming: Some(incoming), ..progress }, function));
    };
    let classes = Vec::from_iter(incoming.iter().map(|(value, set)| (value, memo.of_classes(set))));
    let input = memo.fingerprint((progress.fingerprint, function.anonymous().0, classes));
    let progress = Progress { incoming: Some(incoming), ..progress };
    if let Some(Outcome::Folded(fingerprint, summary)) = memo.recall(Step::Fold, id, input, &|_| None) {
        if cfg!(debug_assertions) {
            let mut copy = function.clone();
            let is_same = take(&facts, progress.clone(), &mut copy) == summary && memo.of_code(&copy) == fingerprint;
            assert!(is_same, "the journal has another folding of {}", findings.program.symbols[id].name);
        }
        return (Progress { fingerprint, ..progress }, summary);
    }
    let (summary, asked) = Facts::recording(findings, &no_bodies, |facts| take(facts, progress, function));
    let fingerprint = memo.of_code(function);
    let entry = memo.entry(input, asked, &|_| None, Outcome::Folded(fingerprint, summary.clone()));
    memo.journal.record(Step::Fold, id, entry, None);
    (Progress { fingerprint, ..Progress::default() }, summary)
}

impl Progress {
    /// Takes the steps that were recalled.
    pub fn catch_up(self, findings: &Findings, id: SymbolId, function: &mut Function) {
        self.catch_up_with(&Facts::new(findings, &BodyTable::default()), findings, id, function);
    }

    fn catch_up_with(self, facts: &Facts, findings: &Findings, id: SymbolId, function: &mut Function) {
        if self.lacks_ssa {
            scalars::construct_ssa(function);
            verify(findings.program, id, function, Pass::Ssa);
        }
        if let Some(incoming) = self.incoming {
            classes::annotate(function, incoming);
            verify(findings.program, id, function, Pass::Classes);
            fold::to_fixpoint(function, facts);
            verify(findings.program, id, function, Pass::Fold);
        }
    }
}
