//! Sizes, field offsets and the places of references, as CoreCLR has them on x86-64.
//!
//! This module gathers what [`crate::placement`] needs to know about a type's fields, and applies
//! the rules that are about particular types.
//!
//! Structs match CoreCLR exactly. Classes differ in padding that serves no purpose here: CoreCLR
//! leaves a gap after the base class in precompiled assemblies other than the core library, and
//! for a class with explicit layout it counts the base class twice and trims the tail.

use cilc_metadata::{Primitive, TypeSig, flags};

use crate::layout_rules::{MAX_FIELD_OFFSET, Violation};
use crate::placement::{Declared, Member, Placement, Storage};
use crate::system::{cached, intern_list};
use crate::{FieldId, Result, TypeDefId, TypeId, TypeKind, TypeSystem};

pub const POINTER_SIZE: u32 = 8;
/// The method table pointer, after which an object's fields start.
pub const OBJECT_HEADER_SIZE: u32 = 8;

const MAX_SIZE: u64 = i32::MAX as u64 - 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u32,
    /// The alignment as a field. The heap aligns objects to eight bytes, whatever this says.
    pub align: u32,
    /// The offsets of object references, rising.
    pub references: &'static [u32],
    /// The offsets of byrefs, rising.
    pub byrefs: &'static [u32],
}

impl Layout {
    const REFERENCE: Self = Self { references: &[0], ..Self::plain(POINTER_SIZE) };
    const BYREF: Self = Self { byrefs: &[0], ..Self::plain(POINTER_SIZE) };

    const fn plain(size: u32) -> Self {
        Self { size, align: size, references: &[], byrefs: &[] }
    }
}

/// The instance fields of a class or struct, inherited ones included, without any object header.
pub(crate) struct InstanceLayout {
    layout: Layout,
    /// The fields that the type declares, in the order of their rows.
    offsets: Vec<(FieldId, u32)>,
    /// Where a derived class continues: zero for an empty type, though that has size one.
    end: u32,
    is_auto: bool,
}

impl TypeSystem {
    /// The layout of a value of this type in a local, field or array: one pointer for a class.
    pub fn layout(&self, ty: TypeId) -> Result<Layout> {
        if let Some(size) = self.scalar(ty).and_then(Primitive::scalar_size) {
            return Ok(Layout::plain(size));
        }
        Ok(match self.kind(ty) {
            TypeKind::Pointer(_) | TypeKind::FunctionPointer(_) => Layout::plain(POINTER_SIZE),
            TypeKind::ByRef(_) => Layout::BYREF,
            _ if self.is_value_type(ty) => self.instance_layout(ty)?.layout,
            _ => Layout::REFERENCE,
        })
    }

    /// The layout of an instance of a class, or of a boxed value, from its method table pointer on.
    /// The size is not rounded up, and leaves out the elements of an array.
    pub fn object_layout(&self, ty: TypeId) -> Result<Layout> {
        let layout = cached(&self.data(ty).object_layout, || {
            let fields = self.instance_layout(ty)?.layout;
            let shift = |offsets: &[u32]| {
                intern_list(
                    &self.offset_lists,
                    &Vec::from_iter(offsets.iter().map(|offset| offset + OBJECT_HEADER_SIZE)),
                )
            };
            let (references, byrefs) = (shift(fields.references), shift(fields.byrefs));
            Ok(Box::new(Layout { size: OBJECT_HEADER_SIZE + fields.size, align: POINTER_SIZE, references, byrefs }))
        });
        layout.map(|layout| **layout)
    }

    /// The offset of an instance field: from the value for a struct, from the object for a class.
    pub fn field_offset(&self, field: FieldId) -> Result<u32> {
        let offsets = &self.instance_layout(field.owner)?.offsets;
        let Ok(index) = offsets.binary_search_by_key(&field, |&(field, _)| field) else {
            return Err(self.bad_image(field.assembly, format_args!("{} is static", self.field_display(field))));
        };
        Ok(offsets[index].1 + if self.is_value_type(field.owner) { 0 } else { OBJECT_HEADER_SIZE })
    }

