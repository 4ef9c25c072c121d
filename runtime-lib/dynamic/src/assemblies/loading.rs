//! Assemblies from files and from bytes, for `AssemblyFiles.cs`, and files from assemblies, for `CarriedFiles.cs`.

use std::fs::File;
use std::io::{Seek, Write};
use std::os::fd::{FromRawFd, IntoRawFd};

use cilc_metadata::Image;

use super::manifest::Identity;
use super::{Name, Record};
use crate::failure::{self, Out, Outcome};
use crate::program;
use crate::vm::{self, ArenaId};

/// Null unless the bytes are an assembly.
///
/// # Safety
/// The bytes stay as they are until the image is freed, or the assembly is if it is added.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_image_open(start: *const u8, length: usize, identity: Out<Identity>) -> Option<Box<Image>> {
    // SAFETY: by the contract.
    let image = Image::parse(unsafe { std::slice::from_raw_parts(start, length) }).ok()??;
    image.identity()?;
    identity.write(Identity::of(image.metadata()));
    Some(Box::new(image))
}

#[unsafe(no_mangle)]
extern "C" fn cilc_image_is_reference(image: &Image) -> bool {
    image.is_reference_assembly()
}

#[unsafe(no_mangle)]
extern "C" fn cilc_image_free(image: Box<Image>) {
    drop(image);
}

#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_add(image: &Image, arena: ArenaId, record: Out<Record>) -> Outcome {
    failure::answer(record, |vm| Ok(Record::of(vm, vm.add_assembly(image.clone(), arena)?)))
}

#[unsafe(no_mangle)]
extern "C" fn cilc_carries(name: Name, culture: Name, is_framework: bool) -> bool {
    program::find_assembly(name.text(), culture.text()).is_some_and(|found| found.is_framework() == is_framework)
}

/// The name at a position among those of the framework's assemblies, or of the others, without satellites. Null past the end.
#[unsafe(no_mangle)]
extern "C" fn cilc_carried_name(position: u32, is_framework: bool) -> *const u8 {
    let support = program::open_record().support as usize;
    let others = program::assemblies().enumerate().filter(|&(index, _)| index != support).map(|(_, it)| it);
    let mut listed = others.filter(|it| it.is_framework() == is_framework && it.satellite_culture().is_empty());
    listed.nth(position as usize).map_or(std::ptr::null(), |assembly| assembly.name().as_ptr())
}

/// A file in memory that holds an assembly which the program carries, or -1 with `errno` set.
#[unsafe(no_mangle)]
extern "C" fn cilc_carried_file(name: Name, culture: Name) -> i32 {
    let bytes = vm::with(|vm| Some(vm.types.image(vm.load_assembly(name.text(), culture.text())?).to_file()));
    file_in_memory(&bytes.unwrap_or_default())
}

/// The same for text.
#[unsafe(no_mangle)]
extern "C" fn cilc_text_file(text: Name) -> i32 {
    file_in_memory(text.text().as_bytes())
}

fn file_in_memory(bytes: &[u8]) -> i32 {
    // SAFETY: the name ends with a zero, and the descriptor is new.
    let mut file = match unsafe { libc::memfd_create(c"carried".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => return -1,
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    file.write_all(bytes).and_then(|()| file.rewind()).map_or(-1, |()| file.into_raw_fd())
}
