//! The .NET 10 SDK, whose C# compiler builds the support assembly.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

pub struct Sdk {
    host: PathBuf,
    compiler: PathBuf,
    /// The directory of `Microsoft.NETCore.App`.
    pub framework: PathBuf,
}

impl Sdk {
    pub fn find() -> Result<Self> {
        println!("cargo::rerun-if-env-changed=DOTNET_ROOT");
        let sdk = cilc_sdk::Sdk::find().with_context(|| {
            let roots = cilc_sdk::installations();
            let searched: String = roots.iter().map(|root| format!("\n  {}", root.display())).collect();
            format!(
                "building cilc needs the .NET 10 SDK. Install it (https://dot.net/download, or `./dev` in a \
                 checkout), then put `dotnet` on PATH or set DOTNET_ROOT. Looked in:{searched}"
            )
        })?;
        Ok(Self { compiler: sdk.roslyn("csc"), host: sdk.host, framework: sdk.framework })
    }

    /// The command that runs a managed program.
    pub fn dotnet(&self) -> Command {
        let mut command = Command::new(&self.host);
        // The build must not depend on the locale, or on ICU being installed.
        command.arg("exec").env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        command
    }

    /// The C# compiler, with no references.
    pub fn csc(&self) -> Command {
        let mut command = self.dotnet();
        command.arg(&self.compiler).args(["-nologo", "-noconfig"]);
        command
    }
}
