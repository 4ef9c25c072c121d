//! The methods and fields of a framework assembly that become constants.

use cilc_metadata::{FieldRow, Row};
use cilc_types::{AssemblyId, MethodDefId, Result, TypeSystem};
use rustc_hash::FxHashMap;

use crate::substitutions;
use crate::switches::Switches;

const SWITCH_ATTRIBUTE: (&str, &str) = ("System.Diagnostics.CodeAnalysis", "FeatureSwitchDefinitionAttribute");
/// A signature: the default convention, no parameters, and `ELEMENT_TYPE_BOOLEAN`.
const STATIC_GETTER_OF_BOOL: [u8; 3] = [0x00, 0, 0x02];

#[derive(Default)]
pub(crate) struct Folded {
    /// `None` for a method that returns `void`.
    pub methods: FxHashMap<MethodDefId, Option<i64>>,
    pub fields: FxHashMap<FieldRow, i64>,
}

impl Folded {
    pub fn read(types: &TypeSystem, assembly: AssemblyId, switches: &Switches) -> Result<Self> {
        let mut folded = Self::default();
        substitutions::apply(types, assembly, switches, &mut folded)?;
        Ok(folded)
    }
}

/// The value of a getter whose property says that it is a feature switch, if that switch folds.
pub(crate) fn switch_property(types: &TypeSystem, getter: MethodDefId, switches: &Switches) -> Result<Option<i64>> {
    let (metadata, row) = (types.metadata(getter.assembly), getter.row);
    // On an instance property the attribute does not mean that the property is the switch.
    if types.method_row(getter).signature != STATIC_GETTER_OF_BOOL {
        return Ok(None);
    }
    let mut properties = metadata.method_owner(row).into_iter().flat_map(|owner| metadata.properties_of(owner));
    let Some(property) = properties.find(|&property| metadata.getter_of(property) == Some(row)) else {
        return Ok(None);
    };
    let (namespace, name) = SWITCH_ATTRIBUTE;
    let attribute = types.attribute((getter.assembly, property.token()), namespace, name)?;
    Ok(attribute.and_then(|attribute| switches.value(attribute.fixed.first()?.as_str()?)).map(i64::from))
}
