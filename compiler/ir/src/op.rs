//! The instructions.

use strum::{Display, EnumString};

use crate::{BlockId, Builtin, MachineOp, Operand, Signature, SymbolId, Ty, VectorOp};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Op {
    /// Both operands and the result have one type.
    Binary(BinaryOp, Operand, Operand),
    Unary(UnaryOp, Operand),
    /// Gives a `Bool`. Pointers compare as unsigned integers.
    Compare(Predicate, Operand, Operand),
    /// Converts to the type of the result.
    Convert(Conversion, Operand),
    Select {
        condition: Operand,
        if_true: Operand,
        if_false: Operand,
    },
    /// Gives the wrapped result, then a `Bool` that says whether it overflowed.
    Overflowing(OverflowOp, Operand, Operand),
    Builtin(Builtin, Vec<Operand>),
    Vector(VectorOp, Vec<Operand>),
    Machine(MachineOp, Vec<Operand>),

    /// `base + index * scale`, with an `I64` index. `in_bounds` promises that `base` has passed its null check, and that
    /// the address stays within one object.
    Offset {
        base: Operand,
        index: Operand,
        scale: u32,
        in_bounds: bool,
    },
    Load(Operand, Access),
    Store {
        address: Operand,
        value: Operand,
        access: Access,
    },
    /// Copies `size` (an `I64`) bytes with no write barrier. The ranges are equal or disjoint unless `overlapping`.
    Copy {
        to: Operand,
        from: Operand,
        size: Operand,
        overlapping: bool,
    },
    /// Sets `size` (an `I64`) bytes to `byte` (an `I8`).
    Fill {
        to: Operand,
        byte: Operand,
        size: Operand,
    },
    /// Sequentially consistent; gives the old value. A `Ptr` value is a reference, and gets the write barrier.
    Atomic {
        op: AtomicOp,
        address: Operand,
        value: Operand,
    },
    /// As `Atomic`.
    CompareExchange {
        address: Operand,
        expected: Operand,
        value: Operand,
    },
    Fence(Fence),
    /// Reserves `size` (an `I64`) bytes, aligned to 16, until the function returns.
    StackAlloc(Operand),

    /// A zeroed object of `size` bytes, its type word included and set. May throw.
    NewObject {
        method_table: Operand,
        size: u32,
    },
    /// A zeroed array or string of `header_size + length * element_size` bytes, with its type word and length set.
    /// `length` is an `I32` that is not negative; `header_size` includes any spare bytes at the end. May throw.
    NewArray {
        method_table: Operand,
        length: Operand,
        element_size: u32,
        header_size: u32,
    },
    /// Keeps an object alive up to this point.
    KeepAlive(Operand),

    /// If the `Bool` is true, calls `thrower`, a managed function without parameters that does not return.
    Check {
        kind: CheckKind,
        fails: Operand,
        thrower: SymbolId,
    },
    /// Tells the optimiser that the `Bool` is true.
    Assume(Operand),
    /// Calls `initializer`, a managed function without parameters, unless the `I32` at `state` is zero.
    EnsureInitialized {
        state: SymbolId,
        initializer: SymbolId,
    },
    Call(Box<Call>),
    /// A high operation: the code that the object (not null) has for a selector.
    Dispatch {
        object: Operand,
        selector: SymbolId,
        /// The type that the CIL gives the object here, as in [`crate::Annotation::Declared`].
        receiver: Option<SymbolId>,
    },
    /// A high operation: the object if it can be cast to the type that has this method table, and otherwise null.
    IsInstance {
        object: Operand,
        tested: SymbolId,
        search: TypeSearch,
    },
    /// The exception being unwound. Only as the first instruction of a landing block.
    CaughtException,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Call {
    pub callee: Operand,
    /// May differ from a symbol's own in its promises, but not in types or convention.
    pub signature: Signature,
    pub args: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Terminator {
    /// With the values of the target's parameters. No other edge may lead to a block that has any.
    Jump(BlockId, Vec<Operand>),
    Branch {
        condition: Operand,
        if_true: BlockId,
        if_false: BlockId,
        hint: Option<Likely>,
    },
    /// Goes to `targets[index]`, or to `default` if the `I32` is out of range.
    Switch {
        index: Operand,
        targets: Vec<BlockId>,
        default: BlockId,
        /// How often a profile saw each target taken, and then the default. Empty if that is not known.
        counts: Vec<u64>,
    },
    Return(Vec<Operand>),
    /// Calls and returns in constant stack. Both functions are managed, with the same results.
    TailCall(Box<Call>),
    /// Goes on unwinding this exception in the caller.
    Resume(Operand),
    Unreachable,
}

/// Which way a branch goes: nearly always one, or as a profile saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Likely {
    True,
    False,
    /// The times that it was true, and false.
    Counted([u64; 2]),
}

/// Integer operations wrap. Division requires a divisor that is not zero and a quotient that fits; a shift requires a
/// count below the width. `Add`, `Sub`, `Mul`, `Div` and `Rem` also apply to floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    DivUnsigned,
    RemUnsigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum OverflowOp {
    Add,
    AddUnsigned,
    Sub,
    SubUnsigned,
    Mul,
    MulUnsigned,
}

/// As in CIL, on floats `Ne` and the `Un` forms also hold when an operand is NaN; on integers `Un` means unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum Predicate {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    LtUn,
    LeUn,
    GtUn,
    GeUn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum Conversion {
    Truncate,
    SignExtend,
    ZeroExtend,
    SignedToFloat,
    UnsignedToFloat,
    /// Saturates; NaN gives zero.
    FloatToSigned,
    /// Saturates; NaN gives zero.
    FloatToUnsigned,
    FloatToFloat,
    /// The same bits as another type of the same size, pointers included.
    Reinterpret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum AtomicOp {
    Exchange,
    Add,
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum Fence {
    Acquire,
    Release,
    Full,
}

/// What answers a type test if the program's tables cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum TypeSearch {
    /// The base classes of the object's class.
    Parents,
    /// The interfaces that its class lists.
    Interfaces,
    /// The rules for variance and for arrays.
    Rules,
    /// Any of those, for a cast to an interface. An object that decides this for itself may then throw its own exception.
    Cast,
}

/// An address below this counts as null, as it does on `dotnet`: it is a field or an element of a null pointer.
pub const NULL_PAGE_SIZE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[strum(serialize_all = "snake_case")]
pub enum CheckKind {
    Null,
    Bounds,
    DivideByZero,
    Overflow,
}

/// How a load or store touches memory. No alignment is promised, except for references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Access {
    pub region: Region,
    /// Other threads may use the memory, so a scalar is accessed whole, and no more often than the program says.
    pub shared: bool,
    /// An object reference that may lie in the heap. Its store publishes the object, and has a write barrier.
    pub reference: bool,
    /// A load acquires and a store releases; neither is removed.
    pub volatile: bool,
}

impl Access {
    pub const ANY: Access = Access::of(Region::Any);

    pub const fn of(region: Region) -> Access {
        Access { region, shared: false, reference: false, volatile: false }
    }
}

/// Alias information: accesses to different regions never overlap, except as stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Region {
    /// Through a byref or pointer. Overlaps every region that can be written.
    Any,
    /// The field at this offset of an object.
    Field(u32),
    /// An element of an array of primitives or references.
    Element(Ty),
    /// Part of an element of an array of structs.
    StructElement,
    Static,
    /// The type word of an object. Fixed at allocation.
    TypeWord,
    /// The length of an array or string, an `I32` that is not negative. Fixed at allocation.
    Length,
    /// Never written while the program can see it: dispatch tables, and the dimensions of an array.
    Constant,
}

