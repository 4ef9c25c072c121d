//! How much effort a function gets.
//!
//! Most functions run a few times, for less than it would take to optimise them. So they are first compiled as they were
//! imported, and count their calls. One that is called often is compiled again to count its branches and targets, and
//! then optimised for those. A frame cannot move to better code, so a loop of the program's own does not wait.

use cilc_ir::{BlockId, ControlFlow, Function, Inst, Op};
use cilc_items::Code;
use cilc_metadata::flags::method_impl;
use cilc_types::MethodId;

use crate::vm::Vm;

/// How many calls a function gets without counting, and then with it.
const CALLS: [u32; 2] = [500, 1500];
const CALLS_WITH_LOOP: [u32; 2] = [30, 100];
/// In instructions. The optimiser would take too long over more.
const MAX_OPTIMIZED_SIZE: usize = 30_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Unoptimised, for this many calls.
    Quick {
        calls: u32,
    },
    /// The same, but it counts what it does.
    Counting {
        calls: u32,
    },
    /// Unoptimised, for good.
    Least,
    /// The same, but it counts for the program's profile.
    Training,
    Full,
}

impl Effort {
    /// After how many calls the code gives way to better.
    pub fn calls(self) -> Option<u32> {
        if let Effort::Quick { calls } | Effort::Counting { calls } = self { Some(calls) } else { None }
    }
}

/// `earlier` is how many versions of the function there have been.
pub fn choose(vm: &Vm, code: &Code, function: &Function, earlier: usize) -> Effort {
    let method = if let Code::Method(method) = *code { Some(method) } else { None };
    let forbids = method.is_some_and(|method| vm.types.method_impl_flags(method) & method_impl::NO_OPTIMIZATION != 0);
    let has_loop = earlier < CALLS.len() && function.has_loop();
    match (if has_loop { CALLS_WITH_LOOP } else { CALLS }).get(earlier) {
        _ if vm.is_training => Effort::Training,
        _ if forbids || function.cold || function.inst_count() > MAX_OPTIMIZED_SIZE => Effort::Least,
        _ if has_loop && !function.library && !can_wait(vm, method, function) => Effort::Full,
        Some(&calls) if earlier == 0 => Effort::Quick { calls },
        Some(&calls) => Effort::Counting { calls },
        None => Effort::Full,
    }
}

/// A ReadyToRun file is mostly a large library whose loops are short, and optimising them all would take longer than the
/// program does. Those that allocate or make virtual calls lose little even if they are long.
fn can_wait(vm: &Vm, method: Option<MethodId>, function: &Function) -> bool {
    let definition = method.and_then(|method| vm.types.method_definition(method));
    let is_dear = |inst: &Inst| matches!(inst.op, Op::Dispatch { .. } | Op::NewObject { .. } | Op::NewArray { .. });
    let is_busy = |&id: &BlockId| function.blocks[id].insts.iter().any(is_dear);
    definition.is_some_and(|it| vm.types.image(it.assembly).is_ready_to_run())
        && ControlFlow::of(function).loops().iter().all(|each| each.blocks.iter().any(is_busy))
}
