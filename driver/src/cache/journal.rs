//! Keeps the optimiser's [`Journal`] in the local cache: one for each input, which each build of that replaces.
//!
//! It is a run of records, in no order. Each stands alone, so one that still holds is copied as it is.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use cilc_ir::{EntityRef, Fingerprint, Function, NameHash, Program, SymbolId};
use cilc_llvm::OptLevel;
use cilc_opt::{Entry, Journal, Step};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Cache, HAS_GROWN, ValueWriter};
use crate::identity;

const WHOLE: &str = "this compiler wrote the journal, and its checksum is right";

pub struct KeptJournal {
    /// By symbol.
    names: Vec<NameHash>,
    ids: FxHashMap<NameHash, SymbolId>,
    earlier: Vec<u8>,
    /// Where the records are in that, by symbol and step.
    places: Vec<[Option<Range<usize>>; 2]>,
    next: Mutex<ValueWriter>,
    confirmed: AtomicUsize,
    recorded: AtomicUsize,
}

/// Each list of symbols is their [`NameHash`]es, end to end.
#[derive(Serialize, Deserialize)]
struct Record<'a> {
    step: u8,
    symbol: NameHash,
    key: Fingerprint,
    result: Fingerprint,
    asked_findings: &'a [u8],
    asked_bodies: &'a [u8],
    /// The symbols of the code, and the ids that it has for them, rising and in four bytes each.
    mentioned: &'a [u8],
    mentioned_ids: &'a [u8],
    code: &'a [u8],
}

impl KeptJournal {
    /// `None` if there can be none. The path and the level only choose which journal is likely to serve.
    pub fn open(input: &Path, level: OptLevel, program: &Program) -> Option<KeptJournal> {
        let (cache, path) = (Cache::locate().ok()?, std::path::absolute(input).ok()?);
        let context = format!("journal of {} at {level:?}", identity::compiler().ok()?);
        let key = blake3::derive_key(&context, path.as_os_str().as_encoded_bytes()).into();
        let next = Mutex::new(cache.start_value(key).ok()?);

        let names: Vec<_> = program.symbols.values().as_slice().par_iter().map(|it| it.name_hash()).collect();
        let mut ids = FxHashMap::with_capacity_and_hasher(names.len(), Default::default());
        for (id, &name) in program.symbols.keys().zip(&names) {
            // Two symbols that it cannot tell apart would make it wrong.
            if ids.insert(name, id).is_some() && !program.symbols[id].is_placeholder() {
                return None;
            }
        }
        let (earlier, mut places) = (cache.get(key).unwrap_or_default(), vec![[None, None]; names.len()]);
        let mut start = 0;
        while let Ok((record, rest)) = postcard::take_from_bytes::<Record>(&earlier[start..]) {
            let place = std::mem::replace(&mut start, earlier.len() - rest.len())..start;
            ids.get(&record.symbol)
                .into_iter()
                .for_each(|id| places[id.index()][usize::from(record.step)] = Some(place.clone()));
        }
        let (confirmed, recorded) = Default::default();
        Some(KeptJournal { names, ids, earlier, places, next, confirmed, recorded })
    }

    /// Gives how many steps the optimiser took in all, and how many of those it found here.
    pub fn close(self) -> (usize, usize) {
        let (confirmed, recorded) = (self.confirmed.into_inner(), self.recorded.into_inner());
        self.next.into_inner().unwrap_or_else(PoisonError::into_inner).finish();
        HAS_GROWN.fetch_or(recorded > 0, Relaxed);
        (confirmed + recorded, confirmed)
    }

    fn bytes_of(&self, step: Step, id: SymbolId) -> Option<&[u8]> {
        Some(&self.earlier[self.places[id.index()][step as usize].clone()?])
    }

    fn record_of(&self, step: Step, id: SymbolId) -> Option<Record<'_>> {
        Some(postcard::from_bytes(self.bytes_of(step, id)?).expect(WHOLE))
    }

    fn find(&self, list: &[u8]) -> Option<Vec<SymbolId>> {
        list.as_chunks().0.iter().map(|&name| self.ids.get(&NameHash(name)).copied()).collect()
    }

    fn list(&self, symbols: &[SymbolId]) -> Vec<u8> {
        symbols.iter().flat_map(|id| self.names[id.index()].0).collect()
    }

    fn append(&self, record: &[u8], count: &AtomicUsize) {
        count.fetch_add(1, Relaxed);
        self.next.lock().unwrap_or_else(PoisonError::into_inner).append(record);
    }
}

impl Journal for KeptJournal {
    fn names(&self) -> &[NameHash] {
        &self.names
    }

    fn earlier(&self, step: Step, id: SymbolId) -> Option<Entry> {
        let Record { key, result, asked_findings, asked_bodies, mentioned, .. } = self.record_of(step, id)?;
        self.find(mentioned)?;
        Some(Entry { key, result, asked_findings: self.find(asked_findings)?, asked_bodies: self.find(asked_bodies)? })
    }

    fn confirm(&self, step: Step, id: SymbolId) {
        self.bytes_of(step, id).inspect(|record| self.append(record, &self.confirmed));
    }

    fn restore(&self, step: Step, id: SymbolId, function: &mut Function) {
        let record = self.record_of(step, id).expect("only what was found is restored");
        let Function { values, annotations, slots, inlined_calls, blocks, .. } = function;
        (*values, *annotations, *slots, *inlined_calls, *blocks) = postcard::from_bytes(record.code).expect(WHOLE);
        let (now, then) = (self.find(record.mentioned).expect("they were found"), record.mentioned_ids.as_chunks().0);
        let place = |id: SymbolId| then.binary_search_by_key(&id.as_u32(), |&it| u32::from_le_bytes(it)).expect(WHOLE);
        function.rename_symbols(|id| now[place(id)]);
    }

    fn record(&self, step: Step, id: SymbolId, entry: &Entry, function: &Function) {
        let mut mentioned = function.named_symbols();
        mentioned.sort_unstable();
        mentioned.dedup();
        let Function { values, annotations, slots, inlined_calls, blocks, .. } = function;
        let record = Record {
            step: step as u8,
            symbol: self.names[id.index()],
            key: entry.key,
            result: entry.result,
            asked_findings: &self.list(&entry.asked_findings),
            asked_bodies: &self.list(&entry.asked_bodies),
            mentioned: &self.list(&mentioned),
            mentioned_ids: &Vec::from_iter(mentioned.iter().flat_map(|id| id.as_u32().to_le_bytes())),
            code: &encode(&(values, annotations, slots, inlined_calls, blocks)),
        };
        self.append(&encode(&record), &self.recorded);
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("postcard can write all of the IR")
}
