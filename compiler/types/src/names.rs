//! Names for people, for reflection and for the linker.
//!
//! A symbol is the display name plus a hash of the identity, which tells apart what the display
//! name does not: equal names in different assemblies, overloads on return types or modifiers, and
//! names that were cut short. It depends only on the definitions involved.

use cilc_metadata::{Row, TypeDefRow};
use xxhash_rust::xxh3::xxh3_64;

use crate::{FieldId, GenericOwner, MethodId, Signature, TokenTarget, TypeDefId, TypeId, TypeKind, TypeSystem};

/// Type arguments can double a name's length with each level, so display names stop here.
const MAX_DISPLAY_LENGTH: usize = 2000;
const MAX_SYMBOL_LENGTH: usize = 240;

impl TypeSystem {
    /// As C# would write it: `System.Collections.Generic.List<int>`.
    pub fn type_display(&self, ty: TypeId) -> String {
        let mut out = String::new();
        self.write_type(&mut out, ty);
        out
    }

    /// `System.Collections.Generic.List<int>.Add(int)`.
    pub fn method_display(&self, method: MethodId) -> String {
        let mut out = self.type_display(self.method_owner(method));
        out.push('.');
        out.push_str(self.method_name(method));
        self.write_type_args(&mut out, self.method_args(method));
        out.push('(');
        match self.signature(method) {
            Ok(signature) => self.write_types(&mut out, signature.params),
            Err(_) => out.push('?'),
        }
        out.push(')');
        out
    }

    pub fn field_display(&self, field: FieldId) -> String {
        format!("{}.{}", self.type_display(field.owner), self.field_name(field))
    }

    pub fn type_symbol(&self, ty: TypeId) -> String {
        // Nearly every type parameter is called `T`.
        symbol_among(&self.type_display(ty), self.identity_hash(ty), self.is_open(ty))
    }

    pub fn method_symbol(&self, method: MethodId) -> String {
        if let Some(symbol) = self.dynamic_method(method).and_then(|dynamic| dynamic.symbol.clone()) {
            return symbol;
        }
        let (owner, name) = (self.method_owner(method), self.method_name(method));
        let overload = match self.definition(owner).zip(self.method_definition(method)) {
            Some((owner, method)) => self.method_rows_named(owner, name).partition_point(|&row| row < method.row),
            None => self.param_count(method),
        };
        let parts = [owner].into_iter().chain(self.method_args(method).iter().copied());
        symbol(&self.method_display(method), self.hash(&format!("method {overload} {name}"), parts))
    }

    pub fn field_symbol(&self, field: FieldId) -> String {
        let name = self.field_name(field);
        let earlier = self.fields(field.owner).take_while(|&other| other != field);
        let namesakes = earlier.filter(|&other| self.field_name(other) == name).count();
        symbol(&self.field_display(field), self.hash(&format!("field {namesakes} {name}"), [field.owner]))
    }

    /// The metadata name with namespace and enclosing types: ``System.Enum+EnumInfo`1``.
    pub fn definition_full_name(&self, definition: TypeDefId) -> String {
        let metadata = self.metadata(definition.assembly);
        let names = self.nesting_path(definition).into_iter().map(|row| match metadata.type_def(row) {
            row if row.namespace.is_empty() => row.name.into(),
            row => format!("{}.{}", row.namespace, row.name),
        });
        names.collect::<Vec<String>>().join("+")
    }

    /// What `Type.ToString` gives: ``System.Collections.Generic.List`1[System.Int32]``.
    pub fn type_to_string(&self, ty: TypeId) -> String {
        let list = |types: &[TypeId], separator| {
            types.iter().map(|&ty| self.type_to_string(ty)).collect::<Vec<_>>().join(separator)
        };
        match self.kind(ty) {
            TypeKind::Primitive(primitive) => format!("System.{}", primitive.type_name()),
            TypeKind::Named(definition, []) => self.definition_full_name(definition),
            TypeKind::Named(definition, args) => {
                format!("{}[{}]", self.definition_full_name(definition), list(args, ","))
            }
            TypeKind::Vector(element) => self.type_to_string(element) + "[]",
            TypeKind::Array(element, rank) => self.type_to_string(element) + &rank_suffix(rank),
            TypeKind::Pointer(target) => self.type_to_string(target) + "*",
            TypeKind::ByRef(target) => self.type_to_string(target) + "&",
            TypeKind::FunctionPointer(signature) => {
                format!("{}({})", self.type_to_string(signature.return_type), list(signature.params, ", "))
            }
            TypeKind::Parameter(..) | TypeKind::Canonical(_) => self.type_name(ty).into(),
        }
    }

