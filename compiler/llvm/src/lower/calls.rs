//! Calls, and the checks that call out when they fail.

use cilc_ir::{Call, Heat, Operand, Signature, SymbolId, Ty};
use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::llvm_sys::LLVMTailCallKind;
use inkwell::types::FunctionType;
use inkwell::values::{BasicValueEnum, CallSiteValue, PointerValue};
use inkwell::{AtomicOrdering, IntPredicate};

use super::annotations::{INITIALIZES, Place};
use super::function::Body;
use crate::Result;
use crate::raw::Node;

impl<'ctx> Body<'_, '_, 'ctx> {
    pub fn call(&mut self, call: &Call) -> Result<CallSiteValue<'ctx>> {
        let signature = &call.signature;
        let (callee, args) = (self.pointer(call.callee)?, self.values_of(&call.args)?);
        let site =
            self.call_or_invoke(self.lowering.function_type(signature), callee, &args, !signature.never_throws)?;
        site.set_call_convention(self.lowering.convention(signature));
        self.lowering.signature_attributes(signature, |location, attribute| site.add_attribute(location, attribute));
        Ok(site)
    }

    pub fn tail_call(&mut self, call: &Call) -> Result {
        let site = self.call(call)?;
        site.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindMustTail);
        match site.try_as_basic_value().basic() {
            Some(result) => self.builder.build_return(Some(&result))?,
            None => self.builder.build_return(None)?,
        };
        Ok(())
    }

    /// Calls with the current block's handlers, and leaves the builder where the call returns.
    pub fn call_or_invoke(
        &mut self,
        ty: FunctionType<'ctx>,
        callee: PointerValue<'ctx>,
        args: &[BasicValueEnum<'ctx>],
        may_throw: bool,
    ) -> Result<CallSiteValue<'ctx>> {
        self.locate(true);
        let site = match self.function.blocks[self.current].unwind {
            Some(landing) if may_throw => {
                let next = self.next_block();
                let site = self.builder.build_indirect_invoke(ty, callee, args, next, self.block(landing), "")?;
                self.builder.position_at_end(next);
                site
            }
            _ => {
                let args: Vec<_> = args.iter().map(|&argument| argument.into()).collect();
                self.builder.build_indirect_call(ty, callee, &args, "")?
            }
        };
        if self.lowering.optimizes() && self.tells_lines_apart(self.heat.heat[self.current] == Heat::Exceptional) {
            self.keep_line(site);
        }
        self.locate(false);
        Ok(site)
    }

    /// Stops LLVM from merging a call that throws with one from another line, which a stack trace could not name.
    fn keep_line(&self, site: CallSiteValue<'ctx>) {
        site.add_attribute(AttributeLoc::Function, self.workspace.annotations.flag("nomerge"));
    }

    pub fn check(&mut self, fails: Operand, thrower: SymbolId) -> Result {
        let (fails, throw, next) = (self.int(fails)?, self.throw_block(thrower)?, self.next_block());
        self.workspace.branch_likely(fails, false, throw, next)?;
        self.builder.position_at_end(next);
        Ok(())
    }

    fn throw_block(&mut self, thrower: SymbolId) -> Result<BasicBlock<'ctx>> {
        let key = (thrower, self.function.blocks[self.current].unwind, self.at.inlined, self.line());
        if let Some(&block) = self.throw_blocks.get(&key) {
            return Ok(block);
        }
        let resume_at = self.builder.get_insert_block().expect("the builder is in a block");
        let block = self.workspace.context.append_basic_block(self.llvm, "");
        self.builder.position_at_end(block);
        let site = self.slow_call(thrower, true)?;
        if self.tells_lines_apart(true) {
            self.keep_line(site);
        }
        self.builder.build_unreachable()?;
        self.builder.position_at_end(resume_at);
        self.throw_blocks.insert(key, block);
        Ok(block)
    }

    /// The load acquires, so that no static field is read ahead of it. `passes::initialization` removes repeats.
    pub fn ensure_initialized(&mut self, state: SymbolId, initializer: SymbolId) -> Result {
        let Body { workspace, builder, .. } = *self;
        let state = self.lowering.global(state)?.value();
        let pending = builder.build_load(workspace.ty(Ty::I32), state.as_pointer_value(), "")?.into_int_value();
        if self.lowering.optimizes() {
            Node::of(pending).set_ordering(AtomicOrdering::Acquire);
            workspace.annotations.mark_place(Node::of(pending), Place::InitializationState);
        }
        let done = builder.build_int_compare(IntPredicate::EQ, pending, pending.get_type().const_zero(), "")?;
        let (next, slow) = (self.next_block(), workspace.context.append_basic_block(self.llvm, ""));
        workspace.branch_likely(done, true, next, slow)?;
        builder.position_at_end(slow);
        let marker = workspace.context.create_string_attribute(INITIALIZES, &state.get_name().to_string_lossy());
        self.slow_call(initializer, false)?.add_attribute(AttributeLoc::Function, marker);
        builder.build_unconditional_branch(next)?;
        builder.position_at_end(next);
        Ok(())
    }

    fn slow_call(&mut self, callee: SymbolId, never_returns: bool) -> Result<CallSiteValue<'ctx>> {
        let signature = Signature { never_returns, ..Signature::default() };
        let callee = self.lowering.address_of(callee)?;
        let site = self.call_or_invoke(self.lowering.function_type(&signature), callee, &[], true)?;
        site.set_call_convention(self.lowering.convention(&signature));
        let add = |attribute| site.add_attribute(AttributeLoc::Function, attribute);
        self.lowering.signature_attributes(&signature, |_, attribute| add(attribute));
        add(self.workspace.annotations.flag("cold"));
        Ok(site)
    }
}
