//! Leaves only the operations that the emitter has instructions for, and no symbols whose addresses are known.

mod arrays;
mod division;
mod scalars;
mod switches;
mod vectors;

use std::borrow::Cow;

use cilc_abi::heap::MAX_INLINE_SIZE;
use cilc_ir::{
    Access, AtomicOp, BinaryOp, Block, BlockHeat, Builder, Builtin, Call, Convention, Function, Heat, Inst, MachineOp,
    Op, Operand, Operands, Param, Predicate, Signature, SymbolId, Terminator, Ty, X86,
};

use cilc_target::Feature;

use crate::selection::step;
use crate::{Goal, Linked, Request, Target, evex, instructions, vector_ops};

/// A longer copy or fill calls the C library.
const MAX_INLINE_BYTES: u64 = 128;

/// Whether the function can go into an object file: its code would have no address of this process in it, and would
/// not take vectors lane by lane through the frame.
pub fn is_relocatable(function: &Function, target: &Target) -> bool {
    use MachineOp::{Compute, DivideWide, LoadPastEnd, MultiplyHigh, Prefetch};
    let calls_helper = |function: &Function, inst: &Inst| match inst.op {
        Op::Machine(Compute(instruction), _) => vector_ops::machine(instruction).is_none(),
        Op::Machine(op, _) => !matches!(op, DivideWide | LoadPastEnd | MultiplyHigh | Prefetch(_)),
        Op::Binary(BinaryOp::Rem, a, _) => function.type_of(a).is_float(),
        Op::Builtin(Builtin::FusedMultiplyAdd, _) => !target.has(Feature::Fma),
        _ => false,
    };
    let mut legal = Cow::Borrowed(function);
    if has_vectors(function) {
        vectors::run(legal.to_mut(), target);
    }
    legal.slots.len() == function.slots.len()
        && !legal.insts().any(|inst| calls_helper(&legal, inst))
        && !function.blocks.values().any(|block| target.leaves_stump(&function.signature, &block.terminator))
}

pub fn run(function: &mut Function, request: Request) {
    let target = request.target;
    resolve_symbols(function, request.link);
    if has_vectors(function) {
        vectors::run(function, target);
    }
    if request.goal != Goal::Quick {
        switches::run(function);
    }
    let heat = (request.goal == Goal::Speed).then(|| BlockHeat::of(function).heat);
    function.expand(|builder, (block, _), inst| {
        let is_seldom = heat.as_ref().is_some_and(|heat| heat[block] <= Heat::Rare);
        let request = if is_seldom { Request { goal: Goal::Size, ..request } } else { request };
        let scalar = |builder: &mut Builder| Some([scalars::expand(builder, request, inst)?][..].into());
        expand(builder, request, inst).or_else(|| scalar(builder))
    });
}

fn has_vectors(function: &Function) -> bool {
    let may_read_constant = |inst: &Inst| matches!(inst.op, Op::Vector(..) | Op::Builtin(Builtin::SumLanes, _));
    function.has_vectors() || function.insts().any(may_read_constant)
}

fn resolve_symbols(function: &mut Function, link: &dyn Fn(SymbolId) -> Linked) {
    let (next_value, mut finder) = (function.values.next_key(), None);
    function.for_each_operand_mut(|operand| match operand.as_symbol().map(link) {
        Some(Linked::Address(address)) => *operand = pointer(address),
        Some(Linked::FilterFrames(address)) => (*operand, finder) = (Operand::Value(next_value), Some(address)),
        _ => {}
    });
    if let Some(finder) = finder {
        let (callee, signature) = (pointer(finder), c_signature(&[], &[Ty::Ptr]));
        let op = Op::Call(Box::new(Call { callee, signature, args: Vec::new() }));
        let results = [function.values.push(Ty::Ptr)][..].into();
        // The entry is moved aside, since its landing block cannot read what it defines.
        let entry = std::mem::replace(&mut function.blocks[Function::ENTRY], Block::new(None, Default::default()));
        let rest = function.blocks.push(entry);
        function.blocks[Function::ENTRY].insts.push(Inst { op, results, at: Default::default() });
        function.blocks[Function::ENTRY].terminator = Terminator::Jump(rest, Vec::new());
    }
}

pub fn pointer(address: usize) -> Operand {
    Operand::Const(Ty::Ptr, address as u64)
}

pub fn c_signature(params: &[Ty], results: &[Ty]) -> Signature {
    let params = params.iter().copied().map(Param::plain).collect();
    Signature { convention: Convention::C, params, results: results.into(), ..Signature::default() }
}

fn call_c(builder: &mut Builder, callee: Operand, args: &[Operand], results: &[Ty]) -> Operands {
    let params: Vec<Ty> = args.iter().map(|&arg| builder.type_of(arg)).collect();
    builder.call(callee, c_signature(&params, results), args.to_vec())
}

