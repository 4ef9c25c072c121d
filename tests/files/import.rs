//! Shows what the importer alone makes of the class `Test`, for a closed program with the baseline's instructions.
//! No static constructor runs at compile time.

use std::path::Path;

use cilc_framework::{Bindings, ProgramKind};
use cilc_import::{Context, Options};
use cilc_ir::{EntityRef, Function, SymbolId};
use cilc_items::{Code, Helper, Item};
use cilc_target::Features;
use cilc_test_support::{Project, open_image, read_file};
use cilc_tests::{Outcome, sandbox};
use cilc_types::{LoadedAssembly, TypeId};

pub fn csharp(source: &str) -> String {
    let sandbox = sandbox!();
    sandbox.csharp("Test.dll", &["-optimize", "-unsafe", "-target:library"], source);
    import(&sandbox.path("Test.dll"))
}

pub fn il(source: &str) -> String {
    let sandbox = sandbox!();
    sandbox.write("Test.il", source);
    Outcome::of(sandbox.command("ilasm").args(["-quiet", "-dll", "Test.il"])).succeeds();
    import(&sandbox.path("Test.dll"))
}

fn import(assembly: &Path) -> String {
    let types = Project::default().types();
    let add = |bytes, is_framework| types.add_assembly(LoadedAssembly { image: open_image(bytes), is_framework });
    let input = add(read_file(assembly), false).unwrap();
    let support = add(cilc_runtime_bundle::SUPPORT_ASSEMBLY, true).unwrap();
    let bindings = Bindings::new(&types, support, &[], ProgramKind::Closed).unwrap();
    let features = Features::from_names(cilc_llvm::Cpu::V2.features());
    let options = Options { input, support, features, keep_variables: false };
    let cx = Context::new(&types, &bindings, options, Box::new(cilc_lower::Closed));
    for &helper in Helper::ALL {
        assert!(cx.helper(helper).is_ok(), "the runtime has no {helper:?}");
    }
    show_class(&cx, types.find_type(input, "Test").unwrap())
}

fn show_class(cx: &Context, class: TypeId) -> String {
    for method in cx.types.methods(class).filter(|&method| !cx.types.is_open_method(method)) {
        cx.symbol(Code::Method(method));
    }
    let name = |id| without_hash(&cx.name(id));
    let (mut functions, mut failures) = (String::new(), String::new());
    // Importing adds symbols: filters, and instantiations of the generic methods.
    for id in (0..).take_while(|&index| index < cx.symbol_count()).map(SymbolId::new) {
        let Item::Code(code @ (Code::Method(method) | Code::Filter(method, _))) = cx.item(id) else { continue };
        if cx.types.method_owner(method) != class {
            continue;
        }
        let imported = cx.import(&code).unwrap();
        cilc_ir::verify(&imported.function).unwrap();
        if let Some(failure) = imported.failure {
            failures += &format!("{} fails {failure}\n", name(id));
        } else {
            let function = Function { trace_name: None, ..imported.function };
            functions += &format!("@{:?} = {}", name(id), function.display(&name));
        }
    }
    // Parsing closes the gaps in the numbering that dead code leaves.
    format!("{}{failures}", cilc_ir::parse(&functions).unwrap().display())
}

/// The hash only tells apart symbols that read the same, and these tests have none.
fn without_hash(name: &str) -> String {
    let Some((start, rest)) = name.split_once('~') else { return name.to_owned() };
    format!("{start}{}", rest.trim_start_matches(|digit: char| digit.is_ascii_hexdigit()))
}
