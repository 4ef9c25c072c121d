//! The crate's entry points, which join its layers.

use std::cell::RefCell;

use cilc_framework::Bindings;
use cilc_ir::Signature;
use cilc_items::Code;
use cilc_types::{MethodId, TypeSystem};

use crate::chains::Chains;
use crate::context::{Context, Imported, Options};
use crate::emit::{Emitter, Expanded, Expansion, Value};
use crate::environment::Environment;
use crate::error::{Failure, Problem};
use crate::{constant_results, intrinsics, stubs};

impl<'t> Context<'t> {
    pub fn new(
        types: &'t TypeSystem,
        bindings: &'t Bindings<'t>,
        options: Options,
        environment: Box<dyn Environment>,
    ) -> Context<'t> {
        Context {
            types,
            bindings,
            options,
            preinitializer: None,
            polls_for_aborts: bindings.polls_for_aborts().into(),
            environment,
            expander: expand,
            input_reads: 0.into(),
            trace_names: RefCell::default(),
            generic_bodies: RefCell::default(),
            lambdas: RefCell::default(),
            items: RefCell::default(),
            reprs: RefCell::default(),
            shapes: RefCell::default(),
            helpers: RefCell::default(),
            may_be_constant: RefCell::default(),
            constant_results: Chains::default(),
        }
    }

    /// Builds a function. Fails only if the runtime's C# lacks what is needed even to report a failure.
    pub fn import(&self, code: &Code) -> Result<Imported, Failure> {
        stubs::build(self, code).or_else(|failure| stubs::build_failure(self, code, failure))
    }

    /// Builds the function of a [canonical](TypeSystem::canonical_form) method, if its instantiations can share one.
    pub fn import_shared(&self, method: MethodId) -> Option<Imported> {
        stubs::build(self, &Code::Method(method)).ok()
    }

    /// Builds a function that only throws, and says why the real one is not there.
    pub fn refuse(&self, code: &Code, problem: Problem) -> Result<Imported, Failure> {
        stubs::build_failure(self, code, problem.into())
    }

    /// The signature of a function that can be left to the run-time compiler.
    pub fn deferred_signature(&self, code: &Code) -> Option<Signature> {
        let method = match *code {
            Code::Method(method) | Code::Unboxing(method) => method,
            Code::Multicast(ty) | Code::OpenDelegate(ty) => self.invoke_method(ty).ok()?,
            _ => return None,
        };
        // A method whose signature does not load has no callers.
        Some(self.shape(method).map(|shape| shape.signature.clone()).unwrap_or_default())
    }
}

fn expand(emit: &mut Emitter, method: MethodId, args: &[Value]) -> Expansion {
    match intrinsics::expand(emit, method, args)? {
        Expanded::Declined => constant_results::expand(emit, method),
        expanded => Ok(expanded),
    }
}
