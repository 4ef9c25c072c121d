//! Where the code that is compiled at run time reaches what was compiled ahead of time.

use cilc_types::{FieldId, TypeId};

use crate::context::{Context, Imported};
use crate::emit::{Emitter, Kind, Value};
use crate::error::Result;

/// Gives the address of the calling thread's copy of a field.
pub fn thread_static(cx: &Context, field: FieldId) -> Result<Imported> {
    let types = cx.types;
    let shape = cx.shape_of(std::iter::empty(), types.byref_to(TypeId::U8))?;
    let mut emit = Emitter::new(cx, shape.signature.clone());
    let address = Value::new(Kind::Byref, cx.environment.thread_static_storage(&mut emit, field)?);
    emit.return_result(&shape, Some(address))?;
    Ok(emit.finish())
}
