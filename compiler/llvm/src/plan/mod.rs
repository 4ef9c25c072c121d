//! Splits a program into units that compile independently.

mod demand;
mod huge;
mod partition;
mod standalone;

use std::cmp::Reverse;

use cilc_ir::{Program, SymbolId, Tier};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use self::demand::Demand;
pub use self::demand::for_each_mention;
pub use self::partition::size_of;
use self::partition::{Home, Partition};
pub use self::standalone::StandaloneUnit;
use crate::{OptLevel, Options};

/// A part of the program that becomes one object file.
pub struct Unit<'p> {
    pub(crate) program: &'p Program,
    pub(crate) options: Options,
    pub(crate) backend: Backend,
    pub(crate) tier: Tier,
    pub(crate) members: Vec<Member>,
    /// The functions that can have a frame in its code: its members, and those inlined in them.
    pub(crate) frames: Vec<SymbolId>,
    name: String,
    cost: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Backend {
    Llvm,
    /// See [`crate::emitted`].
    Emitter,
    /// See [`cilc_abi::tables`].
    Packer,
}

/// A definition that a unit holds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Member {
    pub symbol: SymbolId,
    pub linkage: Linkage,
    pub for_size: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Linkage {
    /// Emitted here, for all units.
    Public,
    /// Emitted here if a use survives optimisation.
    Private,
    /// Constant data that is public in another unit, and here only so that loads from it fold.
    Copy,
}

/// The program's units, the most expensive first. The result depends on nothing but the arguments.
pub fn plan<'p>(program: &'p Program, options: &Options) -> Vec<Unit<'p>> {
    let demand = Demand::of(program);
    let mut units = make_units(program, &demand, Partition::split(program, &demand.needed, options), options);
    units.sort_by_key(|unit| Reverse(unit.cost));
    units
}

/// The whole program as one unit.
pub(crate) fn single_unit<'p>(program: &'p Program, options: &Options) -> Unit<'p> {
    make_units(program, &Demand::of(program), Partition::whole(), options).swap_remove(0)
}

/// Data is cold, and so is everything at `-O0`.
fn tier_of(program: &Program, id: SymbolId, opt_level: OptLevel) -> Tier {
    program.function(id).filter(|_| opt_level != OptLevel::O0).map_or(Tier::Cold, |function| function.tier)
}

fn make_units<'p>(program: &'p Program, demand: &Demand, partition: Partition, options: &Options) -> Vec<Unit<'p>> {
    let members = demand.members(program, &partition);
    let units = partition.units.into_par_iter().zip(members).map(|(home, members)| {
        let options = if home.is_huge { Options { opt_level: OptLevel::O0, ..*options } } else { *options };
        let for_size =
            |symbol| options.opt_level == OptLevel::Os || tier_of(program, symbol, options.opt_level) == Tier::Cold;
        let members =
            members.into_iter().map(|(symbol, linkage)| Member { symbol, linkage, for_size: for_size(symbol) });
        let members: Vec<_> = members.collect();
        let effort = |member: &Member| match program.function(member.symbol) {
            Some(_) if home.backend == Backend::Emitter => 1,
            None => 1,
            Some(_) if home.tier == Tier::Cold => 8,
            Some(_) => 20,
        };
        let cost = members.iter().map(|member| effort(member) * size_of(program, member.symbol)).sum();
        let (Home { name, backend, tier, .. }, frames) = (home, frames_of(program, &members));
        Unit { program, options, backend, tier, frames, members, name, cost }
    });
    units.collect()
}

fn frames_of(program: &Program, members: &[Member]) -> Vec<SymbolId> {
    let functions = || members.iter().filter_map(|member| Some((member.symbol, program.function(member.symbol)?)));
    let inlined = functions().flat_map(|(_, function)| function.inlined_calls.values().map(|call| call.callee));
    let mut seen = FxHashSet::default();
    functions().map(|(symbol, _)| symbol).chain(inlined).filter(|&symbol| seen.insert(symbol)).collect()
}

impl<'p> Unit<'p> {
    pub(crate) fn with_members(&self, members: Vec<Member>) -> Unit<'p> {
        Unit { frames: frames_of(self.program, &members), members, name: self.name.clone(), ..*self }
    }

    /// For logs and errors: the unit's kind and its first group.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Roughly proportional to the time that compiling takes.
    pub fn cost(&self) -> u64 {
        self.cost
    }

    /// Whether the function's own code is in this unit.
    pub fn emits(&self, function: SymbolId) -> bool {
        self.members.iter().any(|member| member.symbol == function)
    }

    /// Whether our optimiser has inlined anything into it. That is so even at `-O0`, in a unit of huge functions.
    pub(crate) fn has_inlined_calls(&self) -> bool {
        let mut functions = self.members.iter().filter_map(|member| self.program.function(member.symbol));
        functions.any(|function| !function.inlined_calls.is_empty())
    }

    /// Drops the members that these functions do not lead to.
    pub fn narrow_to(&mut self, functions: &[SymbolId]) {
        let members: FxHashSet<_> = self.members.iter().map(|member| member.symbol).collect();
        let (mut needed, mut pending) = (FxHashSet::default(), functions.to_vec());
        while let Some(id) = pending.pop() {
            if members.contains(&id) && needed.insert(id) {
                for_each_mention(self.program, id, |used| pending.push(used));
            }
        }
        self.members.retain(|member| needed.contains(&member.symbol));
        self.frames = frames_of(self.program, &self.members);
    }
}
