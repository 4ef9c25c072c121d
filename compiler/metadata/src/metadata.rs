//! The metadata root: its streams, its heaps and the placement of its tables (ECMA-335 II.24).

use std::sync::OnceLock;

use crate::error::malformed;
use crate::reader::{Reader, code_units, split_compressed};
use crate::schema::Column;
use crate::store::Bytes;
use crate::{Growing, Result, Row, RowRange, Table, Token};

const SIGNATURE: u32 = u32::from_le_bytes(*b"BSJB");
const TABLE_COUNT: usize = 64;
pub(crate) const MAX_COLUMNS: usize = 9;
const MAX_ROWS: u32 = 0x00ff_ffff;
pub(crate) const USER_STRING_TOKEN: u32 = 0x70;

const WIDE_STRINGS: u8 = 0x01;
const WIDE_GUIDS: u8 = 0x02;
const WIDE_BLOBS: u8 = 0x04;
const EXTRA_HEADER_WORD: u8 = 0x40;

/// The tables and heaps of an assembly or a portable PDB.
#[derive(Clone)]
pub struct Metadata {
    runtime_version: &'static str,
    strings: &'static str,
    string_heap: Bytes,
    user_strings: Bytes,
    blobs: Bytes,
    guids: Bytes,
    pdb_id: Option<&'static [u8]>,
    tables: Box<[TableData]>,
    /// With this, the tables and heaps above are empty.
    pub(crate) growing: Option<&'static Growing>,
}

#[derive(Clone, Default)]
struct TableData {
    bytes: Bytes,
    rows: u32,
    /// Where each column starts within a row, then where the last one ends.
    offsets: [u8; MAX_COLUMNS + 1],
    row_size: usize,
    /// Row numbers in key order, for a table that is searched but was not written sorted.
    key_order: OnceLock<Option<Box<[u32]>>>,
}

impl TableData {
    #[inline]
    fn cell(&self, row: u32, column: usize) -> u32 {
        let start = (row as usize - 1) * self.row_size;
        let (from, to) = (usize::from(self.offsets[column]), usize::from(self.offsets[column + 1]));
        match self.bytes.get()[start + from..start + to] {
            [a, b] => u32::from_le_bytes([a, b, 0, 0]),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
            _ => unreachable!("columns are two or four bytes wide"),
        }
    }

    fn key_order(&self, column: usize) -> Option<&[u32]> {
        let sort = || {
            let mut order: Box<[u32]> = (1..=self.rows).collect();
            order.sort_by_key(|&row| self.cell(row, column));
            order
        };
        let is_sorted = || (1..=self.rows).is_sorted_by_key(|row| self.cell(row, column));
        self.key_order.get_or_init(|| (!is_sorted()).then(sort)).as_deref()
    }
}

impl Metadata {
    pub fn parse(bytes: &'static [u8]) -> Result<Self> {
        Self::read(&bytes.into(), true)
    }

    pub(crate) fn growing(growing: &'static Growing) -> Self {
        let (strings, string_heap, user_strings, blobs, guids, pdb_id) = Default::default();
        let tables = vec![TableData::default(); TABLE_COUNT].into();
        Self {
            runtime_version: "v4.0.30319",
            strings,
            string_heap,
            user_strings,
            blobs,
            guids,
            pdb_id,
            tables,
            growing: Some(growing),
        }
    }

    /// A running program cannot spare the time to validate again what the compiler has.
    pub(crate) fn read(bytes: &Bytes, validates: bool) -> Result<Self> {
        let (runtime_version, streams) = read_header(bytes)?;
        let stream = |name: &[u8]| streams.iter().find(|s| s.0 == name).map(|s| s.1.clone());
        let Some(table_stream) = stream(b"#~").or_else(|| stream(b"#-")) else {
            malformed!("the metadata has no table stream");
        };
        let string_heap = stream(b"#Strings").unwrap_or_default();
        let Ok(strings) = str::from_utf8(string_heap.get()) else {
            malformed!("the string heap is not UTF-8");
        };

        // A PDB's columns index the tables of its assembly, whose sizes it repeats.
        let mut row_counts = [0; TABLE_COUNT];
        let mut pdb_id = None;
        if let Some(pdb) = stream(b"#Pdb") {
            let mut reader = Reader::new(pdb.get(), "PDB stream");
            pdb_id = Some(reader.bytes(20)?);
            let _entry_point = reader.u32()?;
            let referenced = reader.u64()?;
            read_row_counts(&mut reader, referenced, &mut row_counts)?;
        }

        let metadata = Self {
            runtime_version,
            strings,
            string_heap,
            user_strings: stream(b"#US").unwrap_or_default(),
            blobs: stream(b"#Blob").unwrap_or_default(),
            guids: stream(b"#GUID").unwrap_or_default(),
            pdb_id,
            tables: place_tables(&table_stream, &mut row_counts)?,
            growing: None,
        };
        if validates {
            Table::ALL.iter().try_for_each(|&table| metadata.validate(table, &row_counts))?;
            metadata.validate_nesting()?;
        }
        Ok(metadata)
    }

