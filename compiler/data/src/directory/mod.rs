//! Names what was compiled, in a form that a type system started afresh can search without loading anything.
//!
//! Ids differ from one type system to the next, so a *name* spells a type, method or field out of metadata rows and the
//! names of its parts. Each distinct name is stored once and numbered, and the program has an address for each number.
//!
//! The format is the size of each name and then the words of all, as LEB128 numbers that are compressed with zstd. The
//! reader builds its own hash table, and decodes only the names that it is asked for.

mod decode;
mod encode;

use std::hash::BuildHasher;

use cilc_items::{Code, DataItem, Item, Selector};
use cilc_types::{AssemblyId, FieldId, MethodId, TypeId, TypeSystem, Unloaded};
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use self::encode::{Encoder, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NameId(u32);

impl NameId {
    pub fn new(index: usize) -> NameId {
        NameId(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The low byte of a name's first word. The rest of that word is a small operand, given first in these comments.
mod form {
    /// The type's position among the primitives.
    pub const PRIMITIVE: u32 = 0;
    /// The assembly; the row; the type arguments.
    pub const NAMED: u32 = 1;
    /// The rank, or zero for a vector; the element.
    pub const ARRAY: u32 = 2;
    /// Whether it is a byref; the target.
    pub const POINTER: u32 = 3;
    /// The kind of call, and whether there is a `this`; the result; the parameters.
    pub const FUNCTION_POINTER: u32 = 4;
    /// The assembly; the row of the type; the position.
    pub const TYPE_PARAMETER: u32 = 5;
    /// The assembly; the row of the method; the position.
    pub const METHOD_PARAMETER: u32 = 6;
    /// The assembly; the row; the owner; the type arguments.
    pub const METHOD: u32 = 7;
    /// The assembly; the row; the owner.
    pub const FIELD: u32 = 8;
    /// The assembly.
    pub const ASSEMBLY: u32 = 9;
    /// A position in the subject's list of roles; the subject.
    pub const ROLE: u32 = 10;
    pub const MULTICAST_SELECTOR: u32 = 11;
}

// The items that each kind of subject can have. The first is what the subject's own name stands for. What is missing
// here is harmless to have twice, or has a table of its own.
const TYPE_ROLES: &[fn(TypeId) -> Item] = &[
    |ty| DataItem::Type(ty).into(),
    |ty| DataItem::InitializationState(ty).into(),
    |ty| Code::Initializer(ty).into(),
    |ty| Code::OpenDelegate(ty).into(),
    |ty| Code::Multicast(ty).into(),
    |ty| Code::DelegateEntry(ty).into(),
    |ty| Code::NativeDelegate(ty).into(),
    |ty| Code::Invoker(ty).into(),
];
const METHOD_ROLES: &[fn(MethodId) -> Item] = &[
    |method| Code::Method(method).into(),
    |method| Code::Unboxing(method).into(),
    |method| Code::StaticDelegate(method).into(),
    |method| Code::NativeEntry(method).into(),
    |method| DataItem::ImportCell(method).into(),
    |method| DataItem::MethodHandle(method).into(),
    |method| Selector::Method(method).into(),
];
const FIELD_ROLES: &[fn(FieldId) -> Item] = &[
    |field| DataItem::Static(field).into(),
    |field| DataItem::FieldHandle(field).into(),
    |field| Code::ThreadStatic(field).into(),
];

pub struct DirectoryWriter<'d>(Encoder<'d, Growing>);

#[derive(Default)]
struct Growing {
    positions: FxHashMap<AssemblyId, u32>,
    ids: FxHashMap<Box<[u32]>, NameId>,
    sizes: Vec<u32>,
    bytes: Vec<u8>,
}

impl Store for Growing {
    fn name(&mut self, words: &[u32]) -> Option<NameId> {
        if let Some(&id) = self.ids.get(words) {
            return Some(id);
        }
        let (id, bytes) = (NameId::new(self.sizes.len()), encode(words));
        self.ids.insert(words.into(), id);
        self.sizes.push(bytes.len() as u32);
        self.bytes.extend(bytes);
        Some(id)
    }

    fn position(&mut self, _: &TypeSystem, assembly: AssemblyId) -> Option<u32> {
        self.positions.get(&assembly).copied()
    }
}

impl<'d> DirectoryWriter<'d> {
    /// The reader must be given the names of the same assemblies, in the same order.
    pub fn new(types: &'d TypeSystem, assemblies: &[AssemblyId]) -> Self {
        let positions = assemblies.iter().copied().zip(0..).collect();
        DirectoryWriter(Encoder::new(types, Growing { positions, ..Growing::default() }))
    }

    /// `None` for an item that the directory does not list.
    pub fn add(&mut self, item: &Item) -> Option<NameId> {
        self.0.item(item)
    }

    pub fn name_count(&self) -> usize {
        self.0.store.sizes.len()
    }

    /// `level` is zstd's.
    pub fn finish(self, level: i32) -> Vec<u8> {
        let Growing { sizes, bytes, .. } = self.0.store;
        zstd::bulk::compress(&[&encode(&sizes)[..], &bytes].concat(), level).expect("any bytes can be compressed")
    }
}

pub struct Directory<'d>(Encoder<'d, Stored<'d>>);

struct Stored<'d> {
    names: HashTable<NameId>,
    /// Where each name starts, and where the last ends.
    starts: Vec<u32>,
    bytes: Vec<u8>,
    assemblies: Vec<&'d str>,
    positions: FxHashMap<AssemblyId, Option<u32>>,
}

impl Stored<'_> {
    fn bytes_of(&self, name: NameId) -> &[u8] {
        &self.bytes[self.starts[name.index()] as usize..self.starts[name.index() + 1] as usize]
    }

    fn words_of(&self, name: NameId) -> SmallVec<[u32; 8]> {
        let mut bytes = self.bytes_of(name);
        decode(&mut bytes).collect()
    }
}

impl Store for Stored<'_> {
    fn name(&mut self, words: &[u32]) -> Option<NameId> {
        let wanted = &encode(words)[..];
        self.names.find(FxBuildHasher.hash_one(wanted), |&name| self.bytes_of(name) == wanted).copied()
    }

    fn position(&mut self, types: &TypeSystem, assembly: AssemblyId) -> Option<u32> {
        let find = || self.assemblies.iter().position(|&name| name == types.assembly_name(assembly));
        *self
            .positions
            .entry(assembly)
            .or_insert_with(|| find().filter(|_| !types.is_unlisted(assembly)).map(|position| position as u32))
    }
}

