//! Proves which feature switches a program leaves alone as it runs.
//!
//! The framework sets none of them itself, so only the application's code can, through `AppContext` or `AppDomain`.
//! A call with a literal name sets that switch. Any other call may set any switch, and so may an assembly that has a
//! setter's name as a literal, since it could call that by reflection.

use cilc_metadata::{Image, Instruction, MemberRefRow, MethodDefRow, Row, Token};

use crate::switches::OFF_UNLESS_SET;

const SETTERS: [&str; 2] = ["SetSwitch", "SetData"];

/// The switches worth folding that none of the application's assemblies can set.
pub fn constant_switches<'a>(application: impl IntoIterator<Item = &'a Image>) -> Vec<&'static str> {
    let Some(names) = application.into_iter().map(names_set_by).collect::<Option<Vec<_>>>() else { return Vec::new() };
    let names = names.concat();
    OFF_UNLESS_SET.iter().copied().filter(|&switch| !names.iter().any(|name| name == switch)).collect()
}

/// `None` if they cannot be known.
fn names_set_by(image: &Image) -> Option<Vec<String>> {
    if SETTERS.iter().any(|setter| has_literal(image, setter)) {
        return None;
    }
    let metadata = image.metadata();
    let is_setter = |&row: &MemberRefRow| {
        let member = metadata.member_ref(row);
        SETTERS.contains(&member.name)
            && matches!(metadata.type_name(member.parent), Some(("System", "AppContext" | "AppDomain")))
    };
    let setters: Vec<Token> = metadata.rows().filter(is_setter).map(Row::token).collect();
    let mut names = Vec::new();
    if setters.is_empty() {
        return Some(names);
    }
    // A body that cannot be decoded never runs.
    let bodies = metadata.rows::<MethodDefRow>().filter_map(|row| image.method_body(row).ok()?);
    for code in bodies.filter_map(|body| cilc_metadata::decode(body.code).ok()) {
        let is_use = |&position: &usize| code[position].1.token().is_some_and(|token| setters.contains(&token));
        for position in (0..code.len()).filter(is_use) {
            names.push(String::from_utf16_lossy(&metadata.user_string(literal_name(&code, position)?).ok()?));
        }
    }
    Some(names)
}

/// A short literal is stored as one more than its size in bytes, and then its UTF-16.
fn has_literal(image: &Image, text: &str) -> bool {
    let characters = text.encode_utf16().flat_map(u16::to_le_bytes);
    let entry: Vec<u8> = [2 * text.len() as u8 + 1].into_iter().chain(characters).collect();
    memchr::memmem::find(image.bytes(), &entry).is_some()
}

/// The name that the instruction at `call` passes, if it is always reached by way of a literal and then a constant.
fn literal_name(code: &[(u32, Instruction)], call: usize) -> Option<Token> {
    use Instruction::{Call, CallVirtual, ConstI4, LoadString};
    let [.., (_, LoadString(name)), (value, ConstI4(_) | LoadString(_)), (setter, Call(_) | CallVirtual(_))] =
        &code[..=call]
    else {
        return None;
    };
    let mut targets = code.iter().flat_map(|(_, instruction)| instruction.targets());
    (!targets.any(|target| target == value || target == setter)).then_some(*name)
}
