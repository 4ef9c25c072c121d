//! Takes from each access the alias information that the whole program does not bear out.

use cilc_import::{Context, Overlaps, View};
use cilc_ir::{Function, Op, Region};
use cilc_metadata::{MethodSpecRow, TypeSig};
use cilc_reach::Reached;
use cilc_types::AssemblyId;

pub fn overlaps(cx: &Context, reached: &Reached) -> Overlaps {
    let mut overlaps = reached.overlaps.clone();
    let is_suspect = |assembly| !cx.is_trusted(assembly) && names_unchecked_cast(cx, assembly);
    if reached.carried.can_load || reached.is_open && cx.types.loaded_assemblies().any(is_suspect) {
        // Code that was not compiled can make a view, and hand it to code that was.
        overlaps.add(cx, View::AsAnything);
    }
    overlaps
}

pub fn widen_regions(overlaps: &Overlaps, function: &mut Function) {
    for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let Op::Load(_, access) | Op::Store { access, .. } = &mut inst.op
            && overlaps.includes(access.region)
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
