//! The ids that a [`crate::TypeSystem`] hands out. Their order is that of first use.

use cilc_metadata::{FieldRow, MethodDefRow, Primitive, TypeDefRow};

macro_rules! dense_ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// Ids count up from zero, so this can index a side table.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl cranelift_entity::EntityRef for $name {
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

dense_ids! {
    AssemblyId
    /// A type, with all of its type arguments.
    TypeId
    /// A method of one exact type, with all of its own type arguments.
    MethodId
}

impl AssemblyId {
    /// `System.Private.CoreLib`.
    pub const CORELIB: Self = Self(0);
}

impl TypeId {
    pub const VOID: Self = Self::primitive(Primitive::Void);
    pub const BOOL: Self = Self::primitive(Primitive::Bool);
    pub const CHAR: Self = Self::primitive(Primitive::Char);
    pub const I8: Self = Self::primitive(Primitive::I8);
    pub const U8: Self = Self::primitive(Primitive::U8);
    pub const I16: Self = Self::primitive(Primitive::I16);
    pub const U16: Self = Self::primitive(Primitive::U16);
    pub const I32: Self = Self::primitive(Primitive::I32);
    pub const U32: Self = Self::primitive(Primitive::U32);
    pub const I64: Self = Self::primitive(Primitive::I64);
    pub const U64: Self = Self::primitive(Primitive::U64);
    pub const F32: Self = Self::primitive(Primitive::F32);
    pub const F64: Self = Self::primitive(Primitive::F64);
    pub const ISIZE: Self = Self::primitive(Primitive::ISize);
    pub const USIZE: Self = Self::primitive(Primitive::USize);
    pub const STRING: Self = Self::primitive(Primitive::String);
    pub const OBJECT: Self = Self::primitive(Primitive::Object);
    pub const TYPED_REFERENCE: Self = Self::primitive(Primitive::TypedReference);

    /// The primitives are interned first, in the order of [`Primitive::ALL`].
    pub const fn primitive(primitive: Primitive) -> Self {
        let mut index = 0;
        while Primitive::ALL[index] as u8 != primitive as u8 {
            index += 1;
        }
        Self(index as u32)
    }

    pub fn as_primitive(self) -> Option<Primitive> {
        Primitive::ALL.get(self.index()).copied()
    }
}

/// A type definition, whatever its type arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeDefId {
    pub assembly: AssemblyId,
    pub row: TypeDefRow,
}

/// A method definition, whatever its owner's type arguments or its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MethodDefId {
    pub assembly: AssemblyId,
    pub row: MethodDefRow,
}

/// A field of one exact type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldId {
    /// The type that declares the field.
    pub owner: TypeId,
    pub assembly: AssemblyId,
    pub row: FieldRow,
}
