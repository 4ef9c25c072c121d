//! Assemblies from files and from bytes, for `AssemblyFiles.cs`.

use cilc_metadata::{Image, Table, Token};

use super::Record;
use super::manifest::Identity;
use crate::failure::{self, Out, Outcome};

const REFERENCE_ASSEMBLY: (&str, &str) = ("System.Runtime.CompilerServices", "ReferenceAssemblyAttribute");

/// Null unless the bytes are an assembly that can be run.
///
/// # Safety
/// The bytes stay as they are until the image is freed, or for good if it is added.
#[unsafe(no_mangle)]
unsafe extern "C" fn cilc_image_open(start: *const u8, length: usize, identity: Out<Identity>) -> Option<Box<Image>> {
    // SAFETY: by the contract.
    let image = Image::parse(unsafe { std::slice::from_raw_parts(start, length) }).ok()??;
    let metadata = image.metadata();
    let is_marker = |attribute| metadata.attribute_name(&attribute) == Some(REFERENCE_ASSEMBLY);
    image.identity().filter(|_| !metadata.attributes_of(Token::new(Table::Assembly, 1)).any(is_marker))?;
    identity.write(Identity::of(metadata));
    Some(Box::new(image))
}

#[unsafe(no_mangle)]
extern "C" fn cilc_image_free(image: Box<Image>) {
    drop(image);
}

#[unsafe(no_mangle)]
extern "C" fn cilc_assembly_add(image: &Image, record: Out<Record>) -> Outcome {
    failure::answer(record, |vm| Ok(Record::of(vm, vm.types.add_unlisted_assembly(image.clone())?)))
}
