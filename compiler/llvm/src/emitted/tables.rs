//! Lays out a unit of tables, and packs them as [`cilc_abi::tables`] describes.

use cilc_abi::program::ROOTS_SECTION;
use cilc_abi::tables::{SECTION, STEP_BITS, Step, WRITABLE_SECTION};
use cilc_emitter::Linked;
use cilc_ir::{Data, Storage, SymbolId};
use rustc_hash::FxHashMap;

use super::symbols::Symbols;
use crate::leb128;

pub const PAGE_SIZE: usize = 4096;
const WORD: usize = size_of::<u64>();
/// Repeating one word takes about this many bytes, so a word that has a shorter form keeps that.
const REPEAT_COST: usize = 3;
/// A larger object is mostly numbers, whose pages stay in the file until they are read.
const MAX_WRITABLE_SIZE: u32 = PAGE_SIZE as u32;
/// The same for one that has no pointers.
const MAX_NUMBERS_SIZE: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Word {
    Number(u64),
    /// An offset in the unit's own tables.
    Own(usize),
    Foreign(SymbolId, i32),
}

const ZERO: Word = Word::Number(0);

impl Word {
    /// Its four 16-bit units, if each fits in a byte.
    fn narrowed(self) -> Option<[u8; 4]> {
        let Word::Number(bits @ 1..) = self else { return None };
        let [a, 0, b, 0, c, 0, d, 0] = bits.to_le_bytes() else { return None };
        Some([a, b, c, d])
    }

    /// Whether it is shorter narrowed than as a number.
    fn is_text(self) -> bool {
        self.narrowed().is_some_and(|[.., c, d]| c != 0 || d != 0)
    }
}

#[derive(Default)]
pub struct Packed {
    pub steps: Vec<u8>,
    /// Each distance among the steps but the first, which leads to the tables: its offset, and its target.
    pub distances: Vec<(usize, SymbolId, i32)>,
    /// The offset of that first one.
    pub start: usize,
}

/// The section that the data is unpacked to, if it is a table. A library's host may call it at any time, so only an
/// executable has a moment at which to unpack them.
pub fn section_of(symbols: &Symbols, data: &Data) -> Option<&'static str> {
    let is_plain = |pointer: &cilc_ir::Pointer| {
        (pointer.offset as usize).is_multiple_of(WORD)
            && (pointer.addend == 0 || symbols.link(pointer.target) == Linked::Near)
    };
    let section = match data.storage {
        Storage::Root => ROOTS_SECTION,
        // Each type has such a record, which is mostly zeros.
        Storage::Writable if data.size <= MAX_NUMBERS_SIZE && data.bytes.iter().any(|&byte| byte != 0) => {
            WRITABLE_SECTION
        }
        _ if data.pointers.is_empty() => return None,
        Storage::Constant => SECTION,
        Storage::Literal | Storage::Writable if data.size <= MAX_WRITABLE_SIZE => WRITABLE_SECTION,
        _ => return None,
    };
    (!symbols.is_library() && data.pointers.iter().all(is_plain)).then_some(section)
}

/// Gives the offset of each table, and the size of them all.
pub fn lay_out(tables: &[(SymbolId, &Data)]) -> (Vec<usize>, usize) {
    let mut end = 0usize;
    let place = |(_, data): &(SymbolId, &Data)| {
        let start = end.next_multiple_of(WORD.max(data.align as usize));
        // Even an empty symbol needs an address of its own.
        end = start + data.size.max(1) as usize;
        start
    };
    let offsets = tables.iter().map(place).collect();
    (offsets, end.next_multiple_of(WORD))
}

