//! Rewrites a piece of a packed image as streams of like bytes, which compress better than the piece would.
//!
//! The coded form is the length of each stream and then the streams, with numbers in LEB128. It is only ever read by the
//! compiler version that wrote it, so nothing here checks it.

mod bodies;
mod table;

pub use self::table::Columns;

/// A shorter stream shares a zstd frame with the next, since a frame has a header and a code table of its own.
const MIN_FRAME: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coding {
    Table(Columns),
    Bodies,
}

impl Coding {
    /// Never zero, which stands for no coding.
    pub fn to_word(self) -> u32 {
        match self {
            Coding::Bodies => 1,
            Coding::Table(Columns { count, wide }) => u32::from(count) << 16 | u32::from(wide),
        }
    }

    pub fn from_word(word: u32) -> Option<Coding> {
        match word {
            0 => None,
            1 => Some(Coding::Bodies),
            _ => Some(Coding::Table(Columns { count: (word >> 16) as u8, wide: word as u16 })),
        }
    }

    /// The coded form, in the parts that are best compressed apart. `bodies` are the offsets at which methods start, rising.
    pub fn encode(self, piece: &[u8], bodies: impl Iterator<Item = usize>) -> Vec<Vec<u8>> {
        let streams = match self {
            Coding::Table(columns) => table::encode(columns, piece),
            Coding::Bodies => bodies::encode(piece, bodies).into(),
        };
        let mut lengths = Vec::new();
        put_number(&mut lengths, streams.len() as u32);
        streams.iter().for_each(|stream| put_number(&mut lengths, stream.len() as u32));
        let mut frames = vec![lengths];
        for stream in streams {
            match frames.last_mut().filter(|last| last.len() < MIN_FRAME || stream.is_empty()) {
                Some(last) => last.extend(stream),
                None => frames.push(stream),
            }
        }
        frames
    }

    pub fn decode(self, coded: &[u8], piece: &mut [u8]) {
        match self {
            Coding::Table(columns) => table::decode(columns, streams(coded), piece),
            Coding::Bodies => bodies::decode(streams(coded), piece),
        }
    }
}

/// Gives each stream in turn.
fn streams<'c>(coded: &'c [u8]) -> impl FnMut() -> Stream<'c> {
    let mut rest = Stream(coded);
    let count = rest.number();
    let mut lengths = Stream(rest.0);
    (0..count).for_each(|_| _ = rest.number());
    move || Stream(rest.bytes(lengths.number() as usize))
}

/// What is yet to be read of one.
struct Stream<'c>(&'c [u8]);

impl<'c> Stream<'c> {
    #[inline(always)]
    fn byte(&mut self) -> u8 {
        self.bytes(1)[0]
    }

    #[inline(always)]
    fn bytes(&mut self, count: usize) -> &'c [u8] {
        let (bytes, rest) = self.0.split_at(count);
        self.0 = rest;
        bytes
    }

    #[inline(always)]
    fn number(&mut self) -> u32 {
        leb128::read::unsigned(&mut self.0).expect("the compiler wrote it") as u32
    }

    #[inline(always)]
    fn difference(&mut self) -> i32 {
        leb128::read::signed(&mut self.0).expect("the compiler wrote it") as i32
    }
}

fn put_number(stream: &mut Vec<u8>, number: u32) {
    leb128::write::unsigned(stream, number.into()).expect("writing to memory cannot fail");
}

fn put_difference(stream: &mut Vec<u8>, difference: i32) {
    leb128::write::signed(stream, difference.into()).expect("writing to memory cannot fail");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_restored(coding: Coding, piece: &[u8], bodies: &[usize]) {
        let coded = coding.encode(piece, bodies.iter().copied()).concat();
        let mut restored = vec![0xAA; piece.len()];
        Coding::from_word(coding.to_word()).unwrap().decode(&coded, &mut restored);
        assert_eq!(restored, piece, "{coding:?}");
    }

    #[test]
    fn any_table_is_restored_as_it_was() {
        let mut random = fastrand::Rng::with_seed(1);
        for rows in [1, 2, 100, 5000] {
            let row = |number: u32| {
                let (rising, any) = ((number * 700).to_le_bytes(), random.u32(..).to_le_bytes());
                [&rising[..], &[random.u8(..), 1], &[random.u8(..3), 0], &any, &random.u16(..).to_le_bytes()].concat()
            };
            let table = Vec::from_iter((0..rows).flat_map(row));
            assert_restored(Coding::Table(Columns::of(&[0, 4, 6, 8, 12, 14])), &table, &[]);
        }
    }

    #[test]
    fn any_bytes_are_restored_wherever_bodies_are_said_to_start() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            // Zeros make short fat bodies and switches likely.
            let byte = |_| [0, 0, 0x45, 0xFE, 0x28, 0x13, 0x30, random.u8(..), random.u8(..)][random.usize(..9)];
            let piece = Vec::from_iter((0..200).map(byte));
            let bodies = Vec::from_iter((0..piece.len()).filter(|_| random.u8(..4) == 0));
            assert_restored(Coding::Bodies, &piece, &bodies);
        }
    }

    #[test]
    fn a_body_with_more_tokens_than_are_remembered_is_restored() {
        let calls = (0..6000_u32).flat_map(|it| [&[0x28][..], &(0x0600_0000 + it * 7 % 1500).to_le_bytes()].concat());
        let code = Vec::from_iter(calls);
        let body = [&[0x13, 0x30, 8, 0][..], &(code.len() as u32).to_le_bytes(), &[1, 0, 0, 0x11], &code].concat();
        assert_restored(Coding::Bodies, &body, &[0]);
        assert!(Coding::Bodies.encode(&body, [0].into_iter()).len() > 1, "it was not taken apart");
    }
}
