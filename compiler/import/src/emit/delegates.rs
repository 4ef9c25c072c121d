//! Making and invoking delegates, by CoreCLR's convention, so that the framework's `Delegate` code works unchanged.
//!
//! Invoking always calls `_methodPtr` with `_target` as the first argument. A delegate with no target of its own is its
//! own `_target`; its `_methodPtr` drops that argument, and `_methodPtrAux` identifies the method.

use cilc_ir::{Annotation, Likely, Operand, SymbolId, Ty};
use cilc_items::{Code, Helper, Item};
use cilc_types::{MethodId, TypeId};

use super::{Callee, Emitter, Fact, Kind, Value};
use crate::error::{Result, invalid};

impl Emitter<'_> {
    pub(super) fn new_delegate(&mut self, ty: TypeId, target: Value, code: Value) -> Result<Value> {
        let address = self.coerce(code, Ty::Ptr)?;
        let target = Value { operand: self.coerce(target, Ty::Ptr)?, kind: Kind::Object, ..target };
        match self.item_of(address) {
            Some(Item::Code(Code::Method(method))) => self.delegate_to_method(ty, target, method),
            _ if code.fact == Fact::VirtualCode => self.delegate_with(ty, Some(target), address, Operand::NULL),
            _ => {
                let delegate = self.delegate_with(ty, Some(target), address, Operand::NULL)?;
                let is_open = self.ir.is_zero(target.operand);
                let thunk = self.symbol(Code::OpenDelegate(ty));
                self.when(is_open, None, |this| this.set_delegate_fields(delegate, delegate, thunk, address))?;
                Ok(delegate)
            }
        }
    }

    fn delegate_to_method(&mut self, ty: TypeId, target: Value, method: MethodId) -> Result<Value> {
        let types = self.types;
        let passed = types.param_count(self.cx.invoke_method(ty)?);
        let taken = self.cx.shape(method)?.params.len();
        if taken == passed
            && types.is_virtual(method)
            && !types.is_static(method)
            && !types.is_value_type(types.method_owner(method))
        {
            let [code, auxiliary] = [Code::OpenDelegate(ty), Code::VirtualCall(method)].map(|code| self.symbol(code));
            return self.delegate_with(ty, None, code, auxiliary);
        }
        if taken == passed {
            return self.delegate_with(
                ty,
                None,
                self.symbol(Code::StaticDelegate(method)),
                self.symbol(Code::Method(method)),
            );
        }
        if taken != passed + 1 {
            return invalid!("{} does not suit {}", types.method_display(method), types.type_display(ty));
        }
        if types.is_static(method) {
            return self.delegate_with(ty, Some(target), self.symbol(Code::Method(method)), Operand::NULL);
        }
        if !self.is_known_non_null(target) {
            let is_null = self.ir.is_zero(target.operand);
            self.when(is_null, Some(Likely::False), |this| this.throw_with(Helper::ThrowNullDelegateTarget, &[]))?;
        }
        self.delegate_with(ty, Some(target), self.symbol(Code::for_object(types, method)), Operand::NULL)
    }

    fn delegate_with(&mut self, ty: TypeId, target: Option<Value>, code: Operand, auxiliary: Operand) -> Result<Value> {
        if let Operand::Symbol(code) = code {
            self.note_delegate(ty, code);
        }
        let delegate = self.allocate(ty)?;
        self.set_delegate_fields(delegate, target.unwrap_or(delegate), code, auxiliary)?;
        Ok(delegate)
    }

    /// Records that invoking a delegate of this type may run this code.
    pub fn note_delegate(&mut self, ty: TypeId, code: SymbolId) {
        self.delegates.push((ty, code));
    }

    fn set_delegate_fields(&mut self, delegate: Value, target: Value, code: Operand, auxiliary: Operand) -> Result<()> {
        let fields =
            [("_target", target), ("_methodPtr", Value::native(code)), ("_methodPtrAux", Value::native(auxiliary))];
        for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
            let mut place = self.named_field(delegate, self.types.known().delegate, name)?;
            if value.kind == Kind::NativeInt {
                place.ty = self.types.pointer_to(TypeId::VOID);
            }
            self.store(place, value)?;
        }
        Ok(())
    }

    /// One of a delegate's code addresses. It is read as a pointer, so that the optimiser can follow it to the function.
    pub fn delegate_code(&mut self, delegate: Value, name: &str) -> Result<Operand> {
        let field = self.types.find_field(self.types.known().delegate, name)?;
        let mut place = self.field(delegate, field)?;
        place.ty = self.types.pointer_to(TypeId::VOID);
        Ok(self.load_field(delegate, field, place)?.operand)
    }

    pub(super) fn delegate_callee(&mut self, invoke: MethodId, args: &mut [Value]) -> Result<Callee> {
        let code = self.delegate_code(args[0], "_methodPtr")?;
        self.ir.annotate(code, Annotation::DelegateCode(self.type_symbol(self.types.method_owner(invoke))));
        args[0] = self.read_field(args[0], self.types.known().delegate, "_target")?;
        Ok(Callee::Code(code, self.cx.shape(invoke)?))
    }
}
