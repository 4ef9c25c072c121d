//! Spares a rebuild the optimising of what an edit did not touch.
//!
//! A [`Step`] depends on the function that it starts from, and on the answers to what it asks of the facts. A [`Journal`]
//! has, from the last build, the questions that each step asked and a fingerprint of all that. If the same questions
//! give the same fingerprint now, then the step would give the same code, so that is taken from the journal.
//!
//! A body is known by the fingerprint of its code, so a change that leaves a body as it was stops there.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use cilc_ir::{Annotation, ClassSet, EntityRef, Fingerprint, Function, NameHash, Spelled, SymbolId, Tier};
use smallvec::SmallVec;

use crate::call_graph::Summary;
use crate::classes::Flows;
use crate::facts::Asked;
use crate::findings::{Findings, Question, Targets};
use crate::inline::Caller;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Ssa,
    Fold,
    /// Makes the body that callers inline.
    Inline,
    /// Makes of that the function's own code.
    Finish,
}

/// What is known of a step without reading its code.
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Entry {
    /// Of all that the step depended on.
    key: Fingerprint,
    questions: Vec<Question>,
    asked_bodies: Vec<SymbolId>,
    outcome: Outcome,
}

/// What later steps need of each [`Step`].
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Outcome {
    Flows(Flows),
    /// With the fingerprint of the code.
    Folded(Fingerprint, Summary),
    /// The fingerprint of what callers see.
    Body(Fingerprint),
    Finished,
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
    /// The first two steps keep no code.
    fn record(&self, step: Step, id: SymbolId, entry: Entry, function: Option<&Function>);
}

impl Step {
    pub const COUNT: usize = Step::Finish as usize + 1;
}

impl Entry {
    pub fn for_each_symbol_mut(&mut self, mut visit: impl FnMut(&mut SymbolId)) {
        self.questions.iter_mut().flat_map(Question::symbols_mut).chain(&mut self.asked_bodies).for_each(&mut visit);
        match &mut self.outcome {
            Outcome::Flows(flows) => flows.for_each_symbol_mut(&mut visit),
            Outcome::Folded(_, summary) => summary.symbols_mut().for_each(visit),
            Outcome::Body(_) | Outcome::Finished => {}
        }
    }
}

pub struct Memo<'a> {
    pub journal: &'a dyn Journal,
    findings: &'a Findings<'a>,
    /// By selector, for the two questions that many steps ask and that take long to answer.
    answers: Vec<OnceLock<Fingerprint>>,
    targets: Vec<OnceLock<Fingerprint>>,
}

/// Gives the fingerprint of a body, if the step can see one.
pub type BodyPrints<'a> = &'a dyn Fn(SymbolId) -> Option<Fingerprint>;

