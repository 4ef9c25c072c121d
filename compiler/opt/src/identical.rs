//! Identical code folding, on the IR: keeps one body of each set of equal functions, which saves both time and space.
//!
//! Most are instantiations of one generic method over different reference types. Two functions are *duplicates* if their
//! IR is equal, but for calling duplicates. That includes how they and their inlined calls read in a stack trace, so
//! traces stay right. Calls go to one duplicate, and each of the others becomes a jump to it. A jump is emitted only if
//! something takes its address, and has an address of its own, so delegates and function pointers compare as they did.

use std::hash::{Hash, Hasher};

use cilc_ir::{
    Builder, Call, Convention, EntityRef, Function, Op, Operand, Program, SecondaryMap, Signature, SymbolId,
    Terminator, Tier, TraceOrigin,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHasher};

/// In IR instructions. A smaller function is hardly larger than the jump that would replace it.
const MIN_FOLDED_SIZE: usize = 8;

/// Gives the number of functions whose bodies went.
pub fn merge_identical(program: &mut Program) -> usize {
    let mut survivor_of = SecondaryMap::<SymbolId, Option<SymbolId>>::new();
    for duplicates in find_duplicates(program) {
        // The last name, since keywords and `System` follow most of the user's type arguments. An edit then seldom
        // changes the survivor, and with it the keys of the framework's units.
        let survivor = duplicates.iter().copied().max_by_key(|&id| &program.symbols[id].name);
        duplicates.into_iter().filter(|&id| Some(id) != survivor).for_each(|id| survivor_of[id] = survivor);
    }
    Vec::from_iter(program.functions_mut()).into_par_iter().for_each(|(id, function)| match survivor_of[id] {
        Some(survivor) => *function = jump_to(survivor, &function.signature, None, function),
        None => {
            let redirect = |callee: &mut SymbolId| *callee = survivor_of[*callee].unwrap_or(*callee);
            for_each_callee(function, redirect);
            function.inlined_calls.values_mut().for_each(|call| redirect(&mut call.callee));
        }
    });
    cilc_ir::debug_verify(program, "folding");
    survivor_of.values().flatten().count()
}

/// The sets of duplicates that are worth folding. Callees are settled before their callers, in one pass; functions that
/// call each other in a ring are therefore never duplicates.
fn find_duplicates(program: &Program) -> Vec<Vec<SymbolId>> {
    let mut candidates = SecondaryMap::<SymbolId, Option<&Function>>::new();
    let alike: Vec<_> =
        namesakes(program).into_par_iter().flat_map_iter(|set| with_look_alikes(program, set)).collect();
    alike.into_iter().for_each(|id| candidates[id] = program.function(id));
    let mut first_duplicate = SecondaryMap::<SymbolId, Option<SymbolId>>::new();
    let mut sets: FxHashMap<Function, Vec<SymbolId>> = FxHashMap::default();
    let mut frames = Frames::new(program);
    let mut entered = SecondaryMap::<SymbolId, bool>::new();
    let mut stack: Vec<_> = program.symbols.keys().map(|id| (id, false)).collect();
    while let Some((id, callees_done)) = stack.pop() {
        let Some(function) = candidates[id] else { continue };
        if callees_done {
            let itself = SymbolId::new(program.symbols.len());
            let mut shape = function.clone();
            for_each_callee(&mut shape, |callee| {
                *callee = if *callee == id { itself } else { first_duplicate[*callee].unwrap_or(*callee) };
            });
            frames.unify(&mut shape);
            let duplicates = sets.entry(shape).or_default();
            duplicates.push(id);
            first_duplicate[id] = Some(duplicates[0]);
        } else if !std::mem::replace(&mut entered[id], true) {
            stack.push((id, true));
            stack.extend(callees(function).map(|callee| (callee, false)));
        }
    }
    let is_large = |id: SymbolId| candidates[id].is_some_and(|function| function.inst_count() >= MIN_FOLDED_SIZE);
    sets.into_values().filter(|duplicates| duplicates.len() > 1 && is_large(duplicates[0])).collect()
}

/// Those that have the instructions of another, callees aside. Most have not, and this finds that out without a copy.
fn with_look_alikes(program: &Program, functions: Vec<SymbolId>) -> Vec<SymbolId> {
    let mut by_hash = FxHashMap::<u64, Vec<SymbolId>>::default();
    for id in functions {
        let mut hasher = FxHasher::default();
        for inst in program.function(id).into_iter().flat_map(Function::insts) {
            match &inst.op {
                Op::Call(call) => call.args.hash(&mut hasher),
                other => other.hash(&mut hasher),
            }
        }
        by_hash.entry(hasher.finish()).or_default().push(id);
    }
    by_hash.into_values().filter(|alike| alike.len() > 1).flatten().collect()
}

/// The sets of functions that read the same in a stack trace. Those that a debugger or native code can name are left out,
/// since they must keep their bodies.
pub(crate) fn namesakes(program: &Program) -> Vec<Vec<SymbolId>> {
    let mut namesakes: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (id, function) in program.functions() {
        if function.signature.convention == Convention::Managed
            && !program.symbols[id].exported
            && program.debug.functions[id].is_none()
        {
            namesakes.entry(&function.trace_name).or_default().push(id);
        }
    }
    namesakes.into_values().filter(|functions| functions.len() > 1).collect()
}

/// One callee for each frame that an inlined call can have.
pub(crate) struct Frames<'p> {
    program: &'p Program,
    first: FxHashMap<Option<(Option<&'p str>, &'p TraceOrigin)>, SymbolId>,
}

impl<'p> Frames<'p> {
    pub fn new(program: &'p Program) -> Frames<'p> {
        Frames { program, first: FxHashMap::default() }
    }

    /// Makes inlined calls equal if they read the same in a stack trace.
    pub fn unify(&mut self, shape: &mut Function) {
        let program = self.program;
        for call in shape.inlined_calls.values_mut().filter(|call| program.debug.functions[call.callee].is_none()) {
            call.callee = *self.first.entry(program.frame_of(call.callee)).or_insert(call.callee);
        }
    }
}

/// What stands for `original`. It passes on its arguments, and then the dictionary.
pub(crate) fn jump_to(
    target: SymbolId,
    signature: &Signature,
    dictionary: Option<SymbolId>,
    original: &Function,
) -> Function {
    let mut builder = Builder::new(original.signature.clone());
    let args = builder.params().into_iter().chain(dictionary.map(Operand::Symbol)).collect();
    let call = Call { callee: Operand::Symbol(target), signature: signature.clone(), args };
    builder.terminate(Terminator::TailCall(Box::new(call)));
    Function { cold: original.cold, library: original.library, tier: Tier::Cold, ..builder.function }
}

fn callees(function: &Function) -> impl Iterator<Item = SymbolId> {
    function.blocks.values().flat_map(|block| block.calls()).filter_map(|(call, _)| call.callee.as_symbol())
}

fn for_each_callee(function: &mut Function, mut visit: impl FnMut(&mut SymbolId)) {
    let mut visit_call = |call: &mut Call| {
        if let Operand::Symbol(callee) = &mut call.callee {
            visit(callee);
        }
    };
    for block in function.blocks.values_mut() {
        for inst in &mut block.insts {
            if let Op::Call(call) = &mut inst.op {
                visit_call(call);
            }
        }
        if let Terminator::TailCall(call) = &mut block.terminator {
            visit_call(call);
        }
    }
}
