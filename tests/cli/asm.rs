//! `cilc asm`.

use cilc_tests::{Sandbox, sandbox};
use object::{Object, ObjectSection, ObjectSymbol};
use serde_json::Value;

use crate::cilc;

const LIBRARY: &str = r#"
public interface IShape { double Area(); }
public class Square : IShape { public double Area() => 4; }
public class Node { public Node Next; }
public static class Kit {
    public static double Measure(IShape shape) => shape.Area();
    public static double Local() => ((IShape)new Square()).Area();
    public static object Wrap(int n) => n;
    public static void Link(Node a, Node b) => a.Next = b;
    public static int At(System.Span<int> items, int i) => items[i];
    public static int Ratio(int a, int b) => a / b;
    public static int Twice(int n) => n * 2;
    public static int Twice(long n) => (int)n * 2;
    public static int Doubled(int n) => n + n;
    public static int Positive(int n) => n > 0 ? n : throw new System.ArgumentException("</script>");
    public static T Same<T>(T value) => value;
    public static void Scale(int[] items, int n) { for (int i = 0; i < n; i++) items[i] *= 3; }
    public static float Sum(float[] items) { float sum = 0; foreach (float item in items) sum += item; return sum; }
}"#;

fn with_library(debug: &[&str]) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.csharp("kit.dll", &[&["-target:library", "-optimize"], debug].concat(), LIBRARY);
    sandbox
}

fn methods(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    let listing = cilc(sandbox, &format!("asm {arguments} --format json")).succeeds_quietly();
    serde_json::from_slice::<Value>(&listing.stdout).unwrap()["methods"].as_array().unwrap().clone()
}

fn instructions(method: &Value) -> impl Iterator<Item = &Value> {
    method["code"]["blocks"].as_array().unwrap().iter().flat_map(|block| block["instructions"].as_array().unwrap())
}

#[test]
fn notes_say_what_became_of_a_librarys_methods() {
    let methods = methods(&with_library(&["-debug:embedded", "-embed"]), "kit.dll -m 'Kit.*' -m 'Same<long>'");
    let method = |name: &str| methods.iter().find(|method| method["name"] == format!("Kit.{name}")).expect(name);
    let expected = [
        ("Measure(IShape)", "virtual-call", "IShape.Area(), not devirtualised"),
        ("Measure(IShape)", "null-check", "before a call"),
        ("Local()", "devirtualized", "to Square.Area()"),
        ("Local()", "removed", "the new Square"),
        ("Local()", "return", "the constant 4.0"),
        ("Wrap(int)", "box", "int"),
        ("Link(Node, Node)", "write-barrier", "reference"),
        ("At(System.Span<int>, int)", "bounds-check", "bounds check"),
        ("Ratio(int, int)", "division", "integer"),
        ("Same<long>(long)", "return", "rax"),
        ("Scale(int[], int)", "vectorized", "vectors of 8"),
        ("Sum(float[])", "not-vectorized", "another order"),
    ];
    for (name, kind, words) in expected {
        let notes = method(name)["notes"].as_array().unwrap();
        let fits = |note: &Value| note["kind"] == kind && note["text"].as_str().unwrap().contains(words);
        assert!(notes.iter().any(fits), "{name} has no {kind} note with {words:?}: {notes:#?}");
        assert_eq!(method(name)["placement"], "in-library");
    }
    assert_eq!(method("Same<T>(T)")["placement"], "uninstantiated");
    assert!(
        instructions(method("Positive(int)")).any(|each| each["operands"].as_str().unwrap().contains("\"</script>\""))
    );

    // The source file is gone, so this comes from the PDB within the assembly.
    let source = &method("Wrap(int)")["statements"][0]["source"];
    assert_eq!(source["line"], 8);
    assert!(source["text"][0].as_str().unwrap().ends_with("Wrap(int n) => n;"));
}

