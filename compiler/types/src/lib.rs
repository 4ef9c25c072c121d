//! The .NET type system: instantiation, layout, casting and dispatch.
