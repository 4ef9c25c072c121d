//! Writes the C header of a library, which C++ can include too.
//!
//! A struct is defined only if C would lay it out as .NET does. Otherwise it is just declared, so that it can still be
//! passed by pointer, and passing it by value is an error in C instead of wrong data.

use std::collections::{HashMap, HashSet};

use cilc_metadata::Primitive;
use cilc_types::{Signature, TypeId, TypeKind, TypeSystem};

use super::Export;

/// The keywords of C and C++, and the macros of the headers that we include.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept \
    const consteval constexpr constinit continue decltype default delete do double else enum errno explicit export \
    extern false float for friend goto if inline int linux long mutable namespace new noexcept not not_eq nullptr \
    operator or or_eq private protected public register requires restrict return short signed sizeof static struct \
    switch template this throw true try typedef typeid typename typeof union unix unsigned using virtual void volatile \
    while xor xor_eq";

/// `library` goes in front of the names of its types, so that two libraries' headers can be included together.
pub fn header(types: &TypeSystem, library: &str, exports: &[Export]) -> String {
    let prefix = identifier(library);
    let mut header = Header {
        types,
        prefix: &prefix,
        names: HashMap::new(),
        taken: exports.iter().map(|&(_, name)| name.to_owned()).collect(),
        complete: HashSet::new(),
        pending: Vec::new(),
        declarations: String::new(),
        definitions: String::new(),
    };
    let functions: String = exports.iter().map(|&export| header.prototype(export)).collect();
    while let Some(ty) = header.pending.pop() {
        header.define(ty);
    }
    let Header { declarations, definitions, .. } = header;
    let guard = format!("CILC_{}_H", prefix.to_uppercase());
    format!(
        "/* The exports of {library}. Written by cilc; do not edit. */\n#ifndef {guard}\n#define {guard}\n\n\
         #include <stdbool.h>\n#include <stdint.h>\n\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n\
         {declarations}{definitions}{functions}\n#ifdef __cplusplus\n}}\n#endif\n\n#endif\n"
    )
}

/// The nearest name that C and C++ accept.
pub fn identifier(name: &str) -> String {
    let mut identifier = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if identifier.starts_with(|letter: char| letter.is_ascii_digit()) {
        identifier.insert(0, '_');
    }
    if identifier.is_empty() || RESERVED.split(' ').any(|word| word == identifier) {
        identifier.push('_');
    }
    identifier
}

struct Header<'a> {
    types: &'a TypeSystem,
    prefix: &'a str,
    names: HashMap<TypeId, String>,
    taken: HashSet<String>,
    /// The structs whose definitions have been written.
    complete: HashSet<TypeId>,
    /// Structs that are declared, and may still need a definition.
    pending: Vec<TypeId>,
    declarations: String,
    definitions: String,
}

/// A field, or `count` of them for an inline array or a fixed buffer.
struct Member {
    name: &'static str,
    ty: TypeId,
    count: u32,
}

