//! Finds the assembly, namespace, type and member that each part of an executable belongs to.
//!
//! All instantiations of a generic count towards its definition. A symbol that is no method's or type's own, such as a
//! string literal, belongs to the first that uses it. Names in brackets stand for what has no name in .NET.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use cilc_ir::{Definition, SecondaryMap, Symbol, SymbolId, Tier};
use cilc_program::{Analysis, Subject};
use cilc_types::{MethodId, TypeId, TypeSystem};

use super::ledger::Holder;

/// Malformed metadata can nest types in a ring.
const MAX_NESTING: usize = 64;

/// The last is for the stubs through which compiled code calls what stays IL.
pub const TIERS: [&str; 5] = ["hot", "script", "warm", "cold", "IL only"];

pub struct Owners<'a> {
    types: &'a TypeSystem,
    /// By the names in the executable. `None` for what belongs to the program as a whole.
    subjects: HashMap<Cow<'a, str>, Option<Subject>>,
    tiers: HashMap<Cow<'a, str>, &'static str>,
}

impl<'a> Owners<'a> {
    pub fn new(types: &'a TypeSystem, analysis: &'a Analysis) -> Self {
        let symbols = &analysis.program.symbols;
        let mut subjects = SecondaryMap::<SymbolId, Option<Subject>>::new();
        let mut pending = VecDeque::from(analysis.catalog.subjects.clone());
        pending.iter().for_each(|&(id, subject)| subjects[id] = Some(subject));
        while let Some((user, subject)) = pending.pop_front() {
            let mut adopt = |id: SymbolId| {
                // The program's record leads to everything, and so must not become its first user's.
                if subjects[id].is_none() && !symbols[id].exported {
                    subjects[id] = Some(subject);
                    pending.push_back((id, subject));
                }
            };
            match &symbols[user].definition {
                Definition::Function(function) => function.for_each_symbol(&mut adopt),
                Definition::Data(data) => data.pointers.iter().for_each(|pointer| adopt(pointer.target)),
                _ => {}
            }
        }
        let defined = symbols.iter().filter(|(_, symbol)| symbol.is_emitted());
        let subjects = defined.map(|(id, symbol)| (cilc_llvm::object_name(symbol), subjects[id])).collect();
        let tiers = symbols.values().filter_map(|symbol| Some((cilc_llvm::object_name(symbol), tier_of(symbol)?)));
        Self { types, subjects, tiers: tiers.collect() }
    }

    /// One of [`TIERS`], for a function.
    pub fn tier(&self, symbol: &str) -> Option<&'static str> {
        self.tiers.get(symbol).copied()
    }

    pub fn subject(&self, holder: Holder) -> Option<Subject> {
        if let Holder::Symbol(name) = holder { *self.subjects.get(name)? } else { None }
    }

    /// From the assembly down. What is not managed has only two levels.
    pub fn path(&self, holder: Holder) -> Vec<String> {
        let (group, name) = match (holder, self.subject(holder)) {
            (_, Some(subject)) => return self.managed_path(subject),
            (Holder::Symbol(name), _) if self.subjects.contains_key(name) => ("[program]", name.to_owned()),
            (Holder::Symbol(name), _) => ("[native code]", format!("{:#}", rustc_demangle::demangle(name))),
            (Holder::Section(name), _) => ("[sections]", name.to_owned()),
            (Holder::File, _) => ("[sections]", "[headers and padding]".to_owned()),
        };
        vec![group.to_owned(), name]
    }

    fn managed_path(&self, subject: Subject) -> Vec<String> {
        let types = self.types;
        let (ty, member) = match subject {
            Subject::Method(method) => (types.method_owner(method), self.member_name(method)),
            Subject::Type(ty) => (ty, "[type data]".to_owned()),
        };
        let element = std::iter::successors(Some(ty), |&ty| types.element_type(ty)).last().unwrap_or(ty);
        if types.definition(element).is_none() {
            return vec!["[program]".to_owned(), "[type parameters and function pointers]".to_owned()];
        }
        let definition = self.definition(element);
        let outermost =
            std::iter::successors(Some(definition), |&ty| types.declaring_type(ty)).take(MAX_NESTING).last();
        let namespace = types.type_namespace(outermost.unwrap_or(definition));
        let name = match definition.as_primitive() {
            Some(_) => types.type_name(definition).to_owned(),
            None => types.type_display(definition),
        };
        let name = name.strip_prefix(&format!("{namespace}.")).unwrap_or(&name);
        let namespace = if namespace.is_empty() { "[global]" } else { namespace };
        [types.assembly_name(types.type_assembly(definition)), namespace, name, &member].map(String::from).into()
    }

    fn member_name(&self, method: MethodId) -> String {
        let method = self.open_method(method);
        let (name, owner) =
            (self.types.method_display(method), self.types.type_display(self.types.method_owner(method)));
        name.strip_prefix(&format!("{owner}.")).unwrap_or(&name).to_owned()
    }

    /// The generic methods and types that the subject instantiates: each one's name, with the instantiation.
    pub fn instantiations(&self, subject: Subject) -> Vec<(String, Subject)> {
        let types = self.types;
        let (ty, method) = match subject {
            Subject::Method(method) => (types.method_owner(method), Some(method)),
            Subject::Type(ty) => (ty, None),
        };
        let method = method.filter(|&method| !types.method_args(method).is_empty());
        let ty = Some(ty).filter(|&ty| !types.type_args(ty).is_empty() && !types.is_open(ty));
        let of_method = method.map(|method| (types.method_display(self.open_method(method)), subject));
        of_method.into_iter().chain(ty.map(|ty| (types.type_display(self.definition(ty)), Subject::Type(ty)))).collect()
    }

    fn definition(&self, ty: TypeId) -> TypeId {
        self.types.definition(ty).and_then(|definition| self.types.open_type(definition).ok()).unwrap_or(ty)
    }

    fn open_method(&self, method: MethodId) -> MethodId {
        let definition = self.types.method_definition(method);
        definition.and_then(|definition| self.types.open_method(definition).ok()).unwrap_or(method)
    }
}

fn tier_of(symbol: &Symbol) -> Option<&'static str> {
    let [hot, script, warm, cold, il_only] = TIERS;
    match &symbol.definition {
        Definition::Function(function) => Some(match function.tier {
            Tier::Hot => hot,
            Tier::Script => script,
            Tier::Warm => warm,
            Tier::Cold => cold,
        }),
        Definition::Deferred(_) => Some(il_only),
        _ => None,
    }
}
