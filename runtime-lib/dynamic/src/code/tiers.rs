//! How much effort a function gets, and which callees the optimiser is offered.
//!
//! Most functions run a few times, for less than it would take to optimise them. So they are first compiled as they were
//! imported, and count their calls. A frame cannot move to better code, so a loop of the program's own does not wait.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Acquire;

use cilc_ir::{Function, Inlining, Op, SymbolId};
use cilc_items::{Code, Item};
use cilc_metadata::flags::method_impl;

use super::source;
use crate::vm::Vm;

const CALLS_UNTIL_HOT: u32 = 2000;
const CALLS_UNTIL_LOOP_IS_HOT: u32 = 100;
/// In instructions. The optimiser would take too long over more.
const MAX_OPTIMIZED_SIZE: usize = 30_000;

// The bytes of CIL above which a callee is not even imported.
const MAX_LIBRARY_CANDIDATE: usize = 120;
const MAX_OWN_CANDIDATE: usize = 300;
const MAX_AGGRESSIVE_CANDIDATE: usize = 4000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Unoptimised, for this many calls.
    Quick {
        calls: u32,
    },
    /// Unoptimised, for good.
    Least,
    Full,
}

pub fn choose(vm: &Vm, code: &Code, function: &Function, is_hot: bool) -> Effort {
    let method = if let Code::Method(method) = *code { Some(method) } else { None };
    let forbids = method.is_some_and(|method| vm.types.method_impl_flags(method) & method_impl::NO_OPTIMIZATION != 0);
    match function {
        _ if forbids || function.cold || function.inst_count() > MAX_OPTIMIZED_SIZE => Effort::Least,
        _ if is_hot => Effort::Full,
        _ if !function.has_loop() => Effort::Quick { calls: CALLS_UNTIL_HOT },
        Function { library: true, .. } => Effort::Quick { calls: CALLS_UNTIL_LOOP_IS_HOT },
        _ => Effort::Full,
    }
}

pub fn inline_candidate(vm: &Vm, symbol: SymbolId) -> Option<Function> {
    let (types, Item::Code(code @ Code::Method(method))) = (vm.types, vm.cx.item(symbol)) else { return None };
    let (hints, library) = (types.method_impl_flags(method), vm.cx.is_platform(types.method_assembly(method)));
    let limit = match hints {
        _ if hints & (method_impl::NO_INLINING | method_impl::NO_OPTIMIZATION) != 0 => return None,
        _ if hints & method_impl::AGGRESSIVE_INLINING != 0 => MAX_AGGRESSIVE_CANDIDATE,
        _ if library => MAX_LIBRARY_CANDIDATE,
        _ => MAX_OWN_CANDIDATE,
    };
    types.body(method).ok()?.filter(|body| body.code.len() <= limit)?;
    let mut function = Some(source::import(vm, &code, None)).filter(|imported| imported.failure.is_none())?.function;
    // Only compiled code can name most of the runtime's symbols.
    let mut is_linkable = true;
    function.for_each_symbol(&mut |used| {
        is_linkable &= !matches!(vm.cx.item(used), Item::External(ref name) if !vm.can_link(name))
    });
    drop_finished_initializers(vm, &mut function);
    (is_linkable && function.inlining != Inlining::Never).then_some(function)
}

pub fn drop_finished_initializers(vm: &Vm, function: &mut Function) {
    // SAFETY: the symbol is that of such a word, which stays zero once it is.
    let has_run = |state| unsafe { AtomicU32::from_ptr(vm.address_of(state) as *mut u32) }.load(Acquire) == 0;
    for block in function.blocks.values_mut() {
        block.insts.retain(|inst| !matches!(inst.op, Op::EnsureInitialized { state, .. } if has_run(state)));
    }
}
