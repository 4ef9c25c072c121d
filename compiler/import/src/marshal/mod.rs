//! Converts values between their managed and native forms, by the rules of `dotnet` on Linux.
//!
//! The conversions are C#, in the runtime's `Cilc.Marshalling`. This module decides which one each value needs, and
//! emits the calls in the right order:
//!
//! - `rules` chooses a [`Form`] for one parameter or field, and `layout` places the fields of a structure.
//! - `plan` does so for a whole signature. `outgoing` and `incoming` carry a plan out, in calls to and from native code.
//! - `generated` expands what the C# asks about a type: its size, its offsets and the conversion of each field.
//! - `transfer` is how all of them call a marshaller.
//! - `type_maps` finds the entries of `TypeMapping`, by which interop libraries pair foreign types with managed ones.

mod generated;
mod incoming;
mod layout;
mod outgoing;
mod plan;
mod rules;
mod transfer;
mod type_maps;

use cilc_items::{Code, TypeTable};
use cilc_types::{TypeId, TypeSystem};

pub use self::generated::expand;
pub use self::incoming::answer_call;
pub use self::outgoing::{call_native, call_unmanaged};
pub use self::plan::Declaration;
use crate::context::Context;
use crate::emit::{Emitter, Value};
use crate::error::{Problem, Result};
use crate::native::CType;

#[derive(Clone)]
enum Form {
    /// The managed bytes are the native ones.
    Blittable,
    Converted(Marshaller),
}

#[derive(Clone)]
struct Marshaller {
    /// The type in `Cilc.Marshalling` that does the work.
    class: TypeId,
    native: CType,
    /// The initial `Transfer.Count` and `Transfer.Stride`.
    count: u32,
    stride: u32,
    extra: Extra,
}

/// What else a marshaller needs of its stub.
#[derive(Clone, Copy, PartialEq)]
enum Extra {
    Nothing,
    Scratch,
    /// Fields may hold objects that must outlast the call.
    Cleanup,
    /// An instance of this `ICustomMarshaler`, for this cookie.
    Custom(TypeId, &'static str),
}

/// Why something cannot be marshalled.
pub enum Refusal {
    /// What is wrong with a parameter or field that has yet to be named.
    Reason(String),
    /// The class and message of what `dotnet` throws.
    Exception(&'static str, String),
    /// The native layout of this type contains itself.
    Recursion(TypeId),
    Problem(Problem),
}

pub type Verdict<T> = std::result::Result<T, Refusal>;

const TYPE_LOAD_EXCEPTION: &str = "System.TypeLoadException";
const DIRECTIVE_EXCEPTION: &str = "System.Runtime.InteropServices.MarshalDirectiveException";

impl Refusal {
    /// Gives a result that is never used.
    pub fn throw_instead_of_call(self, emit: &mut Emitter, result: TypeId) -> Result<Option<Value>> {
        self.throw(emit)?;
        (result != TypeId::VOID).then(|| emit.default_value(result)).transpose()
    }

    fn because<T>(reason: &str) -> Verdict<T> {
        Err(Refusal::Reason(reason.to_owned()))
    }

    fn mismatch<T>(rule: &str) -> Verdict<T> {
        let detail = if rule.is_empty() { String::new() } else { format!(" ({rule})") };
        Err(Refusal::Reason(format!("Invalid managed/unmanaged type combination{detail}.")))
    }

    /// Turns a bare reason into an exception about `subject`.
    fn about(self, class: &'static str, subject: impl FnOnce() -> String) -> Refusal {
        match self {
            Refusal::Reason(reason) => Refusal::Exception(class, format!("Cannot marshal {}: {reason}", subject())),
            other => other,
        }
    }

    /// Emits the throw. As on `dotnet`, a declaration that is never used does no harm, so there is no warning.
    pub fn throw(self, emit: &mut Emitter) -> Result<()> {
        match self {
            Refusal::Reason(message) => emit.throw_new(DIRECTIVE_EXCEPTION, Some(&message)),
            Refusal::Exception(class, message) => emit.throw_new(class, Some(&message)),
            Refusal::Recursion(ty) => {
                let message = format!(
                    "Type '{}' cannot be marshaled as an unmanaged structure; its native layout contains a recursive \
                     definition so no meaningful size can be computed.",
                    unnested_name(emit.types, ty)
                );
                emit.throw_new(TYPE_LOAD_EXCEPTION, Some(&message))
            }
            Refusal::Problem(problem) => Err(problem),
        }
    }
}

impl<E: Into<Problem>> From<E> for Refusal {
    fn from(problem: E) -> Refusal {
        Refusal::Problem(problem.into())
    }
}

impl Form {
    fn native(&self, managed: TypeId) -> CType {
        match self {
            Form::Blittable => CType::Managed(managed),
            Form::Converted(marshaller) => marshaller.native.clone(),
        }
    }
}

/// How `dotnet` names a type in messages about its layout.
fn unnested_name(types: &TypeSystem, ty: TypeId) -> String {
    [types.type_namespace(ty), types.type_name(ty)].join(".").trim_start_matches('.').to_owned()
}

/// A type of `Cilc.Marshalling`.
pub fn support_type(cx: &Context, name: &str, args: &[TypeId]) -> Result<TypeId> {
    let arity = if args.is_empty() { String::new() } else { format!("`{}", args.len()) };
    let ty = cx.types.find_type(cx.options.support, &format!("Cilc.Marshalling.{name}{arity}"))?;
    Ok(if args.is_empty() { ty } else { cx.types.instantiate(ty, args) })
}

impl Context<'_> {
    /// The function that a table lists for a type, if the type is of its kind.
    pub fn type_table_entry(&self, table: TypeTable, ty: TypeId) -> Result<Option<Code>> {
        let types = self.types;
        let name = match table {
            _ if types.is_open(ty) || types.is_byref_like(ty) || ty == TypeId::VOID => return Ok(None),
            TypeTable::Structures if layout::has_layout(types, ty) && types.layout(ty).is_ok() => "StructureOf",
            TypeTable::Callbacks
                if types.is_delegate(ty) && !types.is_abstract(ty) && types.type_args(ty).is_empty() =>
            {
                "CallbackOf"
            }
            _ => return Ok(None),
        };
        let maker = types.find_method(support_type(self, "TypeTable", &[])?, name, 0)?;
        Ok(Some(Code::Method(types.instantiate_method(maker, &[ty]))))
    }
}
