//! Finds where the own code of a closed program reads `Assembly.Location`, at which there is no file.
//!
//! Code that only wants the folder is right, but cannot be told from code that reads the file. The IL is read, and not
//! the IR, because the importer may have folded the call.

use cilc_import::Context;
use cilc_ir::IlOffset;
use cilc_items::{Code, Item};
use cilc_metadata::{MemberRefRow, Metadata, Row, Token};
use cilc_types::AssemblyId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::reached::Reached;
use crate::unavailable::Use;

/// The first read in each reachable method of the input and its projects.
pub fn readers(cx: &Context, reached: &Reached, projects: &[AssemblyId]) -> Vec<Use> {
    let types = cx.types;
    let own = projects.iter().chain([&cx.options.input]);
    let getters: FxHashMap<AssemblyId, Token> =
        own.filter_map(|&assembly| Some((assembly, getter_in(types.metadata(assembly))?))).collect();
    if getters.is_empty() || reached.is_open {
        return Vec::new();
    }
    // The instantiations of a generic method share one warning.
    let mut seen = FxHashSet::default();
    let reader = |function| {
        let Item::Code(Code::Method(method)) = cx.item(function) else { return None };
        let definition = types.method_definition(method)?;
        let getter = *getters.get(&definition.assembly).filter(|_| seen.insert(definition))?;
        let code = cilc_metadata::decode(types.body(method).ok()??.code).ok()?;
        let &(offset, _) = code.iter().find(|(_, instruction)| instruction.token() == Some(getter))?;
        let problem =
            "in a closed program, Assembly.Location is a path beside the executable at which there is no file"
                .to_owned();
        Some(Use { function, at: IlOffset(offset), problem })
    };
    reached.found_symbols().filter_map(reader).collect()
}

fn getter_in(metadata: &Metadata) -> Option<Token> {
    let is_getter = |&row: &MemberRefRow| {
        let member = metadata.member_ref(row);
        member.name == "get_Location" && metadata.type_name(member.parent) == Some(("System.Reflection", "Assembly"))
    };
    metadata.rows().find(is_getter).map(Row::token)
}
