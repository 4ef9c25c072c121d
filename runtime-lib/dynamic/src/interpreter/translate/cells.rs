//! Gives values, slots and constants their places in the frame.
//!
//! Most values are used only in their own block. Their cells are reused after their last use, which keeps frames
//! small, and lets the collector free what they referred to.

use cilc_ir::{BlockId, Conversion, EntityRef, Function, Op, Operand, PrimaryMap, SlotId, Ty, ValueId};
use rustc_hash::FxHashMap;

use crate::interpreter::activation::FRAME_ALIGNMENT;
use crate::interpreter::routine::Cell;

const WORD: u32 = 8;

/// What is known of an operand before the code runs.
#[derive(Clone, Copy)]
pub enum Location {
    In(Cell),
    Number(u64),
    /// The address of this part of the frame.
    AddressOf(Cell),
}

pub struct Cells {
    pub image: Vec<u64>,
    values: PrimaryMap<ValueId, Life>,
    slots: PrimaryMap<SlotId, Cell>,
    numbers: FxHashMap<u64, Cell>,
    /// Each with its size.
    free: Vec<(Cell, u32)>,
    /// These are free once the current instruction is done, so its results never share a cell with its operands.
    spent: Vec<(Cell, u32)>,
}

struct Life {
    /// Another value with the same bits, which then has the location and counts the uses.
    original: ValueId,
    block: BlockId,
    leaves_block: bool,
    uses: u32,
    size: u32,
    location: Option<Location>,
}

impl Cells {
    /// Each block in `order` comes before those that it dominates.
    pub fn new(function: &Function, order: &[BlockId]) -> Cells {
        let life = |(original, &ty)| Life {
            original,
            block: Function::ENTRY,
            leaves_block: false,
            uses: 0,
            size: cell_size(ty),
            location: None,
        };
        let mut cells = Cells {
            image: Vec::with_capacity(32),
            values: function.values.iter().map(life).collect(),
            slots: PrimaryMap::with_capacity(function.slots.len()),
            numbers: FxHashMap::default(),
            free: Vec::new(),
            spent: Vec::new(),
        };
        for slot in function.slots.values() {
            let cell = cells.extend(slot.size.max(1), slot.align.min(FRAME_ALIGNMENT as u32));
            cells.slots.push(cell);
        }
        order.iter().for_each(|&block| cells.count_uses(function, block));
        cells
    }

    fn count_uses(&mut self, function: &Function, id: BlockId) {
        let block = &function.blocks[id];
        for inst in &block.insts {
            inst.results.iter().for_each(|&result| self.values[result].block = id);
            match inst.op {
                Op::Convert(conversion, Operand::Value(from))
                    if keeps_bits(conversion, function.values[from], function.values[inst.results[0]]) =>
                {
                    self.values[inst.results[0]].original = self.values[from].original
                }
                ref op => op.for_each_operand(&mut |&operand| self.count_use(operand, id)),
            }
        }
        block.terminator.for_each_operand(&mut |&operand| self.count_use(operand, id));
    }

    fn count_use(&mut self, operand: Operand, block: BlockId) {
        if let Operand::Value(value) = operand {
            let life = self.life_mut(value);
            life.uses += 1;
            life.leaves_block |= life.block != block;
        }
    }

    fn life_mut(&mut self, value: ValueId) -> &mut Life {
        let original = self.values[value].original;
        &mut self.values[original]
    }

    /// Whether the value needs no instruction, since it is another under a new type.
    pub fn is_alias(&self, value: ValueId) -> bool {
        self.values[value].original != value
    }

    /// Whether `operand` is the one use of `value`.
    pub fn is_only_use(&self, operand: Operand, value: ValueId) -> bool {
        let life = &self.values[value];
        matches!(operand, Operand::Value(used) if self.values[used].original == value)
            && life.uses == 1
            && !life.leaves_block
    }

    pub fn slot(&self, slot: SlotId) -> Cell {
        self.slots[slot]
    }

    /// Counts as one of the value's uses.
    pub fn take(&mut self, value: ValueId) -> Location {
        let life = self.life_mut(value);
        let location = life.location.unwrap_or_else(|| panic!("v{} is used before it is defined", value.index()));
        if !life.leaves_block {
            life.uses -= 1;
            if let (0, Location::In(cell)) = (life.uses, location) {
                let size = life.size;
                self.spent.push((cell, size));
            }
        }
        location
    }

    pub fn define(&mut self, value: ValueId) -> Cell {
        let Life { size, uses, .. } = self.values[value];
        let cell = self.reuse(size);
        if uses == 0 {
            self.spent.push((cell, size));
        }
        self.values[value].location = Some(Location::In(cell));
        cell
    }

    pub fn define_as_address(&mut self, value: ValueId, of: Cell) {
        self.values[value].location = Some(Location::AddressOf(of));
    }

    /// A word for the length of the current instruction.
    pub fn scratch(&mut self) -> Cell {
        let cell = self.reuse(WORD);
        self.spent.push((cell, WORD));
        cell
    }

    pub fn finish_instruction(&mut self) {
        self.free.append(&mut self.spent);
    }

    pub fn number(&mut self, bits: u64) -> Cell {
        *self.numbers.entry(bits).or_insert_with(|| {
            self.image.push(bits);
            Cell((self.image.len() as u32 - 1) * WORD)
        })
    }

    /// A constant with these bits in every lane.
    pub fn splat(&mut self, ty: Ty, bits: u64) -> Cell {
        let lane_bits = 8 * ty.lane().size() as usize;
        let word = (0..64).step_by(lane_bits).fold(0, |word, shift| word | bits << shift);
        let cell = self.extend(ty.size(), WORD);
        self.image[(cell.0 / WORD) as usize..].fill(word);
        cell
    }

    fn reuse(&mut self, size: u32) -> Cell {
        match self.free.iter().rposition(|&(_, free_size)| free_size == size) {
            Some(position) => self.free.swap_remove(position).0,
            None => self.extend(size, WORD),
        }
    }

    /// A cell that nothing else has had.
    pub fn extend(&mut self, size: u32, align: u32) -> Cell {
        let start = (self.image.len() as u32 * WORD).next_multiple_of(align.max(WORD));
        self.image.resize((start + size).div_ceil(WORD) as usize, 0);
        Cell(start)
    }
}

fn cell_size(ty: Ty) -> u32 {
    ty.size().next_multiple_of(WORD)
}

fn keeps_bits(conversion: Conversion, from: Ty, to: Ty) -> bool {
    match conversion {
        Conversion::ZeroExtend => !from.is_vector(),
        Conversion::Reinterpret => from.is_vector() == to.is_vector(),
        _ => false,
    }
}
