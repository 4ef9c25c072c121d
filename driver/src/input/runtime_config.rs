//! `App.runtimeconfig.json`: the frameworks that an application needs, and its `AppContext` properties.

use std::collections::BTreeMap;
use std::path::Path;

use cilc_sdk::Version;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::diagnostics::{Code, Error, Result};
use crate::dotnet::roll_forward::{Policy, Requirement};

pub struct RuntimeConfig {
    pub frameworks: Vec<Requirement>,
    /// Sorted by name. Every value is text, as `AppContext.GetData` gives it.
    pub properties: Vec<(String, String)>,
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
    /// Those that a self-contained application carries.
    included_frameworks: Vec<FrameworkReference>,
    config_properties: BTreeMap<String, Value>,
    #[serde(flatten)]
    rolling: Rolling,
}

#[derive(Deserialize)]
struct FrameworkReference {
    name: String,
    #[serde(default, deserialize_with = "version")]
    version: Option<Version>,
    #[serde(flatten)]
    rolling: Rolling,
}

/// The settings that may be given for all frameworks, or for one. The last two are the older way.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rolling {
    roll_forward: Option<Policy>,
    roll_forward_on_no_candidate_fx: Option<u32>,
    apply_patches: Option<bool>,
}

impl RuntimeConfig {
    pub fn beside(assembly: &Path) -> Result<Self> {
        let path = assembly.with_extension("runtimeconfig.json");
        let options = super::read_optional_json::<File>(&path)?.runtime_options;
        let references = Vec::from_iter(options.framework.into_iter().chain(options.frameworks));
        let all_settings = || references.iter().map(|reference| &reference.rolling).chain([&options.rolling]);
        if all_settings().any(|it| it.roll_forward.is_some()) && all_settings().any(Rolling::is_old_style) {
            let problem = "has both rollForward and applyPatches or rollForwardOnNoCandidateFx";
            return Err(Error::about(Code::BadJson, &path, problem).help("keep only rollForward"));
        }
        let mut frameworks = Vec::new();
        for reference in references {
            frameworks.push(reference.requirement(&options.rolling)?);
        }
        // If an installed framework stands in for the bundled one, it must not be older.
        for FrameworkReference { name, version, .. } in options.included_frameworks {
            let requirement = Requirement { name, minimum: version, policy: None, applies_patches: true };
            frameworks.extend(Some(requirement).filter(|it| it.name == "Microsoft.NETCore.App"));
        }
        let properties = options.config_properties.into_iter().map(|(name, value)| match value {
            Value::String(text) => (name, text),
            other => (name, other.to_string()),
        });
        Ok(Self { frameworks, properties: properties.collect() })
    }
}

impl FrameworkReference {
    /// The newer variable outranks the file, and the file the older variable.
    fn requirement(self, general: &Rolling) -> Result<Requirement> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let forced = variable("DOTNET_ROLL_FORWARD").map(Policy::try_from).transpose().map_err(|cause| {
            Error::new(Code::NoFramework, format!("DOTNET_ROLL_FORWARD is not valid: {cause}"))
                .help("correct or unset it")
        })?;
        let fallback = variable("DOTNET_ROLL_FORWARD_ON_NO_CANDIDATE_FX")
            .map(|level| Policy::on_no_candidate(level.parse().unwrap_or(0)));
        Ok(Requirement {
            name: self.name,
            minimum: self.version,
            policy: forced.or(self.rolling.policy()).or(general.policy()).or(fallback),
            applies_patches: self.rolling.apply_patches.or(general.apply_patches).unwrap_or(true),
        })
    }
}

fn version<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<Version>, D::Error> {
    let text = String::deserialize(deserializer)?;
    text.parse().map(Some).map_err(|_| D::Error::custom(format!("'{text}' is not a version such as 10.0.0")))
}

impl Rolling {
    fn policy(&self) -> Option<Policy> {
        self.roll_forward.or(self.roll_forward_on_no_candidate_fx.map(Policy::on_no_candidate))
    }

    fn is_old_style(&self) -> bool {
        self.roll_forward_on_no_candidate_fx.is_some() || self.apply_patches.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
