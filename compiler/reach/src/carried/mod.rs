//! Which assemblies an open program carries.

mod finders;
mod named_types;

use cilc_import::Context;
use cilc_items::{DataItem, Item};
use cilc_metadata::{AssemblyIdentity, AssemblyRefRow, MemberRefRow, MethodSig, TypeSig};
use cilc_types::{AssemblyId, LoadedAssembly, TypeSystem};

use self::named_types::NamedTypes;
use crate::unavailable::loads_code;
use crate::{Reached, Reflection, Result};

/// A facade that forwards to more assemblies than this is too wide for its bare name to be a hint.
const MAX_HINTED_REFERENCES: usize = 4;

#[derive(Default)]
pub struct Carried {
    /// The program's own code, or a library's, can load assemblies from files or bytes.
    pub can_load: bool,
    /// The assemblies that are there only in case they are asked for.
    pub spare: Vec<AssemblyId>,
    /// The names of the framework's assemblies that are not there.
    pub left_out: Vec<String>,
    /// The application's assemblies that are not there since they have no code.
    pub reference_assemblies: Vec<AssemblyIdentity>,
}

/// Loads every assembly that the program is to carry.
pub fn load_carried_assemblies(cx: &Context, reached: &Reached, reflection: &Reflection) -> Result<Carried> {
    let types = cx.types;
    for name in reflection.carried_assemblies {
        types.load_assembly(name).ok();
    }
    let mut named = load_named_types(cx, reached, reflection);
    if named.is_none() {
        load_references(cx, 0);
    }
    let own: Vec<_> = types.loaded_assemblies().filter(|&assembly| !types.is_framework(assembly)).collect();
    for &assembly in &own {
        for image in reflection.satellites.map(|find| find(types.assembly_name(assembly))).unwrap_or_default() {
            types.add_assembly(LoadedAssembly { image, is_framework: false })?;
        }
    }

    let needed = types.loaded_assemblies().count();
    let can_load = reflection.has_startup_hooks || own.iter().any(|&assembly| names_loader(types, assembly));
    let wanted = if can_load && reflection.framework_parts.is_empty() {
        reflection.framework
    } else {
        reflection.framework_parts
    };
    // Type names in serialised data and in settings often have a facade for their assembly: `System.String, mscorlib`.
    let facades = reflection.facades.map(|find| find()).unwrap_or_default();
    wanted.iter().chain(&facades).for_each(|name| _ = types.load_assembly(name));
    for metadata in own.iter().map(|&assembly| types.metadata(assembly)) {
        metadata.rows().filter_map(|row| finders::companion(metadata, row)).for_each(|it| _ = types.load_assembly(it));
    }
    let literal =
        |symbol| if let Item::Data(DataItem::Literal(text)) = cx.item(symbol) { Some(text.to_vec()) } else { None };
    let literals = own
        .iter()
        .flat_map(|&assembly| types.metadata(assembly).user_strings())
        .chain(reached.symbols().filter_map(literal));
    literals.for_each(|text| _ = follow_hint(types, reflection.framework, &String::from_utf16_lossy(&text)));
    let has_followed_spares = named.as_mut().map(|named| {
        types.loaded_assemblies().skip(needed).for_each(|spare| named.add_assembly(spare));
        named.follow().is_some()
    });
    match has_followed_spares {
        Some(true) => {}
        Some(false) => load_references(cx, 0),
        None => load_references(cx, needed),
    }

    let is_loaded =
        |name: &&String| types.loaded_assemblies().any(|it| types.assembly_name(it).eq_ignore_ascii_case(name));
    let left_out = reflection.framework.iter().filter(|name| !is_loaded(name)).cloned().collect();
    let reference_assemblies = reflection.reference_assemblies.map(|find| find()).unwrap_or_default();
    Ok(Carried { can_load, spare: types.loaded_assemblies().skip(needed).collect(), left_out, reference_assemblies })
}

/// Loads only what the program's types lead to. Gives `None` if it may ask for more, by name or by listing.
fn load_named_types<'t>(cx: &Context<'t>, reached: &Reached, reflection: &Reflection) -> Option<NamedTypes<'t>> {
    let types = cx.types;
    if reflection.cause_to_open().is_some() || !reflection.framework_parts.is_empty() {
        return None;
    }
    let mut named = NamedTypes::new(types, cx.options.support);
    for assembly in (0..).map_while(|position| types.loaded_assemblies().nth(position)) {
        if !types.is_framework(assembly) && assembly != cx.options.support {
            if types.metadata(assembly).user_strings().any(|text| finders::names_finder(&text)) {
                return None;
            }
            load_own_references(types, assembly);
            named.add_assembly(assembly);
        } else if reflection.whole_assemblies.contains(&assembly) {
            named.add_assembly(assembly);
        }
    }
    reached.symbols().filter_map(|symbol| cx.item(symbol).owner(types)).for_each(|ty| named.add_type(ty));
    named.follow().map(|()| named)
}

fn load_own_references(types: &TypeSystem, assembly: AssemblyId) {
    types.metadata(assembly).rows().for_each(|row| _ = types.referenced_assembly(assembly, row));
}

/// Loads what the assemblies from this position on refer to. Facades forward to most of the framework, so they are
/// followed only for the types that some assembly names.
fn load_references(cx: &Context, first: usize) {
    let types = cx.types;
    for assembly in (first..).map_while(|position| types.loaded_assemblies().nth(position)) {
        // The runtime's C# names LINQ only in code that LINQ's own calls lead to.
        if assembly != cx.options.support {
            types.load_references(assembly);
        }
        if !types.is_framework(assembly) {
            load_own_references(types, assembly);
        }
    }
}

fn names_loader(types: &TypeSystem, assembly: AssemblyId) -> bool {
    let metadata = types.metadata(assembly);
    metadata.rows::<MemberRefRow>().any(|row| {
        let is_vector = |param: &TypeSig| matches!(param, TypeSig::Vector(_));
        let signature = || MethodSig::decode(metadata.member_ref(row).signature);
        let (class, name) = finders::class_and_name(metadata, row);
        loads_code(class, name, || signature().is_ok_and(|signature| signature.params.iter().any(is_vector)))
    })
}

/// Loads what a literal such as `System.Uri, System` or `System.Xml.Linq` would make the program ask for.
fn follow_hint(types: &TypeSystem, framework: &[String], literal: &str) -> Option<()> {
    let load = |name: &str| {
        let is_of_framework = framework.binary_search(&name.trim().to_lowercase()).is_ok();
        is_of_framework.then(|| types.load_assembly(name.trim()).ok()).flatten()
    };
    let parts: Vec<&str> = literal.split(',').collect();
    for pair in parts.windows(2) {
        // Type arguments have names of the same form, in brackets.
        let name = pair[0].rsplit('[').next().and_then(|name| name.split('+').next()).unwrap_or_default().trim();
        load(pair[1].trim_end_matches([']', ' ']))
            .inspect(|&assembly| _ = types.find_definition(assembly, [name].into_iter()));
    }
    let assembly = load(parts[0]).filter(|_| parts.get(1).is_none_or(|next| next.contains('=')))?;
    let references = types.metadata(assembly).rows::<AssemblyRefRow>();
    (references.len() <= MAX_HINTED_REFERENCES)
        .then(|| references.for_each(|row| _ = types.referenced_assembly(assembly, row)))
}
