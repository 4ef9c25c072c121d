//! The values of the framework's feature switches for one program.

use std::collections::BTreeMap;

/// Features that need a JIT, a debugger, a host or COM. The program cannot turn them on.
const ALWAYS_OFF: &[&str] = &[
    "System.Diagnostics.Debugger.IsSupported",
    "System.Diagnostics.Tracing.EventSource.IsSupported",
    "System.Linq.Expressions.CanEmitObjectArrayDelegate",
    "System.Reflection.Metadata.MetadataUpdater.IsSupported",
    "System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported",
    "System.Runtime.InteropServices.BuiltInComInterop.IsSupported",
    "System.Runtime.InteropServices.EnableConsumingManagedCodeFromNativeHosting",
    "System.StartupHookProvider.IsSupported",
];

const OFF_BY_DEFAULT: &[&str] = &[
    "System.Diagnostics.Metrics.Meter.IsSupported",
    "System.Linq.Enumerable.IsSizeOptimized",
    "System.Resources.ResourceManager.AllowCustomResourceTypes",
    "System.Resources.UseSystemResourceKeys",
    "System.Runtime.Serialization.EnableUnsafeBinaryFormatterSerialization",
    "System.Text.Encoding.EnableUnsafeUTF7Encoding",
];

pub(crate) struct Switches(BTreeMap<String, String>);

impl Switches {
    pub fn new(properties: &[(String, String)]) -> Self {
        let off = |names: &'static [&str]| names.iter().map(|&name| (name.to_owned(), "false".to_owned()));
        // Of equal names, the last one stays.
        let mut values = BTreeMap::new();
        values.extend(off(OFF_BY_DEFAULT).chain(properties.iter().cloned()).chain(off(ALWAYS_OFF)));
        Self(values)
    }

    /// `None` for a switch that is left to be decided at run time.
    pub fn value(&self, name: &str) -> Option<bool> {
        parse_bool(self.0.get(name)?)
    }

    pub fn properties(&self) -> Vec<(String, String)> {
        self.0.clone().into_iter().collect()
    }
}

/// As `bool.TryParse` does.
pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    text.trim().to_ascii_lowercase().parse().ok()
}
