//! Custom attributes, recognised by the name of their class as the runtime does.

use cilc_metadata::{
    AttributeArguments, AttributeType, CustomAttribute, Primitive, Row, Table, Token, decode_attribute,
};

use crate::{AssemblyId, FieldId, GenericContext, MethodDefId, MethodId, Result, TypeId, TypeKind, TypeSystem};

/// Something that can carry attributes. The attribute queries accept whatever converts to it.
#[derive(Clone, Copy, Debug)]
pub enum AttributeTarget {
    Type(TypeId),
    Method(MethodId),
    Row(AssemblyId, Token),
}

macro_rules! targets {
    ($($value:pat, $ty:ty => $target:expr;)*) => {$(
        impl From<$ty> for AttributeTarget {
            fn from($value: $ty) -> Self {
                $target
            }
        }
    )*};
}

targets! {
    ty, TypeId => Self::Type(ty);
    method, MethodId => Self::Method(method);
    method, MethodDefId => Self::Row(method.assembly, method.row.token());
    field, FieldId => Self::Row(field.assembly, field.row.token());
    assembly, AssemblyId => Self::Row(assembly, Token::new(Table::Assembly, 1));
    (assembly, token), (AssemblyId, Token) => Self::Row(assembly, token);
}

impl TypeSystem {
    pub fn has_attribute(&self, target: impl Into<AttributeTarget>, namespace: &str, name: &str) -> bool {
        self.attribute_rows(target.into(), (namespace, name)).next().is_some()
    }

    /// The arguments of the first attribute of this class.
    pub fn attribute(
        &self,
        target: impl Into<AttributeTarget>,
        namespace: &str,
        name: &str,
    ) -> Result<Option<AttributeArguments>> {
        let first = self.attribute_rows(target.into(), (namespace, name)).next();
        first.map(|(assembly, attribute)| self.attribute_arguments(assembly, attribute)).transpose()
    }

    /// The arguments of every attribute of this class.
    pub fn attributes(
        &self,
        target: impl Into<AttributeTarget>,
        namespace: &str,
        name: &str,
    ) -> Result<Vec<AttributeArguments>> {
        let rows = self.attribute_rows(target.into(), (namespace, name));
        rows.map(|(assembly, attribute)| self.attribute_arguments(assembly, attribute)).collect()
    }

    /// The `DllImportSearchPath` that a P/Invoke or an assembly asks for. This binds none of the assembly's references.
    pub fn search_path(&self, target: impl Into<AttributeTarget>) -> Option<i32> {
        let class = ("System.Runtime.InteropServices", "DefaultDllImportSearchPathsAttribute");
        let (_, attribute) = self.attribute_rows(target.into(), class).next()?;
        let arguments = decode_attribute(attribute.value, &[AttributeType::Primitive(Primitive::I32)], &|_| None);
        Some(arguments.ok()?.fixed.first()?.as_integer()? as i32)
    }

    /// Whether the assembly asks the JIT not to optimise it.
    pub fn is_debug_build(&self, assembly: AssemblyId) -> bool {
        const DISABLE_OPTIMIZATIONS: i64 = 0x100;
        let modes =
            || self.attribute(assembly, "System.Diagnostics", "DebuggableAttribute").ok()??.fixed.first()?.as_integer();
        *self
            .assembly(assembly)
            .is_debug_build
            .get_or_init(|| modes().is_some_and(|modes| modes & DISABLE_OPTIMIZATIONS != 0))
    }

    pub(crate) fn attribute_rows(
        &self,
        target: AttributeTarget,
        class: (&str, &str),
    ) -> impl Iterator<Item = (AssemblyId, CustomAttribute)> {
        let row = match target {
            AttributeTarget::Type(ty) => self.definition(ty).map(|id| (id.assembly, id.row.token())),
            AttributeTarget::Method(method) => self.method_definition(method).map(|id| (id.assembly, id.row.token())),
            AttributeTarget::Row(assembly, token) => Some((assembly, token)),
        };
        row.into_iter().flat_map(move |(assembly, token)| {
            let metadata = self.metadata(assembly);
            let named = metadata
                .attributes_of(token)
                .filter(move |attribute| metadata.attribute_name(attribute) == Some(class));
            named.map(move |attribute| (assembly, attribute))
        })
    }

    /// Decodes a row of `assembly`'s CustomAttribute table.
    pub fn attribute_arguments(&self, assembly: AssemblyId, attribute: CustomAttribute) -> Result<AttributeArguments> {
        let context = GenericContext::of(assembly);
        let signature = self.signature(self.resolve_method(context, attribute.constructor)?)?;
        let params: Option<Vec<_>> = signature.params.iter().map(|&param| self.attribute_type(param)).collect();
        let params =
            params.ok_or_else(|| self.bad_image(assembly, "an attribute has a parameter of an invalid type"))?;
        let enum_underlying = |name: &str| self.enum_underlying(self.parse_type_name(assembly, name).ok()?);
        decode_attribute(attribute.value, &params, &enum_underlying).map_err(|error| self.bad_image(assembly, error))
    }

    fn attribute_type(&self, ty: TypeId) -> Option<AttributeType> {
        match self.kind(ty) {
            TypeKind::Primitive(primitive) => Some(AttributeType::Primitive(primitive)),
            TypeKind::Vector(element) => Some(AttributeType::Array(Box::new(self.attribute_type(element)?))),
            _ if ty == self.known().system_type => Some(AttributeType::Type),
            _ => self.enum_underlying(ty).map(AttributeType::Primitive),
        }
    }
}
