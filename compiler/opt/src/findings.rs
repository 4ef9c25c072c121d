//! What is known of the whole program, as the answers to [`Question`]s. Every thread shares it.

use std::hash::Hash;
use std::sync::OnceLock;

use cilc_ir::{ClassSet, Operand, OtherInstances, Program, Region, Storage, SymbolId, Ty, World};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A test costs each call about two instructions, and saves one that passes about twelve. Of more targets than this, all
/// equally likely, none is worth a test.
const MAX_TARGETS: usize = 6;

/// Each is the method of [`Findings`] that has its name, with the same arguments. The narrower a question is, the fewer
/// edits change its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Question {
    Result(SymbolId),
    IsClass(SymbolId),
    Answers(SymbolId),
    Targets(SymbolId),
    AnswersAmong(SymbolId, SymbolId),
    HasFewerAnswers(SymbolId, SymbolId),
    Target(SymbolId, SymbolId),
    OnlyClass(SymbolId, SymbolId),
    Passes(SymbolId, SymbolId),
    HasNoInstances(SymbolId),
    Declared(SymbolId),
    DelegateTargets(SymbolId),
    ClassOfData(SymbolId),
    ConstantAt(SymbolId, i64, Ty, Region),
}

pub struct Findings<'p> {
    /// Without its functions.
    pub program: &'p Program,
    /// The classes of the reference that a function returns.
    results: OnceLock<FxHashMap<SymbolId, ClassSet>>,
    pub has_dynamic_casts: bool,
}

/// The code that a call may go to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Targets {
    Unknown,
    /// Each with its class, if it has only one. The order says nothing.
    Few(SmallVec<[(SymbolId, Option<SymbolId>); MAX_TARGETS]>),
    Many,
}

impl Question {
    pub fn symbols_mut(&mut self) -> impl Iterator<Item = &mut SymbolId> {
        use Question::*;
        let (first, second) = match self {
            Result(id) | IsClass(id) | Answers(id) | Targets(id) | HasNoInstances(id) => (id, None),
            Declared(id) | DelegateTargets(id) | ClassOfData(id) | ConstantAt(id, ..) => (id, None),
            AnswersAmong(a, b) | HasFewerAnswers(a, b) | Target(a, b) | OnlyClass(a, b) | Passes(a, b) => (a, Some(b)),
        };
        [first].into_iter().chain(second)
    }
}

impl Targets {
    /// Takes pairs of a class and its code. `is_class` says whether a type word can be tested for the first.
    pub fn of(answers: impl Iterator<Item = (SymbolId, SymbolId)>, is_class: impl Fn(SymbolId) -> bool) -> Targets {
        let mut few = SmallVec::<[(SymbolId, Option<SymbolId>); MAX_TARGETS]>::new();
        for (class, target) in answers {
            match few.iter().position(|&(listed, _)| listed == target) {
                Some(index) => few[index].1 = None,
                None if few.len() == MAX_TARGETS => return Targets::Many,
                None => few.push((target, Some(class))),
            }
        }
        few.iter_mut().for_each(|(_, class)| *class = class.filter(|&class| is_class(class)));
        if few.is_empty() { Targets::Unknown } else { Targets::Few(few) }
    }
}

