//! `--profile-generate` and `--profile-use`.

use std::os::unix::process::ExitStatusExt;

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::msbuild::{PUBLISH, project};
use crate::{cilc, execute, properties, tool};

/// With an argument, it takes the paths that a run without one never does.
const SHAPES: &str = r#"
    using System;
    abstract class Shape { public abstract int Area(); }
    class Square : Shape { public override int Area() => 4; }
    class Disc : Shape { public override int Area() => 3; }
    class Hole : Shape { public override int Area() => throw new ArithmeticException("no area"); }
    static class Shapes {
        static int Weight(int i) { switch (i % 5) { case 0: return 7; case 1: return 2; case 2: return 9; } return 1; }
        static int Sum(Shape[] shapes, Func<int, int> scale) {
            int sum = 0;
            for (int i = 0; i < 50000; i++) sum += scale(shapes[i % shapes.Length].Area()) * Weight(i);
            return sum;
        }
        static void Main(string[] args) {
            Console.WriteLine(Sum([new Square(), new Square(), new Square(), new Disc()], x => x + 1));
            if (args.Length == 0) return;
            Console.WriteLine(Sum([new Disc()], x => -x).ToString("N1"));
            try { Sum([new Square(), new Hole()], Math.Abs); } catch (Exception e) { Console.WriteLine(e.Message); }
            try { Sum([null], Math.Abs); } catch (NullReferenceException) { Console.WriteLine("null"); }
            Environment.CurrentDirectory = args[0];
            Environment.Exit(3);
        }
    }"#;
const TRAINED: &str = "950000\n";
const UNTRAINED: &str = "950000\n-600,000.0\nno area\nnull\n";

fn with_shapes() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.csharp("shapes.dll", &["-optimize"], SHAPES);
    sandbox.write("shapes.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    sandbox.write("elsewhere/empty", "");
    cilc(&sandbox, "build shapes.dll -O0 --profile-generate -o trainer").succeeds_quietly();
    execute(&sandbox, "trainer").prints(TRAINED).succeeds_quietly();
    sandbox
}

fn text_of(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(sandbox.read(name)).unwrap()
}

/// The part of `text` from the line that starts a function called `name` to the next `separator`.
fn function<'a>(text: &'a str, separator: &str, name: &str) -> &'a str {
    text.split(separator).find(|part| part.lines().next().unwrap().contains(name)).expect(name)
}