/// For the operations on memory, and those of the processor.
fn expand(builder: &mut Builder, request: Request, inst: &Inst) -> Option<Operands> {
    let Request { target, goal, .. } = request;
    let longest = if goal == Goal::Size { MAX_INLINE_BYTES / 2 } else { MAX_INLINE_BYTES };
    let is_short = |size: Operand| size.as_unsigned().is_some_and(|size| size <= longest);
    let result_type = inst.results.first().map(|&result| builder.function.values[result]);
    let result = match inst.op {
        Op::Assume(_) | Op::Machine(MachineOp::Prefetch(_), _) => return Some(Operands::new()),
        Op::Offset { base, index, scale, in_bounds }
            if step(index, scale).is_none() && !matches!(scale, 1 | 2 | 4 | 8) =>
        {
            let bytes = builder.binary(BinaryOp::Mul, index, Operand::i64(scale.into()));
            builder.index(base, bytes, 1, in_bounds)
        }
        Op::Copy { to, from, size, overlapping } if overlapping || !is_short(size) => {
            return Some(call_c(builder, target.runtime.memmove, &[to, from, size], &[]));
        }
        Op::Fill { to, byte, size } if byte.as_unsigned() != Some(0) || !is_short(size) => {
            return Some(call_c(builder, target.runtime.memset, &[to, byte, size], &[]));
        }
        Op::NewObject { method_table, size }
            if goal == Goal::Size || size as usize > MAX_INLINE_SIZE || target.runtime.allocation_context.is_none() =>
        {
            call_c(builder, target.runtime.allocate_object, &[method_table, Operand::i64(size.into())], &[Ty::Ptr])[0]
        }
        Op::NewArray { method_table, length, element_size, header_size } => {
            arrays::allocate(builder, request, method_table, length, [element_size, header_size])
        }
        Op::Atomic { op: AtomicOp::And, address, value } => update_atomically(builder, BinaryOp::And, address, value),
        Op::Atomic { op: AtomicOp::Or, address, value } => update_atomically(builder, BinaryOp::Or, address, value),
        Op::Atomic { op, address, value } if let Some(ty) = result_type.filter(|ty| ty.is_float()) => {
            let value = builder.reinterpret(value, ty.as_integers());
            let old = builder.value(Op::Atomic { op, address, value }, ty.as_integers());
            builder.reinterpret(old, ty)
        }
        Op::Machine(MachineOp::LoadPastEnd, ref args) => builder.load(result_type?, args[0], Access::ANY),
        // What only advises the caches is an ordinary access.
        Op::Machine(MachineOp::LoadNonTemporal, ref args) => builder.load(result_type?, args[0], Access::ANY),
        Op::Machine(MachineOp::StoreNonTemporal, ref args) => {
            builder.store(args[0], args[1], Access::ANY);
            return Some(Operands::new());
        }
        Op::Machine(MachineOp::Evex(instruction), ref args) => {
            let params = Vec::from_iter(args.iter().map(|&arg| builder.type_of(arg)));
            let signature = c_signature(&params, result_type.as_slice());
            return Some(builder.call(evex::as_callee(instruction), signature, args.clone()));
        }
        Op::Machine(MachineOp::Compute(instruction), _) if vector_ops::machine(instruction).is_some() => return None,
        Op::Machine(MachineOp::Compute(instruction) | MachineOp::Effect(instruction), ref args) => {
            return Some(call_instruction(builder, instruction, args, result_type.as_slice()));
        }
        _ => return None,
    };
    Some([result][..].into())
}

fn call_instruction(builder: &mut Builder, instruction: X86, args: &[Operand], results: &[Ty]) -> Operands {
    let code = instructions::find(instruction, args.last().and_then(|last| last.as_unsigned()));
    call_c(builder, pointer(code.expect("the importer makes each immediate a constant")), args, results)
}

/// Gives the old value.
fn update_atomically(builder: &mut Builder, op: BinaryOp, address: Operand, value: Operand) -> Operand {
    let ty = builder.type_of(value);
    let ([again, rest], (attempt, expected)) = ([(); 2].map(|()| builder.sibling_block()), builder.merge_block(&[ty]));
    let first = builder.load(ty, address, Access::ANY);
    builder.jump_with(attempt, &[first]);
    builder.switch_to(attempt);
    let value = builder.binary(op, expected[0], value);
    let old = builder.value(Op::CompareExchange { address, expected: expected[0], value }, ty);
    let is_done = builder.compare(Predicate::Eq, old, expected[0]);
    builder.branch(is_done, rest, again, None);
    builder.switch_to(again);
    builder.jump_with(attempt, &[old]);
    builder.switch_to(rest);
    old
}
