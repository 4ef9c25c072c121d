//! Hardware intrinsics. No instruction set reports itself supported, so the framework takes its scalar paths.

use super::{DECLINED, Expansion, Site, gives_bool};
use crate::emit::Emitter;

pub fn declares(namespace: &str, class: &str) -> bool {
    namespace.starts_with("System.Runtime.Intrinsics") || (namespace, class) == ("System.Numerics", "Vector")
}

pub fn expand(emit: &mut Emitter, site: &Site, namespace: &str) -> Expansion {
    let is_instruction_set = namespace.starts_with("System.Runtime.Intrinsics.");
    match site.name {
        "get_IsHardwareAccelerated" => gives_bool(false),
        "get_IsSupported" if is_instruction_set => gives_bool(false),
        _ if is_instruction_set => {
            emit.throw_new("System.PlatformNotSupportedException", None)?;
            let result = emit.types.signature(site.method)?.return_type;
            Ok(Some((result != cilc_types::TypeId::VOID).then(|| emit.default_value(result)).transpose()?))
        }
        _ => DECLINED,
    }
}
