//! Loaded assemblies, and finding a type definition by name through forwarders and nesting.

use std::cell::{Cell, OnceCell, RefCell};

use cilc_metadata::{
    AssemblyIdentity, AssemblyRefRow, FieldRow, Image, Metadata, MethodSig, Row, Table, Token, TypeDefRow, TypeRefRow,
    TypeSig,
};
use rustc_hash::FxHashSet;

use crate::access::Grants;
use crate::definition::Definition;
use crate::name_index::TypeNames;
use crate::row_cache::RowCache;
use crate::system::{CORELIB_NAME, cached, leak};
use crate::unloading::occupy;
use crate::{AssemblyId, Error, MethodDefId, MethodId, Result, TypeDefId, TypeId, TypeSystem};

/// An AssemblyRef with this flag holds a whole public key rather than its token.
const FULL_PUBLIC_KEY: u32 = 0x1;

/// Finds assemblies for a [`TypeSystem`], which asks for each name at most once.
pub trait AssemblyLoader {
    /// `Ok(None)` if there is no such assembly; `Err` with the reason if its file is unusable.
    fn load(&self, simple_name: &str) -> std::result::Result<Option<LoadedAssembly>, String>;

    /// Why there is no assembly of this name, if that is so only because of how the program was built.
    fn excuse(&self, _simple_name: &str) -> Option<String> {
        None
    }

    /// Hears of a reference that no name leads to. It may unwind, to have the query start again once the reference has
    /// been [bound](TypeSystem::bind_reference): every query leaves the type system sound if it is unwound.
    fn miss(&self, _requester: AssemblyId, _reference: AssemblyRefRow) {}
}

pub struct LoadedAssembly {
    pub image: Image,
    /// Whether it is part of the shared framework.
    pub is_framework: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Listing {
    Listed,
    Unlisted { is_collectible: bool },
}

pub(crate) struct Assembly {
    pub image: Image,
    identity: AssemblyIdentity,
    /// Each failed search for a type needs it, and it takes a hash of the key.
    full_name: OnceCell<String>,
    is_framework: bool,
    /// See [`TypeSystem::add_unlisted_assembly`].
    is_unlisted: bool,
    pub is_collectible: bool,
    pub is_debug_build: OnceCell<bool>,
    /// See [`TypeSystem::exempt_from_checks`].
    pub is_exempt: Cell<bool>,
    pub grants: RefCell<Grants>,
    /// See [`TypeSystem::assemblies_in_type_names`].
    pub in_type_names: RefCell<FxHashSet<AssemblyId>>,
    names: OnceCell<RefCell<TypeNames>>,
    /// The types that are still being built.
    pub unfinished: RefCell<FxHashSet<TypeDefRow>>,
    // What has been worked out for each row of a table.
    pub definitions: RowCache<Box<Definition>>,
    pub references: RowCache<AssemblyId>,
    type_refs: RowCache<TypeDefId>,
    pub type_specs: RowCache<Box<TypeSig>>,
    pub method_definitions: RowCache<Box<crate::method::MethodDefinition>>,
    pub method_signatures: RowCache<Box<MethodSig>>,
    pub method_refs: RowCache<(TypeDefId, MethodDefId)>,
    pub field_refs: RowCache<(TypeDefId, FieldRow)>,
}

impl TypeSystem {
    /// Adds an assembly that the loader need not know. If one of its name is loaded, that one stays.
    pub fn add_assembly(&self, loaded: LoadedAssembly) -> Result<AssemblyId> {
        let identity = identity_of(&loaded.image)?;
        // The satellites of one assembly all have the same name.
        let key = if identity.culture.is_empty() || !identity.name.ends_with(".resources") {
            identity.name.to_lowercase()
        } else {
            format!("{}/{}", identity.culture, identity.name).to_lowercase()
        };
        if let Some(&Ok(Some(existing))) = self.assembly_names.borrow().get(&key) {
            return Ok(existing);
        }
        let id = self.push_assembly(loaded, identity, Listing::Listed);
        self.assembly_names.borrow_mut().insert(key, Ok(Some(id)));
        Ok(id)
    }

