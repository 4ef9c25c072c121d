//! The native form of one value, from its type, its `[MarshalAs]` and where it stands.

mod arrays;
mod classes;

use cilc_metadata::{MarshalInfo, NativeType as As};
use cilc_types::{AssemblyId, Primitive, TypeId, TypeKind};

use super::layout::{self, has_layout};
use super::{Extra, Form, Marshaller, Refusal, Verdict, support_type};
use crate::context::Context;
use crate::native::CType;

pub const AUTO_LAYOUT: &str = "Structures marked with [StructLayout(LayoutKind.Auto)] cannot be marshaled.";
const GENERIC: &str = "Non-blittable generic types cannot be marshaled.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// A parameter passed by value to native code, which may only use it during the call.
    Lent,
    /// A parameter passed by value from native code.
    Received,
    /// A `ref` or `out` parameter.
    Reference,
    Result,
    Field,
}

#[derive(Clone, Copy)]
pub struct Rules<'c> {
    pub cx: &'c Context<'c>,
    /// Where the declaration is.
    pub assembly: AssemblyId,
    pub position: Position,
    pub info: Option<MarshalInfo>,
    /// Whether text is UTF-16 by default, and not UTF-8.
    pub is_wide: bool,
    pub is_from_native: bool,
    /// How many structures enclose the value.
    pub depth: u32,
}

impl Rules<'_> {
    pub fn choose(&self, ty: TypeId) -> Verdict<Form> {
        let types = self.cx.types;
        if let Some((class, cookie)) = self.info.and_then(|info| info.custom) {
            return self.custom(ty, class, cookie);
        }
        if let Some(primitive) = types.scalar(ty) {
            return self.primitive(primitive);
        }
        match types.kind(ty) {
            TypeKind::Pointer(_) => self.require(&[], "pointers must not have a MarshalAs attribute set")?,
            TypeKind::FunctionPointer(_) => {
                self.require(&[As::FUNCTION_PTR], "function pointers must be paired with FunctionPtr")?
            }
            TypeKind::Vector(element) | TypeKind::Array(element, _) => return self.array(element),
            TypeKind::ByRef(_) | TypeKind::Parameter(..) => return Refusal::mismatch(""),
            _ if types.is_value_type(ty) => return self.value_type(ty),
            _ => return self.class(ty),
        }
        Ok(Form::Blittable)
    }

    fn declared(&self) -> Option<As> {
        self.info.map(|info| info.native_type)
    }

    /// Refuses a `[MarshalAs]` that is not one of these.
    fn require(&self, allowed: &[As], rule: &str) -> Verdict<()> {
        if self.declared().is_none_or(|declared| allowed.contains(&declared)) {
            Ok(())
        } else {
            Refusal::mismatch(rule)
        }
    }

    fn marshaller(&self, name: &str, args: &[TypeId], native: CType) -> Verdict<Marshaller> {
        Ok(Marshaller { class: support_type(self.cx, name, args)?, native, count: 0, stride: 0, extra: Extra::Nothing })
    }

    fn scalar(&self, name: &str, native: TypeId) -> Verdict<Form> {
        self.marshaller(name, &[], CType::Managed(native)).map(Form::Converted)
    }

    fn pointer(&self, name: &str, args: &[TypeId], extra: Extra) -> Verdict<Form> {
        let native = CType::Managed(self.cx.types.pointer_to(TypeId::VOID));
        Ok(Form::Converted(Marshaller { extra, ..self.marshaller(name, args, native)? }))
    }

    fn primitive(&self, primitive: Primitive) -> Verdict<Form> {
        use Primitive::*;
        let is_byte = matches!(self.declared(), Some(As::I1 | As::U1));
        let (allowed, rule): (&[As], _) = match primitive {
            Bool => (&[As::I1, As::U1, As::BOOL], "booleans must be paired with I1, U1, or Bool"),
            Char => (&[As::I1, As::U1, As::I2, As::U2], "chars must be paired with I1, I2, U1, or U2"),
            I8 | U8 => (&[As::I1, As::U1], "Byte/SByte must be paired with I1 or U1"),
            I16 | U16 => (&[As::I2, As::U2], "Int16/UInt16 must be paired with I2 or U2"),
            I32 | U32 => (&[As::I4, As::U4, As::ERROR], "Int32/UInt32 must be paired with I4 or U4"),
            I64 | U64 => (&[As::I8, As::U8], "Int64/UInt64 must be paired with I8 or U8"),
            F32 => (&[As::R4], "Single must be paired with R4"),
            F64 => (&[As::R8], "Double must be paired with R8"),
            _ => (&[As::SYS_INT, As::SYS_UINT], "Int/UInt must be paired with SysInt or SysUInt"),
        };
        self.require(allowed, rule)?;
        match primitive {
            Bool if is_byte => self.scalar("ByteBool", TypeId::U8),
            Bool => self.scalar("IntBool", TypeId::I32),
            Char if is_byte || (self.info.is_none() && !self.is_wide) => self.scalar("ByteChar", TypeId::U8),
            _ => Ok(Form::Blittable),
        }
    }

    fn value_type(&self, ty: TypeId) -> Verdict<Form> {
        let types = self.cx.types;
        if let Some(form) = self.known_struct(ty)? {
            return Ok(form);
        }
        let is_open_to_conversion = self.position == Position::Field || types.type_args(ty).is_empty();
        if !is_open_to_conversion && !self.is_blittable_generic(ty) {
            return Refusal::because(GENERIC);
        }
        self.require(&[As::STRUCT], "this value type must be paired with Struct")?;
        if !has_layout(types, ty) {
            return Refusal::because(AUTO_LAYOUT);
        }
        if !matches!(self.position, Position::Field | Position::Reference) {
            require_no_int128(self.cx, ty)?;
        }
        let layout = layout::of(self.cx, ty, self.depth)?;
        if layout.is_blittable { Ok(Form::Blittable) } else { self.fields(ty, layout.native) }
    }

    fn fields(&self, ty: TypeId, native: CType) -> Verdict<Form> {
        Ok(Form::Converted(Marshaller { extra: Extra::Cleanup, ..self.marshaller("Fields", &[ty], native)? }))
    }

    fn is_blittable_generic(&self, ty: TypeId) -> bool {
        !is_barred_generic(self.cx, ty)
            && has_layout(self.cx.types, ty)
            && layout::of(self.cx, ty, self.depth).is_ok_and(|layout| layout.is_blittable)
    }

    /// The structs of the core library that have rules of their own.
    fn known_struct(&self, ty: TypeId) -> Verdict<Option<Form>> {
        let Some((_, name)) = self.cx.types.corelib_name(ty) else { return Ok(None) };
        let is_field = self.position == Position::Field;
        let form = match (name, self.declared()) {
            ("Guid" | "Decimal", Some(As::LP_STRUCT)) if !is_field => {
                self.pointer("PointerToCopy", &[ty], Extra::Nothing)
            }
            ("Guid", _) => self
                .require(&[As::STRUCT], "the Guid class must be paired with Struct or LPStruct")
                .map(|()| Form::Blittable),
            ("Decimal", Some(As::CURRENCY)) => self.scalar("Currency", TypeId::I64),
            ("Decimal", _) => {
                let rule = "Decimal parameters and return types must be paired with Struct, LPStruct, or Currency";
                self.require(&[As::STRUCT], rule).map(|()| Form::Blittable)
            }
            ("DateTime", _) => {
                self.require(&[As::STRUCT], "the DateTime class must be paired with Struct")?;
                self.scalar("Date", TypeId::F64)
            }
            ("HandleRef" | "ArrayWithOffset", _) if is_field => Refusal::mismatch(""),
            ("HandleRef", _) if self.position != Position::Lent => {
                Refusal::because("HandleRefs cannot be marshaled ByRef or from unmanaged to managed.")
            }
            ("HandleRef", _) => self.pointer("HandleRefArgument", &[], Extra::Nothing),
            ("ArrayWithOffset", _) => self.pointer("PinnedArrayWithOffset", &[], Extra::Nothing),
            ("RuntimeTypeHandle" | "RuntimeMethodHandle" | "RuntimeFieldHandle", _)
                if self.position == Position::Lent =>
            {
                self.pointer("RuntimeHandleArgument", &[ty], Extra::Nothing)
            }
            _ => return Ok(None),
        };
        form.map(Some)
    }
}

