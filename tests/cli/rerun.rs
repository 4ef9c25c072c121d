//! `cilc run` starts an unchanged program at once, and notices every kind of change.

use std::fs::File;

use cilc_tests::{Command, Outcome, Sandbox, dotnet, sandbox};

use crate::msbuild::project;
use crate::{GREETING, modified, properties, replace_text, with_hello};

fn run(sandbox: &Sandbox, arguments: &str) -> Command {
    sandbox.cilc(&format!("run --timings -O0 {arguments}"))
}

#[track_caller]
fn builds(command: &mut Command, expected: &str) -> Outcome {
    Outcome::of(command).prints(expected).mentions(&["\nanalyse "])
}

#[track_caller]
fn reuses(command: &mut Command, expected: &str) -> Outcome {
    let outcome = Outcome::of(command).prints(expected).mentions(&["nothing has changed"]);
    assert!(!outcome.stderr.contains("\nanalyse "), "{}", outcome.stderr);
    outcome
}

fn library(sandbox: &Sandbox, output: &str, word: &str) {
    let source = format!(
        r#"public class Lib {{ public const string Constant = "{word}"; public static string Word() => "{word}"; }}"#
    );
    sandbox.csharp(output, &["-target:library"], &source);
}

#[test]
fn an_assembly_is_built_again_when_a_file_changes_or_appears() {
    let sandbox = sandbox!();
    library(&sandbox, "Lib.dll", "one");
    library(&sandbox, "spare/Lib.dll", "two");
    let source = r#"System.Console.Write(Lib.Word() + System.AppContext.GetData("Mark") + string.Concat(args));"#;
    sandbox.csharp("app.dll", &["-r:Lib.dll"], source);
    sandbox.write("first/notes.txt", "");
    let app = |arguments: &str| run(&sandbox, &format!("app.dll -r first {arguments}"));

    builds(&mut app(""), "one");
    sandbox.write("output of the program", "");
    sandbox.write("app.dll", sandbox.read("app.dll"));
    reuses(&mut app("-- a b"), "oneab");

    // A file whose absence mattered.
    sandbox.write("app.runtimeconfig.json", properties(r#""Mark": "!", "System.Globalization.Invariant": true"#));
    builds(&mut app(""), "one!");

    // An edit that keeps the size and the time.
    let (original, time) = (sandbox.read("Lib.dll"), modified(&sandbox, "Lib.dll"));
    sandbox.write("Lib.dll", sandbox.read("spare/Lib.dll"));
    File::open(sandbox.path("Lib.dll")).unwrap().set_modified(time).unwrap();
    builds(&mut app(""), "two!");

    // A file that hides the one that was read.
    sandbox.write("first/Lib.dll", original);
    builds(&mut app(""), "one!");
    reuses(&mut app(""), "one!");
}

#[test]
fn flags_variables_the_framework_and_the_cached_executable_count_too() {
    let sandbox = with_hello();
    let versions = sandbox.path("dotnet/shared/Microsoft.NETCore.App");
    let installed = dotnet::framework();
    sandbox.symlink(versions.join("10.0.100"), &installed);
    sandbox.write("flags", "--framework dotnet");
    let hello = || {
        let mut command = run(&sandbox, "hello.dll @flags");
        command.env("CILC_CACHE_DIR", "cache");
        command
    };
    builds(&mut hello(), GREETING);
    reuses(hello().env("UNRELATED", "1"), GREETING);
    builds(hello().env("DOTNET_ROLL_FORWARD", "Major"), GREETING);

    sandbox.symlink(versions.join("10.0.101"), &installed);
    builds(&mut hello(), GREETING);
    sandbox.write(&dotnet::matches(&sandbox.path("cache"), "entries/*/hello")[0], "torn");
    builds(&mut hello(), GREETING);
    reuses(&mut hello(), GREETING);

    sandbox.write("flags", "--framework dotnet --link-arg -lm");
    builds(&mut hello(), GREETING);
    builds(&mut hello(), GREETING);
}

#[test]
fn a_source_file_needs_no_sdk_the_second_time_and_keeps_its_warnings() {
    let sandbox = sandbox!();
    // The constant leaves no trace of the library in the assembly.
    library(&sandbox, "libs/Lib.dll", "one");
    sandbox.write("app.cs", "int unused; Console.Write(Lib.Constant + 1);");
    let app = || run(&sandbox, "app.cs -r libs");
    builds(&mut app(), "one1").mentions(&["warning CS0168", "\nsdk "]);
    assert!(!reuses(&mut app(), "one1").mentions(&["warning CS0168"]).stderr.contains("\nsdk "));

    library(&sandbox, "libs/Lib.dll", "two");
    builds(&mut app(), "two1");
    replace_text(&sandbox, "app.cs", "1", "2");
    builds(&mut app(), "two2");
}

#[test]
fn a_project_is_compared_after_msbuild_and_has_its_content_beside_it() {
    let sandbox = sandbox!();
    let items = r#"<None Update="data/*" CopyToOutputDirectory="Always" />"#;
    let settings = "<OutputType>Exe</OutputType><InvariantGlobalization>true</InvariantGlobalization>";
    sandbox.write("App/App.csproj", project(settings, items));
    sandbox.write(
        "App/App.cs",
        r#"System.Console.Write(System.IO.File.ReadAllText(System.AppContext.BaseDirectory + "data/word"));"#,
    );
    sandbox.write("App/data/word", "one");
    builds(&mut run(&sandbox, "App"), "one");
    reuses(&mut run(&sandbox, "App"), "one");
    sandbox.write("App/data/word", "two");
    builds(&mut run(&sandbox, "App"), "two");
}
