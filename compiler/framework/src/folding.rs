//! The methods and fields of a framework assembly that become constants.

use cilc_metadata::{AttributeValue, FieldRow, flags};
use cilc_types::{AssemblyId, MethodDefId, Result, TypeSystem};
use rustc_hash::FxHashMap;

use crate::substitutions;
use crate::switches::Switches;

const SWITCH_ATTRIBUTE: (&str, &str) = ("System.Diagnostics.CodeAnalysis", "FeatureSwitchDefinitionAttribute");

#[derive(Default)]
pub(crate) struct Folded {
    /// `None` for a method that returns `void`.
    pub methods: FxHashMap<MethodDefId, Option<i64>>,
    pub fields: FxHashMap<FieldRow, i64>,
}

impl Folded {
    pub fn read(types: &TypeSystem, assembly: AssemblyId, switches: &Switches) -> Result<Self> {
        let mut folded = Self::default();
        folded.add_switch_properties(types, assembly, switches)?;
        substitutions::apply(types, assembly, switches, &mut folded)?;
        Ok(folded)
    }

    fn add_switch_properties(&mut self, types: &TypeSystem, assembly: AssemblyId, switches: &Switches) -> Result<()> {
        let metadata = types.metadata(assembly);
        for attribute in metadata.rows().map(|row| metadata.custom_attribute(row)) {
            // On an instance property the attribute does not mean that the property is the switch.
            if let Some(property) = attribute.parent.and_then(|parent| metadata.row(parent))
                && metadata.attribute_name(&attribute) == Some(SWITCH_ATTRIBUTE)
                && let Some(row) = metadata.getter_of(property)
                && metadata.method_def(row).flags & flags::method::STATIC != 0
                && let Some(name) =
                    types.attribute_arguments(assembly, attribute)?.fixed.first().and_then(AttributeValue::as_str)
                && let Some(value) = switches.value(name)
            {
                self.methods.insert(MethodDefId { assembly, row }, Some(value.into()));
            }
        }
        Ok(())
    }
}
