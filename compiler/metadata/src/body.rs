//! Method headers and exception tables (ECMA-335 II.25.4).

use std::ops::Range;

use crate::error::malformed;
use crate::reader::Reader;
use crate::{Result, Token};

const FORMAT_MASK: u8 = 0x3;
const TINY_FORMAT: u8 = 0x2;
const FAT_FORMAT: u8 = 0x3;
const MORE_SECTIONS: u16 = 0x8;
const INIT_LOCALS: u16 = 0x10;

const SECTION_EXCEPTIONS: u32 = 0x1;
const SECTION_FAT: u32 = 0x40;
const SECTION_MORE: u32 = 0x80;

#[derive(Clone, Debug)]
pub struct MethodBody {
    pub code: &'static [u8],
    pub max_stack: u16,
    /// A tiny header declares nothing, and implies a `max_stack` of 8.
    pub is_tiny: bool,
    pub init_locals: bool,
    /// The StandAloneSig that lists the locals.
    pub locals: Option<Token>,
    /// Inner clauses come before those that enclose them.
    pub clauses: Vec<ExceptionClause>,
}

/// A protected range and its handler. Both are known to lie within the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExceptionClause {
    pub kind: ClauseKind,
    pub protected: Range<u32>,
    pub handler: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClauseKind {
    Catch(Token),
    /// The filter runs from this offset up to the handler.
    Filter(u32),
    Finally,
    Fault,
}

impl MethodBody {
    /// `rva` is the address of `bytes`, to which the sections after the code are aligned.
    pub fn decode(bytes: &'static [u8], rva: u32) -> Result<Self> {
        let mut reader = Reader::new(bytes, "method body");
        let first = reader.u8()?;
        match first & FORMAT_MASK {
            TINY_FORMAT => {
                let code = reader.bytes(usize::from(first >> 2))?;
                Ok(Self { code, max_stack: 8, is_tiny: true, init_locals: false, locals: None, clauses: Vec::new() })
            }
            FAT_FORMAT => Self::decode_fat(reader.at(0), rva as usize),
            _ => malformed!("invalid method header {first:#04x}"),
        }
    }

    fn decode_fat(mut reader: Reader<'static>, rva: usize) -> Result<Self> {
        let (flags, max_stack) = (reader.u16()?, reader.u16()?);
        let (code_size, locals) = (reader.u32()?, Token(reader.u32()?));
        reader = reader.at(usize::from(flags >> 12) * 4);
        let code = reader.bytes(code_size as usize)?;

        let mut clauses = Vec::new();
        let mut more = flags & MORE_SECTIONS != 0;
        while more {
            reader = reader.at((rva + reader.position()).next_multiple_of(4) - rva);
            let header = reader.u32()?;
            let fat = header & SECTION_FAT != 0;
            let size = if fat { header >> 8 } else { header >> 8 & 0xff };
            if header & SECTION_EXCEPTIONS != 0 {
                // Some compilers leave the four bytes of the header out of the size.
                for _ in 0..size / if fat { 24 } else { 12 } {
                    clauses.push(read_clause(&mut reader, fat, code_size)?);
                }
            } else {
                reader.bytes(size.saturating_sub(4) as usize)?;
            }
            more = header & SECTION_MORE != 0;
        }
        let locals = (locals.row() != 0).then_some(locals);
        Ok(Self { code, max_stack, is_tiny: false, init_locals: flags & INIT_LOCALS != 0, locals, clauses })
    }
}

fn read_clause(reader: &mut Reader, fat: bool, code_size: u32) -> Result<ExceptionClause> {
    let flags = if fat { reader.u32()? } else { reader.u16()?.into() };
    let mut read_range = || -> Result<Range<u32>> {
        let (start, length) = match fat {
            true => (reader.u32()?, reader.u32()?),
            false => (reader.u16()?.into(), reader.u8()?.into()),
        };
        match start.checked_add(length) {
            Some(end) if end <= code_size => Ok(start..end),
            _ => malformed!("an exception clause at IL_{start:04x} runs past the end of the method"),
        }
    };
    let (protected, handler) = (read_range()?, read_range()?);
    let operand = reader.u32()?;
    let kind = match flags & 0x7 {
        0 => ClauseKind::Catch(Token(operand)),
        1 if operand < handler.start => ClauseKind::Filter(operand),
        2 => ClauseKind::Finally,
        4 => ClauseKind::Fault,
        _ => malformed!("invalid exception clause for the handler at IL_{:04x}", handler.start),
    };
    Ok(ExceptionClause { kind, protected, handler })
}
