//! Decides how each virtual call finds its code and each type test its answer, now that every type is known.

mod coloring;
mod fork;
mod guards;
mod open;
mod targets;
pub mod type_tests;
mod variables;

use std::mem::size_of;

use cilc_abi::types::MethodTable;
use cilc_import::Context;
use cilc_ir::{Access, Function, Inst, Op, Operand, Region, SymbolId, Ty, ValueId};
use cilc_items::Item;
use rustc_hash::FxHashMap;

use self::guards::{Guess, Lookup};
use self::targets::Targets;
use self::type_tests::TypeTests;
use crate::Result;
use crate::profile::Guidance;
use crate::reach::{Answers, Reached, Receiver};

/// The entries of each dispatch table, by position.
pub type Tables = FxHashMap<Receiver, Vec<(u32, SymbolId)>>;

#[derive(Clone, Copy)]
enum Resolution {
    /// Every receiver runs the same code. It is null if there is no receiver.
    Direct(Operand),
    /// The position in the dispatch tables.
    Table(u32),
}

/// Replaces every [`Op::Dispatch`]; when optimising, also guards indirect calls and specialises type tests.
pub fn resolve(cx: &Context, reached: &mut Reached, optimize: bool, guidance: &Guidance) -> Result<Tables> {
    let optimize = optimize && !reached.has_unknown_classes;
    let type_tests = optimize.then(|| TypeTests::new(cx, reached)).transpose()?;
    let mut resolutions = FxHashMap::default();
    // What each selector or tested type puts in the table of each receiver.
    let mut columns: Answers = Vec::new();
    for (selector, answers) in &reached.answers {
        match only_target(reached, answers).filter(|_| !reached.has_unknown_classes) {
            Some(code) => drop(resolutions.insert(*selector, Resolution::Direct(code))),
            None => columns.push((*selector, answers.clone())),
        }
    }
    for (target, passing) in type_tests.iter().flat_map(|tests| &tests.many) {
        columns.push((*target, passing.iter().map(|&receiver| (receiver, *target)).collect()));
    }
    // Unlike the order of discovery, that of names survives an edit.
    columns.sort_by_cached_key(|&(column, _)| cx.name(column));
    let (tables, positions) = lay_out(&columns);
    resolutions.extend(positions.iter().map(|(&selector, &position)| (selector, Resolution::Table(position))));

    let targets = optimize.then(|| Targets::new(cx, reached)).transpose()?;
    let ask_runtime = cx.options.world.is_open().then(|| cx.symbol(Item::External(cilc_abi::open::DISPATCH.into())));
    for symbol in reached.symbols().collect::<Vec<_>>() {
        let Some(function) = reached.functions[symbol].as_deref() else { continue };
        let mut guesses = targets
            .as_ref()
            .filter(|_| !function.cold)
            .map(|targets| targets.guess(cx, reached, symbol, function))
            .unwrap_or_default();
        let observed = guidance.calls.get(&symbol).filter(|_| optimize);
        for (&callee, call) in observed.into_iter().flatten() {
            let targets = call.targets.iter().map(|&(target, _)| target).collect();
            guesses.insert(callee, Guess { targets, complete: false });
        }
        targets::keep_compatible(reached, function, &mut guesses);
        let function = reached.functions[symbol].as_deref_mut().expect("it was there a moment ago");
        if let Some(ask_runtime) = ask_runtime {
            open::guard(function, ask_runtime, |op| match *op {
                Op::Dispatch { object, selector } if matches!(resolutions[&selector], Resolution::Direct(_)) => {
                    Some(open::Site { object, selector })
                }
                _ => None,
            });
        }
        let lookups = rewrite(function, &resolutions);
        type_tests.iter().for_each(|tests| tests.rewrite(function, &positions));
        if let Some(targets) = &targets {
            guards::insert(function, &guesses, |code, guessed| {
                let lookup = lookups.get(&code).copied();
                let class_of = |target| targets.only_class(cx, lookup?.selector, target);
                guards::Chain::new(guessed, observed.and_then(|calls| calls.get(&code)), lookup, class_of)
            });
        }
        // These come last, so that a call which passes a test of its class pays nothing for being in an open program.
        if let Some(ask_runtime) = ask_runtime {
            let site =
                |lookup: &Lookup| (lookup.entry, open::Site { object: lookup.object, selector: lookup.selector });
            let sites: FxHashMap<_, _> = lookups.values().map(site).collect();
            open::guard(function, ask_runtime, |op| match op {
                Op::Load(Operand::Value(entry), _) => sites.get(entry).copied(),
                _ => None,
            });
        }
    }
    Ok(tables)
}

