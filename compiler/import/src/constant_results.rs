//! Finds the methods that only return a constant. Such getters guard most of the framework's alternative code paths.

use cilc_framework::Binding;
use cilc_ir::{Function, Operand, Terminator};
use cilc_items::Code;
use cilc_metadata::flags;
use cilc_types::MethodId;

use crate::context::Context;
use crate::emit::{DECLINED, Emitter, Expansion, gives};
use crate::stubs;

/// Methods with more CIL than this are not examined.
const MAX_METHOD_BYTES: usize = 512;

/// Replaces a call by its result, if that is a constant.
pub fn expand(emit: &mut Emitter, method: MethodId) -> Expansion {
    let Some(constant) = emit.cx.constant_result(method) else { return DECLINED };
    let (ty, passing) = &emit.cx.shape(method)?.result;
    let result = emit.receive(*ty, passing, &mut [constant].into_iter())?;
    gives(emit.with_exact_class(result))
}

impl Context<'_> {
    /// The number or object that a method returns, if it does nothing else.
    fn constant_result(&self, method: MethodId) -> Option<Operand> {
        let (candidates, results) = (&self.may_be_constant, &self.constant_results);
        if self.is_interpreting()
            || !*candidates.borrow_mut().entry(method).or_insert_with(|| self.may_be_constant(method))
        {
            return None;
        }
        results.answer(method, || {
            let function = stubs::build(self, &Code::Method(method)).ok()?.function;
            let entry = &function.blocks[Function::ENTRY];
            let Terminator::Return(results) = &entry.terminator else { return None };
            results
                .first()
                .copied()
                .filter(|result| entry.insts.is_empty() && matches!(result, Operand::Const(..) | Operand::Symbol(_)))
        })
    }

    /// Only replaced methods and static ones without parameters are examined.
    fn may_be_constant(&self, method: MethodId) -> bool {
        let types = self.types;
        let is_word = |ty| types.scalar(ty).is_some() || types.is_reference_type(ty);
        types.method_impl_flags(method) & flags::method_impl::NO_INLINING == 0
            && types.signature(method).is_ok_and(|signature| is_word(signature.return_type))
            && (types.is_static(method) && types.param_count(method) == 0
                || matches!(self.bindings.binding(method), Ok(Binding::Replaced(_) | Binding::Constant(_))))
            && types.body(method).is_ok_and(|body| body.is_none_or(|body| body.code.len() <= MAX_METHOD_BYTES))
    }
}
