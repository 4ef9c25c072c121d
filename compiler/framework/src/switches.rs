//! The values of the framework's feature switches for one program.
//!
//! A switch is a constant only where that cannot change what the program does. Any other is left to the framework's own
//! code, which reads the environment and `AppContext` at run time and knows the default.

use std::collections::BTreeMap;

use crate::ProgramKind;

pub(crate) const RESOURCE_KEYS: &str = "System.Resources.UseSystemResourceKeys";
const INVARIANT_GLOBALIZATION: &str = "System.Globalization.Invariant";

pub const DYNAMIC_CODE: &str = "System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported";

/// Always a constant, and off unless the project sets it or the program [is observable](crate::is_observable).
pub const EVENT_SOURCES: &str = "System.Diagnostics.Tracing.EventSource.IsSupported";

/// Hot reload, which cilc lacks. The program cannot turn it on.
const HOT_RELOAD: &str = "System.Reflection.Metadata.MetadataUpdater.IsSupported";

/// Switches that are off unless the project or the program's own code sets them, and that guard enough code to be
/// worth folding when neither does.
pub(crate) const OFF_UNLESS_SET: &[&str] = &[
    "System.Linq.Enumerable.IsSizeOptimized",
    RESOURCE_KEYS,
    "System.Runtime.InteropServices.Marshalling.EnableGeneratedComInterfaceComImportInterop",
    "System.Runtime.Serialization.EnableUnsafeBinaryFormatterSerialization",
    "System.Text.Encoding.EnableUnsafeUTF7Encoding",
];

/// Switches that have an environment variable, which outranks the project's setting.
const OVERRIDDEN_BY_ENVIRONMENT: &[&str] = &[
    INVARIANT_GLOBALIZATION,
    "System.Globalization.PredefinedCulturesOnly",
    "System.Net.Http.EnableActivityPropagation",
    "System.Net.SocketsHttpHandler.Http3Support",
    "System.TimeZoneInfo.Invariant",
];

pub(crate) struct Switches {
    properties: BTreeMap<String, String>,
    /// Unset switches that stay off. `AppContext` is not told of them, since on `dotnet` it has no value for them.
    at_default: Vec<&'static str>,
    kind: ProgramKind,
}

impl Switches {
    pub fn new(properties: &[(String, String)], kind: ProgramKind) -> Self {
        // Of equal names, the last one stays.
        let mut values = BTreeMap::new();
        values.extend(properties.iter().cloned());
        let has_events = values.get(EVENT_SOURCES).and_then(|text: &String| parse_bool(text)).unwrap_or(false);
        values
            .extend([(EVENT_SOURCES, has_events), (HOT_RELOAD, false)].map(|(name, on)| (name.into(), on.to_string())));
        Self { properties: values, at_default: Vec::new(), kind }
    }

    /// Takes it that no code sets these switches.
    pub fn assume_defaults(&mut self, names: &[&str]) {
        self.at_default = OFF_UNLESS_SET.iter().copied().filter(|name| names.contains(name)).collect();
    }

    /// `None` for a switch that is left to be decided at run time.
    pub fn value(&self, name: &str) -> Option<bool> {
        // In a closed program the framework takes the paths that generate no code, which only its speed shows.
        if name == DYNAMIC_CODE {
            return Some(self.kind == ProgramKind::Open && self.allows_dynamic_code());
        }
        let Some(text) = self.properties.get(name) else { return self.at_default.contains(&name).then_some(false) };
        // A project asks for invariant globalization in order to leave out the code for ICU, so that choice is final.
        let is_final =
            |&value: &bool| !OVERRIDDEN_BY_ENVIRONMENT.contains(&name) || name == INVARIANT_GLOBALIZATION && value;
        parse_bool(text).filter(is_final)
    }

    pub fn allows_dynamic_code(&self) -> bool {
        self.properties.get(DYNAMIC_CODE).and_then(|text| parse_bool(text)).unwrap_or(true)
    }

    pub fn properties(&self) -> Vec<(String, String)> {
        self.properties.clone().into_iter().collect()
    }
}

/// As `bool.TryParse` does.
pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    text.trim().to_ascii_lowercase().parse().ok()
}
