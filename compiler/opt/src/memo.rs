//! Spares a rebuild the inlining of what an edit did not touch.
//!
//! A [`Step`] depends on the function that it starts from, and on the answers to what it asks of the facts. A [`Journal`]
//! has, from the last build, the symbols that each step asked about and a fingerprint of all that. If the same questions
//! give the same fingerprint now, then the step would give the same code, so that is taken from the journal.
//!
//! A body is known by the fingerprint of its code, so a change that leaves a body as it was stops there.

use std::hash::Hash;
use std::sync::OnceLock;

use cilc_ir::{Annotation, ClassSet, EntityRef, Fingerprint, Function, NameHash, Spelled, SymbolId};
use smallvec::SmallVec;

use crate::facts::{About, Asked, Findings};
use crate::inline::Caller;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Makes the body that callers inline.
    Inline,
    /// Makes of that the function's own code.
    Finish,
}

/// What is known of a step without reading its code.
pub struct Entry {
    /// Of all that the step depended on.
    pub key: Fingerprint,
    /// Only for a body.
    pub result: Fingerprint,
    pub asked_findings: Vec<SymbolId>,
    pub asked_bodies: Vec<SymbolId>,
}

/// Reads the steps of the last build of a program, and takes those of this one.
pub trait Journal: Sync {
    /// By symbol.
    fn names(&self) -> &[NameHash];
    /// `None` also if it names a symbol that the program no longer has.
    fn earlier(&self, step: Step, id: SymbolId) -> Option<Entry>;
    /// Keeps an earlier entry for the next build.
    fn confirm(&self, step: Step, id: SymbolId);
    /// Puts the code of an earlier entry into a function. No step changes anything else of one.
    fn restore(&self, step: Step, id: SymbolId, function: &mut Function);
    fn record(&self, step: Step, id: SymbolId, entry: &Entry, function: &Function);
}

pub struct Memo<'a> {
    pub journal: &'a dyn Journal,
    findings: &'a Findings<'a>,
    /// By symbol.
    about: Vec<OnceLock<Fingerprint>>,
}

/// Gives the fingerprint of a body, if the step can see one.
pub type BodyPrints<'a> = &'a dyn Fn(SymbolId) -> Option<Fingerprint>;

impl<'a> Memo<'a> {
    pub fn new(journal: &'a dyn Journal, findings: &'a Findings<'a>) -> Memo<'a> {
        Memo { journal, findings, about: vec![OnceLock::new(); findings.program.symbols.len()] }
    }

    /// All of a function but its settings, which may be decided later.
    pub fn of_code(&self, function: &Function) -> Fingerprint {
        let annotations = function.annotations.iter().map(|(value, annotation)| match annotation {
            Annotation::Classes(set) => (value, Err(self.of_classes(set))),
            other => (value, Ok(other)),
        });
        let frame = (&function.trace_name, &function.trace_origin);
        self.fingerprint((function.anonymous().1, frame, Vec::from_iter(annotations)))
    }

    /// `code` is what [`Self::of_code`] gave.
    pub fn of_function(&self, caller: Caller, function: &Function, code: Fingerprint) -> Fingerprint {
        self.fingerprint((caller, function.anonymous().0, code))
    }

    fn fingerprint(&self, value: impl Hash) -> Fingerprint {
        let names = self.journal.names();
        Spelled::new(|id| names[id.index()]).with(value).fingerprint()
    }

    fn of_classes(&self, set: &ClassSet) -> impl Hash + use<> {
        (self.in_order_of_names(&set.classes), set.is_proof)
    }

    /// For a set. Those are sorted by id, and ids follow the order in which the search came by things.
    fn in_order_of_names(&self, symbols: &[SymbolId]) -> SmallVec<[NameHash; 2]> {
        let mut names = SmallVec::from_iter(symbols.iter().map(|id| self.journal.names()[id.index()]));
        names.sort_unstable();
        names
    }

    fn of_findings(&self, id: SymbolId) -> Fingerprint {
        let About { is_class, answers, type_test, declared, delegate_targets, result, data } = self.findings.about(id);
        let answers = answers.map(|answers| {
            let mut answers = answers.to_vec();
            answers.sort_unstable_by_key(|&(class, _)| self.journal.names()[class.index()]);
            answers
        });
        let type_test = type_test.map(|test| (self.in_order_of_names(&test.passing), test.others));
        let classes = [declared, result].map(|set| set.map(|set| self.of_classes(set)));
        let delegate_targets = delegate_targets.map(|targets| self.in_order_of_names(targets));
        self.fingerprint((is_class, answers, type_test, classes, delegate_targets, data))
    }

    /// Gives the [`Entry::result`] if the earlier step still holds. `input` is the fingerprint of what it starts from.
    pub fn recall(&self, step: Step, id: SymbolId, input: Fingerprint, bodies: BodyPrints) -> Option<Fingerprint> {
        let entry = self.journal.earlier(step, id)?;
        (entry.key == self.key(input, &entry.asked_findings, &entry.asked_bodies, bodies)).then(|| {
            self.journal.confirm(step, id);
            entry.result
        })
    }

    pub fn entry(&self, input: Fingerprint, asked: Asked, bodies: BodyPrints, result: Fingerprint) -> Entry {
        let [asked_findings, asked_bodies] = [asked.findings, asked.bodies].map(|mut symbols| {
            symbols.sort_unstable();
            symbols.dedup();
            symbols
        });
        Entry { key: self.key(input, &asked_findings, &asked_bodies, bodies), result, asked_findings, asked_bodies }
    }

    fn key(&self, input: Fingerprint, findings: &[SymbolId], bodies: &[SymbolId], prints: BodyPrints) -> Fingerprint {
        let about = |&id: &SymbolId| self.about[id.index()].get_or_init(|| self.of_findings(id));
        let (findings, bodies) = (findings.iter().map(about), bodies.iter().map(|&id| prints(id)));
        self.fingerprint((input, self.findings.general(), Vec::from_iter(findings), Vec::from_iter(bodies)))
    }
}
