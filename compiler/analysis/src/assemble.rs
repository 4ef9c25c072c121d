//! Puts the reached functions and data together as one program, and names every symbol.

use std::hash::{DefaultHasher, Hash, Hasher};

use cilc_data::{DataWriter, Writer};
use cilc_import::{Catch, Code, Context, DataItem, FrameUse, Item, Selector};
use cilc_ir::{Definition, EntityRef, Op, Operand, Program, SecondaryMap, Signature, Symbol, SymbolId};
use cilc_types::{MethodId, TypeId};

use crate::data::{ADDRESS_LIST, WholeProgram};
use crate::dispatch::Tables;
use crate::ownership::is_library;
use crate::reach::Reached;
use crate::{Request, Result};

/// How much of a string literal its symbol shows.
const LITERAL_PREVIEW: usize = 40;

pub fn program(cx: &Context, request: &Request, mut reached: Reached, tables: &Tables) -> Result<Program> {
    let mut functions = std::mem::take(&mut reached.functions);
    let mut signatures: SecondaryMap<SymbolId, Option<Signature>> = SecondaryMap::new();
    for inst in
        functions.values().flatten().flat_map(|function| function.blocks.values()).flat_map(|block| &block.insts)
    {
        if let Op::Call(call) = &inst.op
            && let Operand::Symbol(callee) = call.callee
            && functions[callee].is_none()
        {
            signatures[callee].get_or_insert_with(|| Signature {
                never_throws: false,
                never_returns: false,
                pure: false,
                ..call.signature.clone()
            });
        }
    }

    let unused = |index| Symbol {
        name: format!("unused.{index}"),
        group: String::new(),
        exported: false,
        definition: Definition::Unused,
    };
    let mut program = Program { symbols: (0..cx.symbol_count()).map(unused).collect(), ..Program::default() };
    let callee_pops = functions.values().flatten().any(|function| function.has_tail_call_on_stack());
    let whole = WholeProgram { cx, request, reached: &reached, tables, callee_pops };
    let mut writer = DataWriter::new(cx, &whole, SymbolId::new(program.symbols.len()));
    for id in reached.symbols() {
        let item = cx.item(id);
        let definition = match &item {
            Item::Code(_) => {
                let mut function = functions[id].take().expect("every reached function has been built");
                function.library = is_library(cx, &item);
                frame_use(cx, &reached).apply(&mut function);
                Definition::Function(function)
            }
            Item::Data(data) => Definition::Data(whole.write(&mut writer, id, data)?),
            Item::External(_) => signatures[id].take().map_or(Definition::Unused, Definition::ExternalFunction),
            Item::ExternalThreadLocal(_) => Definition::ExternalData { thread_local: true },
            Item::Selector(_) if cx.options.world.is_open() => Definition::Data(Writer::identity().finish()),
            Item::Selector(_) => Definition::Unused,
        };
        let export = exported_name(cx, &item);
        let name = export.map_or_else(|| name(cx, &item), str::to_owned);
        program.symbols[id] = Symbol { name, group: group(cx, &item), exported: export.is_some(), definition };
    }
    program.symbols.extend(whole.extra_symbols(writer));
    program.address_list = program.symbols.keys().rfind(|&id| program.symbols[id].name == ADDRESS_LIST);
    Ok(program)
}

fn frame_use(cx: &Context, reached: &Reached) -> FrameUse {
    match (reached.demands.il_offsets, reached.demands.frame_details) {
        (Some(_), _) => FrameUse::IlOffsets,
        // Interpreted code may ask for anything.
        (None, None) if !cx.options.world.is_open() => FrameUse::Text,
        _ => FrameUse::Details,
    }
}

fn exported_name(cx: &Context, item: &Item) -> Option<&'static str> {
    match *item {
        Item::Data(DataItem::Program) => Some(cilc_abi::program::PROGRAM),
        Item::Data(DataItem::OpenProgram) => Some(cilc_abi::open::OPEN_PROGRAM),
        Item::Code(Code::RuntimeEntry(method)) => {
            cx.bindings.exports().iter().find(|export| export.method == method).map(|export| export.symbol)
        }
        _ => None,
    }
}

pub fn name(cx: &Context, item: &Item) -> String {
    let types = cx.types;
    let of_method = |method: MethodId, role: &str| format!("{}.{role}", types.method_symbol(method));
    let of_type = |ty: TypeId, role: &str| format!("{}.{role}", types.type_symbol(ty));
    match *item {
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
        Item::Code(Code::Gatherer(pointer)) => of_type(pointer, "gatherer"),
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
        Item::Data(DataItem::Catch(Catch::Filter(filter))) => format!("{}.catch", name(cx, &cx.item(filter))),
        Item::Data(DataItem::Catch(Catch::Everything)) => "everything.catch".to_owned(),
        Item::Data(DataItem::Literal(ref text)) => {
            format!("string({})~{}", preview(&String::from_utf16_lossy(text)), digest(text))
        }
        Item::Data(DataItem::Static(field)) => types.field_symbol(field),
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
        Item::Data(DataItem::Deferred(method)) => of_method(method, "deferred"),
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

/// The start of some text, in characters that every assembler accepts in a quoted symbol.
pub fn preview(text: &str) -> String {
    let safe = |character: char| {
        if character.is_ascii_alphanumeric() || " .,:!?-+=/[]{}".contains(character) { character } else { '_' }
    };
    text.chars().take(LITERAL_PREVIEW).map(safe).collect()
}

pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn group(cx: &Context, item: &Item) -> String {
    owner(cx, item).map_or_else(String::new, |ty| cx.types.type_display(ty))
}

/// The type that declares a symbol.
pub fn owner(cx: &Context, item: &Item) -> Option<TypeId> {
    let types = cx.types;
    Some(match *item {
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
        Item::Data(DataItem::Static(field)) | Item::Code(Code::ThreadStatic(field)) => field.owner,
        Item::Data(DataItem::Frozen(holder, _)) => holder,
        _ => return None,
    })
}
