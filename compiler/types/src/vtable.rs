//! The virtual slots of a class, worked out once per definition (ECMA-335 II.10.3).
//!
//! Every virtual method has a home slot: a new one, or that of the method it overrides by name and
//! signature. A MethodImpl puts a method in further slots, and those then follow its home slot, so
//! that whatever overrides the method later takes them over too.

use cilc_metadata::{Row, flags};
use rustc_hash::FxHashMap;

use crate::system::cached;
use crate::{Dispatch, MethodDefId, MethodId, Result, TypeDefId, TypeId, TypeSystem};

#[derive(Default)]
pub(crate) struct VTable {
    slots: Vec<Slot>,
    /// The home slots of the virtual methods that this definition declares.
    homes: FxHashMap<MethodDefId, usize>,
}

#[derive(Clone, Copy)]
struct Slot {
    introduced_by: Virtual,
    body: Virtual,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Virtual {
    owner: TypeDefId,
    method: MethodDefId,
    home: usize,
}

impl TypeSystem {
    /// The base-most method with the same home slot, so that equal slots give one id. Interface
    /// methods and non-virtual methods are their own declaration.
    pub fn slot_declaration(&self, method: MethodId) -> Result<MethodId> {
        let owner = self.method_owner(method);
        let Some((definition, slot)) = self.home_slot(method)? else { return Ok(method) };
        Ok(self.exact_method(owner, self.vtable(definition)?.slots[slot].introduced_by, self.method_args(method)))
    }

    /// The number of a class's virtual method among the slots of its class and every derived one.
    /// It depends on definitions only.
    pub fn slot_index(&self, method: MethodId) -> Result<Option<usize>> {
        Ok(self.home_slot(method)?.map(|(_, slot)| slot))
    }

    /// The declaration of each virtual slot of a class, by [`Self::slot_index`].
    pub fn virtual_slots(&self, ty: TypeId) -> Result<Vec<MethodId>> {
        let Some(definition) = self.class_definition(ty) else { return Ok(Vec::new()) };
        let declarations = self.vtable(definition)?.slots.iter().map(|slot| slot.introduced_by);
        Ok(declarations.map(|first| self.method_on(self.declaring_ancestor(ty, first.owner), first.method)).collect())
    }

    /// How many virtual slots a class has, those it inherits included.
    pub fn slot_count(&self, ty: TypeId) -> Result<usize> {
        self.class_definition(ty).map_or(Ok(0), |definition| Ok(self.vtable(definition)?.slots.len()))
    }

    /// The method, perhaps abstract, that a class has in a slot. A generic one is left open.
    pub fn slot_body(&self, ty: TypeId, slot: usize) -> Result<Option<MethodId>> {
        let Some(definition) = self.class_definition(ty) else { return Ok(None) };
        let body = self.vtable(definition)?.slots.get(slot).map(|slot| slot.body);
        Ok(body.map(|body| self.method_on(self.declaring_ancestor(ty, body.owner), body.method)))
    }

    /// The first method in a slot of the class that has no body.
    pub(crate) fn first_abstract_slot(&self, ty: TypeId) -> Result<Option<MethodId>> {
        let Some(definition) = self.class_definition(ty) else { return Ok(None) };
        let mut bodies = self.vtable(definition)?.slots.iter().map(|slot| slot.body);
        let found = bodies.find(|body| self.method_row(body.method).flags & flags::method::ABSTRACT != 0);
        Ok(found.map(|body| self.method_on(self.declaring_ancestor(ty, body.owner), body.method)))
    }

    /// What `receiver` runs for `method`, which it or one of its base classes declares.
    pub(crate) fn dispatch_on_class(&self, receiver: TypeId, method: MethodId) -> Result<Dispatch> {
        let Some((declaring, slot)) = self.home_slot(method)? else { return Ok(Dispatch::Resolved(method)) };
        let receiver = if self.is_interface(receiver) { TypeId::OBJECT } else { receiver };
        let (Some(definition), Some(_)) = (self.class_definition(receiver), self.ancestor(receiver, declaring)) else {
            return Ok(Dispatch::NotFound);
        };
        let body = self.exact_method(receiver, self.vtable(definition)?.slots[slot].body, self.method_args(method));
        Ok(self.unless_abstract(body))
    }

    /// The definition that holds a type's slots: `System.Array` for arrays.
    fn class_definition(&self, ty: TypeId) -> Option<TypeDefId> {
        self.ancestors(ty).find_map(|ancestor| self.definition(ancestor))
    }

    fn exact_method(&self, derived: TypeId, member: Virtual, args: &[TypeId]) -> MethodId {
        self.method_with_args(self.declaring_ancestor(derived, member.owner), member.method, args)
    }

    fn home_slot(&self, method: MethodId) -> Result<Option<(TypeDefId, usize)>> {
        let owner = self.method_owner(method);
        match (self.definition(owner), self.method_definition(method)) {
            (Some(definition), Some(id)) if self.is_virtual(method) && !self.is_interface(owner) => {
                Ok(self.vtable(definition)?.homes.get(&id).map(|&slot| (definition, slot)))
            }
            _ => Ok(None),
        }
    }

