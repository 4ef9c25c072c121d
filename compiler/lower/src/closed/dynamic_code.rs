//! A closed program tells the framework that it cannot generate code. Its own code hears what `dotnet` would say, and
//! makes the program open if it goes on to ask for some.

use cilc_import::{Emitter, Value};
use cilc_types::{MethodId, TypeId};

use super::Result;

/// The member of `RegexOptions`.
const COMPILED: i64 = 0x8;

pub fn expand(emit: &mut Emitter, caller: MethodId, callee: MethodId, args: &[Value]) -> Result<Option<Value>> {
    let types = emit.types;
    let is_platform = |method| emit.cx.is_platform(types.method_assembly(method));
    if is_platform(caller) || !is_platform(callee) || !emit.cx.bindings.allows_dynamic_code() {
        return Ok(None);
    }
    let compiles = |(&ty, arg): (&TypeId, &Value)| {
        types.type_name(ty) == "RegexOptions" && arg.operand.as_signed().is_some_and(|options| options & COMPILED != 0)
    };
    match (types.type_name(types.method_owner(callee)), types.method_name(callee)) {
        ("RuntimeFeature", "get_IsDynamicCodeSupported" | "get_IsDynamicCodeCompiled") => {
            return Ok(Some(Value::int32(1)));
        }
        ("Regex", _) if types.signature(callee)?.params.iter().rev().zip(args.iter().rev()).any(compiles) => {
            emit.call(types.find_method(emit.cx.support_type("Demands")?, "Metadata", 0)?, &[])?;
        }
        _ => {}
    }
    Ok(None)
}
