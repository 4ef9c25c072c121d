//! Frees collectible assemblies, and all that mentions them. Their ids then serve again.

use rustc_hash::FxHashSet;

use crate::{AssemblyId, FieldId, MethodId, Signature, TypeId, TypeKind, TypeSystem};

/// What goes when some assemblies do.
pub struct Unloaded {
    pub assemblies: FxHashSet<AssemblyId>,
    pub types: FxHashSet<TypeId>,
    pub methods: FxHashSet<MethodId>,
}

/// The ids that name nothing at present.
#[derive(Default)]
pub(crate) struct Vacancies {
    pub assemblies: Vec<AssemblyId>,
    pub types: Vec<TypeId>,
    pub methods: Vec<MethodId>,
}

impl Unloaded {
    fn has_any(&self, types: &[TypeId]) -> bool {
        types.iter().any(|ty| self.types.contains(ty))
    }
}

impl TypeSystem {
    /// Whether any part of a type is from an assembly that may be unloaded.
    pub fn is_collectible(&self, ty: TypeId) -> bool {
        self.data(ty).is_collectible
    }

    /// Visits the collectible assemblies that a type mentions, some perhaps more than once.
    pub fn visit_collectible(&self, ty: TypeId, visit: &mut dyn FnMut(AssemblyId)) {
        if self.is_collectible(ty) {
            let kind = self.kind(ty);
            kind.assembly()
                .into_iter()
                .filter(|&assembly| self.assembly(assembly).is_collectible)
                .for_each(&mut *visit);
            kind.components().for_each(|part| self.visit_collectible(part, visit));
        }
    }

    /// Finds what mentions these collectible assemblies.
    pub fn unloaded_with(&self, assemblies: FxHashSet<AssemblyId>) -> Unloaded {
        let mentions = |&ty: &TypeId| {
            let mut mentions = false;
            self.visit_collectible(ty, &mut |assembly| mentions |= assemblies.contains(&assembly));
            mentions
        };
        let types = (0..self.types.borrow().len() as u32).map(TypeId).filter(mentions).collect();
        let mut unloaded = Unloaded { assemblies, types, methods: FxHashSet::default() };
        let is_gone = |&method: &MethodId| {
            unloaded.types.contains(&self.method_owner(method)) || unloaded.has_any(self.method_args(method))
        };
        unloaded.methods = self.method_ids.borrow().ids().filter(is_gone).collect();
        unloaded
    }

    /// # Safety
    /// Nothing that was given out for these assemblies, types or methods is used again. Every assembly that has a
    /// reference bound to one of them is among them, or is never asked about again.
    pub unsafe fn unload(&self, unloaded: &Unloaded) {
        let Unloaded { assemblies, types, methods } = unloaded;
        self.type_ids.borrow_mut().retain(|ty| !types.contains(ty));
        self.method_ids.borrow_mut().retain(|method| !methods.contains(method));
        self.field_types.borrow_mut().retain(|FieldId { owner, .. }, _| !types.contains(owner));
        self.dispatches.borrow_mut().retain(|(ty, method), _| !types.contains(ty) && !methods.contains(method));
        let is_gone =
            |signature: &Signature| unloaded.has_any(signature.params) || types.contains(&signature.return_type);
        let signatures = Vec::from_iter(self.signatures.borrow_mut().extract_if(|signature| is_gone(signature)));
        let lists = Vec::from_iter(self.type_lists.borrow_mut().extract_if(|list| unloaded.has_any(list)));

        let vacancies = &mut *self.vacancies.borrow_mut();
        vacancies.assemblies.extend(assemblies);
        vacancies.types.extend(types);
        vacancies.methods.extend(methods);
        // SAFETY: each was leaked from a box, and has just left the one table that owned it.
        unsafe {
            signatures.into_iter().for_each(|signature| release(signature));
            lists.into_iter().for_each(|list| release(list));
            types.iter().for_each(|ty| release(vacate(&mut self.types.borrow_mut(), ty.index())));
            methods.iter().for_each(|method| release(vacate(&mut self.methods.borrow_mut(), method.index())));
            for assembly in assemblies {
                let assembly = vacate(&mut self.assemblies.borrow_mut(), assembly.index());
                if let Some(growing) = assembly.image.growing() {
                    growing.allocations().into_iter().for_each(|bytes| release(bytes));
                    release(growing);
                }
                release(assembly);
            }
        }
    }

    pub(crate) fn mentions_collectible(&self, kind: TypeKind) -> bool {
        kind.assembly().is_some_and(|assembly| self.assembly(assembly).is_collectible)
            || kind.components().any(|part| self.is_collectible(part))
    }
}

/// Puts an entry in a vacant place of a table, or else at its end, and gives its index.
pub(crate) fn occupy<T>(table: &mut Vec<T>, vacant: Option<usize>, entry: T) -> u32 {
    match vacant {
        Some(index) => table[index] = entry,
        None => table.push(entry),
    }
    vacant.unwrap_or(table.len() - 1) as u32
}

/// The first entry, which is of the core library or the runtime, holds the place meanwhile.
fn vacate<T: Copy>(table: &mut [T], index: usize) -> T {
    let stand_in = table[0];
    std::mem::replace(&mut table[index], stand_in)
}

/// # Safety
/// The value was leaked from a box, and is not used again.
pub(crate) unsafe fn release<T: ?Sized>(value: &'static T) {
    // SAFETY: by the contract.
    drop(unsafe { Box::from_raw(std::ptr::from_ref(value).cast_mut()) });
}
