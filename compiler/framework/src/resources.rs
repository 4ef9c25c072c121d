//! The messages that a framework assembly's `SR` class looks up.

use cilc_metadata::string_resource;
use cilc_types::{AssemblyId, TypeSystem};

pub(crate) fn message(types: &TypeSystem, assembly: AssemblyId, key: &str) -> Option<&'static str> {
    let name = types.assembly_name(assembly);
    let resource = match assembly {
        AssemblyId::CORELIB => format!("{name}.Strings.resources"),
        _ => format!("FxResources.{name}.SR.resources"),
    };
    string_resource(types.image(assembly).resource(&resource).ok()??, key).ok()?
}
