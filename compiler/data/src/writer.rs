//! Fills in one piece of data, at offsets taken from the ABI's structures.

use std::mem::{offset_of, size_of};

use cilc_abi::program::Table;
use cilc_ir::{Data, Pointer, Storage, SymbolId};

pub struct Writer {
    data: Data,
}

/// The address of a symbol, plus an offset.
#[derive(Clone, Copy)]
pub struct Address(pub SymbolId, pub u32);

impl Writer {
    /// Starts with `size` zero bytes, aligned for pointers.
    pub fn new(storage: Storage, size: usize) -> Writer {
        Writer { data: Data { storage, align: 8, size: size as u32, bytes: Vec::new(), pointers: Vec::new() } }
    }

    /// Data of which only the address matters. It is writable so that nothing merges it with the like.
    pub fn identity() -> Writer {
        Writer::new(Storage::Writable, 8)
    }

    pub fn bytes(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        if self.data.bytes.len() < end {
            self.data.bytes.resize(end, 0);
        }
        self.data.bytes[offset..end].copy_from_slice(bytes);
    }

    pub fn u8(&mut self, offset: usize, value: u8) {
        self.bytes(offset, &[value]);
    }

    pub fn u16(&mut self, offset: usize, value: u16) {
        self.bytes(offset, &value.to_le_bytes());
    }

    pub fn u32(&mut self, offset: usize, value: u32) {
        self.bytes(offset, &value.to_le_bytes());
    }

    pub fn u64(&mut self, offset: usize, value: u64) {
        self.bytes(offset, &value.to_le_bytes());
    }

    pub fn pointer(&mut self, offset: usize, Address(target, addend): Address) {
        self.data.pointers.push(Pointer { offset: offset as u32, target, addend: addend as i32 });
    }

    /// Adds `size` zero bytes at the end, aligned for pointers, and gives their offset.
    pub fn append(&mut self, size: usize) -> usize {
        let offset = (self.data.size as usize).next_multiple_of(8);
        self.data.size = (offset + size) as u32;
        offset
    }

    pub fn optional_pointer(&mut self, offset: usize, address: Option<Address>) {
        address.into_iter().for_each(|address| self.pointer(offset, address));
    }

    /// Adds `size` zero bytes at the end of `own`, this data, and points to them from `offset`. Gives their offset.
    pub fn array(&mut self, own: SymbolId, offset: usize, size: usize) -> usize {
        let start = self.append(size);
        self.pointer(offset, Address(own, start as u32));
        start
    }

    /// As [`Writer::array`], filled with pointers. With none, the pointer at `offset` stays null.
    pub fn pointers(&mut self, own: SymbolId, offset: usize, addresses: &[Address]) {
        if !addresses.is_empty() {
            let start = self.array(own, offset, addresses.len() * 8);
            addresses.iter().enumerate().for_each(|(index, &address)| self.pointer(start + index * 8, address));
        }
    }

    /// Adds the entries of the [`Table`] at `offset`, and gives the offset of each.
    pub fn table<T>(&mut self, own: SymbolId, offset: usize, count: usize) -> impl Iterator<Item = usize> + use<T> {
        self.u64(offset + offset_of!(Table, count), count as u64);
        let start = self.array(own, offset + offset_of!(Table, entries), count * size_of::<T>());
        (0..count).map(move |index| start + index * size_of::<T>())
    }

    /// Points the [`Table`] at `offset` to entries that lie elsewhere.
    pub fn table_at(&mut self, offset: usize, entries: Address, count: usize) {
        self.u64(offset + offset_of!(Table, count), count as u64);
        self.pointer(offset + offset_of!(Table, entries), entries);
    }

    /// Adds text at the end of `own`, this data, and points to it from `offset`.
    pub fn text(&mut self, own: SymbolId, offset: usize, text: &str) {
        let start = self.append_text(text);
        self.pointer(offset, Address(own, start as u32));
    }

    /// Adds text and a zero byte at the end, and gives its offset.
    pub fn append_text(&mut self, text: &str) -> usize {
        let offset = self.data.size as usize;
        self.data.size += text.len() as u32 + 1;
        self.bytes(offset, text.as_bytes());
        offset
    }

    pub fn finish(mut self) -> Data {
        self.data.pointers.sort_by_key(|pointer| pointer.offset);
        self.data
    }
}
