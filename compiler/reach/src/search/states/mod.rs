//! Leaves out of a closed program the code for states that the framework's objects never enter.
//!
//! A *state field* is one that [`cilc_import::Imported::states`] lists. It holds zero, or what some reached function
//! stores. An edge that none of those values takes leads nowhere for now, and the function is looked at again when the
//! field gains a value. An XML reader that is given no URL thus brings in no HTTP.

mod flow;

use cilc_import::FrozenObject;
use cilc_ir::{Function, Region, SymbolId};
use cilc_types::FieldId;
use rustc_hash::FxHashMap;

use self::flow::{Source, Test, Values};
use super::Search;

#[derive(Default)]
pub struct States {
    /// Any other field holds only zero.
    values: FxHashMap<FieldId, Values>,
    /// Each field with one whose values it is given.
    copies: Vec<(FieldId, FieldId)>,
    guarded: Vec<Guarded>,
}

/// A function as it was imported, of which the program has only a part so far.
struct Guarded {
    symbol: SymbolId,
    whole: Function,
    tests: Vec<Test>,
    dead_edges: usize,
}

impl States {
    fn of(&self, field: FieldId) -> Values {
        self.values.get(&field).copied().unwrap_or(Values::ZERO)
    }

    pub fn allow_any(&mut self, field: FieldId) {
        self.add(field, Values::ANY);
    }

    /// Says whether any are new.
    fn add(&mut self, field: FieldId, values: Values) -> bool {
        let (before, after) = (self.of(field), self.of(field).union(values));
        self.values.insert(field, after);
        before != after
    }

    fn dead_edges(&self, function: &Function, tests: &[Test]) -> usize {
        tests.iter().map(|test| test.dead_edges(function, self.of(test.field))).sum()
    }

    fn live_part(&self, whole: &Function, tests: &[Test]) -> Function {
        let mut function = whole.clone();
        tests.iter().for_each(|test| test.cut_dead_edges(&mut function, self.of(test.field)));
        function.simplify();
        function
    }
}

impl Search<'_> {
    /// Notes what a function stores. Gives the part of it that can run, for all that is known so far.
    pub(super) fn follow_states(&mut self, symbol: SymbolId, whole: Function, addresses: &flow::Addresses) -> Function {
        // Reflection, or code that we cannot see, may store anything.
        if addresses.is_empty() || self.reached.is_open || self.reached.has_unknown_classes {
            return whole;
        }
        let (stores, tests) = flow::of(&whole, addresses);
        for (field, source) in stores {
            match source {
                Source::Values(values) => _ = self.states.add(field, values),
                Source::Field(other) => self.states.copies.push((field, other)),
            }
        }
        let dead_edges @ 1.. = self.states.dead_edges(&whole, &tests) else { return whole };
        let function = self.states.live_part(&whole, &tests);
        self.states.guarded.push(Guarded { symbol, whole, tests, dead_edges });
        function
    }

    /// An object that was made at compile time is in a state that no code of the program need store.
    pub(super) fn note_frozen_state(&mut self, object: &FrozenObject) {
        let types = self.cx.types;
        for field in types.ancestors(object.ty).flat_map(|owner| types.instance_fields(owner)) {
            let size = types.field_type(field).and_then(|ty| types.layout(ty)).map(|layout| layout.size as usize);
            let number = types.field_offset(field).ok().zip(size.ok()).map(|(offset, size)| {
                let bytes = object.data.bytes.iter().skip(offset as usize).take(size);
                bytes.rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
            });
            self.states.add(field, number.map_or(Values::ANY, Values::only));
        }
    }

    /// Runs whenever the queue is empty.
    pub(super) fn enter_new_states(&mut self) {
        let states = &mut self.states;
        // A program that views some object as another class may step from there to any of its bytes.
        if self.reached.overlaps.includes(Region::Field(0)) {
            let tested = Vec::from_iter(states.guarded.iter().flat_map(|it| &it.tests).map(|test| test.field));
            tested.into_iter().for_each(|field| states.allow_any(field));
        }
        let copies = states.copies.clone();
        while copies.iter().filter(|&&(to, from)| states.add(to, states.of(from))).count() > 0 {}

        for mut guarded in std::mem::take(&mut self.states.guarded) {
            let dead_edges = self.states.dead_edges(&guarded.whole, &guarded.tests);
            if std::mem::replace(&mut guarded.dead_edges, dead_edges) != dead_edges {
                self.follow_mentions(guarded.symbol, self.states.live_part(&guarded.whole, &guarded.tests), &[]);
            }
            self.states.guarded.extend((dead_edges > 0).then_some(guarded));
        }
    }
}