impl Region {
    /// Whether the memory keeps one value for as long as the program can see it.
    pub fn is_fixed(self) -> bool {
        matches!(self, Region::TypeWord | Region::Length | Region::Constant)
    }
}

impl Predicate {
    /// The test that holds of two integers or pointers just when this one fails.
    pub fn negated(self) -> Predicate {
        use Predicate::*;
        let opposites = [(Eq, Ne), (Lt, Ge), (Le, Gt), (LtUn, GeUn), (LeUn, GtUn)];
        let mut both_ways = opposites.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
        both_ways.find(|&(own, _)| own == self).map_or(self, |(_, opposite)| opposite)
    }
}

impl Op {
    /// Calls `visit` on every operand. Symbols named outside operands are visited by [`Op::for_each_symbol`].
    pub fn for_each_operand_mut(&mut self, visit: &mut impl FnMut(&mut Operand)) {
        for_each_operand!(self, visit, iter_mut, &mut);
    }

    pub fn for_each_operand(&self, visit: &mut impl FnMut(&Operand)) {
        for_each_operand!(self, visit, iter, &);
    }

    pub fn for_each_symbol(&self, visit: &mut impl FnMut(SymbolId)) {
        match *self {
            Op::Check { thrower: symbol, .. }
            | Op::Dispatch { selector: symbol, .. }
            | Op::IsInstance { tested: symbol, .. } => visit(symbol),
            Op::EnsureInitialized { state, initializer } => [state, initializer].into_iter().for_each(&mut *visit),
            _ => {}
        }
        self.for_each_operand(&mut |operand| {
            if let Operand::Symbol(symbol) = *operand {
                visit(symbol);
            }
        });
    }

