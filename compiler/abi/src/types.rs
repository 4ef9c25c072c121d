//! Type descriptors. The framework reads [`MethodTable`], [`AuxiliaryData`] and the start of [`TypeDesc`], so the
//! fields that it declares keep CoreCLR's offsets. Addresses are `usize`, since the compiler only needs the offsets.

/// Describes a class, value type, interface or array. Its dispatch table follows it: a code address per selector.
#[repr(C)]
pub struct MethodTable {
    /// See [`flags`]. For arrays and strings, the low half is the size of an element.
    pub flags: u32,
    pub base_size: u32,
    /// The number of entries in the dispatch table.
    pub dispatch_length: u32,
    /// See [`origin`].
    pub origin: u16,
    pub interface_count: u16,
    pub parent: usize,
    /// Where the references are: in the fields of an object or box, or in each element of an array.
    pub references: ReferenceMap,
    pub auxiliary: usize,
    pub record: usize,
    /// Arrays: the element's type handle. `Nullable<T>`: a pointer to a pointer to the method table of `T`.
    pub element: usize,
    /// The method tables of the interfaces that the program can ask about. `Nullable<T>` has here instead the `u32`
    /// offset and the `u32` size of its value.
    pub interfaces: usize,
}

/// With the low bit set, a bitmap in which bit `n + 1` marks word `n`. Otherwise null for no references, or the address
/// of a `u32` count followed by as many `u32` byte offsets. Both are relative to the first field, or to the element.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct ReferenceMap(pub usize);

pub mod flags {
    pub const HAS_COMPONENT_SIZE: u32 = 0x8000_0000;
    pub const CONTAINS_GENERIC_VARIABLES: u32 = 0x2000_0000;
    /// CoreCLR's bit for `IDynamicInterfaceCastable`. On an interface, it marks an implementation for such objects.
    pub const DYNAMICALLY_CASTABLE: u32 = 0x1000_0000;
    pub const CONTAINS_REFERENCES: u32 = 0x0100_0000;
    pub const HAS_FINALIZER: u32 = 0x0010_0000;

    pub const CATEGORY_MASK: u32 = 0x000F_0000;
    pub const STRUCT: u32 = 0x0004_0000;
    pub const NULLABLE: u32 = 0x0005_0000;
    pub const ENUM: u32 = 0x0006_0000;
    pub const PRIMITIVE: u32 = 0x0007_0000;
    pub const MULTI_DIMENSIONAL_ARRAY: u32 = 0x0008_0000;
    pub const VECTOR: u32 = 0x000A_0000;
    pub const INTERFACE: u32 = 0x000C_0000;

    // Only without a component size.
    pub const BYREF_LIKE: u32 = 0x1000;
    pub const HAS_DEFAULT_CONSTRUCTOR: u32 = 0x0200;
    pub const GENERIC_INSTANTIATION: u32 = 0x0010;
    pub const GENERIC_DEFINITION: u32 = 0x0030;
}

/// Where a method table comes from. In a closed program all are `ANALYZED`.
pub mod origin {
    /// Its dispatch table answers every virtual call and type test of compiled code.
    pub const ANALYZED: u16 = 0;
    /// Compiled, though no compiled code makes an instance. It has only a late table.
    pub const UNCONSTRUCTED: u16 = 1;
    /// Made at run time, with only a late table.
    pub const RUN_TIME: u16 = 2;
}

/// The writable part of a method table.
#[repr(C)]
pub struct AuxiliaryData {
    pub flags: u32,
    /// Null, or the first [`LateEntry`](crate::open::LateEntry). The framework never reads what CoreCLR keeps here.
    pub late_table: usize,
    /// The `RuntimeType`: static if the program has a `typeof` for it, else null until first needed.
    pub runtime_type: usize,
}

