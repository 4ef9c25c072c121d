//! The names of symbols.

use std::hash::{DefaultHasher, Hash, Hasher};

use cilc_ir::SymbolId;
use cilc_types::{MethodId, TypeId, TypeSystem};

use crate::{Catch, Code, DataItem, Item, Selector, SymbolTable};

/// How much of a string literal its symbol shows.
const LITERAL_PREVIEW: usize = 40;

impl SymbolTable {
    /// Unique, readable, and the same from one build to the next.
    pub fn name(&self, types: &TypeSystem, symbol: SymbolId) -> String {
        let of_method = |method: MethodId, role: &str| format!("{}.{role}", types.method_symbol(method));
        let of_type = |ty: TypeId, role: &str| format!("{}.{role}", types.type_symbol(ty));
        match *self.get(symbol) {
            Item::Code(Code::Method(method)) => types.method_symbol(method),
            Item::Code(Code::Filter(method, clause)) => of_method(method, &format!("filter{clause}")),
            Item::Code(Code::Unboxing(method)) => of_method(method, "unboxing"),
            Item::Code(Code::StaticDelegate(method)) => of_method(method, "delegate"),
            Item::Code(Code::NativeEntry(method)) => of_method(method, "native_entry"),
            Item::Code(Code::RuntimeEntry(method)) => of_method(method, "runtime_entry"),
            Item::Code(Code::OpenDelegate(ty)) => of_type(ty, "open_invoke"),
            Item::Code(Code::Multicast(ty)) => of_type(ty, "multicast_invoke"),
            Item::Code(Code::Initializer(ty)) => of_type(ty, "initializer"),
            Item::Code(Code::DefaultConstructor(ty)) => of_type(ty, "new"),
            Item::Code(Code::DelegateEntry(ty)) => of_type(ty, "native_entry"),
            Item::Code(Code::NativeDelegate(ty)) => of_type(ty, "native_invoke"),
            Item::Code(Code::Invoker(pointer)) => of_type(pointer, "invoker"),
            Item::Code(Code::VirtualCall(method)) => of_method(method, "virtual_call"),
            Item::Code(Code::DynamicDispatch(method)) => of_method(method, "dynamic_dispatch"),
            Item::Code(Code::UnmanagedCall(pointer, assembly)) => {
                of_type(pointer, &format!("marshalled_call~{}", digest(types.assembly_name(assembly))))
            }
            Item::Data(DataItem::TypeTable(table)) => format!("marshalling.{table:?}").to_lowercase(),
            Item::Code(Code::UnwrappedTest(ty)) => of_type(ty, "was_thrown"),
            Item::Code(Code::NativeEntryFilter) => "native_entry.filter".to_owned(),
            Item::Code(Code::NativeCall(ref signature)) => format!("native_call~{}", digest(signature)),
            Item::Data(DataItem::Type(ty)) => of_type(ty, "type"),
            Item::Data(DataItem::TypeObject(ty)) => of_type(ty, "typeof"),
            Item::Data(DataItem::InitializationState(ty)) => of_type(ty, "initialized"),
            Item::Data(DataItem::Catch(Catch::Class(ty))) => of_type(ty, "catch"),
            Item::Data(DataItem::Catch(Catch::Filter(filter))) => format!("{}.catch", self.name(types, filter)),
            Item::Data(DataItem::Catch(Catch::Everything)) => "everything.catch".to_owned(),
            Item::Data(DataItem::Literal(ref text)) => {
                format!("string({})~{}", preview(&String::from_utf16_lossy(text)), digest(text))
            }
            Item::Data(DataItem::Static(field)) => types.field_symbol(field),
            Item::Data(DataItem::Lambda(field)) => format!("{}.delegate", types.field_symbol(field)),
            Item::Data(DataItem::Frozen(holder, index)) => of_type(holder, &format!("frozen{index}")),
            Item::Data(DataItem::ImportCell(method)) => of_method(method, "import"),
            Item::Data(DataItem::Assembly(assembly)) => {
                format!("{}~{}.assembly", preview(types.assembly_name(assembly)), digest(types.assembly_name(assembly)))
            }
            Item::Data(DataItem::Program) => cilc_abi::program::PROGRAM.to_owned(),
            Item::Data(DataItem::OpenProgram) => cilc_abi::open::OPEN_PROGRAM.to_owned(),
            Item::Code(Code::ThreadStatic(field)) => format!("{}.address", types.field_symbol(field)),
            Item::Data(DataItem::FieldHandle(field)) => format!("{}.handle", types.field_symbol(field)),
            Item::Data(DataItem::MethodHandle(method)) => of_method(method, "handle"),
            Item::Data(DataItem::Literals) => "program.literals".to_owned(),
            Item::Data(DataItem::ArrayTemplate { vector }) => {
                format!("{}.template", if vector { "vector" } else { "array" })
            }
            Item::Selector(Selector::Method(method)) => of_method(method, "selector"),
            Item::Selector(Selector::MulticastInvoker) => "multicast.selector".to_owned(),
            Item::External(ref name) => name.to_string(),
            Item::ExternalThreadLocal(name) => name.to_owned(),
        }
    }
}

/// The start of some text, in characters that every assembler accepts in a quoted symbol.
pub fn preview(text: &str) -> String {
    let safe = |character: char| {
        if character.is_ascii_alphanumeric() || " .,:!?-+=/[]{}".contains(character) { character } else { '_' }
    };
    text.chars().take(LITERAL_PREVIEW).map(safe).collect()
}

/// Tells apart the names of things whose previews are alike.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
