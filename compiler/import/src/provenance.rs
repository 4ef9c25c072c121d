//! What follows from where an assembly comes from. Each question has its own name, so that a caller says what it relies on.

use cilc_types::AssemblyId;

use crate::context::Context;

impl Context<'_> {
    /// Whether an assembly is part of the framework or of the runtime, and so has members that cilc knows by name.
    pub fn is_platform(&self, assembly: AssemblyId) -> bool {
        assembly == self.options.support || self.types.is_framework(assembly)
    }

    /// Whether its code keeps to rules that CIL does not enforce: it passes no null byref or `this`, throws only
    /// exceptions, and views objects as other types only in ways that `docs/memory-model.md` allows for.
    pub fn is_trusted(&self, assembly: AssemblyId) -> bool {
        self.is_platform(assembly)
    }

    /// Whether `dotnet` runs it optimised from the first call. No program can then count on how long its variables live,
    /// or on the offsets in its frames.
    pub fn is_precompiled(&self, assembly: AssemblyId) -> bool {
        self.is_platform(assembly)
    }
}
