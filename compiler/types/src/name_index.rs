//! Finds types and methods by name. A running program keeps these for good, so they hold rows and hashes, and leave the
//! names in the metadata.

use std::hash::{BuildHasher, Hash};

use cilc_metadata::{ExportedTypeRow, Metadata, MethodDefRow, Row, Table, Token, TypeDefRow, flags};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// The TypeDefs and the forwarders of an assembly.
pub(crate) struct TypeNames(HashTable<Entry>);

struct Entry {
    hash: u32,
    enclosing: Option<TypeDefRow>,
    token: Token,
}

/// The enclosing type, the namespace and the name.
type Key<'n> = (Option<TypeDefRow>, &'n str, &'n str);

/// The methods of one type, by the hash of the name, then by the name, and then as they are declared.
pub(crate) struct MethodNames {
    hashes: Box<[u32]>,
    rows: Box<[MethodDefRow]>,
}

fn hash_of(key: impl Hash) -> u32 {
    FxBuildHasher.hash_one(key) as u32
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl TypeNames {
    pub fn new(metadata: &Metadata) -> Self {
        let count = metadata.row_count(Table::TypeDef) + metadata.row_count(Table::ExportedType);
        let mut names = TypeNames(HashTable::with_capacity(count as usize));
        for row in metadata.rows::<ExportedTypeRow>() {
            let exported = metadata.exported_type(row);
            if exported.implementation.table() == Some(Table::AssemblyRef) {
                names.insert(metadata, (None, exported.namespace, exported.name), row.token());
            }
        }
        metadata.rows().for_each(|row| names.add(metadata, row));
        names
    }

    pub fn add(&mut self, metadata: &Metadata, row: TypeDefRow) {
        let definition = metadata.type_def(row);
        let enclosing = flags::type_def::is_nested(definition.flags).then(|| metadata.enclosing_type(row)).flatten();
        self.insert(metadata, (enclosing, definition.namespace, definition.name), row.token());
    }

    /// Of two with one name, the later stays.
    fn insert(&mut self, metadata: &Metadata, key: Key, token: Token) {
        let hash = hash_of(key);
        let place = self.0.entry(widen(hash), |entry| entry.is(metadata, hash, key), |entry| widen(entry.hash));
        place.insert(Entry { hash, enclosing: key.0, token });
    }

    /// A TypeDef or an ExportedType.
    pub fn top_level(&self, metadata: &Metadata, namespace: &str, name: &str) -> Option<Token> {
        self.find(metadata, (None, namespace, name))
    }

    pub fn nested(
        &self,
        metadata: &Metadata,
        enclosing: TypeDefRow,
        namespace: &str,
        name: &str,
    ) -> Option<TypeDefRow> {
        metadata.row(self.find(metadata, (Some(enclosing), namespace, name))?)
    }

    fn find(&self, metadata: &Metadata, key: Key) -> Option<Token> {
        let hash = hash_of(key);
        self.0.find(widen(hash), |entry| entry.is(metadata, hash, key)).map(|entry| entry.token)
    }
}

impl Entry {
    fn is(&self, metadata: &Metadata, hash: u32, (enclosing, namespace, name): Key) -> bool {
        let defined = || metadata.row(self.token).map(|row| metadata.type_def(row)).map(|it| (it.namespace, it.name));
        let exported =
            || metadata.row(self.token).map(|row| metadata.exported_type(row)).map(|it| (it.namespace, it.name));
        (self.hash, self.enclosing) == (hash, enclosing) && defined().or_else(exported) == Some((namespace, name))
    }
}

impl MethodNames {
    pub fn new(metadata: &Metadata, owner: TypeDefRow) -> MethodNames {
        let named = metadata.methods_of(owner).map(|row| (metadata.method_def(row).name, row));
        let mut all = Vec::from_iter(named.map(|(name, row)| (hash_of(name), name, row)));
        all.sort_unstable();
        MethodNames { hashes: all.iter().map(|it| it.0).collect(), rows: all.iter().map(|it| it.2).collect() }
    }

    pub fn find(&self, metadata: &Metadata, name: &str) -> &[MethodDefRow] {
        let (hash, name_of) = (hash_of(name), |&row: &MethodDefRow| metadata.method_def(row).name);
        let (start, end) =
            (self.hashes.partition_point(|&it| it < hash), self.hashes.partition_point(|&it| it <= hash));
        let rows = &self.rows[start..end];
        let rows = &rows[rows.iter().take_while(|row| name_of(row) != name).count()..];
        &rows[..rows.len() - rows.iter().rev().take_while(|row| name_of(row) != name).count()]
    }
}
