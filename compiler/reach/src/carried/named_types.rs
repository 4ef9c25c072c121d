//! Loads the assemblies of the types that metadata leads to, going from type to type.
//!
//! Reflection can run any member of a type that it has. So a type needs all that its members, their bodies and their
//! attributes name. Unless one of those is a [finder](super::finders), the program can never come to any other type.

use cilc_metadata::{
    AttributeValue, ClauseKind, CustomAttribute, GenericParamConstraintRow, GenericParamRow, MethodDefRow, MethodSig,
    NestedClassRow, Row, Table, Token, TypeDefRow, TypeSig,
};
use cilc_types::{AssemblyId, TypeId, TypeSystem};
use rustc_hash::{FxHashMap, FxHashSet};

use super::finders::is_finder;

type Place = (AssemblyId, Token);

pub struct NamedTypes<'t> {
    types: &'t TypeSystem,
    /// The runtime's C#. Like the core library, it needs no other assembly unless that calls it.
    support: AssemblyId,
    seen: FxHashSet<Place>,
    pending: Vec<Place>,
    /// The types that attributes name. They wait, so as to bring in no assembly if there is a finder anyway.
    names: Vec<(AssemblyId, &'static str)>,
    nested: FxHashMap<Place, Vec<TypeDefRow>>,
    /// Each by its constructor and the address of its arguments.
    attributes: FxHashSet<(Place, usize)>,
}

