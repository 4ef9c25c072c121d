//! Numbers a unit's symbols in the order that it mentions them. Unlike ids and names, these numbers survive an edit
//! elsewhere: a new lambda renames all the lambdas after it, which the framework's generic code has inlined.

use cilc_ir::{Definition, SymbolId};
use rustc_hash::FxHashMap;

use crate::Unit;

#[derive(Default)]
pub struct Numbering {
    numbers: FxHashMap<SymbolId, usize>,
    symbols: Vec<SymbolId>,
    /// How many of those the code or the data needs. The rest are only inlined.
    needed: usize,
}

impl Numbering {
    pub fn new(unit: &Unit) -> Numbering {
        let mut numbering = Numbering::default();
        unit.members.iter().for_each(|member| _ = numbering.add(member.symbol));
        for member in &unit.members {
            match &unit.program.symbols[member.symbol].definition {
                Definition::Function(function) => function.for_each_symbol(&mut |id| _ = numbering.add(id)),
                Definition::Data(data) => data.pointers.iter().for_each(|pointer| _ = numbering.add(pointer.target)),
                _ => {}
            }
        }
        numbering.needed = numbering.symbols.len();
        unit.frames.iter().for_each(|&id| _ = numbering.add(id));
        numbering
    }

    /// Gives its number.
    pub fn add(&mut self, id: SymbolId) -> usize {
        *self.numbers.entry(id).or_insert_with(|| {
            self.symbols.push(id);
            self.symbols.len() - 1
        })
    }

    /// The unit must mention the symbol.
    pub fn of(&self, id: SymbolId) -> usize {
        self.numbers[&id]
    }

    pub fn needed_symbols(&self) -> &[SymbolId] {
        &self.symbols[..self.needed]
    }

    /// By number.
    pub fn symbols(&self) -> &[SymbolId] {
        &self.symbols
    }
}