pub fn pack(symbols: &Symbols, tables: &[(SymbolId, &Data)], offsets: &[usize]) -> Packed {
    let (words, mut packed, mut at) = (words(tables, offsets), Packed::default(), 0);
    packed.step(Step::Start, 0);
    packed.start = packed.distance();
    // Where each word, and each pair of words, last started.
    let mut latest = FxHashMap::<&[Word], usize>::with_capacity_and_hasher(words.len() / 2, Default::default());
    while at < words.len() {
        let rest = &words[at..];
        let zeroes = rest.iter().take_while(|&&word| word == ZERO).count();
        let length_from = |from: usize| (rest.iter().zip(&words[from..]).take_while(|(a, b)| a == b).count(), from);
        let starts = (1..=2).filter(|_| zeroes == 0).filter_map(|length| latest.get(rest.get(..length)?).copied());
        let before = packed.steps.len();
        let done = match starts.map(length_from).max() {
            _ if zeroes > 0 => packed.step(Step::Zeroes, zeroes),
            Some((length, from)) if length > 1 || matches!(rest[0], Word::Foreign(..)) => {
                packed.repeat(length, at - from)
            }
            _ if rest[0].is_text() => packed.narrow(rest),
            earlier => {
                packed.word(symbols, rest[0], at * WORD);
                if let Some((_, from)) = earlier.filter(|_| packed.steps.len() - before > REPEAT_COST) {
                    packed.steps.truncate(before);
                    packed.repeat(1, at - from);
                }
                1
            }
        };
        for start in (at..at + done).filter(|&start| words[start] != ZERO) {
            latest.extend((1..=2).filter_map(|length| Some((words.get(start..start + length)?, start))));
        }
        at += done;
    }
    packed
}

fn words(tables: &[(SymbolId, &Data)], offsets: &[usize]) -> Vec<Word> {
    let own = FxHashMap::from_iter(tables.iter().map(|&(id, _)| id).zip(offsets.iter().copied()));
    let mut words = Vec::new();
    for (&(_, data), &offset) in tables.iter().zip(offsets) {
        words.resize(offset / WORD, ZERO);
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        words.extend(data.bytes.chunks(WORD).map(number).map(Word::Number));
        words.resize((offset + data.size as usize).div_ceil(WORD), ZERO);
        for pointer in &data.pointers {
            let place = own.get(&pointer.target).and_then(|start| start.checked_add_signed(pointer.addend as isize));
            words[(offset + pointer.offset as usize) / WORD] =
                place.map_or(Word::Foreign(pointer.target, pointer.addend), Word::Own);
        }
    }
    words
}

impl Packed {
    fn word(&mut self, symbols: &Symbols, word: Word, offset: usize) {
        match word {
            Word::Number(bits) => {
                let length = self.step(Step::Number, WORD - bits.leading_zeros() as usize / 8);
                self.steps.extend(&bits.to_le_bytes()[..length]);
            }
            Word::Own(place) => {
                _ = self.step(if place < offset { Step::Behind } else { Step::Ahead }, place.abs_diff(offset))
            }
            Word::Foreign(target, addend) => {
                self.step(Step::Near, (symbols.link(target) == Linked::Imported).into());
                let offset = self.distance();
                self.distances.push((offset, target, addend));
            }
        }
    }

    /// Gives the count.
    fn narrow(&mut self, words: &[Word]) -> usize {
        let narrowed = Vec::from_iter(words.iter().map_while(|word| word.narrowed()));
        self.step(Step::Narrow, narrowed.len());
        self.steps.extend(narrowed.as_flattened());
        narrowed.len()
    }

    /// Gives the count.
    fn repeat(&mut self, count: usize, back: usize) -> usize {
        self.step(Step::Repeat, count);
        leb128::unsigned(&mut self.steps, back);
        count
    }

    /// Gives the count.
    fn step(&mut self, step: Step, count: usize) -> usize {
        leb128::unsigned(&mut self.steps, count << STEP_BITS | step as usize);
        count
    }

    /// Leaves room for one, and gives its offset.
    fn distance(&mut self) -> usize {
        self.steps.extend([0; size_of::<i32>()]);
        self.steps.len() - size_of::<i32>()
    }
}
