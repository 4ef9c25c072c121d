//! SIMD: the portable vector classes, and the x86 instruction sets.
//!
//! A call becomes an [`Operation`] on IR operands, which is lowered by the method's name and the types of its lanes, so
//! that one rule serves every overload and every width. A portable method without a rule runs its own CIL, which
//! comes down to methods that have one. The x86 methods have no such code: their CIL calls itself.

mod conversions;
mod geometry;
mod lanewise;
mod operation;
mod portable;
mod shuffle;
mod x86;

use cilc_target::Feature;

use self::operation::Operation;
use super::{DECLINED, DONE, Expansion, Site, gives, gives_bool};
use crate::emit::{Author, Emitter, Value};
use crate::repr::{Repr, Scalar};

pub fn declares(namespace: &str, class: &str) -> bool {
    namespace.starts_with("System.Runtime.Intrinsics")
        || matches!((namespace, class), ("System.Numerics", "Vector" | "Vector`1") | ("System", "ThrowHelper"))
}

pub fn expand(emit: &mut Emitter, site: &Site, namespace: &str, class: &str) -> Expansion {
    // The generic vectors implement `ISimdVector` explicitly, under qualified names.
    let name = site.name.rsplit('.').next().unwrap_or(site.name);
    match (class.trim_end_matches("`1"), name) {
        _ if namespace.starts_with("System.Runtime.Intrinsics.") => x86::expand(emit, site, namespace),
        ("ThrowHelper", _) => element_check(site),
        ("Vector" | "Vector128", "get_IsHardwareAccelerated") => gives_bool(true),
        ("Vector256", "get_IsHardwareAccelerated") => gives_bool(emit.cx.options.features.has(Feature::Avx2)),
        ("Vector512", "get_IsHardwareAccelerated") => {
            // The run-time compiler takes these a lane at a time. The framework allows for answers that differ from
            // method to method, as they do between its precompiled code and the JIT's.
            let would_be_slow = emit.author == Author::Framework && !emit.cx.environment.is_ahead_of_time();
            gives_bool(emit.cx.options.features.has_avx512() && !would_be_slow)
        }
        ("Vector64", "get_IsHardwareAccelerated") => gives_bool(false),
        ("Vector" | "Vector128" | "Vector256" | "Vector512", _) => portable_method(emit, site, name),
        _ => DECLINED,
    }
}

fn portable_method(emit: &mut Emitter, site: &Site, name: &str) -> Expansion {
    if let ("get_Count" | "get_ElementCount", Repr::Scalar(vector)) = (name, emit.cx.repr(site.owner)?) {
        return if vector.ty.is_vector() { gives(Value::int32(vector.ty.lane_count() as i32)) } else { DECLINED };
    }
    match Operation::new(emit, site)? {
        Some(operation) if operation.ty.is_vector() => operation.lower(|operation| operation.portable(name)),
        Some(_) => DECLINED,
        None => geometry::expand(emit, site),
    }
}

/// Most vector methods start by checking their element type.
fn element_check(site: &Site) -> Expansion {
    let is_check = site.name.starts_with("ThrowForUnsupported") && site.name.ends_with("BaseType");
    if is_check && matches!(site.type_args, &[element] if Scalar::lane(element).is_some()) { DONE } else { DECLINED }
}
