//! Compiles IR to x86-64 objects with LLVM.
