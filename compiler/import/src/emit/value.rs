//! Values as CIL's evaluation stack sees them, with what is known about them at compile time.

use cilc_ir::{Operand, Region, Ty};
use cilc_types::{FieldId, TypeId};

use crate::repr::Kind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    pub kind: Kind,
    /// For a struct, the address of its bytes, which are always on the stack.
    pub operand: Operand,
    pub fact: Fact,
    /// A reference or address that needs no null check.
    pub non_null: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fact {
    Unknown,
    /// A reference that is null or can be cast to this type.
    Class(TypeId),
    /// A reference that is null or has exactly this type.
    Exact(TypeId),
    /// A box that nothing else refers to yet, and the operand of the value in it.
    Boxed(TypeId, Operand),
    /// An address at which lies a value of this type.
    Points(Storage, TypeId),
    /// A struct that is still in its variable, and must be copied before anything is written.
    Borrowed,
    TypeHandle(TypeId),
    FieldHandle(FieldId),
    /// The code for a virtual call on some object, which takes a struct in its box.
    VirtualCode,
}

/// What kind of memory an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// This frame, or a caller's temporary: no other thread sees it, and it needs no write barrier.
    Stack,
    /// A `ref struct` behind a byref: the same holds, but any write through another byref may change it.
    AnyFrame,
    Shared(Region),
}

impl Storage {
    pub const ANY: Storage = Storage::Shared(Region::Any);

    /// The storage `offset` bytes further on, within the same struct.
    pub fn at(self, offset: u32) -> Storage {
        match self {
            Storage::Shared(Region::Field(start)) => Storage::Shared(Region::Field(start + offset)),
            other => other,
        }
    }

    /// The same memory, accessed in pieces that may straddle its fields.
    pub fn untyped(self) -> Storage {
        match self {
            Storage::Shared(Region::Field(_) | Region::Element(_)) => Storage::ANY,
            other => other,
        }
    }
}

impl Value {
    pub fn new(kind: Kind, operand: Operand) -> Value {
        Value { kind, operand, fact: Fact::Unknown, non_null: false }
    }

    pub fn int32(value: i32) -> Value {
        Value::new(Kind::Int32, Operand::i32(value))
    }

    pub fn native(operand: Operand) -> Value {
        Value::new(Kind::NativeInt, operand)
    }

    pub fn null() -> Value {
        Value::new(Kind::Object, Operand::NULL)
    }

    /// A reference to an object of exactly this type.
    pub fn instance(operand: Operand, class: TypeId) -> Value {
        Value::new(Kind::Object, operand).knowing(Fact::Exact(class)).not_null()
    }

    pub fn knowing(self, fact: Fact) -> Value {
        Value { fact, ..self }
    }

    pub fn not_null(self) -> Value {
        Value { non_null: true, ..self }
    }

    pub fn is_null(self) -> bool {
        self.operand == Operand::Const(Ty::Ptr, 0)
    }

    /// The same value once there are two ways to reach it.
    pub fn shared(self) -> Value {
        match self.fact {
            Fact::Boxed(ty, _) => self.knowing(Fact::Exact(ty)),
            _ => self,
        }
    }

    /// A type that a reference can be cast to.
    pub fn class(self) -> Option<TypeId> {
        match self.fact {
            Fact::Class(ty) | Fact::Exact(ty) | Fact::Boxed(ty, _) => Some(ty),
            _ => None,
        }
    }
}
