//! How each part of a signature crosses between managed and native code.

use cilc_metadata::flags;
use cilc_types::{AssemblyId, MethodId, PInvokeImport, Parameter, Primitive, Signature, TypeId, TypeKind};

use super::rules::{Position, Rules, require_unmanaged};
use super::{DIRECTIVE_EXCEPTION, Form, Marshaller, Refusal, Verdict};
use crate::context::Context;
use crate::error::Result;
use crate::native::{CType, INTEROP, NativeShape};

/// `CharSet.Unicode`. On Linux, all the others mean UTF-8.
const UNICODE: i64 = 3;

/// A P/Invoke, a delegate type or an unmanaged `calli`.
pub struct Declaration {
    assembly: AssemblyId,
    signature: Signature,
    /// The result's first.
    rows: Vec<Parameter>,
    is_wide: bool,
    sets_last_error: bool,
    preserves_signature: bool,
    /// Whether it may be called with the address of any function, such as one of the program's callbacks.
    is_indirect: bool,
}

pub struct Plan {
    pub(super) params: Vec<Crossing>,
    pub(super) result: Crossing,
    pub shape: NativeShape,
    pub(super) sets_last_error: bool,
    /// If not, the function returns an HRESULT, and takes the address of its result last.
    pub(super) preserves_signature: bool,
    pub(super) suppresses_gc_transition: bool,
    /// No exception passes the frames of a C library, so the framework's imports need not be ready for one.
    pub(super) may_throw: bool,
}

/// A parameter or the result.
pub(super) struct Crossing {
    /// The type of the value, which for a converted `ref` is what it refers to.
    pub ty: TypeId,
    /// `None` if it passes as it is.
    pub marshaller: Option<Marshaller>,
    pub by_reference: bool,
    pub is_in: bool,
    pub is_out: bool,
    /// For an array that comes from native code.
    pub length: Option<Length>,
}

#[derive(Clone, Copy)]
pub(super) struct Length {
    pub constant: u32,
    /// The position of a parameter to add, and its integer type.
    pub param: Option<(usize, TypeId)>,
}

impl Declaration {
    pub fn of_call(assembly: AssemblyId, signature: Signature) -> Declaration {
        let rows = vec![Parameter::default(); signature.params.len() + 1];
        Declaration {
            assembly,
            signature,
            rows,
            is_wide: false,
            sets_last_error: false,
            preserves_signature: true,
            is_indirect: true,
        }
    }

    pub fn of_import(cx: &Context, method: MethodId, import: &PInvokeImport) -> Result<Declaration> {
        let types = cx.types;
        let mut signature = types.signature(method)?;
        signature.suppresses_gc_transition = types.has_attribute(method, INTEROP, "SuppressGCTransitionAttribute");
        Ok(Declaration {
            assembly: types.method_assembly(method),
            signature,
            rows: types.parameter_rows(method)?,
            is_wide: import.flags & flags::pinvoke::CHAR_SET_MASK == flags::pinvoke::CHAR_SET_UNICODE,
            sets_last_error: import.flags & flags::pinvoke::SET_LAST_ERROR != 0,
            preserves_signature: types.method_impl_flags(method) & flags::method_impl::PRESERVE_SIG != 0,
            is_indirect: false,
        })
    }

    pub fn of_delegate(cx: &Context, ty: TypeId) -> Result<Declaration> {
        let (types, invoke) = (cx.types, cx.invoke_method(ty)?);
        let attribute = types.attribute(ty, INTEROP, "UnmanagedFunctionPointerAttribute")?;
        let setting = |name| attribute.as_ref()?.named(name)?.as_integer();
        Ok(Declaration {
            assembly: types.type_assembly(ty),
            signature: types.signature(invoke)?,
            rows: types.parameter_rows(invoke)?,
            is_wide: setting("CharSet") == Some(UNICODE),
            sets_last_error: setting("SetLastError") == Some(1),
            preserves_signature: true,
            is_indirect: true,
        })
    }

    /// The plan for calls from managed code.
    pub fn outgoing(&self, cx: &Context) -> Verdict<Plan> {
        self.plan(cx, false)
    }

    /// The plan for calls from native code.
    pub fn incoming(&self, cx: &Context) -> Verdict<Plan> {
        self.plan(cx, true)
    }

