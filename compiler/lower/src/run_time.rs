//! Code that an open program imports as it runs. It cannot rely on the build's dispatch tables, and is wanted quickly.

use std::cell::RefCell;

use cilc_abi::open::DISPATCH;
use cilc_import::{Context, Emitter, Environment, Problem, Value};
use cilc_ir::{Builder, Function, Operand, Predicate, Signature, SymbolId, Ty, TypeSearch};
use cilc_items::{Code, Helper, Item};
use cilc_types::{FieldId, MethodId};
use rustc_hash::FxHashMap;

use crate::{Lowering, Open, late, lower_function, tables};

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

    fn is_ahead_of_time(&self) -> bool {
        false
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
        let holder = Value::native(emit.type_handle(emit.types.vector_of(emit.types.field_type(field)?)));
        if emit.types.is_collectible(field.owner) {
            let position = emit.types.static_fields(field.owner).take_while(|&other| other != field).count();
            let arguments = [Value::native(emit.type_handle(field.owner)), Value::int32(position as i32), holder];
            return Ok(emit.evaluate_helper(Helper::CollectibleThreadStaticAddress, &arguments)?.operand);
        }
        let next = self.thread_statics.borrow().len();
        let position = Value::int32(*self.thread_statics.borrow_mut().entry(field).or_insert(next) as i32);
        Ok(emit.evaluate_helper(Helper::ThreadStaticAddress, &[position, holder])?.operand)
    }

    fn simplify(&self, function: &mut Function) {
        function.simplify_quickly();
    }
}

/// Lowers a function that `cx` has imported in the [`RunTime`] environment. `is_compiled` tells the build's symbols.
pub fn for_run_time(cx: &Context, function: &mut Function, runs_often: bool, is_compiled: &dyn Fn(SymbolId) -> bool) {
    lower_function(function, &Searches { cx, is_compiled }, runs_often);
}

struct Searches<'a> {
    cx: &'a Context<'a>,
    is_compiled: &'a dyn Fn(SymbolId) -> bool,
}

impl Lowering for Searches<'_> {
    fn dispatch(&self, builder: &mut Builder, object: Operand, selector: SymbolId, runs_often: bool) -> Operand {
        let (table, ask) = (tables::method_table(builder, object), self.cx.symbol(Item::External(DISPATCH.into())));
        late::look_up(builder, table, selector, ask, runs_often)
    }

    fn is_instance(&self, builder: &mut Builder, object: Operand, tested: SymbolId, search: TypeSearch) -> Operand {
        // Method tables do not list the interfaces that are first named at run time.
        let is_unlisted = search == TypeSearch::Interfaces && !(self.is_compiled)(tested);
        let search = if is_unlisted { TypeSearch::Rules } else { search };
        let searcher = self.cx.helper(Helper::searcher(search)).expect("every program is compiled with its helpers");
        let ask =
            |builder: &mut Builder| tables::search(builder, self.cx.symbol(Code::Method(searcher)), object, tested);
        tables::unless_null(builder, object, |builder| {
            let table = tables::method_table(builder, object);
            let is_exact = builder.compare(Predicate::Eq, table, Operand::Symbol(tested));
            tables::choose(builder, is_exact, None, |_| object, ask)
        })
    }
}
