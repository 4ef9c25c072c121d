//! An interpreter for the IR.
//!
//! [`run`] executes one function. Everything beyond arithmetic and control flow is left to a [`Machine`]: memory,
//! symbols, allocation and calls. So the interpreter knows nothing of .NET types or of the rest of the program.
//!
//! Addresses need not be numbers. A [`Word`] may be an offset from a *base* whose place is not known yet, and an
//! operation whose result would depend on that place stops with [`Fault::AddressDependent`]. [`Block`] is memory that
//! can hold such words.
//!
//! A vector holds only numbers, and passes to and from a function as a word for each lane.
//!
//! There is no unwinding: an error from the machine ends the run, and landing blocks are never entered.

mod addresses;
mod block;
mod frame;
pub mod numbers;
pub mod vectors;

use cilc_ir::{SymbolId, X86};
use smallvec::SmallVec;

pub use block::Block;
pub use frame::run;

/// A scalar: its bits, zero-extended, which count from `base` if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word<B> {
    pub base: Option<B>,
    pub bits: u64,
}

pub type Words<B> = SmallVec<[Word<B>; 4]>;

impl<B> Word<B> {
    pub const ZERO: Word<B> = Word::number(0);

    pub const fn number(bits: u64) -> Word<B> {
        Word { base: None, bits }
    }

    pub const fn address(base: B) -> Word<B> {
        Word { base: Some(base), bits: 0 }
    }

    pub fn offset(self, bytes: u64) -> Word<B> {
        Word { bits: self.bits.wrapping_add(bytes), ..self }
    }

    pub fn as_number(self) -> Result<u64, Fault> {
        if self.base.is_none() { Ok(self.bits) } else { Err(Fault::AddressDependent) }
    }
}

/// Why an instruction has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("it depends on an address")]
    AddressDependent,
    #[error("it accesses memory outside any object")]
    OutOfBounds,
    #[error("it does something whose result is undefined")]
    Undefined,
    #[error("it uses an operation that is not interpreted")]
    Unsupported,
    #[error("it uses {0}, which is not interpreted")]
    UnknownInstruction(X86),
}

/// What the code runs on.
pub trait Machine {
    /// What an address can be relative to. Different bases never overlap, and none is null.
    type Base: Copy + Eq;
    type Error: From<Fault>;

    /// Called on entering a block of this many instructions, so that the machine can stop a long run.
    fn spend(&mut self, instructions: usize) -> Result<(), Self::Error>;

    fn symbol(&mut self, symbol: SymbolId) -> Word<Self::Base>;
    /// A power of two that divides the address of `base`.
    fn alignment(&self, base: Self::Base) -> u64;

    /// Reads `size` bytes, at most eight.
    fn load(&mut self, address: Word<Self::Base>, size: u32) -> Result<Word<Self::Base>, Self::Error>;
    fn store(&mut self, address: Word<Self::Base>, size: u32, value: Word<Self::Base>) -> Result<(), Self::Error>;
    /// The ranges may overlap.
    fn copy(&mut self, to: Word<Self::Base>, from: Word<Self::Base>, size: u64) -> Result<(), Self::Error>;
    fn fill(&mut self, to: Word<Self::Base>, byte: u8, size: u64) -> Result<(), Self::Error>;

    /// Memory that lasts until the function that is running returns.
    fn reserve(&mut self, size: u64) -> Result<Word<Self::Base>, Self::Error>;
    /// A zeroed object with its type word set, and its length if it is an array or a string.
    fn allocate(
        &mut self,
        method_table: Word<Self::Base>,
        size: u64,
        length: Option<u32>,
    ) -> Result<Word<Self::Base>, Self::Error>;

    fn call(&mut self, code: Word<Self::Base>, args: &[Word<Self::Base>]) -> Result<Words<Self::Base>, Self::Error>;
    /// See [`cilc_ir::Op::Dispatch`].
    fn dispatch(&mut self, object: Word<Self::Base>, selector: SymbolId) -> Result<Word<Self::Base>, Self::Error>;
    /// See [`cilc_ir::Op::IsInstance`].
    fn is_instance(&mut self, object: Word<Self::Base>, tested: SymbolId) -> Result<bool, Self::Error>;
    /// See [`cilc_ir::Op::EnsureInitialized`].
    fn ensure_initialized(&mut self, state: SymbolId, initializer: SymbolId) -> Result<(), Self::Error>;
}
