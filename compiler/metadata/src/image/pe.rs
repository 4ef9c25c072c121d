//! The headers of a PE file, as far as they lead to its metadata (ECMA-335 II.25).

use goblin::pe::header::{Header, SIZEOF_COFF_HEADER, SIZEOF_PE_MAGIC};

use super::platform::{CLI_FLAGS_OFFSET, NATIVE_HEADER_OFFSET};
use super::{CLI_HEADER_SIZE, Image, Section};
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

    /// A file with one section, in which every part of the image has its address. It has only IL, for any processor.
    pub fn to_file(&self) -> Vec<u8> {
        const FILE_ALIGNMENT: u32 = 0x200;
        const SECTION_ALIGNMENT: u32 = 0x2000;
        const IL_ONLY: u32 = 0x1;
        let start = self.sections.iter().map(|section| section.virtual_address).min().unwrap_or(0);
        let start = start / SECTION_ALIGNMENT * SECTION_ALIGNMENT;
        let end = self.sections.iter().map(|section| section.virtual_address + section.file_size).max().unwrap_or(0);
        let size = (end - start).next_multiple_of(FILE_ALIGNMENT);
        let mut file = vec![0; (FILE_ALIGNMENT + size) as usize];
        let place = |rva: u32| (rva - start + FILE_ALIGNMENT) as usize;
        for section in &self.sections {
            let target = &mut file[place(section.virtual_address)..][..section.file_size as usize];
            self.file.copy_to(section.file_offset as usize, target);
        }
        let mut put = |at: usize, bytes: &[u8]| file[at..][..bytes.len()].copy_from_slice(bytes);
        put(place(self.cli_header_rva) + CLI_FLAGS_OFFSET, &IL_ONLY.to_le_bytes());
        put(place(self.cli_header_rva) + NATIVE_HEADER_OFFSET, &[0; 8]);

        let (signature, optional, section) = (0x80, 0x98, 0x178);
        [(0, &b"MZ"[..]), (signature, b"PE"), (section, b".text")].into_iter().for_each(|(at, name)| put(at, name));
        let words: [(usize, u32); _] = [
            (0x3C, signature as u32),
            // An i386 file with one section; the size of the optional header, and the flags of a library.
            (signature + 4, 0x0001_014C),
            (signature + 20, 0x2022_00E0),
            // PE32, and the base address.
            (optional, 0x10B),
            (optional + 28, 0x1000_0000),
            (optional + 32, SECTION_ALIGNMENT),
            (optional + 36, FILE_ALIGNMENT),
            (optional + 56, end.next_multiple_of(SECTION_ALIGNMENT)),
            (optional + 60, FILE_ALIGNMENT),
            // The console subsystem, the number of directories, and that of the CLI header.
            (optional + 68, 3),
            (optional + 92, 16),
            (optional + 208, self.cli_header_rva),
            (optional + 212, CLI_HEADER_SIZE),
            (section + 8, end - start),
            (section + 12, start),
            (section + 16, size),
            (section + 20, FILE_ALIGNMENT),
            // Code that can be read and run.
            (section + 36, 0x6000_0020),
        ];
        words.into_iter().for_each(|(at, word)| put(at, &word.to_le_bytes()));
        file
    }
}
