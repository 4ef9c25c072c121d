//! The relations between tables: who owns what, and what is attached to a row.

use crate::error::malformed;
use crate::flags::semantics;
use crate::metadata::partition_point;
use crate::{
    ClassLayout, ConstantValue, CustomAttribute, EventMapRow, EventRow, FieldRow, GenericParam, GenericParamRow,
    ImplMap, MarshalInfo, Metadata, MethodDefRow, MethodImpl, ParamRow, PropertyMapRow, PropertyRow, Result, Row,
    RowRange, Table, Token, TypeDefRow,
};

impl Metadata {
    fn row_for<R: Row>(&self, key: impl Row) -> Option<R> {
        self.rows_for(key.token()).next()
    }

    pub fn fields_of(&self, owner: TypeDefRow) -> RowRange<FieldRow> {
        self.list(owner)
    }

    pub fn methods_of(&self, owner: TypeDefRow) -> RowRange<MethodDefRow> {
        self.list(owner)
    }

    pub fn params_of(&self, method: MethodDefRow) -> RowRange<ParamRow> {
        self.list(method)
    }

    pub fn properties_of(&self, owner: TypeDefRow) -> RowRange<PropertyRow> {
        self.row_for::<PropertyMapRow>(owner).map_or(RowRange::new(0..0), |map| self.list(map))
    }

    pub fn events_of(&self, owner: TypeDefRow) -> RowRange<EventRow> {
        self.row_for::<EventMapRow>(owner).map_or(RowRange::new(0..0), |map| self.list(map))
    }

    pub fn field_owner(&self, field: FieldRow) -> Option<TypeDefRow> {
        self.list_owner(field)
    }

    pub fn method_owner(&self, method: MethodDefRow) -> Option<TypeDefRow> {
        self.list_owner(method)
    }

    pub fn param_owner(&self, param: ParamRow) -> Option<MethodDefRow> {
        self.list_owner(param)
    }

    pub fn property_owner(&self, property: PropertyRow) -> Option<TypeDefRow> {
        self.list_owner(property).map(|map| self.property_map(map).parent)
    }

    pub fn event_owner(&self, event: EventRow) -> Option<TypeDefRow> {
        self.list_owner(event).map(|map| self.event_map(map).parent)
    }

    pub fn enclosing_type(&self, nested: TypeDefRow) -> Option<TypeDefRow> {
        self.row_for(nested).map(|row| self.nested_class(row).enclosing)
    }

    /// Checks that every walk outwards from a nested type ends.
    pub(crate) fn validate_nesting(&self) -> Result<()> {
        let mut first_walk = vec![None; self.row_count(Table::TypeDef) as usize];
        for start in self.rows::<TypeDefRow>() {
            let mut outward = std::iter::successors(Some(start), |&row| self.enclosing_type(row));
            let earlier = outward.find_map(|row| first_walk[row.index()].replace(start));
            if earlier == Some(start) {
                malformed!("the type {} is nested in itself", start.token());
            }
        }
        Ok(())
    }

    /// The interfaces that a type names itself, in declaration order.
    pub fn interfaces_of(&self, owner: TypeDefRow) -> impl Iterator<Item = Token> {
        self.rows_for(owner.token()).map(|row| self.interface_impl(row).interface)
    }

    pub fn method_impls_of(&self, owner: TypeDefRow) -> impl Iterator<Item = MethodImpl> {
        self.rows_for(owner.token()).map(|row| self.method_impl(row))
    }

    pub fn generic_params_of(&self, owner: Token) -> impl Iterator<Item = GenericParam> {
        self.rows_for(owner).map(|row| self.generic_param(row))
    }

    /// An owner's rows should lie together in the order of their numbers. They are scanned only if a binary search fails.
    pub fn numbered_generic_param(&self, owner: Token, number: u32) -> Option<GenericParamRow> {
        let first = self.rows_for::<GenericParamRow>(owner).next()?.number();
        let number_of =
            |row| Some(self.generic_param(row)).filter(|it| it.owner == owner).map(|it| u32::from(it.number));
        let row_at = |position| self.row(Token::new(Table::GenericParam, first + position));
        let is_before = |position| row_at(position).and_then(number_of).is_some_and(|found| found < number);
        let is_wanted = |&row: &GenericParamRow| number_of(row) == Some(number);
        let sorted = row_at(partition_point(self.row_count(Table::GenericParam), is_before));
        sorted.filter(is_wanted).or_else(|| self.rows_for(owner).find(is_wanted))
    }

    pub fn attributes_of(&self, parent: Token) -> impl Iterator<Item = CustomAttribute> {
        self.rows_for(parent).map(|row| self.custom_attribute(row))
    }

    pub fn layout_of(&self, owner: TypeDefRow) -> Option<ClassLayout> {
        self.row_for(owner).map(|row| self.class_layout(row))
    }

    pub fn explicit_offset_of(&self, field: FieldRow) -> Option<u32> {
        self.row_for(field).map(|row| self.field_layout(row).offset)
    }

    pub fn rva_of(&self, field: FieldRow) -> Option<u32> {
        self.row_for(field).map(|row| self.field_rva(row).rva)
    }

    pub fn import_of(&self, method: MethodDefRow) -> Option<ImplMap> {
        self.row_for(method).map(|row| self.impl_map(row))
    }

    pub fn getter_of(&self, property: PropertyRow) -> Option<MethodDefRow> {
        self.rows_for(property.token())
            .map(|row| self.method_semantics(row))
            .find(|accessor| accessor.semantics & semantics::GETTER != 0)
            .map(|accessor| accessor.method)
    }

    /// The value of a literal field, or the default of a parameter or property.
    pub fn constant_of(&self, parent: Token) -> Result<Option<ConstantValue>> {
        let constant = self.rows_for(parent).next().map(|row| self.constant(row));
        constant.map(|row| ConstantValue::decode(row.element_type as u8, row.value)).transpose()
    }

    /// The `[MarshalAs]` of a field or parameter.
    pub fn marshal_of(&self, parent: Token) -> Result<Option<MarshalInfo>> {
        let marshal = self.rows_for(parent).next().map(|row| self.field_marshal(row));
        marshal.map(|row| MarshalInfo::decode(row.native_type)).transpose()
    }

    /// The namespace and name of a TypeDef or TypeRef, without resolving anything.
    pub fn type_name(&self, token: Token) -> Option<(&'static str, &'static str)> {
        if let Some(row) = self.row(token) {
            let definition = self.type_def(row);
            return Some((definition.namespace, definition.name));
        }
        let reference = self.type_ref(self.row(token)?);
        Some((reference.namespace, reference.name))
    }

    /// The namespace and name of an attribute's class, unless that class is generic.
    pub fn attribute_name(&self, attribute: &CustomAttribute) -> Option<(&'static str, &'static str)> {
        self.type_name(match self.row(attribute.constructor) {
            Some(method) => self.method_owner(method)?.token(),
            None => self.member_ref(self.row(attribute.constructor)?).parent,
        })
    }
}
