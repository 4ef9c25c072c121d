//! Folds identical functions before LLVM sees them, which saves both time and space.
//!
//! Most are instantiations of one generic method over different reference types. Two functions are *twins* if their IR
//! is equal, but for calling twins. That includes the line that stands for them in a stack trace, so traces stay right.
//! Calls go to one twin, and each of the others becomes a jump to it. A jump is emitted only if something takes its
//! address, and has an address of its own, so delegates and function pointers compare as they did.

use cilc_ir::{
    Builder, Call, Convention, Definition, EntityRef, Function, Op, Operand, Program, SecondaryMap, SymbolId,
    Terminator,
};
use rustc_hash::FxHashMap;

use crate::key::digest_of;
use crate::plan::is_application;

/// In IR instructions. A smaller function is inlined, so folding it would save nothing.
const MIN_FOLDED_SIZE: usize = 24;

/// Gives the number of functions whose bodies went.
pub fn fold_identical(program: &mut Program) -> usize {
    let mut survivor_of = SecondaryMap::<SymbolId, Option<SymbolId>>::new();
    for twins in find_twins(program) {
        // The last name, since keywords and `System` follow most of the user's type arguments. An edit then seldom
        // changes the survivor, and with it the keys of the framework's units.
        let survivor = twins.iter().copied().max_by_key(|&id| &program.symbols[id].name);
        twins.into_iter().filter(|&id| Some(id) != survivor).for_each(|id| survivor_of[id] = survivor);
    }
    for (id, symbol) in program.symbols.iter_mut() {
        let Definition::Function(function) = &mut symbol.definition else { continue };
        match survivor_of[id] {
            Some(survivor) => **function = jump_to(survivor, function),
            None => for_each_callee(function, |callee| *callee = survivor_of[*callee].unwrap_or(*callee)),
        }
    }
    cilc_ir::debug_verify(program, "folding");
    survivor_of.values().flatten().count()
}

/// The sets of twins that are worth folding. Callees are settled before their callers, in one pass; functions that
/// call each other in a ring are therefore never twins.
fn find_twins(program: &Program) -> Vec<Vec<SymbolId>> {
    let candidates = candidates(program);
    let mut first_twin = SecondaryMap::<SymbolId, Option<SymbolId>>::new();
    let mut sets: FxHashMap<[u8; 32], Vec<SymbolId>> = FxHashMap::default();
    let mut entered = SecondaryMap::<SymbolId, bool>::new();
    let mut stack: Vec<_> = program.symbols.keys().map(|id| (id, false)).collect();
    while let Some((id, callees_done)) = stack.pop() {
        let Some(function) = candidates[id] else { continue };
        if callees_done {
            let itself = SymbolId::new(program.symbols.len());
            let mut shape = function.clone();
            for_each_callee(&mut shape, |callee| {
                *callee = if *callee == id { itself } else { first_twin[*callee].unwrap_or(*callee) };
            });
            let twins = sets.entry(digest_of((&shape, is_application(&program.symbols[id])))).or_default();
            twins.push(id);
            first_twin[id] = Some(twins[0]);
        } else if !std::mem::replace(&mut entered[id], true) {
            stack.push((id, true));
            stack.extend(callees(function).map(|callee| (callee, false)));
        }
    }
    let is_large = |id: SymbolId| candidates[id].is_some_and(|function| function.inst_count() >= MIN_FOLDED_SIZE);
    sets.into_values().filter(|twins| twins.len() > 1 && is_large(twins[0])).collect()
}

/// The functions that may have a twin. Those that a debugger or native code can name keep their bodies.
fn candidates(program: &Program) -> SecondaryMap<SymbolId, Option<&Function>> {
    let mut namesakes: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (id, symbol) in program.symbols.iter() {
        if let Definition::Function(function) = &symbol.definition
            && function.signature.convention == Convention::Managed
            && !symbol.exported
            && program.debug.functions[id].is_none()
        {
            namesakes.entry(&function.trace_name).or_default().push((id, &**function));
        }
    }
    let mut candidates = SecondaryMap::new();
    for (id, function) in namesakes.into_values().filter(|functions| functions.len() > 1).flatten() {
        candidates[id] = Some(function);
    }
    candidates
}

