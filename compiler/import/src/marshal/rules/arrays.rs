//! The rules for arrays and their elements.

use cilc_metadata::{MarshalInfo, NativeType as As};
use cilc_types::{TypeId, TypeKind, TypeSystem};

use super::{GENERIC, Position, Rules};
use crate::marshal::layout::{self, has_layout};
use crate::marshal::{Extra, Form, Marshaller, Refusal, Verdict, support_type};

/// The most bytes of UTF-8 that a `char` becomes.
const MAX_UTF8_EXPANSION: u32 = 3;

impl Rules<'_> {
    pub(super) fn array(&self, element: TypeId) -> Verdict<Form> {
        match (self.position, self.declared()) {
            (Position::Field, Some(As::BY_VAL_ARRAY)) => self.inline_array(element),
            (Position::Field, _) => Refusal::mismatch("Array fields must be paired with ByValArray"),
            (Position::Result, _) => Refusal::mismatch(""),
            (_, None | Some(As::LP_ARRAY)) => self.array_pointer(element),
            _ => Refusal::mismatch("Arrays can only be marshaled as LPArray or ByValArray"),
        }
    }

    fn array_pointer(&self, element: TypeId) -> Verdict<Form> {
        let types = self.cx.types;
        let form = self.element(element)?;
        let stride = match form {
            // `dotnet` copies structs even if they are blittable.
            Form::Blittable if self.position == Position::Lent && !is_struct(types, element) => {
                return self.pointer("PinnedArray", &[], Extra::Nothing);
            }
            Form::Converted(_) if !types.type_args(element).is_empty() => return Refusal::because(GENERIC),
            Form::Converted(_) if element == TypeId::CHAR => MAX_UTF8_EXPANSION,
            _ => form.native(element).size(self.cx)?,
        };
        let extra = if let Form::Converted(marshaller) = &form { marshaller.extra } else { Extra::Nothing };
        let args = [element, self.elements(element, &form)?];
        let native = crate::native::CType::Managed(types.pointer_to(TypeId::VOID));
        Ok(Form::Converted(Marshaller { stride, extra, ..self.marshaller("ArrayPointer", &args, native)? }))
    }

    fn inline_array(&self, element: TypeId) -> Verdict<Form> {
        let count @ 1.. = self.info.and_then(|info| info.size).unwrap_or(1) else {
            return Refusal::because("Fixed sized array fields cannot have a SizeConst of zero.");
        };
        let form = self.element(element)?;
        let (native, args) = (form.native(element), [element, self.elements(element, &form)?]);
        let marshaller = self.marshaller("InlineElements", &args, native.repeated(self.cx, count)?)?;
        Ok(Form::Converted(Marshaller { count, stride: native.size(self.cx)?, ..marshaller }))
    }

    /// An element is converted as a field would be. An `ArraySubType` matters only where there is a choice.
    fn element(&self, element: TypeId) -> Verdict<Form> {
        let types = self.cx.types;
        let choices: &[As] = match element {
            TypeId::BOOL => &[As::I1, As::U1],
            TypeId::CHAR => &[As::I1, As::U1, As::I2, As::U2],
            TypeId::STRING => &[As::LP_STR, As::LP_WSTR, As::LP_TSTR, As::BSTR],
            _ => &[],
        };
        let declared = self.info.and_then(|info| info.element);
        let info = declared.filter(|declared| choices.contains(declared)).map(MarshalInfo::of);
        match self.family(element) {
            Some("String") if info.is_none() && declared.is_some() => {
                Refusal::mismatch("String[] must be paired with an ArraySubType of LPStr, LPWStr, or LPTStr")
            }
            Some(kind @ ("SafeHandle" | "CriticalHandle")) => {
                Refusal::mismatch(&format!("Arrays of {kind}s are not supported"))
            }
            _ if types.is_array(element) => Refusal::because("There is no marshaling support for nested arrays."),
            _ if types.is_reference_type(element) && element != TypeId::STRING => {
                Refusal::because("Signature is not Interop compatible.")
            }
            _ if is_struct(types, element) && !has_layout(types, element) => self.unordered_struct(element),
            _ => Rules { position: Position::Field, info, ..*self }.choose(element),
        }
    }

    /// Only as an element may a struct have automatic layout. Its fields are then converted in their declared order.
    fn unordered_struct(&self, element: TypeId) -> Verdict<Form> {
        if let Some(form) = (Rules { position: Position::Field, info: None, ..*self }).known_struct(element)? {
            return Ok(form);
        }
        if !self.cx.types.type_args(element).is_empty() {
            return Refusal::because(GENERIC);
        }
        let layout = layout::of(self.cx, element, self.depth)?;
        if layout.is_blittable { Ok(Form::Blittable) } else { self.fields(element, layout.native) }
    }

    /// The `IElements<T>` for elements of this form.
    fn elements(&self, element: TypeId, form: &Form) -> Verdict<TypeId> {
        Ok(match form {
            Form::Blittable => support_type(self.cx, "CopiedElements", &[element])?,
            Form::Converted(_) if element == TypeId::CHAR => support_type(self.cx, "Utf8Elements", &[])?,
            Form::Converted(each) => support_type(self.cx, "ConvertedElements", &[element, each.class])?,
        })
    }
}

fn is_struct(types: &TypeSystem, ty: TypeId) -> bool {
    matches!(types.kind(ty), TypeKind::Named(..)) && types.is_value_type(ty) && !types.is_enum(ty)
}
