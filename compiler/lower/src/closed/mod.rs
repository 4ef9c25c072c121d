//! A closed program: every type and method is known when it is compiled, and it has no metadata.

mod dynamic_code;
mod reflection;

use cilc_import::{Emitter, Environment, Problem, Value};
use cilc_ir::{BinaryOp, Builder, Operand, Predicate, SymbolId, TypeSearch};
use cilc_types::{FieldId, MethodId};

use crate::layout::{Layout, Test};
use crate::{Lowering, open, tables};

type Result<T> = std::result::Result<T, Problem>;

pub struct Closed;

impl Environment for Closed {
    fn admits_unseen_code(&self) -> bool {
        false
    }

    fn expand_call(
        &self,
        emit: &mut Emitter,
        caller: MethodId,
        callee: MethodId,
        args: &[Value],
    ) -> Result<Option<Value>> {
        if open::asks_whether_open(emit, callee) {
            return Ok(Some(Value::int32(0)));
        }
        if let Some(answer) = dynamic_code::expand(emit, caller, callee, args)? {
            return Ok(Some(answer));
        }
        let result = reflection::resolve(emit, caller, callee, args)?;
        if result.is_none() {
            reflection::demand_metadata(emit, caller, callee, args)?;
        }
        Ok(result)
    }

    fn prepare_construction(
        &self,
        emit: &mut Emitter,
        caller: MethodId,
        callee: MethodId,
        args: &[Value],
    ) -> Result<()> {
        dynamic_code::expand(emit, caller, callee, args).map(drop)
    }

    fn prepare_address(&self, emit: &mut Emitter, caller: MethodId, callee: MethodId) -> Result<()> {
        reflection::demand_metadata(emit, caller, callee, &[])
    }

    /// Nothing can look inside a handle, so it is empty.
    fn method_handle(&self, emit: &mut Emitter, _: MethodId) -> Result<Value> {
        emit.default_value(emit.types.known().runtime_method_handle)
    }

    fn field_handle(&self, emit: &mut Emitter, _: FieldId) -> Result<Value> {
        emit.default_value(emit.types.known().runtime_field_handle)
    }
}

/// Every class has a dispatch table.
pub struct Tables<'a>(pub &'a Layout);

impl Lowering for Tables<'_> {
    fn dispatch(&self, builder: &mut Builder, object: Operand, selector: SymbolId, _: bool) -> Operand {
        tables::look_up(builder, object, self.0.selectors[&selector])
    }

    fn is_instance(&self, builder: &mut Builder, object: Operand, tested: SymbolId, search: TypeSearch) -> Operand {
        let Some(test) = self.0.tests.get(&tested) else {
            return tables::search(builder, self.0.searchers.of(search), object, tested);
        };
        tables::unless_null(builder, object, |builder| match test {
            &Test::Position(position) => tables::test_entry(builder, object, (tested, position), |_, _| Operand::NULL),
            Test::OneOf(classes) => {
                let (table, mut passes) = (tables::method_table(builder, object), Operand::bool(false));
                for &class in classes {
                    let matches = builder.compare(Predicate::Eq, table, Operand::Symbol(class));
                    passes = builder.binary(BinaryOp::Or, passes, matches);
                }
                builder.select(passes, object, Operand::NULL)
            }
        })
    }
}
