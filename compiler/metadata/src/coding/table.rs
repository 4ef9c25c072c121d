//! A table goes column by column. Most cells repeat an earlier one or are near the last new one.
//!
//! A column is a code for each cell, and the steps between its distinct values. Each byte of either has a stream.

use std::hint::select_unpredictable;

use rustc_hash::FxHashMap;

use super::Stream;

// The codes. Any higher one counts the distinct values.
const NEW: u32 = 0;
const SAME: u32 = 1;
const FIRST_DISTINCT: u32 = 2;
/// A code from here on has two more bytes.
const LONG: u32 = 0x80;

/// A step is a difference plus this, so that its top byte is nearly always zero. Smaller biases compress worse.
const STEP_BIAS: u32 = 0x80_0000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Columns {
    pub(super) count: u8,
    /// A bit for each column of four bytes.
    pub(super) wide: u16,
}

impl Columns {
    /// `offsets` say where each column starts in a row, and then where the last ends.
    pub fn of(offsets: &[u8]) -> Columns {
        let wide = offsets.windows(2).enumerate().map(|(index, pair)| u16::from(pair[1] - pair[0] == 4) << index).sum();
        Columns { count: offsets.len() as u8 - 1, wide }
    }

    /// The offset and width of each.
    fn spans(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.count).scan(0, move |next, index| {
            let width = 2 << (self.wide >> index & 1);
            *next += width;
            Some((*next - width, width))
        })
    }

    fn row_size(self) -> usize {
        2 * (usize::from(self.count) + self.wide.count_ones() as usize)
    }
}

pub fn encode(columns: Columns, table: &[u8]) -> Vec<Vec<u8>> {
    let encode_column = |(start, width)| {
        let (mut codes, mut long_codes, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let (mut known, mut previous, mut newest) = (FxHashMap::default(), 0, 0);
        for row in table.chunks_exact(columns.row_size()) {
            let cell = row[start..start + width].iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
            let code = if cell == previous { SAME } else { known.get(&cell).copied().unwrap_or(NEW) };
            if code == NEW {
                let later_code = FIRST_DISTINCT + steps.len() as u32;
                known.extend((later_code < LONG << u16::BITS).then_some((cell, later_code)));
                steps.push(
                    cell.wrapping_sub(std::mem::replace(&mut newest, cell)).wrapping_add(STEP_BIAS).to_le_bytes(),
                );
            }
            codes.push(if code < LONG { code } else { LONG + code % LONG } as u8);
            long_codes.extend((code >= LONG).then(|| ((code / LONG) as u16).to_le_bytes()));
            previous = cell;
        }
        // The decoder looks at the next one whether or not it needs it.
        long_codes.push([0; 2]);
        [codes].into_iter().chain(planes(&long_codes)).chain(planes(&steps))
    };
    columns.spans().flat_map(encode_column).collect()
}

fn planes<const N: usize>(numbers: &[[u8; N]]) -> [Vec<u8>; N] {
    std::array::from_fn(|byte| numbers.iter().map(|number| number[byte]).collect())
}

pub fn decode<'c>(columns: Columns, mut next_stream: impl FnMut() -> Stream<'c>, table: &mut [u8]) {
    let (row_size, mut by_code) = (columns.row_size(), Vec::new());
    for (start, width) in columns.spans() {
        let [codes, low, high, a, b, c, d] = [(); 7].map(|()| next_stream().0);
        by_code.clear();
        by_code.reserve_exact(FIRST_DISTINCT as usize + a.len());
        by_code.extend([0; FIRST_DISTINCT as usize]);
        let mut newest = 0;
        for index in 0..a.len() {
            newest = u32::from_le_bytes([a[index], b[index], c[index], d[index]])
                .wrapping_sub(STEP_BIAS)
                .wrapping_add(newest);
            by_code.push(newest);
        }
        let cells = &mut table[start..];
        match (width, low.len() > 1) {
            (2, false) => fill::<2, false>(cells, row_size, [codes, low, high], &by_code),
            (2, true) => fill::<2, true>(cells, row_size, [codes, low, high], &by_code),
            (_, false) => fill::<4, false>(cells, row_size, [codes, low, high], &by_code),
            (_, true) => fill::<4, true>(cells, row_size, [codes, low, high], &by_code),
        }
    }
}

/// Every program that reflects waits for this loop, and no predictor could learn its branches.
#[inline(never)]
fn fill<const WIDTH: usize, const HAS_LONG: bool>(
    cells: &mut [u8],
    stride: usize,
    streams: [&[u8]; 3],
    by_code: &[u32],
) {
    let ([codes, low, high], mut at) = (streams, 0);
    let (high, mut previous, mut unmet, mut long) = (&high[..low.len()], SAME, FIRST_DISTINCT, 0);
    for &code in codes {
        let code = u32::from(code);
        let mut own = select_unpredictable(code == NEW, unmet, select_unpredictable(code == SAME, previous, code));
        if HAS_LONG {
            let whole = code % LONG + LONG * (u32::from(low[long]) | u32::from(high[long]) << 8);
            own = select_unpredictable(code >= LONG, whole, own);
            long += (code / LONG) as usize;
        }
        (previous, unmet) = (own, unmet + u32::from(code == NEW));
        let cell = by_code[own as usize].to_le_bytes();
        *cells[at..].first_chunk_mut::<WIDTH>().expect("it is in the table") = *cell.first_chunk().expect("it fits");
        at += stride;
    }
}
