//! `--emit shared` and `--emit static`: which methods a library exports, and the C header that declares them.

mod header;

use std::collections::BTreeMap;
use std::path::Path;

use cilc_program::{Analysis, Roots};
use cilc_types::{AssemblyId, MethodId, TypeSystem};

use crate::cli::{BuildArguments, Emit};
use crate::commands::{Built, linked};
use crate::diagnostics::{Code, Error, Result};
use crate::frontend::{Application, analyze_from};
use crate::input::Input;
use crate::link::Product;
use crate::middle;
use crate::notices;
use crate::output::{Mode, Output};
use crate::timings::Timings;

type Export = (MethodId, &'static str);

/// Writes what goes beside the library, and gives the bytes that are to be at `path`.
pub fn build(
    input: &Input,
    path: &Path,
    output: &Output,
    arguments: &BuildArguments,
    timings: &mut Timings,
) -> Result<Built> {
    let stem = if path == Path::new("-") { input.name() } else { path.file_stem().unwrap_or_default() };
    let (is_own_name, stem) = (stem == input.name(), stem.to_string_lossy());
    let name = stem.strip_prefix("lib").filter(|name| !name.is_empty() && !is_own_name).unwrap_or(&stem);
    let header_path = arguments.header.clone().unwrap_or_else(|| path.with_file_name(format!("{name}.h")));
    let header_output = Output::prepare(&header_path, input.path())?;

    let application = Application::open(input, &arguments.program, timings)?;
    let exports = exports(&application.types, application.input, input.path())?;
    let mut analysis = analyze_from(&application, Roots::Exports(&exports), arguments.debug, timings)?;
    let notices =
        arguments.notices.as_ref().map(|_| notices::text(&application, &analysis, &arguments.link)).transpose()?;
    middle::run(
        &mut analysis,
        middle::Settings::new(arguments.program.options().opt_level, arguments.codegen.jobs),
        timings,
    )?;
    let Analysis { mut program, separate_libraries, .. } = analysis;

    let names: Vec<_> = exports.iter().map(|&(_, name)| name).collect();
    let product = match arguments.emit {
        Emit::Shared => Product::Shared { soname: path.file_name().unwrap_or_default(), exports: &names },
        _ => Product::Static { exports: &names },
    };
    let bytes =
        linked(&mut program, &arguments.program.options(), &arguments.codegen, &arguments.link, product, timings)?;
    output.write_libraries(&separate_libraries)?;
    let library = header_path.file_stem().unwrap_or_default().to_string_lossy();
    header_output.write(header::header(&application.types, &library, &exports).as_bytes(), Mode::Plain)?;
    Ok(Built { bytes, notices })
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