fn jump_to(survivor: SymbolId, original: &Function) -> Function {
    let mut builder = Builder::new(original.signature.clone());
    let call =
        Call { callee: Operand::Symbol(survivor), signature: original.signature.clone(), args: builder.params() };
    builder.terminate(Terminator::TailCall(Box::new(call)));
    let Function { cold, hot, library, .. } = *original;
    Function { cold, hot, library, trace_name: None, ..builder.function }
}

fn callees(function: &Function) -> impl Iterator<Item = SymbolId> {
    let calls = function.blocks.values().flat_map(|block| {
        let inner = block.insts.iter().filter_map(|inst| if let Op::Call(call) = &inst.op { Some(call) } else { None });
        inner.chain(if let Terminator::TailCall(call) = &block.terminator { Some(call) } else { None })
    });
    calls.filter_map(|call| if let Operand::Symbol(callee) = call.callee { Some(callee) } else { None })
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

#[cfg(test)]
mod tests {
    use cilc_ir::{Param, Signature, Symbol, Ty};

    use super::*;

    /// Adds a function that passes `argument` to `callee` often enough to be worth folding.
    fn add(program: &mut Program, name: &str, trace_name: &str, callee: usize, argument: Operand) -> SymbolId {
        let signature = Signature { params: vec![Param::plain(Ty::Ptr)], ..Signature::default() };
        let mut builder = Builder::new(signature.clone());
        for _ in 0..MIN_FOLDED_SIZE {
            builder.call(Operand::Symbol(SymbolId::new(callee)), signature.clone(), vec![argument]);
        }
        builder.terminate(Terminator::Return(Vec::new()));
        let function = Function { trace_name: Some(trace_name.to_owned()), ..builder.function };
        let definition = Definition::Function(Box::new(function));
        program.symbols.push(Symbol { name: name.to_owned(), group: String::new(), exported: false, definition })
    }

    /// The size of a function, and whom it calls first.
    fn summary(program: &Program, id: SymbolId) -> (usize, SymbolId) {
        let Definition::Function(function) = &program.symbols[id].definition else { unreachable!() };
        (function.inst_count(), callees(function).next().unwrap())
    }

    const WHOLE: usize = MIN_FOLDED_SIZE + 1;

    #[test]
    fn callers_of_twins_are_twins() {
        let mut program = Program::default();
        let inner_a = add(&mut program, "Inner<A>", "Inner", 0, Operand::NULL);
        let inner_b = add(&mut program, "Inner<B>", "Inner", 1, Operand::NULL);
        let outer_b = add(&mut program, "Outer<B>", "Outer", 1, Operand::NULL);
        let outer_a = add(&mut program, "Outer<A>", "Outer", 0, Operand::NULL);
        let other = add(&mut program, "Other", "Other", 0, Operand::NULL);

        assert_eq!(fold_identical(&mut program), 2);
        assert_eq!(
            [inner_a, inner_b, outer_a, outer_b, other].map(|id| summary(&program, id)),
            [(1, inner_b), (WHOLE, inner_b), (1, outer_b), (WHOLE, inner_b), (WHOLE, inner_b)]
        );
    }

    #[test]
    fn the_addresses_of_twins_differ() {
        let mut program = Program::default();
        let inner_a = add(&mut program, "Inner<A>", "Inner", 0, Operand::NULL);
        let inner_b = add(&mut program, "Inner<B>", "Inner", 1, Operand::NULL);
        let outer_a = add(&mut program, "Outer<A>", "Outer", 0, Operand::Symbol(inner_a));
        let outer_b = add(&mut program, "Outer<B>", "Outer", 0, Operand::Symbol(inner_b));

        assert_eq!(fold_identical(&mut program), 1);
        assert_eq!([outer_a, outer_b].map(|id| summary(&program, id).0), [WHOLE; 2]);
    }
}
