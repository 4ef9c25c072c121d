//! The allocation of an array or a string. [`cilc_abi::heap`] gives the order of the inline sequence.

use std::mem::offset_of;

use cilc_abi::heap::{CELL_ALIGNMENT, MAX_INLINE_SIZE, Run};
use cilc_abi::object::LENGTH_OFFSET;
use cilc_ir::BinaryOp::{Add, And, Mul};
use cilc_ir::{Access, BlockId, Builder, Likely, Operand, Predicate, Ty};

use super::call_c;
use crate::{Goal, Request};

pub fn allocate(builder: &mut Builder, request: Request, table: Operand, length: Operand, sizes: [u32; 2]) -> Operand {
    let ([element, header], runtime) = (sizes.map(|size| Operand::i64(size.into())), &request.target.runtime);
    let count = builder.resize(length, Ty::I64, false);
    let elements = builder.binary(Mul, count, element);
    let size = builder.binary(Add, elements, header);
    let call = |builder: &mut Builder| call_c(builder, runtime.allocate_array, &[table, size, length], &[Ty::Ptr])[0];
    let may_be_inline = request.goal == Goal::Speed && size.as_unsigned().is_none_or(|it| it <= MAX_INLINE_SIZE as u64);
    // The IR can name the thread's context only by a symbol.
    let Some(context @ Operand::Symbol(_)) = runtime.allocation_context.filter(|_| may_be_inline) else {
        return call(builder);
    };

    let (slow, (rest, results)) = (builder.sibling_block(), builder.merge_block(&[Ty::Ptr]));
    leave_if_above(builder, size, Operand::i64(MAX_INLINE_SIZE as i64), slow);
    let padded = builder.binary(Add, size, Operand::i64(CELL_ALIGNMENT as i64 - 1));
    let cell_size = builder.binary(And, padded, Operand::i64(-(CELL_ALIGNMENT as i64)));
    let run = builder.index(context, cell_size, (size_of::<Run>() / CELL_ALIGNMENT) as u32, false);
    let [cursor, limit] = [offset_of!(Run, cursor), offset_of!(Run, limit)].map(|it| builder.field(run, it as u32));
    let cell = builder.load(Ty::Ptr, cursor, Access::ANY);
    let (next, limit) = (builder.index(cell, cell_size, 1, false), builder.load(Ty::Ptr, limit, Access::ANY));
    leave_if_above(builder, next, limit, slow);
    builder.store(cursor, next, Access::ANY);
    builder.store(cell, table, Access::ANY);
    let length_field = builder.field(cell, LENGTH_OFFSET);
    builder.store(length_field, length, Access::ANY);
    builder.jump_with(rest, &[cell]);

    builder.switch_to(slow);
    let array = call(builder);
    builder.jump_with(rest, &[array]);
    builder.switch_to(rest);
    results[0]
}

fn leave_if_above(builder: &mut Builder, a: Operand, b: Operand, slow: BlockId) {
    let (is_above, next) = (builder.compare(Predicate::GtUn, a, b), builder.sibling_block());
    builder.branch(is_above, slow, next, Some(Likely::False));
    builder.switch_to(next);
}
