//! Code that an open program imports as it runs. It can rely on no table, and is wanted quickly.

use std::cell::RefCell;
use std::mem::offset_of;

use cilc_abi::open::{DISPATCH, DISPATCH_CACHE, DISPATCH_CACHE_SHIFT, DISPATCH_CACHE_SIZE, DispatchAnswer};
use cilc_import::{Context, Emitter, Environment, Problem, Value};
use cilc_ir::{Access, BinaryOp, Builder, Function, Likely, Operand, Predicate, Signature, SymbolId, Ty, TypeSearch};
use cilc_items::{Code, Helper, Item};
use cilc_types::{FieldId, MethodId};
use rustc_hash::FxHashMap;

use crate::{Lowering, Open, dispatch_signature, lower_function, tables};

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

/// Lowers a function that `cx` has imported in the [`RunTime`] environment.
pub fn for_run_time(cx: &Context, function: &mut Function) {
    lower_function(function, &Searches(cx));
}

struct Searches<'a>(&'a Context<'a>);

impl Lowering for Searches<'_> {
    /// Tries the runtime's cache before it asks.
    fn dispatch(&self, builder: &mut Builder, object: Operand, selector: SymbolId) -> Operand {
        let [ask, cache] =
            [DISPATCH, DISPATCH_CACHE].map(|name| Operand::Symbol(self.0.symbol(Item::External(name.into()))));
        let (table, selector) = (tables::method_table(builder, object), Operand::Symbol(selector));
        let bits = builder.reinterpret(table, Ty::I64);
        let shifted = builder.binary(BinaryOp::ShiftRightUnsigned, bits, Operand::i64(DISPATCH_CACHE_SHIFT.into()));
        let sum = builder.index(selector, shifted, 1, false);
        let sum = builder.reinterpret(sum, Ty::I64);
        let index = builder.binary(BinaryOp::And, sum, Operand::i64(DISPATCH_CACHE_SIZE as i64 - 1));
        let place = builder.index(cache, index, size_of::<usize>() as u32, true);
        let answer = builder.load(Ty::Ptr, place, Access { shared: true, ..Access::ANY });

        let (miss, (rest, code)) = (builder.sibling_block(), builder.merge_block(&[Ty::Ptr]));
        let require = |builder: &mut Builder, predicate, a, b| {
            let (holds, next) = (builder.compare(predicate, a, b), builder.sibling_block());
            builder.branch(holds, next, miss, Some(Likely::True));
            builder.switch_to(next);
        };
        require(builder, Predicate::Ne, answer, Operand::NULL);
        for (field, wanted) in
            [(offset_of!(DispatchAnswer, method_table), table), (offset_of!(DispatchAnswer, selector), selector)]
        {
            let found = tables::read(builder, answer, field, Ty::Ptr);
            require(builder, Predicate::Eq, found, wanted);
        }
        let cached = tables::read(builder, answer, offset_of!(DispatchAnswer, code), Ty::Ptr);
        builder.jump_with(rest, &[cached]);
        builder.switch_to(miss);
        let asked = builder.call(ask, dispatch_signature(), vec![table, selector]);
        builder.jump_with(rest, &asked);
        builder.switch_to(rest);
        code[0]
    }

    fn is_instance(&self, builder: &mut Builder, object: Operand, tested: SymbolId, search: TypeSearch) -> Operand {
        // Compiled types do not list the interfaces that are first named at run time.
        let search = if search == TypeSearch::Interfaces { TypeSearch::Rules } else { search };
        let searcher = self.0.helper(Helper::searcher(search)).expect("every program is compiled with its helpers");
        let ask =
            |builder: &mut Builder| tables::search(builder, self.0.symbol(Code::Method(searcher)), object, tested);
        tables::unless_null(builder, object, |builder| {
            let table = tables::method_table(builder, object);
            let is_exact = builder.compare(Predicate::Eq, table, Operand::Symbol(tested));
            tables::choose(builder, is_exact, None, |_| object, ask)
        })
    }
}
