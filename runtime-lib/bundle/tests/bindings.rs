//! The support assembly names its targets by string, so only the installed framework can show that they exist.

use cilc_framework::{Bindings, ProgramKind};
use cilc_runtime_bundle::SUPPORT_ASSEMBLY;
use cilc_test_support::{Project, framework_assembly_names, open_image};
use cilc_types::LoadedAssembly;

#[test]
fn every_replacement_and_qcall_fits_its_target() {
    let project = Project::default();
    let types = project.types();
    let image = open_image(SUPPORT_ASSEMBLY);
    let support = types.add_assembly(LoadedAssembly { image, is_framework: true }).unwrap();
    let framework: Vec<_> = framework_assembly_names().iter().map(|name| types.load_assembly(name).unwrap()).collect();

    for kind in [ProgramKind::Closed, ProgramKind::Open] {
        let problems = Bindings::new(&types, support, &[], kind).unwrap().unmatched(&framework).unwrap();
        assert!(problems.is_empty(), "{kind:?}: {}", problems.join("\n"));
    }
}
