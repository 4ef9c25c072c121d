//! What a field is, and where it lies.

use cilc_items::{Code, DataItem};
use cilc_types::OBJECT_HEADER_SIZE;

use super::{Blob, field_of};
use crate::failure::{Out, Outcome, answer};

#[repr(C)]
struct FieldFacts {
    owner: usize,
    name: usize,
    token: u32,
    attributes: u16,
    is_thread_static: bool,
}

#[unsafe(no_mangle)]
extern "C" fn cilc_field_describe(handle: usize, facts: Out<FieldFacts>) -> Outcome {
    answer(facts, |vm| {
        let (types, field) = (vm.types, field_of(vm, handle)?);
        Ok(FieldFacts {
            owner: vm.handle(field.owner),
            name: types.field_name(field).as_ptr() as usize,
            token: types.field_token(field).0,
            attributes: types.field_flags(field),
            is_thread_static: types.is_thread_static(field),
        })
    })
}

/// For an instance field, its offset from the first field. For a static one, its address, and for a thread static the
/// code that gives that.
#[unsafe(no_mangle)]
extern "C" fn cilc_field_location(handle: usize, location: Out<usize>) -> Outcome {
    answer(location, |vm| {
        let (types, field) = (vm.types, field_of(vm, handle)?);
        types.layout(types.field_type(field)?)?;
        Ok(if types.is_thread_static(field) {
            vm.address(Code::ThreadStatic(field))
        } else if types.is_static_field(field) {
            vm.address(DataItem::Static(field))
        } else {
            let header = if types.is_value_type(field.owner) { 0 } else { OBJECT_HEADER_SIZE };
            (types.field_offset(field)? - header) as usize
        })
    })
}

/// The bytes that the image holds for a field. Empty if it holds none.
#[unsafe(no_mangle)]
extern "C" fn cilc_field_data(handle: usize, data: Out<Blob>) -> Outcome {
    answer(data, |vm| Ok(vm.types.field_data(field_of(vm, handle)?)?.unwrap_or_default().into()))
}
