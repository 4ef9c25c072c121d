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

use cilc_ir::{EntityRef, Function, NameHash, Program, SymbolId};
use cilc_llvm::OptLevel;
use cilc_opt::{Entry, Journal, Step};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Cache, Mapped, ValueWriter, key_of_input};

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
    earlier: Option<Mapped>,
    /// By symbol and step.
    places: Vec<[Place; Step::COUNT]>,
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

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    step: u8,
    symbol: Number,
    entry: &'a [u8],
    /// The numbers of the symbols in the code, in four bytes each.
    mentioned: &'a [u8],
    code: &'a [u8],
}

impl KeptJournal {
    /// `None` if there can be none.
    pub fn open(input: &Path, level: OptLevel, program: &Program) -> Option<KeptJournal> {
        let (cache, key) = (Cache::locate().ok()?, key_of_input("journal", input, level)?);

        let names: Vec<_> = program.symbols.values().as_slice().par_iter().map(|it| it.name_hash()).collect();
        let mut by_name = FxHashMap::with_capacity_and_hasher(names.len(), Default::default());
        for (id, &name) in program.symbols.keys().zip(&names) {
            // Two symbols that it cannot tell apart would make it wrong.
            if by_name.insert(name, id).is_some() && !program.symbols[id].is_placeholder() {
                return None;
            }
        }
        let mapped = cache.map(key);
        let earlier = mapped.as_deref().unwrap_or_default();
        let (listed, mut records) = postcard::take_from_bytes::<&[u8]>(earlier)
            .ok()
            .filter(|(listed, _)| listed.len() <= MAX_NAMES_PER_SYMBOL * size_of_val(&names[..]))
            .unwrap_or_default();
        let mut listed = listed.as_chunks().0.to_vec();
        let ids = Vec::from_iter(listed.iter().map(|&name| by_name.get(&NameHash(name)).copied()));
        let numbers = number(&names, &ids, &mut listed);

        let mut places = Vec::from_iter(names.iter().map(|_| <[Place; Step::COUNT]>::default()));
        while let Ok((record, rest)) = postcard::take_from_bytes::<Record>(records) {
            let bytes = earlier.len() - std::mem::replace(&mut records, rest).len()..earlier.len() - rest.len();
            ids[record.symbol.index()].inspect(|id| places[id.index()][usize::from(record.step)].bytes = bytes);
        }
        let mut next = cache.start_value(key).ok()?;
        next.append(&encode(&listed.as_flattened()));
        Some(KeptJournal { names, numbers, ids, earlier: mapped, places, next: next.into(), recorded: 0.into() })
    }

    /// Gives how many steps the optimiser took in all, and how many of those it found here.
    pub fn close(self) -> (usize, usize) {
        let confirmed = || self.places.iter().flatten().filter(|place| place.is_confirmed.load(Relaxed));
        let (found, recorded) = (confirmed().count(), self.recorded.into_inner());
        if recorded * TOLERATED_MISSES > found {
            let mut next = self.next.into_inner().unwrap_or_else(PoisonError::into_inner);
            let earlier = self.earlier.as_deref().unwrap_or_default();
            confirmed().for_each(|place| next.append(&earlier[place.bytes.clone()]));
            next.finish();
        }
        (found + recorded, found)
    }

    fn record_of(&self, step: Step, id: SymbolId) -> Option<Record<'_>> {
        let bytes = &self.earlier.as_deref()?[self.places[id.index()][step as usize].bytes.clone()];
        (!bytes.is_empty()).then(|| postcard::from_bytes(bytes).expect(WHOLE))
    }

    fn number_of(&self, id: SymbolId) -> Number {
        self.numbers.get(id.index()).copied().unwrap_or(id)
    }

    /// Gives [`Record::mentioned`] and [`Record::code`].
    fn spell(&self, function: &Function) -> (Vec<u8>, Vec<u8>) {
        let mut function = Cow::Borrowed(function);
        if !self.numbers.is_empty() {
            function.to_mut().rename_symbols(|id| self.number_of(id));
        }
        let mut mentioned = function.named_symbols();
        mentioned.sort_unstable();
        mentioned.dedup();
        let Function { values, annotations, slots, inlined_calls, blocks, .. } = &*function;
        let mentioned = mentioned.iter().flat_map(|number| number.as_u32().to_le_bytes()).collect();
        (mentioned, encode(&(values, annotations, slots, inlined_calls, blocks)))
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
        let Record { entry, mentioned, .. } = self.record_of(step, id)?;
        mentioned
            .as_chunks()
            .0
            .iter()
            .try_for_each(|&number| self.ids[u32::from_le_bytes(number) as usize].map(drop))?;
        let (mut entry, mut is_whole) = (postcard::from_bytes::<Entry>(entry).expect(WHOLE), true);
        entry.for_each_symbol_mut(|symbol| match self.ids[symbol.index()] {
            Some(id) => *symbol = id,
            None => is_whole = false,
        });
        is_whole.then_some(entry)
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

    fn record(&self, step: Step, id: SymbolId, mut entry: Entry, function: Option<&Function>) {
        entry.for_each_symbol_mut(|id| *id = self.number_of(*id));
        let (mentioned, code) = function.map(|function| self.spell(function)).unwrap_or_default();
        let (step, symbol, entry) = (step as u8, self.number_of(id), &encode(&entry));
        let record = encode(&Record { step, symbol, entry, mentioned: &mentioned, code: &code });
        self.recorded.fetch_add(1, Relaxed);
        self.next.lock().unwrap_or_else(PoisonError::into_inner).append(&record);
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("postcard can write all of the IR")
}
