//! A damaged assembly gives errors, never a panic or a hang.

use cilc_metadata::Image;
use cilc_test_support::{Project, pe_layout, read_file};
use cilc_types::{AssemblyId, LoadedAssembly, Result, TypeDefId, TypeSystem};

use crate::framework::resolve_everything_in;

const ROUNDS: usize = 400;
const NAME: &[u8] = b"Damaged000\0";

#[test]
fn random_damage_is_reported() {
    let project = Project::default();
    project.compile("Damaged000", &[include_str!("programs/Dispatch.cs")], &[]);
    let original = read_file(&project.path("Damaged000.dll"));
    let (sections, cli_header) = pe_layout(original).unwrap();
    let name_offset = original.windows(NAME.len()).position(|window| window == NAME).unwrap();
    let code = sections[0].file_offset as usize..(sections[0].file_offset + sections[0].virtual_size) as usize;

    let types = project.types();
    let mut random = fastrand::Rng::with_seed(2);
    let (mut rejected, mut failed, mut passed) = (0, 0, 0);
    for round in 0..ROUNDS {
        let mut bytes = original.to_vec();
        // Each copy needs a name of its own to share the type system.
        bytes[name_offset..][..NAME.len()].copy_from_slice(format!("Damaged{round:03}\0").as_bytes());
        for _ in 0..4 {
            bytes[random.usize(code.clone())] ^= 1 << random.u8(..5);
        }
        let image = Image::new(bytes.leak(), sections.clone(), cli_header).ok();
        match image.and_then(|image| types.add_assembly(LoadedAssembly { image, is_framework: false }).ok()) {
            None => rejected += 1,
            Some(assembly) if count_errors(&types, assembly) > 0 => failed += 1,
            Some(_) => passed += 1,
        }
    }
    assert!(rejected > 0 && failed > 0 && passed > 0, "{rejected} rejected, {failed} with errors, {passed} without");
}

fn count_errors(types: &TypeSystem, assembly: AssemblyId) -> usize {
    types.type_definitions(assembly).filter(|&definition| use_type(types, definition).is_err()).count()
}

fn use_type(types: &TypeSystem, definition: TypeDefId) -> Result<()> {
    let ty = types.open_type(definition)?;
    types.object_layout(ty)?;
    for method in types.methods(ty) {
        types.method_symbol(method);
        types.slot_declaration(method)?;
        resolve_everything_in(types, method)?;
    }
    for owner in types.ancestors(ty).chain(types.interfaces(ty).iter().copied()) {
        for method in types.methods(owner) {
            types.resolve_virtual(ty, method)?;
        }
    }
    Ok(())
}
