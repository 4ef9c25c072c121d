//! Source positions and local names from a portable PDB.

use std::ops::Range;

use crate::error::malformed;
use crate::reader::Reader;
use crate::{
    CustomDebugInformationRow, DocumentRow, LocalScopeRow, LocalVariable, LocalVariableRow, Metadata, MethodDefRow,
    Result, Row, Table, Token,
};

/// The GUID 0E8A571B-6926-466E-B4AD-8AB04611F5FE.
const EMBEDDED_SOURCE: &[u8] = b"\x1b\x57\x8a\x0e\x26\x69\x6e\x46\xb4\xad\x8a\xb0\x46\x11\xf5\xfe";

/// The source range of the IL from `offset` up to the next point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequencePoint {
    pub offset: u32,
    pub document: DocumentRow,
    /// Zero for compiler-generated code, which has no source.
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}

impl SequencePoint {
    pub fn is_hidden(&self) -> bool {
        self.line == 0
    }
}

impl Metadata {
    /// The path of a source file.
    pub fn document_name(&self, document: DocumentRow) -> Result<String> {
        let mut reader = Reader::new(self.document(document).name, "document name");
        let separator = [reader.u8()?];
        let mut parts = Vec::new();
        while !reader.is_empty() {
            match self.blob(reader.compressed()?) {
                Some(part) => parts.push(part),
                None => malformed!("a document name lies outside the blob heap"),
            }
        }
        let separator = if separator == [0] { &[][..] } else { &separator };
        Ok(String::from_utf8_lossy(&parts.join(separator)).into_owned())
    }

    /// The sequence points of a method of this PDB's assembly, by rising offset.
    pub fn sequence_points(&self, method: MethodDefRow) -> Result<Vec<SequencePoint>> {
        let row = self.row(Token::new(Table::MethodDebugInformation, method.number()));
        let information = row.map(|row| self.method_debug_information(row));
        let Some(information) = information.filter(|row| !row.sequence_points.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut reader = Reader::new(information.sequence_points, "sequence points");
        let _local_signature = reader.compressed()?;
        let mut document = match information.document {
            Some(document) => document,
            None => self.read_document(&mut reader)?,
        };

        let mut points: Vec<SequencePoint> = Vec::new();
        let mut previous_start: Option<(u32, u32)> = None;
        while !reader.is_empty() {
            let step = reader.compressed()?;
            if step == 0 && !points.is_empty() {
                document = self.read_document(&mut reader)?;
                continue;
            }
            let offset = points.last().map_or(step, |last| last.offset.wrapping_add(step));
            let lines = reader.compressed()?;
            let columns = if lines == 0 { reader.compressed()? as i32 } else { reader.compressed_signed()? };
            let mut start = (0, 0);
            if (lines, columns) != (0, 0) {
                start = match previous_start {
                    None => (reader.compressed()?, reader.compressed()?),
                    Some((line, column)) => (
                        line.wrapping_add_signed(reader.compressed_signed()?),
                        column.wrapping_add_signed(reader.compressed_signed()?),
                    ),
                };
                previous_start = Some(start);
            }
            let (line, column) = start;
            let (end_line, end_column) = (line.wrapping_add(lines), column.wrapping_add_signed(columns));
            points.push(SequencePoint { offset, document, line, column, end_line, end_column });
        }
        Ok(points)
    }

    /// The named locals of a method of this PDB's assembly, from all of its scopes.
    pub fn local_variables(&self, method: MethodDefRow) -> impl Iterator<Item = LocalVariable> {
        self.rows_for::<LocalScopeRow>(method.token())
            .flat_map(|scope| self.list::<_, LocalVariableRow>(scope))
            .map(|row| self.local_variable(row))
    }

    /// The IL range and the named locals of each scope of a method. A scope comes before those inside it.
    pub fn local_scopes(&self, method: MethodDefRow) -> impl Iterator<Item = (Range<u32>, Vec<LocalVariable>)> {
        self.rows_for::<LocalScopeRow>(method.token()).map(|row| {
            let scope = self.local_scope(row);
            let variables = self.list::<_, LocalVariableRow>(row).map(|variable| self.local_variable(variable));
            (scope.start_offset..scope.start_offset.saturating_add(scope.length), variables.collect())
        })
    }

    /// The copy of a source file that the PDB holds: a 32-bit size, and then the bytes, deflated unless that is zero.
    pub fn embedded_source(&self, document: DocumentRow) -> Option<&'static [u8]> {
        let rows = self.rows_for::<CustomDebugInformationRow>(document.token());
        rows.map(|row| self.custom_debug_information(row)).find(|row| row.kind == EMBEDDED_SOURCE).map(|row| row.value)
    }

    fn read_document(&self, reader: &mut Reader) -> Result<DocumentRow> {
        match reader.compressed()? {
            number if (1..=self.row_count(Table::Document)).contains(&number) => Ok(DocumentRow::from_number(number)),
            number => malformed!("a sequence point names the missing document {number}"),
        }
    }
}
