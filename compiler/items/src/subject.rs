//! The type or member that an item is about.

use cilc_types::{FieldId, MethodId, TypeId, TypeSystem};

use crate::{Catch, Code, DataItem, Item, Selector};

pub enum Subject<'i> {
    Type(&'i mut TypeId),
    Method(&'i mut MethodId),
}

impl Item {
    /// The type that the item is about or that declares its member, and that member's own type arguments.
    pub fn types(&self, types: &TypeSystem) -> impl Iterator<Item = TypeId> + use<> {
        let (ty, arguments) = match self.clone().subject() {
            Some(Subject::Type(ty)) => (Some(*ty), &[][..]),
            Some(Subject::Method(method)) => (Some(types.method_owner(*method)), types.method_args(*method)),
            None => (None, &[][..]),
        };
        arguments.iter().copied().chain(ty)
    }

    /// See [`TypeSystem::specialize`].
    pub fn specialize(mut self, types: &TypeSystem, classes: &[TypeId]) -> Item {
        match self.subject() {
            Some(Subject::Type(ty)) => *ty = types.specialize(*ty, classes),
            Some(Subject::Method(method)) => *method = types.specialize_method(*method, classes),
            None => {}
        }
        self
    }

    /// A field stands for the type that declares it.
    pub fn subject(&mut self) -> Option<Subject<'_>> {
        use {Code::*, DataItem::*};
        Some(match self {
            Item::Code(Method(method) | Filter(method, _) | Unboxing(method) | StaticDelegate(method))
            | Item::Code(NativeEntry(method) | DynamicDispatch(method) | RuntimeEntry(method) | VirtualCall(method))
            | Item::Data(ImportCell(method) | MethodHandle(method))
            | Item::Selector(Selector::Method(method)) => Subject::Method(method),
            Item::Code(UnwrappedTest(ty) | OpenDelegate(ty) | Multicast(ty) | Initializer(ty) | Invoker(ty))
            | Item::Code(DefaultConstructor(ty) | DelegateEntry(ty) | NativeDelegate(ty) | UnmanagedCall(ty, _))
            | Item::Data(Type(ty) | TypeObject(ty) | Frozen(ty, _) | InitializationState(ty))
            | Item::Data(Catch(self::Catch::Class(ty)))
            | Item::Code(ThreadStatic(FieldId { owner: ty, .. }))
            | Item::Data(Static(FieldId { owner: ty, .. }) | FieldHandle(FieldId { owner: ty, .. }))
            | Item::Data(Lambda(FieldId { owner: ty, .. })) => Subject::Type(ty),
            Item::Code(NativeEntryFilter | NativeCall(_))
            | Item::Data(Literal(_) | Catch(self::Catch::Everything | self::Catch::Filter(_)) | TypeTable(_))
            | Item::Data(ArrayTemplate { .. } | Assembly(_) | Program | OpenProgram | Literals)
            | Item::Selector(Selector::MulticastInvoker)
            | Item::External(_)
            | Item::ExternalThreadLocal(_) => return None,
        })
    }
}