impl<'t> NamedTypes<'t> {
    pub fn new(types: &'t TypeSystem, support: AssemblyId) -> NamedTypes<'t> {
        let (seen, pending, names, nested, attributes) = Default::default();
        NamedTypes { types, support, seen, pending, names, nested, attributes }
    }

    pub fn add_assembly(&mut self, assembly: AssemblyId) {
        self.types.type_definitions(assembly).for_each(|it| self.add(assembly, it.row.token()));
    }

    pub fn add_type(&mut self, ty: TypeId) {
        self.types.definition(ty).inspect(|it| self.add(it.assembly, it.row.token()));
        self.types.kind(ty).components().for_each(|part| self.add_type(part));
    }

    /// Gives `None`, with the work half done, if it comes to a finder or to what it cannot read.
    pub fn follow(&mut self) -> Option<()> {
        loop {
            while let Some((assembly, token)) = self.pending.pop() {
                self.visit(assembly, token).or_else(|| self.give_up(assembly, token))?;
            }
            if self.names.is_empty() {
                return Some(());
            }
            // There is no context here for a name that has a type parameter in it.
            if self.names.iter().any(|(_, name)| name.contains('!')) {
                return None;
            }
            // All go at once, so that what is loaded does not depend on their order.
            for (assembly, name) in std::mem::take(&mut self.names) {
                self.types.parse_type_name(assembly, name).into_iter().for_each(|ty| self.add_type(ty));
            }
        }
    }

    fn give_up(&self, assembly: AssemblyId, token: Token) -> Option<()> {
        let (metadata, name) = (self.types.metadata(assembly), self.types.assembly_name(assembly));
        let member = metadata.row(token).map(|row| metadata.member_ref(row).name);
        let culprit = member.or(metadata.type_name(token).map(|(_, name)| name)).unwrap_or_default();
        tracing::info!("{name} may come to any type through {culprit}");
        None
    }

    fn add(&mut self, assembly: AssemblyId, token: Token) {
        if assembly != AssemblyId::CORELIB && assembly != self.support && self.seen.insert((assembly, token)) {
            self.pending.push((assembly, token));
        }
    }

    fn visit(&mut self, assembly: AssemblyId, token: Token) -> Option<()> {
        let metadata = self.types.metadata(assembly);
        match token.table() {
            Some(Table::Assembly) => {
                for row in metadata.rows::<NestedClassRow>().map(|row| metadata.nested_class(row)) {
                    self.nested.entry((assembly, row.enclosing.token())).or_default().push(row.nested);
                }
                self.add_attributes(assembly, [token, Token::new(Table::Module, 1)])?;
            }
            Some(Table::TypeDef) => self.visit_type(assembly, metadata.row(token)?)?,
            Some(Table::TypeRef) => {
                // What is missing now is missing at run time too.
                let found = self.types.resolve_definition(assembly, token);
                found.inspect(|it| self.add(it.assembly, it.row.token())).ok();
            }
            Some(Table::TypeSpec) => {
                self.add_signature(assembly, &TypeSig::decode(metadata.type_spec(metadata.row(token)?).signature).ok()?)
            }
            Some(Table::Field) => self.add(assembly, metadata.field_owner(metadata.row(token)?)?.token()),
            Some(Table::MethodDef) => self.add(assembly, metadata.method_owner(metadata.row(token)?)?.token()),
            // The member's own type leads on to those in its signature.
            Some(Table::MemberRef) => {
                let row = metadata.row(token).filter(|&row| !is_finder(metadata, row))?;
                self.add(assembly, metadata.member_ref(row).parent);
            }
            Some(Table::MethodSpec) => {
                let instance = metadata.method_spec(metadata.row(token)?);
                self.add(assembly, instance.method);
                let arguments = TypeSig::decode_instantiation(instance.instantiation).ok()?;
                arguments.iter().for_each(|argument| self.add_signature(assembly, argument));
            }
            Some(Table::StandAloneSig) => {
                let blob = metadata.stand_alone_sig(metadata.row(token)?).signature;
                match TypeSig::decode_locals(blob) {
                    Ok(locals) => locals.iter().for_each(|local| self.add_signature(assembly, local)),
                    Err(_) => self.add_method_signature(assembly, &MethodSig::decode(blob).ok()?),
                }
            }
            _ => {}
        }
        Some(())
    }

    fn visit_type(&mut self, assembly: AssemblyId, row: TypeDefRow) -> Option<()> {
        let (metadata, manifest) = (self.types.metadata(assembly), Token::new(Table::Assembly, 1));
        if self.seen.insert((assembly, manifest)) {
            self.visit(assembly, manifest)?;
        }
        let nested = self.nested.remove(&(assembly, row.token())).unwrap_or_default();
        let relatives = nested.into_iter().chain(metadata.enclosing_type(row)).map(Row::token);
        let bases = metadata.type_def(row).extends.into_iter().chain(metadata.interfaces_of(row));
        let overridden = metadata.method_impls_of(row).map(|it| it.declaration);
        relatives.chain(bases).chain(overridden).for_each(|token| self.add(assembly, token));
        self.add_type_parameters(assembly, row.token())?;
        for field in metadata.fields_of(row) {
            self.add_signature(assembly, &TypeSig::decode_field(metadata.field(field).signature).ok()?);
        }
        for method in metadata.methods_of(row) {
            self.visit_method(assembly, method)?;
        }
        let (fields, properties) = (metadata.fields_of(row), metadata.properties_of(row));
        let members = fields.map(Row::token).chain(properties.map(Row::token));
        self.add_attributes(assembly, members.chain(metadata.events_of(row).map(Row::token)).chain([row.token()]))
    }

    fn visit_method(&mut self, assembly: AssemblyId, row: MethodDefRow) -> Option<()> {
        let metadata = self.types.metadata(assembly);
        self.add_method_signature(assembly, &MethodSig::decode(metadata.method_def(row).signature).ok()?);
        self.add_type_parameters(assembly, row.token())?;
        if let Some(body) = self.types.image(assembly).method_body(row).ok()? {
            let instructions = cilc_metadata::decode(body.code).ok()?;
            let caught = body.clauses.iter().filter_map(|clause| match clause.kind {
                ClauseKind::Catch(class) => Some(class),
                _ => None,
            });
            let used = instructions.iter().filter_map(|(_, instruction)| instruction.token());
            used.chain(caught).chain(body.locals).for_each(|token| self.add(assembly, token));
        }
        self.add_attributes(assembly, metadata.params_of(row).map(Row::token).chain([row.token()]))
    }

    fn add_type_parameters(&mut self, assembly: AssemblyId, owner: Token) -> Option<()> {
        let metadata = self.types.metadata(assembly);
        for parameter in metadata.rows_for::<GenericParamRow>(owner).map(Row::token) {
            let constraints = metadata.rows_for::<GenericParamConstraintRow>(parameter);
            constraints.for_each(|row| self.add(assembly, metadata.generic_param_constraint(row).constraint));
            self.add_attributes(assembly, [parameter])?;
        }
        Some(())
    }

    fn add_attributes(&mut self, assembly: AssemblyId, bearers: impl IntoIterator<Item = Token>) -> Option<()> {
        let metadata = self.types.metadata(assembly);
        let mut attributes = bearers.into_iter().flat_map(|bearer| metadata.attributes_of(bearer));
        attributes.try_for_each(|attribute| self.add_attribute(assembly, attribute))
    }

    fn add_attribute(&mut self, assembly: AssemblyId, attribute: CustomAttribute) -> Option<()> {
        if self.attributes.insert(((assembly, attribute.constructor), attribute.value.as_ptr().addr())) {
            self.add(assembly, attribute.constructor);
            let arguments = self.types.attribute_arguments(assembly, attribute).ok()?;
            if let Some((_, "UnsafeAccessorTypeAttribute")) = self.types.metadata(assembly).attribute_name(&attribute) {
                self.names.push((assembly, arguments.fixed.first()?.as_str()?));
            }
            let values = arguments.fixed.iter().chain(arguments.named.iter().map(|argument| &argument.value));
            values.for_each(|value| self.add_argument(assembly, value));
        }
        Some(())
    }

    fn add_argument(&mut self, assembly: AssemblyId, value: &AttributeValue) {
        match value {
            AttributeValue::Type(name) => self.names.push((assembly, name)),
            AttributeValue::Array(values) => values.iter().for_each(|value| self.add_argument(assembly, value)),
            AttributeValue::Scalar(_) | AttributeValue::String(_) | AttributeValue::Null => {}
        }
    }

    fn add_method_signature(&mut self, assembly: AssemblyId, signature: &MethodSig) {
        signature.params.iter().chain([&signature.return_type]).for_each(|ty| self.add_signature(assembly, ty));
    }

    fn add_signature(&mut self, assembly: AssemblyId, signature: &TypeSig) {
        match signature {
            TypeSig::Primitive(_) | TypeSig::TypeParameter(_) | TypeSig::MethodParameter(_) => {}
            &TypeSig::Named(token) => self.add(assembly, token),
            TypeSig::Instance(token, arguments) => {
                self.add(assembly, *token);
                arguments.iter().for_each(|argument| self.add_signature(assembly, argument));
            }
            TypeSig::Vector(inner)
            | TypeSig::Array(inner, _)
            | TypeSig::Pointer(inner)
            | TypeSig::ByRef(inner)
            | TypeSig::Pinned(inner) => self.add_signature(assembly, inner),
            TypeSig::FunctionPointer(method) => self.add_method_signature(assembly, method),
            TypeSig::Modified { modifier, inner, .. } => {
                self.add(assembly, *modifier);
                self.add_signature(assembly, inner);
            }
        }
    }
}
