//! A call that stands for what LLVM has no instruction for. It steers the optimiser, and is gone before code generation.

use inkwell::attributes::AttributeLoc;

use super::Workspace;
use super::effects::{Effects, Permission};
use crate::Result;

/// Follows the store of a reference, and reads all memory. See `passes::publication`.
pub const PUBLISH: &str = "cilc.publish";

pub fn publish(workspace: &Workspace) -> Result {
    let marker = workspace.module.get_function(PUBLISH).unwrap_or_else(|| {
        let (marker, annotations) = (workspace.runtime_function(PUBLISH, &[], &[]), &workspace.annotations);
        // A call that wrote nothing would be deleted.
        let effects = Effects::everywhere(Permission::Read).on_hidden_memory(Permission::ReadWrite);
        let attributes = [effects.attribute(annotations), annotations.flag("nounwind"), annotations.flag("willreturn")];
        attributes.into_iter().for_each(|attribute| marker.add_attribute(AttributeLoc::Function, attribute));
        marker
    });
    workspace.builder.build_call(marker, &[], "")?;
    Ok(())
}
