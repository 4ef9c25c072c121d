//! `App.runtimeconfig.json`: the frameworks that an application needs, and its `AppContext` properties.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::diagnostics::Result;

pub struct RuntimeConfig {
    pub frameworks: Vec<FrameworkReference>,
    /// Sorted by name. Every value is text, as `AppContext.GetData` gives it.
    pub properties: Vec<(String, String)>,
}

#[derive(Deserialize)]
pub struct FrameworkReference {
    pub name: String,
    #[serde(default)]
    pub version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    runtime_options: Options,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    framework: Option<FrameworkReference>,
    frameworks: Vec<FrameworkReference>,
    config_properties: BTreeMap<String, Value>,
}

impl RuntimeConfig {
    pub fn beside(assembly: &Path) -> Result<Self> {
        let file: File = super::read_optional_json(&assembly.with_extension("runtimeconfig.json"))?;
        let Options { framework, frameworks, config_properties } = file.runtime_options;
        let properties = config_properties.into_iter().map(|(name, value)| match value {
            Value::String(text) => (name, text),
            other => (name, other.to_string()),
        });
        Ok(Self { frameworks: framework.into_iter().chain(frameworks).collect(), properties: properties.collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::Code;

    fn read(bytes: impl AsRef<[u8]>) -> Result<RuntimeConfig> {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("My.App.runtimeconfig.json"), bytes).unwrap();
        RuntimeConfig::beside(&directory.path().join("My.App.dll"))
    }

    #[test]
    fn files_saved_by_editors_give_the_same_properties() {
        let text = "\u{feff}// by hand\r\n{\"runtimeOptions\": {\"configProperties\": \
                    {\"c\": \"é\", /* on */ \"a\": true, \"b\": 4096}}}\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let expected = [("a", "true"), ("b", "4096"), ("c", "é")].map(|(name, value)| (name.into(), value.into()));
        assert_eq!(read(text).unwrap().properties, expected);
        assert_eq!(read(utf16).unwrap().properties, expected);
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        let error = read("{\n\"runtimeOptions\": {\n\"configProperties\": }}").err().unwrap();
        assert_eq!(error.code, Code::BadJson);
        assert!(error.message.contains("line 3"), "{error:?}");
    }
}