    fn plan(&self, cx: &Context, is_from_native: bool) -> Verdict<Plan> {
        let attribute = "DisableRuntimeMarshallingAttribute";
        let is_disabled = cx.types.has_attribute(self.assembly, "System.Runtime.CompilerServices", attribute);
        if is_disabled && (self.sets_last_error || !self.preserves_signature) {
            let setting = if self.sets_last_error { "SetLastError to 'true'" } else { "PreserveSig to false" };
            return Refusal::because(&format!(
                "Setting {setting} is not supported when runtime marshalling is disabled."
            ));
        }
        let cross = |row: usize, ty: TypeId| {
            let crossing = if is_disabled {
                require_unmanaged(cx, ty).map(|()| Crossing::direct(ty))
            } else {
                self.crossing(cx, row, ty, is_from_native)
            };
            let subject = || if row == 0 { "'return value'".to_owned() } else { format!("'parameter #{row}'") };
            crossing.map_err(|refusal| refusal.about(DIRECTIVE_EXCEPTION, subject))
        };
        let params = (1..).zip(self.signature.params).map(|(row, &ty)| cross(row, ty)).collect::<Verdict<Vec<_>>>()?;
        let result = cross(0, self.signature.return_type)?;

        let pointer = CType::Managed(cx.types.pointer_to(TypeId::VOID));
        let passed = |param: &Crossing| if param.by_reference { pointer.clone() } else { param.native() };
        let mut native_params: Vec<CType> = params.iter().map(passed).collect();
        let mut native_result = result.native();
        if !self.preserves_signature {
            native_params.extend((result.ty != TypeId::VOID).then_some(pointer));
            native_result = CType::Managed(TypeId::I32);
        }
        Ok(Plan {
            params,
            result,
            shape: NativeShape::new(cx, native_params, native_result)?,
            sets_last_error: self.sets_last_error,
            preserves_signature: self.preserves_signature,
            suppresses_gc_transition: self.signature.suppresses_gc_transition,
            may_throw: self.is_indirect || !cx.is_platform(self.assembly),
        })
    }

    fn crossing(&self, cx: &Context, row: usize, declared: TypeId, is_from_native: bool) -> Verdict<Crossing> {
        let types = cx.types;
        let (ty, position) = match (types.kind(declared), row) {
            (TypeKind::Primitive(Primitive::Void), _) => return Ok(Crossing::direct(declared)),
            (TypeKind::ByRef(target), _) => (target, Position::Reference),
            (_, 0) => (declared, Position::Result),
            _ => (declared, if is_from_native { Position::Received } else { Position::Lent }),
        };
        let info = self.rows[row].marshal;
        let rules =
            Rules { cx, assembly: self.assembly, position, info, is_wide: self.is_wide, is_from_native, depth: 0 };
        let by_reference = position == Position::Reference;
        let marshaller = match rules.choose(ty)? {
            Form::Blittable if by_reference && row == 0 && types.scalar(ty).is_some() => return Refusal::mismatch(""),
            Form::Blittable => return Ok(Crossing::direct(declared)),
            Form::Converted(_) if by_reference && row == 0 => return Refusal::mismatch(""),
            Form::Converted(marshaller) => marshaller,
        };

        let name = types.type_name(marshaller.class);
        let has = |flag| self.rows[row].flags & flag != 0;
        let (is_in, is_out) = match (has(flags::param::IN), has(flags::param::OUT)) {
            _ if row == 0 => (false, true),
            _ if name == "PinnedClass`1" => (true, true),
            (false, false) => (true, by_reference || name == "TextBuffer`1"),
            declared => declared,
        };
        if name == "PinnedString" && is_out {
            return Refusal::because("Cannot marshal a string by-value with the [Out] attribute.");
        }
        if name == "PinnedArrayWithOffset" && !(position == Position::Lent && is_in && is_out) {
            return Refusal::because(
                "ArrayWithOffsets can only be marshaled as inout, non-ByRef, managed-to-unmanaged parameters.",
            );
        }
        let is_measured = name == "ArrayPointer`2" && position != Position::Lent;
        let length = is_measured.then(|| self.length(cx, row)).transpose()?;
        Ok(Crossing { ty, marshaller: Some(marshaller), by_reference, is_in, is_out, length })
    }

    /// An array of no declared length has one element.
    fn length(&self, cx: &Context, row: usize) -> Verdict<Length> {
        let types = cx.types;
        let (constant, index) = self.rows[row].marshal.map_or((None, None), |info| (info.size, info.size_param));
        let Some(index) = index.map(|index| index as usize) else {
            return Ok(Length { constant: constant.unwrap_or(1), param: None });
        };
        let Some(&declared) = self.signature.params.get(index) else {
            return Refusal::because("Array size control parameter index is out of range.");
        };
        let ty = if let TypeKind::ByRef(target) = types.kind(declared) { target } else { declared };
        match ty.as_primitive().filter(|_| types.scalar(ty).is_some()) {
            None | Some(Primitive::Bool | Primitive::Char | Primitive::F32 | Primitive::F64) => Err(
                Refusal::Exception(DIRECTIVE_EXCEPTION, "Array size control parameter type not supported.".to_owned()),
            ),
            Some(_) => Ok(Length { constant: constant.unwrap_or(0), param: Some((index, ty)) }),
        }
    }
}

impl Plan {
    /// Whether every value passes as it is.
    pub fn is_direct(&self) -> bool {
        self.params.iter().chain([&self.result]).all(|crossing| crossing.marshaller.is_none())
    }
}

impl Crossing {
    fn direct(ty: TypeId) -> Crossing {
        Crossing { ty, marshaller: None, by_reference: false, is_in: true, is_out: false, length: None }
    }

    pub fn native(&self) -> CType {
        self.marshaller.as_ref().map_or(CType::Managed(self.ty), |marshaller| marshaller.native.clone())
    }
}
