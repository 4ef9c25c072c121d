//! The few things that the importer cannot decide from the CIL alone, because they depend on where the code will run.

use cilc_ir::{Function, Operand};
use cilc_items::DataItem;
use cilc_types::{FieldId, MethodId};

use crate::emit::{Emitter, Value};
use crate::error::Result;

/// These are asked during import, and not left to lowering, since the answers decide what a function can reach.
pub trait Environment {
    /// The result of a call into the framework or the runtime, if it is to be replaced. Before a call that stays, this
    /// may emit what the callee needs.
    fn expand_call(
        &self,
        emit: &mut Emitter,
        caller: MethodId,
        callee: MethodId,
        args: &[Value],
    ) -> Result<Option<Value>>;

    /// May emit what a constructor needs that `newobj` is about to call. The arguments lack `this`.
    fn prepare_construction(&self, _: &mut Emitter, _caller: MethodId, _callee: MethodId, _: &[Value]) -> Result<()> {
        Ok(())
    }

    /// May emit what a method needs whose address is being taken.
    fn prepare_address(&self, _emit: &mut Emitter, _caller: MethodId, _callee: MethodId) -> Result<()> {
        Ok(())
    }

    /// Whether the code can come with objects of its own, as data of the executable.
    fn is_ahead_of_time(&self) -> bool {
        true
    }

    /// Whether the program can come to run code that the build never saw.
    fn admits_unseen_code(&self) -> bool {
        true
    }

    /// The `RuntimeMethodHandle` that `ldtoken` gives.
    fn method_handle(&self, emit: &mut Emitter, method: MethodId) -> Result<Value>;

    /// The `RuntimeFieldHandle` that `ldtoken` gives.
    fn field_handle(&self, emit: &mut Emitter, field: FieldId) -> Result<Value>;

    /// The address of the calling thread's copy of a field, where a method uses it.
    fn thread_static(&self, emit: &mut Emitter, field: FieldId) -> Result<Operand> {
        self.thread_static_storage(emit, field)
    }

    /// The same in [`cilc_items::Code::ThreadStatic`].
    fn thread_static_storage(&self, emit: &mut Emitter, field: FieldId) -> Result<Operand> {
        Ok(emit.symbol(DataItem::Static(field)))
    }

    /// Tidies a function that has just been built.
    fn simplify(&self, function: &mut Function) {
        function.simplify();
    }
}
