//! The part of LLVM's C interface that inkwell lacks. All of the crate's `unsafe` is here and in `raw_debug`.
//!
//! Our passes inspect whatever the optimiser left, which inkwell's typed values cannot describe, so they use [`Node`].
//!
//! SAFETY: throughout, a node points to a live value of its context. As with inkwell's own values, a caller must not
//! use one after running LLVM's passes. Each method checks the kind of value that it needs.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

use inkwell::attributes::Attribute;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{
    LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc, LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode,
};
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
pub use inkwell::llvm_sys::{LLVMAtomicRMWBinOp as AtomicOp, LLVMOpcode as Opcode};
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMTypeKind};
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::types::{AsTypeRef, BasicTypeEnum};
use inkwell::values::{AsValueRef, BasicValueEnum, FunctionValue, IntValue, PointerValue};
use inkwell::{AtomicOrdering, IntPredicate};

const UNNAMED: *const c_char = c"".as_ptr();

/// Sets LLVM's process-wide options. No other thread may be using LLVM.
pub fn set_global_options(options: &[&CStr]) {
    let arguments: Vec<_> = [c"cilc"].iter().chain(options).map(|option| option.as_ptr()).collect();
    unsafe { LLVMParseCommandLineOptions(arguments.len() as i32, arguments.as_ptr(), UNNAMED) }
}

/// The contents of a buffer, without the zero byte that inkwell appends.
pub fn bytes_of<'a>(buffer: &'a MemoryBuffer) -> &'a [u8] {
    let buffer = buffer.as_mut_ptr();
    unsafe { std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)) }
}

/// `base + index * size_of(element)`, folded if all is constant.
pub fn offset<'ctx>(
    builder: &Builder<'ctx>,
    element: BasicTypeEnum<'ctx>,
    base: PointerValue<'ctx>,
    index: IntValue<'ctx>,
    in_bounds: bool,
) -> PointerValue<'ctx> {
    let build = if in_bounds { LLVMBuildInBoundsGEP2 } else { LLVMBuildGEP2 };
    let mut index = index.as_value_ref();
    unsafe {
        PointerValue::new(build(
            builder.as_mut_ptr(),
            element.as_type_ref(),
            base.as_value_ref(),
            &mut index,
            1,
            UNNAMED,
        ))
    }
}

/// A sequentially consistent `atomicrmw`, which inkwell has for integers only.
pub fn atomic<'ctx>(builder: &Builder<'ctx>, op: AtomicOp, address: Node<'ctx>, value: Node<'ctx>) -> Node<'ctx> {
    let ordering = AtomicOrdering::SequentiallyConsistent.into();
    Node::wrap(unsafe { LLVMBuildAtomicRMW(builder.as_mut_ptr(), op, address.0, value.0, ordering, 0) })
}

pub fn freeze<'ctx>(builder: &Builder<'ctx>, value: IntValue<'ctx>) -> IntValue<'ctx> {
    unsafe { IntValue::new(LLVMBuildFreeze(builder.as_mut_ptr(), value.as_value_ref(), UNNAMED)) }
}

/// Any LLVM value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node<'ctx>(LLVMValueRef, PhantomData<&'ctx ()>);

/// Defines methods that say whether a node is of one of LLVM's classes.
macro_rules! class_tests {
    ($($name:ident: $test:ident,)*) => {
        $(pub fn $name(self) -> bool {
            unsafe { !$test(self.0).is_null() }
        })*
    };
}

impl<'ctx> Node<'ctx> {
    pub fn of(value: impl AsValueRef + 'ctx) -> Self {
        Node::wrap(value.as_value_ref())
    }

    fn wrap(value: LLVMValueRef) -> Self {
        assert!(!value.is_null(), "an erased instruction has no operands");
        Node(value, PhantomData)
    }

    fn nullable(value: LLVMValueRef) -> Option<Self> {
        (!value.is_null()).then(|| Node::wrap(value))
    }

    /// The block as an operand.
    pub fn label(block: BasicBlock<'ctx>) -> Self {
        Node::wrap(unsafe { LLVMBasicBlockAsValue(block.as_mut_ptr()) })
    }

    /// The instructions of a block. The one just returned may be erased or moved.
    pub fn all_in(block: BasicBlock<'ctx>) -> impl Iterator<Item = Self> {
        let first = Node::nullable(unsafe { LLVMGetFirstInstruction(block.as_mut_ptr()) });
        std::iter::successors(first, |node| node.next())
    }

