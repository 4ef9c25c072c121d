//! The layouts that CoreCLR refuses to load, and the words in which it does.

use cilc_metadata::flags::type_def::{EXPLICIT_LAYOUT, SEQUENTIAL_LAYOUT};
use cilc_metadata::{TypeSig, flags};

use crate::{Error, FieldId, Result, TypeDefId, TypeId, TypeKind, TypeSystem};

/// No field starts beyond this, and no inline array or type with automatic layout is larger.
pub(crate) const MAX_FIELD_OFFSET: u64 = (1 << 27) - 8;
const MAX_PACKING: u16 = 128;
const ANY_LAYOUT: u32 = SEQUENTIAL_LAYOUT | EXPLICIT_LAYOUT;

#[derive(Clone, Copy)]
pub(crate) enum Violation {
    InvalidFormat,
    GenericAndExplicit,
    NoOffset(&'static str),
    /// With the offset of the field.
    MisplacedReference(u64),
    OffsetTooLarge,
    TooLarge,
    InstanceFieldInInterface,
    EnumWithoutField,
    IllegalEnumField,
    ByRefLikeInstanceField,
    ByRefLikeStaticField,
    /// With the rest of the sentence.
    InlineArray(&'static str),
}

impl TypeSystem {
    /// Applies the rules that hold whatever the types of the fields are.
    pub(crate) fn check_declared_layout(&self, ty: TypeId, id: TypeDefId, base: Option<TypeId>) -> Result<()> {
        let kind = self.type_flags(ty) & ANY_LAYOUT;
        let declared = self.metadata(id.assembly).layout_of(id.row);
        let packing = declared.map_or(0, |layout| layout.packing);
        let lacks_layout = |base| {
            !matches!(self.corelib_name(base), Some(("System", "Object" | "ValueType")))
                && self.type_flags(base) & ANY_LAYOUT == 0
        };
        if kind == ANY_LAYOUT || kind != 0 && (packing > MAX_PACKING || base.is_some_and(lacks_layout)) {
            return Err(self.refusal(id, Violation::InvalidFormat));
        }
        if kind != 0 && packing != 0 && !packing.is_power_of_two() {
            return Err(self.bad_image(id.assembly, "a type's packing size is not a power of two"));
        }
        let fields: Vec<FieldId> = self.instance_fields(ty).collect();
        let is_enum = base.and_then(|base| self.corelib_name(base)) == Some(("System", "Enum"));
        let violation = match fields.len() {
            _ if kind == EXPLICIT_LAYOUT && !self.type_args(ty).is_empty() => Violation::GenericAndExplicit,
            1.. if self.is_interface(ty) => Violation::InstanceFieldInInterface,
            0 if is_enum => Violation::EnumWithoutField,
            count if is_enum && (count > 1 || !self.is_enum(ty)) => Violation::IllegalEnumField,
            _ => return Ok(()),
        };
        Err(self.refusal(id, violation))
    }

    /// What may refer to the stack must never be part of an object or a static.
    pub(crate) fn check_byref_fields(&self, ty: TypeId, id: TypeDefId) -> Result<()> {
        let is_byref_like = |field: FieldId| {
            let is_byref = |ty| matches!(self.kind(ty), TypeKind::ByRef(_)) || self.is_byref_like(ty);
            self.field_flags(field) & flags::field::LITERAL == 0
                && !TypeSig::is_reference_field(self.field_row(field).signature)
                && self.field_type(field).is_ok_and(is_byref)
        };
        let is_restricted = |&field: &FieldId| self.is_static_field(field) || !self.is_byref_like(ty);
        match self.fields(ty).filter(is_restricted).find(|&field| is_byref_like(field)) {
            Some(field) if self.is_static_field(field) => Err(self.refusal(id, Violation::ByRefLikeStaticField)),
            Some(_) => Err(self.refusal(id, Violation::ByRefLikeInstanceField)),
            None => Ok(()),
        }
    }

    pub(crate) fn check_inline_array(&self, ty: TypeId, id: TypeDefId, length: u32) -> Result<()> {
        let problem = if self.instance_fields(ty).count() != 1 {
            "requires that the target type has a single instance field"
        } else if length == 0 {
            "requires that the length argument is greater than 0"
        } else if self.type_flags(ty) & EXPLICIT_LAYOUT != 0 {
            "cannot be applied to a type with explicit layout"
        } else if self.metadata(id.assembly).layout_of(id.row).is_some_and(|layout| layout.size != 0) {
            "cannot be applied to a type with explicit size"
        } else {
            return Ok(());
        };
        Err(self.refusal(id, Violation::InlineArray(problem)))
    }

    pub(crate) fn refusal(&self, id: TypeDefId, violation: Violation) -> Error {
        let (definition, assembly) = (self.def(id), self.assembly_full_name(id.assembly));
        // These messages leave out the enclosing types.
        let name = [definition.namespace, definition.name].join(if definition.namespace.is_empty() { "" } else { "." });
        let because =
            |reason: &str| format!("Could not load type '{name}' from assembly '{assembly}' because {reason}.");
        let byref_field = |place| format!("A ByRef or ByRef-like type cannot be used as the type for {place}.");
        let message = match violation {
            Violation::InvalidFormat => because("the format is invalid"),
            Violation::GenericAndExplicit => because("generic types cannot have explicit layout"),
            Violation::NoOffset(field) => because(&format!("field '{field}' was not given an explicit offset")),
            Violation::MisplacedReference(offset) => because(&format!(
                "it contains an object field at offset {offset} that is incorrectly aligned or overlapped by a non-object field"
            )),
            Violation::OffsetTooLarge => "Could not find or load a type. (0x80131522)".to_owned(),
            Violation::TooLarge => format!("Size of field of type '{name}' from assembly '{assembly}' is too large."),
            Violation::InstanceFieldInInterface => "Instance Field in an Interface.".to_owned(),
            Violation::EnumWithoutField => "No Instance Field in an Enum.".to_owned(),
            Violation::IllegalEnumField => {
                format!("Type '{name}' from assembly '{assembly}' has a field of an illegal type.")
            }
            Violation::ByRefLikeInstanceField => byref_field("an instance field in a non-ByRef-like type"),
            Violation::ByRefLikeStaticField => byref_field("a static field"),
            Violation::InlineArray(problem) => {
                format!("InlineArrayAttribute {problem}. Type: '{name}'. Assembly: '{assembly}'.")
            }
        };
        Error::InvalidLayout { name, message }
    }
}
