//! Where the framework and the other referenced assemblies are found, and what happens when they are wrong.

use cilc_tests::{Outcome, Sandbox, dotnet, sandbox};

use crate::errors::refuses;
use crate::{GREETING, RUNNABLE, cilc, execute, with_hello};

fn library(sandbox: &Sandbox, path: &str, origin: &str) {
    let source = format!(r#"public static class Lib {{ public static string Origin() => "{origin}"; }}"#);
    sandbox.csharp(path, &["-target:library"], &source);
}

/// Holds `app/App.dll`, which prints which `Lib.dll` it was compiled with, and `app/Lib.dll`.
fn with_application() -> Sandbox {
    let sandbox = sandbox!();
    library(&sandbox, "app/Lib.dll", "beside");
    let source = r#"
        class Program {
            static void Show() => System.Console.WriteLine(Lib.Origin());
            static void Main() {
                try { Show(); } catch (System.Exception e) { System.Console.WriteLine(e.GetType().Name); }
            }
        }"#;
    sandbox.csharp("app/App.dll", &["-r:app/Lib.dll"], source);
    sandbox
}

fn list_in_deps(sandbox: &Sandbox, assets: &str) {
    let deps = format!(
        r#"{{ "runtimeTarget": {{ "name": "net" }}, "targets": {{ "net": {{ "Lib/1.0.0": {{ {assets} }} }} }},
              "libraries": {{ "Lib/1.0.0": {{ "type": "package", "path": "lib/1.0.0" }} }} }}"#
    );
    sandbox.write("app/App.deps.json", deps);
}

#[test]
fn a_named_reference_beats_the_one_beside_the_input() {
    let sandbox = with_application();
    cilc(&sandbox, "run app/App.dll -O0").prints("beside\n");
    library(&sandbox, "other/Lib.dll", "named");
    cilc(&sandbox, "run app/App.dll -O0 -r other").prints("named\n");
    sandbox.rename("other/Lib.dll", "Lib-2.0.dll");
    cilc(&sandbox, "run app/App.dll -O0 -r Lib-2.0.dll").prints("named\n");
}

#[test]
fn deps_json_chooses_the_assembly_for_linux() {
    let sandbox = with_application();
    library(&sandbox, "app/runtimes/unix/lib/net10.0/Lib.dll", "unix");
    list_in_deps(
        &sandbox,
        r#""runtime": { "lib/net10.0/Lib.dll": {} }, "runtimeTargets": {
            "runtimes/unix/lib/net10.0/Lib.dll": { "rid": "unix", "assetType": "runtime" },
            "runtimes/win/lib/net10.0/Lib.dll": { "rid": "win", "assetType": "runtime" } }"#,
    );
    cilc(&sandbox, "run app/App.dll -O0").prints("unix\n");
}

#[test]
fn deps_json_leads_into_the_nuget_cache() {
    let sandbox = with_application();
    sandbox.rename("app/Lib.dll", "packages/lib/1.0.0/lib/net10.0/Lib.dll");
    list_in_deps(&sandbox, r#""runtime": { "lib/net10.0/Lib.dll": {} }"#);
    Outcome::of(sandbox.cilc("run app/App.dll -O0").env("NUGET_PACKAGES", "packages")).prints("beside\n");
}

#[test]
fn a_missing_damaged_or_misnamed_reference_is_an_error() {
    let sandbox = with_application();
    sandbox.rename("app/Lib.dll", "Lib.dll");
    refuses(&sandbox, "app/App.dll", "CILC1008", &["'Lib'", "app/Lib.dll", "-r"]);
    sandbox.write("app/Lib.dll", &sandbox.read("Lib.dll")[..700]);
    refuses(&sandbox, "app/App.dll", "CILC1003", &["Lib.dll"]);
    sandbox.write("app/Lib.dll", sandbox.read("app/App.dll"));
    refuses(&sandbox, "app/App.dll", "CILC1008", &["holds the assembly 'App'"]);
}

#[test]
fn a_missing_member_warns_and_throws_when_reached() {
    let sandbox = with_application();
    sandbox.csharp("app/Lib.dll", &["-target:library"], "public static class Lib {}");
    let outcome = cilc(&sandbox, "build app/App.dll -O0 -o out").succeeds();
    outcome.mentions(&["cilc: warning CILC2003: ", "Program.Show", "Origin", "reachable from", "Program.Main"]);
    execute(&sandbox, "out").prints("MissingMethodException\n");
}

#[test]
fn a_library_s_missing_reference_warns_and_throws_when_reached() {
    let sandbox = with_application();
    sandbox.csharp("Optional.dll", &["-target:library"], "public class Plugin {}");
    let source = "public static class Lib { public static string Origin() => new Plugin().ToString(); }";
    sandbox.csharp("app/Lib.dll", &["-target:library", "-r:Optional.dll"], source);
    let outcome = cilc(&sandbox, "run app/App.dll -O0").prints("FileNotFoundException\n");
    outcome.mentions(&["cilc: warning CILC2002: ", "Lib.Origin", "Optional"]);
}

#[test]
fn a_neighbour_is_found_by_name_only_if_there_is_no_manifest() {
    let sandbox = sandbox!();
    let source = r#"
        foreach (string name in new[] { "Lib, Version=9.0.0.0", "Lib", "Renamed", "Junk", "Absent" }) {
            try { System.Console.WriteLine(System.Reflection.Assembly.Load(name).GetType("Lib").GetMethod("Origin").Invoke(null, null)); }
            catch (System.Exception e) { System.Console.WriteLine(e.GetType()); }
        }"#;
    sandbox.csharp("app.dll", &[], source);
    library(&sandbox, "Lib.dll", "beside");
    sandbox.write("Renamed.dll", sandbox.read("Lib.dll"));
    sandbox.write("Junk.dll", "junk");
    sandbox.write("app.runtimeconfig.json", RUNNABLE);
    let check = |is_found: bool| {
        let expected = Outcome::of(sandbox.dotnet().arg("app.dll")).succeeds();
        assert_eq!(expected.text().contains("beside"), is_found);
        cilc(&sandbox, "build app.dll -O0").succeeds_quietly();
        execute(&sandbox, "app").matches(&expected, "compiled");
    };
    check(true);
    let manifest = r#"{ "runtimeTarget": { "name": "t" }, "targets": { "t": { "app/1.0": { "runtime": { "app.dll": {} } } } },
        "libraries": { "app/1.0": { "type": "project", "serviceable": false, "sha512": "" } } }"#;
    sandbox.write("app.deps.json", manifest);
    check(false);
}