    fn vtable(&self, definition: TypeDefId) -> Result<&'static VTable> {
        cached(&self.def(definition).vtable, || {
            let open = self.open_type(definition)?;
            let mut vtable = VTable::default();
            if let Some(base) = self.base(open).and_then(|base| self.definition(base)) {
                vtable.slots.clone_from(&self.vtable(base)?.slots);
            }
            let inherited = vtable.slots.clone();
            self.place_virtual_methods(open, definition, &mut vtable)?;
            self.apply_method_impls(open, definition, &inherited, &mut vtable)?;
            vtable.follow_home_slots();
            Ok(vtable)
        })
    }

    fn place_virtual_methods(&self, open: TypeId, owner: TypeDefId, vtable: &mut VTable) -> Result<()> {
        for row in self.metadata(owner.assembly).methods_of(owner.row) {
            let method = MethodDefId { assembly: owner.assembly, row };
            let method_flags = self.metadata(owner.assembly).method_def(row).flags;
            if method_flags & (flags::method::VIRTUAL | flags::method::STATIC) != flags::method::VIRTUAL {
                continue;
            }
            let overridden = match method_flags & flags::method::NEW_SLOT {
                0 => self.overridden(open, method)?.map(|(_, _, slot)| slot),
                _ => None,
            };
            let body = Virtual { owner, method, home: overridden.unwrap_or(vtable.slots.len()) };
            match overridden {
                Some(slot) => vtable.slots[slot].body = body,
                None => vtable.slots.push(Slot { introduced_by: body, body }),
            }
            vtable.homes.insert(method, body.home);
        }
        Ok(())
    }

    /// The nearest inherited virtual method with this name and signature, between its owner and its home slot.
    pub(crate) fn overridden(&self, open: TypeId, method: MethodDefId) -> Result<Option<(TypeId, MethodDefId, usize)>> {
        let (name, signature) = (self.method_row(method).name, self.raw_signature(method)?);
        for base in self.ancestors(open).skip(1) {
            let Some(definition) = self.definition(base) else { continue };
            let homes = &self.vtable(definition)?.homes;
            let mut matches = self.matching_methods(base, name, signature, self.type_context(open)).rev();
            if let Some(overridden) = matches.find_map(|found| Some((base, found, *homes.get(&found)?))) {
                return Ok(Some(overridden));
            }
        }
        Ok(None)
    }

    fn apply_method_impls(
        &self,
        open: TypeId,
        owner: TypeDefId,
        inherited: &[Slot],
        vtable: &mut VTable,
    ) -> Result<()> {
        let context = self.type_context(open);
        let invalid = || self.type_load_error(owner, "it has an invalid explicit override");
        for method_impl in self.metadata(owner.assembly).method_impls_of(owner.row) {
            if self.is_interface(self.member_owner(context, method_impl.declaration)?) {
                continue;
            }
            let declaration = self.resolve_method(context, method_impl.declaration)?;
            let body = self.resolve_method(context, method_impl.body)?;
            let home_of = |method: MethodId| -> Result<Virtual> {
                let owner_of_method = self.definition(self.method_owner(method)).ok_or_else(invalid)?;
                self.ancestor(open, owner_of_method).ok_or_else(invalid)?;
                let homes = if owner_of_method == owner { &vtable.homes } else { &self.vtable(owner_of_method)?.homes };
                let method = self.method_definition(method).ok_or_else(invalid)?;
                Ok(Virtual { owner: owner_of_method, method, home: *homes.get(&method).ok_or_else(invalid)? })
            };
            if self.method_args(declaration).len() != self.method_args(body).len() {
                return Err(invalid());
            }
            let (slot, body) = (home_of(declaration)?.home, home_of(body)?);
            vtable.slots[slot].body = body;

            // A covariant override also gives way in every other slot that it had taken over.
            let replaced = inherited.get(slot).map(|slot| slot.body);
            if let Some(replaced) = replaced.filter(|replaced| self.preserves_base_overrides(replaced.method)) {
                for slot in vtable.slots.iter_mut().filter(|slot| slot.body == replaced) {
                    slot.body = body;
                }
            }
        }
        Ok(())
    }

    fn preserves_base_overrides(&self, method: MethodDefId) -> bool {
        let target = (method.assembly, method.row.token());
        self.has_attribute(target, "System.Runtime.CompilerServices", "PreserveBaseOverridesAttribute")
    }
}

impl VTable {
    fn follow_home_slots(&mut self) {
        for slot in 0..self.slots.len() {
            // Methods that override each other in a ring would never settle, hence the bound.
            for _ in 0..self.slots.len() {
                let current = self.slots[self.slots[slot].body.home].body;
                if current == self.slots[slot].body {
                    break;
                }
                self.slots[slot].body = current;
            }
        }
    }
}
