//! Real assemblies for the tests of the compiler's crates: the installed framework, and C# that is
//! compiled on the spot and can be run on `dotnet` for comparison. Every failure here is a panic.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cilc_metadata::{Image, Section};
use cilc_sdk::Sdk;
use cilc_types::{AssemblyLoader, LoadedAssembly, Options, TypeSystem};
use tempfile::TempDir;

const RUNTIME_CONFIG: &str = r#"{"runtimeOptions":{"framework":{"name":"Microsoft.NETCore.App","version":"10.0.0"}}}"#;

/// The directory of the newest installed Microsoft.NETCore.App 10.
pub fn framework_directory() -> PathBuf {
    sdk().framework
}

/// The simple name of every assembly of the framework.
pub fn framework_assembly_names() -> Vec<String> {
    let stems = assemblies_in(&framework_directory()).into_iter().map(|path| path.file_stem().unwrap().to_owned());
    stems.map(|stem| stem.into_string().unwrap()).collect()
}

pub fn read_file(path: &Path) -> &'static [u8] {
    fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display())).leak()
}

/// The sections of a PE file and the address of its CLI header.
pub fn pe_layout(file: &[u8]) -> Option<(Vec<Section>, u32)> {
    let (sections, cli_header) = Image::read_headers(file).ok()?;
    Some((sections, cli_header?))
}

pub fn open_image(file: &'static [u8]) -> Image {
    try_open_image(file).expect("the file is an assembly")
}

pub fn try_open_image(file: &'static [u8]) -> Option<Image> {
    let (sections, cli_header) = pe_layout(file)?;
    Image::new(file, sections, cli_header).ok()
}

/// A temporary directory of compiled assemblies.
pub struct Project(TempDir);

impl Default for Project {
    fn default() -> Self {
        Self(TempDir::new().unwrap())
    }
}

impl Project {
    pub fn path(&self, file_name: &str) -> PathBuf {
        self.0.path().join(file_name)
    }

    /// Builds `name`.dll and its PDB, against the reference assemblies and those named in `references`.
    /// It is a program if one of the sources has a `Main`.
    pub fn compile(&self, name: &str, sources: &[&str], references: &[&str]) {
        let is_program = sources.iter().any(|source| source.contains(" Main("));
        let mut csc = Command::new(sdk().host);
        csc.arg(sdk().roslyn("csc")).current_dir(self.0.path());
        csc.args(["-nologo", "-unsafe", "-warn:0", "-debug:portable", "-deterministic", &format!("-out:{name}.dll")]);
        csc.arg(if is_program { "-target:exe" } else { "-target:library" });
        let stock = assemblies_in(&sdk().reference_assemblies());
        let own = references.iter().map(|name| self.path(&format!("{name}.dll")));
        csc.args(stock.into_iter().chain(own).map(|path| format!("-reference:{}", path.display())));
        for (index, source) in sources.iter().enumerate() {
            let file_name = format!("{name}{index}.cs");
            fs::write(self.path(&file_name), source).unwrap();
            csc.arg(file_name);
        }
        output_of(&mut csc);
    }

    /// What the program `name` prints on `dotnet`.
    pub fn run(&self, name: &str) -> String {
        fs::write(self.path(&format!("{name}.runtimeconfig.json")), RUNTIME_CONFIG).unwrap();
        let mut dotnet = Command::new(sdk().host);
        // `Vector<T>` must have the size of `Options::default`.
        dotnet.env("DOTNET_MaxVectorTBitWidth", "128");
        output_of(dotnet.arg(self.path(&format!("{name}.dll"))))
    }

    /// A type system over the framework and this project's assemblies.
    pub fn types(&self) -> TypeSystem {
        let loader = Loader { framework: framework_directory(), project: self.0.path().into() };
        TypeSystem::new(Box::new(loader), Options::default()).unwrap()
    }
}

struct Loader {
    framework: PathBuf,
    project: PathBuf,
}

impl AssemblyLoader for Loader {
    fn load(&self, simple_name: &str) -> Result<Option<LoadedAssembly>, String> {
        Ok([(&self.framework, true), (&self.project, false)].into_iter().find_map(|(directory, is_framework)| {
            let path = directory.join(format!("{simple_name}.dll"));
            path.is_file().then(|| LoadedAssembly { image: open_image(read_file(&path)), is_framework })
        }))
    }
}

fn sdk() -> Sdk {
    Sdk::find().expect("these tests need the .NET 10 SDK: put `dotnet` on PATH or set DOTNET_ROOT")
}

fn entries_of(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries =
        fs::read_dir(directory).unwrap_or_else(|error| panic!("cannot list {}: {error}", directory.display()));
    entries.map(|entry| entry.unwrap().path())
}

fn assemblies_in(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        entries_of(directory).filter(|path| path.extension().is_some_and(|it| it == "dll")).collect();
    paths.sort();
    paths
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let last_lines: Vec<&str> = stdout.lines().rev().take(20).collect();
    assert!(output.status.success(), "dotnet failed ({}): {last_lines:#?}\n{stderr}", output.status);
    stdout.into_owned()
}
