//! Method bodies go into streams by the kind of byte. Opcodes then repeat from one method to the next, even where tokens
//! and distances do not.
//!
//! A token, like any other operand of four bytes, is its top byte and its place in a move-to-front list. What is not a
//! well-formed header or code, such as exception clauses, goes as it is into the gaps between bodies.

use std::array;

use super::{Stream, put_difference, put_number};
use crate::opcodes::{OperandShape, TWO_BYTE_PREFIX, operand_shapes};

// The streams.
const CODE: usize = 0;
const DISTANCES: usize = 1;
const PLACES: usize = 2;
const NEW_TOKENS: usize = 3;
const GAP_SIZES: usize = 4;
const GAPS: usize = 5;
const STREAMS: usize = 6;

/// This bounds the search of a list.
const MAX_REMEMBERED: usize = 1024;

/// The tokens of one table that have been met.
#[derive(Default)]
struct Recent {
    /// The latest is last.
    rows: Vec<u32>,
    newest: u32,
}

impl Recent {
    /// `place` counts from one for the latest, and is zero for a row that is not there.
    fn bring_to_front(&mut self, place: usize, row: u32) {
        if place != 0 {
            self.rows.remove(self.rows.len() - place);
        } else {
            self.newest = row;
            self.rows.drain(..usize::from(self.rows.len() == MAX_REMEMBERED));
        }
        self.rows.push(row);
    }
}

struct Encoder {
    streams: [Vec<u8>; STREAMS],
    recent: [Recent; 256],
}

pub fn encode(piece: &[u8], starts: impl Iterator<Item = usize>) -> [Vec<u8>; STREAMS] {
    let mut encoder = Encoder { streams: Default::default(), recent: array::from_fn(|_| Recent::default()) };
    let (mut done, mut fields) = (0, Vec::new());
    for start in starts {
        fields.clear();
        if let Some(size) = (start >= done).then(|| take_apart(&piece[start..], &mut fields)).flatten() {
            encoder.add_gap(&piece[done..start]);
            fields.iter().for_each(|&(stream, bytes)| encoder.add_field(stream, bytes));
            done = start + size;
        }
    }
    encoder.add_gap(&piece[done..]);
    encoder.streams
}

/// Lists the parts of a header and its code, each with its stream, and gives their size.
fn take_apart<'p>(body: &'p [u8], fields: &mut Vec<(usize, &'p [u8])>) -> Option<usize> {
    let mut rest = body;
    let take = |stream, size: usize| {
        let bytes = rest.split_off(..size)?;
        fields.push((stream, bytes));
        Some(bytes)
    };
    walk(take)?;
    Some(body.len() - rest.len())
}

/// Calls `field` with the stream and size of each part of a body, which gives its bytes. Fails if that does, or if an
/// instruction runs past the end of the code.
#[inline(always)]
fn walk<B: AsRef<[u8]>>(mut field: impl FnMut(usize, usize) -> Option<B>) -> Option<()> {
    let word = |bytes: B| Some(u32::from_le_bytes(*bytes.as_ref().first_chunk()?) as usize);
    let (shapes, first) = (operand_shapes(), field(DISTANCES, 1)?.as_ref()[0]);
    let mut left = usize::from(first >> 2);
    if first & 1 != 0 {
        // A fat header has more flags and the depth of the stack, the size of the code, and the token of the locals.
        field(CODE, 3)?;
        left = word(field(DISTANCES, 4)?)?;
        field(PLACES, 4)?;
    }
    while left > 0 {
        let opcode = field(CODE, 1)?.as_ref()[0];
        let is_long = opcode == TWO_BYTE_PREFIX;
        let last_byte = if is_long { field(CODE, 1)?.as_ref()[0] } else { opcode };
        let size = match shapes[usize::from(is_long)][usize::from(last_byte)] {
            OperandShape::Bytes(0) => 0,
            OperandShape::Bytes(size) => {
                field(if size == 4 { PLACES } else { CODE }, size.into()).and(Some(size.into()))?
            }
            OperandShape::Distance(size) => field(DISTANCES, size.into()).and(Some(size.into()))?,
            OperandShape::Switch => {
                let count = word(field(DISTANCES, 4)?)?;
                (0..count).try_for_each(|_| field(DISTANCES, 4).map(drop))?;
                4 + 4 * count
            }
        };
        left = left.checked_sub(1 + usize::from(is_long) + size)?;
    }
    Some(())
}

impl Encoder {
    fn add_gap(&mut self, bytes: &[u8]) {
        put_number(&mut self.streams[GAP_SIZES], bytes.len() as u32);
        self.streams[GAPS].extend_from_slice(bytes);
    }

    fn add_field(&mut self, stream: usize, bytes: &[u8]) {
        let (PLACES, &[low, middle, high, table]) = (stream, bytes) else {
            return self.streams[stream].extend_from_slice(bytes);
        };
        let (row, recent) = (u32::from_le_bytes([low, middle, high, 0]), &mut self.recent[usize::from(table)]);
        let place = recent.rows.iter().rev().position(|&it| it == row).map_or(0, |before| before + 1);
        self.streams[CODE].push(table);
        put_number(&mut self.streams[PLACES], place as u32);
        if place == 0 {
            put_difference(&mut self.streams[NEW_TOKENS], row.wrapping_sub(recent.newest).cast_signed());
        }
        recent.bring_to_front(place, row);
    }
}

pub fn decode<'c>(mut next_stream: impl FnMut() -> Stream<'c>, mut piece: &mut [u8]) {
    let mut streams: [Stream; STREAMS] = array::from_fn(|_| next_stream());
    let mut recent: [Recent; 256] = array::from_fn(|_| Recent::default());
    loop {
        let size = streams[GAP_SIZES].number() as usize;
        piece.split_off_mut(..size).expect("the gap is in the piece").copy_from_slice(streams[GAPS].bytes(size));
        if piece.is_empty() {
            return;
        }
        let whole = walk(
            #[inline(always)]
            |stream: usize, size: usize| {
                let bytes = piece.split_off_mut(..size)?;
                if stream == PLACES {
                    let (table, place) = (streams[CODE].byte(), streams[PLACES].number() as usize);
                    let recent = &mut recent[usize::from(table)];
                    let row = match place {
                        0 => recent.newest.wrapping_add_signed(streams[NEW_TOKENS].difference()),
                        _ => recent.rows[recent.rows.len() - place],
                    };
                    recent.bring_to_front(place, row);
                    bytes.copy_from_slice(&(u32::from(table) << 24 | row).to_le_bytes());
                } else if let [only] = bytes {
                    *only = streams[stream].byte();
                } else {
                    bytes.copy_from_slice(streams[stream].bytes(size));
                }
                Some(bytes)
            },
        );
        whole.expect("only a whole body is taken apart");
    }
}