    /// Each heap and table. A table comes with where each column starts in a row, and where the last one ends.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&Bytes, &[u8])> {
        let heaps = [&self.string_heap, &self.user_strings, &self.blobs, &self.guids].map(|heap| (heap, &[][..]));
        let table = |&table: &Table| {
            let data = &self.tables[table as usize];
            (&data.bytes, &data.offsets[..=table.columns().len()])
        };
        heaps.into_iter().chain(Table::ALL.iter().map(table)).filter(|(bytes, _)| !bytes.place().is_empty())
    }

    /// What unpacks the largest parts that any use of the methods and fields will read. It can run on another thread.
    pub fn read_ahead(&self) -> impl FnOnce() + Send + use<> {
        let [methods, fields, attributes] =
            [Table::MethodDef, Table::Field, Table::CustomAttribute].map(|table| &self.tables[table as usize].bytes);
        let parts = [methods, &self.blobs, fields, attributes].map(Bytes::clone);
        move || parts.iter().for_each(|part| _ = part.get())
    }

    /// The 20 bytes that tie a portable PDB to its assembly's debug directory.
    pub fn pdb_id(&self) -> Option<&'static [u8]> {
        self.pdb_id
    }

    /// The version of .NET Framework's runtime that the assembly names, such as `v4.0.30319`.
    pub fn runtime_version(&self) -> &'static str {
        self.runtime_version
    }

    pub fn row_count(&self, table: Table) -> u32 {
        self.growing.map_or(self.tables[table as usize].rows, |growing| growing.row_count(table))
    }

    pub fn rows<R: Row>(&self) -> RowRange<R> {
        RowRange::new(1..self.row_count(R::TABLE) + 1)
    }

    /// The row that `token` names, if it is in `R`'s table and exists.
    pub fn row<R: Row>(&self, token: Token) -> Option<R> {
        let exists = (1..=self.row_count(R::TABLE)).contains(&token.row());
        (token.0 >> 24 == R::TABLE as u32 && exists).then(|| R::from_number(token.row()))
    }

    /// The operand of `ldstr`, as UTF-16 code units.
    pub fn user_string(&self, token: Token) -> Result<Vec<u16>> {
        if token.0 >> 24 != USER_STRING_TOKEN {
            malformed!("token {token} does not name a string");
        }
        if let Some(text) = self.growing.and_then(|growing| growing.blob(token.row())) {
            return Ok(code_units(text));
        }
        let heap = Reader::new(self.user_strings.get(), "string literal");
        heap.at(token.row() as usize).blob().map(code_units)
    }

    /// Every string that the code has as a literal, as far as their heap is sound.
    pub fn user_strings(&self) -> impl Iterator<Item = Vec<u16>> + use<> {
        let mut heap = Reader::new(self.user_strings.get(), "string literal");
        std::iter::from_fn(move || heap.blob().ok().map(code_units))
    }

    #[inline]
    pub(crate) fn string(&self, offset: u32) -> &'static str {
        if let Some(growing) = self.growing {
            return growing.string(offset);
        }
        let rest = &self.strings[offset as usize..];
        &rest[..rest.bytes().position(|byte| byte == 0).unwrap_or(rest.len())]
    }

    #[inline]
    pub(crate) fn blob(&self, offset: u32) -> Option<&'static [u8]> {
        match offset {
            0 => Some(&[]),
            _ if let Some(growing) = self.growing => growing.blob(offset),
            _ => {
                let (length, rest) = split_compressed(self.blobs.get().get(offset as usize..)?)?;
                rest.get(..length as usize)
            }
        }
    }

    pub(crate) fn guid(&self, number: u32) -> Option<&'static [u8]> {
        match number {
            0 => Some(&[]),
            _ if let Some(growing) = self.growing => growing.blob(number),
            _ => self.guids.get().chunks_exact(16).nth(number as usize - 1),
        }
    }

    /// Yields the cells of a row, one per call.
    #[inline]
    pub(crate) fn cells(&self, table: Table, row: u32) -> impl FnMut() -> u32 {
        let data = &self.tables[table as usize];
        let (grown, mut column) = (self.growing.map(|growing| growing.cells(table, row)), 0);
        move || {
            column += 1;
            grown.as_ref().map_or_else(|| data.cell(row, column - 1), |cells| cells[column - 1])
        }
    }

    /// The rows of `R` whose key column refers to `key`, in table order.
    pub fn rows_for<R: Row>(&self, key: Token) -> impl Iterator<Item = R> + use<'_, R> {
        let column = R::TABLE.key_column().expect("only tables with a key are searched");
        let wanted = match R::TABLE.columns()[column] {
            Column::Coded(coded) | Column::OptionalCoded(coded) => coded.encode(key),
            _ => Some(key.row()),
        };
        let data = &self.tables[R::TABLE as usize];
        let order = data.key_order(column);
        let row_at = move |position: u32| order.map_or(position + 1, |order| order[position as usize]);
        let key_at = move |position| Some(data.cell(row_at(position), column));
        let first = partition_point(data.rows, |position| key_at(position) < wanted);
        let grown = self.growing.zip(wanted).map(|(growing, key)| RowRange::listed(growing.group(R::TABLE, key)));
        (first..data.rows)
            .take_while(move |&position| key_at(position) == wanted)
            .map(move |position| R::from_number(row_at(position)))
            .chain(grown.into_iter().flatten())
    }

    /// The run of `Member` rows that `owner` owns.
    pub(crate) fn list<Owner: Row, Member: Row>(&self, owner: Owner) -> RowRange<Member> {
        if let Some(growing) = self.growing {
            return RowRange::listed(growing.group(Member::TABLE, owner.number()));
        }
        let column = list_column(Owner::TABLE, Member::TABLE);
        let data = &self.tables[Owner::TABLE as usize];
        let limit = self.row_count(Member::TABLE) + 1;
        let start_of = |row| if row > data.rows { limit } else { data.cell(row, column).max(1) };
        RowRange::new(start_of(owner.number())..start_of(owner.number() + 1))
    }

    /// The inverse of [`Self::list`].
    pub(crate) fn list_owner<Owner: Row, Member: Row>(&self, member: Member) -> Option<Owner> {
        if let Some(growing) = self.growing {
            return growing.owner(member.token()).map(Owner::from_number);
        }
        let column = list_column(Owner::TABLE, Member::TABLE);
        let data = &self.tables[Owner::TABLE as usize];
        let row = partition_point(data.rows, |index| data.cell(index + 1, column) <= member.number());
        (row > 0).then(|| Owner::from_number(row))
    }

    fn validate(&self, table: Table, row_counts: &[u32; TABLE_COUNT]) -> Result<()> {
        let data = &self.tables[table as usize];
        let rows_of = |table: Table| row_counts[table as usize];
        for (index, &column) in table.columns().iter().enumerate() {
            if matches!(column, Column::U16 | Column::U32) {
                continue;
            }
            let mut previous = 0;
            for row in 1..=data.rows {
                let cell = data.cell(row, index);
                let valid = match column {
                    Column::U16 | Column::U32 => true,
                    Column::Str => self.strings.is_char_boundary(cell as usize),
                    Column::Guid => self.guid(cell).is_some(),
                    Column::Blob => self.blob(cell).is_some(),
                    Column::Index(target) => (1..=rows_of(target)).contains(&cell),
                    Column::OptionalIndex(target) => cell <= rows_of(target),
                    Column::List(target) => (previous..=rows_of(target) + 1).contains(&cell),
                    Column::Coded(coded) => {
                        coded.decode(cell).is_some_and(|(target, row)| (1..=rows_of(target)).contains(&row))
                    }
                    Column::OptionalCoded(coded) => {
                        cell == 0 || coded.decode(cell).is_some_and(|(target, row)| row <= rows_of(target))
                    }
                };
                if !valid {
                    malformed!("column {index} of row {row} of the {table:?} table is out of range");
                }
                previous = cell;
            }
        }
        Ok(())
    }
}

