//! Lists each `[Replace]` and `[QCall]` of a support assembly that fits nothing in the installed framework.
//!
//!     cargo run -p cilc-framework --example unmatched -- Cilc.Runtime.dll

use std::error::Error;
use std::process::ExitCode;

use cilc_framework::{Bindings, ProgramKind};
use cilc_test_support::{Project, framework_assembly_names, open_image, read_file};
use cilc_types::LoadedAssembly;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of the support assembly")?;
    let types = Project::default().types();
    let image = open_image(read_file(path.as_ref()));
    let support = types.add_assembly(LoadedAssembly { image, is_framework: true })?;
    let framework: Vec<_> =
        framework_assembly_names().iter().map(|name| types.load_assembly(name)).collect::<Result<_, _>>()?;

    let unmatched = |kind| Bindings::new(&types, support, &[], kind)?.unmatched(&framework);
    let problems = [unmatched(ProgramKind::Closed)?, unmatched(ProgramKind::Open)?].concat();
    for problem in &problems {
        println!("{problem}");
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
