//! Gives registers to the values, those that would cost most in the frame first.
//!
//! A value keeps its one location for its whole life, so no edge needs moves but a jump with arguments. A register that
//! calls destroy is saved round each call that its value outlives.

use std::cmp::Reverse;
use std::ops::Range;

use cilc_ir::{Function, SecondaryMap, Ty, ValueId};

use crate::assembler::{Gpr, RCX, RDI, RDX, RSI, Xmm};
use crate::convention::PRESERVED_REGISTERS;
use crate::layout::ONCE;
use crate::ranges::{Life, Ranges};
use crate::{Goal, Request};

/// The emitter keeps `rax`, `r11`, `xmm14` and `xmm15` for itself.
const VOLATILE_REGISTERS: [Gpr; 7] = [RSI, RDI, Gpr(8), Gpr(9), Gpr(10), RCX, RDX];
const VECTOR_REGISTERS: u8 = 14;
/// Bounds the search for a cell of the frame that a value can share.
const MAX_CELLS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Register {
    General(Gpr),
    Vector(Xmm),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Home {
    /// Nothing reads the value.
    #[default]
    None,
    Register(Register),
    /// A word of the frame, which serves other values at other times.
    Cell(u8),
    /// A place of its own there.
    Frame,
}

/// A bit for each point at which a register or a cell holds a value. Empty for one that never does.
#[derive(Default)]
struct Occupancy(Vec<u64>);

pub struct Allocation {
    pub homes: SecondaryMap<ValueId, Home>,
    /// Those that calls destroy, and that hold a value across one.
    pub saved: Vec<Register>,
    registers: [Occupancy; 32],
    cells: Vec<Occupancy>,
    words: usize,
}

impl Occupancy {
    fn has_room_for(&self, life: &Life) -> bool {
        self.0.is_empty() || life.ranges.iter().flat_map(words_of).all(|(index, mask)| self.0[index] & mask == 0)
    }

    fn add(&mut self, life: &Life, words: usize) {
        self.0.resize(words, 0);
        life.ranges.iter().flat_map(words_of).for_each(|(index, mask)| self.0[index] |= mask);
    }
}

impl Register {
    pub fn number(self) -> usize {
        match self {
            Register::General(register) => register.0.into(),
            Register::Vector(register) => usize::from(register.0) + 16,
        }
    }

    fn is_preserved(self) -> bool {
        matches!(self, Register::General(register) if PRESERVED_REGISTERS.contains(&register))
    }

    fn volatile() -> impl Iterator<Item = Register> {
        VOLATILE_REGISTERS.map(Register::General).into_iter().chain(Register::vectors())
    }

    fn vectors() -> impl Iterator<Item = Register> {
        (0..VECTOR_REGISTERS).map(Xmm).map(Register::Vector)
    }
}

pub fn allocate(function: &Function, Request { target, goal, .. }: Request, ranges: &Ranges) -> Allocation {
    let words = ranges.point_count().div_ceil(u64::BITS) as usize;
    let (homes, saved, registers, cells) = Default::default();
    let mut allocation = Allocation { homes, saved, registers, cells, words };
    allocation.homes.resize(function.values.len());
    let mut values: Vec<_> = ranges.lives.iter().filter(|(_, life)| !life.ranges.is_empty()).collect();
    values.sort_unstable_by_key(|&(value, life)| (Reverse(life.weight), value));
    for (value, life) in values {
        let ty = function.values[value];
        let fits = !ty.uses_vector_register() || target.fits_vector_register(ty);
        let saving = 2 * ranges.calls_within(life);
        allocation.homes[value] = match fits.then(|| allocation.choose(ty, life, saving)).flatten() {
            Some(register) => allocation.occupy(register, life, saving > 0),
            None if goal == Goal::Quick || ty.is_vector() => Home::Frame,
            None => allocation.share_cell(life).map_or(Home::Frame, Home::Cell),
        };
    }
    allocation
}

impl Allocation {
    pub fn is_used(&self, register: Register) -> bool {
        !self.registers[register.number()].0.is_empty()
    }

    pub fn cell_count(&self) -> u32 {
        self.cells.len() as u32
    }

    pub fn is_busy(&self, register: Register, point: u32) -> bool {
        self.registers[register.number()]
            .0
            .get((point / u64::BITS) as usize)
            .is_some_and(|word| word >> (point % u64::BITS) & 1 != 0)
    }

    /// The registers that hold a value at a point, and that a call would destroy.
    pub fn volatile_at(&self, point: u32) -> impl Iterator<Item = Register> {
        Register::volatile().filter(move |&register| self.is_busy(register, point))
    }

    /// `saving` is what it would cost to save and restore the register round calls.
    fn choose(&self, ty: Ty, life: &Life, saving: u64) -> Option<Register> {
        let wants_vector = ty.uses_vector_register();
        let of_relative =
            |&other: &ValueId| if let Home::Register(register) = self.homes[other] { Some(register) } else { None };
        let candidates = || {
            let hints = life.relatives.iter().filter_map(of_relative).chain(life.passed_in.map(Register::General));
            let all = hints.chain(Register::volatile()).chain(PRESERVED_REGISTERS.map(Register::General));
            all.filter(move |register| matches!(register, Register::Vector(_)) == wants_vector)
        };
        let is_free = |register: &Register| self.registers[register.number()].has_room_for(life);
        let preserved = || candidates().filter(|register| register.is_preserved()).find(is_free);
        let is_worth_saving = saving < life.weight;
        if saving < ONCE && is_worth_saving {
            return candidates().find(is_free);
        }
        preserved().or_else(|| is_worth_saving.then(|| candidates().find(is_free)).flatten())
    }

    fn occupy(&mut self, register: Register, life: &Life, outlives_call: bool) -> Home {
        self.registers[register.number()].add(life, self.words);
        if outlives_call && !register.is_preserved() && !self.saved.contains(&register) {
            self.saved.push(register);
        }
        Home::Register(register)
    }

    fn share_cell(&mut self, life: &Life) -> Option<u8> {
        let of_relative =
            |&other: &ValueId| if let Home::Cell(cell) = self.homes[other] { Some(cell.into()) } else { None };
        let mut candidates = life.relatives.iter().filter_map(of_relative).chain(0..MAX_CELLS);
        let cell = candidates.find(|&cell| self.cells.get(cell).is_none_or(|it| it.has_room_for(life)))?;
        self.cells.resize_with(self.cells.len().max(cell + 1), Occupancy::default);
        self.cells[cell].add(life, self.words);
        Some(cell as u8)
    }
}

/// The index of each word that a range has bits in, and those bits.
fn words_of(&Range { start, end }: &Range<u32>) -> impl Iterator<Item = (usize, u64)> {
    (start / u64::BITS..end.div_ceil(u64::BITS)).map(move |index| {
        let from = |point: u32| u64::MAX.unbounded_shl(point.saturating_sub(index * u64::BITS));
        (index as usize, from(start) & !from(end))
    })
}
