//! Where each method's body comes from.

use std::cell::RefCell;
use std::rc::Rc;

use cilc_metadata::flags;
use cilc_types::{AssemblyId, FieldId, MethodDefId, MethodId, PInvokeImport, Result, TypeId, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::folding::{Folded, switch_property};
use crate::support::{Export, ProgramKind, QCALL_LIBRARY, Replacement, SYSTEM_LIBRARY, Support};
use crate::switches::{EVENT_SOURCES, RESOURCE_KEYS, Switches};
use crate::{Accessor, accessor, replacement, resources};

#[derive(Clone, Debug)]
pub enum Binding {
    /// Its own IL. Abstract methods, and those of delegates and arrays, are `Own` and have none.
    Own,
    /// A static method of the support assembly, which takes the same arguments, `this` first.
    Replaced(MethodId),
    /// A symbol of the runtime or the C library, called with no marshalling and no transition.
    RuntimeImport(&'static str),
    /// Does nothing but return this integer or `bool`; `None` for a method that returns `void`.
    Constant(Option<i64>),
    Accessor(Accessor),
    /// Throws the core library's exception of this full name.
    Throw {
        exception: &'static str,
        message: String,
    },
    PInvoke(PInvokeImport),
    /// A call into the VM that the support assembly does not answer.
    Unbound(Unbound),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unbound {
    FCall,
    QCall { entry_point: &'static str },
}

pub struct Bindings<'a> {
    types: &'a TypeSystem,
    support: Support,
    switches: Switches,
    folded: RefCell<FxHashMap<AssemblyId, Result<Rc<Folded>>>>,
}

impl<'a> Bindings<'a> {
    /// `properties` are the `configProperties` of the program's runtimeconfig, as text.
    pub fn new(
        types: &'a TypeSystem,
        support: AssemblyId,
        properties: &[(String, String)],
        kind: ProgramKind,
    ) -> Result<Self> {
        types.exempt_from_checks(support);
        Ok(Self {
            types,
            support: Support::read(types, support, kind)?,
            switches: Switches::new(properties, kind),
            folded: RefCell::default(),
        })
    }

    /// Also folds the switches that [`constant_switches`](crate::constant_switches) found.
    pub fn with_constant_switches(mut self, names: &[&str]) -> Self {
        self.switches.assume_defaults(names);
        self
    }

    pub fn support_assembly(&self) -> AssemblyId {
        self.support.assembly
    }

    pub fn binding(&self, method: MethodId) -> Result<Binding> {
        let types = self.types;
        let Some(definition) = types.method_definition(method) else { return Ok(Binding::Own) };
        if let Some(&symbol) = self.support.imports.get(&definition) {
            return Ok(Binding::RuntimeImport(symbol));
        }
        if self.is_stock(definition.assembly)
            && let Some(binding) = self.framework_binding(method, definition)?
        {
            return Ok(binding);
        }
        if types.method_row(definition).rva != 0 {
            return Ok(Binding::Own);
        }
        if let Some(import) = types.pinvoke_import(method) {
            return self.import_binding(definition.assembly, import);
        }
        let (owner, throws) =
            (types.method_owner(method), |exception, text: &str| Binding::Throw { exception, message: text.into() });
        if types.type_flags(owner) & flags::type_def::IMPORT != 0 && !types.is_interface(owner) {
            return Ok(throws("System.PlatformNotSupportedException", "COM is not supported"));
        }
        if types.method_impl_flags(method) & flags::method_impl::INTERNAL_CALL != 0 {
            return Ok(match types.is_framework(definition.assembly) {
                true => Binding::Unbound(Unbound::FCall),
                false => {
                    throws("System.Security.SecurityException", "ECall methods must be packaged into a system module.")
                }
            });
        }
        Ok(accessor::bind(types, method)?.unwrap_or(Binding::Own))
    }

    /// The `[Shortcut]` that takes the calls of a method.
    pub fn shortcut(&self, method: MethodId) -> Result<Option<MethodId>> {
        match self.types.method_assembly(method) {
            AssemblyId::CORELIB => replacement::find(self.types, &self.support.shortcuts, method),
            _ => Ok(None),
        }
    }

    /// The constant that a static field of the framework is to be read as.
    pub fn field_value(&self, field: FieldId) -> Option<i64> {
        let folded = self.is_stock(field.assembly).then(|| self.folded(field.assembly))?;
        // Should the substitutions be malformed, binding any method of the assembly says so.
        folded.ok()?.fields.get(&field.row).copied()
    }

    /// The methods that the runtime calls, in declaration order.
    pub fn exports(&self) -> &[Export] {
        &self.support.exports
    }

    /// The `[RuntimeImport]` methods, in declaration order.
    pub fn runtime_imports(&self) -> Vec<MethodDefId> {
        let mut imports = Vec::from_iter(self.support.imports.keys().copied());
        imports.sort_unstable();
        imports
    }

    /// What `AppContext` must be told: the program's properties, and the features that it cannot have.
    pub fn effective_properties(&self) -> Vec<(String, String)> {
        self.switches.properties()
    }

    /// What the program's own code is told by `RuntimeFeature.IsDynamicCodeSupported`.
    pub fn allows_dynamic_code(&self) -> bool {
        self.switches.allows_dynamic_code()
    }

    pub fn has_event_sources(&self) -> bool {
        self.switches.value(EVENT_SOURCES) == Some(true)
    }

    pub fn polls_for_aborts(&self) -> bool {
        self.switches.value(crate::ABORT_POLLS) == Some(true)
    }

    /// What `SR.GetResourceString(key)` returns in a framework assembly, if that is a constant.
    pub fn resource_string(&self, assembly: AssemblyId, key: &str) -> Option<&'static str> {
        if !self.is_stock(assembly) || self.switches.value(RESOURCE_KEYS) == Some(true) {
            return None;
        }
        resources::message(self.types, assembly, key)
    }

    /// The method of the class `SR` that says whether messages are replaced by their keys, if that is not known yet.
    pub fn resource_key_test(&self, class: TypeId) -> Option<MethodId> {
        self.types.methods_named(class, "UsingResourceKeys").find(|_| self.switches.value(RESOURCE_KEYS).is_none())
    }

    /// One line for each `[Replace]`, `[Shortcut]` and `[QCall]` that fits no method of these framework assemblies.
    pub fn unmatched(&self, framework: &[AssemblyId]) -> Result<Vec<String>> {
        replacement::unmatched(self.types, &self.support, framework, |_| true)
    }

    /// The same where these are only some of the framework's assemblies. A replacement is passed over if it
    /// names another, or if they have nothing in the namespace of its target.
    pub fn unmatched_so_far(&self, loaded: &[AssemblyId]) -> Result<Vec<String>> {
        let tables = loaded.iter().map(|&assembly| self.types.metadata(assembly));
        let namespaces: FxHashSet<&str> =
            tables.flat_map(|metadata| metadata.rows().map(|row| metadata.type_def(row).namespace)).collect();
        let is_here = |replacement: &Replacement| {
            namespaces.contains(replacement.target_type.rsplit_once('.').map_or("", |(namespace, _)| namespace))
                && loaded.iter().any(|&assembly| replacement.serves(self.types, assembly))
        };
        replacement::unmatched(self.types, &self.support, loaded, is_here)
    }

    /// Whether this is an assembly of the installed framework.
    fn is_stock(&self, assembly: AssemblyId) -> bool {
        assembly != self.support.assembly && self.types.is_framework(assembly)
    }

    fn folded(&self, assembly: AssemblyId) -> Result<Rc<Folded>> {
        let read = || Folded::read(self.types, assembly, &self.switches).map(Rc::new);
        self.folded.borrow_mut().entry(assembly).or_insert_with(read).clone()
    }

    fn framework_binding(&self, method: MethodId, definition: MethodDefId) -> Result<Option<Binding>> {
        if let Some(replacement) = replacement::find(self.types, &self.support.replacements, method)? {
            return Ok(Some(Binding::Replaced(replacement)));
        }
        if let Some(&value) = self.folded(definition.assembly)?.methods.get(&definition) {
            return Ok(Some(Binding::Constant(value)));
        }
        Ok(switch_property(self.types, definition, &self.switches)?.map(|value| Binding::Constant(Some(value))))
    }

    fn import_binding(&self, assembly: AssemblyId, import: PInvokeImport) -> Result<Binding> {
        let is_qcall = import.library == QCALL_LIBRARY && assembly == AssemblyId::CORELIB;
        let is_system_call = import.library == SYSTEM_LIBRARY && self.is_stock(assembly);
        Ok(match self.support.qcalls.get(import.entry_point) {
            Some(&answer) if is_qcall || is_system_call => Binding::Replaced(answer),
            None if is_qcall => Binding::Unbound(Unbound::QCall { entry_point: import.entry_point }),
            _ => Binding::PInvoke(import),
        })
    }
}
