//! Encodes x86-64 instructions, as Intel's manual describes in volume 2, chapter 2. Sizes are in bytes.

use cilc_ir::SymbolId;

use crate::relaxation::{self, Candidate, Form, Shifts};
use crate::{Reference, Relocation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpr(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Xmm(pub u8);

pub const RAX: Gpr = Gpr(0);
pub const RCX: Gpr = Gpr(1);
pub const RDX: Gpr = Gpr(2);
pub const RBX: Gpr = Gpr(3);
pub const RSP: Gpr = Gpr(4);
pub const RBP: Gpr = Gpr(5);
pub const RSI: Gpr = Gpr(6);
pub const RDI: Gpr = Gpr(7);
pub const R11: Gpr = Gpr(11);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Memory {
    pub base: Gpr,
    /// With a scale of 1, 2, 4 or 8.
    pub index: Option<(Gpr, u8)>,
    pub offset: i32,
    /// Takes the place of the base, and allows no index.
    pub symbol: Option<SymbolId>,
}

/// The operand that may be a register or memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rm {
    Register(u8),
    Memory(Memory),
    /// Relative to the end of its own displacement, so no immediate may follow.
    Label(Label),
    /// From the thread pointer, or from a thread-local symbol.
    Thread(Option<SymbolId>, i32),
    /// A word that the linker fills with the address of a symbol.
    AddressOf(SymbolId),
}

/// The low four bits of the opcodes of `jcc`, `setcc` and `cmovcc`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Condition(u8);

/// The value is the operation's number in the encodings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

/// An SSE instruction, which has a VEX form too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Simd {
    /// 0, 0x66, 0xF3 or 0xF2.
    pub prefix: u8,
    /// 1 for `0F`, 2 for `0F 38` and 3 for `0F 3A`.
    pub map: u8,
    pub opcode: u8,
    pub is_wide: bool,
}

pub struct Assembler {
    pub bytes: Vec<u8>,
    has_vex: bool,
    labels: Vec<Option<u32>>,
    /// Where a 32-bit distance goes, the label that it leads to, and the offset that it counts from.
    distances: Vec<(u32, Label, u32)>,
    pub relocations: Vec<Relocation>,
    /// The end of the last [`Self::copy`], with its size and registers. A label there makes it `None`.
    last_copy: Option<(u32, u32, [Gpr; 2])>,
    /// The long branches, each with its offset, length and short opcode. `None` if they are to stay as they are.
    branches: Option<Vec<(u32, u32, u8, Label)>>,
}

impl Condition {
    pub const OVERFLOW: Condition = Condition(0x0);
    pub const BELOW: Condition = Condition(0x2);
    pub const ABOVE_OR_EQUAL: Condition = Condition(0x3);
    pub const EQUAL: Condition = Condition(0x4);
    pub const NOT_EQUAL: Condition = Condition(0x5);
    pub const BELOW_OR_EQUAL: Condition = Condition(0x6);
    pub const ABOVE: Condition = Condition(0x7);
    pub const LESS: Condition = Condition(0xC);
    pub const GREATER_OR_EQUAL: Condition = Condition(0xD);
    pub const LESS_OR_EQUAL: Condition = Condition(0xE);
    pub const GREATER: Condition = Condition(0xF);

    pub fn negated(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}

impl Gpr {
    pub fn plus(self, offset: i32) -> Memory {
        Memory { base: self, index: None, offset, symbol: None }
    }
}

impl Memory {
    pub fn at(symbol: SymbolId) -> Memory {
        Memory { symbol: Some(symbol), ..RBP.plus(0) }
    }

    pub fn indexed(self, index: Gpr, scale: u8) -> Memory {
        Memory { index: Some((index, scale)), ..self }
    }

    pub fn plus(self, offset: u32) -> Memory {
        Memory { offset: self.offset.wrapping_add_unsigned(offset), ..self }
    }
}

impl From<Gpr> for Rm {
    fn from(register: Gpr) -> Rm {
        Rm::Register(register.0)
    }
}

impl From<Xmm> for Rm {
    fn from(register: Xmm) -> Rm {
        Rm::Register(register.0)
    }
}

impl From<Memory> for Rm {
    fn from(memory: Memory) -> Rm {
        Rm::Memory(memory)
    }
}

impl Rm {
    /// The X and B bits of a REX prefix.
    fn high_bits(self) -> u8 {
        match self {
            Rm::Register(register) => register >> 3,
            Rm::Memory(Memory { base, index, .. }) => base.0 >> 3 | index.map_or(0, |(index, _)| index.0 >> 3 << 1),
            Rm::Label(_) | Rm::Thread(..) | Rm::AddressOf(_) => 0,
        }
    }
}

impl Simd {
    pub const fn new(prefix: u8, map: u8, opcode: u8) -> Simd {
        Simd { prefix, map, opcode, is_wide: false }
    }

