//! Builds the runtime and carries it inside the compiler.
