//! Guarded devirtualisation: where an indirect call has a few likely targets, it tests for each and calls it directly,
//! so that LLVM can inline it. The indirect call stays as the fallback, so a guess can be wrong but the code cannot.

use cilc_ir::{
    Access, BlockId, Call, EntityRef, Function, Likely, Op, Operand, Predicate, Region, SymbolId, Terminator, Ty,
    ValueId,
};
use rustc_hash::FxHashMap;

use super::fork::Fork;
use crate::profile::Observed;

/// By the value that a call takes as its callee.
pub type Guesses = FxHashMap<ValueId, Guess>;

/// The targets to test for, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Guess {
    pub targets: Vec<SymbolId>,
    /// No other target is known, so the fallback is rare.
    pub complete: bool,
}

/// How a virtual call finds its code.
#[derive(Clone, Copy)]
pub struct Lookup {
    pub selector: SymbolId,
    pub object: Operand,
    /// The receiver's method table, and the address of the code in it.
    pub table: ValueId,
    pub entry: ValueId,
}

/// The tests that go before one call.
pub struct Chain {
    guards: Vec<Guard>,
    lookup: Option<Lookup>,
}

struct Guard {
    target: SymbolId,
    /// The method table to test for instead of the code. That saves a load, and tells LLVM the receiver's class.
    class: Option<SymbolId>,
    /// How likely the test is to pass once those before it have failed.
    hint: Option<Likely>,
}

impl Chain {
    /// `observed` is where the call went in a profile. `class_of` gives the class that runs a target, if only one does.
    pub fn new(
        guess: &Guess,
        observed: Option<&Observed>,
        lookup: Option<Lookup>,
        class_of: impl Fn(SymbolId) -> Option<SymbolId>,
    ) -> Chain {
        let mut remaining = observed.map_or(0, |call| call.total);
        let count_of = |target| observed?.targets.iter().find(|(to, _)| *to == target).map(|&(_, count)| count);
        let mut hint = |target: SymbolId| match count_of(target) {
            Some(count) => {
                remaining = remaining.saturating_sub(count);
                Some(Likely::Counted([count, remaining]))
            }
            None => (guess.complete && guess.targets.last() == Some(&target)).then_some(Likely::True),
        };
        let guards = guess.targets.iter().map(|&target| Guard { target, class: class_of(target), hint: hint(target) });
        Chain { guards: guards.collect(), lookup }
    }
}

pub fn insert(function: &mut Function, guesses: &Guesses, chain_for: impl Fn(ValueId, &Guess) -> Chain) {
    // The rest of a block that is split moves to the end, where this loop comes to it.
    let mut fallbacks = Vec::new();
    let mut index = 0;
    while let Some(block) = function.blocks.get(BlockId::new(index)) {
        let guessed = block.insts.iter().enumerate().find_map(|(position, inst)| match &inst.op {
            Op::Call(call) if let Operand::Value(code) = call.callee => Some((position, code, guesses.get(&code)?)),
            _ => None,
        });
        if let Some((position, code, guess)) = guessed.filter(|_| !fallbacks.contains(&index)) {
            fallbacks.push(split(function, BlockId::new(index), position, &chain_for(code, guess)).index());
        }
        index += 1;
    }
}

/// Replaces the call at `position` by a chain of tests. Gives the block that holds the indirect call.
fn split(function: &mut Function, id: BlockId, position: usize, chain: &Chain) -> BlockId {
    let (fork, Op::Call(call)) = Fork::at(function, id, position) else { unreachable!("only calls are guarded") };
    let call_to = |callee: Operand| Op::Call(Box::new(Call { callee, ..(*call).clone() }));
    let fallback = match chain.lookup {
        // With a load of its own, the calls that pass a test of the class need none.
        Some(Lookup { entry, .. }) => {
            let code = function.values.push(Ty::Ptr);
            let load = fork.inst(Op::Load(Operand::Value(entry), Access::of(Region::Constant)), &[code]);
            fork.way(function, vec![load], call_to(Operand::Value(code)))
        }
        None => fork.way(function, Vec::new(), call_to(call.callee)),
    };
    let mut otherwise = fallback;
    for &Guard { target, class, hint } in chain.guards.iter().rev() {
        let if_true = fork.way(function, Vec::new(), call_to(Operand::Symbol(target)));
        let (actual, expected) = match chain.lookup.zip(class) {
            Some((lookup, class)) => (Operand::Value(lookup.table), class),
            None => (call.callee, target),
        };
        let matches = function.values.push(Ty::Bool);
        let test = fork.inst(Op::Compare(Predicate::Eq, actual, Operand::Symbol(expected)), &[matches]);
        let branch = Terminator::Branch { condition: Operand::Value(matches), if_true, if_false: otherwise, hint };
        otherwise = fork.block(function, vec![test], branch);
    }
    fork.choose(function, Vec::new(), Terminator::Jump(otherwise));
    fallback
}

#[cfg(test)]
mod tests {
    use cilc_ir::{Builder, Param, Signature};

    use super::*;

    #[test]
    fn each_guessed_call_is_guarded_once_and_keeps_its_fallback() {
        let callee = Signature { results: [Ty::I32].into_iter().collect(), ..Signature::default() };
        let mut builder = Builder::new(Signature { params: vec![Param::plain(Ty::Ptr)], ..callee.clone() });
        let code = builder.params()[0];
        let [first, second] = [(); 2].map(|()| builder.call(code, callee.clone(), Vec::new())[0]);
        let sum = builder.binary(cilc_ir::BinaryOp::Add, first, second);
        builder.terminate(Terminator::Return(vec![sum]));
        let mut function = builder.function;

        let guess = Guess { targets: vec![SymbolId::new(7), SymbolId::new(8)], complete: true };
        let guesses = Guesses::from_iter([(ValueId::new(0), guess)]);
        insert(&mut function, &guesses, |_, guess| Chain::new(guess, None, None, |_| None));

        cilc_ir::verify(&function).unwrap();
        let calls_to = |callee| {
            let insts = function.blocks.values().flat_map(|block| &block.insts);
            insts.filter(|inst| matches!(&inst.op, Op::Call(call) if call.callee == callee)).count()
        };
        assert_eq!(
            [code, Operand::Symbol(SymbolId::new(7)), Operand::Symbol(SymbolId::new(8))].map(calls_to),
            [2, 2, 2]
        );
    }
}
