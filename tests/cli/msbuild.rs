//! `cilc init`, then `dotnet publish`.

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::remote_cache::mock_server;
use crate::{cilc, execute, modified, replace_text, tool};

pub const PUBLISH: &str = "dotnet publish -c Release --disable-build-servers -p:CilcFlags=-O0";

pub fn project(properties: &str, items: &str) -> String {
    format!(
        "<Project Sdk=\"Microsoft.NET.Sdk\">\n\
         <PropertyGroup><TargetFramework>net10.0</TargetFramework>{properties}</PropertyGroup>\n\
         <ItemGroup>{items}</ItemGroup>\n</Project>\n"
    )
}

fn published(sandbox: &Sandbox) -> Vec<String> {
    sandbox.files("out").iter().map(|path| path.file_name().unwrap().to_string_lossy().into()).collect()
}

/// Puts a package in the feed `feed`. Of its native libraries, the best for Linux is that for `unix-x64`.
fn pack_native_library(sandbox: &Sandbox) {
    sandbox.write("twice.c", "int twice(int value) { return 2 * value; }");
    for file in
        ["win-x64/native/twice.dll", "unix-x64/native/libtwice.so", "unix/native/libtwice.so", "any/native/libany.so"]
    {
        sandbox.write(format!("package/runtimes/{file}"), "");
    }
    tool(sandbox, "cc -shared twice.c -o package/runtimes/unix-x64/native/libtwice.so").succeeds();
    let metadata = "<id>Twice</id><version>1.0.0</version><authors>-</authors><description>-</description>";
    sandbox.write("package/Twice.nuspec", format!("<package><metadata>{metadata}</metadata></package>"));
    tool(sandbox, "dotnet pack package/Twice.nuspec --output feed").succeeds();

    // Another package makes its own choice.
    sandbox.write("other/runtimes/any/native/libother.so", "");
    sandbox.write(
        "other/Other.nuspec",
        format!("<package><metadata>{}</metadata></package>", metadata.replace("Twice", "Other")),
    );
    tool(sandbox, "dotnet pack other/Other.nuspec --output feed").succeeds();
}

#[test]
fn publish_gives_a_native_executable_and_follows_changes() {
    let sandbox = sandbox!();
    pack_native_library(&sandbox);
    sandbox.write("Lib/Lib.csproj", project("", r#"<PackageReference Include="Twice;Other" Version="1.0.0" />"#));
    sandbox.write("Lib/Lib.cs", r#"public class Lib { public static string Word() => "first"; }"#);
    let properties = "<OutputType>Exe</OutputType><InvariantGlobalization>true</InvariantGlobalization>\
                      <IlcInstructionSet>x86-64-v2</IlcInstructionSet><TreatWarningsAsErrors>true</TreatWarningsAsErrors>";
    let items = r#"<ProjectReference Include="../Lib/Lib.csproj" /><None Update="notes.txt" CopyToPublishDirectory="Always" />
                   <DirectPInvoke Include="next;m!cbrt" /><NativeLibrary Include="../next.o" /><LinkerArg Include="-Xlinker '-Map=the map'" />"#;
    sandbox.write("App/App.csproj", project(properties, items));
    sandbox.write("App/notes.txt", "");
    sandbox.write(
        "App/App.cs",
        r#"using System.Runtime.InteropServices;
           System.Console.WriteLine($"{Lib.Word()} {twice(next(20))} {cbrt(8)} {System.AppContext.GetData("System.Globalization.Invariant")}");
           [DllImport("twice")] static extern int twice(int value);
           [DllImport("libnext")] static extern int next(int value);
           [DllImport("m")] static extern double cbrt(double value);"#,
    );
    sandbox.write("next.c", "int next(int value) { return value + 1; }");
    tool(&sandbox, "cc -c next.c").succeeds();

    cilc(&sandbox, "init App").succeeds_quietly();
    let edited = sandbox.read("App/App.csproj");
    cilc(&sandbox, "init App/App.csproj").succeeds_quietly();
    assert_eq!(sandbox.read("App/App.csproj"), edited);
    cilc(&sandbox, "init next.c").fails_with("CILC1106", &["next.c"]);

    let publish = |extra: &str| {
        let mut command = sandbox.tool(&format!("{PUBLISH} App -o out {extra}"));
        Outcome::of(command.env("RestoreSources", sandbox.path("feed")))
    };
    publish("").succeeds();
    assert_eq!(published(&sandbox), ["App", "App.dbg", "App.notices.txt", "libother.so", "libtwice.so", "notes.txt"]);
    let notices = String::from_utf8(sandbox.read("out/App.notices.txt")).unwrap();
    assert!([".NET Foundation", "Twice 1.0.0", "next.o"].iter().all(|name| notices.contains(name)), "{notices}");
    assert!(sandbox.path("App/the map").exists());
    execute(&sandbox, "out/App").prints("first 42 2 true\n");

    let first = modified(&sandbox, "out/App");
    publish("--no-restore").succeeds();
    assert_eq!(modified(&sandbox, "out/App"), first);

    replace_text(&sandbox, "Lib/Lib.cs", "first", "second");
    publish("--no-restore").succeeds();
    execute(&sandbox, "out/App").prints("second 42 2 true\n");
}

#[test]
fn publish_gives_a_native_library_and_its_header() {
    let sandbox = sandbox!();
    sandbox.copy_directory("docs/examples/cmake");
    cilc(&sandbox, "init Words").succeeds_quietly();
    let (url, _) = mock_server(drop);
    let mut publish = sandbox.tool(&format!("{PUBLISH} Words -o out -p:NativeLib=Shared -p:StripSymbols=false"));
    publish.arg(format!("-p:CilcRemoteCache={url}")).env("CILC_CACHE_DIR", "cache").env("NO_PROXY", "127.0.0.1");
    let log = Outcome::of(&mut publish).succeeds().text();
    assert!(log.contains("warning CILC2401") && log.contains(&url), "{log}");
    assert_eq!(published(&sandbox), ["Words.h", "Words.notices.txt", "Words.so"]);
    tool(&sandbox, r#"python3 -c 'import ctypes; print(ctypes.CDLL("out/Words.so").words_count(b"a b"))'"#)
        .prints("2\n");
}
