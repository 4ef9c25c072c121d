//! The bits of the tables' flag columns (ECMA-335 II.23.1).

pub mod type_def {
    pub const VISIBILITY_MASK: u32 = 0x7;
    pub const PUBLIC: u32 = 0x1;
    pub const NESTED_PUBLIC: u32 = 0x2;
    pub const SEQUENTIAL_LAYOUT: u32 = 0x8;
    pub const EXPLICIT_LAYOUT: u32 = 0x10;
    pub const INTERFACE: u32 = 0x20;
    pub const ABSTRACT: u32 = 0x80;
    pub const SEALED: u32 = 0x100;
    pub const IMPORT: u32 = 0x1000;
    pub const UNICODE_CLASS: u32 = 0x1_0000;
    pub const AUTO_CLASS: u32 = 0x2_0000;
    pub const BEFORE_FIELD_INIT: u32 = 0x10_0000;

    pub fn is_nested(flags: u32) -> bool {
        flags & VISIBILITY_MASK >= NESTED_PUBLIC
    }
}

pub mod field {
    pub const ACCESS_MASK: u16 = 0x7;
    pub const PRIVATE: u16 = 0x1;
    pub const PUBLIC: u16 = 0x6;
    pub const STATIC: u16 = 0x10;
    pub const INIT_ONLY: u16 = 0x20;
    pub const LITERAL: u16 = 0x40;
    pub const HAS_RVA: u16 = 0x100;
}

pub mod method {
    pub const ACCESS_MASK: u16 = 0x7;
    pub const PRIVATE: u16 = 0x1;
    pub const FAMILY_AND_ASSEMBLY: u16 = 0x2;
    pub const ASSEMBLY: u16 = 0x3;
    pub const FAMILY: u16 = 0x4;
    pub const FAMILY_OR_ASSEMBLY: u16 = 0x5;
    pub const PUBLIC: u16 = 0x6;
    pub const STATIC: u16 = 0x10;
    pub const FINAL: u16 = 0x20;
    pub const VIRTUAL: u16 = 0x40;
    pub const NEW_SLOT: u16 = 0x100;
    /// Only a method that can access this one overrides it.
    pub const STRICT: u16 = 0x200;
    pub const ABSTRACT: u16 = 0x400;
    pub const SPECIAL_NAME: u16 = 0x800;
    pub const RUNTIME_SPECIAL_NAME: u16 = 0x1000;
    pub const PINVOKE: u16 = 0x2000;
}

pub mod method_impl {
    pub const CODE_TYPE_MASK: u16 = 0x3;
    pub const IL: u16 = 0x0;
    /// The runtime supplies the body, as for a delegate's members.
    pub const RUNTIME: u16 = 0x3;
    pub const NO_INLINING: u16 = 0x8;
    pub const SYNCHRONIZED: u16 = 0x20;
    pub const NO_OPTIMIZATION: u16 = 0x40;
    pub const PRESERVE_SIG: u16 = 0x80;
    pub const AGGRESSIVE_INLINING: u16 = 0x100;
    pub const AGGRESSIVE_OPTIMIZATION: u16 = 0x200;
    pub const INTERNAL_CALL: u16 = 0x1000;
}

pub mod param {
    pub const IN: u16 = 0x1;
    pub const OUT: u16 = 0x2;
    pub const OPTIONAL: u16 = 0x10;
}

pub mod generic_param {
    pub const COVARIANT: u16 = 0x1;
    pub const CONTRAVARIANT: u16 = 0x2;
    pub const REFERENCE_TYPE: u16 = 0x4;
    pub const VALUE_TYPE: u16 = 0x8;
    pub const DEFAULT_CONSTRUCTOR: u16 = 0x10;
    pub const ALLOW_BYREF_LIKE: u16 = 0x20;
}

pub mod pinvoke {
    pub const EXACT_SPELLING: u16 = 0x1;
    pub const CHAR_SET_MASK: u16 = 0x6;
    pub const CHAR_SET_ANSI: u16 = 0x2;
    pub const CHAR_SET_UNICODE: u16 = 0x4;
    pub const CHAR_SET_AUTO: u16 = 0x6;
    pub const SET_LAST_ERROR: u16 = 0x40;
}

pub mod semantics {
    pub const SETTER: u16 = 0x1;
    pub const GETTER: u16 = 0x2;
}
