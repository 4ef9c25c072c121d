//! The classes that the core library picks by reflection for a type argument, picked at compile time.
//! Each has a constructor without parameters.

use cilc_types::{Result, TypeId, TypeSystem};

/// The class of `EqualityComparer<T>.Default`.
pub fn default_equality_comparer(types: &TypeSystem, ty: TypeId) -> Result<TypeId> {
    if ty == TypeId::STRING {
        return collection_type(types, "StringEqualityComparer", &[]);
    }
    comparer(types, ty, "System.IEquatable`1", "EqualityComparer`1")
}

/// The class of `Comparer<T>.Default`.
pub fn default_comparer(types: &TypeSystem, ty: TypeId) -> Result<TypeId> {
    comparer(types, ty, "System.IComparable`1", "Comparer`1")
}

/// The class of `ArraySortHelper<TKey>.Default`, or with `values` of `ArraySortHelper<TKey, TValue>.Default`.
pub fn array_sort_helper(types: &TypeSystem, keys: TypeId, values: Option<TypeId>) -> Result<TypeId> {
    let args: Vec<TypeId> = [keys].into_iter().chain(values).collect();
    let prefix = if implements_for_itself(types, keys, "System.IComparable`1")? { "Generic" } else { "" };
    collection_type(types, &format!("{prefix}ArraySortHelper`{}", args.len()), &args)
}

fn comparer(types: &TypeSystem, ty: TypeId, interface: &str, family: &str) -> Result<TypeId> {
    let (prefix, arg) = match types.nullable_inner(ty) {
        Some(inner) => ("Nullable", inner),
        None if implements_for_itself(types, ty, interface)? => ("Generic", ty),
        None if types.is_enum(ty) => ("Enum", ty),
        None => ("Object", ty),
    };
    collection_type(types, &format!("{prefix}{family}"), &[arg])
}

/// Whether `T` is an `interface<T>`, if only by variance.
fn implements_for_itself(types: &TypeSystem, ty: TypeId, interface: &str) -> Result<bool> {
    Ok(types.can_cast(ty, types.instantiate(types.corelib_type(interface)?, &[ty])))
}

fn collection_type(types: &TypeSystem, name: &str, args: &[TypeId]) -> Result<TypeId> {
    Ok(types.instantiate(types.corelib_type(&format!("System.Collections.Generic.{name}"))?, args))
}