    /// A method as `MissingMethodException` spells it: `Void Ns.Type.Name(Int32, System.String)`.
    pub(crate) fn describe_missing_method(&self, owner: TypeId, name: &str, signature: Signature) -> String {
        let spell = |ty: TypeId| match ty.as_primitive() {
            Some(primitive) if self.is_value_type(ty) => primitive.type_name().into(),
            _ => self.type_to_string(ty),
        };
        let params: Vec<String> = signature.params.iter().copied().map(spell).collect();
        let owner =
            self.definition(owner).map_or_else(|| self.type_to_string(owner), |id| self.definition_full_name(id));
        format!("{} {owner}.{name}({})", spell(signature.return_type), params.join(", "))
    }

    /// The message of a `MethodAccessException`, `FieldAccessException` or `TypeAccessException`.
    pub fn describe_refused_access(&self, caller: MethodId, target: TokenTarget) -> String {
        let describe = |method: MethodId, args: &[TypeId]| {
            let params = self.signature(method).map_or(&[][..], |signature| signature.params);
            let params = Vec::from_iter(params.iter().map(|&ty| self.spell_parameter(ty))).join(", ");
            let args = angle_brackets(args.iter().map(|&ty| self.spell_exactly(ty)));
            format!("{}.{}{args}({params})", self.spell_exactly(self.method_owner(method)), self.method_name(method))
        };
        let target = match target {
            TokenTarget::Type(ty) => format!("type '{}'", self.spell_exactly(ty)),
            TokenTarget::Field(field) => {
                format!("field '{}.{}'", self.spell_exactly(field.owner), self.field_name(field))
            }
            TokenTarget::Method(method) => format!("method '{}'", describe(method, self.method_args(method))),
        };
        let open = self.method_definition(caller).and_then(|definition| self.open_method(definition).ok());
        format!("Attempt by method '{}' to access {target} failed.", describe(open.unwrap_or(caller), &[]))
    }

    /// ``System.Collections.Generic.List`1<System.Int32>``.
    fn spell_exactly(&self, ty: TypeId) -> String {
        let TypeKind::Named(definition, args) = self.kind(ty) else { return self.type_to_string(ty) };
        self.definition_full_name(definition) + &angle_brackets(args.iter().map(|&arg| self.spell_exactly(arg)))
    }

    /// ``System.Collections.Generic.List`1<Int32> ByRef``.
    fn spell_parameter(&self, ty: TypeId) -> String {
        match self.kind(ty) {
            TypeKind::Primitive(primitive) if self.is_value_type(ty) => primitive.type_name().into(),
            TypeKind::Named(definition, args) => {
                self.definition_full_name(definition)
                    + &angle_brackets(args.iter().map(|&arg| self.spell_parameter(arg)))
            }
            TypeKind::Vector(element) => self.spell_parameter(element) + "[]",
            TypeKind::ByRef(target) => self.spell_parameter(target) + " ByRef",
            _ => self.type_to_string(ty),
        }
    }

    /// The outermost enclosing type first, and the definition itself last.
    fn nesting_path(&self, definition: TypeDefId) -> Vec<TypeDefRow> {
        let metadata = self.metadata(definition.assembly);
        let outward = std::iter::successors(Some(definition.row), |&row| metadata.enclosing_type(row));
        let mut path: Vec<_> = outward.collect();
        path.reverse();
        path
    }

    fn write_type(&self, out: &mut String, ty: TypeId) {
        if out.len() > MAX_DISPLAY_LENGTH {
            return out.push_str("...");
        }
        match self.kind(ty) {
            TypeKind::Primitive(primitive) => out.push_str(primitive.keyword()),
            TypeKind::Named(definition, args) => self.write_named(out, definition, args),
            TypeKind::Vector(element) => {
                self.write_type(out, element);
                out.push_str("[]");
            }
            TypeKind::Array(element, rank) => {
                self.write_type(out, element);
                out.push_str(&rank_suffix(rank));
            }
            TypeKind::Pointer(target) => {
                self.write_type(out, target);
                out.push('*');
            }
            TypeKind::ByRef(target) => {
                out.push_str("ref ");
                self.write_type(out, target);
            }
            TypeKind::FunctionPointer(signature) => {
                out.push_str(if signature.call_kind.is_unmanaged() { "delegate* unmanaged" } else { "delegate*" });
                self.write_type_args(out, &[signature.params, &[signature.return_type]].concat());
            }
            TypeKind::Parameter(..) | TypeKind::Canonical(_) => out.push_str(self.type_name(ty)),
        }
    }

