//! The assemblies of `System.Reflection.Emit.AssemblyBuilder`, which gain rows while their finished types are in use.

use cilc_metadata::{AssemblyRefRow, Cell, Growing, NamedType, Row, Table, Token, rewrite_signature};

use crate::assembly::public_key_token;
use crate::{AssemblyId, Result, TypeDefId, TypeId, TypeSystem};

impl TypeSystem {
    pub fn growing(&self, assembly: AssemblyId) -> Result<&'static Growing> {
        self.image(assembly).growing().ok_or_else(|| self.bad_image(assembly, "it is not a dynamic assembly"))
    }

    /// Lets references find a type whose row has been added. It cannot be loaded until it is finished.
    pub fn start_type(&self, TypeDefId { assembly, row }: TypeDefId) {
        self.assembly(assembly).unfinished.borrow_mut().insert(row);
        self.type_names(assembly).borrow_mut().add(self.metadata(assembly), row);
    }

    /// Loads a type whose rows are all there.
    pub fn finish_type(&self, definition: TypeDefId) -> Result<TypeId> {
        let assembly = self.assembly(definition.assembly);
        if assembly.unfinished.borrow_mut().remove(&definition.row) {
            assembly.definitions.forget(definition.row);
            self.metadata(definition.assembly)
                .methods_of(definition.row)
                .for_each(|row| assembly.method_definitions.forget(row));
        }
        let ty = self.open_type(definition)?;
        if !self.is_open(ty) {
            self.object_layout(ty)?;
        }
        self.loadable(ty)
    }

    /// What a TypeRef of `assembly` has for its scope, if the type is in `target`.
    pub fn import_assembly(&self, assembly: AssemblyId, target: AssemblyId) -> Result<Token> {
        if assembly == target {
            return Ok(Token::new(Table::Module, 1));
        }
        let is_bound = |&row: &AssemblyRefRow| self.assembly(assembly).references.cell(row).get() == Some(&target);
        if let Some(row) = self.metadata(assembly).rows().find(is_bound) {
            return Ok(row.token());
        }
        let identity = self.assembly_identity(target);
        let (key, version) =
            (public_key_token(identity.public_key), identity.version.map(|part| Cell::Number(part.into())));
        let rest = [Cell::Number(0), Cell::Bytes(&key), text(identity.name), text(identity.culture)];
        let token = self.add_row(assembly, Table::AssemblyRef, [version, rest].as_flattened())?;
        self.bind_reference(assembly, AssemblyRefRow::from_number(token.row()), target);
        Ok(token)
    }

    /// A MemberRef of `assembly` for a method or field that `source` defines.
    pub fn import_member(
        &self,
        assembly: AssemblyId,
        parent: Token,
        source: AssemblyId,
        member: Token,
    ) -> Result<Token> {
        let metadata = self.metadata(source);
        let method = metadata.row(member).map(|row| metadata.method_def(row)).map(|row| (row.name, row.signature));
        let field = metadata.row(member).map(|row| metadata.field(row)).map(|row| (row.name, row.signature));
        let (name, signature) =
            method.or(field).ok_or_else(|| self.bad_image(source, format_args!("token {member} names no member")))?;
        let mut outcome = Ok(());
        let signature = rewrite_signature(signature, &mut |ty| {
            let token = if let NamedType::Token(token) = ty { token } else { Token(0) };
            let imported =
                self.resolve_definition(source, token).and_then(|definition| self.import_type(assembly, definition));
            imported.map_err(|error| outcome = Err(error)).unwrap_or(token)
        });
        let signature = outcome.and(signature.map_err(|error| self.bad_image(source, error)))?;
        self.add_row(assembly, Table::MemberRef, &[Cell::Number(parent.0), text(name), Cell::Bytes(&signature)])
    }

    fn import_type(&self, assembly: AssemblyId, definition: TypeDefId) -> Result<Token> {
        if definition.assembly == assembly {
            return Ok(definition.row.token());
        }
        let metadata = self.metadata(definition.assembly);
        let scope = match metadata.enclosing_type(definition.row) {
            Some(row) => (self.guarded(|| self.import_type(assembly, TypeDefId { row, ..definition })))
                .ok_or_else(|| self.type_load_error(definition, "it is nested in itself"))??,
            None => self.import_assembly(assembly, definition.assembly)?,
        };
        let row = metadata.type_def(definition.row);
        self.add_row(assembly, Table::TypeRef, &[Cell::Number(scope.0), text(row.name), text(row.namespace)])
    }

    fn add_row(&self, assembly: AssemblyId, table: Table, cells: &[Cell]) -> Result<Token> {
        self.growing(assembly)?.add(table, 0, cells).map_err(|error| self.bad_image(assembly, error))
    }
}

fn text(text: &str) -> Cell<'_> {
    Cell::Bytes(text.as_bytes())
}
