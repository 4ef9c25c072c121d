//! A portable PDB.

#![no_main]

use cilc_metadata::{Metadata, MethodDefRow, Row, Table};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // SAFETY: the metadata is dropped before this returns.
    let Ok(pdb) = Metadata::parse(unsafe { cilc_fuzz::as_static(bytes) }) else { return };
    for document in pdb.rows() {
        let _ = (pdb.document_name(document), pdb.embedded_source(document));
    }
    // One more than it has, as when the PDB is of an earlier build.
    for method in (1..=pdb.row_count(Table::MethodDebugInformation) + 1).map(MethodDefRow::from_number) {
        for point in pdb.sequence_points(method).unwrap_or_default() {
            let _ = pdb.document(point.document);
        }
        let _ = (pdb.local_variables(method).last(), pdb.local_scopes(method).last());
    }
});
