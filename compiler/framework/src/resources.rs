//! The messages that a framework assembly's `SR` class looks up.

use cilc_metadata::string_resources;
use cilc_types::{AssemblyId, Result, TypeSystem};
use rustc_hash::FxHashMap;

pub(crate) type StringTable = FxHashMap<String, &'static str>;

pub(crate) fn string_table(types: &TypeSystem, assembly: AssemblyId) -> Result<StringTable> {
    let name = types.assembly_name(assembly);
    let resource = match assembly {
        AssemblyId::CORELIB => format!("{name}.Strings.resources"),
        _ => format!("FxResources.{name}.SR.resources"),
    };
    let strings =
        types.image(assembly).resource(&resource).and_then(|bytes| bytes.map_or(Ok(Vec::new()), string_resources));
    Ok(strings.map_err(|error| types.bad_image(assembly, error))?.into_iter().collect())
}
