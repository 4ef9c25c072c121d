//! Appends LEB128 numbers to the tables that an object gets.

use gimli::leb128::write;

const INFALLIBLE: &str = "writing to memory cannot fail";

pub fn unsigned(bytes: &mut Vec<u8>, number: usize) {
    write::unsigned(bytes, number as u64).expect(INFALLIBLE);
}

pub fn signed(bytes: &mut Vec<u8>, number: i64) {
    write::signed(bytes, number).expect(INFALLIBLE);
}
