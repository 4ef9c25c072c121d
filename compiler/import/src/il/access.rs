//! The instructions for which the JIT checks access. One that may not use its operand throws when it is reached, and the
//! rest of its method runs. Other instructions, `ldtoken` among them, may name anything, and so may a `DynamicMethod`.

use cilc_metadata::Instruction;
use cilc_types::TokenTarget;

use super::Walker;
use crate::error::Result;

impl Walker<'_> {
    /// Emits a throw in the place of an instruction that is refused, and says whether it did.
    pub(super) fn refuse_access(&mut self, instruction: &Instruction) -> Result<bool> {
        use Instruction::*;
        let (types, context, caller) = (self.emit.types, self.source.context, self.source.method);
        if !types.is_checked(context.assembly) || context.scope.is_some() {
            return Ok(false);
        }
        let (token, target) = match *instruction {
            Call(token) | CallVirtual(token) | NewObject(token) | LoadFunction(token) | LoadVirtualFunction(token) => {
                (token, TokenTarget::Method(types.resolve_method(context, token)?))
            }
            LoadField(token)
            | LoadFieldAddress(token)
            | StoreField(token)
            | LoadStatic(token)
            | LoadStaticAddress(token)
            | StoreStatic(token) => (token, TokenTarget::Field(types.resolve_field(context, token)?)),
            NewArray(token) | Box(token) | Unbox(token) | UnboxAny(token) | CastClass(token) | IsInstance(token)
            | MakeRefAny(token) => (token, TokenTarget::Type(self.resolve_type(token)?)),
            _ => return Ok(false),
        };
        if types.may_access(types.method_owner(caller), context, token, target) {
            return Ok(false);
        }
        self.require_exact_method()?;
        let class = match target {
            TokenTarget::Method(_) => "System.MethodAccessException",
            TokenTarget::Field(_) => "System.FieldAccessException",
            TokenTarget::Type(_) => "System.TypeAccessException",
        };
        self.emit.throw_new(class, Some(&types.describe_refused_access(caller, target))).and(Ok(true))
    }
}
