//! The part of the runtime that only open programs carry: the compiler's own type system and importer, run over the
//! assemblies in the executable.
//!
//! | Module | Job |
//! |---|---|
//! | `program` | What the compiler embedded |
//! | `vm` | The type system behind its lock, and the one address of every type, static and method |
//! | `dispatch` | Virtual calls and casts that the compiler did not foresee |
//! | `literals` | String literals and interning |
//! | `code` | Compiles the methods that the build did not, as they are called |
//! | `region` | The addresses of that code, and of the data that `vm` makes |
//! | `allocator` | The rest of the memory of all this |
//! | `unpacking` | The code of all this, which the executable holds compressed |
//! | `recorder` | `CILC_TRACE_INTERPRETED` |
//! | `reflection`, `failure`, `words` | What the framework's reflection asks of its VM |
//! | `assemblies` | The same for assemblies, their loading, their resources, and the methods of stack frames |
//! | `emit` | `System.Reflection.Emit` |
//! | `marshalling` | `Marshal` on types that the program does not name |
//!
//! Functions named `cilc_*` are the interface. A managed exception passes through Rust frames without running their
//! destructors, so nothing here calls managed code while it holds a lock or owns memory.

mod allocator;
mod assemblies;
mod code;
mod dispatch;
mod emit;
mod failure;
mod late_tables;
mod literals;
mod marshalling;
mod program;
mod recorder;
mod reflection;
mod region;
mod residency;
mod unpacking;
mod vm;
mod words;