#[test]
fn loading_a_reference_assembly_fails_as_on_dotnet() {
    let sandbox = sandbox!();
    let source = r#"
        using System; using System.IO; using System.Reflection;
        void Try(Func<object> load) {
            try { Console.WriteLine(load() ?? "null"); }
            catch (Exception e) { Console.WriteLine($"{e.GetType()} {e.HResult:x} {e.Message} {e.InnerException?.Message}"); }
        }
        Try(() => Assembly.Load("contract, Version=1.0.0.0"));
        Try(() => Assembly.Load("Contract, Version=3.0.0.0"));
        Try(() => Type.GetType("Plugin, Contract"));
        Try(() => Assembly.Load(File.ReadAllBytes("Contract.dll")));"#;
    sandbox.csharp("app.dll", &[], source);
    let contract = r#"[assembly: System.Reflection.AssemblyVersion("2.0")] public class Plugin {}"#;
    sandbox.csharp("Contract.dll", &["-target:library", "-refonly"], contract);
    sandbox.write("app.runtimeconfig.json", RUNNABLE);
    let expected = Outcome::of(sandbox.dotnet().arg("app.dll")).succeeds();
    assert_eq!(expected.text().matches("BadImageFormatException").count(), 3, "{}", expected.text());
    cilc(&sandbox, "build app.dll -O0 --carry System.Console").succeeds_quietly();
    execute(&sandbox, "app").matches(&expected, "compiled");
}

#[test]
fn a_reference_assembly_fails_the_build_only_if_the_input_refers_to_it() {
    let sandbox = with_application();
    sandbox.csharp("app/Optional.dll", &["-target:library", "-refonly"], "public class Plugin {}");
    let source = "public static class Lib { public static string Origin() => new Plugin().ToString(); }";
    sandbox.csharp("app/Lib.dll", &["-target:library", "-r:app/Optional.dll"], source);
    let outcome = cilc(&sandbox, "run app/App.dll -O0 --open").prints("BadImageFormatException\n");
    outcome.mentions(&["cilc: warning", "Lib.Origin", "Optional.dll", "reference assembly"]);

    sandbox.csharp("app/Lib.dll", &["-target:library", "-refonly", "-r:app/Optional.dll"], source);
    refuses(&sandbox, "app/App.dll", "CILC1004", &["Lib.dll", "bin/"]);
}

#[test]
fn the_framework_is_found_by_flag_or_by_path() {
    let sandbox = with_hello();
    for directory in [dotnet::ROOT.clone(), dotnet::framework()] {
        let mut command = sandbox.cilc("run hello.dll -O0 --framework");
        Outcome::of(command.arg(directory).env("DOTNET_ROOT", "nowhere")).prints(GREETING);
    }

    sandbox.symlink("bin/dotnet", &dotnet::host());
    let mut command = sandbox.cilc("why hello.dll WriteLine");
    Outcome::of(command.env_clear().env("HOME", sandbox.path("home")).env("PATH", sandbox.path("bin"))).succeeds();
}

#[test]
fn a_library_s_module_initializer_runs_before_its_field_is_read() {
    let sandbox = sandbox!();
    let library = "public class Setup {
        public static int Level;
        [System.Runtime.CompilerServices.ModuleInitializer] internal static void Run() => Level = 7; }";
    sandbox.csharp("Setup.dll", &["-target:library"], library);
    sandbox.csharp("Reader.dll", &["-r:Setup.dll"], "System.Console.WriteLine(Setup.Level);");
    cilc(&sandbox, "run Reader.dll").succeeds_quietly().prints("7\n");
}

#[test]
fn a_ready_to_run_library_holds_no_objects() {
    let sandbox = sandbox!();
    let library = "Microsoft.CodeAnalysis.dll";
    sandbox.symlink(library, &dotnet::sdk().join("Roslyn/bincore").join(library));
    let source = r#"class App {
        static string Show(object text) => new Microsoft.CodeAnalysis.Text.TextSpan(0, 1).Equals(text) ? "" : text.ToString();
        static void Main(string[] args) => Show(new Microsoft.CodeAnalysis.Text.TextChange(default, args[0]));
    }"#;
    sandbox.csharp("app.dll", &["-optimize", &format!("-r:{library}")], source);
    let ir = cilc(&sandbox, "build app.dll --emit ir --after import -o -").succeeds().text();
    let holds = |name: &str| ir.split("\n@").find(|function| function.starts_with(name)).expect(name).contains(" hold");
    assert!(holds("\"App.Show(") && !holds("\"Microsoft.CodeAnalysis.Text.TextChange..ctor("));
}