impl Header<'_> {
    fn prototype(&mut self, (method, name): Export) -> String {
        let signature = self.types.signature(method).expect("the signature of an export has been loaded");
        let rows = self.types.parameter_rows(method).unwrap_or_default();
        let names: Vec<_> = rows.iter().skip(1).map(|row| row.name).collect();
        format!("\n/* {} */\n{};\n", self.types.method_display(method), self.function(&signature, name, &names))
    }

    fn function(&mut self, signature: &Signature, name: &str, param_names: &[&str]) -> String {
        let params = signature.params.iter().enumerate().map(|(index, &ty)| {
            let name = param_names.get(index).filter(|name| !name.is_empty() && name.is_ascii());
            self.declare(ty, &name.map(|name| identifier(name)).unwrap_or_default())
        });
        let params = params.collect::<Vec<_>>().join(", ");
        self.declare(signature.return_type, &format!("{name}({})", if params.is_empty() { "void" } else { &params }))
    }

    /// C's declaration of `declarator` as a `ty`, built from the inside out.
    fn declare(&mut self, ty: TypeId, declarator: &str) -> String {
        let types = self.types;
        let base = match types.kind(ty) {
            TypeKind::Pointer(target) | TypeKind::ByRef(target) => {
                return self.declare(target, &format!("*{declarator}"));
            }
            TypeKind::FunctionPointer(signature) => return self.function(signature, &format!("(*{declarator})"), &[]),
            _ if ty == TypeId::VOID => "void".to_owned(),
            _ if let Some(primitive) = types.scalar(ty) => primitive_name(primitive).to_owned(),
            _ => self.struct_name(ty),
        };
        format!("{base} {declarator}").trim_end().to_owned()
    }

    fn struct_name(&mut self, ty: TypeId) -> String {
        if let Some(name) = self.names.get(&ty) {
            return name.clone();
        }
        let mut name = identifier(&format!("{}_{}", self.prefix, self.types.type_name(ty)));
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        self.declarations += &format!("typedef struct {name} {name}; /* {} */\n", self.types.type_display(ty));
        self.names.insert(ty, name.clone());
        self.pending.push(ty);
        name
    }

    /// Writes a struct's definition, after those of the structs inside it. False if C cannot express it.
    fn define(&mut self, ty: TypeId) -> bool {
        if self.complete.contains(&ty) || !matches!(self.types.kind(ty), TypeKind::Named(..)) || self.types.is_enum(ty)
        {
            return true;
        }
        let Some((members, is_union)) = self.members(ty) else { return false };
        if !members.iter().all(|member| self.define(member.ty)) {
            return false;
        }
        let indent = if is_union { "        " } else { "    " };
        let mut body = String::new();
        for Member { name, ty, count } in members {
            // An automatic property keeps its value in `<Name>k__BackingField`.
            let name = identifier(name.strip_prefix('<').and_then(|rest| rest.split('>').next()).unwrap_or(name));
            let declarator = if count == 1 { name } else { format!("{name}[{count}]") };
            body += &format!("{indent}{};\n", self.declare(ty, &declarator));
        }
        if is_union {
            body = format!("    union {{\n{body}    }};\n");
        }
        let name = self.struct_name(ty);
        self.definitions += &format!("\nstruct {name} {{\n{body}}};\n");
        self.complete.insert(ty)
    }

    /// The members of a C struct with the layout of `ty`, and whether they are all in one union.
    fn members(&self, ty: TypeId) -> Option<(Vec<Member>, bool)> {
        let types = self.types;
        let whole = types
            .layout(ty)
            .ok()
            .filter(|_| types.is_value_type(ty) && matches!(types.contains_references(ty), Ok(false)))?;
        let fields: Vec<_> = types.instance_fields(ty).collect();
        let is_union =
            fields.len() > 1 && fields.iter().all(|&field| types.field_offset(field).is_ok_and(|at| at == 0));
        let (mut members, mut end, mut align) = (Vec::new(), 0_u32, 1);
        for &field in &fields {
            let ty = types.field_type(field).ok()?;
            let layout = types.layout(ty).ok()?;
            let offset = if is_union { 0 } else { end.next_multiple_of(layout.align) };
            (types.field_offset(field).ok()? == offset).then_some(())?;
            let count = if fields.len() == 1 { whole.size / layout.size } else { 1 };
            (end, align) = (end.max(offset + count * layout.size), align.max(layout.align));
            members.push(Member { name: types.field_name(field), ty, count });
        }
        ((end.next_multiple_of(align), align) == (whole.size, whole.align)).then_some((members, is_union))
    }
}

fn primitive_name(primitive: Primitive) -> &'static str {
    match primitive {
        Primitive::Bool => "bool",
        Primitive::I8 => "int8_t",
        Primitive::U8 => "uint8_t",
        Primitive::I16 => "int16_t",
        Primitive::U16 | Primitive::Char => "uint16_t",
        Primitive::I32 => "int32_t",
        Primitive::U32 => "uint32_t",
        Primitive::I64 => "int64_t",
        Primitive::U64 => "uint64_t",
        Primitive::F32 => "float",
        Primitive::F64 => "double",
        Primitive::ISize => "intptr_t",
        Primitive::USize => "uintptr_t",
        Primitive::Void | Primitive::String | Primitive::TypedReference | Primitive::Object => "void",
    }
}