    /// Adds an assembly that no name leads to. Its own references lead nowhere either, until they have been bound.
    /// One that is collectible may be [unloaded](Self::unload).
    pub fn add_unlisted_assembly(&self, image: Image, is_collectible: bool) -> Result<AssemblyId> {
        let (identity, listing) = (identity_of(&image)?, Listing::Unlisted { is_collectible });
        Ok(self.push_assembly(LoadedAssembly { image, is_framework: false }, identity, listing))
    }

    pub fn is_unlisted(&self, assembly: AssemblyId) -> bool {
        self.assembly(assembly).is_unlisted
    }

    /// Whether any part of a type is from an assembly that is unlisted.
    pub fn mentions_unlisted(&self, ty: TypeId) -> bool {
        self.is_unlisted(self.type_assembly(ty)) || self.kind(ty).components().any(|part| self.mentions_unlisted(part))
    }

    /// The assemblies that the references of one have been bound to.
    pub fn bound_references(&self, assembly: AssemblyId) -> impl Iterator<Item = AssemblyId> {
        let references = &self.assembly(assembly).references;
        self.metadata(assembly).rows::<AssemblyRefRow>().filter_map(|row| references.cell(row).get().copied())
    }

    /// The first binding stays.
    pub fn bind_reference(&self, assembly: AssemblyId, row: AssemblyRefRow, target: AssemblyId) {
        self.assembly(assembly).references.cell(row).get_or_init(|| target);
    }

    fn push_assembly(&self, loaded: LoadedAssembly, identity: AssemblyIdentity, listing: Listing) -> AssemblyId {
        let LoadedAssembly { image, is_framework } = loaded;
        let metadata = image.metadata();
        let assembly = leak(Assembly {
            identity,
            full_name: OnceCell::new(),
            is_framework,
            is_unlisted: listing != Listing::Listed,
            is_collectible: listing == Listing::Unlisted { is_collectible: true },
            unfinished: RefCell::default(),
            references: RowCache::new(metadata, Table::AssemblyRef),
            is_debug_build: OnceCell::new(),
            is_exempt: Cell::new(false),
            grants: RefCell::default(),
            in_type_names: RefCell::default(),
            names: OnceCell::new(),
            definitions: RowCache::new(metadata, Table::TypeDef),
            type_refs: RowCache::new(metadata, Table::TypeRef),
            type_specs: RowCache::new(metadata, Table::TypeSpec),
            method_signatures: RowCache::new(metadata, Table::MethodDef),
            method_refs: RowCache::new(metadata, Table::MemberRef),
            method_definitions: RowCache::new(metadata, Table::MethodDef),
            field_refs: RowCache::new(metadata, Table::MemberRef),
            image,
        });
        let vacant = self.vacancies.borrow_mut().assemblies.pop().map(AssemblyId::index);
        AssemblyId(occupy(&mut self.assemblies.borrow_mut(), vacant, assembly))
    }

    /// The assembly with a simple name, asking the loader if need be.
    pub fn load_assembly(&self, name: &str) -> Result<AssemblyId> {
        self.try_load_assembly(name)?.ok_or_else(|| Error::MissingAssembly { name: name.into() })
    }

    fn try_load_assembly(&self, name: &str) -> Result<Option<AssemblyId>> {
        let key = name.to_lowercase();
        if let Some(known) = self.assembly_names.borrow().get(&key) {
            return known.clone();
        }
        let result = match self.loader.load(name) {
            Ok(None) if let Some(excuse) = self.loader.excuse(name) => {
                Err(Error::LeftOut { name: name.into(), excuse })
            }
            Ok(loaded) => loaded.map(|loaded| self.add_assembly(loaded)).transpose(),
            Err(reason) => Err(Error::BadImage { assembly: name.into(), reason }),
        };
        self.assembly_names.borrow_mut().insert(key, result.clone());
        result
    }

