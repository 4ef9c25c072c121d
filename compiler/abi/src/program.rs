//! The one record through which the runtime finds everything else in a program.

/// The symbol of the [`ProgramRecord`].
pub const PROGRAM: &str = "cilc_program";
/// The symbols of the managed start-up of an executable and of a library, which the runtime calls once.
pub const STARTS: [&str; 2] = ["cilc_start", "cilc_start_library"];
/// The section of `Storage::Root` data, which the collector scans word by word.
pub const ROOTS_SECTION: &str = "cilc_roots";
/// The section of `Storage::Collectable` data: whole objects, aligned to words, with only zeroes between them.
pub const COLLECTABLE_SECTION: &str = "cilc_objects";

/// The dynamic tags of the packed relocations that the runtime applies itself. They are Android's numbers for `DT_RELR`
/// and `DT_RELRSZ`, which glibc ignores.
pub const PACKED_RELOCATIONS_TAG: u64 = 0x6fff_e000;
pub const PACKED_RELOCATIONS_SIZE_TAG: u64 = 0x6fff_e001;

/// Text is UTF-8 that ends with a zero byte.
#[repr(C)]
pub struct ProgramRecord {
    /// The name of the `--cpu` level, for the message when the processor falls short.
    pub cpu_name: usize,
    /// The instruction sets that the code needs: names such as `avx2`, separated by commas.
    pub cpu_features: usize,
    /// The `AssemblyRecord` of the input.
    pub entry_assembly: usize,
    /// [`Property`]s for `AppContext`.
    pub properties: Table,
    /// [`EmbeddedLibrary`]s.
    pub libraries: Table,
    /// The type handle of every array, pointer and byref type, so that one made at run time is never a duplicate.
    pub array_types: Table,
    /// Every string literal, if the program interns strings; otherwise empty.
    pub literals: Table,
    /// The method table to copy, dispatch table included, for a vector type made at run time. Null unless the program
    /// can make one.
    pub vector_template: usize,
    /// The same for other arrays.
    pub array_template: usize,
}

#[repr(C)]
pub struct Table {
    pub entries: usize,
    pub count: usize,
}

#[repr(C)]
pub struct Property {
    pub key: usize,
    pub value: usize,
}

/// One of the framework's native libraries.
#[repr(C)]
pub struct EmbeddedLibrary {
    /// As P/Invokes name it: `libSystem.Native`.
    pub name: usize,
    /// The file as one DEFLATE stream, or else as one block of LZ4.
    pub bytes: usize,
    pub size: usize,
    pub file_size: u32,
    pub is_deflated: u32,
}
