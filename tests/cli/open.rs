//! Open programs: what opens them, and the flags that compile what they would leave until run time.

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::msbuild::{PUBLISH, project};
use crate::{cilc, execute, properties, tool, with_hello};

const LIBRARY: &str = r#"
    public static class Tools {
        public static int Reached() => 1;
        public static string OnlyByName(int number) => "by name " + number;
    }"#;
const APP: &str = r#"
    using System;
    struct Größe { public override string ToString() => "größe"; }
    class Holder<T> { public override string ToString() => "holds " + default(T); }
    static class App {
        public static string Whole() => "whole";
        public static string Pick<T>(T[] items, ref int count) => items[count++].ToString();
        static void Main() {
            Console.WriteLine(Tools.Reached());
            Console.WriteLine(typeof(App).GetMethod("Whole").Invoke(null, null));
            Console.WriteLine(typeof(Tools).GetMethod(string.Concat("Only", "ByName")).Invoke(null, [2]));
            Console.WriteLine(Activator.CreateInstance(typeof(Holder<>).MakeGenericType(typeof(Größe))));
            Console.WriteLine(typeof(App).GetMethod("Pick").MakeGenericMethod(typeof(long)).Invoke(null, [new[] { 7L }, 0]));
        }
    }"#;
const OUTPUT: &str = "1\nwhole\nby name 2\nholds größe\n7\n";
/// Kept as it was first released: every later version must read it.
const VERSION_1: &str = include_str!("data/version1.roots");

fn with_app() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.csharp("Tools.dll", &["-optimize", "-target:library"], LIBRARY);
    sandbox.csharp("App.dll", &["-optimize", "-r:Tools.dll"], APP);
    sandbox.write("App.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    sandbox
}

/// Runs the program, and gives the list that it adds to.
fn trace(sandbox: &Sandbox, list: &str) -> String {
    Outcome::of(sandbox.command(sandbox.path("App")).env("CILC_TRACE_INTERPRETED", list))
        .prints(OUTPUT)
        .succeeds_quietly();
    String::from_utf8(sandbox.read(list)).unwrap()
}

#[test]
fn what_was_compiled_at_run_time_is_compiled_by_the_next_build() {
    let sandbox = with_app();
    cilc(&sandbox, "build App.dll -O0").succeeds_quietly();
    let first = trace(&sandbox, "first roots");
    for line in VERSION_1.lines() {
        assert!(first.lines().any(|recorded| recorded == line), "no {line:?} in {first}");
    }
    assert!(!first.contains("\tWhole\t"), "{first}");
    assert_eq!(trace(&sandbox, "first roots"), first);

    cilc(&sandbox, "build App.dll -O0 --roots 'first roots'").succeeds_quietly();
    assert_eq!(trace(&sandbox, "second.roots"), "cilc roots 1\n");
}

#[test]
fn a_list_opens_as_users_save_it_and_a_stale_line_is_a_warning() {
    let sandbox = with_app();
    let edited = format!("\u{feff}# Recorded on Tuesday.\n{VERSION_1}\n{VERSION_1}").replace('\n', "\r\n");
    sandbox.write("app.roots", edited + "type\tGone, App");
    cilc(&sandbox, "why App.dll App.Pick --roots app.roots")
        .succeeds()
        .mentions(&["CILC2103", "app.roots", "in 1 of its lines"])
        .prints("App.Pick<long>(long[], ref int) is reachable:\n     App.Pick<long>(long[], ref int)  (named in a root list)\n");

    for (text, words) in
        [("type\tApp, App", "start with"), ("cilc roots 9", "version 9"), ("cilc roots 1\nApp", "line 2")]
    {
        sandbox.write("bad.roots", text);
        cilc(&sandbox, "why App.dll --roots bad.roots").fails_with("CILC1020", &["bad.roots", words]);
    }
}

