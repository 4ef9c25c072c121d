//! The imports of the support assembly, laid out as the compiler would.

use cilc_framework::{Binding, Bindings, ProgramKind};
use cilc_runtime_bundle::SUPPORT_ASSEMBLY;
use cilc_test_support::{Project, open_image};
use cilc_types::{FieldId, LoadedAssembly, MethodId, TypeId, TypeKind, TypeSystem};

use crate::{Import, Shape};

/// Those of the C library are left out.
pub fn imports() -> Vec<Import> {
    let project = Project::default();
    let types = project.types();
    let support =
        types.add_assembly(LoadedAssembly { image: open_image(SUPPORT_ASSEMBLY), is_framework: true }).unwrap();
    let bindings = Bindings::new(&types, support, &[], ProgramKind::Open).unwrap();
    let import = |method: MethodId| {
        let Ok(Binding::RuntimeImport(symbol)) = bindings.binding(method) else { return None };
        let signature = types.signature(method).unwrap();
        let shapes = [signature.return_type].into_iter().chain(signature.params.iter().copied());
        let shapes = shapes.map(|ty| shape_of(&types, ty, true)).collect();
        symbol.starts_with("cilc_").then(|| Import { symbol: symbol.to_owned(), shapes })
    };
    let owners = types.type_definitions(support).map(|definition| types.open_type(definition).unwrap());
    owners.flat_map(|owner| types.methods(owner)).filter_map(import).collect()
}

fn shape_of(types: &TypeSystem, ty: TypeId, follows_pointers: bool) -> Shape {
    let field = |field: FieldId| {
        let shape = shape_of(types, types.field_type(field).unwrap(), false);
        shape.fields_at(types.field_name(field), types.field_offset(field).unwrap())
    };
    match types.kind(ty) {
        _ if ty == TypeId::VOID => Shape::Fields(Vec::new()),
        TypeKind::Pointer(target) | TypeKind::ByRef(target) if follows_pointers => {
            Shape::Pointer(Box::new(match shape_of(types, target, false) {
                Shape::Fields(fields) if fields.is_empty() => Shape::Opaque,
                shape => shape,
            }))
        }
        TypeKind::Named(..) if types.is_value_type(ty) => {
            Shape::Fields(types.instance_fields(ty).filter_map(field).flatten().collect())
        }
        _ => Shape::scalar(types.layout(ty).unwrap().size),
    }
}
