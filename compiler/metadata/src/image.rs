//! An assembly file: its metadata, and the data that the metadata refers to by address.

mod packed;
mod pe;
mod platform;

use std::ops::Range;

pub use self::platform::Platform;
use crate::error::malformed;
use crate::growing::ADDRESS_SCALE;
use crate::reader::Reader;
use crate::store::Store;
use crate::{FieldRow, Growing, Metadata, MethodBody, MethodDefRow, Result, Token, flags};

const CLI_HEADER_SIZE: u32 = 72;
const NATIVE_ENTRY_POINT: u32 = 0x10;
/// Within the CLI header.
const NATIVE_HEADER_SIZE_OFFSET: u32 = 68;

/// Where a PE section lies in memory and in the file.
#[derive(Clone, Copy, Debug)]
pub struct Section {
    pub virtual_address: u32,
    pub virtual_size: u32,
    pub file_offset: u32,
    pub file_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AssemblyIdentity {
    pub name: &'static str,
    pub version: [u16; 4],
    /// Empty for the neutral culture.
    pub culture: &'static str,
    pub public_key: &'static [u8],
}

/// A field's place among the others of a data section.
pub struct DataBlock {
    /// The field with the lowest address.
    pub first: FieldRow,
    /// From that field to the end of the section.
    pub bytes: &'static [u8],
    pub offset: u32,
}

#[derive(Clone)]
pub struct Image {
    file: Store,
    sections: Vec<Section>,
    cli_header_rva: u32,
    metadata: Metadata,
    entry_point: Option<MethodDefRow>,
    metadata_rva: u32,
    metadata_size: u32,
    resources_rva: u32,
    /// Set if the PE headers, which would tell, have been dropped.
    packed_platform: Option<Platform>,
}

impl Image {
    /// Reads the CLI header at `cli_header_rva` and the metadata it points to.
    pub fn new(file: &'static [u8], sections: Vec<Section>, cli_header_rva: u32) -> Result<Self> {
        Self::read(Store::File(file), sections, cli_header_rva)
    }

    fn read(file: Store, sections: Vec<Section>, cli_header_rva: u32) -> Result<Self> {
        let mut header = Reader::new(data_from(file, &sections, cli_header_rva)?, "CLI header").at(8);
        let (metadata_rva, metadata_size) = (header.u32()?, header.u32()?);
        let (flags, entry_token, resources_rva) = (header.u32()?, header.u32()?, header.u32()?);

        let place = place_of(&sections, metadata_rva)?;
        let bytes = file.range(place.start, metadata_size as usize).filter(|_| metadata_size as usize <= place.len());
        let Some(bytes) = bytes else { malformed!("the metadata is cut short") };
        let metadata = Metadata::read(&bytes, matches!(file, Store::File(_)))?;
        let entry_point = metadata.row(Token(entry_token)).filter(|_| flags & NATIVE_ENTRY_POINT == 0);
        Ok(Self {
            file,
            sections,
            cli_header_rva,
            metadata,
            entry_point,
            metadata_rva,
            metadata_size,
            resources_rva,
            packed_platform: None,
        })
    }

    /// One that has no file, and no rows yet.
    pub fn empty() -> Self {
        let metadata = Metadata::growing(Box::leak(Box::default()));
        let (sections, cli_header_rva, entry_point, metadata_rva, metadata_size, resources_rva) = Default::default();
        let file = Store::File(&[]);
        let packed_platform = Some(Platform::Any);
        Self {
            file,
            sections,
            cli_header_rva,
            metadata,
            entry_point,
            metadata_rva,
            metadata_size,
            resources_rva,
            packed_platform,
        }
    }

    /// Copies as much of the metadata as fits, and gives the size of it all. That is zero if there is no file.
    pub fn copy_metadata(&self, target: &mut [u8]) -> usize {
        let Ok(place) = place_of(&self.sections, self.metadata_rva) else { return 0 };
        let count = target.len().min(self.metadata_size as usize);
        self.file.copy_to(place.start, &mut target[..count]);
        self.metadata_size as usize
    }

    /// Where to add rows, for an image that started [empty](Self::empty).
    pub fn growing(&self) -> Option<&'static Growing> {
        self.metadata.growing
    }

