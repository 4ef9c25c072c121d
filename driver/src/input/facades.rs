//! The framework's assemblies that define no type, and only forward to others.

use std::path::PathBuf;

use cilc_metadata::Table;

use super::Assembly;

/// The largest, `netstandard.dll`, has about 100 KB. Opening every file would take long.
const MAX_SIZE: u64 = 128 << 10;

/// The names of those among the files.
pub fn facades(files: &[PathBuf]) -> Vec<String> {
    let small = files.iter().filter(|path| path.metadata().is_ok_and(|file| file.len() <= MAX_SIZE));
    // Every assembly has the type that holds its global members.
    let is_facade = |assembly: &Assembly| assembly.image.metadata().row_count(Table::TypeDef) == 1;
    let opened = small.filter_map(|path| Assembly::open_of_framework(path).ok());
    opened.filter(is_facade).map(|assembly| assembly.identity.name.to_owned()).collect()
}