#[test]
fn a_library_is_compiled_whole_only_if_asked() {
    let sandbox = with_app();
    cilc(&sandbox, "why App.dll Tools.OnlyByName").fails_with("CILC1301", &[]);
    let chain = cilc(&sandbox, "why App.dll Tools.OnlyByName --root-assembly Tools").succeeds_quietly().text();
    assert!(chain.contains("compiled whole"), "{chain}");
    cilc(&sandbox, "why App.dll --root-assembly Absent").fails_with("CILC1008", &["'Absent'"]);
}

#[test]
fn why_names_what_opens_a_program() {
    let chain = cilc(&with_app(), "why App.dll").succeeds_quietly().text();
    assert!(chain.starts_with("The program is open because") && chain.contains("App.Main()"), "{chain}");
    let hello = with_hello();
    assert!(cilc(&hello, "why hello.dll").succeeds_quietly().text().starts_with("The program is closed"));
}

#[test]
fn a_closed_program_throws_where_it_needs_metadata() {
    let sandbox = with_app();
    cilc(&sandbox, "build App.dll -O0 --closed").succeeds_quietly();
    let outcome = execute(&sandbox, "App");
    assert_eq!((outcome.text().as_str(), outcome.status.success()), ("1\n", false));
    outcome.mentions(&["PlatformNotSupportedException", "Type.GetMethod", "App.Whole", "--closed"]);
}

#[test]
fn publish_passes_on_root_assemblies_and_root_lists() {
    let sandbox = sandbox!();
    sandbox.csharp("Tools.dll", &["-optimize", "-target:library"], LIBRARY);
    let pick = VERSION_1.lines().filter(|line| line.starts_with("cilc") || line.contains("\tPick\t"));
    sandbox.write("App/my roots", Vec::from_iter(pick).join("\n"));
    sandbox.write("App/App.cs", APP);
    let items = r#"<Reference Include="../Tools.dll" /><TrimmerRootAssembly Include="Tools" /><CilcRoots Include="my roots" />"#;
    sandbox.write("App/App.csproj", project("<OutputType>Exe</OutputType>", items));
    cilc(&sandbox, "init App").succeeds_quietly();
    tool(&sandbox, &format!("{PUBLISH} App -o out")).succeeds();

    Outcome::of(sandbox.command(sandbox.path("out/App")).env("CILC_TRACE_INTERPRETED", "list")).prints(OUTPUT);
    let list = String::from_utf8(sandbox.read("list")).unwrap();
    assert_eq!(["Holder", "OnlyByName", "\tPick\t"].map(|name| list.contains(name)), [true, false, false], "{list}");
}

