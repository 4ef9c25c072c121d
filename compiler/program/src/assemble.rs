//! Puts the reached functions and data together as one program, and names every symbol.

use cilc_data::{DataWriter, Writer};
use cilc_import::{Context, FrameUse};
use cilc_ir::{Definition, EntityRef, Hierarchy, Program, Symbol, SymbolId};
use cilc_items::{Code, DataItem, Item};
use cilc_lower::Layout;
use cilc_reach::{Functions, Reached, Result};
use cilc_types::{TypeId, TypeSystem};
use rustc_hash::FxHashMap;

use crate::Request;
use crate::data::{ADDRESS_LIST, Images, WholeProgram};
use crate::ownership::is_library;
use crate::survey::Survey;

pub fn program(
    cx: &Context,
    request: &Request,
    reached: &Reached,
    (mut functions, survey): (Functions, &Survey),
    hierarchy: Hierarchy,
    layout: &Layout,
    images: Option<&Images>,
) -> Result<Program> {
    // Only lowering adds calls of this.
    let ask_runtime = reached.symbol(cx, Item::External(cilc_abi::open::DISPATCH.into()));
    let signature_of = |id| match ask_runtime == Some(id) {
        true => Some(cilc_lower::dispatch_signature()),
        false => survey.signatures.get(&id).cloned(),
    };

    let callee_pops = survey.has_tail_call_on_stack;
    let mut program = Program {
        symbols: (0..cx.symbol_count()).map(Symbol::placeholder).collect(),
        callee_pops,
        ..Program::default()
    };
    program.hierarchy = hierarchy;
    let whole = WholeProgram { cx, request, reached, layout, images, callee_pops };
    let mut writer = DataWriter::new(cx, &whole, SymbolId::new(program.symbols.len()));
    let mut displays = FxHashMap::default();
    let mut display = |ty| displays.entry(ty).or_insert_with(|| cx.types.type_display(ty)).clone();
    for &(id, ref name) in &reached.symbols {
        let item = cx.item(id);
        let definition = match &item {
            Item::Code(code) if functions[id].is_none() => {
                Definition::Deferred(cx.deferred_signature(code).expect("every other function has been built"))
            }
            Item::Code(_) => {
                let mut function = functions[id].take().expect("it is there");
                function.library = is_library(cx, request.reflection.favored_projects, &item);
                frame_use(reached).apply(&mut function);
                // An open program's metadata has the name.
                function
                    .trace_origin
                    .detail
                    .iter_mut()
                    .filter(|_| reached.is_open)
                    .for_each(|detail| detail.bare_name = None);
                Definition::Function(function)
            }
            Item::Data(data) => Definition::Data(whole.write(&mut writer, id, data)?),
            Item::External(_) => signature_of(id).map_or(Definition::Unused, Definition::ExternalFunction),
            Item::ExternalThreadLocal(_) => Definition::ExternalData { thread_local: true },
            Item::Selector(_) if reached.is_open => Definition::Data(Writer::identity().finish()),
            Item::Selector(_) => Definition::Unused,
        };
        let export = exported_name(cx, &item);
        let name = export.unwrap_or(name).to_owned();
        let group = item.owner(cx.types).map_or_else(String::new, &mut display);
        let type_arguments = Vec::from_iter(type_arguments(cx.types, &item).iter().map(|&it| display(it))).join(", ");
        program.symbols[id] = Symbol { name, group, type_arguments, exported: export.is_some(), definition };
    }
    // The optimiser also meets types that need no descriptor, and its journal knows symbols by their names.
    let types = [&survey.declared, &survey.owners, &survey.tested].into_iter().flatten();
    for id in Vec::from_iter(types.chain(program.hierarchy.delegates.keys()).copied()) {
        if program.symbols[id].is_placeholder() {
            program.symbols[id].name = cx.name(id);
        }
    }
    program.symbols.extend(whole.extra_symbols(writer));
    program.run_time_roots = reached.symbols().filter(|id| reached.run_time_roots.contains(id)).collect();
    program.deferrable = reached.symbols().filter(|id| reached.deferrable.contains(id)).collect();
    program.address_list = program.symbols.keys().rfind(|&id| program.symbols[id].name == ADDRESS_LIST);
    Ok(program)
}

fn frame_use(reached: &Reached) -> FrameUse {
    match (reached.demands.il_offsets, reached.demands.frame_details) {
        (Some(_), _) => FrameUse::IlOffsets,
        // Code that is compiled at run time may ask for anything.
        (None, None) if !reached.is_open => FrameUse::Text,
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

/// Those of a function's type, or else its own.
fn type_arguments<'t>(types: &'t TypeSystem, item: &Item) -> &'t [TypeId] {
    let Item::Code(code) = item else { return &[] };
    match (item.owner(types).map(|owner| types.type_args(owner)), code) {
        (Some(of_type @ [_, ..]), _) => of_type,
        (
            _,
            &(Code::Method(method) | Code::Filter(method, _) | Code::Unboxing(method) | Code::StaticDelegate(method)),
        ) => types.method_args(method),
        _ => &[],
    }
}
