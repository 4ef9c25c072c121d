//! Moves the high operations that are long when lowered into functions of their own, where they seldom run.
//!
//! A type test becomes a call. In an open program, a virtual call becomes a direct call of a stub that finds the code and
//! jumps to it. Neither has a frame in stack traces.

use std::hash::BuildHasher;

use cilc_ir::{
    BlockHeat, Builder, Call, Definition, Function, Heat, InstIndex, Op, Operand, Param, Program, Signature, SymbolId,
    Terminator, Tier, Ty, TypeSearch, World,
};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::layout::{Layout, Test};

/// With fewer, the function and its unwind information would be larger than what they save.
const MIN_SITES: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Stub {
    /// `receiver` is the index of the argument.
    Call {
        selector: SymbolId,
        signature: Signature,
        receiver: usize,
    },
    Test {
        tested: SymbolId,
        search: TypeSearch,
    },
}

pub fn run(program: &mut Program, layout: &Layout, world: World) {
    let mut sites = FxHashMap::<Stub, Vec<(SymbolId, InstIndex)>>::default();
    let sites_in = |(id, function)| {
        let mut found = Vec::new();
        find_sites(function, layout, world, &mut |stub, at| found.push((stub, (id, at))));
        found
    };
    let found: Vec<_> = Vec::from_iter(program.functions()).into_par_iter().flat_map_iter(sites_in).collect();
    found.into_iter().for_each(|(stub, site)| sites.entry(stub).or_default().push(site));
    let mut callers = FxHashSet::default();
    for (stub, sites) in sites.into_iter().filter(|(_, sites)| sites.len() >= MIN_SITES) {
        let (model, suffix, function) = stub.build();
        let signature = function.signature.clone();
        let symbol = program.symbols[model].derive(&suffix, Definition::Function(Box::new(function)));
        let callee = Operand::Symbol(program.symbols.push(symbol));
        for (id, (block, index)) in sites {
            let Definition::Function(caller) = &mut program.symbols[id].definition else { continue };
            match &mut caller.blocks[block].insts[index].op {
                Op::Call(call) => call.callee = callee,
                op => {
                    let Op::IsInstance { object, .. } = *op else { continue };
                    *op = Op::Call(Box::new(Call { callee, signature: signature.clone(), args: vec![object] }));
                }
            }
            callers.insert(id);
        }
    }
    let callers = Vec::from_iter(program.functions_mut().filter(|(id, _)| callers.contains(id)));
    callers.into_par_iter().for_each(|(_, caller)| drop_unused_look_ups(caller));
}

fn find_sites(function: &Function, layout: &Layout, world: World, found: &mut impl FnMut(Stub, InstIndex)) {
    if !function.insts().any(|inst| matches!(inst.op, Op::Dispatch { .. } | Op::IsInstance { .. })) {
        return;
    }
    let mut look_ups = FxHashMap::default();
    for inst in function.insts().filter(|_| world == World::Open) {
        if let Op::Dispatch { object, selector, .. } = inst.op {
            look_ups.insert(Operand::Value(inst.results[0]), (object, selector));
        }
    }
    let stub_for = |op: &Op| match *op {
        Op::Call(ref call) => {
            let &(object, selector) = look_ups.get(&call.callee)?;
            let receiver = call.args.iter().position(|&argument| argument == object)?;
            Some(Stub::Call { selector, signature: call.signature.clone(), receiver })
        }
        Op::IsInstance { tested, search, .. } => {
            matches!(layout.tests.get(&tested), Some(Test::Position(_))).then_some(Stub::Test { tested, search })
        }
        _ => None,
    };
    let heat = BlockHeat::of(function).heat;
    for (id, block) in function.blocks.iter().filter(|&(id, _)| runs_seldom(function, heat[id])) {
        for (index, inst) in block.insts.iter().enumerate() {
            stub_for(&inst.op).into_iter().for_each(|stub| found(stub, (id, index)));
        }
    }
}

fn runs_seldom(function: &Function, heat: Heat) -> bool {
    match function.tier {
        Tier::Cold => true,
        Tier::Warm => heat != Heat::InLoop,
        // At `-O0` every function has the highest tier, and the application's listings should show its calls.
        Tier::Script | Tier::Hot => function.library && heat <= Heat::Rare,
    }
}

fn drop_unused_look_ups(function: &mut Function) {
    let mut used = FxHashSet::default();
    let mut note = |operand: &Operand| used.extend(operand.as_value());
    for block in function.blocks.values() {
        block.insts.iter().for_each(|inst| inst.op.for_each_operand(&mut note));
        block.terminator.for_each_operand(&mut note);
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|inst| !matches!(inst.op, Op::Dispatch { .. }) || used.contains(&inst.results[0]));
    }
}

impl Stub {
    /// Gives the symbol to name it after, what to add to that name, and its high IR.
    fn build(self) -> (SymbolId, String, Function) {
        let (model, suffix, builder) = match self {
            Stub::Call { selector, signature, receiver } => {
                let suffix = format!("call{:08x}", FxBuildHasher.hash_one((&signature, receiver)) as u32);
                let mut builder = Builder::new(signature.clone());
                let args = builder.params();
                let callee = builder.value(Op::Dispatch { object: args[receiver], selector, receiver: None }, Ty::Ptr);
                builder.terminate(Terminator::TailCall(Box::new(Call { callee, signature, args })));
                (selector, suffix, builder)
            }
            Stub::Test { tested, search } => {
                let (params, results) = (vec![Param::plain(Ty::Ptr)], [Ty::Ptr][..].into());
                let never_throws = search == TypeSearch::Parents;
                let mut builder = Builder::new(Signature { params, results, never_throws, ..Signature::default() });
                let result = builder.value(Op::IsInstance { object: builder.params()[0], tested, search }, Ty::Ptr);
                builder.terminate(Terminator::Return(vec![result]));
                (tested, format!("is_{search}"), builder)
            }
        };
        (model, suffix, Function { library: true, tier: Tier::Cold, ..builder.function })
    }
}
