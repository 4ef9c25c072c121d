//! Puts the reached functions and data together as one program, and names every symbol.

use cilc_data::{DataWriter, Writer};
use cilc_import::{Context, FrameUse};
use cilc_ir::{Definition, EntityRef, Op, Operand, Program, SecondaryMap, Signature, Symbol, SymbolId};
use cilc_items::{Code, DataItem, Item};

use crate::data::{ADDRESS_LIST, WholeProgram};
use crate::dispatch::Tables;
use crate::ownership::is_library;
use crate::reach::Reached;
use crate::{Request, Result};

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
        let name = export.map_or_else(|| cx.name(id), str::to_owned);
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

fn group(cx: &Context, item: &Item) -> String {
    item.owner(cx.types).map_or_else(String::new, |ty| cx.types.type_display(ty))
}
