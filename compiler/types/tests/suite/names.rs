//! Display names, symbols and the parsing of type names.

use cilc_test_support::Project;
use cilc_types::{AssemblyId, TypeId, TypeSystem};

fn parse(types: &TypeSystem, name: &str) -> TypeId {
    types.parse_type_name(AssemblyId::CORELIB, name).unwrap()
}

#[test]
fn display_names_read_like_csharp() {
    let types = Project::default().types();
    let keys = parse(
        &types,
        "System.Collections.Generic.Dictionary`2+KeyCollection[System.Int32*[],[System.String[,], mscorlib]]",
    );
    assert_eq!(types.type_display(keys), "System.Collections.Generic.Dictionary<int*[], string[,]>.KeyCollection");
    let resize = types.instantiate_method(types.find_method(types.known().array, "Resize", 2).unwrap(), &[TypeId::U8]);
    assert_eq!(types.method_display(resize), "System.Array.Resize<byte>(ref byte[], int)");
}

#[test]
fn symbols_do_not_depend_on_what_was_loaded_first() {
    let symbols = |order: [&str; 2]| {
        let types = Project::default().types();
        let mut symbols = order.map(|assembly| types.type_symbol(parse(&types, &format!("System.SR[], {assembly}"))));
        symbols.sort();
        symbols
    };
    let [first, second] = symbols(["System.Linq", "System.Console"]);
    assert_ne!(first, second);
    assert_eq!([first, second], symbols(["System.Console", "System.Linq"]));
}

#[test]
fn symbols_of_huge_types_stay_short_and_distinct() {
    let types = Project::default().types();
    let pair = parse(&types, "System.ValueTuple`2");
    let doubled = |times| (0..times).fold(TypeId::I32, |inner, _| types.instantiate(pair, &[inner, inner]));
    assert_eq!(types.nesting_depth(doubled(60)), 60);
    assert!(types.type_symbol(doubled(60)).len() < 300);
    assert_ne!(types.type_symbol(doubled(60)), types.type_symbol(doubled(61)));
}

#[test]
fn symbols_of_type_parameters_have_the_whole_hash() {
    let types = Project::default().types();
    let parameters = types.type_args(parse(&types, "System.Func`3"));
    for (&parameter, name) in parameters.iter().zip(["T1", "T2", "TResult"]) {
        assert_eq!(types.type_symbol(parameter), format!("{name}~{:016x}", types.identity_hash(parameter)));
    }
    assert_eq!(parameters.len(), 3);
}

#[test]
fn malformed_type_names_are_errors() {
    let types = Project::default().types();
    let deep = "System.Nullable`1[".repeat(5000);
    for name in [
        "",
        "[",
        "System.Int32[",
        "System.Int32&&",
        "System.Int32[System.Int32]",
        "System.Int32]",
        "!0",
        "é\\",
        "A, Nowhere",
        &deep,
    ] {
        assert!(types.parse_type_name(AssemblyId::CORELIB, name).is_err(), "{name}");
    }
}
