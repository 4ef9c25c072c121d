//! CIL instructions with their short forms and typed variants folded together.

use crate::{Primitive, Token};

/// Branch targets are absolute offsets, each known to be the start of an instruction.
#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    Nop,
    Break,
    Dup,
    Pop,

    LoadArg(u16),
    LoadArgAddress(u16),
    StoreArg(u16),
    LoadLocal(u16),
    LoadLocalAddress(u16),
    StoreLocal(u16),

    ConstNull,
    ConstI4(i32),
    ConstI8(i64),
    ConstR4(f32),
    ConstR8(f64),
    LoadString(Token),
    LoadToken(Token),

    Arithmetic(ArithmeticOp),
    Negate,
    Not,
    Compare(Comparison),
    /// `unsigned_source` is the `.un` suffix. `conv.r.un` is an unchecked conversion to `F64` with it.
    Convert {
        to: Primitive,
        checked: bool,
        unsigned_source: bool,
    },
    CheckFinite,

    Branch {
        condition: BranchCondition,
        target: u32,
    },
    Switch(Box<[u32]>),
    Return,

    Call(Token),
    CallVirtual(Token),
    CallIndirect(Token),
    Jump(Token),
    NewObject(Token),
    LoadFunction(Token),
    LoadVirtualFunction(Token),

    /// `ldind.*` and `ldobj`.
    LoadIndirect(Operand),
    /// `stind.*` and `stobj`.
    StoreIndirect(Operand),
    CopyObject(Token),
    InitObject(Token),
    CopyBlock,
    InitBlock,
    LocalAlloc,
    SizeOf(Token),

    LoadField(Token),
    LoadFieldAddress(Token),
    StoreField(Token),
    LoadStatic(Token),
    LoadStaticAddress(Token),
    StoreStatic(Token),

    NewArray(Token),
    LoadLength,
    LoadElement(Operand),
    LoadElementAddress(Token),
    StoreElement(Operand),

    Box(Token),
    Unbox(Token),
    UnboxAny(Token),
    CastClass(Token),
    IsInstance(Token),

    Throw,
    Rethrow,
    Leave(u32),
    /// Also spelled `endfault`.
    EndFinally,
    EndFilter,

    MakeRefAny(Token),
    RefAnyValue(Token),
    RefAnyType,
    ArgList,

    // Prefixes, which apply to the next instruction.
    Constrained(Token),
    Readonly,
    Tail,
    Unaligned(u8),
    Volatile,
    /// `no.`, with the checks that may be skipped.
    NoCheck(u8),
}

/// The type that a load or store moves. The `.ref` forms give `Primitive::Object`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Primitive(Primitive),
    Type(Token),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArithmeticOp {
    Add(Overflow),
    Sub(Overflow),
    Mul(Overflow),
    Div,
    DivUnsigned,
    Rem,
    RemUnsigned,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    ShrUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Wrap,
    CheckSigned,
    CheckUnsigned,
}

/// `Un` means unsigned for integers, and "or unordered" for floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    NeUn,
    Lt,
    LtUn,
    Le,
    LeUn,
    Gt,
    GtUn,
    Ge,
    GeUn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchCondition {
    Always,
    True,
    False,
    Compare(Comparison),
}

impl Instruction {
    /// The offsets that this instruction may branch to, besides the next one.
    pub fn targets(&self) -> &[u32] {
        match self {
            Self::Branch { target, .. } | Self::Leave(target) => std::slice::from_ref(target),
            Self::Switch(targets) => targets,
            _ => &[],
        }
    }

    /// Whether control can reach the next instruction.
    pub fn falls_through(&self) -> bool {
        !matches!(
            self,
            Self::Branch { condition: BranchCondition::Always, .. }
                | Self::Return
                | Self::Jump(_)
                | Self::Throw
                | Self::Rethrow
                | Self::Leave(_)
                | Self::EndFinally
                | Self::EndFilter
        )
    }

    /// The metadata token in the operand, if there is one.
    pub fn token(&self) -> Option<Token> {
        use Instruction::*;
        match *self {
            LoadIndirect(operand) | StoreIndirect(operand) | LoadElement(operand) | StoreElement(operand) => {
                match operand {
                    Operand::Type(token) => Some(token),
                    Operand::Primitive(_) => None,
                }
            }
            LoadString(token)
            | LoadToken(token)
            | Call(token)
            | CallVirtual(token)
            | CallIndirect(token)
            | Jump(token)
            | NewObject(token)
            | LoadFunction(token)
            | LoadVirtualFunction(token)
            | CopyObject(token)
            | InitObject(token)
            | SizeOf(token)
            | LoadField(token)
            | LoadFieldAddress(token)
            | StoreField(token)
            | LoadStatic(token)
            | LoadStaticAddress(token)
            | StoreStatic(token)
            | NewArray(token)
            | LoadElementAddress(token)
            | Box(token)
            | Unbox(token)
            | UnboxAny(token)
            | CastClass(token)
            | IsInstance(token)
            | MakeRefAny(token)
            | RefAnyValue(token)
            | Constrained(token) => Some(token),
            _ => None,
        }
    }
}
