//! Turns a source file or a project into an assembly, with the .NET SDK.
//!
//! A lone file goes straight to its language's compiler, with the settings of a new console project: that needs no
//! restore, and takes a fraction of MSBuild's time. Everything is written into a scratch directory.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use cilc_sdk::Sdk;

use super::{Framework, INSTALL_HELP};
use crate::diagnostics::{Code, Error, Result};
use crate::input::{Input, Language, Role, Source, SourceKind, assemblies_in, list, read_text};
use crate::output::{directory_of, write_scratch_file};
use crate::{observed, report};

const CSHARP_USINGS: [&str; 7] = [
    "System",
    "System.Collections.Generic",
    "System.IO",
    "System.Linq",
    "System.Net.Http",
    "System.Threading",
    "System.Threading.Tasks",
];

const VISUAL_BASIC_IMPORTS: &str = "Microsoft.VisualBasic,System,System.Collections,System.Collections.Generic,\
                                    System.Diagnostics,System.Linq,System.Xml.Linq,System.Threading.Tasks";

/// For `#if`.
const SYMBOLS: [&str; 11] = [
    "RELEASE",
    "TRACE",
    "NET",
    "NETCOREAPP",
    "NET10_0",
    "NET5_0_OR_GREATER",
    "NET6_0_OR_GREATER",
    "NET7_0_OR_GREATER",
    "NET8_0_OR_GREATER",
    "NET9_0_OR_GREATER",
    "NET10_0_OR_GREATER",
];

/// Returns the path of the assembly, which is somewhere in `scratch` with the files that belong beside it.
pub fn build(source: &Source, references: &[PathBuf], framework: &Framework, scratch: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(&source.path).map_err(|cause| Error::unreadable(&source.path, cause))?;
    let sdk = find(Some(framework)).ok_or_else(|| {
        Error::about(Code::NoSdk, &source.path, "needs the .NET 10 SDK, which cannot be found").help(INSTALL_HELP)
    })?;
    let build = Build { sdk, origin: &source.path, path, scratch, role: source.role };
    match lone_file(source)? {
        Some((language, text)) => build.with_compiler(language, &text, references),
        None => build.with_msbuild(),
    }
}

pub fn needs_msbuild(input: &Input) -> Result<bool> {
    Ok(matches!(input, Input::Source(source) if lone_file(source)?.is_none()))
}

/// The language and the text, if the compiler alone can build the source.
fn lone_file(source: &Source) -> Result<Option<(Language, String)>> {
    let SourceKind::File(language) = source.kind else { return Ok(None) };
    let text = read_text(&source.path).map_err(|cause| Error::unreadable(&source.path, cause))?;
    // Only MSBuild understands `#:package`, `#:project` and their like.
    let has_directives = language == Language::CSharp && text.lines().any(|line| line.trim_start().starts_with("#:"));
    Ok((!has_directives).then_some((language, text)))
}

/// The directory of the SDK that would be used.
pub fn directory(framework: Option<&Framework>) -> Result<PathBuf> {
    let missing = || Error::new(Code::NoSdk, "cannot find the .NET 10 SDK").help(INSTALL_HELP);
    Ok(find(framework).ok_or_else(missing)?.tools)
}

/// That of the framework's installation, if it has one.
fn find(framework: Option<&Framework>) -> Option<Sdk> {
    let own = framework.and_then(Framework::installation).map(Path::to_owned);
    own.into_iter().chain(cilc_sdk::installations()).find_map(|root| observed::sdk_at(&root))
}

struct Build<'a> {
    sdk: Sdk,
    /// The source as the user named it.
    origin: &'a Path,
    /// The same, in a form that no tool can take for an option.
    path: PathBuf,
    scratch: &'a Path,
    role: Role,
}

