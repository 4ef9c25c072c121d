//! The rules for strings, handles, delegates and other classes.

use cilc_metadata::NativeType as As;
use cilc_types::TypeId;

use super::{GENERIC, Position, Rules};
use crate::marshal::layout::{self, has_layout};
use crate::marshal::{Extra, Form, Marshaller, Refusal, Verdict};
use crate::native::CType;

impl Rules<'_> {
    pub(super) fn class(&self, ty: TypeId) -> Verdict<Form> {
        let types = self.cx.types;
        if !types.type_args(ty).is_empty() {
            return Refusal::because(GENERIC);
        }
        match (self.family(ty), self.declared()) {
            (Some("String"), _) => self.string(),
            (Some("StringBuilder"), _) => self.string_builder(),
            (Some(kind @ ("SafeHandle" | "CriticalHandle")), _) => self.handle(ty, kind),
            (Some("Delegate"), _) => {
                self.require(&[As::FUNCTION_PTR], "Delegates must be paired with FunctionPtr or IDispatch")?;
                self.pointer("FunctionPointer", &[ty], Extra::Nothing)
            }
            (_, Some(As::AS_ANY)) if ty == TypeId::OBJECT => self.any(),
            (_, None | Some(As::STRUCT)) if ty == TypeId::OBJECT => {
                Refusal::mismatch("Marshaling to and from COM VARIANTs isn't supported")
            }
            _ if has_layout(types, ty) => self.layout_class(ty),
            _ => Refusal::mismatch("Marshaling to and from COM interface pointers isn't supported"),
        }
    }

    /// The class with rules of its own that `ty` is, or derives from.
    pub(super) fn family(&self, ty: TypeId) -> Option<&'static str> {
        let types = self.cx.types;
        let mut names = types.ancestors(ty).filter_map(|class| Some(types.corelib_name(class)?.1));
        names.find(|name| ["String", "StringBuilder", "SafeHandle", "CriticalHandle", "Delegate"].contains(name))
    }

    fn string(&self) -> Verdict<Form> {
        let is_lent = self.position == Position::Lent;
        let name = match self.declared().unwrap_or(if self.is_wide { As::LP_WSTR } else { As::LP_STR }) {
            As::LP_STR | As::LP_UTF8_STR if is_lent => return self.pointer("Utf8String", &[], Extra::Scratch),
            As::LP_STR | As::LP_UTF8_STR => "Utf8String",
            As::LP_WSTR | As::LP_TSTR if is_lent => "PinnedString",
            As::LP_WSTR | As::LP_TSTR => "Utf16String",
            As::BSTR | As::TBSTR => "PrefixedString",
            As::ANSI_BSTR => "PrefixedUtf8String",
            As::BY_VAL_TSTR if self.position == Position::Field => return self.inline_string(),
            _ if self.position == Position::Field => {
                return Refusal::mismatch("String fields must be paired with LPStr, LPWStr, LPTStr, or ByValTStr");
            }
            _ => {
                return Refusal::mismatch(
                    "String parameters and return types must be paired with LPStr, LPWStr, or LPTStr",
                );
            }
        };
        self.pointer(name, &[], Extra::Nothing)
    }

    fn inline_string(&self) -> Verdict<Form> {
        let Some(count @ 1..) = self.info.and_then(|info| info.size) else {
            return Refusal::because("Cannot specify a zero-length ByValTStr.");
        };
        let (name, unit) =
            if self.is_wide { ("InlineUtf16String", TypeId::U16) } else { ("InlineUtf8String", TypeId::U8) };
        let native = CType::Managed(unit).repeated(self.cx, count)?;
        Ok(Form::Converted(Marshaller { count, ..self.marshaller(name, &[], native)? }))
    }

    fn string_builder(&self) -> Verdict<Form> {
        if self.position == Position::Field {
            return Refusal::because(
                "Struct or class fields cannot be of type StringBuilder. The same effect can usually be achieved by \
                 using a String field and preinitializing it to a string with length matching the length of the \
                 appropriate buffer.",
            );
        }
        let unit = match self.declared().unwrap_or(if self.is_wide { As::LP_WSTR } else { As::LP_STR }) {
            As::LP_STR | As::LP_UTF8_STR => TypeId::U8,
            As::LP_WSTR | As::LP_TSTR => TypeId::CHAR,
            _ => return Refusal::mismatch("StringBuilders must be paired with LPStr, LPWStr, or LPTStr"),
        };
        self.pointer("TextBuffer", &[unit], Extra::Nothing)
    }

    fn any(&self) -> Verdict<Form> {
        match self.position {
            Position::Lent => {
                self.pointer("AnyArgument", &[if self.is_wide { TypeId::CHAR } else { TypeId::U8 }], Extra::Scratch)
            }
            Position::Field => Refusal::mismatch(""),
            _ => Refusal::because(
                "AsAny cannot be used on return types, ByRef parameters, ArrayWithOffset, or parameters passed from \
                 unmanaged to managed.",
            ),
        }
    }

    fn handle(&self, ty: TypeId, kind: &str) -> Verdict<Form> {
        self.require(&[], &format!("{kind}s must not have a MarshalAs attribute set and cannot be used in arrays"))?;
        let is_abstract = self.cx.types.is_abstract(ty);
        let reason = match self.position {
            Position::Field => return self.pointer(&format!("{kind}Field"), &[], Extra::Nothing),
            _ if self.is_from_native => format!("{kind}s cannot be marshaled from unmanaged to managed."),
            Position::Reference if is_abstract => format!("Ref and out {kind} parameters cannot be abstract."),
            Position::Result if is_abstract => format!("Returned {kind}s cannot be abstract."),
            Position::Reference | Position::Result if self.cx.types.default_constructor(ty).is_none() => {
                return Err(Refusal::Exception("System.MissingMethodException", ".ctor".to_owned()));
            }
            _ => return self.pointer(&format!("{kind}Argument"), &[ty], Extra::Nothing),
        };
        Err(Refusal::Reason(reason))
    }

    fn layout_class(&self, ty: TypeId) -> Verdict<Form> {
        if self.position == Position::Field {
            self.require(&[As::STRUCT], "this type must be paired with Struct")?;
            return self.fields(ty, layout::of(self.cx, ty, self.depth)?.native);
        }
        self.require(&[As::LP_STRUCT], "this type must be paired with LPStruct or Interface")?;
        let is_pinned = layout::of(self.cx, ty, self.depth)?.is_blittable && self.position == Position::Lent;
        self.pointer(if is_pinned { "PinnedClass" } else { "ClassPointer" }, &[ty], Extra::Cleanup)
    }

    pub(super) fn custom(&self, ty: TypeId, class: &str, cookie: &'static str) -> Verdict<Form> {
        let types = self.cx.types;
        if self.position == Position::Field {
            return Refusal::because("Custom marshalers cannot be used on fields of structures.");
        }
        if !types.is_reference_type(ty) {
            return Refusal::because(
                "Custom marshalers are only allowed on classes, strings, arrays, and boxed value types.",
            );
        }
        self.pointer("Custom", &[ty], Extra::Custom(types.parse_type_name(self.assembly, class)?, cookie))
    }
}
