//! Keeps the optimiser's [`Journal`] in the local cache: one for each input, which each build of that replaces.
//!
//! It starts with the names of symbols, and its records refer to those by their positions, or *numbers*. A build only adds
//! names, so a record that still holds is copied as it is. The records are in no order.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use cilc_ir::{EntityRef, Fingerprint, Function, NameHash, Program, SymbolId};
use cilc_llvm::OptLevel;
use cilc_opt::{Entry, Journal, Step};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Cache, ValueWriter};
use crate::identity;

const WHOLE: &str = "this compiler wrote the journal, and its checksum is right";
/// Writing the journal takes about as long as one in this many of its steps.
const TOLERATED_MISSES: usize = 256;
/// With this many names for each symbol, most are of symbols that are gone, and the journal starts afresh.
const MAX_NAMES_PER_SYMBOL: usize = 2;

pub struct KeptJournal {
    /// By symbol.
    names: Vec<NameHash>,
    /// By symbol. In a new journal these are the ids, and the list is empty.
    numbers: Vec<Number>,
    /// By number.
    ids: Vec<Option<SymbolId>>,
    earlier: Vec<u8>,
    /// By symbol and step.
    places: Vec<[Place; 2]>,
    next: Mutex<ValueWriter>,
    recorded: AtomicUsize,
}

/// It has the type of an id, since it takes the place of one in a record's code.
type Number = SymbolId;

/// Where a record is in the earlier journal. Empty if there is none.
#[derive(Default)]
struct Place {
    bytes: Range<usize>,
    is_confirmed: AtomicBool,
}

/// Each list of symbols is their numbers, in four bytes each.
#[derive(Serialize, Deserialize)]
struct Record<'a> {
    step: u8,
    symbol: Number,
    key: &'a [u8],
    result: &'a [u8],
    asked_findings: &'a [u8],
    asked_bodies: &'a [u8],
    mentioned: &'a [u8],
    code: &'a [u8],
}

impl KeptJournal {
    /// `None` if there can be none. The path and the level only choose which journal is likely to serve.
    pub fn open(input: &Path, level: OptLevel, program: &Program) -> Option<KeptJournal> {
        let (cache, path) = (Cache::locate().ok()?, std::path::absolute(input).ok()?);
        let context = format!("journal of {} at {level:?}", identity::compiler().ok()?);
        let key = blake3::derive_key(&context, path.as_os_str().as_encoded_bytes()).into();

        let names: Vec<_> = program.symbols.values().as_slice().par_iter().map(|it| it.name_hash()).collect();
        let mut by_name = FxHashMap::with_capacity_and_hasher(names.len(), Default::default());
        for (id, &name) in program.symbols.keys().zip(&names) {
            // Two symbols that it cannot tell apart would make it wrong.
            if by_name.insert(name, id).is_some() && !program.symbols[id].is_placeholder() {
                return None;
            }
        }
        let earlier = cache.get(key).unwrap_or_default();
        let (listed, mut records) = postcard::take_from_bytes::<&[u8]>(&earlier)
            .ok()
            .filter(|(listed, _)| listed.len() <= MAX_NAMES_PER_SYMBOL * size_of_val(&names[..]))
            .unwrap_or_default();
        let mut listed = listed.as_chunks().0.to_vec();
        let ids = Vec::from_iter(listed.iter().map(|&name| by_name.get(&NameHash(name)).copied()));
        let numbers = number(&names, &ids, &mut listed);

        let mut places = Vec::from_iter(names.iter().map(|_| <[Place; 2]>::default()));
        while let Ok((record, rest)) = postcard::take_from_bytes::<Record>(records) {
            let bytes = earlier.len() - std::mem::replace(&mut records, rest).len()..earlier.len() - rest.len();
            ids[record.symbol.index()].inspect(|id| places[id.index()][usize::from(record.step)].bytes = bytes);
        }
        let mut next = cache.start_value(key).ok()?;
        next.append(&encode(&listed.as_flattened()));
        Some(KeptJournal { names, numbers, ids, earlier, places, next: next.into(), recorded: 0.into() })
    }

    /// Gives how many steps the optimiser took in all, and how many of those it found here.
    pub fn close(self) -> (usize, usize) {
        let confirmed = || self.places.iter().flatten().filter(|place| place.is_confirmed.load(Relaxed));
        let (found, recorded) = (confirmed().count(), self.recorded.into_inner());
        if recorded * TOLERATED_MISSES > found {
            let mut next = self.next.into_inner().unwrap_or_else(PoisonError::into_inner);
            confirmed().for_each(|place| next.append(&self.earlier[place.bytes.clone()]));
            next.finish();
        }
        (found + recorded, found)
    }

