//! What is on the shelf. A number is a position in the table of its kind, and a symbol has the id that the writer knew.

use cilc_ir::{Data, Function, Signature, SymbolId, ValueId};
use cilc_items::{Catch, Code, DataItem, Item, Selector, TypeTable};
use cilc_types::{CallKind, FieldId, MethodId, TypeId};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

#[derive(Default, Serialize, Deserialize)]
pub struct Contents<'r> {
    /// The names of the assemblies that the search had loaded in the end, but for the edited ones.
    #[serde(borrow)]
    pub loaded: Vec<&'r str>,
    pub assemblies: Vec<&'r str>,
    pub types: Vec<Type>,
    /// By symbol.
    pub items: Vec<Option<Spelled<'r>>>,
    /// By symbol. Empty for one that was not reached.
    pub names: Vec<&'r str>,
    /// Each with the key of its method.
    pub records: Vec<(u64, &'r [u8])>,
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static, F: Deserialize<'de>"))]
pub struct Record<F = Function> {
    pub symbol: SymbolId,
    pub function: F,
    pub constructs: Vec<TypeNumber>,
    pub views: Vec<View>,
    pub delegates: Vec<(TypeNumber, SymbolId)>,
    pub states: Vec<(ValueId, Field)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct AssemblyNumber(pub u32);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TypeNumber(pub u32);

pub type Types = SmallVec<[TypeNumber; 2]>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Definition {
    pub assembly: AssemblyNumber,
    pub row: u32,
}

#[derive(Serialize, Deserialize)]
pub enum Type {
    /// By its position among them.
    Primitive(u8),
    Named(Definition, Types),
    Vector(TypeNumber),
    Array(TypeNumber, u32),
    Pointer(TypeNumber),
    ByRef(TypeNumber),
    /// `call_kind` is a position in [`CALL_KINDS`].
    FunctionPointer {
        call_kind: u8,
        has_this: bool,
        params: Types,
        result: TypeNumber,
    },
    ClassParameter(Definition, u32),
    MethodParameter(Definition, u32),
}

#[derive(Serialize, Deserialize)]
pub struct Method {
    pub definition: Definition,
    pub owner: TypeNumber,
    pub args: Types,
}

#[derive(Serialize, Deserialize)]
pub struct Field {
    pub definition: Definition,
    pub owner: TypeNumber,
}

#[derive(Serialize, Deserialize)]
pub enum View {
    SameLayout(TypeNumber),
    As(TypeNumber),
    AsAnything,
    ByOffset(Field),
}

/// An item. A leading `u8` is a position in the list of roles for such a subject. An import that names an item which has no
/// spelling is only made again.
#[derive(Serialize, Deserialize)]
pub enum Spelled<'r> {
    OfType(u8, TypeNumber),
    OfMethod(u8, Method),
    OfField(u8, Field),
    Lone(u8),
    Filter(Method, u16),
    CatchByFilter(SymbolId),
    Frozen(TypeNumber, u32),
    Lambda(Field, Box<Data>),
    Literal(Box<[u16]>),
    Assembly(AssemblyNumber),
    NativeCall(Box<Signature>),
    External(Box<str>),
    ExternalThreadLocal(&'r str),
}

pub const CALL_KINDS: [CallKind; 3] = [CallKind::Managed, CallKind::VarArgs, CallKind::Unmanaged];

pub const TYPE_ROLES: &[fn(TypeId) -> Item] = &[
    |ty| DataItem::Type(ty).into(),
    |ty| DataItem::TypeObject(ty).into(),
    |ty| DataItem::InitializationState(ty).into(),
    |ty| DataItem::Catch(Catch::Class(ty)).into(),
    |ty| Code::Initializer(ty).into(),
    |ty| Code::DefaultConstructor(ty).into(),
    |ty| Code::OpenDelegate(ty).into(),
    |ty| Code::Multicast(ty).into(),
    |ty| Code::UnwrappedTest(ty).into(),
    |ty| Code::DelegateEntry(ty).into(),
    |ty| Code::NativeDelegate(ty).into(),
    |ty| Code::Invoker(ty).into(),
];
pub const METHOD_ROLES: &[fn(MethodId) -> Item] = &[
    |method| Code::Method(method).into(),
    |method| Selector::Method(method).into(),
    |method| Code::Unboxing(method).into(),
    |method| Code::StaticDelegate(method).into(),
    |method| Code::NativeEntry(method).into(),
    |method| Code::VirtualCall(method).into(),
    |method| Code::DynamicDispatch(method).into(),
    |method| DataItem::ImportCell(method).into(),
    |method| DataItem::MethodHandle(method).into(),
];
pub const FIELD_ROLES: &[fn(FieldId) -> Item] = &[
    |field| DataItem::Static(field).into(),
    |field| DataItem::FieldHandle(field).into(),
    |field| Code::ThreadStatic(field).into(),
];
pub const LONE_ROLES: &[fn(()) -> Item] = &[
    |()| DataItem::Catch(Catch::Everything).into(),
    |()| DataItem::Program.into(),
    |()| DataItem::OpenProgram.into(),
    |()| DataItem::Literals.into(),
    |()| DataItem::TypeTable(TypeTable::Structures).into(),
    |()| DataItem::TypeTable(TypeTable::Callbacks).into(),
    |()| DataItem::ArrayTemplate { vector: true }.into(),
    |()| DataItem::ArrayTemplate { vector: false }.into(),
    |()| Code::NativeEntryFilter.into(),
    |()| Selector::MulticastInvoker.into(),
];
