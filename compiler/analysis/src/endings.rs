//! Finds the functions that never return, such as the framework's throw helpers, and cuts off the code after calls to
//! them. Running during reachability, it also keeps that code's callees out of the program.

use cilc_ir::{Function, Op, Operand, SymbolId, Terminator};

/// Whether every path ends in a throw.
pub fn never_returns(function: &Function) -> bool {
    function.blocks.values().all(|block| !matches!(block.terminator, Terminator::Return(_) | Terminator::TailCall(_)))
}

/// Whether the function runs straight into its throw, rather than being a loop that ends by one.
pub fn only_throws(function: &Function) -> bool {
    never_returns(function) && !function.blocks_that_may_repeat(&function.reverse_postorder()).values().any(|&may| may)
}

/// Ends each block at its first call to a function that never returns. Says whether anything changed.
pub fn cut_after_last_calls(function: &mut Function, mut is_last: impl FnMut(SymbolId) -> bool) -> bool {
    let mut changed = false;
    for block in function.blocks.values_mut() {
        let last = block.insts.iter_mut().position(|inst| {
            let Op::Call(call) = &mut inst.op else { return false };
            let newly_last =
                !call.signature.never_returns && matches!(call.callee, Operand::Symbol(callee) if is_last(callee));
            call.signature.never_returns |= newly_last;
            newly_last
        });
        if let Some(last) = last {
            block.insts.truncate(last + 1);
            block.terminator = Terminator::Unreachable;
            changed = true;
        }
    }
    if changed {
        function.simplify();
    }
    changed
}
