//! The form in which a function is run.
//!
//! Every operand is a [`Cell`] of the frame: values, slots and constants alike. A scalar fills a word, extended with
//! zeroes, so one instruction serves all widths. Where the width matters, `unused` counts the word's spare bits.

use std::sync::OnceLock;

use cilc_abi::exception::InterpretedCall;
use cilc_ir::{AtomicOp, BinaryOp, Conversion, OverflowOp, Predicate, Ty};

use super::Runtime;
use super::convention::Transfers;
use super::lanes::Computation;

/// An offset in the frame, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell(pub u32);

/// A position in [`Routine::code`]. During translation, the number of a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target(pub u32);

pub struct Routine {
    pub code: Vec<Instruction>,
    /// What the frame starts as: its constants, and zeroes, so that the collector finds nothing stale in it.
    pub image: Vec<u64>,
    /// The bytes below the frame that calls need for their stack arguments.
    pub outgoing_size: usize,
    /// The bytes of stack that an activation needs below its record.
    pub stack_size: usize,
    /// The size of the widest vector register among the parameters, or zero.
    pub parameter_width: u32,
    pub parameters: Transfers,
    /// The stack that the caller has given the parameters.
    pub incoming_size: usize,
    /// The part of that which is popped on return.
    pub popped: usize,
    pub calls: Vec<CallSite>,
    pub returns: Vec<Transfers>,
    pub dispatches: Vec<DispatchSite>,
    pub computations: Vec<Computation>,
    pub runtime: &'static Runtime,
}

#[repr(C)]
pub struct CallSite {
    /// First, since the unwinder reads it through a pointer to the whole.
    pub unwinding: InterpretedCall,
    pub callee: Callee,
    pub arguments: Transfers,
    pub results: Transfers,
    /// The stack that the arguments take, as the callee sees it.
    pub stack_size: usize,
    /// Where to go on after the call.
    pub next: Target,
    /// Where an exception goes, and the cell that gets it.
    pub landing: Option<(Target, Cell)>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Known(usize),
    In(Cell),
}

pub struct DispatchSite {
    pub selector: usize,
    /// The first method table that came by, and its code.
    pub first: OnceLock<(usize, usize)>,
}

/// The operands of most instructions.
#[derive(Clone, Copy, Debug)]
pub struct Three {
    pub to: Cell,
    pub a: Cell,
    pub b: Cell,
}

/// A relation of integers. The others follow by swapping the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Below,
    BelowOrEqual,
}

/// The operands of a conditional branch.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub a: Cell,
    pub b: Cell,
    pub target: Target,
}

/// The operands of a load or a store.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub value: Cell,
    pub base: Cell,
    pub offset: i32,
}

#[rustfmt::skip]
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    /// Copies a word, and clears its unused bits.
    Move { unused: u8, to: Cell, from: Cell },
    MoveIf { to: Cell, condition: Cell, from: Cell },
    SignExtend { from_unused: u8, unused: u8, to: Cell, from: Cell },
    AddressOf { to: Cell, cell: Cell },
    /// Reads `size` bytes from any offset in the frame.
    LoadSlot { size: u8, to: Cell, from: Cell },
    StoreSlot { size: u8, to: Cell, from: Cell },

    Add(u8, Three),
    Subtract(u8, Three),
    Multiply(u8, Three),
    Divide(u8, Three),
    Remainder(u8, Three),
    DivideUnsigned(Three),
    RemainderUnsigned(Three),
    And(Three),
    Or(Three),
    Xor(Three),
    ShiftLeft(u8, Three),
    ShiftRight(u8, Three),
    ShiftRightUnsigned(Three),
    Compare(Relation, u8, Three),
    /// Whether the operation overflows.
    Overflows(OverflowOp, Ty, Three),
    Single(BinaryOp, Three),
    Double(BinaryOp, Three),
    CompareFloats(Predicate, Ty, Three),
    Convert { conversion: Conversion, from_ty: Ty, ty: Ty, to: Cell, from: Cell },
    /// By its position in [`Routine::computations`].
    Compute(u32),

    Offset { to: Cell, base: Cell, offset: i32 },
    /// `a + b * scale`.
    Index(u16, Three),
    Load8(Memory),
    Load16(Memory),
    Load32(Memory),
    Load64(Memory),
    Store8(Memory),
    Store16(Memory),
    Store32(Memory),
    Store64(Memory),
    /// The write barrier. The reference that was stored is still in its cell, as the collector requires.
    MarkCard { base: Cell, offset: i32 },
    /// The cells hold the addresses and the size.
    Copy { to: Cell, from: Cell, size: Cell },
    Fill { to: Cell, byte: Cell, size: Cell },
    /// On this many bytes at the address `a`, with the value `b`.
    Atomic(AtomicOp, u8, Three),
    /// As `Atomic`. The result's cell starts with the expected value.
    CompareExchange(u8, Three),
    Fence,
    StackAlloc { to: Cell, size: Cell },

    Jump(Target),
    IfEqual(Branch),
    IfNotEqual(Branch),
    IfLess(u8, Branch),
    IfLessOrEqual(u8, Branch),
    IfBelow(Branch),
    IfBelowOrEqual(Branch),
    /// A `Jump` follows for each case, and then the default.
    Switch { index: Cell, cases: u32 },
    /// By its position in [`Routine::dispatches`].
    Dispatch { to: Cell, object: Cell, site: u32 },
    /// By its position in [`Routine::calls`].
    Call(u32),
    /// Acts as `Call` if the frame cannot be given up, so a `Return` follows.
    TailCall(u32),
    /// By its position in [`Routine::returns`].
    Return(u32),
    Unreachable,
}

const _: () = assert!(size_of::<Instruction>() == 16);

impl Cell {
    pub fn plus(self, bytes: u32) -> Cell {
        Cell(self.0.wrapping_add(bytes))
    }
}

/// The bits of a word that a scalar of this type leaves zero.
pub fn unused_bits(ty: Ty) -> u8 {
    (64 - ty.bits()) as u8
}

impl Instruction {
    pub fn target_mut(&mut self) -> Option<&mut Target> {
        use Instruction::*;
        match self {
            Jump(target) => Some(target),
            IfEqual(branch) | IfNotEqual(branch) | IfBelow(branch) | IfBelowOrEqual(branch) => Some(&mut branch.target),
            IfLess(_, branch) | IfLessOrEqual(_, branch) => Some(&mut branch.target),
            _ => None,
        }
    }
}
