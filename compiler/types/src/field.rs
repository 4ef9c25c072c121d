//! Fields: look-up, types, constants and initial data. Offsets are in `layout`.

use cilc_metadata::{ConstantValue, DataBlock, Field, MarshalInfo, Row, Token, TypeSig, flags};

use crate::{Error, FieldId, Result, TypeDefId, TypeId, TypeSystem};

impl TypeSystem {
    #[inline(always)]
    pub(crate) fn field_row(&self, field: FieldId) -> Field {
        self.metadata(field.assembly).field(field.row)
    }

    /// The fields that a type declares itself, literals included.
    pub fn fields(&self, owner: TypeId) -> impl Iterator<Item = FieldId> {
        self.definition(owner).into_iter().flat_map(move |TypeDefId { assembly, row }| {
            self.metadata(assembly).fields_of(row).map(move |row| FieldId { owner, assembly, row })
        })
    }

    /// The instance fields that a type declares itself, in declaration order.
    pub fn instance_fields(&self, owner: TypeId) -> impl Iterator<Item = FieldId> {
        self.fields(owner).filter(|&field| !self.is_static_field(field))
    }

    /// The static fields that have storage: all but the literals.
    pub fn static_fields(&self, owner: TypeId) -> impl Iterator<Item = FieldId> {
        self.fields(owner).filter(|&field| self.is_static_field(field) && !self.is_literal(field))
    }

    /// The field with this name, in the type or else in its base types.
    pub fn find_field(&self, ty: TypeId, name: &str) -> Result<FieldId> {
        let mut fields = self.ancestors(ty).flat_map(|owner| self.fields(owner));
        let missing = || Error::MissingField { name: format!("{}.{name}", self.type_display(ty)) };
        fields.find(|&field| self.field_name(field) == name).ok_or_else(missing)
    }

    pub fn field_name(&self, field: FieldId) -> &'static str {
        self.field_row(field).name
    }

    pub fn field_token(&self, field: FieldId) -> Token {
        field.row.token()
    }

    /// The bits of [`flags::field`].
    pub fn field_flags(&self, field: FieldId) -> u16 {
        self.field_row(field).flags
    }

    pub fn is_static_field(&self, field: FieldId) -> bool {
        self.field_flags(field) & flags::field::STATIC != 0
    }

    pub fn is_literal(&self, field: FieldId) -> bool {
        self.field_flags(field) & flags::field::LITERAL != 0
    }

    /// Whether the field is `readonly`.
    pub fn is_init_only(&self, field: FieldId) -> bool {
        self.field_flags(field) & flags::field::INIT_ONLY != 0
    }

    pub fn is_thread_static(&self, field: FieldId) -> bool {
        self.is_static_field(field) && self.has_attribute(field, "System", "ThreadStaticAttribute")
    }

    pub fn field_type(&self, field: FieldId) -> Result<TypeId> {
        if let Some(&ty) = self.field_types.borrow().get(&field) {
            return Ok(ty);
        }
        let ty = self.resolve_type_sig(self.type_context(field.owner), &self.field_sig(field)?)?;
        self.field_types.borrow_mut().insert(field, ty);
        Ok(ty)
    }

    pub(crate) fn field_sig(&self, field: FieldId) -> Result<TypeSig> {
        TypeSig::decode_field(self.field_row(field).signature).map_err(|error| self.bad_image(field.assembly, error))
    }

    /// The bytes of a static field that lives in the image, such as an array initialiser.
    pub fn field_data(&self, field: FieldId) -> Result<Option<&'static [u8]>> {
        let Some(rva) = self.metadata(field.assembly).rva_of(field.row) else { return Ok(None) };
        let size = self.layout(self.field_type(field)?)?.size;
        self.image(field.assembly).data(rva, size).map(Some).map_err(|error| self.bad_image(field.assembly, error))
    }

    /// For a field in a data section of a program's own assembly: the field whose storage is that whole section, and
    /// the offset from there.
    pub fn field_in_block(&self, field: FieldId) -> Result<Option<(FieldId, u32)>> {
        let Some(block) = self.data_block(field) else { return Ok(None) };
        let first = self.resolve_field(self.type_context(field.owner), block.first.token())?;
        self.field_data(field).and(self.field_data(first))?;
        Ok(Some((first, block.offset)))
    }

    /// What the storage of such a first field starts as.
    pub fn block_data(&self, first: FieldId) -> Option<&'static [u8]> {
        self.data_block(first).filter(|block| block.first == first.row).map(|block| block.bytes)
    }

    fn data_block(&self, field: FieldId) -> Option<DataBlock> {
        if self.is_framework(field.assembly) { None } else { self.image(field.assembly).data_block(field.row) }
    }

    pub fn field_constant(&self, field: FieldId) -> Result<Option<ConstantValue>> {
        let constant = self.metadata(field.assembly).constant_of(field.row.token());
        constant.map_err(|error| self.bad_image(field.assembly, error))
    }

    pub fn field_marshal(&self, field: FieldId) -> Result<Option<MarshalInfo>> {
        let marshal = self.metadata(field.assembly).marshal_of(field.row.token());
        marshal.map_err(|error| self.bad_image(field.assembly, error))
    }

    /// An enum's names and values in declaration order, extended according to the underlying type. Floats give their bits.
    pub fn enum_literals(&self, ty: TypeId) -> Result<Vec<(&'static str, i64)>> {
        let mut literals = Vec::new();
        for field in self.fields(ty) {
            let value = match self.field_constant(field)? {
                Some(ConstantValue::Integer(_, value)) => value,
                Some(ConstantValue::F32(value)) => value.to_bits().into(),
                Some(ConstantValue::F64(value)) => value.to_bits() as i64,
                _ => continue,
            };
            literals.push((self.field_name(field), value));
        }
        Ok(literals)
    }
}
