//! A bounds-checked little-endian cursor.

use crate::error::malformed;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
    /// What is being read, for error messages.
    subject: &'static str,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], subject: &'static str) -> Self {
        Self { bytes, position: 0, subject }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// A reader over the same bytes at another position. Reading past the end fails as usual.
    pub fn at(&self, position: usize) -> Self {
        Self { position, ..*self }
    }

    pub fn is_empty(&self) -> bool {
        self.position >= self.bytes.len()
    }

    pub fn align(&mut self, alignment: usize) {
        self.position = self.position.next_multiple_of(alignment);
    }

    #[cold]
    fn truncated(&self) -> Error {
        Error::new(format!("truncated {} at offset {:#x}", self.subject, self.position))
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let bytes = self.bytes.get(self.position..).and_then(|rest| rest.get(..count));
        let bytes = bytes.ok_or_else(|| self.truncated())?;
        self.position += count;
        Ok(bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = self.bytes.get(self.position..).and_then(<[u8]>::first_chunk);
        let bytes = *bytes.ok_or_else(|| self.truncated())?;
        self.position += N;
        Ok(bytes)
    }

    pub fn peek(&self) -> Option<u8> {
        self.bytes.get(self.position).copied()
    }

    /// Consumes the next byte if it is `expected`.
    pub fn accept(&mut self, expected: u8) -> bool {
        let found = self.peek() == Some(expected);
        self.position += usize::from(found);
        found
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// A compressed unsigned integer (ECMA-335 II.23.2).
    pub fn compressed(&mut self) -> Result<u32> {
        let rest = self.bytes.get(self.position..).unwrap_or_default();
        match split_compressed(rest) {
            Some((value, after)) => {
                self.position += rest.len() - after.len();
                Ok(value)
            }
            None if self.peek() >= Some(0xe0) => malformed!("invalid compressed integer in {}", self.subject),
            None => Err(self.truncated()),
        }
    }

    /// A compressed signed integer: the sign is rotated into the lowest bit.
    pub fn compressed_signed(&mut self) -> Result<i32> {
        let start = self.position;
        let rotated = self.compressed()? as i32;
        let magnitude_bits = match self.position - start {
            1 => 6,
            2 => 13,
            _ => 28,
        };
        Ok((rotated >> 1) - ((rotated & 1) << magnitude_bits))
    }

    /// Bytes preceded by their compressed length.
    pub fn blob(&mut self) -> Result<&'a [u8]> {
        let length = self.compressed()?;
        self.bytes(length as usize)
    }

    pub fn utf8(&mut self, length: usize) -> Result<&'a str> {
        match str::from_utf8(self.bytes(length)?) {
            Ok(text) => Ok(text),
            Err(_) => malformed!("invalid UTF-8 in {}", self.subject),
        }
    }

    /// Length-prefixed UTF-8, where a first byte of 0xFF stands for null.
    pub fn nullable_string(&mut self) -> Result<Option<&'a str>> {
        if self.accept(0xff) {
            return Ok(None);
        }
        let length = self.compressed()?;
        self.utf8(length as usize).map(Some)
    }
}

/// UTF-16 code units as they are, lone surrogates included. An odd last byte is dropped.
pub(crate) fn code_units(bytes: &[u8]) -> Vec<u16> {
    bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect()
}

/// The compressed integer that the bytes start with, and what follows it.
#[inline]
pub(crate) fn split_compressed(bytes: &[u8]) -> Option<(u32, &[u8])> {
    match *bytes {
        [a @ 0x00..=0x7f, ref rest @ ..] => Some((a.into(), rest)),
        [a @ 0x80..=0xbf, b, ref rest @ ..] => Some((u32::from_be_bytes([0, 0, a & 0x3f, b]), rest)),
        [a @ 0xc0..=0xdf, b, c, d, ref rest @ ..] => Some((u32::from_be_bytes([a & 0x1f, b, c, d]), rest)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compressed_integers_cover_each_width() {
        let unsigned = |bytes: &[u8]| Reader::new(bytes, "test").compressed();
        assert_eq!(unsigned(&[0x7f]), Ok(0x7f));
        assert_eq!(unsigned(&[0xae, 0x57]), Ok(0x2e57));
        assert_eq!(unsigned(&[0xdf, 0xff, 0xff, 0xff]), Ok(0x1fff_ffff));
        assert!(unsigned(&[0xe0, 0, 0, 0]).is_err());
        assert!(unsigned(&[0x80]).is_err());

        let signed = |bytes: &[u8]| Reader::new(bytes, "test").compressed_signed();
        assert_eq!(signed(&[0x06]), Ok(3));
        assert_eq!(signed(&[0x7b]), Ok(-3));
        assert_eq!(signed(&[0x80, 0x01]), Ok(-8192));
        assert_eq!(signed(&[0xc0, 0, 0, 0x01]), Ok(-268_435_456));
    }
}