fn only_target(reached: &Reached, answers: &[(Receiver, SymbolId)]) -> Option<Operand> {
    let Some(&(_, only)) = answers.first() else { return Some(Operand::NULL) };
    // The throwers that stand for missing methods take no arguments, so they cannot be called directly.
    let takes_this = reached.functions[only].as_ref().is_some_and(|function| !function.signature.params.is_empty());
    (takes_this && answers.iter().all(|&(_, target)| target == only)).then_some(Operand::Symbol(only))
}

/// The tables, and the position of each column in them.
fn lay_out(columns: &Answers) -> (Tables, FxHashMap<SymbolId, u32>) {
    let receivers: Vec<Vec<Receiver>> =
        columns.iter().map(|(_, entries)| entries.iter().map(|&(receiver, _)| receiver).collect()).collect();
    let (mut tables, mut positions) = (Tables::default(), FxHashMap::default());
    for ((column, entries), position) in columns.iter().zip(coloring::assign_positions(&receivers)) {
        positions.insert(*column, position);
        entries.iter().for_each(|&(receiver, entry)| tables.entry(receiver).or_default().push((position, entry)));
    }
    (tables, positions)
}

/// Gives the look-ups that it made, by the value that each finds.
fn rewrite(function: &mut Function, resolutions: &FxHashMap<SymbolId, Resolution>) -> FxHashMap<ValueId, Lookup> {
    let mut lookups = FxHashMap::default();
    let mut direct: FxHashMap<ValueId, Operand> = FxHashMap::default();
    let is_dispatch = |inst: &Inst| matches!(inst.op, Op::Dispatch { .. });
    for block in function.blocks.values_mut().filter(|block| block.insts.iter().any(is_dispatch)) {
        for inst in std::mem::take(&mut block.insts) {
            let Op::Dispatch { object, selector } = inst.op else {
                block.insts.push(inst);
                continue;
            };
            match resolutions[&selector] {
                Resolution::Direct(code) => drop(direct.insert(inst.results[0], code)),
                Resolution::Table(position) => {
                    let [table, entry] = [(); 2].map(|()| function.values.push(Ty::Ptr));
                    lookups.insert(inst.results[0], Lookup { selector, object, table, entry });
                    let index = Operand::i64((size_of::<MethodTable>() + position as usize * 8) as i64);
                    let steps = [
                        (table, Op::Load(object, Access::of(Region::TypeWord))),
                        (entry, Op::Offset { base: Operand::Value(table), index, scale: 1, in_bounds: true }),
                        (inst.results[0], Op::Load(Operand::Value(entry), Access::of(Region::Constant))),
                    ];
                    block.insts.extend(steps.map(|(result, op)| Inst {
                        op,
                        results: [result].into_iter().collect(),
                        at: inst.at,
                    }));
                }
            }
        }
    }
    if direct.is_empty() {
        return lookups;
    }
    let mut substitute = |operand: &mut Operand| {
        if let Operand::Value(value) = operand
            && let Some(&code) = direct.get(value)
        {
            *operand = code;
        }
    };
    for block in function.blocks.values_mut() {
        block.insts.iter_mut().for_each(|inst| inst.op.for_each_operand_mut(&mut substitute));
        block.terminator.for_each_operand_mut(&mut substitute);
    }
    lookups
}
