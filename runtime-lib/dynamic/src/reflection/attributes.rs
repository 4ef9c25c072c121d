//! Which attributes reflection shows, for `CustomAttributes.cs`.

use super::{assembly_of, method_of};
use crate::failure::{Out, Outcome, answer};

/// `constructor` is null for a struct without one, and `decorated` for what belongs to no type.
#[unsafe(no_mangle)]
extern "C" fn cilc_attribute_is_visible(
    attribute: usize,
    constructor: usize,
    decorated: usize,
    module: usize,
    is_visible: Out<bool>,
) -> Outcome {
    answer(is_visible, |vm| {
        let (types, assembly) = (vm.types, assembly_of(vm, module)?);
        let constructor = (constructor != 0).then(|| method_of(vm, constructor)).transpose()?;
        let user = match decorated {
            0 => types.type_definitions(assembly).next(),
            _ => types.definition(vm.type_of(decorated)),
        };
        Ok(user.is_none_or(|user| types.may_apply(user, vm.type_of(attribute), constructor)))
    })
}
