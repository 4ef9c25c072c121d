//! The method of a stack frame, for `Callers.cs`.

use cilc_items::DataItem;
use cilc_metadata::{Table, Token};
use cilc_types::MethodDefId;

use super::Name;
use crate::{code, vm};

/// The handle of the method in this row of the MethodDef table, or zero.
#[unsafe(no_mangle)]
extern "C" fn cilc_frame_method(assembly: Name, row: u32) -> usize {
    vm::with(|vm| {
        let assembly = vm.load_assembly(assembly.text(), "")?;
        let row = vm.types.metadata(assembly).row(Token::new(Table::MethodDef, row))?;
        Some(vm.address(DataItem::MethodHandle(vm.types.open_method(MethodDefId { assembly, row }).ok()?)))
    })
    .unwrap_or(0)
}

/// The same for a frame that is [numbered](cilc_abi::trace::method_flags::NUMBERED). A dynamic method may be gone.
#[unsafe(no_mangle)]
extern "C" fn cilc_numbered_method(number: u32) -> usize {
    vm::with(|vm| code::numbered_method(vm, number).map_or(0, |method| vm.address(DataItem::MethodHandle(method))))
}
