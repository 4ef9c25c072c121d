//! `--profile-generate` and `--profile-use`.

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::{cilc, properties};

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
    crate::execute(&sandbox, "trainer").prints(TRAINED).succeeds_quietly();
    sandbox
}

fn text_of(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(sandbox.read(name)).unwrap()
}

/// The part of `text` from the line that starts a function called `name` to the next `separator`.
fn function<'a>(text: &'a str, separator: &str, name: &str) -> &'a str {
    text.split(separator).find(|part| part.lines().next().unwrap().contains(name)).expect(name)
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
    for line in ["counts 1 ", "call 50000\n", "target 37500 Square.Area()", "target 12500 Disc.Area()"] {
        assert!(sum.contains(line), "no {line:?} in {sum}");
    }
    assert!(function(&profile, "\nfunction ", " Shapes.Weight(").ends_with("counts 50000 10000 10000 10000 20000"));
    assert!(!profile.contains("Hole.Area"));

    takes_the_other_paths(&sandbox, "trainer", "second rün");
    assert!(text_of(&sandbox, "second rün").contains("target 1 Hole.Area()"));
    takes_the_other_paths(&sandbox, "trainer", "no/such/file").mentions(&["cannot write the profile", "no/such/file"]);

    sandbox.write("windows.profile", format!("\u{feff}{}", profile.replace('\n', "\r\n")));
    let ir = cilc(&sandbox, "build shapes.dll --profile-use windows.profile --emit ir -o -").succeeds_quietly().text();
    for words in [" hot\n", "counted([37500, 12500])", "counted([10000, 10000, 10000, 20000])"] {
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
    assert_eq!(stale.matches(" cold\n").count(), unguided.matches(" cold\n").count());
}