    /// Sets the W bit for an operand of eight bytes.
    pub fn sized(self, size: u32) -> Simd {
        Simd { is_wide: size == 8, ..self }
    }
}

impl Assembler {
    pub fn new(has_vex: bool, relaxes: bool, capacity: usize) -> Assembler {
        let (labels, distances, relocations) = Default::default();
        let (bytes, branches) = (Vec::with_capacity(capacity), relaxes.then(Vec::new));
        Assembler { bytes, has_vex, labels, distances, relocations, last_copy: None, branches }
    }

    /// Shortens what branches it can, and the `others`. No branch may follow.
    pub fn relax(&mut self, mut others: Vec<Candidate>) -> Shifts {
        let Some(branches) = self.branches.take() else { return Shifts::default() };
        others.extend(branches.iter().map(|&(offset, length, opcode, target)| Candidate {
            offset,
            length,
            form: Form::Branch(opcode, self.offset_of(target)),
        }));
        let shifts = relaxation::shorten(&mut self.bytes, &mut others);
        for (offset, length, _, target) in branches {
            if others.binary_search_by_key(&offset, |shortened| shortened.offset).is_err() {
                self.distances.push((offset + length - 4, target, offset + length));
            }
        }
        let distances = self.distances.iter_mut().flat_map(|(at, _, origin)| [at, origin]);
        let relocations = self.relocations.iter_mut().map(|relocation| &mut relocation.offset);
        self.labels.iter_mut().flatten().chain(distances).chain(relocations).for_each(|it| *it = shifts.apply(*it));
        shifts
    }

    pub fn finish(mut self) -> (Vec<u8>, Vec<Relocation>) {
        for (at, label, origin) in std::mem::take(&mut self.distances) {
            self.patch(at, self.offset_of(label).wrapping_sub(origin));
        }
        (self.bytes, self.relocations)
    }

    pub fn here(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        (self.labels[label.0 as usize], self.last_copy) = (Some(self.here()), None);
    }