    fn data_from(&self, rva: u32) -> Result<&'static [u8]> {
        let grown = self.growing().and_then(|growing| growing.blob(rva / ADDRESS_SCALE));
        grown.map_or_else(|| data_from(self.file, &self.sections, rva), Ok)
    }

    /// The whole file. A packed image has none.
    pub fn bytes(&self) -> &'static [u8] {
        if let Store::File(bytes) = self.file { bytes } else { &[] }
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub fn entry_point(&self) -> Option<MethodDefRow> {
        self.entry_point
    }

    /// `None` for a module that has no assembly manifest.
    pub fn identity(&self) -> Option<AssemblyIdentity> {
        let row = self.metadata.assembly(self.metadata.rows().next()?);
        Some(AssemblyIdentity {
            name: row.name,
            version: [row.major, row.minor, row.build, row.revision],
            culture: row.culture,
            public_key: row.public_key,
        })
    }

    /// Whether it is only for compilers to read, so that its method bodies are placeholders.
    pub fn is_reference_assembly(&self) -> bool {
        let marker = Some(("System.Runtime.CompilerServices", "ReferenceAssemblyAttribute"));
        let mut attributes = self.metadata.attributes_of(crate::Token::new(crate::Table::Assembly, 1));
        attributes.any(|attribute| self.metadata.attribute_name(&attribute) == marker)
    }

    /// The `size` bytes at a relative virtual address.
    pub fn data(&self, rva: u32, size: u32) -> Result<&'static [u8]> {
        Reader::new(self.data_from(rva)?, "static data").bytes(size as usize)
    }

    /// `None` unless the field's data has a section of its own, as an assembler gives it. There fields may overlap, and
    /// code may step from one to the next. Compilers put their constant tables beside the metadata.
    pub fn data_block(&self, field: FieldRow) -> Option<DataBlock> {
        let section_of = |rva| self.sections.iter().position(|section| section.offset_of(rva).is_some());
        let rva = self.metadata.rva_of(field).filter(|_| !self.is_ready_to_run())?;
        let section = section_of(rva).filter(|&section| Some(section) != section_of(self.metadata_rva))?;
        let placed = self.metadata.rows().map(|row| self.metadata.field_rva(row));
        let first = placed.filter(|other| section_of(other.rva) == Some(section)).min_by_key(|other| other.rva)?;
        let bytes = data_from(self.file, &self.sections, first.rva).ok()?;
        Some(DataBlock { first: first.field, bytes, offset: rva - first.rva })
    }

    /// Whether the file also has native code, for which its sections have been laid out anew.
    pub fn is_ready_to_run(&self) -> bool {
        self.data(self.cli_header_rva.saturating_add(NATIVE_HEADER_SIZE_OFFSET), 4).is_ok_and(|size| size != [0; 4])
    }

    /// `None` for a method without IL: abstract, imported or supplied by the runtime.
    pub fn method_body(&self, method: MethodDefRow) -> Result<Option<MethodBody>> {
        let method = self.metadata.method_def(method);
        let code_type = method.impl_flags & flags::method_impl::CODE_TYPE_MASK;
        if method.rva == 0 || code_type != flags::method_impl::IL {
            return Ok(None);
        }
        MethodBody::decode(self.data_from(method.rva)?, method.rva).map(Some)
    }

    /// The names of the embedded manifest resources.
    pub fn resource_names(&self) -> impl Iterator<Item = &'static str> {
        self.embedded_resources().map(|resource| resource.name)
    }

    /// The contents of an embedded manifest resource.
    pub fn resource(&self, name: &str) -> Result<Option<&'static [u8]>> {
        let Some(resource) = self.embedded_resources().find(|resource| resource.name == name) else {
            return Ok(None);
        };
        let bytes = data_from(self.file, &self.sections, self.resources_rva.saturating_add(resource.offset))?;
        let mut reader = Reader::new(bytes, "manifest resource");
        let length = reader.u32()?;
        reader.bytes(length as usize).map(Some)
    }

    fn embedded_resources(&self) -> impl Iterator<Item = crate::ManifestResource> {
        let resources = self.metadata.rows().map(|row| self.metadata.manifest_resource(row));
        resources.filter(|resource| resource.implementation.is_none())
    }
}

impl Section {
    fn offset_of(&self, rva: u32) -> Option<u32> {
        rva.checked_sub(self.virtual_address).filter(|&offset| offset < self.file_size)
    }
}

/// Where in the file the bytes from `rva` to the end of its section are.
fn place_of(sections: &[Section], rva: u32) -> Result<Range<usize>> {
    let place = |section: &Section| {
        let start = section.file_offset as usize;
        Some(start + section.offset_of(rva)? as usize..start + section.file_size as usize)
    };
    let Some(place) = sections.iter().find_map(place) else { malformed!("address {rva:#x} is in no section") };
    Ok(place)
}

/// Those bytes, or in a packed image as many as can belong to what starts there.
fn data_from(file: Store, sections: &[Section], rva: u32) -> Result<&'static [u8]> {
    let place = place_of(sections, rva)?;
    let Some(rest) = file.rest_at(place.start) else { malformed!("the file ends before address {rva:#x}") };
    Ok(&rest[..rest.len().min(place.len())])
}
