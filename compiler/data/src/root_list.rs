//! Root lists: what an open program had to compile as it ran, written so that a later build can do that.
//!
//! Users keep these files, so they name things as source does, and outlive edits and updates of the framework. The
//! format is in `docs/reflection.md`.

use cilc_types::{MethodId, TypeId, TypeKind, TypeSystem};

/// The first line of a list.
pub const HEADER: &str = "cilc roots 1";
const HEADER_START: &str = "cilc roots ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// Instances of it get virtual calls.
    Type(TypeId),
    Method(MethodId),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("it does not start with the line '{HEADER}'")]
    NoHeader,
    #[error("it is of version {0}, which this cilc does not know")]
    Version(String),
    #[error("line {0} is neither 'type' and a name, nor 'method' and three or more fields, with tabs between")]
    Malformed(usize),
}

/// A line of a list, whose names have not been looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// From one.
    pub number: usize,
    owner: String,
    method: Option<MethodName>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct MethodName {
    name: String,
    signature: String,
    args: Vec<String>,
}

/// Lists may be joined end to end, so the header may come again.
pub fn parse(text: &str) -> Result<Vec<Line>, Damage> {
    let (mut lines, mut has_header) = (Vec::new(), false);
    for (number, line) in (1..).zip(text.lines().map(|line| line.trim_start_matches('\u{feff}').trim())) {
        let (owner, method) = match line.split('\t').collect::<Vec<_>>()[..] {
            _ if line.is_empty() || line.starts_with('#') => continue,
            [HEADER] => {
                has_header = true;
                continue;
            }
            _ if let Some(version) = line.strip_prefix(HEADER_START) => return Err(Damage::Version(version.into())),
            _ if !has_header => return Err(Damage::NoHeader),
            ["type", owner] => (owner, None),
            ["method", owner, name, signature, ref args @ ..] => {
                let args = args.iter().map(|&arg| arg.to_owned()).collect();
                (owner, Some(MethodName { name: name.into(), signature: signature.into(), args }))
            }
            _ => return Err(Damage::Malformed(number)),
        };
        lines.push(Line { number, owner: owner.into(), method });
    }
    Ok(lines)
}

impl Line {
    /// One line without its list.
    pub fn parse(text: &str) -> Option<Line> {
        parse(&format!("{HEADER}\n{text}")).ok()?.pop()
    }

    /// `None` if the program no longer has what the line names.
    pub fn resolve(&self, types: &TypeSystem) -> Option<Root> {
        let ty = |name: &String| find_type(types, name);
        let owner = ty(&self.owner)?;
        let Some(MethodName { name, signature, args }) = &self.method else { return Some(Root::Type(owner)) };
        let args: Vec<TypeId> = args.iter().map(ty).collect::<Option<_>>()?;
        let method = types.methods_named(owner, name).find(|&method| {
            types.method_args(method).len() == args.len() && signature_text(types, method).as_ref() == Some(signature)
        })?;
        Some(Root::Method(types.instantiate_method(method, &args)))
    }
}

impl Root {
    /// Without its line break. `None` for what has no name: a method of an array, or anything over a function pointer.
    pub fn line(self, types: &TypeSystem) -> Option<String> {
        let mut fields = Vec::new();
        match self {
            Root::Type(ty) => fields.extend(["type".to_owned(), qualified_name(types, ty)?]),
            Root::Method(method) => {
                let (owner, name) = (qualified_name(types, types.method_owner(method))?, types.method_name(method));
                fields.extend(["method".to_owned(), owner, name.to_owned(), signature_text(types, method)?]);
                for &arg in types.method_args(method) {
                    fields.push(qualified_name(types, arg)?);
                }
            }
        }
        fields.iter().all(|field| !field.contains(char::is_control)).then(|| fields.join("\t"))
    }
}

/// The reverse of [`qualified_name`].
pub(crate) fn find_type(types: &TypeSystem, name: &str) -> Option<TypeId> {
    types.parse_type_name(cilc_types::AssemblyId::CORELIB, name).ok().filter(|&ty| !types.is_open(ty))
}

/// Tells overloads apart. It is that of the definition, so it is the same for every instantiation.
fn signature_text(types: &TypeSystem, method: MethodId) -> Option<String> {
    let signature = types.signature(types.open_method(types.method_definition(method)?).ok()?).ok()?;
    let params: Vec<String> = signature.params.iter().map(|&param| types.type_to_string(param)).collect();
    Some(format!("{}({})", types.type_to_string(signature.return_type), params.join(", ")))
}

/// As `Type.GetType` takes it, with no versions.
pub(crate) fn qualified_name(types: &TypeSystem, ty: TypeId) -> Option<String> {
    Some(format!("{}, {}", full_name(types, ty)?, types.assembly_name(types.type_assembly(ty))))
}

fn full_name(types: &TypeSystem, ty: TypeId) -> Option<String> {
    Some(match types.kind(ty) {
        TypeKind::Primitive(_) | TypeKind::Named(_, []) => definition_name(types, ty),
        TypeKind::Named(_, args) => {
            let args: Vec<String> = args.iter().map(|&arg| qualified_name(types, arg)).collect::<Option<_>>()?;
            format!("{}[[{}]]", definition_name(types, ty), args.join("],["))
        }
        TypeKind::Vector(element) => full_name(types, element)? + "[]",
        TypeKind::Array(element, 1) => full_name(types, element)? + "[*]",
        TypeKind::Array(element, rank) => format!("{}[{}]", full_name(types, element)?, ",".repeat(rank as usize - 1)),
        TypeKind::Pointer(target) => full_name(types, target)? + "*",
        TypeKind::ByRef(target) => full_name(types, target)? + "&",
        TypeKind::FunctionPointer(_) | TypeKind::Parameter(..) | TypeKind::Canonical(_) => return None,
    })
}

pub(crate) fn definition_name(types: &TypeSystem, ty: TypeId) -> String {
    let escape = |name: &str| -> String {
        let escaped = |letter: char| "+,[]*&\\".contains(letter).then_some('\\').into_iter().chain([letter]);
        name.chars().flat_map(escaped).collect()
    };
    let own = match types.type_namespace(ty) {
        "" => escape(types.type_name(ty)),
        namespace => format!("{}.{}", escape(namespace), escape(types.type_name(ty))),
    };
    types.declaring_type(ty).map_or(own.clone(), |outer| format!("{}+{own}", definition_name(types, outer)))
}
