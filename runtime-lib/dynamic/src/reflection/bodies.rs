//! A method's CIL, locals and exception clauses.

use cilc_metadata::{ClauseKind, ExceptionClause};

use super::{Blob, method_of};
use crate::failure::{Out, Outcome, answer};
use crate::vm;
use crate::words::Words;

#[repr(C)]
struct BodyFacts {
    /// Empty for a method that has no body.
    code: Blob,
    /// For each local, its type and whether it is pinned.
    locals: Words,
    /// For each clause, the words of [`clause_words`].
    clauses: Words,
    locals_token: u32,
    max_stack: u16,
    init_locals: bool,
}

/// `ExceptionHandlingClauseOptions`, the offset and length of the protected range and of the handler, then the token
/// of the class or the offset of the filter.
fn clause_words(clause: &ExceptionClause) -> [usize; 6] {
    let (options, operand) = match clause.kind {
        ClauseKind::Catch(class) => (0, class.0),
        ClauseKind::Filter(offset) => (1, offset),
        ClauseKind::Finally => (2, 0),
        ClauseKind::Fault => (4, 0),
    };
    let ExceptionClause { protected, handler, .. } = clause;
    [options, protected.start, protected.end - protected.start, handler.start, handler.end - handler.start, operand]
        .map(|word| word as usize)
}

#[unsafe(no_mangle)]
extern "C" fn cilc_method_body(handle: usize, facts: Out<BodyFacts>) -> Outcome {
    answer(facts, |vm| {
        let (types, method) = (vm.types, method_of(vm, handle)?);
        let body = types.body(method)?;
        let body = body.as_ref();
        let locals = body.map(|body| types.locals(types.context(method), body)).transpose()?.unwrap_or_default();
        Ok(BodyFacts {
            code: body.map_or(&[][..], |body| body.code).into(),
            locals: locals.iter().flat_map(|local| [vm.handle(local.ty), local.pinned.into()]).collect(),
            clauses: body.iter().flat_map(|body| &body.clauses).flat_map(clause_words).collect(),
            locals_token: body.and_then(|body| body.locals).map_or(0, |token| token.0),
            max_stack: body.map_or(0, |body| body.max_stack),
            init_locals: body.is_some_and(|body| body.init_locals),
        })
    })
}

/// Whether a frame of the method may be in a `finally` block at this IL offset, which is negative if it is unknown.
#[unsafe(no_mangle)]
extern "C" fn cilc_may_be_in_finally(handle: usize, offset: i32) -> bool {
    let holds_offset = |clause: &ExceptionClause| {
        clause.kind == ClauseKind::Finally && u32::try_from(offset).ok().is_none_or(|at| clause.handler.contains(&at))
    };
    handle != 0
        && vm::with(|vm| {
            let body = method_of(vm, handle).ok().and_then(|method| vm.types.body(method).ok()?);
            body.is_some_and(|body| body.clauses.iter().any(holds_offset))
        })
}
