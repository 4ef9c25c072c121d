//! Calls that stand for what LLVM has no instruction for. They steer the optimiser, and are gone before code generation.

use cilc_ir::Ty;
use inkwell::attributes::AttributeLoc;
use inkwell::values::FunctionValue;

use super::Workspace;
use super::effects::{CAPTURES_NONE, Effects, Permission};
use crate::Result;
use crate::raw::Node;

/// Follows the store of a reference, and reads all memory. See `passes::publication`.
pub const PUBLISH: &str = "cilc.publish";
/// Stores its second argument to the slot that is its first, without letting it escape. See `passes::holds`.
pub const HOLD: &str = "cilc.hold";

pub fn publish(workspace: &Workspace) -> Result {
    let marker = declare(workspace, PUBLISH, &[], Effects::everywhere(Permission::Read));
    workspace.builder.build_call(marker, &[], "")?;
    Ok(())
}

pub fn hold<'ctx>(workspace: &Workspace<'ctx>, slot: Node<'ctx>, object: Node<'ctx>) -> Result {
    let marker = declare(workspace, HOLD, &[Ty::Ptr; 2], Effects::NONE.on_arguments(Permission::Write));
    workspace.builder.build_call(marker, &[slot.pointer().into(), object.pointer().into()], "")?;
    Ok(())
}

pub fn is_marker(node: Node) -> bool {
    node.calls(PUBLISH) || node.calls(HOLD)
}

fn declare<'ctx>(workspace: &Workspace<'ctx>, name: &str, params: &[Ty], effects: Effects) -> FunctionValue<'ctx> {
    workspace.module.get_function(name).unwrap_or_else(|| {
        let (marker, annotations) = (workspace.runtime_function(name, params, &[]), &workspace.annotations);
        let attributes = [
            // A call that wrote nothing would be deleted.
            effects.on_hidden_memory(Permission::ReadWrite).attribute(annotations),
            annotations.flag("nounwind"),
            annotations.flag("willreturn"),
            workspace.context.create_string_attribute("call-inline-cost", "0"),
        ];
        attributes.into_iter().for_each(|attribute| marker.add_attribute(AttributeLoc::Function, attribute));
        if name == HOLD {
            // Two holds must not become one whose slot is chosen at run time.
            marker.add_attribute(AttributeLoc::Function, annotations.flag("nomerge"));
            marker.add_attribute(AttributeLoc::Param(1), annotations.flag("readnone"));
            (0..2).for_each(|param| {
                marker.add_attribute(AttributeLoc::Param(param), annotations.attribute("captures", CAPTURES_NONE))
            });
        }
        marker
    })
}
