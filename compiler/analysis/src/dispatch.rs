//! Decides how each virtual call finds its code, now that every type that can receive it is known.

use std::mem::size_of;

use cilc_abi::types::MethodTable;
use cilc_import::Context;
use cilc_ir::{Access, Function, Inst, Op, Operand, Region, SymbolId, Ty, ValueId};
use rustc_hash::FxHashMap;

use crate::coloring;
use crate::reach::{Reached, Receiver};

/// The entries of each dispatch table, by position.
pub type Tables = FxHashMap<Receiver, Vec<(u32, SymbolId)>>;

#[derive(Clone, Copy)]
enum Resolution {
    /// Every receiver runs the same code. It is null if there is no receiver.
    Direct(Operand),
    /// The position in the dispatch tables.
    Table(u32),
}

/// Replaces every [`Op::Dispatch`].
pub fn resolve(_cx: &Context, reached: &mut Reached, _optimize: bool) -> Tables {
    let mut resolutions = FxHashMap::default();
    let mut polymorphic = Vec::new();
    for (selector, answers) in &reached.answers {
        match answers.first() {
            None => drop(resolutions.insert(*selector, Resolution::Direct(Operand::NULL))),
            Some(&(_, only))
                if answers.iter().all(|&(_, target)| target == only)
                    && reached.functions[only]
                        .as_ref()
                        .is_some_and(|function| !function.signature.params.is_empty()) =>
            {
                resolutions.insert(*selector, Resolution::Direct(Operand::Symbol(only)));
            }
            Some(_) => polymorphic.push((*selector, answers)),
        }
    }
    let receivers: Vec<Vec<Receiver>> =
        polymorphic.iter().map(|(_, answers)| answers.iter().map(|&(receiver, _)| receiver).collect()).collect();
    let mut tables = Tables::default();
    for ((selector, answers), position) in polymorphic.into_iter().zip(coloring::assign_positions(&receivers)) {
        resolutions.insert(selector, Resolution::Table(position));
        answers.iter().for_each(|&(receiver, target)| tables.entry(receiver).or_default().push((position, target)));
    }
    for function in reached.functions.values_mut().flatten() {
        rewrite(function, &resolutions);
    }
    tables
}

fn rewrite(function: &mut Function, resolutions: &FxHashMap<SymbolId, Resolution>) {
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
        return;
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
}
