//! What a program brings into its executable, judged by its IR.

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::{cilc, execute, with_hello};

fn ir_of(source: &str) -> Outcome {
    let sandbox = sandbox!();
    sandbox.csharp("app.dll", &["-optimize"], source);
    emit_ir(&sandbox, "app.dll")
}

fn emit_ir(sandbox: &Sandbox, input: &str) -> Outcome {
    cilc(sandbox, &format!("build {input} -O0 --emit ir -o - -vv")).succeeds()
}

fn function_count(ir: &str) -> usize {
    ir.lines().filter(|&line| line == "block0:").count()
}

fn function<'i>(ir: &'i str, name: &str) -> &'i str {
    ir.split("\n\n").find(|text| text.starts_with(&format!("@\"{name}("))).unwrap_or_else(|| panic!("no {name}"))
}

#[test]
fn static_constructors_run_at_compile_time_unless_that_could_be_seen() {
    let source = include_str!("../programs/language/frozen_statics.cs");
    let log = ir_of(source).stderr;
    let classes: Vec<&str> = source.lines().filter_map(|line| line.split_once("class ")?.1.split(' ').next()).collect();
    for (prefix, time, count) in [("Frozen", "compile time", 6), ("Late", "run time", 17)] {
        let classes: Vec<_> = classes.iter().filter(|class| class.starts_with(prefix)).collect();
        assert_eq!(classes.len(), count);
        for class in classes {
            let expected = format!(" {} is initialised at {time}", class.replace("<T>", "<short>"));
            assert!(log.contains(&expected), "no {expected:?} in:\n{log}");
        }
    }
}

#[test]
fn a_static_constructor_may_borrow_the_frameworks_scratch_arrays_but_not_keep_the_pool() {
    let log = ir_of(
        r#"
        using System;
        using System.Buffers;
        Console.WriteLine("x".AsSpan().IndexOfAny(Borrows.Set) + Keeps.Pool.Rent(1).Length);
        static class Borrows { public static readonly SearchValues<char> Set = SearchValues.Create("a.[]\u0085\u2028\u2029"); }
        static class Keeps { public static readonly ArrayPool<int> Pool = ArrayPool<int>.Shared; }
        "#,
    )
    .stderr;
    assert!(log.contains(" Borrows is initialised at compile time"), "{log}");
    assert!(log.contains(" Keeps is initialised at run time"), "{log}");
}

#[test]
fn a_lambda_that_captures_nothing_is_a_constant() {
    let ir = ir_of(
        r#"
        using System;
        static class App
        {
            static Func<int, int> Lambda(int unused) => number => number + 1;
            static Func<string, int> Group(int unused) => int.Parse;
            static int Main() => Lambda(0)(Group(0)("-1"));
        }
        "#,
    )
    .text();
    for name in ["App.Lambda", "App.Group"] {
        let code = function(&ir, name);
        assert!(code.contains(".delegate") && !code.contains("new_object"), "{code}");
    }
}

#[test]
fn read_only_statics_are_constants() {
    let ir = ir_of(
        r#"
        using System;
        using System.Collections.Generic;
        class Unused { public override string ToString() => "unused"; }
        static class Partly {
            public static readonly int Size = "four".Length;
            public static readonly byte[] Huge = new byte[Size << 24];
            public static readonly long Start = Environment.TickCount64;
        }
        static class App {
            static int Sizes(int unused) => Partly.Huge.Length / Partly.Size;
            static readonly int Factor = "seven".Length;
            static readonly int[] Table = new int[Factor * 3];
            static readonly (int Low, int High) Limits = (1, Factor + 6);
            static readonly Func<int, int> Twice = n => 2 * n;
            static readonly object Never = new Unused();
            static int Number(int unused) => Factor * Table.Length * Limits.High;
            static bool Same(long a, long b) => EqualityComparer<long>.Default.Equals(a, b);
            static int Call(int n) => Twice(n);
            static int Main() => Same(Number(0), Sizes(0)) ? 0 : Call(1);
        }"#,
    )
    .text();
    assert!(function(&ir, "App.Number").contains("return 825"), "{}", function(&ir, "App.Number"));
    assert!(function(&ir, "App.Sizes").contains("return 16777216"), "{}", function(&ir, "App.Sizes"));
    for name in ["App.Same", "App.Call"] {
        let text = function(&ir, name);
        assert!(!text.contains("load") && text.contains("call @"), "{text}");
    }
    assert!(["App..cctor", "@Unused", "@\"Unused"].iter().all(|name| !ir.contains(name)));
}