impl Build<'_> {
    fn with_msbuild(&self) -> Result<PathBuf> {
        let targets = self.scratch.join("inputs.targets");
        write_scratch_file(&targets, include_str!("inputs.targets"))?;
        let target_path = |extra: &[&str]| {
            let mut command = Command::new(&self.sdk.host);
            command.arg("build").arg(&self.path).arg("--artifacts-path").arg(self.scratch);
            command.args(["-c", "Release", "--disable-build-servers", "-t:Build", "-getProperty:TargetPath"]);
            // Each of these would fetch something that only publishing or auditing uses.
            command.args(["-p:PublishAot=false", "-p:NuGetAudit=false"]);
            // So would the launcher, but xunit refuses to build without one.
            command.args((self.role != Role::Tests).then_some("-p:UseAppHost=false"));
            command.env("CustomAfterMicrosoftCommonTargets", &targets);
            // `dotnet` looks for global.json from its working directory upwards.
            let output = self.run(command.args(extra).current_dir(directory_of(&self.path)))?;
            self.require_success(&output)?;
            let last_line = output.stdout.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
            Ok(PathBuf::from(OsStr::from_bytes(last_line)))
        };
        let assembly = target_path(&[])?;
        // A project with several target frameworks has no one assembly until we choose.
        let assembly = if assembly.as_os_str().is_empty() { target_path(&["-f", "net10.0"])? } else { assembly };
        for inputs in list(self.scratch)?.iter().filter(|path| path.extension() == Some("inputs".as_ref())) {
            let text = read_text(inputs).map_err(|cause| Error::unreadable(inputs, cause))?;
            text.lines().for_each(|line| crate::depfile::note(line.as_ref()));
        }
        Ok(assembly)
    }

    fn with_compiler(&self, language: Language, text: &str, references: &[PathBuf]) -> Result<PathBuf> {
        let assembly = self.scratch.join(self.path.file_name().unwrap_or_default()).with_extension("dll");
        let mut libraries = assemblies_in(&self.sdk.reference_assemblies())?;
        for path in references {
            let files = if observed::is_dir(path) { assemblies_in(path)? } else { vec![path.clone()] };
            files.iter().for_each(|file| observed::note_contents(file));
            libraries.extend(files);
        }

        let mut command = Command::new(&self.sdk.host);
        match language {
            Language::CSharp => self.csharp(&mut command, text)?,
            Language::VisualBasic => self.visual_basic(&mut command),
            Language::FSharp => libraries.push(self.fsharp(&mut command)?),
        }
        if self.role == Role::Library {
            command.arg(if language == Language::FSharp { "--target:library" } else { "-target:library" });
        }
        // Roslyn splits an unquoted path at commas; the F# compiler takes quotes for part of the name.
        let (out, quote) = if language == Language::FSharp { ("--out:", "") } else { ("-out:", "\"") };
        command.arg(option(out, &assembly, quote)).args(libraries.iter().map(|path| option("-r:", path, quote)));
        let output = self.run(command.arg(&self.path))?;
        // Under `cilc run`, standard output is the program's.
        report::relay(&output.stdout);
        self.require_success(&output)?;
        Ok(assembly)
    }

    fn csharp(&self, command: &mut Command, text: &str) -> Result<()> {
        let usings = self.scratch.join("GlobalUsings.g.cs");
        write_scratch_file(&usings, CSHARP_USINGS.map(|name| format!("global using global::{name};\n")).concat())?;
        self.roslyn(command, "csc", SYMBOLS.join(","));
        command.args(["-unsafe", "-nullable:enable", "-features:FileBasedProgram", "-nowarn:1701,1702"]).arg(usings);
        // Loading the source generators doubles the compiler's time, and all of them fill in partial declarations.
        if text.contains("partial") {
            let generators = assemblies_in(&self.sdk.reference_pack.join("analyzers/dotnet/cs"))?;
            command.args(generators.iter().map(|path| option("-analyzer:", path, "\""))).arg("-skipanalyzers");
        }
        Ok(())
    }

    fn visual_basic(&self, command: &mut Command) {
        self.roslyn(command, "vbc", SYMBOLS.map(|symbol| format!("{symbol}=-1")).join(","));
        command.args(["-nosdkpath", "-optioninfer+", "-define:_MyType=\"Empty\""]);
        command.arg(format!("-imports:{VISUAL_BASIC_IMPORTS}"));
        command.arg(option(
            "-vbruntime:",
            &self.sdk.reference_assemblies().join("Microsoft.VisualBasic.Core.dll"),
            "\"",
        ));
    }

    fn roslyn(&self, command: &mut Command, compiler: &str, symbols: String) {
        command.arg(self.sdk.roslyn(compiler)).arg(format!("-define:{symbols}"));
        command.args(["-nologo", "-noconfig", "-nostdlib", "-utf8output", "-optimize+", "-deterministic"]);
        command.arg("-debug:portable");
    }

    /// Returns F#'s core library, which it puts beside the assembly.
    fn fsharp(&self, command: &mut Command) -> Result<PathBuf> {
        command.arg(self.sdk.tools.join("FSharp/fsc.dll")).args(SYMBOLS.map(|symbol| format!("--define:{symbol}")));
        command.args(["--nologo", "--noframework", "--targetprofile:netcore", "--nocopyfsharpcore", "--utf8output"]);
        command.args(["--optimize+", "--deterministic+", "--debug:portable"]);
        let (original, copy) = (self.sdk.tools.join("FSharp/FSharp.Core.dll"), self.scratch.join("FSharp.Core.dll"));
        write_scratch_file(&copy, fs::read(&original).map_err(|cause| Error::unreadable(&original, cause))?)?;
        Ok(copy)
    }

    fn run(&self, command: &mut Command) -> Result<Output> {
        command.stdin(Stdio::null()).stderr(Stdio::inherit());
        command.envs([
            ("DOTNET_NOLOGO", "1"),
            ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
            ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1"),
            ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"),
        ]);
        tracing::debug!("running {command:?}");
        command.output().map_err(|cause| {
            Error::about(Code::NoSdk, &self.sdk.host, format!("cannot be run: {cause}")).help(INSTALL_HELP)
        })
    }

    fn require_success(&self, output: &Output) -> Result<()> {
        if output.status.success() {
            return Ok(());
        }
        Err(Error::about(Code::SdkFailed, self.origin, "does not build; the SDK's messages are above"))
    }
}

fn option(name: &str, path: &Path, quote: &str) -> OsString {
    [name.as_ref(), quote.as_ref(), path.as_os_str(), quote.as_ref()].join(OsStr::new(""))
}
