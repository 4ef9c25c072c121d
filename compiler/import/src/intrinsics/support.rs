//! `Cilc.Intrinsics`: what the runtime's own C# asks of the compiler.

use cilc_abi::object::STRING_DATA_OFFSET;
use cilc_ir::{MachineOp, Op, Ty};
use cilc_items::{Code, DataItem, Item, Selector};
use cilc_types::TypeId;

use super::{DECLINED, Expansion, Site, gives, gives_bool};
use crate::emit::{Emitter, Expanded, Kind, Value};
use crate::error::invalid;

pub fn expand(emit: &mut Emitter, site: &Site) -> Expansion {
    let address = match (site.name, site.type_args, site.args) {
        ("Program", ..) => emit.symbol(DataItem::Program),
        ("Literals", ..) => emit.symbol(DataItem::Literals),
        ("MethodTableOf", &[ty], _) => emit.type_handle(ty),
        ("ArrayTemplate", _, &[vector]) => {
            let [for_vectors, for_others] = [true, false].map(|vector| emit.symbol(DataItem::ArrayTemplate { vector }));
            let vector = emit.truth(vector)?;
            emit.ir.select(vector, for_vectors, for_others)
        }
        ("RuntimeCallback", _, &[method]) => match emit.item_of(method.operand) {
            Some(Item::Code(Code::Method(method))) => emit.symbol(Code::RuntimeEntry(method)),
            _ => return invalid!("RuntimeCallback needs the address of a method as its argument"),
        },
        ("MulticastInvoker", _, &[delegate]) => {
            let (object, selector) = (emit.dereference(delegate)?, emit.cx.symbol(Selector::MulticastInvoker));
            emit.ir.value(Op::Dispatch { object, selector, receiver: None }, Ty::Ptr)
        }
        ("Allocate", &[ty], _) => return emit.require_exact(&[ty]).and_then(|()| gives(emit.allocate(ty)?)),
        ("AllocateString", _, &[length]) => {
            let (method_table, length) = (emit.type_handle(TypeId::STRING), emit.coerce(length, Ty::I32)?);
            let string = Op::NewArray { method_table, length, element_size: 2, header_size: STRING_DATA_OFFSET + 2 };
            return gives(Value::instance(emit.ir.value(string, Ty::Ptr), TypeId::STRING));
        }
        ("LoadPastEnd", _, &[start]) => {
            let address = emit.dereference(start)?;
            let bytes = emit.ir.value(Op::Machine(MachineOp::LoadPastEnd, vec![address]), Ty::vector(Ty::I8, 32));
            return gives(Value::new(Kind::Vector, bytes));
        }
        ("Finalize", _, &[object]) => {
            let mut args = [object];
            let callee = emit.virtual_callee(emit.types.find_method(TypeId::OBJECT, "Finalize", 0)?, &mut args)?;
            return emit.invoke(callee, &args).map(Expanded::To);
        }
        ("MayBeAborted", ..) => return gives_bool(emit.cx.may_be_aborted()),
        ("BuildHasAbortPolls", ..) => return gives_bool(emit.cx.bindings.polls_for_aborts()),
        ("InitializeModule", ..) => {
            emit.initialize_module(emit.cx.read_input());
            return super::DONE;
        }
        ("RunMain", _, &[args, exit_code]) => return run_main(emit, args, exit_code),
        _ => return DECLINED,
    };
    gives(Value::native(address).not_null())
}

fn run_main(emit: &mut Emitter, args: Value, exit_code: Value) -> Expansion {
    let (types, input) = (emit.types, emit.cx.read_input());
    let Some(main) = types.entry_point(input) else { return invalid!("the assembly has no entry point") };
    emit.initialize_module(input);
    let result = emit.call(main, &[args][..types.param_count(main).min(1)])?;
    let place = emit.pointee(exit_code, TypeId::I32)?;
    emit.store(place, result.unwrap_or(Value::int32(0)))?;
    gives_bool(result.is_some())
}
