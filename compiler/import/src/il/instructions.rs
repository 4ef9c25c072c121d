//! What each instruction does to the evaluation stack. The semantics are in `emit`.

use cilc_ir::{Fence, Inlining, Op, Operand, Predicate, Ty, UnaryOp};
use cilc_items::Helper;
use cilc_metadata::{Instruction, Operand as TypeOperand, Primitive, Table, Token};
use cilc_types::{FieldId, TokenTarget, TypeId};

use super::{Next, Walker};
use crate::emit::{Fact, Kind, Place, Value};
use crate::error::{Problem, Result, invalid};

/// A `localloc` of at most this constant size becomes an ordinary slot.
const MAX_SLOT_LOCALLOC: u64 = 4096;
/// A method that allocates more on the stack is not inlined, as in the JIT. Its caller may be recursive, and would then
/// hold a buffer at every level.
const MAX_INLINED_LOCALLOC: u64 = 32;

impl Walker<'_> {
    pub(super) fn import_instruction(&mut self, instruction: &Instruction, position: usize) -> Result<Next> {
        use Instruction::*;
        if self.refuse_access(instruction)? {
            return Ok(Next::Block);
        }
        match *instruction {
            Call(token) => return self.call(token, false),
            CallVirtual(token) => return self.call(token, true),
            CallIndirect(token) => return self.call_indirect(token),
            Branch { condition, target } => self.branch(condition, target, position)?,
            Switch(ref targets) => self.switch(targets, position)?,
            Return => self.return_from_method()?,
            Jump(token) => self.jump_to_method(token)?,
            Throw => self.pop().and_then(|exception| self.emit.throw_with(Helper::Throw, &[exception]))?,
            Rethrow => self.rethrow()?,
            Leave(target) => self.leave(target)?,
            EndFinally => self.end_finally()?,
            EndFilter => self.pop().and_then(|result| self.end_filter(result))?,
            _ => return self.import_effect(instruction, position).map(|()| Next::Instruction),
        }
        Ok(Next::Block)
    }

    fn import_effect(&mut self, instruction: &Instruction, position: usize) -> Result<()> {
        use Instruction::*;
        match *instruction {
            Nop | Break => Ok(()),
            Pop => self.pop().map(drop),
            Dup => self.duplicate(),
            StoreArg(number) => self.store_variable(self.argument(number)?),
            StoreLocal(number) => self.store_variable(self.local(number)?),
            StoreIndirect(ty) => self.store_indirect(self.operand_type(ty)?),
            CopyObject(token) => self.copy_object(self.resolve_type(token)?),
            InitObject(token) => self.init_object(self.resolve_type(token)?),
            CopyBlock => self.copy_block(),
            InitBlock => self.init_block(),
            StoreField(token) => self.store_field(self.resolve_field(token)?),
            StoreStatic(token) => self.store_static(self.resolve_field(token)?),
            StoreElement(ty) => self.store_element(self.operand_type(ty)?),
            _ => {
                let value = self.import_value(instruction, position)?;
                self.stack.push(value);
                Ok(())
            }
        }
    }

    fn import_value(&mut self, instruction: &Instruction, position: usize) -> Result<Value> {
        use Instruction::*;
        match *instruction {
            LoadArg(number) => self.load_variable(self.argument(number)?),
            LoadLocal(number) => self.load_variable(self.local(number)?),
            LoadArgAddress(number) => Ok(self.variable_address(self.argument(number)?)),
            LoadLocalAddress(number) => Ok(self.variable_address(self.local(number)?)),

            ConstNull => Ok(Value::null()),
            ConstI4(value) => Ok(Value::int32(value)),
            ConstI8(value) => Ok(Value::new(Kind::Int64, Operand::i64(value))),
            ConstR4(value) => Ok(Value::new(Kind::Float, Operand::Const(Ty::F32, value.to_bits().into()))),
            ConstR8(value) => Ok(Value::new(Kind::Float, Operand::Const(Ty::F64, value.to_bits()))),
            LoadString(token) => Ok(self.emit.literal(self.emit.types.resolve_string(self.source.context, token)?)),
            LoadToken(token) => self.load_token(token),
            SizeOf(token) => match self.resolve_type(token)? {
                TypeId::VOID => invalid!("void has no size"),
                ty => Ok(Value::int32(self.emit.cx.repr(ty)?.size() as i32)),
            },

            Arithmetic(op) => self.pop_array().and_then(|[a, b]| self.emit.arithmetic(op, a, b)),
            Negate => self.pop().and_then(|value| self.emit.unary(UnaryOp::Negate, value)),
            Not => self.pop().and_then(|value| self.emit.unary(UnaryOp::Not, value)),
            Compare(comparison) => self
                .pop_array()
                .and_then(|[a, b]| self.emit.compare(comparison, a, b))
                .map(|holds| self.emit.boolean(holds)),
            Convert { to, checked, unsigned_source } => self.convert(to, checked, unsigned_source, position),
            CheckFinite => self.pop().and_then(|value| self.emit.check_finite(value).map(|()| value)),

            NewObject(token) => self.new_object(token).inspect(|&object| self.hold_new_object(object, position)),
            LoadFunction(token) => self.load_function(token),
            LoadVirtualFunction(token) => self.load_virtual_function(token),

            LoadIndirect(ty) => self.load_indirect(self.operand_type(ty)?),
            LocalAlloc => self.allocate_on_stack(),
            LoadField(token) => self.load_field(self.resolve_field(token)?),
            LoadFieldAddress(token) => self.field_address(self.resolve_field(token)?),
            LoadStatic(token) => {
                let field = self.resolve_field(token)?;
                self.cached_lambda(field, position)
                    .map_or_else(|| self.emit.load_static(field, self.prefixes.volatile), Ok)
            }
            LoadStaticAddress(token) => self.emit.static_field(self.resolve_field(token)?).map(Place::byref),

            NewArray(token) => self.with_type(token, |this, length, element| this.emit.new_vector(element, length)),
            LoadLength => self.load_length(),
            LoadElement(ty) => {
                self.element(self.operand_type(ty)?).and_then(|(_, element)| self.load_as_given(element))
            }
            LoadElementAddress(token) => self.element_address(self.resolve_type(token)?),

            Box(token) => self.with_type(token, |this, value, ty| this.box_value(value, ty, token)),
            Unbox(token) => self.with_type(token, |this, value, ty| this.emit.unbox(value, ty).map(Place::byref)),
            UnboxAny(token) => self.with_type(token, |this, value, ty| this.emit.unbox_any(value, ty)),
            CastClass(token) => self.with_type(token, |this, value, ty| this.emit.cast(value, ty)),
            IsInstance(token) => self.with_type(token, |this, value, ty| this.emit.is_instance(value, ty)),

            MakeRefAny(token) => self.with_type(token, Self::make_typed_reference),
            RefAnyValue(token) => self.with_type(token, Self::typed_reference_value),
            RefAnyType => self.typed_reference_type(),
            ArgList => Err(Problem::VarArgs),
            _ => unreachable!("{instruction:?} gives no value, and has been handled"),
        }
    }

    fn with_type(
        &mut self,
        token: Token,
        import: impl FnOnce(&mut Self, Value, TypeId) -> Result<Value>,
    ) -> Result<Value> {
        let (ty, value) = (self.resolve_type(token)?, self.pop()?);
        if ty == TypeId::VOID {
            return invalid!("the instruction cannot apply to void");
        }
        import(self, value, ty)
    }

    /// Generic code may box a `ref struct` just to test or unbox it, which makes no object.
    fn box_value(&mut self, value: Value, ty: TypeId, token: Token) -> Result<Value> {
        if token.table() != Some(Table::TypeSpec) && self.emit.types.is_byref_like(ty) {
            return invalid!("{} cannot be boxed", self.emit.types.type_display(ty));
        }
        self.emit.box_value(value, ty)
    }

    fn operand_type(&self, operand: TypeOperand) -> Result<TypeId> {
        match operand {
            TypeOperand::Primitive(primitive) => Ok(TypeId::primitive(primitive)),
            TypeOperand::Type(token) => self.resolve_type(token),
        }
    }

    fn resolve_field(&self, token: Token) -> Result<FieldId> {
        Ok(self.emit.types.resolve_field(self.source.context, token)?)
    }

    fn duplicate(&mut self) -> Result<()> {
        let value = self.pop()?;
        let shared = match value.kind {
            Kind::Struct(_) if value.fact == Fact::Unknown => value.knowing(Fact::Borrowed),
            _ => value.shared(),
        };
        self.hold_temporary(shared);
        self.stack.extend([shared, shared]);
        Ok(())
    }

    fn convert(&mut self, mut to: Primitive, checked: bool, unsigned_source: bool, position: usize) -> Result<Value> {
        // CIL has no unsigned conversion to float32. The JIT takes this pair as one, which rounds only once.
        let next = self.source.code.get(position + 1).map(|(_, instruction)| instruction);
        if to == Primitive::F64
            && unsigned_source
            && matches!(next, Some(Instruction::Convert { to: Primitive::F32, .. }))
        {
            to = Primitive::F32;
        }
        let value = self.pop()?;
        self.emit.convert(value, to, checked, unsigned_source)
    }

    fn load_token(&mut self, token: Token) -> Result<Value> {
        match self.emit.types.resolve_token(self.source.context, token)? {
            TokenTarget::Type(ty) => self.emit.runtime_type_handle(ty),
            TokenTarget::Field(field) => self.emit.runtime_field_handle(field),
            TokenTarget::Method(method) => self.emit.runtime_method_handle(method),
        }
    }

    fn load_indirect(&mut self, ty: TypeId) -> Result<Value> {
        let pointer = self.pop()?;
        let place = self.emit.pointee(pointer, ty)?;
        self.load_as_given(place.volatile(self.prefixes.volatile))
    }

    /// `ldind.ref` and `ldelem.ref` load a reference of any class, and not one that is only known to be an `object`.
    fn load_as_given(&mut self, place: Place) -> Result<Value> {
        let value = self.emit.load(place)?;
        Ok(if place.ty == TypeId::OBJECT { value.knowing(Fact::Unknown) } else { value })
    }

    fn store_indirect(&mut self, ty: TypeId) -> Result<()> {
        let [pointer, value] = self.pop_for_write()?;
        let place = self.emit.pointee(pointer, ty)?;
        self.emit.store(place.volatile(self.prefixes.volatile), value)?;
        self.hold_variable_at(pointer)
    }

    fn copy_block(&mut self) -> Result<()> {
        let [to, from, size] = self.pop_for_write()?;
        self.fence_if_volatile(Fence::Release);
        self.emit.copy_block(to, from, size)?;
        self.fence_if_volatile(Fence::Acquire);
        Ok(())
    }

    fn init_block(&mut self) -> Result<()> {
        let [to, byte, size] = self.pop_for_write()?;
        self.fence_if_volatile(Fence::Release);
        self.emit.fill_block(to, byte, size)
    }

    fn fence_if_volatile(&mut self, fence: Fence) {
        if self.prefixes.volatile {
            self.emit.ir.effect(Op::Fence(fence));
        }
    }

    fn copy_object(&mut self, ty: TypeId) -> Result<()> {
        let value = self.load_indirect(ty)?;
        self.stack.push(value);
        self.store_indirect(ty)
    }

    fn init_object(&mut self, ty: TypeId) -> Result<()> {
        let [pointer] = self.pop_for_write()?;
        let place = self.emit.pointee(pointer, ty)?;
        self.emit.clear(place)?;
        self.hold_variable_at(pointer)
    }

    fn allocate_on_stack(&mut self) -> Result<Value> {
        let size = self.pop()?;
        if !self.stack.is_empty() || self.source.regions.is_in_handler(self.emit.ir.at.offset.0) {
            return invalid!("localloc needs a stack that holds only the size, outside any handler");
        }
        let size = self.emit.unsigned_size(size)?;
        let ir = &mut self.emit.ir;
        if size.as_unsigned().is_none_or(|size| size > MAX_INLINED_LOCALLOC) {
            ir.function.inlining = Inlining::Never;
        }
        let address = match size.as_unsigned() {
            Some(size @ 1..=MAX_SLOT_LOCALLOC) if !self.flow.may_be_in_loop => {
                Operand::Slot(ir.memory_slot(size as u32, 16))
            }
            _ => {
                let (block, is_empty) = (ir.value(Op::StackAlloc(size), Ty::Ptr), ir.is_zero(size));
                ir.select(is_empty, Operand::NULL, block)
            }
        };
        if self.source.body.init_locals {
            ir.effect(Op::Fill { to: address, byte: Operand::int(Ty::I8, 0), size });
        } else {
            self.emit.leave_arbitrary(address);
        }
        Ok(Value::native(address))
    }

    /// The instance forms of the field instructions also accept a static field, and ignore the object.
    fn any_field(&mut self, owner: Value, field: FieldId) -> Result<Place> {
        let place = if self.emit.types.is_static_field(field) {
            self.emit.static_field(field)
        } else {
            self.emit.field(owner, field)
        };
        Ok(place?.volatile(self.prefixes.volatile))
    }

    fn load_field(&mut self, field: FieldId) -> Result<Value> {
        let owner = self.pop()?;
        let place = self.any_field(owner, field)?;
        self.emit.load_field(owner, field, place)
    }

    fn field_address(&mut self, field: FieldId) -> Result<Value> {
        let owner = self.pop()?;
        let kind = if owner.kind == Kind::NativeInt { Kind::NativeInt } else { Kind::Byref };
        Ok(Value { kind, ..self.any_field(owner, field)?.byref() })
    }

    fn store_field(&mut self, field: FieldId) -> Result<()> {
        let [owner, value] = self.pop_for_write()?;
        let place = self.any_field(owner, field)?;
        self.emit.note_use(value, place.ty)?;
        self.emit.store(place, value)?;
        if self.emit.types.contains_references(place.ty)? { self.hold_variable_at(owner) } else { Ok(()) }
    }

    fn store_static(&mut self, field: FieldId) -> Result<()> {
        let value = self.pop()?;
        let place = self.emit.static_field(field)?;
        self.emit.note_use(value, place.ty)?;
        self.emit.store(place.volatile(self.prefixes.volatile), value)
    }

    fn load_length(&mut self) -> Result<Value> {
        let array = self.pop()?;
        let object = self.emit.array_object(array)?;
        let length = self.emit.length(object);
        Ok(Value::native(self.emit.ir.resize(length, Ty::I64, false)))
    }

    /// Pops an array and an index. Gives the array and the element.
    fn element(&mut self, ty: TypeId) -> Result<(Value, Place)> {
        let [array, index] = self.pop_array()?;
        let array = self.emit.as_reference(array)?;
        Ok((array, self.emit.element(array, index, ty)?))
    }

    fn element_address(&mut self, ty: TypeId) -> Result<Value> {
        let (array, element) = self.element(ty)?;
        if !self.prefixes.readonly {
            self.emit.require_element_type(array, ty)?;
        }
        Ok(element.byref())
    }

    fn store_element(&mut self, ty: TypeId) -> Result<()> {
        let value = self.pop()?;
        let (array, element) = self.element(ty)?;
        self.emit.store_element(array, element, value)
    }

    fn make_typed_reference(&mut self, address: Value, ty: TypeId) -> Result<Value> {
        let handle = Value::native(self.emit.type_handle(ty));
        // Its target may be boxed through `TypedReference.ToObject`.
        self.emit.construct_later(ty);
        self.emit.struct_with(TypeId::TYPED_REFERENCE, &[("_value", address), ("_type", handle)])
    }

    fn typed_reference_value(&mut self, reference: Value, ty: TypeId) -> Result<Value> {
        let actual = self.emit.read_field(reference, TypeId::TYPED_REFERENCE, "_type")?;
        let (actual, expected) = (self.emit.coerce(actual, Ty::Ptr)?, self.emit.type_handle(ty));
        let differs = self.emit.ir.compare(Predicate::Ne, actual, expected);
        self.emit.when(differs, None, |emit| emit.throw_with(Helper::ThrowInvalidTypedReference, &[]))?;
        Ok(self.emit.read_field(reference, TypeId::TYPED_REFERENCE, "_value")?.knowing(Fact::Unknown))
    }

    fn typed_reference_type(&mut self) -> Result<Value> {
        let reference = self.pop()?;
        let types = self.emit.types;
        let handle = self.emit.read_field(reference, TypeId::TYPED_REFERENCE, "_type")?;
        self.emit.evaluate(types.find_method(types.known().runtime_type_handle, "FromIntPtr", 1)?, &[handle])
    }
}