    /// The assembly that a row of `assembly`'s AssemblyRef table names.
    pub fn referenced_assembly(&self, assembly: AssemblyId, row: AssemblyRefRow) -> Result<AssemblyId> {
        if let Some(&bound) = self.assembly(assembly).references.cell(row).get() {
            return Ok(bound);
        }
        let reference = self.metadata(assembly).assembly_ref(row);
        let goes_by_name = !self.is_unlisted(assembly) || reference.name == CORELIB_NAME;
        let found = if goes_by_name { self.try_load_assembly(reference.name)? } else { None };
        found.ok_or_else(|| {
            self.loader.miss(assembly, row);
            let key = reference.public_key_or_token;
            let token = if reference.flags & FULL_PUBLIC_KEY != 0 { public_key_token(key) } else { key.to_vec() };
            let version = [reference.major, reference.minor, reference.build, reference.revision];
            Error::MissingAssembly { name: display_name(reference.name, version, reference.culture, &token) }
        })
    }

    /// Loads every assembly that defines or forwards a type which `assembly` names, if it can be had.
    pub fn load_references(&self, assembly: AssemblyId) {
        for row in self.metadata(assembly).rows::<TypeRefRow>() {
            self.resolve_definition(assembly, row.token()).ok();
        }
    }

    /// It grows with each that is loaded, until one is unloaded.
    pub fn assembly_count(&self) -> usize {
        self.assemblies.borrow().len()
    }

    /// The assemblies loaded so far.
    pub fn loaded_assemblies(&self) -> impl Iterator<Item = AssemblyId> + use<> {
        let vacant = self.vacancies.borrow().assemblies.clone();
        (0..self.assemblies.borrow().len() as u32).map(AssemblyId).filter(move |assembly| !vacant.contains(assembly))
    }

    pub(crate) fn assembly(&self, assembly: AssemblyId) -> &'static Assembly {
        self.assemblies.borrow()[assembly.index()]
    }

