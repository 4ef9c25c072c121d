//! Where a method's statements start. `StackFrame.GetILOffset` gives these offsets, as the JIT's map of its code does.

use cilc_ir::IlOffset;
use cilc_metadata::Instruction;
use cilc_types::TypeId;

use super::Walker;
use crate::trace_name;

impl Walker<'_> {
    /// Call it before importing each instruction, prefixes included.
    pub(super) fn note_statement(&mut self, position: usize) {
        let offset = self.source.code[position].0;
        let follows_boundary = || position.checked_sub(1).is_some_and(|previous| self.ends_statement(previous));
        if self.stack.is_empty() || follows_boundary() || self.starts_handler(offset) {
            trace_name::start_statement(&mut self.emit.ir.function, IlOffset(offset));
        }
    }

    /// Whether an instruction does so even if it leaves values on the stack. A constructor counts as returning nothing.
    fn ends_statement(&self, position: usize) -> bool {
        use Instruction::{Call, CallIndirect, CallVirtual, NewArray, NewObject, Nop};
        let (types, context) = (self.emit.types, self.source.context);
        match self.source.code[position].1 {
            Nop | NewObject(_) => true,
            // This spares resolving most calls twice. The offsets of `dotnet`'s optimised framework are rough anyway.
            _ if self.emit.cx.is_precompiled(context.assembly) => false,
            Call(_) | CallVirtual(_) | CallIndirect(_) | NewArray(_) if types.is_debug_build(context.assembly) => true,
            Call(token) | CallVirtual(token) => {
                let signature = types.resolve_method(context, token).and_then(|method| types.signature(method));
                signature.is_ok_and(|signature| signature.return_type == TypeId::VOID)
            }
            _ => false,
        }
    }
}
