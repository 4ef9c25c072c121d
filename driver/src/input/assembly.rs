//! Opens a PE file as an assembly, or says what it is instead.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cilc_metadata::{
    AssemblyIdentity, AssemblyRefRow, AssemblyRow, AttributeType, Image, Primitive, Row, decode_attribute,
};
use goblin::pe::header::{Header, SIZEOF_COFF_HEADER, SIZEOF_PE_MAGIC};
use goblin::pe::section_table::SectionTable;
use sha2::{Digest, Sha256};

use crate::diagnostics::{Code, Error, Result};
use crate::observed;

pub struct Assembly {
    pub path: PathBuf,
    pub identity: AssemblyIdentity,
    pub image: Image,
}

impl Assembly {
    /// The file stays in memory for the life of the process: the metadata borrows from it.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path, |path| Ok(observed::read(path)?.leak()))
    }

    /// For one of the framework's, which is mostly native code that is never looked at.
    pub fn open_of_framework(path: &Path) -> Result<Self> {
        Self::read(path, observed::read_or_map)
    }

    fn read(path: &Path, read: fn(&Path) -> io::Result<&'static [u8]>) -> Result<Self> {
        let unreadable = |cause| Error::unreadable(path, cause);
        if !fs::metadata(path).map_err(unreadable)?.is_file() {
            return Err(Error::about(Code::NotAnAssembly, path, "is not a regular file"));
        }
        crate::depfile::note(path);
        tracing::debug!("opening {}", path.display());
        Self::parse(path, read(path).map_err(unreadable)?)
    }

    pub fn parse(path: &Path, bytes: &'static [u8]) -> Result<Self> {
        if bytes.starts_with(b"\x7fELF") {
            return Err(native_code(path, bytes));
        }
        if !bytes.starts_with(b"MZ") {
            return Err(Error::about(Code::NotAnAssembly, path, "is not a .NET assembly")
                .help("give the .dll that `dotnet build` wrote, a .cs, .vb or .fs file, or a project file"));
        }
        let image =
            Image::parse(bytes).map_err(|cause| damaged(path, cause))?.ok_or_else(|| native_code(path, bytes))?;
        let identity = image.identity().ok_or_else(|| {
            Error::about(Code::NotAnAssembly, path, "is a module without a manifest, not an assembly")
        })?;
        Ok(Self { path: path.to_owned(), identity, image })
    }

    /// Refuses a reference assembly, whose method bodies are placeholders.
    pub fn require_code(self) -> Result<Self> {
        if self.image.is_reference_assembly() {
            return Err(Error::about(Code::ReferenceAssembly, &self.path, "is a reference assembly, with no code")
                .help("use the assembly under bin/ or lib/, not the one under ref/ or refint/"));
        }
        Ok(self)
    }

    /// The names of the assemblies that this one takes a type from. Hand-written IL often declares others too.
    pub fn references(&self) -> impl Iterator<Item = &'static str> {
        let metadata = self.image.metadata();
        let scopes: HashSet<_> = metadata.rows().filter_map(|row| metadata.type_ref(row).scope).collect();
        let used = metadata.rows::<AssemblyRefRow>().filter(move |row| scopes.contains(&row.token()));
        used.map(|row| metadata.assembly_ref(row).name)
    }
}

/// `None` unless the file is a reference assembly.
pub fn reference_assembly(path: &Path) -> Option<AssemblyIdentity> {
    let bytes = observed::read(path).ok()?;
    let Assembly { identity, image, .. } = Assembly::parse(path, bytes.leak()).ok()?;
    let is_named_so = path.file_stem()?.eq_ignore_ascii_case(identity.name);
    (is_named_so && image.is_reference_assembly()).then_some(identity)
}

/// The text of an attribute of `System.Reflection` on the assembly, such as `AssemblyCopyrightAttribute`.
pub fn assembly_attribute(image: &Image, name: &str) -> Option<&'static str> {
    let metadata = image.metadata();
    let mut attributes = metadata.rows::<AssemblyRow>().flat_map(|row| metadata.attributes_of(row.token()));
    let attribute =
        attributes.find(|attribute| metadata.attribute_name(attribute) == Some(("System.Reflection", name)))?;
    let arguments =
        decode_attribute(attribute.value, &[AttributeType::Primitive(Primitive::String)], &|_| None).ok()?;
    arguments.fixed.first()?.as_str()
}

pub(super) fn section_table(header: &Header, bytes: &[u8]) -> goblin::error::Result<Vec<SectionTable>> {
    let mut offset = header.dos_header.pe_pointer as usize
        + SIZEOF_PE_MAGIC
        + SIZEOF_COFF_HEADER
        + usize::from(header.coff_header.size_of_optional_header);
    header.coff_header.sections(bytes, &mut offset)
}

fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::about(Code::Damaged, path, format!("is damaged: {cause}")).help("build or copy it again")
}

/// The SDK writes a native launcher, `App` or `App.exe`, beside `App.dll`, and it is easy to name the wrong one.
fn native_code(path: &Path, bytes: &[u8]) -> Error {
    let is_exe = super::extension_of(path) == "exe";
    let assembly = if is_exe { path.with_extension("dll") } else { path.with_added_extension("dll") };
    let elsewhere = "give the project file, or the .dll that `dotnet build` writes under bin/";
    let launcher = || Error::about(Code::AppHost, path, "is a native launcher, not a .NET assembly");
    match bundle_offset(bytes) {
        Some(1..) => Error::about(Code::AppHost, path, "is a single-file bundle, not a .NET assembly").help(elsewhere),
        _ if assembly.is_file() => launcher().help(format!("compile '{}' instead", assembly.display())),
        Some(0) => launcher().help(elsewhere),
        None => Error::about(Code::NativeBinary, path, "is native code, not a .NET assembly")
            .help("give the .NET assembly that uses it; a native library is loaded at run time, or linked with --link"),
    }
}

/// Every launcher has a marker, and before it the offset of the files bundled with it, or zero.
fn bundle_offset(bytes: &[u8]) -> Option<u64> {
    let marker = memchr::memmem::find(bytes, &Sha256::digest(".net core bundle\n"))?;
    bytes[..marker].last_chunk().map(|offset| u64::from_le_bytes(*offset))
}

#[cfg(test)]
mod tests {
    use cilc_runtime_bundle::SUPPORT_ASSEMBLY;

    use super::*;

    fn error_of(bytes: &'static [u8]) -> Option<Code> {
        Assembly::parse(Path::new("absent/a.dll"), bytes).err().map(|error| error.code)
    }

    #[test]
    fn every_truncation_is_damage() {
        assert_eq!(error_of(SUPPORT_ASSEMBLY), None);
        for length in (2..1024).chain((1024..SUPPORT_ASSEMBLY.len()).step_by(509)) {
            assert_eq!(error_of(&SUPPORT_ASSEMBLY[..length]), Some(Code::Damaged), "at {length} bytes");
        }
    }

    #[test]
    fn a_wrong_byte_in_the_headers_is_harmless_or_an_error() {
        let mut refused = 0;
        for offset in 0..0x260 {
            let bytes = SUPPORT_ASSEMBLY.to_vec().leak();
            bytes[offset] ^= 0xff;
            let code = error_of(bytes);
            assert!(matches!(code, None | Some(Code::Damaged | Code::NotAnAssembly)), "{code:?} at {offset:#x}");
            refused += usize::from(code.is_some());
        }
        assert!(refused > 0);
    }
}
