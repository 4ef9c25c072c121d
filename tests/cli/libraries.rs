//! `--emit shared` and `--emit static`, called from C and Python.

use cilc_tests::{Outcome, Sandbox, sandbox};

use crate::{cilc, execute, properties, tool, with_hello};

const FROM_C: &str = "1275 1275 1275 1275 7 2 -1\n";

fn library(sandbox: &Sandbox, source: &str) {
    sandbox.csharp("first.dll", &["-target:library", "-unsafe", "-optimize", "-nowarn:649"], source);
    sandbox.write("first.runtimeconfig.json", properties(r#""System.Globalization.Invariant": true"#));
}

#[test]
fn libraries_run_on_any_thread_side_by_side_and_export_nothing_else() {
    let sandbox = sandbox!();
    library(&sandbox, include_str!("data/Library.cs"));
    sandbox.write("host.c", include_str!("data/host.c"));
    sandbox.write("host.py", include_str!("data/host.py"));
    let exports = "divide\nfollow\nkeep\n";

    cilc(&sandbox, "build first.dll -O0 --emit shared").succeeds_quietly();
    tool(&sandbox, "nm --dynamic --defined-only --format=just-symbols libfirst.so").prints(exports);
    tool(&sandbox, "cc -Wall -Wextra -Werror host.c libfirst.so -Wl,-rpath,. -pthread -o shared").succeeds_quietly();
    execute(&sandbox, "shared").prints(FROM_C);
    Outcome::of(sandbox.command(sandbox.path("shared")).env("CILC_GC_STRESS", "1")).prints(FROM_C);

    cilc(&sandbox, "build first.dll -O0 --emit shared -o libsecond.so --strip").succeeds_quietly();
    tool(&sandbox, "python3 host.py").prints("[[1275], [1275], [1275, 1275], [1275, 1275]] -1\n");

    cilc(&sandbox, "build first.dll -O0 --emit static").succeeds_quietly();
    tool(&sandbox, "nm --extern-only --defined-only --format=just-symbols libfirst.a").prints(exports);
    for flags in ["-pie", "-no-pie"] {
        tool(&sandbox, &format!("cc {flags} host.c libfirst.a -lm -pthread -o static")).succeeds_quietly();
        execute(&sandbox, "static").prints(FROM_C);
    }

    let header = String::from_utf8(sandbox.read("first.h")).unwrap();
    assert!(header.contains("typedef struct first_Packed ") && !header.contains("first_Packed {"), "{header}");
}

#[test]
fn a_bad_export_is_refused() {
    let sandbox = with_hello();
    cilc(&sandbox, "build hello.dll --emit shared").fails_with("CILC1012", &["exports nothing"]);
    let export = |method: &str, name: &str| {
        format!(
            r#"[System.Runtime.InteropServices.UnmanagedCallersOnly(EntryPoint = "{name}")] static void {method}() {{}}"#
        )
    };
    for (methods, problem) in [(export("A", "a-b"), "'a-b'"), (export("A", "a") + &export("B", "a"), "'a' too")] {
        sandbox.write("bad.cs", format!("class C {{ {methods} }}"));
        cilc(&sandbox, "build bad.cs --emit static").fails_with("CILC1012", &[problem]);
    }
    assert!(!sandbox.path("libbad.a").exists() && !sandbox.path("bad.h").exists());
}
