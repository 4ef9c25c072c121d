//! The instructions that call a method or take its address.

use cilc_ir::Inlining;
use cilc_items::Code;
use cilc_metadata::Token;
use cilc_types::{ArrayMethod, CallKind, Dispatch, MethodId, MethodKind, TypeId};

use super::{Next, Walker};
use crate::emit::{Callee, Emitter, Fact, Value};
use crate::error::{Problem, Result, invalid};
use crate::intrinsics;

impl Walker<'_> {
    fn resolve_method(&self, token: Token) -> Result<MethodId> {
        let method = self.emit.types.resolve_method(self.source.context, token)?;
        if self.emit.types.is_open_method(method) {
            return invalid!("{} lacks its type arguments", self.emit.types.method_display(method));
        }
        Ok(method)
    }

    /// Even a direct call goes through the method's slot in its own class, which may have put another method there.
    fn in_own_slot(&self, method: MethodId) -> Result<MethodId> {
        let (types, owner) = (self.emit.types, self.emit.types.method_owner(method));
        if types.is_interface(owner) || self.emit.cx.is_platform(types.method_assembly(method)) {
            return Ok(method);
        }
        Ok(if let Dispatch::Resolved(body) = types.resolve_virtual(owner, method)? { body } else { method })
    }

    /// `call` and `callvirt`.
    pub(super) fn call(&mut self, token: Token, is_virtual: bool) -> Result<Next> {
        let types = self.emit.types;
        let method = self.resolve_method(token)?;
        let shape = self.emit.cx.shape(method)?;
        let mut args = self.pop_arguments(shape.params.len())?;
        // After `constrained.`, the receiver is behind a byref.
        let receivers = usize::from(self.prefixes.constrained.is_some() && !types.is_static(method));
        for (&arg, &(ty, _)) in args.iter().zip(&shape.params).skip(receivers) {
            self.emit.note_use(arg, ty)?;
        }
        if self.prefixes.readonly && matches!(types.method_kind(method), MethodKind::Array(ArrayMethod::Address)) {
            let element = self.emit.indexed_element(types.method_owner(method), args[0], &args[1..])?;
            self.stack.push(element.byref());
            return Ok(Next::Instruction);
        }
        if self.prefixes.constrained.is_none()
            && let Some(result) = intrinsics::expand_for_caller(&mut self.emit, self.source.method, method, &args)?
        {
            self.stack.push(result);
            return Ok(Next::Instruction);
        }
        let callee = match self.prefixes.constrained {
            Some(ty) => self.emit.constrained_callee(ty, method, &mut args)?,
            None if is_virtual => self.emit.virtual_callee(method, &mut args)?,
            None => self.emit.direct_callee(self.emit.shortcut(self.in_own_slot(method)?)?, &mut args)?,
        };
        let next = self.finish_call(callee, &args)?;
        if next == Next::Instruction {
            self.hold_outputs(method, &args)?;
        }
        Ok(next)
    }

    fn finish_call(&mut self, callee: Callee, args: &[Value]) -> Result<Next> {
        // `constrained.` may have made `this` the address of a temporary.
        let uses_frame = self.prefixes.constrained.is_some()
            && args.first().is_some_and(|this| matches!(this.fact, Fact::Points(crate::emit::Storage::Stack, _)));
        if self.prefixes.tail && !uses_frame && !self.is_synchronized() {
            self.give_up_frame("a tail call")?;
            self.emit.tail_call(callee, args, &self.source.shape)?;
            return Ok(Next::Block);
        }
        self.stack.extend(self.emit.invoke(callee, args)?);
        Ok(Next::Instruction)
    }

    fn give_up_frame(&mut self, what: &str) -> Result<()> {
        if self.region().is_some() || self.is_synchronized() || !self.stack.is_empty() {
            return invalid!("{what} needs an empty stack, outside any try block, handler or synchronized method");
        }
        self.epilogue()
    }

    pub(super) fn call_indirect(&mut self, token: Token) -> Result<Next> {
        let signature = self.emit.types.resolve_signature(self.source.context, token)?;
        let code = self.pop()?;
        let params: Vec<TypeId> =
            signature.has_this.then_some(TypeId::OBJECT).into_iter().chain(signature.params.iter().copied()).collect();
        let args = self.pop_arguments(params.len())?;
        let code = self.emit.dereference(code)?;
        match signature.call_kind {
            CallKind::Managed => {
                let shape = self.emit.cx.shape_of(params.into_iter(), signature.return_type)?;
                self.finish_call(Callee::Code(code, shape), &args)
            }
            CallKind::VarArgs => Err(Problem::VarArgs),
            _ => {
                self.require_exact_method()?;
                let result = crate::marshal::call_unmanaged(
                    &mut self.emit,
                    self.source.context.assembly,
                    code,
                    signature,
                    &args,
                )?;
                self.stack.extend(result);
                Ok(Next::Instruction)
            }
        }
    }

    /// `jmp`.
    pub(super) fn jump_to_method(&mut self, token: Token) -> Result<()> {
        self.give_up_frame("jmp")?;
        let method = self.resolve_method(token)?;
        let numbers = 0..self.source.shape.params.len() as u16;
        if self.emit.cx.shape(method)?.params.len() != numbers.len() {
            return invalid!("jmp needs a method with the same signature");
        }
        let mut args = numbers.map(|number| self.load_variable(self.argument(number)?)).collect::<Result<Vec<_>>>()?;
        let callee = self.emit.direct_callee(method, &mut args)?;
        self.emit.tail_call(callee, &args, &self.source.shape)
    }

    pub(super) fn new_object(&mut self, token: Token) -> Result<Value> {
        let constructor = self.resolve_method(token)?;
        let args = self.pop_arguments(self.emit.types.param_count(constructor))?;
        // Inlined, this method could leave the object in its caller's frame, where the collector would find it and put
        // off its finaliser. Making such an object costs far more than a call.
        let Emitter { cx, types, .. } = self.emit;
        if !cx.is_precompiled(self.source.context.assembly) && types.has_finalizer(types.method_owner(constructor)) {
            self.emit.ir.function.inlining = Inlining::Never;
        }
        cx.environment.prepare_construction(&mut self.emit, self.source.method, constructor, &args)?;
        self.emit.construct(constructor, &args)
    }

    pub(super) fn load_function(&mut self, token: Token) -> Result<Value> {
        let mut method = self.in_own_slot(self.resolve_method(token)?)?;
        if let Some(ty) = self.prefixes.constrained {
            method = self.emit.static_implementation(ty, method)?;
        }
        self.emit.cx.environment.prepare_address(&mut self.emit, self.source.method, method)?;
        let for_native_code =
            self.emit.types.has_attribute(method, "System.Runtime.InteropServices", "UnmanagedCallersOnlyAttribute");
        Ok(Value::native(self.emit.symbol(if for_native_code {
            Code::NativeEntry(method)
        } else {
            Code::Method(method)
        })))
    }

    pub(super) fn load_virtual_function(&mut self, token: Token) -> Result<Value> {
        let (method, receiver) = (self.resolve_method(token)?, self.pop()?);
        let code = self.emit.virtual_code(method, receiver)?;
        let Emitter { cx, types, .. } = self.emit;
        if types.is_interface(types.method_owner(method)) && !cx.is_platform(self.source.context.assembly) {
            self.emit.require_implementation(code)?;
        }
        Ok(Value::native(code).knowing(Fact::VirtualCode))
    }
}
