//! A function's body: its slots, blocks, operands and terminators.

use cilc_abi::exception::PERSONALITY;
use cilc_ir::{
    Block, BlockHeat, BlockId, Definition, EntityRef, Function, InlinedCallId, Inst, Likely, Op, Operand, Position,
    SecondaryMap, SlotId, Storage, SymbolId, Terminator, Ty, ValueId, Variable,
};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::types::{BasicTypeEnum, StructType, VectorType};
use inkwell::values::{BasicValueEnum, FunctionValue, IntValue, PhiValue, PointerValue};
use rustc_hash::FxHashMap;

use super::frames::Frames;
use super::{Lowering, Workspace};
use crate::plan::Member;
use crate::raw::Node;
use crate::{Error, Result};

/// A larger local is a buffer that stays in memory, where LLVM cannot see that it is uninitialised.
const MAX_CLEARED_LOCAL: u32 = 64;

type ThrowKey = (SymbolId, Option<BlockId>, Option<InlinedCallId>, Option<u32>);

pub(super) struct Body<'a, 'unit, 'ctx> {
    pub lowering: &'a mut Lowering<'unit, 'ctx>,
    pub workspace: &'unit Workspace<'ctx>,
    pub builder: &'unit Builder<'ctx>,
    pub function: &'a Function,
    pub llvm: FunctionValue<'ctx>,
    pub for_size: bool,
    pub heat: &'a BlockHeat,
    /// The block and the instruction being lowered.
    pub current: BlockId,
    pub at: Position,
    pub blocks: SecondaryMap<BlockId, Option<BasicBlock<'ctx>>>,
    /// The block that calls a thrower, for each landing block, inlined call and source line.
    pub throw_blocks: FxHashMap<ThrowKey, BasicBlock<'ctx>>,
    frames: Option<Frames<'unit, 'ctx>>,
    phis: SecondaryMap<ValueId, Option<PhiValue<'ctx>>>,
    values: SecondaryMap<ValueId, Option<BasicValueEnum<'ctx>>>,
    slots: SecondaryMap<SlotId, Option<PointerValue<'ctx>>>,
    /// The landing pad that starts the current block.
    pad: Option<BasicValueEnum<'ctx>>,
}

pub(super) fn lower<'ctx>(
    lowering: &mut Lowering<'_, 'ctx>,
    member: &Member,
    function: &Function,
    llvm: FunctionValue<'ctx>,
) -> Result {
    let workspace = lowering.workspace;
    let heat = BlockHeat::of(function);
    let mut body = Body {
        frames: lowering.locations.as_mut().and_then(|locations| Frames::new(locations, member.symbol, function, llvm)),
        phis: SecondaryMap::new(),
        lowering,
        workspace,
        builder: &workspace.builder,
        function,
        llvm,
        for_size: member.for_size,
        heat: &heat,
        current: Function::ENTRY,
        at: Position::default(),
        blocks: SecondaryMap::new(),
        throw_blocks: FxHashMap::default(),
        values: SecondaryMap::with_capacity(function.values.len()),
        slots: SecondaryMap::new(),
        pad: None,
    };
    body.builder.unset_current_debug_location();
    heat.order.iter().try_for_each(|&id| body.declare_block(id))?;
    for (index, param) in llvm.get_param_iter().enumerate() {
        body.values[ValueId::new(index)] = Some(param);
    }
    body.builder.position_at_end(body.block(Function::ENTRY));
    body.allocate_slots()?;
    body.declare_variables()?;
    heat.order.iter().try_for_each(|&id| body.lower_block(id, &function.blocks[id]))
}

