//! Names what was compiled, in a form that a type system started afresh can search without loading anything.
//!
//! Ids differ from one type system to the next, so a *name* spells a type, method or field out of metadata rows and the
//! names of its parts. Each distinct name is stored once and numbered, and the program has an address for each number.
//!
//! The format is the length of each name and then the words of all, as LEB128 numbers that are compressed with zstd. The
//! reader builds its own hash table.

mod decode;
mod encode;

use std::hash::BuildHasher;

use cilc_items::{Code, DataItem, Item, Selector};
use cilc_types::{AssemblyId, FieldId, MethodId, TypeId, TypeSystem, Unloaded};
use rustc_hash::{FxBuildHasher, FxHashMap};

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
    ends: Vec<u32>,
    words: Vec<u32>,
}

impl Store for Growing {
    fn name(&mut self, words: &[u32]) -> Option<NameId> {
        if let Some(&id) = self.ids.get(words) {
            return Some(id);
        }
        let id = NameId::new(self.ends.len());
        self.ids.insert(words.into(), id);
        self.words.extend(words);
        self.ends.push(self.words.len() as u32);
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
        self.0.store.ends.len()
    }

    /// `level` is zstd's.
    pub fn finish(self, level: i32) -> Vec<u8> {
        let Growing { ends, words, .. } = self.0.store;
        let lengths = ends.iter().scan(0, |start, &end| Some(end - std::mem::replace(start, end)));
        let mut bytes = Vec::new();
        for number in lengths.chain(words) {
            leb128::write::unsigned(&mut bytes, number.into()).expect("writing to memory cannot fail");
        }
        zstd::bulk::compress(&bytes, level).expect("any bytes can be compressed")
    }
}

pub struct Directory<'d>(Encoder<'d, Stored<'d>>);

struct Stored<'d> {
    /// An open hash table. Each bucket is a name's number plus one, or else zero.
    buckets: Vec<u32>,
    /// Where each name starts, and where the last ends.
    starts: Vec<u32>,
    words: Vec<u32>,
    assemblies: Vec<&'d str>,
    positions: FxHashMap<AssemblyId, Option<u32>>,
}

impl Stored<'_> {
    fn words_of(&self, name: NameId) -> &[u32] {
        &self.words[self.starts[name.index()] as usize..self.starts[name.index() + 1] as usize]
    }
}

impl Store for Stored<'_> {
    fn name(&mut self, words: &[u32]) -> Option<NameId> {
        let candidates = probes(words, self.buckets.len()).map_while(|bucket| self.buckets[bucket].checked_sub(1));
        candidates.map(NameId).find(|&name| self.words_of(name) == words)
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
        let bytes = zstd::stream::decode_all(packed).expect("the compiler compressed it");
        let mut rest = &bytes[..];
        let mut numbers = std::iter::from_fn(|| leb128::read::unsigned(&mut rest).ok().map(|number| number as u32));
        let ends = numbers.by_ref().take(count).scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        let (starts, words) = (Vec::from_iter([0].into_iter().chain(ends)), Vec::from_iter(numbers));
        let mut buckets = vec![0; (count + count / 2 + 1).next_power_of_two()];
        for (number, name) in (1..).zip(starts.windows(2)) {
            let mut probes = probes(&words[name[0] as usize..name[1] as usize], buckets.len());
            let free = probes.find(|&bucket| buckets[bucket] == 0).expect("there are more buckets than names");
            buckets[free] = number;
        }
        let stored = Stored { buckets, starts, words, assemblies, positions: FxHashMap::default() };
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

fn probes(words: &[u32], bucket_count: usize) -> impl Iterator<Item = usize> + use<> {
    let first = FxBuildHasher.hash_one(words) as usize & (bucket_count - 1);
    (first..bucket_count).chain(0..first)
}
