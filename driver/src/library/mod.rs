//! `--emit shared` and `--emit static`: which methods a library exports, and the C header that declares them.

mod header;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cilc_types::{AssemblyId, MethodId, TypeSystem};

use crate::diagnostics::{Code, Error, Result};
use crate::input::Input;

type Export = (MethodId, &'static str);

/// Where the header of the library at `path` goes, unless the user says otherwise.
pub fn header_path(input: &Input, path: &Path) -> PathBuf {
    let stem = if path == Path::new("-") { input.name() } else { path.file_stem().unwrap_or_default() };
    let (is_own_name, stem) = (stem == input.name(), stem.to_string_lossy());
    let name = stem.strip_prefix("lib").filter(|name| !name.is_empty() && !is_own_name).unwrap_or(&stem);
    path.with_file_name(format!("{name}.h"))
}

/// The text of the header that is to be at `path`.
pub fn header(types: &TypeSystem, path: &Path, exports: &[Export]) -> String {
    header::header(types, &path.file_stem().unwrap_or_default().to_string_lossy(), exports)
}

/// The methods of `assembly` that are marked `[UnmanagedCallersOnly(EntryPoint = ...)]`, in the order of their names.
pub fn exports(types: &TypeSystem, assembly: AssemblyId, origin: &Path) -> Result<Vec<Export>> {
    let mut exports = BTreeMap::new();
    let classes = types.type_definitions(assembly).filter_map(|definition| types.open_type(definition).ok());
    for method in classes.flat_map(|class| types.methods(class)) {
        let refuse = |cause: &str| {
            Error::new(Code::BadExport, format!("{} cannot be exported: {cause}", types.method_display(method)))
        };
        let attribute = types.attribute(method, "System.Runtime.InteropServices", "UnmanagedCallersOnlyAttribute");
        let attribute = attribute.map_err(|cause| refuse(&cause.to_string()))?;
        let Some(name) = attribute.and_then(|arguments| arguments.named("EntryPoint")?.as_str()) else { continue };
        types.signature(method).map_err(|cause| refuse(&cause.to_string()))?;
        if !types.is_static(method) || types.is_open_method(method) {
            return Err(refuse("it must be static, and not generic"));
        }
        if header::identifier(name) != name || name == "main" || name.starts_with("cilc_") {
            return Err(
                refuse(&format!("'{name}' is reserved, or is not a C identifier")).help("change its EntryPoint")
            );
        }
        if let Some(other) = exports.insert(name, method) {
            let cause = format!("{} is exported as '{name}' too", types.method_display(other));
            return Err(refuse(&cause).help("change its EntryPoint"));
        }
    }
    if exports.is_empty() {
        return Err(Error::about(Code::BadExport, origin, "exports nothing")
            .help("mark static methods with [UnmanagedCallersOnly(EntryPoint = \"name\")]"));
    }
    Ok(exports.into_iter().map(|(name, method)| (method, name)).collect())
}
