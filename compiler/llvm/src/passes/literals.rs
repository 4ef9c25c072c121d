//! Folds the lengths of string literals. LLVM cannot, because a program may write to their characters.

use cilc_abi::object::LENGTH_OFFSET;
use inkwell::basic_block::BasicBlock;

use crate::lower::Workspace;
use crate::raw::{Node, Opcode};

/// Gives the loads' blocks, in which there is now more to fold.
pub fn fold_lengths<'ctx>(workspace: &Workspace<'ctx>) -> Vec<BasicBlock<'ctx>> {
    let mut changed = Vec::new();
    for (name, length) in workspace.literal_lengths.borrow().iter() {
        let Some(literal) = workspace.module.get_global(name) else { continue };
        let is_length = |user: &Node| {
            user.is_offset() && user.operand_count() == 2 && user.operand(1).as_signed() == Some(LENGTH_OFFSET.into())
        };
        let users = Node::of(literal).users().into_iter().filter(is_length).flat_map(Node::users);
        for load in users.filter(|user| user.is(Opcode::LLVMLoad) && user.int_width() == Some(32)).collect::<Vec<_>>() {
            changed.extend(load.block());
            load.replace_uses_with(Node::of(workspace.context.i32_type().const_int((*length).into(), false)));
            load.erase();
        }
    }
    changed
}
