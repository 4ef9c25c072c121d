//! Functions that never return, and the calls of them.

use crate::{Function, Op, Operand, SymbolId, Terminator};

impl Function {
    /// Whether every path ends in a throw.
    pub fn never_returns(&self) -> bool {
        self.blocks.values().all(|block| !matches!(block.terminator, Terminator::Return(_) | Terminator::TailCall(_)))
    }

    pub fn has_loop(&self) -> bool {
        self.blocks_that_may_repeat(&self.reverse_postorder()).values().any(|&may| may)
    }

    /// Ends each block at its first call to a function that never returns.
    pub fn cut_after_last_calls(&mut self, mut is_last: impl FnMut(SymbolId) -> bool) {
        let mut changed = false;
        for block in self.blocks.values_mut() {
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
            self.simplify();
        }
    }
}
