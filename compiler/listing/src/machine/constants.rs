//! Shows the bytes of a constant as the numbers that they most likely are.

use iced_x86::{Instruction, MemorySize};

#[derive(Clone, Copy)]
enum Element {
    F64,
    F32,
    Integer(usize),
}

/// The value of the memory operand, whose bytes start `data`.
pub fn describe(inst: &Instruction, data: &[u8]) -> Option<String> {
    let size = inst.memory_size();
    let bytes = data.get(..size.size()).filter(|bytes| !bytes.is_empty())?;
    let stated = match size.element_type() {
        MemorySize::Float64 => Element::F64,
        MemorySize::Float32 => Element::F32,
        _ => Element::Integer(size.element_size().min(8)),
    };
    // Moves and bitwise operations serve any type, whatever their name says. The shortest reading is the likely one.
    let name = format!("{:?}", inst.mnemonic()).to_lowercase();
    let is_untyped =
        ["movap", "movup", "movdq", "movddup", "broadcast", "and", "or"].iter().any(|part| name.contains(part));
    let others =
        [Element::F64, Element::Integer(8), Element::F32, Element::Integer(4)].into_iter().filter(|_| is_untyped);
    [stated].into_iter().chain(others).filter_map(|element| show(bytes, element)).min_by_key(String::len)
}

/// A 64-bit immediate as a double, if that is much the shorter way to write it.
pub fn as_double(bits: u64) -> Option<String> {
    let value = f64::from_bits(bits);
    Some(format!("{value:?}")).filter(|text| value.is_normal() && text.len() <= 10 && !text.contains('e'))
}

fn show(bytes: &[u8], element: Element) -> Option<String> {
    let size = match element {
        Element::F64 => 8,
        Element::F32 => 4,
        Element::Integer(size) => size,
    };
    let number = |chunk: &[u8]| {
        let bits = chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * size;
        match element {
            Element::F64 => Some(f64::from_bits(bits)).filter(|n| !n.is_nan()).map(|n| format!("{n:?}")),
            Element::F32 => Some(f32::from_bits(bits as u32)).filter(|n| !n.is_nan()).map(|n| format!("{n:?}")),
            Element::Integer(_) => Some(((bits << unused) as i64 >> unused).to_string()),
        }
    };
    let numbers = bytes.chunks_exact(size).map(number).collect::<Option<Vec<_>>>()?;
    match numbers.as_slice() {
        [] => None,
        [first, rest @ ..] if rest.len() > 2 && rest.iter().all(|other| other == first) => {
            Some(format!("{first} ({} times)", numbers.len()))
        }
        _ => Some(numbers.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, DecoderOptions};

    use super::*;

    #[test]
    fn a_move_of_singles_may_carry_doubles_or_integers() {
        let vmovaps = Decoder::new(64, &[0xc5, 0xf8, 0x28, 0x05, 0, 0, 0, 0], DecoderOptions::NONE).decode();
        assert_eq!(describe(&vmovaps, &[1.7f64, 55.9].map(f64::to_le_bytes).concat()).unwrap(), "1.7, 55.9");
        assert_eq!(describe(&vmovaps, &[1, -2, 3, 4].map(i32::to_le_bytes).concat()).unwrap(), "1, -2, 3, 4");
        assert_eq!(describe(&vmovaps, &[0.5; 4].map(f32::to_le_bytes).concat()).unwrap(), "0.5 (4 times)");
        assert_eq!(describe(&vmovaps, &[0; 15]), None);
    }

    #[test]
    fn only_a_plain_number_is_taken_for_a_double() {
        assert_eq!(as_double(55.9f64.to_bits()).unwrap(), "55.9");
        assert_eq!([0x5555_5555_5555_5556, 1, u64::MAX].map(as_double), [None, None, None]);
    }
}
