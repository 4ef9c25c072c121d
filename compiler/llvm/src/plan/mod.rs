//! Splits a program into units that compile independently.

pub mod heat;
mod members;
mod once;
mod partition;
mod survey;

use std::cmp::Reverse;

use cilc_ir::{Program, SymbolId};

use self::partition::Partition;
use self::survey::Survey;
pub(crate) use self::survey::is_application;
use crate::Options;

/// A part of the program that becomes one object file.
pub struct Unit<'p> {
    pub(crate) program: &'p Program,
    pub(crate) options: Options,
    pub(crate) tier: Tier,
    pub(crate) tail_calls: TailCalls,
    pub(crate) members: Vec<Member>,
    name: String,
    cost: u64,
}

/// How much optimisation a unit deserves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Tier {
    /// Data, code that runs once or only to throw, and everything at `-O0`.
    #[default]
    Cold,
    Library,
    Application,
}

/// Where the program's tail calls pass their arguments, which decides how all managed functions are called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TailCalls {
    InRegisters,
    OnStack,
}

/// A definition that a unit holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub symbol: SymbolId,
    pub linkage: Linkage,
    pub inline: Inline,
    pub for_size: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Linkage {
    /// Emitted here, for all units.
    Public,
    /// Emitted here if a use survives optimisation.
    Private,
    /// Public in another unit; here only to be inlined or folded.
    Copy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Inline {
    Default,
    /// With a higher threshold.
    Generously,
    /// At every call that is not on a rare path.
    AtWarmSites,
    Always,
}

/// The program's units, the most expensive first. The result depends on nothing but the arguments.
pub fn plan<'p>(program: &'p Program, options: &Options) -> Vec<Unit<'p>> {
    let survey = Survey::new(program, options.opt_level);
    let mut units = make_units(&survey, Partition::split(&survey), options);
    units.retain(|unit| !unit.members.is_empty());
    units.sort_by_key(|unit| Reverse(unit.cost));
    units
}

/// The whole program as one unit.
pub(crate) fn single_unit<'p>(program: &'p Program, options: &Options) -> Unit<'p> {
    make_units(&Survey::new(program, options.opt_level), Partition::whole(), options).swap_remove(0)
}

fn make_units<'p>(survey: &Survey<'p>, partition: Partition, options: &Options) -> Vec<Unit<'p>> {
    let members = members::choose(survey, &partition);
    let units = partition.units.into_iter().zip(members).map(|(home, members)| {
        let effort = |member: &Member| match survey.function(member.symbol) {
            None => 1,
            Some(_) if home.tier == Tier::Cold => 8,
            Some(_) => 20,
        };
        Unit {
            program: survey.program,
            options: *options,
            tier: home.tier,
            tail_calls: survey.tail_calls,
            name: home.name,
            cost: members.iter().map(|member| effort(member) * partition::size_of(survey, member.symbol)).sum(),
            members,
        }
    });
    units.collect()
}

impl Unit<'_> {
    /// For logs and errors: the unit's kind and its first group.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Roughly proportional to the time that compiling takes.
    pub fn cost(&self) -> u64 {
        self.cost
    }
}
