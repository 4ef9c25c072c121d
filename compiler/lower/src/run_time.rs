//! Code that an open program imports as it runs. It can rely on no table, and is wanted quickly.

use std::cell::RefCell;

use cilc_import::{Context, Emitter, Environment, Problem, Value};
use cilc_ir::{Builder, Function, Op, Operand, Signature, SymbolId, Ty, TypeSearch};
use cilc_items::{Code, Helper};
use cilc_types::{FieldId, MethodId};
use rustc_hash::FxHashMap;

use crate::{Lowering, Open, lower_function, tables};

type Result<T> = std::result::Result<T, Problem>;

#[derive(Default)]
pub struct RunTime {
    /// Numbers the thread statics that were not compiled.
    thread_statics: RefCell<FxHashMap<FieldId, usize>>,
}

impl Environment for RunTime {
    fn expand_call(
        &self,
        emit: &mut Emitter,
        caller: MethodId,
        callee: MethodId,
        args: &[Value],
    ) -> Result<Option<Value>> {
        Open.expand_call(emit, caller, callee, args)
    }

    fn method_handle(&self, emit: &mut Emitter, method: MethodId) -> Result<Value> {
        Open.method_handle(emit, method)
    }

    fn field_handle(&self, emit: &mut Emitter, field: FieldId) -> Result<Value> {
        Open.field_handle(emit, field)
    }

    /// The callee is compiled code if the field was compiled.
    fn thread_static(&self, emit: &mut Emitter, field: FieldId) -> Result<Operand> {
        let signature = Signature { results: [Ty::Ptr][..].into(), ..Signature::default() };
        Ok(emit.ir.call(emit.symbol(Code::ThreadStatic(field)), signature, Vec::new())[0])
    }

    /// A field that was not compiled has no thread-local variable, so each thread keeps it in an array of one element.
    fn thread_static_storage(&self, emit: &mut Emitter, field: FieldId) -> Result<Operand> {
        let next = self.thread_statics.borrow().len();
        let position = Value::int32(*self.thread_statics.borrow_mut().entry(field).or_insert(next) as i32);
        let holder = Value::native(emit.type_handle(emit.types.vector_of(emit.types.field_type(field)?)));
        Ok(emit.evaluate_helper(Helper::ThreadStaticAddress, &[position, holder])?.operand)
    }

    fn simplify(&self, function: &mut Function) {
        function.simplify_quickly();
    }
}

/// Lowers a function that `cx` has imported in the [`RunTime`] environment.
pub fn for_run_time(cx: &Context, mut function: Function) -> Function {
    lower_function(&mut function, &Searches(cx));
    // The metadata has the name.
    function.trace_origin.detail.iter_mut().for_each(|detail| detail.bare_name = None);
    function
}

struct Searches<'a>(&'a Context<'a>);

impl Lowering for Searches<'_> {
    /// The interpreter keeps a cache for each such call.
    fn dispatch(&self, builder: &mut Builder, object: Operand, selector: SymbolId) -> Operand {
        builder.value(Op::Dispatch { object, selector, receiver: None }, Ty::Ptr)
    }

    fn is_instance(&self, builder: &mut Builder, object: Operand, tested: SymbolId, search: TypeSearch) -> Operand {
        // Compiled types do not list the interfaces that are first named at run time.
        let search = if search == TypeSearch::Interfaces { TypeSearch::Rules } else { search };
        let searcher = self.0.helper(Helper::searcher(search)).expect("every program is compiled with its helpers");
        tables::search(builder, self.0.symbol(Code::Method(searcher)), object, tested)
    }
}
