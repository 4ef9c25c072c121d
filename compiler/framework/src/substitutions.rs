//! The `ILLink.Substitutions.xml` that a framework assembly embeds for trimmers.
//!
//! It stubs methods and fixes fields, mostly on the condition that a feature switch has a certain
//! value. Every entry is optional, so one that names nothing here, or gives a value other than an
//! integer or `bool`, leaves the IL as it is.

use cilc_types::{AssemblyId, MethodId, Result, TypeId, TypeSystem};
use roxmltree::{Document, Node};

use crate::folding::Folded;
use crate::switches::{Switches, parse_bool};

const RESOURCE_NAME: &str = "ILLink.Substitutions.xml";

pub(crate) fn apply(types: &TypeSystem, assembly: AssemblyId, switches: &Switches, folded: &mut Folded) -> Result<()> {
    let malformed = |error: &dyn std::error::Error| types.bad_image(assembly, format_args!("{RESOURCE_NAME}: {error}"));
    let Some(bytes) = types.image(assembly).resource(RESOURCE_NAME).map_err(|error| malformed(&error))? else {
        return Ok(());
    };
    let text = str::from_utf8(bytes).map_err(|error| malformed(&error))?;
    let document = Document::parse(text).map_err(|error| malformed(&error))?;
    for member in document.descendants().filter(|node| node.ancestors().all(|scope| applies(scope, switches))) {
        let Some(owner) = owner_of(types, assembly, member) else { continue };
        let value = member.attribute("value").map(parse_value);
        if member.has_tag_name("field") {
            let field = member.attribute("name").and_then(|name| types.find_field(owner, name).ok());
            folded.fields.extend(field.map(|field| field.row).zip(value.flatten()));
        } else if member.has_tag_name("method") && member.attribute("body") == Some("stub") {
            for method in methods_for(types, owner, member) {
                let result = match types.signature(method)?.return_type {
                    TypeId::VOID => Some(None),
                    ty if types.scalar(ty).is_some_and(|scalar| !scalar.is_float()) => {
                        value.unwrap_or(Some(0)).map(Some)
                    }
                    _ => None,
                };
                folded.methods.extend(types.method_definition(method).zip(result));
            }
        }
    }
    Ok(())
}

/// Whether an element's condition, if it has one, is known to hold.
fn applies(node: Node, switches: &Switches) -> bool {
    let Some(feature) = node.attribute("feature") else { return true };
    switches.value(feature).is_some_and(|value| node.attribute("featurevalue").and_then(parse_bool) == Some(value))
}

fn parse_value(text: &str) -> Option<i64> {
    parse_bool(text).map(i64::from).or_else(|| text.parse().ok())
}

fn owner_of(types: &TypeSystem, assembly: AssemblyId, member: Node) -> Option<TypeId> {
    let name = member.parent_element().filter(|parent| parent.has_tag_name("type"))?.attribute("fullname")?;
    let owner = types.find_type(assembly, &name.replace('/', "+")).ok()?;
    (types.type_assembly(owner) == assembly).then_some(owner)
}

/// A method is given by `name`, or by a `signature` such as `System.Int32 Add(System.Int32,Outer/Inner)`.
fn methods_for(types: &TypeSystem, owner: TypeId, member: Node) -> Vec<MethodId> {
    let Some(signature) = member.attribute("signature") else {
        return types.methods_named(owner, member.attribute("name").unwrap_or_default()).collect();
    };
    let name = signature.split([' ', '(']).nth(1).unwrap_or_default();
    let spell = |ty: TypeId| types.type_to_string(ty).replace('+', "/");
    let has_signature = |&method: &MethodId| {
        types.signature(method).is_ok_and(|found| {
            let params: Vec<String> = found.params.iter().copied().map(spell).collect();
            signature == format!("{} {name}({})", spell(found.return_type), params.join(","))
        })
    };
    types.methods_named(owner, name).filter(has_signature).collect()
}