impl<'a> Memo<'a> {
    pub fn new(journal: &'a dyn Journal, findings: &'a Findings<'a>) -> Memo<'a> {
        let [answers, targets] = [(); 2].map(|()| vec![OnceLock::new(); findings.program.symbols.len()]);
        Memo { journal, findings, answers, targets }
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

    /// The same for a body, less what only the function's own steps read. An edit that makes a function hotter mostly leaves
    /// its callers as they were.
    pub fn of_body(&self, caller: Caller, body: &Function) -> Fingerprint {
        let Function { signature, inlining, cold, hot, library, tier, popularity, .. } = body;
        let settings = (signature, inlining, cold, hot, library, *tier == Tier::Cold, popularity);
        self.fingerprint((caller, settings, self.of_code(body)))
    }

    pub fn fingerprint(&self, value: impl Hash) -> Fingerprint {
        let names = self.journal.names();
        Spelled::new(|id| names[id.index()]).with(value).fingerprint()
    }

    pub fn of_classes(&self, set: &ClassSet) -> impl Hash + use<> {
        (self.in_order_of_names(&set.classes), set.is_proof)
    }

    /// For a set. Those are sorted by id, and ids follow the order in which the search came by things.
    fn in_order_of_names(&self, symbols: &[SymbolId]) -> SmallVec<[NameHash; 2]> {
        let mut names = SmallVec::from_iter(symbols.iter().map(|id| self.journal.names()[id.index()]));
        names.sort_unstable();
        names
    }

    /// For a set of pairs, each of which has a first symbol of its own.
    fn in_order_of_firsts<T: Copy>(&self, pairs: &[(SymbolId, T)]) -> Vec<(SymbolId, T)> {
        let mut pairs = pairs.to_vec();
        pairs.sort_unstable_by_key(|&(first, _)| self.journal.names()[first.index()]);
        pairs
    }

    fn of_targets(&self, targets: Targets) -> Fingerprint {
        match targets {
            Targets::Few(few) => self.fingerprint(self.in_order_of_firsts(&few)),
            other => self.fingerprint(other),
        }
    }

    fn hash_answer(&self, question: Question, to: &mut impl Hasher) {
        let findings = self.findings;
        let of_answers = |selector| self.fingerprint(findings.answers(selector).map(|it| self.in_order_of_firsts(it)));
        match question {
            Question::Result(function) => findings.result(function).map(|set| self.of_classes(set)).hash(to),
            Question::IsClass(table) => findings.is_class(table).hash(to),
            Question::Answers(selector) => self.answers[selector.index()].get_or_init(|| of_answers(selector)).hash(to),
            Question::Targets(selector) => {
                self.targets[selector.index()].get_or_init(|| self.of_targets(findings.targets(selector))).hash(to)
            }
            Question::AnswersAmong(selector, other) => {
                self.in_order_of_firsts(&findings.answers_among(selector, other)).hash(to)
            }
            Question::HasFewerAnswers(selector, other) => findings.has_fewer_answers(selector, other).hash(to),
            Question::Target(selector, class) => findings.target(selector, class).hash(to),
            Question::OnlyClass(selector, target) => findings.only_class(selector, target).hash(to),
            Question::Passes(class, tested) => findings.passes(class, tested).hash(to),
            Question::HasNoInstances(tested) => findings.has_no_instances(tested).hash(to),
            Question::Declared(ty) => findings.declared(ty).map(|set| self.of_classes(set)).hash(to),
            Question::DelegateTargets(ty) => self.of_targets(findings.delegate_targets(ty)).hash(to),
            Question::ClassOfData(object) => findings.class_of_data(object).hash(to),
            Question::ConstantAt(data, offset, ty, region) => findings.constant_at(data, offset, ty, region).hash(to),
        }
    }

    /// Gives the outcome if the earlier step still holds. `input` is the fingerprint of what it starts from.
    pub fn recall(&self, step: Step, id: SymbolId, input: Fingerprint, bodies: BodyPrints) -> Option<Outcome> {
        let entry = self.journal.earlier(step, id)?;
        (entry.key == self.key(input, &entry.questions, &entry.asked_bodies, bodies)).then(|| {
            self.journal.confirm(step, id);
            entry.outcome
        })
    }

    pub fn entry(&self, input: Fingerprint, asked: Asked, bodies: BodyPrints, outcome: Outcome) -> Entry {
        let (questions, asked_bodies) = (Vec::from_iter(asked.questions), Vec::from_iter(asked.bodies));
        Entry { key: self.key(input, &questions, &asked_bodies, bodies), questions, asked_bodies, outcome }
    }

    fn key(&self, input: Fingerprint, questions: &[Question], bodies: &[SymbolId], prints: BodyPrints) -> Fingerprint {
        let names = self.journal.names();
        let mut spelled = Spelled::new(|id| names[id.index()]).with((input, self.findings.general()));
        questions.iter().for_each(|&question| self.hash_answer(question, &mut spelled));
        bodies.iter().for_each(|&id| prints(id).hash(&mut spelled));
        spelled.fingerprint()
    }
}
