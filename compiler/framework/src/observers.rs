//! Decides whether a program has event sources, and with them the socket for diagnostic tools.
//!
//! They make a program open, so it has them only if its assemblies show that something is there to observe.

use cilc_metadata::{Image, Row, TypeRefRow};

const TRACING: &str = "System.Diagnostics.Tracing";
const METRICS: &str = "System.Diagnostics.Metrics";
const HOSTING: &str = "Microsoft.Extensions.Hosting";

/// The assembly through which tools read metrics. The core library asks for it by name.
pub const METRICS_ASSEMBLY: &str = "System.Diagnostics.DiagnosticSource";

/// Many libraries publish in case someone is listening, so these count only in the program's own code.
const PUBLISHERS: &[(&str, &str)] = &[(TRACING, "EventSource"), (METRICS, "Meter"), (METRICS, "IMeterFactory")];

/// What listens, and what makes a service. These count in a library too.
const OBSERVERS: &[(&str, &str)] = &[
    (TRACING, "EventListener"),
    (HOSTING, "IHost"),
    ("Microsoft.AspNetCore.Builder", "WebApplication"),
    ("Microsoft.AspNetCore.Hosting", "IWebHost"),
    (HOSTING, "IHostBuilder"),
];

/// `assemblies` are the application's, each with whether it was built from the application's own source.
pub fn is_observable<'a>(assemblies: impl IntoIterator<Item = (&'a Image, bool)>) -> bool {
    assemblies.into_iter().any(|(image, is_own)| {
        let metadata = image.metadata();
        let mut named = metadata.rows::<TypeRefRow>().filter_map(|row| metadata.type_name(row.token()));
        named.any(|name| OBSERVERS.contains(&name) || is_own && PUBLISHERS.contains(&name))
    })
}
