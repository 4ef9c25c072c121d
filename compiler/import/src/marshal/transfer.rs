//! Calls the methods of a marshaller. `IMarshaller<T>` in the runtime's C# says what each does.

use cilc_ir::{CheckKind, Operand};
use cilc_items::Code;
use cilc_metadata::{ArithmeticOp, Overflow, Primitive};
use cilc_types::TypeId;

use super::plan::Length;
use super::{Extra, Marshaller, support_type};
use crate::emit::{Emitter, Kind, Place, Value};
use crate::error::Result;

/// `Transfer.ScratchSize`.
const SCRATCH_SIZE: u32 = 256;

/// One value's managed variable, and the `Transfer` that describes its native form.
#[derive(Clone, Copy)]
pub struct Transfer {
    class: TypeId,
    state: Place,
    pub managed: Value,
    pub native: Operand,
}

impl Transfer {
    /// `cleanup` is the byref for `Transfer.Cleanup`.
    pub fn new(
        emit: &mut Emitter,
        marshaller: &Marshaller,
        managed: Value,
        native: Operand,
        cleanup: Option<Value>,
    ) -> Result<Transfer> {
        let mut fields = vec![
            ("Address", Value::native(native)),
            ("Count", Value::int32(marshaller.count as i32)),
            ("Stride", Value::int32(marshaller.stride as i32)),
        ];
        fields.extend(cleanup.map(|cleanup| ("Cleanup", cleanup)));
        match marshaller.extra {
            Extra::Scratch => {
                fields.push(("Scratch", Value::native(Operand::Slot(emit.ir.memory_slot(SCRATCH_SIZE, 8)))))
            }
            Extra::Custom(class, cookie) => fields.push(("Prepared", custom_marshaler(emit, class, cookie)?)),
            Extra::Nothing | Extra::Cleanup => {}
        }
        let ty = support_type(emit.cx, "Transfer", &[])?;
        let state = emit.struct_with(ty, &fields)?;
        Ok(Transfer { class: marshaller.class, state: emit.struct_place(state, ty)?, managed, native })
    }

    pub fn has(&self, emit: &Emitter, step: &str) -> bool {
        emit.types.methods_named(self.class, step).next().is_some()
    }

    /// Does nothing if the marshaller has no such step.
    pub fn run(&self, emit: &mut Emitter, step: &str) -> Result<()> {
        let Some(method) = emit.types.methods_named(self.class, step).next() else { return Ok(()) };
        let args = [self.managed, self.state.byref()];
        emit.call(method, &args[args.len() - emit.types.param_count(method)..]).map(drop)
    }

    /// Sets the length of an array that comes from native code, given the arguments of the call.
    pub fn measure(&self, emit: &mut Emitter, length: Option<Length>, args: &[Value]) -> Result<()> {
        let Some(Length { constant, param }) = length else { return Ok(()) };
        let mut count = Value::int32(constant as i32);
        if let Some((index, ty)) = param {
            let mut given = args[index];
            if given.kind == Kind::Byref {
                let place = emit.pointee(given, ty)?;
                given = emit.load(place)?;
            }
            let is_unsigned = [TypeId::U32, TypeId::U64, TypeId::USIZE].contains(&ty);
            let given = emit.convert(given, Primitive::I32, true, is_unsigned)?;
            count = emit.arithmetic(ArithmeticOp::Add(Overflow::CheckSigned), given, count)?;
        }
        let field = emit.named_field(self.state.byref(), self.state.ty, "Count")?;
        emit.store(field, count)
    }
}

fn custom_marshaler(emit: &mut Emitter, class: TypeId, cookie: &str) -> Result<Value> {
    let types = emit.types;
    let declaring = types.ancestors(class).find(|&ty| types.methods_named(ty, "GetInstance").next().is_some());
    let factory = types.find_method_with_params(declaring.unwrap_or(class), "GetInstance", &[TypeId::STRING])?;
    let cached = types.find_method(support_type(emit.cx, "CustomInstance", &[class])?, "For", 2)?;
    emit.evaluate(cached, &[emit.text(cookie), Value::native(emit.symbol(Code::Method(factory)))])
}

/// The address in a `ref` argument whose target is to be converted.
pub fn require_target(emit: &mut Emitter, reference: Value) -> Result<Operand> {
    let is_null = emit.ir.is_zero(reference.operand);
    emit.check(CheckKind::Null, is_null)?;
    Ok(reference.operand)
}

/// A variable that starts as the default of its type.
pub fn cleared_variable(emit: &mut Emitter, ty: TypeId) -> Result<Place> {
    let place = emit.temporary(ty)?;
    emit.clear(place)?;
    Ok(place)
}