    pub fn offset_of(&self, label: Label) -> u32 {
        self.labels[label.0 as usize].expect("every label that is used gets bound")
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn patch(&mut self, at: u32, word: u32) {
        self.bytes[at as usize..][..4].copy_from_slice(&word.to_le_bytes());
    }

    /// Four bytes that say how far a label is from `origin`.
    pub fn distance(&mut self, label: Label, origin: u32) {
        self.distances.push((self.here(), label, origin));
        self.raw(&[0; 4]);
    }

    /// Four bytes that refer to a place in a symbol. A distance counts from their end.
    pub fn refer(&mut self, reference: Reference, symbol: SymbolId, offset: i32) {
        let addend = if reference == Reference::ThreadLocal { offset } else { offset - 4 };
        self.relocations.push(Relocation { offset: self.here(), reference, symbol, addend });
        self.raw(&[0; 4]);
    }

    /// Ends an instruction, which moves the end that its reference to a symbol counts from.
    fn immediate(&mut self, operand: Rm, value: i32, size: u32) {
        if let (Rm::Memory(Memory { symbol: Some(_), .. }), Some(own)) = (operand, self.relocations.last_mut()) {
            own.addend -= size as i32;
        }
        self.raw(&value.to_le_bytes()[..size as usize]);
    }

    /// An instruction of the general registers. `reg` is a register's number, or else part of the opcode.
    pub fn op(&mut self, size: u32, opcode: &[u8], reg: u8, rm: impl Into<Rm>) {
        let rm = rm.into();
        if let Rm::Thread(..) = rm {
            self.raw(&[0x64]);
        }
        if size == 2 {
            self.raw(&[0x66]);
        }
        let rex = u8::from(size == 8) << 3 | reg >> 3 << 2 | rm.high_bits();
        // Without the prefix, the byte registers 4 to 7 would be `ah` to `bh`.
        if rex != 0 || size == 1 && (reg >= 4 || matches!(rm, Rm::Register(4..))) {
            self.raw(&[0x40 | rex]);
        }
        self.raw(opcode);
        self.operands(reg, rm, true);
    }

    /// For the opcodes whose lowest bit is clear in their byte form.
    pub fn sized_op(&mut self, size: u32, opcode: u8, reg: u8, rm: impl Into<Rm>) {
        self.op(size, &[opcode - u8::from(size == 1)], reg, rm);
    }

    fn operands(&mut self, reg: u8, rm: Rm, allows_short: bool) {
        const WITH_SIB: u8 = 4;
        const NO_INDEX: u8 = 4;
        const NO_BASE: u8 = 5;
        let reg = (reg & 7) << 3;
        match rm {
            Rm::Register(register) => self.raw(&[0xC0 | reg | register & 7]),
            Rm::Label(label) => {
                self.raw(&[reg | NO_BASE]);
                self.distance(label, self.here() + 4);
            }
            Rm::Thread(symbol, offset) => {
                self.raw(&[reg | WITH_SIB, NO_INDEX << 3 | NO_BASE]);
                match symbol {
                    Some(symbol) => self.refer(Reference::ThreadLocal, symbol, offset),
                    None => self.raw(&offset.to_le_bytes()),
                }
            }
            Rm::AddressOf(symbol) => {
                self.raw(&[reg | NO_BASE]);
                self.refer(Reference::Indirect, symbol, 0);
            }
            Rm::Memory(Memory { symbol: Some(symbol), offset, .. }) => {
                self.raw(&[reg | NO_BASE]);
                self.refer(Reference::Relative, symbol, offset);
            }
            Rm::Memory(Memory { base, index, offset, symbol: None }) => {
                let base = base.0 & 7;
                let (mode, length) = match offset {
                    0 if base != NO_BASE => (0x00, 0),
                    -128..128 if allows_short => (0x40, 1),
                    _ => (0x80, 4),
                };
                match index {
                    Some((index, scale)) => {
                        self.raw(&[mode | reg | WITH_SIB, (scale.ilog2() as u8) << 6 | (index.0 & 7) << 3 | base])
                    }
                    None if base == WITH_SIB => self.raw(&[mode | reg | WITH_SIB, NO_INDEX << 3 | base]),
                    None => self.raw(&[mode | reg | base]),
                }
                self.raw(&offset.to_le_bytes()[..length]);
            }
        }
    }

    /// Fills the register with zeroes above the value.
    pub fn load(&mut self, size: u32, to: Gpr, from: impl Into<Rm>) {
        let from = from.into();
        match size {
            1 => self.op(if let Rm::Register(4..) = from { 1 } else { 4 }, &[0x0F, 0xB6], to.0, from),
            2 => self.op(4, &[0x0F, 0xB7], to.0, from),
            8 if from == to.into() => {}
            _ => self.op(size, &[0x8B], to.0, from),
        }
    }

    /// As [`Self::load`], for a value that has zeroes above it. Does not move it straight back to where it came from.
    pub fn copy(&mut self, size: u32, to: Gpr, from: Gpr) {
        if self.last_copy != Some((self.here(), size, [from, to])) {
            self.load(size, to, from);
            self.last_copy = Some((self.here(), size, [to, from]));
        }
    }

    /// Extends the sign through all of the register.
    pub fn load_signed(&mut self, size: u32, to: Gpr, from: impl Into<Rm>) {
        let opcode: &[u8] = [&[0x0F, 0xBE][..], &[0x0F, 0xBF], &[0x63], &[0x8B]][size.ilog2() as usize];
        self.op(8, opcode, to.0, from);
    }

    pub fn store(&mut self, size: u32, to: impl Into<Rm>, from: Gpr) {
        self.sized_op(size, 0x89, from.0, to);
    }

    pub fn store_immediate(&mut self, size: u32, to: Memory, value: i32) {
        self.sized_op(size, 0xC7, 0, to);
        self.immediate(to.into(), value, size.min(4));
    }

    /// Leaves the flags as they are.
    pub fn set(&mut self, to: Gpr, value: u64) {
        if let Ok(value @ ..0) = i32::try_from(value as i64) {
            self.op(8, &[0xC7], 0, to);
            return self.raw(&value.to_le_bytes());
        }
        let size = if value >> 32 == 0 { 4 } else { 8 };
        self.with_register(size, &[], 0xB8, to);
        self.raw(&value.to_le_bytes()[..size as usize]);
    }

    /// For the opcodes that have a register in their low bits.
    pub fn with_register(&mut self, size: u32, escape: &[u8], opcode: u8, register: Gpr) {
        let rex = u8::from(size == 8) << 3 | register.0 >> 3;
        if rex != 0 {
            self.raw(&[0x40 | rex]);
        }
        self.raw(escape);
        self.raw(&[opcode | register.0 & 7]);
    }

    pub fn push(&mut self, register: Gpr) {
        self.with_register(4, &[], 0x50, register);
    }

    pub fn pop(&mut self, register: Gpr) {
        self.with_register(4, &[], 0x58, register);
    }

    /// Leaves the flags as they are.
    pub fn address_of_thread_local(&mut self, to: Gpr, symbol: SymbolId) {
        self.load(8, to, Rm::Thread(None, 0));
        self.lea(to, to.plus(i32::MIN));
        self.bytes.truncate(self.bytes.len() - 4);
        self.refer(Reference::ThreadLocal, symbol, 0);
    }

    pub fn lea(&mut self, to: Gpr, address: impl Into<Rm>) {
        self.op(8, &[0x8D], to.0, address);
    }

    pub fn alu(&mut self, op: Alu, size: u32, to: Gpr, from: impl Into<Rm>) {
        self.sized_op(size, (op as u8) << 3 | 3, to.0, from);
    }

    pub fn alu_immediate(&mut self, op: Alu, size: u32, to: impl Into<Rm>, value: i32) {
        let (to, is_short) = (to.into(), size > 1 && i8::try_from(value).is_ok());
        self.sized_op(size, if is_short { 0x83 } else { 0x81 }, op as u8, to);
        self.immediate(to, value, if is_short { 1 } else { size.min(4) });
    }

    pub fn test(&mut self, size: u32, register: Gpr, other: impl Into<Rm>) {
        self.sized_op(size, 0x85, register.0, other);
    }

    /// Gives zero or one in all of the register.
    pub fn set_if(&mut self, condition: Condition, to: Gpr) {
        self.op(1, &[0x0F, 0x90 | condition.0], 0, to);
        self.load(1, to, to);
    }

    pub fn move_if(&mut self, condition: Condition, to: Gpr, from: impl Into<Rm>) {
        self.op(8, &[0x0F, 0x40 | condition.0], to.0, from);
    }

    pub fn jump(&mut self, target: Label) {
        self.branch(0xEB, &[0xE9], target);
    }

    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.branch(0x70 | condition.0, &[0x0F, 0x80 | condition.0], target);
    }

