//! What `System.Reflection.Emit` asks of its VM, for `corelib/Reflection/Emit`.

mod dynamic_methods;
mod modules;
mod pseudo_attributes;

pub use self::dynamic_methods::{DynamicMethods, adopt_precompiled, ask_for_body, describe};

/// A `ReadOnlySpan<T>`, which C# passes by reference and keeps in place until the call returns.
#[repr(C)]
struct Span {
    start: usize,
    length: u32,
}

impl Span {
    /// # Safety
    /// C# has a span of `T`, or of something laid out alike.
    unsafe fn elements<T>(&self) -> &[T] {
        // SAFETY: by the contract.
        if self.length == 0 {
            &[]
        } else {
            unsafe { std::slice::from_raw_parts(self.start as *const T, self.length as usize) }
        }
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: a span of anything has at least as many bytes as elements.
        unsafe { self.elements() }
    }
}