fn list_column(owner: Table, member: Table) -> usize {
    let is_list = |column: &Column| matches!(column, Column::List(target) if *target == member);
    owner.columns().iter().position(is_list).expect("the owner has a list of these members")
}

/// The first position below `count` for which `is_before` is false.
pub(crate) fn partition_point(count: u32, is_before: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        if is_before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// The name and contents of a stream.
type Stream = (Vec<u8>, Bytes);

/// The runtime's version, and the streams.
fn read_header(bytes: &Bytes) -> Result<(&'static str, Vec<Stream>)> {
    let mut reader = Reader::new(bytes.head(), "metadata header");
    if reader.u32()? != SIGNATURE {
        malformed!("the metadata signature is missing");
    }
    let _version_and_reserved = reader.u64()?;
    let version_length = reader.u32()?;
    let version = str::from_utf8(reader.bytes(version_length as usize)?).unwrap_or_default().trim_end_matches('\0');
    let _flags = reader.u16()?;
    let mut streams = Vec::new();
    for _ in 0..reader.u16()? {
        let (offset, size) = (reader.u32()?, reader.u32()?);
        let mut name = Vec::new();
        while !reader.accept(0) {
            name.push(reader.u8()?);
        }
        reader.align(4);
        let Some(contents) = bytes.part(offset as usize, size as usize) else {
            malformed!("the metadata stream is cut short");
        };
        streams.push((name, contents));
    }
    Ok((version, streams))
}

fn read_row_counts(reader: &mut Reader, present: u64, counts: &mut [u32; TABLE_COUNT]) -> Result<()> {
    for number in (0..TABLE_COUNT).filter(|number| present >> number & 1 != 0) {
        counts[number] = reader.u32()?;
        if counts[number] > MAX_ROWS {
            malformed!("table {number:#04x} claims {} rows", counts[number]);
        }
        if counts[number] > 0 && Table::from_number(number as u8).is_none() {
            malformed!("table {number:#04x} is not supported; rebuild without Edit and Continue");
        }
    }
    Ok(())
}

fn place_tables(stream: &Bytes, counts: &mut [u32; TABLE_COUNT]) -> Result<Box<[TableData]>> {
    let mut reader = Reader::new(stream.head(), "table stream").at(6);
    let heap_flags = reader.u8()?;
    let _reserved = reader.u8()?;
    let present = reader.u64()?;
    let _sorted = reader.u64()?;
    read_row_counts(&mut reader, present, counts)?;
    if heap_flags & EXTRA_HEADER_WORD != 0 {
        reader.u32()?;
    }

    let (mut tables, mut offset) = (vec![TableData::default(); TABLE_COUNT], reader.position());
    for &table in Table::ALL.iter().filter(|&&table| present >> table as u8 & 1 != 0) {
        let data = &mut tables[table as usize];
        for (index, &column) in table.columns().iter().enumerate() {
            data.row_size += if is_wide(column, heap_flags, counts) { 4 } else { 2 };
            data.offsets[index + 1] = data.row_size as u8;
        }
        data.rows = counts[table as usize];
        let size = data.row_size * data.rows as usize;
        let Some(bytes) = stream.part(offset, size) else { malformed!("the table stream is cut short") };
        (data.bytes, offset) = (bytes, offset + size);
    }
    Ok(tables.into())
}

fn is_wide(column: Column, heap_flags: u8, counts: &[u32; TABLE_COUNT]) -> bool {
    match column {
        Column::U16 => false,
        Column::U32 => true,
        Column::Str => heap_flags & WIDE_STRINGS != 0,
        Column::Guid => heap_flags & WIDE_GUIDS != 0,
        Column::Blob => heap_flags & WIDE_BLOBS != 0,
        Column::Index(table) | Column::OptionalIndex(table) | Column::List(table) => counts[table as usize] >= 1 << 16,
        Column::Coded(coded) | Column::OptionalCoded(coded) => {
            let limit = 1 << (16 - coded.tag_bits());
            coded.0.iter().flatten().any(|&table| counts[table as usize] >= limit)
        }
    }
}