const PROGRAM: &str = r#"
using System;
using System.Runtime.CompilerServices;
abstract class Step { public abstract int Next(int n); }
class Up : Step { [MethodImpl(MethodImplOptions.NoInlining)] public override int Next(int n) => n + 1; }
class Down : Step { [MethodImpl(MethodImplOptions.NoInlining)] public override int Next(int n) => n - 1; }
class Half : Step { [MethodImpl(MethodImplOptions.NoInlining)] public override int Next(int n) => n / 2; }
class Stay : Step { [MethodImpl(MethodImplOptions.NoInlining)] public override int Next(int n) => n; }
class Twice : Step { [MethodImpl(MethodImplOptions.NoInlining)] public override int Next(int n) => n * 2; }
class Turn : Step { [MethodImpl(MethodImplOptions.NoInlining)] public override int Next(int n) => -n; }
class Zero : Step { [MethodImpl(MethodImplOptions.NoInlining)] public override int Next(int n) => 0; }
class Walker { public Step Step = new Up(); }
static class Program {
    const MethodImplOptions Opaque = MethodImplOptions.NoInlining;
    static Func<int> kept;
    [MethodImpl(Opaque)] static int Call(Func<int> f) => f();
    [MethodImpl(Opaque)] static void Keep(Func<int> f) => kept = f;
    [MethodImpl(Opaque)] static int FreeLent(int n) => Call(() => n);
    [MethodImpl(Opaque)] static int FreeField(Walker walker) => walker.Step.Next(1);
    [MethodImpl(Opaque)] static void Kept(int n) => Keep(() => n);
    [MethodImpl(Opaque)] static int Any(Step[] steps, int n) => steps[n].Next(n);
    static int Main(string[] args) {
        Kept(1);
        Step[] steps = [new Up(), new Down(), new Half(), new Stay(), new Twice(), new Turn(), new Zero()];
        return FreeLent(2) + FreeField(new()) + Any(steps, args.Length) + kept();
    }
}"#;

