//! LINQ fuses consecutive `Select`s, by overrides of the generic virtual method `Iterator<T>.Select<TResult>`.
//!
//! Compiled ahead of time, each such override must exist for every result type, and makes an iterator from its own
//! source type to that: a program with N element types would get N² iterator classes. The method that they override
//! gives the same elements with one class per pair of types that the program really projects between.

use cilc_types::{MethodId, TypeSystem};

/// What running the base method in place of a fusing override would change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfused {
    /// Each selector is called for the same elements.
    Same,
    /// After `Skip`, the second selector is not called for the elements that are skipped.
    SkipsSelector,
}

/// `None` unless the method is an override that fuses two selectors.
pub fn select_fusion(types: &TypeSystem, method: MethodId) -> Option<Unfused> {
    let owner = types.method_owner(method);
    let assembly = types.type_assembly(owner);
    // An iterator that has a selector has a source type and a result type.
    let fuses = types.method_name(method) == "Select"
        && types.type_args(owner).len() == 2
        && types.is_framework(assembly)
        && types.assembly_name(assembly) == "System.Linq";
    // The base method's iterator skips in its source, as do those that override `Skip`.
    fuses.then(
        || if types.methods_named(owner, "Skip").next().is_some() { Unfused::Same } else { Unfused::SkipsSelector },
    )
}
