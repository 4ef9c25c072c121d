//! `Interlocked` and `Volatile`.

use cilc_ir::{AtomicOp, Fence, Op, Operand};
use cilc_types::TypeKind;

use super::{DECLINED, DONE, Expansion, Site, gives};
use crate::emit::{Emitter, Value};
use crate::repr::Repr;

pub fn expand(emit: &mut Emitter, site: &Site) -> Expansion {
    let fence = match (emit.types.type_name(site.owner), site.name) {
        ("Interlocked", "MemoryBarrier") => Fence::Full,
        ("Volatile", "ReadBarrier") => Fence::Acquire,
        ("Volatile", "WriteBarrier") => Fence::Release,
        // Threads are stopped by a signal, so there is nothing to poll.
        ("Thread", "FastPollGC") => return DONE,
        ("Thread", _) => return DECLINED,
        _ => return access(emit, site),
    };
    emit.ir.effect(Op::Fence(fence));
    DONE
}

fn access(emit: &mut Emitter, site: &Site) -> Expansion {
    let first = emit.types.signature(site.method)?.params.first().map(|&param| emit.types.kind(param));
    let Some(TypeKind::ByRef(ty)) = first else { return DECLINED };
    let Repr::Scalar(scalar) = emit.cx.repr(ty)? else { return DECLINED };
    let location = site.args[0].knowing(crate::emit::Fact::Unknown);
    let op = match (site.name, &site.args[1..]) {
        ("Read", []) => {
            let place = emit.pointee(location, ty)?;
            return gives(emit.load(place.volatile(true))?);
        }
        ("Write", &[value]) => {
            let place = emit.pointee(location, ty)?;
            return emit.store(place.volatile(true), value).and(DONE);
        }
        _ if scalar.ty.uses_vector_register() => return DECLINED,
        ("Exchange" | "ExchangeObject", [_]) => Some(AtomicOp::Exchange),
        ("ExchangeAdd" | "Add", [_]) | ("Increment" | "Decrement", []) => Some(AtomicOp::Add),
        ("And", [_]) => Some(AtomicOp::And),
        ("Or", [_]) => Some(AtomicOp::Or),
        ("CompareExchange" | "CompareExchangeObject", [_, _]) => None,
        _ => return DECLINED,
    };
    let address = emit.dereference(location)?;
    let step = Value::native(Operand::i64(if site.name == "Increment" { 1 } else { -1 }));
    let value = emit.narrow(site.args.get(1).copied().unwrap_or(step), scalar)?;
    let op = match op {
        Some(op) => Op::Atomic { op, address, value },
        None => Op::CompareExchange { address, expected: emit.narrow(site.args[2], scalar)?, value },
    };
    let mut result = emit.ir.value(op, scalar.ty);
    if matches!(site.name, "Add" | "Increment" | "Decrement") {
        result = emit.ir.binary(cilc_ir::BinaryOp::Add, result, value);
    }
    gives(emit.widen(result, scalar, ty))
}
