//! Finds each assembly's portable PDB, embedded or beside it, and the source files that a PDB names.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cilc_debuginfo::Symbols;
use cilc_listing::Sources;
use cilc_metadata::{DocumentRow, Metadata, Row};
use cilc_types::{AssemblyId, TypeSystem};
use goblin::pe::debug::{DebugData, IMAGE_DEBUG_TYPE_EMBEDDEDPORTABLEPDB};
use goblin::pe::header::Header;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use sha2::{Digest, Sha256};

use super::Assembly;
use super::assembly::section_table;
use crate::diagnostics::{Code, warn};
use crate::observed;

/// A PDB, by its address, and one of its documents.
type DocumentKey = (*const Metadata, u32);

pub struct Pdbs {
    /// The application's assemblies, by their names in lower case.
    files: HashMap<String, PathBuf>,
    found: RefCell<HashMap<AssemblyId, Result<Option<&'static Metadata>, ()>>>,
    lines: RefCell<HashMap<DocumentKey, Option<Rc<[String]>>>>,
}

impl Pdbs {
    pub fn new(input: &Assembly, mut files: HashMap<String, PathBuf>) -> Self {
        files.insert(input.identity.name.to_lowercase(), input.path.clone());
        Self { files, found: RefCell::default(), lines: RefCell::default() }
    }

    /// Warns if an assembly, which the user knows as `origin`, has no PDB at all.
    pub fn require(&self, types: &TypeSystem, assembly: AssemblyId, origin: &Path) {
        if matches!(self.find(types, assembly), Ok(None)) {
            let problem = "has no portable PDB, so its code has no source lines";
            warn(Code::NoSymbols, origin, problem, "build it with DebugType set to portable or embedded");
        }
    }

    /// `Err` if there is a PDB that cannot be used, which the user has then been told.
    fn find(&self, types: &TypeSystem, assembly: AssemblyId) -> Result<Option<&'static Metadata>, ()> {
        *self.found.borrow_mut().entry(assembly).or_insert_with(|| {
            let path = self.files.get(&types.assembly_name(assembly).to_lowercase());
            let Some(path) = path.filter(|_| !types.is_framework(assembly)) else { return Ok(None) };
            open(path, types.image(assembly).bytes()).map_err(|problem| {
                let problem = format!("has a PDB that {problem}, so its code has no source lines");
                warn(Code::NoSymbols, path, &problem, "build it again, with DebugType set to portable or embedded");
            })
        })
    }
}

impl Symbols for Pdbs {
    fn pdb(&self, types: &TypeSystem, assembly: AssemblyId) -> Option<&'static Metadata> {
        self.find(types, assembly).ok()?
    }
}

impl Sources for Pdbs {
    fn lines(&self, pdb: &'static Metadata, document: DocumentRow) -> Option<Rc<[String]>> {
        let read = || {
            let bytes = embedded_source(pdb, document).or_else(|| source_on_disk(pdb, document))?;
            Some(encoding_rs::UTF_8.decode(&bytes).0.lines().map(str::to_owned).collect())
        };
        self.lines.borrow_mut().entry((pdb, document.number())).or_insert_with(read).clone()
    }
}

/// The PDB stays in memory for the life of the process, as assemblies do.
fn open(path: &Path, image: &[u8]) -> Result<Option<&'static Metadata>, String> {
    let Some(directory) = debug_directory(image) else { return Ok(None) };
    crate::depfile::note(&path.with_extension("pdb"));
    let bytes = match directory.find_type(IMAGE_DEBUG_TYPE_EMBEDDEDPORTABLEPDB) {
        Some(entry) => {
            let data = image
                .get(entry.pointer_to_raw_data as usize..)
                .and_then(|data| data.get(..entry.size_of_data as usize));
            data.and_then(|data| inflate(data.strip_prefix(b"MPDB")?)).ok_or("is damaged")?
        }
        None => match read_regular_file(&path.with_extension("pdb")) {
            Some(bytes) => bytes,
            None => return Ok(None),
        },
    };
    if bytes.starts_with(b"Microsoft C/C++") {
        return Err("is in the Windows format".to_owned());
    }
    let pdb = Metadata::parse(bytes.leak()).map_err(|cause| format!("is damaged ({cause})"))?;
    if !pdb.pdb_id().zip(directory.guid()).is_some_and(|(id, guid)| id.starts_with(&guid)) {
        return Err("is from another build".to_owned());
    }
    Ok(Some(Box::leak(Box::new(pdb))))
}

fn debug_directory(image: &[u8]) -> Option<DebugData<'_>> {
    let header = Header::parse(image).ok()?;
    let optional = header.optional_header?;
    let (directory, sections) = (optional.data_directories.get_debug_table()?, section_table(&header, image).ok()?);
    DebugData::parse(image, *directory, &sections, optional.windows_fields.file_alignment).ok()
}

/// A size, then that many bytes deflated. Size zero means that the rest is stored as it is.
fn inflate(data: &[u8]) -> Option<Vec<u8>> {
    let (size, rest) = data.split_first_chunk()?;
    match u32::from_le_bytes(*size) {
        0 => Some(rest.to_vec()),
        size => decompress_to_vec_with_limit(rest, size as usize).ok(),
    }
}

fn embedded_source(pdb: &Metadata, document: DocumentRow) -> Option<Vec<u8>> {
    inflate(pdb.embedded_source(document)?)
}

fn source_on_disk(pdb: &Metadata, document: DocumentRow) -> Option<Vec<u8>> {
    let path = PathBuf::from(pdb.document_name(document).ok()?);
    let (bytes, hash) = (read_regular_file(&path)?, pdb.document(document).hash);
    // Only old compilers write another hash, SHA-1, and their files are taken on trust.
    if hash.len() == Sha256::output_size() && Sha256::digest(&bytes)[..] != *hash {
        warn(Code::StaleSource, &path, "has changed since it was compiled, so its text is left out", "build it again");
        return None;
    }
    Some(bytes)
}

fn read_regular_file(path: &Path) -> Option<Vec<u8>> {
    observed::is_file(path).then(|| observed::read(path).ok())?
}
