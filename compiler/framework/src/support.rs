//! The attributes by which the support assembly offers its methods.
//! They are declared and documented in `runtime-lib/corelib/Attributes.cs`.

use std::collections::BTreeMap;

use cilc_metadata::{AttributeValue, MethodDefRow, Row, Token};
use cilc_types::{AssemblyId, MethodDefId, MethodId, Result, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

/// The library name under which the core library imports functions of the VM.
pub(crate) const QCALL_LIBRARY: &str = "QCall";
/// The framework's wrappers of system calls. One may have an answer too, as a QCall does.
pub(crate) const SYSTEM_LIBRARY: &str = "libSystem.Native";

/// Which of the `[ClosedOnly]` and `[OpenOnly]` methods count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramKind {
    Closed,
    Open,
}

/// A `[RuntimeExport]` method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    pub symbol: &'static str,
    pub method: MethodId,
}

/// By the name of their targets.
pub(crate) type Replacements = BTreeMap<&'static str, Vec<Replacement>>;

/// A `[Replace]` or `[Shortcut]` attribute.
pub(crate) struct Replacement {
    pub target_type: &'static str,
    /// `None` if it serves every assembly's copy of the type.
    pub target_assembly: Option<&'static str>,
    /// Open, if it is generic.
    pub method: MethodId,
}

pub(crate) struct Support {
    pub assembly: AssemblyId,
    pub replacements: Replacements,
    pub shortcuts: Replacements,
    /// By entry point.
    pub qcalls: BTreeMap<&'static str, MethodId>,
    pub imports: FxHashMap<MethodDefId, &'static str>,
    pub exports: Vec<Export>,
}

impl Support {
    pub fn read(types: &TypeSystem, assembly: AssemblyId, kind: ProgramKind) -> Result<Self> {
        let mut support = Self {
            assembly,
            replacements: BTreeMap::new(),
            shortcuts: BTreeMap::new(),
            qcalls: BTreeMap::new(),
            imports: FxHashMap::default(),
            exports: Vec::new(),
        };
        let metadata = types.metadata(assembly);
        let attributes = || metadata.rows().map(|row| metadata.custom_attribute(row));
        let exclusion = if kind == ProgramKind::Open { "ClosedOnlyAttribute" } else { "OpenOnlyAttribute" };
        let excluded: FxHashSet<Token> = attributes()
            .filter(|attribute| metadata.attribute_name(attribute) == Some(("Cilc", exclusion)))
            .filter_map(|attribute| attribute.parent)
            .collect();
        let is_excluded = |method: MethodDefRow| {
            excluded.contains(&method.token())
                || metadata.method_owner(method).is_some_and(|class| excluded.contains(&class.token()))
        };
        for attribute in attributes() {
            if let Some(row) = attribute.parent.and_then(|parent| metadata.row(parent))
                && let Some(("Cilc", class)) = metadata.attribute_name(&attribute)
                && (class == "RuntimeImportAttribute" || !is_excluded(row))
            {
                let arguments = types.attribute_arguments(assembly, attribute)?;
                support.add(types, MethodDefId { assembly, row }, class, &arguments.fixed)?;
            }
        }
        Ok(support)
    }

    fn add(
        &mut self,
        types: &TypeSystem,
        definition: MethodDefId,
        class: &str,
        arguments: &[AttributeValue],
    ) -> Result<()> {
        let method = types.open_method(definition)?;
        // Names that are left out default to the method's own.
        let name =
            |index: usize| arguments.get(index).and_then(AttributeValue::as_str).unwrap_or(types.method_name(method));
        let misuse = |problem: &str| {
            types.bad_image(definition.assembly, format_args!("{} {problem}", types.method_display(method)))
        };
        match class {
            "ReplaceAttribute" | "ShortcutAttribute" => {
                let (target_type, target_assembly) =
                    name(0).split_once(", ").map_or((name(0), None), |(ty, home)| (ty, Some(home)));
                let table = if class == "ReplaceAttribute" { &mut self.replacements } else { &mut self.shortcuts };
                table.entry(name(1)).or_default().push(Replacement { target_type, target_assembly, method });
            }
            "QCallAttribute" => {
                if self.qcalls.insert(name(0), method).is_some() {
                    return Err(misuse(&format!("is the second answer to the QCall {}", name(0))));
                }
            }
            "RuntimeImportAttribute" => {
                self.imports.insert(definition, name(0));
            }
            "RuntimeExportAttribute" => self.exports.push(Export { symbol: name(0), method }),
            _ => return Ok(()),
        }
        if !types.is_static(method) || types.is_open(types.method_owner(method)) {
            return Err(misuse("must be a static method of a class that is not generic"));
        }
        Ok(())
    }
}
