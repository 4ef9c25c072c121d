//! The marshalling code of the types that the compiler's tables lack. It is the same generic C#, compiled at run time.

use cilc_items::TypeTable;

use crate::failure::{self, Class, Failure, Out, Outcome};

/// The function that the table would list for the type, or zero if the type is not of the table's kind.
#[unsafe(no_mangle)]
extern "C" fn cilc_marshalling_entry(is_callback: bool, handle: usize, maker: Out<usize>) -> Outcome {
    failure::answer(maker, |vm| {
        let table = if is_callback { TypeTable::Callbacks } else { TypeTable::Structures };
        let code = vm.cx.type_table_entry(table, vm.type_of(handle));
        let code = code.map_err(|problem| Failure::new(Class::TypeLoad, problem.to_string()))?;
        Ok(code.map_or(0, |code| vm.address(code)))
    })
}
