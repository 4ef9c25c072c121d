//! Calls that are replaced by code in the caller, and so need no function.

use cilc_types::{MethodId, TypeId};

use super::{Emitter, Value};
use crate::error::Result;

pub enum Expanded {
    /// Nothing has been emitted.
    Declined,
    /// With the call's result, if it has one.
    To(Option<Value>),
}

pub type Expansion = Result<Expanded>;

/// Expansions are built of the emitter's operations, calls among them, so the emitter is handed the way to them.
pub type Expander = fn(&mut Emitter, MethodId, &[Value]) -> Expansion;

/// A call that may be an intrinsic.
pub struct Site<'a> {
    pub method: MethodId,
    pub owner: TypeId,
    pub name: &'static str,
    pub type_args: &'static [TypeId],
    pub args: &'a [Value],
}

pub const DECLINED: Expansion = Ok(Expanded::Declined);
pub const DONE: Expansion = Ok(Expanded::To(None));

pub fn gives(value: Value) -> Expansion {
    Ok(Expanded::To(Some(value)))
}

pub fn gives_bool(value: bool) -> Expansion {
    gives(Value::int32(value.into()))
}