    /// Each enclosing type takes as many arguments as the number after its backtick says.
    fn write_named(&self, out: &mut String, definition: TypeDefId, mut args: &[TypeId]) {
        for row in self.nesting_path(definition) {
            let level = self.def(TypeDefId { row, ..definition });
            let counted = level.name.rsplit_once('`').and_then(|(name, count)| Some((name, count.parse().ok()?)));
            let (name, count) = counted.unwrap_or((level.name, 0));
            let is_last = row == definition.row;
            let (own, rest) = args.split_at(if is_last { args.len() } else { args.len().min(count) });
            args = rest;
            if !level.namespace.is_empty() {
                out.extend([level.namespace, "."]);
            }
            out.push_str(name);
            self.write_type_args(out, own);
            if !is_last {
                out.push('.');
            }
        }
    }

    fn write_type_args(&self, out: &mut String, args: &[TypeId]) {
        if !args.is_empty() {
            out.push('<');
            self.write_types(out, args);
            out.push('>');
        }
    }

    fn write_types(&self, out: &mut String, types: &[TypeId]) {
        for (index, &ty) in types.iter().enumerate() {
            if index > 0 {
                out.push_str(", ");
            }
            self.write_type(out, ty);
        }
    }

    /// A hash of what the type is, the same in every run and whatever else is loaded.
    pub fn identity_hash(&self, ty: TypeId) -> u64 {
        let data = self.data(ty);
        *data.identity_hash.get_or_init(|| {
            let assembly = self.assembly_name(self.type_assembly(ty));
            let label = match data.kind {
                TypeKind::Primitive(primitive) => primitive.keyword().into(),
                TypeKind::Named(definition, _) => format!("[{assembly}]{}", self.definition_full_name(definition)),
                TypeKind::Canonical(position) => format!("?{position}"),
                TypeKind::Vector(_) => "[]".into(),
                TypeKind::Array(_, rank) => rank_suffix(rank),
                TypeKind::Pointer(_) => "*".into(),
                TypeKind::ByRef(_) => "&".into(),
                TypeKind::FunctionPointer(signature) => {
                    format!("fn {} {}", signature.call_kind as u8, signature.has_this)
                }
                TypeKind::Parameter(GenericOwner::Type(owner), index) => {
                    format!("!{index} [{assembly}]{}", self.definition_full_name(owner))
                }
                TypeKind::Parameter(GenericOwner::Method(owner), index) => {
                    format!("!!{index} [{assembly}]{}", owner.row.token())
                }
            };
            self.hash(&label, data.kind.components())
        })
    }

    fn hash(&self, label: &str, parts: impl IntoIterator<Item = TypeId>) -> u64 {
        let parts = parts.into_iter().flat_map(|part| self.identity_hash(part).to_le_bytes());
        xxh3_64(&label.bytes().chain([0]).chain(parts).collect::<Vec<u8>>())
    }
}

fn angle_brackets(names: impl Iterator<Item = String>) -> String {
    let names = Vec::from_iter(names);
    if names.is_empty() { String::new() } else { format!("<{}>", names.join(",")) }
}

fn rank_suffix(rank: u32) -> String {
    if rank == 1 { "[*]".into() } else { format!("[{}]", ",".repeat(rank as usize - 1)) }
}

fn symbol(display: &str, hash: u64) -> String {
    symbol_among(display, hash, false)
}

fn symbol_among(display: &str, hash: u64, has_many_namesakes: bool) -> String {
    let kept = &display[..display.floor_char_boundary(MAX_SYMBOL_LENGTH)];
    let is_unsafe = |character: char| character.is_control() || matches!(character, '"' | '\'' | '@' | '\\');
    let readable = kept.replace(", ", ",");
    // This test has no branch, so it takes many bytes at once.
    let may_be_unsafe = readable.bytes().fold(false, |any, byte| any | !byte.is_ascii() | is_unsafe(byte.into()));
    let readable = if may_be_unsafe { readable.replace(is_unsafe, "_") } else { readable };
    // A whole name usually leaves the hash only a few namesakes to tell apart.
    if !has_many_namesakes && kept.len() == display.len() {
        format!("{readable}~{:08x}", hash as u32)
    } else {
        format!("{readable}~{hash:016x}")
    }
}