#[test]
fn a_shared_library_compiles_on_the_threads_of_its_host() {
    let sandbox = sandbox!();
    let source = r#"
        using System;
        class Counter<T> { public override int GetHashCode() { try { throw new Exception(); } catch { return default(T).ToString().Length; } } }
        static class Exports {
            [System.Runtime.InteropServices.UnmanagedCallersOnly(EntryPoint = "length")]
            static int Length(int which) =>
                Activator.CreateInstance(typeof(Counter<>).MakeGenericType(which == 0 ? typeof(Guid) : typeof(bool))).GetHashCode();
        }"#;
    sandbox.csharp("open.dll", &["-optimize", "-target:library"], source);
    sandbox.write("open.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    cilc(&sandbox, "build open.dll -O0 --emit shared").succeeds_quietly();
    sandbox.write(
        "host.py",
        "import ctypes, concurrent.futures as futures\n\
         print(list(futures.ThreadPoolExecutor(4).map(ctypes.CDLL('./libopen.so').length, [0, 1, 1, 0])))",
    );
    tool(&sandbox, "python3 host.py").prints("[36, 5, 5, 36]\n");
}

#[test]
fn annotations_and_service_types_say_what_reflection_will_run() {
    let sandbox = sandbox!();
    let library = r#"
        using System; using System.Diagnostics.CodeAnalysis;
        public class Made { public Made() {} public int Unwanted() => 1; }
        public class Service<T> { public Service() => Tools.WhateverTheArgument(); }
        public static class Tools {
            public static object Make([DynamicallyAccessedMembers(DynamicallyAccessedMemberTypes.PublicConstructors)] Type type) =>
                type.GetConstructors();
            [DynamicDependency("Named", typeof(Tools))] public static object Find(string name) => Type.GetType(name).GetMethods();
            public static object Lookup() => typeof(Tools).GetMethod("LookedUp");
            public static int Named() => 2;
            public static int LookedUp() => 3;
            public static int WhateverTheArgument() => 4;
        }"#;
    sandbox.csharp("Tools.dll", &["-optimize", "-target:library"], library);
    let app = "Tools.Make(typeof(Made)); Tools.Make(typeof(Service<>)); Tools.Find(args[0]); Tools.Lookup();";
    sandbox.csharp("App.dll", &["-optimize", "-r:Tools.dll"], app);
    for method in ["Made..ctor", "Tools.Named", "Tools.LookedUp", "Tools.WhateverTheArgument"] {
        cilc(&sandbox, &format!("why App.dll {method}")).succeeds_quietly();
    }
    cilc(&sandbox, "why App.dll Made.Unwanted").fails_with("CILC1301", &[]);
}

#[test]
fn the_runtime_is_unpacked_when_first_needed_by_any_number_of_threads() {
    let sandbox = with_hello();
    let source = r#"
        using System;
        using System.IO;
        using System.Reflection.Emit;
        using System.Threading;

        int Unpacked() => File.ReadAllText("/proc/self/maps").Split("r-xp 00000000 00:00 0 ").Length - 1;
        void Race(Action work) {
            var (threads, go) = (new Thread[8], false);
            for (int i = 0; i < threads.Length; i++)
                (threads[i] = new Thread(() => { while (!Volatile.Read(ref go)) { } work(); })).Start();
            Volatile.Write(ref go, true);
            foreach (Thread thread in threads) thread.Join();
        }

        int atFirst = Unpacked();
        Race(() => Console.Write(typeof(Pair).GetFields().Length));
        Race(() => {
            var method = new DynamicMethod("Half", typeof(double), [typeof(double), typeof(double)]);
            foreach (OpCode code in new[] { OpCodes.Ldarg_0, OpCodes.Ldarg_1, OpCodes.Div, OpCodes.Ret })
                method.GetILGenerator().Emit(code);
            Console.Write((int)method.CreateDelegate<Func<double, double, double>>()(6, 2));
        });
        Console.WriteLine(Unpacked() - atFirst);
        class Pair { public int First = 1, Second = 2; }"#;
    sandbox.csharp("hello.dll", &["-optimize"], source);
    cilc(&sandbox, "build hello.dll -O0").succeeds_quietly();
    execute(&sandbox, "hello").prints("22222222333333332\n").succeeds_quietly();
    cilc(&sandbox, "build hello.dll -O0 --native-libraries beside").succeeds_quietly();
    execute(&sandbox, "hello").prints("22222222333333330\n").succeeds_quietly();
}

/// `dotnet` crashes or hangs on these, so it is no oracle.
#[test]
fn an_abort_ends_a_recursion_and_a_loop_of_the_framework() {
    let sandbox = sandbox!();
    let source = r#"
        using System; using System.Text.RegularExpressions; using System.Threading;
        long Fibonacci(int n) => n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
        foreach (Action work in new Action[] { () => Fibonacci(90), () => Regex.IsMatch(new string('a', 80) + "!", @"^(a|aa)+\1$") }) {
            try { System.Runtime.ControlledExecution.Run(work, new CancellationTokenSource(200).Token); }
            catch (OperationCanceledException) { Console.WriteLine("cancelled"); }
        }"#;
    sandbox.csharp("app.dll", &["-nowarn:SYSLIB0046"], source);
    sandbox.write("app.runtimeconfig.json", crate::RUNNABLE);
    cilc(&sandbox, "run app.dll -O0").prints("cancelled\ncancelled\n");
}