#[test]
fn hello_world_stays_small() {
    let count = function_count(&emit_ir(&with_hello(), "hello.dll").text());
    assert!((500..3800).contains(&count), "{count} functions");
}

#[test]
fn projections_grow_linearly() {
    let functions = |types: usize| {
        let each = |line: fn(usize) -> String| (0..types).map(line).collect::<String>();
        let queries = each(|n| format!("sum += numbers.Select(n => new R{n}(n)).Select(r => r.N).First();\n"));
        let records = each(|n| format!("record R{n}(int N);\n"));
        let start = "using System.Linq; var numbers = args.Select(a => a.Length).Where(n => n > 0); int sum = 0;";
        function_count(&ir_of(&format!("{start}\n{queries}return sum;\n{records}")).text())
    };
    let [few, more, most] = [10, 20, 30].map(functions);
    assert!(most - more <= (more - few) * 11 / 10, "{few}, {more}, {most}");
}

#[test]
fn the_order_of_discovery_changes_nothing() {
    let sandbox = sandbox!();
    let closed = include_str!("../programs/language/frozen_statics.cs");
    for (source, level) in [(closed, "-O2"), (include_str!("../programs/reflection/class_propagation.cs"), "-O0")] {
        sandbox.csharp("app.dll", &["-optimize", "-unsafe"], source);
        let build = |output: &str| sandbox.cilc(&format!("build app.dll {level} -o {output}"));
        Outcome::of(&mut build("wide")).succeeds();
        Outcome::of(build("deep").env("CILC_TEST_DEPTH_FIRST", "1")).succeeds();
        assert!(sandbox.read("wide") == sandbox.read("deep"), "at {level}");
    }
}

const XML_READERS: &str = r#"
    using System;
    using System.IO;
    using System.Xml;
    using System.Xml.Schema;
    static class App {
        static void Print(XmlReader reader) { while (reader.Read()) Console.Write(reader.Name + " "); }
        static void Main() {
            Print(XmlReader.Create(new StringReader("<a><b/></a>")));
    #if MORE
            File.WriteAllText("c.xml", "<c/>");
            Print(new XmlTextReader("c.xml"));
            var settings = new XmlReaderSettings { ValidationType = ValidationType.Schema };
            settings.ValidationFlags |= XmlSchemaValidationFlags.ReportValidationWarnings;
            settings.ValidationEventHandler += (_, problem) => Console.Write(problem.Severity + " ");
            Print(XmlReader.Create(new StringReader("<d/>"), settings));
    #endif
        }
    }"#;

#[test]
fn code_for_a_state_that_no_object_enters_is_left_out() {
    let ir = ir_of(XML_READERS).text();
    assert!(ir.contains("XmlTextReaderImpl.Read("));
    assert!(["XmlTextReaderImpl.OpenUrl(", "HttpClient"].iter().all(|name| !ir.contains(name)));
}

#[test]
fn a_view_of_an_object_allows_any_state() {
    let view =
        "System.Runtime.CompilerServices.Unsafe.As<System.Runtime.CompilerServices.StrongBox<byte>>(reader).Value++;";
    assert!(
        ir_of(&XML_READERS.replace("{ while", &format!("{{ {view} while")))
            .text()
            .contains("XmlTextReaderImpl.OpenUrl(")
    );
}

#[test]
fn code_for_a_state_is_there_once_reached_code_stores_that() {
    let sandbox = with_hello();
    sandbox.csharp("hello.dll", &["-optimize", "-define:MORE"], XML_READERS);
    cilc(&sandbox, "build hello.dll -O0").succeeds();
    execute(&sandbox, "hello").prints("a b a c Warning d ").succeeds_quietly();
}