    pub fn terminator(block: BasicBlock<'ctx>) -> Self {
        Node::nullable(unsafe { LLVMGetBasicBlockTerminator(block.as_mut_ptr()) }).expect("the block is complete")
    }

    class_tests! {
        is_constant: LLVMIsAConstant,
        is_instruction: LLVMIsAInstruction,
        is_intrinsic_call: LLVMIsAIntrinsicInst,
        is_user: LLVMIsAUser,
        is_terminator: LLVMIsATerminatorInst,
        is_int_constant: LLVMIsAConstantInt,
        is_null_pointer: LLVMIsAConstantPointerNull,
    }

    pub fn basic(self) -> BasicValueEnum<'ctx> {
        unsafe { BasicValueEnum::new(self.0) }
    }

    pub fn int(self) -> IntValue<'ctx> {
        self.basic().into_int_value()
    }

    pub fn pointer(self) -> PointerValue<'ctx> {
        assert!(self.is_pointer());
        unsafe { PointerValue::new(self.0) }
    }

    fn type_kind(self) -> LLVMTypeKind {
        unsafe { LLVMGetTypeKind(LLVMTypeOf(self.0)) }
    }

    pub fn is_pointer(self) -> bool {
        self.type_kind() == LLVMTypeKind::LLVMPointerTypeKind
    }

    pub fn is_float(self) -> bool {
        matches!(self.type_kind(), LLVMTypeKind::LLVMFloatTypeKind | LLVMTypeKind::LLVMDoubleTypeKind)
    }

    pub fn is_vector(self) -> bool {
        self.type_kind() == LLVMTypeKind::LLVMVectorTypeKind
    }

    pub fn is_void(self) -> bool {
        self.type_kind() == LLVMTypeKind::LLVMVoidTypeKind
    }

    pub fn int_width(self) -> Option<u32> {
        let is_int = self.type_kind() == LLVMTypeKind::LLVMIntegerTypeKind;
        is_int.then(|| unsafe { LLVMGetIntTypeWidth(LLVMTypeOf(self.0)) })
    }

    /// An integer constant, sign-extended.
    pub fn as_signed(self) -> Option<i64> {
        (self.is_int_constant() && self.int_width()? <= 64).then(|| unsafe { LLVMConstIntGetSExtValue(self.0) })
    }

    pub fn name(self) -> &'ctx [u8] {
        let mut length = 0;
        let start = unsafe { LLVMGetValueName2(self.0, &mut length) };
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } }
    }

    pub fn opcode(self) -> Option<Opcode> {
        self.is_instruction().then(|| unsafe { LLVMGetInstructionOpcode(self.0) })
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// The block of an instruction.
    pub fn block(self) -> Option<BasicBlock<'ctx>> {
        self.is_instruction().then(|| unsafe { BasicBlock::new(LLVMGetInstructionParent(self.0)) })?
    }

    pub fn next(self) -> Option<Self> {
        Node::nullable(unsafe { LLVMGetNextInstruction(self.instruction()) })
    }

    fn instruction(self) -> LLVMValueRef {
        assert!(self.is_instruction());
        self.0
    }

    pub fn operand_count(self) -> u32 {
        if self.is_user() { unsafe { LLVMGetNumOperands(self.0) as u32 } } else { 0 }
    }

    pub fn operand(self, index: u32) -> Self {
        assert!(index < self.operand_count());
        Node::wrap(unsafe { LLVMGetOperand(self.0, index) })
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: u32, operand: Self) {
        assert!(index < self.operand_count());
        unsafe { LLVMSetOperand(self.instruction(), index, operand.0) }
    }

    /// Replaces each operand for which `replacement` has an answer.
    pub fn map_operands(self, replacement: impl Fn(Self) -> Option<Self>) {
        for (index, operand) in self.operands().enumerate() {
            if let Some(new) = replacement(operand) {
                unsafe { LLVMSetOperand(self.instruction(), index as u32, new.0) }
            }
        }
    }

    /// A user appears once for each of its operands that is this node.
    pub fn users(self) -> Vec<Self> {
        let present = |link: inkwell::llvm_sys::prelude::LLVMUseRef| (!link.is_null()).then_some(link);
        let first = present(unsafe { LLVMGetFirstUse(self.0) });
        let links = std::iter::successors(first, |&link| present(unsafe { LLVMGetNextUse(link) }));
        links.map(|link| Node::wrap(unsafe { LLVMGetUser(link) })).collect()
    }

    pub fn replace_uses_with(self, other: Self) {
        unsafe { LLVMReplaceAllUsesWith(self.0, other.0) }
    }

    /// Takes an instruction that nothing uses out of its function. Its few bytes are never freed, since other copies
    /// of the node may remain.
    pub fn erase(self) {
        assert!(unsafe { LLVMGetFirstUse(self.0) }.is_null());
        unsafe { LLVMInstructionRemoveFromParent(self.instruction()) };
        (0..self.operand_count()).for_each(|index| unsafe { LLVMSetOperand(self.0, index, std::ptr::null_mut()) });
    }

    /// Moves the instruction to where the builder is.
    pub fn move_to(self, builder: &Builder<'ctx>) {
        unsafe { LLVMInstructionRemoveFromParent(self.instruction()) };
        self.insert(builder);
    }

    /// Inserts a copy of the instruction where the builder is.
    pub fn copy_to(self, builder: &Builder<'ctx>) -> Self {
        let copy = Node::wrap(unsafe { LLVMInstructionClone(self.instruction()) });
        copy.insert(builder);
        copy
    }

    fn insert(self, builder: &Builder<'ctx>) {
        unsafe {
            let location = LLVMInstructionGetDebugLoc(self.0);
            LLVMInsertIntoBuilder(builder.as_mut_ptr(), self.0);
            LLVMInstructionSetDebugLoc(self.0, location);
        }
    }

    /// Makes the builder insert before this instruction, with its debug location.
    pub fn position_before(self, builder: &Builder<'ctx>) {
        unsafe {
            LLVMPositionBuilderBefore(builder.as_mut_ptr(), self.instruction());
            LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), LLVMInstructionGetDebugLoc(self.0));
        }
    }

    /// For a branch, the target if true comes first; for an invoke, the normal one.
    pub fn successors(self) -> impl Iterator<Item = BasicBlock<'ctx>> {
        assert!(self.is_terminator());
        let count = unsafe { LLVMGetNumSuccessors(self.0) };
        (0..count).filter_map(move |index| unsafe { BasicBlock::new(LLVMGetSuccessor(self.0, index)) })
    }

    /// The condition of a conditional branch.
    pub fn condition(self) -> Option<Self> {
        let conditional = self.is(Opcode::LLVMBr) && unsafe { LLVMIsConditional(self.0) } != 0;
        conditional.then(|| Node::wrap(unsafe { LLVMGetCondition(self.0) }))
    }

    pub fn predicate(self) -> Option<IntPredicate> {
        self.is(Opcode::LLVMICmp).then(|| unsafe { LLVMGetICmpPredicate(self.0) }.into())
    }

    /// Whether this is an `or` whose operands share no bit, so that it adds.
    pub fn is_disjoint_or(self) -> bool {
        self.is(Opcode::LLVMOr) && unsafe { LLVMGetIsDisjoint(self.0) } != 0
    }

    /// The edges of a phi.
    pub fn incoming(self) -> Vec<(Self, BasicBlock<'ctx>)> {
        assert!(self.is(Opcode::LLVMPHI));
        let edge = |index| unsafe {
            Some((
                Node::wrap(LLVMGetIncomingValue(self.0, index)),
                BasicBlock::new(LLVMGetIncomingBlock(self.0, index))?,
            ))
        };
        (0..unsafe { LLVMCountIncoming(self.0) }).filter_map(edge).collect()
    }

    pub fn add_incoming(self, mut value: Self, from: BasicBlock<'ctx>) {
        assert!(self.is(Opcode::LLVMPHI));
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut from.as_mut_ptr(), 1) }
    }

    /// A phi of this node's type, with no edges yet.
    pub fn new_phi(self, builder: &Builder<'ctx>) -> Self {
        Node::wrap(unsafe { LLVMBuildPhi(builder.as_mut_ptr(), LLVMTypeOf(self.0), UNNAMED) })
    }

    /// What a call or invoke calls.
    pub fn callee(self) -> Option<Self> {
        let calls = matches!(self.opcode()?, Opcode::LLVMCall | Opcode::LLVMInvoke);
        calls.then(|| Node::wrap(unsafe { LLVMGetCalledValue(self.0) }))
    }

    /// Whether this is a call or invoke of the function with this name.
    pub fn calls(self, name: &str) -> bool {
        self.callee().is_some_and(|callee| callee.name() == name.as_bytes())
    }

    /// `None` for an indirect call, and for what is no call.
    pub fn called_function(self) -> Option<FunctionValue<'ctx>> {
        let callee = self.callee()?;
        unsafe { FunctionValue::new(LLVMIsAFunction(callee.0)) }
    }

    /// The value of a string attribute of a call or invoke.
    pub fn call_attribute(self, key: &str) -> Option<Vec<u8>> {
        self.callee()?;
        let (index, length) = (LLVMAttributeFunctionIndex, key.len() as u32);
        let found = unsafe { LLVMGetCallSiteStringAttribute(self.0, index, key.as_ptr().cast(), length) };
        (!found.is_null()).then(|| unsafe { Attribute::new(found) }.get_string_value().to_bytes().to_vec())
    }

    /// Makes a `musttail` call a `tail` call, and leaves any other node alone.
    pub fn relax_must_tail(self) {
        use inkwell::llvm_sys::LLVMTailCallKind::{LLVMTailCallKindMustTail, LLVMTailCallKindTail};
        if self.is(Opcode::LLVMCall) && unsafe { LLVMGetTailCallKind(self.0) } == LLVMTailCallKindMustTail {
            unsafe { LLVMSetTailCallKind(self.0, LLVMTailCallKindTail) }
        }
    }

    /// Changes the calling convention of a call or invoke that has the old one.
    pub fn replace_convention(self, old: u32, new: u32) {
        if self.callee().is_some() && unsafe { LLVMGetInstructionCallConv(self.0) } == old {
            unsafe { LLVMSetInstructionCallConv(self.0, new) }
        }
    }

    fn access(self) -> LLVMValueRef {
        assert!(matches!(self.opcode(), Some(Opcode::LLVMLoad | Opcode::LLVMStore)));
        self.0
    }

    /// The address and the value of a load or store.
    pub fn accessed(self) -> Option<(Self, Self)> {
        match self.opcode()? {
            Opcode::LLVMLoad => Some((self.operand(0), self)),
            Opcode::LLVMStore => Some((self.operand(1), self.operand(0))),
            _ => None,
        }
    }

    /// Whether this is a fence that orders only what the compiler does.
    pub fn is_compiler_fence(self) -> bool {
        self.is(Opcode::LLVMFence) && unsafe { LLVMIsAtomicSingleThread(self.0) } != 0
    }

    pub fn ordering(self) -> AtomicOrdering {
        unsafe { LLVMGetOrdering(self.access()) }.into()
    }

    pub fn set_ordering(self, ordering: AtomicOrdering) {
        unsafe { LLVMSetOrdering(self.access(), ordering.into()) }
    }

    pub fn is_volatile(self) -> bool {
        unsafe { LLVMGetVolatile(self.access()) != 0 }
    }

    pub fn set_volatile(self) {
        unsafe { LLVMSetVolatile(self.access(), 1) }
    }

    pub fn set_alignment(self, bytes: u32) {
        let is_update = matches!(self.opcode(), Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg));
        unsafe { LLVMSetAlignment(if is_update { self.0 } else { self.access() }, bytes) }
    }

    pub fn set_alloca_alignment(self, bytes: u32) {
        assert!(self.is(Opcode::LLVMAlloca));
        unsafe { LLVMSetAlignment(self.0, bytes) }
    }

    pub fn metadata(self, kind: u32) -> Option<Self> {
        Node::nullable(unsafe { LLVMGetMetadata(self.instruction(), kind) })
    }

    pub fn remove_metadata(self, kind: u32) {
        unsafe { LLVMSetMetadata(self.instruction(), kind, std::ptr::null_mut()) }
    }

    /// Attaches a metadata node to an instruction.
    pub fn set_metadata(self, kind: u32, node: Self) {
        assert!(unsafe { !LLVMIsAMDNode(node.0).is_null() });
        unsafe { LLVMSetMetadata(self.instruction(), kind, node.0) }
    }

    /// Gives a loop's branch an identity, which is a node that lists itself first, with one hint in it.
    pub fn set_loop_hint(self, kind: u32, name: &str, value: u64) {
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.0));
            let value = LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), value, 0));
            let mut hint = [LLVMMDStringInContext2(context, name.as_ptr().cast(), name.len()), value];
            let itself = LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0);
            let mut parts = [itself, LLVMMDNodeInContext2(context, hint.as_mut_ptr(), hint.len())];
            let identity = LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len());
            LLVMMetadataReplaceAllUsesWith(itself, identity);
            LLVMSetMetadata(self.instruction(), kind, LLVMMetadataAsValue(context, identity));
        }
    }
}
