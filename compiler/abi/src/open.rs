//! What an open program carries besides its [`ProgramRecord`](crate::program::ProgramRecord), and what its compiled
//! code asks of `runtime-lib/dynamic`.

use core::sync::atomic::AtomicUsize;

use crate::program::Table;

/// The symbol of the [`OpenProgramRecord`].
pub const OPEN_PROGRAM: &str = "cilc_open_program";
/// `extern "C" fn(method_table, selector) -> code`, which also enters the answer in the class's [late table](LateEntry).
pub const DISPATCH: &str = "cilc_dispatch";
/// Where a function that was left uncompiled jumps at first, with its arguments in place and its [`DeferredCell`] in `r11`.
pub const ENTER_DEFERRED: &str = "cilc_enter_deferred";
/// Marks a frame's [number](crate::trace::method_flags::NUMBERED) as a position among the [`GeneratedMethod`]s.
pub const GENERATED_FRAME: u32 = 1 << 30;

#[repr(C)]
pub struct DeferredCell {
    /// Where the function jumps.
    pub code: AtomicUsize,
    pub function: usize,
}

/// The code of a `DynamicMethod` that a training run saw.
#[repr(C)]
pub struct GeneratedMethod {
    /// That of its description.
    pub digest: [u8; 20],
    pub code: usize,
}

/// An entry of a class's *late table*, the dispatch table that is filled in as the program runs.
///
/// The word at a selector's address is the byte offset of its entry in every such table. The first entry has the table's
/// size in bytes in the place of a selector. An entry is good if both of its words are set, which each is only once.
#[derive(Default)]
#[repr(C)]
pub struct LateEntry {
    pub selector: AtomicUsize,
    pub code: AtomicUsize,
}

#[repr(C)]
pub struct OpenProgramRecord {
    /// [`EmbeddedAssembly`]s.
    pub assemblies: Table,
    /// UTF-8: the names, in lower case, of the framework's assemblies that are not among those, each between commas.
    pub left_out: Table,
    /// [`ReferenceAssembly`]s.
    pub reference_assemblies: Table,
    /// The bytes of the directory, which names what was compiled.
    pub directory: Table,
    /// For each name in the directory, its address or zero.
    pub addresses: Table,
    /// [`GeneratedMethod`]s, by rising digest.
    pub generated: Table,
    /// The position among the assemblies of the input.
    pub input: u32,
    /// The same for the runtime's C#.
    pub support: u32,
    /// The size in bytes of `Vector<T>`.
    pub vector_size: u32,
    /// Not zero if managed functions pop their own stack arguments, so that any tail call can be a jump.
    pub callee_pops: u32,
}

/// An assembly of the application that has no code, so that asking for it is an error.
#[repr(C)]
pub struct ReferenceAssembly {
    /// UTF-8 that ends with a zero byte.
    pub name: usize,
    pub version: [u16; 4],
}

/// Text is UTF-8 that ends with a zero byte.
#[repr(C)]
pub struct EmbeddedAssembly {
    pub name: usize,
    /// Empty but for a satellite assembly.
    pub culture: usize,
    /// The bytes of a packed image.
    pub image: Table,
    pub is_framework: u32,
    /// Not zero if nothing in the program refers to it, so that it counts as loaded only once it is asked for.
    pub is_spare: u32,
}

/// The class of an exception that a query of reflection wants thrown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum FailureClass {
    Argument,
    BadImageFormat,
    FileLoad,
    FileNotFound,
    MissingField,
    MissingMethod,
    TypeLoad,
    Verification,
}

/// The addresses that go with a method.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Entry {
    /// Its own code. For a constructor of `string`, that of the static method that does the work.
    Direct,
    /// The same for `this` as an object, which for a struct is a box.
    OnObject,
    /// Takes `this` as the first argument of a delegate, which may be null or of a class that overrides the method.
    Open,
    /// What `RuntimeMethodHandle.GetFunctionPointer` gives.
    FunctionPointer,
    /// Null unless what the method runs depends on the object.
    Selector,
    /// Calls `Direct` with a list of arguments.
    Invoker,
    /// For a delegate's `Invoke`: drops the delegate from the arguments, and goes on to its `_methodPtrAux`.
    Shift,
}
