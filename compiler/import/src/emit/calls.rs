//! Finding what a call runs, and making the call.

use std::rc::Rc;

use cilc_ir::{Call, Convention, Likely, Op, Operand, Param, Predicate, Signature, Terminator, Ty};
use cilc_items::{Code, Helper, Item, Selector};
use cilc_target::Feature;
use cilc_types::{CallKind, Dispatch, MethodId, MethodKind, TypeId};

use super::{Author, Emitter, Expanded, Expansion, Kind, Value};
use crate::convention::{Passing, Shape};
use crate::error::{Problem, Result, invalid};

#[derive(Clone)]
pub enum Callee {
    Method(MethodId),
    Code(Operand, Rc<Shape>),
}

impl Emitter<'_> {
    /// Calls a method directly. Gives its result, unless it has none.
    pub fn call(&mut self, method: MethodId, args: &[Value]) -> Result<Option<Value>> {
        let mut args = args.to_vec();
        let callee = self.direct_callee(method, &mut args)?;
        self.invoke(callee, &args)
    }

    /// Calls a method that has a result.
    pub fn evaluate(&mut self, method: MethodId, args: &[Value]) -> Result<Value> {
        let missing =
            |this: &Self| Problem::InvalidProgram(format!("{} returns nothing", this.types.method_display(method)));
        self.call(method, args)?.ok_or_else(|| missing(self))
    }

    pub fn call_helper(&mut self, helper: Helper, args: &[Value]) -> Result<()> {
        self.call(self.cx.helper(helper)?, args).map(drop)
    }

    pub fn evaluate_helper(&mut self, helper: Helper, args: &[Value]) -> Result<Value> {
        self.evaluate(self.cx.helper(helper)?, args)
    }

    /// Calls a method of the runtime's `Aborts`.
    pub fn call_aborts(&mut self, name: &str, args: &[Value]) -> Result<Option<Value>> {
        self.call(self.types.find_method(self.cx.support_type("Aborts")?, name, args.len())?, args)
    }

    /// Calls a function of the runtime or the C library that does not throw.
    pub fn call_external(&mut self, name: &str, args: Vec<Operand>, result: Option<Ty>) -> Option<Operand> {
        let (callee, signature) = (self.symbol(Item::External(name.into())), self.external_signature(&args, result));
        self.ir.call(callee, signature, args).first().copied()
    }

    /// The same, for a function whose calls may be merged, moved or dropped.
    pub fn call_pure_external(&mut self, name: &str, args: Vec<Operand>, result: Ty) -> Operand {
        let signature = Signature { pure: true, ..self.external_signature(&args, Some(result)) };
        let callee = self.symbol(Item::External(name.into()));
        self.ir.call(callee, signature, args)[0]
    }

    fn external_signature(&self, args: &[Operand], result: Option<Ty>) -> Signature {
        Signature {
            convention: Convention::C,
            params: args.iter().map(|&arg| Param::plain(self.ir.type_of(arg))).collect(),
            results: result.into_iter().collect(),
            never_throws: true,
            ..Signature::default()
        }
    }

    pub fn invoke(&mut self, callee: Callee, args: &[Value]) -> Result<Option<Value>> {
        if let Callee::Method(method) = callee
            && let Expanded::To(result) = self.expand(method, args)?
        {
            return Ok(result);
        }
        let (code, shape) = self.code_and_shape(callee, args)?;
        let (ty, passing) = &shape.result;
        let result_place = if shape.returns_in_memory() { Some(self.temporary(*ty)?) } else { None };
        let operands = self.send_arguments(&shape, result_place.map(|place| place.address), args)?;
        let results = self.ir.call(code, shape.signature.clone(), operands);
        match (result_place, passing) {
            (Some(place), _) => self.take(place).map(Some),
            (None, Passing::Nothing) => Ok(None),
            (None, _) => self.receive(*ty, passing, &mut results.into_iter()).map(Some),
        }
    }

    /// Calls and returns from the current function, whose shape is `own`, in constant stack.
    pub fn tail_call(&mut self, callee: Callee, args: &[Value], own: &Shape) -> Result<()> {
        if let Callee::Method(method) = callee
            && let Expanded::To(result) = self.expand(method, args)?
        {
            return self.return_result(own, result);
        }
        let (code, shape) = self.code_and_shape(callee, args)?;
        let same_result =
            shape.signature.results == own.signature.results && shape.returns_in_memory() == own.returns_in_memory();
        let must_stay_on_stack = |(ty, passing): &(TypeId, Passing)| match passing {
            Passing::Memory(_) => self.types.is_byref_like(*ty),
            _ => false,
        };
        if !same_result || shape.params.iter().any(must_stay_on_stack) {
            let result = self.invoke(Callee::Code(code, shape), args)?;
            return self.return_result(own, result);
        }
        let mut args = args.to_vec();
        for (arg, (ty, passing)) in args.iter_mut().zip(&shape.params) {
            if let Passing::Memory(_) = passing {
                // This frame is about to go, so the callee's copy has to live in the heap.
                let copy = self.box_exactly(*arg, *ty)?;
                *arg = Value::new(Kind::Struct(*ty), self.box_contents(copy.operand, *ty).address);
            }
        }
        let result_address = own.returns_in_memory().then(|| self.ir.params()[0]);
        let args = self.send_arguments(&shape, result_address, &args)?;
        self.ir.terminate(Terminator::TailCall(Box::new(Call {
            callee: code,
            signature: shape.signature.clone(),
            args,
        })));
        Ok(())
    }

    fn expand(&mut self, method: MethodId, args: &[Value]) -> Expansion {
        match self.types.method_kind(method) {
            MethodKind::Array(operation) => {
                self.array_method(self.types.method_owner(method), operation, args).map(Expanded::To)
            }
            _ => (self.cx.expander)(self, method, args),
        }
    }

    fn code_and_shape(&mut self, callee: Callee, args: &[Value]) -> Result<(Operand, Rc<Shape>)> {
        match callee {
            Callee::Method(method) => {
                self.check_receiver(method, args)?;
                Ok((self.symbol(Code::Method(method)), self.cx.shape(method)?))
            }
            Callee::Code(code, shape) => Ok((code, shape)),
        }
    }

    fn send_arguments(
        &mut self,
        shape: &Shape,
        result_address: Option<Operand>,
        args: &[Value],
    ) -> Result<Vec<Operand>> {
        if args.len() != shape.params.len() {
            return invalid!("a call passes {} arguments to {} parameters", args.len(), shape.params.len());
        }
        let mut operands = Vec::from_iter(result_address);
        for (&arg, (ty, passing)) in args.iter().zip(&shape.params) {
            self.send(arg, *ty, passing, &mut operands)?;
        }
        Ok(operands)
    }

    /// What `call` runs. Like the other `_callee` methods, this may replace `this` among the arguments.
    pub fn direct_callee(&mut self, method: MethodId, args: &mut [Value]) -> Result<Callee> {
        let types = self.types;
        if types.signature(method)?.call_kind == CallKind::VarArgs {
            return Err(Problem::VarArgs);
        }
        if types.method_name(method) == "Invoke" && types.is_delegate(types.method_owner(method)) && !args.is_empty() {
            return self.delegate_callee(method, args);
        }
        Ok(Callee::Method(method))
    }

    /// The method's shortcut, or itself. Shortcuts need AVX2, and go by addresses, which the compile-time interpreter lacks.
    pub fn shortcut(&self, method: MethodId) -> Result<MethodId> {
        if self.author != Author::Framework || !self.cx.options.features.has(Feature::Avx2) || self.cx.is_interpreting()
        {
            return Ok(method);
        }
        Ok(self.cx.bindings.shortcut(method)?.unwrap_or(method))
    }

    /// What `callvirt` runs.
    pub fn virtual_callee(&mut self, method: MethodId, args: &mut [Value]) -> Result<Callee> {
        if self.types.is_static(method) {
            return invalid!("callvirt cannot call the static {}", self.types.method_display(method));
        }
        if args[0].kind != Kind::Object && self.types.is_value_type(self.types.method_owner(method)) {
            return self.direct_callee(method, args);
        }
        args[0] = self.as_reference(args[0])?;
        let object = self.dereference(args[0])?;
        args[0] = args[0].not_null();
        let Some(target) = self.devirtualize(method, args[0])? else {
            return Ok(Callee::Code(self.dispatch(method, object, args[0].class())?, self.cx.shape(method)?));
        };
        let owner = self.types.method_owner(target);
        if self.types.is_value_type(owner) {
            args[0] = self.box_contents(object, owner).byref();
        }
        self.direct_callee(target, args)
    }

    /// What a call with the `constrained.` prefix runs.
    pub fn constrained_callee(&mut self, ty: TypeId, method: MethodId, args: &mut [Value]) -> Result<Callee> {
        let types = self.types;
        if types.is_static(method) {
            let target = self.static_implementation(ty, method)?;
            return self.direct_callee(target, args);
        }
        if types.is_value_type(ty) {
            if !types.dispatches_alike(ty, method) {
                return Err(Problem::NotShareable);
            }
            // An enum hashes as its underlying type does, which needs no box.
            let hashes = types.method_owner(method) == TypeId::OBJECT && types.method_name(method) == "GetHashCode";
            let receiver = types.enum_underlying(ty).filter(|_| hashes).map_or(ty, TypeId::primitive);
            if let Dispatch::Resolved(target) = types.resolve_virtual(receiver, method)?
                && types.method_owner(target) == receiver
            {
                return self.direct_callee(target, args);
            }
        }
        let place = self.pointee(args[0], ty)?;
        let value = self.load(place)?;
        args[0] = self.box_value(value, ty)?;
        self.virtual_callee(method, args)
    }

    /// The implementation that `ty` gives a static virtual method. If there is none, the code emitted so far throws.
    pub fn static_implementation(&mut self, ty: TypeId, method: MethodId) -> Result<MethodId> {
        if !self.types.is_virtual(method) {
            return Ok(method);
        }
        if !self.types.dispatches_alike(ty, method) {
            return Err(Problem::NotShareable);
        }
        match self.types.resolve_virtual(ty, method)? {
            Dispatch::Resolved(target) => return Ok(target),
            Dispatch::Ambiguous => self.throw_with(Helper::ThrowAmbiguousImplementation, &[])?,
            Dispatch::Abstract | Dispatch::NotFound => self.throw_with(Helper::ThrowEntryPointNotFound, &[])?,
        }
        Ok(method)
    }

    /// `ldvirtftn`.
    pub fn virtual_code(&mut self, method: MethodId, receiver: Value) -> Result<Operand> {
        let receiver = self.as_reference(receiver)?;
        let object = self.dereference(receiver)?;
        match self.devirtualize(method, receiver)? {
            Some(target) => Ok(self.symbol(Code::for_object(self.types, target))),
            None => self.dispatch(method, object, receiver.class()),
        }
    }

    /// Throws now what a call of an interface method's `code` would, if the receiver has no one implementation.
    pub fn require_implementation(&mut self, code: Operand) -> Result<()> {
        for thrower in [Helper::ThrowEntryPointNotFound, Helper::ThrowAmbiguousImplementation] {
            let stand_in = self.symbol(Code::Method(self.cx.helper(thrower)?));
            let is_missing = self.ir.compare(Predicate::Eq, code, stand_in);
            self.when(is_missing, Some(Likely::False), |this| this.throw_with(thrower, &[]))?;
        }
        Ok(())
    }

    /// The one method that a virtual call on `receiver` can run, judging by this method alone.
    fn devirtualize(&self, method: MethodId, receiver: Value) -> Result<Option<MethodId>> {
        let types = self.types;
        let owner = types.method_owner(method);
        if !types.is_virtual(method)
            || (!types.is_interface(owner) && (types.is_final(method) || types.is_sealed(owner)))
        {
            return Ok(Some(method));
        }
        let Some(class) = self.exact_class(receiver).filter(|&class| types.dispatches_alike(class, method)) else {
            return Ok(None);
        };
        Ok(if let Dispatch::Resolved(target) = types.resolve_virtual(class, method)? { Some(target) } else { None })
    }

    fn dispatch(&mut self, method: MethodId, object: Operand, class: Option<TypeId>) -> Result<Operand> {
        let declaration = self.types.slot_declaration(method)?;
        let selector = self.cx.symbol(Selector::Method(declaration));
        // The selector itself already says that much.
        let receiver =
            class.filter(|&class| class != self.types.method_owner(declaration)).map(|class| self.type_symbol(class));
        Ok(self.ir.value(Op::Dispatch { object, selector, receiver }, Ty::Ptr))
    }
}
