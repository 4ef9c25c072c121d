//! Which framework, and which copy of one of its assemblies, a program is compiled with.

use std::fs;

use cilc_tests::{Outcome, Sandbox, dotnet, sandbox};

use crate::errors::refuses;
use crate::{GREETING, cilc, with_hello};

const BASE: &str = "Microsoft.NETCore.App";

fn configure(sandbox: &Sandbox, name: &str, options: &str) {
    sandbox.write(format!("{name}.runtimeconfig.json"), format!(r#"{{ "runtimeOptions": {{ {options} }} }}"#));
}

fn reference(name: &str, version: &str, more: &str) -> String {
    format!(r#""framework": {{ "name": "{name}", "version": "{version}" {more} }}"#)
}

/// Fills a directory with links to the files of the installed framework.
fn link_framework(sandbox: &Sandbox, directory: &str) {
    for file in dotnet::matches(&dotnet::framework(), "*") {
        sandbox.symlink(sandbox.path(directory).join(file.file_name().unwrap()), &file);
    }
}

/// Holds `hello.dll`, and the installation `net` with three patches.
fn with_patches() -> Sandbox {
    let sandbox = with_hello();
    for version in ["10.0.3", "10.0.5", "10.0.9-rc.1"] {
        link_framework(&sandbox, &format!("net/shared/{BASE}/{version}"));
    }
    sandbox
}

#[test]
fn the_patch_is_the_one_that_dotnet_chooses() {
    let sandbox = with_patches();
    fs::copy(dotnet::host(), sandbox.path("net/dotnet")).unwrap();
    sandbox.symlink("net/host", &dotnet::ROOT.join("host"));
    let chosen = |outcome: Outcome, marker: &str| {
        let line = outcome.stderr.lines().find(|line| line.contains(marker))?;
        Some(line.rsplit('/').next()?.trim_end_matches(']').to_owned())
    };
    for (general, version, own, variable, expected) in [
        ("", "10.0.0", "", None, Some("10.0.5")),
        ("", "10.0.10", "", None, None),
        (r#""rollForward": "disable","#, "10.0.3", "", None, Some("10.0.3")),
        (r#""rollForward": "Disable","#, "10.0.4", "", None, None),
        (r#""rollForward": "Minor","#, "9.0.0", "", None, None),
        (r#""rollForward": "Disable","#, "9.0.0", r#", "rollForward": "Major""#, None, Some("10.0.5")),
        (r#""applyPatches": false,"#, "10.0.1", "", None, Some("10.0.3")),
        (r#""rollForwardOnNoCandidateFx": 0,"#, "9.0.0", "", None, None),
        ("", "10.0.3", r#", "rollForward": "Major""#, Some(("DOTNET_ROLL_FORWARD", "Disable")), Some("10.0.3")),
        ("", "10.0.3", "", Some(("DOTNET_ROLL_FORWARD_TO_PRERELEASE", "1")), Some("10.0.9-rc.1")),
    ] {
        configure(&sandbox, "hello", &format!("{general} {}", reference(BASE, version, own)));
        let mut host = sandbox.command(sandbox.path("net/dotnet"));
        let theirs =
            chosen(Outcome::of(host.arg("hello.dll").env("COREHOST_TRACE", "1").envs(variable)), "Chose FX version");
        let ours =
            chosen(Outcome::of(sandbox.cilc("why hello.dll -v --framework net").envs(variable)), "the framework is");
        assert_eq!([ours.as_deref(), theirs.as_deref()], [expected; 2], "{general} {version} {own} {variable:?}");
    }
}

#[test]
fn a_requirement_that_is_not_met_is_explained() {
    let sandbox = with_patches();
    configure(&sandbox, "hello", &reference(BASE, "10.0.10", ""));
    refuses(&sandbox, "hello.dll --framework net", "CILC1101", &["10.0.10", "only 10.0.3, 10.0.5"]);
    configure(&sandbox, "hello", &reference(BASE, "10.0.4", ""));
    refuses(&sandbox, &format!("hello.dll --framework net/shared/{BASE}/10.0.3"), "CILC1101", &["only 10.0.3"]);
    configure(&sandbox, "hello", &reference(BASE, "8.0.0", r#", "rollForward": "LatestMinor""#));
    refuses(&sandbox, "hello.dll", "CILC1102", &["LatestMinor", "DOTNET_ROLL_FORWARD=Major"]);
    configure(&sandbox, "hello", &reference(BASE, "8.0.0", r#", "rollForward": "Sideways""#));
    refuses(&sandbox, "hello.dll", "CILC1009", &["hello.runtimeconfig.json", "Sideways"]);
    configure(&sandbox, "hello", &reference(BASE, "8.0.0", ""));
    cilc(&sandbox, "why hello.dll").succeeds_quietly();

    // Another framework has a minimum of its own.
    configure(&sandbox, "net/shared/Web.App/10.0.1/Web.App", &reference(BASE, "10.0.10", ""));
    configure(&sandbox, "hello", &reference("Web.App", "10.0.0", ""));
    refuses(&sandbox, "hello.dll --framework net", "CILC1101", &[&format!("{BASE} 10.0.10")]);
}

#[test]
fn a_self_contained_application_brings_its_framework() {
    let sandbox = with_hello();
    link_framework(&sandbox, "app");
    sandbox.rename("hello.dll", "app/hello.dll");
    configure(
        &sandbox,
        "app/hello",
        &format!(r#""includedFrameworks": [{{ "name": "{BASE}", "version": "10.0.0" }}]"#),
    );
    let files = dotnet::matches(&dotnet::framework(), "*.dll");
    let assets = Vec::from_iter(files.iter().map(|file| format!(r#""{}": {{}}"#, file.file_name().unwrap().display())));
    let pack = format!("runtimepack.{BASE}.Runtime.linux-x64/10.0.0");
    let deps = format!(
        r#"{{ "runtimeTarget": {{ "name": "net" }}, "targets": {{ "net": {{ "{pack}": {{ "runtime": {{ {} }} }} }} }},
              "libraries": {{ "{pack}": {{ "type": "runtimepack" }} }} }}"#,
        assets.join(",")
    );
    sandbox.write("app/hello.deps.json", deps);
    Outcome::of(sandbox.cilc("run app/hello.dll -O0").env("DOTNET_ROOT", "nowhere")).prints(GREETING);

    // A copy for another platform gives way to the installed framework.
    sandbox.rename("app/libSystem.Native.so", "elsewhere.so");
    let installed = dotnet::framework().canonicalize().unwrap().join("System.Console.dll");
    cilc(&sandbox, "why app/hello.dll -v").succeeds().mentions(&[installed.to_str().unwrap()]);
}

#[test]
fn the_file_version_decides_between_a_package_and_the_framework() {
    const NAME: &str = "System.Formats.Tar";
    let sandbox = sandbox!();
    let package = |file_version: &str| {
        let source = format!(
            r#"[assembly: System.Reflection.AssemblyVersion("10.0.0.0"), System.Reflection.AssemblyFileVersion("{file_version}")]
               public static class Patch {{ public static int Level => 1; }}"#
        );
        sandbox.csharp(&format!("{NAME}.dll"), &["-target:library"], &source);
    };
    let is_taken = || !cilc(&sandbox, "why app.dll").succeeds().stderr.contains("CILC2003");
    package("10.0.9999.0");
    sandbox.write("app.cs", "extern alias package; return package::Patch.Level;");
    Outcome::of(sandbox.roslyn("csc").arg(format!("-r:package={NAME}.dll")).args(["-out:app.dll", "app.cs"]))
        .succeeds();
    assert!(is_taken());

    let deps = format!(
        r#"{{ "runtimeTarget": {{ "name": "net" }}, "targets": {{ "net": {{
              "{NAME}/10.0.0": {{ "runtime": {{ "lib/{NAME}.dll": {{ "fileVersion": "10.0.0.1" }} }} }} }} }} }}"#
    );
    sandbox.write("app.deps.json", deps);
    assert!(!is_taken());
}

#[test]
fn a_patch_that_lacks_what_the_runtime_needs_is_refused() {
    let sandbox = sandbox!();
    let source = "System.Linq.Expressions.Expression<System.Func<int>> one = () => 1; return one.Compile()();";
    sandbox.csharp("app.dll", &[], source);
    link_framework(&sandbox, "net");
    let (path, original) = ("net/System.Private.CoreLib.dll", dotnet::framework().join("System.Private.CoreLib.dll"));
    // A method that is replaced, a QCall that is answered, and a field that is used.
    for member in ["SetEnvironmentVariableCore", "GCInterface_EndNoGCRegion", "s_dataStore"] {
        let mut bytes = fs::read(&original).unwrap();
        for start in Vec::from_iter(memchr::memmem::find_iter(&bytes, &format!("{member}\0"))) {
            bytes[start] = b'X';
        }
        fs::remove_file(sandbox.path(path)).unwrap();
        sandbox.write(path, bytes);
        refuses(&sandbox, "app.dll --closed --framework net", "CILC1102", &[member, "newer cilc"]);
        fs::remove_file(sandbox.path(path)).unwrap();
        sandbox.symlink(path, &original);
    }
}