    fn record_of(&self, step: Step, id: SymbolId) -> Option<Record<'_>> {
        let bytes = &self.earlier[self.places[id.index()][step as usize].bytes.clone()];
        (!bytes.is_empty()).then(|| postcard::from_bytes(bytes).expect(WHOLE))
    }

    fn find(&self, list: &[u8]) -> impl Iterator<Item = Option<SymbolId>> {
        list.as_chunks().0.iter().map(|&number| self.ids[u32::from_le_bytes(number) as usize])
    }

    fn number_of(&self, id: SymbolId) -> Number {
        self.numbers.get(id.index()).copied().unwrap_or(id)
    }

    fn list(&self, symbols: &[SymbolId]) -> Vec<u8> {
        symbols.iter().flat_map(|&id| self.number_of(id).as_u32().to_le_bytes()).collect()
    }
}

/// Gives [`KeptJournal::numbers`], and lists the names that are new. `ids` are the symbols of those that were listed.
fn number(names: &[NameHash], ids: &[Option<SymbolId>], listed: &mut Vec<[u8; 8]>) -> Vec<Number> {
    if listed.is_empty() {
        listed.extend(names.iter().map(|name| name.0));
        return Vec::new();
    }
    let mut numbers = vec![None; names.len()];
    ids.iter().zip(0..).for_each(|(id, number)| _ = id.inspect(|id| numbers[id.index()] = Some(number)));
    let mut placeholder = listed.iter().position(|&name| NameHash(name) == NameHash::default());
    let mut add = |name: NameHash| {
        listed.push(name.0);
        listed.len() - 1
    };
    let number = |(&name, number): (&NameHash, Option<usize>)| match number {
        Some(number) => number,
        None if name == NameHash::default() => *placeholder.get_or_insert_with(|| add(name)),
        None => add(name),
    };
    names.iter().zip(numbers).map(number).map(Number::new).collect()
}

impl Journal for KeptJournal {
    fn names(&self) -> &[NameHash] {
        &self.names
    }

    fn earlier(&self, step: Step, id: SymbolId) -> Option<Entry> {
        let Record { key, result, asked_findings, asked_bodies, mentioned, .. } = self.record_of(step, id)?;
        self.find(mentioned).try_for_each(|symbol| symbol.map(drop))?;
        let [key, result] = [key, result].map(|bytes| Fingerprint(bytes.try_into().expect(WHOLE)));
        let [asked_findings, asked_bodies] = [asked_findings, asked_bodies].map(|it| Option::from_iter(self.find(it)));
        Some(Entry { key, result, asked_findings: asked_findings?, asked_bodies: asked_bodies? })
    }

    fn confirm(&self, step: Step, id: SymbolId) {
        self.places[id.index()][step as usize].is_confirmed.store(true, Relaxed);
    }

    fn restore(&self, step: Step, id: SymbolId, function: &mut Function) {
        let record = self.record_of(step, id).expect("only what was found is restored");
        let Function { values, annotations, slots, inlined_calls, blocks, .. } = function;
        (*values, *annotations, *slots, *inlined_calls, *blocks) = postcard::from_bytes(record.code).expect(WHOLE);
        function.rename_symbols(|number| self.ids[number.index()].expect("they were found"));
    }

    fn record(&self, step: Step, id: SymbolId, entry: &Entry, function: &Function) {
        let mut mentioned = function.named_symbols();
        mentioned.sort_unstable();
        mentioned.dedup();
        let mut function = Cow::Borrowed(function);
        if !self.numbers.is_empty() {
            function.to_mut().rename_symbols(|id| self.number_of(id));
        }
        let Function { values, annotations, slots, inlined_calls, blocks, .. } = &*function;
        let record = Record {
            step: step as u8,
            symbol: self.number_of(id),
            key: &entry.key.0,
            result: &entry.result.0,
            asked_findings: &self.list(&entry.asked_findings),
            asked_bodies: &self.list(&entry.asked_bodies),
            mentioned: &self.list(&mentioned),
            code: &encode(&(values, annotations, slots, inlined_calls, blocks)),
        };
        let record = encode(&record);
        self.recorded.fetch_add(1, Relaxed);
        self.next.lock().unwrap_or_else(PoisonError::into_inner).append(&record);
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("postcard can write all of the IR")
}
