//! Gives registers to the values, those that would cost most in the frame first.
//!
//! A value keeps its one location for its whole life, so no edge needs moves but a jump with arguments. A register that
//! calls destroy is saved round each call that its value outlives.

use std::cmp::Reverse;
use std::ops::Range;

use cilc_ir::{Function, SecondaryMap, Ty, ValueId};

use crate::Target;
use crate::assembler::{Gpr, RCX, RDI, RDX, RSI, Xmm};
use crate::convention::PRESERVED_REGISTERS;
use crate::layout::ONCE;
use crate::ranges::{Life, Ranges};

/// The emitter keeps `rax`, `r11`, `xmm14` and `xmm15` for itself.
const VOLATILE_REGISTERS: [Gpr; 7] = [RSI, RDI, Gpr(8), Gpr(9), Gpr(10), RCX, RDX];
const VECTOR_REGISTERS: u8 = 14;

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
    Frame,
}

pub struct Allocation {
    pub homes: SecondaryMap<ValueId, Home>,
    /// For each register, a bit for each point at which it holds a value. Empty for one that never does.
    busy: [Vec<u64>; 32],
    words: usize,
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

pub fn allocate(function: &Function, target: &Target, ranges: &Ranges) -> Allocation {
    let words = ranges.point_count().div_ceil(u64::BITS) as usize;
    let mut allocation = Allocation { homes: SecondaryMap::new(), busy: Default::default(), words };
    allocation.homes.resize(function.values.len());
    let mut values: Vec<_> = ranges.lives.iter().filter(|(_, life)| !life.ranges.is_empty()).collect();
    values.sort_unstable_by_key(|&(value, life)| (Reverse(life.weight), value));
    for (value, life) in values {
        let ty = function.values[value];
        let fits = !ty.uses_vector_register() || target.fits_vector_register(ty);
        let register = fits.then(|| allocation.choose(ty, life, 2 * ranges.calls_within(life))).flatten();
        register.inspect(|&register| allocation.occupy(register, life));
        allocation.homes[value] = register.map_or(Home::Frame, Home::Register);
    }
    allocation
}

impl Allocation {
    pub fn is_used(&self, register: Register) -> bool {
        !self.busy[register.number()].is_empty()
    }

    pub fn is_busy(&self, register: Register, point: u32) -> bool {
        self.busy[register.number()]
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
        let is_free = |register: &Register| {
            let busy = &self.busy[register.number()];
            busy.is_empty() || life.ranges.iter().flat_map(words_of).all(|(index, mask)| busy[index] & mask == 0)
        };
        let preserved = || candidates().filter(|register| register.is_preserved()).find(is_free);
        let is_worth_saving = saving < life.weight;
        if saving < ONCE && is_worth_saving {
            return candidates().find(is_free);
        }
        preserved().or_else(|| is_worth_saving.then(|| candidates().find(is_free)).flatten())
    }

    fn occupy(&mut self, register: Register, life: &Life) {
        let busy = &mut self.busy[register.number()];
        busy.resize(self.words, 0);
        life.ranges.iter().flat_map(words_of).for_each(|(index, mask)| busy[index] |= mask);
    }
}

/// The index of each word that a range has bits in, and those bits.
fn words_of(&Range { start, end }: &Range<u32>) -> impl Iterator<Item = (usize, u64)> {
    (start / u64::BITS..end.div_ceil(u64::BITS)).map(move |index| {
        let from = |point: u32| u64::MAX.unbounded_shl(point.saturating_sub(index * u64::BITS));
        (index as usize, from(start) & !from(end))
    })
}
