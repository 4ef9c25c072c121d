//! Finds the entries of `TypeMapping`'s dictionaries in the attributes of assemblies, so that they need no reflection.

use cilc_metadata::{AttributeValue, Table, Token};
use cilc_types::{AssemblyId, Error, GenericContext, TypeId, TypeSystem};

use crate::emit::{Emitter, Value};
use crate::error::Result;
use crate::native::INTEROP;

/// Adds the entries of a group to `map`, which is an `ExternalTypeMap` or a `ProxyTypeMap`.
pub fn fill(emit: &mut Emitter, group: TypeId, map: Value, has_proxies: bool) -> Result<()> {
    let types = emit.types;
    let (class, attribute) = match has_proxies {
        true => ("ProxyTypeMap", "TypeMapAssociationAttribute`1"),
        false => ("ExternalTypeMap", "TypeMapAttribute`1"),
    };
    let class = emit.cx.support_type(class)?;
    let (add, add_broken) = (types.find_method(class, "Add", 2)?, types.find_method(class, "AddBroken", 3)?);
    for assembly in declaring_assemblies(types, emit.cx.read_input(), group)? {
        for arguments in attributes(types, assembly, attribute, group)? {
            let [key, target, ..] = arguments[..] else { continue };
            let key = match has_proxies.then(|| types.parse_type_name(assembly, key)) {
                None => emit.text(key),
                Some(Ok(source)) => emit.type_object(source),
                // Nothing can look up a type that does not load.
                Some(Err(_)) => continue,
            };
            match types.parse_type_name(assembly, target) {
                Ok(ty) => emit.call(add, &[map, key, emit.type_object(ty)])?,
                Err(error) => {
                    let lacks_assembly = Value::int32(matches!(error, Error::MissingAssembly { .. }).into());
                    emit.call(add_broken, &[map, key, emit.text(&error.to_string()), lacks_assembly])?
                }
            };
        }
    }
    Ok(())
}

/// The entry assembly, and those that `TypeMapAssemblyTarget` leads to from it.
fn declaring_assemblies(types: &TypeSystem, entry: AssemblyId, group: TypeId) -> Result<Vec<AssemblyId>> {
    let (mut found, mut visited) = (vec![entry], 0);
    while let Some(&assembly) = found.get(visited) {
        for display_name in attributes(types, assembly, "TypeMapAssemblyTargetAttribute`1", group)?.concat() {
            let target = types.load_assembly(display_name.split(',').next().unwrap_or_default().trim())?;
            if !found.contains(&target) {
                found.push(target);
            }
        }
        visited += 1;
    }
    Ok(found)
}

/// The first two arguments, which are strings or names of types, of each attribute of this class over this group.
fn attributes(types: &TypeSystem, assembly: AssemblyId, class: &str, group: TypeId) -> Result<Vec<Vec<&'static str>>> {
    let context = GenericContext::of(assembly);
    let mut found = Vec::new();
    for attribute in types.metadata(assembly).attributes_of(Token::new(Table::Assembly, 1)) {
        let Ok(constructor) = types.resolve_method(context, attribute.constructor) else { continue };
        let owner = types.method_owner(constructor);
        if types.corelib_name(owner) == Some((INTEROP, class)) && types.type_args(owner) == [group] {
            let arguments = types.attribute_arguments(assembly, attribute)?.fixed;
            let texts: Option<Vec<_>> = arguments.iter().take(2).map(AttributeValue::as_str).collect();
            found.push(
                texts.ok_or_else(|| types.bad_image(assembly, "an attribute of a type map has a null argument"))?,
            );
        }
    }
    Ok(found)
}
