//! LINQ fuses consecutive `Select`s, by overrides of the generic virtual method `Iterator<T>.Select<TResult>`.
//!
//! Compiled ahead of time, each such override must exist for every result type, and makes an iterator from its own
//! source type to that: a program with N element types would get N² iterator classes. `ChainedSelect.cs` does the same
//! to the source and the selectors, with one class per pair of types that the program really projects between.

use cilc_types::{AssemblyId, MethodId, Result, TypeSystem};

/// What a virtual call runs in place of `method`, if that is an override which would make a new class of iterator.
pub fn chained_select(types: &TypeSystem, support: AssemblyId, method: MethodId) -> Result<Option<MethodId>> {
    let owner = types.method_owner(method);
    // An iterator that has a selector has a source type and a result type.
    let ("Select", &[_, element], &[result]) =
        (types.method_name(method), types.type_args(owner), types.method_args(method))
    else {
        return Ok(None);
    };
    let assembly = types.type_assembly(owner);
    if element == result || !types.is_framework(assembly) {
        return Ok(None);
    }
    let overrides = |name| types.methods_named(owner, name).next().is_some();
    let name = match (overrides("Skip"), overrides("Contains")) {
        _ if assembly == support => "AfterChain",
        _ if types.assembly_name(assembly) != "System.Linq" => return Ok(None),
        (false, _) => "AfterSequential",
        (true, false) => "AfterSkipping",
        (true, true) => "AfterIndexed",
    };
    let chain = types.find_method(types.find_type(support, "Cilc.Linq.Chains")?, name, 2)?;
    Ok(Some(types.instantiate_method(chain, &[element, result])))
}
