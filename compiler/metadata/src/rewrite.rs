//! Copies a signature for another module, which has tokens of its own for the types in it.

use crate::error::malformed;
use crate::reader::Reader;
use crate::signature::{FIELD, GENERIC, LOCALS, MAX_NESTING, SENTINEL, read_token};
use crate::{Result, Table, Token};

const CLASS: u8 = 0x12;
/// What `System.Reflection.Emit` writes for a type when it has no module to make a token in.
const INTERNAL: u8 = 0x21;

#[derive(Clone, Copy)]
pub enum NamedType {
    Token(Token),
    Handle(u64),
}

struct Rewriter<'a> {
    blob: &'a [u8],
    reader: Reader<'a>,
    output: Vec<u8>,
    rename: &'a mut dyn FnMut(NamedType) -> Token,
}

/// For the signature of a method, of a field, or of locals. `rename` gives a TypeDef or a TypeRef.
pub fn rewrite_signature(blob: &[u8], rename: &mut dyn FnMut(NamedType) -> Token) -> Result<Vec<u8>> {
    let mut rewriter = Rewriter { blob, reader: Reader::new(blob, "signature"), output: Vec::new(), rename };
    rewriter.member(0)?;
    Ok(rewriter.output)
}

impl Rewriter<'_> {
    fn member(&mut self, depth: u32) -> Result<()> {
        let count = match self.byte()? {
            FIELD => 1,
            LOCALS => self.number()?,
            header if header & GENERIC != 0 => self.number().and_then(|_arity| self.number())? + 1,
            _ => self.number()? + 1,
        };
        (0..count).try_for_each(|_| self.ty(depth))
    }

    fn ty(&mut self, depth: u32) -> Result<()> {
        if depth > MAX_NESTING {
            malformed!("a signature nests more than {MAX_NESTING} types");
        }
        if self.reader.accept(INTERNAL) {
            self.output.push(CLASS);
            return self.reader.u64().map(|handle| self.name(NamedType::Handle(handle)));
        }
        match self.byte()? {
            // A pointer, a byref, a vector, or a pinned local.
            0x0f | 0x10 | 0x1d | 0x45 | SENTINEL => self.ty(depth + 1),
            0x11 | CLASS => self.token(),
            // A type parameter.
            0x13 | 0x1e => self.number().map(drop),
            // An array: its element, its rank, its sizes and its lower bounds.
            0x14 => {
                self.ty(depth + 1).and_then(|()| self.number())?;
                (0..2).try_for_each(|_| (0..self.number()?).try_for_each(|_| self.number().map(drop)))
            }
            // An instantiation.
            0x15 => {
                self.ty(depth + 1)?;
                (0..self.number()?).try_for_each(|_| self.ty(depth + 1))
            }
            // A function pointer.
            0x1b => self.member(depth + 1),
            // A custom modifier.
            0x1f | 0x20 => self.token().and_then(|()| self.ty(depth + 1)),
            _ => Ok(()),
        }
    }

    fn byte(&mut self) -> Result<u8> {
        self.reader.u8().inspect(|&byte| self.output.push(byte))
    }

    fn number(&mut self) -> Result<u32> {
        let (start, number) = (self.reader.position(), self.reader.compressed()?);
        self.output.extend(&self.blob[start..self.reader.position()]);
        Ok(number)
    }

    fn token(&mut self) -> Result<()> {
        read_token(&mut self.reader).map(|token| self.name(NamedType::Token(token)))
    }

    fn name(&mut self, ty: NamedType) {
        let token = (self.rename)(ty);
        self.output.extend(compress(token.row() << 2 | u32::from(token.table() == Some(Table::TypeRef))));
    }
}

/// An unsigned integer as signatures have it (ECMA-335 II.23.2).
pub fn compress(number: u32) -> Vec<u8> {
    match number {
        ..0x80 => vec![number as u8],
        0x80..0x4000 => (0x8000 | number as u16).to_be_bytes().into(),
        _ => (0xC000_0000 | number).to_be_bytes().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_and_handles_are_renamed_and_the_rest_is_kept() {
        // `static T<int[,]> (ref Handle)`, in which `T` is the first TypeDef.
        let blob =
            [&[0x00, 1, 0x15, 0x11, 0x04, 1, 0x14, 0x08, 2, 0, 1, 0x7B, 0x10, INTERNAL][..], &7u64.to_le_bytes()]
                .concat();
        let mut rename = |ty| match ty {
            NamedType::Token(token) => Token::new(Table::TypeRef, token.row() + 0x3F),
            NamedType::Handle(handle) => Token::new(Table::TypeDef, handle as u32),
        };
        let expected = [0x00, 1, 0x15, 0x11, 0x81, 0x01, 1, 0x14, 0x08, 2, 0, 1, 0x7B, 0x10, CLASS, 7 << 2];
        assert_eq!(rewrite_signature(&blob, &mut rename), Ok(expected.to_vec()));
        assert!(rewrite_signature(&blob[..blob.len() - 1], &mut rename).is_err());
    }
}
