//! The kinds of item.

use std::rc::Rc;

use cilc_ir::{Signature, SymbolId};
use cilc_types::{AssemblyId, FieldId, MethodId, TypeId, TypeSystem};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Code(Code),
    Data(DataItem),
    Selector(Selector),
    /// A function of the runtime or the C library.
    External(Rc<str>),
    /// A thread-local variable of the runtime.
    ExternalThreadLocal(&'static str),
}

/// A function that the importer can build.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    Method(MethodId),
    /// The filter of a method's exception clause, by its position.
    Filter(MethodId, u16),
    /// A filter that needs no record: whether the object that was thrown, without its wrapper, is of this class.
    UnwrappedTest(TypeId),
    /// Calls a struct's method on the value in a box.
    Unboxing(MethodId),
    /// What a delegate to a static method runs: drops the delegate from the arguments.
    StaticDelegate(MethodId),
    /// The same for a delegate of this type whose code is only known at run time.
    OpenDelegate(TypeId),
    /// Calls each entry of a multicast delegate of this type.
    Multicast(TypeId),
    /// Runs a type's static constructor, unless that has been done.
    Initializer(TypeId),
    /// Gives run-time code the address of the calling thread's copy of a field.
    ThreadStatic(FieldId),
    /// Makes an instance with the parameterless constructor.
    DefaultConstructor(TypeId),
    /// Where native code enters an `UnmanagedCallersOnly` method.
    NativeEntry(MethodId),
    /// Where native code enters a delegate of this type.
    DelegateEntry(TypeId),
    /// What a delegate of this type runs if it stands for a native function.
    NativeDelegate(TypeId),
    /// Marshals a call through a function pointer of this type, which comes first, as this assembly would.
    UnmanagedCall(TypeId, AssemblyId),
    /// Asks an `IDynamicInterfaceCastable` who implements this interface method, and calls that.
    DynamicDispatch(MethodId),
    /// The handler that stops exceptions at a `NativeEntry`.
    NativeEntryFilter,
    /// Where the runtime enters a method of its own C#.
    RuntimeEntry(MethodId),
    /// Calls code of this function pointer type with the arguments that reflection has listed: see [`Code::invoker`].
    Invoker(TypeId),
    /// Makes a `callvirt` of this method, for a delegate that takes `this` among its arguments.
    VirtualCall(MethodId),
    /// Leaves managed code to call the address in the first argument, with this C signature.
    NativeCall(Rc<Signature>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DataItem {
    /// A `MethodTable` or a `TypeDesc`.
    Type(TypeId),
    /// The `RuntimeType` object.
    TypeObject(TypeId),
    Literal(Rc<[u16]>),
    Static(FieldId),
    /// An object that the static constructor of this type made at compile time.
    Frozen(TypeId, u32),
    /// The delegate that C# would make on first use, and keep in this field.
    Lambda(FieldId),
    /// Whether a type's static constructor has run.
    InitializationState(TypeId),
    Catch(Catch),
    /// The resolved address of a P/Invoke.
    ImportCell(MethodId),
    TypeTable(TypeTable),
    /// What a `RuntimeMethodHandle` holds. Only its address matters.
    MethodHandle(MethodId),
    /// The same for a `RuntimeFieldHandle`.
    FieldHandle(FieldId),
    Assembly(AssemblyId),
    Program,
    /// What an open program knows of itself.
    OpenProgram,
    /// The table of all literals, within the program record.
    Literals,
    /// What an array type made at run time starts as.
    ArrayTemplate {
        vector: bool,
    },
}

/// The marshalling code of the types that a program may name to `Marshal` at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeTable {
    Structures,
    Callbacks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Catch {
    Class(TypeId),
    /// The symbol of the filter's function.
    Filter(SymbolId),
    Everything,
}

/// A question that each constructed type answers with code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Selector {
    /// An interface method, or the first declaration of a virtual one; instantiated, if generic.
    Method(MethodId),
    MulticastInvoker,
}

impl From<Code> for Item {
    fn from(code: Code) -> Item {
        Item::Code(code)
    }
}

impl From<DataItem> for Item {
    fn from(data: DataItem) -> Item {
        Item::Data(data)
    }
}

impl From<Selector> for Item {
    fn from(selector: Selector) -> Item {
        Item::Selector(selector)
    }
}

impl Code {
    /// The code that runs an instance method given an object, which for a struct is a box.
    pub fn for_object(types: &TypeSystem, method: MethodId) -> Code {
        if types.is_value_type(types.method_owner(method)) { Code::Unboxing(method) } else { Code::Method(method) }
    }
}

impl Item {
    /// The type that declares the item.
    pub fn owner(&self, types: &TypeSystem) -> Option<TypeId> {
        Some(match *self {
            Item::Code(
                Code::Method(method) | Code::Filter(method, _) | Code::Unboxing(method) | Code::StaticDelegate(method),
            )
            | Item::Code(Code::NativeEntry(method) | Code::RuntimeEntry(method))
            | Item::Data(DataItem::ImportCell(method)) => types.method_owner(method),
            Item::Code(
                Code::OpenDelegate(ty) | Code::Multicast(ty) | Code::Initializer(ty) | Code::DefaultConstructor(ty),
            )
            | Item::Data(DataItem::Type(ty) | DataItem::TypeObject(ty) | DataItem::InitializationState(ty)) => ty,
            Item::Code(Code::DelegateEntry(ty) | Code::NativeDelegate(ty)) => ty,
            Item::Data(DataItem::Static(field) | DataItem::Lambda(field)) | Item::Code(Code::ThreadStatic(field)) => {
                field.owner
            }
            Item::Data(DataItem::Frozen(holder, _)) => holder,
            _ => return None,
        })
    }
}
