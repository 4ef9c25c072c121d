//! What one function's passes may know of the rest of the program. They can learn it only by asking here, so what they
//! asked about is all that their result depends on: see [`crate::memo`].

use std::cell::RefCell;
use std::hash::Hash;

use cilc_ir::{
    ClassSet, Data, Hierarchy, Operand, OtherInstances, Program, Region, Storage, SymbolId, Ty, TypeTest, World,
};
use rustc_hash::FxHashMap;

use crate::inline::{Bodies, Body};

/// What is known of the whole program. Every thread shares it.
pub struct Findings<'p> {
    /// Without its functions.
    pub program: &'p Program,
    /// The classes of the reference that a function returns.
    results: FxHashMap<SymbolId, ClassSet>,
    has_dynamic_casts: bool,
}

/// All that [`Facts`] tells of one symbol, but for its name and body.
pub struct About<'p> {
    pub is_class: bool,
    pub answers: Option<&'p [(SymbolId, SymbolId)]>,
    pub type_test: Option<&'p TypeTest>,
    pub declared: Option<&'p ClassSet>,
    pub delegate_targets: Option<&'p [SymbolId]>,
    pub result: Option<&'p ClassSet>,
    pub data: Option<&'p Data>,
}

pub struct Facts<'p> {
    findings: &'p Findings<'p>,
    bodies: &'p dyn Bodies,
    asked: Option<RefCell<Asked>>,
}

/// The symbols that some passes asked about, with repeats.
#[derive(Default)]
pub struct Asked {
    /// See [`Findings::about`].
    pub findings: Vec<SymbolId>,
    pub bodies: Vec<SymbolId>,
}

impl<'p> Findings<'p> {
    pub fn new(program: &'p Program, results: FxHashMap<SymbolId, ClassSet>) -> Findings<'p> {
        let has_dynamic_casts =
            program.hierarchy.type_tests.values().any(|test| test.others == OtherInstances::Dynamic);
        Findings { program, results, has_dynamic_casts }
    }

    /// All that [`Facts`] tells without being given a symbol.
    pub fn general(&self) -> impl Hash {
        (self.program.hierarchy.world, self.has_dynamic_casts, self.program.address_list.is_some())
    }

    pub fn about(&self, id: SymbolId) -> About<'_> {
        let Hierarchy { world: _, classes, selectors, type_tests, declared, delegates, casts } =
            &self.program.hierarchy;
        debug_assert!(casts.is_empty(), "only the run-time compiler has them");
        About {
            is_class: classes.contains_key(&id),
            answers: selectors.get(&id).map(Vec::as_slice),
            type_test: type_tests.get(&id),
            declared: declared.get(&id),
            delegate_targets: delegates.get(&id).map(Vec::as_slice),
            result: self.results.get(&id),
            data: self.program.data(id),
        }
    }
}

impl<'p> Facts<'p> {
    pub fn new(findings: &'p Findings<'p>, bodies: &'p dyn Bodies) -> Facts<'p> {
        Facts { findings, bodies, asked: None }
    }

    /// Runs some passes, and also gives what they asked about.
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
        self.asked.iter().for_each(|asked| asked.borrow_mut().bodies.push(function));
        self.bodies.get(function)
    }

    /// The classes of the reference that a function returns.
    pub fn result(&self, function: SymbolId) -> Option<&'p ClassSet> {
        self.about(function).results.get(&function)
    }

    pub fn is_class(&self, table: SymbolId) -> bool {
        self.hierarchy(table).classes.contains_key(&table)
    }

    /// See [`Hierarchy::selectors`].
    pub fn answers(&self, selector: SymbolId) -> Option<&'p [(SymbolId, SymbolId)]> {
        self.hierarchy(selector).selectors.get(&selector).map(Vec::as_slice)
    }

    /// See [`Hierarchy::target`].
    pub fn target(&self, selector: SymbolId, class: SymbolId) -> Option<SymbolId> {
        self.hierarchy(selector).target(selector, class)
    }

    /// See [`Hierarchy::has_answers`].
    pub fn has_answers(&self, selector: SymbolId, set: &ClassSet) -> bool {
        self.hierarchy(selector).has_answers(selector, set)
    }

    /// See [`Hierarchy::only_target`].
    pub fn only_target(&self, selector: SymbolId) -> Option<SymbolId> {
        self.hierarchy(selector).only_target(selector)
    }

    /// See [`Hierarchy::passes`].
    pub fn passes(&self, class: SymbolId, tested: SymbolId) -> Option<bool> {
        self.hierarchy(tested).passes(class, tested)
    }

    pub fn has_no_instances(&self, tested: SymbolId) -> bool {
        let test = || self.hierarchy(tested).type_tests.get(&tested);
        self.world() == World::Closed
            && test().is_some_and(|it| it.passing.is_empty() && it.others == OtherInstances::None)
    }

    /// See [`Hierarchy::declared`].
    pub fn declared(&self, ty: SymbolId) -> Option<&'p ClassSet> {
        self.hierarchy(ty).declared.get(&ty)
    }

    /// See [`Hierarchy::delegates`].
    pub fn delegate_targets(&self, ty: SymbolId) -> Option<&'p [SymbolId]> {
        self.hierarchy(ty).delegates.get(&ty).map(Vec::as_slice)
    }

    /// See [`class_of_data`].
    pub fn class_of_data(&self, object: SymbolId) -> Option<SymbolId> {
        type_word(self.about(object).program, object).filter(|&class| self.is_class(class))
    }

    /// What a load from the program's data gives, if that never changes.
    pub fn constant_at(&self, symbol: SymbolId, offset: i64, ty: Ty, region: Region) -> Option<Operand> {
        let data = self.about(symbol).program.data(symbol)?;
        let value = data.read(offset.try_into().ok()?, ty)?;
        // A delegate never changes a target or code that it has.
        let is_delegate = || self.class_of_data(symbol).is_some_and(|class| self.delegate_targets(class).is_some());
        let is_fixed = data.storage == Storage::Constant || region.is_fixed();
        (is_fixed || value.as_symbol().is_some() && region != Region::Static && is_delegate()).then_some(value)
    }

    /// The caller may read only what [`Findings::about`] has for this symbol.
    fn about(&self, id: SymbolId) -> &'p Findings<'p> {
        self.asked.iter().for_each(|asked| asked.borrow_mut().findings.push(id));
        self.findings
    }

    fn hierarchy(&self, id: SymbolId) -> &'p Hierarchy {
        &self.about(id).program.hierarchy
    }
}

/// The class of an object that is data of the program.
pub fn class_of_data(program: &Program, object: SymbolId) -> Option<SymbolId> {
    type_word(program, object).filter(|class| program.hierarchy.classes.contains_key(class))
}

fn type_word(program: &Program, object: SymbolId) -> Option<SymbolId> {
    program.data(object)?.read(0, Ty::Ptr)?.as_symbol()
}
