//! Methods that are expanded where they are called: those that have no usable CIL, and those whose results decide
//! which code is reachable. An expansion may decline, but only before it has emitted anything.

mod atomics;
mod callers;
mod math;
mod objects;
mod simd;
mod support;
mod type_queries;
mod unsafe_ops;

use cilc_items::{DataItem, Helper, Item};
use cilc_metadata::{Instruction, flags};
use cilc_types::{AssemblyId, MethodId};

pub use self::callers::expand_for_caller;
pub use self::type_queries::known_type;
use crate::emit::{DECLINED, DONE, Emitter, Expanded, Expansion, Site, Value, gives, gives_bool};

pub fn expand(emit: &mut Emitter, method: MethodId, args: &[Value]) -> Expansion {
    let types = emit.types;
    let assembly = types.method_assembly(method);
    if !emit.cx.is_platform(assembly) {
        return DECLINED;
    }
    let owner = types.method_owner(method);
    let site = Site { method, owner, name: types.method_name(method), type_args: types.method_args(method), args };
    let outermost = std::iter::successors(Some(owner), |&ty| types.declaring_type(ty)).last().unwrap_or(owner);
    let expansion = match (types.type_namespace(outermost), types.type_name(owner)) {
        ("System", "SR") => resource_string(emit, &site, assembly)?,
        ("Cilc.Marshalling", "Generated") => crate::marshal::expand(emit, &site)?,
        ("Cilc", "Intrinsics") => support::expand(emit, &site)?,
        _ if assembly != AssemblyId::CORELIB => Expanded::Declined,
        ("System.Runtime.CompilerServices", "Unsafe") => unsafe_ops::expand(emit, &site)?,
        ("System.Threading", "Interlocked" | "Volatile" | "Thread") => atomics::expand(emit, &site)?,
        ("System", "Math" | "MathF" | "Double" | "Single") => math::floating(emit, &site)?,
        ("System.Numerics", "BitOperations") | ("System.Buffers.Binary", "BinaryPrimitives") => {
            math::bits(emit, &site)?
        }
        ("System", "Type" | "RuntimeType") => type_queries::expand(emit, &site)?,
        (namespace, class) if simd::declares(namespace, class) => simd::expand(emit, &site, namespace, class)?,
        (_, class) => objects::expand(emit, &site, class)?,
    };
    if let Expanded::Declined = expansion { field_getter(emit, &site) } else { Ok(expansion) }
}

/// Messages become literals, which keeps `ResourceManager` out of the program.
fn resource_string(emit: &mut Emitter, site: &Site, assembly: AssemblyId) -> Expansion {
    let ("GetResourceString", [key, ..]) = (site.name, site.args) else { return DECLINED };
    let Some(Item::Data(DataItem::Literal(key))) = emit.item_of(key.operand) else { return DECLINED };
    let Some(text) = emit.cx.bindings.resource_string(assembly, &String::from_utf16_lossy(&key)) else {
        return DECLINED;
    };
    let Some(test) = emit.cx.bindings.resource_key_test(site.owner) else { return gives(emit.text(text)) };
    let choices = [emit.evaluate(test, &[])?, site.args[0], emit.text(text)];
    gives(emit.evaluate_helper(Helper::KeyOrMessage, &choices)?)
}

/// The framework has thousands of methods that only return a field. The optimiser would inline each, but at a far higher cost.
fn field_getter(emit: &mut Emitter, site: &Site) -> Expansion {
    /// `ldarg.0; ldfld; ret`.
    const GETTER_BYTES: usize = 7;
    let types = emit.types;
    let (&[this], false) = (site.args, types.is_static(site.method)) else { return DECLINED };
    let is_plain = types.method_impl_flags(site.method)
        & (flags::method_impl::NO_INLINING | flags::method_impl::SYNCHRONIZED)
        == 0
        && (types.is_before_field_init(site.owner) || types.static_constructor(site.owner).is_none());
    let Some(body) = types.body(site.method)?.filter(|body| is_plain && body.code.len() == GETTER_BYTES) else {
        return DECLINED;
    };
    let code = cilc_metadata::decode(body.code).unwrap_or_default();
    let [(_, Instruction::LoadArg(0)), (_, Instruction::LoadField(token)), (_, Instruction::Return)] = code[..] else {
        return DECLINED;
    };
    if !matches!(emit.cx.bindings.binding(site.method)?, cilc_framework::Binding::Own) {
        return DECLINED;
    }
    let field = emit.field(this, types.resolve_field(types.context(site.method), token)?)?;
    let (value, declared) = (emit.load(field)?, types.signature(site.method)?.return_type);
    gives(if declared == field.ty { value } else { emit.as_stored(value, declared)? })
}
