//! What compiled code does inline to allocate an object and to store a reference.
//!
//! A thread can be stopped for a collection at any instruction, which fixes the order of both sequences.
//!
//! ```text
//! run  = &ALLOCATION_CONTEXT[size_class(size)]         *slot = value
//! cell = run.cursor;  next = cell + cell_size(class)   CARDS[(slot >> CARD_SHIFT) & CARD_MASK] = CARD_DIRTY
//! if next > run.limit { slow path }                    (`value` stays in a register until here)
//! run.cursor = next
//! cell.type = method_table;  cell.length = length
//! (other stores to the cell, and any call, come after these)
//! ```

/// The thread-local `[Run; INLINE_CLASSES]`, defined by the runtime for the initial-exec or local-exec model.
pub const ALLOCATION_CONTEXT: &str = "cilc_allocation_context";
/// `extern "C" fn(method_table, size: usize) -> object`. Takes any size, and may throw `OutOfMemoryException`.
pub const ALLOCATE_OBJECT: &str = "cilc_allocate_object";
/// `extern "C" fn(method_table, size: usize, length: u32) -> object`, where `size` counts header, elements and spare
/// bytes. Takes any size, and may throw `OutOfMemoryException`.
pub const ALLOCATE_ARRAY: &str = "cilc_allocate_array";

/// Zeroed cells of one size that belong to one thread. Both fields are zero at first.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Run {
    pub cursor: usize,
    pub limit: usize,
}

/// Cells are aligned to this, and their sizes are multiples of it.
pub const CELL_ALIGNMENT: usize = 8;
/// Smaller objects get a cell of this size. No array or string is small enough to need the correction.
pub const MIN_CELL_SIZE: usize = 16;
/// Larger objects always take the slow path.
pub const MAX_INLINE_SIZE: usize = 256;
pub const INLINE_CLASSES: usize = size_class(MAX_INLINE_SIZE) + 1;

/// The index in the allocation context for a size of at most [`MAX_INLINE_SIZE`].
pub const fn size_class(size: usize) -> usize {
    (if size < MIN_CELL_SIZE { MIN_CELL_SIZE } else { size }).div_ceil(CELL_ALIGNMENT)
}

/// How far the cursor of a class below [`INLINE_CLASSES`] moves.
pub const fn cell_size(class: usize) -> usize {
    class * CELL_ALIGNMENT
}

/// The card table, a `[u8; CARD_COUNT]` in the executable. Any address has a card, in the heap or not.
pub const CARDS: &str = "cilc_cards";
pub const CARD_SHIFT: u32 = 8;
/// With the shift, this keeps an address's low 32 bits, so the mask costs only a 32-bit move.
pub const CARD_MASK: usize = CARD_COUNT - 1;
pub const CARD_COUNT: usize = 1 << (32 - CARD_SHIFT);
pub const CARD_DIRTY: u8 = 1;

/// Code and data that can be freed have an object that stands for them, their *keeper*, for each run of this many bytes.
/// A root, a reference or a type word that points there keeps that object alive.
pub const KEEPER_GRANULE: usize = 64;

/// A link in the list of the words outside the heap that hold references on behalf of one keeper.
#[repr(C)]
pub struct KeptSlot {
    pub address: usize,
    pub next: usize,
}