pub mod auxiliary_flags {
    pub const INITIALIZED: u32 = 0x1;
    pub const BITWISE_EQUALITY_CHECKED: u32 = 0x2;
    pub const BITWISE_EQUALITY: u32 = 0x4;
    pub const STREAM_OVERRIDES_CHECKED: u32 = 0x400;
    pub const STREAM_READ_OVERRIDDEN: u32 = 0x800;
    pub const STREAM_WRITE_OVERRIDDEN: u32 = 0x1000;
}

/// Describes a pointer, byref, function pointer or generic parameter.
#[repr(C)]
pub struct TypeDesc {
    /// The `CorElementType`.
    pub element_type: u32,
    pub runtime_type: usize,
    /// The type handle of what a pointer or byref points to.
    pub pointee: usize,
    pub record: usize,
}

/// A type handle is the address of a [`MethodTable`], or that of a [`TypeDesc`] plus this.
pub const TYPE_DESC_TAG: u32 = 2;

/// What a closed program knows of a type. Text is UTF-8 that ends with a zero byte.
///
/// Arrays, pointers and byrefs have no names, since theirs follow from their element. An instantiation has the names,
/// assembly, declaring type and variances of its definition. A function pointer's name is its whole text.
#[repr(C)]
pub struct TypeRecord {
    /// `TypeAttributes`.
    pub attributes: u32,
    /// The `CorElementType`: `CLASS` for every class, the primitive's own for a primitive, the underlying one for an enum.
    pub element_type: u8,
    /// See [`record_flags`].
    pub flags: u8,
    pub argument_count: u16,
    pub metadata_token: u32,
    pub member_count: u32,
    pub name: usize,
    /// As in metadata: empty for a nested type.
    pub namespace: usize,
    /// An [`AssemblyRecord`].
    pub assembly: usize,
    /// The type handle of the enclosing type's definition.
    pub declaring_type: usize,
    /// For an instantiation, the type handle of its definition.
    pub definition: usize,
    /// Type handles: the arguments of an instantiation, the parameters of a definition.
    pub arguments: usize,
    /// A byte per parameter (0 invariant, 1 covariant, 2 contravariant), or null if none is variant.
    pub variances: usize,
    /// For an enum, its [`EnumMember`]s in declaration order. For a struct that relies on the `Equals` or
    /// `GetHashCode` of `ValueType`, its [`FieldRecord`]s.
    pub members: usize,
    /// A managed function that runs the static constructor if need be. Null if the type has none, or no `typeof`.
    pub initializer: usize,
    /// The parameterless constructor, a managed function that takes the object, or a byref to the value. Null unless
    /// the program reaches `Demands.Activation`.
    pub default_constructor: usize,
    /// For a value type, its `sizeof`, which `MethodTable::base_size` has only rounded up.
    pub value_size: u32,
}

pub mod record_flags {
    /// The dispatch table is filled in, so the type may be allocated or boxed.
    pub const CONSTRUCTED: u8 = 0x1;
    pub const FLAGS_ENUM: u8 = 0x2;
    /// The parameterless constructor is not public.
    pub const HIDDEN_DEFAULT_CONSTRUCTOR: u8 = 0x4;
    pub const INLINE_ARRAY: u8 = 0x8;
}

#[repr(C)]
pub struct EnumMember {
    /// Zero-extended from the underlying type.
    pub value: u64,
    pub name: usize,
}

#[repr(C)]
pub struct FieldRecord {
    pub offset: u64,
    /// A type handle: `object` for every reference, `nuint` for every pointer.
    pub field_type: usize,
}

/// Writable, and a root.
#[repr(C)]
pub struct AssemblyRecord {
    /// The `RuntimeAssembly`, null until first needed.
    pub exposed_assembly: usize,
    /// The `RuntimeModule`, null until first needed.
    pub exposed_module: usize,
    pub simple_name: usize,
    /// With version, culture and public key token.
    pub full_name: usize,
    pub is_framework: bool,
    /// The `DllImportSearchPath` that an attribute gives it, or else -1.
    pub search_path: i32,
}
