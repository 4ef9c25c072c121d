//! The members of the framework through which code comes to a type that no metadata leads it to.

use cilc_metadata::{MemberRefRow, Metadata, MethodSig, Primitive, TypeSig};

/// They list, load or search assemblies.
const FINDERS: [&str; 5] = ["AppDomain", "Assembly", "AssemblyLoadContext", "Module", "ModuleHandle"];

/// The common members of those that give no type and no other assembly.
const HARMLESS: [&str; 17] = [
    "GetCallingAssembly",
    "GetEntryAssembly",
    "GetExecutingAssembly",
    "GetManifestResourceNames",
    "GetManifestResourceStream",
    "GetName",
    "add_ProcessExit",
    "add_UnhandledException",
    "get_BaseDirectory",
    "get_CurrentDomain",
    "get_FullName",
    "get_IsCollectible",
    "get_IsDynamic",
    "op_Equality",
    "op_Inequality",
    "remove_ProcessExit",
    "remove_UnhandledException",
];

/// With `dynamic` or `GetMethod`, a member's name is a literal.
const NAMES: [&str; 6] = ["CreateInstance", "GetAssemblies", "GetExportedTypes", "GetType", "GetTypes", "Load"];

/// Whether a member can give a type that the build cannot foresee.
pub fn is_finder(metadata: &Metadata, row: MemberRefRow) -> bool {
    let takes_name = || {
        let signature = MethodSig::decode(metadata.member_ref(row).signature);
        signature.is_ok_and(|it| it.params.contains(&TypeSig::Primitive(Primitive::String)))
    };
    match class_and_name(metadata, row) {
        ("Type", "GetType") | ("Activator", _) => takes_name(),
        // A resource may name its type.
        ("ResourceManager" | "ResourceReader" | "ResourceSet", name) => !matches!(name, ".ctor" | "GetString"),
        (class, name) => FINDERS.contains(&class) && !HARMLESS.contains(&name) || companion(metadata, row).is_some(),
    }
}

pub fn names_finder(literal: &[u16]) -> bool {
    NAMES.iter().any(|name| name.encode_utf16().eq(literal.iter().copied()))
}

/// The assembly that a member loads by name, since its own may not refer to that. Some go on quietly without it.
pub fn companion(metadata: &Metadata, row: MemberRefRow) -> Option<&'static str> {
    let converts = || MethodSig::decode_counts(metadata.member_ref(row).signature).is_ok_and(|(_, params)| params == 2);
    Some(match class_and_name(metadata, row) {
        ("DefaultValueAttribute", ".ctor") if converts() => "System.ComponentModel.TypeConverter",
        ("AppDomain", "SetPrincipalPolicy") => "System.Security.Claims",
        ("ResourceSet", "GetDefaultWriter") => "System.Resources.Writer",
        ("AsymmetricAlgorithm" | "DSA" | "RSA", "FromXmlString") => "System.Private.Xml.Linq",
        // They download certificates and revocation lists.
        ("X509Chain", "Build") | ("X509Certificate2", "Verify") | ("SslStream", ".ctor") => "System.Net.Http",
        _ => return None,
    })
}

pub fn class_and_name(metadata: &Metadata, row: MemberRefRow) -> (&'static str, &'static str) {
    let member = metadata.member_ref(row);
    (metadata.type_name(member.parent).map_or("", |(_, class)| class), member.name)
}
