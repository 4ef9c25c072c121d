//! A test program, and the directives in its comments. `docs/development.md` lists them.

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::{Value, json};

use crate::{Outcome, Sandbox, dotnet};

#[derive(Clone)]
pub struct Program {
    pub source: PathBuf,
    text: String,
}

impl Program {
    /// Files named `_*.cs` are not programs: they are compiled with every C# program beside them.
    pub fn all_in(directory: &Path) -> Vec<Self> {
        let sources = ["cs", "vb", "fs", "il"].map(|suffix| dotnet::matches(directory, &format!("**/[!_]*.{suffix}")));
        sources
            .into_iter()
            .flatten()
            .map(|source| Self { text: fs::read_to_string(&source).unwrap(), source })
            .collect()
    }

    pub fn directives(&self, key: &str) -> Vec<&str> {
        let comments = self.text.lines().filter_map(|line| line.strip_prefix("// ").or(line.strip_prefix("' ")));
        let values = comments.filter_map(|comment| comment.strip_prefix(key)?.strip_prefix(':'));
        values.map(|value| value.strip_prefix(' ').unwrap_or(value)).collect()
    }

    /// Builds the assembly in the sandbox's `directory`, ready for `dotnet` to run, and returns its path.
    pub fn assemble(&self, sandbox: &Sandbox, directory: &str) -> PathBuf {
        let assembly = sandbox.path(directory).join(self.source.file_name().unwrap()).with_extension("dll");
        sandbox.write(assembly.with_extension("runtimeconfig.json"), self.runtime_config().to_string());

        let language = self.source.extension().unwrap().to_str().unwrap();
        let mut libraries = self.directives("ref");
        libraries.extend((language == "fs").then_some("FSharp/FSharp.Core.dll"));
        let mut compiler = self.compiler(sandbox, language, &assembly);
        for library in libraries.iter().map(|name| dotnet::sdk().join(name)) {
            fs::copy(&library, assembly.with_file_name(library.file_name().unwrap())).unwrap();
            compiler.arg(format!("-r:{}", library.display()));
        }
        Outcome::of(compiler.arg(&self.source)).succeeds();
        for source in self.directives("native").into_iter().map(|name| self.source.with_file_name(name)) {
            let library = format!("lib{}.so", source.file_stem().unwrap().display());
            sandbox.c_library(&library, &source);
            // Once for the executables that will be written to the sandbox, and once for `dotnet`.
            fs::copy(sandbox.path(&library), assembly.with_file_name(library)).unwrap();
        }
        assembly
    }

    fn compiler(&self, sandbox: &Sandbox, language: &str, assembly: &Path) -> Command {
        let optimize = if self.directives("build").contains(&"debug") { "-optimize-" } else { "-optimize+" };
        let common = [optimize.to_owned(), "-debug:portable".to_owned(), format!("-out:{}", assembly.display())];
        let references = dotnet::reference_assemblies();
        let mut command;
        match language {
            "cs" => {
                command = sandbox.roslyn("csc");
                command.args(common).arg("-unsafe").args(dotnet::matches(self.source.parent().unwrap(), "_*.cs"));
            }
            "vb" => {
                command = sandbox.roslyn("vbc");
                command.args(common).args(["-nosdkpath", "-optioninfer+", "-define:_MyType=\"Empty\""]);
                command.arg(format!("-vbruntime:{}/Microsoft.VisualBasic.Core.dll", references.display()));
            }
            "fs" => {
                command = sandbox.dotnet();
                command.arg(dotnet::sdk().join("FSharp/fsc.dll")).args(common.map(|flag| format!("-{flag}")));
                command.args(["--targetprofile:netcore", "--noframework", "--nocopyfsharpcore"]);
                command.args(dotnet::matches(&references, "*.dll").iter().map(|path| format!("-r:{}", path.display())));
            }
            _ => {
                command = sandbox.command("ilasm");
                command.arg("-quiet").arg(format!("-output:{}", assembly.display()));
            }
        }
        command
    }

    fn runtime_config(&self) -> Value {
        let mut properties = json!({ "System.Globalization.Invariant": true });
        for setting in self.directives("config") {
            let (name, value) = setting.split_once('=').expect("a config directive is KEY=JSON");
            properties[name] = serde_json::from_str(value).unwrap();
        }
        let framework = json!({ "name": "Microsoft.NETCore.App", "version": "10.0.0" });
        json!({ "runtimeOptions": { "framework": framework, "configProperties": properties } })
    }

    /// Runs `command` with the program's arguments and input, in an empty directory.
    pub fn run(&self, command: &mut Command) -> Outcome {
        let directory = tempfile::tempdir().unwrap();
        let input: String = self.directives("stdin").iter().flat_map(|line| [line, "\n"]).collect();
        command.args(shlex::split(&self.directives("args").join(" ")).expect("the quotes in args are balanced"));
        Outcome::of(command.current_dir(directory.path()).write_stdin(input))
    }
}
