//! The layout of objects, as offsets from a reference. The framework's own code depends on these.

/// Where an object's fields, or a box's value, start. Before them is the pointer to its method table.
pub const FIELDS_OFFSET: u32 = 8;
/// The `u32` length of an array or string. It is below 2^31, unless the array has several dimensions.
pub const LENGTH_OFFSET: u32 = 8;
/// The characters of a string, which a zero character follows.
pub const STRING_DATA_OFFSET: u32 = 12;
/// The elements of a vector. Other arrays have here an `i32` length per dimension, then as many lower bounds.
pub const ARRAY_DATA_OFFSET: u32 = 16;
/// Allocated beyond an array's last element, so that a byref to its end still points into it.
pub const ARRAY_SPARE_BYTES: u32 = 1;
/// What `MethodTable::base_size` counts beyond an object's real size: the header word that CoreCLR has and we lack.
pub const BASE_SIZE_EXCESS: u32 = 8;
/// The least `MethodTable::base_size` of an object.
pub const MIN_BASE_SIZE: u32 = 24;