impl<'ctx> Body<'_, '_, 'ctx> {
    pub fn block(&self, id: BlockId) -> BasicBlock<'ctx> {
        self.blocks[id].expect("a successor of a reachable block is reachable")
    }

    /// A new block right after the one being filled.
    pub fn next_block(&self) -> BasicBlock<'ctx> {
        let current = self.builder.get_insert_block().expect("the builder is in a block");
        self.workspace.context.insert_basic_block_after(current, "")
    }

    /// Sets the location of what is built next. Calls always have one; the rest only on request.
    pub fn locate(&self, is_call: bool) {
        match self.lowering.locations.as_ref().zip(self.frames.as_ref()) {
            Some((locations, frames)) if is_call || frames.own.everywhere => {
                self.builder.set_current_debug_location(frames.location(locations, self.function, self.at))
            }
            _ => self.builder.unset_current_debug_location(),
        }
    }

    /// See [`super::locations::Scopes::line`].
    pub fn line(&self) -> Option<u32> {
        self.frames.as_ref()?.scopes_at(self.at).line(self.at.offset)
    }

    /// Whether a stack trace has to say which line a call here is on. Under `-g` alone, only that of a throw has.
    pub fn tells_lines_apart(&self, is_throw: bool) -> bool {
        let Some(frames) = &self.frames else { return false };
        let mut positions = [self.at].into_iter().chain(self.function.calls_around(self.at).map(|call| call.at));
        positions
            .any(|at| frames.scopes_at(at).has_exact_offsets() || is_throw && frames.scopes_at(at).source.is_some())
    }

    fn declare_block(&mut self, id: BlockId) -> Result {
        let block = self.workspace.context.append_basic_block(self.llvm, "");
        self.blocks[id] = Some(block);
        self.builder.position_at_end(block);
        for &param in &self.function.blocks[id].params {
            let phi = self.builder.build_phi(self.workspace.ty(self.function.values[param]), "")?;
            (self.phis[param], self.values[param]) = (Some(phi), Some(phi.as_basic_value()));
        }
        Ok(())
    }

    fn pass_arguments(&mut self, target: BlockId, args: &[Operand]) -> Result {
        let (values, from) =
            (self.values_of(args)?, self.builder.get_insert_block().expect("the builder is in a block"));
        let phis = self.function.blocks[target].params.iter().filter_map(|&param| self.phis[param]);
        phis.zip(values).for_each(|(phi, value)| phi.add_incoming(&[(&value, from)]));
        Ok(())
    }

    fn declare_variables(&mut self) -> Result {
        let Some((locations, frames)) = self.lowering.locations.as_mut().zip(self.frames.as_ref()) else {
            return Ok(());
        };
        locations.declare_variables(&frames.own, |variable| {
            self.slots[self.function.slots.iter().find(|(_, slot)| slot.variable == Some(variable))?.0]
        })
    }

    /// How many instructions of a block only give the variables their first values. They get no line, so that a
    /// breakpoint on the function comes after them. The importer marks each kept variable with a `KeepAlive`.
    fn prologue_length(&self, id: BlockId, block: &Block) -> usize {
        let has_prologue = id == Function::ENTRY && self.line().is_some() && !self.lowering.optimizes();
        let keeps_variable = |inst: &Inst| match inst.op {
            Op::KeepAlive(Operand::Slot(slot)) => self.function.slots[slot].variable.is_some(),
            _ => false,
        };
        has_prologue.then(|| block.insts.iter().rposition(keeps_variable)).flatten().map_or(0, |last| last + 1)
    }

    fn allocate_slots(&mut self) -> Result {
        for (id, slot) in self.function.slots.iter() {
            let bytes = self.workspace.context.i8_type().array_type(slot.size.max(1)).into();
            let ty: BasicTypeEnum = slot.scalar.map_or(bytes, |ty| self.workspace.ty(ty));
            let address = self.builder.build_alloca(ty, "")?;
            Node::of(address).set_alloca_alignment(slot.align.max(1));
            self.slots[id] = Some(address);
        }
        if !self.lowering.optimizes() {
            return Ok(());
        }
        // LLVM deletes code that branches on an uninitialised value. It also deletes these stores if nothing reads them.
        for (id, slot) in self.function.slots.iter() {
            if matches!(slot.variable, Some(Variable::Local(_))) && slot.size <= MAX_CLEARED_LOCAL {
                let address = self.pointer(Operand::Slot(id))?;
                if let Some(ty) = slot.scalar {
                    self.builder.build_store(address, self.workspace.ty(ty).const_zero())?;
                } else {
                    let zero = self.workspace.context.i8_type().const_zero();
                    self.builder.build_memset(address, 1, zero, self.workspace.i64(slot.size.into()))?;
                }
            }
        }
        Ok(())
    }

    fn lower_block(&mut self, id: BlockId, block: &Block) -> Result {
        self.current = id;
        self.builder.position_at_end(self.block(id));
        self.pad = block.catches.as_deref().map(|catches| self.landing_pad(catches)).transpose()?;
        let prologue_length = self.prologue_length(id, block);
        for (position, inst) in block.insts.iter().enumerate() {
            self.at = inst.at;
            match position < prologue_length {
                true => self.builder.unset_current_debug_location(),
                false => self.locate(false),
            }
            if let Some(value) = self.lower_op(inst)? {
                self.define(&inst.results, value)?;
            }
        }
        self.at = block.terminator_at;
        self.locate(false);
        self.lower_terminator(&block.terminator)
    }

    /// Always a cleanup, so that LLVM infers nothing from the clauses: the second pass enters every pad.
    fn landing_pad(&mut self, catches: &[SymbolId]) -> Result<BasicValueEnum<'ctx>> {
        let clauses = catches.iter().map(|&catch| Ok(self.lowering.address_of(catch)?.into()));
        let clauses: Vec<_> = clauses.collect::<Result<_>>()?;
        Ok(self.builder.build_landing_pad(self.pad_type(), self.personality(), &clauses, true, "")?)
    }

    fn personality(&self) -> FunctionValue<'ctx> {
        self.workspace.runtime_function(PERSONALITY, &[], &[Ty::I32])
    }

    /// The exception, and a selector that we do not use.
    fn pad_type(&self) -> StructType<'ctx> {
        self.workspace.context.struct_type(&[self.workspace.ty(Ty::Ptr), self.workspace.ty(Ty::I32)], false)
    }

    /// Gives the result, or a struct of the results.
    fn lower_op(&mut self, inst: &Inst) -> Result<Option<BasicValueEnum<'ctx>>> {
        let function = self.function;
        let result = || function.values[inst.results[0]];
        Ok(Some(match inst.op {
            Op::Binary(op, a, b) => self.binary(op, a, b)?,
            Op::Unary(op, a) => self.unary(op, a)?,
            Op::Compare(predicate, a, b) => self.compare(predicate, a, b)?,
            Op::Convert(conversion, a) => self.convert(conversion, a, result())?,
            Op::Select { condition, if_true, if_false } if function.type_of(condition).is_vector() => {
                self.builder.build_select(self.vector(condition)?, self.value(if_true)?, self.value(if_false)?, "")?
            }
            Op::Select { condition, if_true, if_false } => {
                self.builder.build_select(self.int(condition)?, self.value(if_true)?, self.value(if_false)?, "")?
            }
            Op::Overflowing(op, a, b) => self.overflowing(op, a, b)?,
            Op::Builtin(builtin, ref args) => self.builtin(builtin, args)?,
            Op::Vector(ref op, ref operands) => self.vector_op(op, operands, result())?,
            Op::Machine(op, ref operands) => {
                return self.machine_op(op, operands, inst.results.first().map(|_| result()));
            }
            Op::Offset { base, index, scale, in_bounds } => self.offset(base, index, scale, in_bounds)?.into(),
            Op::Load(address, access) => self.load(address, result(), access)?,
            Op::Atomic { op, address, value } => self.atomic(op, address, value)?,
            Op::CompareExchange { address, expected, value } => self.compare_exchange(address, expected, value)?,
            Op::StackAlloc(size) => self.stack_alloc(size)?.into(),
            Op::NewObject { method_table, size } => self.new_object(method_table, size)?.into(),
            Op::NewArray { method_table, length, element_size, header_size } => {
                self.new_array(method_table, length, element_size, header_size)?.into()
            }
            Op::CaughtException => {
                let pad =
                    self.pad.ok_or_else(|| Error::InvalidIr("an exception is caught outside a landing".into()))?;
                self.builder.build_extract_value(pad.into_struct_value(), 0, "")?
            }
            Op::Call(ref call) => return Ok(self.call(call)?.try_as_basic_value().basic()),
            Op::Dispatch { .. } | Op::IsInstance { .. } => {
                return Err(Error::InvalidIr("a high operation is left".into()));
            }
            Op::Store { address, value, access } => return self.store(address, value, access).map(|()| None),
            Op::Copy { to, from, size, overlapping } => return self.copy(to, from, size, overlapping).map(|()| None),
            Op::Fill { to, byte, size } => return self.fill(to, byte, size).map(|()| None),
            Op::Fence(fence) => return self.fence(fence).map(|()| None),
            Op::KeepAlive(object) => return self.keep_alive(object).map(|()| None),
            Op::Check { fails, thrower, .. } => return self.check(fails, thrower).map(|()| None),
            Op::Assume(condition) => return self.assume(condition).map(|()| None),
            Op::EnsureInitialized { state, initializer } => {
                return self.ensure_initialized(state, initializer).map(|()| None);
            }
        }))
    }

    fn define(&mut self, results: &[ValueId], value: BasicValueEnum<'ctx>) -> Result {
        for (index, &result) in results.iter().enumerate() {
            self.values[result] = Some(match value {
                BasicValueEnum::StructValue(fields) => self.builder.build_extract_value(fields, index as u32, "")?,
                scalar => scalar,
            });
        }
        Ok(())
    }

    fn switch(&mut self, index: Operand, targets: &[BlockId], default: BlockId, counts: &[u64]) -> Result {
        let int = self.workspace.context.i32_type();
        let is_case = |position: &usize| targets.get(*position).is_some_and(|&target| target != default);
        let (positions, defaults): (Vec<_>, Vec<_>) = (0..=targets.len()).partition(is_case);
        let cases: Vec<_> =
            positions.iter().map(|&at| (int.const_int(at as u64, false), self.block(targets[at]))).collect();
        let switch = self.builder.build_switch(self.int(index)?, self.block(default), &cases)?;
        if !counts.is_empty() {
            let of_default = defaults.iter().map(|&at| counts[at]).fold(0, u64::saturating_add);
            let counts: Vec<_> = [of_default].into_iter().chain(positions.iter().map(|&at| counts[at])).collect();
            self.workspace.annotations.mark_counted(Node::of(switch), &counts);
        }
        Ok(())
    }

    fn lower_terminator(&mut self, terminator: &Terminator) -> Result {
        let builder = self.builder;
        match *terminator {
            Terminator::Jump(target, ref args) => {
                self.pass_arguments(target, args)?;
                builder.build_unconditional_branch(self.block(target))?
            }
            Terminator::Branch { condition, if_true, if_false, hint } => {
                let branch = builder.build_conditional_branch(
                    self.int(condition)?,
                    self.block(if_true),
                    self.block(if_false),
                )?;
                match hint {
                    Some(Likely::Counted(counts)) => self.workspace.annotations.mark_counted(Node::of(branch), &counts),
                    Some(likely) => self.workspace.annotations.mark_likely(Node::of(branch), likely == Likely::True),
                    None => {}
                }
                branch
            }
            Terminator::Switch { index, ref targets, default, ref counts } => {
                return self.switch(index, targets, default, counts);
            }
            Terminator::Return(ref results) => match self.values_of(results)?[..] {
                [] => builder.build_return(None)?,
                [result] => builder.build_return(Some(&result))?,
                ref results => builder.build_aggregate_return(results)?,
            },
            Terminator::TailCall(ref call) => return self.tail_call(call),
            Terminator::Resume(exception) => {
                self.llvm.set_personality_function(self.personality());
                builder.build_resume(builder.build_insert_value(
                    self.pad_type().get_poison(),
                    self.value(exception)?,
                    0,
                    "",
                )?)?
            }
            Terminator::Unreachable => builder.build_unreachable()?,
        };
        Ok(())
    }

    pub fn value(&mut self, operand: Operand) -> Result<BasicValueEnum<'ctx>> {
        match operand {
            Operand::Value(id) => self.values[id].ok_or_else(|| Error::InvalidIr(format!("{id} is not yet defined"))),
            Operand::Slot(id) => {
                Ok(self.slots[id].ok_or_else(|| Error::InvalidIr(format!("there is no {id}")))?.into())
            }
            Operand::Const(ty, bits) => self.constant(ty, bits),
            Operand::Symbol(id) => self.symbol(id),
        }
    }

    pub fn values_of(&mut self, operands: &[Operand]) -> Result<Vec<BasicValueEnum<'ctx>>> {
        operands.iter().map(|&operand| self.value(operand)).collect()
    }

    pub fn int(&mut self, operand: Operand) -> Result<IntValue<'ctx>> {
        self.value(operand)?.try_into().map_err(|()| Error::InvalidIr(format!("{operand:?} is not an integer")))
    }

    pub fn pointer(&mut self, operand: Operand) -> Result<PointerValue<'ctx>> {
        self.value(operand)?.try_into().map_err(|()| Error::InvalidIr(format!("{operand:?} is not a pointer")))
    }

    pub fn constant(&self, ty: Ty, bits: u64) -> Result<BasicValueEnum<'ctx>> {
        let workspace = self.workspace;
        let int = |ty| workspace.ty(ty).into_int_type().const_int(bits, false);
        Ok(match ty {
            Ty::Ptr => int(Ty::I64).const_to_pointer(workspace.ptr_type()).into(),
            // By way of the bits, which keeps the payload of a NaN.
            Ty::F32 => self.builder.build_bit_cast(int(Ty::I32), workspace.ty(ty), "")?,
            Ty::F64 => self.builder.build_bit_cast(int(Ty::I64), workspace.ty(ty), "")?,
            Ty::Vector(..) => {
                VectorType::const_vector(&vec![self.constant(ty.lane(), bits)?; ty.lane_count() as usize]).into()
            }
            _ => int(ty).into(),
        })
    }

    fn symbol(&mut self, id: SymbolId) -> Result<BasicValueEnum<'ctx>> {
        let address = self.lowering.address_of(id)?.into();
        let thread_local = match &self.lowering.unit.program.symbols[id].definition {
            Definition::Data(data) => data.storage == Storage::ThreadLocal,
            &Definition::ExternalData { thread_local } => thread_local,
            _ => false,
        };
        if thread_local { self.intrinsic("llvm.threadlocal.address", &[Ty::Ptr], &[address]) } else { Ok(address) }
    }
}
