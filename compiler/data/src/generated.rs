//! Describes a `DynamicMethod` in one line of text, so that a build can compile what a training run generated.
//!
//! The program generates it again, and then finds the code by the digest of its description. So the description has all
//! that the code depends on. It is a JSON array of arrays of strings: the frame's line and assembly with the body in
//! hexadecimal; the result and the parameters; and what each token stands for.

use cilc_metadata::{ClauseKind, MethodBody};
use cilc_types::{
    AssemblyId, CallKind, DynamicMethod, MethodId, ScopeEntry, Signature, TokenTarget, TypeId, TypeSystem,
};

use crate::root_list::{Line, Root, definition_name, find_type, qualified_name};

pub type Digest = [u8; 20];

/// How a method shows in a stack trace.
pub struct Frame {
    pub line: String,
    /// Empty for the core library.
    pub assembly: String,
}

pub fn digest(description: &str) -> Digest {
    sha1_smol::Sha1::from(description).digest().bytes()
}

pub fn symbol(description: &str) -> String {
    format!("generated~{}", hex::encode(digest(description)))
}

/// `None` if it mentions what a build cannot name. Nor may it catch, since what it would catch depends on its assembly.
pub fn describe(types: &TypeSystem, method: &DynamicMethod, frame: Frame, encoded_body: &[u8]) -> Option<String> {
    let catches = |kind: ClauseKind| !matches!(kind, ClauseKind::Finally | ClauseKind::Fault);
    if method.body.as_ref()?.clauses.iter().any(|clause| catches(clause.kind)) {
        return None;
    }
    let name = |ty: TypeId| qualified_name(types, ty).filter(|_| !types.mentions_unlisted(ty) && !types.is_open(ty));
    let entry = |entry: &ScopeEntry| {
        Some(match *entry {
            ScopeEntry::Nothing => Vec::new(),
            // A literal may be a table of bits, and no valid text.
            ScopeEntry::Text(ref text) => {
                vec!["text".to_owned(), hex::encode(Vec::from_iter(text.iter().flat_map(|unit| unit.to_be_bytes())))]
            }
            ScopeEntry::Signature(ref bytes) => vec!["signature".to_owned(), hex::encode(bytes)],
            // A signature names the definition, and then its arguments.
            ScopeEntry::Member(TokenTarget::Type(ty))
                if types.is_generic_definition(ty) && !types.mentions_unlisted(ty) =>
            {
                let assembly = types.assembly_name(types.type_assembly(ty));
                vec!["generic".to_owned(), format!("{}, {assembly}", definition_name(types, ty))]
            }
            ScopeEntry::Member(TokenTarget::Type(ty)) => vec!["type".to_owned(), name(ty)?],
            ScopeEntry::Member(TokenTarget::Field(field)) => {
                let own = types.field_name(field);
                (types.find_field(field.owner, own) == Ok(field)).then_some(())?;
                vec!["field".to_owned(), name(field.owner)?, own.to_owned()]
            }
            ScopeEntry::Member(TokenTarget::Method(method)) => {
                types
                    .method_args(method)
                    .iter()
                    .chain([&types.method_owner(method)])
                    .try_for_each(|&ty| name(ty).map(drop))?;
                let line = Root::Method(method).line(types)?;
                (Line::parse(&line)?.resolve(types) == Some(Root::Method(method)))
                    .then(|| vec!["method".to_owned(), line])?
            }
        })
    };
    let signature = [method.signature.return_type].into_iter().chain(method.signature.params.iter().copied());
    let heading = [Some(vec![frame.line, frame.assembly, hex::encode(encoded_body)]), signature.map(name).collect()];
    let rows: Vec<Vec<String>> = heading.into_iter().chain(method.scope.iter().map(entry)).collect::<Option<_>>()?;
    serde_json::to_string(&rows).ok()
}

/// Makes the method as a member of `owner`. `None` if the program no longer has all that it mentions.
pub fn define(types: &TypeSystem, owner: TypeId, description: &str) -> Option<(MethodId, Frame)> {
    let rows: Vec<Vec<String>> = serde_json::from_str(description).ok()?;
    let [heading, signature, scope @ ..] = &rows[..] else { return None };
    let [line, assembly, body] = &heading[..] else { return None };
    let entry = |row: &Vec<String>| {
        Some(match row.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => ScopeEntry::Nothing,
            ["text", text] => ScopeEntry::Text(
                hex::decode(text).ok()?.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect(),
            ),
            ["generic", name] => {
                ScopeEntry::Member(TokenTarget::Type(types.parse_type_name(AssemblyId::CORELIB, name).ok()?))
            }
            ["signature", bytes] => ScopeEntry::Signature(hex::decode(bytes).ok()?),
            ["type", name] => ScopeEntry::Member(TokenTarget::Type(find_type(types, name)?)),
            ["field", owner, name] => {
                ScopeEntry::Member(TokenTarget::Field(types.find_field(find_type(types, owner)?, name).ok()?))
            }
            ["method", line] => match Line::parse(line)?.resolve(types)? {
                Root::Method(method) => ScopeEntry::Member(TokenTarget::Method(method)),
                Root::Type(_) => return None,
            },
            _ => return None,
        })
    };
    let signature: Vec<TypeId> = signature.iter().map(|name| find_type(types, name)).collect::<Option<_>>()?;
    let (&return_type, params) = signature.split_first()?;
    let (call_kind, params) = (CallKind::Managed, types.type_list(params));
    let dynamic = DynamicMethod {
        signature: Signature { call_kind, has_this: false, params, return_type, suppresses_gc_transition: false },
        body: Some(MethodBody::decode(hex::decode(body).ok()?.leak(), 0).ok()?),
        scope: scope.iter().map(entry).collect::<Option<_>>()?,
        symbol: Some(symbol(description)),
    };
    let method = types.new_dynamic_method(owner);
    types.set_dynamic_method(method, dynamic);
    Some((method, Frame { line: line.clone(), assembly: assembly.clone() }))
}
