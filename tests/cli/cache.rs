//! The cache and `-j` change how long a build takes, and nothing else.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use cilc_tests::{Outcome, Sandbox, dotnet, sandbox};

use crate::{GREETING, cilc, execute, with_hello};

/// Builds with the sandbox's own cache. Returns how many units there were, and how many of them were cached.
fn build(sandbox: &Sandbox, flags: &str) -> (usize, usize) {
    let counts = counts_of_phase(sandbox, flags, "codegen");
    (counts[0], counts[1])
}

fn counts_of_phase(sandbox: &Sandbox, flags: &str, phase: &str) -> Vec<usize> {
    let mut command = sandbox.cilc(&format!("build hello.dll --timings {flags}"));
    let timings = Outcome::of(command.env("CILC_CACHE_DIR", "cache")).succeeds().stderr;
    let line = timings.lines().find(|line| line.starts_with(phase)).unwrap();
    line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

const SHAPES: &str = r#"
    using System; using System.Collections.Generic; using System.Runtime.CompilerServices;
    abstract class Shape { public abstract int Sides(); }
    class Square : Shape { public override int Sides() => 4; }
    class Triangle : Shape { public override int Sides() => 3; }
    interface IRound { }
    class Box { public int Value; }
    static class Program {
        static readonly int[] Primes = [2, 3, 5];
        static Box kept;
        static int Twice(int n) => n * 2;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Look(Box box) { return box.Value; }
        [MethodImpl(MethodImplOptions.NoInlining)] static int Lend(int n) => Look(new Box { Value = n });
        [MethodImpl(MethodImplOptions.NoInlining)] static int Apply(Func<int, int> f) => f(1);
        [MethodImpl(MethodImplOptions.NoInlining)] static int Sum(List<Shape> shapes) {
            int sum = 0;
            foreach (Shape shape in shapes) sum += Twice(shape.Sides()) + Primes[1] + (shape is IRound ? 100 : 0);
            return sum;
        }
        static void Main() =>
            Console.Write($"{Sum([new Square()])} {Lend(7)} {Apply(n => n + 1)} {kept?.Value}");
    }"#;

/// Each edit changes what some function that it leaves alone may assume.
#[test]
fn a_rebuild_optimises_again_only_what_an_edit_reaches_and_gives_the_same_bytes() {
    let (sandbox, mut source) = (sandbox!(), SHAPES.to_owned());
    for (old, new, expected) in [
        ("", "", "11 7 2 "),
        ("n * 2", "n * 3", "15 7 2 "),
        ("[2, 3, 5]", "[2, 4, 5]", "16 7 2 "),
        ("[new Square()]", "[new Square(), new Triangle()]", "29 7 2 "),
        ("Triangle : Shape", "Triangle : Shape, IRound", "129 7 2 "),
        ("{ return box.Value; }", "{ kept = box; return box.Value; }", "129 7 2 7"),
        ("{Apply(n => n + 1)}", "{Apply(n => n + 5) + Apply(n => n + 1)}", "129 7 8 7"),
    ] {
        source = source.replacen(old, new, 1);
        sandbox.csharp("hello.dll", &[], &source);
        let [_, recalled, steps] = counts_of_phase(&sandbox, "", "optimise")[..] else { panic!("no journal") };
        let is_as_expected = if old.is_empty() { recalled == 0 } else { (steps * 4 / 5..steps).contains(&recalled) };
        assert!(is_as_expected, "{recalled} of {steps} steps after {new}");
        execute(&sandbox, "hello").prints(expected);
    }
    build(&sandbox, "--no-cache -o bypassed");
    assert!(sandbox.read("hello") == sandbox.read("bypassed"));
}

#[test]
fn a_rebuild_takes_the_parts_of_the_units_that_it_displaces() {
    let sandbox = sandbox!();
    sandbox.csharp("hello.dll", &[], SHAPES);
    assert_eq!(counts_of_phase(&sandbox, "-O0", "codegen").len(), 2);
    sandbox.csharp("hello.dll", &[], &SHAPES.replace("n * 2", "n * 3"));
    let [_, _, parts] = counts_of_phase(&sandbox, "-O0", "codegen")[..] else { panic!("no part was reused") };
    assert!(parts >= 10, "{parts}");
    execute(&sandbox, "hello").prints("15 7 2 ");
    build(&sandbox, "-O0 --no-cache -o bypassed");
    assert!(sandbox.read("hello") == sandbox.read("bypassed"));
}

/// Builds what the sandbox has with its cache and without, and says whether any import was recalled.
fn rebuild(sandbox: &Sandbox, flags: &str) -> bool {
    let recalled = counts_of_phase(sandbox, &format!("-O0 {flags}"), "analyse")[1];
    build(sandbox, &format!("-O0 {flags} --no-cache -o bypassed"));
    assert!(sandbox.read("hello") == sandbox.read("bypassed"));
    recalled > 0
}

/// The runtime's own entry point calls `Main`, and an open program carries whatever the importer has looked into.
#[test]
fn a_rebuild_imports_again_only_what_involves_the_input() {
    let sandbox = sandbox!();
    for (main, expected, recalls) in [
        ("void Main() => Console.Write(1);", "1", false),
        ("int Main(string[] args) { Console.Write(args.Length); return 0; }", "0", true),
        (r#"void Main() => Console.Write(System.Xml.Linq.XElement.Parse("<a>b</a>").Value);"#, "b", true),
        (r#"void Main() => Console.Write(System.Xml.Linq.XElement.Parse("<a>c</a>").Value);"#, "c", true),
        ("void Main() => Console.Write(2);", "2", true),
    ] {
        sandbox.csharp("hello.dll", &[], &format!("using System; class Program {{ static {main} }}"));
        assert_eq!(rebuild(&sandbox, "--open"), recalls, "{main}");
        execute(&sandbox, "hello").prints(expected);
    }
}

#[test]
fn no_import_outlasts_a_package_or_a_setting() {
    let sandbox = sandbox!();
    let package = |word| {
        let source = format!(r#"public static class Words {{ public static string First() => "{word}"; }}"#);
        sandbox.csharp("Words.dll", &["-target:library"], &source);
    };
    package("old");
    let source =
        "System.Console.Write(Words.First() + System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported);";
    sandbox.csharp("hello.dll", &["-r:Words.dll"], source);
    assert_eq!([(); 2].map(|()| rebuild(&sandbox, "")), [false, true]);
    execute(&sandbox, "hello").prints("oldTrue");

    package("new");
    assert!(!rebuild(&sandbox, ""));
    let switch = r#""System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported": false"#;
    sandbox.write("hello.runtimeconfig.json", format!(r#"{{"runtimeOptions": {{"configProperties": {{{switch}}}}}}}"#));
    assert!(!rebuild(&sandbox, ""));
    execute(&sandbox, "hello").prints("newFalse");
}

#[test]
fn no_import_outlasts_a_write_to_a_readonly_field_of_a_package() {
    let sandbox = sandbox!();
    let package =
        "public static class Limits { public static readonly int Size = 10; public static int Read() => Size; }";
    sandbox.csharp("Limits.dll", &["-target:library"], package);
    for (write, expected) in [("", "10"), ("System.Runtime.CompilerServices.Unsafe.AsRef(in Limits.Size) = 20;", "20")]
    {
        sandbox.csharp("hello.dll", &["-r:Limits.dll"], &format!("{write} System.Console.Write(Limits.Read());"));
        rebuild(&sandbox, "");
        execute(&sandbox, "hello").prints(expected);
    }
}

#[test]
fn a_package_that_names_the_input_is_imported_again() {
    let sandbox = sandbox!();
    let package = r#"using System.Runtime.CompilerServices;
        public static class Peer {
            [UnsafeAccessor(UnsafeAccessorKind.StaticMethod)]
            public static extern int Answer([UnsafeAccessorType("Host, hello")] object host);
        }"#;
    sandbox.csharp("Peer.dll", &["-target:library"], package);
    for (members, expected) in [("", "none"), ("static int Answer() => 42;", "42")] {
        let source = format!(
            r#"try {{ System.Console.Write(Peer.Answer(null)); }}
            catch (System.MissingMethodException) {{ System.Console.Write("none"); }}
            class Host {{ {members} }}"#
        );
        sandbox.csharp("hello.dll", &["-r:Peer.dll"], &source);
        assert!(!rebuild(&sandbox, ""));
        execute(&sandbox, "hello").prints(expected);
    }
}

#[test]
fn the_bytes_are_the_same_whatever_the_cache_holds() {
    let sandbox = with_hello();
    let (units, cached) = build(&sandbox, "-o cold");
    assert_eq!(cached, 0);
    assert_eq!(build(&sandbox, "-o warm"), (units, units));

    let entries = sandbox.files("cache").into_iter().filter(|path| path.is_file());
    // A unit is an object, or a list of them after their count and the first one's length.
    let is_unit = |path: &PathBuf| sandbox.read(path).windows(4).take(8).any(|bytes| bytes == b"\x7fELF");
    let (objects, others): (Vec<_>, Vec<_>) = entries.partition(is_unit);
    for entry in others.iter().chain([&objects[0]]) {
        sandbox.write(entry, "what a power cut left");
    }
    assert_eq!(build(&sandbox, "-o repaired"), (units, units - 1));
    assert_eq!(build(&sandbox, "-o bypassed --no-cache"), (units, 0));

    let elsewhere = with_hello();
    build(&elsewhere, "--no-cache -j1");
    assert!(!elsewhere.path("cache").exists());

    let cold = sandbox.read("cold");
    assert!(cold == elsewhere.read("hello"), "another directory and -j give other bytes");
    for name in ["warm", "repaired", "bypassed"] {
        assert!(cold == sandbox.read(name), "the {name} build differs");
    }
}

#[test]
fn an_open_program_carries_its_newest_assembly_whatever_the_cache_holds() {
    let sandbox = sandbox!();
    let padding = "x".repeat(20_000);
    for word in ["first", "other"] {
        let source = format!(r#"System.Console.Write("{word}{padding}"[..5]);"#);
        sandbox.csharp("hello.dll", &[], &source);
        build(&sandbox, "-O0 --open --interpret-app");
        execute(&sandbox, "hello").prints(word);
    }
    build(&sandbox, "-O0 --open --interpret-app --no-cache -o bypassed");
    assert!(sandbox.read("hello") == sandbox.read("bypassed"));
}

#[test]
fn concurrent_builds_share_a_cache_and_an_output() {
    let sandbox = with_hello();
    let (units, _) = std::thread::scope(|scope| {
        scope.spawn(|| build(&sandbox, ""));
        build(&sandbox, "")
    });
    execute(&sandbox, "hello").prints(GREETING);
    assert_eq!(build(&sandbox, ""), (units, units));
}

#[test]
fn a_cache_that_cannot_be_written_does_not_stop_a_build() {
    let sandbox = with_hello();
    sandbox.write("cache", "a file, where a directory should be");
    assert_eq!(build(&sandbox, "").1, 0);
    execute(&sandbox, "hello").prints(GREETING);
}

#[test]
fn clean_removes_the_entries_and_nothing_else() {
    let sandbox = with_hello();
    let clean = || Outcome::of(sandbox.cilc("clean").env("CILC_CACHE_DIR", "cache")).succeeds();
    clean().mentions(&["Removed 0 B"]);
    build(&sandbox, "");
    let others = ["cache/entries/notes/mine", "cache/toolchain/dotnet"];
    others.iter().for_each(|name| sandbox.write(name, ""));
    clean().mentions(&["MiB from"]);
    let files: Vec<_> = sandbox.files("cache").into_iter().filter(|path| path.is_file()).collect();
    assert_eq!(files, others.map(|name| sandbox.path(name)));
}

#[test]
fn a_write_that_fails_leaves_the_output_and_the_cache_usable() {
    let sandbox = with_hello();
    sandbox.write("hello", "earlier");
    // To a process that ignores the signal, a limit on the size of files looks like a full disk.
    let limited = r#"sh -c 'trap "" XFSZ; ulimit -f 100; exec cilc build hello.dll'"#;
    Outcome::of(sandbox.tool(limited).env("CILC_CACHE_DIR", "cache")).fails_with("CILC1203", &["cannot write"]);
    assert_eq!(sandbox.read("hello"), b"earlier");

    let (units, cached) = build(&sandbox, "");
    assert!(cached < units);
    execute(&sandbox, "hello").prints(GREETING);
}

#[test]
fn an_interrupt_leaves_the_output_and_the_cache_usable() {
    let sandbox = with_hello();
    sandbox.write("hello", "earlier");
    let mut command = Command::new(env!("CARGO_BIN_EXE_cilc"));
    command.args(["build", "hello.dll", "-j1", "-vv"]).current_dir(sandbox.path("."));
    let mut child = command
        .env("CILC_CACHE_DIR", "cache")
        .env("DOTNET_ROOT", &*dotnet::ROOT)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(
        log.by_ref()
            .filter(|line| line.contains("compiled ")
                && !line.contains("compiled emitted")
                && !line.contains("compiled tables"))
            .nth(1)
            .is_some()
    );
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!(sandbox.read("hello"), b"earlier");

    let (units, cached) = build(&sandbox, "");
    assert!((1..units).contains(&cached));
    execute(&sandbox, "hello").prints(GREETING);
}

#[test]
fn timings_and_the_log_go_to_standard_error() {
    let outcome = cilc(&with_hello(), "run hello.dll -O0 --timings -v").prints(GREETING);
    outcome.mentions(&["\nload ", "\nanalyse ", "\ncodegen ", "\nlink ", "\ntotal ", "System.Console.dll"]);
}