impl<'d> Directory<'d> {
    /// `packed` is what [`DirectoryWriter::finish`] gave, for `count` names.
    pub fn new(types: &'d TypeSystem, packed: &[u8], count: usize, assemblies: Vec<&'d str>) -> Self {
        const SOUND: &str = "the compiler compressed it";
        let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten().expect(SOUND);
        let bytes = zstd::bulk::decompress(packed, size as usize).expect(SOUND);
        let (mut rest, mut starts) = (&bytes[..], Vec::with_capacity(count + 1));
        starts.extend(decode(&mut rest).take(count).chain([0]));
        let mut next = (bytes.len() - rest.len()) as u32;
        starts.iter_mut().for_each(|start| next += std::mem::replace(start, next));

        let mut stored = Stored { names: HashTable::new(), starts, bytes, assemblies, positions: FxHashMap::default() };
        let (mut names, hash) =
            (HashTable::with_capacity(count), |&name: &_| FxBuildHasher.hash_one(stored.bytes_of(name)));
        (0..count).map(NameId::new).for_each(|name| _ = names.insert_unique(hash(&name), name, hash));
        stored.names = names;
        Directory(Encoder::new(types, stored))
    }

    /// A name may be there only as a part of others, and then has no address.
    pub fn find(&mut self, item: &Item) -> Option<NameId> {
        self.0.item(item)
    }

    pub fn unload(&mut self, unloaded: &Unloaded) {
        self.0.type_names.retain(|ty, _| !unloaded.types.contains(ty));
        self.0.store.positions.retain(|assembly, _| !unloaded.assemblies.contains(assembly));
    }

    /// Loads what the name mentions.
    pub fn item(&self, name: NameId) -> cilc_types::Result<Item> {
        decode::Decoder { types: self.0.types, stored: &self.0.store }.item(name)
    }
}

fn encode(numbers: &[u32]) -> SmallVec<[u8; 32]> {
    let mut bytes = SmallVec::new();
    for &number in numbers {
        leb128::write::unsigned(&mut bytes, number.into()).expect("writing to memory cannot fail");
    }
    bytes
}

fn decode(bytes: &mut &[u8]) -> impl Iterator<Item = u32> {
    std::iter::from_fn(|| leb128::read::unsigned(bytes).ok().map(|number| number as u32))
}
