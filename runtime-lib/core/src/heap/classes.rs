//! Cell sizes: every multiple of 8 that compiled code allocates inline, then steps of about an eighth.

use cilc_abi::heap::{INLINE_CLASSES, MAX_INLINE_SIZE, cell_size, size_class};

use super::BLOCK_SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeClass(u8);

/// Sizes beyond the inline ones are multiples of this, which keeps the look-up table small.
const STEP: usize = 32;
/// Whole pages fit a larger object at least as well as half a block would.
pub const MAX_SIZE: usize = BLOCK_SIZE / 3 / STEP * STEP;

/// The next size up, stretched as far as it can be without costing the block a cell.
const fn next_size(size: usize) -> usize {
    let cells = BLOCK_SIZE / (size + size / 8).next_multiple_of(STEP);
    BLOCK_SIZE / cells / STEP * STEP
}

static CELL_SIZES: [u16; SizeClass::COUNT] = {
    let mut sizes = [0; SizeClass::COUNT];
    let mut class = 0;
    while class < sizes.len() {
        sizes[class] = if class < INLINE_CLASSES { cell_size(class) } else { next_size(sizes[class - 1] as _) } as u16;
        class += 1;
    }
    sizes
};

/// `2^32 / size`, rounded up: multiplying by it divides any offset in a block exactly, and much faster.
static RECIPROCALS: [u32; SizeClass::COUNT] = {
    let mut reciprocals = [0; SizeClass::COUNT];
    let mut class = size_class(0);
    while class < reciprocals.len() {
        reciprocals[class] = (1_u64 << 32).div_ceil(CELL_SIZES[class] as u64) as u32;
        class += 1;
    }
    reciprocals
};

static CLASS_BY_STEPS: [u8; MAX_SIZE / STEP + 1] = {
    let mut classes = [0; MAX_SIZE / STEP + 1];
    let (mut steps, mut class) = (0, 0);
    while steps < classes.len() {
        while (CELL_SIZES[class] as usize) < steps * STEP {
            class += 1;
        }
        classes[steps] = class as u8;
        steps += 1;
    }
    classes
};

impl SizeClass {
    pub const COUNT: usize = {
        let (mut count, mut size) = (INLINE_CLASSES, MAX_INLINE_SIZE);
        while size < MAX_SIZE {
            (count, size) = (count + 1, next_size(size));
        }
        count
    };

    /// `None` for a large object.
    #[inline(always)]
    pub fn of(size: usize) -> Option<SizeClass> {
        if size <= MAX_INLINE_SIZE {
            Some(SizeClass(size_class(size) as u8))
        } else {
            CLASS_BY_STEPS.get(size.div_ceil(STEP)).map(|&class| SizeClass(class))
        }
    }

    pub fn all() -> impl Iterator<Item = SizeClass> {
        (size_class(0)..Self::COUNT).map(Self::from_index)
    }

    pub fn from_index(index: usize) -> SizeClass {
        SizeClass(index as u8)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }

    #[inline(always)]
    pub fn cell_size(self) -> usize {
        CELL_SIZES[self.index()].into()
    }

    /// The start of the cell that holds this offset in a block.
    #[inline(always)]
    pub fn round_down(self, offset: usize) -> usize {
        ((offset * RECIPROCALS[self.index()] as usize) >> 32) * self.cell_size()
    }

    /// The bytes of a block that whole cells cover.
    #[inline(always)]
    pub fn capacity(self) -> usize {
        self.round_down(BLOCK_SIZE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_gets_the_smallest_cell_that_holds_it() {
        for size in 1..=MAX_SIZE {
            assert_eq!(SizeClass::of(size), SizeClass::all().find(|class| class.cell_size() >= size), "{size}");
        }
        assert_eq!(SizeClass::of(MAX_SIZE + 1), None);
    }

    #[test]
    fn every_offset_rounds_down_to_its_cell() {
        for class in SizeClass::all() {
            assert!((0..=BLOCK_SIZE).all(|offset| class.round_down(offset) == offset - offset % class.cell_size()));
        }
    }
}
