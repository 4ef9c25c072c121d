//! Finds generic types whose supertypes mention ever larger instantiations of themselves, such as
//! `A<T> : B<A<A<T>>>`. C# compiles them, but they may not be loaded (ECMA-335 II.9.2).
//!
//! A type parameter *flows* to each parameter that the supertypes pass it to, and *grows* on the way if it is only a
//! part of the argument. No parameter may flow back to itself having grown. This works on signatures, since the types
//! in question may be in the middle of loading.

use cilc_metadata::{Table, TypeSig};
use rustc_hash::FxHashSet;

use crate::{TypeDefId, TypeSystem};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Flow {
    definition: TypeDefId,
    parameter: u32,
    has_grown: bool,
}

impl TypeSystem {
    pub(crate) fn expands_without_end(&self, definition: TypeDefId) -> bool {
        (0..self.def(definition).variance.len() as u32).any(|parameter| {
            let start = Flow { definition, parameter, has_grown: false };
            let (mut pending, mut seen) = (vec![start], FxHashSet::default());
            while let Some(flow) = pending.pop() {
                // The framework has no such types, and cannot name the program's.
                if !self.is_framework(flow.definition.assembly) && seen.insert(flow) {
                    for supertype in self.supertype_signatures(flow.definition) {
                        self.follow(flow, supertype, &mut pending);
                    }
                }
            }
            seen.contains(&Flow { has_grown: true, ..start })
        })
    }

    fn supertype_signatures(&self, TypeDefId { assembly, row }: TypeDefId) -> impl Iterator<Item = &'static TypeSig> {
        let metadata = self.metadata(assembly);
        let tokens = metadata.type_def(row).extends.into_iter().chain(metadata.interfaces_of(row));
        let specs = tokens.filter(|token| token.table() == Some(Table::TypeSpec));
        specs.filter_map(move |token| self.type_spec(assembly, token).ok())
    }

    /// Adds the flows into the instantiations within `ty`. Tells whether `ty` mentions the parameter.
    fn follow(&self, from: Flow, ty: &TypeSig, found: &mut Vec<Flow>) -> bool {
        match ty.unmodified() {
            TypeSig::TypeParameter(number) => *number == from.parameter,
            TypeSig::Vector(element) | TypeSig::Array(element, _) => self.follow(from, element, found),
            TypeSig::Instance(head, args) => {
                let target = self.resolve_definition(from.definition.assembly, *head).ok();
                let mut mentions = false;
                for (parameter, argument) in (0..).zip(args) {
                    if self.follow(from, argument, found) {
                        mentions = true;
                        let has_grown = from.has_grown || !matches!(argument.unmodified(), TypeSig::TypeParameter(_));
                        found.extend(target.map(|definition| Flow { definition, parameter, has_grown }));
                    }
                }
                mentions
            }
            _ => false,
        }
    }
}
