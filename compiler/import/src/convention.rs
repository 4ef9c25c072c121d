//! The managed calling convention, in terms of IR scalars.
//!
//! The parameters are: the address for a large result, if there is one; `this`; then the declared ones. A small struct
//! passes as its parts. A large one passes as the address of a copy that the callee may change. A large result is
//! written only as the callee returns.

use std::rc::Rc;

use cilc_ir::{Param, ParamRole, Signature, Ty};
use cilc_types::TypeId;

use crate::repr::{Repr, Scalar, StructRepr};

const MAX_ARGUMENT_PARTS: usize = 4;
/// There are more registers for floats. In memory, they would be stored singly and then loaded in pairs, which stalls.
const MAX_FLOAT_ARGUMENT_PARTS: usize = 8;
const MAX_INTEGER_RESULTS: usize = 3;
const MAX_FLOAT_RESULTS: usize = 2;

/// A method's parameter and result types, and how each passes.
#[derive(Debug)]
pub struct Shape {
    /// With `this` first, if there is one.
    pub params: Vec<(TypeId, Passing)>,
    pub result: (TypeId, Passing),
    pub signature: Signature,
}

#[derive(Clone, Debug)]
pub enum Passing {
    Nothing,
    Scalar(Scalar),
    Parts(Rc<StructRepr>),
    Memory(Rc<StructRepr>),
}

impl Shape {
    pub fn new(params: Vec<(TypeId, Repr)>, result: (TypeId, Repr)) -> Shape {
        let params: Vec<_> = params.into_iter().map(|(ty, repr)| (ty, Passing::of(repr, fits_in_arguments))).collect();
        let result = (result.0, Passing::of(result.1, fits_in_results));
        let mut signature = Signature::default();
        match &result.1 {
            Passing::Memory(_) => signature.params.extend(result.1.params()),
            passing => signature.results.extend(passing.params().iter().map(|param| param.ty)),
        }
        signature.params.extend(params.iter().flat_map(|(_, passing)| passing.params()));
        Shape { params, result, signature }
    }

    pub fn returns_in_memory(&self) -> bool {
        matches!(self.result.1, Passing::Memory(_))
    }

    /// The position among the IR parameters of the first that is not the result's address.
    pub fn first_argument(&self) -> usize {
        usize::from(self.returns_in_memory())
    }
}

impl Passing {
    fn of(repr: Repr, fits: fn(&StructRepr) -> bool) -> Passing {
        match repr {
            Repr::Void => Passing::Nothing,
            Repr::Scalar(scalar) => Passing::Scalar(scalar),
            Repr::Struct(repr) if !repr.parts.is_empty() && fits(&repr) => Passing::Parts(repr),
            Repr::Struct(repr) => Passing::Memory(repr),
        }
    }

    fn params(&self) -> Vec<Param> {
        match self {
            Passing::Nothing => Vec::new(),
            Passing::Scalar(scalar) => vec![Param::plain(scalar.ty)],
            Passing::Parts(repr) => repr.parts.iter().map(|part| Param::plain(part.ty)).collect(),
            Passing::Memory(repr) => vec![Param { ty: Ty::Ptr, role: ParamRole::Exclusive(repr.layout.size) }],
        }
    }
}

fn fits_in_arguments(repr: &StructRepr) -> bool {
    let all_floats = repr.parts.iter().all(|part| part.ty.is_float());
    repr.parts.len() <= if all_floats { MAX_FLOAT_ARGUMENT_PARTS } else { MAX_ARGUMENT_PARTS }
}

fn fits_in_results(repr: &StructRepr) -> bool {
    let floats = repr.parts.iter().filter(|part| part.ty.uses_vector_register()).count();
    floats <= MAX_FLOAT_RESULTS && repr.parts.len() - floats <= MAX_INTEGER_RESULTS && fits_in_xmm_results(repr)
}

/// With only SSE, the backend splits wide vectors over four registers, of which a float may take only the first two. It
/// would return anything more in ways of its own, which the run-time compiler does not follow.
fn fits_in_xmm_results(repr: &StructRepr) -> bool {
    let mut registers = 0;
    repr.parts.iter().filter(|part| part.ty.uses_vector_register()).all(|part| {
        registers += part.ty.size().div_ceil(16);
        registers <= if part.ty.is_vector() { 4 } else { 2 }
    })
}
