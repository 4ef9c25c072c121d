//! What one function's passes may know of the rest of the program. They can learn it only by asking here, so what they
//! asked is all that their result depends on: see [`crate::memo`]. [`Findings`] explains each question.

use std::cell::RefCell;

use cilc_ir::{ClassSet, Operand, Region, SymbolId, Ty, World};
use rustc_hash::FxHashSet;

use crate::findings::{Findings, Question, Targets};
use crate::inline::{Bodies, Body};

pub struct Facts<'p> {
    findings: &'p Findings<'p>,
    bodies: &'p dyn Bodies,
    asked: Option<RefCell<Asked>>,
}

#[derive(Default)]
pub struct Asked {
    pub questions: FxHashSet<Question>,
    pub bodies: FxHashSet<SymbolId>,
}

impl<'p> Facts<'p> {
    pub fn new(findings: &'p Findings<'p>, bodies: &'p dyn Bodies) -> Facts<'p> {
        Facts { findings, bodies, asked: None }
    }

    /// Runs some passes, and also gives what they asked.
    pub fn recording<T>(findings: &Findings, bodies: &dyn Bodies, passes: impl FnOnce(&Facts) -> T) -> (T, Asked) {
        let facts = Facts { findings, bodies, asked: Some(RefCell::default()) };
        (passes(&facts), facts.asked.unwrap_or_default().into_inner())
    }

    pub fn world(&self) -> World {
        self.findings.program.hierarchy.world
    }

    /// Whether a type test may hand the object to a method of its own.
    pub fn has_dynamic_casts(&self) -> bool {
        self.findings.has_dynamic_casts
    }

    /// Whether code that is compiled at run time may call the program's.
    pub fn is_open(&self) -> bool {
        self.findings.program.address_list.is_some()
    }

    /// The run-time compiler has none.
    pub fn name(&self, id: SymbolId) -> Option<&'p str> {
        self.findings.program.symbols.get(id).map(|symbol| &*symbol.name)
    }

    pub fn body(&self, function: SymbolId) -> Option<&'p Body> {
        self.asked.iter().for_each(|asked| _ = asked.borrow_mut().bodies.insert(function));
        self.bodies.get(function)
    }

    pub fn result(&self, function: SymbolId) -> Option<&'p ClassSet> {
        self.ask(Question::Result(function)).result(function)
    }

    pub fn is_class(&self, table: SymbolId) -> bool {
        self.ask(Question::IsClass(table)).is_class(table)
    }

    pub fn answers(&self, selector: SymbolId) -> Option<&'p [(SymbolId, SymbolId)]> {
        self.ask(Question::Answers(selector)).answers(selector)
    }

    pub fn targets(&self, selector: SymbolId) -> Targets {
        self.ask(Question::Targets(selector)).targets(selector)
    }

    pub fn answers_among(&self, selector: SymbolId, other: SymbolId) -> Vec<(SymbolId, SymbolId)> {
        self.ask(Question::AnswersAmong(selector, other)).answers_among(selector, other)
    }

    pub fn has_fewer_answers(&self, selector: SymbolId, other: SymbolId) -> bool {
        self.ask(Question::HasFewerAnswers(selector, other)).has_fewer_answers(selector, other)
    }

    pub fn target(&self, selector: SymbolId, class: SymbolId) -> Option<SymbolId> {
        self.ask(Question::Target(selector, class)).target(selector, class)
    }

    pub fn only_class(&self, selector: SymbolId, target: SymbolId) -> Option<SymbolId> {
        self.ask(Question::OnlyClass(selector, target)).only_class(selector, target)
    }

    /// Whether a class of the set that has no code for a selector is one that could never be asked for it.
    pub fn has_answers(&self, selector: SymbolId, set: &ClassSet) -> bool {
        self.world() != World::Unknown || set.classes.iter().all(|&class| self.target(selector, class).is_some())
    }

    /// The code for a selector, if all the program's classes agree on it.
    pub fn only_target(&self, selector: SymbolId) -> Option<SymbolId> {
        if let Targets::Few(few) = self.targets(selector) { (few.len() == 1).then(|| few[0].0) } else { None }
    }

    pub fn passes(&self, class: SymbolId, tested: SymbolId) -> Option<bool> {
        self.ask(Question::Passes(class, tested)).passes(class, tested)
    }

    pub fn has_no_instances(&self, tested: SymbolId) -> bool {
        self.world() == World::Closed && self.ask(Question::HasNoInstances(tested)).has_no_instances(tested)
    }

    pub fn declared(&self, ty: SymbolId) -> Option<&'p ClassSet> {
        self.ask(Question::Declared(ty)).declared(ty)
    }

    pub fn delegate_targets(&self, ty: SymbolId) -> Targets {
        self.ask(Question::DelegateTargets(ty)).delegate_targets(ty)
    }

    pub fn class_of_data(&self, object: SymbolId) -> Option<SymbolId> {
        self.ask(Question::ClassOfData(object)).class_of_data(object)
    }

    pub fn constant_at(&self, symbol: SymbolId, offset: i64, ty: Ty, region: Region) -> Option<Operand> {
        self.ask(Question::ConstantAt(symbol, offset, ty, region)).constant_at(symbol, offset, ty, region)
    }

    fn ask(&self, question: Question) -> &'p Findings<'p> {
        self.asked.iter().for_each(|asked| _ = asked.borrow_mut().questions.insert(question));
        self.findings
    }
}
