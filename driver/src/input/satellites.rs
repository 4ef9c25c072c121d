//! Finds satellite assemblies, which hold an assembly's resources for one culture each: `CULTURE/NAME.resources.dll`.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use cilc_metadata::Image;

use super::{Assembly, Selection, deps};
use crate::diagnostics::Result;
use crate::observed;
use crate::output::directory_of;

pub struct Satellites {
    input: PathBuf,
    /// The files of the application's assemblies, by their names in lower case.
    assemblies: HashMap<String, PathBuf>,
}

impl Satellites {
    pub fn new(input: &Path, assemblies: HashMap<String, PathBuf>) -> Self {
        Self { input: input.to_owned(), assemblies }
    }

    /// The satellites of an assembly, in the order of their cultures. Those that `deps.json` lists come first, then
    /// those beside the assembly, then those beside the input.
    pub fn of(&self, name: &str) -> Result<Vec<Image>> {
        let file_name = format!("{name}.resources.dll");
        let mut candidates = deps::listed_satellites(&self.input, deps::package_cache().as_deref())?;
        candidates.retain(|path| path.ends_with(&file_name));
        for neighbour in self.assemblies.get(&name.to_lowercase()).into_iter().chain([&self.input]) {
            let cultures = Selection::Directories.list(directory_of(neighbour))?;
            candidates.extend(cultures.into_iter().map(|culture| culture.join(&file_name)));
        }
        let mut by_culture = BTreeMap::new();
        for path in candidates.into_iter().filter(|path| observed::is_file(path)) {
            let directory = directory_of(&path).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if let Entry::Vacant(entry) = by_culture.entry(directory) {
                let satellite = Assembly::open(&path)?;
                // `dotnet` would not look for it here.
                if satellite.identity.culture.to_lowercase() == *entry.key() {
                    entry.insert(satellite.image);
                }
            }
        }
        Ok(by_culture.into_values().collect())
    }
}