impl<'p> Findings<'p> {
    pub fn new(program: &'p Program) -> Findings<'p> {
        let has_dynamic_casts =
            program.hierarchy.type_tests.values().any(|test| test.others == OtherInstances::Dynamic);
        Findings { program, results: OnceLock::new(), has_dynamic_casts }
    }

    pub fn learn_results(&self, results: FxHashMap<SymbolId, ClassSet>) {
        assert!(self.results.set(results).is_ok(), "they are inferred once");
    }

    /// All that a pass can learn without a question.
    pub fn general(&self) -> impl Hash {
        (self.program.hierarchy.world, self.has_dynamic_casts, self.program.address_list.is_some())
    }

    /// The classes of the reference that a function returns.
    pub fn result(&self, function: SymbolId) -> Option<&ClassSet> {
        self.results.get()?.get(&function)
    }

    pub fn is_class(&self, table: SymbolId) -> bool {
        self.program.hierarchy.classes.contains_key(&table)
    }

    /// See [`cilc_ir::Hierarchy::selectors`].
    pub fn answers(&self, selector: SymbolId) -> Option<&[(SymbolId, SymbolId)]> {
        self.program.hierarchy.selectors.get(&selector).map(Vec::as_slice)
    }

    /// Those of a selector, over all the program's classes.
    pub fn targets(&self, selector: SymbolId) -> Targets {
        let answers = self.answers(selector).filter(|_| self.program.hierarchy.world != World::Unknown);
        Targets::of(answers.unwrap_or_default().iter().copied(), |class| self.is_class(class))
    }

    /// The answers to a selector of the classes that also answer another.
    pub fn answers_among(&self, selector: SymbolId, other: SymbolId) -> Vec<(SymbolId, SymbolId)> {
        let classes = self.answers(other).unwrap_or_default().iter().map(|&(class, _)| class);
        classes.filter_map(|class| Some((class, self.target(selector, class)?))).collect()
    }

    /// A selector whose answers are not known has the most.
    pub fn has_fewer_answers(&self, selector: SymbolId, other: SymbolId) -> bool {
        let count = |selector| self.answers(selector).map_or(usize::MAX, <[_]>::len);
        count(selector) < count(other)
    }

    /// See [`cilc_ir::Hierarchy::target`].
    pub fn target(&self, selector: SymbolId, class: SymbolId) -> Option<SymbolId> {
        self.program.hierarchy.target(selector, class)
    }

    /// The class that answers a selector with this code, if just one does.
    pub fn only_class(&self, selector: SymbolId, target: SymbolId) -> Option<SymbolId> {
        let mut classes = self.answers(selector)?.iter().filter(|answer| answer.1 == target);
        classes.next().map(|&(class, _)| class).filter(|&class| classes.next().is_none() && self.is_class(class))
    }

    /// See [`cilc_ir::Hierarchy::passes`].
    pub fn passes(&self, class: SymbolId, tested: SymbolId) -> Option<bool> {
        self.program.hierarchy.passes(class, tested)
    }

    pub fn has_no_instances(&self, tested: SymbolId) -> bool {
        let hierarchy = &self.program.hierarchy;
        let test = hierarchy.type_tests.get(&tested).filter(|_| hierarchy.world == World::Closed);
        test.is_some_and(|it| it.passing.is_empty() && it.others == OtherInstances::None)
    }

    /// See [`cilc_ir::Hierarchy::declared`].
    pub fn declared(&self, ty: SymbolId) -> Option<&ClassSet> {
        self.program.hierarchy.declared.get(&ty)
    }

    /// See [`cilc_ir::Hierarchy::delegates`].
    pub fn delegate_targets(&self, ty: SymbolId) -> Targets {
        let hierarchy = &self.program.hierarchy;
        let Some(targets) = hierarchy.delegates.get(&ty).filter(|_| hierarchy.world != World::Unknown) else {
            return Targets::Unknown;
        };
        match Targets::of(targets.iter().map(|&target| (ty, target)), |_| false) {
            few @ Targets::Few(_) => few,
            _ => Targets::Many,
        }
    }

    /// See [`class_of_data`].
    pub fn class_of_data(&self, object: SymbolId) -> Option<SymbolId> {
        class_of_data(self.program, object)
    }

    /// What a load from the program's data gives, if that never changes.
    pub fn constant_at(&self, symbol: SymbolId, offset: i64, ty: Ty, region: Region) -> Option<Operand> {
        let (data, delegates) = (self.program.data(symbol)?, &self.program.hierarchy.delegates);
        let value = data.read(offset.try_into().ok()?, ty)?;
        // A delegate never changes a target or code that it has.
        let is_delegate = || self.class_of_data(symbol).is_some_and(|class| delegates.contains_key(&class));
        let is_fixed = data.storage == Storage::Constant || region.is_fixed();
        (is_fixed || value.as_symbol().is_some() && region != Region::Static && is_delegate()).then_some(value)
    }
}

/// The class of an object that is data of the program.
pub fn class_of_data(program: &Program, object: SymbolId) -> Option<SymbolId> {
    let type_word = program.data(object)?.read(0, Ty::Ptr)?.as_symbol();
    type_word.filter(|class| program.hierarchy.classes.contains_key(class))
}
