//! From an item to its name.

use cilc_items::{Code, DataItem, Item, Selector};
use cilc_metadata::Row;
use cilc_types::{AssemblyId, FieldId, GenericOwner, MethodId, TypeId, TypeKind, TypeSystem};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{FIELD_ROLES, METHOD_ROLES, NameId, TYPE_ROLES, form};

/// Where names are kept. One that is being written never says `None`.
pub trait Store {
    fn name(&mut self, words: &[u32]) -> Option<NameId>;
    fn position(&mut self, types: &TypeSystem, assembly: AssemblyId) -> Option<u32>;
}

pub struct Encoder<'d, S> {
    pub types: &'d TypeSystem,
    pub store: S,
    pub type_names: FxHashMap<TypeId, Option<NameId>>,
}

impl<'d, S: Store> Encoder<'d, S> {
    pub fn new(types: &'d TypeSystem, store: S) -> Self {
        Encoder { types, store, type_names: FxHashMap::default() }
    }

    pub fn item(&mut self, item: &Item) -> Option<NameId> {
        use {Code::*, DataItem::*};
        let (role, subject) = match *item {
            Item::Data(Type(ty) | InitializationState(ty))
            | Item::Code(Invoker(ty))
            | Item::Code(Initializer(ty) | OpenDelegate(ty) | Multicast(ty) | DelegateEntry(ty) | NativeDelegate(ty)) => {
                (role_of(item, ty, TYPE_ROLES)?, self.ty(ty)?)
            }
            Item::Code(Method(method) | Unboxing(method) | StaticDelegate(method) | NativeEntry(method))
            | Item::Data(ImportCell(method) | MethodHandle(method))
            | Item::Selector(Selector::Method(method)) => (role_of(item, method, METHOD_ROLES)?, self.method(method)?),
            // A thread static has no one address.
            Item::Data(Static(field)) if self.types.is_thread_static(field) => return None,
            Item::Data(Static(field) | FieldHandle(field)) | Item::Code(ThreadStatic(field)) => {
                (role_of(item, field, FIELD_ROLES)?, self.field(field)?)
            }
            Item::Data(Assembly(assembly)) => return self.in_assembly(form::ASSEMBLY, assembly, &[], &[]),
            Item::Selector(Selector::MulticastInvoker) => return self.spell(form::MULTICAST_SELECTOR, 0, &[], &[]),
            _ => return None,
        };
        if role == 0 { Some(subject) } else { self.spell(form::ROLE, role, &[subject.0], &[]) }
    }

    fn ty(&mut self, ty: TypeId) -> Option<NameId> {
        if let Some(&known) = self.type_names.get(&ty) {
            return known;
        }
        let name = match self.types.kind(ty) {
            TypeKind::Primitive(_) => self.spell(form::PRIMITIVE, ty.index() as u32, &[], &[]),
            TypeKind::Named(definition, args) => {
                self.in_assembly(form::NAMED, definition.assembly, &[definition.row.number()], args)
            }
            TypeKind::Canonical(_) => None,
            TypeKind::Vector(element) => self.spell(form::ARRAY, 0, &[], &[element]),
            TypeKind::Array(element, rank) => self.spell(form::ARRAY, rank, &[], &[element]),
            TypeKind::Pointer(target) => self.spell(form::POINTER, 0, &[], &[target]),
            TypeKind::ByRef(target) => self.spell(form::POINTER, 1, &[], &[target]),
            TypeKind::FunctionPointer(signature) => {
                let flavor = (signature.call_kind as u32) << 1 | u32::from(signature.has_this);
                let parts = [&[signature.return_type], signature.params].concat();
                self.spell(form::FUNCTION_POINTER, flavor, &[], &parts)
            }
            TypeKind::Parameter(GenericOwner::Type(owner), position) => {
                self.in_assembly(form::TYPE_PARAMETER, owner.assembly, &[owner.row.number(), position], &[])
            }
            TypeKind::Parameter(GenericOwner::Method(owner), position) => {
                self.in_assembly(form::METHOD_PARAMETER, owner.assembly, &[owner.row.number(), position], &[])
            }
        };
        self.type_names.insert(ty, name);
        name
    }

    /// The methods of arrays are expanded where they are called, and have no names.
    fn method(&mut self, method: MethodId) -> Option<NameId> {
        let (definition, owner) = (self.types.method_definition(method)?, self.ty(self.types.method_owner(method))?);
        let numbers = [definition.row.number(), owner.0];
        self.in_assembly(form::METHOD, definition.assembly, &numbers, self.types.method_args(method))
    }

    fn field(&mut self, field: FieldId) -> Option<NameId> {
        self.in_assembly(form::FIELD, field.assembly, &[field.row.number()], &[field.owner])
    }

    fn in_assembly(&mut self, form: u32, assembly: AssemblyId, numbers: &[u32], parts: &[TypeId]) -> Option<NameId> {
        let position = self.store.position(self.types, assembly)?;
        self.spell(form, position, numbers, parts)
    }

    fn spell(&mut self, form: u32, operand: u32, numbers: &[u32], parts: &[TypeId]) -> Option<NameId> {
        let mut words = SmallVec::<[u32; 8]>::from_slice(&[form | operand << 8]);
        words.extend_from_slice(numbers);
        for &part in parts {
            words.push(self.ty(part)?.0);
        }
        self.store.name(&words)
    }
}

fn role_of<T: Copy>(item: &Item, subject: T, roles: &[fn(T) -> Item]) -> Option<u32> {
    roles.iter().position(|role| role(subject) == *item).map(|role| role as u32)
}
