//! Finding types by the names that reflection uses: ``Ns.Outer`1+Inner[[Arg, Assembly]][], Assembly``.

use crate::{AssemblyId, Error, GenericContext, Result, TypeDefId, TypeId, TypeKind, TypeSystem};

impl TypeSystem {
    /// A type by its full metadata name, such as ``System.Enum+EnumInfo`1``, following forwarders.
    /// A generic type is returned open.
    pub fn find_type(&self, assembly: AssemblyId, full_name: &str) -> Result<TypeId> {
        self.open_type(self.find_definition(assembly, full_name.split('+'))?)
    }

    /// [`Self::find_type`] in the core library.
    pub fn corelib_type(&self, full_name: &str) -> Result<TypeId> {
        self.find_type(AssemblyId::CORELIB, full_name)
    }

    /// Resolves a name as `Type.GetType` would if called from `assembly`: names that are not
    /// assembly-qualified are sought there, and then in the core library.
    pub fn parse_type_name(&self, assembly: AssemblyId, name: &str) -> Result<TypeId> {
        self.parse_type_name_in(GenericContext::of(assembly), name)
    }

    /// Like [`Self::parse_type_name`], where `!0` and `!!0` stand for the context's type arguments.
    pub fn parse_type_name_in(&self, context: GenericContext, name: &str) -> Result<TypeId> {
        let mut parser = Parser { types: self, context, whole: name, rest: name };
        let ty = parser.parse_type(true)?;
        if parser.rest.trim().is_empty() { self.loadable(ty) } else { Err(parser.malformed()) }
    }

    /// Those that the names which were parsed for this assembly have led to. It need have no reference to them.
    pub fn assemblies_in_type_names(&self, assembly: AssemblyId) -> impl Iterator<Item = AssemblyId> + use<> {
        self.assembly(assembly).in_type_names.borrow().clone().into_iter()
    }

    /// `path` is the outermost type's full name, then the name of each nested type.
    pub fn find_definition<'a>(
        &self,
        assembly: AssemblyId,
        mut path: impl Iterator<Item = &'a str>,
    ) -> Result<TypeDefId> {
        let split = |name: &'a str| name.rsplit_once('.').unwrap_or(("", name));
        let outermost = path.next().unwrap_or_default();
        let (namespace, name) = split(outermost);
        // Generated names may contain dots that separate no namespace.
        let found = self.find_top_level(assembly, namespace, name);
        let mut definition = found.or_else(|error| self.find_top_level(assembly, "", outermost).map_err(|_| error))?;
        for nested in path {
            let (namespace, name) = split(nested);
            definition =
                self.find_nested(definition, "", nested).or_else(|_| self.find_nested(definition, namespace, name))?;
        }
        Ok(definition)
    }
}

struct Parser<'a> {
    types: &'a TypeSystem,
    context: GenericContext,
    whole: &'a str,
    rest: &'a str,
}

enum Suffix {
    Pointer,
    ByRef,
    Vector,
    Array(u32),
}

impl Parser<'_> {
    fn malformed(&self) -> Error {
        let assembly = self.types.assembly_full_name(self.context.assembly);
        Error::TypeLoad { name: self.whole.into(), assembly, reason: Some("the name is malformed") }
    }

    fn accept(&mut self, expected: char) -> bool {
        let rest = self.rest.trim_start().strip_prefix(expected);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn expect(&mut self, expected: char) -> Result<()> {
        if self.accept(expected) { Ok(()) } else { Err(self.malformed()) }
    }

    fn parse_type(&mut self, may_be_qualified: bool) -> Result<TypeId> {
        let mut path = vec![self.identifier()];
        while self.accept('+') {
            path.push(self.identifier());
        }
        let args = self.type_arguments()?;
        let suffixes = self.suffixes()?;
        let assembly = if may_be_qualified && self.accept(',') { Some(self.assembly()?) } else { None };

        let types = self.types;
        let mut ty = self.resolve(&path, &args, assembly)?;
        for suffix in suffixes {
            if matches!(types.kind(ty), TypeKind::ByRef(_)) {
                return Err(self.malformed());
            }
            ty = match suffix {
                Suffix::Pointer => types.pointer_to(ty),
                Suffix::ByRef => types.byref_to(ty),
                Suffix::Vector => types.vector_of(ty),
                Suffix::Array(rank) => types.array_of(ty, rank),
            };
        }
        Ok(ty)
    }

    fn resolve(&self, path: &[String], args: &[TypeId], assembly: Option<AssemblyId>) -> Result<TypeId> {
        if let Some(position) = path[0].strip_prefix('!') {
            let (list, index) = match position.strip_prefix('!') {
                Some(index) => (self.context.method_args, index),
                None => (self.context.type_args, position),
            };
            return index
                .parse()
                .ok()
                .and_then(|index: usize| list.get(index).copied())
                .ok_or_else(|| self.malformed());
        }
        let find = |assembly| self.types.find_definition(assembly, path.iter().map(String::as_str));
        let definition = match assembly {
            Some(assembly) => find(assembly)?,
            None => find(self.context.assembly).or_else(|error| find(AssemblyId::CORELIB).map_err(|_| error))?,
        };
        if args.is_empty() { self.types.open_type(definition) } else { self.types.named_type(definition, args) }
    }

    /// A name up to the next punctuation; a backslash makes the following character literal.
    fn identifier(&mut self) -> String {
        let mut name = String::new();
        self.rest = self.rest.trim_start();
        let mut characters = self.rest.chars();
        while let Some(character) = characters.next().filter(|character| !"+,[]*&".contains(*character)) {
            name.extend(if character == '\\' { characters.next() } else { Some(character) });
            self.rest = characters.as_str();
        }
        name
    }

    fn type_arguments(&mut self) -> Result<Vec<TypeId>> {
        let mut args = Vec::new();
        let inside = self.rest.strip_prefix('[').map(str::trim_start);
        if inside.is_none_or(|inside| inside.starts_with([']', ',', '*'])) {
            return Ok(args);
        }
        self.expect('[')?;
        loop {
            let is_bracketed = self.accept('[');
            let types = self.types;
            args.push(types.guarded(|| self.parse_type(is_bracketed)).ok_or_else(|| self.malformed())??);
            if is_bracketed {
                self.expect(']')?;
            }
            if !self.accept(',') {
                return self.expect(']').map(|()| args);
            }
        }
    }

    fn suffixes(&mut self) -> Result<Vec<Suffix>> {
        let mut suffixes = Vec::new();
        loop {
            if self.accept('*') {
                suffixes.push(Suffix::Pointer);
            } else if self.accept('&') {
                suffixes.push(Suffix::ByRef);
            } else if self.accept('[') {
                let is_general = self.accept('*');
                let mut rank = 1;
                while self.accept(',') {
                    rank += 1;
                }
                self.expect(']')?;
                suffixes.push(if is_general || rank > 1 { Suffix::Array(rank) } else { Suffix::Vector });
            } else {
                return Ok(suffixes);
            }
        }
    }

    /// Loads the assembly by its simple name; version, culture and key are skipped.
    fn assembly(&mut self) -> Result<AssemblyId> {
        let (display_name, rest) = self.rest.split_at(self.rest.find(']').unwrap_or(self.rest.len()));
        self.rest = rest;
        let found = self.types.load_assembly(display_name.split(',').next().unwrap_or_default().trim())?;
        self.types.assembly(self.context.assembly).in_type_names.borrow_mut().insert(found);
        Ok(found)
    }
}