/// How many indirect calls went to the function.
fn calls(profile: &str, name: &str) -> u64 {
    let lines = profile.lines().filter(|line| line.contains(name)).filter_map(|line| line.strip_prefix("target "));
    lines.map(|line| line.split(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

#[track_caller]
fn takes_the_other_paths(sandbox: &Sandbox, name: &str, profile: &str) -> Outcome {
    let outcome = Outcome::of(sandbox.command(sandbox.path(name)).arg("elsewhere").env("CILC_PROFILE", profile));
    assert_eq!((outcome.text().as_str(), outcome.status.code()), (UNTRAINED, Some(3)), "{}", outcome.stderr);
    outcome
}

#[test]
fn a_run_is_counted_and_guides_the_next_build() {
    let sandbox = with_shapes();
    let profile = text_of(&sandbox, "cilc.profile");
    let sum = function(&profile, "\nfunction ", " Shapes.Sum(");
    for line in ["entries 1\n", " 50000\ntarget "] {
        assert!(sum.contains(line), "no {line:?} in {sum}");
    }
    assert_eq!([calls(sum, "Square.Area()"), calls(sum, "Disc.Area()")], [37500, 12500]);
    let weight = function(&profile, "\nfunction ", " Shapes.Weight(");
    assert!(weight.contains("entries 50000\nbranch ") && weight.ends_with(" 10000 10000 10000 20000"), "{weight}");
    assert!(!profile.contains("Hole.Area"));

    takes_the_other_paths(&sandbox, "trainer", "second rün");
    assert_eq!(calls(&text_of(&sandbox, "second rün"), "Hole.Area()"), 1);
    takes_the_other_paths(&sandbox, "trainer", "no/such/file").mentions(&["cannot write the profile", "no/such/file"]);

    sandbox.write("windows.profile", format!("\u{feff}{}", profile.replace('\n', "\r\n")));
    let ir = cilc(&sandbox, "build shapes.dll --profile-use windows.profile --emit ir -o -").succeeds_quietly().text();
    for words in [" hot usage(", "counted([37500, 12500])", "counted([10000, 10000, 10000, 20000])"] {
        assert!(ir.contains(words), "no {words:?} in the IR");
    }
    cilc(&sandbox, "build shapes.dll -O2 --profile-use cilc.profile -o guided").succeeds_quietly();
    takes_the_other_paths(&sandbox, "guided", "unwanted");
    assert!(!sandbox.path("unwanted").exists());
}

#[test]
fn a_bad_profile_warns_and_a_missing_one_fails() {
    let sandbox = with_shapes();
    let ir = |flags: &str| cilc(&sandbox, &format!("build shapes.dll --emit ir -o - {flags}"));
    let (profile, unguided) = (text_of(&sandbox, "cilc.profile"), ir("").succeeds_quietly().text());
    for (contents, complaint) in [
        (&profile.as_bytes()[..profile.len() / 2], "cut short"),
        (profile.replace("target 37500", "target 37501").as_bytes(), "checksum"),
        (&sandbox.read("shapes.dll"), "not a cilc profile"),
    ] {
        sandbox.write("bad", contents);
        let outcome = ir("--profile-use bad").succeeds().mentions(&["warning CILC2101: 'bad'", complaint]);
        assert!(outcome.text() == unguided, "a profile that is {complaint} was used");
    }
    ir("--profile-use absent").fails_with("CILC1001", &["absent", "--profile-generate"]);

    sandbox.csharp("shapes.dll", &["-optimize"], &SHAPES.replace("case 2: return 9;", "case 2: case 3: return 5;"));
    let stale = ir("--profile-use cilc.profile").succeeds().mentions(&["warning CILC2102: 'cilc.profile'"]).text();
    assert!(stale.contains("counted([37500, 12500])") && !stale.contains("counted([10000, "));
    assert_eq!(stale.matches(" cold").count(), unguided.matches(" cold").count());
}

#[test]
fn runs_of_one_program_add_up_and_so_do_files() {
    let sandbox = with_shapes();
    sandbox.write("first", sandbox.read("cilc.profile"));
    execute(&sandbox, "trainer").prints(TRAINED).succeeds_quietly();
    let flags = "--profile-use cilc.profile --profile-use first";
    let ir = cilc(&sandbox, &format!("build shapes.dll {flags} --emit ir -o -")).succeeds_quietly().text();
    assert!(ir.contains("counted([112500, 37500])"));

    sandbox.csharp("shapes.dll", &["-optimize"], &SHAPES.replace("case 2: return 9;", "case 2: case 3: return 5;"));
    cilc(&sandbox, "run shapes.dll -O0 --profile-generate").succeeds_quietly();
    assert_eq!(calls(&text_of(&sandbox, "cilc.profile"), "Disc.Area()"), 12500);
}

#[test]
fn a_server_that_is_terminated_leaves_its_profile() {
    let sandbox = sandbox!();
    let source = r#"
        using System; using System.Runtime.InteropServices;
        using var handler = args.Length == 0 ? null : PosixSignalRegistration.Create(PosixSignal.SIGTERM, _ => Console.Write("noted"));
        kill(Environment.ProcessId, 15);
        System.Threading.Thread.Sleep(-1);
        [DllImport("libc")] static extern int kill(int process, int signal);"#;
    sandbox.csharp("server.dll", &["-optimize"], source);
    sandbox.write("server.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
    cilc(&sandbox, "build server.dll -O0 --profile-generate").succeeds_quietly();
    for (arguments, output) in [(&[][..], ""), (&["handle"][..], "noted")] {
        let name = format!("{}.profile", arguments.len());
        let outcome = Outcome::of(sandbox.command(sandbox.path("server")).args(arguments).env("CILC_PROFILE", &name));
        assert_eq!((outcome.text().as_str(), outcome.status.signal()), (output, Some(15)));
        cilc(&sandbox, &format!("why server.dll --profile-use {name}")).succeeds_quietly();
        assert!(text_of(&sandbox, &name).contains("<Main>$"));
    }
}

/// With an argument, it generates a method that differs by one constant.
const GENERATOR: &str = r#"
    using System; using System.Reflection.Emit;
    class Holder<T> { public override string ToString() => "holds " + default(T); }
    static class App {
        public static int Check(int value) => value < 0 ? throw new ArgumentException() : value;
        static void Main(string[] args) {
            Console.WriteLine(Activator.CreateInstance(typeof(Holder<>).MakeGenericType(Type.GetType("System.Int" + 16))));
            var method = new DynamicMethod("Scale", typeof(int), [typeof(int)]);
            ILGenerator il = method.GetILGenerator();
            il.DeclareLocal(typeof(Span<int>));
            il.Emit(OpCodes.Ldstr, "\ud800");
            il.Emit(OpCodes.Pop);
            il.Emit(OpCodes.Ldarg_0);
            il.Emit(OpCodes.Call, typeof(App).GetMethod("Check"));
            il.Emit(OpCodes.Ldc_I4, 7 + args.Length);
            il.Emit(OpCodes.Mul);
            il.Emit(OpCodes.Ret);
            var scale = method.CreateDelegate<Func<int, int>>();
            try { Console.WriteLine(scale(6)); scale(-1); } catch (Exception e) { Console.WriteLine(e.StackTrace.Contains("at Scale(Int32)")); }
            string map = $"/tmp/perf-{Environment.ProcessId}.map";
            if (!System.IO.File.Exists(map)) return;
            string compiled = System.IO.File.ReadAllText(map);
            System.IO.File.Delete(map);
            Console.WriteLine($"{compiled.Contains("Holder")} {compiled.Contains("Scale")}");
        }
    }"#;

#[test]
fn training_through_publish_compiles_instantiations_and_generated_code_ahead_of_time() {
    let sandbox = sandbox!();
    let settings = "<OutputType>Exe</OutputType><InvariantGlobalization>true</InvariantGlobalization>";
    sandbox.write("App/App.csproj", project(settings, ""));
    sandbox.write("App/App.cs", GENERATOR);
    cilc(&sandbox, "init App").succeeds_quietly();
    let run = |arguments: &[&str]| {
        let mut command = sandbox.command(sandbox.path("out/App"));
        Outcome::of(command.args(arguments).env("DOTNET_PerfMapEnabled", "1").env("CILC_PROFILE", "App/my profile"))
    };
    tool(&sandbox, &format!("{PUBLISH} App -o out -p:CilcProfileGenerate=true")).succeeds();
    run(&[]).prints("holds 0\n42\nTrue\nTrue True\n");

    tool(&sandbox, &format!("{PUBLISH} App -o out '-p:CilcProfileUse=my profile'")).succeeds();
    run(&[]).prints("holds 0\n42\nTrue\nFalse False\n");
    run(&["other"]).prints("holds 0\n48\nTrue\nFalse True\n");
}