    fn branch(&mut self, short: u8, long: &[u8], target: Label) {
        if let Some(branches) = &mut self.branches {
            branches.push((self.bytes.len() as u32, long.len() as u32 + 4, short, target));
            self.raw(long);
            return self.raw(&[0; 4]);
        }
        let back = self.labels[target.0 as usize].map(|start| i64::from(start) - i64::from(self.here() + 2));
        if let Some(Ok(distance)) = back.map(i8::try_from) {
            return self.raw(&[short, distance as u8]);
        }
        self.raw(long);
        self.distance(target, self.here() + 4);
    }

    /// `first` is the extra source of the VEX form. Without that form it must be `reg`, if the instruction has one.
    pub fn simd(&mut self, op: Simd, size: u32, reg: u8, first: Option<Xmm>, rm: impl Into<Rm>) {
        let rm = rm.into();
        if self.has_vex {
            return self.vex(op, size, reg, first.map_or(0, |first| first.0), rm);
        }
        if op.prefix != 0 {
            self.raw(&[op.prefix]);
        }
        let escaped = [0x0F, if op.map == 2 { 0x38 } else { 0x3A }, op.opcode];
        let plain = [0x0F, op.opcode];
        self.op(if op.is_wide { 8 } else { 4 }, if op.map == 1 { &plain } else { &escaped }, reg, rm);
    }

    pub fn vex(&mut self, op: Simd, size: u32, reg: u8, extra: u8, rm: Rm) {
        let prefix = [0, 0x66, 0xF3, 0xF2].iter().take_while(|&&prefix| prefix != op.prefix).count() as u8;
        let (high_bits, last) =
            (reg >> 3 << 2 | rm.high_bits(), (!extra & 15) << 3 | u8::from(size == 32) << 2 | prefix);
        if op.map == 1 && !op.is_wide && high_bits & 3 == 0 {
            self.raw(&[0xC5, !high_bits << 5 & 0x80 | last, op.opcode]);
        } else {
            self.raw(&[0xC4, !high_bits << 5 | op.map, u8::from(op.is_wide) << 7 | last, op.opcode]);
        }
        self.operands(reg, rm, true);
    }

    /// Loads 4, 8, 16, 32 or 64 bytes from any address. The last needs a register below 8, and no `r8` to `r15`.
    pub fn load_vector(&mut self, size: u32, to: Xmm, from: impl Into<Rm>) {
        self.move_vector(0x10, size, to, from.into());
    }

    pub fn store_vector(&mut self, size: u32, to: Memory, from: Xmm) {
        self.move_vector(0x11, size, from, to.into());
    }

    fn move_vector(&mut self, opcode: u8, size: u32, register: Xmm, rm: Rm) {
        let prefix = match (size, rm) {
            _ if rm == register.into() => return,
            (64, _) => {
                // EVEX would scale a short displacement.
                self.raw(&[0x62, 0xF1, 0x7C, 0x48, opcode]);
                return self.operands(register.0, rm, false);
            }
            (_, Rm::Register(_)) => 0,
            (4, _) => 0xF3,
            (8, _) => 0xF2,
            _ => 0,
        };
        self.simd(Simd::new(prefix, 1, opcode), size, register.0, None, rm);
    }
}
