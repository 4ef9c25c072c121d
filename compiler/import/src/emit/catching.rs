//! What handlers see of a thrown object that is not an `Exception`.
//!
//! Such an object travels inside a `RuntimeWrappedException`. C# and VB assemblies ask to see the wrapper; the handlers
//! of any other see the object itself.

use cilc_ir::Operand;
use cilc_items::{Catch, Code, Helper};
use cilc_types::{AssemblyId, TypeId};

use super::{Emitter, Kind, Value};
use crate::error::Result;

impl Emitter<'_> {
    fn sees_wrappers(&self, assembly: AssemblyId) -> bool {
        let compatibility = || {
            self.types
                .attribute(assembly, "System.Runtime.CompilerServices", "RuntimeCompatibilityAttribute")
                .ok()
                .flatten()
        };
        self.cx.is_trusted(assembly)
            || compatibility().and_then(|arguments| arguments.named("WrapNonExceptionThrows")?.as_integer()) == Some(1)
    }

    /// How the first pass tests for a class that a handler in `assembly` catches.
    pub fn catch_for(&self, class: TypeId, assembly: AssemblyId) -> Catch {
        let types = self.types;
        let exception = types.known().exception;
        let concerns_wrappers = class == exception
            || !types.can_cast(class, exception)
            || matches!(types.corelib_name(class), Some((_, "RuntimeWrappedException")));
        if class == TypeId::OBJECT || (class == exception && self.sees_wrappers(assembly)) {
            Catch::Everything
        } else if concerns_wrappers && !self.sees_wrappers(assembly) {
            Catch::Filter(self.cx.symbol(Code::UnwrappedTest(class)))
        } else {
            Catch::Class(class)
        }
    }

    /// An exception as the handlers of `assembly` see it.
    pub fn as_caught(&mut self, exception: Operand, assembly: AssemblyId) -> Result<Value> {
        let exception = Value::new(Kind::Object, exception).not_null();
        if self.sees_wrappers(assembly) { Ok(exception) } else { self.evaluate_helper(Helper::Unwrap, &[exception]) }
    }

    /// The body of [`Code::UnwrappedTest`]. Gives the filter's result.
    pub fn test_unwrapped(&mut self, exception: Operand, class: TypeId) -> Result<Operand> {
        let thrown = self.evaluate_helper(Helper::Unwrap, &[Value::new(Kind::Object, exception)])?;
        let matches = self.is_caught_as(thrown, class)?;
        Ok(self.boolean(matches).operand)
    }

    /// Gives a `Bool`. Only base classes count, so a clause that names an interface catches nothing.
    pub fn is_caught_as(&mut self, thrown: Value, class: TypeId) -> Result<Operand> {
        if self.types.is_interface(class) {
            return Ok(Operand::bool(false));
        }
        let tested = self.is_instance(thrown, class)?;
        self.truth(tested)
    }
}
