//! Names written by one type system must mean the same to another, whose ids differ.

use cilc_data::directory::{Directory, DirectoryWriter};
use cilc_data::root_list::{self, HEADER, Root};
use cilc_items::{Code, DataItem, Item, Selector};
use cilc_test_support::Project;
use cilc_types::{AssemblyId, TypeId, TypeSystem};

const TYPES: [&str; 7] = [
    "System.Int32",
    "System.String[,][]",
    "System.Byte*&",
    "System.Object[*]",
    "System.Collections.Generic.List`1",
    "System.Collections.Generic.Dictionary`2+Enumerator[System.Guid,System.Int64[]]",
    "System.Collections.Generic.SortedSet`1[[System.Uri, System.Private.Uri]], System.Collections",
];

fn parse(types: &TypeSystem, name: &str) -> TypeId {
    types.parse_type_name(AssemblyId::CORELIB, name).unwrap()
}

/// The same items, in the same order, for every type system.
fn items(types: &TypeSystem) -> Vec<Item> {
    let mut items = vec![Selector::MulticastInvoker.into(), DataItem::Assembly(AssemblyId::CORELIB).into()];
    for ty in TYPES.map(|name| parse(types, name)) {
        items.extend([DataItem::Type(ty).into(), Code::Initializer(ty).into()]);
        for method in types.methods(ty).filter(|&method| types.method_definition(method).is_some()) {
            let pointer = types.function_pointer(types.signature(method).unwrap());
            items.extend([
                Code::Method(method).into(),
                Selector::Method(method).into(),
                DataItem::Type(pointer).into(),
            ]);
        }
        items.extend(types.fields(ty).map(|field| Item::from(DataItem::FieldHandle(field))));
    }
    items
}

#[test]
fn the_directory_finds_and_gives_back_every_item() {
    let (first, second) = (Project::default().types(), Project::default().types());
    let listed = items(&first);
    let mut writer = DirectoryWriter::new(&first, &Vec::from_iter(first.loaded_assemblies()));
    let names: Vec<_> = listed.iter().map(|item| writer.add(item).unwrap()).collect();
    let (count, packed) = (writer.name_count(), writer.finish(1));

    let absent = parse(&second, "System.Collections.Generic.Stack`1[System.Half], System.Collections");
    let mut directory = Directory::new(
        &second,
        &packed,
        count,
        first.loaded_assemblies().map(|assembly| first.assembly_name(assembly)).collect(),
    );
    assert!(names.len() > 500);
    for (item, name) in items(&second).into_iter().zip(names) {
        assert_eq!(directory.find(&item), Some(name), "{item:?}");
        assert_eq!(directory.item(name).unwrap(), item);
    }
    assert_eq!(directory.find(&DataItem::Type(absent).into()), None);
    assert_eq!(directory.find(&Code::Multicast(TypeId::I32).into()), None);
}

#[test]
fn a_root_list_tells_every_overload_apart() {
    let types = Project::default().types();
    let owners = TYPES.into_iter().chain(["System.Decimal", "System.MemoryExtensions"]).map(|name| parse(&types, name));
    let mut roots = Vec::new();
    for ty in owners.filter(|&ty| !types.is_open(ty)) {
        let defined = types.methods(ty).filter(|&method| types.method_definition(method).is_some());
        let closed = |method| types.instantiate_method(method, &vec![TypeId::CHAR; types.method_args(method).len()]);
        roots.extend(defined.map(closed).map(Root::Method).chain([Root::Type(ty)]));
    }
    let lines: Vec<String> = roots.iter().map(|root| root.line(&types).unwrap()).collect();
    let parsed = root_list::parse(&format!("{HEADER}\n{}", lines.join("\n"))).unwrap();
    assert!(roots.len() > 500);
    assert_eq!(parsed.iter().map(|line| line.resolve(&types).unwrap()).collect::<Vec<_>>(), roots);
}
