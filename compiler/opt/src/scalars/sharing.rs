//! Decides whether the objects of a web may be copied where their references are.
//!
//! ```text
//! var first = new Box();  var last = first;
//! while (...) { last.Value++;  last = new Box(); }
//! return first.Value;
//! ```
//!
//! Here `last` cannot start as a copy of `first`, since a write through one name is read through the other. A copy is
//! right if the old name is dead after the jump, or if nothing writes to the object again.

use cilc_ir::{BlockId, ControlFlow, Function, Terminator};
use rustc_hash::FxHashSet;

use super::webs::{Name, Web};

pub fn may_be_copied(web: &Web, function: &Function, flow: &ControlFlow) -> bool {
    let writes_through_params = web.names.iter().any(|name| name.is_param && !name.written_in.is_empty());
    web.names.iter().filter(|name| !name.passed_in.is_empty()).all(|name| {
        let (used, written) = (live_in(name, &name.used_in, flow), live_in(name, &name.written_in, flow));
        name.passed_in.chunk_by(|a, b| a == b).all(|passes| {
            let Terminator::Jump(target, _) = &function.blocks[passes[0]].terminator else { return false };
            let is_shared = passes.len() > 1 || used.contains(target);
            !is_shared || !(writes_through_params || written.contains(target))
        })
    })
}

/// The blocks from whose start one of `uses` is reached before the name is defined again.
fn live_in(name: &Name, uses: &[BlockId], flow: &ControlFlow) -> FxHashSet<BlockId> {
    let (mut live, mut pending) = (FxHashSet::default(), uses.to_vec());
    while let Some(block) = pending.pop() {
        if block != name.defined_in && live.insert(block) {
            pending.extend(&flow.predecessors[block]);
        }
    }
    live
}
