//! A temporary directory to run commands in, and checks on how they ended.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use assert_cmd::Command;
use tempfile::TempDir;

use crate::dotnet;

/// Only there to end a hang.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Every path that its methods take is relative to the directory, whose own name has a space and an accent.
pub struct Sandbox {
    directory: TempDir,
    cilc: &'static str,
    cache: &'static str,
}

impl Sandbox {
    pub fn new(cilc: &'static str, cache: &'static str) -> Self {
        let sandbox = Self { directory: TempDir::with_prefix("cilc tést ").unwrap(), cilc, cache };
        sandbox.write("nuget.config", "<configuration><packageSources><clear/></packageSources></configuration>");
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        fs::write(self.new_path(name), contents).unwrap();
    }

    /// Writes a shell script that can be run as a command.
    pub fn script(&self, name: &str, commands: &str) {
        self.write(name, format!("#!/bin/sh\n{commands}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.new_path(to)).unwrap();
    }

    pub fn symlink(&self, name: impl AsRef<Path>, target: &Path) {
        std::os::unix::fs::symlink(target, self.new_path(name)).unwrap();
    }

    /// All that is under a directory, sorted.
    pub fn files(&self, directory: &str) -> Vec<PathBuf> {
        dotnet::matches(&self.path(directory), "**/*")
    }

    fn new_path(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// The settings of the developer's own .NET and cilc do not reach it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if ["DOTNET_", "CILC_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.current_dir(self.directory.path()).timeout(TIME_LIMIT);
        command
    }

    /// `arguments` are split into words as a shell would.
    pub fn cilc(&self, arguments: &str) -> Command {
        let mut command = self.command(self.cilc);
        command.args(shlex::split(arguments).unwrap());
        command.env("CILC_CACHE_DIR", self.cache).env("DOTNET_ROOT", &*dotnet::ROOT);
        command
    }

    /// Another tool, such as `make`, which finds this `cilc` and `dotnet` first on its `PATH`.
    pub fn tool(&self, command_line: &str) -> Command {
        let words = shlex::split(command_line).unwrap();
        let ours = [Path::new(self.cilc).parent().unwrap().to_owned(), dotnet::ROOT.clone()];
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = self.command(&words[0]);
        command
            .args(&words[1..])
            .env("PATH", path)
            .env("CILC_CACHE_DIR", self.cache)
            .env("DOTNET_ROOT", &*dotnet::ROOT);
        command.env("NUGET_PACKAGES", self.path("packages")).env_remove("MAKEFLAGS");
        command.env("DOTNET_CLI_TELEMETRY_OPTOUT", "1").env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1");
        command
    }

    /// Copies the contents of a directory of the repository.
    pub fn copy_directory(&self, name: &str) {
        let directory = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(name);
        for file in dotnet::matches(&directory, "**/*").into_iter().filter(|path| path.is_file()) {
            self.write(file.strip_prefix(&directory).unwrap(), fs::read(&file).unwrap());
        }
    }

    pub fn dotnet(&self) -> Command {
        let mut command = self.command(dotnet::host());
        command.env("DOTNET_CLI_TELEMETRY_OPTOUT", "1").env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1");
        command
    }

    /// Runs the C# or Visual Basic compiler, `csc` or `vbc`, against the framework.
    pub fn roslyn(&self, compiler: &str) -> Command {
        let references = dotnet::matches(&dotnet::reference_assemblies(), "*.dll");
        let mut command = self.dotnet();
        command.arg(dotnet::sdk().join(format!("Roslyn/bincore/{compiler}.dll"))).args(["-nologo", "-nostdlib"]);
        command.args(references.iter().map(|path| format!("-r:{}", path.display())));
        command
    }

    /// Compiles a C file into the shared library `output`.
    pub fn c_library(&self, output: &str, source: impl AsRef<OsStr>) {
        Outcome::of(self.command("cc").args(["-shared", "-fPIC", "-pthread", "-O1", "-o", output]).arg(source))
            .succeeds();
    }

    /// Compiles C# into the assembly `output`.
    pub fn csharp(&self, output: &str, flags: &[&str], source: &str) {
        self.write("source.cs", source);
        self.new_path(output);
        Outcome::of(self.roslyn("csc").args(flags).arg(format!("-out:{output}")).arg("source.cs")).succeeds();
        fs::remove_file(self.path("source.cs")).unwrap();
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
        Self { status: output.status, stdout: output.stdout, stderr: String::from_utf8_lossy(&output.stderr).into() }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into()
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert!(self.status.success(), "{}\n{}{}", self.status, self.text(), self.stderr);
        self
    }

    /// Succeeds with no warning.
    #[track_caller]
    pub fn succeeds_quietly(self) -> Self {
        assert!(self.stderr.is_empty(), "{}\n{}", self.status, self.stderr);
        self.succeeds()
    }

    #[track_caller]
    pub fn prints(self, expected: &str) -> Self {
        assert_eq!(self.text(), expected, "{}\n{}", self.status, self.stderr);
        self.succeeds()
    }

    /// Exits with 1 after exactly one error from cilc, which has this code and mentions all of `words`.
    #[track_caller]
    pub fn fails_with(self, code: &str, words: &[&str]) -> Self {
        assert_eq!(self.status.code(), Some(1), "{}", self.stderr);
        assert_eq!(self.stderr.matches("cilc: error").count(), 1, "{}", self.stderr);
        self.mentions(&[&format!("cilc: error {code}: ")]).mentions(words)
    }

    #[track_caller]
    pub fn mentions(self, words: &[&str]) -> Self {
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in:\n{}", self.stderr);
        }
        self
    }

    /// Has the standard output and the exit code or signal of `expected`.
    #[track_caller]
    pub fn matches(&self, expected: &Outcome, context: &str) {
        let ending = |outcome: &Outcome| (outcome.status.code(), outcome.status.signal());
        let (wanted, got) = (expected.text(), self.text());
        let line = wanted.split('\n').zip(got.split('\n')).take_while(|(wanted, got)| wanted == got).count();
        assert!(
            self.stdout == expected.stdout,
            "{context}: line {} differs\ndotnet: {:?}\n  cilc: {:?}\n{}\n{}",
            line + 1,
            wanted.lines().nth(line),
            got.lines().nth(line),
            self.status,
            self.stderr
        );
        assert_eq!(ending(self), ending(expected), "{context}: exit code and signal differ\n{}", self.stderr);
    }
}
