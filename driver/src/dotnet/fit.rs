//! Checks that a patch of the framework still has every private member that cilc's runtime replaces or uses.

use cilc_framework::{Bindings, ProgramKind};
use cilc_metadata::{MemberRefRow, Row, TypeRefRow};
use cilc_types::{AssemblyId, GenericContext, TypeId, TypeSystem};

/// Says what is wrong with the framework assemblies that are loaded so far. `names` are those of them all.
pub fn check_replacements(types: &TypeSystem, support: AssemblyId, names: &[String]) -> Result<(), String> {
    let loaded = || Vec::from_iter(types.loaded_assemblies().filter(|&it| it != support && types.is_framework(it)));
    for kind in [ProgramKind::Closed, ProgramKind::Open] {
        let bindings = Bindings::new(types, support, &[], kind).map_err(|cause| cause.to_string())?;
        if bindings.unmatched_so_far(&loaded()).is_ok_and(|problems| problems.is_empty()) {
            continue;
        }
        // Opening every assembly is slow, so it is done only to make sure that the member is in none of them.
        names.iter().for_each(|name| _ = types.load_assembly(name));
        let problems = bindings.unmatched(&loaded()).map_err(|cause| cause.to_string())?;
        if !problems.is_empty() {
            return Err(problems.join("; "));
        }
    }
    Ok(())
}

/// Says which type or member the runtime's code refers to in vain. It refers only to the core library.
pub fn check_uses(types: &TypeSystem, support: AssemblyId) -> Result<(), String> {
    // Whether a generic type has a member does not depend on its arguments.
    let context = GenericContext {
        type_args: &[TypeId::OBJECT; 8],
        method_args: &[TypeId::OBJECT; 8],
        ..GenericContext::of(support)
    };
    let metadata = types.metadata(support);
    let classes = metadata.rows::<TypeRefRow>().map(Row::token);
    let mut references = classes.chain(metadata.rows::<MemberRefRow>().map(Row::token));
    references.try_for_each(|token| types.resolve_token(context, token).map(drop).map_err(|cause| cause.to_string()))
}
