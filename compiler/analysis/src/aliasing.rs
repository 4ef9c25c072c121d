//! Takes from each access the alias information that the whole program does not bear out.

use cilc_import::{Context, View};
use cilc_ir::{Op, Region};
use cilc_metadata::{MethodSpecRow, TypeSig};
use cilc_types::AssemblyId;

use crate::reach::Reached;

pub fn widen_regions(cx: &Context, reached: &mut Reached) {
    let is_suspect = |assembly| !cx.is_system(assembly) && names_unchecked_cast(cx, assembly);
    if cx.options.world.is_open() && cx.types.loaded_assemblies().any(is_suspect) {
        // Code that was not compiled can make a view, and hand it to code that was.
        reached.overlaps.add(cx, View::AsAnything);
    }
    let blocks = reached.functions.values_mut().flatten().flat_map(|function| function.blocks.values_mut());
    for inst in blocks.flat_map(|block| &mut block.insts) {
        if let Op::Load(_, access) | Op::Store { access, .. } = &mut inst.op
            && reached.overlaps.includes(access.region)
        {
            access.region = Region::Any;
        }
    }
}

/// Whether any method of the assembly may call `Unsafe.As` to get an object, or a byref to an array.
fn names_unchecked_cast(cx: &Context, assembly: AssemblyId) -> bool {
    let metadata = cx.types.metadata(assembly);
    metadata.rows::<MethodSpecRow>().map(|row| metadata.method_spec(row)).any(|instance| {
        let method = metadata.row(instance.method).map(|row| metadata.member_ref(row));
        let owner = method.filter(|method| method.name == "As").and_then(|method| metadata.type_name(method.parent));
        owner == Some(("System.Runtime.CompilerServices", "Unsafe"))
            && TypeSig::decode_instantiation(instance.instantiation)
                .is_ok_and(|args| matches!(args[..], [_] | [_, TypeSig::Vector(_) | TypeSig::Array(..)]))
    })
}
