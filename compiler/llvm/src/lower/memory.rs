//! Loads, stores, atomics and allocation.
//!
//! An access to shared memory is an `unordered` atomic, which LLVM never splits, repeats or merges into a bulk copy.
//! After optimisation, an atomic store of a pointer is how the write barrier pass recognises that of a reference.

use cilc_abi::object::LENGTH_OFFSET;
use cilc_ir::{Access, AtomicOp, Fence, Function, Operand, Region, Ty};
use inkwell::AtomicOrdering;
use inkwell::attributes::AttributeLoc;
use inkwell::values::{BasicValueEnum, PointerValue};

use super::annotations::Place;
use super::function::Body;
use super::markers;
use crate::Result;
use crate::raw::{self, Node};

/// A larger `StackAlloc` is not moved into the frame, where every call would pay for it.
const MAX_FIXED_STACK_ALLOC: u64 = 1024;

impl<'ctx> Body<'_, '_, 'ctx> {
    pub fn offset(&mut self, base: Operand, index: Operand, scale: u32, in_bounds: bool) -> Result<PointerValue<'ctx>> {
        let byte = self.workspace.context.i8_type();
        let element = if scale == 1 { byte.into() } else { byte.array_type(scale).into() };
        Ok(raw::offset(self.builder, element, self.pointer(base)?, self.int(index)?, in_bounds))
    }

    pub fn load(&mut self, address: Operand, ty: Ty, access: Access) -> Result<BasicValueEnum<'ctx>> {
        let load = self.builder.build_load(self.workspace.ty(ty), self.pointer(address)?, "")?;
        // Unoptimised code loads as it is told to anyway, and LLVM's fast instruction selector gives up at an atomic.
        let is_atomic = access.shared && self.lowering.optimizes();
        self.describe(Node::of(load), address, ty, access, is_atomic, AtomicOrdering::Acquire);
        if self.lowering.optimizes() {
            self.workspace.annotations.mark_loaded_value(Node::of(load), access.region);
        }
        Ok(load)
    }

    pub fn store(&mut self, address: Operand, value: Operand, access: Access) -> Result {
        let (ty, optimizes) = (self.function.type_of(value), self.lowering.optimizes());
        let (place, stored) = (self.pointer(address)?, self.value(value)?);
        let retention = if let Operand::Slot(slot) = address { self.function.slots[slot].retention } else { None };
        let store = Node::of(self.builder.build_store(place, stored)?);
        if retention.is_some() {
            store.set_volatile();
        }
        let is_atomic = access.reference || access.shared && optimizes && ty != Ty::Ptr;
        self.describe(store, address, ty, access, is_atomic, AtomicOrdering::Release);
        if access.reference && optimizes && !access.volatile && value != Operand::NULL {
            markers::publish(self.workspace)?;
        }
        Ok(())
    }

    fn describe(
        &self,
        inst: Node<'ctx>,
        address: Operand,
        ty: Ty,
        access: Access,
        is_atomic: bool,
        if_volatile: AtomicOrdering,
    ) {
        inst.set_alignment(self.known_alignment(address, ty, access));
        if access.volatile {
            inst.set_ordering(if_volatile);
            inst.set_volatile();
        } else if matches!(address, Operand::Slot(_)) {
            return;
        } else if is_atomic && !ty.is_vector() {
            inst.set_ordering(AtomicOrdering::Unordered);
        }
        if self.lowering.optimizes() {
            self.workspace.annotations.mark_place(inst, Place::Region(access.region));
        }
    }

    /// Packed structs and pointers promise nothing, but objects are aligned to words, and so are their references.
    fn known_alignment(&self, address: Operand, ty: Ty, access: Access) -> u32 {
        match (address, access.region) {
            (Operand::Slot(slot), _) => self.function.slots[slot].align.max(1),
            _ if ty.is_vector() => 1,
            _ if access.reference => ty.size(),
            (_, Region::Field(offset)) if offset % ty.size() == 0 => ty.size(),
            (_, Region::Element(_) | Region::TypeWord | Region::Length) => ty.size(),
            (Operand::Symbol(symbol), _) => self.lowering.alignment_of(symbol).min(ty.size()),
            _ => 1,
        }
    }

    pub fn copy(&mut self, to: Operand, from: Operand, size: Operand, overlapping: bool) -> Result {
        let (to, from, size) = (self.pointer(to)?, self.pointer(from)?, self.int(size)?);
        match overlapping {
            true => self.builder.build_memmove(to, 1, from, 1, size)?,
            false => self.builder.build_memcpy(to, 1, from, 1, size)?,
        };
        Ok(())
    }

    pub fn fill(&mut self, to: Operand, byte: Operand, size: Operand) -> Result {
        self.builder.build_memset(self.pointer(to)?, 1, self.int(byte)?, self.int(size)?)?;
        Ok(())
    }

    pub fn atomic(&mut self, op: AtomicOp, address: Operand, value: Operand) -> Result<BasicValueEnum<'ctx>> {
        let op = match op {
            AtomicOp::Exchange => raw::AtomicOp::LLVMAtomicRMWBinOpXchg,
            AtomicOp::Add => raw::AtomicOp::LLVMAtomicRMWBinOpAdd,
            AtomicOp::And => raw::AtomicOp::LLVMAtomicRMWBinOpAnd,
            AtomicOp::Or => raw::AtomicOp::LLVMAtomicRMWBinOpOr,
        };
        Ok(raw::atomic(self.builder, op, Node::of(self.pointer(address)?), Node::of(self.value(value)?)).basic())
    }

    pub fn compare_exchange(
        &mut self,
        address: Operand,
        expected: Operand,
        value: Operand,
    ) -> Result<BasicValueEnum<'ctx>> {
        let (address, expected, value) = (self.pointer(address)?, self.value(expected)?, self.value(value)?);
        let ordering = AtomicOrdering::SequentiallyConsistent;
        let outcome = self.builder.build_cmpxchg(address, expected, value, ordering, ordering)?;
        Ok(self.builder.build_extract_value(outcome, 0, "")?)
    }

    pub fn fence(&mut self, fence: Fence) -> Result {
        let ordering = match fence {
            Fence::Acquire => AtomicOrdering::Acquire,
            Fence::Release => AtomicOrdering::Release,
            Fence::Full => AtomicOrdering::SequentiallyConsistent,
        };
        self.builder.build_fence(ordering, false, "")?;
        Ok(())
    }

    pub fn keep_alive(&mut self, object: Operand) -> Result {
        self.workspace.assembly("", "r,~{memory}", &[self.value(object)?], None)?;
        Ok(())
    }

    pub fn stack_alloc(&mut self, size: Operand) -> Result<PointerValue<'ctx>> {
        let memory = self.builder.build_array_alloca(self.workspace.ty(Ty::I8), self.int(size)?, "")?;
        Node::of(memory).set_alloca_alignment(16);
        // In the entry block it is part of the fixed frame, which needs no frame pointer.
        let small = size.as_unsigned().is_some_and(|size| size <= MAX_FIXED_STACK_ALLOC);
        if small && !self.heat.may_repeat[self.current] {
            let first = Node::all_in(self.block(Function::ENTRY)).next();
            if let Some(first) = first.filter(|&first| first != Node::of(memory)) {
                let mover = self.workspace.context.create_builder();
                first.position_before(&mover);
                Node::of(memory).move_to(&mover);
            }
        }
        Ok(memory)
    }

    pub fn new_object(&mut self, method_table: Operand, size: u32) -> Result<PointerValue<'ctx>> {
        let args = [self.value(method_table)?, self.workspace.i64(size.into()).into()];
        self.allocate(&args, size)
    }

    pub fn new_array(
        &mut self,
        method_table: Operand,
        length: Operand,
        element_size: u32,
        header_size: u32,
    ) -> Result<PointerValue<'ctx>> {
        let (workspace, length) = (self.workspace, self.int(length)?);
        let count = self.builder.build_int_z_extend(length, workspace.context.i64_type(), "")?;
        let elements = self.builder.build_int_nuw_mul(count, workspace.i64(element_size.into()), "")?;
        let size = self.builder.build_int_nuw_add(elements, workspace.i64(header_size.into()), "")?;
        let args = [self.value(method_table)?, size.into(), length.into()];
        self.allocate(&args, header_size)
    }

    /// The arguments are the method table, the size, and for an array the length.
    fn allocate(&mut self, args: &[BasicValueEnum<'ctx>], known_size: u32) -> Result<PointerValue<'ctx>> {
        let workspace = self.workspace;
        let length = args.get(2);
        let allocator = workspace.allocator(length.is_some());
        let call =
            self.call_or_invoke(allocator.get_type(), allocator.as_global_value().as_pointer_value(), args, true)?;
        call.add_attribute(AttributeLoc::Return, workspace.annotations.attribute("dereferenceable", known_size.into()));
        let object = Node::of(call).pointer();
        if self.lowering.optimizes() {
            // The allocator writes the header. These stores show that to LLVM, and go when the call is expanded. They
            // have no region, and that of the length is atomic, because the framework also reads headers as fields.
            self.builder.build_store(object, args[0])?;
            if let Some(&length) = length {
                let address = workspace.field(object, workspace.i64(LENGTH_OFFSET.into()));
                Node::of(self.builder.build_store(address, length)?).set_ordering(AtomicOrdering::Unordered);
            }
        }
        Ok(object)
    }
}
