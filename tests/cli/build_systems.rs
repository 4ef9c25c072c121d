//! What build systems need, and the examples, built by the real tools.

use cilc_tests::{Outcome, sandbox};
use serde_json::{Value, json};

use crate::{GREETING, cilc, execute, modified, replace_text, tool, with_hello};

#[test]
fn make_and_ninja_rebuild_only_when_an_input_changes() {
    for builder in ["make", "ninja"] {
        let sandbox = sandbox!();
        sandbox.copy_directory("docs/examples/make");
        // Only the depfile knows of this input.
        sandbox.write("my #1 flags", "-O0");
        let build = || {
            Outcome::of(sandbox.tool(builder).env("CILCFLAGS", "@flags")).succeeds();
            modified(&sandbox, "hello")
        };
        sandbox.write("flags", "'@my #1 flags'");
        let first = build();
        execute(&sandbox, "hello").prints("42\n");
        assert_eq!(build(), first, "{builder}");
        sandbox.write("my #1 flags", "-O0 -j2");
        assert_ne!(build(), first, "{builder}");
    }
}

#[test]
fn cmake_builds_libraries_and_executables_and_only_when_an_input_changes() {
    let sandbox = with_hello();
    sandbox.copy_directory("docs/examples/cmake");
    sandbox.write("module/CilcConfig.cmake", cilc(&sandbox, "cmake-module").succeeds().stdout);
    let project = [sandbox.read("CMakeLists.txt"), b"cilc_add_executable(hello hello.dll)\n".to_vec()].concat();
    sandbox.write("CMakeLists.txt", project);
    let mut configure = sandbox.tool("cmake -S . -B build -G Ninja -DCILC_FLAGS=-O0");
    Outcome::of(configure.env("Cilc_DIR", sandbox.path("module"))).succeeds();
    let build = |expected| {
        tool(&sandbox, "cmake --build build").succeeds();
        execute(&sandbox, "build/count").prints(expected);
        execute(&sandbox, "build/count_static").prints(expected);
        ["build/libwords.so", "build/libwords_static.a", "build/hello"].map(|name| modified(&sandbox, name))
    };

    let first = build("3 words\n");
    execute(&sandbox, "build/hello").prints(GREETING);
    assert_eq!(build("3 words\n"), first);
    replace_text(&sandbox, "Words/Words.cs", "' '", "'e'");
    assert_eq!(build("4 words\n")[2], first[2]);
}

#[test]
fn response_files_are_split_as_by_a_shell_and_not_after_two_dashes() {
    let sandbox = with_hello();
    sandbox.write("outer", "\u{feff}build # a comment\r\nhello.dll \"@in nér\"\r\n");
    sandbox.write("in nér", "-O0 -o 'a b'");
    cilc(&sandbox, "@outer").succeeds_quietly();
    execute(&sandbox, "a b").prints(GREETING);
    cilc(&sandbox, "run hello.dll -O0 -- @absent").prints(GREETING);

    cilc(&sandbox, "@absent").fails_with("CILC1001", &["absent"]);
    sandbox.write("loop", "@loop");
    cilc(&sandbox, "@loop").fails_with("CILC1011", &["includes itself"]);
    sandbox.write("open", "'a");
    cilc(&sandbox, "@open").fails_with("CILC1011", &["not closed"]);
}

#[test]
fn a_warning_has_its_place_in_every_format_and_can_be_silenced_or_fatal() {
    let sandbox = sandbox!();
    sandbox.csharp("Lib.dll", &["-target:library"], "public class Lib { public static void Gone() {} }");
    let source = "class App {\n  static void Main() {\n    Lib.Gone();\n  }\n}";
    sandbox.csharp("app.dll", &["-r:Lib.dll", "-debug:portable"], source);
    sandbox.csharp("Lib.dll", &["-target:library"], "public class Lib {}");
    let build = |flags: &str| cilc(&sandbox, &format!("build app.dll -O0 --emit ir -o out {flags}"));

    let fatal = build("--warnings-as-errors --message-format msbuild");
    let fatal = fatal.mentions(&["source.cs(3,5): error CILC2003: ", "cilc: error CILC1305: "]);
    assert_eq!((fatal.status.code(), fatal.stderr.lines().count()), (Some(1), 2), "{}", fatal.stderr);
    assert!(!sandbox.path("out").exists());

    build("").succeeds().mentions(&["source.cs(3,5): warning CILC2003: App.Main()"]);
    build("--warnings-as-errors --no-warn CS1701,CILC2003").succeeds_quietly();
    let warning: Value = serde_json::from_str(&build("--message-format json").succeeds().stderr).unwrap();
    let place = json!({ "file": sandbox.path("source.cs"), "line": 3, "column": 5 });
    assert_eq!((&warning["severity"], &warning["code"]), (&json!("warning"), &json!("CILC2003")));
    assert_eq!(warning["location"], place);

    let error: Value = serde_json::from_str(&cilc(&sandbox, "build no.dll --message-format json").stderr).unwrap();
    assert_eq!((&error["severity"], &error["code"]), (&json!("error"), &json!("CILC1001")));
}
