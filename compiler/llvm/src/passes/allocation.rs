//! Expands the allocator calls that optimisation left into the inline sequence of [`cilc_abi::heap`].

use std::mem::offset_of;

use cilc_abi::heap::{self, ALLOCATE_ARRAY, ALLOCATION_CONTEXT, CELL_ALIGNMENT, MAX_INLINE_SIZE, Run};
use cilc_abi::object::LENGTH_OFFSET;
use cilc_ir::Ty;
use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::values::{BasicValueEnum, FunctionValue, IntValue, PointerValue};

use super::cfg::{is_allocation, is_throw_path};
use super::edit;
use crate::Result;
use crate::lower::Workspace;
use crate::raw::{self, Node, Opcode};

/// Without `inline`, the calls stay and only lose the stores that stood for their headers.
pub fn expand<'ctx>(workspace: &Workspace<'ctx>, function: FunctionValue<'ctx>, inline: bool) -> Result {
    let mut calls = Vec::new();
    for block in function.get_basic_block_iter() {
        let allocations = Node::all_in(block).filter(|&node| is_allocation(node));
        calls.extend(allocations.map(|call| (call, inline && !is_throw_path(block))));
    }
    for (call, inline) in calls {
        let is_array = call.calls(ALLOCATE_ARRAY);
        let allocation = Allocation { workspace, call, length: is_array.then(|| call.operand(2)) };
        allocation.remove_header_stores();
        if inline && call.operand(1).as_signed().is_none_or(|size| size as usize <= MAX_INLINE_SIZE) {
            allocation.add_fast_path()?;
        }
    }
    Ok(())
}

struct Allocation<'a, 'ctx> {
    workspace: &'a Workspace<'ctx>,
    call: Node<'ctx>,
    length: Option<Node<'ctx>>,
}

impl<'ctx> Allocation<'_, 'ctx> {
    fn remove_header_stores(&self) {
        let remove_stores = |address: Node<'ctx>, value: Node<'ctx>| {
            let writes =
                |user: &Node| user.is(Opcode::LLVMStore) && user.operand(1) == address && user.operand(0) == value;
            address.users().into_iter().filter(writes).for_each(Node::erase);
        };
        remove_stores(self.call, self.call.operand(0));
        let Some(length) = self.length else { return };
        for user in self.call.users().into_iter().filter(|user| user.is(Opcode::LLVMGetElementPtr)) {
            // The optimiser counts every constant offset in bytes.
            if user.operand_count() == 2 && user.operand(1).as_signed() == Some(LENGTH_OFFSET.into()) {
                remove_stores(user, length);
            }
        }
    }

    fn add_fast_path(&self) -> Result {
        let Allocation { workspace, call, .. } = *self;
        let builder = &workspace.builder;
        call.position_before(builder);
        let head = edit::split_before(workspace, call)?;
        let join = edit::split_after(workspace, call)?;
        let slow = call.block().expect("the call is an instruction");
        edit::first_insertion_point(join).position_before(builder);
        let object = call.new_phi(builder);
        call.replace_uses_with(object);
        object.add_incoming(call, slow);

        builder.unset_current_debug_location();
        edit::reopen(workspace, head);
        let cell_size = self.cell_size(slow)?;
        let cell = self.take_cell(cell_size, slow)?;
        object.add_incoming(self.write_header(cell)?, builder.get_insert_block().expect("the builder is in a block"));
        builder.build_unconditional_branch(join)?;
        Ok(())
    }

    fn cell_size(&self, slow: BasicBlock<'ctx>) -> Result<IntValue<'ctx>> {
        let (workspace, size) = (self.workspace, self.call.operand(1));
        if let Some(size) = size.as_signed() {
            return Ok(workspace.i64(heap::cell_size(heap::size_class(size as usize)) as i64));
        }
        let builder = &workspace.builder;
        let too_big =
            builder.build_int_compare(IntPredicate::UGT, size.int(), workspace.i64(MAX_INLINE_SIZE as i64), "")?;
        self.leave_if(too_big, slow)?;
        let padded = builder.build_int_add(size.int(), workspace.i64(CELL_ALIGNMENT as i64 - 1), "")?;
        Ok(builder.build_and(padded, workspace.i64(-(CELL_ALIGNMENT as i64)), "")?)
    }

    fn take_cell(&self, cell_size: IntValue<'ctx>, slow: BasicBlock<'ctx>) -> Result<PointerValue<'ctx>> {
        let workspace = self.workspace;
        let builder = &workspace.builder;
        let offset = |base, bytes| raw::offset(builder, workspace.ty(Ty::I8), base, bytes, false);
        let run_offset =
            builder.build_int_mul(cell_size, workspace.i64((size_of::<Run>() / CELL_ALIGNMENT) as i64), "")?;
        let run = offset(workspace.runtime_data(ALLOCATION_CONTEXT, true), run_offset);
        let [cursor, limit] =
            [offset_of!(Run, cursor), offset_of!(Run, limit)].map(|at| offset(run, workspace.i64(at as i64)));
        let load = |address| -> Result<PointerValue<'ctx>> {
            let load = Node::of(builder.build_load(workspace.ptr_type(), address, "")?);
            load.set_volatile();
            Ok(load.pointer())
        };
        let cell = load(cursor)?;
        let next = offset(cell, cell_size);
        self.leave_if(builder.build_int_compare(IntPredicate::UGT, next, load(limit)?, "")?, slow)?;
        self.store_in_order(cursor, next.into())?;
        Ok(cell)
    }

    /// Gives the object, as a value that later stores cannot use before the header is written.
    fn write_header(&self, cell: PointerValue<'ctx>) -> Result<Node<'ctx>> {
        let workspace = self.workspace;
        self.store_in_order(cell, self.call.operand(0).basic())?;
        if let Some(length) = self.length {
            self.store_in_order(workspace.field(cell, workspace.i64(LENGTH_OFFSET.into())), length.basic())?;
        }
        Ok(Node::of(workspace.assembly("", "=r,0,~{memory}", &[cell.into()], Some(Ty::Ptr))?))
    }

    fn store_in_order(&self, address: PointerValue<'ctx>, value: BasicValueEnum<'ctx>) -> Result {
        Node::of(self.workspace.builder.build_store(address, value)?).set_volatile();
        Ok(())
    }

    fn leave_if(&self, condition: IntValue<'ctx>, slow: BasicBlock<'ctx>) -> Result {
        let next = self.workspace.context.prepend_basic_block(slow, "");
        self.workspace.branch_likely(condition, false, slow, next)?;
        self.workspace.builder.position_at_end(next);
        Ok(())
    }
}