#[test]
fn notes_give_the_optimisers_reasons() {
    let sandbox = sandbox!();
    sandbox.csharp("app.dll", &["-optimize"], PROGRAM);
    cilc(&sandbox, "asm app.dll -m 'Program.Free*' --deny alloc,virtual-call").succeeds_quietly();
    let methods = methods(&sandbox, "app.dll -m Program.Kept -m Program.Any");
    let notes = methods.iter().flat_map(|method| method["notes"].as_array().unwrap());
    let reasons = notes.filter(|note| ["call", "virtual-call", "allocation"].contains(&note["kind"].as_str().unwrap()));
    expect_test::expect![[r#"
        allocates a new <>c__DisplayClass6_0: it is stored in the heap in Program.Keep(Func<int>)
        allocates a new Func<int>: it is stored in the heap in Program.Keep(Func<int>)
        calls Program.Keep(Func<int>), not inlined: it is marked NoInlining
        virtual call to Step.Next(int), not devirtualised: the program has 7 implementations (Down, Half, Stay, ...)
    "#]]
    .assert_eq(&reasons.map(|note| format!("{}\n", note["text"].as_str().unwrap())).collect::<String>());
}

#[test]
fn deny_fails_on_hot_code_only() {
    let sandbox = with_library(&["-debug:portable"]);
    let deny = "--deny alloc,bounds-check,virtual-call,division";
    cilc(&sandbox, &format!("asm kit.dll -m Twice -m Local -m Positive {deny}")).succeeds_quietly();
    let offenders = ["Kit.Measure(IShape), line 6", "Kit.Wrap", "Kit.At", "Kit.Ratio"];
    cilc(&sandbox, &format!("asm kit.dll {deny}")).fails_with("CILC1304", &offenders);
    cilc(&sandbox, "asm kit.dll -m Same --deny alloc").fails_with("CILC1302", &["generic"]);
}

#[test]
fn patterns_diffs_and_formats() {
    let sandbox = with_library(&[]);
    assert!(cilc(&sandbox, "asm kit.dll").succeeds_quietly().text().contains("\nKit.Twice(int)\nKit.Twice(long)\n"));
    cilc(&sandbox, "asm kit.dll -m Kit.Twise").fails_with("CILC1302", &["Kit.Twice"]);
    cilc(&sandbox, "asm kit.dll -m Twice --diff Doubled").fails_with("CILC1303", &["Kit.Twice(long)"]);
    cilc(&sandbox, "asm kit.dll -m 'Twice(int)' --diff Doubled")
        .prints("Kit.Twice(int) and Kit.Doubled(int) have identical code.\n");

    let text =
        cilc(&sandbox, "asm kit.dll -m 'Math.BigMul(int, int)' --syntax att --show asm").succeeds_quietly().text();
    assert!(text.contains("imulq   %r") && !text.contains("IL_") && !text.contains('\x1b'), "{text}");
    assert!(cilc(&sandbox, "asm kit.dll -m Doubled --show il --color always").text().contains("\x1b["));

    let page = cilc(&sandbox, "asm kit.dll -m Positive --format html").succeeds_quietly().text();
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(page.contains("Kit.Positive(int)") && !page.contains("://"));
}

#[test]
fn a_pdb_or_source_from_another_build_is_not_believed() {
    let sandbox = sandbox!();
    let build = |source| sandbox.csharp("a.dll", &["-target:library", "-debug:portable"], source);
    build("class A { int F() => 1; }");
    sandbox.write("source.cs", "class Edited {}");
    let stale = cilc(&sandbox, "asm a.dll -m F --show source").succeeds().mentions(&["CILC2202"]).text();
    assert!(stale.contains("source.cs:1") && !stale.contains("Edited"), "{stale}");

    let old = sandbox.read("a.pdb");
    build("class A { int F() => 2; }");
    for (pdb, problem) in [(&old[..], "another build"), (&old[..old.len() / 2], "damaged")] {
        sandbox.write("a.pdb", pdb);
        assert!(
            cilc(&sandbox, "asm a.dll -m F --show il")
                .succeeds()
                .mentions(&["CILC2201", problem])
                .text()
                .contains("ldc")
        );
    }
}

#[test]
fn the_listing_has_the_bytes_of_the_executable() {
    let sandbox = sandbox!();
    let source = "
        using System.Runtime.CompilerServices;
        class App {
            [MethodImpl(MethodImplOptions.NoInlining)]
            static int Mix(int[] items, int n) { int sum = 0; for (int i = 0; i < n; i++) sum += Step(items[i]); return sum; }
            static int Step(int n) => n ^ n >> 3;
            static int Unused(int n) => n;
            static int Main(string[] args) => Mix(new int[args.Length + 9], args.Length);
        }";
    sandbox.csharp("app.dll", &["-optimize"], source);
    let listed = methods(&sandbox, "app.dll -m Mix -m Step -m Unused");
    let placements: Vec<_> = listed.iter().map(|method| &method["placement"]).collect();
    assert_eq!(placements, ["in-program", "inlined-everywhere", "never-called"]);
    assert!(instructions(&listed[0]).any(|each| each["inlined"][0] == "App.Step(int)"));

    cilc(&sandbox, "build app.dll").succeeds_quietly();
    let executable = sandbox.read("app");
    let file = object::File::parse(&*executable).unwrap();
    let symbol = file.symbols().find(|symbol| symbol.name().unwrap().starts_with("App.Mix(")).unwrap();
    let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
    let code = section.data_range(symbol.address(), symbol.size()).unwrap().unwrap();
    assert_eq!(listed[0]["code"]["size"], code.len());
    // The linker fills in the addresses, which are zeros in the listing.
    for instruction in instructions(&listed[0]) {
        let (offset, hex) = (instruction["offset"].as_u64().unwrap() as usize, instruction["bytes"].as_str().unwrap());
        let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        assert!(bytes.zip(&code[offset..]).all(|(listed, &built)| listed == built || listed == 0), "{instruction}");
    }
}

#[test]
fn the_emitters_code_has_its_notes_and_jump_tables() {
    let sandbox = sandbox!();
    let cases = String::from_iter((0..7).map(|n| format!("case {n}: return items[{}]; ", 7 - n)));
    let source = format!(
        "public static class Kit {{
            public static object Pick(int n, object[] items) {{ switch (n) {{ {cases} }} return items[0] = items; }}
        }}"
    );
    sandbox.csharp("kit.dll", &["-target:library", "-optimize"], &source);
    let listing = cilc(&sandbox, "asm kit.dll -O0 -m Pick --show llvm,asm,notes").succeeds_quietly().text();
    for expected in ["from cilc's own emitter", "define ", "; L1, L3, L4, L5, L6, L7, L8", "bounds check", "null check"]
    {
        assert!(listing.contains(expected), "no {expected:?} in:\n{listing}");
    }
}
