//! Where arguments and results travel, as compiled code has them.
//!
//! Managed and C functions use the same registers and stack slots. They differ only in who pops the stack. A *place*
//! is an offset from the start of a [`Registers`] record, and the stack arguments count as following that record.

use std::mem::offset_of;

use cilc_ir::{Convention, Param, ParamRole, Ty};

use super::routine::{Cell, unused_bits};

pub const WIDEST_REGISTER: usize = 64;
const INTEGER_REGISTERS: usize = 6;
const VECTOR_REGISTERS: usize = 8;
const XMM_SIZE: u32 = 16;
const STACK_PLACES: u32 = size_of::<Registers>() as u32;

/// The arguments of a call, or its results. It lies at the top of the stack while the interpreter runs.
#[repr(C)]
pub struct Registers {
    pub vectors: [[u8; WIDEST_REGISTER]; VECTOR_REGISTERS],
    /// `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`; for results, `rax`, `rdx` and `rcx`.
    pub integers: [usize; INTEGER_REGISTERS],
    _alignment: usize,
    /// A tail call puts these here, to move them up the stack in one piece with the arguments.
    pub link: Link,
}

/// What the trampoline pushes, and its return address.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Link {
    pub rbx: usize,
    pub rbp: usize,
    pub return_address: usize,
}

/// What the compiled code of this program expects.
#[derive(Clone, Copy)]
pub struct Abi {
    /// Whether managed functions pop their own stack arguments.
    pub callee_pops: bool,
    /// The size of the processor's vector registers. A larger vector passes in pieces.
    pub vector_size: u32,
}

/// How a list of values gets from its cells to its places, or back.
#[derive(Default)]
pub struct Transfers {
    scalars: Vec<Scalar>,
    blocks: Vec<Block>,
    /// The size of the widest vector register in use, or zero.
    pub width: u32,
    stack_size: u32,
}

struct Scalar {
    cell: Cell,
    place: u32,
    /// Compiled code leaves anything in these bits.
    unused: u8,
}

struct Block {
    cell: Cell,
    place: u32,
    size: u32,
    /// Whether the cell holds the address of the bytes, and not the bytes.
    by_address: bool,
}

impl Abi {
    /// Results are assigned as parameters are: there are never more than fit in registers.
    pub fn assign(self, values: impl ExactSizeIterator<Item = (Param, Cell)>) -> Transfers {
        let transfers = Transfers { scalars: Vec::with_capacity(values.len()), ..Transfers::default() };
        let mut assignment = Assignment { transfers, integers: 0, vectors: 0 };
        for (param, cell) in values {
            match param {
                Param { role: ParamRole::ByValue(size), .. } => assignment.by_value(cell, size),
                Param { ty, .. } if ty.is_vector() => assignment.vector(cell, ty.size(), self.vector_size),
                Param { ty, .. } => assignment.scalar(cell, ty),
            }
        }
        assignment.transfers
    }

    pub fn pops(self, convention: Convention) -> bool {
        self.callee_pops && convention == Convention::Managed
    }

    /// The stack that belongs to a callee. One that pops it gets enough to make 16s with its return address.
    pub fn stack_size(self, convention: Convention, arguments: &Transfers) -> usize {
        let size = arguments.stack_size as usize;
        if self.pops(convention) { (size + 8).next_multiple_of(16) - 8 } else { size }
    }
}

struct Assignment {
    transfers: Transfers,
    integers: usize,
    vectors: usize,
}

impl Assignment {
    fn scalar(&mut self, cell: Cell, ty: Ty) {
        let register = if ty.is_float() { self.vector_register(XMM_SIZE) } else { self.integer_register() };
        let place = register.unwrap_or_else(|| self.stack_slot(8, 8));
        self.transfers.scalars.push(Scalar { cell, place, unused: unused_bits(ty) });
    }

    fn vector(&mut self, cell: Cell, whole_size: u32, register_size: u32) {
        let size = whole_size.min(register_size);
        for offset in (0..whole_size).step_by(size as usize) {
            let room = size.max(XMM_SIZE);
            let place = self.vector_register(room).unwrap_or_else(|| self.stack_slot(room, room));
            self.transfers.blocks.push(Block { cell: cell.plus(offset), place, size, by_address: false });
        }
    }

    fn by_value(&mut self, cell: Cell, size: u32) {
        let place = self.stack_slot(size.max(1).next_multiple_of(8), 8);
        self.transfers.blocks.push(Block { cell, place, size, by_address: true });
    }

    fn integer_register(&mut self) -> Option<u32> {
        (self.integers < INTEGER_REGISTERS).then(|| {
            self.integers += 1;
            (offset_of!(Registers, integers) + (self.integers - 1) * 8) as u32
        })
    }

    fn vector_register(&mut self, size: u32) -> Option<u32> {
        (self.vectors < VECTOR_REGISTERS).then(|| {
            self.vectors += 1;
            self.transfers.width = self.transfers.width.max(size);
            (offset_of!(Registers, vectors) + (self.vectors - 1) * WIDEST_REGISTER) as u32
        })
    }

    fn stack_slot(&mut self, size: u32, align: u32) -> u32 {
        let start = self.transfers.stack_size.next_multiple_of(align);
        self.transfers.stack_size = start + size;
        STACK_PLACES + start
    }
}

impl Transfers {
    /// Copies the values from the frame to their places.
    ///
    /// # Safety
    /// The frame has the cells, and there is room for the stack arguments after the record.
    #[inline(always)]
    pub unsafe fn send(&self, frame: *const u8, registers: *mut Registers) {
        // SAFETY: by the contract.
        unsafe {
            for scalar in &self.scalars {
                let word = frame.add(scalar.cell.0 as usize).cast::<u64>().read();
                registers.byte_add(scalar.place as usize).cast::<u64>().write(word);
            }
            for block in &self.blocks {
                let cell = frame.add(block.cell.0 as usize);
                let bytes = if block.by_address { cell.cast::<*const u8>().read() } else { cell };
                bytes.copy_to_nonoverlapping(registers.byte_add(block.place as usize).cast(), block.size as usize);
            }
        }
    }

    /// Copies the values from their places to the frame.
    ///
    /// # Safety
    /// The frame has the cells, and any stack arguments start at `stack`.
    #[inline(always)]
    pub unsafe fn receive(&self, frame: *mut u8, registers: *const Registers, stack: *const u8) {
        let address = |place: u32| match place.checked_sub(STACK_PLACES) {
            Some(offset) => stack.wrapping_add(offset as usize),
            None => registers.cast::<u8>().wrapping_add(place as usize),
        };
        // SAFETY: by the contract.
        unsafe {
            for scalar in &self.scalars {
                let word = address(scalar.place).cast::<u64>().read() & (u64::MAX >> scalar.unused);
                frame.add(scalar.cell.0 as usize).cast::<u64>().write(word);
            }
            for block in &self.blocks {
                let (cell, bytes) = (frame.add(block.cell.0 as usize), address(block.place));
                match block.by_address {
                    true => cell.cast::<*const u8>().write(bytes),
                    false => bytes.copy_to_nonoverlapping(cell, block.size as usize),
                }
            }
        }
    }
}