    pub fn image(&self, assembly: AssemblyId) -> &'static Image {
        &self.assembly(assembly).image
    }

    pub fn metadata(&self, assembly: AssemblyId) -> &'static Metadata {
        self.image(assembly).metadata()
    }

    pub fn assembly_identity(&self, assembly: AssemblyId) -> AssemblyIdentity {
        self.assembly(assembly).identity
    }

    pub fn assembly_name(&self, assembly: AssemblyId) -> &'static str {
        self.assembly(assembly).identity.name
    }

    /// What `Assembly.FullName` gives.
    pub fn assembly_full_name(&self, assembly: AssemblyId) -> String {
        let identity = self.assembly_identity(assembly);
        let name =
            || display_name(identity.name, identity.version, identity.culture, &public_key_token(identity.public_key));
        self.assembly(assembly).full_name.get_or_init(name).clone()
    }

    pub fn is_framework(&self, assembly: AssemblyId) -> bool {
        self.assembly(assembly).is_framework
    }

    pub fn entry_point(&self, assembly: AssemblyId) -> Option<MethodId> {
        self.open_method(MethodDefId { assembly, row: self.image(assembly).entry_point()? }).ok()
    }

    /// The static constructor of the assembly's `<Module>` type.
    pub fn module_initializer(&self, assembly: AssemblyId) -> Option<MethodId> {
        self.static_constructor(self.open_type(self.type_definitions(assembly).next()?).ok()?)
    }

    pub fn type_definitions(&self, assembly: AssemblyId) -> impl Iterator<Item = TypeDefId> + use<> {
        self.metadata(assembly).rows().map(move |row| TypeDefId { assembly, row })
    }

    /// Blames `assembly` for malformed contents.
    pub fn bad_image(&self, assembly: AssemblyId, reason: impl ToString) -> Error {
        Error::BadImage { assembly: self.assembly_name(assembly).into(), reason: reason.to_string() }
    }

    pub(crate) fn type_names(&self, assembly: AssemblyId) -> &'static RefCell<TypeNames> {
        let assembly = self.assembly(assembly);
        assembly.names.get_or_init(|| TypeNames::new(assembly.image.metadata()).into())
    }

    pub(crate) fn missing_type(&self, assembly: AssemblyId, namespace: &str, name: &str) -> Error {
        let name = if namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") };
        Error::TypeLoad { name, assembly: self.assembly_full_name(assembly), reason: None }
    }

    pub(crate) fn find_top_level(&self, assembly: AssemblyId, namespace: &str, name: &str) -> Result<TypeDefId> {
        let metadata = self.metadata(assembly);
        let missing = || self.missing_type(assembly, namespace, name);
        let token = self.type_names(assembly).borrow().top_level(metadata, namespace, name).ok_or_else(missing)?;
        if let Some(row) = metadata.row(token) {
            return Ok(TypeDefId { assembly, row });
        }
        let forwarder = metadata.exported_type(metadata.row(token).ok_or_else(missing)?);
        let target = self.referenced_assembly(assembly, metadata.row(forwarder.implementation).ok_or_else(missing)?)?;
        self.guarded(|| self.find_top_level(target, namespace, name)).ok_or_else(missing)?
    }

    pub(crate) fn find_nested(&self, enclosing: TypeDefId, namespace: &str, name: &str) -> Result<TypeDefId> {
        let assembly = enclosing.assembly;
        match self.type_names(assembly).borrow().nested(self.metadata(assembly), enclosing.row, namespace, name) {
            Some(row) => Ok(TypeDefId { assembly, row }),
            None => Err(self.missing_type(assembly, namespace, name)),
        }
    }

    /// The definition that a TypeDef or TypeRef token names. It is found, but not loaded.
    pub fn resolve_definition(&self, assembly: AssemblyId, token: Token) -> Result<TypeDefId> {
        let metadata = self.metadata(assembly);
        if let Some(row) = metadata.row(token) {
            return Ok(TypeDefId { assembly, row });
        }
        let Some(row) = metadata.row::<TypeRefRow>(token) else {
            return Err(self.bad_image(assembly, format_args!("token {token} does not name a type")));
        };
        cached(self.assembly(assembly).type_refs.cell(row), || self.resolve_type_ref(assembly, row)).copied()
    }

    fn resolve_type_ref(&self, assembly: AssemblyId, row: TypeRefRow) -> Result<TypeDefId> {
        let metadata = self.metadata(assembly);
        let cilc_metadata::TypeRef { scope, namespace, name } = metadata.type_ref(row);
        if let Some(enclosing) = scope.filter(|scope| scope.table() == Some(Table::TypeRef)) {
            let enclosing = self.guarded(|| self.resolve_definition(assembly, enclosing));
            let enclosing = enclosing.ok_or_else(|| self.missing_type(assembly, namespace, name))??;
            return self.find_nested(enclosing, namespace, name);
        }
        match scope.and_then(|scope| metadata.row(scope)) {
            Some(reference) => self.find_top_level(self.referenced_assembly(assembly, reference)?, namespace, name),
            None => self.find_top_level(assembly, namespace, name),
        }
    }
}

fn identity_of(image: &Image) -> Result<AssemblyIdentity> {
    image.identity().ok_or_else(|| {
        let module = image.metadata().rows().next().map_or("", |row| image.metadata().module(row).name);
        Error::BadImage { assembly: module.into(), reason: "it has no assembly manifest".into() }
    })
}

/// The last eight bytes of the key's SHA-1, reversed.
pub(crate) fn public_key_token(key: &[u8]) -> Vec<u8> {
    if key.is_empty() {
        return Vec::new();
    }
    sha1_smol::Sha1::from(key).digest().bytes().into_iter().rev().take(8).collect()
}

fn display_name(name: &str, [major, minor, build, revision]: [u16; 4], culture: &str, token: &[u8]) -> String {
    let culture = if culture.is_empty() { "neutral" } else { culture };
    let token: String =
        if token.is_empty() { "null".into() } else { token.iter().map(|b| format!("{b:02x}")).collect() };
    format!("{name}, Version={major}.{minor}.{build}.{revision}, Culture={culture}, PublicKeyToken={token}")
}
