//! The headers of a PE file, as far as they lead to its metadata.

use goblin::pe::header::{Header, SIZEOF_COFF_HEADER, SIZEOF_PE_MAGIC};

use super::{Image, Section};
use crate::error::malformed;
use crate::{Error, Result};

impl Image {
    /// `None` for a PE file that has only native code.
    ///
    /// The machine is not checked: IL is the same for all, and a ReadyToRun image, whose machine field is scrambled by
    /// its operating system, keeps its IL beside the native code that we ignore.
    pub fn parse(file: &'static [u8]) -> Result<Option<Image>> {
        let (sections, cli_header_rva) = Image::read_headers(file)?;
        if sections.iter().any(|section| section.file_offset as usize + section.file_size as usize > file.len()) {
            malformed!("the file ends before its last section does");
        }
        cli_header_rva.map(|rva| Image::new(file, sections, rva)).transpose()
    }

    /// The sections, and the address of the CLI header.
    pub fn read_headers(file: &[u8]) -> Result<(Vec<Section>, Option<u32>)> {
        let damaged = |cause: goblin::error::Error| Error::new(cause.to_string());
        let header = Header::parse(file).map_err(damaged)?;
        let optional_header_start = header.dos_header.pe_pointer as usize + SIZEOF_PE_MAGIC + SIZEOF_COFF_HEADER;
        let mut offset = optional_header_start + usize::from(header.coff_header.size_of_optional_header);
        let sections =
            header.coff_header.sections(file, &mut offset).map_err(damaged)?.into_iter().map(|section| Section {
                virtual_address: section.virtual_address,
                virtual_size: section.virtual_size,
                file_offset: section.pointer_to_raw_data,
                file_size: section.size_of_raw_data,
            });
        let Some(optional_header) = header.optional_header else { malformed!("it has no optional header") };
        Ok((sections.collect(), optional_header.data_directories.get_clr_runtime_header().map(|it| it.virtual_address)))
    }
}