    /// Where the object references are: from the value for a struct, from the object for a class.
    pub fn reference_offsets(&self, ty: TypeId) -> Result<&'static [u32]> {
        Ok(if self.is_reference_type(ty) { self.object_layout(ty)? } else { self.layout(ty)? }.references)
    }

    /// Whether a value of this type is, or holds, an object reference.
    pub fn contains_references(&self, ty: TypeId) -> Result<bool> {
        Ok(!self.layout(ty)?.references.is_empty())
    }

    /// Whether a value of this type is, or holds, a byref.
    pub fn contains_byrefs(&self, ty: TypeId) -> Result<bool> {
        Ok(!self.layout(ty)?.byrefs.is_empty())
    }

    /// The length that `[InlineArray]` gives a struct.
    pub fn inline_array_length(&self, ty: TypeId) -> Result<Option<u32>> {
        let attribute = self.attribute(ty, "System.Runtime.CompilerServices", "InlineArrayAttribute")?;
        let length = attribute.and_then(|arguments| arguments.fixed.first()?.as_integer());
        Ok(length.filter(|_| self.is_value_type(ty)).map(|length| length.max(0) as u32))
    }

    fn instance_layout(&self, ty: TypeId) -> Result<&'static InstanceLayout> {
        let Some(definition) = self.definition(ty) else { return self.instance_layout(TypeId::OBJECT) };
        let layout = cached(&self.data(ty).instance_layout, || {
            let layout = self.guarded(|| self.compute_layout(ty, definition));
            layout.ok_or_else(|| self.type_load_error(definition, "it contains itself"))?.map(Box::new)
        });
        layout.map(Box::as_ref)
    }

    fn compute_layout(&self, ty: TypeId, definition: TypeDefId) -> Result<InstanceLayout> {
        self.load_definition(definition)?;
        if !self.is_framework(definition.assembly) {
            self.check_byref_fields(ty, definition)?;
        }
        let copies = self.inline_array_length(ty)?;
        copies.map_or(Ok(()), |length| self.check_inline_array(ty, definition, length))?;
        let is_struct = self.is_value_type(ty);
        let base = self.base(ty).filter(|&base| !is_struct && base != TypeId::OBJECT);
        let base = base.map(|base| self.instance_layout(base)).transpose()?;
        let fields: Vec<FieldId> = self.instance_fields(ty).collect();
        let members: Vec<Member> = fields.iter().map(|&field| self.member(field)).collect::<Result<_>>()?;

        let metadata = self.metadata(definition.assembly);
        let class_layout = metadata.layout_of(definition.row);
        let declared = Declared {
            start: base.map_or(0, |base| base.end).into(),
            base_align: base.map_or(1, |base| base.layout.align),
            packing: class_layout.map_or(0, |layout| layout.packing.into()),
            size: class_layout.map_or(0, |layout| layout.size.into()),
        };
        let has_references = members.iter().any(|member| !member.layout.references.is_empty())
            || base.is_some_and(|base| !base.layout.references.is_empty());
        let is_explicit = self.type_flags(ty) & flags::type_def::EXPLICIT_LAYOUT != 0;
        let is_sequential = self.type_flags(ty) & flags::type_def::SEQUENTIAL_LAYOUT != 0
            && !has_references
            && !base.is_some_and(|base| base.is_auto);

        let mut placement = if is_explicit {
            let offset = |&field: &FieldId| {
                metadata.explicit_offset_of(field.row).ok_or(Violation::NoOffset(self.field_name(field)))
            };
            let offsets: std::result::Result<Vec<u32>, _> = fields.iter().map(offset).collect();
            let placement = offsets.and_then(|offsets| Placement::explicit(&members, &offsets, declared));
            placement.map_err(|violation| self.refusal(definition, violation))?
        } else if is_sequential {
            Placement::sequential(&members, declared)
        } else {
            Placement::automatic(&members, declared.start, is_struct)
        };
        let is_auto = !is_explicit && !is_sequential;
        let end = placement.size;
        if is_struct || !is_auto {
            placement.size = placement.size.max(1);
        }
        self.apply_hardware_rules(ty, &mut placement);

        let size = placement.size * u64::from(copies.unwrap_or(1));
        if (is_auto || copies.is_some()) && size > MAX_FIELD_OFFSET {
            return Err(self.refusal(definition, Violation::TooLarge));
        }
        if placement.offsets.iter().any(|&offset| offset > MAX_FIELD_OFFSET) {
            return Err(self.refusal(definition, Violation::OffsetTooLarge));
        }
        if size > MAX_SIZE {
            return Err(self.type_load_error(definition, "it is too large"));
        }
        let pointers = |select: fn(&Layout) -> &'static [u32]| {
            let inherited = base.map_or(&[][..], |base| select(&base.layout));
            intern_list(
                &self.offset_lists,
                &placement.pointer_offsets(&members, select, inherited, copies.unwrap_or(1)),
            )
        };
        let (references, byrefs) = (pointers(|layout| layout.references), pointers(|layout| layout.byrefs));
        Ok(InstanceLayout {
            layout: Layout { size: size as u32, align: placement.align, references, byrefs },
            offsets: fields.into_iter().zip(placement.offsets.iter().map(|&offset| offset as u32)).collect(),
            end: end as u32,
            is_auto,
        })
    }

    fn member(&self, field: FieldId) -> Result<Member> {
        // As in CoreCLR, a field that refers to an object does not need that object's type to load.
        let signature = self.field_sig(field)?;
        let layout = match signature.unmodified() {
            TypeSig::Pointer(_) | TypeSig::FunctionPointer(_) => Layout::plain(POINTER_SIZE),
            _ if TypeSig::is_reference_field(self.field_row(field).signature) => Layout::REFERENCE,
            _ => {
                let ty = self.field_type(field)?;
                if self.is_value_type(ty) && self.scalar(ty).is_none() {
                    return Ok(Member { layout: self.layout(ty)?, storage: Storage::Struct });
                }
                self.layout(ty)?
            }
        };
        Ok(Member { layout, storage: Storage::Scalar })
    }

    /// The types whose size or alignment comes from the processor's ABI instead of their fields.
    fn apply_hardware_rules(&self, ty: TypeId, placement: &mut Placement) {
        match self.corelib_name(ty) {
            Some(("System", "Int128" | "UInt128") | ("System.Runtime.Intrinsics", "Vector128`1")) => {
                placement.align = 16
            }
            Some(("System.Runtime.Intrinsics", "Vector256`1")) => placement.align = 32,
            Some(("System.Runtime.Intrinsics", "Vector512`1")) => placement.align = 64,
            Some(("System.Numerics", "Vector`1")) => placement.size = self.options.vector_size.into(),
            _ => {}
        }
    }
}
