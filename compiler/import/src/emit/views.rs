//! Notes each way in which code can come to use an object as a type that it does not have. See [`crate::views`].

use cilc_metadata::flags;
use cilc_types::{FieldId, TypeId, TypeKind};

use super::{Author, Emitter, Kind, Value};
use crate::error::Result;
use crate::views::View;

impl Emitter<'_> {
    /// `Unsafe.As<T>(object)`.
    pub fn note_unchecked_cast(&mut self, object: Value, class: TypeId) {
        let is_upcast = object.class().is_some_and(|own| self.types.can_cast(own, class));
        let is_trusted = is_upcast || matches!(self.author, Author::Framework | Author::Runtime);
        self.views.push(if is_trusted { View::SameLayout(class) } else { View::As(class) });
    }

    /// The offset of a field, for code that may write there without naming it.
    pub fn exposed_offset(&mut self, field: FieldId) -> Result<u32> {
        self.views.push(View::ByOffset(field));
        Ok(self.types.field_offset(field)?)
    }

    /// The bytes of a `from` are used as a `to`. A write can send a reference the other way.
    pub fn note_reinterpretation(&mut self, from: TypeId, to: TypeId) -> Result<()> {
        if self.author == Author::Program && from != to && self.types.contains_references(to)? {
            let own = self.references_in_value(from)?;
            if !self.references_in_value(to)?.iter().all(|reference| own.contains(reference)) {
                self.views.extend([View::As(from), View::As(to)]);
            }
        }
        Ok(())
    }

    /// Memory that has no type of its own, such as what a pointer leads to, is accessed as a `ty`.
    pub fn note_untyped_access(&mut self, ty: TypeId) -> Result<()> {
        if self.author == Author::Program && self.types.contains_references(ty)? {
            // `ldind.ref` does not say which class it loads.
            self.views.push(if ty == TypeId::OBJECT { View::AsAnything } else { View::As(ty) });
        }
        Ok(())
    }

    /// CIL takes a value to be a `ty`, with no cast.
    pub fn note_use(&mut self, value: Value, ty: TypeId) -> Result<()> {
        let types = self.types;
        match (value.kind, types.kind(ty)) {
            _ if self.author != Author::Program => {}
            (kind, TypeKind::ByRef(target)) if kind.is_integer() => self.note_untyped_access(target)?,
            (_, _) if !types.is_reference_type(ty) => {}
            (Kind::Object, _) if value.class().is_none_or(|class| types.can_cast(class, ty)) => {}
            _ => self.views.push(View::As(ty)),
        }
        Ok(())
    }

    /// An element of `array` is accessed as a `ty`.
    pub(super) fn note_element_access(&mut self, array: Value, ty: TypeId) -> Result<()> {
        let (types, Author::Program, Some(class)) = (self.types, self.author, array.class()) else { return Ok(()) };
        let own = types.element_type(class).map(|element| self.cx.repr(element)).transpose()?;
        if own.map(|repr| repr.element_region()) != Some(self.cx.repr(ty)?.element_region()) {
            self.views.push(View::As(types.vector_of(ty)));
        }
        Ok(())
    }

    /// In an explicit layout, a reference may have been stored through a field of another type.
    pub(super) fn note_field_access(&mut self, field: FieldId) -> Result<()> {
        let types = self.types;
        if types.type_flags(field.owner) & flags::type_def::EXPLICIT_LAYOUT == 0
            || self.cx.is_trusted(types.type_assembly(field.owner))
            || !types.contains_references(types.field_type(field)?)?
        {
            return Ok(());
        }
        let all = self.references_in_fields(field.owner)?;
        if all.iter().any(|(offset, class)| all.iter().any(|other| other.0 == *offset && other.1 != *class)) {
            self.views.push(View::As(types.field_type(field)?));
        }
        Ok(())
    }

    /// The offset and declared type of each reference in a value.
    fn references_in_value(&self, ty: TypeId) -> Result<Vec<(u32, TypeId)>> {
        match self.types.contains_references(ty)? {
            true if self.types.is_reference_type(ty) => Ok(vec![(0, ty)]),
            true => self.references_in_fields(ty),
            false => Ok(Vec::new()),
        }
    }

    fn references_in_fields(&self, owner: TypeId) -> Result<Vec<(u32, TypeId)>> {
        let mut references = Vec::new();
        for field in self.types.instance_fields(owner) {
            let (start, inner) =
                (self.types.field_offset(field)?, self.references_in_value(self.types.field_type(field)?)?);
            references.extend(inner.into_iter().map(|(offset, class)| (start + offset, class)));
        }
        Ok(references)
    }
}
