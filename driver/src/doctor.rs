//! `cilc doctor`: looks for each thing that a build needs, in the way that a build would.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::cache::Cache;
use crate::diagnostics::{Code, Error, Result};
use crate::dotnet::{Framework, sdk};
use crate::link::{Linker, find_binutil};
use crate::output::{Mode, Output};

#[derive(Args)]
pub struct DoctorArguments {
    /// A .NET installation, or one version of its Microsoft.NETCore.App [default: $DOTNET_ROOT, then dotnet on PATH]
    #[arg(long, value_name = "DIR")]
    framework: Option<PathBuf>,
}

/// A part, what was found of it, and what goes without it, unless every build needs it.
struct Check(&'static str, Result<String>, Option<&'static str>);

pub fn run(arguments: &DoctorArguments) -> Result<()> {
    let show = |path: &Path| path.display().to_string();
    let framework = Framework::find(arguments.framework.as_deref());
    let framework = framework.as_ref().map_err(Error::clone);
    let checks = [
        Check("framework", framework.clone().map(|framework| show(framework.directory())), None),
        Check("SDK", sdk::directory(framework.ok()).map(|path| show(&path)), Some("sources and projects")),
        Check("LLVM", Ok(cilc_llvm::version()), None),
        Check("linker", Linker::find().and_then(|linker| linker.try_out()).map(|path| show(&path)), None),
        Check("binutils", find_binutil("objcopy").map(|path| show(&path)), Some("--strip and --emit static")),
        Check("cache", Cache::locate().and_then(Cache::try_out).map(|path| show(&path)), Some("run and link-flags")),
    ];
    let report: String = checks.iter().map(Check::describe).collect();
    Output::Standard.write(report.as_bytes(), Mode::Plain)?;

    let lacking = checks.iter().filter(|Check(_, found, only_for)| found.is_err() && only_for.is_none());
    match lacking.map(|check| check.0).collect::<Vec<_>>().join(" and the ").as_str() {
        "" => Ok(()),
        names => Err(Error::new(Code::NotReady, format!("nothing can be built without the {names}"))),
    }
}

impl Check {
    fn describe(&self) -> String {
        let Check(part, found, only_for) = self;
        let error = match found {
            Ok(found) => return format!("ok       {part:<10} {found}\n"),
            Err(error) => error,
        };
        let remedy = error.help.iter().map(|help| format!("fix: {help}"));
        let scope = only_for.iter().map(|uses| format!("needed only for {uses}"));
        let lines: Vec<_> = error.message.lines().map(str::to_owned).chain(scope).chain(remedy).collect();
        format!("missing  {part:<10} {}\n", lines.join(&format!("\n{:20}", "")))
    }
}