/// What an assembly with `[DisableRuntimeMarshalling]` may pass: any value without references, as it is.
pub fn require_unmanaged(cx: &Context, ty: TypeId) -> Verdict<()> {
    let types = cx.types;
    if ty == TypeId::VOID {
        return Ok(());
    }
    if types.contains_references(ty)? || types.contains_byrefs(ty)? {
        return Refusal::because("Cannot marshal managed types when the runtime marshalling system is disabled.");
    }
    if is_barred_generic(cx, ty) {
        return Refusal::because(GENERIC);
    }
    if contains(cx, ty, &|part| !has_layout(types, part))? {
        return Refusal::because(AUTO_LAYOUT);
    }
    require_no_int128(cx, ty)
}

/// Generic structs that have no counterpart in C, or one that `dotnet` does not pass correctly.
fn is_barred_generic(cx: &Context, ty: TypeId) -> bool {
    let barred = ["Nullable`1", "Vector`1", "Vector64`1", "Vector128`1", "Vector256`1", "Vector512`1"];
    cx.types.corelib_name(ty).is_some_and(|(_, name)| barred.contains(&name))
}

fn require_no_int128(cx: &Context, ty: TypeId) -> Verdict<()> {
    if contains(cx, ty, &|part| matches!(cx.types.corelib_name(part), Some(("System", "Int128" | "UInt128"))))? {
        return Refusal::because("System.Int128 and System.UInt128 cannot be passed by value to unmanaged.");
    }
    Ok(())
}

/// Whether `ty` is a struct that passes the test, or has one among its fields at any depth.
fn contains(cx: &Context, ty: TypeId, test: &dyn Fn(TypeId) -> bool) -> Verdict<bool> {
    let types = cx.types;
    if !types.is_value_type(ty) || types.scalar(ty).is_some() {
        return Ok(false);
    }
    // A struct that contains itself fails here.
    types.layout(ty)?;
    types
        .instance_fields(ty)
        .try_fold(test(ty), |found, field| Ok(found || contains(cx, types.field_type(field)?, test)?))
}
