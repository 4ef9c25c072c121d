//! Writes each function's language-specific data area, in the Itanium C++ format that the runtime's unwinder reads.

use cilc_ir::{BlockId, SymbolId};
use gimli::constants::{DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_uleb128};
use rustc_hash::FxHashMap;

use super::Emitted;
use crate::leb128::{signed, unsigned};

const TYPE_SIZE: usize = 4;

#[derive(Default)]
pub struct Tables {
    pub bytes: Vec<u8>,
    /// The offsets that must hold the distance to a catch descriptor.
    pub catches: Vec<(usize, SymbolId)>,
}

/// The chains of catches of one function.
#[derive(Default)]
struct Actions {
    bytes: Vec<u8>,
    types: Vec<SymbolId>,
    first_of: FxHashMap<BlockId, usize>,
}

impl Tables {
    /// Gives the offset of the function's table, if it needs one.
    pub fn add(&mut self, Emitted { code, catches, .. }: &Emitted) -> Option<usize> {
        let (mut sites, mut actions, mut start) = (Vec::new(), Actions::default(), 0);
        // Only calls throw, so a range may run from the end of one to the end of another.
        for run in code.sites.chunk_by(|a, b| a.landing == b.landing) {
            let end = run[run.len() - 1].return_offset as usize;
            if let Some((block, pad)) = run[0].landing {
                let action = actions.chain(block, catches.get(&block).map_or(&[], Vec::as_slice));
                [start, end - start, pad as usize, action].into_iter().for_each(|field| unsigned(&mut sites, field));
            }
            start = end;
        }
        if sites.is_empty() {
            return None;
        }

        let mut body = vec![DW_EH_PE_uleb128.0];
        unsigned(&mut body, sites.len());
        body.extend(sites.into_iter().chain(actions.bytes));
        let offset = self.bytes.len();
        self.bytes.extend([DW_EH_PE_omit.0, DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0]);
        unsigned(&mut self.bytes, body.len() + TYPE_SIZE * actions.types.len());
        self.bytes.extend(body);
        for catch in actions.types.into_iter().rev() {
            self.catches.push((self.bytes.len(), catch));
            self.bytes.extend([0; TYPE_SIZE]);
        }
        Some(offset)
    }
}

impl Actions {
    /// Gives one more than the offset of the first action, or zero if there is none.
    fn chain(&mut self, block: BlockId, catches: &[SymbolId]) -> usize {
        *self.first_of.entry(block).or_insert_with(|| {
            let first = if catches.is_empty() { 0 } else { self.bytes.len() + 1 };
            for (position, catch) in catches.iter().enumerate() {
                let index = self.types.iter().position(|listed| listed == catch).unwrap_or_else(|| {
                    self.types.push(*catch);
                    self.types.len() - 1
                });
                signed(&mut self.bytes, index as i64 + 1);
                // The distance from this byte to the next action.
                self.bytes.push((position + 1 < catches.len()).into());
            }
            first
        })
    }
}
