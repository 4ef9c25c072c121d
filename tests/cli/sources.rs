//! Source files and projects as input.

use cilc_tests::{Sandbox, sandbox};

use crate::{cilc, execute};

/// Builds `input` under its default name, and requires that nothing else is left behind.
#[track_caller]
fn builds(sandbox: &Sandbox, input: &str, output: &str, expected: &str) {
    let before = sandbox.files(".");
    cilc(sandbox, &format!("build -O0 {input}")).succeeds_quietly();
    let added: Vec<_> = sandbox.files(".").into_iter().filter(|path| !before.contains(path)).collect();
    assert_eq!(added, [sandbox.path(output)]);
    execute(sandbox, output).prints(expected);
}

fn project(properties: &str, items: &str) -> String {
    format!(
        r#"<Project Sdk="Microsoft.NET.Sdk">
             <PropertyGroup>{properties}</PropertyGroup><ItemGroup>{items}</ItemGroup>
           </Project>"#
    )
}

const CONSOLE: &str = "<OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework>";

#[test]
fn a_csharp_file_has_the_implicit_usings() {
    let sandbox = sandbox!();
    let source = "\u{feff}#if NET10_0_OR_GREATER\r\nConsole.WriteLine(new List<string> { \"é\" }.First());\r\n#endif";
    sandbox.write("mes sources, 2/été.v2.cs", source);
    builds(&sandbox, "'mes sources, 2/été.v2.cs'", "été.v2", "é\n");
}

#[test]
fn a_csharp_file_has_source_generators_and_references() {
    let sandbox = sandbox!();
    sandbox.csharp("lib/Lib.dll", &["-target:library"], "public class Lib { public static int Debt = -5; }");
    let source = r#"#!/usr/bin/env dotnet
        Console.WriteLine(Native.abs(Lib.Debt));
        static partial class Native {
            [System.Runtime.InteropServices.LibraryImport("libc")] public static partial int abs(int value);
        }"#;
    sandbox.write("script.cs", source);
    builds(&sandbox, "script.cs -r lib", "script", "5\n");
}

#[test]
fn a_csharp_file_with_directives_is_built_as_a_project() {
    let sandbox = sandbox!();
    sandbox.write("app.cs", "#:property DefineConstants=CHOSEN\n#if CHOSEN\nConsole.WriteLine(\"chosen\");\n#endif\n");
    builds(&sandbox, "app.cs", "app", "chosen\n");
}

#[test]
fn a_visual_basic_file() {
    let sandbox = sandbox!();
    sandbox.write("app.vb", "Module Program\nSub Main()\nConsole.WriteLine(Len(\"four\"))\nEnd Sub\nEnd Module\n");
    builds(&sandbox, "app.vb", "app", "4\n");
}

#[test]
fn an_fsharp_file_and_project() {
    let sandbox = sandbox!();
    sandbox.write("src/Program.fs", "System.Console.WriteLine(Array.sum [| 1; 2; 3 |])\n");
    builds(&sandbox, "src/Program.fs", "Program", "6\n");
    sandbox.write("src/Sum.fsproj", project(CONSOLE, r#"<Compile Include="Program.fs" />"#));
    builds(&sandbox, "src", "Sum", "6\n");
}

#[test]
fn a_project_with_several_targets_and_a_project_reference() {
    let sandbox = sandbox!();
    sandbox.write("lib/Lib.vbproj", project("<TargetFramework>net10.0</TargetFramework>", ""));
    sandbox.write("lib/Words.vb", "Public Class Words\nPublic Shared First As String = \"linked\"\nEnd Class\n");
    let properties = "<OutputType>Exe</OutputType><TargetFrameworks>net10.0</TargetFrameworks>";
    sandbox.write("app/Tool.csproj", project(properties, r#"<ProjectReference Include="../lib/Lib.vbproj" />"#));
    sandbox.write("app/Program.cs", "System.Console.WriteLine(Lib.Words.First);");
    // An earlier `dotnet build` leaves sources here that must not be compiled a second time.
    sandbox.write("app/obj/Debug/net10.0/Tool.AssemblyInfo.cs", r#"[assembly: System.Reflection.AssemblyTitle("")]"#);
    builds(&sandbox, "app/Tool.csproj", "Tool", "linked\n");
}
