//! Loads each type of an assembly, imports its methods, and requires valid IR. The input is a PE file.
//!
//! CILC_FUZZ_SUPPORT is the path of the runtime's C#. Setting up a type system takes longer than an input does, so
//! all inputs share one, and the process grows until `run` starts another.

#![no_main]

use std::cell::Cell;
use std::path::Path;

use cilc_framework::{Bindings, ProgramKind};
use cilc_import::{Context, Options};
use cilc_ir::{EntityRef, SymbolId};
use cilc_items::{Code, Item};
use cilc_test_support::{Project, open_image, read_file, try_open_image};
use cilc_types::{AssemblyId, LoadedAssembly, Result, TypeId, TypeSystem};

/// The name of every seed. Each input gets a name of its own in its place.
const SEED_NAME: &[u8] = b"FuzzSeed\0";
/// Generic recursion may ask for thousands.
const MAX_SYMBOLS: usize = 2000;

struct Shared {
    types: &'static TypeSystem,
    bindings: Bindings<'static>,
    inputs: Cell<u32>,
}

thread_local! {
    static SHARED: &'static Shared = {
        let types = Box::leak(Box::new(Project::default().types()));
        let path = std::env::var_os("CILC_FUZZ_SUPPORT").expect("CILC_FUZZ_SUPPORT is not set; use tests/fuzz/run");
        let image = open_image(read_file(Path::new(&path)));
        let support = types.add_assembly(LoadedAssembly { image, is_framework: true }).unwrap();
        let bindings = Bindings::new(types, support, &[], ProgramKind::Closed).unwrap();
        Box::leak(Box::new(Shared { types, bindings, inputs: Cell::new(0) }))
    };
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let shared = SHARED.with(|shared| *shared);
    let Some(input) = load(shared, bytes) else { return };
    let (types, support) = (shared.types, shared.bindings.support_assembly());
    let options = Options { input, support, features: Default::default(), keep_variables: false };
    let cx = Context::new(types, &shared.bindings, options, Box::new(cilc_lower::Closed));
    for ty in types.type_definitions(input).filter_map(|definition| types.open_type(definition).ok()) {
        let _ = query(types, ty);
        for method in types.methods(ty).filter(|&method| !types.is_open_method(method)) {
            cx.symbol(Code::Method(method));
        }
    }
    // Importing adds symbols: instantiations, filters and thunks.
    for index in (0..MAX_SYMBOLS).take_while(|&index| index < cx.symbol_count()) {
        match cx.item(SymbolId::new(index)) {
            Item::Code(Code::Method(method)) if cx.is_platform(types.method_assembly(method)) => {}
            Item::Code(code) => cilc_ir::verify(&cx.import(&code).unwrap().function).unwrap(),
            _ => {}
        }
    }
});

fn load(shared: &Shared, bytes: &[u8]) -> Option<AssemblyId> {
    // SAFETY: this image is dropped at once. Only an input that gets this far is worth leaking.
    let name = try_open_image(unsafe { cilc_fuzz::as_static(bytes) })?.identity()?.name.as_bytes();
    let offset = bytes.element_offset(name.first()?).filter(|&offset| bytes[offset..].starts_with(SEED_NAME))?;
    shared.inputs.update(|count| count + 1);
    let mut renamed = bytes.to_vec();
    renamed[offset..][..SEED_NAME.len()].copy_from_slice(format!("{:08}\0", shared.inputs.get()).as_bytes());
    shared.types.add_assembly(LoadedAssembly { image: try_open_image(renamed.leak())?, is_framework: false }).ok()
}

fn query(types: &TypeSystem, ty: TypeId) -> Result<()> {
    types.type_symbol(ty);
    types.object_layout(ty)?;
    for owner in types.ancestors(ty).chain(types.interfaces(ty).iter().copied()) {
        for method in types.methods(owner).filter(|&method| types.is_virtual(method)) {
            types.resolve_virtual(ty, method)?;
        }
    }
    Ok(())
}
