//! Types, ids and operands.

use cranelift_entity::entity_impl;

use crate::Lane;

/// The result of one instruction, or a parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ValueId(u32);
entity_impl!(ValueId, "v");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SlotId(u32);
entity_impl!(SlotId, "slot");

/// A function or a piece of data, defined in the program or outside it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Ty {
    /// The result of a comparison. Never in memory.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// An object reference, a byref or a raw pointer: stacks are scanned conservatively, so they need not differ.
    Ptr,
    /// This many lanes.
    Vector(Lane, u8),
}

impl Ty {
    /// The size in bytes.
    pub fn size(self) -> u32 {
        match self {
            Ty::Bool | Ty::I8 => 1,
            Ty::I16 => 2,
            Ty::I32 | Ty::F32 => 4,
            Ty::I64 | Ty::F64 | Ty::Ptr => 8,
            Ty::Vector(..) => self.lane().size() * self.lane_count(),
        }
    }

    pub fn bits(self) -> u32 {
        if self.lane() == Ty::Bool { self.lane_count() } else { self.size() * 8 }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::F32 | Ty::F64)
    }

    pub fn is_int(self) -> bool {
        matches!(self, Ty::Bool | Ty::I8 | Ty::I16 | Ty::I32 | Ty::I64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Operand {
    Value(ValueId),
    /// A constant of any type, as its bits, zero-extended. The null pointer is `Const(Ty::Ptr, 0)`. A vector
    /// has the bits in every lane.
    Const(Ty, u64),
    /// The address of a symbol; for thread-local data, of the current thread's copy.
    Symbol(SymbolId),
    /// The address of a stack slot.
    Slot(SlotId),
}

impl Operand {
    pub const NULL: Operand = Operand::Const(Ty::Ptr, 0);

    /// An integer constant, wrapped to `ty`.
    pub fn int(ty: Ty, value: i64) -> Operand {
        Operand::Const(ty, value as u64 & (u64::MAX >> (64 - ty.lane().bits())))
    }

    pub fn i32(value: i32) -> Operand {
        Operand::int(Ty::I32, value.into())
    }

    pub fn i64(value: i64) -> Operand {
        Operand::int(Ty::I64, value)
    }

    pub fn bool(value: bool) -> Operand {
        Operand::Const(Ty::Bool, value.into())
    }

    /// A floating constant, rounded to `ty`.
    pub fn float(ty: Ty, value: f64) -> Operand {
        Operand::Const(ty, if ty.lane() == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    pub fn as_value(self) -> Option<ValueId> {
        if let Operand::Value(value) = self { Some(value) } else { None }
    }

    pub fn as_symbol(self) -> Option<SymbolId> {
        if let Operand::Symbol(symbol) = self { Some(symbol) } else { None }
    }

    /// The value of an integer or pointer constant, sign-extended.
    pub fn as_signed(self) -> Option<i64> {
        match self {
            Operand::Const(ty, bits) if !ty.uses_vector_register() => {
                let unused = 64 - ty.bits();
                Some((bits << unused) as i64 >> unused)
            }
            _ => None,
        }
    }

    /// The value of an integer or pointer constant, zero-extended.
    pub fn as_unsigned(self) -> Option<u64> {
        match self {
            Operand::Const(ty, bits) if !ty.uses_vector_register() => Some(bits),
            _ => None,
        }
    }
}

impl BlockId {
    pub(crate) const ENTRY: BlockId = BlockId(0);
}
