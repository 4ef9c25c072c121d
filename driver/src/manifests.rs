//! The `deps.json` files that `dotnet`'s host names to a program, from which libraries learn what it is made of.

use std::path::{Path, PathBuf};

use cilc_metadata::Image;

use crate::diagnostics::{Error, Result};
use crate::dotnet::Frameworks;
use crate::input::read_text;
use crate::observed;

/// The folder that stands for the frameworks' directories: see the runtime's `CarriedFiles`.
const FRAMEWORK_FOLDER: &str = "Microsoft.NETCore.App";
/// Starts the name of a property that holds the text of a file.
const FILE_PROPERTY: &str = "Cilc.File:";
/// Code that reads such a file, or the host's list of what they name, has one of these in a literal.
const SIGNS_OF_USE: [&str; 3] = ["deps.json", "_DEPS_FILE", "TRUSTED_PLATFORM_ASSEMBLIES"];

/// The properties that give the runtime the files' paths, from the executable's directory, and their text if any of
/// `assemblies` may read it.
pub fn properties<'i>(
    application: &Path,
    frameworks: &Frameworks,
    mut assemblies: impl Iterator<Item = &'i Image>,
) -> Result<Vec<(String, String)>> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let own = application.with_extension("deps.json");
    let lacks_own = !observed::is_file(&own);
    let mut files: Vec<(String, PathBuf)> = vec![(name(&own), own)];
    let base = Some(frameworks.base.directory()).filter(|_| !frameworks.base.is_bundled());
    let others =
        frameworks.others.iter().map(|directory| (&**directory, name(directory.parent().unwrap_or(directory))));
    for (directory, framework) in others.chain(base.map(|directory| (directory, FRAMEWORK_FOLDER.to_owned()))) {
        let file = format!("{framework}.deps.json");
        files.push((format!("{FRAMEWORK_FOLDER}/{file}"), directory.join(file)));
    }

    let paths = Vec::from_iter(files.iter().map(|(path, _)| &**path)).join(";");
    let mut properties = vec![("Cilc.DepsFiles".to_owned(), paths)];
    properties.extend(files[1..].last().map(|(path, _)| ("Cilc.FrameworkDepsFile".to_owned(), path.clone())));
    // The runtime's `AssemblyFiles` reads this.
    properties.extend(lacks_own.then(|| ("Cilc.LacksManifest".to_owned(), "true".to_owned())));
    if assemblies.any(may_read) {
        for (path, file) in files.iter().filter(|(_, file)| observed::is_file(file)) {
            let text = read_text(file).map_err(|cause| Error::unreadable(file, cause))?;
            properties.push((format!("{FILE_PROPERTY}{path}"), text));
        }
    }
    Ok(properties)
}

pub fn are_carried(properties: &[(String, String)]) -> bool {
    properties.iter().any(|(name, _)| name.starts_with(FILE_PROPERTY))
}

fn may_read(assembly: &Image) -> bool {
    let mut literals = assembly.metadata().user_strings().map(|text| String::from_utf16_lossy(&text));
    literals.any(|text| SIGNS_OF_USE.iter().any(|sign| text.contains(sign)))
}
