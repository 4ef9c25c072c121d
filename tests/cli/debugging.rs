//! `-g` and `--strip`, with gdb and with `dotnet`'s stack traces.

use cilc_tests::{Outcome, Sandbox, sandbox};
use object::{Object, ObjectSymbol};

use crate::{cilc, execute};

const PROGRAM: &str = r#"enum Kind { Leaf, Branch }
struct Big { public long A, B, C, D, E; }
class Node { public Node Next; public string Name { get; set; } public Kind Kind; }
class App {
    static int Pick(int[] items, int i) {
        int first = items[0];
        return first + items[i];
    }
    static int Walk(int count, Big big, Node node, int[] items) {
        for (int i = 0; i < count; i++) {
            double half = i / 2.0;
            big.A += i;
        }
        return Pick(items, count);
    }
    static void Main(string[] args) {
        var node = new Node { Name = "root", Kind = Kind.Branch };
        node.Next = node;
        try { System.Console.WriteLine(Walk(3 + args.Length, new Big { E = 5 }, node, new[] { 7, 8 })); }
        catch (System.Exception e) { System.Console.WriteLine(e.StackTrace); }
    }
}"#;

/// With what `dotnet` prints. The IL is not optimised, so its lines are exact.
fn with_program() -> (Sandbox, Outcome) {
    let sandbox = sandbox!();
    sandbox.csharp("app.dll", &["-debug:portable", "-nowarn:649"], PROGRAM);
    sandbox.write("source.cs", PROGRAM);
    let config = r#"{ "runtimeOptions": { "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" } } }"#;
    sandbox.write("app.runtimeconfig.json", config);
    let expected = Outcome::of(sandbox.dotnet().arg("app.dll")).succeeds();
    assert!(expected.text().contains("source.cs:line 7"), "{}", expected.text());
    (sandbox, expected)
}

#[test]
fn traces_have_the_lines_of_inlined_methods() {
    let (sandbox, expected) = with_program();
    cilc(&sandbox, "build app.dll -g").succeeds_quietly();
    execute(&sandbox, "app").matches(&expected, "-g");
}

/// With an argument of the user's, the linker gets every symbol, and so says where each should be.
#[test]
fn the_symbols_are_those_that_the_linker_would_give() {
    let (sandbox, _) = with_program();
    let symbols = |flags: &str, name: &str| {
        cilc(&sandbox, &format!("build app.dll {flags}")).succeeds_quietly();
        let bytes = sandbox.read(name);
        let file = object::File::parse(&*bytes).unwrap();
        let defined = file.symbols().filter(|symbol| symbol.section_index().is_some());
        let mut all = Vec::from_iter(defined.map(|it| (it.name().unwrap().to_owned(), it.address(), it.size())));
        all.sort();
        all
    };
    let expected = symbols("--link-arg=-lm", "app");
    assert!(expected.iter().any(|(name, ..)| name.starts_with("App.")));
    assert!(symbols("", "app") == expected);
    assert!(symbols("--strip", "app.dbg") == expected);
}

#[test]
fn a_linker_that_strips_gets_no_symbols_back() {
    let (sandbox, expected) = with_program();
    let path = std::env::var("PATH").unwrap();
    sandbox.script("bin/cc", r#"PATH=${PATH#*:} exec cc -s "$@""#);
    let mut build = sandbox.cilc("build app.dll -g -O0");
    Outcome::of(build.env("PATH", format!("{}:{path}", sandbox.path("bin").display()))).succeeds_quietly();
    execute(&sandbox, "app").matches(&expected, "stripped by cc");
    assert!(object::File::parse(&*sandbox.read("app")).unwrap().symbols().next().is_none());
}

#[test]
fn gdb_reads_a_stripped_program_through_its_dbg_file() {
    let (sandbox, expected) = with_program();
    cilc(&sandbox, "build app.dll -g -O0 --strip").succeeds_quietly();
    execute(&sandbox, "app").matches(&expected, "-g -O0 --strip");
    let executable = sandbox.read("app");
    let file = object::File::parse(&*executable).unwrap();
    assert!(file.symbols().next().is_none() && file.section_by_name(".debug_info").is_none());

    let script = [
        ("break App.Walk", "source.cs, line 10"),
        ("run", "App.Walk (count=3, big=..., node=0x"),
        ("break source.cs:12 if i == 1", "line 12"),
        ("continue", "big.A += i;"),
        ("info locals", "half = 0.5"),
        ("print big", "E = 5}"),
        ("print node->Next->Kind", "= Branch"),
        ("print *node->Name", "u\"root\""),
        ("print items->Items[1]", "= 8"),
        ("advance 14", "return Pick(items, count);"),
        ("step", ", i=3) at "),
        ("next", "return first + items[i];"),
        ("backtrace", " in App.Main (args=0x"),
    ];
    let mut gdb = sandbox.command("gdb");
    gdb.args(["-nx", "-batch", "app"]).args(script.iter().flat_map(|&(command, _)| ["-ex", command]));
    let session = Outcome::of(&mut gdb);
    let text = session.text();
    script.iter().fold(text.as_str(), |rest, (command, answer)| match rest.split_once(answer) {
        Some((_, rest)) => rest,
        None => panic!("`{command}` does not say {answer:?}:\n{text}\n{}", session.stderr),
    });
}

#[test]
fn what_cannot_be_had_is_said() {
    let sandbox = crate::with_hello();
    cilc(&sandbox, "build hello.dll -O0 -g").succeeds().mentions(&["CILC2201", "hello.dll"]);
    cilc(&sandbox, "build hello.dll --strip -o -").fails_with("CILC1203", &["--strip"]);
}
