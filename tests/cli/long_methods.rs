//! A huge method gets a backend that takes linear time, and behaves as any other.

use cilc_tests::{Outcome, sandbox};

use crate::{cilc, execute};

const PROGRAM: &str = r#"
    static class App {
        static object[] kept = new object[16];
        static bool? Third(int n) => n % 3 == 0 ? null : n % 3 == 1;
        static int Item(int[] items, int index) => items[index];
        static int Long(int count, bool? flag) {
            STATEMENTS
            return Item(new int[1], count);
        }
        static void Main(string[] args) {
            try { Long(args.Length, true); }
            catch (System.Exception e) { System.Console.WriteLine(string.Join(",", kept) + e.StackTrace); }
        }
    }"#;

#[test]
fn a_huge_method_goes_to_the_emitter_and_keeps_its_results_and_inlined_frames() {
    let sandbox = sandbox!();
    let statement = |n| {
        format!("if ((flag ^ Third(count + {n})) == true) kept[{n} & 15] = ++count; else flag = Third({n} - count);\n")
    };
    sandbox.csharp(
        "app.dll",
        &["-debug:portable"],
        &PROGRAM.replace("STATEMENTS", &String::from_iter((0..1000).map(statement))),
    );
    let config = r#"{ "runtimeOptions": { "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" } } }"#;
    sandbox.write("app.runtimeconfig.json", config);

    // Only source lines keep it with LLVM, in a unit that is not optimised.
    for (flags, is_for_llvm) in [("", false), ("-g", true)] {
        cilc(&sandbox, &format!("split app.dll --dir work {flags}")).succeeds_quietly();
        assert_eq!(
            String::from_utf8_lossy(&sandbox.read("work/build.ninja")).contains("name = huge App\n"),
            is_for_llvm
        );
    }

    std::fs::remove_file(sandbox.path("app.pdb")).unwrap();
    let expected = Outcome::of(sandbox.dotnet().arg("app.dll")).succeeds();
    assert!(expected.text().contains("at App.Item("), "{}", expected.text());
    cilc(&sandbox, "build app.dll").succeeds_quietly();
    execute(&sandbox, "app").matches(&expected, "a huge method");
    Outcome::of(sandbox.command(sandbox.path("app")).env("CILC_GC_STRESS", "1")).matches(&expected, "under stress");
}
