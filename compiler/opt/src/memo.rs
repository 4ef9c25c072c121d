//! Spares a rebuild the inlining of what an edit did not touch.
//!
//! A [`Step`] depends on the function that it starts from, and on the answers to what it asks of the facts. A [`Journal`]
//! has, from the last build, the symbols that each step asked about and a fingerprint of all that. If the same questions
//! give the same fingerprint now, then the step would give the same code, so that is taken from the journal.
//!
//! A body is known by the fingerprint of its code, so a change that leaves a body as it was stops there.

use std::hash::Hash;
use std::sync::OnceLock;

use cilc_ir::{EntityRef, Fingerprint, Function, NameHash, Spelled, SymbolId};

use crate::facts::{Asked, Findings};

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

    pub fn fingerprint(&self, value: impl Hash) -> Fingerprint {
        let names = self.journal.names();
        Spelled::new(|id| names[id.index()]).with(value).fingerprint()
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
        let about = |&id: &SymbolId| self.about[id.index()].get_or_init(|| self.fingerprint(self.findings.about(id)));
        let (findings, bodies) = (findings.iter().map(about), bodies.iter().map(|&id| prints(id)));
        self.fingerprint((input, self.findings.general(), Vec::from_iter(findings), Vec::from_iter(bodies)))
    }
}