    pub fn may_throw(&self) -> bool {
        match self {
            Op::Call(call) => !call.signature.never_throws,
            Op::Check { .. } | Op::EnsureInitialized { .. } | Op::NewObject { .. } | Op::NewArray { .. } => true,
            // An object may run its own code to say whether it has an interface.
            Op::IsInstance { search, .. } => *search != TypeSearch::Parents,
            _ => false,
        }
    }

    /// Whether the instruction can go when its results are unused.
    pub fn is_removable(&self) -> bool {
        match self {
            Op::Load(_, access) => !access.volatile,
            Op::Binary(..) | Op::Unary(..) | Op::Compare(..) | Op::Convert(..) | Op::Select { .. } => true,
            Op::Overflowing(..) | Op::Builtin(..) | Op::Offset { .. } | Op::Dispatch { .. } => true,
            Op::NewObject { .. } | Op::Vector(..) => true,
            Op::Machine(op, _) => op.is_pure(),
            _ => false,
        }
    }
}

/// The body of both the shared and the mutable operand visitor.
macro_rules! for_each_operand {
    ($op:ident, $visit:ident, $iter:ident, $($borrow:tt)+) => {
        match $op {
            Op::Unary(_, a)
            | Op::Convert(_, a)
            | Op::Load(a, _)
            | Op::StackAlloc(a)
            | Op::KeepAlive(a)
            | Op::Assume(a)
            | Op::NewObject { method_table: a, .. }
            | Op::Check { fails: a, .. }
            | Op::IsInstance { object: a, .. }
            | Op::Dispatch { object: a, .. } => $visit(a),
            Op::Binary(_, a, b)
            | Op::Compare(_, a, b)
            | Op::Overflowing(_, a, b)
            | Op::Offset { base: a, index: b, .. }
            | Op::Store { address: a, value: b, .. }
            | Op::Atomic { address: a, value: b, .. }
            | Op::NewArray { method_table: a, length: b, .. } => [a, b].into_iter().for_each($visit),
            Op::Select { condition: a, if_true: b, if_false: c }
            | Op::Copy { to: a, from: b, size: c, .. }
            | Op::Fill { to: a, byte: b, size: c }
            | Op::CompareExchange { address: a, expected: b, value: c } => [a, b, c].into_iter().for_each($visit),
            Op::Builtin(_, args) | Op::Vector(_, args) | Op::Machine(_, args) => args.$iter().for_each($visit),
            Op::Call(call) => {
                $visit($($borrow)+ call.callee);
                call.args.$iter().for_each($visit);
            }
            Op::Fence(_) | Op::EnsureInitialized { .. } | Op::CaughtException => {}
        }
    };
}
use for_each_operand;

macro_rules! for_each_terminator_operand {
    ($terminator:ident, $visit:ident, $iter:ident, $($borrow:tt)+) => {
        match $terminator {
            Terminator::Branch { condition: a, .. } | Terminator::Switch { index: a, .. } | Terminator::Resume(a) => {
                $visit(a)
            }
            Terminator::Jump(_, values) | Terminator::Return(values) => values.$iter().for_each($visit),
            Terminator::TailCall(call) => {
                $visit($($borrow)+ call.callee);
                call.args.$iter().for_each($visit);
            }
            Terminator::Unreachable => {}
        }
    };
}

macro_rules! for_each_successor {
    ($terminator:ident, $visit:ident, $iter:ident) => {
        match $terminator {
            Terminator::Jump(target, _) => $visit(target),
            Terminator::Branch { if_true, if_false, .. } => [if_true, if_false].into_iter().for_each($visit),
            Terminator::Switch { targets, default, .. } => targets.$iter().chain([default]).for_each($visit),
            Terminator::Return(_) | Terminator::TailCall(_) | Terminator::Resume(_) | Terminator::Unreachable => {}
        }
    };
}

impl Terminator {
    pub fn for_each_operand(&self, visit: &mut impl FnMut(&Operand)) {
        for_each_terminator_operand!(self, visit, iter, &);
    }

    pub fn for_each_operand_mut(&mut self, visit: &mut impl FnMut(&mut Operand)) {
        for_each_terminator_operand!(self, visit, iter_mut, &mut);
    }

    pub fn for_each_successor(&self, visit: &mut impl FnMut(&BlockId)) {
        for_each_successor!(self, visit, iter);
    }

    pub fn for_each_successor_mut(&mut self, visit: &mut impl FnMut(&mut BlockId)) {
        for_each_successor!(self, visit, iter_mut);
    }
}
