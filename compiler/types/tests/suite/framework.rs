//! Everything that real code refers to can be resolved.

use std::collections::HashSet;

use cilc_metadata::{Instruction, decode, mnemonic};
use cilc_test_support::Project;
use cilc_types::{AssemblyId, Dispatch, MethodId, Result, TypeId, TypeSystem};

pub fn resolve_everything_in(types: &TypeSystem, method: MethodId) -> Result<()> {
    types.signature(method)?;
    types.parameter_rows(method)?;
    let Some(body) = types.body(method)? else { return Ok(()) };
    let context = types.context(method);
    types.locals(context, &body)?;
    for (offset, instruction) in decode(body.code).map_err(|error| types.bad_image(context.assembly, error))? {
        assert!(mnemonic(body.code, offset).is_some());
        match (&instruction, instruction.token()) {
            (Instruction::LoadString(token), _) => drop(types.resolve_string(context, *token)?),
            (Instruction::CallIndirect(token), _) => drop(types.resolve_signature(context, *token)?),
            (_, Some(token)) => drop(types.resolve_token(context, token)?),
            _ => {}
        }
    }
    Ok(())
}

#[test]
fn every_token_resolves_and_every_symbol_is_unique() {
    let types = Project::default().types();
    let mut symbols = HashSet::new();
    for name in
        ["System.Private.CoreLib", "System.Linq", "System.Text.Json", "System.Net.Http", "Microsoft.VisualBasic.Core"]
    {
        for definition in types.type_definitions(types.load_assembly(name).unwrap()) {
            let ty = types.open_type(definition).unwrap();
            assert!(symbols.insert(types.type_symbol(ty)));
            for field in types.fields(ty) {
                types.field_type(field).unwrap();
                types.field_data(field).unwrap();
                types.field_constant(field).unwrap();
                assert!(symbols.insert(types.field_symbol(field)));
            }
            for method in types.methods(ty) {
                let symbol = types.method_symbol(method);
                resolve_everything_in(&types, method).unwrap_or_else(|error| panic!("{symbol}: {error}"));
                assert!(symbols.insert(symbol));
            }
        }
    }
    assert!(symbols.len() > 60_000);
}

#[test]
fn every_attribute_decodes() {
    let types = Project::default().types();
    let metadata = types.metadata(AssemblyId::CORELIB);
    for row in metadata.rows() {
        types.attribute_arguments(AssemblyId::CORELIB, metadata.custom_attribute(row)).unwrap();
    }
    let usage =
        types.attribute(types.corelib_type("System.FlagsAttribute").unwrap(), "System", "AttributeUsageAttribute");
    let usage = usage.unwrap().unwrap();
    assert_eq!((usage.fixed[0].as_integer(), usage.named("Inherited").unwrap().as_integer()), (Some(16), Some(0)));
}

#[test]
fn facades_forward_to_the_real_definition() {
    let types = Project::default().types();
    let enumerator = "System.Collections.Generic.List`1+Enumerator";
    for facade in ["mscorlib", "netstandard"] {
        let facade = types.load_assembly(facade).unwrap();
        assert_eq!(types.find_type(facade, "System.Int32"), Ok(TypeId::I32));
        assert_eq!(types.find_type(facade, enumerator), types.corelib_type(enumerator));
    }
}

#[test]
fn references_are_found_inside_nested_structs_and_base_classes() {
    let types = Project::default().types();
    let parse = |name| types.parse_type_name(AssemblyId::CORELIB, name).unwrap();
    let offsets = |name| types.reference_offsets(parse(name)).unwrap();
    assert_eq!(offsets("System.ValueTuple`2[System.Int64,System.ValueTuple`2[System.Byte,System.String]]"), [8]);
    assert_eq!(
        offsets("System.Runtime.CompilerServices.InlineArray3`1[System.ValueTuple`2[System.Byte,System.String]]"),
        [0, 16, 32]
    );
    assert_eq!(offsets("System.Action"), [8, 16, 40]);
    assert_eq!(
        types.layout(parse("System.Span`1[System.String]")).map(|span| (span.references, span.byrefs)),
        Ok((&[][..], &[0][..]))
    );
}

#[test]
fn vectors_implement_their_generic_interfaces_through_the_helper_class() {
    let types = Project::default().types();
    let target = |element, interface, argument, name| {
        let declared = types.methods_named(types.instantiate(interface, &[argument]), name).next().unwrap();
        match types.resolve_virtual(types.vector_of(element), declared).unwrap() {
            Dispatch::Resolved(method) => types.method_display(method),
            other => format!("{other:?}"),
        }
    };
    let known = types.known();
    assert_eq!(target(TypeId::U32, known.ilist, TypeId::I32, "get_Item"), "System.SZArrayHelper.get_Item<int>(int)");
    assert_eq!(
        target(TypeId::STRING, known.ienumerable, TypeId::STRING, "GetEnumerator"),
        "System.SZArrayHelper.GetEnumerator<string>()"
    );
    assert_eq!(
        target(TypeId::STRING, known.icollection, TypeId::STRING, "Contains"),
        "System.SZArrayHelper.Contains<object>(object)"
    );
    assert_eq!(target(TypeId::I32, known.ilist, TypeId::I64, "get_Item"), "NotFound");
}
