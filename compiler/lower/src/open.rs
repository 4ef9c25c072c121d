//! The compiled part of an open program, which can make more types and methods as it runs.

use std::mem::offset_of;

use cilc_abi::types::{MethodTable, origin};
use cilc_import::{Emitter, Environment, Problem, Value};
use cilc_ir::{Builder, Likely, Operand, Predicate, SymbolId, Ty, TypeSearch};
use cilc_items::{DataItem, Helper};
use cilc_types::{AssemblyId, FieldId, MethodId};

use crate::layout::{Layout, Test};
use crate::{Lowering, late, tables};

type Result<T> = std::result::Result<T, Problem>;

pub struct Open;

/// Whether a method is `Cilc.Intrinsics.IsOpen`.
pub fn asks_whether_open(emit: &Emitter, callee: MethodId) -> bool {
    emit.types.method_assembly(callee) == emit.cx.options.support && emit.types.method_name(callee) == "IsOpen"
}

impl Environment for Open {
    /// CoreCLR walks the stack to learn who calls these.
    fn expand_call(
        &self,
        emit: &mut Emitter,
        caller: MethodId,
        callee: MethodId,
        args: &[Value],
    ) -> Result<Option<Value>> {
        let types = emit.types;
        match (types.type_name(types.method_owner(callee)), types.method_name(callee)) {
            _ if asks_whether_open(emit, callee) => Ok(Some(Value::int32(1))),
            _ if types.method_assembly(callee) != AssemblyId::CORELIB => Ok(None),
            ("MethodBase", "GetCurrentMethod") if args.is_empty() => {
                let Some(definition) = types.method_definition(caller) else { return Ok(None) };
                let handle = Value::native(emit.symbol(DataItem::MethodHandle(types.open_method(definition)?)));
                let expose = types.find_method(emit.cx.support_type("Callers")?, "MethodAt", 1)?;
                emit.evaluate(expose, &[handle]).map(Some)
            }
            ("Type", "GetType") if types.is_static(callee) => {
                let params =
                    [types.signature(callee)?.params, &[types.corelib_type("System.Reflection.RuntimeAssembly")?]];
                let find =
                    types.find_method_with_params(emit.cx.support_type("TypeSearch")?, "GetType", &params.concat())?;
                let assembly = emit.assembly_of(caller)?;
                emit.evaluate(find, &[args, &[assembly]].concat()).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn method_handle(&self, emit: &mut Emitter, method: MethodId) -> Result<Value> {
        emit.evaluate_helper(Helper::MethodHandleOf, &[Value::native(emit.symbol(DataItem::MethodHandle(method)))])
    }

    fn field_handle(&self, emit: &mut Emitter, field: FieldId) -> Result<Value> {
        emit.evaluate_helper(Helper::FieldHandleOf, &[Value::native(emit.symbol(DataItem::FieldHandle(field)))])
    }
}

/// An object may be of a class that was never seen constructed, which has only a late table. So the code tests where the
/// method table came from.
pub struct Tables<'a>(pub &'a Layout);

impl Lowering for Tables<'_> {
    fn dispatch(&self, builder: &mut Builder, object: Operand, selector: SymbolId, runs_often: bool) -> Operand {
        let table = tables::method_table(builder, object);
        let ask = self.0.ask_runtime.expect("an open program's layout has it");
        if_foreseen(
            builder,
            table,
            |builder| tables::look_up(builder, object, self.0.selectors[&selector]),
            |builder| late::look_up(builder, table, selector, ask, runs_often),
        )
    }

    fn is_instance(&self, builder: &mut Builder, object: Operand, tested: SymbolId, search: TypeSearch) -> Operand {
        let search = |builder: &mut Builder| tables::search(builder, self.0.searchers.of(search), object, tested);
        let Some(&Test::Position(position)) = self.0.tests.get(&tested) else { return search(builder) };
        let otherwise = |builder: &mut Builder, table| if_foreseen(builder, table, |_| Operand::NULL, search);
        tables::unless_null(builder, object, |builder| {
            tables::test_entry(builder, object, (tested, position), otherwise)
        })
    }
}

fn if_foreseen(
    builder: &mut Builder,
    table: Operand,
    foreseen: impl FnOnce(&mut Builder) -> Operand,
    otherwise: impl FnOnce(&mut Builder) -> Operand,
) -> Operand {
    let found = tables::read(builder, table, offset_of!(MethodTable, origin), Ty::I16);
    let is_foreseen = builder.compare(Predicate::Eq, found, Operand::Const(Ty::I16, origin::ANALYZED.into()));
    tables::choose(builder, is_foreseen, Some(Likely::True), foreseen, otherwise)
}
