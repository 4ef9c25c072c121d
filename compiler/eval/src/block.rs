//! Memory that can hold addresses whose bases have no place yet.

use std::ops::Range;

use crate::{Fault, Word};

const WORD: usize = 8;

/// A run of bytes. An address in it is an aligned word, and can only be read or overwritten whole.
#[derive(Clone, Debug)]
pub struct Block<B> {
    bytes: Vec<u8>,
    /// The base of each word, up to the last that ever had one.
    bases: Vec<Option<B>>,
}

impl<B: Copy> Block<B> {
    /// `size` bytes: those of `start`, then zeros.
    pub fn new(size: usize, start: &[u8]) -> Block<B> {
        let mut bytes = start.to_vec();
        bytes.resize(size, 0);
        Block { bytes, bases: Vec::new() }
    }

    /// Where there is an address, these are its offset from its base.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Every address in the block, after its position.
    pub fn addresses(&self) -> impl Iterator<Item = (usize, Word<B>)> {
        let word = |index: usize, base| Word { base, bits: self.bits(index * WORD..(index + 1) * WORD) };
        let based = self.bases.iter().enumerate().filter(|(_, base)| base.is_some());
        based.map(move |(index, &base)| (index * WORD, word(index, base)))
    }

    pub fn load(&self, offset: u64, size: u32) -> Result<Word<B>, Fault> {
        let range = self.range(offset, size.into())?;
        Ok(Word { base: self.bases.get(range.start / WORD).copied().flatten(), bits: self.bits(range) })
    }

    pub fn store(&mut self, offset: u64, size: u32, value: Word<B>) -> Result<(), Fault> {
        let range = self.overwrite(offset, size.into())?;
        self.bytes[range.clone()].copy_from_slice(&value.bits.to_le_bytes()[..range.len()]);
        match value.base {
            Some(_) if range.len() != WORD => Err(Fault::AddressDependent),
            Some(base) => self.set_base(range.start, base),
            None => Ok(()),
        }
    }

    pub fn fill(&mut self, offset: u64, size: u64, byte: u8) -> Result<(), Fault> {
        let range = self.overwrite(offset, size)?;
        self.bytes[range].fill(byte);
        Ok(())
    }

    /// A copy of a part.
    pub fn read(&self, offset: u64, size: u64) -> Result<Block<B>, Fault> {
        let range = self.range(offset, size)?;
        let mut part = Block::new(range.len(), &self.bytes[range.clone()]);
        for index in self.words(&range) {
            if let Some(base) = self.bases[index] {
                part.set_base(index * WORD - range.start, base)?;
            }
        }
        Ok(part)
    }

    pub fn write(&mut self, offset: u64, part: &Block<B>) -> Result<(), Fault> {
        let range = self.overwrite(offset, part.bytes.len() as u64)?;
        self.bytes[range.clone()].copy_from_slice(&part.bytes);
        let mut based = part.bases.iter().enumerate().filter_map(|(index, &base)| Some((index, base?)));
        based.try_for_each(|(index, base)| self.set_base(range.start + index * WORD, base))
    }

    fn bits(&self, range: Range<usize>) -> u64 {
        let mut word = [0; WORD];
        word[..range.len()].copy_from_slice(&self.bytes[range]);
        u64::from_le_bytes(word)
    }

    /// The bytes of an access, which must lie in the block and must not split an address.
    fn range(&self, offset: u64, size: u64) -> Result<Range<usize>, Fault> {
        let end = offset.checked_add(size).filter(|&end| end <= self.bytes.len() as u64).ok_or(Fault::OutOfBounds)?;
        let splits = |at: usize| !at.is_multiple_of(WORD) && self.bases.get(at / WORD).is_some_and(Option::is_some);
        let range = offset as usize..end as usize;
        if splits(range.start) || splits(range.end) { Err(Fault::AddressDependent) } else { Ok(range) }
    }

    fn overwrite(&mut self, offset: u64, size: u64) -> Result<Range<usize>, Fault> {
        let range = self.range(offset, size)?;
        let words = self.words(&range);
        self.bases[words].fill(None);
        Ok(range)
    }

    /// The indexes into `bases` of the words that lie wholly in the range.
    fn words(&self, range: &Range<usize>) -> Range<usize> {
        let end = (range.end / WORD).min(self.bases.len());
        range.start.div_ceil(WORD).min(end)..end
    }

    fn set_base(&mut self, position: usize, base: B) -> Result<(), Fault> {
        if !position.is_multiple_of(WORD) {
            return Err(Fault::AddressDependent);
        }
        if self.bases.len() <= position / WORD {
            self.bases.resize(position / WORD + 1, None);
        }
        self.bases[position / WORD] = Some(base);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADDRESS: Word<char> = Word { base: Some('a'), bits: 3 };

    fn holding_an_address() -> Block<char> {
        let mut block = Block::new(32, &[1, 2, 3, 4]);
        block.store(8, 8, ADDRESS).unwrap();
        block
    }

    #[test]
    fn numbers_are_little_endian_and_stay_inside() {
        let block = holding_an_address();
        assert_eq!(block.load(1, 2), Ok(Word::number(0x0302)));
        assert_eq!(block.load(25, 8), Err(Fault::OutOfBounds));
        assert_eq!(block.load(u64::MAX, 2), Err(Fault::OutOfBounds));
    }

    #[test]
    fn an_address_is_only_accessed_whole() {
        let mut block = holding_an_address();
        assert_eq!(block.load(8, 8), Ok(ADDRESS));
        for (offset, size) in [(8, 4), (12, 4), (4, 8), (15, 2)] {
            assert_eq!(block.load(offset, size), Err(Fault::AddressDependent));
            assert_eq!(block.store(offset, size, Word::ZERO), Err(Fault::AddressDependent));
        }
        assert_eq!(block.store(17, 8, ADDRESS), Err(Fault::AddressDependent));
        block.fill(4, 13, 0).unwrap();
        assert_eq!(block.addresses().count(), 0);
    }

    #[test]
    fn copies_carry_addresses() {
        let mut block = holding_an_address();
        let part = block.read(0, 20).unwrap();
        block.write(8, &part).unwrap();
        assert_eq!(block.addresses().collect::<Vec<_>>(), [(16, ADDRESS)]);
        assert_eq!(block.load(8, 4), Ok(Word::number(0x0403_0201)));
    }
}
